"""The triangles of several meshes as one surface, in the bind pose."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from regalia.geometry.topology import components, first_equal
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Model

#: Vertices are joined on a grid of this fraction of the surface's size, since skinning rounds their copies apart.
_WELD = 1e-5


class RestSurface:
    """Vertices and triangles are those of the meshes' finest levels, in order. Positions are in character space."""

    def __init__(self, model: Model, meshes: Sequence[int]) -> None:
        self.model = model
        #: Each segment, with its mesh and its material.
        self.segments = [(mesh, *painted) for mesh in meshes for painted in model.nodes[mesh].painted()]
        self.positions: Floats = np.concatenate([np.zeros((0, 3)), *map(model.rest_vertices, meshes)])
        firsts = np.cumsum([0, *(len(segment.positions) for _, segment, _ in self.segments)])
        shifted = [segment.triangles + first for (_, segment, _), first in zip(self.segments, firsts, strict=False)]
        self.triangles: Ints = np.concatenate([np.zeros((0, 3), int), *shifted])
        #: For each triangle: its place in `segments`, and its mesh's node.
        self.segment_numbers: Ints = np.repeat(np.arange(len(shifted)), [len(each) for each in shifted])
        self.meshes: Ints = np.array([mesh for mesh, _, _ in self.segments], int)[self.segment_numbers]

    @cached_property
    def welded(self) -> Ints:
        """The triangles, with all vertices at one position as the first of them."""
        size = float(np.ptp(self.positions, axis=0).max()) if len(self.positions) else 0.0
        return first_equal(np.rint(self.positions / (_WELD * size or 1)).astype(np.int64))[self.triangles]

    @cached_property
    def centres(self) -> Floats:
        return np.asarray(self.positions[self.triangles].mean(1))

    @cached_property
    def areas(self) -> Floats:
        a, b, c = self.positions[self.triangles.T]
        return transforms.length(np.cross(b - a, c - a)) / 2

    @cached_property
    def material_names(self) -> list[str]:
        """One for each segment."""
        return [material.name if material else "" for _, _, material in self.segments]

    @cached_property
    def influences(self) -> tuple[Ints, Floats]:
        """The four heaviest nodes (vertices, 4) and their weights. A rigid mesh is all on its own node."""
        nodes, weights, first = np.zeros((len(self.positions), 4), int), np.zeros((len(self.positions), 4)), 0
        for mesh, segment, _ in self.segments:
            rows, skin = slice(first, first + len(segment.positions)), self.model.nodes[mesh].skin
            nodes[rows], weights[rows, 0], first = skin.joints[0] if skin else mesh, 1, rows.stop
            if skin and segment.joints is not None and segment.weights is not None:
                count = min(segment.joints.shape[1], 4)
                nodes[rows, :count] = np.array(skin.joints)[segment.joints[:, :4]]
                weights[rows, :count] = segment.weights[:, :4]
        return nodes, weights

    def weight_on(self, nodes: Collection[int]) -> Floats:
        """For each triangle, the mean weight of its corners on some nodes."""
        own, weights = self.influences
        return np.asarray((weights * np.isin(own, list(nodes))).sum(1)[self.triangles].mean(1))

    def pieces(self, among: Bools) -> Ints:
        """For each triangle its connected piece among some, counted from 1 in their order; 0 for the others."""
        corners, numbers = self.welded[among], np.zeros(len(among), int)
        labels = components(len(self.positions), corners[:, :2].ravel(), corners[:, 1:].ravel())[corners[:, 0]]
        _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
        numbers[among] = firsts.argsort().argsort()[inverse] + 1
        return numbers
