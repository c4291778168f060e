"""Grids that values are rounded to, so that a file can hold them in fewer bytes with no further loss."""

import math
from typing import Literal, TypeAlias

import numpy as np

from regalia.maths.arrays import Array, Floats

#: How a file stores a model: as float32; in the smallest types that hold its values exactly; or so, and compressed.
Packing: TypeAlias = Literal["plain", "packed", "meshopt"]


def as_integers(values: Floats, dtype: type[np.integer]) -> Array:
    """glTF's normalized integers, whose largest stands for 1."""
    most = np.iinfo(dtype).max
    return np.asarray(np.rint(np.clip(values, -1 if np.iinfo(dtype).min else 0, 1).astype(float) * most), dtype)


def on_integer_grid(values: Floats, dtype: type[np.integer]) -> Floats:
    """float32: the nearest values that normalized integers can hold."""
    return np.asarray(as_integers(values, dtype) / np.iinfo(dtype).max, np.float32)


def on_binary_grid(values: Floats, step: float) -> Floats:
    """float32: the nearest multiples of the largest power of two that is at most `step`."""
    unit = 2.0 ** math.floor(math.log2(max(step, 1e-30)))
    return np.asarray(np.rint(values.astype(float) / unit) * unit + 0.0, np.float32)
