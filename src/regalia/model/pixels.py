"""Between an `Image`'s bytes and Pillow's pictures. Whatever looks at a texture's pixels opens it here."""

import io
import struct

import numpy as np
import PIL.Image

from regalia.model.materials import Image

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "DDS", "TGA")
_PNG = b"\x89PNG\r\n\x1a\n"
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")


def open_picture(data: bytes) -> PIL.Image.Image:
    """A picture whose header alone has been read. Pillow raises many types of error for a damaged one."""
    return PIL.Image.open(io.BytesIO(_without_metadata(data) if data.startswith(_PNG) else data), formats=_FORMATS)


def _without_metadata(png: bytes) -> bytes:
    """Pillow refuses a PNG for a megabyte of Photoshop's history, or a bad checksum on a comment. Viewers do not."""
    kept, start = [_PNG], len(_PNG)
    while start + 8 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, start)
        if kind in _PIXEL_CHUNKS:
            kept.append(png[start : start + size + 12])
        start += size + 12
    return b"".join(kept)


def in_rgba(picture: PIL.Image.Image) -> PIL.Image.Image:
    """The picture with four channels of 8 bits."""
    if picture.mode.startswith("I;16"):  # Pillow would clip 16-bit greys at 255, which makes nearly all of them white.
        picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return picture.convert("RGBA")


def decoded(image: Image) -> PIL.Image.Image:
    """An image in RGBA. KTX2, which only a GPU reads, raises `OSError`."""
    return in_rgba(open_picture(image.data))


def as_png(picture: PIL.Image.Image, name: str) -> Image:
    encoded = io.BytesIO()
    picture.save(encoded, "PNG")
    return Image(encoded.getvalue(), "image/png", name)
