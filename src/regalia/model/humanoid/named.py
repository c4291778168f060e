"""Joints that their names give away.

Names differ too much between rigs to be listed, so only hands, feet, fingers, toes and the head are looked for.
A limb is what lies above its hand or foot.
"""

import itertools
from collections.abc import Iterable

from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.roles import ARM, FINGERS, LEG, SIDES, Choices, choices
from regalia.model.names import words

BY_NAME = "by its name"
ENDS = {"Hand": {"hand", "wrist"}, "Foot": {"foot", "ankle"}}
_MIDDLES = {"Hand": {"lowerarm", "forearm", "elbow"}, "Foot": {"lowerleg", "calf", "shin", "knee"}}
_DIGITS = {
    "thumb": "Thumb",
    "index": "Index",
    "middle": "Middle",
    "mid": "Middle",
    "ring": "Ring",
    "pinky": "Little",
    "little": "Little",
}


def side_of_part(figure: Figure, node: int) -> str | None:
    """The side in a node's name, which is "" in the middle; None for a helper, which is no part of the body."""
    hint = figure.hints[node]
    return None if hint.is_helper and not figure.model.nodes[node].role else hint.side


def called(figure: Figure, nodes: Iterable[int], side: str, wanted: set[str]) -> list[int]:
    """Those of some nodes that are on a side and have one of these words. Joints come before others."""
    found = [n for n in nodes if not wanted.isdisjoint(figure.hints[n].words) and side_of_part(figure, n) == side]
    return sorted(found, key=lambda node: node not in figure.model.joints)


def first_called(figure: Figure, top: int, side: str, wanted: set[str]) -> int:
    """The first such node below `top`, or -1. Of several, one that moves the skin comes before a control."""
    found = called(figure, figure.below(top), side, wanted)
    return max(found, key=lambda node: len(found) > 1 and bool(figure.moves_skin[node]), default=-1)


def named_limbs(figure: Figure) -> Choices:
    """As many of the four limbs as have a named end, or else a named elbow or knee."""
    found: Choices = {}
    for side, limb in itertools.product(SIDES, (ARM, LEG)):
        ends, middles = (called(figure, figure.parents, side, table[limb[2]]) for table in (ENDS, _MIDDLES))
        lines = [[*above[1::-1], end] for end in ends if len(above := _limb_above(figure, end)) > 1]
        lines += [[above[0], middle] for middle in middles if (above := _limb_above(figure, middle))]
        if len({line[0] for line in lines}) > 1:  # Controls have the same names as the joints that they steer.
            lines.sort(key=lambda line: not figure.moves_skin[line[1]])
        if lines:
            *uppers, last = lines[0]
            roles = [side + role for role in limb]
            found |= choices(roles, uppers, f"above {figure.model.nodes[last].name!r}")
            found |= choices(roles[len(uppers) :], [last], BY_NAME)
    return found


def _limb_above(figure: Figure, node: int) -> list[int]:
    """The limb above a node, nearest first. Of a bone in pieces, such as `thigh.L.001`, the first counts."""
    line = [above for above in figure.ancestors(node) if side_of_part(figure, above) == figure.hints[node].side]
    names = [figure.model.nodes[above].name for above in line]
    return [above for n, above in enumerate(line) if not names[n].startswith(tuple(f"{x}." for x in names[n + 1 :]))]


def named_fingers(figure: Figure, hand: int) -> dict[str, list[int]]:
    """The joints of each finger that has two or more."""
    joints: dict[str, list[int]] = {}
    for node in figure.below(hand):
        own = figure.hints[node].words
        finger = next((_DIGITS[word] for word in sorted(own & _DIGITS.keys(), key=lambda w: (w == "mid", w))), "")
        if "bip" in own:  # A Biped numbers its fingers from the thumb: `Finger0`, `Finger01` and so on.
            for word in words(figure.model.nodes[node].name):
                if word[:7] in (f"finger{number}" for number in range(5)):
                    finger = list(FINGERS)[int(word[6])]
        if finger and side_of_part(figure, node) is not None and (finger == "Thumb" or "metacarpal" not in own):
            joints.setdefault(finger, []).append(node)
    return {finger: nodes for finger, nodes in joints.items() if len(nodes) > 1}
