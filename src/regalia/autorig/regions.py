"""The stretches of a figure's surface that end in the air below, and where each joins the body above.

A level plane sweeps upward, and joins the triangles below it into pieces. A piece hangs for as long as it has none of
the body in it. This is the merge tree of the height (Carr, Snoeyink and Axen, "Computing Contour Trees", 2003).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regalia.autorig.figure import Figure
from regalia.geometry.refinement import surface_samples
from regalia.geometry.topology import components
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints

#: Points spread over a region to measure it by. That leaves some dozens in each tenth of its height.
_SAMPLES = 600
#: A region is cut across at these fractions of its height, from the hem.
_CUTS = (0.2, 0.35, 0.5)


@dataclass(frozen=True, eq=False)
class Region:
    figure: Figure
    #: The numbers of its triangles.
    triangles: Ints

    @cached_property
    def mask(self) -> Bools:
        return np.isin(np.arange(len(self.figure.surface.triangles)), self.triangles)

    @cached_property
    def points(self) -> Floats:
        surface = self.figure.surface
        return surface_samples(surface.positions, surface.triangles[self.triangles], _SAMPLES)[0]

    @cached_property
    def corners(self) -> Floats:
        """(2, 3): of the box around it."""
        own = self.figure.surface.positions[self.figure.surface.triangles[self.triangles]]
        return np.stack([own.min((0, 1)), own.max((0, 1))])

    @property
    def hem(self) -> float:
        return float(self.corners[0, 1])

    @property
    def top(self) -> float:
        return float(self.corners[1, 1])

    @cached_property
    def gaps(self) -> Floats:
        """How far each of its `points` is from the body."""
        return self.figure.body.closest(self.points).distance

    def between(self, low: float, high: float) -> Bools:
        """Which of its `points` lie between two fractions of its height, from the hem."""
        fractions = (self.points[:, 1] - self.hem) / (self.top - self.hem)
        return np.asarray((low <= fractions) & (fractions <= high))

    def share(self, values: Floats | Bools) -> float:
        """The mean over its area of a value that each of the figure's triangles has."""
        return float(np.average(values[self.triangles], weights=self.figure.surface.areas[self.triangles]))

    def wrap(self, level: float) -> float:
        """The fraction of a turn round the spine that it takes up at some height."""
        section = self.figure.section(level, self.mask)
        as_one = section._replace(contours=section.contours * 0)
        return float(as_one.coverage(self.figure.axis(level)).sum())

    @cached_property
    def breadth(self) -> tuple[float, float]:
        """Its usual width and thickness in its lower half. Thickness is measured outward from the spine."""
        widths, thicknesses = [0.0], [np.zeros(0)]
        for level in self.hem + np.multiply(_CUTS, self.top - self.hem):
            section, axis = self.figure.section(level, self.mask), self.figure.axis(level)
            if len(section.ends):
                middles = section.ends.mean(1)[:: len(section.ends) // 64 + 1] - axis
                distances = section.distances(axis, np.arctan2(middles[:, 1], middles[:, 0]))
                is_met = np.isfinite(distances)
                thicknesses.append((np.where(is_met, distances, 0).max(0) - distances.min(0))[is_met.any(0)])
                widths.append(float(transforms.length(np.ptp(section.ends, axis=(0, 1)))))
        every = np.concatenate(thicknesses)
        return float(np.median(widths[1:] or widths)), float(np.median(every)) if len(every) else 0.0


def merged(regions: list[Region]) -> Region:
    return Region(regions[0].figure, np.unique(np.concatenate([region.triangles for region in regions])))


def free_pieces(figure: Figure, is_body: Bools, among: Bools) -> Ints:
    """The largest pieces of some triangles that have no body in them, and none joined to them below their top.

    Each triangle gets the number of its piece, or -1.
    """
    surface = figure.surface
    order = np.flatnonzero(among)[np.argsort(surface.centres[among, 1], kind="stable")]
    corners = surface.welded[order]
    lowest: Ints = np.arange(len(surface.positions))
    ends = [*np.searchsorted(surface.centres[order, 1], figure.levels).tolist(), len(order)]
    # For each triangle: the last plane at which its piece was free, and that piece's lowest vertex by then.
    found = np.full((len(order), 2), -1)
    for number, (first, end) in enumerate(zip([0, *ends], ends, strict=False)):
        new = lowest[corners[first:end]]
        lowest = components(len(lowest), new[:, :2].ravel(), new[:, 1:].ravel())[lowest]
        pieces = lowest[corners[:end, 0]]
        is_free = np.flatnonzero(~np.isin(pieces, pieces[is_body[order[:end]]], kind="table"))
        found[is_free, 0], found[is_free, 1] = number, pieces[is_free]
    is_found, numbers = (found[:, 0] >= 0) & (surface.areas[order] > 0), np.full(len(among), -1)
    numbers[order[is_found]] = np.unique(found[is_found], axis=0, return_inverse=True)[1].ravel()
    return numbers


def tall_regions(figure: Figure, pieces: Ints, shortest: float) -> list[Region]:
    """The numbered pieces that are at least so many metres tall."""
    heights, count = figure.surface.positions[figure.surface.triangles, 1], pieces.max(initial=-1) + 1
    tops, hems = np.full(count + 1, -np.inf), np.full(count + 1, np.inf)  # The last entry takes the -1s.
    np.maximum.at(tops, pieces, heights.max(1))
    np.minimum.at(hems, pieces, heights.min(1))
    return [Region(figure, np.flatnonzero(pieces == n)) for n in np.flatnonzero((tops - hems)[:-1] >= shortest)]
