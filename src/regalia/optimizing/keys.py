"""Removing the keys and the tracks that move no vertex by more than a tolerance."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from regalia.fitting.poses import clip_poses
from regalia.maths import transforms
from regalia.maths.arrays import COLUMNS, ROTATION, SCALE, Floats
from regalia.model import Clip, Model, Track
from regalia.model.packing import on_binary_grid, on_integer_grid
from regalia.optimizing.error import Reach
from regalia.optimizing.thinning import Thinning

#: The share of the tolerance that each track is allowed at first. Errors add up along a limb, except those of
#: translations, which the next joint makes up for. The bound does not see morph weights, so their share is slight.
_SHARES = {"translation": 0.9, "rotation": 0.7, "scale": 0.7, "weights": 0.03}
#: How often the shares are lowered above the vertices that stray too far, before a clip is left as it is.
_TRIES = 20
#: The furthest that a quaternion moves when it is rounded to 16 bits.
_ROUNDING = 1 / 32767


def reduced(model: Model, clip: Clip, reach: Reach, tolerance: float) -> Clip:
    """The clip with as few keys as keep its vertices within a tolerance in metres. It starts and ends when it did."""
    tracks = sorted(clip.tracks, key=lambda track: track.node)  # Parents first.
    curves = [_Curve(model, track, reach.lever(track)) for track in tracks]
    to_children, allowed = _to_children(model, clip, curves), np.full(len(model.nodes), tolerance)
    for _ in range(_TRIES if curves else 0):
        fewer = tuple(_within(model, curves, allowed, to_children))
        result = _spanning(dataclasses.replace(clip, tracks=fewer), clip, curves[0])
        errors = reach.bounds(clip, result)
        if not (is_over := errors > tolerance).any():
            return result
        allowed[is_over] *= np.clip(tolerance / errors[is_over], 0.5, 0.85)
    return clip


def _to_children(model: Model, clip: Clip, curves: list["_Curve"]) -> dict[int, Floats]:
    """For each node that slides, as its parent does at the same times: (keys, 3, 3), into that parent's own space."""
    sliding = {each.track.node: each.track.times for each in curves if each.slides}
    poses, matrices = dict[bytes, Floats](), dict[int, Floats]()
    for node, times in sliding.items():
        if np.array_equal(times, sliding.get(parent := model.nodes[node].parent, ())):
            if times.tobytes() not in poses:
                poses[times.tobytes()] = clip_poses(model, [clip], [times])[0]
            rows = poses[times.tobytes()][:, parent]
            scales = rows[:, SCALE : SCALE + 3, None]
            inverse = transforms.to_matrix(rows[:, ROTATION:SCALE]).swapaxes(1, 2)
            matrices[node] = inverse / np.where(np.abs(scales) > 1e-3, scales, np.inf)
    return matrices


def _within(
    model: Model, curves: list["_Curve"], allowed: Floats, to_children: Mapping[int, Floats]
) -> Iterator[Track]:
    """`allowed` are the metres that each node's tracks take their shares of."""
    thinnings: dict[bytes, Thinning] = {}
    #: By node: where each of its keys is, from where it should be.
    misses: dict[int, Floats] = {}
    for curve in curves:
        node, times, keys = curve.track.node, curve.track.times, curve.keys
        if curve.slides and node in to_children:
            keys = keys - (to_children[node] @ misses[model.nodes[node].parent][..., None])[..., 0]
        track = curve.within(keys, allowed[node] * _SHARES[curve.track.path], thinnings)
        if curve.slides:
            kept = track or curve.held(curve.rest)
            misses[node] = np.stack([np.interp(times, kept.times, each) for each in kept.values.T], 1) - keys
        if track:
            yield track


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
    """One track, which can be reduced to any tolerance. `lever` is as `Reach` gives it."""

    def __init__(self, model: Model, track: Track, lever: float) -> None:
        self.track, self._lever, self._is_rotation = track, max(lever, 1e-30), track.path == "rotation"
        self.keys = np.array(track.keys, float, order="C")
        is_morph, first = track.path == "weights", COLUMNS.get(track.path, 0)
        rest = model.nodes[track.node].morph_weights if is_morph else model.rest[track.node, first:]
        self.rest = np.array(rest[: self.keys.shape[1]], float)
        if self._is_rotation:
            self.keys = transforms.continuous(transforms.unit(self.keys, transforms.IDENTITY))
            self.rest *= np.copysign(1, self.rest @ self.keys[0])
        #: Whether it is a translation with keys to spare, which can make up for the error of its parent's.
        self.slides = track.path == "translation" and track.interpolation == "LINEAR" and len(self.keys) > 2
        # Between its keys, a spline strays by less than its steepest tangent times its longest span.
        steepest = transforms.length(track.values[:, ::2]).max() if track.values.ndim == 3 else 0
        self._bulge = steepest and steepest * np.diff(track.times).max(initial=0)
        self._spread = self._spread_of(self.keys)

    def _spread_of(self, keys: Floats) -> tuple[float, Floats, float]:
        """How far keys are from the rest value at most; their middle; and how far they are from that."""
        middle = (keys.min(0) + keys.max(0)) / 2
        middle = transforms.unit(middle, transforms.IDENTITY) if self._is_rotation else middle
        from_rest, from_middle = transforms.length(keys[:, None] - [self.rest, middle]).max(0) + self._bulge
        return from_rest, middle, from_middle

    def held(self, value: Floats) -> Track:
        """A track of one key."""
        return Track(self.track.node, self.track.path, self.track.times[:1], value[None].astype(np.float32))

    def within(self, keys: Floats, metres: float, thinnings: dict[bytes, Thinning]) -> Track | None:
        """A track that is near some keys at its own times; None if the rest value is. `thinnings` are by times."""
        track, allowed = self.track, metres / self._lever
        from_rest, middle, from_middle = self._spread if keys is self.keys else self._spread_of(keys)
        if from_rest <= allowed:
            return None
        if from_middle <= allowed:
            return self.held(self._rounded(middle, allowed))
        if track.interpolation == "CUBICSPLINE":
            return track
        if track.interpolation == "STEP":
            kept = np.append(True, np.diff(keys, axis=0).any(1))
        else:
            times = track.times.tobytes()
            thinning = thinnings.get(times) or thinnings.setdefault(times, Thinning(track.times))
            kept = thinning.kept(keys, self._is_rotation, allowed)
        return Track(track.node, track.path, track.times[kept], self._rounded(keys[kept], allowed), track.interpolation)

    def _rounded(self, values: Floats, allowed: float) -> Floats:
        if self._is_rotation:
            return on_integer_grid(values, np.int16) if allowed > _ROUNDING else values.astype(np.float32)
        return on_binary_grid(values, min(allowed / 4, 1e-3))
