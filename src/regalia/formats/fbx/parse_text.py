"""Text FBX, which exporters call ASCII, to `Record`s."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from regalia.formats.fbx.records import Packed, Record, Source
from regalia.maths.arrays import Array

#: An array is one token, so that its numbers are parsed by NumPy.
_TOKEN = re.compile(
    r"""(?:[\s,]++|;[^\r\n]*+)*+
    (?: (?P<name>[A-Za-z_][-\w|]*+)[ \t]*+:
      | "(?P<text>[^"]*+)"
      | \*(?P<length>\d{1,18}+)\s*+\{\s*+(?:a\s*+:)?(?P<array>[^{}]*+)\}
      | (?P<integer>[-+]?\d{1,20}+)(?![^\s,;{}])
      | (?P<open>\{)
      | (?P<close>\})
      | (?P<word>[^\s,;{}"*]++)
      | (?P<end>\Z)
      | (?P<other>.)
    )""",
    re.VERBOSE,
)
_COMMENT = re.compile(r";[^\r\n]*")
#: How Microsoft's C library prints what is not finite: `1.#INF`, `-1.#IND` or `-nan(ind)`.
_NOT_FINITE = re.compile(r"1\.#\w+|nan\(\w*\)")
_ESCAPES = {"&quot;": '"', "&cr;": "\r", "&lf;": "\n"}


def parse_text(path: Path, text: str) -> Record:
    """A record that holds those at the top of the file."""
    source = Source(path, text)
    root = Record(source, 0, "the file", [], [])
    holders = [root]
    #: The record that takes the values which follow.
    record: Record | None = None
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup or "other"
        offset = token.start(kind)
        if kind == "name":
            record = Record(source, offset, token[kind], [], [])
            holders[-1].children.append(record)
        elif kind == "close" and len(holders) > 1:
            holders.pop()
            record = None
        elif kind == "end":
            break
        elif record is None or kind in ("close", "other"):
            raise source.damaged(offset, f"the file is cut off or damaged: {text[offset : offset + 20]!r} has no place")
        elif kind == "open":
            source.check_depth(offset, len(holders))
            holders.append(record)
            record = None
        elif kind == "text":
            record.values.append(_unescaped(token[kind]))
        elif kind == "integer":
            record.values.append(int(token[kind]))
            if record.name == "FBXVersion":
                source.check_version(offset, record.integer())
        elif kind == "array":
            length = int(token["length"])
            if length > len(token[kind]):
                raise source.damaged(offset, f"an array has no room for {length:,} numbers")
            record.values.append(Packed(length, partial(_array, source, offset, token[kind], length)))
        else:
            record.values.append(_word(token[kind]))
    if len(holders) > 1:
        raise source.damaged(len(text), f"the file is cut off within {holders[1].name}")
    return root


def _unescaped(text: str) -> str:
    for escape, character in _ESCAPES.items() if "&" in text else ():
        text = text.replace(escape, character)
    return text


def _word(word: str) -> float | str:
    """A number with a fraction, or a bare letter such as the `T` that means true."""
    try:
        return float(word)
    except ValueError:
        return word


def _array(source: Source, offset: int, text: str, length: int) -> Array:
    """int64 if all are written as whole numbers, since a float64 cannot hold every time. Otherwise float64."""
    numbers = _NOT_FINITE.sub("nan", text) if "#" in text or "(" in text else text
    numbers = _COMMENT.sub("", numbers).replace(",", " ").strip()
    is_whole = not any(sign in numbers for sign in ".eEnN")
    try:
        array = np.fromstring(numbers, np.int64 if is_whole else np.float64, sep=" ")
    except (ValueError, DeprecationWarning):
        raise source.damaged(offset, "an array holds something other than numbers") from None
    if len(array) != length:
        raise source.damaged(offset, f"an array says that it has {length:,} numbers, but has {len(array):,}")
    return array
