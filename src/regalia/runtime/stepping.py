"""Running a crowd's step, divided among threads."""

import functools
import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.crowd import step_crowd
from regalia.kernels.scratch import new_scratch
from regalia.kernels.state import Inputs, InstanceState
from regalia.kernels.step import step_address
from regalia.runtime.processors import cores
from regalia.simd.calls import bound

#: A thread is worth waking for this many nodes, which take a few times as long as the waking does.
_NODES_A_THREAD = 4000
#: One call takes at most about this many nodes through a tick, which is a fraction of a second's work.
_NODES_A_CALL = 4_000_000
#: A step of no time may have to settle, for about so many ticks.
_SETTLING = 300


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(max(cores(), 4), "regalia")


def stepper(rig: CompiledRig, states: InstanceState, inputs: Inputs, threads: int | None) -> Callable[[float], None]:
    """A call that steps all instances by some seconds.

    Each thread has its own scratch and its own run of instances, so none sees another.
    """
    count = len(states.clock)
    threads = min(threads or min(cores(), count * len(rig.parents) // _NODES_A_THREAD + 1), count)
    ranges = list(itertools.pairwise(count * number // threads for number in range(threads + 1)))
    scratches = [new_scratch(rig) for _ in ranges]
    calls = [
        bound(step_crowd, step_address(), rig, states, inputs, scratch, first, end)
        for scratch, (first, end) in zip(scratches, ranges, strict=True)
    ]
    if count == 1:
        return calls[0]
    is_over = threading.Event()

    def in_runs(thread: int, seconds: float) -> None:
        """A kernel cannot be interrupted, so much work is given to it a part at a time."""
        (first, end), ticks = ranges[thread], seconds / rig.constants["tick"] if seconds else _SETTLING
        longest = max(int(_NODES_A_CALL / (len(rig.parents) * (ticks + 1))), 1)
        if longest >= end - first:
            calls[thread](seconds)
            return
        for start in range(first, end, longest):
            if not is_over.is_set():
                run = start, min(start + longest, end)
                bound(step_crowd, step_address(), rig, states, inputs, scratches[thread], *run)(seconds)

    def together(seconds: float) -> None:
        running = [_pool(os.getpid()).submit(in_runs, thread, seconds) for thread in range(1, threads)]
        try:
            in_runs(0, seconds)
            for future in running:
                future.result()
        except BaseException:
            is_over.set()
            wait(running)
            is_over.clear()
            raise

    return together
