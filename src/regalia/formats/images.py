"""Pictures as textures. PNG, JPEG, WebP and KTX2 are kept byte for byte. glTF takes no others, so they become PNG."""

import functools
import warnings
from collections.abc import Iterable
from pathlib import Path

from regalia.errors import RegaliaError, warn
from regalia.formats.files import Files, locate, read_bytes
from regalia.formats.registry import PAA
from regalia.model import Image, Model, edit
from regalia.model.materials import with_images

WEBP, KTX2 = "image/webp", "image/ktx2"
#: What files that `read_image` takes are called.
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".ktx2", ".gif", ".bmp", ".tif", ".tiff", ".dds", ".tga", *PAA.extensions)

_KEPT = {"PNG": "image/png", "JPEG": "image/jpeg", "MPO": "image/jpeg", "WEBP": WEBP}
_KTX2 = b"\xabKTX 20\xbb"


def read_image(data: bytes, name: str = "") -> Image | None:
    """The image in some bytes, or None if they do not decode as one."""
    from regalia.model import pixels

    if data.startswith(_KTX2):
        return Image(data, KTX2, name)
    if data.startswith(PAA.magic):
        return _read_paa(data, name)
    try:
        with warnings.catch_warnings(action="ignore"), pixels.open_picture(data) as picture:
            if picture.format == "PNG":
                picture.verify()
            elif picture.format in _KEPT:
                picture.draft("L", (1, 1))
                picture.load()
            else:
                return pixels.as_png(pixels.in_rgba(picture), name)
            return Image(data, _KEPT[picture.format or ""], name)
    except Exception:  # Pillow's decoders raise many types, and each means the same here.
        return None


def _read_paa(data: bytes, name: str) -> Image | None:
    from regalia.formats.arma.paa import decode_paa

    try:
        return decode_paa(Path(name), data, name)
    except RegaliaError:
        return None


def with_plain_images(model: Model) -> Model:
    """The model with PNG in place of WebP, which not every engine reads."""
    from regalia.model import pixels

    @functools.cache
    def plain(image: Image) -> Image:
        if image.mime_type == KTX2:
            warn(f"the texture {image.name!r} stays KTX2, which Regalia cannot decode. Give the model a PNG for it.")
        return pixels.as_png(pixels.decoded(image), image.name) if image.mime_type == WEBP else image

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
    from regalia.model.pixels import open_picture

    return (1, 1) if image.data.startswith(_KTX2) else open_picture(image.data).size
