"""The bones and shapes of Bedrock's `.geo.json`. Its X is the opposite of Blockbench's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regalia.errors import MAX_NESTING, suggest
from regalia.formats.cuboids import boxes
from regalia.formats.cuboids.bones import Bone, Bones, Faces, vector
from regalia.formats.cuboids.surfaces import Surface
from regalia.formats.json_text import Entry, JsonFile
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.names import matches

_POSITION_SIGNS, _ANGLE_SIGNS = np.array([-1, 1, 1]), np.array([-1, -1, 1])


class Geometry(NamedTuple):
    name: str
    #: The object that holds its texture's size.
    description: Entry
    bones: list[Entry]
    #: The name of the geometry that it adds to, in the formats before 1.12.
    parent: str = ""

    @property
    def has_texture_size(self) -> bool:
        own = self.description
        return all(f"texture_{side}" in own or f"texture{side}" in own for side in ("width", "height"))

    @property
    def texture_size(self) -> Floats:
        own = self.description
        return np.array([own.number(f"texture_{s}", own.number(f"texture{s}", 64)) for s in ("width", "height")])


def geometries(file: JsonFile) -> dict[str, Geometry]:
    found = {}
    for entry in file.children("minecraft:geometry"):
        name = entry.child("description").get("identifier", str, entry.location)
        description = Entry(
            file, {**entry.values, **entry.child("description").values}, f"{entry.location}.description"
        )
        found[name] = Geometry(name, description, entry.children("bones"))
    for key in file.values:
        if key.startswith("geometry."):
            name, _, parent = key.partition(":")
            found[name] = Geometry(name, file.child(key), file.child(key).children("bones"), parent)
    return found


def pick_geometry(file: JsonFile, picked: tuple[str, ...], elsewhere: Callable[[str], Geometry | None]) -> Geometry:
    """The first that fits a pattern, with all that it inherits. `elsewhere` finds a parent in another file."""
    if picked[1:]:
        raise file.error("a Bedrock file gives one geometry at a time. Pick only one.")
    own = geometries(file)
    names = [
        name for name in own if not picked or any(matches(n, picked[0]) for n in (name, name.removeprefix("geometry.")))
    ]
    if not names:
        raise file.error(f"it has no geometry {''.join(map(repr, picked[:1]))}. {suggest(''.join(picked[:1]), own)}")
    file.left_out["other geometries, which --mesh can pick"] += 0 if picked else len(names) - 1
    geometry, seen = own[names[0]], {names[0]}
    while geometry.parent:
        is_circle = geometry.parent in seen or len(seen) > MAX_NESTING
        if is_circle or not (parent := own.get(geometry.parent) or elsewhere(geometry.parent)):
            file.miss("inherited geometry", geometry.parent)
            break
        seen.add(geometry.parent)
        geometry = _inherited(geometry, parent)
    file.left_out["a cape"] += bool(geometry.description.values.get("cape"))
    file.left_out["the transforms with which an item is displayed"] += "item_display_transforms" in geometry.description
    return geometry


def _inherited(child: Geometry, parent: Geometry) -> Geometry:
    """Unless it is reset, a bone of both keeps the parent's cubes, as a sheep keeps its skin under its wool."""
    file, bones = child.description.document, dict[str, Entry]()
    for bone in (*parent.bones, *child.bones):
        values: dict[str, Any] = dict(bone.values)
        if earlier := bones.get(bone.name.lower()):
            kept = [] if bone.values.get("reset") else earlier.get("cubes", list, [])
            values = {**earlier.values, **values, "cubes": [*kept, *bone.get("cubes", list, [])]}
            values["reset"] = earlier.values.get("reset") or bone.values.get("reset")  # It holds against grandparents.
        bones[bone.name.lower()] = Entry(file, values, bone.location)
    description = Entry(file, {**parent.description.values, **child.description.values}, child.description.location)
    return Geometry(child.name, description, list(bones.values()), parent.parent)


def build_bones(file: JsonFile, entries: list[Entry], surface: Surface) -> Bones:
    bones, made = Bones(file.path.name.partition(".")[0], file.where), dict[Entry, Bone]()
    by_name = {entry.name.lower(): entry for entry in reversed(entries)}
    for entry in entries:
        lineage: dict[Entry, None] = {}
        above: Entry | None = entry
        while above and above not in made and above not in lineage:
            lineage[above], above = (
                None,
                by_name.get(above.get("parent", str, "").lower()) if "parent" in above else None,
            )
        parent = made.get(above) if above else None
        if parent is None and lineage and next(reversed(lineage)).values.get("parent"):
            file.repaired["bones whose parent is missing or below them, which became roots"] += 1
        for own in reversed(lineage):
            made[own] = parent = bones.add(
                own.name, parent, vector(own, "pivot") * _POSITION_SIGNS, vector(own, "rotation") * _ANGLE_SIGNS
            )
            _fill(bones, parent, own, surface)
    return bones


def _fill(bones: Bones, bone: Bone, entry: Entry, surface: Surface) -> None:
    locators, left_out = entry.child("locators"), entry.document.left_out
    left_out["the binding of bones to those of another model"] += "binding" in entry
    for name, written in locators.values.items():
        own = (
            locators.child(name)
            if isinstance(written, dict)
            else Entry(entry.document, {"offset": written}, locators.location)
        )
        left_out["`ignore_inherited_scale` of locators"] += bool(own.values.get("ignore_inherited_scale"))
        bones.add_locator(
            name.encode(errors="replace").decode(),
            bone,
            vector(own, "offset") * _POSITION_SIGNS,
            vector(own, "rotation") * _ANGLE_SIGNS,
        )
    if entry.values.get("neverRender"):
        return
    left_out["meshes that are made from a texture"] += len(entry.children("texture_meshes"))
    for cube in entry.children("cubes"):
        extent, inflate = vector(cube, "size"), min(max(cube.number("inflate", entry.number("inflate", 0)), -1e6), 1e6)
        low = vector(cube, "origin") * _POSITION_SIGNS - extent * [1, 0, 0]
        pivot = vector(cube, "pivot") * _POSITION_SIGNS if "pivot" in cube else low + extent / 2
        angles = vector(cube, "rotation")
        if "bind_pose_rotation" in entry:  # It rotates the bone's own cubes, and not its children.
            pivot, angles = bone.pivot, vector(entry, "bind_pose_rotation")
        is_mirrored = bool(cube.values.get("mirror", entry.values.get("mirror")))
        faces = {name: (surface, uvs) for name, uvs in _cube_uvs(cube, extent, is_mirrored).items()}
        bones.add_cube(bone, low - inflate, low + extent + inflate, pivot, angles * _ANGLE_SIGNS, faces)
    _add_polygons(bones, bone, entry.child("poly_mesh"), surface)


def _cube_uvs(cube: Entry, extent: Floats, is_mirrored: bool) -> dict[str, Floats]:
    if not isinstance(cube.values.get("uv"), dict):
        rectangles = boxes.unfolded(np.floor(extent + 1e-7), vector(cube, "uv", (0, 0)).tolist(), mirrored=is_mirrored)
        return dict(zip(boxes.FACES, map(boxes.corner_uvs, rectangles), strict=True))
    uvs = {}
    for name, normal in zip(boxes.FACES, boxes.NORMALS, strict=True):
        if (face := cube.child("uv").child(name)).values:
            instance = face.values.get("material_instance")
            cube.document.left_out["the material instances of faces"] += instance not in (None, "*")
            own = extent[[2 if normal[0] else 0, 2 if normal[1] else 1]].tolist()
            ends = [start := vector(face, "uv", (0, 0)), start + vector(face, "uv_size", own)]
            uvs[name] = boxes.corner_uvs(
                np.concatenate(ends[::-1] if normal[1] else ends), face.number("uv_rotation", 0)
            )
    return uvs


def _face_outwards(normals: Floats, points: Floats) -> bool:
    """Whether normals (faces, corners, 3) agree with their faces on the whole. Some files have them in other axes."""
    areas = np.cross(points[:, 2] - points[:, 0], points[:, -1] - points[:, 1])
    return bool(transforms.dot(transforms.unit(normals.sum(1)), areas).sum() >= 0.6 * transforms.length(areas).sum())


def _add_polygons(bones: Bones, bone: Bone, mesh: Entry, surface: Surface) -> None:
    try:
        positions, normals, uvs = (
            np.array(mesh.get(key, list, []), float).reshape(-1, width)
            for key, width in (("positions", 3), ("normals", 3), ("uvs", 2))
        )
        if not all((np.abs(each) < 1e6).all() for each in (positions, normals, uvs)):
            raise ValueError
        written = mesh.values.get("polys", [])
        if isinstance(written, str):
            written = np.arange(len(positions)).repeat(3).reshape(-1, 4 if written == "quad_list" else 3, 3).tolist()
        for sides in sorted({len(polygon) for polygon in written} - {0, 1, 2}):
            corners = np.array([polygon for polygon in written if len(polygon) == sides], int).reshape(-1, sides, 3)
            texels = uvs[corners[..., 2]] * (surface.size if mesh.values.get("normalized_uvs") else 1)
            own = normals[corners[..., 1]] * _POSITION_SIGNS if len(normals) else None
            points = positions[corners[..., 0]] * _POSITION_SIGNS
            if own is not None and not _face_outwards(own, points):
                mesh.document.repaired["faces whose normals point elsewhere, which became flat"] += len(points)
                own = None
            bones.add_faces(bone, surface, Faces(points, texels * [1, -1] + [0, surface.size[1]], own))
    except (ValueError, TypeError, IndexError, OverflowError):
        raise mesh.error(
            "its `polys` must be lists of [position, normal, uv], into lists of numbers. Export it again."
        ) from None
