"""An FBX file as a graph: its objects, their properties, the connections between them, and its settings."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regalia.errors import MAX_BYTES, RegaliaError
from regalia.formats.fbx import codes
from regalia.formats.fbx.records import Record
from regalia.formats.import_report import ImportReport
from regalia.formats.json_text import Entry, JsonFile, parse_json
from regalia.maths.arrays import Floats

#: A property's record holds its name, two words for its type and its flags, and then its value.
_VALUE = 4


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
        return JsonFile(path, parse_json(path, text.encode()) if text else {})


class Object(Properties):
    """A node, a mesh, a material, a curve and so on."""

    def __init__(self, record: Record, template: Properties | None) -> None:
        super().__init__(record, template)
        #: Such as "Model", and such as "LimbNode".
        self.kind, self.subkind = record.name, record.text(2)
        self.name = record.text(1).split("::", 1)[-1]
        #: What is connected to it and what it is connected to, in the file's order, each with the name of the property
        #: that the connection ends on, or "".
        self.inputs: list[tuple[Object, str]] = []
        self.outputs: list[tuple[Object, str]] = []

    def sources(self, kind: str, subkind: str | None = None) -> list["Object"]:
        """The objects of a kind that are connected to this one as a whole."""
        return [each for each, slot in self.inputs if each.kind == kind and not slot and subkind in (None, each.subkind)]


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
        self.objects = self._objects()
        self._connect()
        self._reserved = 0

    def _objects(self) -> dict[int, Object]:
        templates = {
            each.text(): Properties(each.child("PropertyTemplate"))
            for each in self.root.child("Definitions").all("ObjectType")
        }
        objects: dict[int, Object] = {}
        for record in self.root.child("Objects").children:
            if record.integer() in objects:
                self.report.left_out["objects with the number of another"] += 1
            else:
                objects[record.integer()] = Object(record, templates.get(record.name))
        return objects

    def _connect(self) -> None:
        for record in self.root.child("Connections").children:
            if record.text() in ("OO", "OP"):
                source, target = self.objects.get(record.integer(1)), self.objects.get(record.integer(2))
                if source and target:
                    target.inputs.append((source, record.text(3)))
                    source.outputs.append((target, record.text(3)))

    def all(self, kind: str) -> list[Object]:
        return [each for each in self.objects.values() if each.kind == kind]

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
