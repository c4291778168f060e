"""One instance that shows all of its simulation, and that another version of its character can take over from."""

import numpy as np

from regalia.kernels.scratch import new_scratch
from regalia.kernels.state import MAIN, NEXT
from regalia.kernels.step import step_address
from regalia.maths.arrays import Floats
from regalia.offline.recorder import new_frames, record_steps
from regalia.offline.recording import Recording
from regalia.offline.rods import NOTHING_REPLAYED
from regalia.runtime.playback import Playback
from regalia.runtime.prototype import Prototype

_ONLY = np.arange(1)
#: A preview that starts late in a clip first plays at most this many seconds of what comes before.
_RUN_UP = 10.0


class Preview:
    """Plays a clip, or the bind pose for -1, from a time on. If it can, it goes on with an earlier one's motion."""

    def __init__(
        self, prototype: Prototype, clip: int, time: float, position: Floats, earlier: "Preview | None"
    ) -> None:
        self.prototype, self.clip, self._playback = prototype, clip, Playback(prototype, 1)
        rig, states = prototype.compiled, self._playback.states
        self._scratch = new_scratch(rig, writes_pose=True, keeps_blocks=True)
        self._frames = new_frames(rig, np.arange(len(rig.rest)), poses=1, details=1)
        run_up = min(time, _RUN_UP)
        if earlier and _lanes(earlier.prototype) == _lanes(prototype):
            for name in ("clock", "root", "blocks", "sweeps"):
                getattr(states, name)[:] = getattr(earlier._playback.states, name)
            states.root["wind"], run_up = prototype.rig.definition.wind, 0.0
            self._playback.has_run = bool(states.clock["time"][0])
        played = prototype.model.clips[clip].name if clip >= 0 else None
        self._playback.play(_ONLY, played, None, time - run_up, 1.0, 0.0, None)
        if run_up:
            self.step(run_up, position)

    @property
    def time(self) -> float:
        """In the clip, counting on through loops."""
        return float(self._playback.times()[0])

    def cut_to(self, clip: int) -> None:
        """Go on with another clip from its start, with no fade."""
        self.clip, chosen = clip, self.prototype.model.clips[clip]
        self._playback.has_run = True
        self._playback.play(_ONLY, chosen.name, None, chosen.start, 1.0, 0.0, None)

    def step(self, seconds: float, position: Floats) -> Recording:
        """Advance while the character moves to a position. The result holds only until the next step."""
        rig, states, inputs, frames = (
            self.prototype.compiled,
            self._playback.states,
            self._playback.inputs,
            self._frames,
        )
        states.root["position"][0, NEXT] = position
        durations = np.array([seconds], float)
        record_steps(step_address(), rig, states, inputs, self._scratch, durations, NOTHING_REPLAYED, frames)
        period, times = float(states.clips["period"][0, MAIN]), np.array([self.time])
        return Recording(
            self.prototype, self.clip, period, times, frames.poses, frames.matrices, frames.origins, frames.blocks
        )


def _lanes(prototype: Prototype) -> object:
    """Equal for two prototypes that simulate the same joints in the same lanes, on the same clock."""
    names = [(prototype.model.nodes[driver.node].name, driver.kind) for driver in prototype.setup.drivers]
    return names, prototype.compiled.driver_lanes.tolist(), len(prototype.setup.lozenges), prototype.tick
