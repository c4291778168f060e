"""A file, or a definition built in code, to a `Character`."""

from collections.abc import Iterable
from pathlib import Path

from regalia.assembly import assemble
from regalia.definition import Definition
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
