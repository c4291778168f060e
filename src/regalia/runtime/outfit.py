"""The meshes that a crowd shows, with those that were swapped into its sockets while it ran."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regalia.errors import RegaliaError, suggest
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.runtime.engine import Engine
from regalia.runtime.state import NEXT, NOW, Crowd

if TYPE_CHECKING:
    from regalia.runtime.instance import Instance


class Guest(NamedTuple):
    """A model that was put into a socket at run time. It has an instance of its own."""

    instance: "Instance"
    marks: frozenset[str]

    @property
    def follows(self) -> bool:
        """Whether its instance goes where the socket does, to feel that. Any other stays at the origin."""
        return bool(self.instance._engine.setup.drivers)


class Piece(NamedTuple):
    """One mesh node, with the pose that it is in."""

    engine: Engine
    node: int
    #: The attachment that brought it; "" for the body.
    attachment: str
    #: The names of all attachments and sockets that hold it.
    holders: frozenset[str]
    #: Whether it meets "rays" and "collisions".
    marks: frozenset[str]
    weights: Array
    worlds: Array
    places: Array

    @property
    def name(self) -> str:
        return self.engine.model.nodes[self.node].name

    def deformed(self, *, normals: bool) -> tuple[Array, Array]:
        return self.engine.deform(self.node, self.weights, self.worlds, self.places, normals=normals)


def matrices(crowd: Crowd, nodes: list[int], when: int = NOW) -> Floats:
    """(instances, nodes, 4, 4), node to world."""
    worlds = crowd.worlds[when][:, nodes]
    return np.asarray(crowd.places[when].reshape(-1, 1, 4, 4) @ worlds.reshape(len(worlds), -1, 4, 4))


class Outfit:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        #: By socket: what stands in for its own model; None where that was taken off.
        self.guests: dict[str, Guest | None] = {}
        self.hidden: set[str] = set()

    def socket(self, name: str) -> int:
        if not isinstance(name, str) or name not in self._engine.sockets:
            raise RegaliaError(f"there is no socket {name!r}. {suggest(str(name), self._engine.sockets)}")
        return self._engine.sockets[name]

    def is_holder(self, name: str) -> bool:
        """Whether a name means an attachment or a socket. Any other must be that of a mesh node."""
        engines = [self._engine, *(guest.instance._engine for _, guest in self._present())]
        if isinstance(name, str) and any(name in engine.rig.parts or name in engine.sockets for engine in engines):
            return True
        if not any(name in engine.mesh_names for engine in engines):
            names = [each for engine in engines for each in engine.mesh_names]
            raise RegaliaError(f"there is no attachment, socket or mesh named {name!r}. {suggest(str(name), names)}")
        return False

    def _present(self) -> list[tuple[str, Guest]]:
        return [(socket, guest) for socket, guest in self.guests.items() if guest]

    def followers(self) -> dict[str, "Instance"]:
        return {socket: guest.instance for socket, guest in self._present() if guest.follows}

    def lead(self, crowd: Crowd, coasted: Floats | None = None) -> Iterator["Instance"]:
        """Send each follower to where its socket now is, in the same air, and yield it.

        `coasted` (instances, 3) is how far the crowd is taken to have come in a step that follows a teleport.
        """
        host = crowd.players
        for socket, follower in self.followers().items():
            frames, own = matrices(crowd, [self.socket(socket)])[:, 0], follower._crowd.players
            turn = transforms.from_matrix(transforms.orientation(frames))
            own["position"] -= 0 if coasted is None else coasted[:, None]
            follower.move(frames[:, :3, 3], turn)
            into_own = transforms.multiply(transforms.conjugate(turn), host["rotation"][:, NEXT])
            own["wind"], own["travel"] = host["wind"], transforms.rotate(into_own, host["travel"])
            yield follower

    def pieces(self, crowd: Crowd, when: int = NOW) -> Iterator[Piece]:
        engine, nodes = self._engine, self._engine.model.nodes
        gone = self.hidden | self.guests.keys()
        meshes = self.hidden - engine.rig.parts.keys() - engine.sockets.keys()
        pose = crowd.weights[when], crowd.worlds[when], crowd.places[when]
        for node, (attachment, holders, marks) in engine.belongings.items():
            if gone.isdisjoint(holders) and nodes[node].name not in meshes:
                yield Piece(engine, node, attachment, holders, marks, *pose)
        for socket, guest in self._present():
            above = {nodes[node].socket for node in engine.model.ancestors(self.socket(socket))} - {""}
            if socket in self.hidden or not gone.isdisjoint(above):
                continue
            frames = matrices(crowd, [self.socket(socket)], when)[:, 0]
            rest = frames @ np.linalg.inv(transforms.rigid(frames)) if guest.follows else frames
            for piece in guest.instance._pieces(None, when if guest.follows else NOW):
                if self.hidden.isdisjoint(piece.holders) and piece.name not in meshes:
                    places = (rest @ piece.places.reshape(-1, 4, 4)).reshape(-1, 16)
                    holders = piece.holders | above | {socket}
                    yield piece._replace(attachment=socket, holders=holders, marks=guest.marks, places=places)
