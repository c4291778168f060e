"""Between the skeleton and a block: reading the animated frames, and writing the simulated ones back."""

from regalia.dynamics import layout
from regalia.maths.arrays import WIDTH, Array
from regalia.maths.jit import inline, routine
from regalia.maths.lanes import (
    Record,
    Vec,
    cross,
    dot,
    from_bits,
    load,
    load_columns,
    load_vec,
    select,
    splat,
    store,
    store_columns,
    vec,
)
from regalia.maths.vectors import (
    child_frame,
    direction_through,
    frame_of,
    load_frame,
    matrix_of,
    multiply,
    normalised,
    point_through,
    rotate,
    store_frame,
    transform_of,
    unit,
    unit_across,
)


@routine
def read_frames(kind: int, block: Record, work: Record, local: Array, world: Array) -> None:
    """Find the pivot, the limit and the target from the parent's final pose and the node's animated one."""
    parent = frame_of(load_columns(world, block.parent))
    translation, turn, scale = transform_of(load_columns(local, block.node))
    frame = child_frame(parent, translation, turn, scale)
    store_frame(work.parent, parent)
    store_frame(work.frame, frame)
    store(work.translation, translation)
    store(work.turn, turn[0])
    store(work.turn_w, turn[1])
    store(work.scale, scale)
    axis = unit(direction_through(frame, load_vec(block.axis)), splat(vec(0.0, -1.0, 0.0)))
    normal = unit_across(direction_through(frame, load_vec(block.normal)), axis)
    if block.directed:  # In a mirror, a right-handed turn about the normal is one about its opposite.
        mirrored = dot(frame[0], cross(frame[1], frame[2])) < 0.0
        normal = select(mirrored & from_bits(block.directed), -normal, normal)
    target = direction_through(frame, load_vec(block.target))
    store(work.pivot, point_through(frame, load_vec(block.pivot)))
    store(work.axis, axis)
    store(work.normal, normal)
    store(work.target, unit(target, axis) if kind == layout.PENDULA else target)


@routine
def aim(block: Record, work: Record, parents: Array, local: Array, world: Array) -> None:
    """Point the axes of projections at their joints. One that hangs below is taken as it is animated."""
    for lane in range(WIDTH):
        node = block.toward[lane]
        if node >= 0:
            point = vec(0.0, 0.0, 0.0)
            if block.toward_below >> lane & 1:
                while node != block.parent[lane]:
                    translation, turn, scale = transform_of(local[node])
                    point, node = translation + rotate(turn, point * scale), parents[node]
            point = point_through(frame_of(world[node]), point)
            pivot, axis = work.pivot[:, lane], work.axis[:, lane]
            direction = unit(point - vec(pivot[0], pivot[1], pivot[2]), vec(axis[0], axis[1], axis[2]))
            axis[0], axis[1], axis[2] = direction.x, direction.y, direction.z


@routine
def write_frames(kind: int, block: Record, work: Record, offset: Vec, local: Array, world: Array) -> None:
    """Apply the simulated value, given in the animated node's coordinates, to the node's local and world pose."""
    scale, shift = load_vec(work.scale), load_vec(block.shift)
    animated = load_vec(work.turn), load(work.turn_w)
    extra = load_vec(block.turn), load(block.turn_w)
    if kind == layout.PENDULA:
        extra = multiply(_arc(load_vec(block.rod) * scale, offset * scale), extra)
    else:
        shift += offset
    translation = load_vec(work.translation) + rotate(animated, shift * scale)
    turn = normalised(multiply(animated, extra))
    v = turn[0]
    store_columns(
        local,
        block.node,
        (translation.x, translation.y, translation.z, v.x, v.y, v.z, turn[1], scale.x, scale.y, scale.z),
    )
    store_columns(world, block.node, matrix_of(child_frame(load_frame(work.parent), translation, turn, scale)))


@inline
def _arc(start: Vec, end: Vec) -> tuple[Vec, Vec]:
    """The shortest turn between two directions, as a quaternion of any length.

    It goes by way of the direction halfway between them, which stays exact up to a half turn.
    """
    start = unit(start, splat(vec(0.0, 1.0, 0.0)))
    halfway = start + unit(end, start)
    halfway = select(
        dot(halfway, halfway) > 1e-10,
        halfway,
        select(abs(start.x) > 0.9, vec(-start.z, 0.0, start.x), vec(0.0, start.z, -start.y)),
    )
    return cross(start, halfway), dot(start, halfway)
