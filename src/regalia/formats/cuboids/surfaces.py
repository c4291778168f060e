"""A texture of a Blockbench or Bedrock model, with the materials that draw it."""

import dataclasses
import io
import warnings
from typing import Literal, TypeAlias

import numpy as np
import PIL.Image

from regalia.formats.cuboids.model_builder import PIXELS
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Image, Material, Texture

#: What a texel's alpha means: nothing; whether it is drawn; its opacity; or how little it glows, where 0 either
#: is not drawn or glows fully.
Alpha: TypeAlias = Literal["opaque", "cut", "blend", "cut glow", "opaque glow"]

#: Blockbench's own export cuts texels out below this alpha.
_CUTOFF = 0.05
#: Alpha from this up, out of 255, looks opaque, and is not worth the sorting that blending needs.
_SOLID = 250
_REPEAT = 10497
_MOST_TEXELS = 4096 * 4096


class Surface:
    """Double-sided, with unfiltered texels, as Blockbench draws. `size` (2,) is what the UVs of faces count in."""

    def __init__(
        self,
        name: str,
        image: Image | None,
        size: Floats,
        *,
        alpha: Alpha = "cut",
        double_sided: bool = True,
        repeats: bool = False,
    ) -> None:
        self.size, self._repeats = size.clip(1e-3), repeats
        self.material = Material(name, (0.6, 0.6, 0.6, 1.0), 0.0, double_sided=double_sided)
        #: For the faces that `is_translucent` picks. Viewers sort blended faces badly, so the rest stay a cut-out.
        self.blended = self.material
        #: (height + 1, width + 1): how many translucent texels lie above and to the left of each corner.
        self._counts: Ints | None = None
        if image is None:
            return
        texture = Texture(image, sampler=PIXELS | {"wrapS": _REPEAT, "wrapT": _REPEAT} if repeats else PIXELS)
        self.material = dataclasses.replace(self.material, color=(1.0, 1.0, 1.0, 1.0), color_texture=texture)
        if not alpha.startswith("opaque"):
            cutoff = 0.5 / 255 if alpha == "cut glow" else _CUTOFF
            self.material = dataclasses.replace(self.material, alpha_mode="MASK", alpha_cutoff=cutoff)
        if alpha.endswith("glow") and (texels := _texels(image)) is not None:
            glow = dataclasses.replace(texture, image=_glow(texels, f"{name}_glow"))
            self.material = dataclasses.replace(self.material, emissive=(1.0, 1.0, 1.0), emissive_texture=glow)
        elif alpha == "blend" and (texels := _texels(image)) is not None:
            is_partial = (texels[..., 3] > 255 * _CUTOFF) & (texels[..., 3] < _SOLID)
            if is_partial.any():
                self._counts = np.pad(is_partial, (1, 0)).cumsum(0, np.int32).cumsum(1, np.int32)
                self.blended = dataclasses.replace(
                    self.material, name=f"{name}_blended", alpha_mode="BLEND", alpha_cutoff=0.5
                )

    def is_translucent(self, uvs: Floats) -> Bools:
        """For faces' UVs (faces, corners, 2) from 0 to 1, whether the rectangle around each has a translucent texel."""
        if self._counts is None or self._repeats:
            return np.full(len(uvs), self._counts is not None)
        size = np.array(self._counts.shape[::-1]) - 1
        low = np.floor(uvs.min(1) * size + 1e-3).clip(0, size - 1).astype(int)
        high = np.ceil(uvs.max(1) * size - 1e-3).clip(low + 1, size).astype(int)
        (left, top), (right, bottom), counts = low.T, high.T, self._counts
        return np.asarray(counts[bottom, right] - counts[top, right] - counts[bottom, left] + counts[top, left] > 0)


def _texels(image: Image) -> Ints | None:
    """uint8 (height, width, 4); None for an image that is too large, or that only a GPU decodes."""
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(image.data)) as picture:
            return np.asarray(picture.convert("RGBA")) if picture.width * picture.height <= _MOST_TEXELS else None
    except Exception:  # Pillow's decoders raise many types, and each means the same here.
        return None


def _glow(texels: Ints, name: str) -> Image:
    encoded = io.BytesIO()
    PIL.Image.fromarray(np.rint(texels[..., :3] * (1 - texels[..., 3:] / 255)).astype(np.uint8)).save(encoded, "PNG")
    return Image(encoded.getvalue(), "image/png", name)
