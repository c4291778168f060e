"""Showing on standard error how far long work has come, the compiling of a first run included."""

import contextlib
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from regalia.cli.terminal import complain

if TYPE_CHECKING:
    from rich.progress import Progress

#: The bars that are on the terminal now. There is one display for all, since two would draw over each other.
_display: "Progress | None" = None
_changing = threading.Lock()


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A function to report progress to, if there is a terminal to show it on."""
    global _display
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    with _changing:
        if _display is None:
            name = progress.TextColumn("{task.description}", markup=False)
            columns = name, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
            terminal = console.Console(stderr=True)
            _display = progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=False)
            _display.start()
        display, task = _display, _display.add_task(label, total=None)
    try:
        yield lambda done, total: display.update(task, completed=done, total=total)
    finally:
        with _changing:
            display.remove_task(task)
            if not display.tasks:
                display.stop()
                _display = None


class _Compiling(logging.Handler):
    """A bar for the kernel that is being compiled; with no terminal, a line for each."""

    def __init__(self) -> None:
        super().__init__()
        self.bar, self._begun = contextlib.ExitStack(), set[str]()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        self.bar.close()
        if not message.startswith("compiling"):
            return
        if not self._begun:
            complain("note", "compiling for this machine, which can take half a minute. Later runs start at once.")
        if not self.bar.enter_context(progress_bar(message.capitalize())) and message not in self._begun:
            complain("note", message)
        self._begun.add(message)


@contextlib.contextmanager
def showing_compilation() -> Iterator[None]:
    log, handler = logging.getLogger("regalia.compile"), _Compiling()
    log.setLevel(logging.DEBUG)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.bar.close()
