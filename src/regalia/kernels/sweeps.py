"""Where an instance's lozenges are: at the two ends of a tick, and at any instant between."""

from regalia.kernels import lozenges
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.state import InstanceState
from regalia.maths.arrays import Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, any_lane, dot, load_vec, store, vec
from regalia.simd.vectors import (
    Transform,
    length,
    load_transform,
    rigid,
    store_transform,
    transform_direction,
    transform_point,
    unpack_matrix,
)
from regalia.simd.views import item_or_last


@inline
def _set_now(shape: Record, sweep: Record, transform: Transform, alpha: float) -> None:
    size = load_vec(shape.size)
    extent = abs(transform[0]) * size.x + abs(transform[1]) * size.y + abs(transform[2]) * size.z
    extent += shape.radius + 2 * lozenges.SKIN
    store(sweep.low, transform[3] - extent)
    store(sweep.high, transform[3] + extent)
    store_transform(sweep.now, transform)
    sweep.alpha = alpha


@inline
def place(shape: Record, sweep: Record, matrices: Array, ground_rise: float) -> None:
    """Set `sweep.now` from the matrix of the lozenge's node. The ground stays level under the hips."""
    own = load_transform(shape.transform)
    node = unpack_matrix(item_or_last(matrices, shape.node))
    centre = transform_point(node, own[3])
    if shape.node < 0:
        centre = vec(0.0, centre.y + ground_rise, 0.0)
    transform = rigid((own[0], transform_direction(node, own[1]), transform_direction(node, own[2]), centre))
    if shape.roll:
        x, y, z, _ = transform
        transform = (y, z, x, centre) if shape.roll > 0 else (z, x, y, centre)
    _set_now(shape, sweep, transform, 1.0)


@inline
def extend(shape: Record, sweep: Record, is_continuous: bool) -> None:
    """Make a new sweep that ends at `sweep.now`. It starts where the last one ended, or else has no length."""
    end = load_transform(sweep.now)
    start = load_transform(sweep.end) if is_continuous else end
    store_transform(sweep.start, start)
    store_transform(sweep.end, end)
    axes_moved = vec(length(end[0] - start[0]), length(end[1] - start[1]), length(end[2] - start[2]))
    sweep.distance = length(end[3] - start[3]) + dot(axes_moved, load_vec(shape.size))


@inline
def rewind(sweep: Record) -> None:
    """Undo `extend`."""
    store_transform(sweep.end, load_transform(sweep.start))


@routine
def move_to(block: Record, rig: CompiledRig, instance: InstanceState, alpha: float) -> None:
    """Put the lozenges that a block meets where they are `alpha` through the tick."""
    for index in range(block.first_pair, block.end_pair):
        lozenge = rig.pairs[index].lozenge
        sweep = instance.sweeps[lozenge]
        if abs(sweep.alpha - alpha) > 1e-6:
            a, b, left = load_transform(sweep.start), load_transform(sweep.end), 1.0 - alpha
            between = (a[0], a[1] * left + b[1] * alpha, a[2] * left + b[2] * alpha, a[3] * left + b[3] * alpha)
            _set_now(rig.lozenges[lozenge], sweep, rigid(between), alpha)


@inline
def may_touch(low: Vec, high: Vec, sweep: Record) -> bool:
    """Whether any of some axis-aligned boxes, given by their corners, meets the one around a lozenge."""
    own_low, own_high = load_vec(sweep.low), load_vec(sweep.high)
    meets = (low.y < own_high.y) & (high.y > own_low.y)
    if not any_lane(meets):  # A character is tall, so this settles most.
        return False
    meets &= (low.x < own_high.x) & (high.x > own_low.x)
    return bool(any_lane(meets & (low.z < own_high.z) & (high.z > own_low.z)))
