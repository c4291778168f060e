"""The meshes that a crowd shows, with the models that were put into its sockets while it ran."""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

from regalia.errors import RegaliaError, suggest
from regalia.kernels.state import CURRENT, NEXT
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.runtime import steering
from regalia.runtime.crowd import Crowd
from regalia.runtime.names import Owners
from regalia.runtime.prototype import Prototype


class AttachedModel(NamedTuple):
    """A model that was put into a socket at run time. It has a crowd of its own."""

    crowd: Crowd
    marks: frozenset[str]

    @property
    def follows(self) -> bool:
        """Whether its crowd goes where the socket does, for its simulation to feel that. Any other stays put."""
        return bool(self.crowd.prototype.setup.drivers)


class PosedMesh(NamedTuple):
    """One mesh node, with the results of `step` for each instance."""

    prototype: Prototype
    node: int
    owners: Owners
    morph_weights: Array
    matrices: Array
    origins: Array

    @property
    def name(self) -> str:
        return self.prototype.names.by_mesh[self.node]

    def skinned(self, *, normals: bool) -> tuple[Array, Array]:
        return self.prototype.meshes.skinned(
            self.node, self.morph_weights, self.matrices, self.origins, normals=normals
        )


def _own_meshes(crowd: Crowd, when: int, holders: Set[str], names: Set[str]) -> Iterator[PosedMesh]:
    """Less those that have some holders or names."""
    if not crowd.is_posed:
        crowd.pose()
    results = crowd.results(when)
    owners, by_mesh = crowd.prototype.names.owners, crowd.prototype.names.by_mesh
    hidden = {node for node, own in owners.items() if not holders.isdisjoint(own.holders) or by_mesh[node] in names}
    prototype = crowd.prototype.without(hidden)
    return (PosedMesh(prototype, node, own, *results) for node, own in owners.items() if node not in hidden)


class AttachedModels:
    def __init__(self, host: Crowd) -> None:
        self._host, self._names = host, host.prototype.names
        #: By socket: what stands in for its own model; None where that was taken off.
        self.by_socket: dict[str, AttachedModel | None] = {}
        self.hidden: set[str] = set()
        #: By name: what was hidden when its meshes were last asked for, and those meshes.
        self._found: dict[str | None, tuple[frozenset[str], list[PosedMesh]]] = {}

    def is_holder(self, name: str) -> bool:
        """Whether a name means an attachment or a socket. Any other must be that of a mesh node."""
        every = [self._names, *(attached.crowd.prototype.names for _, attached in self._present())]
        if isinstance(name, str) and any(names.is_holder(name) for names in every):
            return True
        if not any(name in names.of_meshes for names in every):
            known = [each for names in every for each in names.of_meshes]
            raise RegaliaError(f"there is no attachment, socket or mesh named {name!r}. {suggest(str(name), known)}")
        return False

    def _present(self) -> list[tuple[str, AttachedModel]]:
        return [(socket, attached) for socket, attached in self.by_socket.items() if attached]

    def followers(self) -> dict[str, Crowd]:
        return {socket: attached.crowd for socket, attached in self._present() if attached.follows}

    def lead(self, coasted: Floats | None = None) -> Iterator[Crowd]:
        """Send each follower to where its socket now is, in the same air, and yield it.

        `coasted` (instances, 3) is how far the host is taken to have come in a step that follows a teleport.
        """
        host = self._host.states.root
        for socket, follower in self.followers().items():
            socket_to_world, own = self._host.node_to_world([self._names.socket(socket)])[:, 0], follower.states.root
            rotation = transforms.from_matrix(transforms.orientation(socket_to_world))
            before = own.copy() if follower.is_posed and not follower.has_begun else None
            own["position"] -= 0 if coasted is None else coasted[:, None]
            everyone = np.arange(len(own))
            steering.move(own, everyone, steering.placement(own, everyone, socket_to_world[:, :3, 3], rotation))
            host_to_own = transforms.multiply(transforms.conjugate(rotation), host["rotation"][:, NEXT])
            own["wind"], own["travel"] = host["wind"], transforms.rotate(host_to_own, host["travel"])
            follower.changed(slice(None) if before is None else np.flatnonzero(before != own))
            yield follower

    def meshes(self, name: str | None, when: int) -> Sequence[PosedMesh]:
        """Those that are shown of an attachment, a socket or a mesh node; all of them for None. The host is posed."""
        # With nothing attached they only refer to the host's own memory, so they stay true from step to step.
        is_lasting = when == CURRENT and not self.by_socket and (name is None or isinstance(name, str))
        if is_lasting and name in self._found and self._found[name][0] == self.hidden:
            return self._found[name][1]
        found = list(self._shown(when))
        if name is not None and self.is_holder(name):
            found = [mesh for mesh in found if name in mesh.owners.holders]
        elif name is not None:
            found = [mesh for mesh in found if name == mesh.name]
        if is_lasting:
            self._found[name] = frozenset(self.hidden), found
        return found

    def _shown(self, when: int) -> Iterator[PosedMesh]:
        """The host's come first."""
        model = self._host.prototype.model
        gone = self.hidden | self.by_socket.keys()
        hidden_meshes = {name for name in self.hidden if not self._names.is_holder(name)}
        yield from _own_meshes(self._host, when, gone, hidden_meshes)
        for socket, attached in self._present():
            node = self._names.socket(socket)
            above = {model.nodes[each].socket for each in model.ancestors(node)} - {""}
            if socket in self.hidden or not gone.isdisjoint(above):
                continue
            to_world = self._host.node_to_world([node], when)[:, 0]
            if attached.follows:  # It is at the socket already, but for the socket's scale.
                to_world = to_world @ np.linalg.inv(transforms.rigid(to_world))
            for mesh in _own_meshes(attached.crowd, when if attached.follows else CURRENT, self.hidden, hidden_meshes):
                origins = (to_world @ mesh.origins.reshape(-1, 4, 4)).reshape(-1, 16)
                owners = Owners(socket, mesh.owners.holders | above | {socket}, attached.marks)
                yield mesh._replace(owners=owners, origins=origins)
