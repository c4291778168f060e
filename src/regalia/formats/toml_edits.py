"""Changing one value of a TOML text, and nothing else of it.

A comment belongs to the line that it ends, or to the line just below it. It goes only when that does.
"""

import difflib
import re
import tomllib
from typing import Any

import tomlkit

from regalia.definition.source import KeyPath
from regalia.formats.toml_text import Layout, Span


def line(key: str, value: Any) -> str:
    return f"{_key(key)} = {_text(value)}\n"


def _key(*parts: str | int) -> str:
    return ".".join(tomlkit.key(str(part)).as_string() for part in parts)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_text(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return "[\n" + "".join(f"  {_text(item)},\n" for item in value) + "]"
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return str(tomlkit.item(int(value) if isinstance(value, float) and value.is_integer() else value).as_string())


class TomlText:
    """Its lines end in a line feed alone, and so does the last."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._replace(0, 0, "")

    def _replace(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
        self._layout = Layout(self.text)

    def get(self, path: KeyPath) -> Any:
        """The value that is written at a path, or None."""
        value: Any = tomllib.loads(self.text)
        for key in path:
            value = value[key] if isinstance(key, int) else (value or {}).get(key)
        return value

    def _below(self, path: KeyPath) -> list[Span]:
        """The spans of a value and of all in it."""
        return [span for own, span in self._layout.spans.items() if own[: len(path)] == path]

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        return self.text.index("\n", offset) + 1

    def _with_comments(self, span: Span) -> tuple[int, int]:
        """The whole lines of a value, with the comments just above them. Those that open the text are the text's."""
        first = start = self._line_start(span.start)
        while start and self.text[(above := self._line_start(start - 1)) : start].lstrip().startswith("#"):
            start = above
        return start if start or span.kind == "header" else first, self._line_end(span.end)

    def has_comment(self, path: KeyPath) -> bool:
        spans = self._below(path)
        ranges = [(s.start, s.end) if s.kind in ("member", "item") else self._with_comments(s) for s in spans]
        return any(start <= offset < end for start, end in ranges for offset in self._layout.comments)

    def set(self, path: KeyPath, value: Any) -> None:
        span = self._layout.spans.get(path)
        if span and span.kind != "header":
            is_listed = isinstance(value, list) and isinstance(self.get(path), list)
            text = self._items(path, value) if is_listed and "\n" in self.text[span.value : span.end] else None
            self._replace(span.value, span.end, text or _text(value))
        else:
            self.remove(path)
            self._insert(path, value)

    def _insert(self, path: KeyPath, value: Any) -> None:
        """After the last key of its table. If the table is only implied, that is with a dotted key."""
        spans = self._layout.spans
        table = next((path[:depth] for depth in range(len(path) - 1, 0, -1) if path[:depth] in spans), ())
        pair, holder = f"{_key(*path[len(table) :])} = {_text(value)}", spans.get(table)
        own = [span for span in spans.values() if span.table == table and span.kind != "header"]
        if holder and holder.kind != "header":
            end = own[-1].end if own else holder.value + 1
            self._replace(end, end, f", {pair}" if own else pair)
        elif last := own[-1] if own else holder:
            start, end = self._line_start(last.start), self._line_end(last.end)
            self._replace(end, end, f"{self.text[start : last.start]}{pair}\n")
        else:
            self._replace(0, 0, f"{pair}\n")

    def remove(self, path: KeyPath) -> None:
        """A table that this leaves empty is still there, even if only the key implied it."""
        while spans := self._below(path):
            headers = [span for span in spans if span.kind == "header"]
            span = next((each for each in spans if each.kind == "line"), headers[-1] if headers else spans[0])
            if span.kind == "member":
                after, before = re.compile(r"\s*,\s*").match(self.text, span.end), self.text[: span.start].rstrip()
                self._replace(
                    span.start if after else len(before.removesuffix(",")), after.end() if after else span.end, ""
                )
            else:
                start, end = self._with_comments(span)
                has_gaps = self.text[:start].endswith("\n\n") and self.text[end : end + 1] in ("", "\n")
                self._replace(start - has_gaps, end, "")
            if path[:-1] and self.get(path[:-1]) is None:
                self._insert(path[:-1], {})

    def _items(self, path: KeyPath, wanted: list[Any]) -> str | None:
        """The text of a list that is written on several lines, with other items. Each keeps its comments."""
        array, before = self._layout.spans[path], self.get(path)
        spans = [self._layout.spans[*path, index] for index in range(len(before))]
        # The text around each item: the lines above it and its indent, and what follows it on its line.
        heads, tails, start = [], [], array.value + 1
        opening = self._rest_of_line(start, spans[0].start if spans else array.end - 1)
        start += len(opening)
        for span, following in zip(spans, [*(each.start for each in spans[1:]), array.end - 1], strict=False):
            tail = self._rest_of_line(span.end, following)
            head = self.text[start : span.start]
            heads.append(head if head.lstrip(" \t,") or self.text[start - 1] == "\n" else "")
            tails.append(re.sub(r"^\s*,?", "", tail).rstrip() and re.sub(r"^(\s*,)?", "", tail).rstrip())
            start = span.end + len(tail)
        indent = next((head.rpartition("\n")[2] for head in heads if head.rpartition("\n")[2]), "  ").replace(",", " ")

        rows = []
        for item, index in zip(wanted, _same_items(before, wanted), strict=True):
            above = heads[index].rpartition("\n")[0] if index is not None else ""
            same = index is not None and before[index] == item
            text = self.text[spans[index].start : spans[index].end] if index is not None and same else _text(item)
            rows.append(
                f"{above}\n" * bool(above.strip(" \t\n,")) + f"{indent}{text},{'' if index is None else tails[index]}\n"
            )
        return f"[{opening.rstrip()}\n{''.join(rows)}{re.sub(r'^[ ,]*,', '', self.text[start : array.end])}"

    def _rest_of_line(self, start: int, limit: int) -> str:
        return self.text[start : min(self._line_end(start), limit)]


def _same_items(before: list[Any], wanted: list[Any]) -> list[int | None]:
    """For each wanted item its index in `before`: that of an equal one, or else of one whose place it has taken."""
    old, new = [repr(item) for item in before], [repr(item) for item in wanted]
    found: list[int | None] = [None] * len(new)
    changes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for tag, first, end, start, _ in changes:
        if tag == "equal":
            found[start : start + end - first] = range(first, end)
    for position, item in enumerate(new):
        if found[position] is None:
            found[position] = next((n for n, each in enumerate(old) if each == item and n not in found), None)
    for _, first, end, start, stop in changes:
        gone, come = (
            [n for n in range(first, end) if n not in found],
            [n for n in range(start, stop) if found[n] is None],
        )
        for position, index in zip(come, gone, strict=False):
            found[position] = index
    return found
