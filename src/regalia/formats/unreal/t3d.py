"""A `.t3d` map, brush or static mesh to a `Model`."""

import re
from typing import NamedTuple

import numpy as np

from regalia.errors import RegaliaError, listing, shown, warn
from regalia.formats.encodings import file_text
from regalia.formats.files import Files
from regalia.formats.images import image_size, load_image
from regalia.formats.import_report import ImportReport
from regalia.formats.input_file import InputFile
from regalia.formats.meshes import make_level
from regalia.formats.options import Options
from regalia.formats.unreal import AXES
from regalia.formats.unreal.solids import Faces, combine, joined
from regalia.formats.unreal.t3d_text import Block, parse
from regalia.geometry.mapping import planar_uvs
from regalia.geometry.topology import first_equal, smooth_normals
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Geometry, Level, Material, Model, Node, Texture

#: Polygon flags of Unreal Engine 1 and 2.
_INVISIBLE, _MASKED, _TRANSLUCENT, _NOT_SOLID, _SEMISOLID, _TWO_SIDED, _UNLIT = 1, 2, 4, 8, 0x20, 0x100, 0x400000
#: Unreal Engine 3 divides texel coordinates by this, whatever the texture's size. For 1 and 2 it is the default.
_TEXELS = 128.0
_IMAGES = (".png", ".tga", ".bmp", ".dds", ".jpg")
_TO_GLTF = transforms.compose()
_TO_GLTF[:3, :3] = AXES


class _Brush(NamedTuple):
    name: str
    faces: Faces
    #: "add", "subtract", "builder", or "" for one that takes no part in combining, such as a door.
    operation: str
    flags: int


def read_t3d(file: InputFile) -> Model:
    path, text = file.path, file_text(file.path, file.data)
    top, report = parse(path, text), ImportReport(path)
    is_ue3 = bool(next(top.find("level"), None) or re.search(r"archetype=|flags=3584\b", text, re.IGNORECASE))
    scene = _Scene(file.files, report, file.options, is_ue3)
    for owner in list(top.find("actor", "brush")) or [top]:
        scene.add(owner)
    for mesh in top.find("staticmesh"):
        scene.add_static_mesh(mesh)
    nodes = scene.finished()
    if not nodes:
        raise RegaliaError(f"{shown(path)} holds no mesh: it has no polygon, and no static mesh that was found.")
    report.issue_warnings()
    return Model(tuple(nodes), name=path.stem)


def _actor_to_map(actor: Block) -> Floats:
    """From an actor's own coordinates to the map's, in Unreal's axes."""
    pitch, yaw, roll = actor.named("rotation", "pitch yaw roll") * 360 / 65536
    rotation = transforms.compose(rotation=transforms.from_euler([-roll, -pitch, yaw]))
    scale = actor.named("mainscale" if "mainscale" in actor.items else "scale", "x y z", 1)
    if actor.kind == "actor" and not next(actor.find("polygon"), None):
        scale = scale * actor.named("drawscale3d", "x y z", 1) * actor.named("drawscale", "x", 1)
    outer = transforms.compose(actor.named("location", "x y z"), scale=actor.named("postscale", "x y z", 1))
    return outer @ rotation @ transforms.compose(-actor.named("prepivot", "x y z") * scale, scale=scale)


def _integer(text: str) -> int:
    return int(text) if re.fullmatch(r"-?\d{1,12}", text) else 0


class _Scene:
    def __init__(self, files: Files, report: ImportReport, options: Options, is_ue3: bool) -> None:
        self._files, self._report, self._options, self._is_ue3 = files, report, options, is_ue3
        self._brushes: list[_Brush] = []
        self._nodes: list[Node] = []
        #: For each polygon: origin, U and V in the result's space, then pan and size; and its material's slot, or -1.
        self._mappings: list[Floats] = []
        self._slots: list[int] = []
        self._materials: dict[tuple[str, int], tuple[int, Material, Floats]] = {}
        self._guessed: dict[str, None] = {}

    def _material(self, texture: str, flags: int) -> tuple[int, Material, Floats]:
        """The material's slot, the material, and the size that texel coordinates are divided by."""
        key = texture.lower(), flags & (_MASKED | _TRANSLUCENT | _TWO_SIDED | _UNLIT)
        if key not in self._materials:
            names = dict.fromkeys([texture, texture.rpartition(".")[2]]) if texture else ()
            image = load_image(self._files, self._files.search([name + suffix for name in names for suffix in _IMAGES]))
            size = np.full(2, _TEXELS if self._is_ue3 else self._options.texture_size or _TEXELS)
            if image and not self._is_ue3:
                size = np.array(image_size(image), float)
            elif texture and not self._is_ue3 and not self._options.texture_size:
                self._guessed[texture] = None
            grey = 1.0 if image else 0.6
            material = Material(
                texture or "default",
                (grey, grey, grey, 0.5 if flags & _TRANSLUCENT else 1.0),
                0.0,
                alpha_mode="BLEND" if flags & _TRANSLUCENT else "MASK" if flags & _MASKED else "OPAQUE",
                double_sided=bool(flags & _TWO_SIDED),
                color_texture=Texture(image) if image else None,
                extensions={"KHR_materials_unlit": {}} if flags & _UNLIT and image else {},
            )
            self._materials[key] = len(self._materials), material, size
        return self._materials[key]

    def add(self, owner: Block) -> None:
        kind, name = owner.header.get("class", "Brush").lower(), owner.header.get("name", self._report.path.stem)
        matrix = _TO_GLTF @ _actor_to_map(owner)
        if not 1e-12 < abs(np.linalg.det(matrix)) < 1e18:
            self._report.left_out["actors that are scaled to nothing, or beyond reason"] += 1
            return
        self._report.left_out["the sheer of brushes"] += any(
            owner.named(key, "sheerrate")[0] for key in ("mainscale", "postscale")
        )
        self._add_placed_mesh(owner, name, matrix)
        polygons = [polygon for polygon in owner.find("polygon") if len(polygon.items.get("vertex", ())) > 2]
        if polygons and kind.endswith("volume") and not self._options.raw_brushes:
            self._report.left_out["volumes"] += 1
        elif polygons:
            old = dict(re.findall(r"(\w+)=(\d+)", owner.text("settings").lower()))
            flags = 0 if self._is_ue3 else _integer(old.get("polyflags", owner.text("polyflags")))
            operation = {"csg_add": "add", "csg_subtract": "subtract", "1": "add", "2": "subtract"}.get(
                old.get("csg", owner.text("csgoper").lower()), "builder" if kind == "brush" else ""
            )
            self._brushes.append(
                _Brush(name, joined([self._polygon(each, matrix, flags) for each in polygons]), operation, flags)
            )

    def _polygon(self, polygon: Block, matrix: Floats, flags: int) -> Faces:
        points, flags = (
            polygon.numbers("vertex", 3),
            0 if self._is_ue3 else flags | _integer(polygon.header.get("flags", "")),
        )
        slot, _, size = self._material(polygon.header.get("texture", ""), flags)
        origin = transforms.transform_points(
            matrix, polygon.named("origin", "x y z") if "origin" in polygon.items else points[0]
        )
        uv_axes = np.array([polygon.named(key, "x y z") for key in ("textureu", "texturev")]) @ np.linalg.inv(
            matrix[:3, :3]
        )
        self._mappings.append(np.concatenate([origin, *uv_axes, polygon.named("pan", "u v"), size]))
        is_hidden = bool(flags & _INVISIBLE) and not self._options.raw_brushes
        self._report.left_out["invisible polygons"] += is_hidden
        self._slots.append(-1 if is_hidden else slot)
        fan = np.array([(0, corner, corner + 1) for corner in range(1, len(points) - 1)])
        faces = Faces(transforms.transform_points(matrix, points)[fan], np.full(len(fan), len(self._slots) - 1))
        if not max(np.abs(faces.corners).max(), np.abs(self._mappings[-1]).max()) <= 1e8:
            raise RegaliaError(f"{shown(polygon.path)}:{polygon.line}: this polygon is absurdly large or far away.")
        return faces.flipped() if np.linalg.det(matrix) < 0 else faces

    def _add_placed_mesh(self, actor: Block, name: str, matrix: Floats) -> None:
        written = (re.search(r"'\"?([^'\"]+)", block.text("staticmesh")) for block in (actor, *actor.find("object")))
        if found := next(filter(None, written), None):
            package, _, mesh = found[1].partition(".")
            if path := self._files.search([f"{package}.upk", f"{package}.udk"]):
                self._nodes.append(Node(name, reference=f"{path.absolute()}#{mesh}").placed(matrix @ _TO_GLTF.T))
            else:
                self._report.miss("static mesh", found[1])

    def add_static_mesh(self, mesh: Block) -> None:
        """Triangles with finished UVs. They wind the other way, so the mirror puts them right."""
        triangles = [each for each in mesh.find("triangle") if len(each.items.get("vertex", ())) == 3]
        rows = np.concatenate([np.zeros((0, 6)), *(each.numbers("vertex", 6) for each in triangles)])
        positions, masks = (
            rows[:, 1:4] @ AXES.T,
            np.array([_integer(each.text("smoothingmask")) for each in triangles], int),
        )
        guessed = dict(self._guessed)
        slots = np.array([self._material(each.text("texture"), 0)[0] for each in triangles], int)
        self._guessed = guessed
        groups = first_equal(positions, np.where(masks, masks, -1 - np.arange(len(masks))).repeat(3))
        normals = smooth_normals(positions, np.arange(len(rows)).reshape(-1, 3), groups)
        self._add_node(
            mesh.header.get("name", "mesh"),
            {"POSITION": positions, "NORMAL": normals, "TEXCOORD_0": rows[:, 4:]},
            slots,
        )

    def _add_node(self, name: str, attributes: dict[str, Floats], slots: Ints) -> None:
        if level := make_level(attributes, None, slots):
            palette = [material for _, material, _ in self._materials.values()]
            geometry = Geometry(name, (Level(level.segments),))
            self._nodes.append(Node(name, geometry=geometry, materials=tuple(palette[slot] for slot in level.slots)))

    def _add_faces(self, name: str, faces: Faces) -> None:
        slots = np.array(self._slots, int)[faces.polygons]
        corners, polygons = faces.corners[slots >= 0], faces.polygons[slots >= 0]
        mappings = np.array([self._mappings[polygon] for polygon in polygons.tolist()]).reshape(-1, 1, 13)
        normals = (
            transforms.unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
            .round(5)
            .repeat(3, 0)
        )
        uvs = planar_uvs(corners, *np.split(mappings, [3, 6, 9, 11], axis=2)).reshape(-1, 2)
        self._add_node(
            name, {"POSITION": corners.reshape(-1, 3), "NORMAL": normals, "TEXCOORD_0": uvs}, slots[slots >= 0]
        )

    def finished(self) -> list[Node]:
        brushes, path = self._brushes, self._report.path
        # The editor's builder brush is no part of a map, but a file that holds nothing else is an exported brush.
        if not self._options.raw_brushes and (self._nodes or any(brush.operation != "builder" for brush in brushes)):
            brushes = [brush for brush in brushes if brush.operation != "builder"]
            # Nothing is subtracted from a semisolid brush, so those come last.
            operands = sorted(
                (b for b in brushes if b.operation and not b.flags & _NOT_SOLID), key=lambda b: b.flags & _SEMISOLID
            )
            brushes = [brush for brush in brushes if not brush.operation or brush.flags & _NOT_SOLID]
            if operands:
                faces, not_solid = combine(path, [(brush.faces, brush.operation == "subtract") for brush in operands])
                self._add_faces(path.stem, faces)
                brushes += [operands[number] for number in not_solid]
                if not_solid:
                    warn(
                        f"{shown(path)}: kept as they are, since they are not solids: "
                        f"{listing(operands[n].name for n in not_solid)}."
                    )
        for brush in brushes:
            self._add_faces(brush.name, brush.faces.flipped() if brush.operation == "subtract" else brush.faces)
        if self._guessed:
            warn(
                f"{shown(path)}: took the textures {listing(self._guessed, 4)} to be 128 texels wide, which scales "
                "their UVs. "
                "Put their images under --root, or give --texture-size."
            )
        return self._nodes
