"""Rotations as FBX has them: Euler angles in degrees, in one of six orders. Every function broadcasts."""

import numpy as np
from numpy.typing import ArrayLike

from regalia.maths import transforms
from regalia.maths.arrays import Floats

#: For each `RotationOrder`, the axes in the order in which they are rotated about. The last, "spheric", acts as XYZ.
ORDERS = np.array([(0, 1, 2), (0, 2, 1), (1, 2, 0), (1, 0, 2), (2, 0, 1), (2, 1, 0), (0, 1, 2)])
#: Any order is XYZ with the axes renamed. Where the new names are left-handed, this is -1.
_HANDEDNESS = np.array([1, -1, 1, -1, 1, -1, 1])
_RESTORING = np.argsort(ORDERS)


def _renamed(vectors: Floats, axes: ArrayLike, orders: ArrayLike) -> Floats:
    picks = np.broadcast_to(np.asarray(axes)[orders], vectors.shape)
    return np.take_along_axis(vectors, picks, -1) * _HANDEDNESS[orders][..., None]


def from_euler(degrees: Floats, orders: ArrayLike = 0) -> Floats:
    is_renamed = np.any(orders)
    halves = np.radians(np.moveaxis(_renamed(degrees, ORDERS, orders) if is_renamed else degrees, -1, 0)) / 2
    (sx, sy, sz), (cx, cy, cz) = np.sin(halves), np.cos(halves)
    parts = sx * cy * cz - cx * sy * sz, cx * sy * cz + sx * cy * sz, cx * cy * sz - sx * sy * cz
    quaternions = np.stack([*parts, cx * cy * cz + sx * sy * sz], -1)
    if is_renamed:
        quaternions[..., :3] = _renamed(quaternions[..., :3], _RESTORING, orders)
    return quaternions


def to_euler(quaternions: Floats, orders: ArrayLike = 0) -> Floats:
    renamed = np.concatenate([_renamed(quaternions[..., :3], ORDERS, orders), quaternions[..., 3:]], -1)
    return _renamed(transforms.to_euler(transforms.to_matrix(renamed)), _RESTORING, orders)


def part_of(quaternions: Floats, fractions: Floats) -> Floats:
    """Rotations about the same axes, the short way round, by fractions (..., 1) of their angles."""
    vectors, scalars = quaternions[..., :3], quaternions[..., 3:]
    halves = np.arctan2(transforms.length(vectors)[..., None], np.abs(scalars)) * fractions
    axes = transforms.unit(vectors) * np.where(scalars < 0, -1, 1)
    return np.concatenate([axes * np.sin(halves), np.cos(halves)], -1)
