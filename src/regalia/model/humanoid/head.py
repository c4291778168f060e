"""A head that has no name. It is on the line of joints that rises from the chest, between the arms."""

import math

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid.figure import Figure

#: The bones of a neck lean from the line of the back by less than this. A jaw, a scarf and a ponytail lean more.
_LEAN = math.radians(65)
#: The bones of one neck differ in length by less than this factor.
_UNEVEN = 1.4
#: Joints nearer than this fraction of the back are at one place, or at one height.
NEAR = 0.05


def shaped_head(figure: Figure, chest: int, arms: list[int], back: Floats) -> int:
    """The head, or -1. `back` leads from between the thighs to between the upper `arms`."""
    places, size = figure.places, math.hypot(*back)
    line, loads = _rising_line(figure, chest, arms, back)
    if not line:
        return -1
    lengths = transforms.length(places[line] - places[[figure.parents[node] for node in line]])
    # A last bone that is unlike the one before, or as long as a skull, ends in a marker of the crown.
    is_skull = lengths[-2:].max() > _UNEVEN * lengths[-2:].min() or lengths[-1] > size / 3
    if len(line) > 2 and is_skull and not figure.children[line[-1]]:
        loads.pop()
    # A neck may carry more than a plain head does, but nothing on a head carries a quarter as much as the rest of it.
    shares = np.maximum(-np.diff(loads, append=0) - 1, 0)
    head = int(np.flatnonzero(4 * shares >= shares.max())[-1])
    while head and lengths[head] < 1e-3 * size:  # The root of a face lies at the head's own place.
        head -= 1
    return line[head]


def _rising_line(figure: Figure, chest: int, arms: list[int], back: Floats) -> tuple[list[int], list[int]]:
    """Its joints above the shoulders, and the load on each: the vertices below it, or with no skin the joints."""
    places, size = figure.places, math.hypot(*back)
    bones = places - places[[figure.parents.get(node, node) for node in range(len(places))]]
    lengths = transforms.length(bones)
    leans = np.where(lengths < 1e-3 * size, 0, transforms.angle_between(bones, back))
    is_high = (places - places[arms].mean(0)) @ back > -NEAR * size**2

    shoulders = [figure.path(figure.fork(arms), arm)[0] for arm in arms]
    in_arms = {node for shoulder in shoulders for node in (shoulder, *figure.below(shoulder))}
    below = [node for node in figure.below(chest) if node not in in_arms]
    own = figure.owned if figure.owned[below][is_high[below]].any() else np.ones_like(figure.owned)
    loads = (own * is_high).tolist()
    for node in reversed(below):
        loads[figure.parents[node]] += loads[node]
    could_be_neck = {n for n in figure.bending(below) if loads[n] and leans[n] < _LEAN and lengths[n] <= size}

    def are_twins(a: int, b: int) -> bool:
        return math.isclose(lengths[a], lengths[b], rel_tol=NEAR) and math.dist(places[a], places[b]) > NEAR * size

    line = [chest]
    while rising := could_be_neck.intersection(figure.children[line[-1]]):
        best, *others = sorted(rising, key=lambda node: (-loads[node], leans[node], node))
        if line[-1] != chest and any(are_twins(best, other) for other in others):
            break  # Eyes, ears and horns come in pairs.
        line.append(best)
    line = [node for node in line[1:] if is_high[node]]
    return line, [loads[node] for node in line]
