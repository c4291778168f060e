"""One Blockbench or Bedrock animation as a function of seconds, and its tracks."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regalia.formats.cuboids.bones import UNIT, Bone, Bones
from regalia.formats.cuboids.channels import CHANNELS, Channel
from regalia.formats.cuboids.keyframes import LONGEST, sample_times
from regalia.formats.cuboids.timing import Clock
from regalia.formats.cuboids.variables import Script, Variables
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Track
from regalia.model.molang import Expression

#: Tracks are linear, so a jump in value becomes two keys this far apart.
_JUMP_SECONDS = 1e-4
PLAIN_CLOCK = Clock(np.array([0, 2 * LONGEST]), np.array([0, 2 * LONGEST]))


@dataclass(frozen=True)
class Animation:
    #: Its JSON. Both formats have the same keys for its clock, its weight and its delays.
    entry: Entry
    name: str
    #: In its own time; 0 if it gives none.
    length: float
    loops: bool
    channels: Sequence[Channel]
    timeline: Sequence[Script]


@dataclass(frozen=True)
class Motion:
    """An animation as a function of seconds."""

    animation: Animation
    variables: Variables
    weight: Expression | None
    #: In the animation's own time; 0 if it has no end.
    length: float
    clock: Clock = PLAIN_CLOCK
    #: What the clock was made from.
    update: tuple[Expression, Variables] | None = None

    @functools.cached_property
    def ends(self) -> bool:
        """Whether the clock runs through the animation, from one end to the other."""
        if self.clock is PLAIN_CLOCK or not self.length:
            return bool(self.length)
        last, direction = self.clock.times[-1], self.clock.direction
        return bool((direction > 0 and last >= self.length) or (direction < 0 and last <= 0))

    @functools.cached_property
    def key_times(self) -> Floats:
        return np.unique(np.concatenate([channel.times for channel in self.animation.channels]))

    def values(self, seconds: Floats, times: Floats | None = None, phases: list[Floats] | None = None) -> list[Floats]:
        """Each channel's (moments, terms). `times` are the animation's own, if they are not to be the clock's."""
        times = self.clock(seconds) if times is None else times
        if self.length:
            times = times % self.length if self.animation.loops and not self.ends else times.clip(0, self.length)
        known = self.variables.at(seconds, times, phases)
        weight = self.weight.run(known, phases)[..., None] if self.weight else 1.0
        # Seconds are rounded to float32, and that must not put a key's own moment before it.
        slack = (_JUMP_SECONDS / 10) * self._pace + 1e-7 * self.length
        result = []
        for channel in self.animation.channels:
            neutral = float(channel.name == "scale")
            values = channel.values(known, times, self.animation.loops, slack, phases)
            result.append(values if self.weight is None else (neutral + (values - neutral) * weight).clip(-1e9, 1e9))
        return result

    @functools.cached_property
    def _pace(self) -> float:
        return float(np.abs(np.diff(self.clock.times) / np.diff(self.clock.seconds)).max())

    def columns(self, seconds: Floats, phases: list[Floats] | None) -> Floats:
        """All the values side by side, as `find_cycle` takes them."""
        if phases is not None and self.update:  # A clock that swings to and fro repeats as its own parts do.
            self.update[0].run(self.update[1].at(seconds, self.clock(seconds), phases), phases)
        return np.hstack(self.values(seconds, None, phases))

    @property
    def is_angle(self) -> Bools:
        channels = self.animation.channels
        return np.repeat([each.name == "rotation" for each in channels], [len(each.turns) or 3 for each in channels])

    def samples(self, channel: Channel, duration: float) -> Floats:
        """The seconds at which a channel's track has keys."""
        if not self.ends:
            return sample_times(np.zeros(0), 0, duration)
        keys, own = channel.keys, self.clock.seconds_of(channel.times)
        jumps = np.array([a.mode == "step" or b.jumps for a, b in zip([keys[0], *keys], keys, strict=False)])
        events = self.clock.seconds_of(np.array([script.once for script in self.animation.timeline], float))
        before = np.append(own[jumps], events) - _JUMP_SECONDS * self.clock.direction
        return sample_times(np.concatenate([own, events, before]).clip(0, duration), 0, duration)


def tracks_of(motion: Motion, bones: Bones, duration: float) -> list[Track]:
    channels = motion.animation.channels
    # Channels may share variables, and one bone's rotation may depend on another's, so all are found at all times.
    samples = [motion.samples(channel, duration) for channel in channels]
    seconds = np.unique(np.concatenate(samples))
    values = dict(zip(channels, motion.values(seconds), strict=True))
    rotations = {each: each.rotations(values[each]) for each in channels if each.name == "rotation"}
    _measure_from_parents(rotations)
    tracks = []
    for channel, own in zip(channels, samples, strict=True):
        if channel.is_global:  # It must undo its parents at their keys too.
            own = seconds[np.unique(seconds.astype(np.float32), return_index=True)[1]]
        keys = rotations.get(channel, values[channel])[np.searchsorted(seconds, own)]
        if channel.name == "rotation":
            keys = transforms.continuous(keys)
        elif channel.name == "position":
            keys = bones.rest(channel.bone).translation + keys * UNIT
        kept = [0, -1][: len(own)] if (keys == keys[0]).all() else slice(None)
        tracks.append(
            Track(
                channel.bone.node, CHANNELS[channel.name], own[kept].astype(np.float32), keys[kept].astype(np.float32)
            )
        )
    return tracks


def _measure_from_parents(rotations: dict[Channel, Floats]) -> None:
    """Change, in place, the rotations that are measured from the model to ones in each bone's parent."""
    of_bone = {channel.bone: channel for channel in rotations}
    for channel in sorted(rotations, key=lambda channel: channel.bone.node):  # Parents come first.
        above: Bone | None = channel.bone.parent if channel.is_global else None
        total: Any = transforms.IDENTITY
        while above:
            own = rotations[of_bone[above]] if above in of_bone else transforms.from_euler(above.angles)
            total, above = transforms.multiply(own, total), above.parent
        if channel.is_global:
            rotations[channel] = transforms.multiply(transforms.conjugate(total), rotations[channel])
