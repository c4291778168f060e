"""The mesh solver, behind the offline interface."""

import copy
import math

import numpy as np

from regalia.kernels.cloth.sheet import END, FASTEST
from regalia.kernels.cloth.simulate import clear_frames, fit_poses, run_ticks
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats, Ints
from regalia.offline.cancelling import in_runs
from regalia.offline.mesh.calming import calmed, corrected, ticks_ahead
from regalia.offline.mesh.garments import make_garments
from regalia.offline.mesh.timeline import make_timeline
from regalia.offline.recording import Recording, record
from regalia.offline.settling import settle
from regalia.runtime.playback import LONGEST_SETTLE
from regalia.runtime.prototype import Prototype

#: At rest, no particle moves by this fraction of the character's size in a second, which is a pixel of a close-up.
_REST_SPEED = 0.002
#: What has not come to rest in this many seconds is creeping off a slope, or flutters in the wind.
_LONGEST_HOLD = 2.0
#: A shiver is watched for during this many seconds, as that of the rods is, and turns back at least so often in them.
_WATCHED, _TURNS = 0.5, 3
#: Smoothing moves no particle by more than this fraction of the character's size, which is less than the usual gap.
_CHATTER = 0.004
#: 1/s: by a clip's end, the spring that draws it to a junction closes a gap in a tenth of a second. Its damping, as a
#: multiple of that, is a little under the critical 2, so that the cloth swings into place.
_PULL, _PULL_DAMPING = 30.0, 1.4
#: A joint whose axes span less than this volume has been scaled away.
_COLLAPSED = 1e-9
#: A kernel is given so many ticks or frames at a time, which take well under a second, so that it can be stopped.
_RUN = 32


def _through(axes: Floats, offsets: Floats) -> Floats:
    return np.asarray((axes @ offsets[..., None])[..., 0])


class MeshSolver:
    """Simulates the `chosen` drivers of a character. `prototype` is that character without them."""

    def __init__(self, whole: Prototype, chosen: list[int], prototype: Prototype) -> None:
        self.prototype, self.garments = prototype, make_garments(whole, chosen)
        self.channels = [
            (node, path) for node in self.garments.links.nodes.tolist() for path in ("translation", "rotation")
        ]

    def begin(self, clip: int, period: float, nodes: Ints) -> "MeshSimulation":
        return MeshSimulation(self, clip, period, nodes)

    def shiver(self, clip: int, start: Array | None = None) -> dict[str, float]:
        """For each attachment, by how many metres it still goes to and fro in a tick, at rest on a clip's first pose.

        Cloth that creeps down a slope, or slips off a shoulder and stops, moves too. But that is no shiver.
        """
        links, tick = self.garments.links, self.prototype.tick
        simulation = MeshSimulation(self, clip, 0.0, links.nodes, is_frozen=True)
        if start is not None:
            simulation.start_from(start)
        settle(simulation, tick, LONGEST_SETTLE)
        moves = np.diff(simulation.watch(_WATCHED)[:, links.tips], axis=0)
        distances, turns_back = transforms.length(moves), transforms.dot(moves[:-1], moves[1:]) < 0
        shivers = np.sort(np.minimum(distances[:-1], distances[1:]) * turns_back, 0)[-_TURNS]
        names = np.array([driver.attachment for driver in links.drivers])
        return {name: float(shivers[names == name].max()) for name in set(names.tolist())}


class MeshSimulation:
    #: Friction keeps cloth from ever repeating exactly. What is left of this difference is hidden in the blend.
    tolerance = 0.1

    def __init__(self, solver: MeshSolver, clip: int, period: float, nodes: Ints, is_frozen: bool = False) -> None:
        """With `is_frozen`, the air is still while the first pose is held."""
        self._prototype, self._garments = solver.prototype, solver.garments
        self._clip, self._period, self._nodes = clip, period, nodes
        own = self._garments
        sheet, self._limits = own.following.in_clip(own.sheet, clip)
        self._buffers = sheet, *copy.deepcopy((own.state, own.body.surface, own.layers))
        self._timeline = make_timeline(self._prototype, own, clip, period, LONGEST_SETTLE)
        if is_frozen:
            self._timeline.holding["air"] = 0
        #: The offsets at the start of the clip, and after each tick since.
        self._offsets = self._run(self._timeline.easing)[-1:]
        self._held = self._rested = 0.0
        self._chatter = _CHATTER * own.sheet.constants["size"]
        #: The latest recording of the animation, with the axes of each particle's joint in its frames.
        self._animated: tuple[Recording, Floats] | None = None

    def _run(self, ticks: Array) -> Floats:
        offsets = np.zeros((len(ticks), len(self._garments.sheet.particles), 3))
        for run in in_runs(len(ticks), _RUN):
            run_ticks(*self._buffers, ticks[run], self._timeline.matrices, offsets[run])
        return offsets

    def hold(self, ticks: int) -> float:
        tick, size = self._prototype.tick, self._garments.sheet.constants["size"]
        offsets = np.concatenate([self._offsets, self._run(self._timeline.holding.repeat(ticks))])
        speeds, self._offsets = transforms.length(np.diff(offsets, axis=0)).max(1) / tick, offsets[-1:]
        moving = np.flatnonzero(speeds > _REST_SPEED * size)
        self._rested = (ticks - 1 - moving[-1]) * tick if len(moving) else self._rested + ticks * tick
        self._held += ticks * tick
        return self._rested if self._held < _LONGEST_HOLD else math.inf

    def start_from(self, offsets: Array) -> bool:
        sheet, state = self._buffers[:2]
        axes = self._axes(self._timeline.matrices[self._timeline.holding["end"]])
        self._offsets = _through(axes, offsets.swapaxes(1, 2))
        state.positions[:], state.velocities[:] = state.guides[END] + self._offsets[0], 0
        state.is_buried[:], state.leashes[:] = True, FASTEST * sheet.constants["size"]
        return True

    def aim(self, offsets: Array, seconds: float) -> None:
        playing, self._buffers[1].targets[0] = self._timeline.playing, offsets[0].T
        left = np.arange(len(playing))[::-1] * playing["seconds"]
        playing["pull"] = _PULL * (1 - left / max(seconds, 1e-9)).clip(0) ** 2
        playing["damping"] += _PULL_DAMPING * playing["pull"]

    def play(self, times: Floats) -> Array:
        return self.replay(times, self.trace(times))

    def trace(self, times: Floats) -> Array:
        playing, tick = self._timeline.playing, self._timeline.playing["seconds"][0]
        last = math.inf if self._period else len(playing)
        at = ((times - self._timeline.start) / tick).clip(0, last)
        numbers = np.arange(len(self._offsets) - 1, int(min(math.ceil(at[-1]) + ticks_ahead(tick), last)))
        ticks = playing[numbers % len(playing)]
        if self._period:  # The first cycle does not follow another.
            ticks["yaw"][numbers == 0] = transforms.IDENTITY
        self._offsets = np.concatenate([self._offsets, self._run(ticks)])
        offsets = calmed(self._offsets, at, tick, self._chatter)
        if self._period and at[0] > 0.5:  # A cycle starts in its own axes, where the one before has turned.
            offsets[0] = transforms.rotate(playing["yaw"][0], offsets[0])
        cycles = math.floor((times[0] - self._timeline.start) / self._period + 1e-6) if self._period else 0
        axes = self._animation(times - cycles * self._period)[1]
        return _through(np.linalg.inv(axes), offsets).swapaxes(1, 2)[:, None]

    def _animation(self, times: Floats) -> tuple[Recording, Floats]:
        known = self._animated[0].times if self._animated else np.zeros(0)
        if not self._animated or known.shape != times.shape or np.abs(known - times).max() > 1e-6:
            recording = record(self._prototype, self._clip, times, loop=bool(self._period))
            self._animated = recording, self._axes(recording.matrices)
        return self._animated

    def _axes(self, matrices: Array) -> Floats:
        """(frames, particles, 3, 3): from the bind pose to each frame. Offsets are given along these, and so turn with
        the joint that they hang from. One that is scaled away keeps the character's.
        """
        sheet = self._garments.sheet
        slots = sheet.slots[sheet.particles["slot"]]
        nodes = matrices[:, slots["node"]].reshape(len(matrices), -1, 4, 4)[..., :3, :3]
        axes = nodes @ slots["bind"][:, :3].swapaxes(1, 2)
        return np.where((np.abs(np.linalg.det(axes)) > _COLLAPSED)[..., None, None], axes, np.eye(3))

    def replay(self, times: Floats, offsets: Array) -> Array:
        (recording, axes), links = self._animation(times), self._garments.links
        cleared = self._cleared(recording, _through(axes, offsets[:, 0].swapaxes(1, 2)))
        cleared *= np.minimum(self._limits / transforms.length(cleared).clip(1e-30), 1)[..., None]
        shares, name = np.ones(cleared.shape[1]), self._prototype.model.clips[self._clip].name
        shares[links.pivots] = shares[links.tips] = [driver.weight_in(name) for driver in links.drivers]
        cleared *= shares[:, None]
        fit_poses(*self._buffers[:2], recording.matrices, cleared, recording.poses)
        if self._period and times[-1] - times[0] > self._period - 1e-6:
            # Both sides of the seam get one fit, even where the limbs that it follows do not quite meet there.
            joints = np.setdiff1d(self._garments.links.nodes, self._prototype.compiled.trunk)
            recording.poses[-1, joints] = recording.poses[0, joints]
        return recording.poses[:, self._nodes]

    def _cleared(self, recording: Recording, offsets: Floats) -> Floats:
        """Offsets (frames, particles, 3), moved out of what they overlap in the recording's frames."""
        own, cleared = self._garments, np.array(offsets, float, order="C")
        for run in in_runs(len(cleared), _RUN):
            clear_frames(*self._buffers, recording.matrices[run], own.ground - recording.hips[run, 1], cleared[run])
        joints, size = recording.matrices[:, own.body.nodes, 3:12:4], own.sheet.constants["size"]
        return np.ascontiguousarray(corrected(offsets, cleared, joints, recording.times, size, bool(self._period)))

    def watch(self, seconds: float) -> Floats:
        """Go on holding the first pose, with only the fabric's damping. Returns each tick's offsets as drawn."""
        tick = self._prototype.tick
        count, ahead = max(round(seconds / tick), _TURNS + 2), ticks_ahead(tick)
        ticks = self._timeline.holding.repeat(count + 2 * ahead)
        ticks["damping"] = 0
        offsets = calmed(self._run(ticks), ahead + np.arange(count, dtype=float), tick, self._chatter)
        recording = record(self._prototype, self._clip, np.arange(count) * tick, is_frozen=True)
        return self._cleared(recording, offsets)
