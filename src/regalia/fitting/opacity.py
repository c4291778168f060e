"""How much of each triangle cannot be seen through."""

import functools

import numpy as np

from regalia.maths.arrays import Floats, Ints
from regalia.model import Image, Material, Segment, Texture

#: A blended surface counts as opaque from this alpha on. Lossy encoders leave opaque texels just short of 1.
_SOLID = 0.98


def opaque_shares(segment: Segment, material: Material | None) -> Floats:
    """For each triangle, from 0 to 1, in whichever of the segment's variants hides least.

    Many files call a material blended or masked although most of it is solid, so its texture is looked at. A share
    is that of the box round the triangle's texels, so it is 1 only if all of them are opaque.
    """
    return np.asarray(np.min([_shares(segment, each) for each in (material, *segment.variants.values())], 0))


def _shares(segment: Segment, material: Material | None) -> Floats:
    triangles = segment.triangles
    if material and material.extensions.get("KHR_materials_transmission", {}).get("transmissionFactor", 0) > 0:
        return np.zeros(len(triangles))
    if not material or material.alpha_mode == "OPAQUE":
        return np.ones(len(triangles))
    needed = material.alpha_cutoff if material.alpha_mode == "MASK" else _SOLID
    alphas = np.full(len(triangles), material.color[3])
    if (colors := segment.attributes.get("COLOR_0")) is not None and colors.shape[1] == 4:
        alphas *= colors[triangles, 3].min(1)
    is_solid = alphas >= needed
    if not (texture := material.color_texture) or not is_solid.any():
        return is_solid.astype(float)
    counts = _opaque_counts(texture.image, needed / max(float(alphas[is_solid].min()), 1e-9))
    return is_solid * _box_shares(counts, _coordinates(segment, texture)[triangles])


@functools.lru_cache(2)
def _opaque_counts(image: Image, least: float) -> Ints:
    """The summed-area table (rows + 1, columns + 1) of the texels that have at least some alpha."""
    import PIL.Image

    from regalia.model.pixels import decoded

    try:
        alphas = np.asarray(decoded(image).getchannel("A"))
    except (OSError, ValueError, PIL.Image.DecompressionBombError):  # As KTX2. What is not known to hide does not.
        return np.zeros((2, 2), np.int32)
    return np.pad((alphas >= 255 * least).cumsum(0, np.int32).cumsum(1, np.int32), ((1, 0), (1, 0)))


def _coordinates(segment: Segment, texture: Texture) -> Floats:
    """(vertices, 2), through the texture's transform."""
    uvs = segment.attributes.get(f"TEXCOORD_{texture.effective_uv_set}", np.zeros((len(segment.positions), 2)))
    transform = texture.transform
    cosine, sine = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    rotated = (uvs * transform.get("scale", (1, 1))) @ np.array([[cosine, -sine], [sine, cosine]])
    return np.asarray(rotated + transform.get("offset", (0, 0)))


def _box_shares(counts: Ints, corners: Floats) -> Floats:
    """`corners` are (triangles, 3, 2). A box that wraps round the image takes its whole width or height."""
    size = np.array(counts.shape[::-1]) - 1
    corners = corners - np.floor(corners.mean(1, keepdims=True))
    low, high = corners.min(1), corners.max(1)
    wraps = (low < -1e-3) | (high > 1 + 1e-3)
    first = np.where(wraps, 0, np.floor(low * size)).clip(0, size - 1).astype(int)
    end = np.where(wraps, size, np.ceil(high * size)).clip(first + 1, size).astype(int)
    (left, top), (right, bottom) = first.T, end.T
    inside = counts[bottom, right] - counts[top, right] - counts[bottom, left] + counts[top, left]
    return np.asarray(inside / (end - first).prod(1))
