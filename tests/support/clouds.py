"""Comparing sets of points that two programs list in their own orders."""

import numpy as np


def nearest(points, others):
    """For each point, the index of one of the others: the nearest, or else one within a millionth of their size."""
    direction = np.resize([0.61, 0.53, 0.59, 0.37, 0.43], points.shape[1])
    order = np.argsort(others @ direction)
    beside = order.take(
        np.searchsorted(others[order] @ direction, points @ direction)[:, None] + np.r_[-8:8], mode="clip"
    )
    found = beside[np.arange(len(points)), np.linalg.norm(others[beside] - points[:, None], axis=2).argmin(1)]
    unsure = np.flatnonzero(np.linalg.norm(others[found] - points, axis=1) > 1e-6 * np.ptp(others, axis=0).max())
    for some in np.array_split(unsure, len(unsure) // 500 + 1):
        found[some] = (np.square(others).sum(1) - 2 * points[some] @ others.T).argmin(1)
    return found


def apart(ours, theirs):
    """How far a point of either set is from the other set at most: the Hausdorff distance."""
    ours, theirs = (np.unique(np.asarray(each, float), axis=0) for each in (ours, theirs))
    return max(np.linalg.norm(b[nearest(a, b)] - a, axis=1).max() for a, b in ((ours, theirs), (theirs, ours)))
