"""Filling in values on a graph, as smoothly as those that are known allow."""

import numpy as np

from regalia.maths.arrays import Array, Bools, Floats, Ints
from regalia.simd.jit import kernel

#: Sweeps stop when no value changes by this much, or after so many.
_SETTLED, _MOST_SWEEPS = 1e-5, 4000
#: Over-relaxation. This suits a gap that is some tens of vertices across.
_OVERSHOOT = 1.85
_BLURS = 3


def inpainted(values: Floats, is_known: Bools, starts: Ints, ends: Ints, strengths: Floats) -> Floats:
    """Values (vertices, k) with each unknown row the weighted mean of those that it is linked to.

    That is a harmonic function, which stays within the range of the known values, so weights stay positive and sum to
    1. The unknown rows are the first guess, and stay as they are where they have no link.
    """
    starts, ends, strengths = np.concatenate([starts, ends]), np.concatenate([ends, starts]), np.tile(strengths, 2)
    order = np.argsort(starts, kind="stable")
    totals = np.bincount(starts, strengths, len(values))
    firsts = np.searchsorted(starts[order], np.arange(len(values) + 1))
    shares = (strengths / totals[starts])[order].astype(float)
    result, unknown = np.array(values, float, order="C"), np.flatnonzero(~is_known & (totals > 0))
    _relax(result, unknown, firsts, ends[order].astype(np.int64), shares, np.zeros(values.shape[1]))
    return result


def softened(values: Floats, starts: Ints, ends: Ints, lengths: Floats) -> Floats:
    """Values (vertices, k), blurred a little along edges. Next to nothing crosses one whose length is far over 1."""
    starts, ends, lengths = np.concatenate([starts, ends]), np.concatenate([ends, starts]), np.tile(lengths, 2)
    shares = 0.5 / np.maximum(lengths, 1) ** 2 / np.bincount(starts)[starts]
    columns = values.T.copy()
    for _ in range(_BLURS):
        columns += [np.bincount(starts, shares * (each[ends] - each[starts]), len(each)) for each in columns]
    return columns.T


@kernel
def _relax(values: Array, unknown: Array, firsts: Array, neighbours: Array, shares: Array, mean: Array) -> None:
    for _ in range(_MOST_SWEEPS):
        change = 0.0
        for vertex in unknown:
            for column in range(len(mean)):
                mean[column] = -values[vertex, column]
            for link in range(firsts[vertex], firsts[vertex + 1]):
                for column in range(len(mean)):
                    mean[column] += shares[link] * values[neighbours[link], column]
            for column in range(len(mean)):
                values[vertex, column] += _OVERSHOOT * mean[column]
                change = max(change, abs(mean[column]))
        if change < _SETTLED:
            return
