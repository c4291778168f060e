"""Standard output and standard error, when they cannot be written to."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from regalia.errors import RegaliaError

#: How a write fails when the reader of a pipe has gone.
_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class Guarded:
    """A stream that discards what is written once a write has failed.

    A reader such as `head` leaves when it has what it wanted. The command must still finish its work and give its own
    exit status. Any other failure is an error if the stream `has_results`; standard error has nowhere to tell of one.
    """

    def __init__(self, stream: TextIO | None, *, has_results: bool) -> None:
        self._stream, self._has_results = stream, has_results

    def write(self, text: str) -> int:
        if self._stream:  # Python has None for one that was closed before it started.
            with self._guarding(self._stream):
                self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        if self._stream:
            with self._guarding(self._stream):
                self._stream.flush()

    def isatty(self) -> bool:
        return bool(self._stream and self._stream.isatty())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextlib.contextmanager
    def _guarding(self, stream: TextIO) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python flushes the stream once more as it exits, and would fail again with what is in its buffer.
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), stream.fileno())
            if self._has_results and error.errno not in _READER_GONE:
                raise RegaliaError(
                    f"standard output cannot be written: {error.strerror or error}. Send it somewhere else."
                ) from None


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    """Guard all that is printed, by a library too."""
    results: Any = Guarded(sys.stdout, has_results=True)
    messages: Any = Guarded(sys.stderr, has_results=False)
    with contextlib.redirect_stdout(results), contextlib.redirect_stderr(messages):
        try:
            yield
            results.flush()
        finally:
            with contextlib.suppress(RegaliaError):  # The error that is on its way out is the one to tell.
                results.flush()
