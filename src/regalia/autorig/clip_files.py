"""Telling a file of clips from a part that is worn or held."""

import numpy as np

from regalia.model import Model
from regalia.model.humanoid import SIDES, find_humanoid
from regalia.model.keyed import animated_nodes

_EXTREMITIES = ("head", *(side + role for side in SIDES for role in ("Hand", "Foot")))


def is_file_of_clips(part: Model) -> bool:
    """It has clips and no mesh, or many clips, or a whole figure that moves, as a download from Mixamo has."""
    if not part.clips:
        return False
    if len(part.clips) > 3 or not any(node.geometry for node in part.nodes):
        return True
    return bool(animated_nodes(part, part.joints)) and _is_whole_figure(part)


def _is_whole_figure(model: Model) -> bool:
    """Whether it has skin on the head, on both hands and on both feet."""
    if not (humanoid := find_humanoid(model)):
        return False
    skinned = {
        node.skin.joints[position]
        for node in model.nodes
        for segment, _ in node.painted()
        if node.skin and segment.joints is not None
        for position in np.unique(segment.joints[:, 0]).tolist()
    }
    roles = humanoid.roles
    return all(role in roles and not skinned.isdisjoint(model.subtree(roles[role])) for role in _EXTREMITIES)
