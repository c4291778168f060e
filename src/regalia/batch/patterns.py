"""The files that a pattern means.

`glob` does not do: it reads the brackets in a folder called `swords [new]` as a pattern, and on Linux it knows one
slash, one letter case and one way to write an accent.
"""

import os
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from regalia.formats.files import entries, folded
from regalia.model.names import is_pattern

_ANY_DEPTH = "**"


def fitting(pattern: str, *, any_case: bool) -> list[Path]:
    """The files that fit a pattern with either slash, in order. As in a shell, `*` passes over hidden names."""
    whole = Path(pattern.replace("\\", "/"))
    parts = whole.parts[bool(whole.anchor) :]
    paths = [Path(whole.anchor)]
    for part in (*parts, "*") if parts[-1:] == (_ANY_DEPTH,) else parts:
        if part == _ANY_DEPTH:
            paths = [folder for path in paths for folder in _folders(path, ())]
        else:
            paths = [path / name for path in paths for name in _names(path, part, any_case)]
    return sorted({path for path in paths if os.path.isfile(path)}, key=str)  # noqa: PTH113 (Path's can raise)


def _folders(top: Path, above: tuple[str, ...]) -> Iterator[Path]:
    """A folder and all below it. Links are followed, except back to a folder `above`."""
    if os.path.isdir(top) and (real := os.path.realpath(top)) not in above:  # noqa: PTH112
        yield top
        for name in entries(top):
            if not name.startswith("."):
                yield from _folders(top / name, (*above, real))


def _names(folder: Path, part: str, any_case: bool) -> list[str]:
    """The names in a folder that fit one part of a pattern. Brackets are plain text where a name has them."""
    if not is_pattern(part) and os.path.exists(folder / part):  # noqa: PTH110
        return [part]
    plain = folded if any_case else _composed
    names = [name for name in entries(folder) if part.startswith(".") or not name.startswith(".")]
    for form in (part.replace("[", "[[]"), part):
        if found := [name for name in names if fnmatchcase(plain(name), plain(form))]:
            return found
    return []


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
