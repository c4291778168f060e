"""A standing humanoid's surface, and which of its triangles are the body."""

from functools import cached_property

import numpy as np

from regalia.geometry.rest_surface import RestSurface
from regalia.geometry.sections import Section, cross_section
from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Model
from regalia.model.humanoid import ARM, LEG, SIDES, Humanoid

#: The figure is cut by so many level planes, which are then closer together than a hand is wide.
_LEVELS = 100
#: A contour goes round a point if it takes up this fraction of a turn, which allows for a slit or a collar's opening;
#: and is clear of a point if it takes up less than this.
_ROUND, _CLEAR = 0.85, 0.5
#: A bone stands if it drops by this fraction of its length.
_UPRIGHT = 0.7


def stands(model: Model, humanoid: Humanoid) -> bool:
    """Whether the bind pose has both thighs pointing down, so that down is the way that things hang on it."""
    hips, knees = (model.rest_world[[humanoid.roles[side + role] for side in SIDES], :3, 3] for role in LEG[:2])
    return bool((transforms.unit(hips - knees)[:, 1] > _UPRIGHT).all())


class Figure:
    """`surface` is the character's own, without what it holds. Lengths are metres, in character space."""

    def __init__(self, surface: RestSurface, humanoid: Humanoid) -> None:
        self.model, self.humanoid, self.surface = surface.model, humanoid, surface
        roles, joints = humanoid.roles, surface.model.rest_world[:, :3, 3]
        self._legs = [joints[[roles[side + role] for role in LEG if side + role in roles]] for side in SIDES]
        hips = (self._legs[0][0] + self._legs[1][0]) / 2
        above = [*humanoid.spine[1:], *humanoid.neck, *([roles["head"]] if "head" in roles else [])]
        self._trunk = np.vstack([hips, joints[above]])
        #: The heights of the hip joints, the knees, the shoulders and the head's joint.
        self.hips, self.knees = float(hips[1]), float(self._legs[0][1, 1] + self._legs[1][1, 1]) / 2
        self.shoulders = float(joints[[roles[side + ARM[0]] for side in SIDES], 1].mean())
        self.head = float(self._trunk[-1, 1]) if "head" in roles else np.inf
        heights = np.concatenate([self.surface.positions[:, 1], self._trunk[:, 1], self._legs[0][:, 1]])
        self.height = float(np.ptp(heights))
        #: The heights of the planes, rising.
        self.levels: Floats = heights.min() + (np.arange(_LEVELS) + 0.5) / _LEVELS * self.height

    def axis(self, heights: Floats | float) -> Floats:
        """The x and z of the spine at some heights. It runs straight on above the head, and below the hips."""
        return _at(self._trunk, heights)

    def section(self, level: float, among: Bools | slice = slice(None)) -> Section:
        """The cut through some triangles, which it numbers among themselves. Its axes are x and z."""
        positions = self.surface.positions
        return cross_section(positions[:, ::2], positions[:, 1] - level, self.surface.welded[among])

    @cached_property
    def is_limb(self) -> Bools:
        """For each triangle, whether it is on an arm, or goes round one leg alone."""
        arms = {n for side in SIDES for n in self.model.subtree(self.humanoid.roles[side + ARM[0]])}
        return np.asarray((self.surface.weight_on(arms) > 0.5) | (self._enclosing[0] > 0.5))

    @cached_property
    def is_trunk(self) -> Bools:
        """For each triangle, whether it goes round the spine or the head, above the hip joints."""
        return np.asarray(self._enclosing[1] > 0.5)

    @cached_property
    def is_round_legs(self) -> Bools:
        """For each triangle, whether it goes round both legs at once, as a skirt does, or the pelvis."""
        return np.asarray(self._enclosing[2] > 0.5)

    @cached_property
    def _enclosing(self) -> Floats:
        """(3, triangles): in what share of the planes that cut it each goes round one leg, the trunk, or both legs."""
        votes = np.zeros((4, len(self.surface.triangles)))
        for level in self.levels.tolist():
            section = self.section(level)
            votes[3, section.triangles] += 1
            if level >= self.hips:
                votes[1, section.triangles] += (section.coverage(self.axis(level)) >= _ROUND)[section.contours]
            else:
                less, more = np.sort([section.coverage(_at(leg[::-1], level)) for leg in self._legs], 0)
                votes[0, section.triangles] += ((more >= _ROUND) & (less < _CLEAR))[section.contours]
                votes[2, section.triangles] += (less >= _ROUND)[section.contours]
        return np.asarray(votes[:3] / votes[3].clip(1))

    @cached_property
    def body(self) -> CollisionTree:
        return CollisionTree(self.surface.positions, self.surface.triangles[self.is_limb | self.is_trunk])


def _at(line: Floats, heights: Floats | float) -> Floats:
    """The x and z of a rising line of points, at some heights."""
    levels = np.maximum.accumulate(line[:, 1])
    return np.stack([np.interp(heights, levels, line[:, axis]) for axis in (0, 2)], -1)
