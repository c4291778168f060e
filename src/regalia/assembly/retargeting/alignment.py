"""Which joint of the source each joint of the character follows, and the fixed rotation between their bones."""

import itertools
import math

import numpy as np

from regalia.assembly.retargeting.frames import holders
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import ARM, FINGERS, LEG, SIDES, Humanoid
from regalia.model.humanoid.reference_pose import Reference

#: Chains of roles in which each bone points at the next.
_CHAINS = [
    [side + role for role in chain]
    for side in SIDES
    for chain in (
        (*LEG, "Toes"),
        (*ARM, "MiddleProximal"),
        *([name + part for part in parts] for name, parts in FINGERS.items()),
    )
]
#: Rows of knuckles slope differently from hand to hand. Beyond this angle, one rig rests with its palms turned.
_ROLLED = math.radians(45)

#: Two joints of the source, and how far from the first to the second a joint of the character lies.
Leaders = tuple[int, int, float]


def find_leaders(theirs: Humanoid, ours: Humanoid) -> dict[int, Leaders]:
    leaders = {node: (theirs.roles[r], theirs.roles[r], 0.0) for r, node in ours.roles.items() if r in theirs.roles}
    leaders |= _spread(theirs.spine, ours.spine)
    if "head" in ours.roles and "head" in theirs.roles:
        necks = ([each.spine[-1], *each.neck, each.roles["head"]] for each in (theirs, ours))
        leaders = _spread(*necks) | {node: each for node, each in leaders.items() if node not in ours.neck}
    return leaders


def _spread(theirs: list[int], ours: list[int]) -> dict[int, Leaders]:
    """A chain's bend, spread over another number of joints."""
    indices = np.linspace(0, len(theirs) - 1, len(ours)).tolist()
    return {n: (theirs[math.floor(i)], theirs[math.ceil(i)], i % 1) for n, i in zip(ours, indices, strict=True)}


def alignments(source: Reference, target: Reference, *, level_feet: bool) -> dict[int, Floats]:
    """For the character's joints, the rotation that takes its reference pose to the source's. Both are in one space.

    With `level_feet`, soles that are level stay so. Otherwise a foot's bone points where the source's does.
    """
    ours, theirs, found = target.humanoid.roles, source.humanoid.roles, dict[int, Floats]()
    for chain in _CHAINS:
        for role, following in itertools.zip_longest(chain, chain[1:]):
            if role not in ours or role not in theirs:
                continue
            above = [found[node] for node in holders(target, ours[role]) if node in found]
            rotation = above[0] if above else np.array(transforms.IDENTITY)
            bone, wanted = _bones(source, target, role, following)
            if role.endswith("Foot") and level_feet:
                rotation = _about(target.up, bone, wanted)
            elif role.endswith("Foot"):  # Soles rest level, unless the whole leg is splayed.
                forward = target.axes[:, 2] * (ours[role] not in target.humanoid.loose)
                rotation = transforms.unit([*forward * (rotation[:3] @ forward), rotation[3]], transforms.IDENTITY)
            elif bone.any():
                rotation = transforms.multiply(transforms.arc(transforms.rotate(rotation, bone), wanted), rotation)
            found[ours[role]] = rotation
            if role.endswith("Hand"):
                _roll_hand(source, target, role.removesuffix("Hand"), found)
    for node in {*target.humanoid.loose, *ours.values()} - found.keys():
        if above := [found[holder] for holder in holders(target, node) if holder in found]:
            found[node] = above[0]
    return found


def _bones(source: Reference, target: Reference, start: str, end: str | None) -> tuple[Floats, Floats]:
    """The direction from one role to another in the character and in the source. Zero, unless both have it."""
    rigs = [(each.places, each.humanoid.roles) for each in (target, source)]
    if end and all(start in roles and end in roles for _, roles in rigs):
        bone, wanted = (transforms.unit(places[roles[end]] - places[roles[start]]) for places, roles in rigs)
        if bone.any() and wanted.any():
            return bone, wanted
    return np.zeros(3), np.zeros(3)


def _about(axis: Floats, start: Floats, end: Floats) -> Floats:
    """The rotation about an axis that takes one direction nearest to another; none if either is close to the axis."""
    start, end = start - axis * (start @ axis), end - axis * (end @ axis)
    if transforms.length([start, end]).min() < 0.3:
        return np.array(transforms.IDENTITY)
    return transforms.about(axis, math.degrees(math.atan2(transforms.cross(start, end) @ axis, start @ end)))


def _roll_hand(source: Reference, target: Reference, side: str, found: dict[int, Floats]) -> None:
    """Turn a palm to face as the source's does. The forearm takes half, so that the wrist is not wrung."""
    forearm, hand = (target.humanoid.roles[side + role] for role in ARM[1:])
    knuckles, wanted = _bones(source, target, side + "LittleProximal", side + "IndexProximal")
    _, along_hand = _bones(source, target, side + "Hand", side + "MiddleProximal")
    _, along_forearm = _bones(source, target, side + "LowerArm", side + "Hand")
    if along_hand.any():
        roll = _about(along_hand, transforms.rotate(found[hand], knuckles), wanted)
        if (angle := 2 * math.atan2(roll[:3] @ along_hand, roll[3])) and abs(angle) > _ROLLED:
            found[hand] = transforms.multiply(roll, found[hand])
            half = transforms.about(along_forearm, math.degrees(angle) / 2)
            found[forearm] = transforms.multiply(transforms.unit(half), found[forearm])
