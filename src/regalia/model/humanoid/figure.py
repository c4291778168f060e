"""A rig as the search for roles sees it: a tree of joints, with their names, places and shares of the skin."""

import copy
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model.humanoid.bind_pose import bound_world
from regalia.model.humanoid.hints import hint
from regalia.model.influences import heaviest_joints, owned_vertices
from regalia.model.scene import Model


class Figure:
    """The nodes of a model that could be parts of a body. Whatever is costly is worked out on first use."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.hints = [hint(node.name) for node in model.nodes]
        #: Each node's parent, for all but skinned meshes and what sockets hold. Parents come before their children.
        self.parents: dict[int, int] = {}
        for index, node in enumerate(model.nodes):
            if not node.socket and not node.skin and (node.parent < 0 or node.parent in self.parents):
                self.parents[index] = node.parent

    def with_parents(self, parents: dict[int, int]) -> "Figure":
        """Some of the same nodes in another tree. What does not depend on the tree is not worked out again."""
        other = copy.copy(self)
        other.parents = parents
        for name in ("children", "moves_skin"):
            vars(other).pop(name, None)
        return other

    def in_pose(self, world: Floats) -> "Figure":
        """The same figure with its nodes at these matrices (nodes, 4, 4)."""
        other = copy.copy(self)
        other.bound, other.places = world, world[:, :3, 3]
        return other

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """The children of each node, and under -1 the roots."""
        children: dict[int, list[int]] = {node: [] for node in range(-1, len(self.model.nodes))}
        for node, parent in self.parents.items():
            children[parent].append(node)
        return children

    def ancestors(self, node: int) -> list[int]:
        """A node's parent, its parent in turn, and so on."""
        found = []
        while (node := self.parents.get(node, -1)) >= 0:
            found.append(node)
        return found

    def below(self, node: int) -> list[int]:
        """All that hangs from a node, depth first."""
        found, pending = [], [node]
        while pending:
            found.append(pending.pop())
            pending += reversed(self.children[found[-1]])
        return found[1:]

    def path(self, top: int, node: int) -> list[int]:
        """From just below `top` down to a node; nothing if it does not hang from there."""
        line = [*reversed(self.ancestors(node)), node]
        return line[line.index(top) + 1 :] if top in line else []

    def fork(self, nodes: Iterable[int]) -> int:
        """The nearest node that all of these hang from, or -1."""
        first, *others = map(self.ancestors, nodes)
        return next((node for node in first if all(node in line for line in others)), -1)

    def is_joint(self, node: int) -> bool:
        """Whether a node is more than a marker or a mesh at the end of a bone. In a file of clips, all are."""
        return node in self.model.joints or not self.model.joints or bool(self.children[node])

    def bending(self, nodes: Iterable[int]) -> list[int]:
        """Those of some nodes that could bend a part of the body: joints whose names do not call them markers."""
        return [node for node in nodes if self.is_joint(node) and not self.hints[node].is_marker]

    @cached_property
    def places(self) -> Floats:
        """(nodes, 3): where each node is, in the model's space, in the pose of `bound`."""
        return self.bound[:, :3, 3]

    @cached_property
    def bound(self) -> Floats:
        """(nodes, 4, 4), node to model, as the joints were when the skin was bound. That undoes a saved pose."""
        return bound_world(self.model)

    @cached_property
    def owned(self) -> Ints:
        """(nodes,): how many vertices each node moves most. A rigid mesh counts for the node that it hangs from.

        With no mesh at all, each joint that Rigify calls deforming has one.
        """
        counts = np.zeros(len(self.model.nodes), int)
        for index, node in enumerate(self.model.nodes):
            if node.geometry and node.skin:
                counts += np.bincount(heaviest_joints(self.model, index), minlength=len(counts))
            elif node.geometry and index in self.parents:
                owner = index if self.is_joint(index) or node.parent < 0 else node.parent
                counts[owner] += node.geometry.levels[0].vertex_count
        return counts if counts.any() else np.array([node.name.startswith("DEF-") for node in self.model.nodes], int)

    @cached_property
    def moves_skin(self) -> Bools:
        """(nodes,): whether a node or anything below it owns vertices."""
        moves = [*(self.owned > 0).tolist(), False]
        for node, parent in reversed(self.parents.items()):
            moves[parent] |= moves[node]
        return np.array(moves[:-1], bool)

    def skin_of(self, joint: int) -> Floats:
        """(vertices, 3): the vertices that a joint moves most, from that joint, along the model's axes."""
        return np.asarray(owned_vertices(self.model, self.bound, [joint])[0] - self.places[joint])
