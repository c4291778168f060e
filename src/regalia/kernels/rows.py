"""The sideways links of rows. Every lane works from its neighbours' old tips, so no side is favoured."""

from regalia.kernels import lozenges
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.state import InstanceState
from regalia.kernels.sweeps import may_touch
from regalia.maths.arrays import Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import (
    Vec,
    any_lane,
    dot,
    from_bits,
    gather_vec,
    load,
    load_vec,
    maximum,
    minimum,
    select,
    store,
)
from regalia.simd.vectors import clamp, length, load_transform, to_local, transform_direction, unit, unrotate

#: The fraction of a link's error that each end takes up in a pass. At a half, a zigzag would never die out.
_RELAXATION = 0.4
#: A link may swing a rod by at most this much at a time, in radians, so that a push across it is nearly a rotation.
_STEEPEST = 0.3
#: The longest span, in metres, of a link that is not there.
UNLINKED = 1e9


@inline
def _toward_span(link: Vec, span: Array) -> Vec:
    distance = length(link)
    return link * ((distance - clamp(distance, load(span[0]), load(span[1]))) / maximum(distance, 1e-9))


@routine
def relax(blocks: Array, works: Array, passes: int) -> None:
    """Rotate the rods in `predicted` so that the distances between their tips come nearer to what is allowed."""
    for done in range(passes):
        for index in range(len(blocks)):
            work = works[index]
            store(work.tip, load_vec(work.now_pivot) + load_vec(work.predicted) * load(blocks[index].bone))
        for index in range(len(blocks)):
            block, work = blocks[index], works[index]
            tip, direction = load_vec(work.tip), load_vec(work.predicted)
            pull = _toward_span(gather_vec(work.tip, block.left) - tip, block.left_span)
            pull += _toward_span(gather_vec(work.tip, block.right) - tip, block.right_span)
            store(
                work.predicted,
                select(load(block.relax) > done, _rotated(direction, pull * _RELAXATION, block.bone), direction),
            )


@inline
def _rotated(direction: Vec, push: Vec, bone: Array) -> Vec:
    swing = push / maximum(load(bone), 1e-6)
    return unit(direction + swing * minimum(_STEEPEST / length(swing), 1.0), direction)


@routine
def collide_links(blocks: Array, works: Array, rig: CompiledRig, instance: InstanceState) -> bool:
    """Rotate the rods in `value` so that the links between their tips leave the lozenges. True if any had to."""
    for index in range(len(blocks)):
        work = works[index]
        store(work.tip, load_vec(work.now_pivot) + load_vec(work.value) * load(blocks[index].bone))
    moved = False
    for index in range(len(blocks)):
        block, work = blocks[index], works[index]
        a = own = load_vec(work.tip)
        b = other = gather_vec(work.tip, block.right)
        half = length(b - a) * 0.5
        for number in range(block.first_pair, block.end_pair):
            pair = rig.pairs[number]
            low, high = minimum(a, b) - load(block.radius), maximum(a, b) + load(block.radius)
            if not may_touch(low, high, instance.sweeps[pair.lozenge]):
                continue
            shape, transform = rig.lozenges[pair.lozenge], load_transform(instance.sweeps[pair.lozenge].now)
            size, radius = load_vec(shape.size), load(block.radius) + shape.radius
            gap = lozenges.gap_to(to_local(transform, (a + b) * 0.5), size)
            active = from_bits(pair.lanes & block.has_right) & (dot(gap, gap) < (half + radius) * (half + radius))
            if any_lane(active):
                rod_a = unrotate(transform, load_vec(work.value))
                rod_b = unrotate(transform, gather_vec(work.value, block.right))
                push_a, push_b = lozenges.push_link(
                    to_local(transform, a), to_local(transform, b), rod_a, rod_b, size, radius, active
                )
                a, b = a + transform_direction(transform, push_a), b + transform_direction(transform, push_b)
        store(work.push, a - own)
        store(work.push_right, b - other)
        moved |= any_lane(dot(a - own, a - own) + dot(b - other, b - other) > 1e-9)
    for index in range(len(blocks) if moved else 0):
        block, work = blocks[index], works[index]
        from_right = load_vec(work.push)
        from_left = select(load(block.left_span[1]) < UNLINKED, gather_vec(work.push_right, block.left), 0.0)
        # Two links that push one tip the same way ask for the larger push, not for the sum.
        push = from_left + from_right
        needed = maximum(dot(from_left, from_left) / maximum(dot(push, from_left), 1e-20), 0.0)
        needed = maximum(needed, dot(from_right, from_right) / maximum(dot(push, from_right), 1e-20))
        store(work.value, _rotated(load_vec(work.value), push * minimum(needed, 1.0), block.bone))
    return moved
