"""Settling the instances of a crowd that have yet to start. Those that are alike settle once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regalia.kernels.state import GIVEN, NEXT, Inputs, InstanceState
from regalia.maths import transforms
from regalia.maths.arrays import Array, Ints

#: So many ways of resting are remembered, for instances that are placed and looked at one by one.
_REMEMBERED = 64


class _Rest(NamedTuple):
    blocks: Array
    sweeps: Array
    rested: float


class Starter:
    """`pose` steps some instances by no time."""

    def __init__(self, states: InstanceState, pose: Callable[[Ints], None]) -> None:
        self._states, self._pose = states, pose
        self._rests: dict[bytes, _Rest] = {}

    def forget(self) -> None:
        self._rests.clear()

    def start(self, chosen: Ints, inputs: Inputs) -> None:
        """Leave these instances settled. They have yet to be posed."""
        states, groups = self._states, dict[bytes, list[int]]()
        for index, key in zip(chosen.tolist(), _keys(states, inputs, chosen), strict=True):
            groups.setdefault(key.tobytes(), []).append(index)
        firsts = {key: members.pop(0) for key, members in groups.items() if key not in self._rests}
        others = np.setdiff1d(chosen, list(firsts.values()))
        longest, states.clock["settle"][others] = states.clock["settle"][others], 0.0
        try:
            self._pose(chosen)
        finally:
            states.clock["settle"][others] = longest
        for key, members in groups.items():
            rest = self._rests.get(key) or self._rest_of(firsts[key])
            states.blocks[members], states.sweeps[members], states.clock["rested"][members] = rest
            if len(self._rests) < _REMEMBERED:
                self._rests[key] = rest

    def _rest_of(self, index: int) -> _Rest:
        states = self._states
        return _Rest(states.blocks[index].copy(), states.sweeps[index].copy(), float(states.clock["rested"][index]))


def _keys(states: InstanceState, inputs: Inputs, chosen: Ints) -> Array:
    """(instances, bytes): all that decides how each comes to rest. Where it stands, and its heading, do not."""
    roots, clocks = states.root[chosen], states.clock[chosen]
    to_character = transforms.conjugate(roots["rotation"][:, NEXT])
    pulls = [transforms.rotate(to_character, each).round(12) + 0.0 for each in ((0, -1, 0), roots["wind"])]
    clips = states.clips[chosen]
    parts = [*pulls, roots["travel"], roots["ground_rise"], clocks["settle"], clocks["time"], clips]
    if clips["mask"].any():
        parts.append(inputs.masks[clips["mask"]].sum(1))
    if inputs.poses.size:
        parts.append(inputs.poses[chosen[:, None], [NEXT, GIVEN]])
    return np.hstack([np.ascontiguousarray(part).reshape(len(chosen), -1).view(np.uint8) for part in parts])
