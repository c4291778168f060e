"""FBX materials as glTF's metal and roughness.

FBX itself has only Lambert and Phong. Maya and 3ds Max add the properties of their physical materials under prefixes
of their own, such as `Maya|base_color`. Blender puts metalness and roughness in Phong's reflection and shininess.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from regalia.formats.fbx import codes, colors
from regalia.formats.fbx.document import Document, Object
from regalia.formats.fbx.read_textures import Textures
from regalia.formats.files import Files
from regalia.model import Material, Texture

#: What the properties of physical materials are called, after their prefix: Stingray's, Arnold's and 3ds Max's.
_PHYSICAL = {
    "color": ("base_color", "baseColor", "basecolor"),
    "metallic": ("metallic", "metalness", "baseMetalness"),
    "roughness": ("roughness", "specularRoughness"),
    "emissive": ("emissive", "emissionColor", "emit_color"),
    "emission": ("emissive_intensity", "emission"),
}
_NORMALS = ("TEX_normal_map", "norm_map", "NormalMap")
#: The same for the properties that textures are connected to, with Phong's last.
_SLOTS = {
    "color": ("TEX_color_map", "base_color_map", "baseColor", "DiffuseColor"),
    "normal": (*_NORMALS, "normalCamera", "bump_map", "Bump"),
    "emissive": ("TEX_emissive_map", "emit_color_map", "emissionColor", "EmissiveColor", "EmissiveFactor"),
    "occlusion": ("TEX_ao_map", "ao_map"),
    "metallic": ("TEX_metallic_map", "metalness_map", "metalness", "baseMetalness"),
    "roughness": ("TEX_roughness_map", "roughness_map", "specularRoughness"),
    "opacity": ("opacity_map", "cutout_map", "opacity", "TransparencyFactor", "TransparentColor"),
}
_BLENDER_SLOTS = _SLOTS | {"metallic": ("ReflectionFactor",), "roughness": ("ShininessExponent", "Shininess")}
_OWN_SLOTS = _BLENDER_SLOTS | {"occlusion": ("AmbientColor",)}
_TEXTURES = ("Texture", "LayeredTexture")
#: glTF's own default is all metal.
_PLAIN = Material("default", (0.8, 0.8, 0.8), metallic=0.0)


def _fraction(value: float) -> float:
    return min(max(value, 0.0), 1.0)


class Materials:
    def __init__(self, document: Document, files: Files) -> None:
        self._document, self._textures = document, Textures(document, files)
        self._is_as_blender = document.is_by("Blender", codes.CREATOR)
        self._slots = _OWN_SLOTS if document.is_by(codes.CREATOR) else _BLENDER_SLOTS if self._is_as_blender else _SLOTS
        self._materials: dict[object, Material] = {}

    def read(self, source: Object | None, uv_sets: Sequence[str]) -> Material:
        """A material as it is on a mesh with these sets of texture coordinates, which textures choose by name."""
        if source is None:
            return _PLAIN
        wanted = [each.text("UVSet") for each, _ in source.inputs(*_TEXTURES)]
        if (
            key := (source, *(uv_sets.index(name) if name in uv_sets else 0 for name in wanted))
        ) not in self._materials:
            plain = self._untextured(source)
            self._materials[key] = _as_noted(self._textured(plain, self._read_textures(source, uv_sets)), source)
        return self._materials[key]

    def _untextured(self, source: Object) -> Material:
        prefixed = {name.rpartition("|")[2]: name for name in source.own if "|" in name}

        def physical(role: str, default: Sequence[float]) -> Sequence[float]:
            names = (prefixed[name] for name in _PHYSICAL[role] if name in prefixed)
            return next(
                (source.numbers(name, default) for name in names if source.width(name) >= len(default)), default
            )

        def phong(name: str, default: float) -> list[float]:
            factor = source.number(f"{name}Factor", 1)
            return [factor * part for part in source.numbers(f"{name}Color", (default,) * 3)]

        is_matt = source.record.child("ShadingModel").text().lower() == "lambert"
        shininess = 0 if is_matt else source.number("ShininessExponent", source.number("Shininess", 20))
        (roughness,) = physical("roughness", [1 - math.sqrt(max(shininess, 0)) / 10])
        (metallic,) = physical("metallic", [source.number("ReflectionFactor", 0) if self._is_as_blender else 0])
        (emission,) = physical("emission", [1])
        # Programs disagree on which of the colour and the factor holds transparency, but all write the opacity.
        clear = source.number("TransparencyFactor", 0) * sum(source.numbers("TransparentColor", (0, 0, 0))) / 3
        opacity = _fraction(source.number("Opacity", 1) if "Opacity" in source.own else 1 - clear if clear < 1 else 1)
        return Material(
            source.name,
            (*map(_fraction, physical("color", phong("Diffuse", 0.8))), opacity),
            _fraction(metallic),
            _fraction(roughness),
            tuple(_fraction(emission * part) for part in physical("emissive", phong("Emissive", 0))),
            "BLEND" if opacity < 1 else "OPAQUE",
        )

    def _read_textures(self, source: Object, uv_sets: Sequence[str]) -> dict[str, Texture]:
        """By role."""
        connected = {slot.rpartition("|")[2]: each for each, slot in reversed(source.inputs(*_TEXTURES))}
        chosen = {
            role: connected[slot]
            for role, slots in self._slots.items()
            for slot in reversed(slots)
            if slot in connected
        }
        left_out = self._document.report.left_out
        for slot, each in connected.items():
            left_out[f"textures of {slot or 'no property'}"] += each not in chosen.values()
        textures = {role: texture for role, each in chosen.items() if (texture := self._textures.read(each, uv_sets))}
        # The slots for bumps may hold either normals or heights.
        if "normal" in textures and connected.keys().isdisjoint(_NORMALS) and colors.is_grey(textures["normal"].image):
            left_out["maps of height"] += 1
            del textures["normal"]
        return textures

    def _textured(self, material: Material, textures: dict[str, Texture]) -> Material:
        """In FBX a texture stands in for a value, where in glTF it multiplies one."""
        changes: dict[str, Any] = {
            f"{role}_texture": textures.get(role) for role in ("normal", "occlusion", "emissive")
        }
        color, opacity = textures.get("color"), textures.get("opacity")
        tint = (1.0, 1.0, 1.0) if color else material.color[:3]
        if opacity and not (color and color.image is opacity.image):
            # Maya's map is of transparency. In other programs it is of opacity, whatever the property is called.
            is_inverted = self._document.is_by("Maya")
            merged = colors.with_opacity(color.image if color else None, opacity.image, is_inverted=is_inverted)
            color = dataclasses.replace(color or opacity, image=merged)
        changes |= {"color_texture": color, "color": (*tint, 1.0 if opacity else material.color[3])}
        if color and opacity:
            changes["alpha_mode"] = colors.alpha_mode(color.image)
            # FBX's materials have no sides. What is cut out of cards, such as hair, is seen from both.
            changes["double_sided"] = changes["alpha_mode"] != "OPAQUE"
        if "emissive" in textures:
            changes["emissive"] = (1.0, 1.0, 1.0)
        roughness, metallic = textures.get("roughness"), textures.get("metallic")
        if either := roughness or metallic:
            image = colors.packed(roughness.image if roughness else None, metallic.image if metallic else None)
            changes["metallic_roughness_texture"] = dataclasses.replace(either, image=image)
            changes |= dict.fromkeys(textures.keys() & {"roughness", "metallic"}, 1.0)
        return dataclasses.replace(material, **changes)


def _as_noted(material: Material, source: Object) -> Material:
    """The material with what Regalia's writer could only note of it."""
    if not (notes := source.notes).values:
        return material
    return dataclasses.replace(
        material,
        alpha_mode=notes.choice("alpha_mode", ("OPAQUE", "MASK", "BLEND"), material.alpha_mode),
        alpha_cutoff=max(notes.number("alpha_cutoff", 0.5), 0),
        double_sided=notes.get("double_sided", bool, False),
        extras=notes.extras,
    )
