"""The node tree of a character while it is being assembled."""

import copy
import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Protocol

import numpy as np

from regalia.definition import Location
from regalia.errors import MAX_JOINTS, MAX_PLACED, Missing, RegaliaError, suggest
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model, Node
from regalia.model.names import is_pattern, matches


class _Node(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def parent(self) -> int: ...
    @property
    def skin(self) -> object: ...


class _Transforms(Protocol):
    def __getitem__(self, node: int, /) -> Floats: ...


class NodeLookup:
    """Finds nodes by the names that a definition gives them."""

    nodes: Sequence[_Node]
    #: Node to character, in the bind pose.
    world: _Transforms
    #: The nodes of each name.
    named: Mapping[str, list[int]]
    #: The names of the joints of skins that were matched, each with the base's joint that it became.
    aliases: Mapping[str, int]
    joints: AbstractSet[int]
    #: Sockets, and all that they hold.
    held: AbstractSet[int]
    #: Whether a name may differ in case, as in a game's file.
    any_case: bool

    def transform(self, node: int) -> Floats:
        """Node to character in the bind pose; the identity for -1."""
        return self.world[node] if node >= 0 else np.eye(4)

    def inverse_transform(self, node: int, location: Location) -> Floats:
        if abs(np.linalg.det(self.transform(node))) < 1e-27:  # A scale of 1e-9 on each axis.
            raise location.error(f"{self.nodes[node].name!r} has a scale of zero in the bind pose. Use another joint.")
        return np.linalg.inv(self.transform(node))

    def _preferred(self, nodes: list[int]) -> list[int]:
        """Of nodes that fit one name: the skeleton's before a prop's, and joints before the rest."""

        def rank(node: int) -> tuple[bool, bool]:
            return node in self.held, node not in self.joints

        best = min(map(rank, nodes), default=None)
        return [node for node in nodes if rank(node) == best]

    def find(self, name: str, location: Location) -> int:
        """The node that a name means. `name#2` is the second node of that name."""
        found = self._preferred(self.named.get(name, []))
        if not found and (numbered := re.fullmatch(r"(.*)#([0-9]{1,7})", name)):
            found = self.named.get(numbered[1], [])[int(numbered[2]) - 1 : int(numbered[2])]
        if not found and self.any_case:
            found = [index for index, node in enumerate(self.nodes) if node.name.casefold() == name.casefold()]
            found = self._preferred(found)
        if self.any_case:  # A game takes the first.
            found = found[:1]
        if not found and name in self.aliases:
            return self.aliases[name]
        if not found:
            names = [self.nodes[node].name for node in sorted(self.joints)] + list(self.named)
            raise location.error(f"there is no joint {name!r}. {suggest(name, names)}", Missing)
        if len(found) > 1:
            choices = " or ".join(
                f'"{name}#{self.named[name].index(node) + 1}" ({self._whereabouts(node)})' for node in found[:8]
            )
            raise location.error(f"{len(found)} nodes are named {name!r}. Choose one: write {choices}.")
        return found[0]

    def _whereabouts(self, node: int) -> str:
        parent = self.nodes[node].parent
        position = ", ".join(f"{value:.3g}" for value in self.world[node][:3, 3].round(4) + 0.0)
        return f"{f'under {self.nodes[parent].name!r}' if parent >= 0 else 'a root'}, at {position}"

    def find_all(self, pattern: str, location: Location) -> list[int]:
        """The nodes that a name or a pattern means."""
        if pattern in self.named or not is_pattern(pattern):
            return [self.find(pattern, location)]
        found = [index for index, node in enumerate(self.nodes) if matches(node.name, pattern) and not node.skin]
        if not found:
            raise location.error(f"no joint matches {pattern!r}. {suggest(pattern, self.named)}")
        return self._preferred(found)


class Tree(NodeLookup):
    """Nodes that are only ever added to, so an index stays valid. The base's nodes come first."""

    def __init__(self, base: Model, *, any_case: bool = False) -> None:
        self.base, self.any_case = base, any_case
        self.nodes: list[Node] = list(base.nodes)
        self.world: list[Floats] = list(base.rest_world)
        self.joints: set[int] = set(base.joints)
        self.held: set[int] = set()
        #: Nodes between a joint and its socket, which undo the joint's uneven scale.
        self.helpers: set[int] = set()
        self.named: dict[str, list[int]] = {}
        self.aliases: dict[str, int] = {}
        for index in range(len(self.nodes)):
            self._register(index)

    def copy(self) -> "Tree":
        other = copy.copy(self)
        other.nodes, other.world = self.nodes.copy(), self.world.copy()
        other.joints, other.held, other.helpers = self.joints.copy(), self.held.copy(), self.helpers.copy()
        other.named = {name: nodes.copy() for name, nodes in self.named.items()}
        other.aliases = self.aliases.copy()
        return other

    def _register(self, index: int) -> None:
        node = self.nodes[index]
        self.named.setdefault(node.name, []).append(index)
        if node.socket or node.parent in self.held:
            self.held.add(index)

    def add(self, node: Node) -> int:
        if len(self.nodes) >= MAX_PLACED:
            raise RegaliaError("the character is over the limit of a million placed models.")
        local = transforms.compose(node.translation, node.rotation, node.scale)
        self.nodes.append(node)
        self.world.append(self.transform(node.parent) @ local)
        self._register(len(self.nodes) - 1)
        return len(self.nodes) - 1

    def add_joints(self, joints: Iterable[int]) -> None:
        self.joints.update(joints)
        if len(self.joints) > MAX_JOINTS:
            raise RegaliaError("the character is over the limit of 65,535 joints.")

    def free_name(self, name: str, suffix: str) -> str:
        """The name, with the suffix added as often as it takes to differ from every node's."""
        while name in self.named:
            name += suffix
        return name

    def free_prefix(self, prefix: str, ending: str) -> str:
        """The prefix, lengthened until no node has it with this ending."""
        while prefix + ending in self.named:
            prefix += "_"
        return prefix

    def model(self) -> Model:
        return dataclasses.replace(self.base, nodes=tuple(self.nodes))
