"""VRM's expressions, gaze, first-person settings, constraints and thumbnail, to an `Avatar`."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from regalia.errors import RegaliaError
from regalia.formats.gltf import vrm_old
from regalia.formats.gltf.document import Document
from regalia.formats.gltf.read_materials import Materials
from regalia.formats.gltf.vrm_licence import listed_terms
from regalia.formats.json_text import Entry, is_index
from regalia.model import Image, Model
from regalia.model.avatar import AXES, Avatar, Constraint, Expression, MaterialBind, MorphBind

CONSTRAINT = "VRMC_node_constraint"

_OVERRIDES = ("overrideBlink", "overrideLookAt", "overrideMouth")
_AXES = {"roll": "rollAxis", "aim": "aimAxis", "rotation": ""}


@contextlib.contextmanager
def unless_broken(document: Document, what: str) -> Iterator[None]:
    """A fault costs only the part that it is in."""
    try:
        yield
    except RegaliaError:
        document.left_out[f"VRM's {what} with values that cannot be read"] += 1


def read_avatar(
    document: Document, top: Entry, is_old: bool, model: Model, numbers: Sequence[int], materials: Materials
) -> Avatar:
    """`top` is the extension of either version. The file's node i is the model's `numbers[i]`, or -1."""
    reader, fields = _Reader(document, model, numbers, materials), dict[str, Any]()

    def upgraded(values: dict[str, Any]) -> Entry:
        return Entry(document, values, top.location)

    with unless_broken(document, "expressions"):
        groups = upgraded(vrm_old.expressions(document, top)) if is_old else top.child("expressions")
        fields["expressions"] = tuple(reader.expressions(groups))
    with unless_broken(document, "gaze"):
        fields["gaze"] = _gaze(upgraded(vrm_old.gaze(top)) if is_old else top.child("lookAt"))
    with unless_broken(document, "first-person settings"):
        view = upgraded(vrm_old.first_person(document, top)) if is_old else top.child("firstPerson")
        marks = {reader.node(mark): mark.get("type", str, "auto") for mark in view.children("meshAnnotations")}
        fields["visibility"] = {node: seen for node, seen in marks.items() if node >= 0}
    with unless_broken(document, "thumbnail"):
        fields["thumbnail"] = reader.thumbnail(top.child("meta"), is_old)
    fields["meshes"] = frozenset(index for index, node in enumerate(model.nodes) if node.geometry)
    return Avatar(constraints=tuple(reader.constraints()), listed=listed_terms(top.child("meta")), **fields)


def read_constraints(
    document: Document, model: Model, numbers: Sequence[int], materials: Materials
) -> tuple[Constraint, ...]:
    return tuple(_Reader(document, model, numbers, materials).constraints())


def _gaze(entry: Entry) -> dict[str, Any]:
    if not entry.values:
        return {}
    ranges = {key: entry.child(key).values for key in entry.values if key.startswith("rangeMap")}
    kind = entry.choice("type", ("bone", "expression"), "bone")
    return {"type": kind, "offsetFromHeadBone": entry.numbers("offsetFromHeadBone", (0, 0.06, 0)), **ranges}


class _Reader:
    def __init__(self, document: Document, model: Model, numbers: Sequence[int], materials: Materials) -> None:
        self._document, self._model, self._numbers, self._materials = document, model, numbers, materials

    def node(self, entry: Entry, key: str = "node") -> int:
        return self._numbers[entry.index(key, self._numbers)]

    def expressions(self, groups: Entry) -> Iterator[Expression]:
        for kind in ("preset", "custom"):
            for name in groups.child(kind).values:
                with unless_broken(self._document, "expressions"):
                    yield self._expression(name, kind == "preset", groups.child(kind).child(name))

    def _expression(self, name: str, is_preset: bool, entry: Entry) -> Expression:
        options = {key: entry.choice(key, ("none", "block", "blend")) for key in _OVERRIDES if key in entry}
        options["isBinary"] = entry.get("isBinary", bool, False)
        colors = [
            (bind, {"type": bind.get("type", str), "targetValue": bind.numbers("targetValue", (1, 1, 1, 1))})
            for bind in entry.children("materialColorBinds")
        ]
        placings = [
            (bind, {"scale": bind.numbers("scale", (1, 1)), "offset": bind.numbers("offset", (0, 0))})
            for bind in entry.children("textureTransformBinds")
        ]
        morphs = tuple(filter(None, map(self._morph, entry.children("morphTargetBinds"))))
        return Expression(name, is_preset, morphs, self._bound(colors), self._bound(placings), options)

    def _bound(self, binds: list[tuple[Entry, dict[str, Any]]]) -> tuple[MaterialBind, ...]:
        return tuple(MaterialBind(found, values) for bind, values in binds if (found := self._materials.read(bind)))

    def _morph(self, bind: Entry) -> MorphBind | None:
        node, target = self.node(bind), bind.count("index")
        geometry = self._model.nodes[node].geometry if node >= 0 else None
        if not geometry or target >= len(geometry.weights):
            self._document.left_out["morph targets of expressions that no mesh has"] += 1
            return None
        return MorphBind(node, target, geometry.target_names[target], min(max(bind.number("weight", 1), 0), 1))

    def constraints(self) -> Iterator[Constraint]:
        for entry, node in zip(self._document.table("nodes"), self._numbers, strict=True):
            with unless_broken(self._document, "constraints"):
                holder = entry.extension(CONSTRAINT).child("constraint")
                for kind in [kind for kind in _AXES if kind in holder][:1]:
                    body, axis = holder.child(kind), _AXES[kind]
                    values: dict[str, Any] = {"weight": min(max(body.number("weight", 1), 0), 1)}
                    values |= {axis: body.choice(axis, tuple(AXES))} if axis else {}
                    if min(node, source := self.node(body, "source")) >= 0:
                        yield Constraint(node, source, kind, values)

    def thumbnail(self, meta: Entry, is_old: bool) -> Image | None:
        if not is_old:
            return self._materials.image(meta.follow("thumbnailImage", "images")) if "thumbnailImage" in meta else None
        if not is_index(meta.values.get("texture"), self._document.table("textures")):
            return None
        return self._materials.image(meta.follow("texture", "textures").follow("source", "images"))
