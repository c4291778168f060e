"""Keeping one block out of its lozenges and within its limits."""

import math

from regalia.dynamics import layout, lozenges, pendulum, spring
from regalia.maths.arrays import Array
from regalia.maths.jit import inline, routine
from regalia.maths.lanes import (
    Lanes,
    Record,
    Vec,
    any_lane,
    cross,
    dot,
    from_bits,
    largest,
    load,
    load_vec,
    maximum,
    select,
    store,
    vec,
)
from regalia.maths.vectors import (
    Frame,
    direction_into,
    direction_through,
    length,
    load_frame,
    store_frame,
    unit,
    unit_across,
)

#: The most rounds over a block's lozenges and limit, where one pushes into another.
ROUNDS = 24
#: The most slices of one substep, and the share of a contact's thickness that a slice may cross.
SLICES, STRIDE = 128, 0.5
#: Something rushes at a pivot if in one tick it covers this many times the thickness of their contact.
RUSH = 2.0
#: Slices need not be finer than this, in metres.
_FINEST = 0.002
_STILL = 1e-9


@inline
def rigid(frame: Frame) -> Frame:
    """A frame without scale or shear. Y keeps its direction, as in `transforms.orientation`."""
    y = unit(frame[1], vec(0.0, 1.0, 0.0))
    z = unit_across(frame[2], y)
    return cross(y, z), y, z, frame[3]


@routine
def move_lozenges(block: Record, contacts: Array, placements: Array, moment: float) -> None:
    """Put a block's lozenges where they are at a moment of the tick, from 0 to 1."""
    for index in range(block.first_contact, block.end_contact):
        placement = placements[contacts[index].lozenge]
        if abs(placement.moment - moment) > 1e-6:
            a, b, rest = load_frame(placement.before), load_frame(placement.after), 1.0 - moment
            between = (a[0], a[1] * rest + b[1] * moment, a[2] * rest + b[2] * moment, a[3] * rest + b[3] * moment)
            store_frame(placement.now, rigid(between))
            placement.moment = moment


@inline
def point_into(frame: Frame, point: Vec) -> Vec:
    return direction_into(frame, point - frame[3])


@inline
def _square(a: Vec) -> Lanes:
    return dot(a, a)


@routine
def slices_needed(
    block: Record, state: Record, work: Record, contacts: Array, shapes: Array, placements: Array, share: float
) -> int:
    """Into how many slices a substep must be cut so that no capsule gets through a lozenge within one."""
    reach, radius = load(block.reach), load(block.radius)
    start, free = load_vec(state.value), load_vec(work.free)
    pivot_before, pivot = load_vec(state.pivot), load_vec(work.pivot)
    swing = length(free - start) * reach
    fastest = largest(length(pivot - pivot_before) * share + swing)
    most = 1.0
    for index in range(block.first_contact, block.end_contact):
        contact = contacts[index]
        shape, placement = shapes[contact.lozenge], placements[contact.lozenge]
        if fastest + placement.travel * share <= STRIDE * (shape.thickness + block.thinnest):
            continue
        before, after = load_frame(placement.before), load_frame(placement.after)
        motion = swing
        for arm in (start * 0.0, start * reach):
            apart = point_into(after, pivot + arm) - point_into(before, pivot_before + arm)
            motion = maximum(motion, length(apart) * share + swing)
        near = load(block.near)
        middle = point_into(after, pivot + free * ((near + reach) * 0.5))
        extent = (reach - near) * 0.5 + radius + shape.radius + load(block.link_reach)
        close = from_bits(contact.lanes) & (
            length(lozenges.gap_to(middle, load_vec(shape.size))) < extent + motion / share
        )
        most = max(most, largest(select(close, motion / maximum((radius + shape.thickness) * STRIDE, _FINEST), 0.0)))
    return math.ceil(most) if most < SLICES else SLICES


@routine
def is_rushed(
    block: Record, state: Record, contacts: Array, shapes: Array, placements: Array, velocity: Vec, tick: float
) -> bool:
    """Whether a lozenge may get right past one of a block's pivots in the coming tick."""
    pivot, drift = load_vec(state.pivot), (load_vec(state.pivot_velocity) - velocity) * tick
    fastest = math.sqrt(largest(_square(drift)))
    for index in range(block.first_contact, block.end_contact):
        contact = contacts[index]
        shape, placement = shapes[contact.lozenge], placements[contact.lozenge]
        if fastest + placement.travel > RUSH * (shape.thickness + block.thinnest):
            start = point_into(load_frame(placement.before), pivot)
            motion = length(point_into(load_frame(placement.after), pivot + drift) - start)
            clearance = length(lozenges.gap_to(start, load_vec(shape.size))) - shape.radius - load(block.radius)
            fast = motion > maximum((load(block.radius) + shape.thickness) * RUSH, _FINEST * 5)
            if any_lane(from_bits(contact.lanes) & fast & (clearance < motion + load(block.reach))):
                return True
    return False


@inline
def _out_of(kind: int, block: Record, work: Record, value: Vec, lanes: int, shape: Record, frame: Frame) -> Vec:
    """The block's value, with the given lanes taken out of one lozenge."""
    pivot, near, reach = load_vec(work.now_pivot), load(block.near), load(block.reach)
    size, radius, active = load_vec(shape.size), load(block.radius) + shape.radius, from_bits(lanes)
    if kind == layout.PENDULA:
        middle = point_into(frame, pivot + value * ((near + reach) * 0.5))
        extent = (reach - near) * 0.5 + radius + lozenges.SKIN
        active &= _square(lozenges.gap_to(middle, size)) < extent * extent
        if not any_lane(active):
            return value
        hinge = select(from_bits(block.hinges), direction_into(frame, load_vec(work.now_normal)), 0.0)
        turned, hit = lozenges.turn_out(
            point_into(frame, pivot),
            direction_into(frame, value),
            near,
            reach,
            size,
            radius,
            active,
            hinge,
            from_bits(block.directed),
        )
        return select(hit, direction_through(frame, turned), value)
    point, directed = point_into(frame, pivot + value), from_bits(block.directed)
    value += select(active & ~directed, direction_through(frame, lozenges.push_out(point, size, radius)), 0.0)
    if block.directed:
        axis = load_vec(work.now_axis)
        value -= axis * lozenges.back_out(point, direction_into(frame, axis), reach, size, radius, active & directed)
    return value


@routine
def constrain(kind: int, block: Record, work: Record, contacts: Array, shapes: Array, placements: Array) -> None:
    """Project `work.value` out of each lozenge in turn, then clamp it; and again, while one undoes another.

    It ends when every constraint has been met since the value last moved, or when a whole round changes
    nothing. Either way the limit holds.
    """
    value = at_limit = load_vec(work.value)
    count = block.end_contact - block.first_contact
    index = met = 0
    for _ in range((count + 1) * ROUNDS):
        before = value
        if index < count:
            contact = contacts[block.first_contact + index]
            frame = load_frame(placements[contact.lozenge].now)
            value = _out_of(kind, block, work, value, contact.lanes, shapes[contact.lozenge], frame)
        elif kind == layout.PENDULA:
            value = pendulum.limited(block, work, value)
        elif kind == layout.SPRINGS:
            value = spring.bounded(block, work, value)
        met = 1 if any_lane(_square(value - before) > _STILL) else met + 1
        if met > count or (index == count and not any_lane(_square(value - at_limit) > _STILL)):
            break
        if index == count:
            at_limit = value
        index = 0 if index == count else index + 1
    store(work.value, value)
