"""Array aliases, and allocation that suits the vector kernels."""

import ctypes
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

#: How many float32 values a kernel works on at once.
WIDTH = 16

#: A local transform is stored as one row of WIDTH values, so that it loads as one vector.
TRANSLATION, ROTATION, SCALE = 0, 3, 7
COLUMNS = {"translation": TRANSLATION, "rotation": ROTATION, "scale": SCALE}


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32, *, zeros: bool = True) -> Array:
    """An array that starts on a 64-byte boundary, so that no vector load straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = (np.zeros if zeros else np.empty)(size + 64, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % 64  # Quicker than `raw.ctypes`.
    return np.ndarray(shape, dtype, raw, start)


def padded(values: Array, dtype: DTypeLike = np.float32) -> Array:
    """An aligned copy whose length is a multiple of WIDTH, filled up with zeros."""
    result = aligned((-(-len(values) // WIDTH) * WIDTH, *values.shape[1:]), dtype)
    result[: len(values)] = values
    return result
