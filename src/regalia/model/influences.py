"""Which joints move a mesh most."""

from collections.abc import Collection

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model.scene import Model
from regalia.model.skeleton import common_ancestor


def anchor_of(model: Model, mesh: int) -> int:
    """The joint that a mesh hangs from: a rigid one's parent, or the joint that moves most of its top quarter."""
    node = model.nodes[mesh]
    if not node.skin:
        return node.parent if node.parent >= 0 else mesh
    return int(_top_counts(model.rest_vertices(mesh)[:, 1], heaviest_joints(model, mesh)).argmax())


def hanging_joint(model: Model, heights: Floats, heaviest: Ints) -> int:
    """The joint that moves most of the top quarter of some vertices, given the height and heaviest joint of each.

    Where two branches share that, as thighs do the top of a tight skirt, it is the node at which they meet. The lesser
    must move at least half as much of it as the greater.
    """
    counts = _top_counts(heights, heaviest)
    anchor, rivals = int(counts.argmax()), np.flatnonzero(2 * counts >= counts.max())
    others = np.setdiff1d(rivals, model.ancestors(anchor) + model.subtree(anchor)).tolist()
    fork = common_ancestor(model, [anchor, *others])
    return fork if others and fork >= 0 else anchor


def _top_counts(heights: Floats, heaviest: Ints) -> Ints:
    """For each node, how many vertices of the top quarter it moves most."""
    return np.bincount(heaviest[heights >= np.quantile(heights, 0.75)])


def heaviest_joints(model: Model, mesh: int) -> Ints:
    """For each vertex of a mesh, the node that moves it most."""
    node = model.nodes[mesh]
    joints = np.array(node.skin.joints if node.skin else [node.parent])
    return np.concatenate(
        [
            joints[s.joints[:, 0] if node.skin and s.joints is not None else [0] * len(s.positions)]
            for s, _ in node.painted()
        ]
    )


def weighted_joints(model: Model) -> set[int]:
    """The joints that move some vertex of a skin."""
    found: set[int] = set()
    for node in model.nodes:
        for segment in node.geometry.segments if node.geometry and node.skin else ():
            if node.skin and segment.joints is not None and segment.weights is not None:
                found.update(np.array(node.skin.joints)[np.unique(segment.joints[segment.weights > 0])].tolist())
    return found


def owned_vertices(model: Model, world: Floats, joints: Collection[int]) -> tuple[Floats, Ints]:
    """The skinned vertices (vertices, 3) that some joints move most, and the joint of each.

    They are in the model's space, with the nodes at `world` (nodes, 4, 4), and each follows its one joint alone.
    """
    vertices: list[Floats] = [np.zeros((0, 3))]
    owners, wanted = [np.zeros(0, int)], list(joints)
    for node in model.nodes:
        if node.geometry and node.skin and (is_wanted := np.isin(node.skin.joints, wanted)).any():
            palette = world[list(node.skin.joints)] @ node.skin.inverse_binds
            for segment in node.geometry.segments:
                if segment.joints is not None:
                    is_owned = is_wanted[segment.joints[:, 0]]
                    slots = segment.joints[is_owned, 0]
                    vertices.append(transforms.transform_points(palette[slots], segment.positions[is_owned]))
                    owners.append(np.array(node.skin.joints)[slots])
    return np.concatenate(vertices), np.concatenate(owners)
