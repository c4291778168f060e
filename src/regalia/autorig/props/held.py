"""What a character comes with: slots in its hands, and the things that it holds or has on its head."""

from typing import NamedTuple

import numpy as np

from regalia.autorig.props.frames import frame_of
from regalia.autorig.props.kinds import kind_in
from regalia.autorig.props.shape import Shape, area_vectors, corners_of
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model
from regalia.model.slots import is_slot_name

#: Two meshes are copies if they agree to this fraction of their size, which allows for quantized positions.
_SAME = 0.002


class Thing(NamedTuple):
    #: The node that is the whole thing, and the nodes at or below it that have meshes.
    node: int
    meshes: list[int]
    kind: str


def slot_in(model: Model, hand: int) -> int:
    """A hand's joint for props, or -1. A node whose mesh is on a child with no name is a thing, and no slot."""
    for index in model.subtree(hand)[1:]:
        node, children = model.nodes[index], [model.nodes[n] for n in model.children[index]]
        is_thing = index not in model.joints and any(child.geometry and not child.name for child in children)
        if is_slot_name(node.name) and not node.geometry and not is_thing:
            return index
    return -1


def things_on(model: Model, joint: int) -> list[Thing]:
    """The rigid things that hang from a joint. A branch that has joints of its own is a limb."""
    things = []
    for child in model.children[joint]:
        below = model.subtree(child)
        meshes = [n for n in below if model.nodes[n].geometry and not model.nodes[n].skin]
        if meshes and model.joints.isdisjoint(below):
            things.append(Thing(child, meshes, kind_in(model.nodes[child].name)))
    return things


def _landmarks(points: Floats) -> Floats:
    """Two corners of the box around some triangles' corners (n, 3), and their centroid."""
    return np.array([points.min(0), points.max(0), Shape(points.reshape(-1, 3, 3)).centroid])


def as_its_copy(model: Model, things: list[Thing], corners: Floats) -> Floats | None:
    """The rigid transform that lays a prop's triangles on those of a copy among some things, if there is one."""
    points = corners.reshape(-1, 3)
    tolerance = _SAME * np.ptp(points, axis=0).max()
    for thing in things:
        copy = corners_of(model, thing.meshes).reshape(-1, 3)
        if not area_vectors(copy.reshape(-1, 3, 3)).any():
            continue
        # An optimizer reorders triangles, but leaves them where they were in the thing's own node.
        holder = transforms.rigid(model.rest_world[thing.node])
        own = (copy - holder[:3, 3]) @ holder[:3, :3]
        if np.abs(_landmarks(own) - _landmarks(points)).max() < tolerance:
            return holder
        if len(copy) == len(points):  # A turned copy keeps their order. This is Kabsch's fit.
            left, _, right = np.linalg.svd((copy - copy.mean(0)).T @ (points - points.mean(0)))
            axes = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
            fit = frame_of(axes, copy.mean(0) - axes @ points.mean(0))
            if np.abs(transforms.transform_points(fit, points) - copy).max() < tolerance:
                return fit
    return None
