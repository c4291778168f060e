"""Many lists of different lengths in one array, so that NumPy works on all of them at once."""

import numpy as np
from numpy.typing import ArrayLike

from regalia.maths.arrays import Array, Floats, Ints


def expanded(counts: Ints) -> tuple[Ints, Ints]:
    """For each item of lists of these lengths: its list, and its position in that."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def _paired(owners: ArrayLike, times: ArrayLike) -> Array:
    """NumPy orders complex numbers by their real part and then their imaginary one, which is the order wanted."""
    pairs = np.empty(np.broadcast_shapes(np.shape(owners), np.shape(times)), complex)
    pairs.real, pairs.imag = owners, times
    return pairs


class Timelines:
    """The times of the keys of many curves, one curve after another. Each has a key, and its times do not fall."""

    def __init__(self, times: Floats, counts: Ints) -> None:
        self.times = times
        #: Each key's curve.
        self.owners = np.repeat(np.arange(len(counts)), counts)
        #: Each curve's first key and its last.
        self.lasts = np.cumsum(counts) - 1
        self.firsts = self.lasts + 1 - counts
        #: Each key's neighbours in its curve. One at an end is its own neighbour.
        self.before, self.after = np.arange(-1, len(times) - 1), np.arange(1, len(times) + 1)
        self.before[self.firsts], self.after[self.lasts] = self.firsts, self.lasts
        #: The time from each key to the next.
        self.spans = times[self.after] - times

    def locate(self, times: Floats) -> tuple[Ints, Floats]:
        """(times, curves), for rising times: the key at or before each, or else the first, and how far to the next."""
        count = len(self.firsts)
        cells = np.searchsorted(times, self.times) * count + self.owners
        passed = np.bincount(cells, minlength=(len(times) + 1) * count).reshape(-1, count)[:-1].cumsum(0)
        return self._with_fractions(self.firsts + np.maximum(passed - 1, 0), times[:, None])

    def locate_each(self, curves: Ints, times: Floats) -> tuple[Ints, Floats]:
        """The same for pairs of a curve and a time, in any order."""
        keys = np.searchsorted(_paired(self.owners, self.times), _paired(curves, times), "right") - 1
        return self._with_fractions(np.maximum(keys, self.firsts[curves]), times)

    def _with_fractions(self, keys: Ints, times: Floats) -> tuple[Ints, Floats]:
        spans = np.where(self.spans > 0, self.spans, np.inf)
        return keys, ((times - self.times.take(keys)) / spans.take(keys)).clip(0, 1)
