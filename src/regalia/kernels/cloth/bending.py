"""Bending: three particles in a line resist any change of its curve.

One pass of projections would leave a stiff strip of short links as limp as cotton. So the bends down each column are
solved together and exactly. They are linear, and each ties a particle only to the two above it, so Gaussian
elimination from the tips up fills nothing in and takes linear time. Bends across a row bear no weight, and get a pass.
"""

from regalia.kernels.cloth.sheet import END, Sheet, SheetState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, dot, load_vec, store, vec
from regalia.simd.vectors import add_to, length, load_quat, rotate
from regalia.simd.views import item_or_last

#: The columns of `curves` after the rest curve: the inverses of the two lengths.
_FIRST, _LAST = 3, 4
#: The columns of `system`: a particle's entry on the diagonal, and those with the particles one and two above it.
_OWN, _PARENT, _GRANDPARENT = range(3)
#: kg: a pinned particle is this heavy.
_IMMOVABLE = 1e30
_SHORTEST = 1e-9


@routine
def prepare(sheet: Sheet, state: SheetState, seconds: float) -> None:
    """For the substeps of one collision step, of `seconds` each: find the rest curves, and factorise the system."""
    animated, system = state.animated[END], state.system
    for number, bend in enumerate(sheet.bends):
        after = load_vec(animated[bend.c]) - load_vec(animated[bend.b])
        before = load_vec(animated[bend.b]) - load_vec(item_or_last(animated, bend.a))
        curve = state.curves[number]
        curve[_FIRST] = 1.0 / max(length(before), _SHORTEST) if bend.a >= 0 else 0.0
        curve[_LAST] = 1.0 / max(length(after), _SHORTEST)
        rotation = load_quat(item_or_last(state.rotations, bend.link))
        store(curve, rotate(rotation, after * curve[_LAST] - before * curve[_FIRST]))
    for number, particle in enumerate(sheet.particles):
        store(system[number], vec(1.0 / particle.inverse_mass if particle.inverse_mass else _IMMOVABLE, 0.0, 0.0))
    for number in range(len(sheet.links) - 1, -1, -1):
        bend, first, last = sheet.bends[number], state.curves[number, _FIRST], state.curves[number, _LAST]
        stiffness, middle, own = seconds * seconds / bend.compliance, -(first + last), system[bend.c]
        add_to(own, vec(last, middle, first) * (stiffness * last))
        diagonal, parent, grandparent = own[_OWN], own[_PARENT], own[_GRANDPARENT]
        store(own, vec(1.0, parent, grandparent) / diagonal)
        system[bend.b, _OWN] += stiffness * middle * middle - parent * own[_PARENT]
        system[bend.b, _PARENT] += stiffness * middle * first - parent * own[_GRANDPARENT]
        if bend.a >= 0:
            system[bend.a, _OWN] += stiffness * first * first - grandparent * own[_GRANDPARENT]


@inline
def _error(state: SheetState, number: int, bend: Record) -> Vec:
    """How a bend's curve differs from its rest curve."""
    curve, middle = state.curves[number], load_vec(state.positions[bend.b])
    after, before = load_vec(state.positions[bend.c]) - middle, middle - load_vec(item_or_last(state.positions, bend.a))
    return after * curve[_LAST] - before * curve[_FIRST] - load_vec(curve)


@routine
def solve(sheet: Sheet, state: SheetState, seconds: float) -> None:
    """One substep."""
    _solve_columns(sheet, state, seconds)
    particles, softness = sheet.particles, 1.0 / (seconds * seconds)
    for number, bend in enumerate(sheet.bends):
        error, is_across = _error(state, number, bend), number >= len(sheet.links)
        if is_across or dot(error, error) > bend.sharpest * bend.sharpest:
            first, last = state.curves[number, _FIRST], state.curves[number, _LAST]
            a = item_or_last(particles, bend.a).inverse_mass
            b, c = particles[bend.b].inverse_mass, particles[bend.c].inverse_mass
            mobility = a * first * first + b * (first + last) * (first + last) + c * last * last
            excess = max(1.0 - bend.sharpest / max(length(error), _SHORTEST), 0.0)
            push = error * -max(is_across / (mobility + bend.compliance * softness), excess / max(mobility, _SHORTEST))
            add_to(item_or_last(state.positions, bend.a), push * (a * first))
            add_to(state.positions[bend.b], push * (-b * (first + last)))
            add_to(state.positions[bend.c], push * (c * last))


@inline
def _solve_columns(sheet: Sheet, state: SheetState, seconds: float) -> None:
    """A step of backward Euler. A row of `shifts` is first the pull on a particle, and then how far that takes it."""
    shifts, system = state.shifts, state.system
    for number in range(len(shifts)):
        store(shifts[number], vec(0.0, 0.0, 0.0))
    for number in range(len(sheet.links) - 1, -1, -1):
        bend, first, last = sheet.bends[number], state.curves[number, _FIRST], state.curves[number, _LAST]
        moment = _error(state, number, bend) * (-seconds * seconds / bend.compliance)
        pull = load_vec(shifts[bend.c]) + moment * last
        store(shifts[bend.c], pull)
        if sheet.particles[bend.b].inverse_mass:
            add_to(shifts[bend.b], moment * -(first + last) - pull * system[bend.c, _PARENT])
        if bend.a >= 0 and sheet.particles[bend.a].inverse_mass:
            add_to(shifts[bend.a], moment * first - pull * system[bend.c, _GRANDPARENT])
    for bend in sheet.bends[: len(sheet.links)]:
        own = system[bend.c]
        above = load_vec(shifts[bend.b]) * own[_PARENT] + load_vec(item_or_last(shifts, bend.a)) * own[_GRANDPARENT]
        store(shifts[bend.c], load_vec(shifts[bend.c]) * own[_OWN] - above)
        add_to(state.positions[bend.c], load_vec(shifts[bend.c]))
