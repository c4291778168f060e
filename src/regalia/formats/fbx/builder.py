"""The objects and the connections of an FBX file that is being written."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from regalia.formats.fbx import codes
from regalia.formats.fbx.encode_binary import Element, leaves
from regalia.maths.arrays import Floats

#: The number by which connections know an object.
Id: TypeAlias = np.int64
SCENE = Id(0)

#: The three words that give a property's type and its flags. "A" means that it can be animated.
NUMBER, COLOR, VECTOR = ("Number", "", "A"), ("Color", "", "A"), ("Vector", "", "A")
INTEGER, CHOICE, FLAG = ("int", "Integer", ""), ("enum", "", ""), ("bool", "", "")
DOUBLE, TEXT, TIME = ("double", "Number", ""), ("KString", "", ""), ("KTime", "Time", "")

#: The class that follows an object's name, where that is not its kind.
_CLASSES = {
    "AnimationStack": "AnimStack",
    "AnimationLayer": "AnimLayer",
    "AnimationCurveNode": "AnimCurveNode",
    "AnimationCurve": "AnimCurve",
    "Cluster": "SubDeformer",
    "BlendShapeChannel": "SubDeformer",
}
#: What FBX itself uses to set a name apart from its class.
_RESERVED = re.compile(r"::+|[\0-\x1f]")


def setting(name: str, kind: tuple[str, str, str], *values: Any) -> Element:
    """A property."""
    return Element("P", (name, *kind, *values))


def settings(*properties: Element) -> Element:
    return Element("Properties70", (), properties)


def noted(notes: Mapping[str, Any]) -> list[Element]:
    """A user property for those of the notes that say anything, or none."""
    kept = {key: value for key, value in notes.items() if value is not None}
    return [setting(codes.NOTES, ("KString", "", "U"), json.dumps(kept, allow_nan=False))] if kept else []


def columns(matrix: Floats) -> Floats:
    """A 4x4 matrix as FBX lists it."""
    return matrix.T.astype("<f8").ravel()


def qualified(name: str, kind: str) -> str:
    return f"{_RESERVED.sub('_', name)}{codes.NAME_SEPARATOR.decode()}{kind}"


class Names:
    """Gives out names that differ by more than letter case, as Unreal's bones and the files of Windows must."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def unique(self, wanted: str) -> str:
        name = wanted = _RESERVED.sub("_", wanted)
        while self._uses[name.casefold()]:
            self._uses[wanted.casefold()] += 1
            name = f"{wanted}_{self._uses[wanted.casefold()]}"
        self._uses[name.casefold()] = 1
        return name


class Builder:
    def __init__(self) -> None:
        self._objects: list[Element] = []
        self._connections: list[Element] = []
        self._ids = itertools.count(1_000_000)
        #: What FBX cannot hold.
        self.left_out: Counter[str] = Counter()

    def new_id(self) -> Id:
        return Id(next(self._ids))

    def add(self, kind: str, name: str, subkind: str, children: Iterable[Element]) -> Id:
        number, label = self.new_id(), qualified(name, _CLASSES.get(subkind) or _CLASSES.get(kind, kind))
        self._objects.append(Element(kind, (number, label, subkind), list(children)))
        return number

    def connect(self, source: Id, target: Id, slot: str = "") -> None:
        """`slot` names a property of the target."""
        self._connections.append(Element("C", ("OP", source, target, slot) if slot else ("OO", source, target)))

    def sections(self) -> list[Element]:
        """The count of each kind of object, the objects, and their connections."""
        counts = Counter(["GlobalSettings", *(each.name for each in self._objects)])
        kinds = [Element("ObjectType", (kind,), leaves(Count=count)) for kind, count in counts.items()]
        return [
            Element("Definitions", (), [*leaves(Version=100, Count=counts.total()), *kinds]),
            Element("Objects", (), self._objects),
            Element("Connections", (), self._connections),
        ]
