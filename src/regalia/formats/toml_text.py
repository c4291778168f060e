"""TOML documents, with the place of every key and value. No TOML library reports those."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal, NamedTuple

from regalia.definition.source import KeyPath, Source
from regalia.errors import RegaliaError, shown
from regalia.formats.encodings import file_text

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
#: With a quote after it, a `#` may be within a string.
_COMMENT = r"""#[^\n#"']*(?:\n|$)"""
_TOKEN = re.compile(rf"#[^\n]*|{_STRING}|[\[\]{{}},=.]|[^\s\[\]{{}},=.#\"']+|\n", re.DOTALL)


def parse(path: Path, data: bytes) -> tuple[dict[str, Any], Source]:
    """The values of a TOML file, and its `Source`."""
    text = file_text(path, data, _COMMENT)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    try:
        return tomllib.loads(text), Source(path, text, Layout(text).lines)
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


class Span(NamedTuple):
    """Where a value stands in a text, as offsets."""

    #: A `line` is `key = value`, a `member` that in an inline table, an `item` in an array, and a `header` `[key]`.
    kind: Literal["line", "member", "item", "header"]
    #: The start of its key, or of the value if it has none.
    start: int
    value: int
    end: int
    #: The table that its key is written from: all but the last of its path, unless the key is dotted.
    table: KeyPath


class _Token(NamedTuple):
    text: str
    line: int
    start: int


class Layout:
    """Walks text that is known to be valid TOML, noting where each key and list item is."""

    def __init__(self, text: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        #: In the order of the text. A table that only dotted keys or its own tables imply has none.
        self.spans: dict[KeyPath, Span] = {}
        #: The offset of each comment.
        self.comments: list[int] = []
        self._tokens: list[_Token] = []
        self._counts: dict[KeyPath, int] = {}
        line, self._end = 1, 0
        for found in _TOKEN.finditer(text + "\n"):
            if found[0].startswith("#"):
                self.comments.append(found.start())
            else:
                self._tokens.append(_Token(found[0], line, found.start()))
                line += found[0].count("\n")
        self._tokens.reverse()
        table: KeyPath = ()
        while self._tokens:
            if self._tokens[-1].text == "[":
                table = self._header()
            elif not self._take("\n"):
                self._pair("line", table)

    def _pop(self) -> _Token:
        token = self._tokens.pop()
        self._end = token.start + len(token.text)
        return token

    def _take(self, token: str) -> bool:
        return self._tokens[-1].text == token and bool(self._pop())

    def _keys(self, path: KeyPath) -> KeyPath:
        """Read a dotted key. A part that names an array of tables means its latest table."""
        while True:
            token, line, _ = self._pop()
            path = (*path, tomllib.loads(f"k = {token}")["k"] if token[0] in "\"'" else token)
            self.lines.setdefault(path, line)
            if not self._take("."):
                self._take("=")
                return path
            if path in self._counts:
                path = (*path, self._counts[path] - 1)

    def _header(self) -> KeyPath:
        _, line, start = self._pop()
        is_array = self._take("[")
        path = self._keys(())
        if is_array:
            self._counts[path] = self._counts.get(path, 0) + 1
            path = (*path, self._counts[path] - 1)
            self._take("]")
        self._take("]")
        self.lines[path], self.spans[path] = line, Span("header", start, start, self._end, ())
        return path

    def _pair(self, kind: Literal["line", "member"], table: KeyPath) -> None:
        start = self._tokens[-1].start
        self._value(kind, start, self._keys(table), table)

    def _value(self, kind: Literal["line", "member", "item"], start: int, path: KeyPath, table: KeyPath) -> None:
        self.spans[path] = span = Span(kind, start, self._tokens[-1].start, 0, table)
        if self._take("{"):
            while not self._take("}"):
                if not self._take(",") and not self._take("\n"):
                    self._pair("member", path)
        elif self._take("["):
            index = 0
            while not self._take("]"):
                if not self._take(",") and not self._take("\n"):
                    self.lines[(*path, index)] = self._tokens[-1].line
                    self._value("item", self._tokens[-1].start, (*path, index), path)
                    index += 1
        else:
            while self._tokens[-1].text not in (",", "]", "}", "\n"):
                self._pop()
        self.spans[path] = span._replace(end=self._end)
