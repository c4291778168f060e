"""A grid over a mesh that hangs: where its columns and rows lie, and where any point lies in it."""

import math
from collections.abc import Sequence

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats

#: The number of bands in which an outline is measured: two for each of the at most 12 columns that are chosen.
_BANDS = 24
#: A mesh is closed if it leaves no gap wider than this round its axis, so a skirt with a narrow slit counts.
_CLOSED = math.radians(25)
#: A mesh that spans less than this round its axis does not wrap the body, so its columns go by distance, not angle.
_FLAT = math.radians(170)
#: The height, or half of the width if that is more, gets about this many cells: enough to curve, and few joints.
_CELLS = 6


def _outline(along: Floats, values: Floats, reduce: np.ufunc) -> tuple[Floats, Floats]:
    """The least or greatest value in each band of a coordinate from 0 to 1 that has any, and those bands' middles."""
    bands = (along * _BANDS).astype(int).clip(0, _BANDS - 1)
    order = np.argsort(bands, kind="stable")
    present, firsts = np.unique(bands[order], return_index=True)
    return (present + 0.5) / _BANDS, reduce.reduceat(values[order], firsts)


def _widest_gap(points: Floats, axis: Floats) -> tuple[float, float]:
    """The widest angle round a vertical axis in which there is no point, and the direction opposite its middle."""
    angles = np.sort(np.arctan2(points[:, 0] - axis[0], points[:, 2] - axis[2]))
    gaps = np.diff(angles, append=angles[0] + 2 * math.pi)
    return float(gaps.max()), float(angles[gaps.argmax()] + gaps.max() / 2 + math.pi)


class Drape:
    """`points` (n, 3) sample the surface, in character space. `axis` is a point of the body that it hangs round.

    `pin` is the fraction of its height that stays put, and `grid` is columns and rows; each is chosen if not given.
    """

    def __init__(
        self, points: Floats, axis: Floats, pin: float | None, grid: Sequence[float] | None, cycle: bool | None
    ) -> None:
        top, height = points[:, 1].max(), np.ptp(points[:, 1])
        self.top = float(top - height * (resting_share(points, axis) if pin is None else pin))
        free = points[points[:, 1] <= self.top]
        lower = free[free[:, 1] <= np.quantile(free[:, 1], 0.7)]
        gap, self._facing = _widest_gap(lower, axis)
        spread, directions = np.linalg.eigh(np.cov(free[:, ::2].T) + 1e-12 * np.eye(2))
        # Seen from above, points whose lesser variance is under 5% of the greater are a sheet, even round the axis.
        self.closed = gap < _CLOSED and spread[0] > 0.05 * spread[1] if cycle is None else cycle
        self._axis, self._sideways = (
            axis,
            np.array([directions[0, 1], 0, directions[1, 1]]) * np.copysign(1, directions[0, 1]),
        )
        self._is_flat = not self.closed and (gap > 2 * math.pi - _FLAT or spread[0] < 0.05 * spread[1])
        self._height = max(float(self.top - free[:, 1].min()), 1e-9)
        lateral, depths = self._lateral(free), (self.top - free[:, 1]) / self._height
        # Edges only ever widen, since a ragged hem would otherwise draw the columns together.
        self._bands, lefts = _outline(depths, lateral, np.minimum)
        self._edges = np.minimum.accumulate(lefts), np.maximum.accumulate(_outline(depths, lateral, np.maximum)[1])
        middles, hems = _outline(self._fractions(free), depths, np.maximum)
        hems = np.max(
            [np.roll(np.pad(hems, 1, "wrap" if self.closed else "edge"), step)[1:-1] for step in (-1, 0, 1)], 0
        )
        # No column is shorter than a quarter of the height, or its bones would be too short to swing steadily.
        self._hem = middles, np.maximum(hems, 0.25)
        radius = 1 if self._is_flat else float(transforms.length((free - axis)[:, ::2]).mean())
        width = float(np.ptp(lateral)) * radius
        cell = max(self._height, width / 2) / _CELLS
        usual = (
            min(max(round(width / cell) + (not self.closed), 8 if self.closed else 2), 12) if width > cell / 2 else 1
        )
        self.columns, self.rows = (int(n) for n in grid or (usual, max(round(self._height / cell), 2)))
        self.closed = self.closed and self.columns > 2
        #: The length of a cell's shorter side.
        self.cell = min(self._height / self.rows, max(width / self.columns, self._height / self.rows / 2))
        #: (rows + 1, columns, 3): the joints, and the ends of the last ones.
        self.nodes = self._fit(free)

    def _lateral(self, points: Floats) -> Floats:
        """The sideways coordinate: metres along a flat sheet, or else radians round the axis from the gap."""
        offsets = points - self._axis
        if self._is_flat:
            return np.asarray(offsets @ self._sideways)
        return np.asarray((np.arctan2(offsets[:, 0], offsets[:, 2]) - self._facing + math.pi) % (2 * math.pi))

    def _fractions(self, points: Floats) -> Floats:
        """From 0 at one edge to 1 at the other, or once round."""
        if self.closed:
            return self._lateral(points) / (2 * math.pi)
        left, right = (np.interp((self.top - points[:, 1]) / self._height, self._bands, edge) for edge in self._edges)
        return np.asarray(((self._lateral(points) - left) / np.maximum(right - left, 1e-9)).clip(0, 1))

    def coordinates(self, points: Floats) -> tuple[Floats, Floats]:
        """Where points lie, counted in columns and in rows. Rows are negative in the part that is pinned."""
        fractions = self._fractions(points)
        hems = np.interp(fractions, *self._hem, period=1 if self.closed else None) * self._height
        return fractions * (self.columns - (not self.closed)), (self.top - points[:, 1]) / hems * self.rows

    def _fit(self, points: Floats) -> Floats:
        """Each node by moving least squares: on the plane that fits the points near it, with Gaussian weights."""
        x, y = self.coordinates(points)
        rows, columns = np.indices((self.rows + 1, self.columns)).reshape(2, -1, 1)
        sideways = (x - columns + self.columns / 2) % self.columns - self.columns / 2 if self.closed else x - columns
        terms = np.stack([np.ones_like(sideways), sideways, y - rows], -1)
        squares = (terms[..., 1:] ** 2).sum(-1)
        weighted = terms * np.exp(-4 * (squares - squares.min(1, keepdims=True)))[..., None]
        system = weighted.swapaxes(1, 2) @ terms
        # A small penalty on the slopes keeps the system solvable where few points are near.
        system += np.diag([0, 2e-3, 2e-3]) * system[:, :1, :1]
        nodes = np.linalg.solve(system, weighted.swapaxes(1, 2) @ points)[:, 0].reshape(self.rows + 1, self.columns, 3)
        fractions = np.arange(self.columns) / max(self.columns - (not self.closed), 1)
        hems = np.interp(fractions, *self._hem, period=1 if self.closed else None) * self._height
        nodes[..., 1] = self.top - np.outer(np.linspace(0, 1, self.rows + 1), hems)
        return nodes


def resting_share(points: Floats, axis: Floats) -> float:
    """The fraction of the height that rests on the body, as on shoulders or hips.

    It ends at the first band whose radius grows no faster, within a slope of 0.25, than that of the lower half.
    """
    depths = (points[:, 1].max() - points[:, 1]) / np.ptp(points[:, 1])
    bands = (depths * _BANDS).astype(int).clip(0, _BANDS - 1)
    radii = np.bincount(bands, transforms.length((points - axis)[:, ::2]), _BANDS) / np.bincount(
        bands, None, _BANDS
    ).clip(1)
    slopes = np.diff(radii) * _BANDS / np.ptp(points[:, 1])
    steep = slopes[: _BANDS // 2] < max(float(np.median(slopes[_BANDS // 2 :])), 0) + 0.25
    return (int(np.argmax(np.append(steep, True))) + 1) / _BANDS
