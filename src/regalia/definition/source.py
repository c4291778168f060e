"""Where a value was written, so that a message can point at it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from regalia.errors import RegaliaError, shown

#: The keys and list positions that lead from the top of a document to one value.
KeyPath: TypeAlias = tuple[str | int, ...]
#: Keys that no game's format has. In a definition from such a file, they come from the user and are trusted.
_USERS_KEYS = ("clips",), ("bind",)


@dataclass(frozen=True)
class Source:
    """The document that a definition was read from. Its format's writer patches this text."""

    path: Path
    text: str = field(repr=False)
    lines: Mapping[KeyPath, int] = field(repr=False)
    #: For a game's own file: the asset root, which its paths are relative to.
    root: Path | None = None
    #: The names of its attachments, in order.
    names: tuple[str, ...] = field(default=(), repr=False)
    #: From an editor: for each attachment that is not new, by its present name, the text of a version of this document
    #: that has it and its index there. Without this, a writer guesses from names and values.
    origins: Mapping[str, tuple[str, int]] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # The working folder may change while a definition is held.
        object.__setattr__(self, "path", self.path.absolute())
        object.__setattr__(self, "root", self.root and self.root.absolute())


@dataclass(frozen=True)
class Location:
    """One value of a document. `location / key` is the location of a value inside it."""

    source: Source | None = None
    keys: KeyPath = ()
    #: For a file that the user named directly, in no document: that name.
    label: str = ""

    @classmethod
    def named(cls, path: str | Path) -> "Location":
        return cls(label=shown(Path(path)))

    def __truediv__(self, key: str | int) -> "Location":
        return Location(self.source, (*self.keys, key), self.label)

    def __str__(self) -> str:
        if self.label:
            return self.label
        if self.source is None:
            path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
            return f"definition{path}"
        for depth in range(len(self.keys), 0, -1):
            if line := self.source.lines.get(self.keys[:depth]):
                return f"{shown(self.source.path)}:{line}"
        return shown(self.source.path)

    @property
    def key(self) -> str:
        """The name of the value, for messages."""
        return next((f"`{key}`" for key in reversed(self.keys) if isinstance(key, str)), "the file")

    @property
    def folder(self) -> Path:
        """What paths at this location are relative to."""
        return Path() if self.source is None else self.source.root or self.source.path.parent

    @property
    def is_foreign(self) -> bool:
        """Whether a game's file, and not the user, wrote the value. Its references stay under the asset roots."""
        return bool(self.source and self.source.root) and self.keys[:1] not in _USERS_KEYS

    def error(self, message: str, kind: type[RegaliaError] = RegaliaError) -> RegaliaError:
        """An error about the value at this location."""
        error = kind(f"{self}: {message}")
        error.place = self
        return error
