"""`Scratch`: one thread's working memory, which holds nothing of an instance from one step to the next.

A step needs only `options`, and `tick.is_fine` and `tick.continues` at 0, as it leaves them; and the resting
rows of `pose` at rest, unless it writes the pose or is supplied with one.
"""

import numpy as np

from regalia.kernels.compiled_rig import LANE_TRANSFORM, LANE_VEC, PENDULA, SPARE_FRAME, VEC, CompiledRig
from regalia.kernels.state import InstanceState
from regalia.maths.arrays import WIDTH, Array
from regalia.simd.buffers import Buffer, lane_record, record, section
from regalia.simd.jit import inline
from regalia.simd.lanes import Record

OPTIONS = record(
    writes_pose=np.int64,  # The simulated motion goes into `pose` too, and not only into the instance's matrices.
    skips_matrices=np.int64,  # Only `pose` is looked at, so the matrices need not all be filled in.
    keeps_blocks=np.int64,  # Each block has its own record in `blocks`, which can be read after the step.
    unfetched=np.int64,  # The bytes of the instance after this one that are yet to be fetched into the cache,
    fetched_at_once=np.int64,  # and how many cache lines of them are asked for together.
)

#: The tick that is being run. Vectors are along the character's axes.
TICK = record(
    seconds=np.float64,
    is_fine=np.int64,  # It is one of FINE_TICKS.
    continues=np.int64,  # It is a fine tick other than the first.
    is_cut=np.int64,  # The animation has jumped since the last tick.
    moves_hips=np.int64,  # The hips are put back or elsewhere in the character, as when a loop that travels wraps.
    is_supplied=np.int64,  # The caller supplies some of the pose,
    moves_resting=np.int64,  # and that includes a node of `CompiledRig.is_resting`.
    writes_pose=np.int64,  # Its result is the step's, and goes into the pose,
    writes_matrices=np.int64,  # or into every matrix.
    down=VEC,  # A unit vector.
    velocity=VEC,  # m/s: that of solver space through the world.
    travel=VEC,  # m/s: further velocity that an in-place clip stands for.
    wind=VEC,  # m/s
    gusts=(np.float32, (4,)),  # Two waves of turbulence as cosine and sine, times their strength from 0 to 1.
    leeway=np.float64,  # m: how far a rod may move in one collision step, beside any lozenge placed so far.
    retention=np.float64,  # The fraction of each velocity that is kept, besides its own damping. Below 1 to settle.
)

#: A block while it is being solved. Vectors are in solver space, with the units that they have in `BLOCK_STATE`.
BLOCK_SCRATCH = lane_record(
    local=LANE_TRANSFORM,  # The animated node to its parent.
    transform=LANE_TRANSFORM,  # The animated node to solver space, without its own scale.
    scale=LANE_VEC,  # That scale.
    translation=LANE_VEC,  # Of the simulated node from the animated one.
    # As the animation has them at the end of the tick.
    pivot=LANE_VEC,
    axis=LANE_VEC,
    normal=LANE_VEC,
    target=LANE_VEC,
    pivot_acceleration=LANE_VEC,  # m/s², through the world.
    # At the instant that is being solved.
    now_pivot=LANE_VEC,
    now_axis=LANE_VEC,
    now_normal=LANE_VEC,
    predicted=LANE_VEC,  # The value after the substep, if nothing were in the way.
    now_predicted=LANE_VEC,  # The same, at the instant that is being solved.
    value=LANE_VEC,  # With the constraints met.
    round_start=LANE_VEC,  # The value before the latest round of constraints.
    middle=LANE_VEC,  # m: of a rod,
    box_low=LANE_VEC,  # and the corners of an axis-aligned box around it.
    box_high=LANE_VEC,
    # Rows.
    tip=LANE_VEC,  # m
    push=LANE_VEC,  # m: how far the link to the right moves this tip,
    push_right=LANE_VEC,  # and the neighbour's.
)


class Scratch(Buffer):
    VERSION = CompiledRig.VERSION

    options: Record = section(OPTIONS)
    tick: Record = section(TICK)
    #: Each node relative to its parent, and then the morph weights.
    pose: Array = section(np.float32, None, WIDTH)
    #: A pose that is to be blended into that.
    other_pose: Array = section(np.float32, None, WIDTH)
    blocks: Array = section(BLOCK_SCRATCH, None)
    #: Node to solver, in lanes, as one block hands them to the next.
    frames: Array = section(np.float32, None, 4, 3, WIDTH)


def new_scratch(rig: CompiledRig, *, writes_pose: bool = False, keeps_blocks: bool = False) -> Scratch:
    """Unless they are kept, all stages use the same few block records, which so stay in the processor's cache."""
    stages = rig.stages[rig.stages["kind"] >= PENDULA]
    blocks = rig.blocks.shape[1] if keeps_blocks else int((stages["end"] - stages["first"]).max(initial=0))
    frames = int(rig.blocks["own_frame"].max(initial=SPARE_FRAME)) + 1
    scratch = Scratch.zeros(pose=len(rig.rest), other_pose=len(rig.rest), blocks=blocks, frames=frames)
    scratch.pose[:] = rig.rest
    scratch.options["writes_pose"], scratch.options["keeps_blocks"] = writes_pose, keeps_blocks
    return scratch


@inline
def set_shown(scratch: Scratch, is_shown: bool) -> None:
    """Say whether the caller will see the coming pass over the stages, or another will replace it."""
    scratch.tick.writes_pose = is_shown and scratch.options.writes_pose != 0
    scratch.tick.writes_matrices = is_shown and scratch.options.skips_matrices == 0


@inline
def blocks_of(stage: Record, rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> tuple[Array, Array, Array]:
    """The constants, the states and the scratch records of a stage's blocks."""
    first, end = stage.first, stage.end
    first_scratch = first if scratch.options.keeps_blocks else 0
    constants = rig.blocks[scratch.tick.is_fine]
    return constants[first:end], instance.blocks[first:end], scratch.blocks[first_scratch:]
