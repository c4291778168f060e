"""Rotations as FBX has them: Euler angles in degrees, in one of six orders. Every function broadcasts."""

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints

#: For each `RotationOrder`, the axes in the order in which they are rotated about. The last, "spheric", acts as XYZ.
ORDERS = np.array([(0, 1, 2), (0, 2, 1), (1, 2, 0), (1, 0, 2), (2, 0, 1), (2, 1, 0), (0, 1, 2)])
#: Any order is XYZ with the axes renamed. Where the new names are left-handed, this is -1.
_HANDEDNESS = np.array([1, -1, 1, -1, 1, -1, 1])
_RESTORING = np.argsort(ORDERS)


def _renamed(vectors: Floats, axes: Ints, orders: Ints | int) -> Floats:
    picks = np.broadcast_to(axes[orders], vectors.shape)
    return np.asarray(np.take_along_axis(vectors, picks, -1) * _HANDEDNESS[orders][..., None])


def from_euler(degrees: Floats, orders: Ints | int = 0) -> Floats:
    is_renamed = np.any(orders)
    halves = np.radians(np.moveaxis(_renamed(degrees, ORDERS, orders) if is_renamed else degrees, -1, 0)) / 2
    (sx, sy, sz), (cx, cy, cz) = np.sin(halves), np.cos(halves)
    parts = sx * cy * cz - cx * sy * sz, cx * sy * cz + sx * cy * sz, cx * cy * sz - sx * sy * cz
    quaternions = np.stack([*parts, cx * cy * cz + sx * sy * sz], -1)
    if is_renamed:
        quaternions[..., :3] = _renamed(quaternions[..., :3], _RESTORING, orders)
    return quaternions


def to_euler(quaternions: Floats, orders: Ints | int = 0) -> Floats:
    renamed = np.concatenate([_renamed(quaternions[..., :3], ORDERS, orders), quaternions[..., 3:]], -1)
    return _renamed(transforms.to_euler(transforms.to_matrix(renamed)), _RESTORING, orders)


def part_of(quaternions: Floats, fractions: Floats) -> Floats:
    """Rotations about the same axes, the short way round, by fractions (..., 1) of their angles."""
    vectors, scalars = quaternions[..., :3], quaternions[..., 3:]
    halves = np.arctan2(transforms.length(vectors)[..., None], np.abs(scalars)) * fractions
    axes = transforms.unit(vectors) * np.where(scalars < 0, -1, 1)
    return np.concatenate([axes * np.sin(halves), np.cos(halves)], -1)


def between(start: Floats, end: Floats) -> Floats:
    """The rotation that `start` must be multiplied by, on its right, to give `end`."""
    return transforms.multiply(transforms.conjugate(start), end)


def _twin(degrees: Floats, orders: Ints) -> Floats:
    """The other angles that give the same rotation."""
    return np.where(ORDERS[orders, 1:2] == np.arange(3), -degrees, degrees) + 180


def _wrapped(degrees: Floats) -> Floats:
    return np.asarray(degrees - 360 * np.rint(degrees / 360))


def nearest_euler(degrees: Floats, orders: Ints, near: Floats) -> Floats:
    """Of all the angles (rotations, 3) that give the same rotations, those nearest to some others."""
    own, twins = _wrapped(degrees - near), _wrapped(_twin(degrees, orders) - near)
    return near + np.where((np.abs(twins).sum(1) < np.abs(own).sum(1))[:, None], twins, own)


def continuous_euler(degrees: Floats, orders: Ints, is_first: Bools) -> Floats:
    """The keys of many curves, one curve after another, each as near as it can be to the one before."""
    firsts = np.maximum.accumulate(np.arange(len(degrees)) * is_first)
    twins, before = _twin(degrees, orders), np.roll(degrees, 1, 0)
    swaps = np.cumsum(np.abs(_wrapped(twins - before)).sum(1) < np.abs(_wrapped(degrees - before)).sum(1))
    chosen = np.where(((swaps - swaps[firsts]) % 2 == 1)[:, None], twins, degrees)
    turns = np.cumsum(np.rint((chosen - np.roll(chosen, 1, 0)) / 360), 0)
    return np.asarray(chosen - 360 * (turns - turns[firsts]))


def safest_order(quaternions: Floats) -> int:
    """XYZ, unless these rotations come near its gimbal lock; then the order that they keep furthest from locking."""
    matrices = transforms.to_matrix(transforms.unit(quaternions, transforms.IDENTITY))
    # The sine of the middle angle is how far the first axis has turned toward the last.
    sines = np.abs(matrices[:, ORDERS[:6, 2], ORDERS[:6, 0]]).max(0)
    return 0 if sines[0] < np.sin(np.radians(80)) else int(sines.argmin())
