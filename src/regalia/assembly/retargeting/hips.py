"""Where the hips go: the source's path in proportion to the legs, at a height where the feet meet the floor."""

import numpy as np

from regalia.assembly.retargeting.frames import Frames
from regalia.maths.arrays import Floats
from regalia.model.humanoid import LEG, posture

#: The height of the lower foot is a soft minimum over this many leg lengths, so that the hips' path has no kink.
_SOFTNESS = 0.03


def place_hips(ours: Frames, theirs: Frames) -> None:
    """Move the whole body. The source is in the character's space, and has legs of the same length."""
    target, source = ours.rows.reference, theirs.rows.reference
    lowest = LEG[2] if all(posture.has_pair(each.humanoid, LEG[2]) for each in (target, source)) else LEG[1]
    shift = (_moved(theirs, LEG[0]) - _moved(ours, LEG[0])).mean(0)
    wanted, reached = _moved(theirs, lowest) @ target.up, (_moved(ours, lowest) + shift) @ target.up
    lift = _lower(wanted, target.leg) - _lower(reached, target.leg)
    ours.places[ours.rows.held(target.humanoid.spine[0])] += shift + lift[:, None] * target.up


def _moved(frames: Frames, role: str) -> Floats:
    """(2, frames, 3): how far the left and the right joint of a role are from their places in the reference pose."""
    reference = frames.rows.reference
    return frames.places[frames.rows.pair(role)] - posture.pair(reference.humanoid, reference.places, role)[:, None]


def _lower(heights: Floats, leg: float) -> Floats:
    return np.asarray(np.average(heights, 0, np.exp((heights.min(0) - heights) / (_SOFTNESS * leg))))
