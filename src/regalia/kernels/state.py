"""`InstanceState`, which is all that one instance keeps from step to step, and the `Inputs` that a caller supplies."""

import numpy as np

from regalia.kernels.compiled_rig import LANE_VEC, TRANSFORM, VEC, CompiledRig
from regalia.maths import transforms
from regalia.maths.arrays import WIDTH, Array
from regalia.simd.buffers import Buffer, lane_record, record, section
from regalia.simd.lanes import Record

#: Times this close are the same time, in seconds: sums of float steps miss a tick by rounding.
SAME_TIME = 1e-7

#: An instance's clip states blend in this order: those that are fading out, the one in slot MAIN, and LAYERS layers.
MAIN, LAYERS = 3, 8
#: The moments for which a caller's values are kept: the end of the next step, the end of the last, and the last tick.
NEXT, LAST, TICKED = range(3)
#: `Inputs.poses` has this in place of TICKED: 1 for each entry that is supplied, and 0 for the others.
GIVEN = 2
#: The results of the latest step, and of the one before.
CURRENT, PREVIOUS = range(2)

_VEC64, _QUAT64 = (np.float64, (3,)), (np.float64, (4,))

CLOCK = record(
    time=np.float64,  # s, at the end of the latest step.
    ticks=np.int64,  # How many have been run. They are up to one ahead of `time`.
    needs_start=np.int64,  # The next step starts the simulation afresh, from the animated pose.
    settle=np.float64,  # s: the longest that it may then take to come to rest.
    hold_ticks=np.int64,  # The next step first holds the pose for this many ticks, or until all is at rest.
    rested=np.float64,  # s: for how long all has been at rest while the pose was held.
    is_cut=np.int64,  # The animation has jumped since the last tick, which the simulation is not to feel.
    cut_until=np.float64,  # s: nor is it to feel any tick before this time.
    is_paused=np.int64,  # No tick is run, and the simulated offsets are shown as they stand.
    is_puppet=np.int64,  # The caller supplies joints, so the poses between two steps are unknown.
    has_advanced=np.int64,  # Time passed in the latest step, so its results become the PREVIOUS ones.
    is_skipped=np.int64,  # A step of its crowd leaves it out.
    number=np.int64,  # Which of the supplied poses in `Inputs` are this instance's.
)

ROOT_MOTION = record(
    # The main clip's loop, in character space.
    is_seamless=np.int64,  # Its end leads into its start.
    loop_origin=_VEC64,  # m: the hips at its start.
    loop_translation=_VEC64,  # m: how far one period moves them,
    loop_yaw=_QUAT64,  # and how it rotates them about the vertical.
    travel=_VEC64,  # m/s: the velocity that an in-place clip stands for.
    # From the caller, in world space.
    wind=_VEC64,  # m/s
    position=(np.float64, (3, 3)),  # m, for NEXT, LAST and TICKED.
    rotation=(np.float64, (3, 4)),  # Character to world, likewise.
    step_velocity=_VEC64,  # m/s, over the latest step.
    was_teleported=np.int64,  # The next step shows no motion of its own, so it is taken to keep that velocity.
    is_steered=np.int64,  # The caller moves the character, so a clip's `travel` does not apply.
    ground_rise=np.float64,  # m: how far the floor is above the rig's ground, along the character's own Y.
    # At the last tick, in character space.
    cycle=np.int64,  # How many periods of the loop had passed.
    hips=_VEC64,  # m
    heading=_QUAT64,  # The hips' rotation.
    velocity=_VEC64,  # m/s: that of the hips through the world.
    jump_time=np.float64,  # s: for how long every tick has looked like a teleport.
)

#: One clip as one instance plays it.
CLIP_STATE = record(
    clip=np.int64,  # -1 for the bind pose.
    mask=np.int64,  # One of `Inputs.masks`.
    began=np.float64,  # s, on the instance's clock: when the clip's own time was `phase`.
    phase=np.float64,  # s, in the clip.
    speed=np.float64,  # Seconds of the clip for each of the clock.
    start=np.float64,  # s, in the clip: its first key and its last.
    end=np.float64,
    period=np.float64,  # s, in the clip; 0 if it does not loop.
    weights=(np.float64, (2,)),  # Its blend weight before a fade, and after.
    fade=(np.float64, (2,)),  # s, on the instance's clock: the start and the end of that fade.
)

#: A block at the last tick. All is in solver space, but for the offsets.
BLOCK_STATE = lane_record(
    value=LANE_VEC,  # What is simulated: a pendulum's unit direction, or a spring's offset from its pivot in m.
    velocity=LANE_VEC,  # The value's change in a second.
    pivot=LANE_VEC,  # m
    pivot_velocity=LANE_VEC,  # m/s, through the world; or within the block's centre, if it has one.
    axis=LANE_VEC,  # A unit vector.
    normal=LANE_VEC,  # A unit vector.
    target=LANE_VEC,  # As the value is.
    offset=LANE_VEC,  # The value along the axes of the animated node, in the unit of its parent.
    previous_offset=LANE_VEC,  # The same, a tick earlier.
)

#: A lozenge's motion over one tick. The transforms are lozenge to solver.
SWEEP = record(
    start=TRANSFORM,
    end=TRANSFORM,
    now=TRANSFORM,  # At the instant that is being solved.
    low=VEC,  # m: the corners of an axis-aligned box around `now`.
    high=VEC,
    alpha=np.float32,  # That instant, from 0 at the start to 1 at the end.
    distance=np.float32,  # m: no point of it moved further in the tick.
)


class InstanceState(Buffer):
    """One instance. The results have an axis for CURRENT and PREVIOUS, of which `step` writes the first."""

    VERSION = CompiledRig.VERSION

    clock: Record = section(CLOCK)
    root: Record = section(ROOT_MOTION)
    clips: Array = section(CLIP_STATE, MAIN + 1 + LAYERS)
    blocks: Array = section(BLOCK_STATE, None)
    sweeps: Array = section(SWEEP, None)
    #: Node to solver for each node, and last character to solver. Matrices are stored row by row.
    matrices: Array = section(np.float32, 2, None, WIDTH)
    #: Solver to world.
    origin: Array = section(np.float64, 2, 16)
    #: The rows of the pose that hold morph weights.
    morph_weights: Array = section(np.float32, 2, None, WIDTH)


class Inputs(Buffer):
    """What a caller has supplied to a crowd. It is apart from the state, since it grows when first used."""

    VERSION = CompiledRig.VERSION

    #: (masks, rows, 16): how much of each entry of the pose a clip may change. The first is all ones.
    masks: Array = section(np.float32, None, None, WIDTH)
    #: (instances, 3, rows, 16), for NEXT, LAST and GIVEN. It has no rows until something is supplied.
    poses: Array = section(np.float32, None, 3, None, WIDTH)


def new_states(rig: CompiledRig, count: int) -> InstanceState:
    """Instances that stand at the origin in the bind pose, and have yet to start."""
    nodes = len(rig.parents)
    states = InstanceState.zeros(
        count,
        blocks=rig.blocks.shape[1],
        sweeps=len(rig.lozenges),
        matrices=nodes + 1,
        morph_weights=len(rig.rest) - nodes,
    )
    states.clock["needs_start"], states.clock["number"] = True, np.arange(count)
    states.root["rotation"] = states.root["heading"] = states.root["loop_yaw"] = transforms.IDENTITY
    states.clips["clip"], states.clips["speed"] = -1, 1
    states.clips["weights"][:, : MAIN + 1] = 1
    states.matrices[..., -1] = 1  # The solver writes only the upper three rows of a matrix.
    return states


def new_inputs(rig: CompiledRig, count: int) -> Inputs:
    inputs = Inputs.zeros(masks=(1, len(rig.rest)), poses=(count, 0))
    inputs.masks[:] = 1
    return inputs
