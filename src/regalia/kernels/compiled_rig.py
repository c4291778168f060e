"""`CompiledRig`: all that never changes about a character, as the kernels read it.

A *block* is up to sixteen drivers of one kind that do not depend on each other, one to a vector lane. Spare lanes
repeat the first, so they need no mask. A *stage* is some work that needs only the results of earlier stages.
"""

import numpy as np

from regalia.kernels.clips import PackedClips
from regalia.maths.arrays import WIDTH, Array
from regalia.simd.buffers import lane_record, record, section
from regalia.simd.lanes import Record

#: What a stage does. From PENDULA on, it runs blocks.
NODES, FACES, LOZENGES, PENDULA, SPRINGS, PROJECTIONS = range(6)

#: A tick in which a lozenge may pass right over a chain's pivot is run as this many fine ticks. Collision steps
#: cannot serve there: they move a link's pivot in a straight line, while the link above swings it round the lozenge.
FINE_TICKS = 8

#: The one of `Scratch.frames` that hands nothing on. A block that has it for its parents' gathers their matrices.
SPARE_FRAME = 0

# The types of fields. One value for each lane:
LANES = (np.float32, (WIDTH,))
LANE_VEC = (np.float32, (3, WIDTH))
LANE_INDICES = (np.int32, (WIDTH,))
LANE_TRANSFORM = (np.float32, (4, 3, WIDTH))
# One value:
VEC = (np.float32, (3,))
TRANSFORM = (np.float32, (4, 3))

CONSTANTS = record(
    tick=np.float64,  # s
    first_simulated=np.int64,  # The first stage that runs blocks.
)

STAGE = record(
    kind=np.int32,
    first=np.int32,  # A range of blocks; for NODES, FACES and LOZENGES, a range of `order`.
    end=np.int32,
    end_needed=np.int32,  # For NODES: those whose matrices the simulation reads come first, and end here.
    substeps=np.int32,  # Integration steps in a tick.
    relax=np.int32,  # The most passes over the links that any of its rows asks for.
    has_rows=np.int32,
)

BLOCK = lane_record(
    node=LANE_INDICES,
    parent=LANE_INDICES,
    # In node space, as the animation leaves the node.
    pivot=LANE_VEC,  # A point.
    axis=LANE_VEC,  # The centre of a pendulum's limit, the normal of a spring's disk, or a projection's direction.
    normal=LANE_VEC,  # Of the plane of a hinge or a half-cone.
    target=LANE_VEC,  # The direction that a pendulum is pulled in, or the offset that a spring is pulled to.
    rod=LANE_VEC,  # The direction that is rotated onto a pendulum's.
    rotation=LANE_VEC,  # A fixed rotation that the node gets as well: the quaternion's x, y and z,
    rotation_w=LANES,  # and its w.
    translation=LANE_VEC,  # A fixed translation that it gets as well.
    # The node with no clip playing.
    rest=LANE_TRANSFORM,  # Node to parent, without its scale.
    rest_rotation=LANE_VEC,  # The rotation in that: the quaternion's x, y and z,
    rest_rotation_w=LANES,  # and its w.
    rest_scale=LANE_VEC,
    # Forces, for each unit of mass.
    gravity=LANES,  # m/s², downward.
    damping=LANES,  # 1/s
    air=LANES,  # 0 to 1: how much of the character's own velocity the drag sees.
    turbulence=LANES,  # The gusts' amplitude, as a multiple of the damping.
    phase_cos=LANES,  # The cosine and the sine of the gusts' phase in this lane.
    phase_sin=LANES,
    stiffness=LANES,  # m/s² for a pendulum, and 1/s² for a spring.
    # Pendula.
    inverse_length=LANES,  # 1/m
    decay=LANES,  # The fraction of the velocity that the damping leaves after a substep.
    gain=LANES,  # s: the velocity that a substep adds for each unit of acceleration, damping included.
    lead=LANES,  # 0 to 1: how far into a substep the target is taken, so that a stiff rod follows it without lag.
    max_swing=LANES,  # The sine of the largest angle that a rod may cover in a substep.
    limit_cos=LANES,  # The cosine and the sine of the limit's angle.
    limit_sin=LANES,
    # What collides: the segment from `near` to `far` times the simulated value, with a radius round it.
    near=LANES,  # m for a pendulum or a projection; 1 for a spring, whose value is in metres already.
    far=LANES,
    radius=LANES,  # m
    # Springs. A substep is linear: its rows give the offset (m) and the velocity (m/s); its columns take those two,
    # the force (m/s²) and the pivot's acceleration (m/s²).
    spring_step=(np.float32, (2, 4, WIDTH)),
    volume=LANE_VEC,  # m: the disk's radius, and the heights above and below it.
    # Projections.
    toward=LANE_INDICES,  # The node that the axis points at, or -1.
    # Rows. A neighbour is given as the offset, in floats, from this block's scratch record to its lane in its own.
    left=LANE_INDICES,
    right=LANE_INDICES,
    left_span=(np.float32, (2, WIDTH)),  # m: the shortest and the longest that the link to it may be.
    right_span=(np.float32, (2, WIDTH)),
    link_length=LANES,  # m: the longest that the link to the right may be; 0 if there is none.
    bone=LANES,  # m: from the pivot to the tip, where the links are.
    relax=LANES,  # The number of passes over its links.
    # One bit to a lane.
    hinges=np.int32,
    half_cones=np.int32,
    directed=np.int32,  # It leaves a lozenge one given way.
    has_right=np.int32,
    toward_below=np.int32,  # The node that it points at hangs from the driven one.
    is_animated=np.int32,  # A clip, a face socket or another driver moves the node from its rest.
    shares_node=np.int32,  # Another driver has the same node.
    has_normal=np.int32,  # Its limit has a plane.
    has_pivot=np.int32,  # The pivot is not at the node's origin.
    has_target=np.int32,  # The target is not the axis.
    has_fixed_motion=np.int32,  # It has a `rotation` or a `translation`.
    has_one_parent=np.int32,  # For the whole block: all lanes have the same.
    is_needed=np.int32,  # The simulation reads the node's matrix.
    # Of `Scratch.frames`: the one that has its parents' transforms, and the one that it leaves its own in.
    parent_frame=np.int32,
    own_frame=np.int32,
    # A range of `pairs`.
    first_pair=np.int32,
    end_pair=np.int32,
    # In a block that steps as VRM does, that range is empty, and its pairs run on from there to here; else -1.
    end_vrm_pair=np.int32,
    centre=np.int32,  # The one of `lozenges` that stands for a node whose own motion it does not feel, or -1.
    least_radius=np.float32,  # m, of all lanes.
)

#: A collision pair: a lozenge, and a bit for each lane of a block that is tested against it.
PAIR = record(lozenge=np.int32, lanes=np.int32)

LOZENGE = record(
    node=np.int32,  # -1 for the ground.
    transform=TRANSFORM,  # Lozenge to node.
    roll=np.int32,  # Its axes are then cycled by this many places, so that the core of any capsule lies along Y.
    size=VEC,  # m: the half-extents of its box, along those cycled axes.
    radius=np.float32,  # m
    thickness=np.float32,  # m: half of the shortest way through it.
)

#: A socket that follows a skinned triangle.
FACE = record(
    node=np.int32,
    starts=(np.int32, (4,)),  # Corner i is the sum of the `face_terms` from entry i up to entry i + 1.
    barycentric=VEC,  # The point of the triangle that it sits on.
    offset=VEC,  # From there, along the triangle's axes, in the unit of the node's parent.
    rotation=(np.float32, (4,)),  # Node to triangle.
)

#: One part of the sum that skins and morphs a corner.
FACE_TERM = record(
    node=np.int32,
    morph=np.int32,  # The entry of the flattened pose that multiplies it, or -1.
    point=(np.float32, (4,)),  # Homogeneous, in node space, and multiplied by the node's skin weight.
)


class CompiledRig(PackedClips):
    """A character's clips, skeleton and simulators in one flat buffer. `compile.compile_rig` makes it."""

    VERSION = 6

    constants: Record = section(CONSTANTS)
    #: A root's parent is the count of nodes: the last of an instance's `matrices`, which is character to solver.
    parents: Array = section(np.int32, None)
    #: The nodes from a root down to the hips.
    trunk: Array = section(np.int32, None)
    stages: Array = section(STAGE, None)
    #: The nodes, face sockets and lozenges of the stages that place them.
    order: Array = section(np.int32, None)
    #: The blocks with their constants for a tick, and again for a fine tick.
    blocks: Array = section(BLOCK, 2, None)
    #: For each row of a pose, whether it is a node of a block that no clip moves.
    is_resting: Array = section(np.uint8, None)
    #: The other rows.
    moving_rows: Array = section(np.uint32, None)
    #: (clips + 1, blocks, WIDTH): the simulation's share of what each clip shows, and last of the bind pose. It has no
    #: entries where all are 1.
    weights: Array = section(np.float32, None, None, WIDTH)
    pairs: Array = section(PAIR, None)
    #: The rig's, and then one with no size for each centre, whose sweep is that node's motion.
    lozenges: Array = section(LOZENGE, None)
    faces: Array = section(FACE, None)
    face_terms: Array = section(FACE_TERM, None)
    #: For each driver of the rig, its block times WIDTH plus its lane.
    driver_lanes: Array = section(np.int64, None)
    #: Where each node's morph weights start in a flattened pose. One more entry gives the end.
    morph_offsets: Array = section(np.int64, None)
