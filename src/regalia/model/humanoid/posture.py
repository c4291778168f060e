"""Measures of how a humanoid holds itself. `places` are those of its nodes: (nodes, 3), or (nodes, poses, 3)."""

import math

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid.roles import ARM, LEG, SIDES, Humanoid

#: A person's ankle stands this many leg lengths above the floor, and a cartoon's in large shoes at most this many.
ANKLE, HIGHEST_ANKLE = 0.09, 0.5
#: A figure that is built facing along an axis seems to be off it by less than this.
_ON_AXIS = math.radians(10)


def pair(humanoid: Humanoid, places: Floats, role: str) -> Floats:
    """The places of the left and the right joint of a role such as `UpperArm`."""
    return places[[humanoid.roles[side + role] for side in SIDES]]


def has_pair(humanoid: Humanoid, role: str) -> bool:
    return all(side + role in humanoid.roles for side in SIDES)


def ankles(humanoid: Humanoid, places: Floats) -> Floats:
    """With no feet, they are where straight legs would end."""
    if has_pair(humanoid, LEG[2]):
        return pair(humanoid, places, LEG[2])
    return 2 * pair(humanoid, places, LEG[1]) - pair(humanoid, places, LEG[0])


def leg_length(humanoid: Humanoid, places: Floats) -> float:
    """From the hip to the ankle, along the bones."""
    joints = [pair(humanoid, places, LEG[0]), pair(humanoid, places, LEG[1]), ankles(humanoid, places)]
    return max(float(transforms.length(np.diff(joints, axis=0)).mean()) * 2, 1e-9)


def back(humanoid: Humanoid, places: Floats) -> Floats:
    """From between the thighs to between the shoulders."""
    return np.asarray(pair(humanoid, places, ARM[0]).mean(0) - pair(humanoid, places, LEG[0]).mean(0))


def across(humanoid: Humanoid, places: Floats, *roles: str) -> Floats:
    """The direction from the right joints of some roles to the left ones."""
    return transforms.unit(np.sum([np.subtract(*pair(humanoid, places, role)) for role in roles], 0))


def nearest_axis(direction: Floats) -> Floats:
    longest = np.abs(direction).argmax()
    return np.asarray(np.eye(3)[longest] * np.copysign(1, direction[longest]))


def snapped(direction: Floats, angle: float) -> Floats:
    """The axis that a direction is within some angle of, or else the direction itself."""
    axis = nearest_axis(direction)
    return axis if transforms.angle_between(axis, direction) < angle else direction


def body_axes(humanoid: Humanoid, places: Floats) -> Floats:
    """(3, 3), as columns: a standing figure's left, up and forward. Up is one of the axes of `places`."""
    up = nearest_axis(back(humanoid, places))
    forward = transforms.unit(np.cross(across(humanoid, places, ARM[0], LEG[0]), up), transforms.perpendicular(up))
    forward = snapped(forward, _ON_AXIS)
    return np.stack([np.cross(up, forward), up, forward], 1)


def asymmetry(humanoid: Humanoid, places: Floats) -> float:
    """The largest angle between a bone of a limb and the mirror image of its twin, or of the back and its own."""
    left = across(humanoid, places, LEG[0])
    twins = np.concatenate([_limb_bones(humanoid, places, limb) for limb in (ARM, LEG)])
    twins = np.concatenate([twins, [[back(humanoid, places)] * 2]])
    mirrored = twins[:, 1] - 2 * (twins[:, 1] @ left)[:, None] * left
    return float(transforms.angle_between(twins[:, 0], mirrored).max())


def bend(humanoid: Humanoid, places: Floats, limb: tuple[str, str, str]) -> float:
    """The larger angle by which the elbows, or the knees, are bent."""
    bones = _limb_bones(humanoid, places, limb)
    return float(transforms.angle_between(bones[0], bones[-1]).max())


def _limb_bones(humanoid: Humanoid, places: Floats, limb: tuple[str, str, str]) -> Floats:
    """(bones, sides, 3)."""
    return np.diff([pair(humanoid, places, role) for role in limb if has_pair(humanoid, role)], axis=0)
