"""Which joints of a body mirror each other, and whether their surfaces do. Names play no part."""

from dataclasses import dataclass

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Model

#: Joints mirror each other if they miss by less than this fraction of the body's size. That allows for a rig that was
#: placed by eye, and is less than the distance between two limbs.
_MISS = 0.02
#: Only the largest pairs propose a plane, which bounds the work on a rig of hundreds of joints.
_PROPOSALS = 200
#: A surface has an image if this much of it, mirrored, lies within this fraction of its thickness of the body. A buckle
#: or a pouch on one side passes; a limb that is a third thicker than the other does not.
_MOST, _NEAR = 0.8, 0.1
#: So many points tell that fraction to within about 0.04.
_PROBES = 100


@dataclass(frozen=True, eq=False)
class Mirror:
    """A reflection that takes one joint's surface onto its twin's, in character space and the bind pose."""

    matrix: Floats  #: (4, 4)

    def points(self, points: Floats) -> Floats:
        """The images of points (..., 3)."""
        return np.asarray(points @ self.matrix[:3, :3].T + self.matrix[:3, 3])

    def back(self) -> "Mirror":
        return Mirror(np.linalg.inv(self.matrix))

    @property
    def normal(self) -> Floats:
        """The direction that it reverses. Only for a joint that is its own twin."""
        return np.asarray(np.linalg.eigh(self.matrix[:3, :3])[1][:, 0])


class Symmetry:
    """That of a body, from `points` (n, 3) spread evenly over it in the bind pose, and the node that moves each."""

    def __init__(self, model: Model, points: Floats, joints: Ints) -> None:
        self._to_modelled, below = _to_modelled(model), descent(model)
        modelled = transforms.transform_points(self._to_modelled[joints], points)
        # A joint stands for all the surface below it, so that it need not move any itself.
        sums = np.zeros((len(model.nodes), 3))
        np.add.at(sums, joints, modelled)
        areas = below @ np.bincount(joints, minlength=len(model.nodes))
        nodes = np.flatnonzero(areas)
        positions = (self._to_modelled @ model.rest_world)[nodes, :3, 3]
        centres, depths = below[nodes] @ sums / areas[nodes, None], below.sum(0)[nodes]
        is_level, miss = depths[:, None] == depths, _MISS * float(np.ptp(modelled, axis=0).max())
        self._plane = _likeliest_plane(positions, areas[nodes], is_level, miss)

        misses = transforms.length(self._plane.points(positions)[:, None] - positions)
        # Two collarbones may start from one point, and only their surfaces tell them apart.
        costs = misses + transforms.length(self._plane.points(centres)[:, None] - centres)
        costs[~is_level | (misses > miss)] = np.inf
        nearest, own = costs.argmin(1), np.arange(len(nodes))
        is_mutual = (nearest[nearest] == own) & np.isfinite(costs[own, nearest])
        #: For each node, the one that mirrors it: itself on the plane of symmetry, and -1 if there is none.
        self.twins: Ints = np.full(len(model.nodes), -1)
        self.twins[nodes[is_mutual]] = nodes[nearest[is_mutual]]

    def mirror(self, joint: int, twin: int) -> Mirror:
        return Mirror(np.linalg.inv(self._to_modelled[twin]) @ self._plane.matrix @ self._to_modelled[joint])


def has_image(points: Floats, mirror: Mirror, body: Floats) -> bool:
    """Whether the image of some points (n, 3) of a body (m, 3) lies on that body too.

    It may lie on any part, since the vertices down the middle of a mesh often all go to the joint of one side.
    """
    chosen = np.arange(0, len(points), max(len(points) // _PROBES, 2))
    probes = points[chosen]
    # A tube's diameter is √8 times its standard deviation.
    thickness = np.sqrt(8 * max(np.linalg.eigvalsh(np.cov(points.T))[0], 0))
    # Even a perfect image misses the body's points by as much as those miss each other.
    spacing = np.quantile(_nearest(probes, np.delete(points, chosen, 0)), _MOST)
    images, allowed = mirror.points(probes), spacing + _NEAR * thickness
    near = body[((body > images.min(0) - allowed) & (body < images.max(0) + allowed)).all(1)]
    return bool(np.mean(_nearest(images, near) < allowed) >= _MOST)


def _nearest(points: Floats, others: Floats) -> Floats:
    """The distance from each of some points to the nearest of the others."""
    # |p - o|² is |p|² + (p, 1) · (-2 o, |o|²), and one product of matrices is far quicker than all the differences.
    products = np.c_[points, np.ones(len(points))] @ np.c_[-2 * others, (others**2).sum(1)].T
    squares = products.min(1, initial=np.inf) + (points**2).sum(1)
    return np.asarray(np.sqrt(squares.clip(0)))


def descent(model: Model) -> Bools:
    """(nodes, nodes): whether the second is the first, or hangs from it."""
    nodes: Ints = np.arange(len(model.nodes))
    above = nodes
    below = np.zeros((len(nodes), len(nodes)), bool)
    while len(nodes):
        below[above, nodes] = True
        above = model.parents[above]
        nodes, above = nodes[above >= 0], above[above >= 0]
    return below


def _to_modelled(model: Model) -> Floats:
    """(nodes, 4, 4): the rigid motion of each node from the bind pose to that in which the largest skin was modelled.

    A file's nodes often hold a stance, with one foot forward. Its vertices are still stored as they were made.
    """
    skinned = {index: node.skin for index, node in enumerate(model.nodes) if node.skin and node.geometry}
    motions = np.tile(np.eye(4), (len(model.nodes) + 1, 1, 1))
    if skinned:
        mesh = max(skinned, key=lambda mesh: float(np.ptp(model.rest_vertices(mesh), axis=0).max()))
        palette, is_joint = model.palette(mesh), np.isin(np.arange(len(model.nodes)), skinned[mesh].joints)
        motions[list(skinned[mesh].joints)] = transforms.rigid(palette[0] @ np.linalg.pinv(palette))
        # Any other node goes with the nearest joint above it. Parents come first, so that has the highest number.
        carriers = np.where(descent(model) & is_joint[:, None], np.arange(len(model.nodes))[:, None], -1).max(0)
        motions[:-1] = motions[carriers]
    return motions[:-1]


def _likeliest_plane(positions: Floats, areas: Ints, is_level: Bools, miss: float) -> Mirror:
    """Each two joints of one depth propose the plane between them. That which mirrors the most surface wins."""
    a, b = np.nonzero(np.triu(is_level & (transforms.length(positions[:, None] - positions) > miss)))
    if not len(a):  # A snake has no pairs. Characters face along Z.
        return _plane(np.array([1.0, 0.0, 0.0]), positions[-1])
    largest = np.argsort(-np.minimum(areas[a], areas[b]), kind="stable")[:_PROPOSALS]
    a, b = a[largest], b[largest]
    spans, middles = positions[a] - positions[b], (positions[a] + positions[b]) / 2
    normals = transforms.unit(spans)
    heights = normals @ positions[a].T - transforms.dot(normals, middles)[:, None]
    images = positions[a] - 2 * heights[..., None] * normals[:, None]
    agreement = (1 - transforms.length(images - positions[b]) / miss).clip(0)
    best = int((agreement @ np.minimum(areas[a], areas[b])).argmax())
    return _plane(normals[best], middles[best])


def _plane(normal: Floats, point: Floats) -> Mirror:
    matrix = np.eye(4)
    matrix[:3, :3] -= 2 * np.outer(normal, normal)
    matrix[:3, 3] = 2 * (point @ normal) * normal
    return Mirror(matrix)
