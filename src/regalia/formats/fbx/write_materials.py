"""Materials as Phong, with metalness and roughness where Blender puts them, and their images embedded."""

import dataclasses
import functools
import math
import re
from collections.abc import Iterator

from regalia.formats.fbx import codes, colors
from regalia.formats.fbx.builder import (
    CHOICE,
    COLOR,
    DOUBLE,
    FLAG,
    NUMBER,
    TEXT,
    VECTOR,
    Builder,
    Id,
    Names,
    noted,
    qualified,
    setting,
    settings,
)
from regalia.formats.fbx.encode_binary import Element, leaves
from regalia.model import Image, Material, Texture

#: The images that engines can take out of an FBX file.
_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg"}


def uv_set_name(number: int) -> str:
    return f"UVMap_{number}" if number else "UVMap"


class MaterialWriter:
    """Each material and each image is written once."""

    def __init__(self, builder: Builder) -> None:
        self._builder, self._material_names, self._file_names = builder, Names(), Names()
        self._videos: dict[bytes, tuple[Id, str]] = {}
        self.add = functools.cache(self._add)
        self._tinted, self._unpacked = functools.cache(colors.tinted), functools.cache(colors.unpacked)

    def _add(self, material: Material | None) -> Id:
        material = material or Material("default")
        textures = dict(self._textures(material))
        # Phong's texture stands in for its colour, so `_textures` has multiplied that into the image.
        *color, alpha = (1.0,) * 4 if "DiffuseColor" in textures else material.color
        opacity = 1.0 if material.alpha_mode == "OPAQUE" else alpha
        shininess = (10 * (1 - material.roughness)) ** 2
        notes = {
            "alpha_mode": None if material.alpha_mode == "OPAQUE" else material.alpha_mode,
            "alpha_cutoff": material.alpha_cutoff if material.alpha_mode == "MASK" else None,
            "double_sided": material.double_sided or None,
            "extras": material.extras,
        }
        properties = settings(
            setting("DiffuseColor", COLOR, *color),
            setting("DiffuseFactor", NUMBER, 1.0),
            setting("AmbientColor", COLOR, 0.0, 0.0, 0.0),
            setting("EmissiveColor", COLOR, *((1.0,) * 3 if "EmissiveColor" in textures else material.emissive)),
            setting("EmissiveFactor", NUMBER, 1.0),
            setting("TransparentColor", COLOR, *[float(opacity < 1)] * 3),
            setting("TransparencyFactor", NUMBER, 1 - opacity),
            setting("Opacity", DOUBLE, opacity),
            setting("SpecularColor", COLOR, 0.2, 0.2, 0.2),
            setting("SpecularFactor", NUMBER, 0.25),
            setting("Shininess", DOUBLE, shininess),
            setting("ShininessExponent", NUMBER, shininess),
            setting("ReflectionColor", COLOR, 0.0, 0.0, 0.0),
            setting("ReflectionFactor", NUMBER, material.metallic),
            *noted(notes),
        )
        name = self._material_names.unique(material.name or "material")
        header = leaves(Version=102, ShadingModel="phong", MultiLayer=0)
        number = self._builder.add("Material", name, "", [*header, properties])
        for slot, texture in textures.items():
            self._builder.connect(self._add_texture(texture, f"{name}_{slot}"), number, slot)
        self._builder.left_out["extensions of materials"] += len(material.extensions)
        return number

    def _textures(self, material: Material) -> Iterator[tuple[str, Texture]]:
        """By the property that each is for."""
        color, packed, normal, occlusion, emissive = (
            self._if_portable(getattr(material, f"{role}_texture"))
            for role in ("color", "metallic_roughness", "normal", "occlusion", "emissive")
        )
        if color:
            is_opaque = material.alpha_mode == "OPAQUE"
            color = dataclasses.replace(color, image=self._tinted(color.image, material.color[: 4 - is_opaque]))
            yield from dict.fromkeys(["DiffuseColor", *["TransparentColor"] * (not is_opaque)], color).items()
        if normal:
            yield "NormalMap", normal
        if emissive:
            yield "EmissiveColor", dataclasses.replace(emissive, image=self._tinted(emissive.image, material.emissive))
        for slot, texture, band, factor, label in (
            ("ShininessExponent", packed, "G", material.roughness, "roughness"),
            ("ReflectionFactor", packed, "B", material.metallic, "metalness"),
            ("AmbientColor", occlusion, "R", 1.0, "occlusion"),
        ):
            if texture and factor:
                yield slot, dataclasses.replace(texture, image=self._unpacked(texture.image, band, factor, label))

    def _if_portable(self, texture: Texture | None) -> Texture | None:
        if texture and texture.image.mime_type not in _SUFFIXES:
            self._builder.left_out["textures that are neither PNG nor JPEG"] += 1
            return None
        return texture

    def _add_texture(self, texture: Texture, name: str) -> Id:
        video, file = self._video(texture.image)
        wraps = (int(texture.sampler.get(key) == codes.CLAMP) for key in ("wrapS", "wrapT"))
        records = [
            *leaves(Type="TextureVideoClip", Version=202, TextureName=qualified(name, "Texture")),
            settings(
                setting("UVSet", TEXT, uv_set_name(texture.effective_uv_set)),
                setting("UseMaterial", FLAG, 1),
                *(setting(f"WrapMode{axis}", CHOICE, wrap) for axis, wrap in zip("UV", wraps, strict=True)),
                *_transform(texture),
            ),
            *leaves(Media=qualified(file, "Video"), FileName=file, RelativeFilename=file),
        ]
        number = self._builder.add("Texture", name, "", records)
        self._builder.connect(video, number)
        return number

    def _video(self, image: Image) -> tuple[Id, str]:
        """The object that holds an image, and the name of the file that an engine unpacks it to."""
        if image.data not in self._videos:
            stem = re.sub(r"[^\w-]+", "_", re.sub(r"(?i)\.(png|jpe?g)$", "", image.name))[:60]
            file = self._file_names.unique(stem or "texture") + _SUFFIXES[image.mime_type]
            records = [
                *leaves(Type="Clip"),
                settings(setting("Path", ("KString", "XRefUrl", ""), file)),
                *leaves(UseMipMap=0, Filename=file, RelativeFilename=file, Content=bytes(image.data)),
            ]
            self._videos[image.data] = self._builder.add("Video", file, "Clip", records), file
        return self._videos[image.data]


def _transform(texture: Texture) -> list[Element]:
    """From KHR_texture_transform. FBX's V runs up the image, and glTF's down."""
    if not (transform := texture.transform):
        return []
    (across, down), (width, height) = transform.get("offset", (0, 0)), transform.get("scale", (1, 1))
    angle = transform.get("rotation", 0)
    offset = across + height * math.sin(angle), 1 - down - height * math.cos(angle)
    return [
        setting("Translation", VECTOR, *offset, 0.0),
        setting("Rotation", VECTOR, 0.0, 0.0, math.degrees(angle)),
        setting("Scaling", VECTOR, float(width), float(height), 1.0),
    ]
