"""A file's JSON, read with checks, so that any fault is reported by where it lies."""

import json
import math
import re
from collections.abc import Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

from regalia.errors import RegaliaError, shown
from regalia.formats.encodings import file_text
from regalia.formats.import_report import ImportReport

_REQUIRED: Any = object()
#: Real files nest about ten deep.
_DEEPEST = 200
_NOUNS = {dict: "an object", list: "a list", str: "text", bool: "true or false", int: "a whole number"}


class Entry:
    """One JSON object, with its location for messages. A getter with no default requires its key."""

    def __init__(self, document: "JsonFile", values: Mapping[str, Any], location: str) -> None:
        self.document, self.values, self.location = document, values, location

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def error(self, message: str) -> RegaliaError:
        where = f"{self.location}: " if self.location else ""
        return RegaliaError(f"{shown(self.document.path)}: {where}{message}")

    def invalid(self, key: str, wanted: str) -> RegaliaError:
        found = f"is {self.values[key]!r:.40}" if key in self else "is missing"
        return self.error(f"`{key}` {found}, but must be {wanted}. Export the file again.")

    def get(self, key: str, kind: type, default: Any = _REQUIRED) -> Any:
        if type(found := self.values.get(key)) is kind:
            return found
        if found is None and default is not _REQUIRED:
            return default
        if kind is int and isinstance(found, float) and found.is_integer():
            return int(found)
        raise self.invalid(key, _NOUNS[kind])

    def count(self, key: str, default: Any = _REQUIRED) -> int:
        found: int = self.get(key, int, default)
        if found < 0:
            raise self.invalid(key, "0 or more")
        return found

    def choice(self, key: str, options: Any, default: Any = _REQUIRED) -> Any:
        found = self.get(key, type(next(iter(options))), default)
        if found not in options:
            raise self.invalid(key, f"one of {', '.join(map(str, options))}")
        return found

    def number(self, key: str, default: float) -> float:
        if key in self and not _is_number(self.values[key]):
            raise self.invalid(key, "a number")
        return float(self.values[key]) if key in self else default

    def numbers(self, key: str, default: Sequence[float]) -> tuple[float, ...]:
        """A list of as many numbers as the default has; of any length if that is empty."""
        found = self.get(key, list, default)
        if (default and len(found) != len(default)) or not all(map(_is_number, found)):
            raise self.invalid(key, f"a list of {len(default) or 'finite'} numbers")
        return tuple(map(float, found))

    def child(self, key: str) -> "Entry":
        """The object under a key; an empty one if there is none."""
        return Entry(self.document, self.get(key, dict, {}), f"{self.location}.{key}".lstrip("."))

    def children(self, key: str) -> list["Entry"]:
        items = self.get(key, list, [])
        if not all(isinstance(item, dict) for item in items):
            raise self.invalid(key, "a list of objects")
        prefix = f"{self.location}.{key}".lstrip(".")
        return [Entry(self.document, item, f"{prefix}[{index}]") for index, item in enumerate(items)]

    def extension(self, name: str) -> "Entry":
        return self.child("extensions").child(name)

    def index(self, key: str, table: Sequence[object]) -> int:
        """An index into a table."""
        found = self.count(key)
        if found >= len(table):
            raise self.invalid(key, f"an index below {len(table)}")
        return found

    def indices(self, key: str, table: Sequence[object]) -> list[int]:
        found = self.get(key, list, [])
        if not all(is_index(index, table) for index in found):
            raise self.invalid(key, f"a list of indices below {len(table)}")
        return list(map(int, found))

    def follow(self, key: str, table: str) -> "Entry":
        """The entry of a top-level table that a key refers to."""
        entries, index = self.document.table(table), self.values.get(key)
        if type(index) is int and 0 <= index < len(entries):  # Clips follow tens of thousands.
            return entries[index]
        return entries[self.index(key, entries)]

    @property
    def name(self) -> str:
        # JSON can spell half of a surrogate pair, which no terminal or UTF-8 file can hold.
        return str(self.get("name", str, "")).encode(errors="replace").decode()

    @property
    def extras(self) -> Any:
        return self.values.get("extras")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 3e38


def is_index(value: Any, table: Sized) -> bool:
    """JSON has one kind of number, so 1.0 is an index too."""
    return _is_number(value) and 0 <= value < len(table) and value % 1 == 0


def _finite(text: str) -> float | None:
    """Some exporters write NaN or Infinity, which JSON does not have. They count as absent."""
    return number if math.isfinite(number := float(text)) else None


class JsonFile(Entry, ImportReport):
    """The top-level object of a file, with the file's import report."""

    def __init__(self, path: Path, values: Mapping[str, Any]) -> None:
        Entry.__init__(self, self, values, "")
        ImportReport.__init__(self, path)
        self.where, self._tables = shown(path), dict[str, list[Entry]]()

    def table(self, name: str) -> list[Entry]:
        """A top-level list, such as "nodes"."""
        if name not in self._tables:
            self._tables[name] = self.children(name)
        return self._tables[name]


def parse_json(path: Path, data: bytes) -> dict[str, Any]:
    """The top-level object of standard JSON; an empty one if the top level is something else."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:  # The standard forbids it, but some exporters write names in Windows-1252.
        text = file_text(path, data)
    return _object(path, text.rstrip("\0"))  # Some pad the chunk of a `.glb` with zeros.


def parse_json5(path: Path, data: bytes) -> dict[str, Any]:
    """The same for Bedrock's JSON, which people write by hand, with comments and in their editor's encoding."""
    import pyjson5

    text = file_text(path, data, comment=r'//[^\n"/]*(?:\n|$)').rstrip("\0")
    try:
        values = pyjson5.decode(text, maxdepth=_DEEPEST)
    except pyjson5.Json5NestingTooDeep:
        raise RegaliaError(f"{shown(path)}: the JSON is nested too deeply.") from None
    except pyjson5.Json5DecoderException as error:
        # The offset is only in the message. For something unclosed, it is where that starts.
        near = re.search(r"near (\d+)", str(error.message))
        cause = "is cut off or broken" if isinstance(error, pyjson5.Json5EOF) else "is broken"
        raise _syntax_error(path, cause, text, max(int(near[1]) - 1, 0) if near else 0) from None
    return _object(path, json.dumps(values))  # pyjson5 has no hook with which to drop NaN and Infinity.


def _object(path: Path, text: str) -> dict[str, Any]:
    try:
        values = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "is cut off" if is_cut else f"is broken ({error.msg.lower()})"
        raise _syntax_error(path, cause, text, error.pos) from None
    except (RecursionError, ValueError):
        raise RegaliaError(f"{shown(path)}: the JSON is nested too deeply, or holds an endless number.") from None
    return values if isinstance(values, dict) else {}


def _syntax_error(path: Path, cause: str, text: str, offset: int) -> RegaliaError:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    remedy = "Export or download it again."
    if text.startswith(("//", "/*"), offset):
        remedy = "Remove the comment: only Bedrock's files may have one."
    return RegaliaError(f"{shown(path)}: the JSON {cause} at line {line}, column {column}. {remedy}")
