"""A model while it is being put together from joints and flat faces."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from regalia.errors import MAX_JOINTS, RegaliaError
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Geometry, Level, Material, Node, Segment, Skin
from regalia.model.meshes import tidy_influences

#: glTF's filters for crisp texels, and its wrap that stops at the edge.
PIXELS = {"magFilter": 9728, "minFilter": 9728, "wrapS": 33071, "wrapT": 33071}
#: Faces are built in a Python loop, so more than this would take too long.
MOST_FACES = 200_000


class Patch(NamedTuple):
    """Triangles of one material, in the model's space."""

    positions: Floats  #: (vertices, 3)
    #: (vertices, 3); None where a face's corners follow different joints, so that the viewer computes flat normals.
    normals: Floats | None
    triangles: Ints
    joints: Ints  #: (vertices, influences), node indices
    weights: Floats  #: (vertices, influences)
    uvs: Floats | None = None


def polygons(corners: Floats, joints: Ints | int, uvs: Floats | None = None) -> Patch:
    """Flat faces (faces, corners, 3) that wind anticlockwise. Each corner has one joint."""
    count, sides = corners.shape[:2]
    owners = np.broadcast_to(joints, (count, sides))
    normals = np.cross(corners - corners[:, :1], np.roll(corners, -1, 1) - corners[:, :1]).sum(1)
    fan = np.add(np.outer(np.arange(1, sides - 1), [0, 1, 1]), [0, 0, 1])
    return Patch(
        corners.reshape(-1, 3),
        transforms.unit(normals, (0, 1, 0)).repeat(sides, 0) if (owners == owners[:, :1]).all() else None,
        np.add(sides * np.arange(count)[:, None, None], fan).reshape(-1, 3),
        owners.reshape(-1, 1).repeat(2, 1),
        np.tile([1.0, 0.0], (count * sides, 1)),
        None if uvs is None else uvs.reshape(-1, 2),
    )


class ModelBuilder:
    """`where` names the file in messages."""

    def __init__(self, name: str, where: str) -> None:
        self._name, self._where = name, where
        self.nodes: list[Node] = []
        self.world: list[Floats] = []
        self._patches: dict[tuple[Material, bool], list[Patch]] = {}
        self._faces = 0

    def add_node(self, node: Node) -> int:
        if len(self.nodes) >= MAX_JOINTS:
            raise RegaliaError(f"{self._where}: the model is over the limit of 65,535 joints.")
        local = transforms.compose(node.translation, node.rotation, node.scale)
        self.nodes.append(node)
        self.world.append(local if node.parent < 0 else self.world[node.parent] @ local)
        if not np.abs(self.world[-1]).max() < 1e9:
            raise RegaliaError(f"{self._where}: {node.name!r} is absurdly large or far away.")
        return len(self.nodes) - 1

    def add_patch(self, material: Material, patch: Patch) -> None:
        self._faces += len(patch.triangles) // 2 or 1
        if self._faces > MOST_FACES:
            raise RegaliaError(f"{self._where}: a cuboid model is limited to {MOST_FACES:,} faces.")
        if len(patch.triangles):
            self._patches.setdefault((material, patch.normals is None), []).append(patch)

    def finished(self, *, is_moving: bool) -> tuple[Node, ...]:
        """The nodes, and one for the mesh. A model of one still joint is a plain mesh, with no skin."""
        if not self._patches:
            return tuple(self.nodes)
        joints = [index for index, node in enumerate(self.nodes) if not node.socket]
        segments = tuple(_joined(patches, np.array(joints)) for patches in self._patches.values())
        materials, names = tuple(material for material, _ in self._patches), {node.name for node in self.nodes}
        if joints == [0] and not is_moving:
            segments = tuple(dataclasses.replace(segment, joints=None, weights=None) for segment in segments)
            mesh = Node(self.nodes[0].name, geometry=Geometry(self._name, (Level(segments),)), materials=materials)
            return mesh, *(node.placed(world) for node, world in zip(self.nodes[1:], self.world[1:], strict=True))
        skin = Skin(tuple(joints), np.linalg.pinv(np.array(self.world)[joints]).astype(np.float32))
        name = f"{self._name}_mesh" if self._name in names else self._name
        return *self.nodes, Node(
            name, geometry=Geometry(self._name, (Level(segments),)), materials=materials, skin=skin
        )


def _joined(patches: list[Patch], joints: Ints) -> Segment:
    firsts = np.cumsum([0] + [len(patch.positions) for patch in patches])
    triangles = np.concatenate([patch.triangles + first for patch, first in zip(patches, firsts, strict=False)])
    columns: dict[str, list[Floats | None]] = {
        "POSITION": [p.positions for p in patches],
        "NORMAL": [p.normals for p in patches],
        "TEXCOORD_0": [p.uvs for p in patches],
    }
    attributes = {
        name: np.concatenate([part for part in parts if part is not None], dtype=np.float32)
        for name, parts in columns.items()
        if all(part is not None for part in parts)
    }
    most = max(patch.joints.shape[1] for patch in patches)
    owners = np.searchsorted(joints, np.concatenate([_widened(patch.joints, most) for patch in patches]))
    weights = np.concatenate([_widened(patch.weights, most) for patch in patches])
    return Segment(attributes, triangles.astype(np.uint32), *tidy_influences(owners, weights))


def _widened(values: Floats | Ints, width: int) -> Any:
    return values if values.shape[1] == width else np.pad(values, ((0, 0), (0, width - values.shape[1])))
