"""Removing the keys and the tracks that move no vertex by more than a tolerance."""

import dataclasses
import math

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import COLUMNS, Array, Floats
from regalia.model import Clip, Model, Track
from regalia.model.packing import on_binary_grid, on_integer_grid
from regalia.optimizing.error import Reach
from regalia.simd.jit import inline, kernel

#: The share of the tolerance that each track is allowed at first, since errors add up along a limb; and how many
#: smaller shares are tried before a clip is left as it is.
_FIRST_SHARE, _TRIES = 0.4, 8
#: The share that a track of morph weights is allowed. The bound does not see those.
_MORPH_SHARE = 0.03
#: The furthest that a quaternion moves when it is rounded to 16 bits.
_ROUNDING = 1 / 32767
#: A track with times of its own needs an accessor for them, which is about so many bytes of JSON.
_ACCESSOR_BYTES = 100


def reduced(model: Model, clip: Clip, reach: Reach, tolerance: float) -> Clip:
    """The clip with as few keys as keep its vertices within a tolerance in metres. It starts and ends when it did."""
    curves = [_Curve(model, track, reach.lever(track)) for track in clip.tracks]
    share = _FIRST_SHARE
    for _ in range(_TRIES if curves else 0):
        tracks = (curve.within(tolerance * (_MORPH_SHARE if curve.is_morph else share)) for curve in curves)
        result = _spanning(dataclasses.replace(clip, tracks=tuple(filter(None, tracks))), clip, curves[0])
        if (error := reach.bound(clip, result)) <= tolerance:
            return result
        share *= 0.9 * tolerance / error
    return clip


def _spanning(clip: Clip, original: Clip, first: "_Curve") -> Clip:
    """A clip lasts as long as its keys do, so a track that holds still may have to mark its ends."""
    if clip.tracks and (clip.start, clip.end) == (original.start, original.end):
        return clip
    ends = np.unique(np.array([original.start, original.end], np.float32))
    track = min(clip.tracks, key=lambda each: each.values.size, default=None) or first.held(first.rest)
    before, after = ends[ends < track.times[0]], ends[ends > track.times[-1]]
    values = np.pad(track.values, [(len(before), len(after)), *[(0, 0)] * (track.values.ndim - 1)], "edge")
    if values.ndim == 3:  # A spline stays level outside its own keys.
        values[: len(before) + 1, 0] = values[: len(before), 2] = 0
        values[len(values) - len(after) :, 0] = values[len(values) - len(after) - 1 :, 2] = 0
    longer = dataclasses.replace(track, times=np.concatenate([before, track.times, after]), values=values)
    return dataclasses.replace(clip, tracks=(longer, *(each for each in clip.tracks if each is not track)))


class _Curve:
    """One track, ranked once so that it can be reduced to any tolerance. `lever` is as `Reach` gives it."""

    def __init__(self, model: Model, track: Track, lever: float) -> None:
        self._track, self._lever = track, max(lever, 1e-30)
        self.is_morph, self._is_rotation = track.path == "weights", track.path == "rotation"
        self._keys = keys = np.array(track.keys, float, order="C")
        first = COLUMNS.get(track.path, 0)
        rest = model.nodes[track.node].morph_weights if self.is_morph else model.rest[track.node, first:]
        self.rest = np.array(rest[: keys.shape[1]], float)
        if self._is_rotation:
            self._keys = keys = transforms.continuous(transforms.unit(keys, transforms.IDENTITY))
            self.rest *= np.copysign(1, self.rest @ keys[0])
        # Between its keys, a spline strays by less than its steepest tangent times its longest span.
        is_spline = track.values.ndim == 3
        bulge = transforms.length(track.values[:, ::2]).max() * np.diff(track.times).max(initial=0) if is_spline else 0
        self._from_rest, self._from_first = (transforms.length(keys - each).max() + bulge for each in (self.rest, keys[0]))
        self._errors: Floats | None = None

    def held(self, value: Floats) -> Track:
        """A track of one key."""
        return Track(self._track.node, self._track.path, self._track.times[:1], value[None].astype(np.float32))

    def within(self, metres: float) -> Track | None:
        """None for a track that can go."""
        track, allowed = self._track, metres / self._lever
        if self._from_rest <= allowed:
            return None
        if self._from_first <= allowed:
            return self.held(self._rounded(self._keys[0], allowed))
        if track.interpolation == "CUBICSPLINE":
            return track
        if track.interpolation == "STEP":
            kept = np.append(True, np.diff(self._keys, axis=0).any(1))
        else:
            kept = self._ranked() > allowed
        # Tracks that keep all of their keys share their times, which can outweigh a few keys.
        key_bytes = 8 if self._is_rotation else 4 * self._keys.shape[1]
        if kept.sum() * (key_bytes + 4) + _ACCESSOR_BYTES * (kept.sum() > 2) > len(kept) * key_bytes:
            kept[:] = True
        return dataclasses.replace(track, times=track.times[kept], values=self._rounded(self._keys[kept], allowed))

    def _rounded(self, values: Floats, allowed: float) -> Floats:
        if self._is_rotation:
            return on_integer_grid(values, np.int16) if allowed / 2 > _ROUNDING else values.astype(np.float32)
        return on_binary_grid(values, min(allowed / 2, 1e-3))

    def _ranked(self) -> Floats:
        if self._errors is None:
            self._errors = np.zeros(len(self._keys))
            spans = np.zeros((len(self._keys), 2), np.int64)
            _rank(self._track.times.astype(float), self._keys, self._is_rotation, spans, self._errors)
        return self._errors


@kernel
def _rank(times: Array, keys: Array, is_rotation: bool, spans: Array, errors: Array) -> None:
    """For each key, the error below which the method of Douglas and Peucker keeps it. `spans` is room for a stack."""
    last, waiting = len(times) - 1, 1
    errors[0] = errors[last] = np.inf
    spans[0, 1] = last
    while waiting:
        waiting -= 1
        start, end = spans[waiting, 0], spans[waiting, 1]
        worst, largest = 0, 0.0
        for key in range(start + 1, end):
            error = _deviation(keys, start, end, key, (times[key] - times[start]) / (times[end] - times[start]), is_rotation)
            if error > largest:
                worst, largest = key, error
        if worst:
            errors[worst] = min(largest, errors[start], errors[end])
            spans[waiting, 1] = spans[waiting + 1, 0] = worst
            spans[waiting + 1, 1] = end
            waiting += 2


@inline
def _deviation(keys: Array, start: int, end: int, key: int, alpha: float, is_rotation: bool) -> float:
    """How far a key is from the line between two others.

    Engines turn at an even rate, as glTF asks, or normalize a straight line, as Blender does. The worse one counts.
    """
    if not is_rotation:
        return _distance(keys, start, end, key, 1 - alpha, alpha)
    cosine = 0.0
    for column in range(4):
        cosine += keys[start, column] * keys[end, column]
    if cosine < 0.1:  # Near half a turn, an engine might go the other way round.
        return 2.0 + min(alpha, 1 - alpha)
    angle, length = math.acos(min(cosine, 1 - 1e-12)), math.sqrt(1 - 2 * alpha * (1 - alpha) * (1 - cosine))
    of_start, of_end = math.sin((1 - alpha) * angle) / math.sin(angle), math.sin(alpha * angle) / math.sin(angle)
    straight = _distance(keys, start, end, key, (1 - alpha) / length, alpha / length)
    return max(straight, _distance(keys, start, end, key, of_start, of_end))


@inline
def _distance(keys: Array, start: int, end: int, key: int, of_start: float, of_end: float) -> float:
    total = 0.0
    for column in range(keys.shape[1]):
        total += (keys[start, column] * of_start + keys[end, column] * of_end - keys[key, column]) ** 2
    return math.sqrt(total)
