"""The instances of one prototype: their state, stepped in time and posed on demand."""

import copy
import hashlib
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.kernels.state import CURRENT, PREVIOUS, Inputs, InstanceState
from regalia.maths.arrays import Array, Floats, Ints
from regalia.runtime.playback import Playback
from regalia.runtime.prototype import Prototype
from regalia.runtime.starting import Starter
from regalia.runtime.stepping import stepper


class Results(NamedTuple):
    """What `step` leaves for each instance."""

    morph_weights: Array
    matrices: Array
    origin: Array


class Snapshot(NamedTuple):
    states: InstanceState
    inputs: Inputs
    is_posed: bool
    has_begun: bool
    has_run: bool
    step_ago: "Results | None" = None


class Crowd:
    """One instance or many, without the models that are put into their sockets."""

    def __init__(self, prototype: Prototype, count: int, threads: int | None) -> None:
        self.prototype, self.playback, self._threads = prototype, Playback(prototype, count), threads
        self.states, self._inputs = self.playback.states, self.playback.inputs
        self._step = stepper(prototype.compiled, self.states, self._inputs, threads)
        #: Whether the results are those of the present clips and values, and whether `begin` has been called.
        self.is_posed = self.has_begun = False
        #: While they are not, the instances whose results are out of date; and whether any may have to start afresh.
        self._is_stale, self._may_start = np.ones(count, bool), True
        self._starter = Starter(self.states, self._pose)
        #: Posing after a step makes that step's results the PREVIOUS ones, ready for the next. This keeps those before.
        self._step_ago: Results | None = None
        #: Rises whenever the results may have changed.
        self.version = 0

    def begin(self) -> None:
        """Settle, just before the first step, which then keeps this pose as the one "a step ago"."""
        if not self.is_posed:
            self.pose()
        self.has_begun = True
        # The kernel copies in place. NumPy would take the interleaved results to overlap, and allocate for them.
        self.states.clock["has_advanced"] = True

    def step(self, seconds: float) -> None:
        if self._may_start:
            if not self.is_posed:
                self.states.clock["needs_start"][~self._is_stale] = False
                self._start(np.flatnonzero(self._is_stale))
            else:  # Whoever waited was settled to be looked at, and has not been changed since.
                self.states.clock["needs_start"] = False
            self._starter.forget()
            self._may_start = False
        self._step(seconds)
        self.is_posed, self._step_ago = True, None
        self.version += 1
        if seconds > 0.0:
            self.playback.has_run = True

    def pose(self) -> None:
        """Bring the results up to date without any effect on later motion.

        An instance that has yet to start is settled for this. It starts again if the caller changes its clip, its
        position or the wind before its first step.
        """
        clocks, stale = self.states.clock, np.flatnonzero(self._is_stale)
        if self.has_begun and self._step_ago is None:
            self._step_ago = Results(*(each.copy() for each in self.results(PREVIOUS)))
        waiting = self._start(stale)
        self._pose(stale)
        clocks["needs_start"][waiting] = True
        if not self.has_begun:
            for results in (self.states.matrices, self.states.origin, self.states.morph_weights):
                results[stale, PREVIOUS] = results[stale, CURRENT]
        self.is_posed = True
        self.version += 1

    def _start(self, chosen: Ints) -> Ints:
        """Settle those of some instances that wait for it, and return them."""
        waiting = chosen[self.states.clock["needs_start"][chosen] != 0] if self.states.blocks.size else chosen[:0]
        if len(waiting) and len(self._is_stale) > 1:
            self._starter.start(waiting, self._inputs)
        return waiting

    def _pose(self, chosen: Ints) -> None:
        is_skipped = self.states.clock["is_skipped"]
        is_skipped[:] = True
        is_skipped[chosen] = False
        try:
            self._step(0.0)
        finally:
            is_skipped[:] = False

    def changed(self, chosen: Ints | slice = slice(None), *, may_start: bool = False) -> None:
        """To be called after any change to some instances. `may_start` is for one that can set `needs_start`."""
        if self.is_posed:
            self._is_stale[:] = False
        self._is_stale[chosen], self.is_posed = True, False
        self._may_start |= may_start
        if self._inputs is not self.playback.inputs:
            self._inputs = self.playback.inputs
            self._step = stepper(self.prototype.compiled, self.states, self._inputs, self._threads)

    def results(self, when: int) -> Results:
        """The CURRENT ones, or the PREVIOUS."""
        if when == PREVIOUS and self._step_ago:
            return self._step_ago
        return Results(self.states.morph_weights[:, when], self.states.matrices[:, when], self.states.origin[:, when])

    def node_to_world(self, nodes: list[int], when: int = CURRENT) -> Floats:
        """(instances, nodes, 4, 4)."""
        _, matrices, origin = self.results(when)
        return np.asarray(origin.reshape(-1, 1, 4, 4) @ matrices[:, nodes].reshape(len(matrices), -1, 4, 4))

    def save(self) -> Snapshot:
        flags = self.is_posed, self.has_begun, self.playback.has_run
        return copy.deepcopy(Snapshot(self.states, self._inputs, *flags, self._step_ago))

    def restore(self, snapshot: Snapshot) -> None:
        self.states.memory[...], self.playback.inputs = snapshot.states.memory, copy.deepcopy(snapshot.inputs)
        self.changed(may_start=True)
        self.is_posed, self.has_begun, self.playback.has_run = snapshot.is_posed, snapshot.has_begun, snapshot.has_run
        self._step_ago = snapshot.step_ago
        self.version += 1

    @cached_property
    def fingerprint(self) -> str:
        """Differs between crowds whose states could not stand in for each other, whatever their counts."""
        rig = self.prototype.compiled
        arrays = rig.constants, rig.stages, rig.order, rig.parents, rig.blocks["node"], rig.first_tracks, rig.rest
        layout = repr((InstanceState.sections, len(rig.lozenges))).encode()
        return hashlib.sha256(b"".join([layout, *(array.tobytes() for array in arrays)])).hexdigest()
