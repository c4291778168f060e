"""Whether two humanoids are one kind of skeleton, so that each joint can take its namesake's own rotation."""

import math

import numpy as np

from regalia.assembly.copying import is_posed_copy
from regalia.assembly.matching import Matching
from regalia.assembly.retargeting.alignment import alignments
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import ARM, LEG, NEEDED, SIDES
from regalia.model.humanoid.limb_bones import limb_bones
from regalia.model.humanoid.reference_pose import BIND, Reference
from regalia.model.humanoid.roles import GIVEN

#: Joints of one kind of skeleton have the same axes to within this angle, once their bones are aligned.
#: The second is for a pose that is an estimate.
_SAME_AXES, _ROUGHLY = math.radians(25), math.radians(40)
#: With rotations copied, a limb may point this far from where the source's does.
_SAME_AIM = math.radians(3)


def is_same_kind(matching: Matching, source: Reference, target: Reference) -> bool:
    theirs, ours, pairs = source.humanoid, target.humanoid, matching.pairs
    above = {node for role in NEEDED for node in source.model.ancestors(theirs.roles[role])}
    if any(t.node in above and t.node not in pairs and t.moves for clip in source.model.clips for t in clip.tracks):
        return False
    shared = theirs.roles.keys() & ours.roles
    given = [role for role in shared if GIVEN in (theirs.reasons.get(role), ours.reasons.get(role))]
    if any(pairs.get(theirs.roles[role]) != ours.roles[role] for role in given):  # Copying would go by the names.
        return False
    if all(theirs.roles[role] in pairs for role in NEEDED) and is_posed_copy(matching, target.pose):
        return True
    if any(pairs.get(theirs.roles[role]) != ours.roles[role] for role in (*NEEDED, "hips")):
        return False
    if any((ours.roles[role] in ours.loose) != (theirs.roles[role] in theirs.loose) for role in NEEDED):
        return False
    if len(ours.spine) != len(theirs.spine) or matching.axes_differ() or source.up @ target.up < 0.5:
        return False
    if not source.is_estimate:
        return (target.axes @ source.axes.T).trace() > 2 and _roll(matching, source, target) < _SAME_AXES
    # That pose is only an estimate. How each joint lies from the one above it is the same in any pose.
    bones = [(matching.matched_above(node), node) for role, node in theirs.roles.items() if role != "hips"]
    aims = _aims(matching, source, target, [(start, end) for start, end in bones if start >= 0 and end in pairs])
    if np.quantile(aims, 0.9) < _SAME_AIM:
        return True
    return bool(
        aims.max() < _SAME_AXES and _roll(matching, source.in_place_of(target, is_turned=True), target) < _ROUGHLY
    )


def _roll(matching: Matching, source: Reference, target: Reference) -> float:
    """The largest angle between the axes of a limb's joint in the two rigs, once their bones are aligned."""
    roles, pairs, fixed = source.humanoid.roles, matching.pairs, alignments(source, target, level_feet=False)
    nodes = [roles[role] for role in NEEDED] + source.model.ancestors(roles[NEEDED[-1]])
    # Controls above the hips keep the saved pose, whatever the bind matrices say.
    posed = source.model.ancestors(source.humanoid.spine[0]) if BIND in (source.evidence, target.evidence) else []
    nodes = [node for node in nodes if node in pairs and node not in posed]
    aligned = [transforms.multiply(fixed.get(pairs[n], transforms.IDENTITY), target.rotations[pairs[n]]) for n in nodes]
    return float(transforms.rotation_angle(aligned, source.rotations[nodes]).max())


def limbs_aim_alike(matching: Matching, source: Reference, target: Reference) -> bool:
    """For two of one kind: whether copied rotations point each limb where the source's points."""
    roles, pairs = source.humanoid.roles, matching.pairs
    hips = source.humanoid.spine[0]
    for upper in (roles[side + limb[0]] for side in SIDES for limb in (ARM, LEG)):
        between = [node for node in source.model.ancestors(upper) if hips in source.model.ancestors(node)]
        if not pairs.keys() >= set(between):
            return False
    bones = [(start, end) for start, end in limb_bones(roles, ARM, LEG) if end in pairs]
    return bool(_aims(matching, source, target, bones).max() < _SAME_AIM)


def _aims(matching: Matching, source: Reference, target: Reference, bones: list[tuple[int, int]]) -> Floats:
    """For some bones of the source, the angle to their matches, each along the axes of its own first joint."""

    def directions(rig: Reference, starts: list[int], ends: list[int]) -> Floats:
        return transforms.rotate(transforms.conjugate(rig.rotations[starts]), rig.places[ends] - rig.places[starts])

    starts, ends = np.transpose(bones).tolist()
    matches = ([matching.pairs[node] for node in nodes] for nodes in (starts, ends))
    return transforms.angle_between(directions(source, starts, ends), directions(target, *matches))
