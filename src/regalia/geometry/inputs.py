"""Checking callers' arrays, before a kernel that checks nothing sees them."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from regalia.errors import MAX_TRIANGLES, RegaliaError
from regalia.maths.arrays import Floats, Ints

#: Beyond this, the square of a triangle's area overflows a float32.
LARGEST = 1e9


def as_numbers(what: str, given: ArrayLike, ending: tuple[int, ...] = (), dtype: DTypeLike = np.float64) -> Floats:
    """Finite numbers in an array whose shape ends as given."""
    try:
        values = np.asarray(given)
        values = values if values.dtype.kind == "f" else values.astype(float)
    except (TypeError, ValueError):
        raise RegaliaError(f"{what} must be an array of numbers.") from None
    if ending and values.shape == (0,):
        values = values.reshape(0, *ending)
    if values.shape[max(values.ndim - len(ending), 0) :] != ending:
        raise RegaliaError(f"{what} must have the shape (..., {', '.join(map(str, ending))}), not {values.shape}.")
    if not -LARGEST <= values.min(initial=0) <= values.max(initial=0) <= LARGEST:
        where = np.argwhere(~(np.abs(np.atleast_1d(values)) <= LARGEST))[0]
        value = np.atleast_1d(values)[tuple(where)]
        raise RegaliaError(f"{what}{where.tolist()} is {value}, but must be finite and within ±{LARGEST:g}.")
    return np.require(values, dtype, ["C", "W"])


def as_rows(what: str, given: ArrayLike, width: int, count: int | None = None, dtype: DTypeLike = np.float32) -> Floats:
    """Finite numbers (count, width)."""
    values = as_numbers(what, given, (width,), dtype)
    if values.ndim != 2 or count not in (None, len(values)):
        raise RegaliaError(f"{what} must have the shape ({count or 'n'}, {width}), not {values.shape}.")
    return values


def as_mesh(positions: ArrayLike, triangles: ArrayLike) -> tuple[Floats, Ints]:
    """Positions as float32 (vertices, 3), and int32 (triangles, 3) that index them."""
    points = as_rows("positions", positions, 3)
    try:
        indices = np.asarray(triangles)
    except ValueError:
        raise RegaliaError("triangles must be whole numbers of the shape (n, 3).") from None
    if not indices.size:
        return points, np.zeros((0, 3), np.int32)
    if indices.dtype.kind not in "iu" or indices.shape[1:] != (3,):
        raise RegaliaError(f"triangles must be whole numbers of the shape (n, 3), not {indices.dtype} {indices.shape}.")
    if len(indices) > MAX_TRIANGLES:
        raise RegaliaError("the mesh is over the limit of 50 million triangles.")
    if indices.min() < 0 or indices.max() >= len(points):
        row = int(np.argmax(((indices < 0) | (indices >= len(points))).any(1)))
        raise RegaliaError(f"triangle {row:,} is {indices[row].tolist()}, but there are {len(points):,} positions.")
    return points, np.require(indices, np.int32, ["C", "W"])


def broadcast(**arguments: tuple[Floats, int]) -> tuple[tuple[int, ...], list[Floats]]:
    """The common leading shape of some arrays, and each as contiguous rows. Each comes with its own axes' count."""
    leading = {name: values.shape[: values.ndim - own] for name, (values, own) in arguments.items()}
    try:
        shape = np.broadcast_shapes(*leading.values())
    except ValueError:
        counts = ", ".join(f"{name} {lead}" for name, lead in leading.items())
        raise RegaliaError(f"the counts of the arguments do not agree: {counts}.") from None
    rows = []
    for values, own in arguments.values():
        ending = values.shape[values.ndim - own :]
        whole = values if values.shape == shape + ending else np.broadcast_to(values, shape + ending)
        rows.append(np.require(whole.reshape(-1, *ending), requirements=["C", "W"]))
    return shape, rows
