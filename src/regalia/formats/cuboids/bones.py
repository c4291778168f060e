"""What Blockbench's and Bedrock's models have in common, in Blockbench's space: facing -Z, 16 units to the metre.

Every pivot and corner is in the model's space, as if no bone were rotated.
"""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from regalia.formats.cuboids import boxes
from regalia.formats.cuboids.model_builder import ModelBuilder, polygons
from regalia.formats.cuboids.surfaces import Surface
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Clip, Model, Node

UNIT = 1 / 16


@dataclasses.dataclass(frozen=True, eq=False)
class Bone:
    node: int
    pivot: Floats
    angles: Floats
    parent: "Bone | None" = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class Faces:
    """Polygons with equally many corners. Each array starts with the axes (faces, corners)."""

    corners: Floats
    #: In the units of a `Surface`'s size.
    uvs: Floats
    #: None for flat faces.
    normals: Floats | None = None
    #: The nodes that move each corner, and their weights; None if the faces' bone alone does.
    joints: Ints | None = None
    weights: Floats | None = None

    def picked(self, chosen: Bools) -> "Faces":
        return Faces(**{name: each[chosen] for name, each in vars(self).items() if each is not None})


def vector(entry: Entry, key: str, default: Sequence[float] = (0, 0, 0)) -> Floats:
    """A list of numbers, none beyond a million."""
    if np.abs(values := np.array(entry.numbers(key, default))).max(initial=0) > 1e6:
        raise entry.invalid(key, "within a million")
    return values


class Bones:
    """A model under construction, to which bones, locators and faces are added."""

    def __init__(self, name: str, where: str) -> None:
        self._name, self._builder = name, ModelBuilder(name, where)
        #: The first bone of each name, in lower case.
        self.by_name: dict[str, Bone] = {}
        self._root: Bone | None = None
        self._sockets: set[str] = set()

    def _node(self, name: str, parent: Bone | None, pivot: Floats, angles: Floats) -> Node:
        offset = (pivot - parent.pivot if parent else pivot) * UNIT
        return Node(
            name, parent.node if parent else -1, tuple(offset.tolist()), tuple(transforms.from_euler(angles).tolist())
        )

    def add(self, name: str, parent: Bone | None, pivot: Floats, angles: Floats) -> Bone:
        bone = Bone(self._builder.add_node(self._node(name, parent, pivot, angles)), pivot, angles, parent)
        self.by_name.setdefault(name.lower(), bone)
        return bone

    def _or_root(self, bone: Bone | None) -> Bone:
        """The bone; or for an element outside every bone, a root at the origin that is made on first use."""
        if bone is None and self._root is None:
            self._root = self.add(f"{self._name}_root", None, np.zeros(3), np.zeros(3))
        return bone or self._or_root(self._root)

    def add_locator(self, name: str, bone: Bone | None, position: Floats, angles: Floats) -> None:
        name = name or "locator"
        while name in self._sockets:
            name += "_"
        self._sockets.add(name)
        label = f"{name}_socket" if name.lower() in self.by_name else name
        self._builder.add_node(
            dataclasses.replace(self._node(label, self._or_root(bone), position, angles), socket=name)
        )

    def add_faces(self, bone: Bone | None, surface: Surface, faces: Faces) -> None:
        bone = self._or_root(bone)
        world, is_translucent = self._builder.world[bone.node], surface.is_translucent(faces.uvs / surface.size)
        for material, chosen in ((surface.material, ~is_translucent), (surface.blended, is_translucent)):
            if not chosen.any():
                continue
            own = faces.picked(chosen)
            points = transforms.transform_points(world, (own.corners - bone.pivot) * UNIT)
            patch = polygons(points, bone.node, own.uvs / surface.size)
            if own.normals is not None and patch.normals is not None:
                normals = transforms.unit(own.normals.reshape(-1, 3) @ world[:3, :3].T, patch.normals)
                patch = patch._replace(normals=normals)
            if own.joints is not None and own.weights is not None:
                shape = len(patch.positions), -1
                patch = patch._replace(joints=own.joints.reshape(shape), weights=own.weights.reshape(shape))
            self._builder.add_patch(material, patch)

    def add_cube(
        self,
        bone: Bone | None,
        low: Floats,
        high: Floats,
        pivot: Floats,
        angles: Floats,
        faces: Mapping[str, tuple[Surface, Floats]],
    ) -> None:
        """A box that is rotated about a pivot of its own. Each face that is drawn has a surface and UVs (4, 2)."""
        corners = transforms.rotate(transforms.from_euler(angles), boxes.box_corners(low, high) - pivot) + pivot
        for surface in dict.fromkeys(surface for surface, _ in faces.values()):
            names = [name for name, (own, _) in faces.items() if own is surface]
            uvs = np.array([faces[name][1] for name in names])
            self.add_faces(bone, surface, Faces(corners[list(map(boxes.FACES.index, names))], uvs))

    def rest(self, bone: Bone) -> Node:
        return self._builder.nodes[bone.node]

    def model(self, clips: Sequence[Clip], settings: frozenset[str]) -> Model:
        return Model(self._builder.finished(is_moving=True), tuple(clips), self._name, settings=settings)
