"""From the transforms of an FBX file to glTF's: metres, +Y up, and scale that is inherited as a matrix.

The roots are rotated into glTF's axes, so joints keep the axes that they were given. The unit is multiplied into each
length rather than left as a scale. So is a scale at the top of a skeleton, which only makes up for some other unit.
"""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from regalia.formats.binary import LARGEST
from regalia.formats.fbx import codes
from regalia.formats.fbx.document import Document
from regalia.formats.fbx.hierarchy import Hierarchy, Pose
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Node

#: Scales that differ by less than this fraction differ by their exporter's rounding.
_ROUNDING = 1e-5


def is_uniform(scales: Floats) -> Bools:
    return np.asarray(np.ptp(scales, axis=-1) <= _ROUNDING * np.abs(scales[..., 0]))


def with_ancestors(parents: Ints, nodes: Collection[int]) -> Bools:
    """Which nodes are among these, or have one of them below."""
    is_reached = np.zeros(len(parents) + 1, bool)
    climbing: Ints = np.array(list(nodes), np.int64)
    while climbing.size:
        is_reached[climbing] = True
        climbing = parents[climbing[climbing >= 0]]
        climbing = climbing[~is_reached[climbing]]
    return is_reached[:-1]


class Conversion:
    """A node that undoes an uneven scale of its parent would be sheared. It gets a *compensator* above it instead."""

    def __init__(
        self, document: Document, hierarchy: Hierarchy, joints: Collection[int], poses: Iterable[tuple[Ints, Pose]]
    ) -> None:
        """`poses` are those of every take, each with its nodes."""
        self._document, self._hierarchy, self._joints = document, hierarchy, joints
        self._is_compensated = ~is_uniform(hierarchy.rest.undone[0])
        for nodes, pose in poses:
            self._is_compensated[nodes] |= ~is_uniform(pose.undone).all(0)
        #: Each node's index in the model. Its compensator comes just before it.
        self.numbers = np.arange(len(hierarchy.objects)) + np.cumsum(self._is_compensated)
        #: A left-handed file is mirrored along X in the space of every node.
        self._mirror = np.array([np.linalg.det(document.axes).round(), 1, 1])
        self._to_upright = transforms.from_matrix(document.axes * self._mirror)
        #: Which nodes are joints or have one below them.
        self._is_skeletal = with_ancestors(hierarchy.parents, joints)
        #: The metres in a unit of each node's space. The last entry, which index -1 finds, is the world's.
        self._units = self._node_units()
        #: 4x4, from the file's world to the model's.
        self.to_world = np.eye(4)
        self.to_world[:3, :3] = document.axes * document.metres

    def _node_units(self) -> Floats:
        hierarchy, metres = self._hierarchy, self._document.metres
        scales = self._scales(np.arange(len(self.numbers)), hierarchy.rest)[0]
        is_unit = is_uniform(scales) & (scales[:, 0] > 1e-5) & (np.abs(scales[:, 0] - 1) > _ROUNDING)
        # Blender gives every root the scale that its own unit has in the file's.
        sizes = np.cbrt(np.abs(scales.prod(1)))
        cancels_unit = (hierarchy.parents < 0) & (np.abs(np.log(sizes * metres + 1e-30)) < abs(np.log(metres)) / 2)
        units, is_in_skeleton = [metres] * (len(scales) + 1), [False] * (len(scales) + 1)
        for node, parent in enumerate(hierarchy.parents.tolist()):
            is_in_skeleton[node] = is_in_skeleton[parent] or node in self._joints
            undoes_unit = hierarchy.inheritance[node] == codes.NOT_AT_ALL and units[parent] != metres
            if is_unit[node] and self._is_skeletal[node] and (not is_in_skeleton[parent] or undoes_unit):
                units[node] = min(max(units[parent] * float(scales[node, 0]), 1e-12), 1e12)
            else:
                units[node] = 1.0 if cancels_unit[node] else units[parent]
        return np.array(units)

    def to_node(self, node: int) -> Floats:
        """4x4, from a node's space in the file to its space in the model."""
        matrix: Floats = self._to_nodes[node]
        return matrix

    @cached_property
    def _to_nodes(self) -> Floats:
        matrices = np.tile(np.eye(4), (len(self._units), 1, 1))
        matrices[:, range(3), range(3)] = np.outer(self._units, self._mirror)
        return matrices

    def _scales(self, nodes: Ints, pose: Pose) -> Floats:
        scales = pose.scale / np.where(self._is_compensated[nodes, None], 1, pose.undone)
        self._check(nodes, scales)
        return scales

    def _check(self, nodes: Ints, values: Floats) -> None:
        if not (fine := (np.abs(values) <= LARGEST).all((0, 2))).all():
            node = self._hierarchy.objects[nodes[np.argmin(fine)]]
            raise node.record.damaged(f"the transform of {node.name!r} is absurdly large")

    def local(self, nodes: Ints, pose: Pose) -> dict[str, Floats]:
        """By glTF's name for it, each part of the transforms (times, nodes, k) of the model's nodes."""
        parents = self._hierarchy.parents[nodes]
        scale = self._scales(nodes, pose) * (self._units[parents] / self._units[nodes])[:, None]
        translation = pose.translation * (self._units[parents, None] * self._mirror)
        translation = translation * np.where(self._is_compensated[nodes, None], pose.undone, 1)
        self._check(nodes, translation)
        rotation = pose.rotation * np.append(self._mirror * self._mirror[0], 1)
        roots = np.flatnonzero(parents < 0)
        translation[:, roots] = transforms.rotate(self._to_upright, translation[:, roots])
        rotation[:, roots] = transforms.multiply(self._to_upright, rotation[:, roots])
        scale[np.abs(scale - 1) < _ROUNDING / 4] = 1
        return {"translation": translation + 0.0, "rotation": rotation + 0.0, "scale": scale}

    def compensators(self, nodes: Ints, pose: Pose) -> tuple[Ints, Floats]:
        """Which of some nodes have a compensator, as positions among them, and its scales (times, those, 3)."""
        chosen = np.flatnonzero(self._is_compensated[nodes])
        return chosen, 1 / pose.undone[:, chosen]

    def rest_nodes(self) -> list[Node]:
        """The model's nodes, with nothing on them."""
        hierarchy = self._hierarchy
        every = np.arange(len(self.numbers))
        local = (values[0].tolist() for values in self.local(every, hierarchy.rest).values())
        numbers = [*self.numbers.tolist(), -1]
        nodes: list[Node] = []
        for index, (translation, rotation, scale) in enumerate(zip(*local, strict=True)):
            name, parent = hierarchy.objects[index].name, numbers[hierarchy.parents[index]]
            if self._is_compensated[index]:
                undoing = tuple((1 / hierarchy.rest.undone[0, index]).tolist())
                nodes.append(Node(f"{name}_unscaled", parent, scale=undoing))
                parent = len(nodes) - 1
            is_joint = index in self._joints
            nodes.append(Node(name, parent, tuple(translation), tuple(rotation), tuple(scale), is_joint=is_joint))
        return nodes
