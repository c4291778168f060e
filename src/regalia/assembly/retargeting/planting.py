"""Keeping a foot where the source keeps its own, and on the floor, by bending the leg.

Limbs that only point as the source's do put the feet of another build elsewhere, so they slide and sink. While a foot
is planted, the point that it rolls about is given the motion of the source's, which is none, or the ground's in a clip
that walks on the spot. Where it is put down is still left to the limbs, so a character keeps its own stance.
"""

import numpy as np

from regalia.assembly.retargeting.frames import Frames
from regalia.assembly.retargeting.soles import Sole, find_sole
from regalia.assembly.retargeting.stances import NEAR, Footfalls, Stances, find_footfalls
from regalia.maths import transforms, two_bone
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
#: A sole of the source that is this far under the floor is still on it. At twice as far there is none, as in swimming.
_DEEP = 0.12
#: A foot that is this much higher than the other is off the floor.
_LIFTED = 0.15
#: Planting folds a leg no shorter than this.
_FOLDED = 0.4
#: The hips are drawn towards each foot in turn this many times.
_ROUNDS = 8
#: Hips that end within this of where they began have stayed on the spot.
_ON_THE_SPOT = 0.3
#: Joints that end this near to where they began, relative to the hips, make a loop.
_CLOSED = 0.02


class Planting:
    def __init__(self, source: Reference, target: Reference) -> None:
        """Both are in the character's space, and have legs of one length."""
        self._target, self._leg, self._up = target, target.leg, target.up
        self._ours, self._theirs = ([find_sole(each, side, target.floor) for side in SIDES] for each in (target, source))
        hips = [np.subtract(*posture.pair(each.humanoid, each.places, LEG[0])) for each in (source, target)]
        self._furthest = _FURTHEST + float(transforms.length(hips).max()) / self._leg
        #: How many of a sole's pivots the two have in common. If either has no feet, there is only the end of the leg.
        self._pivots = 3 if self._ours[0].joints and self._theirs[0].joints else 1

    def apply(self, ours: Frames, theirs: Frames) -> None:
        clearances = np.array([sole.clearance(theirs) for sole in self._theirs]) / self._leg
        for sole, clearance in zip(self._ours, clearances, strict=True):
            self._level(ours, sole, clearance * self._leg / 2)
        paths, our_paths = self._paths(self._theirs, theirs), self._paths(self._ours, ours)
        hips = theirs.place(theirs.rows.reference.humanoid.spine[0])
        from_hips = theirs.places[theirs.rows.held(theirs.rows.reference.humanoid.spine[0])] - hips
        is_loop = bool(transforms.length(from_hips[:, -1] - from_hips[:, 0]).max() < _CLOSED * self._leg)
        is_on_the_spot = bool(transforms.length(hips[-1] - hips[0]) < _ON_THE_SPOT * self._leg)
        our_clearances = np.array([sole.clearance(ours) for sole in self._ours]) / self._leg
        # A long foot of the source may still trail on the floor when a short one is well up. That is not pulled down.
        is_lifted = our_clearances - np.maximum(our_clearances.min(0), 0) > _LIFTED
        heights = np.where(is_lifted, np.maximum(clearances, NEAR), clearances)
        feet = find_footfalls(ours.times, paths, heights, is_on_the_spot=is_on_the_spot, is_loop=is_loop)

        shifts, bearing = np.zeros((2, len(ours.times), 3)), np.zeros((2, len(ours.times), 1))
        for side, foot in enumerate(feet):
            rise = _rise(foot, clearances[side], our_clearances[side])
            slide = _slide(foot, paths[side], our_paths[side], self._furthest, is_loop=is_loop)
            shifts[side] = (slide + rise[:, None] * self._up) * self._leg
            bearing[side] = foot.stances.eased(np.ones((len(ours.times), 1)))
        goals = self._move_hips(ours, self._ankles(ours) + shifts, bearing)
        for side, goal in enumerate(goals):
            self._bend_leg(ours, side, goal)

    def _level(self, frames: Frames, sole: Sole, lowest: Floats) -> None:
        """Tilt a foot less where it would come under some height. A large one would else lift the whole leg."""
        depth = lowest - sole.clearance(frames)
        if depth.max() > 0 and sole.joints:
            trial = frames.copy()
            _untilt(trial, sole, _LEVELLING)
            gain = sole.clearance(trial) - sole.clearance(frames)
            _untilt(frames, sole, _LEVELLING * np.clip(np.minimum(depth, gain) / np.maximum(gain, _DEEP * self._leg), 0, 1))

    def _paths(self, soles: list[Sole], frames: Frames) -> Floats:
        return np.array([sole.pivot_paths(frames)[: self._pivots] for sole in soles]) / self._leg

    def _ankles(self, frames: Frames) -> Floats:
        return np.concatenate([frames.carried([sole.end], sole.pivots[:1]) for sole in self._ours])

    def _move_hips(self, frames: Frames, goals: Floats, bearing: Floats) -> Floats:
        """Move the body so that the legs are about as bent as they were, and planted ones reach their ankles' goals.

        Returns the goals (2, frames, 3), with those of swinging feet brought within reach.
        """
        thighs, knees = (frames.places[frames.rows.pair(role)] for role in LEG[:2])
        ankles = self._ankles(frames)
        lines = transforms.unit(ankles - thighs)
        lengthening = lines * transforms.dot(goals - ankles, lines)[..., None]
        shift = (lengthening * bearing).sum(0) / np.maximum(bearing.sum(0), 1)
        # A knee snaps as it nears straight, so a leg goes at most half of the way there.
        straight = transforms.length(knees - thighs) + transforms.length(ankles - knees)
        spans = transforms.length(ankles - thighs)
        shortest, longest = np.minimum(spans, _FOLDED * straight), (spans + straight) / 2

        def out_of_reach(side: int, furthest: Floats) -> Floats:
            line = goals[side] - thighs[side] - shift
            span = transforms.length(line)
            return np.asarray(transforms.unit(line) * (span - np.clip(span, shortest[side], furthest[side]))[:, None])

        for side in (0, 1) * _ROUNDS:
            shift += out_of_reach(side, longest) * bearing[side] ** 3
        frames.places[frames.rows.held(self._target.humanoid.spine[0])] += shift
        return goals - np.array([out_of_reach(side, straight) for side in (0, 1)])

    def _bend_leg(self, frames: Frames, side: int, goal: Floats) -> None:
        thigh, shin = (self._target.humanoid.roles[SIDES[side] + role] for role in LEG[:2])
        foot = self._ours[side].end
        forward = transforms.rotate(frames.change(thigh), self._target.axes[:, 2])
        upper, lower = two_bone.reach(frames.place(thigh), frames.place(shin), self._ankles(frames)[side], goal, forward)
        frames.turn(frames.rows.held(thigh), thigh, upper)
        frames.turn(frames.rows.held(shin), shin, lower)
        if foot != shin:
            frames.turn(frames.rows.held(foot), foot, transforms.conjugate(transforms.multiply(lower, upper)))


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
    rise = np.maximum(-floating, np.maximum(above - hovering, 0) / 2 - ours)
    has_floor = np.clip(2 + theirs / _DEEP, 0, 1)
    return np.asarray(rise * has_floor)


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
    if is_loop and stances.lasts[0] == last:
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
