"""Noticing that files have changed, gone or come back."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from regalia.formats.files import is_missing


def _stamp(path: Path) -> object:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime_ns, path.stat().st_size
    return None


class Watch:
    def __init__(self) -> None:
        self._stamps: dict[Path, object] = {}
        self._misses: set[tuple[str, str]] = set()

    def add(self, paths: Iterable[Path], misses: Iterable[tuple[str, str]] = ()) -> None:
        """Watch files that were read, and look-ups that failed, from `noting_misses`."""
        self._stamps = {path: _stamp(path) for path in paths if path not in self._stamps} | self._stamps
        self._misses.update(misses)

    def has_changed(self) -> bool:
        """Since this was last asked."""
        stamps = {path: _stamp(path) for path in self._stamps}
        # A search through all folders takes too long to repeat this often.
        found = {miss for miss in self._misses if not miss[1].startswith("**") and not is_missing(*miss)}
        changed, self._stamps, self._misses = stamps != self._stamps or bool(found), stamps, self._misses - found
        return changed
