"""Axes, as the columns of a 3x3 matrix, and frames, which are axes with an origin in a 4x4 one."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regalia.maths import transforms
from regalia.maths.arrays import Floats

X, Y, Z = np.eye(3)


class Hold(NamedTuple):
    """How a prop meets the character.

    In a fist, the origin is the middle of the grip, +Y leaves by the thumb, and +X is the way that the knuckles point.
    Against a surface, the origin touches it, +Y is the prop's top, and +Z points away from the surface.
    """

    #: (4, 4), from that frame to the prop's own space.
    frame: Floats
    #: Of the grip, in metres; for a cup, how far its handle stands out.
    radius: float = 0.0
    #: What had to be guessed, such as "the front".
    guess: str = ""


def square_to(vector: ArrayLike, axis: Floats) -> Floats:
    """The unit vector at right angles to a unit axis that is nearest to a vector; any, if they are parallel."""
    rest = np.asarray(vector) - axis * transforms.dot(vector, axis)
    return transforms.unit(rest) if transforms.length(rest) > 1e-9 else transforms.perpendicular(axis)


def axes_with(y: ArrayLike, *, x: ArrayLike | None = None, z: ArrayLike = Z) -> Floats:
    """Right-handed axes with this Y, and as nearly as can be this X, or else this Z."""
    up = transforms.unit(y, Y)
    across = transforms.cross(up, square_to(z, up)) if x is None else square_to(x, up)
    return np.stack([across, up, transforms.cross(across, up)], 1)


def frame_of(axes: Floats, origin: ArrayLike = 0.0) -> Floats:
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = axes, origin
    return frame


def turn(axis: Floats, degrees: float) -> Floats:
    return transforms.to_matrix(transforms.about(axis, degrees))


def toward(axis: Floats, side: ArrayLike) -> Floats:
    """An axis or its opposite, whichever is on the side of another vector."""
    return -axis if transforms.dot(axis, side) < 0 else axis


def nearest_axis(direction: Floats, axes: Floats, within: float = 90) -> Floats:
    """The nearest of some axes or their opposites, if it is within so many degrees; else the direction itself."""
    nearest = toward(axes[:, np.abs(direction @ axes).argmax()], direction)
    return nearest if nearest @ direction >= math.cos(math.radians(within)) else direction


def widest_across(points: Floats, axis: Floats) -> Floats:
    """The direction at right angles to an axis in which points (n, 3) spread most."""
    flat = points - points.mean(0)
    flat -= np.outer(flat @ axis, axis)
    return square_to(np.linalg.eigh(flat.T @ flat)[1][:, 2], axis)
