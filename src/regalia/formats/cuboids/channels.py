"""The keys of one bone's rotation, position or scale. Their values are Molang, and add to the bone's rest."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regalia.formats.cuboids.bones import Bone
from regalia.formats.cuboids.variables import BLEND, THIS, part_of
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model.molang import Expression
from regalia.model.molang.easing import Curve

INTERPOLATIONS = ("linear", "catmullrom", "bezier", "step")
#: The path of each channel's track.
CHANNELS = {"rotation": "rotation", "position": "translation", "scale": "scale"}
#: What takes Bedrock's values, and those of Blockbench before 5.0, into Blockbench's space.
OLD_SIGNS = {"rotation": (-1, -1, 1), "position": (-1, 1, 1), "scale": (1, 1, 1)}
#: Bedrock measures a bone that has no parent from here, which is a player's neck.
_ROOT = np.array([0, 24, 0])


@dataclass(frozen=True)
class Key:
    time: float
    #: The values on arriving, and on leaving.
    before: Sequence[Expression]
    after: Sequence[Expression]
    #: One of `INTERPOLATIONS`.
    mode: str = "linear"
    #: For "bezier", (2, 2, 3): the left and the right handle, as offsets in time and in value.
    handles: Floats | None = None
    #: How time passes on the way to this key.
    easing: Curve | None = None

    @property
    def jumps(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True, eq=False)
class Channel:
    bone: Bone
    #: One of `CHANNELS`.
    name: str
    #: At least one, in the order of their times.
    keys: Sequence[Key]
    has_old_signs: bool = True
    #: Whether a rotation takes the short arc between two keys, rather than blend each angle.
    is_spherical: bool = False
    #: Whether a rotation is measured from the model, and not from the bone's parent.
    is_global: bool = False
    #: The axis of each term, if a rotation is a list of turns, outermost first.
    turns: tuple[int, ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether it is one expression for each axis, for all time."""
        return len(self.keys) == 1 and not self.keys[0].jumps

    @functools.cached_property
    def times(self) -> Floats:
        return np.array([key.time for key in self.keys])

    @functools.cached_property
    def _axes(self) -> list[int]:
        return list(self.turns or range(3))

    @functools.cached_property
    def _signs(self) -> Ints:
        return np.array(OLD_SIGNS[self.name] if self.has_old_signs else (1, 1, 1))[self._axes]

    @functools.cached_property
    def _this(self) -> Floats:
        """Molang's `this` for each term: what the channel holds before the animation adds to it.

        It has Bedrock's signs in any file, since Blockbench 5 converts a term by negating the whole of it.
        """
        bone = self.bone
        offset = bone.pivot - (bone.parent.pivot if bone.parent else _ROOT)
        rest = {"rotation": bone.angles, "position": offset, "scale": np.ones(3)}[self.name]
        return np.asarray(rest * OLD_SIGNS[self.name])[self._axes]

    def values(
        self, known: dict[str, Any], times: Floats, loops: bool, slack: float, phases: list[Floats] | None = None
    ) -> Floats:
        """(times, terms), with Blockbench's signs. A time within `slack` before a key counts as that key's.

        A plain channel leaves what it assigns in `known` for later channels.
        """
        if self.is_plain:
            return self._evaluated(self.keys[0].after, known, len(times), phases)
        spans = np.searchsorted(self.times, times + slack, "right") - 1
        order, result = np.argsort(spans, kind="stable"), np.empty((len(times), len(self._axes)))
        for moments in np.split(order, np.flatnonzero(np.diff(spans[order])) + 1):
            result[moments] = self._span(int(spans[moments[0]]), part_of(known, moments, known), times[moments], loops)
        return result

    def _evaluated(
        self, terms: Sequence[Expression], known: dict[str, Any], count: int, phases: list[Floats] | None = None
    ) -> Floats:
        result = np.empty((count, len(terms)))
        for column, term in enumerate(terms):
            known[THIS] = self._this[column]
            result[:, column] = term.run(known, phases)
        return np.asarray(result * self._signs)

    def _span(self, span: int, known: dict[str, Any], times: Floats, loops: bool) -> Floats:
        """The values at times from one key to the next. Span -1 is before the first."""
        keys = self.keys

        def at(terms: Sequence[Expression]) -> Floats:
            return self._evaluated(terms, dict(known), len(times))

        if span < 0 or span + 1 == len(keys) or keys[span].mode == "step":
            return at(keys[0].before if span < 0 else keys[span].after)
        first, second = keys[span : span + 2]
        share = ((times - first.time) / (second.time - first.time)).clip(0, 1)
        known.setdefault(BLEND, share)
        t = (second.easing(share) if second.easing else share)[:, None]
        a, b = at(first.after), at(second.before)
        if self.is_spherical:
            return _by_short_arc(self.bone.angles + a, self.bone.angles + b, t) - self.bone.angles
        if "catmullrom" in (first.mode, second.mode):
            # A loop's last key stands for its first, so past either end comes the second key from the other.
            around: list[Key | None] = [keys[-2], keys[1]] if loops and len(keys) > 2 else [None, None]
            previous = keys[span - 1] if span else around[0]
            following = keys[span + 2] if span + 2 < len(keys) else around[1]
            earlier = at(previous.after) if previous and not first.jumps else a
            later = at(following.before) if following and not second.jumps else b
            return np.asarray(_cubic(a, a + (b - earlier) / 6, b - (later - a) / 6, b, t))
        if "bezier" not in (first.mode, second.mode) or first.handles is None or second.handles is None:
            return np.asarray(a + (b - a) * t)
        (out_time, out_value), (in_time, in_value) = first.handles[1], second.handles[0]
        gap = max(second.time - first.time, 1e-9)
        along = _cubic_root((out_time / gap).clip(0, 1), 1 + (in_time / gap).clip(-1, 0), t)
        return np.asarray(_cubic(a, a + out_value * self._signs, b + in_value * self._signs, b, along))

    def rotations(self, values: Floats) -> Floats:
        """The bone's quaternions (times, 4), for the `values` of a rotation."""
        if not self.turns:
            return transforms.from_euler(self.bone.angles + values)
        turns = (transforms.about(np.eye(3)[axis], angles) for axis, angles in zip(self.turns, values.T, strict=True))
        return functools.reduce(transforms.multiply, turns, transforms.from_euler(self.bone.angles))


def _by_short_arc(start: Floats, end: Floats, t: Floats) -> Floats:
    """The Euler angles (times, 3) that lie a share (times, 1) of the way between two rotations, at a steady speed."""
    a, b = transforms.from_euler(start), transforms.from_euler(end)
    cosine = transforms.dot(a, b)[:, None]
    arc = np.arccos(np.abs(cosine).clip(0, 1)) / np.pi
    # With sinc, the weights stay finite where the two are the same.
    blend = a * (1 - t) * np.sinc((1 - t) * arc) + np.where(cosine < 0, -b, b) * t * np.sinc(t * arc)
    return transforms.to_euler(transforms.to_matrix(transforms.unit(blend, transforms.IDENTITY)))


def _cubic(a: Any, b: Any, c: Any, d: Any, t: Any) -> Any:
    return a * (1 - t) ** 3 + 3 * t * (1 - t) * (b * (1 - t) + c * t) + d * t**3


def _cubic_root(b: Floats, c: Floats, wanted: Floats) -> Floats:
    """Where the Bézier curves through 0, b, c and 1 have a value, by halving."""
    low, high = np.zeros((len(wanted), len(b))), np.ones((len(wanted), len(b)))
    for _ in range(24):
        middle = (low + high) / 2
        is_early = _cubic(0, b, c, 1, middle) < wanted
        low, high = np.where(is_early, middle, low), np.where(is_early, high, middle)
    return (low + high) / 2
