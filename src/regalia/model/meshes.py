"""Mesh data. A `Geometry` holds no transform and no material, so many nodes can share it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from regalia.maths.arrays import Array, Floats, Ints
from regalia.model.materials import Material


@dataclass(frozen=True, eq=False)
class Segment:
    """Triangles, lines or points that take one material: one draw call."""

    #: Vertex arrays (vertices, k) under glTF's names, such as `POSITION`. float32, but for custom ones.
    attributes: Mapping[str, Array] = field(repr=False)
    #: uint32 (triangles, 3), (lines, 2) or (points, 1). Triangles wind anticlockwise.
    indices: Ints = field(repr=False)
    #: uint16 (vertices, influences), positions in the skin's list of joints; heaviest first.
    joints: Ints | None = field(default=None, repr=False)
    #: float32 (vertices, influences); each row sums to 1.
    weights: Floats | None = field(default=None, repr=False)
    #: For each morph target, the displacements that it adds to the attributes.
    targets: tuple[Mapping[str, Array], ...] = field(default=(), repr=False)
    #: The material that it takes in each named variant of the model.
    variants: Mapping[str, Material] = field(default_factory=dict)
    extras: Any = None

    @property
    def positions(self) -> Floats:
        return self.attributes["POSITION"]

    @property
    def kind(self) -> Literal["points", "lines", "triangles"]:
        return ("points", "lines", "triangles")[self.indices.shape[1] - 1]


@dataclass(frozen=True, eq=False)
class Level:
    """One level of detail."""

    segments: tuple[Segment, ...]

    @property
    def vertex_count(self) -> int:
        return sum(len(segment.positions) for segment in self.segments)

    @property
    def triangle_count(self) -> int:
        return sum(len(segment.indices) for segment in self.segments if segment.kind == "triangles")


@dataclass(frozen=True, eq=False)
class Geometry:
    """A mesh, at one or more levels of detail, finest first."""

    name: str
    levels: tuple[Level, ...]
    #: The weight of each morph target when nothing sets it.
    weights: tuple[float, ...] = ()
    extras: Any = None

    @property
    def segments(self) -> tuple[Segment, ...]:
        """The segments of the finest level."""
        return self.levels[0].segments


def tidy_influences(joints: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Influences as a `Segment` holds them: each joint once, heaviest first, summing to 1, unused ones zero.

    Weights must be finite and not negative, and each vertex must have some.
    """
    order = np.argsort(np.where(weights > 0, joints.astype(np.int64), -1), axis=1, kind="stable")
    joints, weights = np.take_along_axis(joints, order, 1), np.take_along_axis(weights, order, 1)
    for column in range(1, joints.shape[1]):
        repeated = joints[:, column] == joints[:, column - 1]
        weights[repeated, column] += weights[repeated, column - 1]
        weights[repeated, column - 1] = 0
    order = np.argsort(-weights, axis=1, kind="stable")[:, : np.count_nonzero(weights, axis=1).max(initial=1)]
    joints, weights = np.take_along_axis(joints, order, 1), np.take_along_axis(weights, order, 1)
    weights = (weights / weights.sum(1, keepdims=True, dtype=np.float64)).astype(np.float32)
    return np.where(weights > 0, joints, 0).astype(np.uint16), weights
