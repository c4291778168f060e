"""Which two pairs of limbs are the arms and the legs of a figure that stands upright."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid.facing import first_is_left
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.limbs import Pair, find_pairs
from regalia.model.humanoid.roles import ARM, LEG, SIDES, Choices, both, choices

#: A humanoid's thighs continue the line of its back to within this angle. A beast's stand at about 90 degrees to it.
#: With no name to go by, a figure whose back is nearer level than upright is allowed only half.
_STOOP = math.radians(55)
#: Shoulders and hips turn against each other by less than this.
_TWIST = math.radians(60)
#: The length of an arm and of the back, in legs, lies in this range even in a cartoon. That of an ear does not.
_SHORTEST, _LONGEST = 0.2, 3.0
#: The most that a pair may cost for how it is joined. A beast's leg, half of which is foot, costs more.
_MISFIT = 0.7


def is_upright(places: Floats, found: Choices) -> bool:
    """Whether the thighs continue the line of the back, with nodes at these places (nodes, 3)."""
    shoulders, hips, knees = (places[both(found, role)].mean(0) for role in (ARM[0], LEG[0], LEG[1]))
    return bool(transforms.angle_between(shoulders - hips, hips - knees) <= _STOOP)


def shaped_limbs(figure: Figure, stated: Choices) -> Iterator[Choices]:
    """Each way in which the figure has two arms and two legs, the likeliest first. `stated` may tell their sides."""
    candidates = find_pairs(figure)
    all_arms, all_legs = ([pair for pair in pairs if pair.misfit < _MISFIT] for pairs in candidates)
    for arms, legs in sorted(itertools.product(all_arms, all_legs), key=lambda pairs: -pairs[0].score - pairs[1].score):
        rivals = itertools.chain(*candidates)
        if _is_body(figure, arms, legs) and not any(_outranks(figure, other, legs) for other in rivals):
            yield _sided(figure, arms, legs, stated)


def _sided(figure: Figure, arms: Pair, legs: Pair, stated: Choices) -> Choices:
    if arms.across @ legs.across < 0:
        arms = arms._replace(joints=arms.joints[::-1], places=arms.places[::-1])
    is_left, evidence = first_is_left(figure, arms, legs, stated)
    found: Choices = {}
    for pair, limb, kind in ((arms, ARM, "upper"), (legs, LEG, "lower")):
        for side, joints in zip(SIDES if is_left else SIDES[::-1], pair.joints.tolist(), strict=True):
            reason = f"in the {kind} pair of limbs; {side} by {evidence}"
            found |= choices([side + role for role in limb], joints, reason)
    return found


def _is_body(figure: Figure, arms: Pair, legs: Pair) -> bool:
    """Whether two pairs are apart, in proportion, square to the back, and one above the other."""
    tops = [*arms.joints[:, 0].tolist(), *legs.joints[:, 0].tolist()]
    if len(set(tops)) < len(tops) or any(set(tops).intersection(figure.ancestors(top)) for top in tops):
        return False
    chest, pelvis = figure.fork(tops[:2]), figure.fork(tops[2:])
    if min(chest, pelvis) < 0 or chest in figure.ancestors(pelvis):
        return False
    hips, knees, ankles = legs.middles
    back, spine = arms.middles[0] - hips, figure.places[chest] - figure.places[pelvis]
    if not all(_SHORTEST < size / legs.length < _LONGEST for size in (arms.length, math.hypot(*back))):
        return False
    if (figure.places[pelvis] - hips) @ back > back @ back / 2:
        return False  # What hangs from the upper half of the back is a cape.
    stoop = _STOOP if transforms.angle_between(back, (0, 1, 0)) < math.pi / 4 else _STOOP / 2
    if transforms.angle_between(back, [hips - knees, hips - ankles, legs.start - ankles]).max() > stoop:
        return False
    if spine @ spine > back @ back / 4 and transforms.angle_between(spine, hips - ankles) > _STOOP:
        return False  # A beast's shoulder blade and pelvis can lean so that they hide a level spine.
    is_square = np.abs(np.array([arms.across, legs.across]) @ transforms.unit(back)).max() < math.cos(_TWIST)
    return bool(is_square and abs(arms.across @ legs.across) > math.cos(_TWIST))


def _outranks(figure: Figure, other: Pair, legs: Pair) -> bool:
    """Whether another pair shows that these are not the one pair of legs.

    It may stand before or behind them, so that a deer's forelegs and antlers are no humanoid. Or it may reach far
    below their floor, so that a skirt and two pigtails are none.
    """
    if other.length < legs.length * 2 / 3 or other.joints[0, 2] < 0 or (legs.moves_skin and not other.moves_skin):
        return False
    up = transforms.unit(legs.middles[0] - legs.middles[2])
    start, _, end = (other.middles - legs.middles) / legs.length
    if end @ up < -1:
        return True
    # A cape or a train hangs behind the legs too, but from the hips or the back, and not from nearer the root.
    own_fork, fork = (figure.fork(pair.joints[:, 0].tolist()) for pair in (legs, other))
    is_beside = math.hypot(*transforms.cross(start, up)) > max(abs(start @ up), 0.5)
    points_down = (other.middles[0] - other.middles[2]) @ up > other.length / 2
    return bool(is_beside and points_down and fork in figure.ancestors(own_fork))
