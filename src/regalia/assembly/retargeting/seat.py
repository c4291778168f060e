"""Sitting and lying on the floor. A stout figure's hips are then high above it, where a slim one's would hover."""

import numpy as np

from regalia.assembly.retargeting.frames import Frames
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import LEG, SIDES, posture
from regalia.model.humanoid.reference_pose import Reference
from regalia.model.influences import owned_vertices

# Lengths are in leg lengths.
#: A person's seat is about this deep, and it is looked for this far above and below the hip joints.
_SLIMMEST, _BAND = 0.13, 0.2
#: Hips that are higher than this are not sitting, however stout.
_STOUTEST = 0.6
#: Legs do not carry a body once they lean by the second angle, and a seat is off the floor by the second height.
_LEANING, _ABOVE_FLOOR = np.radians([25, 65]), (0.15, 0.45)


def seat_depth(reference: Reference) -> float:
    """How far the skin reaches behind the hip joints."""
    humanoid = reference.humanoid
    joints = [*humanoid.spine[:3], *(humanoid.roles[side + LEG[0]] for side in SIDES)]
    vertices, _ = owned_vertices(reference.model, reference.world, joints)
    middle = posture.pair(humanoid, reference.places, LEG[0]).mean(0)
    _, up, forward = ((vertices - middle) @ reference.axes / reference.leg).T
    return min(float((-forward[np.abs(up) < _BAND]).max(initial=_SLIMMEST)), _STOUTEST)


def lower_seat(ours: Frames, theirs: Frames, our_depth: float, their_depth: float, has_floor: Floats) -> None:
    """Where the source rests on the floor, bring the character down to it."""
    target = ours.rows.reference

    def height(frames: Frames) -> Floats:
        return np.asarray((frames.middle(LEG[0]) @ target.up - target.floor) / target.leg)

    hips, lowest = height(theirs), LEG[1 + posture.has_pair(theirs.rows.reference.humanoid, LEG[2])]
    lean = transforms.angle_between(theirs.middle(LEG[0]) - theirs.middle(lowest), target.up)
    share = np.interp(lean, _LEANING, [0, 1]) * np.interp(hips - their_depth, _ABOVE_FLOOR, [1, 0])
    # A stout body is often let sink into the floor a good way. A slim one then sinks by less.
    sunk = np.clip(1 - hips / their_depth, 0, 1)
    wanted = our_depth * (1 - sunk**2) + hips - np.clip(hips, 0, their_depth)
    drop = np.maximum(height(ours) - wanted, 0) * share * has_floor
    ours.places[ours.rows.held(target.humanoid.spine[0])] -= drop[:, None] * target.up * target.leg
