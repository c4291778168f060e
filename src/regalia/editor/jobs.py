"""Work that runs beside the editing, and that the page can cancel."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from regalia.errors import RegaliaError, muted
from regalia.offline.cancelling import Cancelled, cancellable
from regalia.offline.progress import Progress

Result = TypeVar("Result")


class Job(Generic[Result]):
    """It starts at once. `result` is None until it is ready."""

    def __init__(self, work: Callable[[Progress], Result]) -> None:
        self.result: Result | None = None
        self.status: dict[str, Any] = {"done": 0, "total": 1, "isReady": False, "error": None, "warnings": []}
        self._signal = threading.Event()
        self.thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self.thread.start()

    def cancel(self) -> None:
        self._signal.set()

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            with muted() as heard, cancellable(self._signal):
                self.result = work(lambda done, total: self._tell(done=done, total=total))
            self._tell(done=self.status["total"], isReady=True, warnings=heard)
        except Cancelled:
            self._tell(error="it was cancelled.")
        except (RegaliaError, MemoryError) as error:
            self._tell(error=str(error) or "there is not enough memory. Take one clip at a time.")
        except Exception as error:  # The page would otherwise wait for ever.
            self._tell(error=f"it failed: {error!r}.")
            raise

    def _tell(self, **news: object) -> None:
        self.status = self.status | news


class Slot(Generic[Result]):
    """The latest job of one kind. A new one cancels the one before."""

    def __init__(self, otherwise: str) -> None:
        self._job: Job[Result] | None = None
        self._otherwise = otherwise

    def start(self, work: Callable[[Progress], Result]) -> dict[str, Any]:
        self.cancel()
        self._job = Job(work)
        return self._job.status

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    @property
    def job(self) -> Job[Result]:
        if self._job is None:
            raise RegaliaError(self._otherwise)
        return self._job
