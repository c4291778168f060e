"""Between the skeleton and a block: reading the animated nodes, and writing the simulated ones back."""

from regalia.kernels.compiled_rig import PENDULA, SPARE_FRAME
from regalia.kernels.scratch import Scratch
from regalia.kernels.state import CURRENT, InstanceState
from regalia.maths.arrays import Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import (
    Lanes,
    Record,
    Vec,
    any_lane,
    cross,
    dot,
    from_bits,
    load,
    load_quad,
    load_vec,
    select,
    splat,
    sqrt,
    store,
    store_quad,
    vec,
)
from regalia.simd.vectors import (
    Quat,
    Row,
    compose_trs,
    fused_cross,
    load_columns,
    load_transform,
    multiply,
    normalised,
    rotate,
    store_transform,
    transform_direction,
    unit,
    unit_reject,
    unpack_trs,
    untransform_direction,
)


@inline
def _is_posed(block: Record, scratch: Scratch) -> bool:
    """Whether a block's nodes may be other than at rest in the pose."""
    return bool(block.is_animated or scratch.tick.moves_resting)


@inline
def _row_of(frame: Array, row: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """One row of the matrix of a transform in lanes."""
    return load(frame[0, row]), load(frame[1, row]), load(frame[2, row]), load(frame[3, row])


@routine
def _read_local(block: Record, work: Record, scratch: Scratch) -> None:
    translation, rotation, scale = unpack_trs(load_columns(scratch.pose, block.node))
    store(work.scale, scale)
    store_transform(work.local, compose_trs(translation, rotation, vec(1.0, 1.0, 1.0)))


@inline
def _node_to_solver(work: Record, direction: Vec) -> Vec:
    return transform_direction(load_transform(work.transform), direction * load_vec(work.scale))


@inline
def _gather_parents(block: Record, matrices: Array, parents: Array) -> None:
    for row in range(3):
        if block.has_one_parent:
            for column in range(4):
                store(parents[column, row], splat(matrices[block.parent[0], 4 * row + column]))
        else:
            for column, entries in enumerate(load_quad(matrices, block.parent, row)):
                store(parents[column, row], entries)


@routine
def read(kind: int, block: Record, work: Record, instance: InstanceState, scratch: Scratch) -> None:
    """Find the pivot, the limit and the target from the parent's final matrix and the node's animated transform."""
    local = block.rest
    if _is_posed(block, scratch):
        _read_local(block, work, scratch)
        local = work.local
    else:
        store(work.scale, load_vec(block.rest_scale))
    parents = scratch.frames[block.parent_frame]
    if block.parent_frame == SPARE_FRAME:
        _gather_parents(block, instance.matrices[CURRENT], parents)
    for row in range(3):  # The product of the two matrices. One row at a time fits in the registers.
        x, y, z, origin = _row_of(parents, row)
        for column in range(3):
            store(work.transform[column, row], dot(vec(x, y, z), load_vec(local[column])))
        store(work.transform[3, row], origin + dot(vec(x, y, z), load_vec(local[3])))
    axis = unit(_node_to_solver(work, load_vec(block.axis)), splat(vec(0.0, -1.0, 0.0)))
    store(work.axis, axis)
    store(work.target, axis)
    store(work.pivot, load_vec(work.transform[3]))
    if block.has_pivot:
        store(work.pivot, load_vec(work.pivot) + _node_to_solver(work, load_vec(block.pivot)))
    if block.has_target:
        target = _node_to_solver(work, load_vec(block.target))
        store(work.target, unit(target, axis) if kind == PENDULA else target)
    if block.has_normal or scratch.options.keeps_blocks:
        normal = unit_reject(_node_to_solver(work, load_vec(block.normal)), axis)
        if block.directed:  # In a mirror, a right-handed rotation about the normal is one about its opposite.
            axes, scale = load_transform(work.transform), load_vec(work.scale)
            is_mirrored = dot(axes[0], cross(axes[1], axes[2])) * scale.x * scale.y * scale.z < 0.0
            normal = select(is_mirrored & from_bits(block.directed), -normal, normal)
        store(work.normal, normal)


@inline
def offset_of(work: Record) -> Vec:
    """The simulated value along the axes of the animated node."""
    return untransform_direction(load_transform(work.transform), load_vec(work.value))


@inline
def weakened(kind: int, block: Record, work: Record, offset: Vec, share: Lanes) -> Vec:
    """An offset that is only `share` of the way from the animation to the simulation."""
    if kind != PENDULA:
        return offset * share
    animated = unit(load_vec(block.rod) * load_vec(work.scale), splat(vec(0.0, 1.0, 0.0)))
    return animated + (unit(offset, animated) - animated) * share


@routine
def write(kind: int, block: Record, work: Record, offset: Vec, instance: InstanceState, scratch: Scratch) -> None:
    """Apply a simulated offset to the nodes: as a rotation for pendula, and else as a translation."""
    to_pose, to_matrices = (
        scratch.tick.writes_pose or block.shares_node,
        scratch.tick.writes_matrices or block.is_needed,
    )
    to_frames = to_matrices or block.own_frame != SPARE_FRAME
    if not (to_pose or to_frames):
        return
    translation, rotation, square = offset, (splat(vec(0.0, 0.0, 0.0)), splat(1.0)), splat(1.0)
    if kind == PENDULA:
        translation = rotation[0]
        rotation, square = _shortest_arc(load_vec(block.rod) * load_vec(work.scale), offset)
    if block.has_fixed_motion:
        translation += load_vec(block.translation) * load_vec(work.scale)
        rotation = multiply(rotation, (load_vec(block.rotation), load(block.rotation_w)))
    moves = kind != PENDULA or block.has_fixed_motion
    if moves:
        store(work.translation, translation)
    if to_pose:
        _write_pose(block, work, rotation, moves, scratch)
    if not to_frames:
        return
    frame, twice = scratch.frames[block.own_frame], 2.0 / square
    x = _write_row(work, 0, rotation, twice, moves, frame)
    y = _write_row(work, 1, rotation, twice, moves, frame)
    z = _write_row(work, 2, rotation, twice, moves, frame)
    if to_matrices:
        store_quad(instance.matrices[CURRENT], block.node, 0, x + y + z)


@inline
def _write_row(work: Record, row: int, rotation: Quat, twice: Lanes, moves: bool, frame: Array) -> Row:
    """Multiply one row of the animated node's matrix by the rotation's, which is to rotate that row back."""
    x, y, z, origin = _row_of(work.transform, row)
    outer, (v, w) = vec(x, y, z), rotation
    across = fused_cross(outer, v)
    axes = (outer + (across * w + fused_cross(across, v)) * twice) * load_vec(work.scale)
    if moves:
        origin += dot(outer, load_vec(work.translation))
    entries = axes.x, axes.y, axes.z, origin
    for column, entry in enumerate(entries):
        store(frame[column, row], entry)
    return entries


@inline
def _write_pose(block: Record, work: Record, rotation: Quat, moves: bool, scratch: Scratch) -> None:
    if _is_posed(block, scratch):
        place, animated, _ = unpack_trs(load_columns(scratch.pose, block.node))
    else:
        place, animated = load_vec(block.rest[3]), (load_vec(block.rest_rotation), load(block.rest_rotation_w))
    if moves:
        place += rotate(animated, load_vec(work.translation))
    v, w = normalised(multiply(animated, rotation))
    store_quad(scratch.pose, block.node, 0, (place.x, place.y, place.z, v.x, v.y, v.z, w, load(work.scale[0])))


@inline
def _shortest_arc(start: Vec, end: Vec) -> tuple[Quat, Lanes]:
    """The rotation from one direction to another, as a quaternion of any length, and the square of that length."""
    lengths = sqrt(dot(start, start) * dot(end, end))
    w = lengths + dot(start, end)
    if not any_lane(~((w > lengths * 0.1) & (lengths > 1e-12) & (lengths < 1e12))):
        return (fused_cross(start, end), w), (lengths + lengths) * w
    # Near 180°, or at the ends of float32's range. The way through the direction halfway between them stays exact.
    start = unit(start, splat(vec(0.0, 1.0, 0.0)))
    halfway = start + unit(end, start)
    any_perpendicular = select(abs(start.x) > 0.9, vec(-start.z, 0.0, start.x), vec(0.0, start.z, -start.y))
    halfway = select(dot(halfway, halfway) <= 1e-10, any_perpendicular, halfway)
    return (cross(start, halfway), dot(start, halfway)), dot(halfway, halfway)
