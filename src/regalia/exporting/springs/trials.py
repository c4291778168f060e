"""What a player does to a character, and how Regalia's loose parts answer: the motion that springs are fitted to."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model.spring_bones import RATE
from regalia.model.units import skeleton_size
from regalia.rig import Rig
from regalia.rig.rig import scheduled
from regalia.rig.setup import Setup
from regalia.runtime.instance import Instance
from regalia.runtime.prototype import Prototype

_TIMES = np.arange(3 * RATE) / RATE
#: The most clips that are played, of those that have a `travel` and of the others.
_TRAVELLING, _IN_PLACE = 4, 8
#: How fast a skeleton of 1.6 m runs, in m/s. Speeds go with the root of the size, as gaits do.
_RUN, _SIZE = 3.0, 1.6
#: In seconds: how long a start or a stop takes, and a jump.
_BRAKING, _AIRBORNE = 0.2, 0.6
#: A character is seen standing more than in any one manoeuvre, so that counts this many times.
_STANDING = 3


class Trial(NamedTuple):
    #: -1 is the bind pose.
    clip: int
    #: (frames, 3) in the world, and (frames,) in degrees about Y.
    positions: Floats
    headings: Floats
    #: How much its errors count.
    weight: float = 1


def _ramp(start: float, seconds: float) -> Floats:
    """From 0 to 1, smoothly."""
    fraction = np.clip((_TIMES - start) / seconds, 0, 1)
    return np.asarray(fraction * fraction * (3 - 2 * fraction))


def _dash(clip: int, velocity: Sequence[float], turn: float) -> Trial:
    """Set off, turn on the way, and stop dead."""
    headings = turn * _ramp(1.1, 0.4)
    velocities = transforms.rotate(transforms.about((0, 1, 0), headings), velocity)
    pace = _ramp(0.1, _BRAKING) - _ramp(2.0, _BRAKING)
    return Trial(clip, np.cumsum(velocities * pace[:, None], 0) / RATE, headings)


def _spread(items: list[int], most: int) -> list[int]:
    return items[:: max(math.ceil(len(items) / most), 1)]


def plan(rig: Rig) -> list[Trial]:
    """Standing, turning, running, stepping aside and jumping in the bind pose; and then some of the rig's clips."""
    prototype, still = Prototype(rig), _dash(-1, (0, 0, 0), 0)
    speed = _RUN * math.sqrt(skeleton_size(rig.model) / _SIZE)
    flight = np.clip((_TIMES - 0.5) / _AIRBORNE, 0, 1)
    clips = range(len(rig.model.clips))
    travelling = [clip for clip in clips if any(prototype.travel(clip))]
    return [
        still._replace(weight=_STANDING),
        still._replace(headings=180 * _ramp(0.1, 0.5) - 90 * _ramp(1.6, 0.3)),
        _dash(-1, (0, 0, speed), 90),
        _dash(-1, (speed / 2, 0, 0), -90),
        still._replace(positions=np.outer(flight * (1 - flight), (0, speed * _AIRBORNE, 0))),
        *(
            _dash(clip, prototype.travel(clip), 90 * (-1) ** n)
            for n, clip in enumerate(_spread(travelling, _TRAVELLING))
        ),
        *(still._replace(clip=clip) for clip in _spread([c for c in clips if c not in travelling], _IN_PLACE)),
    ]


def record(rig: Rig, trials: Sequence[Trial], nodes: Sequence[int]) -> dict[int, Array]:
    """For some nodes, float32 (trials, frames, 4, 4): node to world. Node -1 is the character itself."""
    positions = np.stack([trial.positions for trial in trials], 1)
    rotations = transforms.about((0, 1, 0), np.stack([trial.headings for trial in trials], 1))
    crowd = Instance(Prototype(rig), len(trials), 1)
    for which, trial in enumerate(trials):
        crowd.play(rig.model.clips[trial.clip].name if trial.clip >= 0 else None, which=which)
    matrices = np.empty((len(nodes), len(trials), len(positions), 4, 4), np.float32)
    for frame, (position, rotation) in enumerate(zip(positions, rotations, strict=True)):
        crowd.move(position, rotation)
        crowd.step(1 / RATE if frame else 0.0)
        origins, in_solver = crowd.views()
        matrices[:, :, frame] = origins @ in_solver[:, nodes].swapaxes(0, 1)
    character = transforms.compose(positions, rotations).swapaxes(0, 1).astype(np.float32)
    return {**dict(zip(nodes, matrices, strict=True)), -1: character}


def unsimulated(rig: Rig) -> Rig:
    """The rig as its clips alone move it."""
    return scheduled(dataclasses.replace(rig, setup=Setup(faces=rig.setup.faces)))
