"""The two compressions of Arma's textures, as kernels, so that reading one needs no extra.

Each checks every offset itself, since it is the file that gives them.
"""

import numpy as np

from regalia.maths.arrays import Array
from regalia.simd.jit import inline, kernel

#: The most bytes that one byte of each stream can stand for.
LZO_RATIO, LZSS_RATIO = 256, 9
#: An LZO copy from exactly this far back marks the end of the stream.
_LZO_END = 16384
_LZSS_WINDOW = 4096


def unpack_lzo(packed: bytes, size: int) -> bytes | None:
    """The `size` bytes of an LZO1X stream, or None if it does not hold just so many."""
    if size > LZO_RATIO * len(packed):
        return None
    plain = np.empty(size, np.uint8)
    return plain.tobytes() if _lzo(np.frombuffer(packed, np.uint8), plain) else None


def unpack_lzss(packed: bytes, size: int) -> bytes | None:
    """The same for Bohemia's LZSS, which ends with the sum of the plain bytes."""
    if size > LZSS_RATIO * len(packed):
        return None
    plain = np.empty(size, np.uint8)
    end = _lzss(np.frombuffer(packed, np.uint8), plain)
    if not 0 <= end <= len(packed) - 4:
        return None
    # Bohemia's tools sum a texture's bytes as signed, and those of other files as unsigned. Other tools do either.
    sums = (int(plain.view(kind).sum(dtype=np.int64)) % 2**32 for kind in (np.int8, np.uint8))
    return plain.tobytes() if int.from_bytes(packed[end : end + 4], "little") in sums else None


@inline
def _byte(packed: Array, at: int) -> int:
    """Past the end this is 1, which ends a long count. The caller then finds that it has read too far."""
    return int(np.int64(packed[at])) if at < len(packed) else 1


@inline
def _count(packed: Array, at: int, code: int, mask: int) -> tuple[int, int]:
    """The count in a code's low bits, and the offset after it. If they are zero, it goes on in the next bytes."""
    if code & mask:
        return code & mask, at
    count = mask
    while _byte(packed, at) == 0:
        count, at = count + 255, at + 1
    return count + _byte(packed, at), at + 1


@kernel
def _lzo(packed: Array, plain: Array) -> bool:
    """Whether the stream filled `plain` exactly. The format is in https://docs.kernel.org/staging/lzo.html."""
    at, filled, literals = 0, 0, 0
    if _byte(packed, 0) > 17:
        at, literals = 1, _byte(packed, 0) - 17
    while at + literals < len(packed) and filled + literals <= len(plain):
        for index in range(literals):
            plain[filled + index] = packed[at + index]
        code = _byte(packed, at + literals)
        at, filled = at + literals + 1, filled + literals
        if code < 16 and literals == 0:
            literals, at = _count(packed, at, code, 15)
            literals += 3
            continue
        if code < 16:  # What this code means depends on how many literals came before it.
            length, nearest = (3, 2049) if literals > 3 else (2, 1)
            distance, at = nearest + (code >> 2) + (_byte(packed, at) << 2), at + 1
        elif code < 64:
            length, at = _count(packed, at, code, 7 if code < 32 else 31)
            nearest = _LZO_END + ((code & 8) << 11) if code < 32 else 1
            is_far, code = code < 32, _byte(packed, at) | _byte(packed, at + 1) << 8
            length, distance, at = length + 2, nearest + (code >> 2), at + 2
            if is_far and distance == _LZO_END:
                return at <= len(packed) and filled == len(plain)
        else:
            length = (code >> 5) + 1
            distance, at = 1 + (code >> 2 & 7) + (_byte(packed, at) << 3), at + 1
        if distance > filled or filled + length > len(plain):
            return False
        for index in range(filled, filled + length):
            plain[index] = plain[index - distance]
        filled, literals = filled + length, code & 3
    return False


@kernel
def _lzss(packed: Array, plain: Array) -> int:
    """How many bytes of the stream filled `plain`; more than it has, if it is cut off.

    Each bit of a byte of flags, lowest first, announces a literal (1) or a copy (0).
    """
    at, filled, flags = 0, 0, 1
    while filled < len(plain) and at <= len(packed):
        if flags == 1:  # The ninth bit has come down, so all eight are used.
            flags, at = _byte(packed, at) | 256, at + 1
        if flags & 1:
            plain[filled] = _byte(packed, at)
            filled, at = filled + 1, at + 1
        else:
            low, high = _byte(packed, at), _byte(packed, at + 1)
            distance = (low | (high >> 4) << 8) or _LZSS_WINDOW
            end = min(filled + (high & 15) + 3, len(plain))
            for index in range(filled, end):
                plain[index] = plain[index - distance] if index >= distance else 32  # The window starts as spaces.
            filled, at = end, at + 2
        flags >>= 1
    return at
