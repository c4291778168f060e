"""A finished node tree as lozenges and drivers see it: its hierarchy apart from its transforms.

Moving a socket changes one transform and leaves the hierarchy equal, so it affects only what reads that transform.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from regalia.assembly.tree import NodeLookup, Tree
from regalia.maths.arrays import Floats


class NodeTransforms:
    """Node-to-character matrices (nodes, 4, 4) in the bind pose, which are read by node and never as a whole."""

    def __init__(self, matrices: Floats) -> None:
        self._matrices = matrices

    def __getitem__(self, nodes: int | list[int]) -> Floats:
        found: Floats = self._matrices[nodes]
        return found


class NodeOutline(NamedTuple):
    """A `Node` without its transform or its data: only whether it is a socket, has a skin, and has a mesh."""

    name: str
    parent: int
    socket: bool
    skin: bool
    geometry: bool


@dataclass(frozen=True)
class Hierarchy:
    """All of a `Tree` but its transforms and meshes. Two are equal if their values are."""

    nodes: tuple[NodeOutline, ...]
    joints: frozenset[int]
    held: frozenset[int]
    helpers: frozenset[int]
    any_case: bool
    aliases: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, tree: Tree) -> "Hierarchy":
        nodes = (NodeOutline(n.name, n.parent, bool(n.socket), bool(n.skin), bool(n.geometry)) for n in tree.nodes)
        joints, held, helpers = frozenset(tree.joints), frozenset(tree.held), frozenset(tree.helpers)
        return cls(tuple(nodes), joints, held, helpers, tree.any_case, tuple(tree.aliases.items()))

    @cached_property
    def named(self) -> dict[str, list[int]]:
        named: dict[str, list[int]] = {}
        for index, node in enumerate(self.nodes):
            named.setdefault(node.name, []).append(index)
        return named

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.nodes]
        for index, node in enumerate(self.nodes):
            if node.parent >= 0:
                children[node.parent].append(index)
        return children

    @cached_property
    def chain_lengths(self) -> list[int]:
        """For each node, the number of nodes in the longest chain that starts with it."""
        lengths = [1] * len(self.nodes)
        for index, parent in self._links_upward():
            lengths[parent] = max(lengths[parent], lengths[index] + 1)
        return lengths

    @cached_property
    def skeletal(self) -> set[int]:
        """The joints, and the nodes from which a chain leads to one."""
        found = set(self.joints)
        for index, parent in self._links_upward():
            if index in found:
                found.add(parent)
        return found

    def _links_upward(self) -> list[tuple[int, int]]:
        """Each node that can continue a chain, with its parent; children first."""
        links = [(i, n.parent) for i, n in enumerate(self.nodes) if n.parent >= 0 and not n.socket and not n.skin]
        return links[::-1]

    def ancestors(self, node: int) -> list[int]:
        """A node's parent, that one's parent, and so on."""
        found = []
        while (node := self.nodes[node].parent) >= 0:
            found.append(node)
        return found


class Skeleton(NodeLookup):
    """A hierarchy with its transforms, in which nodes are found as in a `Tree`."""

    def __init__(self, hierarchy: Hierarchy, world: NodeTransforms) -> None:
        self.nodes, self.named, self.world = hierarchy.nodes, hierarchy.named, world
        self.joints, self.held, self.any_case = hierarchy.joints, hierarchy.held, hierarchy.any_case
        self.aliases = dict(hierarchy.aliases)
