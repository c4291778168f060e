"""Bringing the ankles to given places, with the hips and then the knees."""

import numpy as np

from regalia.assembly.retargeting.frames import Frames
from regalia.maths import transforms, two_bone
from regalia.maths.arrays import Floats
from regalia.model.humanoid import LEG, SIDES

#: The hips keep this fraction of a leg's length from a planted foot, unless they are nearer already.
#: A foot that swings folds its leg up to twice as tightly, rather than dip into the floor.
_FOLDED = 0.4
#: The hips are drawn towards each foot in turn this many times.
_ROUNDS = 8


def reach_with_legs(frames: Frames, ankles: Floats, shifts: Floats, bearing: Floats) -> None:
    """Move the ends of the legs (2, frames, 3) by `shifts`. Feet keep their rotations.

    `bearing` (2, frames, 1) is 1 for a planted foot, which the hips help to reach, and 0 for one that swings.
    """
    rows, humanoid = frames.rows, frames.rows.reference.humanoid
    thighs, knees = (frames.places[rows.pair(role)] for role in LEG[:2])
    goals, legs = ankles + shifts, ankles - thighs
    spans, straight = transforms.length(legs), transforms.length(knees - thighs) + transforms.length(ankles - knees)
    folded = np.minimum(spans, _FOLDED * straight)

    def out_of_reach(starts: Floats, longest: Floats, shortest: Floats = folded) -> Floats:
        distances = transforms.length(goals - starts)
        return transforms.unit(goals - starts) * (distances - np.clip(distances, shortest, longest))[..., None]

    # The hips first go so far that legs which carry them stay about as bent as they were.
    lines = transforms.unit(legs)
    lengthening = lines * (transforms.dot(shifts, lines) * (lines @ rows.reference.up) ** 2)[..., None]
    moved = thighs + (lengthening * bearing).sum(0) / np.maximum(bearing.sum(0), 1)
    # A knee snaps as it nears straight, so a planted leg goes at most half of the way there.
    longest, pull = (spans + straight) / 2, bearing**3
    for leg in (0, 1) * _ROUNDS:
        moved += (out_of_reach(moved, longest) * pull)[leg]
    # Hips that are wide for their legs may reach both feet from nowhere. They then turn less than the source's.
    half_width = transforms.length(thighs[0] - thighs[1])[:, None] / 2
    for _ in range(4 * _ROUNDS):
        if not (missing := out_of_reach(moved, straight) * pull).any():
            break
        moved += 1.5 * missing
        moved = moved.mean(0) + transforms.unit(moved - moved.mean(0)) * half_width
    _move_pelvis(frames, thighs, moved)

    goals -= out_of_reach(moved, straight, folded / 2)
    for side, end, goal in zip(SIDES, moved + legs, goals, strict=True):
        thigh, shin, foot = (humanoid.roles.get(side + role, -1) for role in LEG)
        forward = transforms.rotate(frames.change(thigh), rows.reference.axes[:, 2])
        upper, lower = two_bone.reach(frames.place(thigh), frames.place(shin), end, goal, forward)
        frames.turn(rows.held(thigh), thigh, upper)
        frames.turn(rows.held(shin), shin, lower)
        if foot >= 0:
            frames.turn(rows.held(foot), foot, transforms.conjugate(transforms.multiply(lower, upper)))


def _move_pelvis(frames: Frames, thighs: Floats, moved: Floats) -> None:
    """Take the thighs (2, frames, 3) to other places. The legs and the back keep their rotations."""
    rows, humanoid = frames.rows, frames.rows.reference.humanoid
    hips, legs = humanoid.spine[0], [humanoid.roles[side + LEG[0]] for side in SIDES]
    turn = transforms.arc(*(transforms.unit(pair[0] - pair[1], (1, 0, 0)) for pair in (thighs, moved)))
    if np.abs(turn[:, :3]).max() > 1e-6:
        frames.turn(rows.held(hips), hips, turn)
        back = [joint for joint in humanoid.spine if not rows.hangs_from[rows.of(legs), rows[joint]].any()]
        for joint in (*legs, *back[:1]):
            frames.turn(rows.held(joint), joint, transforms.conjugate(turn))
    frames.places[rows.held(hips)] += moved[0] - frames.place(legs[0])
