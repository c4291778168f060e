"""Follow-through. An animator's keys have a chain's weight and swing in them, so the simulation adds only its lag."""

import copy
import math

import numpy as np

from regalia.kernels.cloth.sheet import Sheet
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model
from regalia.model.keyed import FOLLOW_THROUGH, animated_nodes
from regalia.offline.mesh.links import Links

#: In radians a second, and as a fraction of the critical damping: it overshoots once, for about a fifth of a second.
_FREQUENCY, _DAMPING = 2 * math.pi * 2.5, 0.5
#: On a short chain the lag is also no more than this fraction of the distance from its root, which is a swing of 11°.
_SWING = 0.2


class Following:
    """`height` is the character's."""

    def __init__(self, model: Model, links: Links, height: float) -> None:
        self._model, self._links, self._furthest = model, links, FOLLOW_THROUGH * height
        self._animated = animated_nodes(model, set(links.nodes.tolist()))

    def in_clip(self, sheet: Sheet, clip: int) -> tuple[Sheet, Floats]:
        """The sheet for a clip, and how far each particle may end up from its guide, whatever it meets."""
        links, limits = self._links, np.full(len(sheet.particles), np.inf)
        keyed = [track.node for track in self._model.clips[clip].tracks if track.node in self._animated]
        if not keyed:
            return sheet, limits
        follows = np.isin(links.garments, links.garments[np.isin(links.nodes, keyed)])
        sheet, tips = copy.deepcopy(sheet), links.tips[follows]
        own = links.tips[follows & np.array([driver.reach is None for driver in links.drivers])]
        particles = sheet.particles
        levers = transforms.length(links.rest[own] - links.rest[particles["root"][own]])
        limits[own] = np.minimum(self._furthest, _SWING * levers)
        particles["reach"] = np.minimum(particles["reach"], limits)
        particles["gravity"][tips] = particles["drag"][tips] = 0
        particles["hold"][tips] = np.maximum(particles["hold"][tips], _FREQUENCY**2)
        particles["damping"][tips] = np.maximum(particles["damping"][tips], 2 * _DAMPING * _FREQUENCY)
        return sheet, limits
