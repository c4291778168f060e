"""Faults that a character has before it is simulated: in its clips' own keys, or in its meshes' own weights.

They are still reported, but as warnings, since no value of the simulation would mend them.
"""

import dataclasses
from functools import cached_property

import numpy as np

from regalia.checking.clipping import STRETCH_QUANTILE, measure_clipping
from regalia.checking.clipping_findings import clipping_findings
from regalia.checking.diagnostics import Finding
from regalia.checking.probes import Probes
from regalia.definition import Thresholds
from regalia.maths import transforms
from regalia.model.keyed import animated_nodes
from regalia.offline.recording import Recording, record
from regalia.rig import Cloth
from regalia.runtime.prototype import Prototype

_KEYS = "The clip does this with no simulation too, which keeps to it. Mend it in the clip."
_WEIGHTS = "The mesh's own weights do this too, as the limbs part. Model it wider, or shorter."


class Inherited:
    """`prototype` is the character with all of its drivers."""

    def __init__(self, prototype: Prototype, probes: Probes, allowed: Thresholds) -> None:
        self._prototype, self._probes, self._allowed = prototype, probes, allowed
        drivers = prototype.setup.drivers
        animated = animated_nodes(prototype.model, {driver.node for driver in drivers})
        #: The attachments that keep to the animation: those that it keys, and those that avoid nothing, such as flesh.
        self._keyed = {each.attachment for each in drivers if each.node in animated or each.response == "none"}
        self._cloths = {cloth.attachment: cloth for cloth in prototype.rig.cloths}

    @cached_property
    def _unsimulated(self) -> Prototype:
        whole = self._prototype
        return whole.playing(whole.model, whole.setup.without(range(len(whole.setup.drivers))))

    def marked(self, findings: list[Finding], recording: Recording) -> list[Finding]:
        """A clip's findings about the drawn triangles, with those that are inherited as warnings."""
        errors, remedies = [each for each in findings if each.severity == "error"], {}
        if of_keyed := [each for each in errors if each.attachment in self._keyed]:
            bare = record(self._unsimulated, recording.clip, recording.times, loop=bool(recording.period))
            clipping = measure_clipping(self._probes, bare, self._allowed.depth)
            theirs = {(each.kind, each.attachment) for each in clipping_findings("", clipping, self._allowed)}
            remedies = {each: _KEYS for each in of_keyed if (each.kind, each.attachment) in theirs}
        for each in errors:
            cloth = self._cloths.get(each.attachment or "")
            if (
                each.kind == "stretch"
                and cloth
                and self._first_stretch(cloth, recording, each.time or 0) > self._allowed.stretch
            ):
                remedies[each] = _WEIGHTS
        return [
            dataclasses.replace(each, severity="warning", remedy=remedies[each]) if each in remedies else each
            for each in findings
        ]

    def _first_stretch(self, cloth: Cloth, recording: Recording, time: float) -> float:
        """How much a cloth's edges would grow at some time, under the weights that it came with."""
        model, frame = self._prototype.model, int(np.abs(recording.times - time).argmin())
        rest, triangles = cloth.rest_surface(model)
        from_rest = recording.matrices[frame, :-1].reshape(-1, 4, 4) @ np.linalg.pinv(model.rest_world)
        moved = transforms.transform_points(from_rest[cloth.first_joints], rest[:, None])
        posed = (moved * cloth.first_weights[..., None]).sum(1)
        before, after = (transforms.length(each[triangles] - each[np.roll(triangles, 1, 1)]) for each in (rest, posed))
        scale = np.cbrt(abs(np.linalg.det(from_rest[cloth.anchor])))
        return float(np.quantile(after / (scale * before).clip(1e-12), STRETCH_QUANTILE)) - 1
