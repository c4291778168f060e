"""What a load has learnt from the disk, kept so that it can be checked later.

Readers learn about files only by asking the questions of `files.py`: where is this reference, what is in this file.
A result is up to date for as long as each question that was asked on the way to it has the same answer. "Nothing"
and "it cannot be read" are answers like any other.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import TypeAlias

#: Its kind, and then its arguments. Paths in it are absolute.
Question: TypeAlias = tuple[str, ...]
#: None stands for a question that got two answers, as when a file was saved between two reads.
Observations: TypeAlias = dict[Question, str | None]

_current: contextvars.ContextVar[Observations | None] = contextvars.ContextVar("observations", default=None)


@contextlib.contextmanager
def observing() -> Iterator[Observations]:
    """Collect the questions that this thread asks, with their answers."""
    observations: Observations = {}
    token = _current.set(observations)
    try:
        yield observations
    finally:
        _current.reset(token)


def note(question: Question, answer: Callable[[], str]) -> None:
    """The answer is put into words only if someone is observing, since that may mean hashing a large file."""
    if (observations := _current.get()) is not None:
        given = answer()
        observations[question] = given if observations.get(question, given) == given else None
