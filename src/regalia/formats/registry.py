"""Which reader or writer a file gets: by its content first, and by its extension second.

A format's code is imported when a file needs it, so that no command waits for all of them.
"""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from regalia.definition import Definition, Place
from regalia.errors import Missing, RegaliaError, shown
from regalia.formats import toml_text
from regalia.formats.files import Files, check_output, decode_text, locate, not_found, write_bytes
from regalia.formats.gltf import encode_glb, encode_gltf, read_gltf
from regalia.formats.images import read_image
from regalia.formats.options import Options, Value
from regalia.model import Image, Model

Content: TypeAlias = Model | Definition | Image

_TOML_KEY = re.compile(r"^\s*(base\s*=|\[\[\s*(attachment|component)\s*\]\])", re.MULTILINE)
_T3D = re.compile(r"\s*(;[^\n]*\s*)*begin\s+(map|polylist|staticmesh|actor|brush|level)\b", re.IGNORECASE)
_MODEL_ENCODERS = {".glb": encode_glb, ".gltf": encode_gltf}
DEFINITIONS = (".toml", ".cdf")
#: The extensions of all that can be read, by what messages call it.
FAMILIES = {
    "glTF": (".glb", ".gltf", ".vrm", ".vrma"),
    "a definition or a cuboid model": (".toml",),
    "BVH": (".bvh",),
    "a CryEngine file": (".cdf", ".chr", ".skin", ".cgf", ".cga", ".caf", ".i_caf", ".mtl"),
    "an Arma model": (".p3d",),
    "an Unreal file": (".upk", ".udk", ".t3d"),
    "a Blockbench or Bedrock model": (".bbmodel", ".json"),
}
_READABLE = f"Regalia reads {', '.join(suffix for suffixes in FAMILIES.values() for suffix in suffixes)}"


class Reader:
    """Opens the files of one load. A file is read once, however often it is named.

    A reference may end in `#name`, which picks one mesh of a package or one geometry of several.
    """

    def __init__(self, roots: Iterable[str | os.PathLike[str]] = (), options: Options | None = None) -> None:
        self.files, self._options = Files(roots), options or Options()
        self._loaded: dict[tuple[Path, str], Content] = {}

    @property
    def opened(self) -> tuple[Path, ...]:
        return tuple(self.files.opened)

    def read(
        self, reference: str | os.PathLike[str], place: Place | None = None, values: Mapping[str, Value] | None = None
    ) -> Model | Definition:
        """The model or definition that the user named, directly or at a place in a definition."""
        content = self.read_any(reference, place, values)
        if isinstance(content, Image):
            message = f"{os.fspath(reference)!r} is an image, not a model. {_READABLE}."
            raise place.error(message) if place else RegaliaError(message)
        return content

    def read_any(
        self, reference: str | os.PathLike[str], place: Place | None = None, values: Mapping[str, Value] | None = None
    ) -> Content:
        """As `read`, but the file may be an image too. `values` are a definition's, for controls and queries."""
        path, part = self._find(os.fspath(reference), place)
        options = dataclasses.replace(self._options, values={**(values or {}), **self._options.values})
        options = dataclasses.replace(options, meshes=(part,)) if part else options
        key = path.resolve(), repr(options)
        if key not in self._loaded:
            content = self._decode(path, self.files.read(path), options)
            self._loaded[key] = (
                dataclasses.replace(content, sources=self.opened) if isinstance(content, Model) else content
            )
        return self._loaded[key]

    def _find(self, reference: str, place: Place | None) -> tuple[Path, str]:
        folder, where = (place.folder, f"{place}: ") if place else (Path(), "")
        find = self.files.find if place else locate
        path, part = find(folder, reference), ""
        if path is None and "#" in reference[1:]:
            name, _, part = reference.rpartition("#")
            path = find(folder, name)
        if path is None:
            raise Missing(where + not_found(folder / reference.replace("\\", "/")))
        if place and place.is_foreign and folder not in self.files.roots:
            self.files.roots.append(folder)
        if place and place.is_foreign and not self.files.allows(path):
            raise Missing(f"{where}{shown(path)!r} is outside the asset roots. Allow its folder with --root.")
        self.files.admit(path)
        return path, part

    def _decode(self, path: Path, data: bytes, options: Options) -> Content:
        if not data:
            raise RegaliaError(f"{shown(path)} is empty. Export or download it again.")
        content = self._binary(path, data, options) or self._text(path, data, options) or read_image(data, path.stem)
        if content:
            return content
        if family := next((name for name, suffixes in FAMILIES.items() if path.suffix.lower() in suffixes), None):
            raise RegaliaError(f"{shown(path)} is not {family}: it starts with {data[:12]!r}. Export it again.")
        raise RegaliaError(f"{shown(path)} is in an unknown format. {_READABLE}.")

    def _binary(self, path: Path, data: bytes, options: Options) -> Model | None:
        if data.startswith(b"glTF"):
            return read_gltf(path, data, self.files)
        if data.startswith((b"CrCh", b"CryTek", b"#ivo")):
            from regalia.formats.cry.models import read_chunks

            return read_chunks(path, data, self.files)
        return None

    def _text(self, path: Path, data: bytes, options: Options) -> Model | Definition | None:
        head, suffix = decode_text(data[:65536]).lstrip(), path.suffix.lower()
        if head.startswith("{"):
            return read_gltf(path, data, self.files)
        if head.startswith(("<", "CryXmlB", "pbxml")):
            return self._xml(path, data)
        if head[:9].upper() == "HIERARCHY":
            from regalia.formats.bvh import read_bvh

            return read_bvh(path, data)
        if _TOML_KEY.search(head) or suffix == ".toml":
            document, source = toml_text.parse(path, data)
            if "component" not in document or "base" in document:
                return Definition.from_document(document, source)
            from regalia.formats.cuboids import read_cuboids

            return read_cuboids(document, source)
        return None

    def _xml(self, path: Path, data: bytes) -> Model | Definition:
        from regalia.formats.cry import markup, materials, read_cdf

        root = markup.parse(path, text := markup.as_text(path, data))
        if root.tag == "CharacterDefinition":
            return read_cdf.read_cdf(path, text, self.files)
        if root.tag == "Material":
            return materials.read_materials(path, root, self.files)
        raise RegaliaError(f"{shown(path)} is XML, but neither a CDF nor a material: its root is <{root.tag!s}>.")


def check_model_target(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that a model cannot be written to, before any work is spent on it."""
    check_output(path, inputs)
    if path.suffix.lower() not in _MODEL_ENCODERS:
        raise RegaliaError(f"{shown(path)}: a model is written as glTF. End the name with .glb or .gltf.")


def check_definition_target(path: Path, inputs: Iterable[Path] = ()) -> None:
    """The same for a definition."""
    check_output(path, inputs)
    if path.suffix.lower() not in DEFINITIONS:
        raise RegaliaError(f"{shown(path)}: a definition is written as TOML or CDF. End the name with .toml or .cdf.")


def write(content: Model | Definition, path: Path) -> None:
    """Write a model or a definition in the format that the path's extension names."""
    if isinstance(content, Model):
        check_model_target(path, content.sources)
        write_bytes(path, _MODEL_ENCODERS[path.suffix.lower()](content))
        return
    from regalia.formats import definition_toml
    from regalia.formats.cry import write_cdf

    check_definition_target(path)
    text = (
        write_cdf.dumps(content, path) if path.suffix.lower() == ".cdf" else definition_toml.dumps(content, path.parent)
    )
    write_bytes(path, text.encode(errors="replace"))
