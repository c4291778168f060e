"""Where the records of a binary file lie. A file of many takes has a million, so NumPy finds and checks them."""

import struct
from typing import Any

import numpy as np

from regalia.errors import MAX_BYTES
from regalia.formats.fbx import codes
from regalia.formats.fbx.records import Source
from regalia.maths.arrays import Array, Bools, Ints

#: An array starts with its type, its length, whether it is compressed, and its size as stored.
ARRAY_HEADER = struct.Struct("<BIII")
#: By type code, the size of an array's items, or 0.
_ITEM_SIZES = np.zeros(256, np.int64)
_ITEM_SIZES[list(map(ord, codes.ARRAYS))] = [np.dtype(kind).itemsize for kind in codes.ARRAYS.values()]
#: Deflate cannot pack data by more than this factor.
_BEST_PACKING = 1032
#: Together, the arrays of a file may unpack to so many times its size, and so many bytes more. Real files reach 10.
_MOST_GROWTH, _SLACK = 100, 64 << 20
#: A step of NumPy along many lists of records costs about as much as this many steps of Python along one.
_MANY = 48


class Index:
    """Each array has an entry for each record. They come level by level, so the children of one are in a row.

    Record 0 stands for the file. Every record lies within its parent, and every array within its record.
    """

    def __init__(self, source: Source, data: bytes, start: int, header: struct.Struct) -> None:
        self.source, self.data, self.header_size = source, data, header.size
        #: The size of each of a header's first three fields.
        self._word = struct.Struct(header.format[:2])
        levels = [np.array([[0], [start], [0], [start], [len(data)]])]
        child_counts = []
        while levels[-1].size:
            source.check_depth(int(levels[-1][0, 0]), len(levels) - 1)
            level, counts = self._children(*levels[-1][3:])
            levels.append(level)
            child_counts.append(counts)
        #: A record's header, its values, how many those are, its children, and its end.
        self.records = np.hstack(levels).T
        self.offsets, self.value_starts, self.value_counts, self.value_ends, ends = self.records.T
        self.name_starts = self.offsets + header.size
        #: Record i's children are those from entry i up to entry i + 1.
        self.first_children = np.cumsum(np.concatenate([[1], *child_counts]))
        top = self.first_children[1] - 1
        if (last := int(ends[top]) if top else start) + header.size > len(data):
            raise source.damaged(last, "the file is cut off or damaged: there is no room for a record")
        #: Of the array that a record starts with, or -1.
        self.lengths = self._checked_lengths()
        #: The values of short records, by their bytes and their number.
        self.decoded: dict[tuple[bytes, int], list[Any]] = {}

    def read(self, kind: str | np.dtype[Any], offsets: Ints) -> Array:
        """A value at each offset, which need not be aligned. One past the end gives the last that the file holds."""
        size = np.dtype(kind).itemsize
        count = len(self.data) - size + 1
        return np.asarray(np.ndarray(count, kind, self.data, strides=(1,))[np.minimum(offsets, count - 1)])

    def _field(self, offsets: Ints, position: int) -> Ints:
        words = self.read(f"<u{self._word.size}", offsets + position * self._word.size)
        return np.asarray(np.minimum(words, 2**32 - 1), np.int64)

    def _children(self, starts: Ints, limits: Ints) -> tuple[Ints, Ints]:
        """Those of some records, as the five rows of a level, and how many each has."""
        offsets = self._chained(starts, limits)
        parents = np.searchsorted(starts, offsets, "right") - 1
        ends, counts, sizes = (self._field(offsets, position) for position in range(3))
        values = offsets + self.header_size + self.read("u1", offsets + self.header_size - 1)
        is_outside = (values + sizes > ends) | (ends > limits[parents])
        self._refuse(offsets, is_outside, "the file is cut off or damaged: a record ends outside what holds it")
        self._refuse(offsets, counts > sizes, "a record has no room for as many values as it says it has")
        return np.stack([offsets, values, counts, values + sizes, ends]), np.bincount(parents, minlength=len(starts))

    def _chained(self, starts: Ints, limits: Ints) -> Ints:
        """The records of some lists, in order. Each gives the offset of the next, and a blank one ends its list."""
        found, size = [], self.header_size
        while True:
            has_room = starts + size <= limits
            starts, limits = starts[has_room], limits[has_room]
            if len(starts) < _MANY:
                break
            ends = self._field(starts, 0)
            found.append(starts[ends > 0])
            starts = np.where(ends >= starts + size, ends, limits)
        rest, unpack, data = [], self._word.unpack_from, self.data
        for offset, limit in zip(starts.tolist(), (limits - size).tolist(), strict=True):
            while offset <= limit and (end := unpack(data, offset)[0]):
                rest.append(offset)
                offset = end if end >= offset + size else len(data)
        return np.sort(np.concatenate([*found, np.array(rest, np.int64)]))

    def _checked_lengths(self) -> Ints:
        item_sizes = _ITEM_SIZES[self.read("u1", self.value_starts)] * (self.value_counts > 0)
        records = np.flatnonzero(item_sizes)
        starts = self.value_starts[records]
        lengths, is_packed, sizes = (self.read("<u4", starts + field).astype(np.int64) for field in (1, 5, 9))
        wanted = lengths * item_sizes[records]
        self._refuse(
            starts, starts + ARRAY_HEADER.size + sizes > self.value_ends[records], "an array runs past its record"
        )
        is_absurd = np.where(is_packed, wanted > sizes * _BEST_PACKING, wanted != sizes)
        self._refuse(starts, is_absurd, "an array has no room for as many numbers as it says it has")
        is_over = np.cumsum(wanted) > min(MAX_BYTES, _SLACK + _MOST_GROWTH * len(self.data))
        self._refuse(starts, is_over, f"its arrays unpack to over the limit of 2 GiB, or {_MOST_GROWTH} times its size")
        result = np.full(len(item_sizes), -1)
        result[records] = lengths
        return result

    def _refuse(self, offsets: Ints, is_wrong: Bools, message: str) -> None:
        if is_wrong.any():
            raise self.source.damaged(int(offsets[is_wrong.argmax()]), message)
