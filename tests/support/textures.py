"""Textures in the encodings that Pillow does not write: Arma's, and a stub of KTX2."""

import struct

import numpy as np

DXT1, DXT2, DXT3, DXT4, DXT5 = range(0xFF01, 0xFF06)
KTX2 = b"\xabKTX 20\xbb\r\n\x1a\n" + bytes(100)


def paa(kind, width, height, data, *, lzo=False, swizzle=None):
    tags = b"GGATCGVA" + struct.pack("<II", 4, 0xFF808080)
    tags += b"GGATZIWS" + struct.pack("<I", len(swizzle)) + bytes(swizzle) if swizzle else b""
    mipmap = struct.pack("<HH", width | lzo << 15, height) + len(data).to_bytes(3, "little") + data
    return struct.pack("<H", kind) + tags + bytes(2) + mipmap + bytes(6)


def true_color(pixels, **options):
    """A `.paa` of RGBA pixels (height, width, 4), with 8 bits for each channel."""
    pixels = np.asarray(pixels, "u1")
    return paa(0x8888, *pixels.shape[1::-1], lzss(pixels[..., [2, 1, 0, 3]].tobytes()), **options)


def lzss(data, summed_as="i1"):
    """Greedy, by searching. Eighteen spaces are taken to come before the data."""
    whole, at, items = b" " * 18 + data, 18, []
    while at < len(whole):
        for length in range(min(18, len(whole) - at), 2, -1):
            if (start := whole.rfind(whole[at : at + length], max(at - 4095, 0), at + length - 1)) >= 0:
                items.append(bytes([(at - start) % 256, (at - start) // 256 * 16 + length - 3]))
                break
        else:
            length = 1
            items.append(whole[at : at + 1])
        at += length
    groups = (items[start : start + 8] for start in range(0, len(items), 8))
    body = b"".join(
        bytes([sum(2**n for n, x in enumerate(group) if len(x) == 1)]) + b"".join(group) for group in groups
    )
    return body + struct.pack("<I", int(np.frombuffer(data, summed_as).sum(dtype=int)) % 2**32)


def lzo_repeating(block, times):
    """LZO1X for a block of 4 to 64 bytes, repeated: its literals, one long copy, and the end."""
    zeros, rest = divmod(len(block) * (times - 1) - 34, 255)
    copy = b"\x20" + bytes(zeros) + bytes([rest + 1]) + struct.pack("<H", (len(block) - 1) << 2)
    return bytes([17 + len(block)]) + block + copy + b"\x11\0\0"
