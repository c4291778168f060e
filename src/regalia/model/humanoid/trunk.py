"""The hips, spine, neck, head and shoulders, which follow from where the limbs meet."""

import math
from typing import NamedTuple

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.head import NEAR, shaped_head
from regalia.model.humanoid.named import BY_NAME, first_called, side_of_part
from regalia.model.humanoid.roles import ARM, LEG, SIDES, Choice, Choices, both, choices


class Trunk(NamedTuple):
    found: Choices
    spine: list[int]
    neck: list[int]


def find_trunk(figure: Figure, limbs: Choices, *, is_named: bool) -> Trunk | None:
    """None if the limbs do not hang from one trunk. Where the limbs are named, the names of the trunk are trusted."""
    arms, legs = both(limbs, ARM[0]), both(limbs, LEG[0])
    hips = limbs.get("hips") or _hips(figure, arms, legs, is_named)
    top = figure.fork(arms)
    if top != hips.node and top >= 0 and "neck" in figure.hints[top].words:
        top = figure.parents[top]
    if hips.node < 0 or hips.node not in (top, *figure.ancestors(top)):
        return None
    head = limbs.get("head") or Choice(first_called(figure, top, "", {"head"}), BY_NAME)
    if head.node < 0:
        head = Choice(shaped_head(figure, top, arms, _back(figure, arms, legs)), "carries the most above the shoulders")
    if top == hips.node:  # Arms that hang from the hips belong to the last joint that is lower than they are.
        line = [node for node in figure.path(top, head.node)[:-1] if "neck" not in figure.hints[node].words]
        top = [top, *(node for node in line if _height(figure, node, arms, legs) < 1 - NEAR)][-1]
    elif not is_named and figure.parents.get(head.node) == top and _height(figure, top, arms, legs) > 1 + NEAR:
        top = figure.parents[top]  # A Biped's collar bones hang from its neck.

    spine, neck = [hips.node, *figure.path(hips.node, top)], figure.path(top, head.node)[:-1]
    found = {"hips": hips} | choices(["head"], [head.node], head.reason)
    found |= choices(["neck"], neck, "between the chest and the head")
    found |= choices(("spine", "chest", "upperChest"), spine[1:3] + spine[3:][-1:], "between the hips and the arms")
    for side, arm in zip(SIDES, arms, strict=True):
        between = figure.path(figure.fork(arms), arm)[:-1]
        between = [node for node in between if not is_named or side_of_part(figure, node) == side]
        found |= choices([side + "Shoulder"], between, "between the chest and the arm")
    return Trunk(found, spine, neck)


def _back(figure: Figure, arms: list[int], legs: list[int]) -> Floats:
    """From between the thighs to between the shoulders."""
    return np.asarray(figure.places[arms].mean(0) - figure.places[legs].mean(0))


def _height(figure: Figure, node: int, arms: list[int], legs: list[int]) -> float:
    """0 at the thighs, and 1 at the shoulders."""
    back = _back(figure, arms, legs)
    return float((figure.places[node] - figure.places[legs].mean(0)) @ back / max(back @ back, 1e-30))


def _hips(figure: Figure, arms: list[int], legs: list[int], is_named: bool) -> Choice:
    """Where arms and legs meet; or, since a Biped's thighs hang from its spine, the pelvis above that."""
    fork = figure.fork(arms + legs)
    above = figure.ancestors(fork)
    if above and "spine" in figure.hints[fork].words:
        if pelvises := [node for node in above if figure.hints[node].words & {"pelvis", "hips"}]:
            return Choice(pelvises[0], BY_NAME)
    elif above and not is_named and above[0] in figure.model.joints:
        own, parent = transforms.length(figure.places[[fork, above[0]]] - figure.places[legs].mean(0))
        if own > max(2 * parent, NEAR * math.hypot(*_back(figure, arms, legs))):
            return Choice(above[0], "between the thighs")
    return Choice(fork, "where the arms and legs meet")
