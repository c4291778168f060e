"""Resolving contacts: keeping one block out of its lozenges and within its limits."""

from regalia.kernels import lozenges, pendulum, spring, sweeps
from regalia.kernels.compiled_rig import PENDULA, SPRINGS, CompiledRig
from regalia.kernels.state import InstanceState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import (
    Lanes,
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
#: More than the rounding of the quick test, as a fraction of the squared distances that it subtracts.
_ROUNDING = 1e-5
#: In metres. It keeps a rod of no length from a division by zero.
_SHORTEST = 1e-9


@routine
def resolve(kind: int, block: Record, work: Record, rig: CompiledRig, instance: InstanceState) -> None:
    """Project `work.value` out of each lozenge in turn, then clamp it; and again, while one undoes another.

    It ends when every constraint has been met since the value last moved, or when a whole round changes
    nothing. Either way the limit holds.
    """
    # Constraints are numbered by their pairs, and the limit comes after those.
    last_mover = limit = block.end_pair
    for _ in range(ROUNDS):
        store(work.round_start, load_vec(work.value))
        _bound_rods(block, work)
        mover = -1
        for index in range(block.first_pair, block.end_pair):
            if index == last_mover and mover < 0:
                return
            pair = rig.pairs[index]
            shape, sweep = rig.lozenges[pair.lozenge], instance.sweeps[pair.lozenge]
            if kind != PENDULA:
                if _push_out_of(block, work, pair.lanes, shape, sweep):
                    mover = index
            elif _may_touch(block, work, pair.lanes, shape, sweep) and _rotate_out_of(
                block, work, pair.lanes, shape, sweep
            ):
                mover = index
                _bound_rods(block, work)
        if kind == PENDULA:
            mover = limit if _set_value(work, pendulum.limited(block, work, load_vec(work.value))) else mover
        elif kind == SPRINGS:
            mover = limit if _set_value(work, spring.limited(block, work, load_vec(work.value))) else mover
        if mover < 0 or not any_lane(length_squared(load_vec(work.value) - load_vec(work.round_start)) > _UNCHANGED):
            return
        last_mover = mover


@inline
def _bound_rods(block: Record, work: Record) -> None:
    """Put an axis-aligned box around each rod."""
    half = load_vec(work.value) * (load(block.far) * 0.5)
    store(work.box_centre, load_vec(work.now_pivot) + half)
    store(work.box_extent, abs(half) + load(block.radius))


@inline
def _may_touch(block: Record, work: Record, lanes: int, shape: Record, sweep: Record) -> bool:
    """Two quick tests that miss no contact: of axis-aligned boxes, and of a lower bound on the distance."""
    if not sweeps.may_touch(load_vec(work.box_centre), load_vec(work.box_extent), sweep):
        return False
    # A point's squared distance from the box is that from its centre, less what each of the box's axes takes off.
    # Along a rod the first is a parabola. The second is convex, so a chord lies above it.
    start, direction, far = load_vec(work.now_pivot) - load_vec(sweep.now[3]), load_vec(work.value), load(block.far)
    at_start = at_end = splat(0.0)
    for row in range(3):
        if shape.size[row] > 0:
            axis, half = load_vec(sweep.now[row]), shape.size[row]
            height = dot(start, axis)
            at_start += _taken_off(height, half)
            at_end += _taken_off(height + dot(direction, axis) * far, half)
    lowest = (at_end - at_start) * (0.5 / maximum(far, _SHORTEST)) - dot(start, direction)
    t = clamp(lowest, load(block.near), far)
    allowed = load(block.radius) + shape.radius + lozenges.SKIN
    bound = length_squared(start) * (1.0 - _ROUNDING) - at_start + t * (t - lowest - lowest)
    return bool(bits(bound < allowed * allowed) & lanes)


@inline
def _taken_off(height: Lanes, half: float) -> Lanes:
    nearest = clamp(height, -half, half)
    return nearest * (height + height - nearest)


@inline
def _rotate_out_of(block: Record, work: Record, lanes: int, shape: Record, sweep: Record) -> bool:
    """Rotate some of a block's rods out of one lozenge. True if any moved."""
    transform, size, radius = load_transform(sweep.now), load_vec(shape.size), load(block.radius) + shape.radius
    pivot, wanted = to_local(transform, load_vec(work.now_pivot)), unrotate(transform, load_vec(work.value))
    near, far = load(block.near), load(block.far)
    t, gap = lozenges.closest(pivot, wanted, near, far, size)
    allowed = maximum(radius, lozenges.SKIN) - lozenges.SLACK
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
