"""Pictures as textures. PNG, JPEG, WebP and KTX2 are kept byte for byte. glTF takes no others, so they become PNG."""

import functools
import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from regalia.errors import RegaliaError, warn
from regalia.formats.files import Files, locate, read_bytes
from regalia.model import Image, Model, edit
from regalia.model.materials import with_images

if TYPE_CHECKING:
    import PIL.Image

WEBP, KTX2 = "image/webp", "image/ktx2"

_KEPT = {"PNG": "image/png", "JPEG": "image/jpeg", "MPO": "image/jpeg", "WEBP": WEBP}
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "DDS", "TGA")
_KTX2 = b"\xabKTX 20\xbb"


def read_image(data: bytes, name: str = "") -> Image | None:
    """The image in some bytes, or None if they do not decode as one."""
    import PIL.Image

    if data.startswith(_KTX2):
        return Image(data, KTX2, name)
    try:
        with warnings.catch_warnings(), PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            warnings.simplefilter("ignore")
            if picture.format == "PNG":
                picture.verify()
            elif picture.format in _KEPT:
                picture.draft("L", (1, 1))
                picture.load()
            else:
                return _as_png(picture, name)
            return Image(data, _KEPT[picture.format or ""], name)
    except Exception:  # Pillow's decoders raise many types, and each means the same here.
        return None


def _as_png(picture: "PIL.Image.Image", name: str) -> Image:
    encoded = io.BytesIO()
    picture.convert("RGBA").save(encoded, "PNG")
    return Image(encoded.getvalue(), "image/png", name)


def with_plain_images(model: Model) -> Model:
    """The model with PNG in place of WebP, which not every engine reads."""
    import PIL.Image

    @functools.cache
    def plain(image: Image) -> Image:
        if image.mime_type == KTX2:
            warn(f"the texture {image.name!r} stays KTX2, which Regalia cannot decode. Give the model a PNG for it.")
        return _as_png(PIL.Image.open(io.BytesIO(image.data)), image.name) if image.mime_type == WEBP else image

    return edit.with_materials(model, lambda material: with_images(material, plain))


def load_image(files: Files, path: Path | None, name: str = "") -> Image | None:
    """The image in a file, or None if there is no such file or it holds no image."""
    if path is None:
        return None
    try:
        image = read_image(read_bytes(path), name or path.stem)
    except RegaliaError:
        return None
    if image:
        files.opened[path.resolve()] = None
    return image


def find_image(files: Files, folder: Path, reference: str, suffixes: Iterable[str]) -> Image | None:
    """A game's texture, as named or with another of these extensions: from a root, or else in the folder itself."""
    written = reference.replace("\\", "/")
    stem = written.rpartition(".")[0] or written
    names = [written, *(stem + suffix for suffix in suffixes)]
    found = (files.find_upward(folder, name) or locate(folder, name.rpartition("/")[2] or ".") for name in names)
    return next(filter(None, (load_image(files, path) for path in found)), None)


def image_size(image: Image) -> tuple[int, int]:
    """Its width and height, or 1 by 1 in an encoding that only a GPU reads."""
    import PIL.Image

    return (1, 1) if image.data.startswith(_KTX2) else PIL.Image.open(io.BytesIO(image.data)).size
