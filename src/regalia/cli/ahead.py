"""Compiling on two cores in a first run: the step in this process, and the other kernels of a bake in a helper.

Numba compiles one function at a time in a process, so this module is run as a second one. The two share only the
cache: if the helper fails, the command compiles what it needs when it gets there.
"""

import contextlib
import logging
import subprocess
import sys
from typing import Any

import numpy as np

from regalia.runtime.character import Character, rig_of
from regalia.runtime.processors import cores

#: A kernel, and then arguments of the types that it is given.
Call = tuple[Any, ...]


def _floats(dimensions: int, kind: type = np.float64) -> Any:
    return np.zeros((0,) * dimensions, kind)


def _for_recording() -> list[Call]:
    from regalia.kernels.compiled_rig import CompiledRig
    from regalia.kernels.sampling import sample_many
    from regalia.kernels.scratch import Scratch
    from regalia.kernels.state import Inputs, InstanceState
    from regalia.offline.recorder import new_frames, record_steps

    buffers = CompiledRig.zeros(), InstanceState.zeros(), Inputs.zeros(), Scratch.zeros()
    frames = new_frames(buffers[0], np.zeros(0, int))
    return [
        (sample_many, buffers[0], 0, _floats(1), _floats(2, np.float32)),
        (record_steps, 0, *buffers, _floats(1), frames.offsets, frames),
    ]


def _for_cloth() -> list[Call]:
    from regalia.kernels.cloth import simulate
    from regalia.kernels.cloth.sheet import TICK, Sheet, SheetState
    from regalia.kernels.cloth.surface import Surface

    buffers = Sheet.zeros(), SheetState.zeros(), Surface.zeros(), Surface.zeros()
    matrices, offsets = _floats(3, np.float32), _floats(3)
    return [
        (simulate.measure_rest, *buffers, _floats(2, np.float32), _floats(2)),
        (simulate.run_ticks, *buffers, np.zeros(0, TICK), matrices, offsets),
        (simulate.clear_frames, *buffers, matrices, _floats(1), offsets),
        (simulate.fit_poses, *buffers[:2], matrices, offsets, matrices),
    ]


def calls(solver: str) -> list[Call]:
    """What the helper compiles."""
    return _for_recording() + (_for_cloth() if solver == "mesh" else [])


def compile_ahead(character: Character) -> None:
    """For a command that is about to simulate a character's clips."""
    rig = rig_of(character)
    if not rig.setup.drivers or cores() < 2:
        return
    from regalia.kernels.step import step_address
    from regalia.simd.jit import is_cached

    solver, log = "mesh" if rig.mesh_drivers else "rods", logging.getLogger("regalia.compile")
    if is_cached(*calls(solver)[-1]):
        return
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with contextlib.suppress(OSError), subprocess.Popen([sys.executable, "-Pm", __name__, solver], **quiet) as helper:
        try:
            step_address()
            if helper.poll() is None:
                log.info("compiling the rest of the solver")
                helper.wait()
                log.debug("compiled")
        finally:
            helper.kill()


if __name__ == "__main__":
    import gc

    from regalia.simd.jit import compile_for

    gc.disable()
    for call in calls(sys.argv[1]):
        compile_for(*call)
