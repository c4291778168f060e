"""Robert Penner's easing curves. Each takes 0 to 0 and 1 to 1."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Curve: TypeAlias = Callable[[Any], Any]

#: The pull with which `back` overshoots by a tenth.
BACK = 1.70158
SIDES = ("in", "out", "in_out")


def sided(curve: Curve, side: str) -> Curve:
    """A curve that eases in, as it is; turned round to ease out; or as both, in half the time each."""
    if side == "in":
        return curve
    if side == "out":
        return lambda t: 1 - curve(1 - t)
    return lambda t: np.where(t < 0.5, curve(2 * t) / 2, 1 - curve(2 - 2 * t) / 2)


def back(pull: float) -> Curve:
    return lambda t: t * t * (t + pull * (t - 1))


def bounces(kept: float) -> Curve:
    """A fall onto 1 and three bounces, each of which keeps a share of the last one's height."""
    arcs = [(0, 4, 1.0), (6, 2, kept), (9, 1, kept**2), (10.5, 0.5, kept**3)]  # Middle and half width, in elevenths.
    return lambda t: np.min([1 - height * (1 - ((11 * t - middle) / half) ** 2) for middle, half, height in arcs], 0)


def _expo(t: Any) -> Any:
    return np.where(t == 0, 0, 2.0 ** (10 * (t - 1)))


def _elastic(period: float) -> Curve:
    return lambda t: _expo(t) * np.cos(2 * np.pi * (t - 1) / period)


#: Each as it eases in.
SHAPES: dict[str, Curve] = {
    "quad": lambda t: t**2,
    "cubic": lambda t: t**3,
    "quart": lambda t: t**4,
    "quint": lambda t: t**5,
    "sine": lambda t: 1 - np.cos(t * np.pi / 2),
    "expo": _expo,
    "circ": lambda t: 1 - np.sqrt(1 - t * t),
    "back": back(BACK),
    "elastic": _elastic(0.3),
    "bounce": sided(bounces(0.25), "out"),
}

#: By Molang's names. Two curves are stronger where each half has only half the way to go.
CURVES: dict[str, Curve] = {
    **{f"ease_{side}_{name}": sided(curve, side) for name, curve in SHAPES.items() for side in SIDES},
    "ease_in_out_back": sided(back(BACK * 1.525), "in_out"),
    "ease_in_out_elastic": sided(_elastic(0.45), "in_out"),
}
