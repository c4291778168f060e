"""Root motion: a figure's travel, on the joint that stands on the floor beneath it."""

import numpy as np

from regalia.assembly.retargeting.frames import Frames
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import LEG, posture
from regalia.model.humanoid.reference_pose import Reference

# Lengths are in leg lengths.
#: A root is within this of the floor, and of the point under the hips.
_BENEATH = 0.3
#: A figure travels if its hips and both feet end this far from where they began, or are ever this far from its root.
_WENT, _STRAYED = 0.3, 1.5


def find_root(reference: Reference) -> int:
    """The lowest joint above the hips that stands on the floor beneath them, or -1."""
    model = reference.model
    is_beneath = transforms.length(reference.places - reference.spot) < _BENEATH * reference.leg
    joints = (node for node in model.ancestors(reference.humanoid.spine[0]) if node in model.joints or not model.joints)
    return next((node for node in joints if is_beneath[node]), -1)


def move_root(ours: Frames, root: int, theirs: Frames, their_root: int, *, may_take_from_hips: bool) -> None:
    """Move a root as the source's moves, or else under hips that travel. The body stays where it is."""
    target, hips = ours.rows.reference, ours.rows.reference.humanoid.spine[0]
    start, up = target.places[root], target.up
    change: Floats = np.broadcast_to(transforms.IDENTITY, (len(ours.times), 4))
    moved: Floats = np.zeros((len(ours.times), 3))
    if their_root >= 0:
        moved = theirs.place(their_root) - theirs.rows.reference.places[their_root]
        change = theirs.change(their_root)
        change = transforms.unit(np.c_[(change[:, :3] @ up)[:, None] * up, change[:, 3]], transforms.IDENTITY)
    if may_take_from_hips and np.abs(moved).max() < 1e-3 * target.leg:
        moved = _level(ours.place(hips) - target.places[hips], up) * _travels(ours)
    ours.put(ours.rows.held(root, without=[hips]), root, change, start + moved)


def _travels(frames: Frames) -> bool:
    reference = frames.rows.reference
    hips, lowest = reference.humanoid.spine[0], LEG[1 + posture.has_pair(reference.humanoid, LEG[2])]
    rows = [frames.rows[hips], *frames.rows.pair(lowest)]
    went = transforms.length(_level(frames.places[rows, -1] - frames.places[rows, 0], reference.up))
    strayed = transforms.length(_level(frames.place(hips) - reference.places[hips], reference.up))
    return bool(went.min() > _WENT * reference.leg or strayed.max() > _STRAYED * reference.leg)


def _level(vectors: Floats, up: Floats) -> Floats:
    return np.asarray(vectors - (vectors @ up)[..., None] * up)
