"""One tick of one stage of pendula or springs.

Each substep integrates, relaxes the links of rows, resolves contacts and limits, and updates the velocity. Where
something moves fast, contacts are resolved in several collision steps, so that a lozenge pushes a rod ahead of it.
"""

from regalia.kernels import contacts, pendulum, prefetching, rows, spring, sweeps, tunnelling, vrm
from regalia.kernels.compiled_rig import PENDULA, SPRINGS, CompiledRig
from regalia.kernels.scratch import Scratch, blocks_of
from regalia.kernels.state import InstanceState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, any_lane, dot, load_vec, maximum, minimum, splat, store, vec
from regalia.simd.vectors import lerp_stored, unit, unit_reject

#: A contact or a limit stops any approach, but adds no more speed than this: rad/s, or m/s for a spring.
#: Being pushed clear of a deep overlap then flings nothing.
PUSH_SPEED = 6.0
#: The most passes between a row's links and its rods. Each carries a push one column further to either side, so
#: these reach all round a skirt of 32 columns.
LINK_PASSES = 16


@inline
def advance(stage: Record, rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    """Take each block's state through the tick, and leave its new value in its scratch record too."""
    blocks, states, works = blocks_of(stage, rig, instance, scratch)
    tick, fraction = scratch.tick, 1.0 / stage.substeps
    for substep in range(stage.substeps):
        for index in range(len(blocks)):
            block, state, work = blocks[index], states[index], works[index]
            prefetching.fetch_some(instance, scratch)
            if block.end_vrm_pair >= 0:
                vrm.integrate(block, state, work, tick, fraction, rig, instance)
            elif stage.kind == PENDULA:
                pendulum.integrate(block, state, work, tick, substep * fraction, fraction)
            else:
                spring.integrate(block, state, work, tick, substep * fraction, fraction)
        if stage.relax:
            for index in range(len(blocks)):
                set_instant(blocks[index], states[index], works[index], (substep + 1) / stage.substeps)
            rows.relax(blocks, works, stage.relax)
        if stage.has_rows:
            _collide(stage, 0, len(blocks), rig, instance, scratch, substep)
        for index in range(0 if stage.has_rows else len(blocks)):
            block, work = blocks[index], works[index]
            prefetching.fetch_some(instance, scratch)
            if stage.substeps > 1 or block.hinges or not tunnelling.is_slow(block, states[index], work, tick):
                _collide(stage, index, index + 1, rig, instance, scratch, substep)
                continue
            set_instant(block, states[index], work, 1.0)  # The lozenges are at the tick's end already.
            store(work.value, load_vec(work.predicted))
            contacts.resolve(stage.kind, block, work, rig, instance)
        for index in range(len(blocks)):
            _update_velocity(stage.kind, states[index], works[index], tick.seconds * fraction)


@routine
def _collide(
    stage: Record, first: int, end: int, rig: CompiledRig, instance: InstanceState, scratch: Scratch, substep: int
) -> None:
    """Take the values of some blocks to where they are predicted, in as many collision steps as they need."""
    blocks, states, works = blocks_of(stage, rig, instance, scratch)
    steps = 1
    for index in range(first, end):
        own = tunnelling.collision_steps(
            blocks[index], states[index], works[index], rig, instance, 1.0 / stage.substeps
        )
        steps = max(steps, own)
    for step in range(1, steps + 1):
        alpha = (substep + step / steps) / stage.substeps
        for index in range(first, end):
            block, state, work = blocks[index], states[index], works[index]
            set_instant(block, state, work, alpha)
            sweeps.move_to(block, rig, instance, alpha)
            predicted = value = as_value(
                stage.kind, block, work, lerp_stored(state.value, work.predicted, step / steps)
            )
            if step > 1:  # What earlier steps pushed aside stays pushed aside.
                value = as_value(
                    stage.kind, block, work, predicted + load_vec(work.value) - load_vec(work.now_predicted)
                )
            store(work.now_predicted, predicted)
            store(work.value, value)
        if stage.has_rows:
            _constrain_rows(stage, rig, instance, scratch)
        else:
            contacts.resolve(stage.kind, blocks[first], works[first], rig, instance)


@inline
def constrain(stage: Record, rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    """Bring the values out of the lozenges and within their limits; in rows, the links between them too."""
    if stage.has_rows:
        _constrain_rows(stage, rig, instance, scratch)
        return
    blocks, _, works = blocks_of(stage, rig, instance, scratch)
    for index in range(len(blocks)):
        contacts.resolve(stage.kind, blocks[index], works[index], rig, instance)


@routine
def _constrain_rows(stage: Record, rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    blocks, _, works = blocks_of(stage, rig, instance, scratch)
    for done in range(LINK_PASSES):
        if not rows.collide_links(blocks, works, rig, instance) and done:
            break
        for index in range(len(blocks)):
            contacts.resolve(stage.kind, blocks[index], works[index], rig, instance)


@inline
def set_instant(block: Record, state: Record, work: Record, alpha: float) -> None:
    """Put the pivot and the limit where they are `alpha` through the tick."""
    pivot, axis = load_vec(work.pivot), load_vec(work.axis)
    if alpha < 1.0:
        pivot = lerp_stored(state.pivot, work.pivot, alpha)
        axis = unit(lerp_stored(state.axis, work.axis, alpha), axis)
    store(work.now_pivot, pivot)
    store(work.now_axis, axis)
    if block.has_normal:
        normal = lerp_stored(state.normal, work.normal, alpha)
        store(work.now_normal, unit_reject(normal, axis) if alpha < 1.0 else normal)


@inline
def as_value(kind: int, block: Record, work: Record, blended: Vec) -> Vec:
    """Make a blend of values a value again: a pendulum's has length 1, and a hinge's lies in its plane."""
    if kind != PENDULA:
        return blended
    direction = unit(blended, load_vec(work.now_axis))
    return pendulum.flattened(block, work, direction, block.hinges) if block.hinges else direction


@inline
def _update_velocity(kind: int, state: Record, work: Record, seconds: float) -> None:
    """End a substep: keep its value, and the velocity that is left after what the constraints did."""
    start, predicted, value = load_vec(state.value), load_vec(work.predicted), load_vec(work.value)
    velocity = (predicted - start) * (1.0 / seconds) if kind == PENDULA else load_vec(state.velocity)
    correction = value - predicted
    if any_lane(dot(correction, correction) > 1e-12):
        normal = unit(correction, splat(vec(0.0, 0.0, 0.0)))
        speed = dot(velocity, normal)
        pushed = speed + dot(correction, normal) * (1.0 / seconds)
        if kind == SPRINGS:
            # A spring's velocity is that at the end of the substep, not the mean, so some approach may be left.
            # Any correction of over a micrometre takes that away.
            pushed += maximum(-pushed, 0.0) * minimum(dot(correction, normal) * 1e6, 1.0)
        velocity += normal * (minimum(pushed, maximum(speed, PUSH_SPEED)) - speed)
    store(state.value, value)
    store(state.velocity, velocity)
