"""FBX's nodes and its transform model, in the file's own units and axes.

A node's matrix is T · Roff · Rp · Rpre · R · Rpost⁻¹ · Rp⁻¹ · Soff · Sp · S · Sp⁻¹, where `off` is an offset and `p` a
pivot. That is always one translation, rotation and scale. Only the way a parent's scale is inherited may need more.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from regalia.errors import MAX_PLACED
from regalia.formats.fbx import codes, rotations
from regalia.formats.fbx.document import Document, Object, numbers_of
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints

#: The properties that place a node, with their defaults.
PLACING = dict.fromkeys(
    ("Lcl Translation", "Lcl Rotation", "PreRotation", "PostRotation", "RotationOffset", "RotationPivot"), (0, 0, 0)
) | {"Lcl Scaling": (1, 1, 1), "ScalingOffset": (0, 0, 0), "ScalingPivot": (0, 0, 0)}
#: A scale that a child has to undo is kept this far from zero.
_LEAST_SCALE = 1e-6


class Pose(NamedTuple):
    """Some nodes at some times, as arrays (times, nodes, k).

    A node's matrix in its parent is translation · undone⁻¹ · rotation · scale.
    """

    translation: Floats
    rotation: Floats
    scale: Floats
    #: The scale of its parent, if the node does not inherit that as a matrix; otherwise 1.
    undone: Floats


class Hierarchy:
    """The nodes of a file, with parents first."""

    def __init__(self, document: Document) -> None:
        self.objects, parents = _depth_first(document)
        self.numbers = {each: number for number, each in enumerate(self.objects)}
        self.parents = np.array(parents, np.int64)
        #: By property, (nodes, 3).
        self.defaults = {name: numbers_of(self.objects, name, default) for name, default in PLACING.items()}
        #: Without this, a node's order of rotation and its pre- and post-rotation do not count.
        self._is_oriented = numbers_of(self.objects, "RotationActive", (0,))[:, 0] != 0
        self._is_oriented &= numbers_of(self.objects, "RotationSpaceForLimitOnly", (0,))[:, 0] == 0
        self.orders = self._choices("RotationOrder", len(rotations.ORDERS), 0) * self._is_oriented
        self.inheritance = np.where(
            self.parents < 0, codes.AS_A_MATRIX, self._choices("InheritType", 3, codes.AS_A_MATRIX)
        )
        self.rest = self.pose(np.arange(len(self.objects)), {})

    def _choices(self, name: str, count: int, default: int) -> Ints:
        values = [each.integer(name, default) for each in self.objects]
        for each, value in zip(self.objects, values, strict=True):
            if not 0 <= value < count:
                raise each.record.damaged(f"the {name} of {each.name!r} is {value}, not from 0 to {count - 1}")
        return np.array(values, np.int64)

    def pose(self, nodes: Ints, animated: Mapping[str, Floats]) -> Pose:
        """Some nodes, in rising order, given some of their properties (times, nodes, 3).

        With each node that does not inherit as a matrix, its parent must be among them.
        """
        given = {name: animated.get(name, default[None, nodes]) for name, default in self.defaults.items()}
        is_oriented = self._is_oriented[nodes, None]
        rotation = rotations.from_euler(given["Lcl Rotation"], self.orders[nodes])
        if (before := given["PreRotation"] * is_oriented).any():
            rotation = transforms.multiply(rotations.from_euler(before), rotation)
        if (after := given["PostRotation"] * is_oriented).any():
            rotation = transforms.multiply(rotation, transforms.conjugate(rotations.from_euler(after)))
        scale = given["Lcl Scaling"]
        translation = given["Lcl Translation"] + given["RotationOffset"] + given["RotationPivot"]
        if (lever := given["ScalingOffset"] + given["ScalingPivot"] * (1 - scale) - given["RotationPivot"]).any():
            translation = translation + transforms.rotate(rotation, lever)
        return Pose(translation, rotation, *self._inherited(nodes, scale))

    def _inherited(self, nodes: Ints, own: Floats) -> tuple[Floats, Floats]:
        """Each node's scale along its own axes, and the scale of its parent that it must undo first."""
        modes, parents = self.inheritance[nodes], np.searchsorted(nodes, self.parents[nodes])
        is_plain = modes == codes.AS_A_MATRIX
        # A node multiplies its scale by that of a donor. One that ignores its parent's has its parent's donor.
        donors = np.where(is_plain, -1, parents)
        is_passing = modes == codes.NOT_AT_ALL
        while (pending := np.flatnonzero(is_passing)).size:
            donors[pending], is_passing[pending] = donors[donors[pending]], is_passing[donors[pending]]
        scale = own.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            while (pending := np.flatnonzero(donors >= 0)).size:
                scale[:, pending] *= scale[:, donors[pending]]
                donors[pending] = donors[donors[pending]]
        undoing = np.flatnonzero(~is_plain)
        undone = np.ones_like(scale)
        of_parents = scale[:, parents[undoing]]
        undone[:, undoing] = np.where(np.abs(of_parents) < _LEAST_SCALE, _LEAST_SCALE, of_parents)
        scale[:, parents[undoing]] = undone[:, undoing]
        return scale, undone


def geometric_transform(node: Object) -> Floats:
    """4x4. It moves a node's mesh, and not its children."""
    return transforms.compose(
        node.numbers("GeometricTranslation", (0, 0, 0)),
        rotations.from_euler(np.array(node.numbers("GeometricRotation", (0, 0, 0)), float)),
        node.numbers("GeometricScaling", (1, 1, 1)),
    )


def _depth_first(document: Document) -> tuple[list[Object], list[int]]:
    """The nodes, and the index of each one's parent. Siblings keep the order of their connections."""
    nodes = document.all("Model")
    if len(nodes) > MAX_PLACED:
        raise document.over_limit(nodes[-1].record, "a million nodes")
    parents = {
        node: next(
            (row for row, slot in document.outputs.of(node.row) if document.kinds[row] == "Model" and not slot), -1
        )
        for node in nodes
    }
    ordered: list[Object] = []
    indices: list[int] = []
    pending = [(node, -1) for node in reversed(nodes) if parents[node] < 0]
    while pending:
        node, parent = pending.pop()
        children = [child for child in dict.fromkeys(node.sources("Model")) if parents[child] == node.row]
        pending += [(child, len(ordered)) for child in reversed(children)]
        ordered.append(node)
        indices.append(parent)
    if len(ordered) < len(nodes):
        reached = set(ordered)
        looped = next(node for node in nodes if node not in reached)
        raise looped.record.damaged(f"{looped.name!r} is its own ancestor, or lies below such a node")
    return ordered, indices
