"""A body's weights and morphs, on a garment.

They are copied where the two surfaces match, and filled in smoothly elsewhere, after Abdrashitov and others, "Robust
Skin Weights Transfer via Weight Inpainting" (2023). The fill here is harmonic, and also ties linings and buckles to
the cloth that they lie on.
"""

from typing import NamedTuple

import numpy as np

from regalia.fitting.inpainting import inpainted, softened
from regalia.fitting.layering import GAP, Layering
from regalia.fitting.surface import Morph, area_vectors, turned
from regalia.geometry.topology import components, smooth_normals
from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model.meshes import tidy_influences

#: Surfaces match within this fraction of the figure's size, where their normals differ by less than this cosine.
_NEAR, _PARALLEL = 0.03, np.cos(np.radians(55))
#: A lining is no further than this fraction of the size from its cloth. Its ties to that are so many times as strong
#: as an edge of their length.
_THICKEST, _TIE = 0.02, 4.0
#: No link counts as shorter than this fraction of the size. A very stiff one would only slow the fill.
_SHORTEST = 0.002
#: Cloth creases less sharply than skin, so its weights are blurred over about this fraction of the size.
_SOFTNESS = 0.02
#: The weights that a vertex keeps, and the least of them.
_INFLUENCES, _LEAST_WEIGHT = 4, 1e-3
#: A morph that moves the garment by less than this fraction of the size is not followed.
_STILL = 1e-4


class Transferred(NamedTuple):
    """Arrays are by vertex of the garment."""

    #: Nodes of the body, and for each vertex its indices into them and its weights.
    nodes: Ints
    joints: Ints
    weights: Floats
    #: The body's morphs that move it, each with its displacements in character space.
    morphs: list[tuple[Morph, Floats]]
    #: How far from the skin its nearest vertex is.
    distance: float


class _Links(NamedTuple):
    starts: Ints
    ends: Ints
    strengths: Floats


def transferred(body: Layering, points: Floats, triangles: Ints) -> Transferred:
    """`triangles` are welded: they use one of the vertices that are at one place. The body must have skin."""
    surface, skin = body.surface, body.skin
    nearest = skin.tree.closest(points)
    corners = skin.vertices[skin.triangles[nearest.triangle]]

    def beneath(values: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ijk->ik", nearest.shares, values[corners]))

    starts, ends = triangles.ravel(), np.roll(triangles, 1, 1).ravel()
    normals = smooth_normals(points, triangles, np.arange(len(points)))
    facing = transforms.dot(normals, transforms.unit(beneath(body.outward))) * (nearest.distance < _NEAR * surface.size)
    # A garment that faces the skin nearly everywhere is inside out.
    if (facing < -_PARALLEL).sum() > 4 * (facing > _PARALLEL).sum():
        facing, normals, triangles = -facing, -normals, triangles[:, ::-1]
    is_known = facing > _PARALLEL
    # Across the gap between two limbs, neighbours find skin that is far apart. Neither is to be trusted.
    lengths, feet = transforms.length(points[starts] - points[ends]), beneath(surface.positions)
    jumps = transforms.length(feet[starts] - feet[ends]) > 2 * lengths + 0.2 * _NEAR * surface.size
    is_known[starts[jumps]] = is_known[ends[jumps]] = False

    strengths = 1 / lengths.clip(_SHORTEST * surface.size)
    ties = _lining_ties(points, normals, triangles, surface.size)
    links = _Links(np.append(starts, ties.starts), np.append(ends, ties.ends), np.append(strengths, ties.strengths))

    nodes, columns = np.unique(surface.joints[corners], return_inverse=True)
    weights = np.zeros((len(points), len(nodes)))
    shares = nearest.shares[..., None] * surface.weights[corners]
    np.add.at(weights, (np.arange(len(points))[:, None, None], columns.reshape(shares.shape)), shares)
    morphs = [(morph, beneath(turned(surface.to_rest, surface.displacements(morph)))) for morph in surface.morphs]
    morphs = [
        (morph, moves) for morph, moves in morphs if np.abs(moves[is_known]).max(initial=0) > _STILL * surface.size
    ]

    given = np.hstack([weights, *(moves / surface.size for _, moves in morphs)])
    filled = _filled(given, is_known, links, points, triangles, nearest.distance, surface.size)
    blended, *moves = np.split(filled, len(nodes) + 3 * np.arange(len(morphs)), 1)
    soft = softened(blended, starts, ends, lengths / (_SOFTNESS * surface.size))
    followed = [(morph, own * surface.size) for (morph, _), own in zip(morphs, moves, strict=True)]
    return Transferred(*_heaviest(nodes, soft), followed, float(nearest.distance.min()))


def _lining_ties(points: Floats, normals: Floats, triangles: Ints, size: float) -> _Links:
    """From each side of thick cloth to the other."""
    vertices = np.unique(triangles)
    origins = points[vertices] - normals[vertices] * (1e-4 * size)
    hits = CollisionTree(points, triangles).raycast(origins, -normals[vertices], _THICKEST * size)
    behind = transforms.unit(area_vectors(points, triangles[hits.triangle]))
    is_lined = (hits.triangle >= 0) & (transforms.dot(behind, normals[vertices]) < -_PARALLEL)
    strengths = _TIE * hits.shares[is_lined].clip(1e-6) / hits.distance[is_lined, None].clip(_SHORTEST * size)
    return _Links(vertices[is_lined].repeat(3), triangles[hits.triangle[is_lined]].ravel(), strengths.ravel())


def _filled(
    values: Floats, is_known: Bools, links: _Links, points: Floats, triangles: Ints, distances: Floats, size: float
) -> Floats:
    """A piece that matches nowhere follows the cloth that it lies on, or with none, the skin where that is nearest."""
    pieces = components(len(points), links.starts, links.ends)
    strays = np.flatnonzero(~np.isin(pieces, pieces[is_known]))
    cloth = triangles[np.isin(pieces[triangles[:, 0]], pieces[is_known])]
    hits = CollisionTree(points, cloth).closest(points[strays], GAP * size)
    lies_on = hits.triangle >= 0
    is_apart = np.isin(pieces, np.setdiff1d(pieces[strays], pieces[strays[lies_on]]))
    least = np.full(len(points), np.inf)
    np.minimum.at(least, pieces, distances)
    is_held = is_known | (is_apart & (distances <= least[pieces] + 0.2 * _NEAR * size))
    is_carried = np.isin(pieces, pieces[strays[lies_on]])
    values = inpainted(values, is_held | is_carried, *links)
    values[strays[lies_on]] = np.einsum("ij,ijk->ik", hits.shares[lies_on], values[cloth[hits.triangle[lies_on]]])
    is_carried[strays[lies_on]] = False
    return inpainted(values, ~is_carried, *links)


def _heaviest(nodes: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """The nodes that are used, and each vertex's few joints among those and its weights."""
    joints = np.argsort(-weights, 1, kind="stable")[:, :_INFLUENCES]
    kept = np.take_along_axis(weights, joints, 1)
    kept[:, 1:] *= kept[:, 1:] >= _LEAST_WEIGHT
    used = np.unique(joints[kept > 0])
    return nodes[used], *tidy_influences(np.searchsorted(used, joints), kept)
