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


def write(
    content: Model | Definition, path: PathLike, *, roots: PathLike | Iterable[PathLike] = (), png: bool = False
) -> None:
    """Write a model as `.glb`, `.gltf` or `.fbx`, or a definition as `.toml` or `.cdf`.

    The file is written beside its target and then renamed, so a failure leaves an earlier one whole.
    For a CDF, chains and row patterns are expanded, which opens the models; `roots` are where they may be.
    With `png`, a model's WebP images become PNG, for engines that cannot read them.
    """
    if png and isinstance(content, Model):
        content = with_plain_images(content)
    writing.write(writable(content, as_path(path), roots), as_path(path))


def writable(content: Model | Definition, path: Path, roots: PathLike | Iterable[PathLike]) -> Model | Definition:
    """The content, with whatever the path's format cannot express expanded into what it can."""
    if not isinstance(content, Model | Definition):
        raise RegaliaError(
            f"only a Model or a Definition can be written, not {content!r}. Bake it, or take its `.model`."
        )
    if isinstance(content, Definition) and path.suffix.lower() == ".cdf":
        content = checked_definition(content, content.source)
        if any(map(needs_expanding, content.attachments)):
            content = expanded(content, Reader(paths(roots)))
    return content
