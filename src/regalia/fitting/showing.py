"""Skin that shows through clothes: it has cloth just under it, where it should have cloth over it, and can be seen."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.fitting.layering import Garment, Layering, Samples
from regalia.fitting.sight import Sight
from regalia.fitting.surface import DressedSurface, turned
from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Model
from regalia.model.units import size_of
from regalia.rig.outfit import Outfit

#: Skin is seen if more than this share of so many rays leave the figure.
_SEEN, _RAYS = 0.2, 12
#: Skin is near a hem within this fraction of the figure's size from skin that is bare.
_HEM = 0.02
#: A part is a whole body if it spans this fraction of the size.
_WHOLE = 0.7


class Patch(NamedTuple):
    """All the skin that shows through one layer in one pose."""

    layer: int
    #: Square metres.
    area: float
    #: The node that moves most of it.
    joint: int


class _CutLayering(Layering):
    """What is left of a body has no inside to go by, so each vertex is judged as the nearest of the whole one is."""

    def __init__(self, surface: DressedSurface, whole: Layering) -> None:
        super().__init__(surface)
        nearest = np.zeros(len(surface.layer), int)
        for mesh in np.unique(surface.mesh).tolist():
            own, theirs = surface.mesh == mesh, np.flatnonzero(whole.surface.mesh == mesh)
            tree = CollisionTree(whole.surface.positions, theirs[:, None].repeat(3, 1))
            nearest[own] = theirs[tree.closest(surface.positions[own]).triangle]
        self.is_skin, self.is_feature = whole.is_skin[nearest], whole.is_feature[nearest]
        self.outward, self.depths = whole.outward[nearest], whole.depths[nearest]


def _body(layering: Layering) -> Bools:
    """The base's skin; or on a bare skeleton, that of the first part that is a whole body.

    Heads, hands and legs that come as parts overlap on purpose, and none of them is the others' clothing.
    """
    surface = layering.surface
    skins = [layering.is_skin & (surface.layer == number) for number in range(len(surface.outfit.layers))]
    wholes = (skin for skin in skins if size_of([surface.positions[skin]]) > _WHOLE * surface.size)
    return np.asarray(skins[0] if skins[0].any() else next(wholes, skins[0]))


class Showing:
    """`uncut` is the model before its skins covered anything, if any does."""

    def __init__(self, model: Model, uncut: Model | None, outfit: Outfit) -> None:
        self.surface = surface = DressedSurface(model, outfit)
        layering = _CutLayering(surface, Layering(DressedSurface(uncut, outfit))) if uncut else Layering(surface)
        self._layering = layering
        is_worn = (surface.layer > 0) & ~layering.is_skin
        self._clothes = Garment(
            surface.positions, surface.welded[layering.is_cladding & is_worn[surface.welded].all(1)]
        )
        samples = layering.samples(_body(layering) & ~layering.is_feature)
        # Each triangle's area is shared by its corners and the samples within it.
        inner = np.bincount(samples.triangle[samples.triangle >= 0], minlength=len(surface.welded))
        shares = surface.areas / (3 + inner)
        of_vertices = np.bincount(surface.welded.ravel(), shares.repeat(3), len(surface.layer))
        areas = np.where(
            samples.triangle < 0, of_vertices[samples.corners[:, 0]], np.append(shares, 0)[samples.triangle]
        )
        homes = samples.of(surface.positions)
        chosen = self._well_covered(samples, homes)
        self._samples, self._areas, self._homes = samples.chosen(chosen), areas[chosen], homes[chosen]
        self._outward = turned(surface.from_rest, layering.outward)

    def _well_covered(self, samples: Samples, homes: Floats) -> Bools:
        """The samples that are clothed and far from a hem. Hems dig in as a body bends, and straps take root."""
        layering = self._layering
        normals = transforms.unit(samples.of(layering.outward), (0, 1, 0))
        heights = self._clothes.over(homes, normals, samples.of(layering.depths), layering.gap).distance
        bare = CollisionTree(homes, np.flatnonzero(np.isinf(heights))[:, None].repeat(3, 1))
        return np.asarray(bare.closest(homes, _HEM * self.surface.size).triangle < 0)

    @property
    def is_clothed(self) -> Bools:
        """For each vertex, whether it is skin that is looked at."""
        return np.bincount(self._samples.corners.ravel(), minlength=len(self.surface.layer)) > 0

    @cached_property
    def _sight(self) -> Sight:
        return Sight(self.surface, np.ones(len(self.surface.layer), bool), self._layering.is_skin)

    def patches(self, world: Floats, local: Floats) -> list[Patch]:
        """In a pose that is a matrix for each node, with the vertices at `local` in their meshes' spaces."""
        surface, clothes, samples = self.surface, self._clothes, self._samples
        positions, outward = surface.posed(world, np.arange(len(local)), local, self._outward)
        clothes.pose(positions[clothes.vertices])
        normals = samples.of(outward)
        depths = samples.of(self._layering.depths) * transforms.length(normals)
        hits = clothes.over(
            samples.of(positions), transforms.unit(normals, (0, 1, 0)), depths, self._layering.gap, self._homes
        )
        outside: Ints = np.flatnonzero(hits.distance < 0)
        if len(outside):
            self._sight.pose(positions[self._sight.vertices], outward[self._sight.vertices])
            outside = outside[self._sight.openness(samples.chosen(outside), _RAYS) > _SEEN]
        layers = surface.layer[clothes.vertices[clothes.triangles[hits.triangle[outside], 0]]]
        joints, areas = surface.joints[samples.corners[outside, 0], 0], self._areas[outside]
        return [
            Patch(
                layer, float(areas[layers == layer].sum()), int(np.bincount(joints, areas * (layers == layer)).argmax())
            )
            for layer in np.unique(layers).tolist()
        ]
