"""KHR_animation_pointer can key each morph target by itself. A `Track` keys all of a node's at the same times."""

from collections.abc import Mapping, Sequence

import numpy as np

from regalia.errors import MAX_BYTES
from regalia.formats.json_text import Entry
from regalia.maths.arrays import Floats
from regalia.model import Track

#: The seconds that a step takes in a track that must also hold smooth curves.
_STEP = 1e-4


def joined_curves(animation: Entry, curves: Mapping[int, Track], rest: Sequence[float]) -> Track:
    """One track from those of single weights, by the number of each one's target. The other weights stay at rest.

    A line is a spline too, and a spline can be split anywhere, so a key at every curve's times changes none of them.
    """
    kinds = {curve.interpolation for curve in curves.values()}
    kind = next(kind for kind in ("CUBICSPLINE", "LINEAR", "STEP") if kind in kinds)
    steps = [curve.times for curve in curves.values() if curve.interpolation == "STEP" and kind != "STEP"]
    before_steps = [np.maximum(np.minimum(own[1:] - _STEP, np.nextafter(own[1:], 0)), own[:-1]) for own in steps]
    times = np.unique(np.concatenate([*(curve.times for curve in curves.values()), *before_steps]))
    if len(times) * len(rest) * 3 * 8 > MAX_BYTES:
        raise animation.error(
            f"{len(times):,} keys of {len(rest):,} morph targets are over the limit of 2 GiB a stream."
        )
    keys = np.zeros((len(times), 3, len(rest)))
    keys[:, 1] = rest
    for morph, curve in curves.items():
        keys[:, :, morph] = _spline_keys(curve, times.astype(float))
    largest = np.finfo(np.float32).max
    values = (keys if kind == "CUBICSPLINE" else keys[:, 1]).clip(-largest, largest).astype(np.float32)
    return Track(next(iter(curves.values())).node, "weights", times, values, kind)


def _spline_keys(curve: Track, times: Floats) -> Floats:
    """(times, 3): a curve's slope before each time, its value there, and its slope after. They include its own."""
    own, values = curve.times.astype(float), curve.keys[:, 0].astype(float)
    if curve.interpolation == "CUBICSPLINE":
        (_, before), (at, after) = (_hermite(curve, times, is_after=is_after) for is_after in (False, True))
        return np.stack([before, at, after], 1)
    if curve.interpolation == "STEP":
        at = values[(np.searchsorted(own, times, "right") - 1).clip(0)]
    else:
        at = np.interp(times, own, values)
    slopes = np.pad(np.diff(at) / np.diff(times), 1)
    return np.stack([slopes[:-1], at, slopes[1:]], 1)


def _hermite(curve: Track, times: Floats, *, is_after: bool) -> tuple[Floats, Floats]:
    """A spline's values, and its slopes on one side of each time. Beyond its ends it holds still."""
    own, (arriving, values, leaving) = curve.times.astype(float), curve.values[..., 0].T.astype(float)
    found = np.searchsorted(own, times, "right" if is_after else "left") - 1
    first = found.clip(0, len(own) - 2)
    span = own[first + 1] - own[first]
    share = ((times - own[first]) / span).clip(0, 1)
    rise, start, end = values[first + 1] - values[first], leaving[first] * span, arriving[first + 1] * span
    square, cube = 3 * rise - 2 * start - end, start + end - 2 * rise
    slopes = (start + share * (2 * square + share * 3 * cube)) / span
    return values[first] + share * (start + share * (square + share * cube)), np.where(found == first, slopes, 0)
