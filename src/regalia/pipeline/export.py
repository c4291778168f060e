"""A character as a folder for an engine."""

import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from regalia.definition.paths import PathLike, as_path
from regalia.errors import RegaliaError, shown, suggest
from regalia.exporting.targets import TARGETS
from regalia.formats.files import check_output, write_bytes
from regalia.offline.progress import Progress
from regalia.pipeline.bake import bake
from regalia.pipeline.formats import warn_of_avatar
from regalia.runtime.character import Character, checked_character, rig_of

#: What some file system, or a URL, does not take in a name.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*#%]+')


def export(
    character: Character,
    folder: PathLike,
    *,
    target: str,
    name: str | None = None,
    clips: str | Iterable[str] | None = None,
    fps: float = 30,
    loop: bool | None = None,
    settle: float = 30,
    progress: Progress | None = None,
) -> list[Path]:
    """Bake a character, and write it with all that an engine needs to move its loose parts live. Returns the files.

    `target` is "three" or "godot". The character's files are called after `name`, or else after its definition, so
    several can share a folder. Files of the same names are replaced. The other arguments are those of `bake`.
    """
    check_folder(as_path(folder), target)
    files = folder_of(character, target, name, clips=clips, fps=fps, loop=loop, settle=settle, progress=progress)
    return write_folder(character, as_path(folder), files)


def folder_of(character: Character, target: str, name: str | None, **baking: Any) -> dict[str, bytes]:
    """The files that `export` writes, by their paths in its folder."""
    # With no clips there is nothing to bake, and no need to say so: the game may bring its own.
    baked = bake(character, **baking) if checked_character(character).clips or baking["clips"] else character.model
    warn_of_avatar(baked, repr(baked.name))
    if baking["loop"] is not None:  # The engine must loop what the bake has looped.
        rig = rig_of(character)
        definition = dataclasses.replace(rig.definition, loop={"*": baking["loop"]})
        character = Character(dataclasses.replace(rig, definition=definition))
    return TARGETS[target].files(character, baked, _file_name(character, name))


def check_folder(folder: Path, target: str) -> None:
    """Refuse what can be told to be wrong before any work is spent."""
    if not isinstance(target, str) or target not in TARGETS:
        raise RegaliaError(f"there is no export for {target!r}. {suggest(str(target), TARGETS)}")
    if folder.exists() and not folder.is_dir():
        raise RegaliaError(f"{shown(folder)} is a file. Name a folder to export to.")


def _file_name(character: Character, name: str | None) -> str:
    source = character.definition.source
    given = name if name is not None else source.path.stem if source else character.model.name
    return _UNSAFE.sub("_", str(given))[:100].strip(". ") or "character"


def write_folder(character: Character, folder: Path, files: dict[str, bytes]) -> list[Path]:
    """Nothing is written if one of the files would replace an input."""
    for name in files:
        check_output(folder / name, character.model.sources)
    for name, data in files.items():
        write_bytes(folder / name, data)
    return [folder / name for name in files]
