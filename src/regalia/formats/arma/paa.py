"""Arma's textures, `.paa` and `.pac`: the largest mipmap of one, as a PNG.

A file holds its kind, some tags, a palette and then the mipmaps, largest first. The Bohemia community's wiki describes
it under "PAA File Format".
"""

import struct
from pathlib import Path

import numpy as np
import PIL.Image

from regalia.formats.arma.decompression import unpack_lzo, unpack_lzss
from regalia.formats.binary import Cursor
from regalia.formats.input_file import InputFile
from regalia.maths.arrays import Array
from regalia.model import Image
from regalia.model.pixels import as_png, open_picture

#: The block compression of each kind. DXT2 and DXT4 are DXT3 and DXT5 with colours multiplied by alpha.
_BLOCKS = {0xFF01: b"DXT1", 0xFF02: b"DXT3", 0xFF03: b"DXT3", 0xFF04: b"DXT5", 0xFF05: b"DXT5"}
_PREMULTIPLIED = (0xFF02, 0xFF04)
#: For each plain kind, the type of a pixel, and the lowest bit and the width of its red, green, blue and alpha.
_PLAIN: dict[int, tuple[np.dtype[np.unsignedinteger], tuple[tuple[int, int], ...]]] = {
    0x4444: (np.dtype("<u2"), ((8, 4), (4, 4), (0, 4), (12, 4))),
    0x1555: (np.dtype("<u2"), ((10, 5), (5, 5), (0, 5), (15, 1))),
    0x8080: (np.dtype("<u2"), ((0, 8), (0, 8), (0, 8), (8, 8))),
    0x8888: (np.dtype("<u4"), ((16, 8), (8, 8), (0, 8), (24, 8))),
}
#: Names are stored backwards.
_TAG, _SWIZZLE = b"GGAT", b"ZIWS"
#: The bit of a mipmap's width that says that it is compressed with LZO.
_LZO = 0x8000
_MOST_PIXELS = 8192 * 8192
#: A swizzle counts channels as alpha, red, green, blue. These are their places in RGBA.
_CHANNELS = (3, 0, 1, 2)
#: A swizzle's code is a channel, plus 4 if it is inverted; or else 8 or 9, for a constant.
_INVERTED, _CONSTANTS = 4, (8, 9)


def read_paa(file: InputFile) -> Image:
    return decode_paa(file.path, file.data, file.path.stem)


def decode_paa(path: Path, data: bytes, name: str) -> Image:
    """The picture as its artist painted it. It has no alpha channel if it is opaque all over."""
    file = Cursor(path, data)
    (kind,) = file.unpack("H")
    if kind not in _BLOCKS and kind not in _PLAIN:
        raise file.at(0).error("it has a palette, as in Operation Flashpoint, which is not read. Save it as a PNG.")
    swizzle = _read_tags(file)
    file.skip(3 * file.unpack("H")[0])
    pixels = _read_mipmap(file, kind)
    if swizzle:
        pixels = _unswizzled(pixels, swizzle)
    return as_png(PIL.Image.fromarray(pixels[..., :3] if pixels[..., 3].min() == 255 else pixels), name)


def _read_tags(file: Cursor) -> bytes:
    """The codes of the swizzle, if there is one. The other tags only sum up or index what the mipmaps hold."""
    swizzle = b""
    while file.data.startswith(_TAG, file.offset):
        name, content = file.take(8)[4:], file.take(file.count(1))
        if name == _SWIZZLE:
            if len(content) != 4 or max(content) > max(_CONSTANTS):
                raise file.damaged(f"its swizzle is {list(content[:8])}, but must be four codes from 0 to 9")
            swizzle = content
    return swizzle


def _read_mipmap(file: Cursor, kind: int) -> Array:
    """uint8 (height, width, 4), as stored."""
    width, height = file.unpack("HH")
    is_lzo, width = bool(width & _LZO), width & ~_LZO
    if not width * height:
        raise file.damaged(f"its picture is {width} by {height} pixels")
    if width * height > _MOST_PIXELS:
        raise file.error(f"{width:,} by {height:,} pixels are over the limit of 8,192 by 8,192. Save it smaller.")
    if kind in _BLOCKS:
        size = -(-width // 4) * -(-height // 4) * (8 if _BLOCKS[kind] == b"DXT1" else 16)
    else:
        size = width * height * _PLAIN[kind][0].itemsize
    stored = file.take(int.from_bytes(file.take(3), "little"))
    plain = unpack_lzo(stored, size) if is_lzo else unpack_lzss(stored, size) if kind in _PLAIN else None
    if plain is None and not is_lzo and len(stored) == size:
        plain = stored
    if plain is None:
        file.offset -= len(stored)
        raise file.damaged(f"these {len(stored):,} bytes do not unpack to a picture of {width:,} by {height:,}")
    if kind in _BLOCKS:
        return _from_blocks(kind, plain, width, height)
    return _from_fields(kind, plain).reshape(height, width, 4)


def _from_blocks(kind: int, blocks: bytes, width: int, height: int) -> Array:
    """Pillow decodes DXT inside a DDS file, so the blocks are given the header of one."""
    header = struct.pack("<4s4I56xII4s40x", b"DDS ", 124, 0x1007, height, width, 32, 4, _BLOCKS[kind])
    picture = open_picture(header + blocks)
    if kind in _PREMULTIPLIED:
        picture = PIL.Image.frombytes("RGBa", picture.size, picture.tobytes())
    return np.asarray(picture.convert("RGBA"))


def _from_fields(kind: int, data: bytes) -> Array:
    dtype, fields = _PLAIN[kind]
    words, channels = np.frombuffer(data, dtype), []
    for lowest, bits in fields:
        levels = np.linspace(0, 255, 2**bits).round().astype(np.uint8)
        channels.append(levels[words >> lowest & 2**bits - 1])
    return np.stack(channels, -1)


def _unswizzled(stored: Array, codes: bytes) -> Array:
    """Each code says which of the artist's channels a stored one holds, as when a normal map keeps X in its alpha."""
    pixels = stored.copy()
    moves = [(place, code) for place, code in zip(_CHANNELS, codes, strict=True) if code not in _CONSTANTS]
    if codes[0] not in _CONSTANTS:  # The stored alpha may be no opacity. If one was kept, a move brings it back.
        pixels[..., 3] = 255
    for place, code in moves:
        pixels[..., _CHANNELS[code % 4]] = 255 - stored[..., place] if code & _INVERTED else stored[..., place]
    return pixels
