"""Which drawn triangles of a frame `check` objects to, for pictures."""

import numpy as np

from regalia.checking.clipping import is_deep
from regalia.checking.probes import Probes
from regalia.checking.surface import Surface
from regalia.maths.arrays import Floats, Ints
from regalia.offline.recording import Recording
from regalia.runtime.prototype import Prototype


class ClippedTriangles:
    """`prototype` is the character with all of its drivers, whichever solver they have."""

    def __init__(self, prototype: Prototype) -> None:
        self._surface = Surface(prototype)
        self._probes = Probes.on_every_triangle(self._surface) if len(self._surface.loose) else None
        self._shallow = prototype.rig.definition.thresholds.depth * self._surface.height

    def at(self, recording: Recording, frame: int) -> Ints:
        """(triangles, 3): those in the body, the floor, a prop or another layer, and those that a limb passes through.

        Vertices are numbered through all meshes in order.
        """
        surface, frames = self._surface, slice(frame, frame + 1)
        if not self._probes:
            return np.zeros((0, 3), int)
        positions = surface.positions(recording, frames)
        found = [
            self._probes.triangles[is_deep(kind, depths, self._shallow)[0]]
            for kind, depths in self._probes.depths(positions).items()
        ]
        pierced = surface.pierced(positions, surface.bones(recording, frames, np.vstack([surface.legs, surface.arms])))
        return np.asarray(surface.cloth.triangles[np.unique(np.concatenate([*found, pierced[pierced >= 0]]))])

    def corners(self, recording: Recording) -> Floats:
        """(triangles, 3, 3): those of the first frame, in solver space."""
        if not len(triangles := self.at(recording, 0)):
            return np.zeros((0, 3, 3))
        lift = recording.matrices[0, -1, 7] * np.array([0, 1, 0])
        return np.asarray(self._surface.positions(recording, slice(0, 1))[0, triangles] + lift)
