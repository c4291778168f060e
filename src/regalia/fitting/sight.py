"""Lines of sight from points of a dressed figure."""

import numpy as np

from regalia.fitting.layering import Samples
from regalia.fitting.surface import DressedSurface, area_vectors
from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints

#: Rays start this fraction of the figure's size off the surface.
_LIFT = 1e-4
#: So many rays are held at once.
_MOST_RAYS = 250_000
#: A grazing ray loses this share of its rise.
_FLATTENING = 0.9
#: Rays into the body from a point, to find cloth there; and how many of them must.
_RAYS_BENEATH, _ENOUGH_BENEATH = 16, 4


class Sight:
    """`blocks` says which vertices' opaque triangles stop a ray. The same calls give the same answers.

    Skin is seen from outside. Clothes are seen from any side, since they have linings and folds.
    """

    def __init__(self, surface: DressedSurface, blocks: Bools, is_skin: Bools) -> None:
        self._surface, self._is_skin = surface, is_skin
        #: Those that are their own `same`, which `pose` needs.
        self.vertices: Ints = np.flatnonzero(surface.same == np.arange(len(surface.same)))
        self._rows = np.searchsorted(self.vertices, surface.same)
        self._triangles = self._rows[surface.welded[(surface.opacity == 1) & blocks[surface.welded].all(1)]]
        self._positions = self._outward = surface.positions[self.vertices]
        self._tree = CollisionTree(self._positions, self._triangles)
        self._random = np.random.default_rng(0)

    def pose(self, positions: Floats, outward: Floats) -> None:
        """Move its `vertices`, and say which way each faces. This comes before any question."""
        self._positions, self._outward = positions, outward
        self._tree.refit(positions)

    def _cast(self, samples: Samples, rays: int, side: int, reach: float, grazing: float = 0) -> tuple[Floats, Ints]:
        """The samples' points, and what rays (samples, rays) meet in every direction on their outer or inner side.

        Of the rays from skin, a share `grazing` is bent toward the surface.
        """
        own = samples._replace(corners=self._rows[samples.corners])
        points, normals = own.of(self._positions), transforms.unit(side * own.of(self._outward)).astype(np.float32)
        directions = self._random.standard_normal((len(points), rays, 3), np.float32) + np.float32(1e-12)
        rises = (directions @ normals[..., None]) * (self._random.random((len(points), rays, 1)) < grazing)
        is_skin = self._is_skin[samples.corners[:, 0], None, None]
        directions -= _FLATTENING * rises * normals[:, None] * is_skin
        sides = np.copysign(np.float32(1), directions @ normals[..., None])
        is_one_sided = is_skin | (side < 0)
        directions *= np.where(is_one_sided, sides, np.float32(1))
        lifts = np.where(is_one_sided, normals[:, None], directions) * np.float32(_LIFT * self._surface.size)
        return points, self._tree.raycast(points[:, None] + lifts, directions, reach).triangle

    def openness(self, samples: Samples, rays: int) -> Floats:
        """For each sample, the share of so many rays that leave the figure."""
        return np.asarray((self._cast(samples, rays, 1, np.inf)[1] < 0).mean(1))

    def glimpses(self, samples: Samples, rays: int) -> Ints:
        """How many of so many rays leave the figure. Half of them graze the skin, as a view down a sleeve does."""
        chunks = np.array_split(np.arange(len(samples.triangle)), 1 + len(samples.triangle) * rays // _MOST_RAYS)
        return np.concatenate(
            [(self._cast(samples.chosen(each), rays, 1, np.inf, 0.5)[1] < 0).sum(1) for each in chunks]
        )

    def has_cloth_beneath(self, samples: Samples, reach: float) -> Bools:
        """Whether samples stand on the outside of a later garment, as a heel beside that of a boot does.

        The ray along a normal misses such cloth where the two surfaces run across each other.
        """
        points, met = self._cast(samples, _RAYS_BENEATH, -1, reach)
        rows, corners = np.nonzero(met >= 0)[0], self._triangles[met[met >= 0]]
        is_later = self._surface.layer[self.vertices[corners[:, 0]]] > self._surface.layer[samples.corners[rows, 0]]
        rises = transforms.dot(area_vectors(self._positions, corners), points[rows] - self._positions[corners[:, 0]])
        return np.bincount(rows[is_later & (rises > 0)], minlength=len(points)) >= _ENOUGH_BENEATH
