"""Pictures as textures. glTF takes PNG and JPEG, so other formats become PNG."""

import io
import warnings

from regalia.model import Image

_KEPT = {"PNG": "image/png", "JPEG": "image/jpeg", "MPO": "image/jpeg"}
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "DDS", "TGA")
_KTX2 = b"\xabKTX 20\xbb"


def read_image(data: bytes, name: str = "") -> Image | None:
    """The image in some bytes, or None if they do not decode as one."""
    import PIL.Image

    if data.startswith(_KTX2):
        return Image(data, "image/ktx2", name)
    try:
        with warnings.catch_warnings(), PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            warnings.simplefilter("ignore")
            if picture.format == "PNG":
                picture.verify()
            elif picture.format in _KEPT:
                picture.draft("L", (1, 1))
                picture.load()
            else:
                encoded = io.BytesIO()
                picture.convert("RGBA").save(encoded, "PNG")
                return Image(encoded.getvalue(), "image/png", name)
            return Image(data, _KEPT[picture.format or ""], name)
    except Exception:  # Pillow's decoders raise many types, and each means the same here.
        return None
