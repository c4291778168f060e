"""Which two pairs of limbs are the arms and the legs of a figure that stands upright."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid.facing import first_is_left
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.limbs import ARMS, LEGS, Limbs, Pair
from regalia.model.humanoid.roles import ARM, LEG, SIDES, Choices, both, choices

#: A humanoid's thighs continue the line of its back to within this angle. A beast's stand at about 90 degrees to it.
_STOOP = math.radians(55)
#: Shoulders and hips turn against each other by less than this.
_TWIST = math.radians(60)
#: The length of an arm and of the back, in legs, lies in this range even in a cartoon. That of an ear does not.
_SHORTEST, _LONGEST = 0.25, 3.0
#: The most that a pair may cost for how it is joined. A beast's leg, half of which is foot, costs more.
_MISFIT = 0.7


def is_upright(places: Floats, found: Choices) -> bool:
    """Whether the thighs continue the line of the back, with nodes at these places (nodes, 3)."""
    shoulders, hips, knees = (places[both(found, role)].mean(0) for role in (ARM[0], LEG[0], LEG[1]))
    return bool(transforms.angle_between(shoulders - hips, hips - knees) <= _STOOP)


def shaped_limbs(figure: Figure, stated: Choices) -> Iterator[Choices]:
    """Each way in which the figure has two arms and two legs, the likeliest first. `stated` may tell their sides."""
    limbs = Limbs(figure)
    candidates = limbs.best(ARMS), limbs.best(LEGS)
    all_arms, all_legs = ([pair for pair in pairs if pair.misfit < _MISFIT] for pairs in candidates)
    bodies = sorted(itertools.product(all_arms, all_legs), key=lambda pairs: -pairs[0].score - pairs[1].score)
    for arms, legs in bodies:
        if _is_body(figure, arms, legs) and not any(
            _also_stands(other, legs) for other in itertools.chain(*candidates)
        ):
            arms = arms if arms.across @ legs.across > 0 else _swapped(arms)
            is_left, evidence = first_is_left(figure, arms, legs, stated)
            found: Choices = {}
            for pair, limb, kind in ((arms, ARM, "upper"), (legs, LEG, "lower")):
                for side, joints in zip(SIDES if is_left else SIDES[::-1], pair.joints.tolist(), strict=True):
                    reason = f"in the {kind} pair of limbs; {side} by {evidence}"
                    found |= choices([side + role for role in limb], joints, reason)
            yield found


def _swapped(pair: Pair) -> Pair:
    return pair._replace(joints=pair.joints[::-1], places=pair.places[::-1])


def _is_body(figure: Figure, arms: Pair, legs: Pair) -> bool:
    shoulders, (hips, knees, ankles) = arms.middles[0], legs.middles
    back = shoulders - hips
    if not all(_SHORTEST < size / legs.length < _LONGEST for size in (arms.length, math.hypot(*back))):
        return False
    if transforms.angle_between(back, [hips - knees, hips - ankles]).max() > _STOOP:
        return False
    is_square = np.abs(np.array([arms.across, legs.across]) @ transforms.unit(back)).max() < math.cos(_TWIST)
    if not is_square or abs(arms.across @ legs.across) < math.cos(_TWIST):
        return False
    tops = [*arms.joints[:, 0].tolist(), *legs.joints[:, 0].tolist()]
    chest, pelvis = figure.fork(tops[:2]), figure.fork(tops[2:])
    if min(chest, pelvis) < 0 or chest in figure.ancestors(pelvis):
        return False
    if (figure.places[pelvis] - hips) @ back > back @ back / 2:
        return False  # What hangs from the upper half of the back is a cape.
    spine = figure.places[chest] - figure.places[pelvis]
    if spine @ spine > back @ back / 4 and transforms.angle_between(spine, hips - ankles) > _STOOP:
        return False  # A beast's shoulder blade and pelvis can lean so that they hide a level spine.
    return len(set(tops)) == len(tops) and not any(set(tops).intersection(figure.ancestors(top)) for top in tops)


def _also_stands(other: Pair, legs: Pair) -> bool:
    """Whether another pair of legs reaches the same floor elsewhere. A deer's forelegs and antlers are no humanoid."""
    up = transforms.unit(legs.middles[0] - legs.middles[2])
    start, _, end = (other.middles - legs.middles) / legs.length
    is_as_long = other.length > legs.length / 2 and other.joints[0, 2] >= 0
    return bool(is_as_long and abs(end @ up) < 0.25 and math.hypot(*transforms.cross(start, up)) > 0.5)
