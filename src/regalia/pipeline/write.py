"""A model or a definition to a file."""

from collections.abc import Iterable
from pathlib import Path

from regalia.assembly.expand_patterns import expanded, needs_expanding
from regalia.definition import Definition
from regalia.definition.character import checked_definition
from regalia.definition.paths import PathLike, as_path, paths
from regalia.errors import RegaliaError
from regalia.formats import writing
from regalia.formats.images import with_plain_images
from regalia.formats.reading import Reader
from regalia.model import Model
from regalia.model.validate import checked_model
from regalia.pipeline.formats import for_format, is_vrm
from regalia.runtime.character import Character, rig_of


def write(
    content: Model | Definition | Character,
    path: PathLike,
    *,
    roots: PathLike | Iterable[PathLike] = (),
    png: bool = False,
) -> None:
    """Write a model as `.glb`, `.gltf`, `.fbx` or `.vrm`, or a definition as `.toml` or `.cdf`.

    The file is written beside its target and then renamed, so a failure leaves an earlier one whole.
    A `.vrm` is written from a character, whose simulations become its spring bones, or from a model that has its own.
    For a CDF, chains and row patterns are expanded, which opens the models; `roots` are where they may be.
    With `png`, a model's WebP images become PNG, for engines that cannot read them.
    """
    if png and isinstance(content, Model):
        content = with_plain_images(content)
    writing.write(writable(content, as_path(path), roots), as_path(path))


def writable(
    content: Model | Definition | Character, path: Path, roots: PathLike | Iterable[PathLike]
) -> Model | Definition:
    """The content, with whatever the path's format cannot express expanded into what it can."""
    if isinstance(content, Character) and is_vrm(path):
        return for_format(content.model, path, rig_of(content))
    if isinstance(content, Model):
        return for_format(checked_model(content), path, None)
    if not isinstance(content, Definition):
        raise RegaliaError(
            f"only a Model or a Definition can be written, not {content!r}. Bake it, or take its `.model`."
        )
    if path.suffix.lower() == ".cdf":
        content = checked_definition(content, content.source)
        if any(map(needs_expanding, content.attachments)):
            content = expanded(content, Reader(paths(roots)))
    return content
