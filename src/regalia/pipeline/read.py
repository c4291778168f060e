"""Files in and out."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from regalia.assembly import assemble
from regalia.assembly.spelling import needs_spelling, spelt_out
from regalia.definition import Definition
from regalia.errors import RegaliaError
from regalia.formats import registry
from regalia.model import Model

PathLike: TypeAlias = str | os.PathLike[str]


def paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path, or several, as a list."""
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(path) for path in given]


def read(path: PathLike, *, roots: PathLike | Iterable[PathLike] = ()) -> Model:
    """The model in a file of any readable format. A definition is assembled, but not simulated.

    `roots` are more folders in which references resolve.
    """
    reader = registry.Reader(paths(roots))
    content = reader.read(path)
    return content if isinstance(content, Model) else assemble(content, reader).model


def read_definition(path: PathLike, *, roots: PathLike | Iterable[PathLike] = ()) -> Definition:
    """The definition in a file. None of the models that it names is opened."""
    content = registry.Reader(paths(roots)).read(path)
    if isinstance(content, Model):
        raise RegaliaError(f"{os.fspath(path)} is a model, not a definition.")
    return content


def write(content: Model | Definition, path: PathLike, *, roots: PathLike | Iterable[PathLike] = ()) -> None:
    """Write a model as `.glb` or `.gltf`, or a definition as `.toml` or `.cdf`.

    The file is written beside its target and then renamed, so a failure leaves an earlier one whole.
    For a CDF, chains and row patterns are spelt out, which opens the models; `roots` are where they may be.
    """
    if not isinstance(content, Model | Definition):
        raise RegaliaError(
            f"only a Model or a Definition can be written, not {content!r}. Bake it, or take its `.model`."
        )
    if isinstance(content, Definition) and Path(path).suffix.lower() == ".cdf":
        content = Definition.from_document(content, content.source)
        if any(map(needs_spelling, content.attachments)):
            content = spelt_out(assemble(content, registry.Reader(paths(roots))))
    registry.write(content, Path(path))
