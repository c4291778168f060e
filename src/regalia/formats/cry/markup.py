"""CryEngine's XML, as text or as CryXmlB."""

import re
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from regalia.errors import RegaliaError, shown
from regalia.formats.binary import Cursor
from regalia.formats.encodings import file_text

Element: TypeAlias = etree._Element

BINARY = b"CryXmlB\0"
_NODE = [
    ("tag", "<u4"),
    ("text", "<u4"),
    ("attributes", "<u2"),
    ("children", "<u2"),
    ("parent", "<i4"),
    ("attribute", "<u4"),
    ("child", "<u4"),
    ("", "<u4"),
]
_DEEPEST = 200


def as_text(path: Path, data: bytes) -> str:
    """The text of an XML file in either form.

    lxml is not given the bytes: the engine's files are often Windows-1252 with no declaration, or with a wrong one,
    and saving a CDF needs the text as it was written.
    """
    if data.startswith(b"pbxml"):
        raise RegaliaError(f"{shown(path)} is pbxml, a binary XML that Regalia does not read. Convert it to text.")
    if not data.startswith(BINARY):
        return file_text(path, data, comment="<!--[^>]*-->")
    file = Cursor(path, data)
    try:
        root = _unpacked(file)
    except ValueError as error:
        raise file.damaged(f"it holds what XML cannot ({error})") from None
    etree.indent(root, " ")
    return str(etree.tostring(root, encoding="unicode") + "\n")


def _unpacked(file: Cursor) -> Element:
    header = file.at(12).unpack("8I")
    nodes, pairs, children = (
        file.at(header[n]).array(kind, header[n + 1]) for n, kind in ((0, _NODE), (2, "2<u4"), (4, "<u4"))
    )
    strings = file.part(header[6], header[7], "the block of text")
    seen, made, budget = set[int](), list[Element](), len(pairs)
    pending: list[tuple[int, Element | None, int]] = [(0, None, 0)]
    while pending:
        index, parent, depth = pending.pop()
        if (
            index >= len(nodes)
            or index in seen
            or depth > _DEEPEST
            or (budget := budget - int(nodes["attributes"][index])) < 0
        ):
            raise file.damaged(f"element {index:,} is missing, is listed twice, or is nested too deeply")
        seen.add(index)
        tag, text, count, child_count, _, first, first_child, _ = nodes[index].item()
        made.append(etree.Element(strings.at(tag).ended_text()))
        made[-1].text = strings.at(text).ended_text() or None
        for name, value in pairs[first : first + count].tolist():
            made[-1].set(strings.at(name).ended_text(), strings.at(value).ended_text())
        if parent is not None:
            parent.append(made[-1])
        pending += [
            (child, made[-1], depth + 1) for child in children[first_child : first_child + child_count][::-1].tolist()
        ]
    return made[0]


def parse(path: Path, text: str) -> Element:
    """The root element. No entity is resolved, and nothing is fetched."""
    # Blank lines may come first, where XML allows no declaration. Its encoding is already undone.
    text = re.sub(r"^(\s*)<\?xml[^>]*\?>", r"\1", text)
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, encoding="utf-8", strip_cdata=False
    )
    try:
        return etree.fromstring(text.encode(errors="replace").rstrip(b"\0"), parser)
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+", "", str(error.msg))
        raise RegaliaError(
            f"{shown(path)}:{error.lineno}: this is not valid XML: {cause}. Correct it, or restore the file."
        ) from None


class Attributes:
    """An element's attributes, whose names may be in any letter case."""

    def __init__(self, path: Path, element: Element) -> None:
        self.where = f"{shown(path)}:{element.sourceline}"
        self._values = {str(name).lower(): str(value).strip() for name, value in reversed(element.items())}

    def __contains__(self, name: str) -> bool:
        return bool(self.text(name))

    def text(self, name: str) -> str:
        return self._values.get(name.lower(), "")

    def numbers(self, name: str, default: tuple[float, ...], low: float = -1e3, high: float = 1e3) -> tuple[float, ...]:
        """As many numbers as the default has, each clamped to a range as the engine clamps it."""
        if not (written := self.text(name)):
            return default
        try:
            values = [float({"true": "1", "false": "0"}.get(part.lower(), part)) for part in written.split(",")]
        except ValueError:
            values = []
        if len(values) < len(default) or not all(abs(value) < 1e30 for value in values):
            wanted = f"{len(default)} numbers joined by commas" if default[1:] else "a number"
            raise RegaliaError(f"{self.where}: `{name}` must be {wanted}, not {written[:60]!r}.")
        return tuple(min(max(value, low), high) for value in values[: len(default)])

    def number(self, name: str, default: float, low: float = -1e3, high: float = 1e3) -> float:
        return self.numbers(name, (default,), low, high)[0]
