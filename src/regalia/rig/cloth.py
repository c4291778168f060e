"""What a `cloth` attachment was before it was bound to its grid of joints."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from regalia.maths.arrays import Floats, Ints
from regalia.model import Model, Segment


@dataclass(frozen=True, eq=False, kw_only=True)
class Cloth:
    """Meshes that hang as one piece. Nodes are indices into the rig's model.

    The vertices are those of `segments` in order, which are of the finest level, after subdivision. No length is
    stored, so a cloth holds at any scale.
    """

    #: The attachment's name; `part/name` for that of a part, as for a `Driver`.
    attachment: str
    #: The node that the grid's top row hangs from.
    anchor: int
    #: int32 (rows, columns): the grid's joints, top row first. Each hangs from the one above.
    grid: Ints = field(repr=False)
    #: Whether the last column is linked to the first, as in a skirt.
    closed: bool
    meshes: tuple[int, ...]
    #: For each mesh, the segments that are cloth.
    segments: tuple[tuple[Segment, ...], ...] = field(repr=False)
    #: float32 (vertices,): 1 where the first weights hold a vertex wholly, 0 where it is free.
    pins: Floats = field(repr=False)
    #: int32 (vertices, influences): the nodes that moved each vertex before the grid was bound. All are joints of
    #: its mesh's skin, which has their inverse binds. A mesh that was rigid has its parent alone.
    first_joints: Ints = field(repr=False)
    #: float32 (vertices, influences), heaviest first. Each row sums to 1, and unused influences are 0.
    first_weights: Floats = field(repr=False)

    def rest_surface(self, model: Model) -> tuple[Floats, Ints]:
        """Positions (vertices, 3) in character space, in metres and in the bind pose; int32 triangles (n, 3)."""
        positions, triangles, first = [], [], 0
        for mesh, segments in zip(self.meshes, self.segments, strict=True):
            for segment in segments:
                positions.append(segment.skinned(model.palette(mesh)))
                triangles.append(segment.triangles.astype(np.int32) + first)
                first += len(segment.positions)
        return np.concatenate(positions), np.concatenate(triangles)

    def moved(self, numbers: Sequence[int]) -> "Cloth":
        """The same in another rig, where node i is `numbers[i]`, or -1 if it is gone."""
        table = np.array([*numbers, -1], np.int32)
        return dataclasses.replace(
            self,
            anchor=int(table[self.anchor]),
            grid=table[self.grid],
            meshes=tuple(int(table[mesh]) for mesh in self.meshes),
            first_joints=table[self.first_joints],
        )

    def remaining_in(self, model: Model) -> "Cloth | None":
        """The cloth less the segments that a model no longer has, as when they are hidden; None if none is left."""
        meshes, segments, is_left = [], [], []
        for mesh, own in zip(self.meshes, self.segments, strict=True):
            geometry = model.nodes[mesh].geometry if mesh >= 0 else None
            left = tuple(segment for segment in own if geometry and segment in geometry.segments)
            is_left += [np.full(len(segment.positions), segment in left) for segment in own]
            if left:
                meshes.append(mesh)
                segments.append(left)
        if not meshes:
            return None
        vertices = np.concatenate(is_left)
        return dataclasses.replace(
            self,
            # A skin leaves behind those of its nodes that are no joints, which the anchor may have been.
            anchor=model.nodes[self.grid[0, 0]].parent,
            meshes=tuple(meshes),
            segments=tuple(segments),
            pins=self.pins[vertices],
            first_joints=self.first_joints[vertices],
            first_weights=self.first_weights[vertices],
        )
