"""The table of formats: one row says how a format is recognised, read and written.

To add a format, add a row to `FORMATS`. Messages, the editor's file browser and the checks of output names follow.
Readers and writers are named as "module:function", and imported only when a file needs them.
"""

import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from regalia.formats.input_file import InputFile

#: What a writer takes.
Kind: TypeAlias = Literal["model", "definition"]


@dataclass(frozen=True)
class Format:
    #: What messages call it, as in "the file is not ..." and "a model is written as ...".
    name: str
    #: In lower case. They choose the writer; a reader is chosen by content.
    extensions: tuple[str, ...]
    #: `(file: InputFile) -> Model | Definition | Image`.
    reader: str = ""
    #: The bytes that such a file can start with. Every row's are tried before any row's `recognise`.
    magic: tuple[bytes, ...] = ()
    #: Whether a file with no known magic is in this format. The first row that says so reads it.
    recognise: Callable[[InputFile], object] = lambda _: False
    #: For a model, `(model: Model, rig: Rig | None) -> bytes`; see `writing.write` for the rig.
    #: For a definition, `(definition: Definition, path: Path) -> str`.
    writer: str = ""
    writes: Kind = "model"
    #: Whether the reader uses `Options.values`. Other files are not read again when only those change.
    takes_values: bool = False
    #: Whether the reader itself applies `Options.meshes`. Otherwise they pick mesh nodes from its result.
    picks_meshes: bool = False
    #: Whether it holds a texture, and so cannot stand where a model is needed.
    is_image: bool = False


_TOML_KEY = re.compile(r"^\s*(base\s*=|\[\[\s*(attachment|component)\s*\]\])", re.MULTILINE)
_FBX_HEADER = re.compile(r"(;[^\r\n]*+\s*+)*+FBXHeaderExtension\s*:")
_T3D_BLOCK = re.compile(r"(;[^\n]*\n\s*)*begin\s+(map|polylist|staticmesh|actor|brush|level)\b", re.IGNORECASE)


def _is_blockbench(file: InputFile) -> bool:
    return "asset" not in file.json.values and "meta" in file.json.values


def _is_bedrock_geometry(file: InputFile) -> bool:
    keys = file.json.values.keys()
    return "asset" not in keys and any(key == "minecraft:geometry" or key.startswith("geometry.") for key in keys)


def _is_bedrock_animation(file: InputFile) -> bool:
    return "asset" not in file.json.values and isinstance(file.json.values.get("animations"), dict)


def _is_gltf(file: InputFile) -> bool:
    """Any JSON that no other row takes, so that glTF's reader can say what is missing from it."""
    return file.is_json and not (_is_blockbench(file) or _is_bedrock_geometry(file) or _is_bedrock_animation(file))


def _is_toml(file: InputFile) -> bool:
    """TOML has no signature, so this is the one test that falls back on the extension."""
    return not (file.is_json or file.is_xml) and (file.suffix == ".toml" or bool(_TOML_KEY.search(file.head)))


#: The first two bytes of a `.paa`: DXT1 to DXT5, and the four plain kinds. A tag or an empty palette follows them.
_PAA_KINDS = (*(bytes([number, 0xFF]) for number in range(1, 6)), b"\x44\x44", b"\x55\x15", b"\x80\x80", b"\x88\x88")
#: Pillow reads all other images, so only this one has a row. A file with a palette starts with a tag.
PAA = Format(
    "an Arma texture",
    (".paa", ".pac"),
    "regalia.formats.arma.paa:read_paa",
    magic=(b"GGAT", *(kind + following for kind in _PAA_KINDS for following in (b"GGAT", b"\0\0"))),
    is_image=True,
)

FORMATS: tuple[Format, ...] = (
    Format(
        "glTF",
        (".glb",),
        "regalia.formats.gltf.reader:read_glb",
        magic=(b"glTF",),
        writer="regalia.formats.gltf.writer:encode_glb",
    ),
    Format(
        "glTF",
        (".gltf",),
        "regalia.formats.gltf.reader:read_gltf",
        recognise=_is_gltf,
        writer="regalia.formats.gltf.writer:encode_gltf",
    ),
    # VRM is glTF with extensions, so the rows above read it.
    Format("VRM", (".vrm",), writer="regalia.formats.gltf.write_vrm:encode_vrm"),
    Format("glTF", (".vrma",)),
    Format(
        "FBX",
        (".fbx",),
        "regalia.formats.fbx.reader:read_fbx",
        magic=(b"Kaydara FBX Binary",),
        recognise=lambda file: _FBX_HEADER.match(file.head),
        writer="regalia.formats.fbx.writer:encode_fbx",
    ),
    Format(
        "BVH", (".bvh",), "regalia.formats.bvh:read_bvh", recognise=lambda file: file.head[:9].upper() == "HIERARCHY"
    ),
    Format(
        "an Unreal file",
        (".upk", ".udk"),
        "regalia.formats.unreal.static_mesh:read_package",
        magic=(b"\xc1\x83\x2a\x9e", b"\x9e\x2a\x83\xc1"),
        picks_meshes=True,
    ),
    Format(
        "an Unreal file",
        (".t3d",),
        "regalia.formats.unreal.t3d:read_t3d",
        recognise=lambda file: _T3D_BLOCK.match(file.head),
    ),
    # A definition, or a cuboid model.
    Format(
        "TOML",
        (".toml",),
        "regalia.formats.read_toml:read_toml",
        recognise=_is_toml,
        writer="regalia.formats.definition_toml:dumps",
        writes="definition",
        takes_values=True,
    ),
    Format(
        "CDF",
        (".cdf",),
        "regalia.formats.cry.read_xml:read_xml",
        magic=(b"CryXmlB", b"pbxml"),
        recognise=lambda file: file.is_xml,
        writer="regalia.formats.cry.write_cdf:dumps",
        writes="definition",
        picks_meshes=True,  # It has none to pick.
    ),
    # Materials are XML too, so the row above reads them.
    Format("a CryEngine file", (".mtl",)),
    Format(
        "a CryEngine file",
        (".chr", ".skin", ".cgf", ".cga", ".caf", ".i_caf"),
        "regalia.formats.cry.models:read_chunks",
        magic=(b"CrCh", b"CryTek", b"#ivo"),
    ),
    Format(
        "an Arma model", (".p3d",), "regalia.formats.arma.reader:read_p3d", magic=(b"MLOD", b"ODOL"), picks_meshes=True
    ),
    PAA,
    Format(
        "a Blockbench model",
        (".bbmodel",),
        "regalia.formats.cuboids.blockbench:read_blockbench",
        recognise=_is_blockbench,
        takes_values=True,
    ),
    Format(
        "a Bedrock model",
        (".json",),
        "regalia.formats.cuboids.bedrock:read_geometry",
        recognise=_is_bedrock_geometry,
        takes_values=True,
        picks_meshes=True,
    ),
    Format(
        "a Bedrock animation",
        (".json",),
        "regalia.formats.cuboids.bedrock:read_animations",
        recognise=_is_bedrock_animation,
        takes_values=True,
        picks_meshes=True,
    ),
)


def recognised(file: InputFile) -> Format | None:
    """The row that reads a file, going by its content."""
    by_magic = next((row for row in FORMATS if file.data.startswith(row.magic)), None)
    return by_magic or next((row for row in FORMATS if row.recognise(file)), None)


def named_by(path: Path) -> Format | None:
    """The first row that has a path's extension."""
    return next((row for row in FORMATS if path.suffix.lower() in row.extensions), None)


def extensions() -> list[str]:
    """Those of every format of models and definitions."""
    return list(dict.fromkeys(extension for row in FORMATS if not row.is_image for extension in row.extensions))


def writers(kind: Kind) -> dict[str, Format]:
    """The rows that write models, or definitions, by extension."""
    return {extension: row for row in FORMATS if row.writer and row.writes == kind for extension in row.extensions}


def imported(name: str) -> Callable[..., Any]:
    """The function that a row names as its reader or its writer."""
    function: Callable[..., Any] = pkgutil.resolve_name(name)
    return function
