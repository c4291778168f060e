"""Running a crowd's step, shared out among threads."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from regalia.maths.jit import specialised
from regalia.runtime.clock import advance
from regalia.runtime.engine import BLANK_TAPE, Engine
from regalia.runtime.state import Crowd

#: A thread is worth waking for this many nodes.
_NODES_A_THREAD = 4000


def cores() -> int:
    """How many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(max(cores(), 4), "regalia")


class Stepper:
    """Steps one crowd. Each thread has its own desk and its own run of instances, so none sees another."""

    def __init__(self, engine: Engine, crowd: Crowd, threads: int | None) -> None:
        count = len(crowd.players)
        threads = min(threads or min(cores(), count * len(engine.model.nodes) // _NODES_A_THREAD + 1), count)
        self._seconds = np.zeros(1)
        self._calls = [
            (
                engine.machine,
                crowd,
                engine.new_desk(),
                count * n // threads,
                count * (n + 1) // threads,
                self._seconds,
                BLANK_TAPE,
            )
            for n in range(threads)
        ]
        self._advance = specialised(advance, *self._calls[0])

    def step(self, seconds: float) -> None:
        self._seconds[0] = seconds
        if len(self._calls) == 1:
            self._advance(*self._calls[0])
            return
        others = [_pool(os.getpid()).submit(self._advance, *call) for call in self._calls[1:]]
        try:
            self._advance(*self._calls[0])
        finally:
            wait(others)
