"""What is drawn: triangles with their materials and textures, as flat arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image

from regalia.errors import warn
from regalia.maths.arrays import Array, Floats
from regalia.model import Image, Material, Segment, Texture
from regalia.model.pixels import decoded

OPAQUE, MASK, BLEND = range(3)
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
#: Larger textures are reduced first: no picture has the pixels to show them.
_LARGEST = 2048

PAINT = np.dtype(
    [
        ("color", np.float32, (4,)),
        ("emissive", np.float32, (3,)),
        ("metallic", np.float32),
        ("roughness", np.float32),
        ("cutoff", np.float32),
        ("mode", np.int32),
        ("double_sided", np.int32),
        ("unlit", np.int32),
        # Indices of `Surfaces.maps`, or -1.
        ("color_map", np.int32),
        ("metal_map", np.int32),
        ("emissive_map", np.int32),
    ]
)

#: A texture: the first of its mipmaps in `Surfaces.levels`, how many it has, and how it is sampled.
MAP = np.dtype([("first", np.int32), ("count", np.int32), ("wrap", np.int32, (2,)), ("nearest", np.int32)])


class Surfaces(NamedTuple):
    """All about some triangles that does not change from frame to frame."""

    triangles: Array  #: int32 (triangles, 3)
    paint_of: Array  #: int32 (triangles,)
    uvs: Array  #: float32 (vertices, 2)
    colors: Array  #: float32 (vertices, 4), linear
    paints: Array
    maps: Array
    levels: Array  #: int64 (mipmaps, 3): first texel, width and height
    texels: Array  #: uint8 (texels, 4)


def gather(segments: Sequence[tuple[Segment, Material | None]]) -> Surfaces:
    """The surfaces of these segments, whose vertices are numbered one after another."""
    textures = _Textures()
    materials = {material: None for _, material in segments}
    numbers = {material: number for number, material in enumerate(materials)}
    paints = np.array([textures.paint(material or Material()) for material in materials], PAINT)
    triangles: list[Array] = [np.zeros((0, 3))]
    uvs: list[Array] = [np.zeros((0, 2))]
    paint_of, colors = [np.zeros(0)], [np.zeros((0, 4))]
    first = 0
    for segment, material in segments:
        count = len(segment.positions)
        if segment.kind == "triangles":
            triangles.append(segment.indices + first)
            paint_of.append(np.full(len(segment.indices), numbers[material]))
        uvs.append(_texture_coordinates(segment, material or Material()))
        color = segment.attributes.get("COLOR_0", np.ones((count, 4)))
        colors.append(np.pad(color, ((0, 0), (0, 4 - color.shape[1])), constant_values=1))
        first += count
    return Surfaces(
        np.concatenate(triangles).astype(np.int32),
        np.concatenate(paint_of).astype(np.int32),
        np.concatenate(uvs).astype(np.float32),
        np.concatenate(colors).astype(np.float32),
        paints,
        np.array(textures.maps, MAP),
        np.array(textures.levels, np.int64).reshape(-1, 3),
        np.concatenate(textures.texels),
    )


def _texture_coordinates(segment: Segment, material: Material) -> Floats:
    """The coordinates of the base colour's texture, which the other textures are taken to share."""
    texture = material.color_texture or material.emissive_texture or material.metallic_roughness_texture
    uvs = segment.attributes.get(f"TEXCOORD_{texture.effective_uv_set}") if texture else None
    if texture is None or uvs is None:
        return np.zeros((len(segment.positions), 2))
    transform = texture.transform
    cosine, sine = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    rotated: Floats = (uvs * transform.get("scale", (1, 1))) @ np.array([[cosine, -sine], [sine, cosine]])
    return np.asarray(rotated + transform.get("offset", (0, 0)))


class _Textures:
    def __init__(self) -> None:
        self.maps: list[tuple[object, ...]] = []
        self.levels: list[tuple[int, int, int]] = []
        self.texels = [np.zeros((0, 4), np.uint8)]
        self._images: dict[bytes, tuple[int, int]] = {}

    def paint(self, material: Material) -> tuple[object, ...]:
        maps = material.color_texture, material.metallic_roughness_texture, material.emissive_texture
        return (
            *(material.color, material.emissive, material.metallic, material.roughness, material.alpha_cutoff),
            ("OPAQUE", "MASK", "BLEND").index(material.alpha_mode),
            material.double_sided,
            "KHR_materials_unlit" in material.extensions,
            *map(self._map, maps),
        )

    def _map(self, texture: Texture | None) -> int:
        if texture is None:
            return -1
        if texture.image.data not in self._images:
            self._images[texture.image.data] = len(self.levels), self._add_mipmaps(texture.image)
        first, count = self._images[texture.image.data]
        wrap = texture.sampler.get("wrapS", REPEAT), texture.sampler.get("wrapT", REPEAT)
        self.maps.append((first, count, wrap, texture.sampler.get("magFilter") == 9728))
        return len(self.maps) - 1 if count else -1

    def _add_mipmaps(self, image: Image) -> int:
        try:
            picture = decoded(image)
        except (OSError, ValueError, PIL.Image.DecompressionBombError):
            warn(f"the texture {image.name!r} ({image.mime_type}) cannot be decoded, so it is not drawn.")
            return 0
        # Band by band, since Pillow would weight colours by an alpha that an opaque material ignores.
        bands, first = picture.split(), len(self.levels)
        while True:
            if max(bands[0].size) <= _LARGEST:
                self.levels.append((sum(map(len, self.texels)), *bands[0].size))
                self.texels.append(np.stack([np.asarray(band) for band in bands], -1).reshape(-1, 4))
            if max(bands[0].size) == 1:
                return len(self.levels) - first
            bands = tuple(band.reduce(2) for band in bands)
