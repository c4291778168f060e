"""One substep of the sheet: small-step XPBD, with one pass over each kind of constraint.

Macklin and others, "Small Steps in Physics Simulation", 2019. Contacts come last, so they win over all but a
limit to the strain.
"""

import math

from regalia.kernels.cloth.carrying import sideways
from regalia.kernels.cloth.sheet import END, FIRM, GRAVITY, START, Sheet, SheetState
from regalia.maths.arrays import Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, cross, dot, load_vec, store, vec
from regalia.simd.vectors import (
    add_to,
    length,
    lerp_stored,
    load_transform,
    reject,
    transform_direction,
    unit,
    unpack_matrix,
)

#: The air's drag along a sheet or a strand, as a fraction of that across it.
_SKIN_DRAG = 0.03
#: 1/s: how quickly neighbouring particles come to share their velocities. It stills ripples as short as a cell, which
#: joints cannot show, and leaves the swing of the whole.
_VISCOSITY = 6.0
_SHORTEST = 1e-9


@inline
def _rest_length(sheet: Sheet, state: SheetState, a: int, b: int) -> float:
    """Where a garment's own weights stretch it, it may be that long. It would else ride up the limbs."""
    own = length(load_vec(state.animated[END, b]) - load_vec(state.animated[END, a]))
    if sheet.particles[a].backstop[0] or sheet.particles[b].backstop[0]:
        own = max(own, length(load_vec(state.guides[END, b]) - load_vec(state.guides[END, a])))
    return float(own)


@routine
def prepare(sheet: Sheet, state: SheetState) -> None:
    """Find what holds through a collision step. Rest shapes are the animated ones, so keys and scales count."""
    guides = state.guides[END]
    for number, edge in enumerate(sheet.edges):
        # Across a garment, what its weights stretch is elastic. So it spreads evenly, and the garment clings.
        stretched = _rest_length(sheet, state, edge.a, edge.b)
        own = length(load_vec(state.animated[END, edge.b]) - load_vec(state.animated[END, edge.a]))
        state.lengths[number] = stretched if edge.is_along else own
        state.gives[number] = stretched - state.lengths[number]
    for link in sheet.links:
        tip = sheet.particles[link.tip]
        own = _rest_length(sheet, state, link.pivot, link.tip) * link.slack
        state.tethers[link.tip] = state.tethers[link.pivot] + own if tip.inverse_mass else 0.0
        from_rest = unpack_matrix(state.palette[END, tip.slot])
        borne = unit(transform_direction(from_rest, vec(0.0, 1.0, 0.0)), vec(0.0, 1.0, 0.0)) * tip.lift
        store(state.weights[link.tip], (borne - vec(0.0, 1.0, 0.0)) * (GRAVITY * tip.gravity))
        store(state.targets[1, link.tip], transform_direction(from_rest, load_vec(state.targets[0, link.tip])))
        if tip.backstop[0]:
            down, none = load_vec(guides[link.tip]) - load_vec(guides[link.pivot]), vec(0.0, 0.0, 0.0)
            outward = cross(down, sideways(sheet, link, guides)) * sheet.garments[link.garment].facing
            store(state.stops[link.tip, 0], unit(outward, none))
            store(state.stops[link.tip, 1], unit(down, none))


@routine
def apply_air(sheet: Sheet, state: SheetState, tick: Record, seconds: float) -> None:
    """Drag that grows with the square of the speed: across a sheet's normal, or all round a strand."""
    for link in sheet.links:
        particle, velocity = sheet.particles[link.tip], load_vec(state.velocities[link.tip])
        normal, flow = load_vec(state.normals[link.tip]), load_vec(tick.air) - velocity
        across = reject(flow, normal)
        if link.left != link.right:
            gust = particle.flutter * length(load_vec(tick.air)) * math.sin(tick.gust + particle.phase)
            across = normal * (dot(flow, normal) + gust)
        # Each is implicit, so that the lightest silk never overshoots the air's own velocity.
        head_on, grazing = particle.drag * length(across) * seconds, _SKIN_DRAG * particle.drag * length(flow) * seconds
        store(
            state.velocities[link.tip], velocity + across * (head_on / (1 + head_on)) + flow * (grazing / (1 + grazing))
        )


@routine
def apply_viscosity(sheet: Sheet, state: SheetState, seconds: float) -> None:
    fraction = min(_VISCOSITY * seconds, 0.5)
    for edge in sheet.edges:
        a, b = sheet.particles[edge.a].inverse_mass, sheet.particles[edge.b].inverse_mass
        if a + b:
            exchange = (load_vec(state.velocities[edge.b]) - load_vec(state.velocities[edge.a])) * (fraction / (a + b))
            add_to(state.velocities[edge.a], exchange * a)
            add_to(state.velocities[edge.b], exchange * -b)


@routine
def predict(sheet: Sheet, state: SheetState, alpha: float, seconds: float, step: float, tick: Record) -> None:
    """Move each particle through a substep of `seconds` that ends `alpha` into a collision step of `step` seconds."""
    for number, particle in enumerate(sheet.particles):
        position = load_vec(state.positions[number])
        guide = lerp_stored(state.guides[START, number], state.guides[END, number], alpha)
        store(state.previous[number], position)
        if particle.inverse_mass:
            acceleration = load_vec(state.weights[number]) + (guide - position) * particle.hold
            acceleration += (guide + load_vec(state.targets[1, number]) - position) * (tick.pull * tick.pull)
            velocity = load_vec(state.velocities[number]) + acceleration * seconds
            guide_velocity = (load_vec(state.guides[END, number]) - load_vec(state.guides[START, number])) / step
            velocity = guide_velocity + (velocity - guide_velocity) / (
                1.0 + (particle.damping + tick.damping) * seconds
            )
            position += velocity * seconds
        elif particle.carrier < 0:
            position = guide
        else:
            pivot = sheet.links[particle.carrier].pivot
            arm = load_vec(state.animated[START, number]) - load_vec(state.animated[START, pivot])
            carrier = load_transform(state.transforms[particle.carrier])
            position = load_vec(state.positions[pivot]) + transform_direction(carrier, arm)
        store(state.positions[number], position)


@routine
def solve_shape(sheet: Sheet, state: SheetState, alpha: float, seconds: float) -> None:
    """Reach and backstops, stretch, and tethers (Kim and others, "Long Range Attachments", 2012)."""
    positions, particles, softness = state.positions, sheet.particles, 1.0 / (seconds * seconds)
    for number, particle in enumerate(particles):
        if particle.inverse_mass:
            guide = lerp_stored(state.guides[START, number], state.guides[END, number], alpha)
            keep_within(positions, number, guide, particle.reach)
            for stop in range(2 if particle.backstop[0] else 0):
                direction = load_vec(state.stops[number, stop])
                depth = dot(guide - load_vec(positions[number]), direction) - particle.backstop[stop]
                add_to(positions[number], direction * max(depth, 0.0))
    for number, edge in enumerate(sheet.edges):
        a, b = particles[edge.a].inverse_mass, particles[edge.b].inverse_mass
        span = load_vec(positions[edge.b]) - load_vec(positions[edge.a])
        distance = max(length(span), _SHORTEST)
        excess = distance - state.lengths[number]
        soft = min(excess, state.gives[number])
        impulse = soft / (a + b + edge.compressing * softness) + (excess - soft) / (a + b + edge.stretching * softness)
        push = span * (impulse / distance)
        add_to(positions[edge.a], push * a)
        add_to(positions[edge.b], push * -b)
    for number, particle in enumerate(particles):
        if particle.inverse_mass:
            keep_within(positions, number, load_vec(positions[particle.root]), state.tethers[number])


@routine
def limit_strain(sheet: Sheet, state: SheetState) -> float:
    """Contacts that cannot be met, as where cloth is pinched, yield before they tear it.

    Returns the most by which an edge was too long, in metres.
    """
    most = 0.0
    for number, edge in enumerate(sheet.edges):
        span = load_vec(state.positions[edge.b]) - load_vec(state.positions[edge.a])
        longest = (state.lengths[number] + state.gives[number]) * edge.longest
        if dot(span, span) > longest * longest:
            a, b = sheet.particles[edge.a].inverse_mass, sheet.particles[edge.b].inverse_mass
            push, most = span * ((1.0 - longest / length(span)) / (a + b)), max(most, length(span) - longest)
            add_to(state.positions[edge.a], push * a)
            add_to(state.positions[edge.b], push * -b)
    for link in sheet.links:  # From root to tip, so that this holds whatever the masses.
        if state.tethers[link.tip]:
            longest = (state.tethers[link.tip] - state.tethers[link.pivot]) * link.longest
            keep_within(state.positions, link.tip, load_vec(state.positions[link.pivot]), longest)
    return most


@inline
def keep_within(positions: Array, number: int, centre: Vec, radius: float) -> None:
    offset = load_vec(positions[number]) - centre
    if dot(offset, offset) > radius * radius:
        store(positions[number], centre + offset * (radius / length(offset)))


@routine
def solve_contacts(sheet: Sheet, state: SheetState, alpha: float, fraction: float) -> None:
    """Push samples out of their planes as they are `alpha` into the step, with Coulomb's friction.

    The substep takes `fraction` of the step. At 0 there is no friction.
    """
    for rank in range(FIRM + 1):
        for contact in state.contacts[: state.status.contacts]:
            if contact.rank == rank:
                _solve_contact(sheet, state, contact, alpha, fraction)


@routine
def solve_blows(sheet: Sheet, state: SheetState, alpha: float) -> None:
    for contact in state.contacts[: state.status.contacts]:
        if contact.is_blow:
            _solve_contact(sheet, state, contact, alpha, 0.0)


@inline
def _solve_contact(sheet: Sheet, state: SheetState, contact: Record, alpha: float, fraction: float) -> None:
    positions = state.positions
    moved = vec(0.0, 0.0, 0.0)
    for index in range(contact.count):
        moved += load_vec(positions[contact.particles[index]]) * contact.factors[index]
    normal, shift = load_vec(contact.normal), load_vec(contact.shift)
    gap = contact.gap[START] + (contact.gap[END] - contact.gap[START]) * alpha
    depth = gap - dot(normal, moved + load_vec(contact.offset) + shift * alpha)
    if depth <= 0:
        return
    push = normal * depth
    if fraction:
        for index in range(contact.count):
            moved -= load_vec(state.previous[contact.particles[index]]) * contact.factors[index]
        slip = reject(moved + shift * fraction, normal)
        push -= slip * min(contact.friction * depth / max(length(slip), _SHORTEST), 1.0)
    for index in range(contact.count):
        number = contact.particles[index]
        add_to(positions[number], push * (contact.mass * contact.factors[index] * sheet.particles[number].inverse_mass))
        state.untouched[number] = 0.0


@routine
def update_velocities(state: SheetState, seconds: float, fastest: float) -> None:
    for number in range(len(state.positions)):
        velocity = (load_vec(state.positions[number]) - load_vec(state.previous[number])) / seconds
        store(state.velocities[number], velocity * min(fastest / max(length(velocity), _SHORTEST), 1.0))
