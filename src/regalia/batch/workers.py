"""Jobs on this machine, each in a worker process."""

import contextlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from regalia.batch.jobs import Job, Outcome, do

DIED = "its worker process died{}. It may have run out of memory: try fewer --jobs."
#: The seconds that a worker gets to tidy up. One that is deep in compiled code hears nothing, and is then killed.
_GRACE = 0.5
_compiling = logging.getLogger("regalia.compile")


def on_processes(jobs: Mapping[int, Job], count: int) -> Generator[tuple[int, Outcome], None, None]:
    """Yields every job's number with its outcome, as they finish.

    Each process has a pipe of its own. The standard pool shares one, and so loses every job when one dies.
    """
    waiting, busy = sorted(jobs, reverse=True), dict[Any, tuple[BaseProcess, int]]()
    count = min(count, 61) if os.name == "nt" else count  # Windows cannot wait for more pipes at once.
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                with _interrupts_held():
                    pipe, process = _started()
                    busy[pipe] = process, waiting[-1]
                _handed(pipe, jobs, waiting.pop())
            for pipe in wait(list(busy)):  # type: ignore[assignment]
                process, number = busy[pipe]
                try:
                    message = pipe.recv()
                except (EOFError, OSError):
                    process.join()
                    message = Outcome("failed", errors=[DIED.format(f" with status {process.exitcode}")])
                if isinstance(message, str):
                    _compiling.info(message)
                    continue
                if waiting and process.is_alive():
                    busy[pipe] = process, _handed(pipe, jobs, waiting.pop())
                else:
                    _end({pipe: busy.pop(pipe)[0]})
                yield number, message
    finally:
        _end({pipe: process for pipe, (process, _) in busy.items()})


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put Ctrl-C off until the block ends. A process that is started meanwhile never gets it.

    A terminal sends Ctrl-C to the workers too, and one that is still importing would answer with a traceback.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # The first process would start this, which lets the signal through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _started() -> tuple[Connection, BaseProcess]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    return ours, process


def _handed(pipe: Connection, jobs: Mapping[int, Job], number: int) -> int:
    with contextlib.suppress(OSError):  # A dead process shows when its pipe is next read.
        pipe.send(jobs[number])
    return number


def _end(processes: Mapping[Any, BaseProcess]) -> None:
    """End processes, given by their pipes. They share one wait, so that many take no longer than one."""
    deadline = time.monotonic() + _GRACE
    try:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            process.join(max(deadline - time.monotonic(), 0))
    finally:
        for pipe, process in processes.items():
            process.kill()
            process.join()
            pipe.close()


class _Relay(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self._pipe.send(record.getMessage())


def _serve(pipe: Connection) -> None:
    """Do jobs until the batch ends. On POSIX, being told to end unwinds the stack and removes a half-written file."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _unwind)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _compiling.setLevel(logging.DEBUG)
    _compiling.addHandler(_Relay(pipe))
    try:
        while True:
            pipe.send(do(pipe.recv()))
    finally:
        os._exit(0)


def _unwind(*_: object) -> None:
    # If this is raised in a finaliser or in a callback of the compiler, Python prints it and goes on.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    raise KeyboardInterrupt


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
