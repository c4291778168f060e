"""Checking the arguments of an instance's methods, and spreading them over a crowd."""

import contextlib
import numbers
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from regalia.definition import Location
from regalia.definition.kinds import Many, Text
from regalia.errors import RegaliaError
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints

#: Some instances of a crowd, as NumPy would index them; None is all.
Which: TypeAlias = int | slice | Sequence[int] | Ints | None


def whole(what: str, given: object, low: int, high: int) -> int:
    if not isinstance(given, numbers.Integral) or not low <= int(given) <= high:
        raise RegaliaError(f"{what} must be a whole number from {low} to {high:,}, not {given!r}.")
    return int(given)


def names(what: str, given: object) -> tuple[str, ...]:
    """One name, or several."""
    listed: tuple[str, ...] = Many(Text()).read(given, Location(label="arguments") / what)
    return listed


def chosen(which: Which, count: int) -> Ints:
    """The indices of some instances."""
    index = list(which) if isinstance(which, tuple) else which  # To NumPy, a tuple is one index for each axis.
    try:
        return np.arange(count)[slice(None) if index is None else index].reshape(-1)
    except (IndexError, TypeError, ValueError):
        raise RegaliaError(
            f"`which` must pick from the {count:,} instances, as an index does; not {which!r}."
        ) from None


def spread(what: str, given: ArrayLike, shape: tuple[int, ...], low: float, high: float, unit: str = "") -> Floats:
    """Numbers in a range, broadcast to a shape whose first axis is the instances."""
    if type(given) is float and low <= given <= high:  # The usual case, in a tenth of the time.
        return np.full(shape, given)
    try:
        values = np.asarray(given)
        if values.dtype.kind in "iuf" and ((values >= low) & (values <= high)).all():
            return np.broadcast_to(values.astype(float), shape)
    except ValueError:
        pass
    each = f", or one for each of {shape[0]:,} instances" if shape[0] > 1 else ""
    raise RegaliaError(f"{what} must be from {low:g} to {high:g}{f' {unit}'.rstrip()}{each}, not {given!r:.80}.")


def vectors(
    what: str, given: ArrayLike, leading: tuple[int, ...], largest: float, sizes: Sequence[int] = (3,)
) -> Floats:
    """Vectors of one of these sizes. One number does not stand for a vector."""
    try:
        size = np.shape(given)[-1:]
    except ValueError:
        size = ()
    if size in [(each,) for each in sizes]:
        with contextlib.suppress(RegaliaError):
            return spread(what, given, (*leading, *size), -largest, largest)
    rows = f", or an array {leading} of such rows" if leading != (1,) else ""
    raise RegaliaError(
        f"{what} must be {' or '.join(map(str, sizes))} numbers within ±{largest:g}{rows}, not {given!r:.80}."
    )


def rotations(what: str, given: ArrayLike, leading: tuple[int, ...]) -> Floats:
    """Unit quaternions, from quaternions or from degrees about X, Y and Z."""
    values = vectors(what, given, leading, 1e12, (3, 4))
    return transforms.from_euler(values) if values.shape[-1] == 3 else transforms.unit(values, transforms.IDENTITY)
