"""Animation curves: one number over time. All those of a take are held and evaluated together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regalia.errors import MAX_TICKS
from regalia.formats.binary import LARGEST
from regalia.formats.fbx import codes
from regalia.formats.fbx.document import Document
from regalia.formats.fbx.ragged import Timelines, expanded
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
_ARRAYS = ("KeyTime", "KeyValueFloat", "KeyAttrRefCount", "KeyAttrFlags", "KeyAttrDataFloat")
_NOTHING = np.zeros(0, np.int32)


def _bezier(controls: Sequence[Floats | float], at: Floats) -> Floats:
    first, second, third, fourth = controls
    rest = 1 - at
    return rest * rest * (rest * first + 3 * at * second) + at * at * (3 * rest * third + at * fourth)


class Curve(NamedTuple):
    """As the file has it. Keys in a row may share their flags and their four numbers, and are then a *run*."""

    record: Record
    ticks: Ints
    values: Floats
    run_lengths: Ints
    flags: Ints
    numbers: Floats


def read_curve(record: Record) -> Curve | None:
    """None if it has no keys."""
    arrays = record.arrays()
    ticks, values, lengths, flags, numbers = (arrays.get(name, _NOTHING) for name in _ARRAYS)
    if not len(lengths):
        lengths, flags, numbers = np.array([len(ticks)]), np.array([codes.LINEAR]), np.zeros(4, np.float32)
    is_whole = "f" not in (ticks.dtype.kind, lengths.dtype.kind, flags.dtype.kind)
    if not is_whole or len(values) != len(ticks) or len(flags) != len(lengths) or len(numbers) != 4 * len(lengths):
        raise record.damaged(f"the arrays of a curve of {len(ticks):,} keys do not fit together")
    if numbers.dtype.kind != "f":  # A text file has the bits of these floats, written as integers.
        numbers = numbers.astype(np.uint32).view(np.float32)
    return Curve(record, ticks, values, lengths, flags, numbers) if len(ticks) else None


def _extrapolation(curve: Record, name: str) -> tuple[int, float]:
    """The letter of a mode, and the number of repeats."""
    if not (record := curve.find(name)):
        return 0, 0
    mode, repeats = record.child("Type"), record.find("Repetition")
    count = repeats.numbers(0, 1, 2**32)[0] if repeats else -1
    letter = ord(mode.text()[0]) if mode.text() else mode.integer()
    is_known = letter in (_REPEAT, _MIRROR, _KEEP_SLOPE, _REPEAT_RELATIVE)
    return (letter, np.inf if count < 0 else count) if is_known and count else (0, 0)


class Curves(Timelines):
    """Each array has an entry for each key, and describes the curve from that key to the next."""

    def __init__(self, document: Document, curves: Sequence[Curve]) -> None:
        """There must be some."""
        records, ticks, values, runs, flags, data = zip(*curves, strict=True)
        self._document, self._records = document, records
        counts = np.array([len(each) for each in ticks])
        super().__init__(np.concatenate(ticks) / document.ticks, counts)
        self._refuse(self.spans < 0, "the times of a curve fall")
        lengths = np.concatenate(runs, dtype=np.int64).clip(-1, len(self.times) + 1)
        run_owners, _ = expanded(np.array([len(each) for each in runs]))
        covered = np.bincount(run_owners, np.where(lengths < 0, np.inf, lengths))
        self._refuse((covered != counts)[self.owners], "the flags of a curve do not cover its keys")
        with np.errstate(invalid="ignore", over="ignore"):
            self.values = np.concatenate(values).astype(float)
            numbers = np.concatenate(data).astype(np.float32).reshape(-1, 4).repeat(lengths, 0)
            slopes = np.nan_to_num(numbers[:, :2].astype(float)).clip(-LARGEST, LARGEST)
        self._refuse(~(np.abs(self.values) <= LARGEST), "a curve has a value that is not finite, or absurdly large")
        self._flags = np.concatenate(flags, dtype=np.int64).repeat(lengths)
        self._is_constant = self._has(codes.CONSTANT)
        self._is_cubic = self._has(codes.CUBIC) & ~self._is_constant
        self._rises = self.values[self.after] - self.values
        # How far along its span each of the two handles reaches, packed as two 16-bit numbers.
        packed = np.ascontiguousarray(numbers[:, 2:3]).view("<u2")
        is_weighted = np.stack([self._has(codes.WEIGHTED_OUT), self._has(codes.WEIGHTED_NEXT_IN)], 1)
        self._reaches = np.where(is_weighted, np.minimum(packed / 1e4, 1), 1 / 3)
        self._is_weighted = is_weighted.any(1) & self._is_cubic
        self._slopes = self._solved_slopes(slopes)
        #: The heights (keys, 2) of the two inner control points of each Bézier curve, above its first.
        self._handles = self._slopes * self._reaches * self.spans[:, None] * [1, -1] + self._rises[:, None] * [0, 1]
        #: (curves, 2), before the first key and after the last.
        self._modes, self._repeats = np.array(
            [(_extrapolation(each, "Pre-Extrapolation"), _extrapolation(each, "Post-Extrapolation")) for each in records]
        ).transpose(2, 0, 1)
        self._ranges = np.maximum.reduceat(self.values, self.firsts) - np.minimum.reduceat(self.values, self.firsts)
        has_bulge = self._is_cubic & self._handles.any(1)
        #: Which curves do not keep one value.
        self.varies: Bools = (self._ranges > 0) | np.logical_or.reduceat(has_bulge, self.firsts)
        self.is_endless: Bools = self._modes.any(1) & self.varies

    def _refuse(self, keys: Bools, message: str) -> None:
        if keys.any():
            raise self._records[self.owners[np.argmax(keys)]].damaged(message)

    def _has(self, flag: int) -> Bools:
        return np.asarray(self._flags & flag != 0)

    def _solved_slopes(self, stored: Floats) -> Floats:
        """(keys, 2): at the start and the end of each span. A file stores only the slopes that someone has set."""
        chords = self._rises / np.where(self.spans > 0, self.spans, np.inf)
        is_first, is_last = self.before == np.arange(len(chords)), self.spans == 0
        chords_before, spans_before = chords[self.before], self.spans[self.before] * ~is_first
        through = np.where(is_first | is_last, np.inf, spans_before + self.spans)
        automatic = (self.values[self.after] - self.values[self.before]) / through
        blended = (chords_before * self.spans + chords * spans_before) / through
        automatic = np.where(self._has(codes.TIME_INDEPENDENT), automatic, (automatic + blended) / 2)
        automatic = np.where(is_first, chords, np.where(is_last, chords_before, automatic))

        # Neither handle may pass the value of the key that it points to.
        sign = np.sign(automatic)
        steepest_in = sign * chords_before / np.maximum(self._reaches[self.before, 1], 1e-4)
        steepest_out = sign * chords / np.maximum(self._reaches[:, 0], 1e-4)
        steepest = np.where(is_first | is_last, 0, np.minimum(steepest_in, steepest_out))
        automatic = np.where(self._has(codes.NO_OVERSHOOT), sign * np.abs(automatic).clip(0, steepest.clip(0)), automatic)
        is_beside_equal = ((chords == 0) & ~is_last) | (chords_before == 0)
        automatic[self._has(codes.FLAT_BESIDE_EQUAL) & is_beside_equal] = 0

        is_automatic = self._is_cubic & ~self._has(codes.USER | codes.TCB)
        outgoing = np.where(is_automatic, automatic, stored[:, 0])
        incoming = np.where(is_automatic[self.after], automatic[self.after], stored[:, 1])
        return np.where(self._is_cubic[:, None], np.stack([outgoing, incoming], 1), (chords * ~self._is_constant)[:, None])

    def at(self, times: Floats) -> Floats:
        """(times, curves)."""
        curves = np.arange(len(self.firsts))[:, None]
        if not self.is_endless.any():
            return self._within(curves, times).T
        folded, offsets = self._folded(times)
        return (self._within(curves, folded) + offsets).T

    def _within(self, curves: Ints, times: Floats) -> Floats:
        keys, fractions = self.locate(curves, times)
        values = self.values[keys]
        between = np.nonzero(fractions)
        keys, fractions = keys[between], fractions[between]
        if (weighted := np.flatnonzero(self._is_weighted[keys])).size:
            fractions[weighted] = self._parameters(keys[weighted], fractions[weighted])
        rises = self._rises[keys]
        held = rises * self._has(codes.HOLDS_NEXT)[keys]
        curved = _bezier((0, *self._handles[keys].T, rises), fractions)
        values[between] += np.select([self._is_constant[keys], self._is_cubic[keys]], [held, curved], rises * fractions)
        return values

    def _parameters(self, keys: Ints, fractions: Floats) -> Floats:
        """Where Bézier curves with weighted handles have gone these fractions of their time, by bisection."""
        controls = 0, self._reaches[keys, 0], 1 - self._reaches[keys, 1], 1
        found = np.full(len(keys), 0.5)
        for step in 0.5 ** np.arange(2, 30):
            found += np.where(_bezier(controls, found) < fractions, step, -step)
        return found

    def _folded(self, times: Floats) -> tuple[Floats, Floats]:
        """(curves, times): the time within its keys that each curve repeats, and what it adds to the value there."""
        starts, ends = self.times[self.firsts, None], self.times[self.lasts, None]
        is_after = times > ends
        beyond = np.maximum(np.maximum(starts - times, times - ends), 0)
        modes, repeats = (np.where(is_after, each[:, 1:], each[:, :1]) for each in (self._modes, self._repeats))
        periods = np.maximum(ends - starts, 1e-9)
        laps = np.minimum(beyond / periods, repeats).round(9)
        whole = np.minimum(np.floor(laps), repeats - 1)
        runs_back = (modes == _MIRROR) & (whole % 2 == 0)
        phases = np.where(is_after != runs_back, laps - whole, 1 - (laps - whole))
        is_repeated = (beyond > 0) & (modes > 0) & (modes != _KEEP_SLOPE)
        slopes = np.where(is_after, self._slopes[self.before[self.lasts], 1:], -self._slopes[self.firsts, :1])
        gains = (self.values[self.lasts] - self.values[self.firsts])[:, None] * np.where(is_after, 1, -1)
        offsets = np.select(
            [modes == _KEEP_SLOPE, is_repeated & (modes == _REPEAT_RELATIVE)], [slopes * beyond, gains * (whole + 1)]
        )
        return np.where(is_repeated, starts + phases * periods, times), offsets

    def sample_times(self, start: float, end: float) -> tuple[Ints, Floats]:
        """The times within a span between which straight lines follow the curves, each with the curve that needs it.

        Those are its keys, both sides of its steps, and the frames between keys that were not baked.
        """
        rate, varies = self._document.frame_rate, self.varies[self.owners]
        is_sparse = self.spans * rate > _BAKED
        sloped, endless = np.flatnonzero(varies & is_sparse & ~self._is_constant), np.flatnonzero(self.is_endless)
        owners = np.concatenate([self.owners[sloped], endless])
        rates = rate * np.concatenate([self._samples_a_frame(sloped), np.ones(len(endless))])
        starts = np.concatenate([self.times[sloped].clip(start), np.full(len(endless), start)])
        ends = np.concatenate([self.times[self.after[sloped]].clip(None, end), np.full(len(endless), end)])
        firsts = np.floor(starts * rates + 0.01) + 1
        counts = (np.ceil(ends * rates - 0.01) - firsts).clip(0)
        if ((ends - starts) * rate).max(initial=0) > MAX_TICKS:
            raise self._document.over_limit(self._records[owners[np.argmax(counts)]], "a million frames in a take")
        self._document.reserve(self._records[0], 32 * int(counts.sum()))
        spans, steps = expanded(counts.astype(np.int64))

        jumps = np.flatnonzero(self._rises.astype(bool) & (self._is_constant | (self.spans == 0)))
        is_early = self._has(codes.HOLDS_NEXT)[jumps] & (self.spans[jumps] > 0)
        sides = np.where(is_early, self.times[jumps] + JUMP, self.times[self.after[jumps]] - JUMP)
        curves = np.concatenate([self.owners[varies], self.owners[jumps], owners[spans]])
        times = np.concatenate([self.times[varies], sides, (firsts[spans] + steps) / rates[spans]])
        is_inside = (start <= times) & (times <= end)
        return curves[is_inside], times[is_inside]

    def _samples_a_frame(self, keys: Ints) -> Floats:
        """A power of two for each span. A chord of a cubic strays by at most an eighth of its second derivative."""
        (second, third), fourth = self._handles[keys].T, self._rises[keys]
        bends = 6 * np.maximum(np.abs(third - 2 * second), np.abs(fourth - 2 * third + second))
        allowed = _TOLERANCE * np.maximum(self._ranges[self.owners[keys]], 1e-3)
        wanted = np.sqrt(bends / 8 / allowed) / (self.spans[keys] * self._document.frame_rate)
        wanted[self._is_weighted[keys]] = _MOST_SAMPLES
        return np.asarray(2 ** np.ceil(np.log2(wanted.clip(1, _MOST_SAMPLES))))
