"""TOML documents, with the line of every key. No TOML library reports those."""

import re
import tomllib
from pathlib import Path
from typing import Any

from regalia.definition.source import KeyPath, Source
from regalia.errors import RegaliaError, shown
from regalia.formats.files import decode_text

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
_TOKEN = re.compile(rf"#[^\n]*|{_STRING}|[\[\]{{}},=.]|[^\s\[\]{{}},=.#\"']+|\n", re.DOTALL)


def parse(path: Path, data: bytes) -> tuple[dict[str, Any], Source]:
    """The values of a TOML file, and its `Source`."""
    text = decode_text(data)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    try:
        return tomllib.loads(text), Source(path, text, _LineFinder(text).lines)
    except RecursionError:
        raise RegaliaError(f"{shown(path)}: its values are nested too deeply.") from None
    except ValueError as error:
        cause, _, where = str(error).partition(" (at ")
        rows = text.split("\n")
        line = int(found[1]) if (found := re.match(r"line (\d+)", where)) else len(text.rstrip().split("\n"))
        row = rows[line - 1].strip()
        hint = "Write paths with / or in 'single quotes'." if "\\" in row else "Correct it, or restore the file."
        message = f"{shown(path)}:{line}: this is not valid TOML: {cause.lower()} in {row[:80]!r}. {hint}"
        raise RegaliaError(message) from None


class _LineFinder:
    """Walks text that is known to be valid TOML, noting where each key and list item begins."""

    def __init__(self, text: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._tokens: list[tuple[str, int]] = []
        self._counts: dict[KeyPath, int] = {}
        line = 1
        for token in _TOKEN.findall(text + "\n"):
            if not token.startswith("#"):
                self._tokens.append((token, line))
                line += token.count("\n")
        self._tokens.reverse()
        table: KeyPath = ()
        while self._tokens:
            if self._take("["):
                table = self._header()
            elif not self._take("\n"):
                self._value(self._keys(table))

    def _take(self, token: str) -> bool:
        if self._tokens[-1][0] != token:
            return False
        self._tokens.pop()
        return True

    def _keys(self, path: KeyPath) -> KeyPath:
        """Read a dotted key. A part that names an array of tables means its latest table."""
        while True:
            token, line = self._tokens.pop()
            path = (*path, tomllib.loads(f"k = {token}")["k"] if token[0] in "\"'" else token)
            self.lines.setdefault(path, line)
            if not self._take("."):
                self._take("=")
                return path
            if path in self._counts:
                path = (*path, self._counts[path] - 1)

    def _header(self) -> KeyPath:
        line, is_array = self._tokens[-1][1], self._take("[")
        path = self._keys(())
        if is_array:
            self._counts[path] = self._counts.get(path, 0) + 1
            path = (*path, self._counts[path] - 1)
            self._take("]")
        self._take("]")
        self.lines[path] = line
        return path

    def _value(self, path: KeyPath) -> None:
        if self._take("{"):
            while not self._take("}"):
                if not self._take(",") and not self._take("\n"):
                    self._value(self._keys(path))
        elif self._take("["):
            index = 0
            while not self._take("]"):
                if not self._take(",") and not self._take("\n"):
                    self.lines[(*path, index)] = self._tokens[-1][1]
                    self._value((*path, index))
                    index += 1
        else:
            while self._tokens[-1][0] not in (",", "]", "}", "\n"):
                self._tokens.pop()
