"""What can be told about a skeleton from its shape alone."""

from collections.abc import Collection

import numpy as np

from regalia.maths import transforms
from regalia.model.scene import Model


def common_ancestor(model: Model, nodes: Collection[int]) -> int:
    """The nearest node that all of these hang from, or -1."""
    return max(set.intersection(*(set(model.ancestors(node)) for node in nodes)), default=-1)


def trunk(model: Model, swinging: Collection[int] = ()) -> list[int]:
    """The nodes from a root down to the hips: those that carry the character's root motion.

    The path follows the child with the most below it. The hips are the first node on it that stands off the
    origin and branches. A rig with no such node gets the path as far as its first `swinging` node, or else
    as far as the first node that stands off the origin.
    """
    # The size of each subtree. A joint counts as four plain nodes, so that meshes and markers do not outweigh a limb.
    weights = [0] * (len(model.nodes) + 1)
    for index in reversed(range(len(model.nodes))):
        node = model.nodes[index]
        weights[index] = 0 if node.socket or node.skin else weights[index] + (4 if index in model.joints else 1)
        weights[node.parent] += weights[index]
    distances = transforms.length(model.rest_world[:, :3, 3])
    path: list[int] = []
    while children := [child for child in model.children[path[-1] if path else -1] if weights[child]]:
        path.append(max(children, key=weights.__getitem__))
    if not path:
        return path
    # A root is at the origin, give or take a twentieth of the skeleton's size.
    size = float(np.max(distances[model.subtree(path[0])]))
    raised = distances > 0.05 * size

    def branches(node: int) -> bool:
        return sum(weights[child] >= 4 for child in model.children[node]) > 1

    for depth, index in enumerate(path):
        if raised[index] and branches(index):
            hips = depth
            break
    else:
        hips = len(path) - 1 if swinging else int(np.argmax(raised[path]))
    # Where that only holds the body and its IK targets, the hips are the next that branches, and the clips move them.
    below = next((depth for depth in range(hips + 1, len(path)) if branches(path[depth])), hips)
    if (
        below != hips
        and _is_moved(model, path[hips + 1 : below + 1], size)
        and not _is_moved(model, [path[hips]], size)
    ):
        hips = below
    still = next((depth for depth, index in enumerate(path) if index in swinging), len(path))
    # Hips that swing still carry the character. Anything else that swings only hangs from it.
    return path[: hips + 1] if still > hips or (hips < len(path) - 1 and still == hips) else path[:still]


def _is_moved(model: Model, nodes: Collection[int], size: float) -> bool:
    """Whether some clip takes one of some nodes a tenth of the skeleton's size from where it starts."""
    for track in (track for clip in model.clips for track in clip.tracks):
        if track.path == "translation" and track.node in nodes:
            parent = model.nodes[track.node].parent
            to_model = model.rest_world[parent, :3, :3] if parent >= 0 else np.eye(3)
            if transforms.length((track.keys - track.keys[0]) @ to_model.T).max() > 0.1 * size:
                return True
    return False
