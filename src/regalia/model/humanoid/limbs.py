"""Pairs of limbs, from the lengths of bones and the way that they branch.

A limb is two long bones of about one length, and has a twin: a line of bones of the same lengths from the same fork.
Every such line is given a score, which is the logarithm of its length less a cost for each way in which it is unlike
a limb. So a cost of 0.7 counts as much as being half as long, and units do not matter. Nor do names, the order of
joints or their axes, and a pose hardly does.
"""

import math
from typing import NamedTuple

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model.humanoid.figure import Figure

#: A bone may be in this many pieces, as those that spread a twist are.
_PIECES = 4
#: The ways to read the line above a joint as a limb: how many nodes up its lower and its upper bone begin.
#: With a lower of 0, the joint is itself the elbow or the knee of a limb that has no hand or foot.
_LOWER, _UPPER = np.array([(low, low + up) for low in range(_PIECES + 1) for up in range(1, _PIECES + 1)]).T
#: The cost of each joint inside a bone. Two must cost less than the 0.7 that is gained by a limb of twice the length.
_SPLIT = 0.2
#: The tangent of the greatest angle between a bone and its pieces. A joint that bends them more is a knee or a hock.
_KINK = math.tan(math.radians(15))
#: The cost of having no hand or foot, so that a limb of three joints is not read as a shoulder and a limb of two.
_ENDLESS = 0.35
#: What is gained by a hand with fingers, and by moving the skin, which a control of the same shape does not.
_FINGERED, _SKINNED = 0.5, 0.3
#: Twin bones differ in length by less than this fraction, or by less than this much of the whole line.
_UNEVEN, _NEGLIGIBLE = 0.2, 0.03
#: Only so many joints are compared with each other, and so many pairs are kept, the best first. That bounds the work.
_MOST_ENDS, _MOST_PAIRS = 256, 8


class Build(NamedTuple):
    """How a kind of limb is joined to the body, in fractions of its length."""

    #: The least distance between the two, and the most bone between the fork's child and the limb.
    width: float
    lead: float
    #: The most bone beyond its end.
    beyond: float
    has_fingers: bool


#: Human shoulders are 0.6 of an arm apart, and a collar bone is 0.3 of one. Thighs are 0.2 of a leg apart.
#: The least widths are half of that.
ARMS, LEGS = Build(0.3, 0.35, 1.0, has_fingers=True), Build(0.1, 0.05, 0.6, has_fingers=False)


class Pair(NamedTuple):
    """Two limbs, of which it is not yet known which is the left."""

    score: float
    #: (2, 3): the upper, the lower and the end joint of each. An end may be -1.
    joints: Ints
    #: (2, 3, 3): their places. A missing end is where a straight limb would have it.
    places: Floats
    #: The length of either, from the upper joint to the end.
    length: float
    #: The part of their cost that comes of not fitting their `Build`.
    misfit: float

    @property
    def middles(self) -> Floats:
        """(3, 3): the points halfway between the upper joints, the lower ones and the ends."""
        return np.asarray(self.places.mean(0))

    @property
    def across(self) -> Floats:
        """The direction from the second limb to the first."""
        return transforms.unit(self.places[0, 0] - self.places[1, 0])


class Limbs:
    """All the twin limbs of a figure. Arrays over nodes have one more entry, which a parent of -1 finds."""

    def __init__(self, figure: Figure) -> None:
        self._figure = figure
        count = len(figure.model.nodes) + 1
        # A mesh on a joint is no tip of its bone, but a bare marker is.
        nodes = [n for n in figure.parents if figure.is_joint(n) or not figure.model.nodes[n].geometry]
        self._parents = np.full(count, -1)
        self._parents[nodes] = [figure.parents[node] for node in nodes]
        self._places = np.vstack([figure.places, np.zeros(3)])
        self._bones = transforms.length(self._places - self._places[self._parents]) * (self._parents >= 0)
        #: (steps, nodes): each node, its parent, and so on.
        self._lines = np.tile(np.arange(count), (2 * _PIECES + 1, 1))
        for step in range(2 * _PIECES):
            self._lines[step + 1] = self._parents[self._lines[step]]
        #: (steps, nodes): the length of the bones on the way to each of those.
        self._walked = np.cumsum(self._bones[self._lines], 0) - self._bones[self._lines]
        self._scores, self._lengths = self._single_limbs()
        self._beyond = self._main_lines(nodes)
        self._find_twins()

    def _main_lines(self, nodes: list[int]) -> Floats:
        """The length of the longest line of joints below each node. Of lines of as many joints, the shortest counts."""
        lines, bones = [(0, 0.0)] * len(self._parents), self._bones.tolist()
        for node in reversed(nodes):
            (count, less), parent = lines[node], self._figure.parents[node]
            lines[parent] = max(lines[parent], (count + 1, less - bones[node]))
        return -np.array(lines)[:, 1]

    def _spans(self) -> tuple[Floats, Ints, Floats]:
        """(steps, nodes): the length of one bone from an ancestor to each node, its pieces, and their cost."""
        lines, walked = self._lines[: _PIECES + 1], self._walked[: _PIECES + 1]
        lengths = transforms.length(self._places[lines] - self._places)
        is_real = (lines >= 0) & (lengths > 1e-3 * self._bones.max())
        lengths = np.where(is_real, lengths, np.nan)
        pieces = np.diff(walked, axis=0, prepend=0)
        counts = np.cumsum(pieces > 1e-3 * self._bones.max(), 0)
        # The pieces of one bone lie in a line, whatever the pose, and are of about one length.
        bend = np.sqrt(np.maximum((walked / lengths) ** 2 - 1, 0))
        uneven = np.maximum.accumulate(pieces, 0) * counts / np.maximum(walked, lengths) - 1
        nearest_first = 0.01 * np.arange(_PIECES + 1)[:, None]  # Settles ties between joints at one place.
        costs = _SPLIT * (counts - 1) + 1.5 * bend + 0.5 * uneven + nearest_first
        return lengths, counts, np.where(bend < _KINK, costs, np.inf)

    def _single_limbs(self) -> tuple[Floats, Floats]:
        """(readings, nodes): the score and the length of a limb that ends at each node."""
        lengths, counts, costs = self._spans()
        elbows, steps, has_end = self._lines[_LOWER], (_UPPER - _LOWER)[:, None], _LOWER[:, None] > 0
        upper = lengths[steps, elbows]
        lower = np.where(has_end, lengths[_LOWER], upper)
        is_leaf = np.bincount(self._parents[self._parents >= 0], minlength=len(self._parents)) == 0
        pieces = counts[steps, elbows]
        endless = np.where(is_leaf & (pieces == 1), _ENDLESS, np.inf)
        cost = costs[steps, elbows] + np.where(has_end, costs[_LOWER] + _SPLIT * abs(pieces - counts[_LOWER]), endless)
        cost += 1.5 * np.log(upper / lower) ** 2
        # No elbow or knee folds flat. A marker that lies back along the limb does.
        reach = transforms.length(self._places[self._lines[_UPPER]] - self._places) / (upper + lower)
        cost += 5 * np.maximum(0.3 - reach, 0)
        cost -= _SKINNED * np.append(self._figure.moves_skin, False)[elbows]
        return np.nan_to_num(np.log(upper + lower) - cost, nan=-np.inf, neginf=-np.inf), upper + lower

    def _find_twins(self) -> None:
        """Pair the ends of lines that have the same bones all the way up to their fork."""
        best = self._scores.max(0)
        ends = np.argsort(-best, kind="stable")[: min(_MOST_ENDS, np.isfinite(best).sum())]
        slack = _NEGLIGIBLE * self._walked[_PIECES]

        def are_alike(a: Ints, b: Ints, slack: Floats) -> Floats:
            return np.asarray(np.abs(self._bones[a] - self._bones[b]) <= _UNEVEN * self._bones[[a, b]].max(0) + slack)

        twins = ends[np.array(np.triu_indices(len(ends), 1))]
        depths = np.array([len(self._figure.ancestors(node)) for node in range(len(best))])
        twins = twins[:, depths[twins[0]] == depths[twins[1]]]
        tops, steps, walked = twins.copy(), np.zeros(twins.shape[1], int), np.zeros(twins.shape[1])
        errors, is_twin = np.zeros(len(steps)), np.ones(len(steps), bool)
        climbing = np.arange(len(steps))
        while len(climbing):
            a, b = tops[:, climbing]
            is_twin[climbing] = are_alike(a, b, slack[twins[0, climbing]])
            errors[climbing] += np.abs(self._bones[a] - self._bones[b])
            climbing = climbing[(self._parents[a] != self._parents[b]) & is_twin[climbing]]
            walked[climbing] += self._bones[tops[0, climbing]]
            steps[climbing] += 1
            tops[:, climbing] = self._parents[tops[:, climbing]]
        is_twin &= steps > 0
        self._twins, self._tops = twins[:, is_twin], tops[:, is_twin]
        self._steps, self._to_top, self._errors = steps[is_twin], walked[is_twin], errors[is_twin]

    def _crowds(self) -> Floats:
        """For each twin, how many pairs are just like it, as the strands of a skirt are. Copies do not count."""
        a, b = self._twins
        is_copy = transforms.length(self._places[a] - self._places[b]) < _NEGLIGIBLE * self._to_top
        alike, copies = (
            1 + np.bincount(ends.ravel(), minlength=len(self._parents))
            for ends in (self._twins, self._twins[:, is_copy])
        )
        return np.asarray(np.maximum(alike / copies / 2, 1)[self._twins].mean(0))

    def best(self, build: Build) -> list[Pair]:
        """The likeliest pairs of one kind, best first. Two branches give one pair at most."""
        a, b = self._twins
        lengths = (self._lengths[:, a] + self._lengths[:, b]) / 2
        uppers, crowds = self._lines[_UPPER], self._crowds()
        width = transforms.length(self._places[uppers[:, a]] - self._places[uppers[:, b]]) / lengths
        lead = (self._to_top - self._walked[_UPPER][:, a]) / lengths
        scores = (self._scores[:, a] + self._scores[:, b]) / 2 - np.log(crowds) - self._errors / lengths
        misfits = np.maximum(1 - width / build.width, 0) + 2 * np.maximum(lead - build.lead, 0)
        misfits += 2 * np.maximum(self._beyond[a] / lengths - build.beyond, 0)
        scores -= misfits
        if build.has_fingers:
            has_child = np.unique(self._parents)
            digits = np.bincount(self._parents[has_child] % len(self._parents), minlength=len(self._parents))
            scores += _FINGERED * np.clip((digits[self._twins].min(0) - 1) / 2, 0, 1)
        scores[(_UPPER[:, None] > self._steps) | ~(width > _NEGLIGIBLE) | np.isnan(scores) | (crowds > 2)] = -math.inf
        readings, best = scores.argmax(0), scores.max(0)
        order = np.argsort(-best, kind="stable")[: np.isfinite(best).sum()]
        branches = self._tops.min(0) * len(self._parents) + self._tops.max(0)
        kept = order[np.sort(np.unique(branches[order], return_index=True)[1])][:_MOST_PAIRS]
        chosen = readings[kept], kept
        return list(map(self._pair, kept, readings[kept], best[kept], lengths[chosen], misfits[chosen]))

    def _pair(self, twin: int, reading: int, score: float, length: float, misfit: float) -> Pair:
        joints = self._lines[[_UPPER[reading], _LOWER[reading], 0]][:, self._twins[:, twin]].T
        places = self._places[joints]
        if _LOWER[reading] == 0:
            places[:, 2] = 2 * places[:, 1] - places[:, 0]
        if _LOWER[reading] == 0 or not all(map(self._figure.is_joint, joints[:, 2].tolist())):
            joints[:, 2] = -1
        return Pair(float(score), joints, places, float(length), float(misfit))
