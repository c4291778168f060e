"""Working on clips side by side. They do not depend on each other, and kernels do not hold Python's lock."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from regalia.offline.cancelling import cancellable, checkpoint
from regalia.offline.progress import Progress
from regalia.runtime.processors import cores

#: More threads than this gain little, since preparing each clip holds Python's lock.
_MOST_THREADS = 8

Result = TypeVar("Result")


def map_clips(work: Callable[[int], Result], numbers: list[int], progress: Progress | None) -> list[Result]:
    """What `work` gives for each clip's number, in their order."""
    pool, results, is_over = ThreadPoolExecutor(min(cores(), _MOST_THREADS)), list[Result](), threading.Event()

    def run(number: int) -> Result:
        with cancellable(is_over):
            checkpoint()
            return work(number)

    try:
        # Each worker has the caller's context, and so is cancelled with it, and warns where it would.
        for future in [pool.submit(contextvars.copy_context().run, run, number) for number in numbers]:
            if progress:
                progress(len(results), len(numbers))
            results.append(future.result())
    finally:
        is_over.set()
        pool.shutdown(wait=False, cancel_futures=True)
    return results
