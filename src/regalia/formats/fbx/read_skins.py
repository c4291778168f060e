"""An FBX skin, which lists the points of each joint, to the joints of each point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regalia.errors import MAX_JOINTS, shown, warn
from regalia.formats.binary import LARGEST
from regalia.formats.fbx.document import Document, Object
from regalia.formats.fbx.hierarchy import Hierarchy
from regalia.formats.fbx.ragged import expanded
from regalia.formats.fbx.read_meshes import Mesh
from regalia.maths.arrays import Floats, Ints

_MOST_INFLUENCES = 32


class Binding(NamedTuple):
    """A skin in the file's own units and axes."""

    #: Nodes of the hierarchy, no two the same.
    joints: list[int]
    #: (joints, 4, 4), from the space of the mesh's node to each joint's.
    to_joints: Floats
    #: 4x4, from the space of the mesh's node to the world, when it was bound.
    to_world: Floats
    #: (points, influences), as a `Segment` holds them. A point with no weight has the index after the last joint's.
    influences: tuple[Ints, Floats]
    has_loose_points: bool


def clusters_of(skin: Object) -> list[tuple[Object, Object]]:
    """Each cluster, which holds one joint's weights, with that joint."""
    clusters = dict.fromkeys(skin.sources("Deformer", "Cluster"))
    return [(cluster, joint) for cluster in clusters for joint in cluster.sources("Model")[:1]]


def read_binding(document: Document, hierarchy: Hierarchy, mesh: Mesh, name: str) -> Binding | None:
    """The skin of a mesh, if it has one with any weight."""
    skins = [(skin, found) for skin in mesh.source.sources("Deformer", "Skin") if (found := clusters_of(skin))]
    if not skins:
        return None
    document.report.left_out["skins beyond the first of a mesh"] += len(skins) - 1
    skin, clusters = skins[0]
    if len(clusters) >= MAX_JOINTS:
        raise document.over_limit(skin.record, "65,535 joints")
    firsts: dict[Object, Object] = {}
    for cluster, joint in clusters:
        firsts.setdefault(joint, cluster)
    positions = {joint: position for position, joint in enumerate(firsts)}
    rows = np.array([cluster.row for cluster, _ in clusters])
    points, weights, counts = _weights(document, rows, mesh.point_count)
    joints = np.repeat([positions[joint] for _, joint in clusters], counts)
    table = _by_point(document, mesh, points, joints, weights)
    is_loose = table[1][:, 0] == 0
    if is_loose.all():
        document.report.left_out["skins of meshes that have no weights"] += 1
        return None
    table[0][is_loose, 0], table[1][is_loose, 0] = len(firsts), 1
    loose = len(np.unique(mesh.points[is_loose[mesh.points]]))
    document.report.repaired["points with no weight, which follow their mesh's node"] += loose
    _warn_of_dual_quaternions(document, skin, name)
    to_joints = _bind_matrices(document, list(firsts.values()))
    heaviest = int(np.bincount(joints).argmax())
    to_world = list(firsts.values())[heaviest].record.child("TransformLink").matrix() @ to_joints[heaviest]
    return Binding([hierarchy.numbers[joint] for joint in firsts], to_joints, to_world, table, loose > 0)


def _weights(document: Document, clusters: Ints, point_count: int) -> tuple[Ints, Floats, Ints]:
    """The points and the weights of some clusters, and how many each has."""
    document.reserve_arrays(clusters, "Indexes", "Weights")
    (points, counts), (weights, weight_counts) = (
        document.table.arrays(clusters, name) for name in ("Indexes", "Weights")
    )
    with np.errstate(invalid="ignore"):
        is_fine = points.dtype.kind != "f" and ((points >= 0) & (points < point_count)).all()
        is_fine = is_fine and (counts == weight_counts).all() and (np.abs(weights.astype(float)) <= LARGEST).all()
    for record in () if is_fine else map(document.table.record, clusters.tolist()):
        sizes = len(record.child("Weights").floats()), len(record.child("Indexes").indices(point_count))
        if sizes[0] != sizes[1]:
            raise record.damaged(f"a skin has {sizes[0]:,} weights for {sizes[1]:,} points")
    return points.astype(np.int64), weights.astype(float), counts


def _bind_matrices(document: Document, clusters: Sequence[Object]) -> Floats:
    """(clusters, 4, 4), from the space of the mesh's node to each joint's."""
    rows = np.array([cluster.row for cluster in clusters])
    if (document.table.lengths(rows, "Transform") != 16).any():
        return np.array([cluster.record.child("Transform").matrix() for cluster in clusters])
    with np.errstate(invalid="ignore"):
        matrices = document.table.arrays(rows, "Transform")[0].astype(float).reshape(-1, 4, 4).swapaxes(1, 2)
    clusters[0].record.check_range("the bind matrices of a skin", matrices)
    matrices[:, 3] = 0, 0, 0, 1
    return matrices


def _by_point(document: Document, mesh: Mesh, points: Ints, joints: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Each point's joints, once each and heaviest first, and their weights, which sum to 1 or else are all zero."""
    pairs = points << 16 | joints
    order = np.argsort(pairs, kind="stable")  # Which is quick, since each joint's points usually rise.
    is_new = np.diff(pairs[order], prepend=-1) != 0
    pairs, weights = pairs[order[is_new]], np.bincount(np.cumsum(is_new) - 1, weights[order]).astype(float, copy=False)
    pairs, weights = pairs[weights > 1e-12], weights[weights > 1e-12]
    points = pairs >> 16
    counts = np.bincount(points, minlength=mesh.point_count)
    fractions = weights / np.bincount(points, weights)[points]
    order = np.argsort(2 * points - fractions, kind="stable")
    ranks = expanded(counts)[1]
    is_kept = ranks < _MOST_INFLUENCES
    document.report.left_out[f"weights beyond a point's {_MOST_INFLUENCES} largest"] += int(np.sum(~is_kept))
    shape = mesh.point_count, int(np.clip(counts.max(), 1, _MOST_INFLUENCES))
    document.reserve(mesh.source.record, 6 * shape[1] * (mesh.point_count + len(mesh.points)))
    table_joints, table_weights = np.zeros(shape, np.uint16), np.zeros(shape, np.float32)
    cells, order = (points[is_kept], ranks[is_kept]), order[is_kept]
    table_joints[cells] = pairs[order] & 0xFFFF
    table_weights[cells] = weights[order] / np.bincount(cells[0], weights[order])[cells[0]]
    return table_joints, table_weights


def _warn_of_dual_quaternions(document: Document, skin: Object, name: str) -> None:
    method = skin.record.child("SkinningType").text()
    if method == "DualQuaternion" or (method == "Blend" and skin.record.child("BlendWeights").floats().any()):
        warn(
            f"{shown(document.path)}: {name!r} is skinned with dual quaternions. It is skinned linearly here, as in "
            "glTF, and so loses volume where a joint twists."
        )
