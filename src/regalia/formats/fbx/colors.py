"""Colours and images between glTF, which packs opacity, roughness and metalness into other textures, and FBX."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from regalia.maths.arrays import Floats
from regalia.model import Image

if TYPE_CHECKING:
    import PIL.Image


def linear_from_srgb(colors: Floats) -> Floats:
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def srgb_from_linear(colors: Floats) -> Floats:
    return np.where(colors <= 0.0031308, colors * 12.92, 1.055 * colors.clip(0) ** (1 / 2.4) - 0.055)


def _decoded(image: Image) -> "PIL.Image.Image":
    """As RGBA. It is white if only a GPU can read it, or if it is damaged beyond its header."""
    import PIL.Image

    from regalia.model.pixels import decoded

    try:
        return decoded(image)
    except (OSError, ValueError, SyntaxError):
        return PIL.Image.new("RGBA", (1, 1), "white")


def _encoded(picture: "PIL.Image.Image", name: str) -> Image:
    data = io.BytesIO()
    picture.save(data, "PNG", compress_level=3)
    return Image(data.getvalue(), "image/png", name)


def _merged(bands: "list[PIL.Image.Image | None]", name: str) -> Image:
    """Three or four bands as one image of the size of the largest. A missing band is white."""
    import PIL.Image

    size = max((band.size for band in bands if band), key=sum)
    filled = [band.resize(size) if band else PIL.Image.new("L", size, 255) for band in bands]
    return _encoded(PIL.Image.merge("RGBA"[: len(bands)], filled), name)


def alpha_mode(image: Image) -> str:
    """glTF's way to draw an image's alpha. A cut-out, such as hair, is nearly all either clear or solid."""
    counts = _decoded(image).getchannel("A").histogram()
    return "OPAQUE" if not any(counts[:255]) else "MASK" if sum(counts[32:224]) < 0.1 * sum(counts) else "BLEND"


def is_grey(image: Image) -> bool:
    return bool(np.ptp(np.asarray(_decoded(image))[..., :3], axis=2).mean() < 8)


def with_opacity(color: Image | None, opacity: Image, *, is_inverted: bool) -> Image:
    """The colours with the alpha of another image. If that has none its brightness serves, or else its darkness."""
    picture = _decoded(opacity)
    alpha = picture.getchannel("A")
    if alpha.getextrema() == (255, 255):
        alpha = picture.convert("L").point(lambda value: 255 - value if is_inverted else value)
    colors = _decoded(color).split()[:3] if color else (None, None, None)
    return _merged([*colors, alpha], (color or opacity).name)


def packed(roughness: Image | None, metalness: Image | None) -> Image:
    """glTF's texture of both, from a grey image of at least one."""
    green, blue = (_decoded(image).convert("L") if image else None for image in (roughness, metalness))
    return _merged([None, green, blue], next(image.name for image in (roughness, metalness) if image))


def unpacked(image: Image, band: str, factor: float, label: str) -> Image:
    """One band, times a factor, as a grey image."""
    grey = _decoded(image).getchannel(band).point(lambda value: round(value * factor))
    return _encoded(grey, f"{image.name}_{label}")


def tinted(image: Image, factors: Sequence[float]) -> Image:
    """An sRGB image times a linear colour. One with no alpha makes it opaque, or importers would use its own."""
    if min(factors) == 1 and (len(factors) == 4 or alpha_mode(image) == "OPAQUE"):
        return image
    levels = np.linspace(0, 1, 256)
    alphas = levels * factors[3] if len(factors) == 4 else np.ones(256)
    tables = np.concatenate([*(srgb_from_linear(linear_from_srgb(levels) * each) for each in factors[:3]), alphas])
    return _encoded(_decoded(image).point(np.rint(255 * tables).astype(int).tolist()), image.name)
