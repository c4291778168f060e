"""The result of assembly."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

from regalia.definition import Definition
from regalia.model import Model
from regalia.rig.cloth import Cloth
from regalia.rig.outfit import Outfit
from regalia.rig.schedule import Schedule, schedule
from regalia.rig.setup import Setup

#: The keys that say which queries an attachment meets. The body meets all.
MARKS = frozenset({"rays", "collisions"})


@dataclass(frozen=True, eq=False)
class Rig:
    """One model that holds every part, and the simulations that act on its nodes."""

    model: Model
    definition: Definition
    setup: Setup = field(default_factory=Setup)
    #: The mesh nodes that each attachment brought.
    parts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    #: For each skin and clip file, its joints that matched one of another name: theirs to the base's.
    loose_matches: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: For each attachment with a model, which of `MARKS` it has.
    marks: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: The nodes of the definition's `roles`.
    roles: Mapping[str, int] = field(default_factory=dict)
    #: For each socket of the definition, its joint and its own node.
    sockets: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    #: Each cloth that still has a mesh: those of the base and the parts too, whether simulated or not.
    cloths: tuple[Cloth, ...] = ()
    #: The meshes of the body and of each skin.
    outfit: Outfit = field(default_factory=Outfit)
    #: The model before what its skins cover was cut away, if any of them covers.
    uncut: Model | None = None
    #: The order in which the set-up runs. A part of another rig has none.
    schedule: Schedule = field(default_factory=Schedule)

    @property
    def mesh_drivers(self) -> list[int]:
        """The indices of the drivers that a bake leaves to the mesh solver."""
        drivers = enumerate(self.setup.drivers)
        return [index for index, each in drivers if each.fabric and (each.solver or self.definition.solver) == "mesh"]


def scheduled(rig: Rig) -> Rig:
    """The rig with its schedule. Attachments that wait for each other are an error."""
    setup, order = schedule(rig.model.parents.tolist(), rig.setup)
    return dataclasses.replace(rig, setup=setup, schedule=order)
