"""Resolving contacts: keeping one block out of its lozenges and within its limits."""

from regalia.kernels import lozenges, pendulum, spring, sweeps
from regalia.kernels.compiled_rig import PENDULA, SPRINGS, CompiledRig
from regalia.kernels.state import InstanceState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import (
    Record,
    Vec,
    any_lane,
    bits,
    dot,
    from_bits,
    load,
    load_vec,
    maximum,
    select,
    splat,
    store,
    vec,
)
from regalia.simd.vectors import clamp, length_squared, load_transform, to_local, transform_direction, unrotate

#: The most rounds over a block's lozenges and limit. Only a rod that is wedged between two needs more than three.
ROUNDS = 24
#: The square of a change of value that counts as none: 0.03 mm, or 0.002°.
_UNCHANGED = 1e-9


@routine
def resolve(kind: int, block: Record, work: Record, rig: CompiledRig, instance: InstanceState) -> None:
    """Project `work.value` out of each lozenge in turn, then clamp it; and again, while one undoes another.

    It ends when every constraint has been met since the value last moved, or when a whole round changes
    nothing. Either way the limit holds.
    """
    # Constraints are numbered by their pairs, and the limit comes after those. Until something moves in a round, it
    # need go only as far as the last mover of the round before.
    last_mover = limit = block.end_pair
    for _ in range(ROUNDS):
        store(work.round_start, load_vec(work.value))
        _bound_rods(block, work)
        mover, end, index = -1, last_mover, block.first_pair - 1
        while True:
            index = _first_near(kind, block, work, index + 1, end, rig, instance)
            if index >= end:
                break
            pair = rig.pairs[index]
            shape, sweep = rig.lozenges[pair.lozenge], instance.sweeps[pair.lozenge]
            if kind != PENDULA:
                if _push_out_of(block, work, pair.lanes, shape, sweep):
                    mover, end = index, limit
            elif _rotate_out_of(block, work, pair.lanes, shape, sweep):
                mover, end = index, limit
                _bound_rods(block, work)
        if end < limit:
            return
        if kind == SPRINGS or (kind == PENDULA and _may_pass_limit(block, work)):
            mover = limit if _clamp(kind, block, work) else mover
        if mover < 0 or not any_lane(length_squared(load_vec(work.value) - load_vec(work.round_start)) > _UNCHANGED):
            return
        last_mover = mover


@inline
def _first_near(
    kind: int, block: Record, work: Record, index: int, end: int, rig: CompiledRig, instance: InstanceState
) -> int:
    """The first pair from `index` on that may be in contact, or else `end`."""
    pairs, shapes, places = rig.pairs, rig.lozenges, instance.sweeps
    while kind == PENDULA and index < end:
        pair = pairs[index]
        if _may_touch(block, work, pair.lanes, shapes[pair.lozenge], places[pair.lozenge]):
            break
        index += 1
    return index


@inline
def _may_pass_limit(block: Record, work: Record) -> bool:
    return bool(block.has_normal or pendulum.nears_cone(block, work, load_vec(work.value)))


@routine
def _clamp(kind: int, block: Record, work: Record) -> bool:
    """Bring the values within their limits. True if any moved."""
    value = load_vec(work.value)
    if kind == PENDULA:
        return _set_value(work, pendulum.limited(block, work, value))
    return _set_value(work, spring.limited(block, work, value))


@inline
def _bound_rods(block: Record, work: Record) -> None:
    """Find the middle of each rod, and put an axis-aligned box around it."""
    half = load_vec(work.value) * (load(block.far) * 0.5)
    middle, extent = load_vec(work.now_pivot) + half, abs(half) + load(block.radius)
    store(work.middle, middle)
    store(work.box_low, middle - extent)
    store(work.box_high, middle + extent)


@inline
def _may_touch(block: Record, work: Record, lanes: int, shape: Record, sweep: Record) -> bool:
    """Two quick tests that miss no contact: of axis-aligned boxes, and of a lower bound on the distance.

    The squared distance is convex along a rod, so it lies above its tangent at the rod's middle.
    """
    if not sweeps.may_touch(load_vec(work.box_low), load_vec(work.box_high), sweep):
        return False
    gap = middle = load_vec(work.middle) - load_vec(sweep.now[3])
    for row in range(3):
        if shape.size[row] > 0:
            axis = load_vec(sweep.now[row])
            gap -= axis * clamp(dot(middle, axis), -shape.size[row], shape.size[row])
    least = length_squared(gap) - abs(dot(gap, load_vec(work.value))) * load(block.far)
    allowed = load(block.radius) + (shape.radius + lozenges.SKIN)
    return bool(bits(least < allowed * allowed) & lanes)


@routine
def _rotate_out_of(block: Record, work: Record, lanes: int, shape: Record, sweep: Record) -> bool:
    """Rotate some of a block's rods out of one lozenge. True if any moved."""
    transform, size, radius = load_transform(sweep.now), load_vec(shape.size), load(block.radius) + shape.radius
    pivot, wanted = to_local(transform, load_vec(work.now_pivot)), unrotate(transform, load_vec(work.value))
    near, far = load(block.near), load(block.far)
    allowed = maximum(radius, lozenges.SKIN) - lozenges.SLACK
    t, gap = lozenges.closest(pivot, wanted, near, far, size)
    if not bits(length_squared(gap) < allowed * allowed) & lanes:
        return False
    hinge, directed = splat(vec(0.0, 0.0, 0.0)), from_bits(block.directed)
    if block.hinges:
        hinge = select(from_bits(block.hinges), unrotate(transform, load_vec(work.now_normal)), 0.0)
    clear, hit = lozenges.rotate_out(pivot, wanted, t, gap, near, far, size, radius, from_bits(lanes), hinge, directed)
    return _set_value(work, select(hit, transform_direction(load_transform(sweep.now), clear), load_vec(work.value)))


@routine
def _push_out_of(block: Record, work: Record, lanes: int, shape: Record, sweep: Record) -> bool:
    """Translate some of a block's particles out of one lozenge. True if any moved."""
    transform, size, radius = load_transform(sweep.now), load_vec(shape.size), load(block.radius) + shape.radius
    value, active, directed = load_vec(work.value), from_bits(lanes), from_bits(block.directed)
    point = to_local(transform, load_vec(work.now_pivot) + value)
    value += select(active & ~directed, transform_direction(transform, lozenges.push_out(point, size, radius)), 0.0)
    if block.directed:
        axis, far = load_vec(work.now_axis), load(block.far)
        value -= axis * lozenges.back_out(point, unrotate(transform, axis), far, size, radius, active & directed)
    return _set_value(work, value)


@inline
def _set_value(work: Record, value: Vec) -> bool:
    """True if that changes it."""
    moved: bool = any_lane(length_squared(value - load_vec(work.value)) > _UNCHANGED)
    store(work.value, value)
    return moved
