"""Lozenges as capsules, spheres and planes, since spring bones know no boxes."""

import math

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model
from regalia.model.spring_bones import Collider, Vector
from regalia.rig.setup import Lozenge

#: A box with a face this many metres from its middle to its edges is a wall or a floor.
_ENDLESS = 10.0
#: The most capsules that lie side by side in one box.
_MOST_ABREAST = 4
#: Capsules lie at most this many radii apart, which leaves grooves of 13% of the radius.
_SPACING = 1.0
#: A box needs no second capsule while one leaves less than this fraction of its radius uncovered on each side.
_NEGLIGIBLE = 0.15
#: The capsules in a box's edges are rounder than the box by this fraction of its least half-extent.
_EDGE = 0.3


def as_colliders(lozenge: Lozenge, model: Model, outside: Floats, tolerance: float) -> tuple[Collider, ...]:
    """Shapes that fill a lozenge. A wall faces the point `outside`, which is in the model's space.

    A box is filled by capsules as thick as itself, which run along its longest axis and lie abreast along the next.
    Four thinner ones fill its long edges, if those would else stand out by more than `tolerance` metres.
    """
    node_to_model = model.rest_world[lozenge.node] if lozenge.node >= 0 else np.eye(4)
    to_model = transforms.rigid(node_to_model @ lozenge.lozenge_to_node)
    to_node = np.linalg.pinv(node_to_model) @ to_model
    order = np.argsort(lozenge.size, kind="stable")
    (thin, wide, long), (through, across, along) = lozenge.size[order].tolist(), np.eye(3)[order]
    radius = thin + lozenge.radius

    def in_node(point: Floats) -> Vector:
        return tuple(transforms.transform_points(to_node, point).tolist())

    if wide >= _ENDLESS:
        normal = through * math.copysign(1, (outside - to_model[:3, 3]) @ to_model[:3, :3] @ through)
        face, facing = in_node(normal * radius), transforms.unit(normal @ np.linalg.pinv(to_node[:3, :3]))
        return (Collider(lozenge.name, lozenge.node, face, face, normal=tuple(facing.tolist())),)
    half_width, half_length = wide - thin, along * (long - thin)
    count = min(math.ceil(2 * half_width / max(_SPACING * radius, 1e-6)) + 1, _MOST_ABREAST)
    offsets = np.linspace(-half_width, half_width, count) if half_width > _NEGLIGIBLE * radius else np.zeros(1)
    if len(offsets) == _MOST_ABREAST:  # A plate: thicker capsules are better than gaps between them.
        radius = max(radius, float(offsets[1] - offsets[0]) / 2)
    capsules = [(across * offset, half_length, radius) for offset in offsets]
    if (math.sqrt(2) - 1) * thin > tolerance:  # That is how far the box's edges stand out of a capsule.
        inset = _EDGE * thin
        corners = (across * (wide - inset) * a + through * (thin - inset) * b for a in (-1, 1) for b in (-1, 1))
        capsules += [(corner, along * (long - inset), lozenge.radius + inset) for corner in corners]
    names = [f"{lozenge.name}_{number + 1}" for number in range(len(capsules))] if capsules[1:] else [lozenge.name]
    return tuple(
        Collider(name, lozenge.node, in_node(middle - half), in_node(middle + half), thickness)
        for name, (middle, half, thickness) in zip(names, capsules, strict=True)
    )
