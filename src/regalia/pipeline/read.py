"""Files in and out."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from regalia.assembly import assemble
from regalia.assembly.spelling import needs_spelling, spelt_out
from regalia.definition import Definition
from regalia.definition.character import checked_definition
from regalia.errors import RegaliaError
from regalia.formats import registry
from regalia.formats.options import Value
from regalia.model import Model
from regalia.pipeline.load import definition_of, make_reader
from regalia.pipeline.paths import PathLike, paths


def read(
    path: PathLike,
    *,
    roots: PathLike | Iterable[PathLike] = (),
    bind: Mapping[str, PathLike] | None = None,
    values: Mapping[str, Value] | None = None,
    meshes: str | Iterable[str] = (),
    texture_size: float | None = None,
    raw_brushes: bool = False,
) -> Model:
    """The model in a file of any readable format, with all that it refers to. The options are those of `load`.

    A definition is assembled, but not simulated.
    """
    reader = make_reader(roots, values, texture_size, raw_brushes)
    return assemble(definition_of(reader, path, bind, meshes), reader).model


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
        content = checked_definition(content, content.source)
        if any(map(needs_spelling, content.attachments)):
            content = spelt_out(content, registry.Reader(paths(roots)))
    registry.write(content, Path(path))
