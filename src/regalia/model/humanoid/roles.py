"""The roles that there are, and the record of which joint has each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

SIDES = ("left", "right")
ARM, LEG = ("UpperArm", "LowerArm", "Hand"), ("UpperLeg", "LowerLeg", "Foot")
FINGERS = {
    "Thumb": ("Metacarpal", "Proximal", "Distal"),
    **dict.fromkeys(("Index", "Middle", "Ring", "Little"), ("Proximal", "Intermediate", "Distal")),
}
_SIDED = ("Shoulder", *ARM, *LEG, "Toes", "Eye", *(name + part for name, parts in FINGERS.items() for part in parts))
ROLES = ("hips", "spine", "chest", "upperChest", "neck", "head", "jaw", *(s + role for s in SIDES for role in _SIDED))
#: A rig with these is a humanoid.
NEEDED = tuple(side + role for side in SIDES for role in (*ARM[:2], *LEG[:2]))
#: A VRM must have these.
NEEDED_BY_VRM = ("hips", "spine", "head", *(side + role for side in SIDES for role in (*ARM, *LEG)))
#: The reason of a role that a definition states.
GIVEN = "given"


@dataclass(frozen=True)
class Humanoid:
    roles: Mapping[str, int]
    #: The joints from the hips to where the arms branch off, and those between there and the head.
    spine: list[int]
    neck: list[int]
    #: For each role, a short phrase that says why its joint was chosen.
    reasons: Mapping[str, str] = field(default_factory=dict)
    #: Joints that do not hang from the part of the body that they belong to, such as feet under the root, each with
    #: the joint of that part. Whoever moves that joint must carry them along.
    loose: Mapping[int, int] = field(default_factory=dict)


class Choice(NamedTuple):
    node: int
    reason: str


#: Roles, each with the joint that was chosen for it.
Choices = dict[str, Choice]


def choices(roles: Iterable[str], nodes: Iterable[int], reason: str) -> Choices:
    """Roles paired with nodes, as far as both go. A node of -1 leaves its role out."""
    return {role: Choice(node, reason) for role, node in zip(roles, nodes, strict=False) if node >= 0}


def both(found: Choices, role: str) -> list[int]:
    """The left and the right joint of a role such as `UpperArm`, of those that have been found."""
    return [found[side + role].node for side in SIDES if side + role in found]
