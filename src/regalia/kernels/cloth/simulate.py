"""The mesh solver's entry points: running ticks, fitting joints to the result, and measuring the bind pose."""

import math

from regalia.kernels.cloth import bending, carrying, collision, constraints, pinching
from regalia.kernels.cloth import surface as surfaces
from regalia.kernels.cloth.sheet import END, FASTEST, START, Sheet, SheetState
from regalia.kernels.cloth.surface import Surface
from regalia.maths.arrays import Array
from regalia.simd.jit import inline, kernel, routine
from regalia.simd.lanes import Record, load_vec, store, vec
from regalia.simd.vectors import length, load_quat, rotate

#: Substeps a second. One pass over the constraints then leaves a column of ten links within a thousandth of its length.
SUBSTEP_RATE = 480.0
#: In the character's sizes a second: how fast a sample that is found inside something is let out.
_RECOVERY_SPEED = 0.02
#: A blow has spread when no edge is too long by this fraction of the character's size, or after so many passes.
_SPREAD, _BLOW_PASSES = 0.001, 6
#: A finished pose is cleared to this fraction of the gap, so that one which the simulation left clear is not touched.
_CLEARED_GAP = 0.25
#: It takes this many rounds of finding contacts, each with so many passes over them,
_CLEARING_ROUNDS, _CLEARING_PASSES = 4, 4
#: and in each a sample moves by at most this fraction of the character's size.
_CLEARING_DEPTH = 0.03


@routine
def _pose(sheet: Sheet, state: SheetState, body: Surface, start: Array, end: Array, alpha: float) -> None:
    """Begin a collision step that ends `alpha` of the way between two frames."""
    carrying.pose(sheet, state, start, end, alpha)
    surfaces.skin(body, state.palette[END])


@routine
def _refit(state: SheetState, body: Surface) -> None:
    surfaces.refit(body)
    state.status.lowest, state.status.body_motion = math.inf, 0.0
    for part in body.parts:
        state.status.body_motion = max(state.status.body_motion, part.motion)
        if part.stands:
            state.status.lowest = min(state.status.lowest, part.lowest)


@routine
def _follow_sheet(sheet: Sheet, state: SheetState, layers: Surface, seconds: float) -> None:
    carrying.fit_links(sheet, state)
    collision.find_folds(sheet, state)
    if collision.has_layers(sheet, state):
        _place_layers(state, layers, seconds)


@routine
def _place_layers(state: SheetState, layers: Surface, seconds: float) -> None:
    for number in range(len(state.positions)):
        position = load_vec(state.positions[number])
        store(layers.points[number, surfaces.START :], position)
        store(layers.points[number, surfaces.END :], position + load_vec(state.velocities[number]) * seconds)
    surfaces.refit(layers)


@inline
def _cut(sheet: Sheet, state: SheetState, body: Surface, tick: Record, frame: Array) -> None:
    """Go to another pose at once. Each particle keeps its offset from its guide, and its velocity."""
    yaw = load_quat(tick.yaw)
    _pose(sheet, state, body, frame, frame, 1.0)
    for number in range(len(state.positions)):
        offset = load_vec(state.positions[number]) - load_vec(state.guides[START, number])
        store(state.positions[number], load_vec(state.guides[END, number]) + rotate(yaw, offset))
        store(state.velocities[number], rotate(yaw, load_vec(state.velocities[number])))
    for number in range(len(state.is_buried)):
        state.is_buried[number] = True
    store(state.status.velocity, rotate(yaw, load_vec(state.status.velocity)))


@routine
def _limit_strain(sheet: Sheet, state: SheetState, alpha: float) -> None:
    """A blow has to reach the cloth around it within the substep, or that would pull the struck part into the limb."""
    for _ in range(_BLOW_PASSES):
        if constraints.limit_strain(sheet, state) < _SPREAD * sheet.constants.size or not state.status.blows:
            return
        constraints.solve_blows(sheet, state, alpha)
    constraints.limit_strain(sheet, state)


@inline
def _keep_offsets(state: SheetState, offsets: Array) -> None:
    for number in range(len(state.positions)):
        store(offsets[number], load_vec(state.positions[number]) - load_vec(state.guides[END, number]))


@kernel
def run_ticks(
    sheet: Sheet, state: SheetState, body: Surface, layers: Surface, ticks: Array, matrices: Array, offsets: Array
) -> None:
    """Simulate some ticks, and keep each particle's offset from its guide after each: (ticks, particles, 3).

    `matrices` (frames, nodes + 1, 16) are node to solver.
    """
    size, still_for = sheet.constants.size, 0
    for number, tick in enumerate(ticks):
        if tick.is_cut:
            _cut(sheet, state, body, tick, matrices[tick.start])
        push = load_vec(state.status.velocity) - load_vec(tick.velocity)
        store(state.status.velocity, load_vec(tick.velocity))
        for particle in range(len(state.velocities)):
            store(state.velocities[particle], load_vec(state.velocities[particle]) + push)
        seconds = tick.seconds / tick.steps
        substeps = math.ceil(seconds * SUBSTEP_RATE - 1e-6)
        rise = (tick.ground[END] - tick.ground[START]) / tick.steps if tick.ground[END] > -math.inf else 0.0
        still_for = still_for + 1 if tick.start == tick.end and not tick.is_cut else 0
        for step in range(1, tick.steps + 1):
            if still_for < 2:  # While a pose is held, the body need not be skinned again.
                _pose(sheet, state, body, matrices[tick.start], matrices[tick.end], step / tick.steps)
                _refit(state, body)
            _follow_sheet(sheet, state, layers, seconds)
            constraints.prepare(sheet, state)
            bending.prepare(sheet, state, seconds / substeps)
            constraints.apply_air(sheet, state, tick, seconds)
            constraints.apply_viscosity(sheet, state, seconds)
            ground = tick.ground[START] + rise * (step - 1), tick.ground[START] + rise * step
            slide, recovery = load_vec(tick.ground_velocity) * seconds, _RECOVERY_SPEED * size * seconds
            collision.find_contacts(sheet, state, body, layers, ground, slide, seconds, recovery, 1.0)
            pinching.begin(state)
            for substep in range(1, substeps + 1):
                alpha = substep / substeps
                constraints.predict(sheet, state, alpha, seconds / substeps, seconds, tick)
                bending.solve(sheet, state, seconds / substeps)
                constraints.solve_shape(sheet, state, alpha, seconds / substeps)
                constraints.solve_contacts(sheet, state, alpha, 1.0 / substeps)
                _limit_strain(sheet, state, alpha)
                constraints.update_velocities(state, seconds / substeps, FASTEST * size)
            driven = max(state.status.body_motion, length(slide) + abs(rise))
            pinching.restrain(state, seconds, driven, FASTEST * size)
        _keep_offsets(state, offsets[number])


@inline
def _stand_in(sheet: Sheet, state: SheetState, body: Surface, frame: Array) -> None:
    """Make a step that starts and ends in one pose."""
    _pose(sheet, state, body, frame, frame, 1.0)
    carrying.hold_still(state)
    surfaces.hold_still(body)
    _refit(state, body)


@inline
def _put_at(state: SheetState, offsets: Array) -> None:
    for number in range(len(state.positions)):
        store(state.positions[number], load_vec(state.guides[END, number]) + load_vec(offsets[number]))
        store(state.velocities[number], vec(0.0, 0.0, 0.0))


@kernel
def clear_frames(
    sheet: Sheet, state: SheetState, body: Surface, layers: Surface, matrices: Array, grounds: Array, offsets: Array
) -> None:
    """Push each frame's `offsets` (frames, particles, 3) clear, as it will be drawn. `grounds` are the floor's heights.

    Offsets that are blended between ticks, or between the cycles of a loop, need not be clear of the body.
    """
    still, depth = vec(0.0, 0.0, 0.0), _CLEARING_DEPTH * sheet.constants.size
    for frame in range(len(matrices)):
        _stand_in(sheet, state, body, matrices[frame])
        _put_at(state, offsets[frame])
        _follow_sheet(sheet, state, layers, 0.0)
        for _ in range(_CLEARING_ROUNDS):
            ground = grounds[frame], grounds[frame]
            collision.find_contacts(sheet, state, body, layers, ground, still, 0.0, depth, _CLEARED_GAP)
            if not collision.has_overlap(state):
                break
            constraints.prepare(sheet, state)
            for _ in range(_CLEARING_PASSES):
                constraints.solve_contacts(sheet, state, 1.0, 0.0)
                constraints.limit_strain(sheet, state)
            _follow_sheet(sheet, state, layers, 0.0)
        _keep_offsets(state, offsets[frame])


@kernel
def fit_poses(sheet: Sheet, state: SheetState, matrices: Array, offsets: Array, poses: Array) -> None:
    """Put the joints of some animated `poses` where the particles' `offsets` say."""
    for frame in range(len(matrices)):
        carrying.pose(sheet, state, matrices[frame], matrices[frame], 1.0)
        carrying.hold_still(state)
        _put_at(state, offsets[frame])
        carrying.fit_links(sheet, state)
        carrying.move_joints(sheet, state, matrices[frame], poses[frame])


@kernel
def measure_points(surface: Surface, palette: Array, points: Array, parts: Array, windings: Array) -> None:
    """Pose a surface, and find the winding number about each point of a range of its parts, given as (points, 2)."""
    surfaces.skin(surface, palette)
    surfaces.hold_still(surface)
    surfaces.refit(surface)
    for number in range(len(points)):
        windings[number] = surfaces.winding_number(
            surface, parts[number, 0], parts[number, 1], load_vec(points[number])
        )


@kernel
def measure_rest(sheet: Sheet, state: SheetState, body: Surface, layers: Surface, frame: Array, sides: Array) -> None:
    """Put the sheet in the bind pose, and narrow its gaps to the distances that were modelled.

    `sides` (samples, garments) get 1 where a sample lies closely over a sheet, -1 where under it, and else 0.
    """
    _stand_in(sheet, state, body, frame)
    for number in range(len(state.positions)):
        store(state.positions[number], load_vec(state.guides[END, number]))
    carrying.fit_links(sheet, state)
    _place_layers(state, layers, 0.0)
    for number, sample in enumerate(sheet.samples):
        point, _ = carrying.place_sample(sample, state)
        for index, part in enumerate(body.parts):
            gap = sheet.body_gaps[number, index]
            square = surfaces.box_distance_squared(point, load_vec(part.low), load_vec(part.high))
            meshlet, lane = surfaces.closest(body, part, point, gap if square else math.inf, point, 0.0)
            if meshlet >= 0 and not math.isnan(gap):
                distance, _, cosine, _, _ = collision.measure(body, meshlet, lane, point)
                is_inside = not square and collision.is_inside(body, part, point, cosine)
                sheet.body_gaps[number, index] = min(-distance if is_inside else distance, gap)
        for index, part in enumerate(layers.parts):
            apart = collision.SELF_CELLS * sheet.garments[index].cell if index == sample.garment else 0.0
            meshlet, lane = surfaces.closest(layers, part, point, math.inf, load_vec(sample.rest), apart)
            if meshlet >= 0:
                distance, _, cosine, _, _ = collision.measure(layers, meshlet, lane, point)
                if distance < sheet.layer_gaps[number, index]:
                    sheet.layer_gaps[number, index] = distance
                sides[number, index] = math.copysign(abs(cosine) > 0.9, cosine) * distance
