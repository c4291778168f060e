"""A prop's triangles, and the measurements that are taken of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from regalia.autorig.props.frames import axes_with, square_to
from regalia.geometry.refinement import surface_samples
from regalia.geometry.topology import first_equal
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Model

#: Sections along a prop. A sword's guard, at a fiftieth of its length, then has at least one.
SECTIONS = 64
#: Rays along each side of a relief. A strap that is a twentieth as wide as a shield is then met.
_RAYS = 24
#: Above this many triangles, detail finer than 1/`_CELLS` of the prop is dropped, since rays meet every triangle.
_MANY, _CELLS = 20_000, 100
#: A file's own axes are kept unless others give a box that is this much smaller. Artists model along the axes.
_TIGHTER = 1.15


def triangles_of(model: Model, mesh: int) -> Ints:
    """(triangles, 3), as indices into `model.rest_vertices(mesh)`."""
    segments = [segment for segment, _ in model.nodes[mesh].painted()]
    firsts = np.cumsum([0, *(len(segment.positions) for segment in segments)])
    return np.concatenate([s.triangles.astype(int) + first for s, first in zip(segments, firsts, strict=False)])


def corners_of(model: Model, meshes: list[int]) -> Floats:
    """(triangles, 3, 3), in the model's space in the bind pose."""
    return np.concatenate([np.zeros((0, 3, 3)), *(model.rest_vertices(n)[triangles_of(model, n)] for n in meshes)])


def samples_of(corners: Floats, count: int) -> Floats:
    """Points (count, 3) spread evenly over triangles; none if they have no area."""
    return surface_samples(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3), count)[0]


def area_vectors(corners: Floats) -> Floats:
    """(triangles, 3): each triangle's normal times its area."""
    return transforms.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


@dataclass(frozen=True, eq=False)
class Relief:
    """A shape as seen along Z: a value for each ray of a grid that meets it."""

    #: (rays, 2): X and Y, from -1 to 1 over the shape's box.
    at: Floats
    #: (rays,): the greatest and the least Z.
    front: Floats
    back: Floats

    @property
    def cover(self) -> float:
        """The fraction of its box that the outline fills."""
        return len(self.at) / _RAYS**2

    def ring(self, heights: Floats, inner: float, outer: float) -> float:
        """The median of `front` or `back` between two distances from the middle; of all, if that is empty."""
        radii = transforms.length(self.at)
        chosen = heights[(radii >= inner) & (radii < outer)]
        return float(np.median(chosen if len(chosen) else heights)) if len(heights) else 0.0


@dataclass(frozen=True, eq=False)
class Shape:
    #: (triangles, 3, 3). Some must have an area.
    corners: Floats

    @staticmethod
    def of(corners: Floats) -> "Shape":
        if len(corners) <= _MANY:
            return Shape(corners)
        points = corners.reshape(-1, 3)
        merged = first_equal(np.floor(points / np.ptp(points, axis=0).max() * _CELLS).astype(int)).reshape(-1, 3)
        whole = (merged != np.roll(merged, 1, 1)).all(1)
        return Shape(points[merged[whole]] if whole.any() else corners)

    def along(self, axes: Floats) -> "Shape":
        """The shape in the coordinates of other axes."""
        return Shape(self.corners @ axes)

    def within(self, frame: Floats) -> "Shape":
        """The shape in the coordinates of a rigid frame."""
        return Shape((self.corners - frame[:3, 3]) @ frame[:3, :3])

    @cached_property
    def low(self) -> Floats:
        return np.asarray(self.corners.min((0, 1)))

    @cached_property
    def high(self) -> Floats:
        return np.asarray(self.corners.max((0, 1)))

    @property
    def size(self) -> Floats:
        return self.high - self.low

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    @cached_property
    def points(self) -> Floats:
        return samples_of(self.corners, 3000)

    @cached_property
    def centroid(self) -> Floats:
        """Of the surface."""
        return np.asarray(np.average(self.corners.mean(1), 0, transforms.length(area_vectors(self.corners))))

    @cached_property
    def spread(self) -> Floats:
        """(3, 3): the surface's covariance. It is exact, so a plane of symmetry gives an exact eigenvector."""
        offsets, areas = self.corners - self.centroid, transforms.length(area_vectors(self.corners))
        terms = np.concatenate([offsets, offsets.sum(1, keepdims=True)], 1) * np.sqrt(areas)[:, None, None]
        return np.asarray(terms.reshape(-1, 3).T @ terms.reshape(-1, 3) / (12 * areas.sum()))

    def widest_across(self, axis: Floats) -> Floats:
        """The direction at right angles to an axis in which the surface spreads most."""
        flatten = np.eye(3) - np.outer(axis, axis)
        return square_to(np.linalg.eigh(flatten @ self.spread @ flatten)[1][:, 2], axis)

    @cached_property
    def axes(self) -> Floats:
        """The axes of a tight box, longest first, of either handedness.

        Those tried are the file's, the principal axes, and axes that stand on each of the largest flat faces.
        """
        tried = [np.eye(3), np.linalg.eigh(self.spread)[1]]
        tried += [axes_with(normal, x=self.widest_across(normal)) for normal in self._flat_faces()]
        sizes = np.array([np.ptp(self.corners.reshape(-1, 3) @ axes, axis=0) for axes in tried])
        volumes = (sizes + 0.01 * sizes.max()).prod(1)  # The margin gives a sheet a volume.
        volumes[0] /= _TIGHTER
        best = int(volumes.argmin())
        return np.asarray(tried[best][:, np.argsort(-sizes[best], kind="stable")])

    def _flat_faces(self) -> Floats:
        """(3 or fewer, 3): the normals that most area shares, to within about a degree."""
        vectors = area_vectors(self.corners)
        normals = transforms.unit(vectors)
        groups = first_equal(np.round(normals * 50).astype(int))
        areas = np.bincount(groups, transforms.length(vectors))
        largest = np.argsort(-areas, kind="stable")[:3]
        return normals[largest[areas[largest] > 0]]

    def hits(self, origins: ArrayLike, directions: ArrayLike) -> tuple[Floats, Floats]:
        """How far along each unit ray the first and the last triangle lie; inf and -inf for a miss.

        A ray meets a triangle if it passes all three edges on one side, which in Plücker coordinates is a product of
        matrices. For a few hundred rays that is quicker than compiling the kernels of a tree.
        """
        starts, ways = np.broadcast_arrays(np.atleast_2d(origins) - self.middle, np.atleast_2d(directions))
        rays = np.hstack([ways, transforms.cross(starts, ways)])
        first, last = np.full(len(rays), np.inf), np.full(len(rays), -np.inf)
        for corners in np.array_split(self.corners - self.middle, len(self.corners) // 1000 + 1):
            ends, normals = np.roll(corners, -1, 1), area_vectors(corners)
            sides = np.concatenate([transforms.cross(corners, ends), ends - corners], 2).swapaxes(0, 1) @ rays.T
            triangle, ray = np.nonzero((sides >= 0).all(0) ^ (sides <= 0).all(0))
            slopes = transforms.dot(normals[triangle], ways[ray])
            gaps = transforms.dot(normals[triangle], corners[triangle, 0] - starts[ray])
            ahead = gaps * slopes > 0
            np.minimum.at(first, ray[ahead], gaps[ahead] / slopes[ahead])
            np.maximum.at(last, ray[ahead], gaps[ahead] / slopes[ahead])
        return first, last

    @cached_property
    def relief(self) -> Relief:
        steps = (np.arange(_RAYS) + 0.5) / _RAYS * 2 - 1
        at = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        start = self.low[2] - self.size.max()
        first, last = self.hits(np.c_[self.middle[:2] + at * self.size[:2] / 2, np.full(len(at), start)], (0, 0, 1.0))
        met = np.isfinite(first)
        return Relief(at[met], start + last[met], start + first[met])

    @property
    def levels(self) -> Floats:
        """(SECTIONS,): the Y of each section, rising."""
        return np.asarray(self.low[1] + (np.arange(SECTIONS) + 0.5) / SECTIONS * self.size[1])

    @cached_property
    def sections(self) -> tuple[Floats, Floats]:
        """The middle and the size, each (SECTIONS, 3), of the box around each cut across Y. A gap has no size."""
        starts, ends = self.corners.reshape(-1, 3), np.roll(self.corners, -1, 1).reshape(-1, 3)
        edge, level = np.nonzero((starts[:, 1:2] <= self.levels) & (ends[:, 1:2] > self.levels))
        runs = ends[edge] - starts[edge]
        cuts = starts[edge] + runs * ((self.levels[level] - starts[edge, 1]) / runs[:, 1])[:, None]
        is_cut = np.isin(np.arange(SECTIONS), level)[:, None]
        spine = self.middle * [1, 0, 1] + np.outer(self.levels, [0, 1, 0])
        low, high = np.where(is_cut, np.inf, spine), np.where(is_cut, -np.inf, spine)
        np.minimum.at(low, level, cuts)
        np.maximum.at(high, level, cuts)
        return (low + high) / 2, high - low

    def asymmetry(self, normal: Floats) -> float:
        """How far its mirror image lies from it on average, as a fraction of its length.

        The points are only samples, so a perfect mirror gives about 0.01.
        """
        points = (self.points - self.centroid) / self.size.max()
        images = points[::10] - 2 * np.outer(points[::10] @ normal, normal)
        squares = (images**2).sum(1)[:, None] + (points**2).sum(1) - 2 * images @ points.T
        return float(np.sqrt(squares.min(1).clip(0)).mean())
