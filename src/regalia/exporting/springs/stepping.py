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
#: The columns of its state: the head, the tip now and a frame ago, and the quaternion of all swings down to here.
_HEAD, _TIP, _BEFORE, _TURN, STATE_WIDTH = 0, 3, 6, 9, 13

_Point: TypeAlias = tuple[float, float, float]
#: The vector part and the scalar.
_Quaternion: TypeAlias = tuple[_Point, float]


class Carriage(NamedTuple):
    """How some bones are carried about, if none of them swings. Parents come first. Vectors are in the world."""

    #: int64 (bones,): the nearest bone above each, or -1.
    above: Array
    #: float64 (trials, frames, bones, 9): the head; from there to the tip; and the axis of the hinge, or zero.
    places: Array
    #: float64 (trials, frames, colliders, 7): a capsule's ends and its radius; or a plane's point, its normal and -1.
    shapes: Array
    #: bool (bones, colliders).
    meets: Array


@inline
def _at(values: Array, first: int) -> _Point:
    return values[first], values[first + 1], values[first + 2]


@inline
def _put(values: Array, first: int, point: _Point) -> None:
    values[first], values[first + 1], values[first + 2] = point


@inline
def _plus(a: _Point, b: _Point, times: float) -> _Point:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@inline
def _dot(a: _Point, b: _Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _cross(a: _Point, b: _Point) -> _Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def _rotated(turn: _Quaternion, point: _Point) -> _Point:
    half = _cross(turn[0], point)
    return _plus(_plus(point, half, 2 * turn[1]), _cross(turn[0], half), 2.0)


@inline
def _turned_further(turn: _Quaternion, start: _Point, end: _Point) -> _Quaternion:
    """A rotation, followed by the shortest arc between two vectors of one length."""
    axis, scalar = _cross(start, end), _dot(start, start) + _dot(start, end) + 1e-30
    vector = _plus(_plus(_cross(axis, turn[0]), turn[0], scalar), axis, turn[1])
    size = math.sqrt(_dot(axis, axis) + scalar * scalar)
    return _plus((0.0, 0.0, 0.0), vector, 1 / size), (scalar * turn[1] - _dot(axis, turn[0])) / size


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
    squared, reach = _dot(away, away) + 1e-30, radius + shape[6]
    return away, reach / math.sqrt(squared) - 1.0 if squared < reach * reach else 0.0


@kernel
def swing(carriage: Carriage, values: Array, state: Array, tips: Array) -> None:
    """Fill in `tips` (trials, frames, bones, 3). `values` and `state`, which is only room, have a row for each bone."""
    for trial in range(tips.shape[0]):
        for step in range(-_SETTLING, tips.shape[1]):
            frame = max(step, 0)
            places, shapes = carriage.places[trial, frame], carriage.shapes[trial, frame]
            for number in range(len(values)):
                own, settings, above = state[number], values[number], carriage.above[number]
                head, turn = _at(places[number], 0), ((0.0, 0.0, 0.0), 1.0)
                if above >= 0:
                    turn = _at(state[above], _TURN), state[above, _TURN + 3]
                    head = _plus(
                        _at(state[above], _HEAD), _rotated(turn, _plus(head, _at(places[above], 0), -1.0)), 1.0
                    )
                bone, hinge = _rotated(turn, _at(places[number], 3)), _rotated(turn, _at(places[number], 6))
                length, last, before = math.sqrt(_dot(bone, bone) + 1e-30), _at(own, _TIP), _at(own, _BEFORE)
                if step == -_SETTLING:
                    last = before = _plus(head, bone, 1.0)

                tip = _plus(last, _plus(last, before, -1.0), 1.0 - settings[DRAG])
                tip = _plus(_plus(tip, bone, settings[STIFFNESS] / RATE / length), _at(settings, GRAVITY), 1.0 / RATE)
                tip = _constrained(tip, head, hinge, length)
                for shape in range(len(shapes)):
                    if carriage.meets[number, shape]:
                        way, depth = _contact(tip, shapes[shape], settings[RADIUS])
                        if depth > 0:
                            tip = _constrained(_plus(tip, way, depth), head, hinge, length)

                vector, own[_TURN + 3] = _turned_further(turn, bone, _plus(tip, head, -1.0))
                _put(own, _TURN, vector)
                _put(own, _HEAD, head)
                _put(own, _BEFORE, last)
                _put(own, _TIP, tip)
                _put(tips[trial, frame, number], 0, tip)
