"""Blockbench's `.bbmodel`, from version 3 to 5."""

import re
from typing import Any, NamedTuple

import numpy as np

from regalia.formats.cuboids import boxes
from regalia.formats.cuboids.animator import Animator, FirstModel
from regalia.formats.cuboids.blockbench_animations import read_clips, read_placeholders
from regalia.formats.cuboids.blockbench_meshes import Armature, mesh_faces
from regalia.formats.cuboids.blockbench_textures import Textures
from regalia.formats.cuboids.bones import Bone, Bones, Faces, vector
from regalia.formats.cuboids.surfaces import Surface
from regalia.formats.files import Files
from regalia.formats.input_file import InputFile
from regalia.formats.json_text import Entry, JsonFile
from regalia.maths.arrays import Floats
from regalia.model import Model

#: Blockbench's own kinds of project, and GeckoLib's two. Any other comes from a plugin, with rules of its own.
_KINDS = (
    *("free", "java_block", "bedrock", "bedrock_block", "bedrock_old", "modded_entity", "optifine_entity"),
    *("optifine_part", "skin", "image", "geckolib_model", "animated_entity_model"),
)
#: The keys of a project, and of a group or an element, that are not honoured, with what a warning calls them.
_LOST_OF_PROJECTS = {
    "animation_controllers": "animation controllers",
    "display": "the transforms with which an item is displayed",
    "skin_model": "the body of a skin, which Blockbench has built in; convert the project to a generic model",
}
_LOST_OF_ELEMENTS = {
    "bedrock_binding": "the binding of bones to those of another model",
    "ignore_inherited_scale": "`ignore_inherited_scale` of locators",
    "ik_target": "inverse kinematics, which Blockbench can bake into keys",
    "light_emission": "the light emission of cubes",
}


def read_blockbench(source: InputFile) -> Model:
    file = source.json
    project, placeholders = _Project(file, source.files), read_placeholders(file)
    animator = Animator(file, project.bones, source.options.values, placeholders)
    clips = read_clips(file, animator, project.bones, project.by_uuid, has_old_signs=project.version < (5,))
    model = project.bones.model(clips, animator.finish())
    file.issue_warnings()
    source.state(FirstModel).offer(project.bones, placeholders)
    return model


class _Place(NamedTuple):
    """What an item of the outliner takes from those above it."""

    bone: Bone | None = None
    #: Below one, positions count from the parent. Elsewhere they count from the model's origin.
    armature: Armature | None = None
    #: The texture of a group, in the kinds of project whose groups have one.
    surface: Surface | None = None
    is_exported: bool = True


class _Project:
    def __init__(self, file: JsonFile, files: Files) -> None:
        self._file, self._meta, self._textures = file, file.child("meta"), Textures(file, files)
        written = self._meta.values.get("format_version") or self._meta.values.get("format") or "3.0"
        self.version = tuple(map(int, re.findall(r"[0-9]{1,6}", str(written))))
        self.bones, self.by_uuid = Bones(file.path.stem, file.where), dict[str, Bone]()
        self._kind = self._meta.values.get("model_format")
        if self._kind and self._kind not in _KINDS:
            file.left_out[f"whatever a plugin adds to projects of the kind {self._kind!r:.40}"] += 1
        for key, what in _LOST_OF_PROJECTS.items():
            file.left_out[what] += len(own) if isinstance(own := file.values.get(key), list | dict) else bool(own)
        # A mesh may come before the bones that move it, so elements wait until every bone is there.
        for element, place in self._add_bones():
            if place.is_exported and element.values.get("export") is not False:
                self._add_element(element, place)

    def _add_bones(self) -> list[tuple[Entry, _Place]]:
        """Go through the outliner. The result is every element that is no bone, with its place."""
        file, leaves = self._file, list[tuple[Entry, _Place]]()
        listed = file.children("elements" if "elements" in file else "cubes")
        elements = {entry.get("uuid", str, entry.location): entry for entry in listed}
        details = {entry.get("uuid", str, ""): entry.values for entry in file.children("groups")}
        pending: list[tuple[Any, _Place]] = [(item, _Place()) for item in reversed(file.get("outliner", list, []))]
        while pending:
            item, place = pending.pop()
            is_branch = isinstance(item, dict)
            uuid, children = str(item.get("uuid") if is_branch else item), []
            if is_branch:
                children = Entry(file, item, "outliner").get("children", list, [])
            if element := elements.pop(uuid, None):
                if element.values.get("type") in ("armature", "armature_bone"):
                    place = self._add_bone(uuid, element, place)
                else:
                    leaves.append((element, place))
            elif is_branch or uuid in details:
                group = Entry(file, {**details.get(uuid, {}), **(item if is_branch else {})}, "outliner")
                place = self._add_bone(uuid, group, place)
            pending += [(child, place) for child in reversed(children)]
        return [*leaves, *((element, _Place()) for element in elements.values())]

    def _add_bone(self, uuid: str, entry: Entry, place: _Place) -> _Place:
        """Add a group, an armature or one of its bones. The result is the place of its children."""
        if not place.is_exported or entry.values.get("export") is False:
            return _Place(is_exported=False)
        self._count_losses(entry)
        kind, armature = entry.values.get("type"), place.armature
        pivot, angles = vector(entry, "origin"), vector(entry, "rotation") * [1, 1, -1 if self.version < (3, 2) else 1]
        if place.bone and (armature or kind == "armature"):
            pivot = pivot + place.bone.pivot
        self.by_uuid[uuid] = bone = self.bones.add(entry.name or str(kind or "group"), place.bone, pivot, angles)
        if kind == "armature":
            armature = Armature(bone)
        elif armature:
            armature.members.append((bone, entry))
        surface = self._textures.named_by(entry) if self._kind == "optifine_entity" else None
        return _Place(bone, armature, surface or place.surface)

    def _count_losses(self, entry: Entry) -> None:
        for key, what in _LOST_OF_ELEMENTS.items():
            self._file.left_out[what] += bool(entry.values.get(key))

    def _add_element(self, element: Entry, place: _Place) -> None:
        kind, left_out = element.get("type", str, "cube"), self._file.left_out
        self._count_losses(element)
        if kind in ("cube", "mesh", "billboard"):
            is_hidden, order = element.values.get("visibility") is False, element.values.get("render_order")
            left_out["the hiding of elements, which are drawn unless `export` is off"] += is_hidden
            left_out["the render order of elements"] += order not in (None, "default")
        if kind == "cube":
            self._add_cube(element, place)
        elif kind == "mesh":
            for surface, faces in mesh_faces(element, lambda f: self._textures.of(f, place.surface), place.armature):
                self.bones.add_faces(place.bone, surface, faces)
        elif kind == "billboard":
            self._add_billboard(element, place)
        elif kind == "locator":
            position = vector(element, "position" if "position" in element else "from")
            position += place.bone.pivot if place.bone and place.armature else 0
            self.bones.add_locator(element.name, place.bone, position, vector(element, "rotation"))
        else:
            left_out[f"elements of the type {kind!r}"] += 1

    def _add_cube(self, cube: Entry, place: _Place) -> None:
        low, high, inflate = vector(cube, "from"), vector(cube, "to"), min(max(cube.number("inflate", 0), -1e6), 1e6)
        is_boxed = bool(cube.values.get("box_uv", self._meta.values.get("box_uv")))
        is_unshaded = cube.values.get("shade") is False
        is_mirrored = bool(cube.values.get("mirror_uv")) or (self.version < (4, 5) and is_unshaded)
        self._file.left_out["the flat light of cubes with `shade` off"] += is_unshaded and self._kind == "java_block"
        unfolded = boxes.unfolded(
            np.floor(high - low + 1e-7), vector(cube, "uv_offset", (0, 0)).tolist(), mirrored=is_mirrored
        )
        faces = {}
        for name, rectangle in zip(boxes.FACES, unfolded, strict=True):
            face = cube.child("faces").child(name)
            if (is_boxed or face.values) and (surface := self._textures.of(face, place.surface)):
                faces[name] = surface, boxes.corner_uvs(rectangle) if is_boxed else _face_uvs(face)
        pivot, angles = vector(cube, "origin"), vector(cube, "rotation")
        growth = ((high - low) / 2 + inflate) * (vector(cube, "stretch", (1, 1, 1)) - 1) + inflate
        low, high = low - growth, high + growth
        if cube.values.get("rescale"):  # It grows across each axis of rotation, to span its block as it did unturned.
            factors = 1 / np.cos(np.radians((angles + 45) % 90 - 45))
            low, high = ((corner - pivot) * factors.prod() / factors + pivot for corner in (low, high))
        self.bones.add_cube(place.bone, low, high, pivot, angles, faces)

    def _add_billboard(self, billboard: Entry, place: _Place) -> None:
        face = billboard.child("faces").child("front")
        if surface := self._textures.of(face, place.surface):
            self._file.left_out["the turning of billboards to the camera"] += 1
            half = np.append(vector(billboard, "size", (2, 2)) / 2, 0)
            middle = vector(billboard, "position") + np.append(vector(billboard, "offset", (0, 0)), 0)
            corners = boxes.box_corners(middle - half, middle + half)[boxes.FACES.index("south")]
            self.bones.add_faces(place.bone, surface, Faces(corners[None], _face_uvs(face)[None]))


def _face_uvs(face: Entry) -> Floats:
    return boxes.corner_uvs(vector(face, "uv", (0, 0, 0, 0)), face.number("rotation", 0))
