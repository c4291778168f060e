"""A rod of fixed length, as a unit direction from its pivot."""

from regalia.kernels.forces import external_force
from regalia.simd.jit import inline
from regalia.simd.lanes import (
    Record,
    Vec,
    any_lane,
    cross,
    dot,
    from_bits,
    load,
    load_vec,
    maximum,
    minimum,
    select,
    sqrt,
    store,
)
from regalia.simd.vectors import length, reject, unit, unit_reject

#: Leapfrog runs a swing too fast by a 24th of (frequency × step)², so dividing the force by 1 plus a 12th of that
#: cancels the error. A rod that is too quick for the clock has its force divided by (frequency × step)² instead, which
#: takes it straight to its balance. The two divisors are equal where 1 + x / 12 = x, which is at this x.
_TOO_QUICK = 12 / 11
#: A limit is looked at closely only if some rod's cosine to its axis is within this of the limit's own.
_NEAR_LIMIT = 1e-4


@inline
def integrate(block: Record, state: Record, work: Record, tick: Record, alpha: float, fraction: float) -> None:
    """Set `work.predicted` to the direction after a substep, which runs from `alpha` to `alpha + fraction` of a tick.

    This is the leapfrog method on a sphere (SHAKE), whose energy does not drift. docs/solver.md derives it.
    """
    step = tick.seconds * fraction
    direction, old_target = load_vec(state.value), load_vec(state.target)
    direction *= 1.5 - 0.5 * dot(direction, direction)  # One Newton step takes the rounding out of its length.
    target = old_target + (load_vec(work.target) - old_target) * (load(block.lead) * fraction + alpha)
    force = external_force(block, state, tick) + target * load(block.stiffness) - load_vec(work.pivot_acceleration)
    kick = force * (load(block.inverse_length) * load(block.gain) * step)
    quickness = length(kick)  # (frequency × step)²
    softening = 1.0 / maximum(1.0 + quickness * (1 / 12), quickness)
    # Past _TOO_QUICK the old velocity fades too, or it would carry the rod beyond its balance. Until then it is kept.
    kept = reject(load_vec(state.velocity), direction) * (load(block.decay) * (step * tick.retention))
    swing = reject(kick, direction) * softening + kept * minimum(softening * _TOO_QUICK, 1.0)
    if block.hinges:
        swing = select(from_bits(block.hinges), reject(swing, load_vec(work.normal)), swing)
    square, most = dot(swing, swing), load(block.max_swing)
    if any_lane(square > most * most):
        swing, square = swing * minimum(most / sqrt(square), 1.0), minimum(square, most * most)
    store(work.predicted, swing + direction * sqrt(1.0 - square))


@inline
def flattened(block: Record, work: Record, direction: Vec, lanes: int) -> Vec:
    """The direction, laid into the limit's plane in the given lanes."""
    normal = load_vec(work.now_normal)
    return select(from_bits(lanes), reject(unit(reject(direction, normal), load_vec(work.now_axis)), normal), direction)


@inline
def nears_cone(block: Record, work: Record, direction: Vec) -> bool:
    """Whether some rod may be outside the angle of its limit."""
    return bool(any_lane(dot(direction, load_vec(work.now_axis)) < load(block.limit_cos) + _NEAR_LIMIT))


@inline
def limited(block: Record, work: Record, direction: Vec) -> Vec:
    """The nearest direction within a cone, a half-cone or a hinge."""
    axis, normal = load_vec(work.now_axis), load_vec(work.now_normal)
    if block.has_normal:
        forbidden = from_bits(block.half_cones) & (dot(direction, normal) > 0.0)
        direction = select(forbidden | from_bits(block.hinges), flattened(block, work, direction, -1), direction)
    if not nears_cone(block, work, direction):
        return direction
    cosine, sine, along = load(block.limit_cos), load(block.limit_sin), dot(direction, axis)
    # The sine of the angle past the limit, which stays exact for a narrow cone where a cosine would not.
    # That sine is negative again beyond 180°, so rods that are far outside are told by their cosine.
    sideways = reject(direction, axis)
    beyond = (length(sideways) * cosine > along * sine) | (along < cosine - 0.5)
    if block.has_normal:  # Opposite its axis, a rod still has to come back within its plane.
        sideways += cross(normal, axis) * 1e-7
    sideways = unit_reject(sideways, axis)
    return select(beyond, axis * cosine + sideways * sine, direction)
