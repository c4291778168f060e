"""Compiling the mesh solver on a second core, while a first run compiles the step that it needs before it.

Numba compiles one function at a time in a process, so this module is run as another. The two share only the cache:
whatever is not there yet when the command needs it, the command compiles itself.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from regalia.kernels.cloth import simulate
from regalia.kernels.cloth.sheet import TICK, Sheet, SheetState
from regalia.kernels.cloth.surface import Surface
from regalia.runtime.character import Character, rig_of
from regalia.simd.jit import compile_for, is_cached


def calls() -> list[tuple[Any, ...]]:
    """Kernels in the order of their first use, each with arguments of the types that the solver gives it."""
    buffers = Sheet.zeros(), SheetState.zeros(), Surface.zeros(), Surface.zeros()
    matrices, offsets = np.zeros((0, 0, 0), np.float32), np.zeros((0, 0, 0))
    return [
        (simulate.run_ticks, *buffers, np.zeros(0, TICK), matrices, offsets),
        (simulate.clear_frames, *buffers, matrices, np.zeros(0), offsets),
        (simulate.fit_poses, *buffers[:2], matrices, offsets, matrices),
    ]


@contextlib.contextmanager
def compiling_ahead(character: Character) -> Iterator[None]:
    """For work that is about to simulate a character's clips."""
    with contextlib.ExitStack() as ending:
        if rig_of(character).mesh_drivers and (os.cpu_count() or 1) > 1 and not is_cached(*calls()[0]):
            with contextlib.suppress(OSError):  # Without the helper, compiling only takes longer.
                quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
                helper = ending.enter_context(subprocess.Popen([sys.executable, "-P", "-m", __name__], **quiet))
                ending.callback(helper.kill)
        yield


if __name__ == "__main__":
    for call in calls():
        compile_for(*call)
