"""How finely time must be cut, so that nothing passes through a lozenge between two tests of it."""

import math

from regalia.kernels import lozenges
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.state import InstanceState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, any_lane, bits, from_bits, largest, load, load_vec, maximum, select
from regalia.simd.vectors import length, length_squared, load_transform, to_local

#: The most collision steps in one substep, which bounds the cost of a tick.
MOST_STEPS = 128
#: A collision step may cover this fraction of a contact's thickness, which is the two radii together. At a half, a
#: capsule's core never reaches a lozenge's, where the nearest way out would be on the far side.
STEP_THICKNESS = 0.5
#: A lozenge that covers this many times that thickness in a tick may get right past a pivot.
TICK_THICKNESS = 2.0
#: Between bare rods and sharp boxes the thickness is zero. These many metres stand in for it, in a step and in a tick.
_SHORTEST_STEP, _SHORTEST_TICK = 0.002, 0.01


@inline
def is_slow(block: Record, state: Record, work: Record, tick: Record) -> bool:
    """A quick test that a whole tick can be one collision step. It takes no root, since (a + b)² ≤ 2 (a² + b²)."""
    room, far = max(tick.leeway + STEP_THICKNESS * block.least_radius, 0.0), load(block.far)
    swing = length_squared(load_vec(work.predicted) - load_vec(state.value)) * (far * far)
    is_fast = length_squared(load_vec(work.pivot) - load_vec(state.pivot)) + swing >= 0.5 * room * room
    return bool(block.first_pair == block.end_pair or not any_lane(is_fast))


@inline
def collision_steps(
    block: Record, state: Record, work: Record, rig: CompiledRig, instance: InstanceState, fraction: float
) -> int:
    """Into how many collision steps a substep must be cut, if it takes this fraction of the tick."""
    swing = length(load_vec(work.predicted) - load_vec(state.value)) * load(block.far)
    fastest, most = largest(length(load_vec(work.pivot) - load_vec(state.pivot)) * fraction + swing), 1.0
    for index in range(block.first_pair, block.end_pair):
        pair = rig.pairs[index]
        shape, sweep = rig.lozenges[pair.lozenge], instance.sweeps[pair.lozenge]
        if fastest + sweep.distance * fraction > STEP_THICKNESS * (shape.thickness + block.least_radius):
            most = max(most, _steps_for(block, state, work, pair.lanes, shape, sweep, fraction))
    return math.ceil(most) if most < MOST_STEPS else MOST_STEPS


@routine
def _steps_for(
    block: Record, state: Record, work: Record, lanes: int, shape: Record, sweep: Record, fraction: float
) -> float:
    """The same for one lozenge, from the relative motion of those capsules that are near enough to meet it."""
    near, far, radius = load(block.near), load(block.far), load(block.radius)
    value, predicted = load_vec(state.value), load_vec(work.predicted)
    old_pivot, pivot = load_vec(state.pivot), load_vec(work.pivot)
    start, end = load_transform(sweep.start), load_transform(sweep.end)
    motion = swing = length(predicted - value) * far
    for arm in (value * 0.0, value * far):
        apart = to_local(end, pivot + arm) - to_local(start, old_pivot + arm)
        motion = maximum(motion, length(apart) * fraction + swing)
    centre = to_local(end, pivot + predicted * ((near + far) * 0.5))
    extent = (far - near) * 0.5 + radius + shape.radius + load(block.link_length)
    is_near = from_bits(lanes) & (length(lozenges.gap_to(centre, load_vec(shape.size))) < extent + motion / fraction)
    step_length = maximum((radius + shape.thickness) * STEP_THICKNESS, _SHORTEST_STEP)
    return float(largest(select(is_near, motion / step_length, 0.0)))


@inline
def needs_fine_ticks(rig: CompiledRig, instance: InstanceState, tick: Record) -> bool:
    """Whether, in the coming tick, a lozenge may get right past a pivot that another driver moves."""
    excess = -math.inf
    for lozenge in range(len(rig.lozenges)):
        excess = max(excess, instance.sweeps[lozenge].distance - TICK_THICKNESS * rig.lozenges[lozenge].thickness)
    top = rig.stages[rig.constants.first_simulated]
    for number in range(top.end if top.has_rows else top.first + 1, len(instance.blocks)):
        block, state = rig.blocks[0, number], instance.blocks[number]
        drift = (load_vec(state.pivot_velocity) - load_vec(tick.velocity)) * tick.seconds
        allowed = TICK_THICKNESS * block.least_radius - excess
        if allowed < 0 or any_lane(length_squared(drift) > allowed * allowed):
            for pair in rig.pairs[block.first_pair : block.end_pair]:
                shape, sweep = rig.lozenges[pair.lozenge], instance.sweeps[pair.lozenge]
                if _may_tunnel(block, load_vec(state.pivot), drift, pair.lanes, shape, sweep):
                    return True
    return False


@routine
def _may_tunnel(block: Record, pivot: Vec, drift: Vec, lanes: int, shape: Record, sweep: Record) -> bool:
    start = to_local(load_transform(sweep.start), pivot)
    motion = length(to_local(load_transform(sweep.end), pivot + drift) - start)
    clearance = length(lozenges.gap_to(start, load_vec(shape.size))) - shape.radius - load(block.radius)
    is_fast = motion > maximum((load(block.radius) + shape.thickness) * TICK_THICKNESS, _SHORTEST_TICK)
    return bool(bits(is_fast & (clearance < motion + load(block.far))) & lanes)
