"""The tree of records that both encodings of FBX hold, with checked access to their values."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regalia.errors import RegaliaError, shown
from regalia.formats.binary import LARGEST
from regalia.maths.arrays import Array, Bools, Floats, Ints

#: Real files nest their records five or six deep.
MAX_DEPTH = 32


class Packed(NamedTuple):
    """An array as a parser leaves it, which is unpacked only if it is asked for."""

    length: int
    unpack: Callable[[], Array]

    def __repr__(self) -> str:
        return "an array"


class Source(NamedTuple):
    """The file that records come from."""

    path: Path
    #: That of a text file, in which a record's offset counts characters. None for a binary one.
    text: str | None = None

    def error(self, offset: int, message: str) -> RegaliaError:
        place = f": at byte {offset:,}" if self.text is None else f":{self.text.count(chr(10), 0, offset) + 1}"
        return RegaliaError(f"{shown(self.path)}{place}: {message}")

    def damaged(self, offset: int, message: str) -> RegaliaError:
        return self.error(offset, f"{message}. Export or copy the file again.")

    def check_version(self, offset: int, version: int) -> None:
        if not 7000 <= version < 8000:
            raise self.error(
                offset,
                f"it is FBX version {version // 1000}.{version % 1000 // 100}, and Regalia reads version 7. Export it "
                "as FBX 2011 or later, or update it with Autodesk's free FBX Converter.",
            )

    def check_depth(self, offset: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.damaged(offset, f"it is over the limit of {MAX_DEPTH} nested records")


class Record:
    """A name, some values, and the records within. A value is a number, text, bytes or a `Packed` array."""

    __slots__ = ("_children", "name", "offset", "source", "values")

    def __init__(self, source: Source, offset: int, name: str, values: list[Any], children: list["Record"]) -> None:
        self.source, self.offset, self.name, self.values, self._children = source, offset, name, values, children

    @property
    def children(self) -> list["Record"]:
        return self._children

    def table(self) -> "Table":
        return Table(self)

    def damaged(self, message: str) -> RegaliaError:
        return self.source.damaged(self.offset, message)

    def find(self, name: str) -> "Record | None":
        for child in self.children:
            if child.name == name:
                return child
        return None

    def child(self, name: str) -> "Record":
        """The first child of a name, or else an empty record."""
        return self.find(name) or Record(self.source, self.offset, name, [], [])

    def all(self, name: str) -> list["Record"]:
        return [child for child in self.children if child.name == name]

    def text(self, index: int = 0) -> str:
        """A value if it is text, and otherwise ""."""
        return self.values[index] if index < len(self.values) and isinstance(self.values[index], str) else ""

    def integer(self, index: int = 0) -> int:
        value = self.values[index] if index < len(self.values) else None
        if not isinstance(value, int):
            raise self.damaged(f"value {index + 1} of {self.name} must be a whole number, not {value!r:.40}")
        return value

    def numbers(self, start: int, count: int, largest: float = LARGEST) -> Sequence[float]:
        values = self.values[start : start + count]
        if len(values) < count or not all(type(each) in (int, float) and abs(each) <= largest for each in values):
            what = self.text() or self.name
            raise self.damaged(f"{what!r:.60} needs {count} finite numbers, not {values!r:.80}")
        return values

    def array(self) -> Array:
        """Its array as stored, which may be read-only. A record with no values has an empty one."""
        if not self.values:
            return np.zeros(0, np.int32)
        if not isinstance(packed := self.values[0], Packed):
            raise self.damaged(f"{self.name} must be an array, not {packed!r:.40}")
        return packed.unpack()

    @property
    def length(self) -> int:
        """That of its array, which need not be unpacked for this."""
        return self.values[0].length if self.values and isinstance(self.values[0], Packed) else len(self.array())

    def rows(self, width: int) -> Floats:
        """Its array as float64 (rows, width), which need not be finite."""
        array = self.array()
        if len(array) % width:
            raise self.damaged(f"{self.name} has {len(array):,} numbers, which do not make rows of {width}")
        with np.errstate(invalid="ignore"):
            return array.astype(float, copy=False).reshape(-1, width)

    def floats(self, width: int = 1) -> Floats:
        """The same, refused if any is not finite or is absurdly large."""
        rows = self.rows(width)
        self.check_range(f"the numbers of {self.name}", rows)
        return rows

    def check_range(self, what: str, values: Floats) -> None:
        if not (fine := np.abs(values) <= LARGEST).all():
            raise self.damaged(f"{what} include the value {values[~fine][0]:g}")

    def integers(self) -> Ints:
        """Its array as int64."""
        array = self.array()
        if array.dtype.kind == "f" and len(array):
            raise self.damaged(f"{self.name} must hold whole numbers")
        return array.astype(np.int64, copy=False)

    def indices(self, count: int) -> Ints:
        """The same, refused if any is negative or not below `count`."""
        indices = self.integers()
        if (wrong := (indices < 0) | (indices >= count)).any():
            raise self.damaged(f"{self.name} refers to number {indices[wrong][0]:,} of {count:,}")
        return indices

    def matrix(self) -> Floats:
        """Its array as an affine 4x4 matrix. FBX lists one column after another."""
        columns = self.floats(4)
        if len(columns) != 4:
            raise self.damaged(f"{self.name} must be a matrix of 16 numbers, not {columns.size:,}")
        return np.vstack([columns.T[:3], (0, 0, 0, 1)])


class Table:
    """The children of a record as rows, for reading one thing from many of them at once."""

    def __init__(self, parent: Record) -> None:
        self._parent = parent

    def __len__(self) -> int:
        return len(self._parent.children)

    def record(self, row: int) -> Record:
        return self._parent.children[row]

    def _records(self, rows: Ints) -> list[Record]:
        return [self.record(row) for row in rows.tolist()]

    def names(self) -> list[str]:
        return [each.name for each in self._parent.children]

    def integers(self, rows: Ints, position: int) -> list[int]:
        return [each.integer(position) for each in self._records(rows)]

    def texts(self, rows: Ints, position: int) -> list[str]:
        return [each.text(position) for each in self._records(rows)]

    def have(self, rows: Ints, name: str) -> Bools:
        """Which have a child of this name."""
        return np.array([each.find(name) is not None for each in self._records(rows)], bool)

    def lengths(self, rows: Ints, name: str) -> Ints:
        """Those of the arrays of these children, which need not be unpacked for this."""
        return np.array([each.child(name).length for each in self._records(rows)], np.int64)

    def arrays(self, rows: Ints, name: str, cast: Callable[[Array], Array] = np.asarray) -> tuple[Array, Ints]:
        """Those arrays as one, and the length of each. They go through `cast` before their types can be mixed."""
        arrays = [cast(each.child(name).array()) for each in self._records(rows)]
        whole = np.concatenate([each for each in arrays if len(each)] or [cast(np.zeros(0, np.int64))])
        return whole, np.array([len(each) for each in arrays], np.int64)
