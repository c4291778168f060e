"""Drafting a definition."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from regalia.autorig.drafting import Drafter
from regalia.definition import Definition
from regalia.definition.paths import PathLike, as_path, paths
from regalia.formats.reading import Reader
from regalia.model import Model
from regalia.model.placements import check_placed_size

_HEADER = """\
Made by `regalia init`. Lengths are in metres and angles in degrees; paths are relative to this file.
See the shapes with `regalia render --debug`, measure the motion with `regalia check`, tune it with `regalia edit`."""


@dataclass(frozen=True)
class Draft:
    """The result of `init`."""

    #: `write` saves it with its comments.
    definition: Definition
    #: For the user: what was found, and what was not or needs a look.
    found: tuple[str, ...]
    missing: tuple[str, ...]
    #: Every file that was read.
    sources: tuple[Path, ...]


def init(
    model: PathLike,
    *parts: PathLike,
    clips: PathLike | Iterable[PathLike] = (),
    roots: PathLike | Iterable[PathLike] = (),
) -> Draft:
    """Draft a definition. Skins and garments among `parts` are worn, files of clips are added, and the rest held."""
    from regalia.formats.definition_toml import commented

    reader = Reader(paths(roots))
    drafter = Drafter(reader, _within_limits(reader, model), paths(clips))
    for part in parts:
        drafter.add_part(_within_limits(reader, part))
    drafter.add_props()
    drafter.add_motion()
    drafter.add_covers()
    return Draft(
        commented(drafter.definition, _HEADER, drafter.notes),
        tuple(drafter.found),
        tuple(drafter.missing),
        drafter.assembler.reader.opened,
    )


def _within_limits(reader: Reader, path: PathLike) -> str:
    """The path, if its model is not too large to look for loose parts in."""
    reference = str(as_path(path))
    if isinstance(content := reader.read(reference), Model):
        check_placed_size(content, "search")
    return reference
