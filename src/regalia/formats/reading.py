"""Finding the files of one load, reading each with its row of the format table, and keeping the results."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from regalia.definition import Definition, Location
from regalia.errors import Missing, RegaliaError, shown, suggest
from regalia.formats import registry
from regalia.formats.files import Files, locate_named, not_found
from regalia.formats.images import read_image
from regalia.formats.input_file import InputFile
from regalia.formats.options import Options, Value
from regalia.model import Image, Model, edit
from regalia.model.molang import full_name
from regalia.model.names import matches

Content: TypeAlias = Model | Definition | Image


class Reader:
    """Opens the files of one load. A file is read once, however often it is named.

    A reference may end in `#name`, which picks one mesh of a package or one geometry of several.
    """

    def __init__(self, roots: Iterable[str | os.PathLike[str]] = (), options: Options | None = None) -> None:
        self.files, self.options = Files(roots), options or Options()
        #: Whether every definition is kept to the asset roots, as a game's file always is.
        self.is_confined = False
        self._loaded: dict[tuple[Path, str], Content] = {}
        #: What readers keep from one file to the next; see `InputFile.state`.
        self._load_state: dict[type, Any] = {}

    @property
    def opened(self) -> tuple[Path, ...]:
        return tuple(self.files.opened)

    def check_settings(self, names: Iterable[str], location: Location) -> None:
        """Refuse a `set` or `--set` name that is no control or Molang query of any model read so far."""
        known = {name for content in self._loaded.values() if isinstance(content, Model) for name in content.settings}
        for name, where in [
            *((name, location / name) for name in names),
            *((name, Location(label="--set")) for name in self.options.values),
        ]:
            if full_name(name) not in known:
                raise where.error(f"no model has a control or a query {name!r}. {suggest(name, sorted(known))}")

    def read(
        self,
        reference: str | os.PathLike[str],
        location: Location | None = None,
        values: Mapping[str, Value] | None = None,
    ) -> Model | Definition:
        """The model or definition that the user named, directly or at a location in a definition."""
        content = self.read_any(reference, location, values)
        if isinstance(content, Image):
            message = f"{os.fspath(reference)!r} is an image, not a model. {_readable()}."
            raise location.error(message) if location else RegaliaError(message)
        return content

    def read_any(
        self,
        reference: str | os.PathLike[str],
        location: Location | None = None,
        values: Mapping[str, Value] | None = None,
    ) -> Content:
        """As `read`, but the file may be an image too. `values` are a definition's, for controls and queries."""
        path, part = self._find(os.fspath(reference), location)
        # Only cuboid models take values, and other files should not be read again for the sake of them.
        row = registry.named_by(path)
        takes_values = row is None or row.takes_values
        options = dataclasses.replace(
            self.options, values={**(values or {}), **self.options.values} if takes_values else {}
        )
        options = dataclasses.replace(options, meshes=tuple(part.split(","))) if part else options
        key = path.resolve(), repr(options)
        if key not in self._loaded:
            content = _decode(InputFile(path, self.files.read(path), self.files, options, self._load_state))
            self._loaded[key] = (
                dataclasses.replace(content, sources=self.opened) if isinstance(content, Model) else content
            )
        return self._loaded[key]

    def _find(self, reference: str, location: Location | None) -> tuple[Path, str]:
        """The file that a reference means, and what follows its `#`."""
        folder, find = (location.folder, self.files.find) if location else (Path(), locate_named)
        path, part = find(folder, reference), ""
        if path is None and "#" in reference[1:]:
            name, _, part = reference.rpartition("#")
            path = find(folder, name)
        if path and location and location.is_foreign and folder not in self.files.roots:
            self.files.roots.append(folder)
        meant = path or folder / reference.replace("\\", "/")
        if location and (self.is_confined or (path and location.is_foreign)) and not self.files.allows(meant):
            raise location.error(f"{shown(meant)!r} is outside the asset roots. Allow its folder with --root.", Missing)
        if path is None:
            hint = " If the game's files are elsewhere, name their folder with --root." * bool(
                location and location.is_foreign
            )
            raise location.error(not_found(meant) + hint, Missing) if location else Missing(not_found(meant))
        self.files.admit(path)
        return path, part


def _decode(file: InputFile) -> Content:
    if not file.data:
        raise RegaliaError(f"{shown(file.path)} is empty. Export or download it again.")
    if row := registry.recognised(file):
        content: Content = registry.imported(row.reader)(file)
        if isinstance(content, Model) and not row.picks_meshes:
            return _picked(content, file.options.meshes)
        return content
    if image := read_image(file.data, file.path.stem):
        return image
    if row := registry.named_by(file.path):
        raise RegaliaError(f"{shown(file.path)} is not {row.name}: it starts with {file.data[:12]!r}. Export it again.")
    raise RegaliaError(f"{shown(file.path)} is in an unknown format. {_readable()}.")


def _readable() -> str:
    return f"Regalia reads {', '.join(registry.extensions())}"


def _picked(model: Model, patterns: tuple[str, ...]) -> Model:
    """The model with only the meshes that fit some pattern, if any is given."""
    names = {index: node.name for index, node in enumerate(model.nodes) if node.geometry}
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names.values()):
            raise RegaliaError(f"{model.name!r} has no mesh {pattern!r}. {suggest(pattern, names.values())}")
    return edit.without_meshes(
        model, {i for i, name in names.items() if patterns and not any(matches(name, p) for p in patterns)}
    )
