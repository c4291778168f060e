"""Stepping one instance through many frames, and keeping the results of each."""

from typing import NamedTuple

import numpy as np

from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.scratch import Scratch
from regalia.kernels.state import CURRENT, Inputs, InstanceState
from regalia.kernels.step import tick_alpha
from regalia.maths.arrays import WIDTH, Array, Ints, aligned
from regalia.simd.calls import call_at
from regalia.simd.jit import inline, kernel
from regalia.simd.lanes import load_row, load_vec, store
from regalia.simd.vectors import copy_rows, lerp_stored


class Frames(NamedTuple):
    """Room for the results of some steps. An array with no frames is not recorded."""

    offsets: Array  #: float32 (frames, blocks, 3, 16): the simulated offsets
    rows: Array  #: int32: the rows of the pose that `poses` has
    poses: Array  #: float32 (frames, rows, 16)
    matrices: Array  #: float32 (frames, nodes + 1, 16): node to solver
    origins: Array  #: float64 (frames, 16): solver to world; recorded with `matrices`
    blocks: Array  #: float32 (frames, blocks, 4, 3, 16): pivot, axis, normal and value; likewise

    def part(self, run: slice) -> "Frames":
        """Room for some of the steps, in the same memory."""
        arrays = self.poses, self.matrices, self.origins, self.blocks
        return Frames(self.offsets[run], self.rows, *(each[run] for each in arrays))


def new_frames(rig: CompiledRig, rows: Ints, *, offsets: int = 0, poses: int = 0, details: int = 0) -> Frames:
    """Room for so many frames of each kind. Poses need a scratch that writes the pose, and details its blocks too."""
    blocks = rig.blocks.shape[1]
    return Frames(
        aligned((offsets, blocks, 3, WIDTH)),
        rows.astype(np.int32),
        aligned((poses, len(rows), WIDTH)),
        aligned((details, len(rig.parents) + 1, WIDTH)),
        np.zeros((details, 16)),
        aligned((details, blocks, 4, 3, WIDTH)),
    )


@kernel
def record_steps(
    step: int,
    rig: CompiledRig,
    instance: InstanceState,
    inputs: Inputs,
    scratch: Scratch,
    durations: Array,
    replayed: Array,
    frames: Frames,
) -> None:
    """Take a step of each duration. `step` is that kernel's address.

    If `replayed` has entries, they are the offsets to show in each frame, and the instance must be paused.
    """
    for frame in range(len(durations)):
        for number in range(len(instance.blocks) if len(replayed) else 0):
            store(instance.blocks[number].offset, load_vec(replayed[frame, number]))
            store(instance.blocks[number].previous_offset, load_vec(replayed[frame, number]))
        call_at(step, (rig, instance, inputs, scratch, durations[frame]))
        _keep(rig, instance, scratch, frames, frame)


@inline
def _keep(rig: CompiledRig, instance: InstanceState, scratch: Scratch, frames: Frames, frame: int) -> None:
    if len(frames.offsets):
        alpha = tick_alpha(instance.clock, rig.constants.tick)
        for number, state in enumerate(instance.blocks):
            store(frames.offsets[frame, number], lerp_stored(state.previous_offset, state.offset, alpha))
    if len(frames.poses):
        for number, row in enumerate(frames.rows):
            store(frames.poses[frame, number], load_row(scratch.pose, row))
    if len(frames.matrices):
        copy_rows(instance.matrices[CURRENT], frames.matrices[frame])
        for entry in range(16):
            frames.origins[frame, entry] = instance.origin[CURRENT, entry]
        for number, work in enumerate(scratch.blocks):
            for index, vectors in enumerate((work.pivot, work.axis, work.normal, work.value)):
                store(frames.blocks[frame, number, index], load_vec(vectors))
