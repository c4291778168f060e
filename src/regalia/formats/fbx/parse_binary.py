"""Binary FBX to `Record`s.

A file of many takes has a million records. One quick pass checks that each lies within what holds it, and that the file
keeps to the limits. A record is then decoded only when it is asked for.
"""

import struct
import zlib
from functools import lru_cache, partial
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
_SIZE = struct.Struct("<I")
#: An array's type, its length, whether it is compressed, and its size as stored.
_ARRAY_HEADER = struct.Struct("<BIII")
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
    parser.check(cursor.offset, len(data), 0)
    return _LazyRecord(parser, 0, "the file", [], cursor.offset, len(data))


class _LazyRecord(Record):
    __slots__ = ("_end", "_parser", "_start")

    def __init__(self, parser: "_Parser", offset: int, name: str, values: list[Any], start: int, end: int) -> None:
        """Its children lie from `start` to `end`."""
        self.source, self.offset, self.name, self.values = parser.source, offset, name, values
        self._parser, self._start, self._end = parser, start, end

    @property
    def children(self) -> list[Record]:
        if self._start:
            self._children, self._start = self._parser.records(self._start, self._end), 0
        return self._children

    def arrays(self) -> dict[str, Array]:
        return (self._start and self._parser.arrays(self._start, self._end)) or super().arrays()

    def find(self, name: str) -> Record | None:
        return super().find(name) if not self._start or self._parser.may_hold(name, self._start, self._end) else None


class _Parser:
    def __init__(self, source: Source, data: bytes, header: struct.Struct) -> None:
        self.source, self._data, self._header = source, data, header
        #: How many bytes further arrays may unpack to.
        self._allowance = min(MAX_BYTES, _SLACK + _MOST_GROWTH * len(data))

    def check(self, offset: int, limit: int, depth: int) -> None:
        """The records from an offset to the blank one that ends them. Within another record, that may be missing."""
        source, data, unpack, header_size = self.source, self._data, self._header.unpack_from, self._header.size
        source.check_depth(offset, depth)
        while offset < limit or not depth:
            if offset + header_size > limit:
                raise source.damaged(offset, "the file is cut off or damaged: there is no room for a record")
            end, count, size, name_size = unpack(data, offset)
            if not end:
                return
            first_value = offset + header_size + name_size
            if not first_value + size <= end <= limit:
                problem = f"a record ends at byte {end:,}, outside what holds it"
                raise source.damaged(offset, f"the file is cut off or damaged: {problem}")
            if count > size:
                raise source.damaged(offset, f"a record has no room for {count:,} values")
            if count and data[first_value] in _ARRAYS:
                self._check_array(first_value, size)
            if first_value + size < end:
                self.check(first_value + size, end, depth + 1)
            offset = end

    def _check_array(self, offset: int, room: int) -> None:
        room -= _ARRAY_HEADER.size
        code, length, is_packed, size = _ARRAY_HEADER.unpack_from(self._data, offset) if room >= 0 else (0, 0, 0, 0)
        if size > room:
            raise self.source.damaged(offset, "an array runs past the end of its record")
        wanted = length * _ARRAYS[code].itemsize
        if wanted > size * _BEST_PACKING if is_packed else wanted != size:
            raise self.source.damaged(offset, f"an array of {wanted:,} bytes cannot be stored in {size:,}")
        self._allowance -= wanted
        if self._allowance < 0:
            limit = f"2 GiB, or of {_MOST_GROWTH} times the size of the file"
            raise self.source.damaged(offset, f"its compressed arrays unpack to over the limit of {limit}")

    def records(self, offset: int, limit: int) -> list[Record]:
        data, unpack, header_size = self._data, self._header.unpack_from, self._header.size
        records: list[Record] = []
        while offset < limit:
            end, count, size, name_size = unpack(data, offset)
            if not end:
                break
            first_value = offset + header_size + name_size
            name, values = _text(data[first_value - name_size : first_value]), self._values(first_value, size, count)
            records.append(_LazyRecord(self, offset, name, values, first_value + size, end))
            offset = end
        return records

    def arrays(self, offset: int, limit: int) -> dict[str, Array]:
        """The arrays of the same records, by name. Most of a file of takes is read by this, so it makes no records."""
        data, unpack, header_size = self._data, self._header.unpack_from, self._header.size
        arrays = {}
        while offset < limit:
            end, count, _, name_size = unpack(data, offset)
            if not end:
                break
            first_value = offset + header_size + name_size
            if count and data[first_value] in _ARRAYS:
                arrays[_text(data[first_value - name_size : first_value])] = self._array(first_value)
            offset = end
        return arrays

    def may_hold(self, name: str, offset: int, limit: int) -> bool:
        """False only if none of the same records has this name. It is much quicker than decoding them."""
        return self._data.find(name.encode(), offset, limit) >= 0

    def _values(self, start: int, size: int, count: int) -> list[Any]:
        data, offset, end = self._data, start, start + size
        if count and data[start] in _ARRAYS:
            return [Packed(_SIZE.unpack_from(data, start + 1)[0], partial(self._array, start))]
        values: list[Any] = []
        try:
            for _ in range(count):
                code = data[offset]
                if code in (_STRING, _BYTES):
                    first = offset + 5
                    offset = first + _SIZE.unpack_from(data, offset + 1)[0]
                    values.append(_text(data[first:offset]) if code == _STRING else data[first:offset])
                elif scalar := _SCALARS.get(code):
                    values.append(scalar.unpack_from(data, offset + 1)[0])
                    offset += 1 + scalar.size
                elif code in _ARRAYS:  # Only an array that comes first means anything.
                    offset += _ARRAY_HEADER.size + _ARRAY_HEADER.unpack_from(data, offset)[3]
                else:
                    raise self.source.damaged(offset, f"{bytes([code])!r} is no type of value")
                if offset > end:
                    break
        except (IndexError, struct.error):
            offset = end + 1
        if offset > end:
            raise self.source.damaged(start, "a record's values run past its end")
        return values

    def _array(self, offset: int) -> Array:
        code, length, is_packed, size = _ARRAY_HEADER.unpack_from(self._data, offset)
        kind, start = _ARRAYS[code], offset + _ARRAY_HEADER.size
        if not is_packed or not length:
            return np.frombuffer(self._data, kind, length, start)
        wanted, stream = length * kind.itemsize, zlib.decompressobj()
        try:
            unpacked = stream.decompress(self._data[start : start + size], wanted + 1)
        except zlib.error:
            unpacked = b""
        if len(unpacked) != wanted or not stream.eof:
            raise self.source.damaged(offset, f"a compressed array does not unpack to its {wanted:,} bytes")
        return np.frombuffer(unpacked, kind)


@lru_cache(maxsize=1024)
def _text(raw: bytes) -> str:
    """An object's name is stored before its class. It is returned as text files have it: `Class::name`."""
    name, separator, kind = raw.partition(codes.NAME_SEPARATOR)
    return f"{text_of(kind)}::{text_of(name)}" if separator else text_of(raw)
