"""The triangles of cuboids and sheets."""

from typing import NamedTuple

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints

#: The share of a sheet's last row that takes the hem's colour.
HEM = 0.3


class Patch(NamedTuple):
    """Triangles of one colour, in the model's space."""

    positions: Floats  #: (vertices, 3)
    normals: Floats  #: (vertices, 3)
    triangles: Ints  #: (triangles, 3)
    joints: Ints  #: (vertices, 2), node indices
    weights: Floats  #: (vertices, 2)


def cuboid(low: Floats, high: Floats, component_to_model: Floats, joint: int) -> Patch:
    """Six faces, each with its own four vertices."""
    normals = np.concatenate([np.eye(3), -np.eye(3)])
    across = np.roll(normals, 1, axis=1)
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ np.stack([across, np.cross(normals, across)], 1)
    signs = (normals[:, None] + corners).reshape(-1, 3)
    points = np.where(signs > 0, np.maximum(low, high), np.minimum(low, high))
    return Patch(
        transforms.transform_points(component_to_model, points),
        normals.repeat(4, 0) @ component_to_model[:3, :3].T,
        np.arange(24).reshape(6, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
        np.full((24, 2), joint),
        np.tile([1.0, 0.0], (24, 1)),
    )


def sheet_frames(top: Floats, bottom: Floats, closed: bool) -> Floats:
    """The axes (columns, 3, 3) of a sheet's joints: X down the column, and Z out of the sheet."""
    middle = (top + bottom) / 2
    sideways = np.roll(middle, -1, 0) - np.roll(middle, 1, 0) if closed else np.gradient(middle, axis=0)
    x = transforms.unit(bottom - top)
    z = transforms.unit(np.cross(x, sideways), transforms.perpendicular(x))
    return np.stack([x, np.cross(z, x), z], -1)


def sheet(top: Floats, bottom: Floats, joints: Ints, closed: bool, depths: Floats) -> Patch:
    """The band of a sheet whose rings of vertices lie at `depths`, counted in rows from the top.

    `joints` is (rows, columns). A ring at a joint is shared with the joint above, which rounds the fold.
    """
    rows, columns = joints.shape
    positions = top + (bottom - top) * (depths / rows)[:, None, None]
    row = np.minimum(depths.astype(int), rows - 1)
    pairs = np.stack([joints[row], joints[np.maximum(row - 1, 0)]], -1)
    weights = np.where((depths == row)[:, None], [0.5, 0.5], [1.0, 0.0]).repeat(columns, 0)
    grid = np.arange(len(depths) * columns).reshape(-1, columns)
    grid = np.hstack([grid, grid[:, :1]]) if closed else grid
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return Patch(
        positions.reshape(-1, 3),
        np.tile(sheet_frames(top, bottom, closed)[:, :, 2], (len(depths), 1)),
        np.stack([a, b, c, a, c, d], -1).reshape(-1, 3),
        pairs.reshape(-1, 2),
        weights,
    )
