"""Two-bone inverse kinematics, as for a leg. It broadcasts over leading axes."""

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats


def reach(start: Floats, middle: Floats, end: Floats, goal: Floats, pole: Floats) -> tuple[Floats, Floats]:
    """Two rotations that bring `end` to `goal`, or as near as the bones allow. All are in one space.

    The first turns both bones about `start`. The second then turns the lower bone about where `middle` has come to.
    The limb goes on bending the way that it does. Only if it is all but straight does `middle` go towards the
    direction `pole`. If `end` is at the goal already, neither rotation does anything.
    """
    upper, lower = transforms.length(middle - start), transforms.length(end - middle)
    line, wanted_line = transforms.unit(end - start), transforms.unit(goal - start)
    distance = np.clip(transforms.length(goal - start), np.abs(upper - lower) + 1e-9 * upper, upper + lower)
    along = (distance**2 + upper**2 - lower**2) / np.maximum(2 * distance, 1e-30)
    out = np.sqrt(np.maximum(upper**2 - along**2, 0))

    # The pole counts for as much as the limb is to be bent further, so a bend that is noise cannot lead it astray.
    bend = _across(middle - start, line)
    further = np.maximum(out - transforms.length(bend), 0)
    straightness = np.clip(1 - transforms.length(bend) / np.maximum(0.1 * upper, 1e-30), 0, 1)
    pull = 4 * (further * straightness)[..., None] * transforms.unit(_across(pole, line))
    side = transforms.unit(bend + pull, transforms.perpendicular(line))

    bent = along[..., None] * line + out[..., None] * side
    first = transforms.arc(transforms.unit(middle - start), transforms.unit(bent))
    first = transforms.multiply(transforms.arc(line, wanted_line), first)
    rest_of_way = distance[..., None] * wanted_line - transforms.rotate(first, middle - start)
    second = transforms.arc(transforms.unit(transforms.rotate(first, end - middle)), transforms.unit(rest_of_way))
    return first, second


def _across(vectors: Floats, direction: Floats) -> Floats:
    return np.asarray(vectors - direction * transforms.dot(vectors, direction)[..., None])
