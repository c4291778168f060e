"""The interface of a solver. `clips.simulate` adds settling and the closing of loops to any that has it."""

from typing import Protocol

from regalia.maths.arrays import Array, Floats, Ints
from regalia.runtime.prototype import Prototype


class Simulation(Protocol):
    """One solver's run through one clip. It starts at time 0, on the clip's first pose and with no velocity.

    Times are in seconds, rise from call to call, and count on through a loop's cycles. Poses are float32
    (times, nodes, 16): for each of the nodes that were asked for, its translation, rotation and scale in its parent.
    """

    #: Two cycles whose offsets differ by less than this fraction count as the same.
    tolerance: float

    def hold(self, ticks: int) -> float:
        """Stay on the first pose for some ticks, heavily damped. Returns for how many seconds all has rested."""

    def start_from(self, offsets: Array) -> bool:
        """Before all else: be at rest at these offsets (groups, 3, lanes). A solver that cannot says so with False."""

    def aim(self, offsets: Array, seconds: float) -> None:
        """Before it plays: be drawn to these offsets through the clip's last seconds, if the solver can do that."""

    def play(self, times: Floats) -> Array:
        """Simulate on, and return the poses at these times."""

    def trace(self, times: Floats) -> Array:
        """Simulate on, and return the offsets (times, groups, 3, lanes) at these times.

        Offsets are vectors of the solver's own choice that say how the simulation differs from the animation. They
        are the same wherever the character has got to, and a blend of two sets is a valid set.
        """

    def replay(self, times: Floats, offsets: Array) -> Array:
        """The poses that offsets give at these times of the first cycle. This ends the simulation."""


class Solver(Protocol):
    """A way to simulate a rig. It keeps what all clips share, and a bake runs its clips on several threads at once."""

    prototype: Prototype
    #: The properties that it changes: a node each, with "translation" or "rotation".
    channels: list[tuple[int, str]]

    def begin(self, clip: int, period: float, nodes: Ints) -> Simulation:
        """A run through a clip, or the bind pose for -1. `period` is 0 if it plays once."""
