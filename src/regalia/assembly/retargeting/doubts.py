"""Signs that a retargeted clip cannot be right. Each is a sentence that says what to do."""

import itertools
import math
from collections.abc import Collection, Iterator

import numpy as np

from regalia.assembly.retargeting.frames import Frames, holders
from regalia.errors import listing
from regalia.maths import transforms
from regalia.model.humanoid import ARM, LEG, SIDES, posture
from regalia.model.humanoid.reference_pose import Reference
from regalia.model.influences import owned_vertices, weighted_joints

#: A back stands if it leans by less than the first angle, and lies if by more than the second.
_STANDS, _LIES = math.radians(30), math.radians(60)
#: Backs of different builds lean differently, by less than this.
_ASTRAY = math.radians(45)
#: What stays within this many leg lengths of the floor, such as a shadow or a stand, need not follow the body.
_ON_FLOOR = 0.1
#: Toes point backwards if they are this many leg lengths behind the ankle.
_BEHIND = 0.05


def doubts_of_roles(reference: Reference, key: str) -> Iterator[str]:
    """`key` is the table of a definition that gives this rig's roles."""
    humanoid, model = reference.humanoid, reference.model
    roles = humanoid.roles
    for side, limb in itertools.product(SIDES, (ARM, LEG)):
        for upper, lower in itertools.pairwise(side + role for role in limb if side + role in roles):
            if roles[upper] not in holders(reference, roles[lower]):
                names = (model.nodes[roles[role]].name for role in (lower, upper))
                yield f"its {lower} {next(names)!r} does not hang from its {upper} {next(names)!r}. Correct `{key}`"
    arms, legs = (posture.across(humanoid, reference.places, limb[0]) for limb in (ARM, LEG))
    if arms @ legs < 0:
        yield f"its left arm is on the side of its right leg. Correct `{key}`"
    elif posture.has_pair(humanoid, LEG[2]) and posture.has_pair(humanoid, "Toes"):
        feet = posture.pair(humanoid, reference.places, "Toes") - posture.pair(humanoid, reference.places, LEG[2])
        if (feet @ reference.axes[:, 2]).max() < -_BEHIND * reference.leg:
            yield f"its toes point backwards, so it is mirrored or its sides are misnamed. Swap the sides in `{key}`"


def left_behind(reference: Reference, moved: Collection[int]) -> list[str]:
    """A doubt, if skin above the floor follows joints that neither are among those `moved` nor hang from one."""
    model, hips = reference.model, reference.humanoid.spine[0]
    stay = weighted_joints(model).difference(moved, model.ancestors(hips))
    stay = {node for node in stay if not any(above in moved for above in holders(reference, node))}
    vertices, owners = owned_vertices(model, reference.world, stay)
    raised = np.unique(owners[vertices @ reference.up > reference.floor + _ON_FLOOR * reference.leg])
    if not len(raised):
        return []
    names = listing((model.nodes[node].name for node in raised.tolist()), 4)
    return [f"the skin on {names} stays behind, since those joints hang outside the body. Parent them to it"]


def is_astray(ours: Frames, theirs: Frames) -> bool:
    """Whether in most frames the back points elsewhere than the source's, or lies where that stands in its file."""
    our_back, their_back = (frames.middle(ARM[0]) - frames.middle(LEG[0]) for frames in (ours, theirs))
    file_up = theirs.rows.reference.space[:3, 1]
    stands = transforms.angle_between(their_back, file_up) < _STANDS
    lies = transforms.angle_between(our_back, (0, 1, 0)) > _LIES
    return bool(np.mean((stands & lies) | (transforms.angle_between(our_back, their_back) > _ASTRAY)) > 0.5)
