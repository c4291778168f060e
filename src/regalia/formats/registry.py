"""Which reader or writer a file gets: by its content first, and by its extension second."""

import dataclasses
import os
import re
from collections.abc import Iterable
from pathlib import Path

from regalia.definition import Definition, Place
from regalia.errors import RegaliaError, shown
from regalia.formats import toml_text
from regalia.formats.bvh import read_bvh
from regalia.formats.cuboids import read_cuboids
from regalia.formats.files import Files, check_output, decode_text, locate, not_found, write_bytes
from regalia.formats.gltf import encode_glb, encode_gltf, read_gltf
from regalia.formats.images import read_image
from regalia.model import Image, Model

_TOML_KEY = re.compile(r"^\s*(base\s*=|\[\[\s*(attachment|component)\s*\]\])", re.MULTILINE)
_MODEL_ENCODERS = {".glb": encode_glb, ".gltf": encode_gltf}
_READABLE = "Regalia reads glTF (.glb, .gltf), and its own definitions and cuboid models (.toml)"


class Reader:
    """Opens the files of one load. A file is read once, however often it is named."""

    def __init__(self, roots: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._files = Files(roots)
        self._loaded: dict[Path, Model | Definition | Image] = {}

    @property
    def opened(self) -> tuple[Path, ...]:
        return tuple(self._files.opened)

    def read(self, reference: str | os.PathLike[str], place: Place | None = None) -> Model | Definition:
        """The model or definition that the user named, directly or at a place in a definition."""
        content = self.read_any(reference, place)
        if isinstance(content, Image):
            message = f"{os.fspath(reference)!r} is an image, not a model. {_READABLE}."
            raise place.error(message) if place else RegaliaError(message)
        return content

    def read_any(self, reference: str | os.PathLike[str], place: Place | None = None) -> Model | Definition | Image:
        """As `read`, but the file may be an image too."""
        reference, folder = os.fspath(reference), place.folder if place else Path()
        path = self._files.find(folder, reference) if place else locate(folder, reference)
        if path is None:
            message = not_found(folder / reference.replace("\\", "/"))
            raise place.error(message) if place else RegaliaError(message)
        if path.resolve() not in self._loaded:
            self._files.admit(path)
            content = self._decode(path, self._files.read(path))
            if isinstance(content, Model):
                content = dataclasses.replace(content, sources=self.opened)
            self._loaded[path.resolve()] = content
        return self._loaded[path.resolve()]

    def _decode(self, path: Path, data: bytes) -> Model | Definition | Image:
        if not data:
            raise RegaliaError(f"{shown(path)} is empty. Export or download it again.")
        head, suffix = decode_text(data[:65536]), path.suffix.lower()
        if data.startswith(b"glTF") or head.lstrip().startswith("{"):
            return read_gltf(path, data, self._files)
        if head.lstrip().upper().startswith("HIERARCHY") or suffix == ".bvh":
            return read_bvh(path, data)
        if _TOML_KEY.search(head) or suffix == ".toml":
            document, source = toml_text.parse(path, data)
            if "component" in document and "base" not in document:
                return read_cuboids(document, source)
            return Definition.from_document(document, source)
        if image := read_image(data, path.stem):
            return image
        if suffix in _MODEL_ENCODERS:
            raise RegaliaError(f"{shown(path)} is not glTF: it starts with {data[:12]!r}. Export it again.")
        raise RegaliaError(f"{shown(path)} is in an unknown format. {_READABLE}.")


def check_model_target(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that a model cannot be written to, before any work is spent on it."""
    check_output(path, inputs)
    if path.suffix.lower() not in _MODEL_ENCODERS:
        raise RegaliaError(f"{shown(path)}: a model is written as glTF. End the name with .glb or .gltf.")


def check_definition_target(path: Path, inputs: Iterable[Path] = ()) -> None:
    """The same for a definition."""
    check_output(path, inputs)
    if path.suffix.lower() != ".toml":
        raise RegaliaError(f"{shown(path)}: a definition is written as TOML. End the name with .toml.")


def write(content: Model | Definition, path: Path) -> None:
    """Write a model or a definition in the format that the path's extension names."""
    if isinstance(content, Model):
        check_model_target(path, content.sources)
        write_bytes(path, _MODEL_ENCODERS[path.suffix.lower()](content))
        return
    from regalia.formats import definition_toml  # tomlkit is slow to import, and only saving needs it.

    check_definition_target(path)
    write_bytes(path, definition_toml.dumps(content, path.parent).encode())
