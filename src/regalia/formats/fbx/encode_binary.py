"""A tree of records to binary FBX."""

import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regalia.errors import RegaliaError
from regalia.formats.fbx import codes

#: FBX 2014, the last with 32-bit offsets, and the newest that every engine reads.
VERSION = 7400
#: Autodesk's library refuses a file unless its identifier and its footer's both fit its time of creation. These do.
CREATED, FILE_ID = "1970-01-01 10:00:00:000", bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1")
_FOOTER_ID, _FOOTER_END = map(bytes.fromhex, ("fabcab09d0c8d466b176fb831cf7267e", "f85a8c6adef5d97eece90ce3758f290b"))

_HEADER = codes.record_header(VERSION)
_BLANK = bytes(_HEADER.size)
_SCALAR_CODES = {bool: "C", int: "I", np.int64: "L", float: "D"}
_SCALARS = {kind: (code.encode(), struct.Struct(f"<{codes.SCALARS[code]}")) for kind, code in _SCALAR_CODES.items()}
_ARRAY_CODES = {np.dtype(kind): code.encode() for code, kind in codes.ARRAYS.items()}
#: A shorter array gains too little from being compressed.
_LEAST_PACKED = 256


class Element(NamedTuple):
    """A record to be written. The type of each value is kept: `int` has 32 bits, and `np.int64` has 64."""

    name: str
    values: Sequence[Any] = ()
    #: None for a plain record. Any other ends with a blank record, even if it has no children.
    children: Sequence["Element"] | None = None


def leaves(**values: Any) -> list[Element]:
    """A record of one value for each keyword."""
    return [Element(name, (value,)) for name, value in values.items()]


def encode_binary(elements: Sequence[Element]) -> bytes:
    data = bytearray(codes.MAGIC + struct.pack("<I", VERSION))
    _append(data, elements)
    data += _FOOTER_ID + bytes(4)
    data += bytes(16 - len(data) % 16) + struct.pack("<I", VERSION) + bytes(120) + _FOOTER_END
    return bytes(data)


def _append(data: bytearray, elements: Sequence[Element]) -> None:
    for name, values, children in elements:
        start, encoded = len(data), b"".join(map(_encoded, values))
        data += _BLANK + name.encode() + encoded
        if children is not None:
            _append(data, children)
        if len(data) >= 2**32:
            raise RegaliaError("the model is over the 4 GiB that an FBX file can hold. Write fewer clips.")
        _HEADER.pack_into(data, start, len(data), len(values), len(encoded), len(name))
    data += _BLANK


def _encoded(value: Any) -> bytes:
    if scalar := _SCALARS.get(type(value)):
        return scalar[0] + scalar[1].pack(value)
    if isinstance(value, str):
        text = value.encode(errors="replace")
        return struct.pack("<cI", b"S", len(text)) + text
    if isinstance(value, bytes):
        return struct.pack("<cI", b"R", len(value)) + value
    is_packed = value.nbytes >= _LEAST_PACKED
    stored: bytes = zlib.compress(value.tobytes(), 3) if is_packed else value.tobytes()
    return struct.pack("<cIII", _ARRAY_CODES[value.dtype], value.size, is_packed, len(stored)) + stored
