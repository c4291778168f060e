"""Tracks as FBX's curves, which hold one number each, and rotations as Euler angles.

Straight lines between Euler angles stray from the arcs between quaternions, by centimetres in a fast swing. So each key
gets the arc's own slopes, and a span that still strays is halved. Whatever is not straight also gets a key on every
frame, for importers that take each key for a corner.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regalia.errors import RegaliaError
from regalia.formats.fbx import codes, rotations
from regalia.formats.fbx.ragged import Timelines, expanded
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Track

#: A time this many frames from a whole frame is that frame, rounded to float32.
ON_FRAME = 1e-3
#: In radians: a tenth of a millimetre at the end of a metre.
_TOLERANCE = 1e-4
_MOST_HALVINGS = 10
_MOST_KEYS = 10_000_000
#: Slopes are measured over this fraction of a span.
_NUDGE = 1e-4
#: Beside gimbal lock, slopes are noise. Those that bend a span by more degrees than this give way to a straight line.
_WILD = 45
_SMOOTH = codes.CUBIC | codes.USER | codes.BROKEN


class Fitted(NamedTuple):
    """The curves of one track, which share their times."""

    #: int64 (keys,), in FBX's unit of time.
    ticks: Ints
    #: (keys, curves); and (keys, curves, 2), the slopes at both ends of the span that follows, in units a second.
    values: Floats
    slopes: Floats
    flags: int


class _Spans(NamedTuple):
    """Parts of the spans between the keys of tracks: the key that each follows, and its ends as fractions."""

    keys: Ints
    starts: Floats
    ends: Floats

    def where(self, is_chosen: Bools) -> "_Spans":
        return _Spans(self.keys[is_chosen], self.starts[is_chosen], self.ends[is_chosen])

    def fractions(self, alpha: float) -> Floats:
        return self.starts + alpha * (self.ends - self.starts)


def snapped(seconds: Floats, rate: float) -> Floats:
    frames = np.asarray(seconds, float) * rate
    return np.asarray(np.where(np.abs(frames - frames.round()) < ON_FRAME, frames.round(), frames) / rate)


def fitted(tracks: Sequence[Track], rate: float, orders: Ints) -> Iterator[Fitted]:
    """For some tracks of one width. `orders` gives the order of rotation of each one's node."""
    source = _Tracks(tracks, rate, orders)
    spans = source.on_frames()
    if source.is_rotation:
        spans = source.refined(spans)
    owners = source.owners[spans.keys]
    values = source.values(spans, 0)
    if source.is_rotation:
        values = rotations.continuous_euler(values, source.orders[spans.keys], np.diff(owners, prepend=-1) != 0)
    lengths = source.spans[spans.keys] * (spans.ends - spans.starts)
    slopes = np.stack(source.shape(spans, values)[1:], -1) / np.where(lengths > 0, lengths, np.inf)[:, None, None]
    ticks = np.rint((source.times[spans.keys] + source.spans[spans.keys] * spans.starts) * codes.TICKS).astype("<i8")
    kept = np.flatnonzero(np.append((np.diff(ticks) > 0) | (np.diff(owners) > 0), True))
    for track, own in zip(tracks, np.split(kept, np.searchsorted(owners[kept], range(1, len(tracks)))), strict=True):
        is_straight = track.interpolation == "LINEAR" and not source.is_rotation
        flags = codes.CONSTANT if track.interpolation == "STEP" else codes.LINEAR if is_straight else _SMOOTH
        yield Fitted(ticks[own], values[own], slopes[own] * (flags == _SMOOTH), flags)


class _Tracks(Timelines):
    """Each array has an entry for each key."""

    def __init__(self, tracks: Sequence[Track], rate: float, orders: Ints) -> None:
        counts = np.array([len(track.times) for track in tracks])
        super().__init__(snapped(np.concatenate([track.times for track in tracks]), rate), counts)
        self.is_rotation, self.orders, self._rate = tracks[0].path == "rotation", orders[self.owners], rate
        self._is_step, self._is_spline = (
            np.array([track.interpolation == kind for track in tracks])[self.owners] for kind in ("STEP", "CUBICSPLINE")
        )
        self._values = np.concatenate([track.keys for track in tracks]).astype(float)
        self._incoming, self._outgoing = np.zeros((2, *self._values.shape))
        if splines := [track.values for track in tracks if track.values.ndim == 3]:
            self._incoming[self._is_spline], _, self._outgoing[self._is_spline] = np.concatenate(splines).swapaxes(0, 1)

    def _at(self, keys: Ints, fractions: Floats) -> Floats:
        """As glTF interpolates."""
        first, second = self._values[keys], self._values[self.after[keys]]
        alphas = (fractions * ~self._is_step[keys])[:, None]
        if self.is_rotation:
            start, end = (transforms.unit(each, transforms.IDENTITY) for each in (first, second))
            values = transforms.multiply(start, rotations.part_of(rotations.between(start, end), alphas))
        else:
            values = first + (second - first) * alphas
        if (curved := self._is_spline[keys]).any():
            keys, seconds = keys[curved], self.spans[keys[curved], None]
            slopes = self._outgoing[keys] * seconds, self._incoming[self.after[keys]] * seconds
            values[curved] = first[curved] + _hermite((second - first)[curved], *slopes, alphas[curved])
        return transforms.unit(values, transforms.IDENTITY) if self.is_rotation else values

    def values(self, spans: _Spans, alpha: float, near: Floats | None = None) -> Floats:
        """What the curves must be at some fraction of each span. Of equal angles, those nearest to some others."""
        values = self._at(spans.keys, spans.fractions(alpha))
        if not self.is_rotation:
            return values
        angles = rotations.to_euler(values, self.orders[spans.keys])
        return angles if near is None else rotations.nearest_euler(angles, self.orders[spans.keys], near)

    def shape(self, spans: _Spans, starts: Floats) -> tuple[Floats, Floats, Floats]:
        """Given the values at their starts: the rise of each span, and its slopes at both ends, in units a span."""
        ends = self.values(spans, 1, starts)
        rises = ends - starts
        outgoing = (self.values(spans, _NUDGE, starts) - starts) / _NUDGE
        incoming = (ends - self.values(spans, 1 - _NUDGE, ends)) / _NUDGE
        if self.is_rotation:
            is_wild = np.maximum(np.abs(outgoing - rises), np.abs(incoming - rises)).max(1) > _WILD
            outgoing[is_wild] = incoming[is_wild] = rises[is_wild]
        return rises, outgoing, incoming

    def on_frames(self) -> _Spans:
        """Every span, those that are not straight cut at each frame. A track's last key has one of no length."""
        moves = (self._values != self._values[self.after]).any(1) & (self.is_rotation | self._is_step)
        firsts = np.floor(self.times * self._rate + 0.01)
        inner = np.ceil(self.times[self.after] * self._rate - 0.01) - firsts - 1
        counts = 1 + (inner.clip(0) * (moves | self._is_spline)).astype(np.int64)
        if counts.sum() > _MOST_KEYS:
            raise RegaliaError("with keys on every frame, a clip is over the limit of 10 million. Leave it out.")
        keys, steps = expanded(counts)
        offsets = np.where(steps > 0, (firsts[keys] + steps) / self._rate - self.times[keys], 0)
        return _between(keys, offsets / np.maximum(self.spans[keys], 1e-12))

    def refined(self, spans: _Spans) -> _Spans:
        """The same, with spans halved until their curves keep to the arcs."""
        keys, starts = [spans.keys], [spans.starts]
        is_moving = (self._values != self._values[self.after]).any(1) | self._is_spline
        pending = spans.where((is_moving & ~self._is_step & (self.spans > 0))[spans.keys])
        for _ in range(_MOST_HALVINGS):
            if not len(pending.keys):
                break
            strays = self._errors(pending) > _TOLERANCE
            own, first, last = pending.where(strays)
            keys.append(own)
            starts.append(middle := (first + last) / 2)
            pending = _Spans(np.tile(own, 2), np.append(first, middle), np.append(middle, last))
        every_key, every_start = np.concatenate(keys), np.concatenate(starts)
        order = np.lexsort((every_start, every_key))
        return _between(every_key[order], every_start[order])

    def _errors(self, spans: _Spans) -> Floats:
        starts = self.values(spans, 0)
        shape, errors = self.shape(spans, starts), []
        for alpha in (0.3, 0.7):
            drawn = rotations.from_euler(starts + _hermite(*shape, alpha), self.orders[spans.keys])
            errors.append(transforms.rotation_angle(drawn, self._at(spans.keys, spans.fractions(alpha))))
        return np.maximum(*errors)


def _between(keys: Ints, starts: Floats) -> _Spans:
    """Spans that start at these fractions, which are in order, and each end where the next starts."""
    return _Spans(keys, starts, np.where(np.diff(keys, append=-1) == 0, np.roll(starts, -1), 1))


def _hermite(rise: Floats, outgoing: Floats, incoming: Floats, alpha: Floats | float) -> Floats:
    return alpha * (alpha * (3 - 2 * alpha) * rise + (1 - alpha) * ((1 - alpha) * outgoing - alpha * incoming))
