"""The step of a spring bone, as VRM's specification gives it and Godot takes it, over recorded motion."""

import math
from typing import NamedTuple, TypeAlias

from regalia.maths.arrays import Array
from regalia.model.spring_bones import RATE
from regalia.simd.jit import inline, kernel

#: For how many frames the first pose is held, for the bone to come to rest.
_SETTLING = RATE
#: The columns of `swing`'s values. Gravity is a vector.
STIFFNESS, DRAG, RADIUS, GRAVITY = range(4)

_Point: TypeAlias = tuple[float, float, float]


class Carriage(NamedTuple):
    """How one bone is carried about. All are float64, in the world; the first three are (trials, frames, 3)."""

    heads: Array
    #: From the head to the tip, if the bone itself did not swing.
    bones: Array
    #: The axis of its hinge, or zero.
    hinges: Array
    #: (trials, frames, colliders, 7): a capsule's two ends and its radius; or a plane's point, its normal and -1.
    shapes: Array


@inline
def _at(values: Array, first: int) -> _Point:
    return values[first], values[first + 1], values[first + 2]


@inline
def _plus(a: _Point, b: _Point, times: float) -> _Point:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@inline
def _dot(a: _Point, b: _Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _constrained(tip: _Point, head: _Point, hinge: _Point, length: float) -> _Point:
    bone = _plus(tip, head, -1.0)
    bone = _plus(bone, hinge, -_dot(bone, hinge))
    return _plus(head, bone, length / math.sqrt(_dot(bone, bone) + 1e-30))


@inline
def _contact(tip: _Point, shape: Array, radius: float) -> tuple[_Point, float]:
    """A direction, and the multiple of it that takes a tip out of a shape. That is not positive if the tip is clear."""
    start, end = _at(shape, 0), _at(shape, 3)
    away = _plus(tip, start, -1.0)
    if shape[6] < 0:
        return end, radius - _dot(away, end)
    axis = _plus(end, start, -1.0)
    away = _plus(away, axis, -min(max(_dot(away, axis) / (_dot(axis, axis) + 1e-30), 0.0), 1.0))
    return away, (radius + shape[6]) / math.sqrt(_dot(away, away) + 1e-30) - 1.0


@kernel
def swing(carriage: Carriage, values: Array, tips: Array) -> None:
    """Fill in `tips` (trials, frames, 3). `values` are the stiffness, the drag, the radius and the gravity."""
    for trial in range(tips.shape[0]):
        tip = before = _plus(_at(carriage.heads[trial, 0], 0), _at(carriage.bones[trial, 0], 0), 1.0)
        for step in range(-_SETTLING, tips.shape[1]):
            frame = max(step, 0)
            head, bone = _at(carriage.heads[trial, frame], 0), _at(carriage.bones[trial, frame], 0)
            hinge, length = _at(carriage.hinges[trial, frame], 0), math.sqrt(_dot(bone, bone) + 1e-30)
            moved = _plus(tip, _plus(tip, before, -1.0), 1.0 - values[DRAG])
            moved = _plus(_plus(moved, bone, values[STIFFNESS] / RATE / length), _at(values, GRAVITY), 1.0 / RATE)
            before, tip = tip, _constrained(moved, head, hinge, length)
            for number in range(carriage.shapes.shape[2]):
                way, depth = _contact(tip, carriage.shapes[trial, frame, number], values[RADIUS])
                if depth > 0:
                    tip = _constrained(_plus(tip, way, depth), head, hinge, length)
            tips[trial, frame, 0], tips[trial, frame, 1], tips[trial, frame, 2] = tip
