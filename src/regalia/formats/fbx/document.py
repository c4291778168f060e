"""An FBX file as a graph: its objects, their properties, the connections between them, and its settings."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from regalia.errors import MAX_BYTES, RegaliaError
from regalia.formats.fbx import codes
from regalia.formats.fbx.records import Record
from regalia.formats.import_report import ImportReport
from regalia.formats.json_text import Entry, JsonFile, parse_json
from regalia.maths.arrays import Array, Floats, Ints

#: A property's record holds its name, two words for its type and its flags, and then its value.
_VALUE = 4
_NO_NOTES = JsonFile(Path(), {})


class Properties:
    """The named values of a record. Those that it lacks come from its template, or else from the caller."""

    def __init__(self, record: Record, template: "Properties | None" = None) -> None:
        self.record, self._template = record, template

    @cached_property
    def own(self) -> dict[str, Record]:
        return {each.text(): each for each in self.record.child("Properties70").children}

    def _find(self, name: str) -> Record | None:
        found = self.own.get(name) or (self._template.own.get(name) if self._template else None)
        return found if found and len(found.values) > _VALUE else None

    def width(self, name: str) -> int:
        """How many values a property has."""
        return len(found.values) - _VALUE if (found := self._find(name)) else 0

    def numbers(self, name: str, default: Sequence[float]) -> Sequence[float]:
        return found.numbers(_VALUE, len(default)) if (found := self._find(name)) else default

    def number(self, name: str, default: float) -> float:
        return self.numbers(name, (default,))[0]

    def integer(self, name: str, default: int) -> int:
        return found.integer(_VALUE) if (found := self._find(name)) else default

    def text(self, name: str) -> str:
        return found.text(_VALUE) if (found := self._find(name)) else ""

    @cached_property
    def notes(self) -> Entry:
        """What Regalia's writer noted here, if anything."""
        text, path = self.text(codes.NOTES), self.record.source.path
        return JsonFile(path, parse_json(path, text.encode())) if text else _NO_NOTES


class Object(Properties):
    """A node, a mesh, a material, a curve and so on."""

    def __init__(self, document: "Document", row: int, record: Record, template: Properties | None) -> None:
        super().__init__(record, template)
        self._document = document
        #: Its position among the file's objects.
        self.row = row
        #: Such as "Model", and such as "LimbNode".
        self.kind, self.subkind = record.name, record.text(2)
        self.name = record.text(1).split("::", 1)[-1]

    def inputs(self, *kinds: str) -> list[tuple["Object", str]]:
        """The objects of some kinds that are connected to it, each with the property that it ends on, or ""."""
        document = self._document
        return [(document[row], slot) for row, slot in document.inputs.of(self.row) if document.kinds[row] in kinds]

    def sources(self, kind: str, subkind: str | None = None) -> list["Object"]:
        """The objects of a kind that are connected to this one as a whole."""
        return [each for each, slot in self.inputs(kind) if not slot and subkind in (None, each.subkind)]


def numbers_of(objects: Sequence[Object], name: str, default: Sequence[float]) -> Floats:
    """One property of some objects of one kind, as rows. Most leave most properties to their template."""
    lacking = next((each for each in objects if name not in each.own), None)
    shared = lacking.numbers(name, default) if lacking else default
    rows = [each.numbers(name, default) if name in each.own else shared for each in objects]
    return np.array(rows, float).reshape(-1, len(default))


class Links:
    """Connections, as seen from one of their ends."""

    def __init__(self, ends: Ints, others: Ints, slots: Array, count: int) -> None:
        order = np.argsort(ends, kind="stable")
        self._others: list[int] = others[order].tolist()
        self._slots: list[str] = slots[order].tolist()
        self._starts: list[int] = np.searchsorted(ends[order], np.arange(count + 1)).tolist()

    def count(self, row: int) -> int:
        return self._starts[row + 1] - self._starts[row]

    def of(self, row: int) -> Iterator[tuple[int, str]]:
        """In the file's order: the row at the other end, and the property of the target that is connected, or ""."""
        own = slice(self._starts[row], self._starts[row + 1])
        return zip(self._others[own], self._slots[own], strict=True)


class Document:
    def __init__(self, root: Record) -> None:
        self.root, self.path = root, root.source.path
        self.report = ImportReport(self.path)
        self._header = root.child("FBXHeaderExtension")
        for name in ("Objects", "Connections"):
            if not root.find(name):
                end = root.children[-1] if root.children else root
                raise end.damaged(f"the file is cut off or damaged: it has no {name}")
        self.settings = Properties(root.child("GlobalSettings"))
        self.about = Properties(self._header.child("SceneInfo"))
        #: The library that wrote the file, and the program that used it.
        self.creator = f"{self._header.child('Creator').text()} {self.about.text('Original|ApplicationName')}"
        self._templates = {
            each.text(): Properties(each.child("PropertyTemplate"))
            for each in root.child("Definitions").all("ObjectType")
        }
        #: The objects. Most are curves, which are only read from here, and never made into an `Object`.
        self.table = root.child("Objects").table()
        self.kinds = self.table.names()
        self._objects: dict[int, Object] = {}
        sources, targets, slots = self._connections()
        self.inputs = Links(targets, sources, slots, len(self.table))
        self.outputs = Links(sources, targets, slots, len(self.table))
        self._reserved, self._is_unpacked = 0, np.zeros(len(self.table), bool)

    def _connections(self) -> tuple[Ints, Ints, Array]:
        """The rows of their sources and of their targets, and their properties."""
        numbers = self.table.integers(np.arange(len(self.table)), 0)
        rows = dict(zip(reversed(numbers), reversed(range(len(numbers))), strict=True))
        self.report.left_out["objects with the number of another"] += len(numbers) - len(rows)
        for row in set(range(len(numbers))).difference(rows.values()) if len(rows) < len(numbers) else ():
            self.kinds[row] = ""
        table = self.root.child("Connections").table()
        kinds = np.array(table.texts(np.arange(len(table)), 0), object)
        slots, to_properties = np.full(len(table), "", object), np.flatnonzero(kinds == "OP")
        slots[to_properties] = table.texts(to_properties, 3)
        chosen = np.flatnonzero((kinds == "OO") | (kinds == "OP"))
        ends = np.array([[rows.get(each, -1) for each in table.integers(chosen, side)] for side in (1, 2)], np.int64)
        is_whole = (ends >= 0).all(0)
        return ends[0, is_whole], ends[1, is_whole], slots[chosen[is_whole]]

    def __getitem__(self, row: int) -> Object:
        if row not in self._objects:
            self._objects[row] = Object(self, row, self.table.record(row), self._templates.get(self.kinds[row]))
        return self._objects[row]

    def all(self, kind: str) -> list[Object]:
        return [self[row] for row, own in enumerate(self.kinds) if own == kind]

    def reserve_arrays(self, rows: Ints, *names: str) -> None:
        """Call this before unpacking arrays of some objects. The parser's limit counts an array only once."""
        if self._is_unpacked[rows].any() or len(set(rows.tolist())) < len(rows):
            self.reserve(
                self[int(rows[0])].record, 8 * sum(int(self.table.lengths(rows, name).sum()) for name in names)
            )
        self._is_unpacked[rows] = True

    def is_by(self, *programs: str) -> bool:
        return any(program in self.creator for program in programs)

    def reserve(self, owner: Record, size: int) -> None:
        """Count bytes that are about to be made. A few keys or shapes can stand for far more than the file holds."""
        self._reserved += size
        if self._reserved > MAX_BYTES:
            raise self.over_limit(owner, "2 GiB of vertices and keys, once they are expanded")

    @staticmethod
    def over_limit(owner: Record, limit: str) -> RegaliaError:
        return owner.source.error(owner.offset, f"it is over the limit of {limit}.")

    @cached_property
    def metres(self) -> float:
        """The length of the file's unit."""
        centimetres = self.settings.number("UnitScaleFactor", 1)
        if centimetres < 1e-9:
            raise self.settings.record.damaged(f"its unit is {centimetres:g} cm")
        return centimetres / 100

    @cached_property
    def axes(self) -> Floats:
        """3x3, from the file's axes to glTF's. It is a mirror if the file is left-handed."""
        axes = np.zeros((3, 3))
        for row, name in enumerate(("CoordAxis", "UpAxis", "FrontAxis")):
            column = self.settings.integer(name, row)
            if not 0 <= column < 3 or axes[:, column].any():
                raise self.settings.record.damaged(f"its {name} is {column}, so it does not have three axes")
            axes[row, column] = -1 if self.settings.integer(f"{name}Sign", 1) < 0 else 1
        return axes

    @cached_property
    def frame_rate(self) -> float:
        mode, custom = self.settings.integer("TimeMode", 0), self.settings.number("CustomFrameRate", -1)
        return custom if mode == codes.CUSTOM_RATE and 1 <= custom <= 1000 else codes.FRAME_RATES.get(mode, 30.0)

    @cached_property
    def ticks(self) -> int:
        """How many of the file's units of time make a second."""
        definition = self._header.child("OtherFlags").find("TCDefinition")
        return codes.NEWER_TICKS if definition and definition.integer() != 127 else codes.TICKS
