"""How an animation's own time follows from seconds, and after how many of them an endless motion repeats."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regalia.formats.cuboids.keyframes import RATE
from regalia.formats.cuboids.variables import ANIM_TIME, Variables
from regalia.maths.arrays import Bools, Floats
from regalia.model.molang import Expression

LONGEST_CYCLE = 30.0
#: Seconds at which a motion is compared with itself. They are uneven, so that no rhythm can pass between them.
_PROBES = np.arange(1, 17) * 0.6180339887 % 1 * 10
#: A clock is followed for this long, unless it is too slow to end its animation by then.
HORIZON = LONGEST_CYCLE + 11
_MOST_CANDIDATES = 256


@dataclass(frozen=True, eq=False)
class Clock:
    """An animation's time at some seconds (moments,). It is linear between them."""

    seconds: Floats
    times: Floats

    def __call__(self, seconds: Floats) -> Floats:
        return np.asarray(np.interp(seconds, self.seconds, self.times))

    @property
    def direction(self) -> int:
        """1 if it only ever runs forwards, -1 if backwards, and 0 if it does both or neither."""
        steps = np.diff(self.times)
        return int((steps > 1e-9).any()) - int((steps < -1e-9).any())

    def seconds_of(self, times: Floats) -> Floats:
        """When a clock with a direction first shows some times."""
        rising, first = np.unique(self.times * self.direction, return_index=True)
        return np.asarray(np.interp(times * self.direction, rising, self.seconds[first]))


def follow_clock(update: Expression, variables: Variables, horizon: float) -> Clock | None:
    """The clock of an `anim_time_update`, which gives each frame's time from the last. None if it cannot be found.

    All frames are found at once, by summing the steps that a guess gives until the guess stays as it is. The usual
    update adds a step that does not depend on the time so far, and so is right at the first try.
    """
    seconds = np.arange(int(horizon * RATE) + 1) / RATE
    if ANIM_TIME not in variables.inputs:
        return Clock(seconds, update(variables.at(seconds, seconds)) + 0 * seconds)
    times = seconds
    for _ in range(32):
        steps = update(variables.at(seconds[1:], times[:-1])) - times[:-1]
        guess, times = times, np.append(0, np.cumsum(steps)).clip(-1e8, 1e8)
        if np.abs(times - guess).max() < 1e-6:
            return Clock(seconds, times) if np.abs(times).max() < 1e8 else None
    return None


def find_cycle(motion: Callable[[Floats, list[Floats] | None], Floats], is_angle: Bools) -> tuple[float, float]:
    """After how many seconds a motion comes round again, and by what share of its range it then misses.

    `motion(seconds, phases)` gives (moments, columns), and collects phases as `Expression.run` does. `is_angle` marks
    the columns of degrees. Only multiples of its parts' periods are tried. The shortest that fits wins, or else the
    one that fits best. A motion that stands still has a cycle of 0.
    """
    phases: list[Floats] = []
    start = motion(_PROBES, phases)
    phases += list(start.T[is_angle] / 360)  # A steady spin repeats too.
    periods = _periods(np.array([each[: len(_PROBES)] for each in phases if np.ndim(each)]).reshape(-1, len(_PROBES)))
    multiples = np.outer(periods, np.arange(1, _MOST_CANDIDATES + 1)).ravel()
    cycles = np.unique(multiples[multiples <= LONGEST_CYCLE + 1e-6].round(6))[:_MOST_CANDIDATES]
    later = motion(np.add.outer(np.append(cycles, [0.37, 17.3]), _PROBES).ravel(), None).reshape(-1, *start.shape)
    ranges = np.ptp(np.concatenate([start, *later]), axis=0)
    if not (ranges > 1e-6).any():
        return 0.0, 0.0
    if not len(cycles):
        return 0.0, np.inf
    gaps = later[: len(cycles)] - start
    gaps = np.abs(np.where(is_angle, (gaps + 180) % 360 - 180, gaps))
    misses = (gaps / np.where(is_angle, ranges.clip(1e-3, 360), ranges.clip(1e-3))).max((1, 2))
    best = np.argmax(misses <= max(misses.min(), 1e-3))
    return float(cycles[best]), float(misses[best])


def _periods(phases: Floats) -> Floats:
    """The distinct periods of those phases (phases, probes) that grow at a steady rate."""
    order = np.argsort(_PROBES)
    rates = np.diff(phases[:, order]) / np.diff(_PROBES[order])
    speeds = np.abs(rates.mean(1))
    is_steady = (np.ptp(rates, axis=1) < 1e-4 * speeds) & (speeds > 0.5 / LONGEST_CYCLE) & (speeds < RATE)
    return np.unique((1 / speeds[is_steady]).round(9))
