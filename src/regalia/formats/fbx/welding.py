"""Corners that have one point and the same attributes become one vertex."""

from collections.abc import Sequence

import numpy as np

from regalia.maths.arrays import Floats, Ints

#: An odd number whose bits look random: 2³² over the golden ratio.
_MIXER = np.uint32(0x9E3779B1)


def welded(points: Ints, attributes: Sequence[Floats]) -> tuple[Ints, Ints]:
    """One corner for each vertex, and each corner's vertex. Vertices come in the order of their points.

    In a smooth mesh most corners are like the first of their point, so only the others need sorting.
    """
    corners = np.arange(len(points))
    firsts = np.full(points.max(initial=-1) + 1, len(points))
    np.minimum.at(firsts, points, corners)
    leaders, differs = firsts.take(points), np.zeros(len(points), bool)
    for values in attributes:
        for column in (values.take(leaders, 0) != values).T:
            differs |= column
    others = np.flatnonzero(differs)
    leaders[others] = others[_first_alike(points[others], [values.take(others, 0) for values in attributes])]
    chosen = np.flatnonzero(leaders == corners)
    chosen = chosen[np.argsort(points[chosen], kind="stable")]
    vertices = np.empty(len(points), np.int64)
    vertices[chosen] = corners[: len(chosen)]
    return chosen, vertices.take(leaders)


def _first_alike(points: Ints, attributes: Sequence[Floats]) -> Ints:
    """For each corner, the first that is like it.

    Sorting by point and a hash puts equal corners side by side, several times as fast as sorting whole rows. Corners
    that only share a hash are still told apart, so at worst a vertex is stored twice.
    """
    columns = [(column + np.float32(0)).view(np.uint32) for values in attributes for column in values.T]
    hashes = np.zeros(len(points), np.uint32)
    for column in columns:
        hashes = (hashes ^ column) * _MIXER
        hashes ^= hashes >> 15
    order = np.argsort(points << 32 | hashes, kind="stable")
    is_new = np.diff(points.take(order), prepend=-1) != 0
    for column in columns:
        ordered = column.take(order)
        is_new[1:] |= ordered[1:] != ordered[:-1]
    firsts = np.empty(len(points), np.int64)
    firsts[order] = order[is_new][np.cumsum(is_new) - 1]
    return firsts
