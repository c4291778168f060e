"""Tuning spring bones until their tips follow Regalia's.

No force passes up a chain, so bones are tuned from the roots down, each under the final motion of those above it.
The bones of one attachment at one depth are tuned together, which keeps the columns of a cape alike.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regalia.exporting.springs import trials
from regalia.exporting.springs.engines import Engine
from regalia.exporting.springs.stepping import Carriage, swing
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model.spring_bones import Collider, SpringBone, colliders_of
from regalia.rig import Rig

#: The most bones of a group that are tried. The rest take the same changes.
_SAMPLE = 8
#: The moves of the search, in the four changes of `_changed`. The last keeps the balance, and changes the tempo.
_MOVES = np.array([*np.eye(4), (1, 1, 0, 0)])
_STRIDES = (1.0, 0.5, 0.25)
#: No value is changed by more than this power of two.
_FURTHEST = 5
#: A move must lower the error by this fraction, so that a value which hardly matters stays as it was estimated.
_WORTHWHILE = 0.003
#: One unit of change to a radius is this fraction of the bone.
_THICKENING = 0.1


class Tuned(NamedTuple):
    bones: list[SpringBone]
    #: The mean distance in metres of their tips from Regalia's; and the same if nothing swung.
    error: float
    unswung: float


def tuned(rig: Rig, bones: Sequence[SpringBone], engine: Engine) -> Tuned:
    """Better values for some bones, whose nodes are the rig's."""
    nodes = {bone.node for bone in bones}
    groups: dict[tuple[int, str], list[SpringBone]] = {}
    for bone in bones:
        groups.setdefault((len(nodes.intersection(rig.model.ancestors(bone.node))), bone.name), []).append(bone)
    motion, results, errors = _Motion(rig, bones, engine), [], []
    for _, group in sorted(groups.items()):
        changes = _best_changes(motion, group[:: math.ceil(len(group) / _SAMPLE)])
        results += [_changed(bone, changes, motion.length(bone)) for bone in group]
        errors += [motion.settle(bone) for bone in results[-len(group) :]]
    return Tuned(results, float(np.mean(errors)), float(np.mean([motion.unswung_error(bone) for bone in bones])))


def _changed(bone: SpringBone, changes: Floats, length: float) -> SpringBone:
    """`changes` are the powers of two for the stiffness, the gravity and the rate of damping, and a thickening."""
    stiffness, gravity, damping = np.exp2(changes[:3]).tolist()
    return dataclasses.replace(
        bone,
        stiffness=bone.stiffness * stiffness,
        gravity=bone.gravity * gravity,
        drag=1 - (1 - bone.drag) ** damping,
        radius=max(bone.radius + float(changes[3]) * _THICKENING * length, 0.0),
    )


def _best_changes(motion: "_Motion", bones: Sequence[SpringBone]) -> Floats:
    cases = [(bone, motion.carriage(bone), motion.wanted(bone), motion.length(bone)) for bone in bones]

    def error(changes: Floats) -> float:
        gaps = (_tips(_changed(bone, changes, length), carriage) - wanted for bone, carriage, wanted, length in cases)
        return sum(float(np.vdot(gap, gap)) for gap in gaps)

    return _descend(error)


def _descend(error: Callable[[Floats], float]) -> Floats:
    """A compass search. Contacts make the error too rough for a gradient."""
    best, least = np.zeros(_MOVES.shape[1]), error(np.zeros(_MOVES.shape[1]))
    for stride in _STRIDES:
        before = math.inf
        while least < before:
            before = least
            for move in np.concatenate([_MOVES, -_MOVES]) * stride:
                if np.abs(best + move).max() <= _FURTHEST and (found := error(best + move)) < least * (1 - _WORTHWHILE):
                    best, least = best + move, found
    return best


def _tips(bone: SpringBone, carriage: Carriage) -> Floats:
    tips = np.empty_like(carriage.heads)
    gravity = np.multiply(bone.gravity_direction, bone.gravity)
    swing(carriage, np.array([bone.stiffness, bone.drag, bone.radius, *gravity]), tips)
    return tips


class _Motion:
    """The trials as Regalia plays them, and as the spring bones that have been tuned so far do."""

    def __init__(self, rig: Rig, bones: Sequence[SpringBone], engine: Engine) -> None:
        self._model, self._engine = rig.model, engine
        planned, own = trials.plan(rig), {bone.node for bone in bones}
        carriers = {collider.node for collider in colliders_of(bones)}
        parents = {self._model.nodes[node].parent for node in own}
        self._simulated = trials.record(rig, planned, sorted((own | carriers) - {-1}))
        self._animated = trials.record(trials.unsimulated(rig), planned, sorted((own | parents) - {-1}))
        #: For each bone's node that is done, (trials, frames, 4, 4): from where the clips put it to where it swings.
        self._swings: dict[int, Array] = {}
        self._shapes: dict[Collider, Floats] = {}

    def length(self, bone: SpringBone) -> float:
        return float(transforms.length(self._model.rest_world[bone.node, :3, :3] @ bone.tip))

    def wanted(self, bone: SpringBone) -> Floats:
        return transforms.transform_points(self._simulated[bone.node], bone.tip)

    def unswung_error(self, bone: SpringBone) -> float:
        still = transforms.transform_points(self._animated[bone.node], bone.tip)
        return float(transforms.length(still - self.wanted(bone)).mean())

    def _carried(self, node: int) -> Floats:
        """Node to world, before its own swing."""
        own, matrices = self._model.nodes[node], self._animated[node].astype(float)
        if not self._engine.follows_keys:
            rest = transforms.compose(0, own.rotation, own.scale)[:3, :3]
            matrices[..., :3, :3] = self._animated[own.parent][..., :3, :3] @ rest
        above = next((each for each in self._model.ancestors(node) if each in self._swings), None)
        return matrices if above is None else np.asarray(self._swings[above] @ matrices)

    def carriage(self, bone: SpringBone) -> Carriage:
        matrices = self._carried(bone.node)
        heads, bones = np.ascontiguousarray(matrices[..., :3, 3]), matrices[..., :3, :3] @ bone.tip
        hinges = transforms.unit(matrices[..., :3, :3] @ (bone.hinge or (0, 0, 0)))
        reach = bone.radius + self.length(bone) * (1 + _FURTHEST * _THICKENING)
        shapes = [shape for shape in map(self._shape, bone.colliders) if _gap(heads, shape) < reach]
        return Carriage(heads, bones, hinges, np.stack(shapes, 2) if shapes else np.zeros((*heads.shape[:2], 0, 7)))

    def _shape(self, collider: Collider) -> Floats:
        if collider not in self._shapes:
            matrices = self._simulated[collider.node]
            start, end = (transforms.transform_points(matrices, each) for each in (collider.start, collider.end))
            if collider.normal:
                end = transforms.unit(matrices[..., :3, :3] @ collider.normal)
            radius = np.full((*start.shape[:2], 1), -1.0 if collider.normal else collider.radius)
            self._shapes[collider] = np.concatenate([start, end, radius], -1)
        return self._shapes[collider]

    def settle(self, bone: SpringBone) -> float:
        """Take a bone's values as final. Returns the mean distance of its tip from Regalia's."""
        carriage, matrices = self.carriage(bone), self._carried(bone.node)
        tips = _tips(bone, carriage)
        turns = transforms.arc(transforms.unit(carriage.bones), transforms.unit(tips - carriage.heads))
        matrices[..., :3, :3] = transforms.to_matrix(turns) @ matrices[..., :3, :3]
        animated = self._animated[bone.node].astype(float)
        animated[np.abs(np.linalg.det(animated)) < 1e-27] = np.eye(4)  # A clip may shrink a joint to nothing.
        self._swings[bone.node] = (matrices @ np.linalg.inv(animated)).astype(np.float32)
        return float(transforms.length(tips - self.wanted(bone)).mean())


def _gap(points: Floats, shape: Floats) -> float:
    """At most the least distance of some points from a shape that moves with them."""
    start, end, radius = shape[..., :3], shape[..., 3:6], float(shape[0, 0, 6])
    if radius < 0:
        return float(transforms.dot(points - start, end).min())
    return float((transforms.length(points - (start + end) / 2) - transforms.length(end - start) / 2).min()) - radius
