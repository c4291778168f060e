"""A file, or a definition built in code, to a `Character`."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from regalia.assembly import Rig, assemble
from regalia.definition import Definition
from regalia.errors import muted
from regalia.formats.registry import Reader
from regalia.model import Model
from regalia.pipeline.read import PathLike, paths
from regalia.runtime.character import Character


def load(
    source: PathLike | Definition,
    *,
    clips: PathLike | Iterable[PathLike] = (),
    roots: PathLike | Iterable[PathLike] = (),
) -> Character:
    """Assemble a character from a definition, or from any model by itself.

    `clips` are files with more clips. `roots` are more folders in which references resolve.
    """
    reader = Reader(paths(roots))
    if isinstance(source, Definition):
        definition = Definition.from_document(source, source.source)
    else:
        content = reader.read(source)
        definition = Definition(base=str(Path(source))) if isinstance(content, Model) else content
    return Character(assemble(definition, reader, paths(clips)))


class Workbench:
    """Assembles one version of a definition after another, and reads each file once."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def rig(self, definition: Definition, *, quietly: bool = True) -> Rig:
        """`quietly` is for trial versions, whose warnings the user gets from the one that counts."""
        with muted() if quietly else contextlib.nullcontext():
            return assemble(Definition.from_document(definition, definition.source), self.reader)
