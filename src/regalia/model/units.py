"""Guessing the unit of a model that is not in metres."""

import math

import numpy as np

from regalia.maths.arrays import Floats

#: The sizes, in metres, between which a character is taken to be in metres.
SMALLEST, LARGEST = 0.1, 25.0


def size_of(points: list[Floats]) -> float:
    """The longest side of the box around some sets of points."""
    every = np.concatenate([np.zeros((0, 3)), *points])
    return float(np.ptp(every, axis=0).max()) if len(every) else 0.0


def likely_unit(size: float) -> float:
    """1 for a plausible size; else the power of ten that makes it about a person's."""
    return 10.0 ** min(max(round(math.log10(1.7 / size)), -6), 6) if size > LARGEST or 0 < size < SMALLEST else 1.0
