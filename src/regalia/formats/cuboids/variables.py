"""The values of Molang's names while an animation plays: the clocks, what the user gave, and what scripts assign."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regalia.formats.cuboids.keyframes import RATE
from regalia.maths.arrays import Floats
from regalia.model.molang import Expression

ANIM_TIME, DISTANCE, SPEED = "query.anim_time", "query.modified_distance_moved", "query.modified_move_speed"
#: Clocks that run on when an animation loops. `time` is Blockbench's own.
STEADY_CLOCKS = frozenset({"query.life_time", "time", DISTANCE})
#: What each key supplies to its own terms.
THIS, BLEND = "this", "query.key_frame_lerp_time"
#: The speed that is assumed where an animation follows the distance moved. The game adds it to that distance twenty
#: times a second, so this gives the 8 a second of Blockbench's preview.
WALK = 0.4
_TICKS = 20
#: The game sets the second itself, and walks divide by it.
_CONSTANTS = {"query.delta_time": 1 / RATE, "variable.gliding_speed_value": 1.0}
_SUPPLIED = frozenset({ANIM_TIME, THIS, BLEND, *STEADY_CLOCKS, *_CONSTANTS})


@dataclass(frozen=True)
class Script:
    """Molang that is run for what it assigns."""

    expression: Expression
    #: The animation's time at which it runs once; None if it runs in every frame.
    once: float | None = None


class Variables:
    """The names that some terms read. Only the scripts that bear on those are run, or asked for their own names.

    The terms come in groups, in the order of their evaluation. A term sees what those before it in its group assign.
    They belong to a walk if they read the distance moved, or `is_walk` says that the rest of their animation does.
    """

    def __init__(
        self,
        given: Mapping[str, float],
        scripts: Sequence[Script],
        groups: Sequence[Sequence[Expression]],
        *,
        is_walk: bool = False,
    ) -> None:
        self._given, self._scripts = given, list[Script]()
        #: Every name that the user could give a value.
        self.names = set[str]().union(*(term.reads for group in groups for term in group))
        for script in reversed(scripts):
            if (script.expression.assigns & self.names) - given.keys():
                self._scripts.insert(0, script)
                self.names |= script.expression.reads
        #: Names that come from outside the file and the user; and those of them that nothing stands in for.
        self.inputs, self.unknown = set[str](), set[str]()
        assigned = self._follow([script.expression for script in self._scripts], set(given))
        for group in groups:
            self._follow(group, set(assigned))
        self.names.discard(THIS)
        self.is_walk = is_walk or DISTANCE in self.inputs
        if self.is_walk:
            self.names.add(SPEED)
            self.unknown.discard(SPEED)

    def _follow(self, expressions: Iterable[Expression], assigned: set[str]) -> set[str]:
        for expression in expressions:
            self.inputs |= expression.reads - assigned
            for name in expression.names - assigned - _SUPPLIED:
                with_operands = {each for each in expression.reads if each.startswith(f"{name}(")}
                if not with_operands or with_operands - assigned:
                    self.unknown.add(name)
            assigned |= expression.assigns
        return assigned

    @property
    def carried(self) -> set[str]:
        """The variables that a script takes over from the frame before. Frames are found apart, so none does."""
        early, assigned = set[str](), set(self._given)
        for script in self._scripts:
            if script.once is None:
                early |= script.expression.reads - assigned
                assigned |= script.expression.assigns
        return early & assigned

    def at(self, seconds: Floats, anim_time: Floats, phases: list[Floats] | None = None) -> dict[str, Any]:
        """Each name's value, as a number or an array (moments,). `phases` is as for `Expression.run`."""
        # A script that runs once is evaluated at an extra moment, which is its own.
        count, extra = len(seconds), [max(each.once, 0) for each in self._scripts if each.once is not None]
        seconds, anim_time = np.append(seconds, extra), np.append(anim_time, extra)
        known: dict[str, Any] = {**_CONSTANTS, **dict.fromkeys(STEADY_CLOCKS, seconds), ANIM_TIME: anim_time}
        if self.is_walk:
            known[SPEED] = self._given.get(SPEED, WALK)
            known[DISTANCE] = seconds * known[SPEED] * _TICKS
        known |= self._given
        moments = iter(range(count, len(seconds)))
        for script in self._scripts:
            if script.once is None:
                script.expression.run(known, phases)
            else:
                moment = part_of(known, next(moments), script.expression.reads)
                script.expression.run(moment)
                for name in script.expression.assigns & moment.keys():
                    known[name] = np.where(anim_time >= script.once, moment[name], known.get(name, 0.0))
            known |= self._given
        return part_of(known, slice(count), known)


def part_of(known: Mapping[str, Any], moments: Any, names: Iterable[str]) -> dict[str, Any]:
    """The values of some names at some of the moments."""
    return {name: known[name][moments] if np.ndim(known[name]) else known[name] for name in names if name in known}
