"""Overriding a model's materials."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from regalia.assembly.reader import Reader
from regalia.definition import Definition, Location, MaterialOverride
from regalia.errors import listing, suggest
from regalia.model import Image, Material, Model, Texture
from regalia.model.licences import with_terms_of
from regalia.model.materials import linear_color
from regalia.model.names import matches

_PLAIN = Material(metallic=0.0)


class Overridden(NamedTuple):
    model: Model
    #: The names of the meshes that were given a texture but have no texture coordinates.
    bare: list[str]


def override(model: Model, choice: str | Path | MaterialOverride, reader: Reader, location: Location) -> Overridden:
    """The model with a definition's `material` applied. Its geometry stays shared."""
    if not isinstance(choice, MaterialOverride):
        content = reader.read_any(choice, location)
        if isinstance(content, Definition):
            raise location.error(f"{str(choice)!r} is a definition. Name an image, or a model with materials.")
        if isinstance(content, Model) and len(content.nodes) == 1 and not content.nodes[0].geometry:
            palette = content.nodes[0].materials  # A game's material file, whose entries go by position.
            nodes = tuple(node.with_palette(palette) for node in model.nodes)
            return Overridden(dataclasses.replace(model, nodes=nodes), [])
        if isinstance(content, Model):
            return Overridden(with_terms_of(_mapped(model, _from_model(model, content, location)), [content]), [])
        choice = MaterialOverride(texture=choice)
    changed = _mapped(model, _from_table(model, choice, reader, location))
    bare = [
        node.name
        for node, before in zip(changed.nodes, model.nodes, strict=True)
        if node.geometry and choice.texture and node.materials != before.materials
        if not all("TEXCOORD_0" in segment.attributes for segment in node.geometry.segments)
    ]
    return Overridden(changed, bare)


def _used(model: Model) -> list[Material | None]:
    return list(dict.fromkeys(material for node in model.nodes for material in node.materials))


def _mapped(model: Model, change: Callable[[Material | None], Material | None]) -> Model:
    changed = {material: change(material) for material in _used(model)}
    nodes = (dataclasses.replace(node, materials=tuple(changed[m] for m in node.materials)) for node in model.nodes)
    return dataclasses.replace(model, nodes=tuple(nodes))


def _from_model(model: Model, donor: Model, location: Location) -> Callable[[Material | None], Material | None]:
    """A donor's only material replaces all. Of several, each replaces its namesake, or else they go in order."""
    ours, theirs = _used(model), [material for material in _used(donor) if material]
    by_name = {material.name: material for material in theirs if material.name}
    if len(theirs) == 1:
        return lambda material: theirs[0]
    if any(material and material.name in by_name for material in ours):
        return lambda material: by_name.get(material.name, material) if material else None
    if len(theirs) == len(ours):
        return lambda material: theirs[ours.index(material)]
    raise location.error(
        f"{donor.name!r} has {len(theirs)} materials for the {len(ours)} of {model.name!r}, and no name in "
        f"common. Name them as these: {listing(material.name for material in ours if material)}."
    )


def _from_table(
    model: Model, table: MaterialOverride, reader: Reader, location: Location
) -> Callable[[Material | None], Material | None]:
    names = [material.name if material else "" for material in _used(model)]
    if names and not any(matches(name, table.only) for name in names):
        raise (location / "only").error(f"no material matches {table.only!r}. {suggest(table.only, names)}")
    given = {key: getattr(table, key) for key in ("metallic", "roughness", "double_sided")}
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if table.texture:
        image = reader.read_any(table.texture, location / "texture")
        if not isinstance(image, Image):
            raise (location / "texture").error(f"{str(table.texture)!r} is not an image.")
        changes["color"] = (1.0, 1.0, 1.0, 1.0)
    if table.color:
        changes["color"] = linear_color(table.color)
        if changes["color"][3] < 1:
            changes["alpha_mode"] = "BLEND"

    def change(material: Material | None) -> Material | None:
        if not matches(material.name if material else "", table.only):
            return material
        material = dataclasses.replace(material or _PLAIN, **changes)
        if table.texture and isinstance(image, Image):
            old = material.color_texture
            return dataclasses.replace(
                material, color_texture=dataclasses.replace(old, image=image) if old else Texture(image)
            )
        return material

    return change
