"""Which meshes of a rig are its body, and which are worn over that."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from regalia.model import Segment


class Layer(NamedTuple):
    """The meshes of the base, or of one skin attachment."""

    #: The attachment's name; "" for the base.
    name: str
    meshes: tuple[int, ...]
    #: Whether what it hides of earlier layers is cut away.
    covers: bool = False


@dataclass(frozen=True)
class Outfit:
    """Nodes are indices into the rig's model. What sockets hold is no part of it."""

    #: The base first, and then the skins in the order in which they are worn.
    layers: tuple[Layer, ...] = ()
    #: The nodes that a simulation moves directly.
    simulated: frozenset[int] = frozenset()
    #: The segments of cloths. A `Cloth` has values for each of their vertices, so those must all stay.
    cloth: tuple[Segment, ...] = field(default=(), repr=False)
    #: The nodes of the definition's `roles`.
    roles: Mapping[str, int] = field(default_factory=dict)

    @property
    def has_covers(self) -> bool:
        return any(layer.covers and layer.meshes for layer in self.layers)

    def without(self, meshes: Collection[int]) -> "Outfit":
        """The outfit with some meshes taken off."""
        layers = (
            layer._replace(meshes=tuple(mesh for mesh in layer.meshes if mesh not in meshes)) for layer in self.layers
        )
        return dataclasses.replace(self, layers=tuple(layers))
