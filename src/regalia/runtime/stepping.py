"""Running a crowd's step, divided among threads."""

import functools
import os
import threading
from collections.abc import Callable, Iterator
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
#: A thread's share is cut into about so many runs.
_RUNS_A_THREAD = 16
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

    Each thread has its own scratch, and takes the next run of instances that is left, so a slow core holds up no other.
    """
    count, nodes = len(states.clock), len(rig.parents)
    if count == 1:
        return bound(step_crowd, step_address(), rig, states, inputs, new_scratch(rig), 0, 1)
    threads = min(threads or min(cores(), count * nodes // _NODES_A_THREAD + 1), count)
    calls = [
        bound(step_crowd, step_address(), rig, states, inputs, new_scratch(rig), free=(0, 0, 0.0))
        for _ in range(threads)
    ]
    share = min(max(count // (threads * _RUNS_A_THREAD), _NODES_A_THREAD // nodes + 1), -(-count // threads))
    tick, is_over = float(rig.constants["tick"]), threading.Event()

    def in_runs(thread: int, firsts: Iterator[int], length: int, seconds: float) -> None:
        for first in firsts:
            if not is_over.is_set():
                calls[thread](first, min(first + length, count), seconds)

    def together(seconds: float) -> None:
        # A kernel cannot be interrupted, so much work is given to it a part at a time.
        longest = max(int(_NODES_A_CALL / (nodes * ((seconds / tick if seconds else _SETTLING) + 1))), 1)
        length = min(longest, share if threads > 1 else count)
        work = iter(range(0, count, length)), length, seconds
        running = [_pool(os.getpid()).submit(in_runs, thread, *work) for thread in range(1, threads)]
        try:
            in_runs(0, *work)
            for future in running:
                future.result()
        except BaseException:
            is_over.set()
            wait(running)
            is_over.clear()
            raise

    return together
