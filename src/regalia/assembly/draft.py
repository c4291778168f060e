"""A rig while its parts are being added."""

import contextlib
import copy
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from regalia.assembly.cloth import ClothRows
from regalia.assembly.inputs import ModelInputs, SocketInputs
from regalia.assembly.parts import Parts, vacated
from regalia.assembly.skins import Graft
from regalia.assembly.tree import Tree
from regalia.definition import Location, SkinAttachment
from regalia.errors import counted, suggest
from regalia.model import Clip, Model, Node
from regalia.model.mesh_names import mesh_names, meshes_named
from regalia.model.morphs import MorphSource
from regalia.rig import MARKS, Cloth, Rig
from regalia.rig.setup import Driver, Face, Lozenge, Row


@dataclass(eq=False)
class Draft:
    """A stage changes only a draft that it has made, or its own `copy` of one. Most fields become the `Rig`'s."""

    tree: Tree
    clips: list[Clip]
    #: The simulations that the base and the parts bring. The definition's own are made last, by `make_setup`.
    drivers: list[Driver] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    lozenges: list[Lozenge] = field(default_factory=list)
    #: How many of those drivers and lozenges are the base's.
    base_drivers: int = 0
    base_lozenges: int = 0
    faces: list[Face] = field(default_factory=list)
    cloths: list[Cloth] = field(default_factory=list)
    #: For each of the definition's own cloths.
    cloth_rows: dict[str, ClothRows] = field(default_factory=dict)
    #: The nodes whose meshes are hidden, as they would be if shown; and those of them that each attachment brought.
    hidden: dict[int, Node] = field(default_factory=dict)
    hidden_meshes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    #: The mesh nodes that each attachment brought.
    meshes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    #: The skins in order, those within the base and other skins too; and whether each covers.
    worn: dict[str, bool] = field(default_factory=dict)
    #: For each mesh with transferred weights, the body's morph target that each of its own follows.
    morph_sources: dict[int, list[MorphSource | None]] = field(default_factory=dict)
    marks: dict[str, frozenset[str]] = field(default_factory=dict)
    sockets: dict[str, tuple[int, int]] = field(default_factory=dict)
    roles: dict[str, int] = field(default_factory=dict)
    loose_matches: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The models of the parts that state a licence.
    licensed: list[Model] = field(default_factory=list)
    #: What could not be carried over, as phrases for one warning.
    left_out: list[str] = field(default_factory=list)

    def copy(self) -> "Draft":
        other = copy.copy(self)
        vars(other).update(
            {key: held.copy() for key, held in vars(self).items() if isinstance(held, list | dict | Tree)}
        )
        return other

    def find_meshes(self, pattern: str | Sequence[str] | None, location: Location) -> list[int]:
        """The mesh nodes that fit a pattern, or else those of the attachments that do; for None, all but props."""
        nodes = self.tree.nodes
        if pattern is None:
            return [index for index, node in enumerate(nodes) if node.geometry and index not in self.tree.held]
        if not isinstance(pattern, str):
            each = (self.find_meshes(own, location / index) for index, own in enumerate(pattern))
            return list(dict.fromkeys(itertools.chain(*each)))
        shown = {name: own or self.hidden_meshes.get(name, ()) for name, own in self.meshes.items()}
        found = meshes_named(nodes, self.meshes, pattern) or meshes_named(nodes, shown, pattern)
        if not found:
            known = [*mesh_names(nodes).values(), *(name for name, own in self.meshes.items() if own)]
            raise location.error(f"no mesh matches {pattern!r}. {suggest(pattern, known)}")
        return found

    @contextlib.contextmanager
    def showing(self, patterns: Iterable[str]) -> Iterator[None]:
        """Bring back for a while the hidden meshes of those patterns that fit no other.

        So a cloth or a face socket on a hidden mesh still makes its joints, which other attachments may name.
        """
        nodes = self.tree.nodes
        every = [self.hidden.get(index, node) for index, node in enumerate(nodes)] if self.hidden else []
        lacking = [pattern for pattern in patterns if every and not meshes_named(nodes, self.meshes, pattern)]
        wanted = {mesh for pattern in lacking for mesh in meshes_named(every, self.hidden_meshes, pattern)}
        for mesh in wanted:
            nodes[mesh] = self.hidden[mesh]
        try:
            yield
        finally:
            self.hide(wanted)

    def hide(self, indices: Iterable[int]) -> None:
        nodes = self.tree.nodes
        for index in indices:
            self.hidden |= {index: nodes[index]} if nodes[index].geometry else {}
            nodes[index] = nodes[index].without_geometry()

    def read_part(
        self,
        inputs: ModelInputs,
        parts: Parts,
        attachment: SkinAttachment | SocketInputs,
        reference: str | Path,
        location: Location,
    ) -> Rig:
        """An attachment's model, with its `material` applied and the sockets in `bind` emptied."""
        prefix = "" if isinstance(attachment, SkinAttachment) else f"{attachment.name}/"
        part = vacated(parts.read(reference, location / "model", inputs.values), inputs.bind, prefix)
        if part.model.clips and reference != inputs.base and reference not in inputs.clips:
            self.left_out.append(f"{counted(len(part.model.clips), 'clip')} of the part {attachment.name!r}")
        model = parts.with_material(part.model, attachment.material, location / "material", lenient=inputs.lenient)
        if model.avatar and (features := model.avatar.features) and reference != inputs.base:
            self.left_out.append(f"the {', '.join(features)} of the part {attachment.name!r}")
        self.licensed += [model] if model.licence or model.part_licences else []
        return dataclasses.replace(part, model=model)

    def register_part(self, attachment: SkinAttachment | SocketInputs, part: Rig, graft: Graft, first: int) -> None:
        """Finish a part whose nodes have been added to the tree, from index `first` on."""
        nodes, base = self.tree.nodes, self.tree.base
        if variants := [name for name in part.model.variants if name not in base.variants]:
            self.tree.base = dataclasses.replace(base, variants=(*base.variants, *variants))
        if attachment.hidden:
            nodes[first:] = [dataclasses.replace(node, light=None) for node in nodes[first:]]
            self.hide(range(first, len(nodes)))
            self.hidden_meshes[attachment.name] = tuple(mesh for mesh in self.hidden if mesh >= first)
        self.meshes[attachment.name] = tuple(i for i in range(first, len(nodes)) if nodes[i].geometry)
        for name, meshes in part.parts.items():
            inner = (graft.numbers[node] for node in meshes)
            self.meshes[f"{attachment.name}/{name}"] = tuple(node for node in inner if nodes[node].geometry)
        self.marks[attachment.name] = frozenset(mark for mark in MARKS if getattr(attachment, mark))
        self.inherit(part, graft, f"{attachment.name}/")
        if isinstance(attachment, SkinAttachment):
            self.worn[attachment.name] = attachment.covers
            for layer in part.outfit.layers[1:]:
                self.worn[f"{attachment.name}/{layer.name}"] = layer.covers or attachment.covers

    def inherit(self, part: Rig, graft: Graft, prefix: str) -> None:
        """Carry over a part's simulations and cloth, with a prefix to their names. Its ground stays behind."""
        setup, first_driver, first_lozenge = part.setup, len(self.drivers), len(self.lozenges)
        self.marks |= {prefix + name: marks for name, marks in part.marks.items()}
        for face in setup.faces:
            self.faces.append(face.moved(graft.numbers, graft.node_scales, part.model.nodes[face.node].parent))
        own = [lozenge for lozenge in setup.lozenges if lozenge.node >= 0]
        for lozenge in own:
            moved = lozenge.moved(graft.numbers[lozenge.node], graft.node_scales[lozenge.node], graft.scale)
            self.lozenges.append(dataclasses.replace(moved, name=prefix + lozenge.name))
        for driver in setup.drivers:
            lozenges = tuple(index for index in driver.lozenges if index < len(own))
            renamed = dataclasses.replace(driver, attachment=prefix + driver.attachment, lozenges=lozenges)
            self.drivers.append(
                renamed.moved(graft.numbers, graft.node_scales[driver.node], graft.scale, first_lozenge)
            )
        self.rows += [row.shifted(first_driver, graft.scale) for row in setup.rows]
        for cloth in part.cloths:
            meshes = tuple(graft.mesh_node(mesh) for mesh in cloth.meshes)
            self.cloths.append(
                dataclasses.replace(cloth.moved(graft.numbers), attachment=prefix + cloth.attachment, meshes=meshes)
            )
