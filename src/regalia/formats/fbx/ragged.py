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
        self.before = np.maximum(np.arange(len(times)) - 1, self.firsts[self.owners])
        self.after = np.minimum(np.arange(len(times)) + 1, self.lasts[self.owners])
        #: The time from each key to the next.
        self.spans = times[self.after] - times
        self._pairs = _paired(self.owners, times)

    def locate(self, curves: Ints, times: Floats) -> tuple[Ints, Floats]:
        """The key at or before each time, or else the first; and how far it is to the next, from 0 to 1."""
        keys = np.maximum(np.searchsorted(self._pairs, _paired(curves, times), "right") - 1, self.firsts[curves])
        spans = self.spans[keys]
        return keys, np.clip((times - self.times[keys]) / np.where(spans > 0, spans, np.inf), 0, 1)
