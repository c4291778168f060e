"""The last stage of assembly: cutting away what the skins cover."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from regalia.assembly.draft import Draft
from regalia.assembly.stages import Runner
from regalia.model import Model, edit
from regalia.rig import Rig
from regalia.rig.outfit import Layer, Outfit
from regalia.rig.setup import Driver

if TYPE_CHECKING:
    from regalia.fitting.covering import Cuts


def outfit_of(draft: Draft, drivers: Sequence[Driver]) -> Outfit:
    """The layers of a draft. A skin within a skin is a layer of its own, after the one that brought it."""
    nodes, held = draft.tree.nodes, draft.tree.held
    owners = dict.fromkeys((index for index, node in enumerate(nodes) if node.geometry and index not in held), "")
    for name in draft.worn:
        owners |= dict.fromkeys((mesh for mesh in draft.meshes.get(name, ()) if mesh in owners), name)
    layers = (
        Layer(name, tuple(mesh for mesh, owner in owners.items() if owner == name), covers)
        for name, covers in {"": False, **draft.worn}.items()
    )
    return Outfit(
        tuple(layers),
        frozenset(driver.node for driver in drivers if driver.node < len(nodes) and driver.node not in held),
        tuple(segment for cloth in draft.cloths for own in cloth.segments for segment in own),
        draft.roles,
    )


def covered(rig: Rig, dressed: Draft | Model, run: Runner) -> Rig:
    """The rig less what its skins cover. `dressed` has its body and skins, and need not have its sockets."""
    if not rig.outfit.has_covers:
        return rig
    cuts = run("", _cuts, dressed, rig.outfit)
    cloths = (
        dataclasses.replace(cloth, segments=tuple(tuple(cuts.cloth.get(s, s) for s in own) for own in cloth.segments))
        for cloth in rig.cloths
    )
    model = edit.with_geometry_at(rig.model, cuts.geometries)
    return dataclasses.replace(rig, model=model, cloths=tuple(cloths), uncut=rig.model)


def _cuts(dressed: Draft | Model, outfit: Outfit) -> "Cuts":
    from regalia.fitting.covering import cover  # Only this needs compiled code.

    if isinstance(dressed, Draft):
        dressed = dataclasses.replace(dressed.tree.model(), clips=tuple(dressed.clips))
    return cover(dressed, outfit)
