"""Names and the patterns that choose among them."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

Value = TypeVar("Value")

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W\d_A-Z]+\d*|\d+")


def words(name: str) -> list[str]:
    """The words of a name, without its namespace, in lower case."""
    return [word.casefold() for word in _WORD.findall(re.split(r"[:|]", name)[-1])]


def is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def matches(name: str, pattern: str) -> bool:
    """Whether a name is this very text, or fits it as a pattern of `*`, `?` and `[...]`."""
    return name == pattern or fnmatchcase(name, pattern)


def look_up(table: Mapping[str, Value], name: str) -> Value | None:
    """The entry for a name in a table of names and patterns: its own, or else the last pattern that fits."""
    if name in table:
        return table[name]
    return next((table[pattern] for pattern in reversed(list(table)) if matches(name, pattern)), None)


def other_side(name: str) -> str:
    """The name with left and right exchanged, as in `arm_l`, `Hand.R` or `LeftFoot`."""
    swaps = {"l": "r", "L": "R", "left": "right", "Left": "Right", "LEFT": "RIGHT"}
    swaps |= {right: left for left, right in swaps.items()}
    return _WORD.sub(lambda word: re.sub(r"^\D+", lambda letters: swaps.get(letters[0], letters[0]), word[0]), name)
