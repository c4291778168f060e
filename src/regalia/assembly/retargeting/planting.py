"""Keeping a foot where the source keeps its own, and on the floor, by bending the leg.

Limbs that only point as the source's do put the feet of another build elsewhere, so they slide and sink. While a foot
is planted, the point that it rolls about is given the motion of the source's, which is none, or the ground's in a clip
that walks on the spot. Where it is put down is still left to the limbs, so a character keeps its own stance.
"""

import numpy as np

from regalia.assembly.retargeting.frames import Frames
from regalia.assembly.retargeting.legs import reach_with_legs
from regalia.assembly.retargeting.seat import lower_seat, seat_depth
from regalia.assembly.retargeting.soles import Sole, find_sole
from regalia.assembly.retargeting.stances import NEAR, Footfalls, Stances, find_footfalls
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import LEG, SIDES, posture
from regalia.model.humanoid.reference_pose import Reference

# Lengths are in leg lengths.
#: A still foot of the source may creep by this much. It is noise, and the character's foot does not.
_CREEP = 0.05
#: The furthest that a foot is taken from where the limbs put it, beside the width of the hips.
_FURTHEST = 0.5
#: A foot that would dip under the floor loses up to this share of its tilt. Over these angles, less and then none.
_LEVELLING, _TILTS = 0.6, np.radians([100, 150])
#: Levelling is in proportion to what it gains, up to this.
_WORTHWHILE = 0.12
#: With an ankle of the source at the first height there is no floor, as in swimming. At the second there is.
_DEPTHS = -0.15, -0.03
#: A foot is off the floor if its sole, and the source's ankle, are this much higher than when they stand.
_LIFTED = 0.15
#: Hips that end within this of where they began have stayed on the spot.
_ON_THE_SPOT = 0.3
#: Joints that end this near to where they began, relative to the hips, make a loop.
_CLOSED = 0.02


class Planting:
    def __init__(self, source: Reference, target: Reference) -> None:
        """Both are in the character's space, and have legs of one length."""
        self._leg, self._up, self._floor = target.leg, target.up, target.floor
        self._ours = [find_sole(target, side, target.floor) for side in SIDES]
        self._theirs = [find_sole(source, side, target.floor) for side in SIDES]
        self._their_ankles = np.array([[sole.pivots[0] @ self._up - self._floor] for sole in self._theirs]) / self._leg
        self._seats = seat_depth(target), seat_depth(source)
        hips = [np.subtract(*posture.pair(each.humanoid, each.places, LEG[0])) for each in (source, target)]
        self._furthest = _FURTHEST + float(transforms.length(hips).max()) / self._leg
        #: How many of a sole's pivots the two have in common. If either has no feet, there is only the end of the leg.
        self._pivots = 3 if self._ours[0].joints and self._theirs[0].joints else 1

    def apply(self, ours: Frames, theirs: Frames) -> None:
        their_clearances = self._clearances(self._theirs, theirs)
        their_heights = (_ankles(self._theirs, theirs) @ self._up - self._floor) / self._leg
        has_floor = np.interp(their_heights, _DEPTHS, [0, 1])
        lower_seat(ours, theirs, *self._seats, has_floor.min(0))
        for sole, clearance, weight in zip(self._ours, their_clearances, has_floor, strict=True):
            self._level(ours, sole, np.maximum(clearance, 0) / 2, weight)
        clearances = self._clearances(self._ours, ours)

        # A long foot of the source may still trail on the floor when a short one is well up. That is not pulled down.
        is_lifted = np.minimum(clearances, their_heights - self._their_ankles) > _LIFTED
        heights = np.where(is_lifted, np.maximum(their_clearances, NEAR), their_clearances)
        their_paths, paths = self._paths(self._theirs, theirs), self._paths(self._ours, ours)
        is_on_the_spot, is_loop = _closure(theirs)
        feet = find_footfalls(ours.times, their_paths, heights, is_on_the_spot=is_on_the_spot, is_loop=is_loop)

        shifts, bearing = np.zeros((2, len(ours.times), 3)), np.zeros((2, len(ours.times), 1))
        for side, foot in enumerate(feet):
            rise = _rise(foot, their_clearances[side], clearances[side]) * has_floor[side]
            slide = _slide(foot, their_paths[side], paths[side], self._furthest, is_loop=is_loop)
            shifts[side] = (slide + rise[:, None] * self._up) * self._leg
            bearing[side] = foot.stances.eased(np.ones((len(ours.times), 1)))
        reach_with_legs(ours, _ankles(self._ours, ours), shifts, bearing)

    def _level(self, frames: Frames, sole: Sole, lowest: Floats, weight: Floats) -> None:
        """Tilt a foot less where it would come under some height. A large one would else lift the whole leg."""
        clearance = sole.clearance(frames) / self._leg
        if (clearance < lowest).any() and sole.joints:
            trial = frames.copy()
            _untilt(trial, sole, _LEVELLING)
            gain = sole.clearance(trial) / self._leg - clearance
            needed = np.minimum(lowest - clearance, gain) / np.maximum(gain, _WORTHWHILE)
            _untilt(frames, sole, _LEVELLING * np.clip(needed, 0, 1) * weight)

    def _clearances(self, soles: list[Sole], frames: Frames) -> Floats:
        return np.array([sole.clearance(frames) for sole in soles]) / self._leg

    def _paths(self, soles: list[Sole], frames: Frames) -> Floats:
        return np.array([sole.pivot_paths(frames)[: self._pivots] for sole in soles]) / self._leg


def _ankles(soles: list[Sole], frames: Frames) -> Floats:
    return np.concatenate([frames.carried([sole.end], sole.pivots[:1]) for sole in soles])


def _closure(frames: Frames) -> tuple[bool, bool]:
    """Whether a clip ends where it began, and whether it ends in the pose in which it began."""
    reference = frames.rows.reference
    hips = reference.humanoid.spine[0]
    moved = (frames.places[:, -1] - frames.places[:, 0]) / reference.leg
    travel = moved[frames.rows[hips]]
    apart = transforms.length(moved[frames.rows.held(hips)] - travel)
    return bool(transforms.length(travel) < _ON_THE_SPOT), bool(apart.max() < _CLOSED)


def _untilt(frames: Frames, sole: Sole, share: Floats | float) -> None:
    """Turn a foot, and its toes, some of the way to level."""
    wanted = []
    for joint in sole.joints:
        up = transforms.rotate(frames.change(joint), sole.up)
        tilt = transforms.angle_between(up, sole.up)
        angle = np.degrees(tilt * share * np.interp(tilt, _TILTS, [1, 0]))
        turn = transforms.about(transforms.unit(transforms.cross(up, sole.up), transforms.perpendicular(up)), angle)
        wanted.append(transforms.multiply(turn, frames.change(joint)))
    for joint, change in zip(sole.joints, wanted, strict=True):
        frames.put(frames.rows.held(joint), joint, change, frames.place(joint))


def _rise(foot: Footfalls, theirs: Floats, ours: Floats) -> Floats:
    """(frames,): how far to raise a foot, from the clearances of both soles.

    A foot that is down is on the floor. One that swings is at least half as high as the source's.
    """
    times, above = foot.stances.times, np.maximum(theirs, 0)
    hovering, floating = Stances.of(times, foot.is_down).eased(np.c_[above, np.maximum(ours, 0)]).T
    return np.asarray(np.maximum(-floating, np.maximum(above - hovering, 0) / 2 - ours))


def _slide(foot: Footfalls, theirs: Floats, ours: Floats, furthest: float, *, is_loop: bool) -> Floats:
    """(frames, 3): how far to move a foot over the floor, from the paths (pivots, frames, 3) of both."""
    stances = foot.stances
    if not len(stances.firsts):
        return np.zeros(ours.shape[1:])
    wanted, made = ((np.diff(paths, axis=1) * foot.shares[..., None]).sum(0) for paths in (theirs, ours))
    creep = _since_stance_began(stances, wanted * foot.is_still[:, None])
    slide = _since_stance_began(stances, wanted - made) - _at_most(stances, creep, _CREEP)

    # A stance is centred on where the limbs put the foot. At a clip's ends it is just there, so that clips still join.
    last = len(stances.times) - 1
    means = np.add.reduceat(slide, stances.firsts) / (stances.lasts - stances.firsts + 1)[:, None]
    centres = np.where((stances.lasts == last)[:, None], slide[-1], means) * (stances.firsts > 0)[:, None]
    slide -= centres[stances.latest] * stances.is_in[:, None]
    if is_loop and stances.lasts[0] == last > 0:
        moved = np.append(0, np.cumsum(transforms.length(wanted) * ~foot.is_still + 1e-9))
        slide -= slide[-1] * moved[:, None] / moved[-1]  # What is left over goes where the foot moves anyway.
    return stances.eased(_at_most(stances, slide, furthest))


def _since_stance_began(stances: Stances, steps: Floats) -> Floats:
    """(frames, 3): the sum of the steps so far in each stance, and zero outside them."""
    total = np.concatenate([np.zeros((1, 3)), np.cumsum(steps, 0)])
    return np.asarray((total - total[stances.firsts[stances.latest]]) * stances.is_in[:, None])


def _at_most(stances: Stances, vectors: Floats, limit: float) -> Floats:
    """Vectors (frames, 3) that are zero outside the stances, scaled down in each so that none is over a length."""
    longest = np.maximum.reduceat(transforms.length(vectors), stances.firsts)
    return np.asarray(vectors * (limit / np.maximum(longest, limit))[stances.latest, None])
