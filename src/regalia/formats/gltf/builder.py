"""The tables and the binary buffer of a glTF file that is being written."""

import json
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regalia.formats.gltf import codes
from regalia.maths.arrays import Array

_TYPES = {width: name for name, width in codes.WIDTHS.items()}
_COMPONENT_CODES = {dtype: code for code, dtype in codes.COMPONENTS.items()}


def pruned(**values: Any) -> dict[str, Any]:
    """A JSON object without the keys that are None or empty, which glTF forbids."""
    return {key: item for key, item in values.items() if item is not None and (item == 0 or item)}


class Builder:
    """Collects entries and bytes. Whatever is added twice is stored once."""

    def __init__(self, *, is_packed: bool = False) -> None:
        #: Whether to spare bytes at the cost of a plain layout.
        self.is_packed = is_packed
        self.tables: dict[str, list[Any]] = {}
        self.binary = bytearray()
        self.used: set[str] = set()
        self.required: set[str] = set()
        self._indices: dict[Hashable, int] = {}
        #: The entry and the bytes of each view that arrays share.
        self._shared: dict[Hashable, tuple[dict[str, int], bytearray]] = {}

    def add(self, table: str, key: Hashable, make: Callable[[], Any]) -> int:
        """The index of the entry with this key, which `make` builds if it is new."""
        if (table, key) not in self._indices:
            entry = make()
            entries = self.tables.setdefault(table, [])
            self._indices[table, key] = len(entries)
            entries.append(entry)
        return self._indices[table, key]

    def add_equal(self, table: str, entry: Any) -> int:
        """The index of an entry with this content."""
        return self.add(table, json.dumps(entry), lambda: entry)

    def numbers(self, values: ArrayLike) -> list[float]:
        """For JSON. Packed, each has only the digits that a float32 needs."""
        if self.is_packed:
            return [float(str(each)) for each in np.asarray(values, np.float32)]
        return list(np.asarray(values).tolist())

    def view(self, data: bytes, target: int | None = None) -> int:
        return self.add("bufferViews", (data, target), lambda: self._append(data) | pruned(target=target))

    def _append(self, data: bytes | bytearray) -> dict[str, int]:
        entry = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)}
        self.binary += data
        self.binary += bytes(-len(data) % 4)
        return entry

    def accessor(
        self,
        values: Array,
        target: int | None = None,
        *,
        bounded: bool = False,
        sparse: bool = False,
        normalized: bool = False,
    ) -> int:
        """Store an array (count, width). With `sparse`, zero rows may be left out."""
        data = values.tobytes()

        def make() -> dict[str, Any]:
            entry: dict[str, Any] = {
                "componentType": _COMPONENT_CODES[values.dtype],
                "type": _TYPES[values.shape[1]],
                "count": len(values),
            }
            if normalized:
                entry["normalized"] = True
            if bounded:
                entry["min"], entry["max"] = self.numbers(values.min(0)), self.numbers(values.max(0))
            if sparse and len(rows := np.flatnonzero(values.any(1)).astype(np.uint32)) < len(values) / 2:
                rows = rows if len(rows) else np.zeros(1, np.uint32)
                entry["sparse"] = {
                    "count": len(rows),
                    "indices": {"bufferView": self.view(rows.tobytes()), "componentType": 5125},
                    "values": {"bufferView": self.view(values[rows].tobytes())},
                }
            elif target is None and values.shape[1] <= 4:
                entry |= self._share(data, (values.dtype, values.shape[1], bounded) if self.is_packed else "keys")
            else:
                entry["bufferView"] = self.add(
                    "bufferViews", object(), lambda: self._append(data) | pruned(target=target)
                )
            return entry

        return self.add("accessors", (data, values.dtype, values.shape, target, bounded, normalized), make)

    def _share(self, data: bytes, kind: Hashable) -> dict[str, int]:
        """Animation keys, of which a file has thousands of arrays, go into one view for each kind."""
        entry, held = self._shared.setdefault(kind, ({}, bytearray()))
        held += data
        return {"bufferView": self.add("bufferViews", kind, lambda: entry), "byteOffset": len(held) - len(data)}

    def finish(self) -> None:
        """Complete the buffer. Nothing may be added afterwards."""
        for entry, held in self._shared.values():
            entry.update(self._append(held))
