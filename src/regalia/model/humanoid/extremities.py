"""Hands, feet, toes and fingers, once the limbs are known: by name where they have one, and otherwise by shape."""

import itertools
import math

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.named import BY_NAME, first_called, named_fingers
from regalia.model.humanoid.roles import ARM, FINGERS, LEG, SIDES, Choices, both, choices

#: The longest that a foot is, in shins. A joint further from the ankle is some helper.
LONGEST_FOOT = 1.5
#: A thumb's second joint is about 0.6 as far from the wrist as a finger's. No little finger's comes as near as this.
_THUMB = 0.85


def extremities(figure: Figure, limbs: Choices) -> Choices:
    """What hangs from the four limbs."""
    found: Choices = {}
    for side in SIDES:
        found |= _hand(figure, side, limbs) | _foot(figure, side, limbs)
    return found


def _forward(figure: Figure, limbs: Choices) -> Floats:
    arms, legs = (figure.places[both(limbs, limb[0])] for limb in (ARM, LEG))
    return transforms.unit(transforms.cross(legs[0] - legs[1], arms.mean(0) - legs.mean(0)))


def _hand(figure: Figure, side: str, limbs: Choices) -> Choices:
    found: Choices = {}
    if side + "Hand" not in limbs:
        last = [n for n in figure.children[limbs[side + "LowerArm"].node] if n in figure.model.joints]
        if len(last) != 1:
            return found
        found = choices([side + "Hand"], last, "the one joint on the forearm")
    return found | fingers(figure, side, (limbs | found)[side + "Hand"].node, _forward(figure, limbs))


def fingers(figure: Figure, side: str, hand: int, forward: Floats) -> Choices:
    found: Choices = {}
    named = named_fingers(figure, hand)
    shaped = shaped_fingers(figure, hand, forward) if len(named) < len(FINGERS) else {}
    if any(shaped.get(finger, [-1])[0] != joints[0] for finger, joints in named.items()):
        shaped = {}  # Shape may add to the names, but only if it agrees with them.
    for digits, reason in ((shaped, "by its place on the hand"), (named, BY_NAME)):
        for finger, joints in digits.items():
            found |= choices([side + finger + part for part in FINGERS[finger]], joints, reason)
    return found


def _foot(figure: Figure, side: str, limbs: Choices) -> Choices:
    hip, knee = (limbs[side + role].node for role in LEG[:2])
    found: Choices = {}
    if side + "Foot" not in limbs:  # In a rig that was made for IK, it hangs from the root.
        if (foot := first_called(figure, -1, side, {"foot"})) in figure.model.joints:
            found = choices([side + "Foot"], [foot], BY_NAME)
        elif not (found := choices([side + "Foot"], [loose_foot(figure, hip, knee)], "at the end of the shin")):
            return found
    foot = (limbs | found)[side + "Foot"].node
    named = choices([side + "Toes"], [first_called(figure, foot, side, {"toe", "toes", "ball"})], BY_NAME)
    return found | (named or choices([side + "Toes"], [_toes(figure, knee, foot)], "ahead of the ankle"))


def _bends(figure: Figure, nodes: list[int]) -> list[int]:
    """Those of some nodes that could be part of a finger or a toe."""
    return [node for node in figure.bending(nodes) if not figure.hints[node].is_helper]


def loose_foot(figure: Figure, hip: int, knee: int) -> int:
    """A joint that owns skin at the end of a shin, though it does not hang from the leg; or -1."""
    places, leg = figure.places, {hip, *figure.ancestors(hip)}
    tips = [node for node in figure.children[knee] if not figure.model.nodes[node].geometry]
    ankle = places[tips[0]] if len(tips) == 1 else 2 * places[knee] - places[hip]
    beside = [node for above in (*figure.ancestors(hip), -1) for node in figure.children[above]]
    loose = [node for node in beside if node not in leg and node in figure.model.joints and figure.owned[node]]
    foot = min(loose, key=lambda node: math.dist(places[node], ankle), default=-1)
    return foot if foot >= 0 and math.dist(places[foot], ankle) < math.dist(places[knee], ankle) / 2 else -1


def _toes(figure: Figure, knee: int, foot: int) -> int:
    """The joint on a foot that stands furthest out from the line of the shin, or -1."""
    if not (joints := _bends(figure, figure.children[foot])):
        return -1
    places = figure.places
    shin = math.dist(places[foot], places[knee])
    while len(joints) == 1 and math.dist(places[joints[0]], places[foot]) < 0.01 * shin:
        joints = _bends(figure, figure.children[joints[0]])
    if figure.owned[foot]:
        joints = [joint for joint in joints if figure.moves_skin[joint]]
    offsets = places[joints] - places[foot]
    out = transforms.length(transforms.cross(offsets, transforms.unit(places[foot] - places[knee])))
    out[transforms.length(offsets) > LONGEST_FOOT * shin] = 0
    out *= [
        1 + 1e-3 * len(figure.below(joint)) for joint in joints
    ]  # Of two at one place, the one with the toes on it.
    return joints[out.argmax()] if out.max(initial=0) > 0.05 * shin else -1


def shaped_fingers(figure: Figure, hand: int, forward: Floats) -> dict[str, list[int]]:
    """The joints of each finger. They are counted from the thumb, or with no thumb from the front."""
    digits = _digits(figure, hand)
    if len(digits) < 2:
        return {}
    places = figure.places - figure.places[hand]
    reaches = transforms.length(places[[digit[1] for digit in digits]])
    found = {}
    if reaches.min() < _THUMB * np.median(np.delete(reaches, reaches.argmin())):
        found["Thumb"] = digits.pop(reaches.argmin())
    # A bone of the palm starts nearer to the wrist than to its knuckle.
    in_palm = [len(d) > 2 and math.hypot(*places[d[0]]) < math.dist(places[d[0]], places[d[1]]) for d in digits]
    digits = [digit[skip:] for digit, skip in zip(digits, map(int, in_palm), strict=True)]
    knuckles = places[[digit[0] for digit in digits]]
    across = max((a - b for a, b in itertools.product(knuckles, knuckles)), key=lambda span: math.hypot(*span))
    front = places[found["Thumb"][:2]].mean(0) - knuckles.mean(0) if found else forward
    length = transforms.unit(knuckles.mean(0))
    across = across - length * (across @ length)
    order = np.argsort(knuckles @ across * -np.copysign(1, across @ front), kind="stable")
    return found | {finger: digits[index] for finger, index in zip(list(FINGERS)[1:], order, strict=False)}


def _digits(figure: Figure, hand: int) -> list[list[int]]:
    """The unbranched lines of two or more joints in which a hand ends. If some move the skin, only those count."""
    joints = _bends(figure, figure.below(hand))
    if len(joints) < 4:
        return []
    joints = [joint for joint in joints if figure.moves_skin[joint]] or joints
    children: dict[int, list[int]] = {joint: [] for joint in (hand, *joints)}
    for joint in joints:
        children.get(figure.parents[joint], []).append(joint)
    digits = []
    for tip in (joint for joint in joints if not children[joint]):
        digit = [tip]
        while (parent := figure.parents[digit[0]]) != hand and len(children.get(parent, ())) == 1:
            digit.insert(0, parent)
        digits.append(digit)
    return [digit for digit in digits if len(digit) > 1]
