"""Binary FBX to `Record`s. Each is decoded only when it is asked for, and most are only ever read as a `Table`."""

import struct
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import deflate
import numpy as np

from regalia.formats.binary import Cursor, text_of
from regalia.formats.fbx import codes
from regalia.formats.fbx.binary_index import ARRAY_HEADER, Index
from regalia.formats.fbx.ragged import expanded
from regalia.formats.fbx.records import Packed, Record, Source, Table
from regalia.maths.arrays import Array, Bools, Ints

_SCALARS = {ord(code): struct.Struct(f"<{layout}") for code, layout in codes.SCALARS.items()}
_ARRAYS = {ord(code): np.dtype(kind) for code, kind in codes.ARRAYS.items()}
_STRING, _BYTES, _LONG = b"SRL"
_SIZE = struct.Struct("<I")
#: Most of a node's properties are those of every other node, byte for byte. None of them is longer than this.
_LONGEST_REPEATED = 128


def parse_binary(path: Path, data: bytes) -> Record:
    """A record that holds those at the top of the file."""
    source, cursor = Source(path), Cursor(path, data).at(len(codes.MAGIC))
    if data[len(codes.MAGIC) - 1]:
        raise source.error(0, "it is a big-endian FBX file, which Regalia does not read. Export it on a PC.")
    version = cursor.integer()
    source.check_version(len(codes.MAGIC), version)
    return _Record(Index(source, data, cursor.offset, codes.record_header(version)), 0, 0, "the file", [])


class _Record(Record):
    __slots__ = ("_index", "_is_decoded", "_number")

    def __init__(self, index: Index, number: int, offset: int, name: str, values: list[Any]) -> None:
        self.source, self.offset, self.name, self.values = index.source, offset, name, values
        self._index, self._number, self._is_decoded = index, number, False

    @property
    def children(self) -> list[Record]:
        if not self._is_decoded:
            first, stop = self._index.first_children[self._number : self._number + 2].tolist()
            self._children, self._is_decoded = _decoded(self._index, first, stop), True
        return self._children

    def table(self) -> Table:
        return _Table(self, self._index, *self._index.first_children[self._number : self._number + 2].tolist())


class _Table(Table):
    """It reads what is regular straight from the bytes. It leaves the rest to `Table`, which says what is wrong."""

    def __init__(self, parent: Record, index: Index, first: int, stop: int) -> None:
        super().__init__(parent)
        self._index, self._first, self._stop = index, first, stop

    def __len__(self) -> int:
        return self._stop - self._first

    def record(self, row: int) -> Record:
        return _decoded(self._index, self._first + row, self._first + row + 1)[0]

    def names(self) -> list[str]:
        own = slice(self._first, self._stop)
        return self._texts(self._index.name_starts[own], self._index.value_starts[own])

    def _texts(self, starts: Ints, ends: Ints) -> list[str]:
        data = self._index.data
        return [_text(data[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    def _located(self, rows: Ints, position: int) -> tuple[Ints, Ints, Ints] | None:
        """The type, start and end of one value of each row, if it and those before it are text or 64-bit integers."""
        index, records = self._index, rows + self._first
        ends = index.value_starts[records]
        for _ in range(position + 1):
            kinds = index.read("u1", ends)
            is_text = kinds == _STRING
            starts = ends + np.where(is_text, 5, 1)
            ends = starts + np.where(is_text, index.read("<u4", ends + 1), 8)
            if not ((is_text | (kinds == _LONG)) & (ends <= index.value_ends[records])).all():
                return None
        return kinds, starts, ends

    def integers(self, rows: Ints, position: int) -> list[int]:
        if (found := self._located(rows, position)) and (found[0] == _LONG).all():
            return list(self._index.read("<i8", found[1]).tolist())
        return super().integers(rows, position)

    def texts(self, rows: Ints, position: int) -> list[str]:
        if (found := self._located(rows, position)) and (found[0] == _STRING).all():
            return self._texts(*found[1:])
        return super().texts(rows, position)

    def _children(self, rows: Ints, name: str) -> Ints:
        """The first child of a name of each row, as a record of the index, or else 0."""
        index, records = self._index, rows + self._first
        owners, steps = expanded(index.first_children[records + 1] - index.first_children[records])
        children = index.first_children[records][owners] + steps
        chosen = np.flatnonzero(index.value_starts[children] - index.name_starts[children] == len(name))
        chosen = chosen[index.read(f"S{len(name)}", index.name_starts[children[chosen]]) == name.encode()]
        found = np.zeros(len(rows), np.int64)
        found[owners[chosen[::-1]]] = children[chosen[::-1]]
        return found

    def have(self, rows: Ints, name: str) -> Bools:
        return self._children(rows, name) > 0

    def lengths(self, rows: Ints, name: str) -> Ints:
        children = self._children(rows, name)
        lengths = self._index.lengths[children]
        is_regular = not self._index.value_counts[children[lengths < 0]].any()
        return lengths.clip(0) if is_regular else super().lengths(rows, name)

    def arrays(self, rows: Ints, name: str, cast: Callable[[Array], Array] = np.asarray) -> tuple[Array, Ints]:
        index, children = self._index, self._children(rows, name)
        lengths = index.lengths[children]
        starts = index.value_starts[children[lengths > 0]]
        kinds = index.read("u1", starts)
        if not len(kinds) or (kinds != kinds[0]).any() or index.value_counts[children[lengths < 0]].any():
            return super().arrays(rows, name, cast)
        kind, firsts = _ARRAYS[kinds[0]], starts + ARRAY_HEADER.size
        # The size once unpacked, or 0 if it is not compressed.
        sizes = (index.read("<u4", starts + 5) > 0) * lengths[lengths > 0] * kind.itemsize
        data, spans = index.data, np.stack([firsts, firsts + index.read("<u4", starts + 9), sizes]).tolist()
        parts = [_inflated(index, a, b, size) if size else data[a:b] for a, b, size in zip(*spans, strict=True)]
        return cast(np.frombuffer(b"".join(parts), kind)), lengths.clip(0)


def _decoded(index: Index, first: int, stop: int) -> list[Record]:
    """Some records of the index."""
    data, header = index.data, index.header_size
    return [
        _Record(index, number, offset, _text(data[offset + header : start]), _values(index, start, end, count))
        for number, (offset, start, count, end, _) in enumerate(index.records[first:stop].tolist(), first)
    ]


def _values(index: Index, start: int, end: int, count: int) -> list[Any]:
    if count and index.data[start] in _ARRAYS:
        return [Packed(_SIZE.unpack_from(index.data, start + 1)[0], partial(_array, index, start))]
    if end - start > _LONGEST_REPEATED:
        return _scalars(index, start, end, count)
    key = index.data[start:end], count
    if (values := index.decoded.get(key)) is None:
        values = index.decoded[key] = _scalars(index, start, end, count)
    return values


def _scalars(index: Index, start: int, end: int, count: int) -> list[Any]:
    data, offset = index.data, start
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
                offset += ARRAY_HEADER.size + ARRAY_HEADER.unpack_from(data, offset)[3]
            else:
                raise index.source.damaged(offset, f"{bytes([code])!r} is no type of value")
            if offset > end:
                break
    except (IndexError, struct.error):
        offset = end + 1
    if offset > end:
        raise index.source.damaged(start, "a record's values run past its end")
    return values


def _array(index: Index, offset: int) -> Array:
    code, length, is_packed, size = ARRAY_HEADER.unpack_from(index.data, offset)
    kind, start = _ARRAYS[code], offset + ARRAY_HEADER.size
    if is_packed and length:
        return np.frombuffer(_inflated(index, start, start + size, length * kind.itemsize), kind)
    return np.frombuffer(index.data, kind, length, start)


def _inflated(index: Index, start: int, end: int, size: int) -> bytearray:
    """libdeflate is twice as fast as zlib here. It stops at the size that was promised, whatever the stream holds."""
    try:
        unpacked: bytearray = deflate.zlib_decompress(memoryview(index.data)[start:end], size)
    except deflate.DeflateError:
        unpacked = bytearray()
    if len(unpacked) != size:
        raise index.source.damaged(start, f"a compressed array does not unpack to its {size:,} bytes")
    return unpacked


@lru_cache(maxsize=1024)
def _text(raw: bytes) -> str:
    """An object's name is stored before its class. It is returned as text files have it: `Class::name`."""
    name, separator, kind = raw.partition(codes.NAME_SEPARATOR)
    return f"{text_of(kind)}::{text_of(name)}" if separator else text_of(raw)
