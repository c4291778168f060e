"""Animation curves: one number over time. All those of a take are held and evaluated together."""

from collections.abc import Sequence

import numpy as np

from regalia.errors import MAX_TICKS
from regalia.formats.fbx import codes
from regalia.formats.fbx.document import Document
from regalia.formats.fbx.keys import Keys
from regalia.formats.fbx.ragged import expanded
from regalia.formats.fbx.records import Record
from regalia.maths.arrays import Bools, Floats, Ints

#: glTF cannot mix steps with slopes in one track, so a step among slopes takes this many seconds.
JUMP = 1e-4
#: Keys that are at most this many frames apart were baked. What lies between them is no one's design.
_BAKED = 1.5
#: A cubic is sampled up to this many times a frame, until straight lines are within this fraction of its range.
_MOST_SAMPLES, _TOLERANCE = 8, 1e-3
#: How a curve goes on beyond its keys. Any other letter holds the value.
_REPEAT, _MIRROR, _KEEP_SLOPE, _REPEAT_RELATIVE = b"RMKA"


def _bezier(controls: Sequence[Floats | float], at: Floats) -> Floats:
    first, second, third, fourth = controls
    rest = 1 - at
    return rest * rest * (rest * first + 3 * at * second) + at * at * (3 * rest * third + at * fourth)


def _extrapolation(record: Record) -> tuple[int, float]:
    """The letter of a mode, and the number of repeats."""
    mode, repeats = record.child("Type"), record.find("Repetition")
    count = repeats.numbers(0, 1, 2**32)[0] if repeats else -1
    letter = ord(mode.text()[0]) if mode.text() else mode.integer()
    is_known = letter in (_REPEAT, _MIRROR, _KEEP_SLOPE, _REPEAT_RELATIVE)
    return (letter, np.inf if count < 0 else count) if is_known and count else (0, 0)


class Curves(Keys):
    def __init__(self, document: Document, rows: Ints) -> None:
        super().__init__(document, rows)
        #: (curves, 2), before the first key and after the last.
        self._modes, self._repeats = np.zeros((2, len(rows), 2))
        for side, name in enumerate(("Pre-Extrapolation", "Post-Extrapolation")):
            for curve in np.flatnonzero(document.table.have(rows, name)).tolist():
                self._modes[curve, side], self._repeats[curve, side] = _extrapolation(self.record(curve).child(name))
        self._ranges = np.maximum.reduceat(self.values, self.firsts) - np.minimum.reduceat(self.values, self.firsts)
        #: Which curves do not keep one value. Slopes can make one bulge between equal keys.
        self.varies: Bools = self._ranges > 0
        level = np.flatnonzero(self.is_cubic & ~self.varies[self.owners])
        self.varies[self.owners[level[np.abs(self.handles(level)).max(1) > 1e-9]]] = True
        self.is_endless: Bools = self._modes.any(1) & self.varies

    def at(self, times: Floats) -> Floats:
        """(times, curves), for rising times."""
        values = self._evaluated(*self.locate(times))
        if (endless := np.flatnonzero(self.is_endless)).size:
            folded, offsets = self._folded(endless, times)
            values[:, endless] = (self._evaluated(*self.locate_each(endless[:, None], folded)) + offsets).T
        return values

    def _evaluated(self, keys: Ints, fractions: Floats) -> Floats:
        values = self.values.take(keys)
        between = np.nonzero((fractions > 0) & self.varies[self.owners].take(keys))
        keys, fractions = keys[between], fractions[between]
        rises = self.rises[keys]
        gains = rises * np.where(self.is_constant[keys], self.has(codes.HOLDS_NEXT, keys), fractions)
        if (cubic := np.flatnonzero(self.is_cubic[keys])).size:
            keys, fractions = keys[cubic], fractions[cubic]
            if (weighted := np.flatnonzero(self.has(codes.WEIGHTED, keys))).size:
                fractions[weighted] = self._parameters(keys[weighted], fractions[weighted])
            gains[cubic] = _bezier((0, *self.handles(keys).T, rises[cubic]), fractions)
        values[between] += gains
        return values

    def _parameters(self, keys: Ints, fractions: Floats) -> Floats:
        """Where Bézier curves with weighted handles have gone these fractions of their time, by bisection."""
        outgoing, incoming = self.reaches(keys).T
        controls = 0, outgoing, 1 - incoming, 1
        found = np.full(len(keys), 0.5)
        for step in 0.5 ** np.arange(2, 30):
            found += np.where(_bezier(controls, found) < fractions, step, -step)
        return found

    def _folded(self, curves: Ints, times: Floats) -> tuple[Floats, Floats]:
        """(curves, times): the time within its keys that each curve repeats, and what it adds to the value there."""
        firsts, lasts = self.firsts[curves], self.lasts[curves]
        starts, ends = self.times[firsts, None], self.times[lasts, None]
        is_after = times > ends
        beyond = np.maximum(np.maximum(starts - times, times - ends), 0)
        modes, repeats = (
            np.where(is_after, each[curves, 1:], each[curves, :1]) for each in (self._modes, self._repeats)
        )
        periods = np.maximum(ends - starts, 1e-9)
        laps = np.minimum(beyond / periods, repeats).round(9)
        whole = np.minimum(np.floor(laps), repeats - 1)
        runs_back = (modes == _MIRROR) & (whole % 2 == 0)
        phases = np.where(is_after != runs_back, laps - whole, 1 - (laps - whole))
        is_repeated = (beyond > 0) & (modes > 0) & (modes != _KEEP_SLOPE)
        slopes = np.where(is_after, self.slopes(self.before[lasts])[:, 1:], -self.slopes(firsts)[:, :1])
        gains = (self.values[lasts] - self.values[firsts])[:, None] * np.where(is_after, 1, -1)
        offsets = np.select(
            [modes == _KEEP_SLOPE, is_repeated & (modes == _REPEAT_RELATIVE)], [slopes * beyond, gains * (whole + 1)]
        )
        return np.where(is_repeated, starts + phases * periods, times), offsets

    def sample_times(self, start: float, end: float) -> tuple[Ints, Floats]:
        """The times within a span between which straight lines follow the curves, each with the curve that needs it.

        Those are its keys, both sides of its steps, and the frames between keys that were not baked.
        """
        rate, varies = self.document.frame_rate, self.varies[self.owners]
        is_sparse = self.spans * rate > _BAKED
        sloped, endless = np.flatnonzero(varies & is_sparse & ~self.is_constant), np.flatnonzero(self.is_endless)
        owners = np.concatenate([self.owners[sloped], endless])
        rates = rate * np.concatenate([self._samples_a_frame(sloped), np.ones(len(endless))])
        starts = np.concatenate([self.times[sloped].clip(start), np.full(len(endless), start)])
        ends = np.concatenate([self.times[self.after[sloped]].clip(None, end), np.full(len(endless), end)])
        firsts = np.floor(starts * rates + 0.01) + 1
        counts = (np.ceil(ends * rates - 0.01) - firsts).clip(0)
        if ((ends - starts) * rate).max(initial=0) > MAX_TICKS:
            raise self.document.over_limit(self.record(int(owners[np.argmax(counts)])), "a million frames in a take")
        self.document.reserve(self.record(0), 32 * int(counts.sum()))
        spans, steps = expanded(counts.astype(np.int64))

        jumps = np.flatnonzero((self.rises != 0) & (self.is_constant | (self.spans == 0)))
        is_early = self.has(codes.HOLDS_NEXT, jumps) & (self.spans[jumps] > 0)
        sides = np.where(is_early, self.times[jumps] + JUMP, self.times[self.after[jumps]] - JUMP)
        curves = np.concatenate([self.owners[varies], self.owners[jumps], owners[spans]])
        times = np.concatenate([self.times[varies], sides, (firsts[spans] + steps) / rates[spans]])
        is_inside = (start <= times) & (times <= end)
        return curves[is_inside], times[is_inside]

    def _samples_a_frame(self, keys: Ints) -> Floats:
        """A power of two for each span. A chord of a cubic strays by at most an eighth of its second derivative."""
        (second, third), fourth = self.handles(keys).T, self.rises[keys]
        bends = 6 * np.maximum(np.abs(third - 2 * second), np.abs(fourth - 2 * third + second))
        allowed = _TOLERANCE * np.maximum(self._ranges[self.owners[keys]], 1e-3)
        wanted = np.sqrt(bends / 8 / allowed) / (self.spans[keys] * self.document.frame_rate)
        wanted[self.has(codes.WEIGHTED, keys) & self.is_cubic[keys]] = _MOST_SAMPLES
        return np.asarray(2 ** np.ceil(np.log2(wanted.clip(1, _MOST_SAMPLES))))
