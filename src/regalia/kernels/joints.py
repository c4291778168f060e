"""Between the skeleton and a block: reading the animated nodes, and writing the simulated ones back."""

from regalia.kernels.compiled_rig import PENDULA
from regalia.kernels.scratch import Scratch
from regalia.kernels.state import CURRENT, InstanceState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import (
    Lanes,
    Record,
    Vec,
    cross,
    dot,
    from_bits,
    load,
    load_quad,
    load_vec,
    select,
    splat,
    store,
    store_quad,
    vec,
)
from regalia.simd.vectors import (
    compose_trs,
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


@routine
def _read_local(block: Record, work: Record, scratch: Scratch) -> None:
    translation, rotation, scale = unpack_trs(load_columns(scratch.pose, block.node))
    store(work.scale, scale)
    store_transform(work.local, compose_trs(translation, rotation, vec(1.0, 1.0, 1.0)))


@inline
def _node_to_solver(work: Record, direction: Vec) -> Vec:
    return transform_direction(load_transform(work.transform), direction * load_vec(work.scale))


@routine
def read(kind: int, block: Record, work: Record, instance: InstanceState, scratch: Scratch) -> None:
    """Find the pivot, the limit and the target from the parent's final matrix and the node's animated transform."""
    local = block.rest
    if block.is_animated or (scratch.tick.is_supplied and not scratch.options.supplies_animated):
        _read_local(block, work, scratch)
        local = work.local
    else:
        store(work.scale, load_vec(block.rest_scale))
    for row in range(3):  # The product of the two matrices. One row at a time fits in the registers.
        x, y, z, origin = load_quad(instance.matrices[CURRENT], block.parent, row)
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
def write(
    kind: int, block: Record, work: Record, offset: Vec, instance: InstanceState, scratch: Scratch, to_pose: int
) -> None:
    """Apply a simulated offset to the nodes' matrices: as a rotation for pendula, and else as a translation.

    With `to_pose`, it goes into `scratch.pose` too.
    """
    translation, rotation = offset, (splat(vec(0.0, 0.0, 0.0)), splat(1.0))
    if kind == PENDULA:
        translation, rotation = rotation[0], _shortest_arc(load_vec(block.rod) * load_vec(work.scale), offset)
    if block.has_fixed_motion:
        translation += load_vec(block.translation) * load_vec(work.scale)
        rotation = multiply(rotation, (load_vec(block.rotation), load(block.rotation_w)))
    store_transform(work.local, compose_trs(translation, normalised(rotation), load_vec(work.scale)))
    for row in range(3):
        outer = vec(load(work.transform[0, row]), load(work.transform[1, row]), load(work.transform[2, row]))
        x, y, z, origin = load_transform(work.local)
        entries = dot(outer, x), dot(outer, y), dot(outer, z), load(work.transform[3, row]) + dot(outer, origin)
        store_quad(instance.matrices[CURRENT], block.node, row, entries)
    if to_pose or block.shares_node:
        old_translation, old_rotation, scale = unpack_trs(load_columns(scratch.pose, block.node))
        moved = old_translation + rotate(old_rotation, translation)
        v, w = normalised(multiply(old_rotation, rotation))
        store_quad(scratch.pose, block.node, 0, (moved.x, moved.y, moved.z, v.x))
        store_quad(scratch.pose, block.node, 1, (v.y, v.z, w, scale.x))


@inline
def _shortest_arc(start: Vec, end: Vec) -> tuple[Vec, Vec]:
    """The rotation from one direction to another, as a quaternion of any length.

    It goes by way of the direction halfway between them, which stays exact up to 180°.
    """
    start = unit(start, splat(vec(0.0, 1.0, 0.0)))
    halfway = start + unit(end, start)
    any_perpendicular = select(abs(start.x) > 0.9, vec(-start.z, 0.0, start.x), vec(0.0, start.z, -start.y))
    halfway = select(dot(halfway, halfway) > 1e-10, halfway, any_perpendicular)
    return cross(start, halfway), dot(start, halfway)
