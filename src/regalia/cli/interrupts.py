"""Ending the process promptly on Ctrl-C.

Python acts on a signal only between its own instructions, so not while a kernel runs or compiles. A thread hears of it
at once, gives the command a moment to remove what it has half written, and then ends the process.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable

INTERRUPTED = 130
#: In seconds.
_GRACE = 1.5


def interruptible(command: Callable[[], int]) -> int:
    """Run a command in the main thread. After an interrupt this does not return, since other threads may be busy."""
    heard, has_come = socket.socketpair(), threading.Event()

    def watch() -> None:
        while heard[0].recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        has_come.set()
        time.sleep(_GRACE)
        os._exit(INTERRUPTED)

    def interrupt(*_: object) -> None:
        has_come.set()
        sys.unraisablehook = lambda _: None  # In a callback from native code, it could only be printed.
        raise KeyboardInterrupt

    heard[1].setblocking(False)
    signal.set_wakeup_fd(heard[1].fileno(), warn_on_full_buffer=False)
    threading.Thread(target=watch, daemon=True).start()
    status = INTERRUPTED
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, interrupt)
        status = command()
    except BaseException:  # An import or a compiler that is interrupted may raise anything.
        if not has_come.is_set():
            raise
    if has_come.is_set():
        with contextlib.suppress(OSError, KeyboardInterrupt):
            sys.stdout.flush()
        os._exit(status)
    return status
