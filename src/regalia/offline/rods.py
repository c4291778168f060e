"""The real-time solver, behind the offline interface."""

import numpy as np

from regalia.kernels.scratch import new_scratch
from regalia.kernels.state import MAIN
from regalia.kernels.step import step_address
from regalia.maths.arrays import WIDTH, Array, Floats, Ints
from regalia.offline.cancelling import in_runs
from regalia.offline.recorder import Frames, new_frames, record_steps
from regalia.rig.setup import Driver
from regalia.runtime.playback import Playback
from regalia.runtime.prototype import Prototype

NOTHING_REPLAYED = np.zeros((0, 0, 3, WIDTH), np.float32)
#: The kernel is given about so many ticks at a time, so that it can be stopped.
_TICKS_A_CALL = 2000


def _paths(driver: Driver) -> list[str]:
    """The properties of its node that a driver changes."""
    rotates = driver.kind == "pendulum" or driver.rotation[3] < 1
    moves = driver.kind == "spring" or driver.translation.any() or (driver.kind == "projection" and driver.contacts)
    return ["translation"] * bool(moves) + ["rotation"] * bool(rotates)


class RodSolver:
    def __init__(self, prototype: Prototype) -> None:
        self.prototype, setup = prototype, prototype.setup
        self.channels = [(driver.node, path) for driver in setup.drivers for path in _paths(driver)]
        self.channels += [(face.node, path) for face in setup.faces for path in ("translation", "rotation")]

    def begin(self, clip: int, period: float, nodes: Ints) -> "RodSimulation":
        return RodSimulation(self.prototype, clip, period, nodes)


class RodSimulation:
    """A `Simulation` that steps one instance.

    With `details`, `frames` has all results of the latest `play` or `replay`. With `is_frozen`, the clip stays on its
    first pose, in still air.
    """

    #: About a thousandth of a degree on a rod: too little to see, yet well above float32's rounding.
    tolerance = 2e-5

    def __init__(
        self,
        prototype: Prototype,
        clip: int,
        period: float,
        rows: Ints,
        *,
        details: bool = False,
        is_frozen: bool = False,
    ) -> None:
        self._rig, self._rows, self._details = prototype.compiled, rows, details
        playback = Playback(prototype, 1)
        playback.play_by_number(clip, bool(period))
        self._state, self._inputs = playback.states, playback.inputs
        self._scratch = new_scratch(self._rig, keeps_blocks=details)
        if is_frozen:
            self._state.clips["speed"], self._state.root["travel"], self._state.root["wind"] = 0.0, 0.0, 0.0
        self._state.clock["settle"] = 0.0
        self.frames = self._no_frames = new_frames(self._rig, rows)
        self._run(np.zeros(1), self._no_frames)

    def hold(self, ticks: int) -> float:
        if not self._state.blocks.size:
            return np.inf
        self._state.clock["hold_ticks"] = ticks
        self._run(np.zeros(1), self._no_frames)
        return float(self._state.clock["rested"][0])

    def start_from(self, offsets: Array) -> bool:
        """Rods have one way to rest on a pose, which settling finds."""
        return False

    def aim(self, offsets: Array, seconds: float) -> None:
        """Rods need not be steered round the body, since `replay` pushes a blend of their offsets out of lozenges."""

    def play(self, times: Floats) -> Array:
        return self._poses(times, NOTHING_REPLAYED)

    def trace(self, times: Floats) -> Array:
        frames = new_frames(self._rig, self._rows, offsets=len(times))
        self._run(self._durations(times), frames)
        return frames.offsets

    def replay(self, times: Floats, offsets: Array) -> Array:
        self._state.clock["time"], self._state.clock["is_paused"] = 0.0, True
        main = self._state.clips[0, MAIN]
        if times[-1] <= main["end"]:  # The last key shows the clip's end, not the next cycle's start.
            main["period"] = 0.0
        return self._poses(times, offsets)

    def _poses(self, times: Floats, replayed: Array) -> Array:
        self.frames = new_frames(self._rig, self._rows, poses=len(times), details=len(times) * self._details)
        self._scratch.options["writes_pose"] = True
        self._run(self._durations(times), self.frames, replayed)
        return self.frames.poses

    def _durations(self, times: Floats) -> Floats:
        return np.diff(times, prepend=self._state.clock["time"][0]).clip(0)

    def _run(self, durations: Floats, frames: Frames, replayed: Array = NOTHING_REPLAYED) -> None:
        buffers = self._rig, self._state, self._inputs, self._scratch
        ticks = durations.max(initial=0) / self._rig.constants["tick"] + 1
        for run in in_runs(len(durations), max(int(_TICKS_A_CALL / ticks), 1)):
            record_steps(step_address(), *buffers, durations[run], replayed[run], frames.part(run))
