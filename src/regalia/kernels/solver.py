"""The real-time solver's three passes over a rig's stages: `start`, `advance` and `interpolate`.

Each takes the animated pose in `scratch.pose`, with the trunk's matrices done, and fills in the other matrices:
all of them if it is shown, and otherwise those that the simulation reads.
"""

import math

from regalia.kernels import blending, face_sockets, joints, prefetching, projection, substeps, sweeps, tunnelling, vrm
from regalia.kernels.compiled_rig import FACES, LOZENGES, NODES, PENDULA, PROJECTIONS, CompiledRig
from regalia.kernels.local_to_model import local_to_model
from regalia.kernels.scratch import Scratch, blocks_of
from regalia.kernels.state import CURRENT, InstanceState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, largest, load_vec, maximum, splat, store, vec
from regalia.simd.vectors import length, lerp_stored, load_transform, transform_direction

#: Changes of an offset are measured against its length, but against no less than this: a spring's may be zero.
LEAST_OFFSET = 0.1


@inline
def start(rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    """Put the simulation at the animated pose, with no velocity, as far as its constraints allow."""
    scratch.tick.is_cut = True
    for stage in rig.stages:
        if stage.kind < PENDULA:
            _place(stage, rig, instance, scratch)
            _extend_sweeps(stage, rig, instance, scratch)
            continue
        blocks, states, works = blocks_of(stage, rig, instance, scratch)
        for index in range(len(blocks)):
            block, work = blocks[index], works[index]
            joints.read(stage.kind, block, work, instance, scratch)
            at_rest = load_vec(block.rod) * load_vec(work.scale) if stage.kind == PENDULA else splat(vec(0.0, 0.0, 0.0))
            _set_offset(stage.kind, block, states[index], work, at_rest, rig, instance, scratch)
        substeps.constrain(stage, rig, instance, scratch)
        for index in range(len(blocks)):
            state = states[index]
            _finish_tick(stage.kind, blocks[index], state, works[index], instance, scratch)
            store(state.previous_offset, load_vec(state.offset))
            store(state.value, load_vec(works[index].value))
            store(state.velocity, vec(0.0, 0.0, 0.0))
            store(state.pivot_velocity, vec(0.0, 0.0, 0.0))


@routine
def place_animated(rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    """The first part of a tick: the nodes and lozenges that no simulation moves."""
    scratch.tick.leeway = math.inf
    for stage in rig.stages[: rig.constants.first_simulated]:
        _place(stage, rig, instance, scratch)
        _extend_sweeps(stage, rig, instance, scratch)


@inline
def undo_place_animated(rig: CompiledRig, instance: InstanceState) -> None:
    for stage in rig.stages[: rig.constants.first_simulated]:
        if stage.kind == LOZENGES:
            for index in rig.order[stage.first : stage.end]:
                sweeps.rewind(instance.sweeps[index])


@routine
def advance(rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    """The rest of a tick, after `place_animated`: the simulators, and all that they move."""
    for stage in rig.stages[rig.constants.first_simulated :]:
        if stage.kind < PENDULA:
            _place(stage, rig, instance, scratch)
            _extend_sweeps(stage, rig, instance, scratch)
            continue
        blocks, states, works = blocks_of(stage, rig, instance, scratch)
        for index in range(len(blocks)):
            block, state, work = blocks[index], states[index], works[index]
            prefetching.fetch_some(instance, scratch)
            joints.read(stage.kind, block, work, instance, scratch)
            if stage.kind == PROJECTIONS:
                _set_offset(stage.kind, block, state, work, splat(vec(0.0, 0.0, 0.0)), rig, instance, scratch)
            elif block.centre >= 0:
                vrm.track_in_centre(state, work, scratch.tick, instance.sweeps[block.centre])
            else:
                _track_pivot(block, state, work, scratch.tick)
        if stage.kind == PROJECTIONS:
            substeps.constrain(stage, rig, instance, scratch)
        else:
            substeps.advance(stage, rig, instance, scratch)
        for index in range(len(blocks)):
            state = states[index]
            prefetching.fetch_some(instance, scratch)
            if not scratch.tick.continues:
                store(state.previous_offset, load_vec(state.offset))
            _finish_tick(stage.kind, blocks[index], state, works[index], instance, scratch)


@inline
def interpolate(rig: CompiledRig, instance: InstanceState, scratch: Scratch, alpha: float) -> None:
    """Pose from the offsets as they are `alpha` of the way between the last two ticks. The state is left alone.

    Only this pass applies the `weights`, so the simulation itself always runs in full.
    """
    for stage in rig.stages:
        if stage.kind < PENDULA:
            _place(stage, rig, instance, scratch)
            continue
        blocks, states, works = blocks_of(stage, rig, instance, scratch)
        for index in range(len(blocks)):
            block, state, work = blocks[index], states[index], works[index]
            joints.read(stage.kind, block, work, instance, scratch)
            offset = splat(vec(0.0, 0.0, 0.0))
            if stage.kind != PROJECTIONS:
                offset = lerp_stored(state.previous_offset, state.offset, alpha)
            _set_offset(stage.kind, block, state, work, offset, rig, instance, scratch)
        # A blend of two clear poses need not be clear of where the lozenges are by then.
        substeps.constrain(stage, rig, instance, scratch)
        for index in range(len(blocks)):
            offset = joints.offset_of(works[index])
            if len(rig.weights):
                share = blending.simulated_share(rig, instance, stage.first + index)
                offset = joints.weakened(stage.kind, blocks[index], works[index], offset, share)
            joints.write(stage.kind, blocks[index], works[index], offset, instance, scratch)


@inline
def largest_change(instance: InstanceState) -> float:
    """The largest change of any offset in the last tick, as a fraction of its length."""
    most = 0.0
    for state in instance.blocks:
        offset = load_vec(state.offset)
        change = length(offset - load_vec(state.previous_offset))
        most = max(most, largest(change / maximum(length(offset), LEAST_OFFSET)))
    return most


@routine
def _place(stage: Record, rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    """Run a stage that has no blocks."""
    items, matrices = rig.order[stage.first : stage.end], instance.matrices[CURRENT]
    if stage.kind == NODES:
        items = items if scratch.tick.writes_matrices else rig.order[stage.first : stage.end_needed]
        local_to_model(items, rig.parents, scratch.pose, matrices)
    elif stage.kind == FACES:
        for index in items:
            face_sockets.follow(rig.faces[index], rig, scratch.pose, matrices)
    else:
        for index in items:
            sweeps.place(rig.lozenges[index], instance.sweeps[index], matrices, instance.root.ground_rise)


@routine
def _extend_sweeps(stage: Record, rig: CompiledRig, instance: InstanceState, scratch: Scratch) -> None:
    if stage.kind == LOZENGES:
        for index in rig.order[stage.first : stage.end]:
            shape, sweep, tick = rig.lozenges[index], instance.sweeps[index], scratch.tick
            sweeps.extend(shape, sweep, not tick.is_cut)
            tick.leeway = min(tick.leeway, tunnelling.STEP_THICKNESS * shape.thickness - sweep.distance)


@inline
def _set_offset(
    kind: int,
    block: Record,
    state: Record,
    work: Record,
    offset: Vec,
    rig: CompiledRig,
    instance: InstanceState,
    scratch: Scratch,
) -> None:
    """Set `work.value` from an offset, in place of simulating it."""
    if kind == PROJECTIONS:
        projection.aim(block, work, rig.parents, scratch.pose, instance.matrices[CURRENT])
    substeps.set_instant(block, state, work, 1.0)
    store(work.value, substeps.as_value(kind, block, work, transform_direction(load_transform(work.transform), offset)))


@inline
def _track_pivot(block: Record, state: Record, work: Record, tick: Record) -> None:
    """Find the pivot's velocity and acceleration. Across a cut it keeps the velocity that it had."""
    velocity = old_velocity = load_vec(state.pivot_velocity)
    if tick.is_cut:
        _keep_animated(block, state, work)
    else:
        velocity = (load_vec(work.pivot) - load_vec(state.pivot)) * (1.0 / tick.seconds) + load_vec(tick.velocity)
    store(work.pivot_acceleration, (velocity - old_velocity) * (1.0 / tick.seconds))
    store(state.pivot_velocity, velocity)


@inline
def _keep_animated(block: Record, state: Record, work: Record) -> None:
    store(state.pivot, load_vec(work.pivot))
    store(state.axis, load_vec(work.axis))
    store(state.target, load_vec(work.target))
    if block.has_normal:
        store(state.normal, load_vec(work.normal))


@inline
def _finish_tick(
    kind: int, block: Record, state: Record, work: Record, instance: InstanceState, scratch: Scratch
) -> None:
    offset = joints.offset_of(work)
    _keep_animated(block, state, work)
    store(state.offset, offset)
    joints.write(kind, block, work, offset, instance, scratch)
