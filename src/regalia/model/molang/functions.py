"""Molang's operators and functions, on arrays."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from regalia.model.molang.easing import CURVES, Curve


def _eased(curve: Curve) -> Callable[..., Any]:
    return lambda start, end, t: start + (end - start) * curve(t)


def _compared(join: Any, test: Callable[..., Any]) -> Callable[..., Any]:
    return lambda value, *others: functools.reduce(join, (test(value, other) for other in others))


#: Each operation's number of operands, and its function.
OPERATIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "+": (2, np.add),
    "-": (2, np.subtract),
    "*": (2, np.multiply),
    "/": (2, np.divide),
    "<": (2, np.less),
    "<=": (2, np.less_equal),
    ">": (2, np.greater),
    ">=": (2, np.greater_equal),
    "==": (2, np.equal),
    "!=": (2, np.not_equal),
    "&&": (2, np.logical_and),
    "||": (2, np.logical_or),
    "abs": (1, np.abs),
    "acos": (1, lambda x: np.degrees(np.arccos(x))),
    "asin": (1, lambda x: np.degrees(np.arcsin(x))),
    "atan": (1, lambda x: np.degrees(np.arctan(x))),
    "atan2": (2, lambda y, x: np.degrees(np.arctan2(y, x))),
    "ceil": (1, np.ceil),
    "clamp": (3, np.clip),
    "copy_sign": (2, np.copysign),
    "cos": (1, lambda x: np.cos(np.radians(x))),
    "exp": (1, np.exp),
    "floor": (1, np.floor),
    "hermite_blend": (1, lambda t: t * t * (3 - 2 * t)),
    "inverse_lerp": (3, lambda a, b, value: (value - a) / (b - a)),
    "lerp": (3, lambda a, b, t: a + (b - a) * t),
    "lerprotate": (3, lambda a, b, t: a + ((b - a + 180) % 360 - 180) * t),
    "ln": (1, np.log),
    "max": (2, np.maximum),
    "min": (2, np.minimum),
    "min_angle": (1, lambda x: (x + 180) % 360 - 180),
    "mod": (2, np.fmod),
    "pow": (2, np.power),
    # A bake must give the same bytes each time, so chance is its mean.
    "die_roll": (3, lambda count, low, high: np.floor(count).clip(0) * (low + high) / 2),
    "die_roll_integer": (3, lambda count, low, high: np.floor(np.floor(count).clip(0) * (low + high) / 2)),
    "random": (2, lambda low, high: (low + high) / 2),
    "random_integer": (2, lambda low, high: np.floor((low + high) / 2)),
    "round": (1, lambda x: np.floor(x + 0.5)),
    "sign": (1, np.sign),
    "sin": (1, lambda x: np.sin(np.radians(x))),
    "sqrt": (1, np.sqrt),
    "tan": (1, lambda x: np.tan(np.radians(x))),
    "trunc": (1, np.trunc),
    **{name: (3, _eased(curve)) for name, curve in CURVES.items()},
}

#: The queries that ask nothing of the game: the fewest operands of each, and its function.
PURE_QUERIES: dict[str, tuple[int, Callable[..., Any]]] = {
    "query.all": (2, _compared(np.logical_and, np.equal)),
    "query.any": (2, _compared(np.logical_or, np.equal)),
    "query.approx_eq": (2, _compared(np.logical_and, lambda a, b: np.abs(a - b) <= 1e-7)),
    "query.in_range": (3, lambda value, low, high, *_: (low <= value) & (value <= high)),
}
