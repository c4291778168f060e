"""How far some spring bones stray from Regalia's own motion, over the trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regalia.exporting.springs import trials
from regalia.exporting.springs.engines import Engine
from regalia.exporting.springs.stepping import STATE_WIDTH, Carriage, swing
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model.spring_bones import Collider, SpringBone, colliders_of
from regalia.rig import Rig


class Comparison(NamedTuple):
    """The trials of some bones, for any values that those are given."""

    carriage: Carriage
    #: (trials, frames, bones, 3): where Regalia has their tips.
    wanted: Floats
    #: (trials,), summing to 1.
    weights: Floats

    def errors(self, bones: Sequence[SpringBone]) -> Floats:
        """Each tip's mean distance from Regalia's, in metres."""
        values = [(b.stiffness, b.drag, b.radius, *(part * b.gravity for part in b.gravity_direction)) for b in bones]
        tips = np.empty_like(self.wanted)
        swing(self.carriage, np.array(values), np.zeros((len(bones), STATE_WIDTH)), tips)
        return self._mean_distances(tips)

    def stiff_errors(self) -> Floats:
        """The same if no bone swings."""
        return self._mean_distances(self.carriage.places[..., :3] + self.carriage.places[..., 3:6])

    def _mean_distances(self, tips: Floats) -> Floats:
        gaps = tips - self.wanted
        return np.asarray(self.weights @ np.sqrt(np.einsum("...i,...i", gaps, gaps)).mean(1))


class Recording:
    """The trials as Regalia plays them, and as the clips alone do."""

    def __init__(self, rig: Rig, bones: Sequence[SpringBone], engine: Engine) -> None:
        self._model, planned = rig.model, trials.plan(rig)
        weights = np.array([trial.weight for trial in planned], float)
        self._weights, own = weights / weights.sum(), {bone.node for bone in bones}
        carriers = {collider.node for collider in colliders_of(bones)}
        parents = {self._model.nodes[node].parent for node in own}
        #: For each bone's node, those of the bones above it, nearest first.
        self.above = {node: [each for each in self._model.ancestors(node) if each in own] for node in sorted(own)}
        self._simulated = trials.record(rig, planned, sorted((own | carriers) - {-1}))
        animated = trials.record(trials.unsimulated(rig), planned, sorted((own | parents) - {-1}))
        self._unswung = animated if engine.follows_keys else self._without_keys(animated)

    def _without_keys(self, animated: dict[int, Array]) -> dict[int, Array]:
        """The matrices of the bones' nodes if each keeps its rest rotation."""
        unswung: dict[int, Array] = {}
        for node, above in self.above.items():
            own, matrices = self._model.nodes[node], animated[node].copy()
            matrices[..., :3, :3] = (animated[own.parent] @ transforms.compose(0, own.rotation, own.scale))[..., :3, :3]
            if above:
                is_flat = np.abs(np.linalg.det(animated[above[0]])) < 1e-27  # A clip may shrink a joint to nothing.
                old = np.where(is_flat[..., None, None], np.eye(4), animated[above[0]])
                matrices = (unswung[above[0]] @ np.linalg.solve(old, matrices)).astype(np.float32)
            unswung[node] = matrices
        return unswung

    def of(self, bones: Sequence[SpringBone]) -> Comparison:
        """For some bones, among which are all that those hang from. Parents must come first."""
        numbers, colliders = {bone.node: number for number, bone in enumerate(bones)}, colliders_of(bones)
        wanted = np.stack([transforms.transform_points(self._simulated[bone.node], bone.tip) for bone in bones], 2)
        shapes = np.zeros((*wanted.shape[:2], len(colliders), 7))
        for number, collider in enumerate(colliders):
            shapes[:, :, number] = self._shape(collider)
        carriage = Carriage(
            np.array([numbers[above[0]] if (above := self.above[bone.node]) else -1 for bone in bones], np.int64),
            np.stack([self._places(bone) for bone in bones], 2),
            shapes,
            np.array([[each in bone.colliders for each in colliders] for bone in bones], bool),
        )
        return Comparison(carriage, wanted, self._weights)

    def _places(self, bone: SpringBone) -> Floats:
        axes, heads = self._unswung[bone.node][..., :3, :3], self._unswung[bone.node][..., :3, 3]
        return np.concatenate([heads, axes @ bone.tip, transforms.unit(axes @ (bone.hinge or (0, 0, 0)))], -1)

    def _shape(self, collider: Collider) -> Floats:
        matrices = self._simulated[collider.node]
        start, end = (transforms.transform_points(matrices, each) for each in (collider.start, collider.end))
        if collider.normal:
            end = transforms.unit(matrices[..., :3, :3] @ collider.normal)
        radius = np.full((*start.shape[:2], 1), -1.0 if collider.normal else collider.radius)
        return np.concatenate([start, end, radius], -1)
