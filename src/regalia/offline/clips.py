"""A whole clip through any solver: settled first, closed if it loops, and joined to other clips."""

import math
from typing import NamedTuple

import numpy as np

from regalia.errors import MAX_TICKS, RegaliaError
from regalia.maths.arrays import Array, Floats
from regalia.offline.looping import closed_cycle
from regalia.offline.settling import settle
from regalia.offline.solver import Simulation
from regalia.runtime.prototype import Prototype

#: A last frame that would come within this fraction of a frame before the clip's end is left out.
_SHORTEST_FRAME = 0.25
#: A clip is drawn to a junction through its last so many seconds, about as long as a cape takes to swing back; but
#: through no more than this share of it.
_AIMING, _AIMING_SHARE = 0.6, 0.6
#: The seconds over which a difference at either end fades.
_FADE = 0.4


class Ends(NamedTuple):
    """The offsets that a clip must start on and end on; None where it meets no other."""

    start: Array | None = None
    end: Array | None = None
    #: It could loop, but is run once, from rest to rest.
    is_gesture: bool = False


UNJOINED = Ends()


def key_times(prototype: Prototype, clip: int, fps: float) -> Floats:
    """The times of a clip's frames: `fps` a second from its first key, and then its last."""
    if clip < 0:
        return np.zeros(1)
    chosen = prototype.model.clips[clip]
    if chosen.end * max(fps, prototype.rig.definition.rate) > MAX_TICKS:
        raise RegaliaError(f"the clip {chosen.name!r} ends at {chosen.end:g} s, over the limit of a million ticks.")
    count = max(math.ceil((chosen.end - chosen.start) * fps - _SHORTEST_FRAME), chosen.end > chosen.start)
    return np.append(chosen.start + np.arange(count) / fps, chosen.end)


def simulate(
    simulation: Simulation,
    prototype: Prototype,
    clip: int,
    period: float,
    times: Floats,
    longest_settle: float,
    ends: Ends = UNJOINED,
) -> Array:
    """The poses at rising times of a simulation that has just begun."""
    if period or ends.start is not None or ends.end is not None:
        return simulation.replay(times, offsets_of(simulation, prototype, clip, period, times, longest_settle, ends))
    settle(simulation, prototype.tick, longest_settle)
    return simulation.play(times)


def offsets_of(
    simulation: Simulation,
    prototype: Prototype,
    clip: int,
    period: float,
    times: Floats,
    longest_settle: float,
    ends: Ends,
) -> Array:
    """As `simulate`, but the offsets."""
    first, last = prototype.model.clips[clip].start, prototype.model.clips[clip].end
    is_cycle, is_joined = period and not ends.is_gesture, ends.start is not None or ends.end is not None
    last = first + period if is_cycle else last
    every = np.union1d(times, [first, last]) if is_joined else times
    if ends.start is None or not simulation.start_from(ends.start):
        settle(simulation, prototype.tick, longest_settle)
    if ends.end is not None and not is_cycle:
        simulation.aim(ends.end, min(_AIMING, _AIMING_SHARE * (last - first)))
    offsets = closed_cycle(simulation, every, first, period) if is_cycle else simulation.trace(every)
    if not is_joined:
        return offsets
    # What the solver has left of the difference is added in, which keeps the motion that is there.
    span = max(min(_FADE, (last - first) / 2), 1e-9)
    for wanted, time, sign in ((ends.start, first, 1), (ends.end, last, -1)):
        if wanted is not None:
            alphas = (1 - sign * (every - time) / span).clip(0, 1).astype(np.float32)[:, None, None, None]
            offsets = offsets + (wanted - offsets[np.searchsorted(every, time)]) * (alphas * alphas * (3 - 2 * alphas))
    return np.asarray(offsets[np.searchsorted(every, times)])
