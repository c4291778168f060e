"""The container that `.chr`, `.skin`, `.cgf` and `.caf` files share."""

import itertools
from pathlib import Path
from typing import NamedTuple

from regalia.errors import RegaliaError, shown
from regalia.formats.binary import Cursor

MESH, NODE, CONTROLLER, TIMING, MATERIAL = 0x1000, 0x100B, 0x100D, 0x100E, 0x1014
STREAM, SUBSETS, BONES, MOTION = 0x1016, 0x1017, 0x2000, 0x3002
MORPHS = (0x1011, 0x2002)

_KNOWN = {
    MESH: ("mesh", (0x800, 0x801)),
    NODE: ("node", (0x823, 0x824)),
    CONTROLLER: ("controller", (0x832, 0x833)),
    TIMING: ("timing", (0x919,)),
    MATERIAL: ("material name", (0x800, 0x802)),
    STREAM: ("stream", (0x800,)),
    SUBSETS: ("subsets", (0x800,)),
    BONES: ("bones", (0x800,)),
    MOTION: ("motion parameters", (0x925,)),
}
_OLD_FAMILIES = {0xCCCC: 0x1000, 0xACDC: 0x2000, 0xAAFC: 0x3000}


class Chunk(NamedTuple):
    kind: int
    version: int
    body: Cursor

    @property
    def is_known(self) -> bool:
        return self.version in _KNOWN.get(self.kind, ("", ()))[1]

    def open(self) -> Cursor:
        """A cursor at the start of the body, if its version is one that can be read."""
        if not self.is_known:
            noun, versions = _KNOWN[self.kind]
            raise self.body.error(
                f"this {noun} chunk has version {self.version:#x}, and Regalia reads only "
                f"{' and '.join(map(hex, versions))}. Compile the file with another version of the engine's tools."
            )
        return self.body.at(0)


class Chunks:
    """A file's chunks, by id."""

    def __init__(self, path: Path, data: bytes) -> None:
        if data.startswith(b"#ivo"):
            raise RegaliaError(f"{shown(path)} is a Star Citizen #ivo file, which Regalia does not read.")
        self._file = file = Cursor(path, data)
        self.by_id: dict[int, Chunk] = {}
        version = file.at(4 if data.startswith(b"CrCh") else 12).integer()
        if version not in ((0x746,) if data.startswith(b"CrCh") else (0x744, 0x745)):
            raise file.error(f"the container has version {version:#x}; Regalia reads 0x744 to 0x746, little-endian.")
        if version == 0x746:
            count, table = file.unpack("II")
            for kind, own, number, size, start in file.at(table).array("<u2,<u2,<u4,<u4,<u4", count).tolist():
                self.by_id[number] = Chunk(kind, own, file.part(start, size, f"chunk {number}"))
        else:
            self._read_old(5 if version == 0x745 else 4)

    def _read_old(self, width: int) -> None:
        file = self._file
        table = file.integer()
        entries = file.array(f"{width}<u4", file.at(table).count(4 * width)).tolist()
        starts = sorted({table, file.end, *(entry[2] for entry in entries)})
        ends = dict(itertools.pairwise(starts))
        for kind, version, start, number, *size in entries:
            body = file.part(start, size[0] if size else ends.get(start, start) - start, f"chunk {number}")
            if body.left >= 16 and body.unpack("II") == (kind, version):  # Most chunks repeat their entry.
                body = file.part(start + 16, body.end - start - 16, body.what)
            self.by_id[number] = Chunk(_OLD_FAMILIES.get(kind >> 16, 0) | kind & 0xFF, version, body)

    def of_kind(self, kind: int) -> dict[int, Chunk]:
        return {number: chunk for number, chunk in self.by_id.items() if chunk.kind == kind}

    def open(self, number: int, kind: int, owner: Cursor) -> Cursor:
        """The chunk that another refers to."""
        if number not in self.by_id or self.by_id[number].kind != kind:
            raise owner.damaged(f"{owner.what} refers to the {_KNOWN[kind][0]} chunk {number}, and there is none")
        return self.by_id[number].open()
