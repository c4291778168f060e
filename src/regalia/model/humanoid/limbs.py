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
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model.humanoid.figure import Figure

#: A bone may be in this many pieces, as those that spread a twist are.
_PIECES = 4
#: The readings of the line above a joint as a limb: how many nodes up its lower and its upper bone begin.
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
#: Twin bones differ in length by less than this fraction, or by less than this much of the limb.
_UNEVEN, _NEGLIGIBLE = 0.2, 0.03
#: Only so many joints are compared with each other, and so many pairs are kept, the best first. That bounds the work.
_MOST_ENDS, _MOST_PAIRS = 256, 6


class _Build(NamedTuple):
    """How a kind of limb is joined to the body, in fractions of its length."""

    #: The least distance between the two.
    width: float
    #: The most bone between the trunk and the limb, and beyond the limb's end.
    lead: float
    beyond: float
    has_fingers: bool


#: Human shoulders are 0.6 of an arm apart, and thighs 0.2 of a leg; the least is half of that. A collar bone is 0.3 of
#: an arm. A cartoon's hand may be as long as its arm, and its foot longer than its shin.
_ARMS, _LEGS = _Build(0.3, 0.35, 1.0, has_fingers=True), _Build(0.1, 0.05, 0.6, has_fingers=False)


class Pair(NamedTuple):
    """Two limbs, of which it is not yet known which is the left."""

    score: float
    #: The part of their cost that comes of how they are joined to the body.
    misfit: float
    #: (2, 3): the upper, the lower and the end joint of each. An end may be -1.
    joints: Ints
    #: (2, 3, 3): their places. A missing end is where a straight limb would have it.
    places: Floats
    #: (3,): the point halfway between the joints at which the two leave the trunk.
    start: Floats
    #: The length of either, from the upper joint to the end.
    length: float
    moves_skin: bool

    @property
    def middles(self) -> Floats:
        """(3, 3): the points halfway between the upper joints, the lower ones and the ends."""
        return np.asarray((self.places[0] + self.places[1]) / 2)

    @property
    def across(self) -> Floats:
        """The direction from the second limb to the first."""
        return transforms.unit(self.places[0, 0] - self.places[1, 0])


class _Tree:
    """A figure as arrays over its nodes. Each has one more entry, which a parent of -1 finds."""

    def __init__(self, figure: Figure) -> None:
        count = len(figure.model.nodes) + 1
        # A mesh on a joint is no tip of its bone, but a bare marker is.
        nodes = [n for n in figure.parents if not figure.model.nodes[n].geometry or figure.is_joint(n)]
        self.parents = np.full(count, -1)
        self.parents[nodes] = [figure.parents[node] for node in nodes]
        self.places = np.vstack([figure.places, np.zeros(3)])
        self.moves_skin = np.append(figure.moves_skin, False)
        #: The length of the bone from each node's parent to it.
        self.bones = transforms.length(self.places - self.places[self.parents]) * (self.parents >= 0)
        #: (steps, nodes): each node, its parent and so on; and the length of the bones on the way to each of those.
        self.lines = np.tile(np.arange(count), (2 * _PIECES + 1, 1))
        for step in range(2 * _PIECES):
            self.lines[step + 1] = self.parents[self.lines[step]]
        self.walked = np.cumsum(self.bones[self.lines], 0) - self.bones[self.lines]
        self.is_leaf = np.bincount(self.parents % count, minlength=count) == 0
        #: How many lines of two joints or more start at each node.
        self.digits = np.bincount(self.parents[~self.is_leaf] % count, minlength=count)

        depths, longest, bones = [0] * count, [(0, 0.0)] * count, self.bones.tolist()
        for node in nodes:
            depths[node] = depths[figure.parents[node]] + 1
        for node in reversed(nodes):
            (joints, less), parent = longest[node], figure.parents[node]
            longest[parent] = max(longest[parent], (joints + 1, less - bones[node]))
        self.depths = np.array(depths)
        #: The length of the line of most joints below each node. Of several, the shortest counts, and no far marker.
        self.beyond = np.array([-less for _, less in longest])


class _Twins(NamedTuple):
    """Pairs of lines that have the same bones all the way up to their fork."""

    #: (2, twins): the last node of each line, and the first below the fork.
    ends: Ints
    tops: Ints
    #: (twins,): the number and the length of the bones between those, and the sum of their differences.
    steps: Ints
    lengths: Floats
    errors: Floats

    def only(self, chosen: Bools) -> "_Twins":
        return _Twins._make(values[..., chosen] for values in self)


def find_pairs(figure: Figure) -> tuple[list[Pair], list[Pair]]:
    """The likeliest pairs of arms and of legs, best first. The same limbs may be among both."""
    tree = _Tree(figure)
    scores, lengths = _single_limbs(tree)
    best = scores.max(0)
    twins = _twins(tree, np.argsort(-best, kind="stable")[: min(_MOST_ENDS, np.isfinite(best).sum())])
    crowds = _crowds(tree, twins)
    twins, crowds = twins.only(crowds <= 2), crowds[crowds <= 2]  # Four arms may be alike. More are strands.
    lengths = lengths[:, twins.ends].mean(1)
    scores = scores[:, twins.ends].mean(1) - np.log(crowds) - twins.errors / lengths
    return _best(figure, tree, twins, scores, lengths, _ARMS), _best(figure, tree, twins, scores, lengths, _LEGS)


def _spans(tree: _Tree) -> tuple[Floats, Ints, Floats]:
    """(steps, nodes): the length of one bone from an ancestor to each node, or NaN; its pieces; and their cost."""
    lines, walked, tiny = tree.lines[: _PIECES + 1], tree.walked[: _PIECES + 1], 1e-3 * tree.bones.max()
    lengths = transforms.length(tree.places[lines] - tree.places)
    lengths = np.where((lines >= 0) & (lengths > tiny), lengths, np.nan)
    pieces = np.diff(walked, axis=0, prepend=0)
    counts = np.cumsum(pieces > tiny, 0)
    # The pieces of one bone lie in a line, whatever the pose, and are of about one length.
    bend = np.sqrt(np.maximum((walked / lengths) ** 2 - 1, 0))
    uneven = np.maximum.accumulate(pieces, 0) * counts / np.maximum(walked, lengths) - 1
    nearest_first = 0.01 * np.arange(_PIECES + 1)[:, None]  # Settles ties between joints at one place.
    costs = _SPLIT * (counts - 1) + 1.5 * bend + 0.5 * uneven + nearest_first
    return lengths, counts, np.where(bend < _KINK, costs, np.inf)


def _single_limbs(tree: _Tree) -> tuple[Floats, Floats]:
    """(readings, nodes): the score and the length of a limb that ends at each node. With none, -inf and NaN."""
    lengths, counts, costs = _spans(tree)
    elbows, steps, has_end = tree.lines[_LOWER], (_UPPER - _LOWER)[:, None], _LOWER[:, None] > 0
    upper, pieces = lengths[steps, elbows], counts[steps, elbows]
    lower = np.where(has_end, lengths[_LOWER], upper)
    with_end = costs[_LOWER] + _SPLIT * abs(pieces - counts[_LOWER])  # A rig splits both bones alike.
    endless = np.where(tree.is_leaf & (pieces == 1), _ENDLESS, np.inf)
    cost = costs[steps, elbows] + np.where(has_end, with_end, endless)
    cost += 1.5 * np.log(upper / lower) ** 2  # One bone twice the other costs as much as half the length.
    # No elbow or knee folds to under a third of the limb's reach. A marker that lies back along the limb does.
    reach = transforms.length(tree.places[tree.lines] - tree.places)[_UPPER] / (upper + lower)
    cost += 5 * np.maximum(0.3 - reach, 0)
    scores = np.log(upper + lower) + _SKINNED * tree.moves_skin[elbows] - cost
    return np.where(np.isnan(scores), -np.inf, scores), upper + lower


def _twins(tree: _Tree, ends: Ints) -> _Twins:
    """Climb from every two of some nodes that are at one depth, for as long as their bones are alike."""
    first, second = np.nonzero((tree.depths[ends, None] == tree.depths[ends]) & (ends[:, None] < ends))
    ends, count = ends[np.array([first, second])], len(first)
    tops, steps, lengths, errors = ends.copy(), np.zeros(count, int), np.zeros(count), np.zeros(count)
    slack, is_twin, climbing = _NEGLIGIBLE * tree.walked[_PIECES, ends[0]], np.ones(count, bool), np.arange(count)
    while len(climbing):
        (a, b), parents = tree.bones[tops[:, climbing]], tree.parents[tops[:, climbing]]
        is_twin[climbing] = np.abs(a - b) <= _UNEVEN * np.maximum(a, b) + slack[climbing]
        errors[climbing] += np.abs(a - b)
        goes_on = is_twin[climbing] & (parents[0] != parents[1])
        climbing = climbing[goes_on]
        tops[:, climbing] = parents[:, goes_on]
        lengths[climbing] += a[goes_on]
        steps[climbing] += 1
    return _Twins(ends, tops, steps, lengths, errors).only(is_twin & (steps > 0))


def _crowds(tree: _Tree, twins: _Twins) -> Floats:
    """(twins,): how many pairs are just like each, as the strands of a skirt are. Copies at one place count once."""
    is_copy = transforms.length(np.subtract(*tree.places[twins.ends])) < _NEGLIGIBLE * twins.lengths
    alike, copies = (
        1 + np.bincount(ends.ravel(), minlength=len(tree.parents)) for ends in (twins.ends, twins.ends[:, is_copy])
    )
    return np.asarray(np.maximum(alike / copies / 2, 1)[twins.ends].mean(0))


def _best(figure: Figure, tree: _Tree, twins: _Twins, scores: Floats, lengths: Floats, build: _Build) -> list[Pair]:
    """The best pairs of one build, given (readings, twins) of scores and lengths. Two branches give one at most."""
    first, second = twins.ends
    width = transforms.length(tree.places[tree.lines[:, first]] - tree.places[tree.lines[:, second]])[_UPPER] / lengths
    lead = (twins.lengths - tree.walked[:, first][_UPPER]) / lengths
    excess = np.maximum(lead - build.lead, 0) + np.maximum(tree.beyond[first] / lengths - build.beyond, 0)
    misfits = np.maximum(1 - width / build.width, 0) + 2 * excess
    fingers = np.clip((tree.digits[twins.ends].min(0) - 1) / 2, 0, 1)  # Two lines may be a hand and a twist; not three.
    is_possible = (_UPPER[:, None] <= twins.steps) & (width > _NEGLIGIBLE)
    scores = np.where(is_possible, scores - misfits + _FINGERED * build.has_fingers * fingers, -np.inf)

    order = np.argsort(-scores.max(0), kind="stable")[: np.isfinite(scores).any(0).sum()]
    branches = twins.tops.min(0) * len(tree.parents) + twins.tops.max(0)
    pairs = []
    for twin in order[np.sort(np.unique(branches[order], return_index=True)[1])][:_MOST_PAIRS]:
        reading = scores[:, twin].argmax()
        joints = tree.lines[:, twins.ends[:, twin]][[_UPPER[reading], _LOWER[reading], 0]].T
        places, start = tree.places[joints], tree.places[twins.tops[:, twin]].mean(0)
        if _LOWER[reading] == 0:
            places[:, 2] = 2 * places[:, 1] - places[:, 0]
        if _LOWER[reading] == 0 or not all(map(figure.is_joint, joints[:, 2].tolist())):
            joints[:, 2] = -1
        score, misfit, length = (float(values[reading, twin]) for values in (scores, misfits, lengths))
        pairs.append(Pair(score, misfit, joints, places, start, length, bool(tree.moves_skin[joints[0, 1]])))
    return pairs
