"""Which keys of a curve to keep, so that the straight lines between them stay near the rest."""

import math

import numpy as np

from regalia.maths.arrays import Array, Bools, Floats
from regalia.simd.jit import inline, kernel, routine

#: A list of times costs an accessor, which is about so many bytes of JSON, and four bytes for each.
_ACCESSOR_BYTES = 110
#: Every so many keys make the choices that are on offer from the start.
_STRIDES = (1, 2, 3, 4, 6, 8)


class Thinning:
    """For the curves of one clip that have the same times. Those that keep the same keys share a list in the file."""

    def __init__(self, times: Floats) -> None:
        self._times, numbers = times.astype(float), np.arange(len(times))
        #: (choices, keys)
        self._choices = (numbers % np.array(_STRIDES)[:, None] == 0) | (numbers == numbers[-1])

    def kept(self, keys: Floats, is_rotation: bool, allowed: float) -> Bools:
        """The choice that takes the fewest bytes: one that was made before, or a new one. `keys` are float64."""
        curve = self._times, keys, is_rotation, allowed
        own, spans = np.zeros(len(keys), bool), np.zeros((len(keys), 2), np.int64)
        _split(*curve, spans, own)
        key_bytes = 8 if is_rotation else 4 * keys.shape[1]
        as_costly = (own.sum() * (key_bytes + 4) + _ACCESSOR_BYTES) / key_bytes
        if (number := _shortest_fit(*curve, self._choices, as_costly)) >= 0:
            return np.asarray(self._choices[number])
        self._choices = np.vstack([self._choices, own])
        return own


@kernel
def _split(times: Array, keys: Array, is_rotation: bool, allowed: float, spans: Array, kept: Array) -> None:
    """The method of Douglas and Peucker. `spans` is room for a stack."""
    kept[0] = kept[-1] = True
    spans[0, 1], waiting = len(times) - 1, 1
    while waiting:
        waiting -= 1
        start, end = spans[waiting, 0], spans[waiting, 1]
        worst = _worst_key(times, keys, is_rotation, allowed, start, end)
        if worst:
            kept[worst] = True
            spans[waiting, 1] = spans[waiting + 1, 0] = worst
            spans[waiting + 1, 1] = end
            waiting += 2


@kernel
def _shortest_fit(times: Array, keys: Array, is_rotation: bool, allowed: float, choices: Array, most: float) -> int:
    """The choice with the fewest keys, and fewer than `most`, that stays near enough to the curve; or -1."""
    best = -1
    for choice in range(len(choices)):
        start, count = 0, 1
        for end in range(1, len(times)):
            if choices[choice, end]:
                if count + 1 >= most or _worst_key(times, keys, is_rotation, allowed, start, end):
                    break
                start, count = end, count + 1
        if start == len(times) - 1:
            best, most = choice, float(count)
    return best


@routine
def _worst_key(times: Array, keys: Array, is_rotation: bool, allowed: float, start: int, end: int) -> int:
    """The key between two others that is furthest from their line; or 0 if none is further than is allowed."""
    worst = 0
    for key in range(start + 1, end):
        alpha = (times[key] - times[start]) / (times[end] - times[start])
        deviation = _deviation(keys, start, end, key, alpha, is_rotation)
        if deviation > allowed:
            worst, allowed = key, deviation
    return worst


@inline
def _deviation(keys: Array, start: int, end: int, key: int, alpha: float, is_rotation: bool) -> float:
    """How far a key is from the line between two others.

    Engines turn at an even rate, as glTF asks, or normalize a straight line, as Blender does. The worse one counts.
    """
    if not is_rotation:
        return _distance(keys, start, end, key, 1 - alpha, alpha)
    cosine = 0.0
    for column in range(4):
        cosine += keys[start, column] * keys[end, column]
    if cosine < 0.1:  # Near half a turn, an engine might go the other way round.
        return 2.0 + min(alpha, 1 - alpha)
    angle, length = math.acos(min(cosine, 1 - 1e-12)), math.sqrt(1 - 2 * alpha * (1 - alpha) * (1 - cosine))
    of_start, of_end = math.sin((1 - alpha) * angle) / math.sin(angle), math.sin(alpha * angle) / math.sin(angle)
    straight = _distance(keys, start, end, key, (1 - alpha) / length, alpha / length)
    return max(straight, _distance(keys, start, end, key, of_start, of_end))


@inline
def _distance(keys: Array, start: int, end: int, key: int, of_start: float, of_end: float) -> float:
    total = 0.0
    for column in range(keys.shape[1]):
        total += (keys[start, column] * of_start + keys[end, column] * of_end - keys[key, column]) ** 2
    return math.sqrt(total)
