"""When a foot of the source is planted, and how it moves meanwhile. Lengths are in leg lengths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints

#: A sole that is lower than this is on the floor. A capture is seldom more exact.
NEAR = 0.035
#: A foot that is slower than this, each second, is still.
_STILL = 0.25
#: Speeds are taken over this many seconds, which smooths a capture's noise.
_WINDOW = 1 / 29
#: In seconds: a foot off the floor, as on a step, must be still this long; a stance goes on over a gap this short.
_HELD, _GAP = 0.2, 0.15
#: A stance fades in and out over this many seconds.
_EASE = 0.2
#: In a clip that walks on the spot, a foot is planted while it goes at the ground's speed to within this fraction.
_SLIP = 0.35


@dataclass(frozen=True, eq=False)
class Stances:
    """Runs of frames in which one foot bears on something."""

    times: Floats
    #: (stances,): the first and the last frame of each.
    firsts: Ints
    lasts: Ints

    @classmethod
    def of(cls, times: Floats, is_in: Bools) -> "Stances":
        edges = np.diff(is_in.astype(int), prepend=0, append=0)
        return cls(times, np.flatnonzero(edges > 0), np.flatnonzero(edges < 0) - 1)

    @cached_property
    def latest(self) -> Ints:
        """(frames,): the last stance to have begun, or -1."""
        return np.asarray(np.searchsorted(self.firsts, np.arange(len(self.times)), side="right") - 1)

    @cached_property
    def is_in(self) -> Bools:
        return np.asarray(np.arange(len(self.times)) <= np.append(self.lasts, -1)[self.latest])

    def at_least(self, seconds: float) -> "Stances":
        """Without the short ones. One that the clip's start or end cuts off may be of any length."""
        is_cut = (self.firsts == 0) | (self.lasts == len(self.times) - 1)
        keep = self.times[self.lasts] - self.times[self.firsts] >= seconds * np.where(is_cut, 0.5, 1)
        return Stances(self.times, self.firsts[keep], self.lasts[keep])

    def joined(self, seconds: float) -> "Stances":
        """With those made one that are less than some time apart."""
        gaps = np.flatnonzero(self.times[self.firsts[1:]] - self.times[self.lasts[:-1]] < seconds)
        return Stances(self.times, np.delete(self.firsts, gaps + 1), np.delete(self.lasts, gaps))

    def eased(self, values: Floats) -> Floats:
        """Values (frames, k) as they are in the stances, fading to zero before and after, and by the clip's ends."""
        frames, times = np.arange(len(self.times)), self.times
        before = np.maximum.accumulate(np.where(self.is_in, frames, 0))
        after = np.minimum.accumulate(np.where(self.is_in, frames, frames[-1])[::-1])[::-1]
        span = np.clip(times[after] - times[before], 1e-9, _EASE)
        values = values * self.is_in[:, None]
        shares = [_fade(np.abs(times - times[edge]) / span)[:, None] * values[edge] for edge in (before, after)]
        return np.where(self.is_in[:, None], values, shares[0] + shares[1])


def _fade(fraction: Floats) -> Floats:
    fraction = np.minimum(fraction, 1)
    return 1 - fraction * fraction * (3 - 2 * fraction)


@dataclass(frozen=True, eq=False)
class Footfalls:
    """What one foot of the source does. Steps are those from each frame to the next."""

    stances: Stances
    #: (frames,): whether it stands on the floor.
    is_down: Bools
    #: (steps,): whether it is still, there or elsewhere.
    is_still: Bools
    #: (pivots, steps): each pivot's share of the foot's weight. The slowest has nearly all.
    shares: Floats


def find_footfalls(
    times: Floats, paths: Floats, clearances: Floats, *, is_on_the_spot: bool, is_loop: bool
) -> list[Footfalls]:
    """For each foot, from its pivots' paths over the floor (feet, pivots, frames, 3) and its clearance."""
    velocities, rising = _rates(times, paths), _rates(times, clearances[..., None])[..., 0]
    is_near = clearances < NEAR
    ground = np.zeros(3)
    if is_on_the_spot and is_near.any():
        ground = np.median(velocities.mean(0)[:, 0][is_near], 0)
        ground *= transforms.length(ground) > _STILL
    is_still = ((transforms.length(velocities).min(2) < _STILL) & (is_near | (np.abs(rising) < _STILL / 2))).any(0)
    is_carried = transforms.length(velocities - ground).min((0, 2)) < _SLIP * transforms.length(ground)

    found = []
    for path, still, carried, near in zip(paths, is_still, is_carried, is_near, strict=True):
        is_down = near & (still | carried)
        if is_loop:
            is_down[[0, -1]] = is_down[[0, -1]].any()
        is_planted = is_down | Stances.of(times, still).at_least(_HELD).is_in
        speeds = transforms.length(np.diff(path, axis=1) / np.diff(times)[:, None] - ground * carried[1:, None])
        shares = 1 / (speeds + 1e-3 * _STILL) ** 2
        stays = still[1:] & still[:-1] & (speeds.min(0) < 4 * _STILL)
        found.append(Footfalls(Stances.of(times, is_planted).joined(_GAP), is_down, stays, shares / shares.sum(0)))
    return found


def _rates(times: Floats, values: Floats) -> Floats:
    """(2, ..., frames, k): the change each second of values (..., frames, k), up to each frame and from it."""
    frames, last = np.arange(len(times)), len(times) - 1
    before = np.minimum(np.searchsorted(times, times - _WINDOW), frames - 1)
    after = np.maximum(np.searchsorted(times, times + _WINDOW, side="right") - 1, frames + 1)
    others = np.clip([np.where(frames > 0, before, after), np.where(frames < last, after, before)], 0, last)
    seconds = np.where(others == frames, 1, times[others] - times)
    return np.array(
        [(values[..., other, :] - values) / span[:, None] for other, span in zip(others, seconds, strict=True)]
    )
