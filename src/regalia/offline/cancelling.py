"""Stopping long work from another thread. Kernels cannot be interrupted, so the work looks between its calls."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator

_signals: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar("signals", default=())


class Cancelled(Exception):
    """Nobody waits for this work any more."""


@contextlib.contextmanager
def cancellable(signal: threading.Event) -> Iterator[None]:
    """Once the signal is set, work in this context stops at its next `checkpoint`."""
    token = _signals.set((*_signals.get(), signal))
    try:
        yield
    finally:
        _signals.reset(token)


def checkpoint() -> None:
    if any(signal.is_set() for signal in _signals.get()):
        raise Cancelled


def in_runs(count: int, longest: int) -> Iterator[slice]:
    """Slices that cover so many items, with a `checkpoint` before each."""
    for first in range(0, count, longest):
        checkpoint()
        yield slice(first, first + longest)
