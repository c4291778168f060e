"""The keys of some animation curves, and the slopes that their flags ask for."""

import numpy as np

from regalia.formats.binary import LARGEST
from regalia.formats.fbx import codes
from regalia.formats.fbx.document import Document
from regalia.formats.fbx.ragged import Timelines
from regalia.formats.fbx.records import Record
from regalia.maths.arrays import Array, Bools, Floats, Ints

#: About what one key takes in memory, with its part of a track.
_KEY_BYTES = 32


def _as_floats(numbers: Array) -> Floats:
    """A text file has the bits of these floats, written as integers."""
    with np.errstate(over="ignore", invalid="ignore"):
        return numbers.astype(np.float32) if numbers.dtype.kind == "f" else numbers.astype(np.uint32).view(np.float32)


class Keys(Timelines):
    """Each array has an entry for each key, and describes the curve from that key to the next."""

    def __init__(self, document: Document, rows: Ints) -> None:
        """`rows` are those of some curves among the file's objects. There must be some, and each must have a key."""
        self.document, self._rows, table = document, rows, document.table
        names = "KeyTime", "KeyValueFloat", "KeyAttrRefCount", "KeyAttrFlags", "KeyAttrDataFloat"
        document.reserve_arrays(rows, *names)
        (ticks, counts), (values, value_counts), (runs, run_counts), (flags, flag_counts) = (
            table.arrays(rows, name) for name in names[:4]
        )
        numbers, number_counts = table.arrays(rows, names[4], _as_floats)
        document.reserve(self.record(0), _KEY_BYTES * len(ticks))
        is_uneven = (value_counts != counts) | (flag_counts != run_counts) | (number_counts != 4 * run_counts)
        self._refuse(is_uneven | (run_counts == 0), "the arrays of a curve do not fit together")
        if "f" in (ticks.dtype.kind, runs.dtype.kind, flags.dtype.kind):
            raise self.record(0).damaged("the times and the flags of curves must be whole numbers")
        # Keys in a row may share their flags and their four numbers.
        lengths = runs.astype(np.int64).clip(-1, len(ticks) + 1)
        covered = np.add.reduceat(np.where(lengths < 0, np.inf, lengths), np.cumsum(run_counts) - run_counts)
        self._refuse(covered != counts, "the flags of a curve do not cover its keys")

        super().__init__(ticks / document.ticks, counts)
        with np.errstate(invalid="ignore"):
            self.values = values.astype(float)
        self._refuse(self.spans < 0, "the times of a curve fall", self.owners)
        self._refuse(~(np.abs(self.values) <= LARGEST), "a curve has a value that is absurd or not finite", self.owners)
        self.rises = self.values.take(self.after) - self.values
        self._flags, self._runs = flags.astype(np.int64).repeat(lengths), np.arange(len(lengths)).repeat(lengths)
        self._numbers = numbers.reshape(-1, 4)
        self.is_constant: Bools = self._flags & codes.CONSTANT != 0
        self.is_cubic: Bools = self._flags & (codes.CUBIC | codes.CONSTANT) == codes.CUBIC

    def record(self, curve: int) -> Record:
        return self.document.table.record(int(self._rows[curve]))

    def _refuse(self, is_wrong: Bools, message: str, curves: Ints | None = None) -> None:
        if is_wrong.any():
            raise self.record(int(is_wrong.argmax() if curves is None else curves[is_wrong.argmax()])).damaged(message)

    def has(self, flags: int, keys: Ints) -> Bools:
        """Which of some keys have any of some flags."""
        return np.asarray(self._flags[keys] & flags != 0)

    def _stored(self, keys: Ints) -> Floats:
        """(keys, 3): the slopes at both ends of the span; or else a key's tension, continuity and bias."""
        with np.errstate(invalid="ignore"):
            numbers = self._numbers.take(self._runs[keys], 0)[:, :3].astype(float)
            return np.where(np.abs(numbers) <= LARGEST, numbers, 0)

    def reaches(self, keys: Ints) -> Floats:
        """(keys, 2): how far along its span each of the two handles reaches. A file packs both into one float."""
        reaches = np.full((len(keys), 2), 1 / 3)
        if (chosen := np.flatnonzero(self.has(codes.WEIGHTED, keys))).size:
            keys = keys[chosen]
            packed = self._numbers[self._runs[keys], 2:3].copy().view("<u2")
            is_weighted = np.stack([self.has(codes.WEIGHTED_OUT, keys), self.has(codes.WEIGHTED_NEXT_IN, keys)], 1)
            reaches[chosen] = np.where(is_weighted, np.minimum(packed / 1e4, 1), 1 / 3)
        return reaches

    def handles(self, keys: Ints) -> Floats:
        """(keys, 2): the heights of the two inner control points of each Bézier curve, above its first."""
        if not len(keys):
            return np.zeros((0, 2))
        handles = self.slopes(keys) * self.reaches(keys) * self.spans[keys, None]
        handles[:, 1] = self.rises[keys] - handles[:, 1]
        return handles

    def slopes(self, keys: Ints) -> Floats:
        """(keys, 2): at the start and the end of each span. A file stores only the slopes that someone has set."""
        slopes = self._stored(keys)[:, :2]
        for side, ends in enumerate((keys, self.after[keys])):
            is_cubic, is_tcb = self.is_cubic[ends], self.has(codes.TCB, ends)
            if (chosen := np.flatnonzero(is_cubic & is_tcb)).size:
                slopes[chosen, side] = self._tcb_slopes(ends[chosen], -1 if side else 1)
            if (chosen := np.flatnonzero(is_cubic & ~self.has(codes.TCB | codes.USER, ends))).size:
                slopes[chosen, side] = self._automatic_slopes(ends[chosen], slopes[chosen, side] * (1 - 2 * side))
        plain = keys[~self.is_cubic[keys]]
        slopes[~self.is_cubic[keys]] = (self._chords(plain) * ~self.is_constant[plain])[:, None]
        return slopes

    def _chords(self, keys: Ints) -> Floats:
        return np.asarray(self.rises[keys] / np.where(self.spans[keys] > 0, self.spans[keys], np.inf))

    def _tcb_slopes(self, keys: Ints, side: int) -> Floats:
        """Kochanek and Bartels's, after a key for side 1 and before it for -1."""
        tension, continuity, bias = self._stored(keys).T.clip(-1e3, 1e3)
        is_first, is_last = self.before[keys] == keys, self.spans[keys] == 0
        before = self._chords(self.before[keys]) * ~is_first * (1 + bias) * (1 + side * continuity)
        after = self._chords(keys) * (1 - bias) * (1 - side * continuity)
        return np.asarray((1 - tension) * (before + after) * np.where(is_first | is_last, 1, 0.5))

    def _automatic_slopes(self, keys: Ints, biases: Floats) -> Floats:
        """`biases` are the percentages by which they lean toward the next key. They are stored in place of slopes."""
        earlier, spans = self.before[keys], self.spans[keys]
        is_first, is_last = earlier == keys, spans == 0
        chords, chords_before, spans_before = self._chords(keys), self._chords(earlier), self.spans[earlier]
        through = np.where(is_first | is_last, np.inf, spans_before + spans)
        slopes = (self.rises[earlier] + self.rises[keys]) / through
        # Only a slope that depends on time leans: toward the nearer neighbour, and then by its bias.
        leaning = (slopes + (chords_before * spans + chords * spans_before) / through) / 2
        leaning += np.abs(biases).clip(0, 500) / 100 * (np.where(biases > 0, chords, chords_before) - leaning)
        slopes = np.where(self.has(codes.TIME_INDEPENDENT, keys), slopes, leaning)
        slopes = np.where(is_first, chords, np.where(is_last, chords_before, slopes))

        # Neither handle may pass the value of the key that it points to.
        sign = np.sign(slopes)
        steepest_in = sign * chords_before / np.maximum(self.reaches(earlier)[:, 1], 1e-4)
        steepest_out = sign * chords / np.maximum(self.reaches(keys)[:, 0], 1e-4)
        steepest = np.where(is_first | is_last, 0, np.minimum(steepest_in, steepest_out).clip(0))
        slopes = np.where(self.has(codes.NO_OVERSHOOT, keys), sign * np.minimum(np.abs(slopes), steepest), slopes)
        is_beside_equal = ((chords == 0) & ~is_last) | (chords_before == 0)
        return np.where(self.has(codes.FLAT_BESIDE_EQUAL, keys) & is_beside_equal, 0, slopes)
