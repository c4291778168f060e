"""Blending: an instance's clips, fades and layers, and what its caller has supplied, into one local pose."""

import math

from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.sampling import sample
from regalia.kernels.scratch import Scratch
from regalia.kernels.state import GIVEN, LAST, MAIN, NEXT, SAME_TIME, Inputs, InstanceState
from regalia.maths.arrays import ROTATION, Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Lanes, Record, any_lane, load_row, splat, store
from regalia.simd.vectors import copy_rows, nlerp, store_quat, unpack_trs
from regalia.simd.views import flat, item_or_last

#: Key times are float32, so the end of a period lies a little off the time that is meant. In periods.
CYCLE_ROUNDING = 1e-6


@routine
def blend_poses(pose: Array, other: Array, mask: Array, weight: float, nodes: int) -> None:
    """Move each entry of a pose toward another's, by the weight times its own entry in the mask.

    The first `nodes` rows hold rotations.
    """
    for row in range(len(pose)):
        _blend_row(pose, other, mask, weight, nodes, row)


@inline
def _blend_row(pose: Array, other: Array, mask: Array, weight: float, nodes: int, row: int) -> None:
    ours, theirs, alpha = unpack_trs(pose[row])[1], unpack_trs(other[row])[1], weight * mask[row, ROTATION]
    alphas = load_row(mask, row) * weight
    store(pose[row], load_row(pose, row) * (1.0 - alphas) + load_row(other, row) * alphas)
    if row < nodes and 0 < alpha < 1:
        store_quat(pose[row, ROTATION:], nlerp(ours, theirs, alpha))


@inline
def _weight(playing: Record, time: float) -> float:
    """A clip state's weight, which follows a smoothstep through its fade."""
    if time >= playing.fade[1] - SAME_TIME:
        return float(playing.weights[1])
    alpha = (time - playing.fade[0]) / (playing.fade[1] - playing.fade[0]) if time > playing.fade[0] else 0.0
    return float(playing.weights[0] + (playing.weights[1] - playing.weights[0]) * alpha * alpha * (3 - 2 * alpha))


@inline
def _sample_looped(rig: CompiledRig, playing: Record, time: float, pose: Array) -> tuple[int, float]:
    """Sample a clip state at a time of the instance's clock. Returns the loop's cycle, and its wrap.

    A loop that stops a frame short of its first pose spends that frame blending from its last key to its first.
    The wrap is how far it has come in that, from 0 to 1.
    """
    time, cycle, wrap = playing.phase + (time - playing.began) * playing.speed, 0, 0.0
    if playing.period > 0:
        cycle = max(math.floor((time - playing.start) / playing.period + CYCLE_ROUNDING), 0)
        time -= cycle * playing.period
        if time > playing.end and playing.start + playing.period > playing.end + SAME_TIME:
            wrap = (time - playing.end) / (playing.start + playing.period - playing.end)
    if playing.clip >= 0:
        sample(rig, playing.clip, time, 1.0, flat(pose))
        if wrap > 0:
            sample(rig, playing.clip, playing.start, wrap, flat(pose))
    return cycle, wrap


@routine
def blend_clips(
    rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch, time: float
) -> tuple[int, float]:
    """Fill in `scratch.pose`. Returns the cycle of the main clip's loop, and its wrap times its weight."""
    clips, cycle, wrap = instance.clips, 0, 0.0
    first = MAIN  # A clip at its full weight hides those that are fading out under it.
    while first and _weight(clips[first], time) < 1:
        first -= 1
    for slot in range(first, len(clips)):
        weight = _weight(clips[slot], time)
        if weight > 0 or slot <= MAIN:
            sampled = scratch.pose if slot == first else scratch.other_pose
            # What a layer has no track for shows through; in any other clip it is at rest.
            if slot == first and not (scratch.options.writes_pose or scratch.tick.is_supplied):
                for row in rig.moving_rows:
                    store(sampled[row], load_row(rig.rest, row))
            else:
                copy_rows(scratch.pose if slot > MAIN else rig.rest, sampled)
            own_cycle, own_wrap = _sample_looped(rig, clips[slot], time, sampled)
            if slot == MAIN:
                cycle, wrap = own_cycle, own_wrap * weight
            if slot > first:
                blend_poses(scratch.pose, sampled, inputs.masks[clips[slot].mask], weight, len(rig.parents))
    return cycle, wrap


@inline
def simulated_share(rig: CompiledRig, instance: InstanceState, block: int) -> Lanes:
    """A block's `weights` at the caller's time, which fade from clip to clip as the pose does. Layers have no say."""
    share = splat(1.0)
    for playing in instance.clips[: MAIN + 1]:
        own = load_row(item_or_last(rig.weights, playing.clip), block)
        share += (own - share) * _weight(playing, instance.clock.time)
    return share


@routine
def blend_supplied(rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch, alpha: float) -> None:
    """Put the entries that the caller has supplied into `scratch.pose`, as they are `alpha` through its step."""
    supplied, nodes = inputs.poses[instance.clock.number], len(rig.parents)
    last, following, given, whole = supplied[LAST], supplied[NEXT], supplied[GIVEN], inputs.masks[0]
    for row in range(len(given)):
        if any_lane(load_row(given, row) > 0.0):
            scratch.tick.moves_resting |= rig.is_resting[row]
            store(scratch.other_pose[row], load_row(last, row))
            _blend_row(scratch.other_pose, following, whole, alpha, nodes, row)
            _blend_row(scratch.pose, scratch.other_pose, given, 1.0, nodes, row)
