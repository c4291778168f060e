"""Blockbench's and Bedrock's animations to clips."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regalia.errors import listing, warn
from regalia.formats.cuboids.bones import Bones
from regalia.formats.cuboids.channels import OLD_SIGNS
from regalia.formats.cuboids.faults import dispensable
from regalia.formats.cuboids.keyframes import LONGEST, MOST_KEYS, RATE
from regalia.formats.cuboids.motion import PLAIN_CLOCK, Animation, Motion, tracks_of
from regalia.formats.cuboids.terms import expression
from regalia.formats.cuboids.timing import HORIZON, LONGEST_CYCLE, Clock, find_cycle, follow_clock
from regalia.formats.cuboids.variables import ANIM_TIME, DISTANCE, SPEED, STEADY_CLOCKS, WALK, Script, Variables
from regalia.formats.json_text import JsonFile
from regalia.formats.options import Value
from regalia.model import Clip, Track
from regalia.model.molang import Expression, full_name

#: A clip of expressions that gives no length, and does not repeat, runs for this many seconds.
_USUAL_LENGTH = 4.0
#: The shares of its range by which a motion may miss its start: unseen; and still better than an arbitrary cut.
_SEAMLESS, _NEARLY = 0.01, 0.25
_PIVOT = re.compile(r"query\.get_default_bone_pivot\('(.*)',([012])\)")


@dataclass
class FirstModel:
    """The first Blockbench or Bedrock model of a load. A later file of Bedrock animations moves its bones."""

    bones: Bones | None = None
    scripts: Sequence[Script] = ()

    def offer(self, bones: Bones, scripts: Sequence[Script]) -> None:
        if self.bones is None:
            self.bones, self.scripts = bones, scripts


class Animator:
    """Makes the clips of one model, and keeps count of what it had to assume for them."""

    def __init__(self, file: JsonFile, bones: Bones, values: Mapping[str, Value], scripts: Sequence[Script]) -> None:
        self._file, self._bones, self._scripts = file, bones, scripts
        self._given = {full_name(name): value for name, value in values.items() if isinstance(value, float)}
        self._names, self._unknown = set[str](), set[str]()
        #: For each warning, the names that go in its braces.
        self._doubts: dict[str, dict[str, None]] = {}
        self._keys = 0

    def _doubt(self, message: str, *names: str) -> None:
        if names:
            self._doubts.setdefault(message, {}).update(dict.fromkeys(names))

    def _scripts_of(self, animation: Animation) -> list[Script]:
        return [*self._scripts, *sorted(animation.timeline, key=lambda script: script.once or 0)]

    def _variables(self, animation: Animation, groups: Sequence[Sequence[Expression]], is_walk: bool) -> Variables:
        scripts = self._scripts_of(animation)
        variables = Variables(self._given, scripts, groups, is_walk=is_walk)
        if pivots := self._pivots(variables.inputs):
            variables = Variables(self._given | pivots, scripts, groups, is_walk=is_walk)
        self._names |= variables.names
        self._unknown |= variables.unknown
        if variables.is_walk and SPEED not in self._given:
            self._doubt(f"played {{}} as a walk. Give another speed with --set {SPEED}={WALK}.", animation.name)
        self._doubt(
            "did not carry {} over from frame to frame. Give values with --set, or write them as functions of time.",
            *sorted(variables.carried),
        )
        return variables

    def _pivots(self, names: set[str]) -> dict[str, float]:
        """The answers to those queries that ask for the pivot of a bone."""
        return {
            match[0]: float((bone.pivot * OLD_SIGNS["position"])[int(match[2])])
            for match in filter(None, map(_PIVOT.fullmatch, names))
            if (bone := self._bones.by_name.get(match[1]))
        }

    def clip(self, animation: Animation) -> Clip | None:
        """None if it moves nothing."""
        if not animation.channels:
            return None
        if start := _setting(animation, "start_delay"):
            animation.entry.document.left_out["delays before an animation starts"] += bool(start.reads or start({}))
        motion = self._motion(animation)
        duration = self._duration(motion)
        pause = 0.0
        if animation.loops and (delay := _setting(animation, "loop_delay")):
            pause = max(
                delay(self._variables(animation, [[delay]], is_walk=False).at(np.zeros(1), np.zeros(1))).item(), 0
            )
        # Every channel is also evaluated at the keys of the others, though it does not keep those.
        keys, passing = (int(count) * len(animation.channels) for count in (duration * RATE, len(motion.key_times)))
        if duration + pause > LONGEST or self._keys + keys + passing > MOST_KEYS:
            raise animation.entry.error(
                f"it is over the limit of {LONGEST:g} seconds, or the file of {MOST_KEYS:,} keys."
            )
        self._keys += keys
        tracks = tracks_of(motion, self._bones, duration)
        if np.float32(duration + pause) > np.float32(duration):
            tracks = [_held(track, duration + pause) for track in tracks]
        return Clip(animation.name, tuple(tracks), loops=animation.loops)

    def _motion(self, animation: Animation) -> Motion:
        weight, update = _setting(animation, "blend_weight"), _setting(animation, "anim_time_update")
        plain, keyed = list[Expression](), list[Sequence[Expression]]()
        for channel in animation.channels:
            if channel.is_plain:
                plain += channel.keys[0].after
            else:
                values = (terms for key in channel.keys for terms in (key.before, key.after))
                keyed += [terms for terms in values if any(term.reads for term in terms)]
            if len(set(channel.turns)) > 1:
                self._doubt(
                    "took the first of a list of turns as the outermost in {}. Check how it looks.", animation.name
                )
        everything = [list(filter(None, (weight, update))), plain, *keyed]
        is_walk = Variables(self._given, self._scripts_of(animation), everything).is_walk
        if weight and (own := self._variables(animation, [[weight]], is_walk)).unknown:
            moments = np.linspace(0, _USUAL_LENGTH, 50)
            if not weight(own.at(moments, moments)).any():
                self._doubt("played {} at full weight, since `blend_weight` stayed at 0.", animation.name)
                weight = None
        variables = self._variables(animation, [[weight, *plain] if weight else plain, *keyed], is_walk)
        length = animation.length if animation.length > 0 else max(0, *(each.times[-1] for each in animation.channels))
        if not update:
            return Motion(animation, variables, weight, float(length))
        of_clock = self._variables(animation, [[update]], is_walk)
        clock = self._clock(animation, update, of_clock, length)
        return Motion(animation, variables, weight, float(length), clock, (update, of_clock))

    def _clock(self, animation: Animation, update: Expression, variables: Variables, length: float) -> Clock:
        clock = follow_clock(update, variables, HORIZON)
        if clock and clock.direction and np.ptp(clock.times) < length:
            clock = follow_clock(update, variables, LONGEST)
        if clock is None or (variables.unknown and not np.ptp(clock.times)):
            cause = "cannot be followed" if clock is None else "stood still"
            self._doubt(f"played {{}} in seconds, since `anim_time_update` {cause}.", animation.name)
            return PLAIN_CLOCK
        if animation.loops and length and clock.direction:  # Then one turn of the clock is one turn of the loop.
            return Clock(clock.seconds, clock.times - clock.times[0] + (length if clock.direction < 0 else 0))
        return clock

    def _duration(self, motion: Motion) -> float:
        """How many seconds the clip lasts."""
        animation, clock = motion.animation, motion.clock
        if motion.ends:
            duration = clock.seconds_of(np.array(motion.length if clock.direction > 0 else 0.0)).item()
            if animation.loops and motion.variables.inputs & STEADY_CLOCKS:
                times = np.linspace(0, motion.length, 7)
                first, second = (
                    np.hstack(motion.values(start + clock.seconds_of(times), times)) for start in (0, duration)
                )
                if np.abs(first - second).max() > 1e-2:
                    self._doubt(
                        f"kept only the first turn of {{}}, though the life time or {DISTANCE} changes the next. "
                        "Give a length that holds a whole cycle.",
                        animation.name,
                    )
            return duration
        if not (motion.length or motion.variables.inputs & {ANIM_TIME, *STEADY_CLOCKS} or animation.timeline):
            return 0.0
        cycle, miss = find_cycle(motion.columns, motion.is_angle)
        if miss > _SEAMLESS:
            self._doubt(
                f"cut {{}} short, finding no whole cycle within {LONGEST_CYCLE:g} seconds, so a loop will jump. "
                "Give a length in the file to choose where.",
                animation.name,
            )
        return cycle if cycle and miss < _NEARLY else _USUAL_LENGTH

    def finish(self) -> frozenset[str]:
        """Warn of what was assumed, and return the names that could be given a value."""
        if unknown := sorted(self._unknown):
            warn(
                f"{self._file.where}: took {listing(unknown)} as 0. Give values in a definition's `set`, or with "
                f"--set, such as --set {unknown[0]}=1."
            )
        for message, names in self._doubts.items():
            warn(f"{self._file.where}: {message.format(listing(names))}")
        return frozenset(self._names)


def _held(track: Track, end: float) -> Track:
    times = np.append(track.times, np.float32(end))
    return dataclasses.replace(track, times=times, values=np.concatenate([track.values, track.values[-1:]]))


def _setting(animation: Animation, key: str) -> Expression | None:
    """The Molang under one of an animation's keys; None if there is none that can be read."""
    written = animation.entry.values.get(key)
    if written is not None and str(written).strip():
        with dispensable(animation.entry.document, f"an animation's `{key}`"):
            return expression(animation.entry, written)
    return None
