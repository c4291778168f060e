"""Tuning spring bones until their tips follow Regalia's.

All bones of an attachment take the same changes, graded from root to tip. That keeps the columns of a cape alike,
leaves values that a person can go on tuning, and is too few numbers to learn the trials by heart.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regalia.exporting.springs.comparison import Recording
from regalia.exporting.springs.engines import Engine
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.spring_bones import SpringBone
from regalia.rig import Rig

#: The most chains of an attachment that are tried.
_SAMPLE = 4
#: A bone's changes are the powers of two for its stiffness, its gravity and its rate of damping; and a thickening.
#: Besides each alone, the search tries both forces, which keeps the balance, and those with the damping.
_CHANGES = np.array([*np.eye(4), (1, 1, 0, 0), (1, 1, 1, 0)])
#: (moves, 2, 4): each change for the whole chain, and for its root against its tip.
_MOVES = np.array([(change, change * sign) for sign in (1, -1) for change in _CHANGES])
_STRIDES = (1.0, 0.5, 0.25)
#: Where the search starts again, from chains that hardly bend, if it has found little better than stiff ones.
_STIFF_START, _LITTLE_BETTER = np.array([(8.0, 0, 1, 0)] * 2), 0.75
#: The largest of each change. Stiffness has far to go where it stands in for a narrow limit.
_FURTHEST = np.array([12, 6, 5, 5])
#: Stiffness is changed as if it were larger by this fraction of the gravity, so that a bone with none can gain some.
_SEED = 0.125
#: A move must lower the error by this fraction, so that a value which hardly matters stays as it was estimated.
_WORTHWHILE = 0.003
#: One unit of thickening adds this fraction of the bone to the radius.
_THICKENING = 0.1


class Tuned(NamedTuple):
    #: By their nodes.
    bones: dict[int, SpringBone]
    #: The mean distance in metres of their tips from Regalia's; and the same if they did not swing.
    error: float
    stiff_error: float


def tuned(rig: Rig, estimates: Sequence[SpringBone], engine: Engine) -> Tuned:
    """Better values for some bones, whose nodes are the rig's. An attachment comes after any that it hangs from."""
    recording = Recording(rig, estimates, engine)
    bones = {bone.node: bone for bone in sorted(estimates, key=lambda bone: bone.node)}
    errors, stiff_errors = [], []
    for name in dict.fromkeys(bone.name for bone in bones.values()):
        nodes = [node for node, bone in bones.items() if bone.name == name]
        bones |= _Attachment(rig, recording, bones, nodes).best()
        carried = _with_those_above(recording, bones, nodes)
        comparison, is_own = recording.of(carried), [bone.name == name for bone in carried]
        errors.append(comparison.errors(carried)[is_own])
        stiff_errors.append(comparison.stiff_errors()[is_own])
    return Tuned(bones, float(np.concatenate(errors).mean()), float(np.concatenate(stiff_errors).mean()))


def _with_those_above(recording: Recording, bones: Mapping[int, SpringBone], nodes: list[int]) -> list[SpringBone]:
    return [bones[node] for node in sorted({each for node in nodes for each in (node, *recording.above[node])})]


class _Attachment:
    def __init__(self, rig: Rig, recording: Recording, bones: Mapping[int, SpringBone], nodes: list[int]) -> None:
        self._bones = [bones[node] for node in nodes]
        depths = np.array([len(recording.above[node]) for node in nodes])
        #: From 0 at the root to 1 at the tip.
        self._fractions = dict(zip(nodes, ((depths - depths.min()) / max(np.ptp(depths), 1)).tolist(), strict=True))
        self._lengths = {n: float(transforms.length(rig.model.rest_world[n, :3, :3] @ bones[n].tip)) for n in nodes}
        ends = sorted(set(nodes).difference(*(recording.above[node] for node in nodes)))
        stride = math.ceil(len(ends) / _SAMPLE)
        self._tried = _with_those_above(recording, bones, ends[stride // 2 :: stride])
        self._comparison = recording.of(self._tried)

    def best(self) -> dict[int, SpringBone]:
        def error(changes: Floats) -> float:
            return float(self._comparison.errors([self._changed(bone, changes) for bone in self._tried]).sum())

        changes = _descend(error, np.zeros_like(_STIFF_START))
        if error(changes) > _LITTLE_BETTER * self._comparison.stiff_errors().sum():
            changes = min(changes, _descend(error, _STIFF_START), key=error)
        return {bone.node: self._changed(bone, changes) for bone in self._bones}

    def _changed(self, bone: SpringBone, changes: Floats) -> SpringBone:
        """`changes` (2, 4) are for the root and the tip."""
        if bone.node not in self._fractions:
            return bone
        own = changes[0] + (changes[1] - changes[0]) * self._fractions[bone.node]
        stiffness, gravity, damping = np.exp2(own[:3]).tolist()
        return dataclasses.replace(
            bone,
            stiffness=max(bone.stiffness * stiffness + _SEED * bone.gravity * (stiffness - 1), 0.0),
            gravity=bone.gravity * gravity,
            drag=1 - (1 - bone.drag) ** damping,
            radius=max(bone.radius + float(own[3]) * _THICKENING * self._lengths[bone.node], 0.0),
        )


def _descend(error: Callable[[Floats], float], start: Floats) -> Floats:
    """A compass search. Contacts make the error too rough for a gradient."""
    best, least = start, error(start)
    for stride in _STRIDES:
        before = math.inf
        while least < before:
            before = least
            for move in np.concatenate([_MOVES, -_MOVES]) * stride:
                is_allowed = (np.abs(best + move) <= _FURTHEST).all()
                if is_allowed and (found := error(best + move)) < least * (1 - _WORTHWHILE):
                    best, least = best + move, found
    return best
