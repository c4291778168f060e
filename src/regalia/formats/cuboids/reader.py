"""A cuboid model to a `Model`: each component is a joint, and all shapes form one skinned mesh."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from regalia.definition import Place, Source
from regalia.definition.kinds import Color, Table
from regalia.errors import MAX_JOINTS, suggest
from regalia.formats.cuboids import shapes
from regalia.formats.cuboids.keyframes import compile_clip
from regalia.formats.cuboids.tables import Component, CuboidModel, Paint, Sheet
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Geometry, Level, Material, Model, Node, Segment, Skin
from regalia.model.materials import linear_color
from regalia.model.meshes import tidy_influences


def read_cuboids(document: Mapping[str, Any], source: Source) -> Model:
    """The model that a parsed TOML document describes."""
    place = Place(source)
    written: CuboidModel = Table(CuboidModel).read(document, place)
    parts = _Parts(written)
    for index, component in enumerate(written.components):
        parts.add_component(component, place / "component" / index)
    for index, sheet in enumerate(written.sheets):
        parts.add_sheet(sheet, place / "sheet" / index)
    clips = tuple(
        compile_clip(keyframes, place / "clip" / index, parts.nodes, parts.indices, written.unit)
        for index, keyframes in enumerate(written.clips)
    )
    return Model(parts.with_mesh(source.path.stem, animated=bool(clips)), clips, source.path.stem)


class _Parts:
    def __init__(self, written: CuboidModel) -> None:
        self._written = written
        self.nodes: list[Node] = []
        self.indices: dict[str, int] = {}
        self._world: list[Floats] = []
        #: By colour, and by whether both sides are drawn.
        self._patches: dict[tuple[str, bool], list[shapes.Patch]] = {}

    def _parent(self, name: str | None, place: Place) -> int:
        if name is not None and name not in self.indices:
            raise (place / "parent").error(f"no component above is named {name!r}. {suggest(name, self.indices)}")
        return -1 if name is None else self.indices[name]

    def _add_joint(self, name: str, parent: int, translation: Floats, rotation: Floats, place: Place) -> int:
        if name in self.indices:
            raise (place / "name").error(f"the name {name!r} is taken. Give each component its own.")
        if len(self.nodes) >= MAX_JOINTS:
            raise place.error("the model is over the limit of 65,535 joints.")
        local = transforms.compose(translation, rotation)
        self.indices[name] = len(self.nodes)
        self.nodes.append(Node(name, parent, tuple(translation.tolist()), tuple(rotation.tolist())))
        self._world.append(local if parent < 0 else self._world[parent] @ local)
        return self.indices[name]

    def _paint(self, color: str, place: Place, patch: shapes.Patch, two_sided: bool = False) -> None:
        if color.startswith("#"):
            Color().read(color, place)
        elif color not in self._written.colors:
            raise place.error(f"there is no colour {color!r}. {suggest(color, self._written.colors)}")
        self._patches.setdefault((color, two_sided), []).append(patch)

    def add_component(self, component: Component, place: Place) -> None:
        unit = self._written.unit
        offset, rotation = np.multiply(component.offset, unit), transforms.from_written(component.rotation)
        joint = self._add_joint(component.name, self._parent(component.parent, place), offset, rotation, place)
        for index, box in enumerate(component.cuboids):
            patch = shapes.cuboid(np.multiply(box.low, unit), np.multiply(box.high, unit), self._world[joint], joint)
            self._paint(box.color, place / "cuboids" / index / "color", patch)

    def add_sheet(self, sheet: Sheet, place: Place) -> None:
        parent = self._parent(sheet.parent, place)
        top, bottom = np.multiply(sheet.top, self._written.unit), np.multiply(sheet.bottom, self._written.unit)
        rotations = transforms.from_matrix(shapes.sheet_frames(top, bottom, sheet.closed))
        steps = transforms.length(bottom - top)[:, None] * [1 / sheet.rows, 0, 0]
        joints, unturned = np.zeros((sheet.rows, len(top)), int), np.array(transforms.IDENTITY)
        for y, x in np.ndindex(joints.shape):
            name = f"{sheet.name}_x{x:02}_y{y + 1:02}"
            if y:
                joints[y, x] = self._add_joint(name, int(joints[y - 1, x]), steps[x], unturned, place)
            else:
                joints[y, x] = self._add_joint(name, parent, top[x], rotations[x], place)
        top, bottom = (transforms.transform_points(self._world[parent], edge) for edge in (top, bottom))
        edge = sheet.rows - shapes.HEM if sheet.hem else sheet.rows
        depths = np.append(np.arange(0, edge, 0.5), edge)
        self._paint(sheet.color, place / "color", shapes.sheet(top, bottom, joints, sheet.closed, depths), True)
        if sheet.hem:
            depths = np.array([edge, sheet.rows])
            self._paint(sheet.hem, place / "hem", shapes.sheet(top, bottom, joints, sheet.closed, depths), True)

    def _material(self, color: str, two_sided: bool) -> Material:
        paint = self._written.colors.get(color, color)
        paint = Paint(color=paint) if isinstance(paint, str) else paint
        rgba = linear_color(paint.color)
        alpha_mode = "OPAQUE" if rgba[3] == 1 else "BLEND"
        return Material(color, rgba, paint.metallic, paint.roughness, alpha_mode=alpha_mode, double_sided=two_sided)

    def with_mesh(self, name: str, animated: bool) -> tuple[Node, ...]:
        """The joints and one mesh node. A model of one still component is a plain mesh, with no skin."""
        if not self._patches:
            return tuple(self.nodes)
        segments = tuple(_joined(patches) for patches in self._patches.values())
        materials = tuple(self._material(*key) for key in self._patches)
        inverse_binds = np.linalg.inv(self._world)
        if len(self.nodes) == 1 and not animated:
            segments = tuple(dataclasses.replace(segment, joints=None, weights=None) for segment in segments)
            return (Node(self.nodes[0].name, geometry=Geometry(name, (Level(segments),)), materials=materials),)
        skin = Skin(tuple(range(len(self.nodes))), inverse_binds.astype(np.float32))
        node_name = f"{name}_mesh" if name in self.indices else name
        return *self.nodes, Node(node_name, geometry=Geometry(name, (Level(segments),)), materials=materials, skin=skin)


def _joined(patches: list[shapes.Patch]) -> Segment:
    firsts = np.cumsum([0] + [len(patch.positions) for patch in patches])
    moved = [patch._replace(triangles=patch.triangles + first) for patch, first in zip(patches, firsts, strict=False)]
    whole = shapes.Patch(*map(np.concatenate, zip(*moved, strict=True)))
    attributes = {"POSITION": whole.positions.astype(np.float32), "NORMAL": whole.normals.astype(np.float32)}
    return Segment(attributes, whole.triangles.astype(np.uint32), *tidy_influences(whole.joints, whole.weights))
