"""The blocks of a `.t3d` file, and the values in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from regalia.errors import RegaliaError, shown
from regalia.maths.arrays import Floats

_PAIR = re.compile(r'(\w+)=("[^"]*"|\S+)')
_LINE = re.compile(r"([^\s=]*)\s*=?\s*(.*)")
_DEEPEST = 64


@dataclass
class Block:
    """`Begin Kind key=value ...`, what lies between, and its `End`. Kinds and keys are in lower case."""

    path: Path
    line: int
    kind: str
    header: dict[str, str] = field(default_factory=dict)
    #: By its first word, the number and the rest of each line.
    items: dict[str, list[tuple[int, str]]] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def find(self, *kinds: str) -> Iterator["Block"]:
        """The outermost blocks of some kinds within it."""
        for block in self.blocks:
            yield from [block] if block.kind in kinds else block.find(*kinds)

    def text(self, key: str) -> str:
        return self.items[key][-1][1] if key in self.items else ""

    def numbers(self, key: str, least: int) -> Floats:
        """(lines, least): the first numbers of each line with this key, with or without names such as `X=`."""
        rows = []
        for line, text in self.items.get(key, []):
            rows.append(
                [self._number(line, word.rpartition("=")[2]) for word in re.split(r"[,\s]+", text.strip("() "))[:least]]
            )
            if len(rows[-1]) < least:
                raise RegaliaError(f"{shown(self.path)}:{line}: {key} needs {least} numbers, not {text[:60]!r}.")
        return np.array(rows).reshape(-1, least)

    def named(self, key: str, names: str, default: float = 0.0) -> Floats:
        """Components by name, as in `(X=1,Z=2)`; or in order, where the line names none."""
        if key not in self.items:
            return np.full(len(names.split()), default)
        line, text = self.items[key][-1]
        if not re.search(r"[=(]", text):
            return np.asarray(self.numbers(key, len(names.split()))[-1])
        written = {name.lower(): value for name, value in re.findall(r"(\w+)=([^\s,()]+)", text)}
        return np.array([self._number(line, written[name]) if name in written else default for name in names.split()])

    def _number(self, line: int, word: str) -> float:
        try:
            # Some exporters pad a negative zero after its sign: +000-0.000000.
            if abs(number := float(re.sub(r"^[+-]0*-", "-", word))) <= 1e10:
                return number
        except ValueError:
            pass
        raise RegaliaError(
            f"{shown(self.path)}:{line}: {word[:40]!r} is not a number. Correct it, or export the file again."
        )


def parse(path: Path, text: str) -> Block:
    """A block that holds the whole file."""
    open_blocks = [Block(path, 0, "")]
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        key, rest = _LINE.match(line).groups()  # type: ignore[union-attr]
        key, kind = key.lower(), "".join(rest.lower().split()[:1])
        if key == "begin":
            block = Block(path, number, kind, {name.lower(): value.strip('"') for name, value in _PAIR.findall(rest)})
            open_blocks[-1].blocks.append(block)
            open_blocks.append(block)
        elif key == "end":
            kinds = [block.kind for block in open_blocks]
            del open_blocks[len(kinds) - 1 - kinds[::-1].index(kind) if kind in kinds[1:] else len(kinds) :]
        elif key and not key.startswith(";"):
            open_blocks[-1].items.setdefault(key, []).append((number, rest))
        if len(open_blocks) > _DEEPEST:
            raise RegaliaError(f"{shown(path)}:{number}: its blocks are nested too deeply.")
    if open_blocks[1:]:
        last = open_blocks[-1]
        raise RegaliaError(
            f"{shown(path)}:{last.line}: the file is cut off: this {last.kind} never ends. Export it again."
        )
    return open_blocks[0]
