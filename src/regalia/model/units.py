"""How large a model is, and the likely unit of one that is not in metres."""

import math

import numpy as np

from regalia.maths.arrays import Floats
from regalia.model.scene import Model

#: The sizes, in metres, between which a character is taken to be in metres.
SMALLEST, LARGEST = 0.1, 25.0
#: A skin that spans less than this fraction of its skeleton is not the whole body.
_PLACEHOLDER = 0.5


def rest_meshes(model: Model) -> list[Floats]:
    """Each mesh's vertices in the bind pose."""
    return [model.rest_vertices(index) for index, node in enumerate(model.nodes) if node.geometry]


def size_of(points: list[Floats]) -> float:
    """The longest side of the box around some sets of points."""
    every = np.concatenate([np.zeros((0, 3)), *points])
    return float(np.ptp(every, axis=0).max()) if len(every) else 0.0


def skeleton_size(model: Model) -> float:
    """The same for its nodes in the bind pose."""
    return size_of([model.rest_world[:, :3, 3]])


def body_size(model: Model) -> float:
    """A character's size. Its skeleton says how large it is where its skin is only a placeholder.

    A skin comes before rigid meshes, among which may be a backdrop.
    """
    skin, skeleton = _skin_and_skeleton(model)
    return skin if skin > _PLACEHOLDER * skeleton else max(size_of(rest_meshes(model)), skeleton)


def has_placeholder_skin(model: Model) -> bool:
    """Whether it has no skin, or one that is too small to be its body, as in a file of clips."""
    skin, skeleton = _skin_and_skeleton(model)
    return skin <= _PLACEHOLDER * skeleton


def _skin_and_skeleton(model: Model) -> tuple[float, float]:
    skins = [model.rest_vertices(index) for index, node in enumerate(model.nodes) if node.geometry and node.skin]
    return size_of(skins), size_of([model.rest_world[sorted(model.joints), :3, 3]])


def likely_unit(size: float) -> float:
    """1 for a plausible size; else the power of ten that makes it about a person's."""
    return 10.0 ** min(max(round(math.log10(1.7 / size)), -6), 6) if size > LARGEST or 0 < size < SMALLEST else 1.0


def floor_of(model: Model) -> float:
    """The height of its soles. Most characters stand at a height of 0, to within a sole's thickness."""
    meshes = rest_meshes(model)
    lowest = min((float(mesh[:, 1].min()) for mesh in meshes), default=0.0)
    return 0.0 if abs(lowest) <= 0.02 * size_of(meshes) else round(lowest, 3)
