"""What is joined to what: shared vertices, surfaces and edges, and the normals that follow from them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regalia.errors import RegaliaError
from regalia.geometry.inputs import as_mesh, as_rows
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats, Ints


class Edges(NamedTuple):
    """The edges of a mesh."""

    #: int32 (edges, 2), in the order in which the first triangle runs along it.
    vertices: Ints
    #: int32 (edges, 2): that triangle, and the one that runs the other way, or -1.
    triangles: Ints


def first_equal(*columns: Array) -> Ints:
    """For each row of some arrays (n,) or (n, k), the first row that equals it in all of them."""
    count = len(columns[0])
    if not count:
        return np.zeros(0, np.int32)
    # Adding zero makes -0.0 and 0.0 the same bytes.
    rows = np.hstack([np.ascontiguousarray(column + 0).reshape(count, -1).view(np.uint8) for column in columns])
    _, firsts, inverse = np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return firsts[inverse].astype(np.int32)


def components(count: int, a: Ints, b: Ints) -> Ints:
    """For each of `count` items, the lowest one that the links from `a` to `b` connect it with."""
    lowest = np.arange(count, dtype=np.int32)
    while (apart := lowest[a] != lowest[b]).any():
        a, b = lowest[a[apart]], lowest[b[apart]]
        np.minimum.at(lowest, np.maximum(a, b), np.minimum(a, b))
        while ((further := lowest[lowest]) != lowest).any():
            lowest = further
    return lowest


def numbered(labels: Ints) -> Ints:
    """Labels as 0, 1, 2 and so on, in the same order."""
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def surface_index(
    positions: ArrayLike, triangles: ArrayLike, normals: ArrayLike | None = None, uvs: ArrayLike | None = None
) -> Ints:
    """The surface of each vertex, int32 (vertices,), counted from 0; -1 where no triangle uses it.

    A surface is a stretch of triangles that no crease and no cut in the texture divides, so a cube has six.
    Copies of a vertex with the same position, normal and UV count as one. Without normals, no copies do.
    """
    points, faces = as_mesh(positions, triangles)
    same: Ints = np.arange(len(points), dtype=np.int32)
    if normals is not None:
        more = [] if uvs is None else [as_rows("uvs", uvs, 2, len(points))]
        same = first_equal(points, as_rows("normals", normals, 3, len(points)).round(4), *more)
    labels = components(len(points), same[faces[:, :2]].ravel(), same[faces[:, 1:]].ravel())[same]
    used = np.unique(faces)
    surfaces = np.full(len(points), -1, np.int32)
    surfaces[used] = numbered(labels[used])
    return surfaces


def shared_index(positions: ArrayLike, surfaces: ArrayLike | None = None) -> Ints:
    """For each vertex the first at exactly the same position, int32 (vertices,); in the same surface, if given."""
    points = as_rows("positions", positions, 3)
    return first_equal(points, *([] if surfaces is None else [_per_vertex("surfaces", surfaces, len(points))]))


def _per_vertex(what: str, given: ArrayLike, count: int) -> Ints:
    values = np.asarray(given)
    if values.shape != (count,) or (count and values.dtype.kind not in "iu"):
        raise RegaliaError(f"{what} must be {count:,} whole numbers, one for each vertex.")
    return values.astype(np.int64)


def smooth_normals(positions: ArrayLike, triangles: ArrayLike, shared: ArrayLike | None = None) -> Floats:
    """Unit normals, float32 (vertices, 3): those of the triangles around each vertex, weighted by their angles.

    Vertices with the same entry in `shared` get the same normal. Without it, all at one position do.
    A vertex whose triangles have no area gets +Y.
    """
    points, faces = as_mesh(positions, triangles)
    groups = numbered(first_equal(points) if shared is None else _per_vertex("shared", shared, len(points)))
    corners = points[faces].astype(float)
    ahead, behind = np.roll(corners, -1, 1) - corners, np.roll(corners, 1, 1) - corners
    weighted = transforms.unit(np.cross(ahead, behind)) * transforms.angle_between(ahead, behind)[..., None]
    sums = [np.bincount(groups[faces].ravel(), column, len(points)) for column in weighted.reshape(-1, 3).T]
    return transforms.unit(np.stack(sums, 1)[groups], (0, 1, 0)).astype(np.float32)


def opposite_sides(faces: Ints) -> Ints:
    """For side k of triangle t, numbered 3t + k and running from corner k to the next, its opposite, or -1.

    Where more than two sides meet, the nth that runs one way is paired with the nth that runs the other.
    """
    starts, ends = faces.ravel().astype(np.int64), np.roll(faces, -1, 1).ravel().astype(np.int64)
    keys = (np.minimum(starts, ends) << 32 | np.maximum(starts, ends)) << 1 | (starts > ends)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    partners = np.searchsorted(keys, keys ^ 1) + np.arange(len(keys)) - np.searchsorted(keys, keys)
    found = partners < np.searchsorted(keys, keys ^ 1, "right")
    opposite = np.full(len(keys), -1, np.int32)
    opposite[order[found]] = order[partners[found]]
    return opposite


def is_whole(faces: Ints) -> Array:
    """Whether each triangle has three different corners."""
    return np.asarray((faces != np.roll(faces, 1, 1)).all(1))


def edges(positions: ArrayLike, triangles: ArrayLike) -> Edges:
    """Each edge with its two triangles. Vertices at one position count as one, so a seam is no border.

    An edge of more than two triangles is listed once for each pair of them, and once for each that is left
    over. A triangle with two corners at one position has no edges.
    """
    points, faces = as_mesh(positions, triangles)
    welded = first_equal(points)[faces]
    kept = np.flatnonzero(is_whole(welded)).astype(np.int32)
    opposite = opposite_sides(welded[kept])
    sides = np.flatnonzero((opposite < 0) | (opposite > np.arange(len(opposite))))
    owners, corners, others = kept[sides // 3], sides % 3, opposite[sides]
    return Edges(
        np.stack([faces[owners, corners], faces[owners, (corners + 1) % 3]], 1),
        np.stack([owners, np.where(others < 0, -1, kept[others // 3])], 1),
    )
