"""The nodes, sockets and meshes that a caller's names mean."""

from functools import cached_property
from typing import NamedTuple

from regalia.assembly.tree import Tree
from regalia.definition import Location
from regalia.errors import RegaliaError, suggest
from regalia.model.mesh_names import mesh_names
from regalia.rig import MARKS, Rig


class Owners(NamedTuple):
    """What a mesh belongs to."""

    #: The attachment that brought it; "" for the body.
    attachment: str
    #: The names of all attachments and sockets that hold it.
    holders: frozenset[str]
    #: Whether it meets "rays" and "collisions".
    marks: frozenset[str]


class Names:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._model = rig, rig.model
        self._location = Location(label=rig.model.name or "the character")

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._model)

    def node(self, name: str) -> int:
        return self._tree.find(str(name), self._location)

    def nodes(self, pattern: str) -> list[int]:
        """The nodes that a name or a pattern means."""
        return self._tree.find_all(str(pattern), self._location)

    @cached_property
    def sockets(self) -> dict[str, int]:
        return {node.socket: index for index, node in enumerate(self._model.nodes) if node.socket}

    def socket(self, name: str) -> int:
        if not isinstance(name, str) or name not in self.sockets:
            raise RegaliaError(f"there is no socket {name!r}. {suggest(str(name), self.sockets)}")
        return self.sockets[name]

    @cached_property
    def owners(self) -> dict[int, Owners]:
        """An entry for each node that has a mesh, in order."""
        parts: dict[int, list[str]] = {index: [] for index, node in enumerate(self._model.nodes) if node.geometry}
        for name, nodes in self._rig.parts.items():
            for node in nodes:
                parts[node].append(name)
        owners = {}
        for node, names in parts.items():
            sockets = {self._model.nodes[above].socket for above in self._model.ancestors(node)} - {""}
            marks = frozenset().union(*(self._rig.marks.get(name, ()) for name in names)) if names else MARKS
            owners[node] = Owners(max(names, key=len, default=""), frozenset({*names, *sockets}), marks)
        return owners

    @cached_property
    def by_mesh(self) -> dict[int, str]:
        """The name that each mesh goes by."""
        return mesh_names(self._model.nodes)

    def is_holder(self, name: str) -> bool:
        """Whether a name is that of an attachment with a model, or of a socket."""
        return name in self._rig.parts or name in self.sockets

    @cached_property
    def of_meshes(self) -> list[str]:
        """Every name that can stand for meshes."""
        return [*self._rig.parts, *self.sockets, *self.by_mesh.values()]

    def morph_targets(self, target: str | int, mesh: str | None) -> list[tuple[int, int]]:
        """Each node that has a morph target of this name or number, with its number there."""
        found, known = [], []
        for index, owners in self.owners.items():
            node = self._model.nodes[index]
            if node.geometry and (mesh is None or mesh == self.by_mesh[index] or mesh in owners.holders):
                names = node.geometry.target_names
                known += names
                found += [(index, number) for number, name in enumerate(names) if target in (number, name)]
        if not found:
            where = "no mesh has" if mesh is None else f"{mesh!r} is no mesh with"
            raise RegaliaError(f"{where} the morph target {target!r}. {suggest(str(target), known)}")
        return found
