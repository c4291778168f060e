"""The kinds of value that a document can hold, each with its unit and range.

A table is a dataclass whose fields are declared with `value`. That one declaration reads the table,
checks it, and writes it back, so the three cannot drift apart.
"""

import dataclasses
import functools
import math
import numbers
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field
from typing import Any

from regalia.definition.source import Location
from regalia.errors import RegaliaError, listing, suggest


@dataclass(frozen=True)
class Ramp:
    """A number that changes evenly from the first link of a chain, or the first row, to the last."""

    root: float
    tip: float


def along(number: float | Ramp, fraction: float) -> float:
    """The value of a number or a ramp, `fraction` of the way from root to tip."""
    return number.root + (number.tip - number.root) * fraction if isinstance(number, Ramp) else number


class Kind(ABC):
    """How one value is checked."""

    @abstractmethod
    def read(self, given: Any, location: Location) -> Any:
        """The checked value, from what a document or a program gave."""


def _wrong(location: Location, wanted: str, given: object) -> RegaliaError:
    text = str(given).lower() if isinstance(given, bool) else repr(given)
    return location.error(f"{location.key} must be {wanted}, not {text if len(text) < 60 else text[:57] + '...'}.")


def _is_list(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)


@dataclass(frozen=True)
class Number(Kind):
    low: float
    high: float
    unit: str = ""
    whole: bool = False

    def read(self, given: Any, location: Location) -> Any:
        is_number = isinstance(given, float | int | numbers.Real) and not isinstance(given, bool)
        if not is_number or not self.low <= given <= self.high or (self.whole and given % 1):
            noun = "a whole number" if self.whole else "a number"
            span = f"{noun} from {self.low:g} to {self.high:g}" if self.low < self.high else f"{self.low:g}"
            raise _wrong(location, f"{span} {self.unit}".strip(), given)
        return int(given) if self.whole else float(given)


@dataclass(frozen=True)
class Ramped(Kind):
    """A number, or `{ root = a, tip = b }`."""

    number: Number

    def read(self, given: Any, location: Location) -> Any:
        if isinstance(given, Ramp):
            given = dataclasses.asdict(given)
        if not isinstance(given, Mapping):
            return self.number.read(given, location)
        if set(given) != {"root", "tip"}:
            raise _wrong(location, "a number, or a ramp such as { root = 20, tip = 5 }", given)
        return Ramp(self.number.read(given["root"], location), self.number.read(given["tip"], location))


@dataclass(frozen=True)
class Vector(Kind):
    sizes: tuple[int, ...]
    number: Number
    shortest: float = 0.0

    def read(self, given: Any, location: Location) -> Any:
        items = list(given) if _is_list(given) else []
        if len(items) not in self.sizes:
            raise _wrong(location, f"a list of {' or '.join(map(str, self.sizes))} numbers", given)
        vector = tuple(self.number.read(item, location / index) for index, item in enumerate(items))
        if math.hypot(*vector) < self.shortest:
            raise _wrong(location, f"a vector of length {self.shortest:g} or more", given)
        return vector


class Rotation(Kind):
    """Three angles in degrees, or a quaternion."""

    NUMBERS = Vector((3, 4), Number(-1e6, 1e6, "degrees"))

    def read(self, given: Any, location: Location) -> Any:
        rotation = self.NUMBERS.read(given, location)
        if len(rotation) == 4 and not 0.5 < math.hypot(*rotation) < 2:
            raise _wrong(location, "three angles in degrees, or a quaternion x, y, z, w of length 1", given)
        return rotation


class Flag(Kind):
    def read(self, given: Any, location: Location) -> Any:
        if not isinstance(given, bool):
            raise _wrong(location, "true or false", given)
        return given


class Text(Kind):
    def read(self, given: Any, location: Location) -> Any:
        if not isinstance(given, str) or not given:
            raise _wrong(location, "some text in quotes", given)
        return given


@dataclass(frozen=True)
class Name(Text):
    """Names a "joint", "mesh", "lozenge", "clip" or "socket" of the character."""

    of: str


class File(Text):
    """A path, relative to the document."""

    def read(self, given: Any, location: Location) -> Any:
        return super().read(os.fspath(given) if isinstance(given, os.PathLike) else given, location)


class Color(Kind):
    """An sRGB colour, `#rrggbb` or `#rrggbbaa`."""

    PATTERN = "#([0-9a-fA-F]{2}){3,4}"

    def read(self, given: Any, location: Location) -> Any:
        if not isinstance(given, str) or not re.fullmatch(self.PATTERN, given):
            raise _wrong(location, 'a colour such as "#b03030"', given)
        return given


@dataclass(frozen=True)
class Choice(Kind):
    options: tuple[str, ...]

    def read(self, given: Any, location: Location) -> Any:
        if not isinstance(given, str) or given not in self.options:
            raise _wrong(location, f"one of {listing(self.options)}", given)
        return given


@dataclass(frozen=True)
class Many(Kind):
    """A list. One text alone stands for a list of one."""

    item: Kind

    def read(self, given: Any, location: Location) -> Any:
        if isinstance(self.item, Text) and isinstance(given, str | os.PathLike):
            given = [given]
        if not _is_list(given):
            hint = f" (write [[{location.keys[-1]}]] above each)" if isinstance(given, Mapping) else ""
            raise _wrong(location, f"a list{hint}", given)
        return tuple(self.item.read(item, location / index) for index, item in enumerate(given))


@dataclass(frozen=True)
class OneOrMany(Kind):
    """One value, which stays as it is, or a list of at least one."""

    item: Kind

    def read(self, given: Any, location: Location) -> Any:
        if not _is_list(given):
            return self.item.read(given, location)
        if not (items := Many(self.item).read(given, location)):
            raise _wrong(location, "one value, or a list of one or more", given)
        return items


@dataclass(frozen=True)
class ByClip(Kind):
    """A number, or a table of numbers by the names or patterns of clips."""

    number: Number

    @property
    def table(self) -> "Lookup":
        return Lookup(self.number, Name("clip"))

    def read(self, given: Any, location: Location) -> Any:
        return (self.table if isinstance(given, Mapping) else self.number).read(given, location)


@dataclass(frozen=True)
class Lookup(Kind):
    """A table whose keys are the user's own names."""

    item: Kind
    key: Text = field(default_factory=Text)

    def read(self, given: Any, location: Location) -> Any:
        if not isinstance(given, Mapping):
            raise _wrong(location, "a table", given)
        return {self.key.read(key, location): self.item.read(item, location / key) for key, item in given.items()}


@dataclass(frozen=True)
class Table(Kind):
    """A dataclass of `value` fields. Its `_check(location)` method, if any, judges the values together."""

    holder: Any

    def read(self, given: Any, location: Location) -> Any:
        if isinstance(given, self.holder):
            given = _own_values(given)
        if not isinstance(given, Mapping):
            raise _wrong(location, "a table", given)
        fields = keyed_fields(self.holder)
        for key in given:
            if key not in fields:
                raise (location / key).error(f"unknown key {key!r}. {suggest(str(key), fields)}")
        values = {}
        for key, declared in fields.items():
            if given.get(key) is not None:
                values[declared.name] = declared.metadata["kind"].read(given[key], location / key)
            elif declared.default is MISSING and declared.default_factory is MISSING:
                raise location.error(f"`{key}` is missing: {declared.metadata['help']}")
        table = self.holder(**values)
        if hasattr(table, "_check"):
            table._check(location)
        return table


@dataclass(frozen=True)
class Typed(Kind):
    """One of several tables, chosen by its `type` key. Each class names its own in `TYPE`."""

    holders: tuple[Any, ...]

    def read(self, given: Any, location: Location) -> Any:
        if isinstance(given, self.holders):
            return Table(type(given)).read(given, location)
        by_type = {holder.TYPE: holder for holder in self.holders}
        if not isinstance(given, Mapping):
            raise _wrong(location, "a table", given)
        if "type" not in given:
            raise location.error(f"`type` is missing. Choose from {listing(by_type)}.")
        holder = by_type[Choice(tuple(by_type)).read(given["type"], location / "type")]
        return Table(holder).read({key: item for key, item in given.items() if key != "type"}, location)


@dataclass(frozen=True)
class TextOr(Kind):
    """A text of one kind, as shorthand, or else a value of another."""

    text: Kind
    other: Kind

    def read(self, given: Any, location: Location) -> Any:
        return (self.text if isinstance(given, str | os.PathLike) else self.other).read(given, location)


@dataclass(frozen=True)
class ListOr(Kind):
    """A list of one kind, or else a value of another."""

    listed: Kind
    other: Kind

    def read(self, given: Any, location: Location) -> Any:
        return (self.listed if _is_list(given) else self.other).read(given, location)


def value(kind: Kind, help: str, default: Any = MISSING, key: str | None = None) -> Any:
    """Declare a field of a table. With no default it is required; `key` is its name in documents."""
    metadata = {"kind": kind, "help": help, "key": key}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def keyed_fields(table: Any) -> dict[str, dataclasses.Field[Any]]:
    """The fields of a table or its class, by their keys in documents."""
    return _keyed_fields(table if isinstance(table, type) else type(table))


@functools.cache
def _keyed_fields(holder: Any) -> dict[str, dataclasses.Field[Any]]:
    return {item.metadata["key"] or item.name: item for item in dataclasses.fields(holder) if item.metadata}


def _own_values(table: Any) -> dict[str, Any]:
    return {key: getattr(table, declared.name) for key, declared in keyed_fields(table).items()}


def plain(item: Any) -> Any:
    """A checked value as dicts, lists and scalars. Keys that hold their default are left out."""
    if isinstance(item, Ramp):
        return dataclasses.asdict(item)
    if isinstance(item, tuple):
        return [plain(part) for part in item]
    if isinstance(item, dict):
        return {key: plain(part) for key, part in item.items()}
    if not dataclasses.is_dataclass(item):
        return item
    result = {"name": getattr(item, "name", ""), "type": item.TYPE} if hasattr(item, "TYPE") else {}
    for key, declared in keyed_fields(item).items():
        if (held := getattr(item, declared.name)) not in (declared.default, {}):
            result[key] = plain(held)
    return result
