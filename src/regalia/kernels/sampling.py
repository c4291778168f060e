"""Sampling: a clip's values at a time, by glTF's rules of interpolation."""

import math

import numpy as np

from regalia.kernels.clips import CUBIC, LINEAR, PackedClips
from regalia.maths.arrays import Array
from regalia.simd.jit import inline, kernel, routine
from regalia.simd.lanes import Record

#: Rotations whose quaternions have a larger dot product are under 2.3° apart, where a linear blend is within
#: float32's rounding of a spherical one, and does not divide by a vanishing sine.
_NEARLY_PARALLEL = 0.9998


@inline
def _key_before(times: Array, time: float) -> int:
    """The last key at or before a time; the first key if there is none."""
    low, high = 0, len(times)
    if times[0] < time < times[high - 1]:  # Most clips have their keys evenly spaced.
        guess = min(int((time - times[0]) / (times[high - 1] - times[0]) * (high - 1)), high - 2)
        if times[guess] <= time < times[guess + 1]:
            return guess
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if times[middle] <= time else (low, middle)
    return low


@inline
def _slerp_weights(cosine: float, alpha: float) -> tuple[float, float]:
    """What two unit quaternions are multiplied by for the point `alpha` of the short way between them."""
    sign = 1.0 if cosine >= 0 else -1.0
    if abs(cosine) > _NEARLY_PARALLEL:
        return 1.0 - alpha, sign * alpha
    angle = math.acos(abs(cosine))
    return math.sin(angle * (1.0 - alpha)), sign * math.sin(angle * alpha)


@inline
def _blend_rotation(pose: Array, first: int, rotation: tuple[float, float, float, float], weight: float) -> None:
    x, y, z, w = rotation
    scale = 1.0 / math.sqrt(max(x * x + y * y + z * z + w * w, 1e-30))
    x, y, z, w = x * scale, y * scale, z * scale, w * scale
    if weight < 1.0:
        old, new = _slerp_weights(
            pose[first] * x + pose[first + 1] * y + pose[first + 2] * z + pose[first + 3] * w, weight
        )
        x, y, z, w = (
            pose[first] * old + x * new,
            pose[first + 1] * old + y * new,
            pose[first + 2] * old + z * new,
            pose[first + 3] * old + w * new,
        )
        scale = 1.0 / math.sqrt(max(x * x + y * y + z * z + w * w, 1e-30))
        x, y, z, w = x * scale, y * scale, z * scale, w * scale
    pose[first], pose[first + 1], pose[first + 2], pose[first + 3] = x, y, z, w


@inline
def _mix(
    keyframes: Array, starts: tuple[int, int, int, int], factors: tuple[float, float, float, float], column: int
) -> float:
    ends: float = keyframes[starts[0] + column] * factors[0] + keyframes[starts[1] + column] * factors[1]
    return ends + keyframes[starts[2] + column] * factors[2] + keyframes[starts[3] + column] * factors[3]  # type: ignore[no-any-return]


@inline
def _blend_constant(values: Array, track: Record, weight: float, pose: Array) -> None:
    if track.is_rotation:
        _blend_rotation(
            pose, track.target, (values[0] * 1.0, values[1] * 1.0, values[2] * 1.0, values[3] * 1.0), weight
        )
    else:
        for column in range(track.width):
            pose[track.target + column] = pose[track.target + column] * (1.0 - weight) + values[column] * weight


@routine
def sample(clips: PackedClips, clip: int, time: float, weight: float, pose: Array) -> None:
    """Move a flattened pose toward a clip's values at a time: all the way for a weight of 1."""
    keyframes = clips.keyframes
    searched, key, alpha, span = -1, 0, 0.0, 0.0
    for track in clips.tracks[clips.first_tracks[clip] : clips.first_tracks[clip + 1]]:
        if track.keys == 1 and track.interpolation != CUBIC:
            _blend_constant(keyframes[track.values :], track, weight, pose)
            continue
        if track.times != searched:  # Most tracks of a clip share their times.
            times = keyframes[track.times : track.times + track.keys]
            # Keys are float32, so one that is meant for this very time may lie a rounding error after it.
            searched, key = track.times, _key_before(times, time * (1 + 1e-7))
            span = float(times[key + 1]) - times[key] if key + 1 < track.keys else 0.0
            alpha = max(time - times[key], 0.0) / span if span else 0.0
        width = track.width
        if track.interpolation == CUBIC:
            # Hermite's basis, on two values and on the tangents that are stored between them.
            first = track.values + (3 * key + 1) * width
            second = first + 3 * width if span else first
            left = 1.0 - alpha
            starts = first, second, first + width, second - width
            factors = (
                left * left * (1 + 2 * alpha),
                alpha * alpha * (1 + 2 * left),
                alpha * left * left * span,
                -alpha * alpha * left * span,
            )
        else:
            first = track.values + key * width
            second = first + width if span and track.interpolation == LINEAR else first
            starts, factors = (first, second, first, first), (1.0 - alpha, alpha, 0.0, 0.0)
            if track.is_rotation:
                cosine = 0.0
                for column in range(4):
                    cosine += keyframes[first + column] * keyframes[second + column]
                of_first, of_second = _slerp_weights(cosine, alpha)
                factors = of_first, of_second, 0.0, 0.0
        if track.is_rotation:
            rotation = (
                _mix(keyframes, starts, factors, 0),
                _mix(keyframes, starts, factors, 1),
                _mix(keyframes, starts, factors, 2),
                _mix(keyframes, starts, factors, 3),
            )
            _blend_rotation(pose, track.target, rotation, weight)
        else:
            for column in range(width):
                index = track.target + column
                pose[index] = pose[index] * (1.0 - weight) + _mix(keyframes, starts, factors, column) * weight


@kernel
def sample_many(clips: PackedClips, clip: int, times: Array, poses: Array) -> None:
    for frame in range(len(times)):
        sample(clips, clip, times[frame], 1.0, poses[frame])


def sample_poses(clips: PackedClips, clip: int, times: Array) -> Array:
    """The poses (times, rows, 16) of one clip."""
    poses = np.tile(clips.rest, (len(times), 1, 1))
    sample_many(clips, clip, np.ascontiguousarray(times, np.float64), poses.reshape(len(times), -1))
    return poses
