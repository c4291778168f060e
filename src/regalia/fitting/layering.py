"""What lies under what, in the bind pose: which triangles are skin, and which points have a garment over them.

A ray starts inside the body, and leaves it along the normal. The first garment that it meets is over that point of the
skin, and the skin shows through if the ray meets the garment first. This needs no closed mesh, and no winding of the
garment. Lengths are fractions of the figure's size.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.fitting.surface import DressedSurface, area_vectors
from regalia.geometry.tree import CollisionTree, Hits
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model.humanoid import find_humanoid

#: Cloth that stands further off the skin than this is loose on it.
GAP = 0.03
#: A garment is looked for this deep under the skin, but no further than the middle of a limb; and this deep under
#: another garment.
DEEPEST, _DEEPEST_IN_CLOTH = 0.04, 0.015
#: Samples are about this far apart, and a triangle has no more than so many.
SPACING, _MOST_SAMPLES = 0.015, 400
#: A ray that meets cloth at less than this sine has found a rim, which lies over nothing. Under the skin it must meet
#: it more squarely, since what closes a collar or a hood runs right through the neck.
_SQUARELY, _SQUARELY_SUNK = 0.3, 0.55
#: A ray goes on past this many surfaces that do not count.
_PASSES = 4
#: On the head, a piece that is smaller than this is an eye, a tooth or a brow, and no garment.
_FEATURE = 0.07
#: Skinned meshes that span less than this are only clothing, on a body of rigid parts.
_SKINNED_BODY = 0.5


class Samples(NamedTuple):
    """Points of a surface. A vertex is one whose three corners are the same."""

    corners: Ints  #: (n, 3): vertices
    shares: Floats  #: (n, 3): barycentric coordinates
    triangle: Ints  #: -1 for a vertex

    def of(self, values: Floats) -> Floats:
        """Values (vertices, ...) at each sample."""
        result, inner = values.take(self.corners[:, 0], 0), np.flatnonzero(self.triangle >= 0)
        result[inner] = np.einsum("ij,ij...->i...", self.shares[inner], values.take(self.corners[inner], 0))
        return result

    def chosen(self, which: Bools | Ints) -> "Samples":
        return Samples(self.corners[which], self.shares[which], self.triangle[which])


def first_hits(
    tree: CollisionTree, origins: Floats, directions: Floats, reach: Floats, counts: Callable[[Ints, Hits], Bools]
) -> Hits:
    """As `raycast` along unit directions, but past the hits for which `counts(rays, hits)` does not hold."""
    found = Hits(np.full(len(origins), -1, np.int32), np.full(len(origins), np.inf), np.zeros((len(origins), 3)))
    rays, gone = np.arange(len(origins)), np.zeros(len(origins))
    for _ in range(_PASSES):
        hits = tree.raycast(
            origins[rays] + directions[rays] * gone[:, None], directions[rays], (reach[rays] - gone).clip(0)
        )
        met = hits.triangle >= 0
        rays, hits = rays[met], Hits(hits.triangle[met], hits.distance[met] + gone[met], hits.shares[met])
        good = counts(rays, hits)
        for whole, own in zip(found, hits, strict=True):
            whole[rays[good]] = own[good]
        rays, gone = rays[~good], hits.distance[~good] + 1e-3 * reach[rays[~good]]
        if not len(rays):
            break
    return found


class Garment:
    """Some triangles of a surface, in one pose after another."""

    def __init__(self, rest: Floats, triangles: Ints) -> None:
        #: The vertices that they use, and the triangles as indices of those.
        self.vertices, inverse = np.unique(triangles, return_inverse=True)
        self.triangles: Ints = inverse.reshape(-1, 3)
        self._rest = self._positions = rest[self.vertices]
        self.tree = CollisionTree(self._rest, self.triangles)

    def pose(self, positions: Floats) -> None:
        """Move its `vertices`."""
        self._positions = positions
        self.tree.refit(positions)

    def over(self, points: Floats, normals: Floats, depths: Floats, gap: float, homes: Floats | None = None) -> Hits:
        """The cloth over each point, from `depths` under it to `gap` above. Distances are negative under the point.

        `homes` are the points in the bind pose. Cloth that is far from one there belongs to another limb, and is
        passed by, as trousers are by a hand that presses on them.
        """

        def counts(rays: Ints, hits: Hits) -> Bools:
            corners = self.triangles[hits.triangle]
            facing = transforms.dot(transforms.unit(area_vectors(self._positions, corners)), normals[rays])
            is_square = np.abs(facing) > np.where(hits.distance < depths[rays], _SQUARELY_SUNK, _SQUARELY)
            if homes is None:
                return is_square
            strayed = transforms.length(np.einsum("ij,ijk->ik", hits.shares, self._rest[corners]) - homes[rays])
            return is_square & (strayed < 2 * gap)

        hits = first_hits(self.tree, points - normals * depths[:, None], normals, depths + gap, counts)
        return hits._replace(distance=hits.distance - depths)


class Layering:
    """Arrays are by vertex of the surface, unless they say otherwise."""

    def __init__(self, surface: DressedSurface) -> None:
        self.surface, self.gap = surface, GAP * surface.size

    @cached_property
    def is_cladding(self) -> Bools:
        """For each triangle, whether it can lie over skin: it is mostly opaque, keeps still, and is no feature."""
        surface = self.surface
        cannot = surface.is_loose | self.is_feature
        return np.asarray((surface.opacity > 0.5) & ~cannot[surface.triangles].any(1) & (surface.areas > 0))

    @cached_property
    def is_feature(self) -> Bools:
        """Eyes, teeth and brows, which neither cover nor are covered."""
        surface = self.surface
        humanoid = find_humanoid(surface.model, surface.outfit.roles)
        head = np.zeros(len(surface.model.nodes), bool)
        head[surface.model.subtree(humanoid.roles["head"]) if humanoid and "head" in humanoid.roles else []] = True
        low, high = (np.full((surface.pieces.max(initial=0) + 1, 3), bound) for bound in (np.inf, -np.inf))
        np.minimum.at(low, surface.pieces, surface.positions)
        np.maximum.at(high, surface.pieces, surface.positions)
        is_small = (high - low).max(1) < _FEATURE * surface.size
        return np.asarray(is_small[surface.pieces] & (surface.weight_on(head) > 0.9))

    def garment(self, layer: int) -> Garment:
        """The triangles of a layer that can lie over earlier ones."""
        surface = self.surface
        return Garment(
            surface.positions, surface.welded[self.is_cladding & (surface.layer[surface.welded[:, 0]] == layer)]
        )

    def distances_from(self, chosen: Bools, points: Floats, reach: float) -> Floats:
        """How far points are from the nearest of some vertices; infinite beyond a reach."""
        vertices = np.flatnonzero(chosen & (self.surface.vertex_areas > 0))
        return CollisionTree(self.surface.positions, vertices[:, None].repeat(3, 1)).closest(points, reach).distance

    def triangles_of(self, vertices: Bools) -> Ints:
        """The welded triangles that have only these vertices."""
        return np.asarray(self.surface.welded[vertices[self.surface.welded].all(1)])

    @cached_property
    def _inward(self) -> tuple[Floats, Floats, Bools]:
        """Each vertex's outward normal, how thick its piece is there, and whether it lies on another of its layer."""
        surface = self.surface
        normals, thickness = surface.normals.astype(float), np.full(len(surface.layer), np.inf)
        lies_on_another = np.zeros(len(surface.layer), bool)
        for layer in np.unique(surface.layer).tolist():
            if not surface.outfit.layers[layer].covers:
                own = np.flatnonzero((surface.layer == layer) & (surface.vertex_areas > 0))
                normals[own], thickness[own], lies_on_another[own] = self._look_inward(own)
        return normals[surface.same], thickness[surface.same], lies_on_another[surface.same]

    def _look_inward(self, vertices: Ints) -> tuple[Floats, Floats, Bools]:
        surface, reach = self.surface, np.full(len(vertices), 2 * DEEPEST * self.surface.size)
        triangles = surface.welded[np.isin(surface.welded[:, 0], vertices)]
        points, normals, faces = (
            surface.positions[vertices],
            surface.normals[vertices],
            area_vectors(surface.positions, triangles),
        )
        # A layer that encloses a negative volume is inside out.
        centres = surface.positions[triangles].mean(1)
        if len(triangles) and transforms.dot(centres - centres.mean(0), faces).sum() < 0:
            normals, faces = -normals, -faces
        tree, origins = CollisionTree(surface.positions, triangles), points - normals * (1e-4 * surface.size)
        pieces, own = surface.pieces[triangles[:, 0]], surface.pieces[vertices]
        across = first_hits(tree, origins, -normals, reach, lambda rays, hits: pieces[hits.triangle] == own[rays])
        first = tree.raycast(origins, -normals, reach / 2).triangle
        enters = (first >= 0) & (pieces[first] != own) & (transforms.dot(faces[first], normals) > 0)
        return normals, across.distance, enters

    @cached_property
    def is_skin(self) -> Bools:
        """Whether a vertex's piece is the body itself, as against a belt, a lock of hair or a weapon.

        A part is skin too where the base has none, as when a head and hands are worn on a bare skeleton.
        """
        surface = self.surface
        is_skinned = np.array([node.skin is not None for node in surface.model.nodes])[surface.mesh]
        skinned = surface.positions[is_skinned & (surface.layer == 0)]
        has_rigid_body = not len(skinned) or np.ptp(skinned, axis=0).max() < _SKINNED_BODY * surface.size
        is_skin = (surface.share_of_piece(self._inward[2]) < 0.5) & (is_skinned | has_rigid_body) & ~surface.is_loose
        for number, layer in enumerate(surface.outfit.layers[1:], 1):
            own = surface.layer == number
            if not layer.covers and own.any():
                under = CollisionTree(surface.positions, self.triangles_of(is_skin & (surface.layer < number)))
                is_worn = under.closest(surface.positions[own], 2 * DEEPEST * surface.size).triangle >= 0
                is_skin[own] &= surface.vertex_areas[own] @ is_worn < 0.25 * surface.vertex_areas[own].sum()
            else:
                is_skin[own] = False
        return np.asarray(is_skin)

    @cached_property
    def skin(self) -> Garment:
        return Garment(self.surface.positions, self.triangles_of(self.is_skin))

    @cached_property
    def outward(self) -> Floats:
        """Unit vectors. Clothes have those of the skin beneath, since their linings and folds face every way."""
        outward, worn = self._inward[0].copy(), np.flatnonzero(~self.is_skin)
        hits = self.skin.tree.closest(self.surface.positions[worn])
        found = hits.triangle >= 0
        corners = self.skin.vertices[self.skin.triangles[hits.triangle[found]]]
        outward[worn[found]] = np.einsum("ij,ijk->ik", hits.shares[found], outward[corners])
        return transforms.unit(outward, (0, 1, 0))

    @cached_property
    def depths(self) -> Floats:
        """How far under each vertex a garment may lie, and still be meant to lie over it."""
        size = self.surface.size
        return np.where(self.is_skin, np.minimum(self._inward[1] / 2, DEEPEST * size), _DEEPEST_IN_CLOTH * size)

    def samples(self, among: Bools) -> Samples:
        """Some vertices, and points spread over those of their triangles that are too large to go by their corners."""
        surface, spacing = self.surface, SPACING * self.surface.size
        vertices = np.flatnonzero(among & (surface.vertex_areas > 0))
        corners = surface.positions[surface.welded]
        longest = transforms.length(corners - np.roll(corners, 1, 1)).max(1)
        wanted = np.floor(np.maximum(longest / spacing, 2 * surface.areas / spacing**2)).clip(0, _MOST_SAMPLES)
        counts = wanted.astype(int) * (wanted > 1) * among[surface.welded].all(1)
        triangles = np.repeat(np.arange(len(counts)), counts)
        ranks = np.arange(len(triangles)) - np.repeat(np.cumsum(counts) - counts, counts)
        # Roberts' R2 sequence, from the centroid, with the half of the square that is outside folded back.
        pairs = (1 / 3 + ranks[:, None] * np.array([0.7548776662, 0.5698402910])) % 1
        pairs = np.where(pairs.sum(1, keepdims=True) > 1, 1 - pairs, pairs)
        return Samples(
            np.concatenate([vertices[:, None].repeat(3, 1), surface.welded[triangles]]),
            np.concatenate([np.tile([1.0, 0, 0], (len(vertices), 1)), np.column_stack([1 - pairs.sum(1), pairs])]),
            np.concatenate([np.full(len(vertices), -1), triangles]),
        )

    def heights(self, samples: Samples, layer: int, garment: Garment) -> Floats:
        """How far over each sample a layer's garment lies: negative where it is sunk, and infinite for none.

        A piece of clothing that is mostly outside it, as a belt or a pauldron is, is worn over it whatever the order.
        """
        surface, first = self.surface, samples.corners[:, 0]
        earlier = np.flatnonzero(surface.layer[first] < layer)
        own, heights = samples.chosen(earlier), np.full(len(first), np.inf)
        normals = transforms.unit(own.of(self.outward), (0, 1, 0))
        heights[earlier] = garment.over(own.of(surface.positions), normals, own.of(self.depths), self.gap).distance
        votes = np.where(np.isfinite(heights), np.sign(heights), 0) * surface.vertex_areas[first]
        is_under = np.bincount(surface.pieces[first], votes, surface.pieces.max(initial=0) + 1) > 0
        return np.where(self.is_skin[first] | is_under[surface.pieces[first]], heights, np.inf)
