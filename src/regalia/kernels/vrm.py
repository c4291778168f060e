"""A pendulum that steps as the VRM specification's spring bones do.

Its tip is pushed out of each collider once and put back on its sphere, which can leave it inside by millimetres.
Avatars are tuned against exactly that, and rest several degrees away with an exact contact.
"""

from regalia.kernels import lozenges
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.forces import external_force
from regalia.kernels.state import InstanceState
from regalia.simd.jit import routine
from regalia.simd.lanes import Record, from_bits, load, load_vec, maximum, select, store
from regalia.simd.vectors import load_transform, to_local, transform_direction, transform_point, unit, unrotate


@routine
def track_in_centre(state: Record, work: Record, tick: Record, centre: Record) -> None:
    """Carry a block's state along with the sweep of its centre, and find its pivot's motion within that.

    Where the animation jumps, the pivot keeps the velocity that it had.
    """
    velocity = old_velocity = load_vec(state.pivot_velocity)
    if tick.is_cut or tick.moves_hips:
        store(state.pivot, load_vec(work.pivot))
    else:
        start, end = load_transform(centre.start), load_transform(centre.end)
        for vectors in (state.value, state.velocity, state.pivot_velocity):
            store(vectors, transform_direction(end, unrotate(start, load_vec(vectors))))
        carried, old_velocity = (
            transform_point(end, to_local(start, load_vec(state.pivot))),
            load_vec(state.pivot_velocity),
        )
        velocity = (load_vec(work.pivot) - carried) * (1.0 / tick.seconds)
    store(work.pivot_acceleration, (velocity - old_velocity) * (1.0 / tick.seconds))
    store(state.pivot_velocity, velocity)


@routine
def integrate(
    block: Record,
    state: Record,
    work: Record,
    tick: Record,
    fraction: float,
    rig: CompiledRig,
    instance: InstanceState,
) -> None:
    """Set `work.predicted` to the direction after a substep that takes a fraction of the tick, collisions included."""
    step, direction = tick.seconds * fraction, load_vec(state.value)
    force = external_force(block, state, tick) + load_vec(work.target) * load(block.stiffness)
    if block.centre >= 0:  # Its `air` is 0, and its pivot's velocity is not that through the world.
        force -= load_vec(tick.velocity) * load(block.damping)
    force *= load(block.gain)
    kept = load_vec(state.velocity) * tick.retention - load_vec(work.pivot_acceleration) * (
        load(block.inverse_length) * step
    )
    direction = unit(direction + (kept * load(block.decay) + force * load(block.inverse_length)) * step, direction)
    far = maximum(load(block.far), 1e-6)
    for pair in rig.pairs[block.end_pair : block.end_vrm_pair]:
        shape, transform = rig.lozenges[pair.lozenge], load_transform(instance.sweeps[pair.lozenge].end)
        tip = to_local(transform, load_vec(work.pivot) + direction * far)
        push = transform_direction(
            transform, lozenges.push_out(tip, load_vec(shape.size), load(block.radius) + shape.radius)
        )
        direction = select(from_bits(pair.lanes), unit(direction + push / far, direction), direction)
    store(work.predicted, direction)
