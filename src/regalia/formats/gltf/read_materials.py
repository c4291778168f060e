"""glTF materials, with their textures and images."""

import dataclasses
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import unquote

from regalia.formats.gltf import codes
from regalia.formats.gltf.accessors import Accessors, inline_data
from regalia.formats.gltf.material_values import SPECULAR_GLOSSINESS, as_metallic_roughness, checked_value
from regalia.formats.images import load_image, read_image
from regalia.formats.json_text import Entry
from regalia.model import Image, Material, Texture

#: Texture extensions that only offer the image in another encoding.
IMAGE_EXTENSIONS = (codes.WEBP, "MSFT_texture_dds", codes.BASISU)

_SURFACES, _TRANSFORM = "KHR_materials_", "KHR_texture_transform"
_SAMPLER_CODES = {
    "magFilter": (9728, 9729),
    "minFilter": (9728, 9729, 9984, 9985, 9986, 9987),
    "wrapS": (33071, 33648, 10497),
    "wrapT": (33071, 33648, 10497),
}


def _fraction(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def _has_stray_index(item: Any, key: str = "", is_listed: bool = False) -> bool:
    """Whether some JSON refers to a table in any way but glTF's convention: from a key that ends in "Texture"."""
    if isinstance(item, list):
        return any(_has_stray_index(each, key, True) for each in item)
    if not isinstance(item, Mapping) or key == "extras":
        return False
    if "index" in item and (is_listed or not key.endswith("Texture")):
        return True
    return any(_has_stray_index(each, name, is_listed) for name, each in item.items())


class Materials:
    """The materials of one document. A texture whose image is missing or unreadable is left out, and counted."""

    def __init__(self, accessors: Accessors) -> None:
        self._accessors, self._document = accessors, accessors.document
        self._materials: dict[Entry, Material] = {}
        self._images: dict[Entry, Image | None] = {}
        #: The extensions that materials have carried along.
        self.carried: set[str] = set()

    def read(self, owner: Entry) -> Material | None:
        """The material that an entry refers to, if it has one."""
        if "material" not in owner:
            return None
        entry = owner.follow("material", "materials")
        if entry not in self._materials:
            pbr = entry.child("pbrMetallicRoughness")
            textures: dict[str, Any] = {
                field: self._texture((pbr if inside else entry).child(key))
                for field, (inside, key) in codes.TEXTURE_KEYS.items()
            }
            # These two factors only scale their textures. With none, they would make it all metal or all glowing.
            no_metal = "metallicRoughnessTexture" in pbr and not textures["metallic_roughness_texture"]
            no_glow = "emissiveTexture" in entry and not textures["emissive_texture"]
            material = Material(
                name=entry.name,
                color=tuple(map(_fraction, pbr.numbers("baseColorFactor", (1, 1, 1, 1)))),
                metallic=0.0 if no_metal else _fraction(pbr.number("metallicFactor", 1)),
                roughness=_fraction(pbr.number("roughnessFactor", 1)),
                emissive=(0.0, 0.0, 0.0)
                if no_glow
                else tuple(map(_fraction, entry.numbers("emissiveFactor", (0, 0, 0)))),
                alpha_mode=entry.choice("alphaMode", ("OPAQUE", "MASK", "BLEND"), "OPAQUE"),
                alpha_cutoff=max(entry.number("alphaCutoff", 0.5), 0),
                double_sided=entry.get("doubleSided", bool, False),
                extensions=self._extensions(entry, _SURFACES),
                extras=entry.extras,
                **textures,
            )
            if SPECULAR_GLOSSINESS in material.extensions and not pbr.values:  # It would be drawn as white metal.
                material = dataclasses.replace(
                    material, **as_metallic_roughness(material.extensions[SPECULAR_GLOSSINESS])
                )
            self._materials[entry] = material
        return self._materials[entry]

    def _extensions(self, owner: Entry, khronos: str) -> dict[str, Any]:
        """Those that can be carried. Of Khronos's, only those whose names start with `khronos` belong on this owner."""
        extensions, kept = owner.child("extensions"), {}
        for name, values in extensions.values.items():
            is_misplaced = name in (codes.VARIANTS, codes.WEBP) or (
                name.startswith("KHR_") and not name.startswith(khronos)
            )
            # Only textures are numbered anew. An index into any other table would be wrong in another file.
            has_indices = name in self._document.child("extensions") or _has_stray_index(values)
            if name == codes.LOD:
                self._document.left_out["coarser levels of materials"] += len(
                    extensions.child(name).get("ids", list, [])
                )
            elif is_misplaced or has_indices:
                self._document.left_out[f"extension {name}"] = 1
            else:
                kept[name] = self._with_textures(extensions.child(name), name if name.startswith(_SURFACES) else "")
        self.carried.update(kept)
        return kept

    def _with_textures(self, entry: Entry, standard: str) -> dict[str, Any]:
        """An extension's JSON; `standard` is its name if it is Khronos's. By convention, "Texture" ends such a key."""
        result = {}
        for key, item in entry.values.items():
            if isinstance(item, Mapping) and key != "extras":
                is_texture = key.endswith("Texture") and ("index" in item or standard)
                item = self._texture(entry.child(key)) if is_texture else self._with_textures(entry.child(key), "")
            if standard and key != "extras" and item is not None:
                item = checked_value(standard, entry, key, item)
            if item is not None:
                result[key] = item
        return result

    def _texture(self, reference: Entry) -> Texture | None:
        if not reference.values:
            return None
        texture = reference.follow("index", "textures")
        holders = [holder for holder in (texture, *map(texture.extension, IMAGE_EXTENSIONS)) if "source" in holder]
        self._document.left_out["textures with no image that can be read"] += not holders
        image = next(filter(None, (self.image(holder.follow("source", "images")) for holder in holders)), None)
        if image is None:
            return None
        sampler = {}
        if "sampler" in texture:
            entry = texture.follow("sampler", "samplers")
            sampler = {key: entry.choice(key, valid) for key, valid in _SAMPLER_CODES.items() if key in entry}
        options: dict[str, Any] = {key: reference.number(key, 1) for key in ("scale", "strength") if key in reference}
        if extensions := self._extensions(reference, _TRANSFORM):
            options["extensions"] = extensions
            _check_transform(reference.extension(_TRANSFORM))
        if "extras" in reference:
            options["extras"] = reference.extras
        return Texture(image, _uv_set(reference), sampler, options)

    def image(self, entry: Entry) -> Image | None:
        if entry not in self._images:
            data = inline_data(entry) if "uri" in entry else bytes(self._accessors.view(entry))
            if data is None:
                label = unquote(entry.get("uri", str))
                self._images[entry] = self._image_file(entry.get("uri", str), entry.name or PureWindowsPath(label).stem)
            else:
                label = entry.name or entry.location
                self._images[entry] = read_image(data, entry.name)
            if self._images[entry] is None:
                self._document.miss("texture", label)
        return self._images[entry]

    def _image_file(self, uri: str, name: str) -> Image | None:
        # Exporters often leave a path of the artist's own machine, with the file itself beside the model.
        path = self._accessors.find(uri) or self._accessors.find(uri.replace("\\", "/").rpartition("/")[2])
        return load_image(self._accessors.files, path, name)


def _uv_set(entry: Entry) -> int:
    uv_set: int = entry.choice("texCoord", range(16), 0)
    return uv_set


def _check_transform(transform: Entry) -> None:
    transform.numbers("offset", (0, 0))
    transform.numbers("scale", (1, 1))
    transform.number("rotation", 0)
    _uv_set(transform)
