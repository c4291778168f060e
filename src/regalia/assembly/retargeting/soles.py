"""The points of a foot that can touch the floor, and those about which it rolls."""

import itertools
from dataclasses import dataclass

import numpy as np

from regalia.assembly.retargeting.frames import Frames
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import LEG, SIDES, posture
from regalia.model.humanoid.reference_pose import Reference
from regalia.model.influences import owned_vertices

#: A skin shows where the sole is if it comes within this many leg lengths of the floor.
_NEAR_FLOOR = 0.04
#: A person's foot, in leg lengths: the heel is behind the ankle, the ball ahead of it, and the tip ahead of the ball.
_HEEL, _BALL, _TIP = 0.06, 0.15, 0.07
#: Of a foot's vertices, those are kept that lie furthest in one of these directions.
_DIRECTIONS = transforms.unit([each for each in itertools.product((-3, -1, 0, 1, 3), repeat=3) if any(each)])


@dataclass(frozen=True, eq=False)
class Sole:
    """Points (points, 3) of the reference pose, each with the joint that carries it."""

    up: Floats
    outline: Floats
    outline_joints: list[int]
    #: The ankle, the heel and the ball. A leg with no foot has only its own end.
    pivots: Floats
    #: The joint that carries the pivots: the foot, or else the shin.
    end: int
    #: The foot and the toes, of those that there are.
    joints: list[int]

    def clearance(self, frames: Frames) -> Floats:
        """(frames,): the height of its lowest point, over that at which it stands in the reference pose."""
        heights = frames.carried(self.outline_joints, self.outline) @ self.up
        return np.asarray(heights.min(0) - (self.outline @ self.up).min())

    def pivot_paths(self, frames: Frames) -> Floats:
        """(pivots, frames, 3), as seen from above."""
        paths = frames.carried([self.end] * len(self.pivots), self.pivots)
        return np.asarray(paths - (paths @ self.up)[..., None] * self.up)


def find_sole(reference: Reference, side: str, floor: float) -> Sole:
    roles, places, up, leg = reference.humanoid.roles, reference.places, reference.up, reference.leg
    has_foot = posture.has_pair(reference.humanoid, LEG[2])
    foot = roles[side + LEG[1 + has_foot]]
    toes = roles.get(side + "Toes", foot) if has_foot else foot
    ankle = posture.ankles(reference.humanoid, places)[SIDES.index(side)]
    ahead = places[toes] - ankle if toes != foot else _BALL * leg * reference.axes[:, 2]
    ahead = (ahead - up * (ahead @ up)) * has_foot
    forward = transforms.unit(ahead)

    vertices, owners = owned_vertices(reference.model, reference.world, reference.model.subtree(foot))
    lowest = float((vertices @ up).min(initial=np.inf))
    has_skin = abs(lowest - floor) < _NEAR_FLOOR * leg
    level = lowest if has_skin else min(floor, ankle @ up, places[toes] @ up)
    under = ankle + up * (level - ankle @ up)
    heel, ball = under - _HEEL * leg * forward, under + ahead
    if has_skin:
        is_toes = np.isin(owners, reference.model.subtree(toes) if toes != foot else [])
        parts = {toes: _furthest(vertices[is_toes])} | {foot: _furthest(vertices[~is_toes])}
    else:
        parts = {toes: np.array([ball + _TIP * leg * forward])}
        parts[foot] = np.array([heel, ball, *parts[toes][: toes == foot]])
    carriers = [joint for joint, points in parts.items() for _ in points]
    joints = list(dict.fromkeys([foot, toes])) if has_foot else []
    pivots = [ankle, heel, places[toes] if toes != foot else ball] if has_foot else [ankle]
    return Sole(up, np.concatenate(list(parts.values())), carriers, np.array(pivots), foot, joints)


def _furthest(vertices: Floats) -> Floats:
    return vertices[np.unique((vertices @ _DIRECTIONS.T).argmax(0))] if len(vertices) else vertices
