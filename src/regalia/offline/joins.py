"""Making the loose parts agree where clips meet.

Each junction has one set of offsets. The clips that start there start from it, and those that end there are drawn to it
as they end. It depends on all of a character's clips, so a clip is baked alike alone and with the others.
"""

import threading

import numpy as np

from regalia.maths.arrays import Array
from regalia.offline.clips import UNJOINED, Ends, key_times, offsets_of
from regalia.offline.junctions import Junctions
from regalia.offline.solver import Solver


class Joins:
    """For one solver. A junction's offsets are found when they are first needed."""

    def __init__(self, solver: Solver, junctions: Junctions, fps: float, settle: float) -> None:
        self.solver, self._junctions, self._fps, self._settle = solver, junctions, fps, settle
        self._found: dict[int, Array] = {}
        self._lock = threading.RLock()

    def ends(self, clip: int) -> Ends:
        junctions = self._junctions
        if not junctions.are_wanted or not self.solver.channels:
            return UNJOINED
        with self._lock:
            start, end = junctions.at(clip, 0), junctions.at(clip, 1)
            return Ends(self._offsets(start), self._offsets(end), start is not None and self._is_gesture(clip, start))

    def _leader(self, junction: int) -> int | None:
        """The clip that stays at a junction, and so says how the loose parts lie there: its calmest loop, or a pose."""
        junctions, starting = self._junctions, self._junctions.members(junction).starting
        loops, poses = filter(junctions.period, starting), filter(junctions.is_pose, starting)
        return min(loops, key=junctions.unrest, default=next(poses, None))

    def _is_gesture(self, clip: int, junction: int) -> bool:
        """Whether a clip that could loop only leaves a pose of rest and comes back, as an attack does from an idle."""
        junctions, leader = self._junctions, self._leader(junction)
        if leader is None or leader == clip or not junctions.period(clip):
            return False
        return junctions.is_calm(leader) and junctions.speed(clip) < 0.1 * junctions.height

    def _offsets(self, junction: int | None) -> Array | None:
        if junction is not None and junction not in self._found:
            self._found[junction] = self._find(junction)
        return None if junction is None else self._found[junction]

    def _find(self, junction: int) -> Array:
        """A cape lies as the fall has left it. So a clip that arrives is run first, and the leader goes on from it."""
        junctions, members = self._junctions, self._junctions.members(junction)
        arrival, arrived = junctions.arrival(junction, [c for c in members.ending if c not in members.starting]), None
        if arrival is not None:
            arrived = self._run(arrival, Ends(self._offsets(junctions.at(arrival, 0))))[-1]
        if (leader := self._leader(junction)) is not None:
            return np.asarray(self._run(leader, UNJOINED, arrived)[0])
        return np.asarray(self._run(members.starting[0], UNJOINED)[0] if arrived is None else arrived)

    def _run(self, clip: int, ends: Ends, seed: Array | None = None) -> Array:
        """A clip's offsets. A `seed` is only where it begins to settle from."""
        prototype, period = self.solver.prototype, self._junctions.period(clip)
        simulation = self.solver.begin(clip, period, np.zeros(0, int))
        if seed is not None:
            simulation.start_from(seed)
        return offsets_of(
            simulation, prototype, clip, period, key_times(prototype, clip, self._fps), self._settle, ends
        )
