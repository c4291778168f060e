"""`Sheet`, which is all that never changes about a character's garments, and the `SheetState` of one simulation.

A sheet is particles. Each simulated joint has a *link* from the particle at its pivot to the one at its tip, and in
rows the tips are joined sideways. The drawn surface is carried as *samples*, which are skinned to the links exactly as
vertices are to joints. So what collides is what will be seen.
"""

import numpy as np

from regalia.maths.arrays import WIDTH, Array
from regalia.simd.buffers import Buffer, record, section
from regalia.simd.lanes import Record

#: The most particles that move a sample: two for each of its four joints. A contact adds three of a triangle.
SAMPLE_PARTICLES, CONTACT_PARTICLES = 8, 11
#: Rows of the arrays that are known at the start of a collision step and at its end.
START, END = range(2)
GRAVITY = 9.81
#: The highest speed of any particle about the hips, in the character's sizes a second.
FASTEST = 12.0

_VEC = (np.float64, (3,))

CONSTANTS = record(
    size=np.float64,  # m: the character's largest extent, which all tolerances are fractions of.
)

#: One matrix of the palette.
SLOT = record(
    node=np.int64,
    bind=(np.float64, (4, 3)),  # To the node's space: from a mesh's, or from character space in the bind pose.
)

PARTICLE = record(
    rest=_VEC,  # m, in character space, in the bind pose.
    slot=np.int32,  # Takes `rest` to its *animated* position, where its joint puts it with no simulation.
    guide_slots=(np.int32, (4,)),  # These take it to its *guide*: the same, or else where its first weights put it.
    guide_weights=(np.float64, (4,)),
    inverse_mass=np.float64,  # 1/kg; 0 if it is pinned.
    carrier=np.int32,  # The link that a pinned one moves with; -1 if it is at its guide.
    root=np.int32,  # The pinned particle that it hangs from.
    reach=np.float64,  # m: how far it may be from its guide.
    backstop=(np.float64, (2,)),  # m: how far it may be inside its guide, and above it along its column; 0 for any.
    hold=np.float64,  # 1/s²: the pull toward its guide.
    lift=np.float64,  # 0 to 1: how much of its weight in the bind pose is borne by the modelled shape.
    gravity=np.float64,  # 1; or 0 where a clip's keys have its weight in them already.
    drag=np.float64,  # 1/m: the air's force for each unit of mass and of squared speed.
    damping=np.float64,  # 1/s
    flutter=np.float64,  # The gusts' speed, as a fraction of that of the air.
    phase=np.float64,  # Of the gusts, in radians.
)

LINK = record(
    pivot=np.int32,  # Particles.
    tip=np.int32,
    parent=np.int32,  # The nearest link above it, or -1.
    left=np.int32,  # Its neighbours in a row; itself where it has none.
    right=np.int32,
    node=np.int32,  # Its joint, and the node above that.
    parent_node=np.int32,
    garment=np.int32,
    slack=np.float64,  # How many times its animated length it may be, when a tether pulls it straight,
    longest=np.float64,  # and how many times that, whatever pulls on it.
)

#: A distance constraint. Its rest length is the animated one. A compliance is the inverse of a stiffness, in m/N.
#: Nothing makes it more than `longest` times as long. It runs along a link, or else across the garment.
EDGE = record(
    a=np.int32, b=np.int32, stretching=np.float64, compressing=np.float64, longest=np.float64, is_along=np.int64
)

#: Three particles in a line that resist any change of its curve. With `a` at -1, the line is clamped at `b`.
BEND = record(
    a=np.int32,
    b=np.int32,
    c=np.int32,
    link=np.int32,  # The curve rotates with this one, or for -1 with none.
    compliance=np.float64,  # 1/(N m)
    sharpest=np.float64,  # The most by which the curve may change: the chord of an angle.
)

SAMPLE = record(
    rest=_VEC,  # m, in character space, in the bind pose.
    slots=(np.int32, (4,)),  # Its skin weights,
    weights=(np.float64, (4,)),
    links=(np.int32, (4,)),  # and the link that moves each of those joints, or -1.
    count=np.int32,  # How it moves with particles, to first order: the sum of so many, each times its factor.
    particles=(np.int32, (SAMPLE_PARTICLES,)),
    factors=(np.float64, (SAMPLE_PARTICLES,)),
    garment=np.int32,
    tip=np.int32,  # The particle whose normal is the sheet's here.
    root=np.int32,  # The pinned particle that it hangs from,
    rise=np.float64,  # and in m how far above that a floor may lift it.
)

#: Links that hang together. Garment i is part i of the surface of layers.
GARMENT = record(
    friction=np.float64,
    gap=np.float64,  # m
    cell=np.float64,  # m: the longest edge of its sheet.
    facing=np.float64,  # 1 if its particles' normals point away from the body, -1 if toward it, and 0 in a strand.
)

#: How a garment meets a part of the layers.
APART, TOUCHES, LIES_OVER = range(3)

#: A contact is with a limb's stand-in, which is not drawn; with what presses from outside; or with what the garment is
#: worn on, or the floor.
UNSEEN, OUTER, FIRM = range(3)

#: A plane that one sample stays in front of, for one collision step.
CONTACT = record(
    normal=_VEC,
    count=np.int32,  # From the plane's point to the sample is the sum of so many particles times their factors,
    particles=(np.int32, (CONTACT_PARTICLES,)),
    factors=(np.float64, (CONTACT_PARTICLES,)),
    offset=_VEC,  # plus this, in m, at the start of the step.
    shift=_VEC,  # m: how that changes by its end.
    gap=(np.float64, (2,)),  # m: the least distance from the plane, at START and END.
    distance=np.float64,  # m: from a plane of the body, at END, if the sample stayed where it is.
    mass=np.float64,  # kg: how hard the sample is to move.
    friction=np.float64,
    rank=np.int32,  # UNSEEN, OUTER or FIRM. Where there is no room, it yields to those of a higher one.
    is_blow=np.int32,  # A part comes at the sample quickly, and the sample has room to give way.
)

#: One tick of a clip.
TICK = record(
    seconds=np.float64,
    steps=np.int64,  # Collision steps.
    start=np.int64,  # The frames of the nodes' matrices at its two ends.
    end=np.int64,
    is_cut=np.int64,  # The pose at its start is not the one that the last tick ended on,
    yaw=(np.float64, (4,)),  # and the character has been rotated by this quaternion.
    velocity=_VEC,  # m/s: that of the hips through the world.
    air=_VEC,  # m/s: the air's velocity, in solver space.
    gust=np.float64,  # The phase of the gusts, in radians.
    ground=(np.float64, (2,)),  # m: the floor's height at START and END; minus infinity if there is none.
    ground_velocity=_VEC,  # m/s: how the floor slides, in solver space.
    damping=np.float64,  # 1/s, on top of the fabric's.
    pull=np.float64,  # 1/s: the angular frequency of a spring that draws each particle to its target.
)


class Sheet(Buffer):
    constants: Record = section(CONSTANTS)
    slots: Array = section(SLOT, None)
    particles: Array = section(PARTICLE, None)
    #: Parents come before their children.
    links: Array = section(LINK, None)
    edges: Array = section(EDGE, None)
    #: First one down each link, with parents before their children; then those across rows.
    bends: Array = section(BEND, None)
    samples: Array = section(SAMPLE, None)
    garments: Array = section(GARMENT, None)
    #: (garments, garments): how the first meets the sheet of the second.
    layering: Array = section(np.int8, None, None)
    #: (garments, parts): the rank of a contact with a part of the body; -1 where it goes by the side that is met.
    ranks: Array = section(np.int8, None, None)
    #: (samples, parts), in m: how near a sample may come to each part of the body, and to each layer. That is the
    #: fabric's gap, or its distance in the bind pose if that is less. NaN where the two do not collide.
    body_gaps: Array = section(np.float32, None, None)
    layer_gaps: Array = section(np.float32, None, None)


STATUS = record(
    velocity=_VEC,  # m/s: that of solver space through the world.
    contacts=np.int64,  # How many there are.
    blows=np.int64,  # How many of those are blows.
    lowest=np.float64,  # m: the height of the character's lowest point, at the end of the step.
    body_motion=np.float64,  # m: no part of the body moves further in the step.
)


class SheetState(Buffer):
    """Only `status`, `positions`, `velocities`, `is_buried`, `targets` and what `pinching` keeps last between ticks."""

    status: Record = section(STATUS)
    positions: Array = section(np.float64, None, 3)
    velocities: Array = section(np.float64, None, 3)
    #: The positions before the present substep, and before the present collision step.
    previous: Array = section(np.float64, None, 3)
    starts: Array = section(np.float64, None, 3)
    #: For each particle: the seconds since a contact pushed it, how it moved from its guide in the last step, and in
    #: m/s its leash.
    untouched: Array = section(np.float64, None)
    moves: Array = section(np.float64, None, 3)
    leashes: Array = section(np.float64, None)
    #: These three have a first axis for START and END.
    palette: Array = section(np.float32, 2, None, WIDTH)
    animated: Array = section(np.float64, 2, None, 3)
    guides: Array = section(np.float64, 2, None, 3)
    #: For each link, the rigid transform from its animated pose to its simulated one; and last the identity, for -1.
    transforms: Array = section(np.float64, None, 4, 3)
    rotations: Array = section(np.float64, None, 4)
    #: For each particle: its acceleration by gravity, the sheet's normal or else its link's direction, and in m its
    #: distance from its root along the links.
    weights: Array = section(np.float64, None, 3)
    normals: Array = section(np.float64, None, 3)
    tethers: Array = section(np.float64, None)
    #: For each particle with a backstop, the directions outward and down its column, at its guide.
    stops: Array = section(np.float64, None, 2, 3)
    #: For each particle, the offset from its guide that a tick's `pull` draws it to: along the axes that its slot has
    #: in the bind pose, and along the solver's.
    targets: Array = section(np.float64, 2, None, 3)
    #: For each edge: its rest length, and in m how much further it gives easily. For each bend, its rest curve and the
    #: inverses of its two lengths.
    lengths: Array = section(np.float64, None)
    gives: Array = section(np.float64, None)
    curves: Array = section(np.float64, None, 5)
    #: For each particle, its row of the factorised system of bends, and room to solve that in.
    system: Array = section(np.float64, None, 3)
    shifts: Array = section(np.float64, None, 3)
    contacts: Array = section(CONTACT, None)
    #: For each sample, whether it may be deep in the body. Any other is looked at only as far as it can get in a step.
    is_buried: Array = section(np.int8, None)
    #: For each garment, whether it is curled enough to meet itself.
    is_folded: Array = section(np.int8, None)


#: There is room for this many contacts for each sample. One in a heap on the floor has about four.
CONTACTS_A_SAMPLE = 8


def new_state(sheet: Sheet) -> SheetState:
    particles, links = len(sheet.particles), len(sheet.links) + 1
    motion = "positions", "velocities", "previous", "starts", "untouched", "moves", "leashes"
    state = SheetState.zeros(
        None,
        **dict.fromkeys((*motion, "animated", "guides", "weights", "normals", "tethers"), particles),
        **dict.fromkeys(("system", "shifts", "stops", "targets"), particles),
        is_buried=len(sheet.samples),
        is_folded=len(sheet.garments),
        palette=len(sheet.slots),
        transforms=links,
        rotations=links,
        lengths=len(sheet.edges),
        gives=len(sheet.edges),
        curves=len(sheet.bends),
        contacts=len(sheet.samples) * CONTACTS_A_SAMPLE,
    )
    state.transforms[:], state.rotations[:, 3] = np.eye(4, 3), 1
    state.leashes[:] = FASTEST * sheet.constants["size"]
    return state
