"""`Material`s as glTF."""

from collections.abc import Mapping
from typing import Any

from regalia.formats.gltf import codes
from regalia.formats.gltf.builder import Builder, pruned
from regalia.model import Image, Material, Texture

_DEFAULT = Material()


def add_material(builder: Builder, material: Material) -> int:
    """The material's index in the file."""

    def changed(field: str) -> Any:
        value = getattr(material, field)
        return None if value == getattr(_DEFAULT, field) else value

    pbr = pruned(
        baseColorFactor=changed("color"), metallicFactor=changed("metallic"), roughnessFactor=changed("roughness")
    )
    entry = pruned(
        name=material.name,
        emissiveFactor=changed("emissive"),
        alphaMode=changed("alpha_mode"),
        alphaCutoff=changed("alpha_cutoff") if material.alpha_mode == "MASK" else None,
        doubleSided=changed("double_sided"),
        extras=material.extras,
    )
    for field, (inside, key) in codes.TEXTURE_KEYS.items():
        if texture := getattr(material, field):
            (pbr if inside else entry)[key] = _reference(builder, texture)
    entry |= _as_json(builder, pruned(pbrMetallicRoughness=pbr, extensions=material.extensions))
    return builder.add_equal("materials", entry)


def uv_sets_needed(material: Material) -> int:
    """How many sets of texture coordinates a mesh must have to take this material."""
    return max((texture.effective_uv_set + 1 for texture in material.textures()), default=0)


def _as_json(builder: Builder, values: Mapping[str, Any]) -> dict[str, Any]:
    builder.used.update(values.get("extensions", ()))
    result = dict(values)
    for key, item in values.items():
        if isinstance(item, Texture):
            result[key] = _reference(builder, item)
        elif isinstance(item, Mapping) and key != "extras":
            result[key] = _as_json(builder, item)
    return result


def add_image(builder: Builder, image: Image) -> int:
    """The image's index in the file."""
    return builder.add(
        "images",
        image.data,
        lambda: pruned(name=image.name, mimeType=image.mime_type, bufferView=builder.view(image.data)),
    )


def _reference(builder: Builder, texture: Texture) -> dict[str, Any]:
    image = texture.image
    source = add_image(builder, image)
    entry: dict[str, Any] = {"source": source}
    if extension := codes.NEEDED_BY_IMAGE.get(image.mime_type):
        entry = {"extensions": {extension: entry}}
        builder.required.add(extension)
    if texture.sampler:
        entry["sampler"] = builder.add_equal("samplers", dict(texture.sampler))
    reference = pruned(index=builder.add_equal("textures", entry), texCoord=texture.uv_set or None)
    return reference | _as_json(builder, texture.options)
