"""Which of a figure's sides is its left. A symmetric body tells that only by the way that it faces."""

import math
from collections.abc import Iterator

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid.extremities import LONGEST_FOOT, loose_foot, shaped_fingers
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.limbs import Pair
from regalia.model.humanoid.roles import SIDES, Choices

#: Less than this says nothing, as a fraction of a shin or as the sine of a bend. Toes lead an ankle by about 0.3.
_SLIGHT = 0.07


def first_is_left(figure: Figure, arms: Pair, legs: Pair, stated: Choices) -> tuple[bool, str]:
    """Whether the first limb of each pair is the left one, and the evidence: the best kind that is clear."""
    clear = ((bool(vote > 0), kind) for vote, kind in _votes(figure, arms, legs, stated) if abs(vote) > _SLIGHT)
    forward = transforms.cross(legs.across, arms.middles[0] - legs.middles[0])
    # A figure that lies on its back, as one from a tool with Z up does, faces neither way; its left is still +X.
    return next(clear, (bool(transforms.unit(forward)[2] + _SLIGHT * legs.across[0] >= 0), "facing +Z, as in glTF"))


def _votes(figure: Figure, arms: Pair, legs: Pair, stated: Choices) -> Iterator[tuple[float, str]]:
    """Each kind of evidence, the surest first. It is positive if the first limbs are the left ones."""
    signs = {SIDES[0]: 1, SIDES[1]: -1}
    limbs = [
        (node, 1 - 2 * n) for pair in (arms, legs) for n in (0, 1) for node in pair.joints[n].tolist() if node >= 0
    ]
    told = {choice.node: signs[side] for role, choice in stated.items() for side in SIDES if role.startswith(side)}
    yield sum(sign * told.get(node, 0) for node, sign in limbs), "the roles that are given"
    yield sum(sign * signs.get(figure.hints[node].side, 0) for node, sign in limbs), "its name"

    places = figure.places
    thighs, shins = np.diff(legs.places, axis=1).swapaxes(0, 1)
    # Ahead of each shin, however the leg is bent, and scaled so that it measures in shins.
    aheads = transforms.cross(shins, legs.across) / transforms.dot(shins, shins)[:, None]
    feet = [foot if foot >= 0 else loose_foot(figure, hip, knee) for hip, knee, foot in legs.joints.tolist()]
    standing = [(foot, ahead) for foot, ahead in zip(feet, aheads, strict=True) if foot >= 0]
    yield sum(_lead(places[figure.below(foot)] - places[foot], ahead) for foot, ahead in standing), "the toes"
    yield sum(_lead(figure.skin_of(foot), ahead) for foot, ahead in standing), "the skin of the feet"
    bends = transforms.cross(transforms.unit(thighs), transforms.unit(shins)) @ legs.across
    yield float(bends.mean()), "the bend of the knees"

    forward = transforms.unit(transforms.cross(legs.across, arms.middles[0] - legs.middles[0]))
    hands = [shaped_fingers(figure, hand, forward) for hand in arms.joints[:, 2].tolist() if hand >= 0]
    thumbs = [places[hand["Thumb"][1]] - places[hand["Index"][0]] for hand in hands if {"Thumb", "Index"} <= {*hand}]
    yield math.fsum(transforms.unit(thumb) @ forward / 2 for thumb in thumbs), "the thumbs"
    knees = legs.joints[:, 1].tolist()
    yield sum(_lead(figure.skin_of(k), ahead) for k, ahead in zip(knees, aheads, strict=True)), "the skin of the shins"


def _lead(offsets: Floats, ahead: Floats) -> float:
    """One leg's half of a vote: how far the middle of the extent of some points (n, 3) is ahead of their joint."""
    along = offsets[transforms.length(offsets) * math.hypot(*ahead) < LONGEST_FOOT] @ ahead
    return float(along.max(initial=0) + along.min(initial=0)) / 4
