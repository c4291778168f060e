"""A large crowd does not fit in the cache. Fetching the next instance while one is stepped hides the wait."""

from regalia.kernels.scratch import Scratch
from regalia.kernels.state import InstanceState
from regalia.simd.buffers import bytes_of
from regalia.simd.jit import inline
from regalia.simd.lanes import prefetch

#: A tick calls `fetch_some` this many times for each block. A core can wait for only a dozen or so lines at once.
_CALLS_A_BLOCK = 4
_CACHE_LINE = 64


@inline
def begin(instance: InstanceState, scratch: Scratch, has_next: bool) -> None:
    size = len(bytes_of(instance))
    scratch.options.unfetched = size if has_next else 0
    scratch.options.fetched_at_once = size // _CACHE_LINE // max(_CALLS_A_BLOCK * len(instance.blocks), 1) + 1


@inline
def fetch_some(instance: InstanceState, scratch: Scratch) -> None:
    options, memory = scratch.options, bytes_of(instance)
    if options.unfetched > 0:
        for _ in range(options.fetched_at_once):
            prefetch(memory, 2 * len(memory) - options.unfetched)
            options.unfetched -= _CACHE_LINE
