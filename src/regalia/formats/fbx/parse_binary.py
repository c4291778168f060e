"""Binary FBX to `Record`s."""

import struct
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from regalia.errors import MAX_BYTES
from regalia.formats.binary import Cursor, text_of
from regalia.formats.fbx import codes
from regalia.formats.fbx.records import Packed, Record, Source
from regalia.maths.arrays import Array

_SCALARS = {ord(code): struct.Struct(f"<{layout}") for code, layout in codes.SCALARS.items()}
_ARRAYS = {ord(code): np.dtype(kind) for code, kind in codes.ARRAYS.items()}
_STRING, _BYTES = b"SR"
_SIZE, _ARRAY_HEADER = struct.Struct("<I"), struct.Struct("<III")
#: Deflate cannot pack data by more than this factor.
_BEST_PACKING = 1032
#: Together, the arrays of a file may unpack to so many times its size, and so many bytes more. Real files reach 10.
_MOST_GROWTH, _SLACK = 100, 64 << 20


def parse_binary(path: Path, data: bytes) -> Record:
    """A record that holds those at the top of the file."""
    source, cursor = Source(path), Cursor(path, data).at(len(codes.MAGIC))
    if data[len(codes.MAGIC) - 1]:
        raise source.error(0, "it is a big-endian FBX file, which Regalia does not read. Export it on a PC.")
    version = cursor.integer()
    source.check_version(len(codes.MAGIC), version)
    parser = _Parser(source, data, codes.record_header(version))
    return Record(source, 0, "the file", [], parser.records(cursor.offset, len(data), 0))


class _Parser:
    def __init__(self, source: Source, data: bytes, header: struct.Struct) -> None:
        self._source, self._data, self._header = source, data, header
        #: The size of all arrays so far, once unpacked.
        self._unpacked = 0

    def records(self, offset: int, limit: int, depth: int) -> list[Record]:
        """The records from an offset to the blank one that ends them. Within another record, that may be missing."""
        source, data, header = self._source, self._data, self._header
        source.check_depth(offset, depth)
        records = []
        while offset < limit or not depth:
            if offset + header.size > limit:
                raise source.damaged(offset, "the file is cut off or damaged: there is no room for a record")
            end, count, size, name_size = header.unpack_from(data, offset)
            if not end:
                break
            first_value = offset + header.size + name_size
            first_child = first_value + size
            if not first_child <= end <= limit:
                raise source.damaged(
                    offset, f"the file is cut off or damaged: a record ends at byte {end:,}, outside what holds it"
                )
            name = data[first_value - name_size : first_value].decode("latin-1")
            values = self._values(first_value, first_child, count)
            children = self.records(first_child, end, depth + 1) if first_child < end else []
            records.append(Record(source, offset, name, values, children))
            offset = end
        return records

    def _values(self, offset: int, end: int, count: int) -> list[Any]:
        data = self._data
        if count > end - offset:
            raise self._source.damaged(offset, f"a record has no room for {count:,} values")
        values: list[Any] = []
        start = offset
        try:
            for _ in range(count):
                code = data[offset]
                offset += 1
                if code in (_STRING, _BYTES):
                    first = offset + 4
                    offset = first + _SIZE.unpack_from(data, offset)[0]
                    values.append(_text(data[first:offset]) if code == _STRING else data[first:offset])
                elif scalar := _SCALARS.get(code):
                    values.append(scalar.unpack_from(data, offset)[0])
                    offset += scalar.size
                elif code in _ARRAYS:
                    length, is_packed, size = _ARRAY_HEADER.unpack_from(data, offset)
                    offset += _ARRAY_HEADER.size
                    self._check_array(offset, length * _ARRAYS[code].itemsize, is_packed, size)
                    values.append(Packed(length, partial(self._array, offset, size, _ARRAYS[code], length, is_packed)))
                    offset += size
                else:
                    raise self._source.damaged(offset - 1, f"{bytes([code])!r} is no type of value")
                if offset > end:
                    break
        except (IndexError, struct.error):
            offset = end + 1
        if offset > end:
            raise self._source.damaged(start, "a record's values run past its end")
        return values

    def _check_array(self, offset: int, wanted: int, is_packed: int, size: int) -> None:
        self._unpacked += wanted
        if self._unpacked > min(MAX_BYTES, _SLACK + _MOST_GROWTH * len(self._data)):
            limit = f"2 GiB, or of {_MOST_GROWTH} times the size of the file"
            raise self._source.damaged(offset, f"its arrays unpack to {self._unpacked:,} bytes, over the limit of {limit}")
        if wanted > size * _BEST_PACKING if is_packed else wanted != size:
            raise self._source.damaged(offset, f"an array of {wanted:,} bytes cannot be stored in {size:,}")

    def _array(self, offset: int, size: int, kind: np.dtype[Any], length: int, is_packed: int) -> Array:
        if not is_packed or not length:
            return np.frombuffer(self._data, kind, length, offset)
        wanted, stream = length * kind.itemsize, zlib.decompressobj()
        try:
            unpacked = stream.decompress(memoryview(self._data)[offset : offset + size], wanted + 1)
        except zlib.error:
            unpacked = b""
        if len(unpacked) != wanted or not stream.eof:
            raise self._source.damaged(offset, f"a compressed array does not unpack to its {wanted:,} bytes")
        return np.frombuffer(unpacked, kind)


def _text(raw: bytes) -> str:
    """An object's name is stored before its class. It is returned as text files have it: `Class::name`."""
    name, separator, kind = raw.partition(codes.NAME_SEPARATOR)
    return f"{text_of(kind)}::{text_of(name)}" if separator else text_of(raw)
