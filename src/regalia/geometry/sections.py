"""Where a plane cuts a mesh, and what lies round a point of that plane."""

from typing import NamedTuple

import numpy as np

from regalia.geometry.topology import components, numbered
from regalia.maths.arrays import Floats, Ints


class Section(NamedTuple):
    """One line for each triangle that is cut."""

    triangles: Ints
    #: (lines, 2, 2): both ends, along the plane's two axes.
    ends: Floats
    #: Lines that join up have one number, counted from 0.
    contours: Ints

    def distances(self, point: Floats, angles: Floats) -> Floats:
        """(lines, rays): how far rays from a point go before they meet each line; infinite where they miss.

        Angles are in radians, from the plane's first axis toward its second.
        """
        offsets, rays = self.ends - point, np.stack([np.cos(angles), np.sin(angles)])
        along, beside = offsets @ rays, offsets @ (rays[::-1] * [[-1], [1]])
        crosses = (beside[:, 0] > 0) != (beside[:, 1] > 0)
        alphas = beside[:, 0] / np.where(crosses, beside[:, 0] - beside[:, 1], 1)
        found = along[:, 0] + (along[:, 1] - along[:, 0]) * alphas
        return np.where(crosses & (found > 0), found, np.inf)

    def coverage(self, point: Floats, rays: int = 24) -> Floats:
        """For each contour, the fraction of a full turn round a point that it takes up."""
        lines, hit = np.nonzero(np.isfinite(self.distances(point, all_round(rays))))
        is_met = np.zeros((self.contours.max(initial=-1) + 1, rays), bool)
        is_met[self.contours[lines], hit] = True
        return np.asarray(is_met.mean(1))


def all_round(count: int) -> Floats:
    """Evenly spread angles, none of which runs along an axis, where models have their seams."""
    return (np.arange(count) + 0.5) * 2 * np.pi / count


def cross_section(flat: Floats, heights: Floats, triangles: Ints) -> Section:
    """Cut welded triangles. Their vertices are at `flat` (n, 2) along the plane, and at `heights` (n,) over it."""
    is_above = (heights > 0)[triangles]
    cut = np.flatnonzero(is_above.sum(1) % 3)
    # The corner that is alone on its side starts both of the edges that are cut.
    lone = (is_above[cut] == (is_above[cut].sum(1, keepdims=True) == 1)).argmax(1)
    corners = np.take_along_axis(triangles[cut], (lone[:, None] + np.arange(3)) % 3, 1).astype(np.int64)
    starts, stops = corners[:, :1], corners[:, 1:]
    alphas = heights[starts] / (heights[starts] - heights[stops])
    ends = flat[starts] + (flat[stops] - flat[starts]) * alphas[..., None]
    edges = numbered((np.minimum(starts, stops) << 32 | np.maximum(starts, stops)).ravel()).reshape(-1, 2)
    return Section(cut, ends, numbered(components(edges.size, edges[:, 0], edges[:, 1])[edges[:, 0]]))
