"""The base of a character: its material, the meshes that are hidden, and its unit."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from regalia.assembly.draft import Draft
from regalia.assembly.inputs import ModelInputs
from regalia.assembly.parts import Parts
from regalia.assembly.skins import Graft
from regalia.assembly.tree import Tree
from regalia.definition import Location
from regalia.errors import suggest
from regalia.model import Model, edit
from regalia.model.mesh_names import matching_meshes, mesh_names
from regalia.model.names import matches
from regalia.rig import Rig
from regalia.rig.setup import Setup


class Named(NamedTuple):
    """What attachments are on. A mesh that is hidden keeps its node if it is among these."""

    joints: frozenset[str]
    #: Names or patterns.
    meshes: frozenset[str]


def start_draft(inputs: ModelInputs, location: Location, parts: Parts, base: Rig, named: Named) -> Draft:
    """A draft of the base alone."""
    if not inputs.inherit:
        model, setup = dataclasses.replace(base.model, attachments=(), spring_bones=()), Setup(faces=base.setup.faces)
        base = dataclasses.replace(base, model=model, setup=setup, cloths=())
    model = parts.with_material(base.model, inputs.material, location / "material", lenient=inputs.lenient)
    whole, hidden = model, _hidden_meshes(model, inputs.hide, location / "hide")
    fitting = [set(matching_meshes(model.nodes, pattern)) for pattern in named.meshes]
    needed = {mesh for found in fitting if found <= hidden for mesh in found}
    needed |= {index for index in hidden if model.nodes[index].name in named.joints}
    model, kept = _without_meshes(model, hidden, base.setup, needed)
    model = edit.scaled(model, inputs.scale)
    numbers = [-1] * len(base.model.nodes)
    for new, old in enumerate(kept, len(model.nodes) - len(kept)):  # Scaling may have put a root before them.
        numbers[old] = new
    draft = Draft(Tree(model, any_case=inputs.lenient), list(model.clips))
    for old in needed:
        own, skin = whole.nodes[old], whole.nodes[old].skin
        skin = skin and dataclasses.replace(skin, joints=tuple(numbers[joint] for joint in skin.joints))
        if not skin or min(skin.joints) >= 0:
            draft.hidden[numbers[old]] = dataclasses.replace(own, parent=model.nodes[numbers[old]].parent, skin=skin)
    draft.inherit(base, Graft(numbers, [1.0] * len(numbers), inputs.scale), "")
    draft.base_drivers, draft.base_lozenges = len(draft.drivers), len(draft.lozenges)
    draft.worn = {layer.name: layer.covers for layer in base.outfit.layers[1:]}
    for name, nodes in base.parts.items():
        draft.meshes[name] = tuple(numbers[n] for n in nodes if numbers[n] >= 0 and model.nodes[numbers[n]].geometry)
    return draft


def _hidden_meshes(model: Model, patterns: Sequence[str], location: Location) -> set[int]:
    names = {i: (node.name, node.geometry.name) for i, node in enumerate(model.nodes) if node.geometry}
    hidden: set[int] = set()
    for index, pattern in enumerate(patterns):
        # A mesh's own name counts only where no node has the name, since nodes may share a mesh.
        found = {i for i, (name, _) in names.items() if matches(name, pattern)}
        found = found or {i for i, (_, name) in names.items() if matches(name, pattern)}
        found = found or set(matching_meshes(model.nodes, pattern))
        if not found:
            hint = suggest(pattern, mesh_names(model.nodes).values())
            raise (location / index).error(f"no mesh of the base matches {pattern!r}. {hint}")
        hidden |= found
    return hidden


def _without_meshes(model: Model, hidden: set[int], setup: Setup, needed: set[int]) -> tuple[Model, list[int]]:
    """Remove some meshes, and their nodes too where nothing needs them. Also returns the nodes that are kept."""
    if not hidden:
        return model, list(range(len(model.nodes)))
    bare = edit.without_meshes(model, hidden)
    used = {
        *needed,
        *model.joints,
        *(item.node for item in setup.drivers + setup.lozenges),
        *(face.mesh for face in setup.faces),
        *(node for driver in setup.drivers for node in (driver.toward, driver.centre)),
    }
    kept = [
        i
        for i, node in enumerate(bare.nodes)
        if i not in hidden or i in used or model.children[i] or node.light or node.camera
    ]
    return edit.keeping(bare, kept), kept
