"""Painting cloth: the surface that the page paints on, and what a stroke does to the document."""

import contextlib
import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from regalia.assembly.painting import Canvas, Paint
from regalia.assembly.selection import selected
from regalia.assembly.tailor import mesh_patterns
from regalia.assembly.tree import Tree
from regalia.autorig.cloths import as_garment, cloth_of, plain_cloth
from regalia.autorig.figure import Figure, stands
from regalia.autorig.selecting import Selected
from regalia.definition import ClothAttachment, Definition, Location, SkinAttachment, Stroke
from regalia.definition.kinds import Table, plain
from regalia.editor import edits, identity
from regalia.editor.history import Document
from regalia.editor.packing import packed
from regalia.errors import RegaliaError, warn
from regalia.formats.reading import Reader
from regalia.geometry.rest_surface import RestSurface
from regalia.incremental import IncrementalAssembler
from regalia.maths.arrays import Bools, Floats
from regalia.model.humanoid import find_humanoid
from regalia.model.mesh_names import mesh_reference, meshes_named
from regalia.rig import Rig

#: What the page draws a triangle as.
_BODY, _OTHER_CLOTH, _CLOTH, _PINNED = range(4)
#: The keys of a new cloth that follow its paint, until the user sets them.
_FOLLOWING = ("joint", "grid", "pin", "double_sided", "fabric", "pendulum", "stretch", "turbulence")


class Easel:
    """Keeps the character as it is before any cloth is cut from it, which is what strokes apply to."""

    def __init__(self, reader: Reader) -> None:
        self._assembler = IncrementalAssembler(reader)
        self._sitter: Sitter | None = None

    def sitter(self, definition: Definition) -> "Sitter":
        skins = (dataclasses.replace(s, covers=False) for s in definition.attachments if isinstance(s, SkinAttachment))
        rig = self._assembler.rig(dataclasses.replace(definition, clips=(), bind={}, attachments=tuple(skins)))
        if self._sitter is None or self._sitter.rig.model is not rig.model:
            self._sitter = Sitter(rig, self._assembler.reader)
        return self._sitter


class Sitter:
    """The body and its skins. Arrays have an entry for each triangle of `canvas`."""

    def __init__(self, rig: Rig, reader: Reader) -> None:
        self.rig, self._reader = rig, reader
        self.canvas = Canvas(RestSurface(rig.model, [n for n, node in enumerate(rig.model.nodes) if node.geometry]))
        self._canvases: dict[tuple[int, ...], Canvas] = {}

    @cached_property
    def _figure(self) -> Figure | None:
        humanoid = find_humanoid(self.rig.model, self.rig.roles)
        return Figure(self.canvas.surface, humanoid) if humanoid and stands(self.rig.model, humanoid) else None

    def meshes_of(self, cloth: ClothAttachment) -> tuple[int, ...]:
        found = (meshes_named(self.rig.model.nodes, self.rig.parts, each) for each in mesh_patterns(cloth.mesh))
        return tuple(dict.fromkeys(mesh for own in found for mesh in own))

    def paint_of(self, cloth: ClothAttachment) -> Paint:
        """As assembly finds it. A `select` that it would refuse selects nothing."""
        meshes, whole = self.meshes_of(cloth), self.canvas.surface
        if meshes not in self._canvases:
            self._canvases[meshes] = Canvas(RestSurface(self.rig.model, meshes))
        canvas, location = self._canvases[meshes], Location(self.rig.definition.source)
        chosen = np.zeros(len(canvas.surface.triangles), bool) if cloth.select else None
        with contextlib.suppress(RegaliaError):
            if cloth.select:
                chosen = selected(canvas.surface, cloth.select, Tree(whole.model), self._reader, location)
        own, count = canvas.painted(chosen, cloth.paint), len(whole.triangles)
        rows = np.concatenate([np.zeros(0, int), *(np.flatnonzero(whole.meshes == mesh) for mesh in meshes)])
        paint = Paint(np.zeros(count, bool), np.zeros(count, bool), np.full(count, np.nan))
        for values, part in zip(paint, own, strict=True):
            values[rows] = part
        return paint

    def picture(self, definition: Definition, name: str | None, top: float | None) -> bytes:
        """What the page draws and aims at. Above `top`, the cloth of that name is held by its `pin`."""
        surface = self.canvas.surface
        states, reach = np.full(len(surface.triangles), _BODY), np.full(len(surface.triangles), np.nan)
        for cloth in sorted(_cloths(definition), key=lambda each: each.name == name):
            paint, is_own = self.paint_of(cloth), cloth.name == name
            states[paint.is_cloth] = _CLOTH if is_own else _OTHER_CLOTH
            if is_own:
                states[paint.is_pinned], reach = _PINNED, paint.reach
        arrays = {"corners": surface.positions[surface.triangles], "states": states, "reach": reach}
        return packed({"top": top}, arrays | self.canvas.groups)

    def drafted(self, cloth: ClothAttachment) -> tuple[str, Document]:
        """What kind of thing a cloth is, and the values that suit it."""
        paint, meshes, surface = self.paint_of(cloth), list(self.meshes_of(cloth)), self.canvas.surface
        free = paint.is_cloth & ~paint.is_pinned
        heights = surface.positions[surface.triangles[free], 1]
        if not surface.areas[free].any() or not np.ptp(heights):
            return "cloth", {}
        try:
            garment = self._figure and as_garment(self._figure, free)
            suited = garment and cloth_of(self.rig, garment, Selected(meshes, None, paint.is_cloth), cloth.name)
        except ValueError:  # Nothing of it hangs yet, which assembly will say.
            garment = suited = None
        suited = suited or plain_cloth(self.rig, meshes, cloth.name, "cape", float(np.ptp(heights)))
        return garment.kind if garment else "cloth", {key: plain(suited).get(key) for key in _FOLLOWING}


def _cloths(definition: Definition) -> list[ClothAttachment]:
    return [each for each in definition.attachments if isinstance(each, ClothAttachment)]


def _cloth(attachment: Document) -> ClothAttachment:
    values = {key: value for key, value in identity.as_new(attachment).items() if key != "type"}
    cloth: ClothAttachment = Table(ClothAttachment).read(values, Location(label="the cloth"))
    return cloth


def add_stroke(sitter: Sitter, document: Document, index: int | None, given: Mapping[str, Any]) -> int:
    """Paint on the cloth at an index, or start a new one. Returns its index."""
    stroke: Stroke = Table(Stroke).read(given, Location(label="the stroke"))
    covered = sitter.canvas.covered(stroke)
    if not covered.any():
        raise RegaliaError("that stroke touches no triangle of the body or of a skin.")
    if index is None or document["attachment"][index]["type"] != "cloth":
        if stroke.layer != "cloth":
            raise RegaliaError("paint some cloth first, or select a cloth in the list.")
        index = edits.insert(document, {"name": "cloth", "type": "cloth", "mesh": []})
        identity.memo(document["attachment"][index])["drafted"] = {"name": document["attachment"][index]["name"]}
    attachment = document["attachment"][index]
    if attachment["mesh"] and not sitter.meshes_of(_cloth(attachment)):
        raise RegaliaError(f"the mesh of {attachment['name']!r} is hidden or gone, so it cannot be painted.")
    if stroke.layer == "cloth":
        _take_meshes(sitter, attachment, covered)
        for other in identity.attachments(document):
            if other is not attachment and other["type"] == "cloth":
                _paint_over(sitter, other, dataclasses.replace(stroke, layer="body"))
    _paint_over(sitter, attachment, stroke)
    _follow_paint(sitter, document, index)
    return index


def clear_strokes(document: Document, index: int) -> int:
    """A cloth that is nothing but its paint goes with that. Meshes that strokes have added to another stay bare."""
    attachment = document["attachment"][index]
    strokes = attachment.get("paint", [])
    if strokes and strokes[0]["as"] == "cloth" and "select" not in attachment:
        warn(f"{attachment['name']!r} was only its paint, so it is deleted. Undo brings it back.")
        edits.delete(document, index)
        return -1
    kept = [each for each in strokes if (each["as"], each.get("within"), each.get("radius")) == ("body", "mesh", None)]
    edits.set_value(document, ["attachment", index, "paint"], kept or None)
    return index


def _take_meshes(sitter: Sitter, attachment: Document, covered: Bools) -> None:
    """Give a cloth the meshes that a stroke reaches. None of their triangles is cloth before it is painted."""
    surface, nodes = sitter.canvas.surface, sitter.rig.model.nodes
    own = sitter.meshes_of(_cloth(attachment)) if attachment["mesh"] else ()
    for mesh in np.setdiff1d(surface.meshes[covered], own).tolist():
        names = [*mesh_patterns(attachment["mesh"]), mesh_reference(nodes, mesh)]
        attachment["mesh"], is_on = names if names[1:] else names[0], surface.meshes == mesh
        if own and sitter.paint_of(_cloth(attachment)).is_cloth[is_on].any():
            middle: Floats = surface.centres[np.flatnonzero(is_on)[surface.areas[is_on].argmax()]]
            bare = Stroke(layer="body", within="mesh", path=(tuple(middle.round(5).tolist()),))
            attachment["paint"] = [*attachment.get("paint", ()), plain(bare)]
    if not own:
        attachment["paint"] = []


def _paint_over(sitter: Sitter, attachment: Document, stroke: Stroke) -> None:
    """A stroke that would change nothing is not kept."""
    cloth, is_new = _cloth(attachment), attachment.get("paint") == []
    before = sitter.paint_of(cloth)
    if stroke.layer == "cloth" and not (cloth.select or cloth.paint or is_new):
        return  # All of its meshes are cloth already.
    after = sitter.paint_of(dataclasses.replace(cloth, paint=(*cloth.paint, stroke)))
    if is_new or not all(np.array_equal(old, new, equal_nan=True) for old, new in zip(before, after, strict=True)):
        attachment["paint"] = [*attachment.get("paint", ()), plain(stroke)]


def _follow_paint(sitter: Sitter, document: Document, index: int) -> None:
    """A cloth that painting has made gets values that suit it, but keeps each that the user has set."""
    attachment = document["attachment"][index]
    if (earlier := identity.memo(attachment).get("drafted")) is None:
        return
    kind, values = sitter.drafted(_cloth(attachment))
    if values and not str(earlier["name"]).startswith(kind):
        values["name"] = edits.free_name(document, kind)
    for key, value in values.items():
        if attachment.get(key) == earlier.get(key) != value:
            edits.set_value(document, ["attachment", index, key], value)
            earlier[key] = value
