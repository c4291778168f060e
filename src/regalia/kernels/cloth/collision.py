"""Finding the contacts of one collision step: of each sample with the body, the floor and the layers.

Contacts are speculative. Each part that a sample could reach within the step gives it a plane to stay in front of,
which moves with the part's closest point. So nothing is missed, however fast or thin.
"""

import math

import numpy as np

from regalia.kernels.cloth import surface as surfaces
from regalia.kernels.cloth.carrying import place_sample
from regalia.kernels.cloth.sheet import APART, END, FIRM, LIES_OVER, OUTER, START, Sheet, SheetState
from regalia.kernels.cloth.surface import Surface
from regalia.maths.arrays import WIDTH
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, cross, dot, first_lane, load_vec, store, vec
from regalia.simd.vectors import length, unit

# Lengths are fractions of the character's size.
#: Besides its own velocity, other constraints may move a sample about this far in a step.
_SLACK = 0.012
#: A sample that is this far behind a garment which it lies over is still brought back out.
_LAYER_DEPTH = 0.05
#: The floor holds while the character sinks into it by up to this much. At twice that it has left the floor, as on a
#: ladder down, and only its own lowest point is one.
_SINKING = 0.2
#: The direction to a point behind a surface is within 60° of against its normal, but for beside a rim or a ridge.
_BEHIND = -0.5
#: Two contacts whose normals are over 120° apart pinch a sample.
_OPPOSED = -0.5
#: Within a step, the relative motion of a sample and a part may veer by this fraction of its length.
_VEERING = 0.3
#: A part that comes this far toward a sample in a step strikes it a blow.
_BLOW = 0.01
#: A step mends at most this fraction of an overlap. A thick garment rolls as it is pushed, which its samples' factors
#: leave out, so a whole push could overshoot.
_RECOVERED = 0.5
#: An overlap that cannot be mended shakes the cloth by as much as is tried in a step. So little is tried against what
#: stands still, and this many times its own motion more against what moves, where no shaking could be seen.
_HASTE = 3.0
#: A garment meets only those triangles of its own sheet that are this many cells away in the bind pose.
SELF_CELLS = 1.3
#: A sample that particles hardly move, as beside a pin, counts as moved by this squared factor more. Otherwise a
#: small overlap there would fling them.
_LEAST_LEVERAGE = 0.05


@inline
def _corners(surface: Surface, meshlet: int, lane: int, column: int) -> tuple[Vec, Vec, Vec]:
    corners, points = surface.meshlets[meshlet].corners, surface.points
    return (
        load_vec(points[corners[0, lane], column:]),
        load_vec(points[corners[1, lane], column:]),
        load_vec(points[corners[2, lane], column:]),
    )


@routine
def measure(surface: Surface, meshlet: int, lane: int, point: Vec) -> tuple[float, Vec, float, float, float]:
    """A point's distance from a triangle, the direction to it, that direction's cosine with the triangle's normal,
    and the weights of the second and third corners at the closest point.
    """
    a, b, c = _corners(surface, meshlet, lane, surfaces.START)
    _, v, w = surfaces.closest_on_triangle(point, a, b, c)
    offset, normal = point - (a + (b - a) * v + (c - a) * w), unit(cross(b - a, c - a), vec(0.0, 1.0, 0.0))
    distance = length(offset)
    direction = offset / distance if distance > 1e-6 else normal
    return distance, direction, dot(direction, normal), v, w


@inline
def is_inside(body: Surface, part: Record, point: Vec, cosine: float) -> bool:
    """Whether a point lies in a part. One behind its closest triangle may just be behind a flap or a shell."""
    return bool(part.is_solid and cosine < _BEHIND and surfaces.winding_number(body, 0, len(body.parts), point) > 0.5)


@routine
def _add(sheet: Sheet, state: SheetState, sample: Record, normal: Vec, offset: Vec, shift: Vec) -> int:
    """Make a contact of a sample, and return its number. When there is no room, the last one is replaced."""
    number = min(state.status.contacts, len(state.contacts) - 1)
    contact, state.status.contacts = state.contacts[number], number + 1
    store(contact.normal, normal)
    store(contact.offset, offset)
    store(contact.shift, shift)
    contact.rank, contact.is_blow = OUTER, False
    contact.count, contact.friction = sample.count, sheet.garments[sample.garment].friction
    for index in range(sample.count):
        contact.particles[index], contact.factors[index] = sample.particles[index], sample.factors[index]
    return int(number)


@inline
def _finish(sheet: Sheet, contact: Record, distance: float, gap: float, recovery: float) -> None:
    """A sample that is too near already is let out by no more than `recovery` in the step."""
    contact.gap[START] = min(gap, distance)
    contact.gap[END] = min(gap, distance + min(recovery, _RECOVERED * abs(gap - distance)))
    mobility, lightest = 0.0, 0.0
    for index in range(contact.count):
        inverse_mass = sheet.particles[contact.particles[index]].inverse_mass
        mobility += contact.factors[index] * contact.factors[index] * inverse_mass
        lightest = max(lightest, inverse_mass)
    contact.mass = 1.0 / max(mobility, _LEAST_LEVERAGE * lightest) if lightest else 0.0


@inline
def _floor(ground: float, lowest: float, size: float) -> float:
    depth = ground - lowest
    return min(ground, lowest + max(min(depth, 2 * _SINKING * size - depth), 0.0))


@routine
def find_contacts(
    sheet: Sheet,
    state: SheetState,
    body: Surface,
    layers: Surface,
    ground: tuple[float, float],
    ground_shift: Vec,
    seconds: float,
    recovery: float,
    gap_fraction: float,
) -> None:
    """Fill in `state.contacts`. `ground` is the floor's height at START and END; it slides by `ground_shift`."""
    size, status = sheet.constants.size, state.status
    slack, status.contacts, status.blows = _SLACK * size, 0, 0
    for number, sample in enumerate(sheet.samples):
        point, carried = place_sample(sample, state)
        offset, motion = point, carried
        for index in range(sample.count):
            offset -= load_vec(state.positions[sample.particles[index]]) * sample.factors[index]
            motion += load_vec(state.velocities[sample.particles[index]]) * (sample.factors[index] * seconds)
        usual_gap = sheet.garments[sample.garment].gap * gap_fraction
        reach = length(motion) + slack
        if has_layers(sheet, state):
            _meet_layers(sheet, state, layers, number, point, offset, carried, reach, recovery, gap_fraction)

        first = status.contacts
        _meet_body(sheet, state, body, number, point, offset, carried, motion, recovery, usual_gap)

        # Where its root has sunk into the floor, a garment comes up out of that at a slope.
        highest = state.positions[sample.root, 1] + sample.rise
        hard_floor = min(ground[END], status.lowest)
        floor = max(min(_floor(ground[END], status.lowest, size) + usual_gap, highest), hard_floor)
        floor = _share_room(
            state, first, point, max(min(floor, _backstop_over(sheet, state, sample)), hard_floor), hard_floor
        )
        rise = ground[END] - ground[START]
        if point.y - floor < reach + abs(rise):
            start, shift = vec(0.0, floor - rise, 0.0), vec(ground_shift.x, rise, ground_shift.z)
            contact = state.contacts[_add(sheet, state, sample, vec(0.0, 1.0, 0.0), offset - start, carried - shift)]
            _finish(sheet, contact, point.y - start.y, 0.0, recovery + _HASTE * length(shift))
            contact.rank = FIRM
        elif status.contacts == first + 1:
            contact = state.contacts[first]
            contact.is_blow = -dot(load_vec(contact.normal), load_vec(contact.shift)) > _BLOW * size
            status.blows += contact.is_blow


@inline
def _meet_body(
    sheet: Sheet,
    state: SheetState,
    body: Surface,
    number: int,
    point: Vec,
    offset: Vec,
    carried: Vec,
    motion: Vec,
    recovery: float,
    usual_gap: float,
) -> None:
    """The contacts of a sample with each part of the body. `motion` is how far its velocity takes it in the step."""
    sample, slack = sheet.samples[number], _SLACK * sheet.constants.size
    outward = load_vec(state.normals[sample.tip]) * sheet.garments[sample.garment].facing
    reach = length(motion) + slack + usual_gap
    deepest, state.is_buried[number] = math.inf if state.is_buried[number] else 0.0, False
    for block in range(len(body.reaches)):
        near = surfaces.parts_near(body, block, point, reach)
        while near:
            index, near = block * WIDTH + np.int64(first_lane(near)), near & (near - 1)
            part, gap = body.parts[index], sheet.body_gaps[number, index]
            if math.isnan(gap):
                continue
            is_in_box = surfaces.box_distance_squared(point, load_vec(part.low), load_vec(part.high)) == 0
            within = max(reach + part.motion, deepest if is_in_box else 0.0)
            meshlet, lane = surfaces.closest(body, part, point, within, point, 0.0)
            if meshlet < 0:
                continue
            distance, normal, cosine, v, w = measure(body, meshlet, lane, point)
            if is_in_box and is_inside(body, part, point, cosine):
                distance, normal, state.is_buried[number] = -distance, -normal, True
            a, b, c = _corners(body, meshlet, lane, surfaces.END)
            surface_point, gap = point - normal * distance, min(gap, usual_gap)
            moved = a + (b - a) * v + (c - a) * w - surface_point
            if distance - gap + min(dot(normal, motion - moved), 0.0) > slack + _VEERING * length(motion - moved):
                continue
            contact = state.contacts[_add(sheet, state, sample, normal, offset - surface_point, carried - moved)]
            _finish(sheet, contact, distance, gap, recovery + _HASTE * length(moved))
            contact.distance = distance - dot(normal, moved)
            contact.rank = sheet.ranks[sample.garment, index]
            if contact.rank < 0:
                contact.rank = FIRM if dot(normal, outward) >= 0 else OUTER


@inline
def has_layers(sheet: Sheet, state: SheetState) -> bool:
    """Whether any sample can meet a sheet."""
    return bool(len(sheet.garments) > 1 or state.is_folded[0])


@inline
def find_folds(sheet: Sheet, state: SheetState) -> None:
    """A sheet whose normals all lie to one side cannot meet itself (Volino and Magnenat-Thalmann, 1994)."""
    for garment in range(len(sheet.garments)):
        mean, least = vec(0.0, 0.0, 0.0), math.inf
        for link in sheet.links:
            if link.garment == garment:
                mean += load_vec(state.normals[link.tip])
        for link in sheet.links:
            if link.garment == garment:
                least = min(least, dot(mean, load_vec(state.normals[link.tip])))
        state.is_folded[garment] = least <= 0


@inline
def _backstop_over(sheet: Sheet, state: SheetState, sample: Record) -> float:
    """The height of a sample's backstop where a limb lies on it. The floor must not press it through that limb."""
    room, outward = sheet.particles[sample.tip].backstop[0], load_vec(state.stops[sample.tip, 0])
    return float(state.guides[END, sample.tip, 1] - outward.y * room) if room and outward.y < _OPPOSED else math.inf


@inline
def _share_room(state: SheetState, first: int, point: Vec, floor: float, hard_floor: float) -> float:
    """Ease a sample's contacts with the body, from `first` on, where it is pinched. Returns the floor's height for it.

    What presses on a garment from outside sinks into it. Under a body that lies on it, it sinks into the floor, where
    that cannot be seen. So nothing is asked of the solver that it cannot do, and the cloth stays calm.
    """
    contacts = state.contacts[first : state.status.contacts]
    for contact in contacts:
        normal = load_vec(contact.normal)
        if normal.y < _OPPOSED:
            ceiling = point.y - contact.distance * normal.y
            floor = max(min(floor, ceiling - contact.gap[END]), hard_floor)
            contact.gap[END] = min(contact.gap[END], ceiling - floor)
        for firm in contacts:
            if firm.rank > contact.rank and dot(load_vec(firm.normal), normal) < _OPPOSED:
                contact.gap[END] = min(contact.gap[END], contact.distance + firm.distance - firm.gap[END])
    return floor


@routine
def _meet_layers(
    sheet: Sheet,
    state: SheetState,
    layers: Surface,
    number: int,
    point: Vec,
    offset: Vec,
    carried: Vec,
    reach: float,
    recovery: float,
    gap_fraction: float,
) -> None:
    """The contacts of a sample with the sheets of other garments, and of its own. Both sides yield."""
    sample, deepest = sheet.samples[number], _LAYER_DEPTH * sheet.constants.size
    for index, part in enumerate(layers.parts):
        relation, gap = sheet.layering[sample.garment, index], sheet.layer_gaps[number, index]
        if relation == APART or math.isnan(gap) or (index == sample.garment and not state.is_folded[index]):
            continue
        near = reach + max(gap, 0.0) + part.motion
        within = max(near, deepest) if relation == LIES_OVER else near
        if surfaces.box_distance_squared(point, load_vec(part.low), load_vec(part.high)) > within * within:
            continue
        apart = SELF_CELLS * sheet.garments[index].cell if index == sample.garment else 0.0
        meshlet, lane = surfaces.closest(layers, part, point, within, load_vec(sample.rest), apart)
        if meshlet < 0:
            continue
        distance, normal, cosine, v, w = measure(layers, meshlet, lane, point)
        if relation == LIES_OVER and cosine < -0.9 and distance < deepest:
            distance, normal = -distance, -normal
        if distance > near:
            continue
        contact = state.contacts[_add(sheet, state, sample, normal, offset, carried)]
        for corner, weight in enumerate((1.0 - v - w, v, w)):
            contact.particles[contact.count] = layers.meshlets[meshlet].corners[corner, lane]
            contact.factors[contact.count] = -weight
            contact.count += 1
        _finish(sheet, contact, distance, min(gap, gap * gap_fraction), recovery)


@inline
def has_overlap(state: SheetState) -> bool:
    """Whether any sample starts the step nearer to a plane than it is to end it."""
    found = False
    for contact in state.contacts[: state.status.contacts]:
        found |= contact.gap[START] < contact.gap[END]
    return found
