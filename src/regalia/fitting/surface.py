"""The meshes of a body and of its clothes as one surface, which can be posed."""

import dataclasses
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.fitting.opacity import opaque_shares
from regalia.geometry.inputs import LARGEST
from regalia.geometry.topology import components, first_equal, numbered, smooth_normals
from regalia.kernels.clips import morph_offsets
from regalia.maths import transforms
from regalia.maths.arrays import Array, Bools, Floats, Ints
from regalia.model import Material, Model, Segment
from regalia.model.units import size_of
from regalia.rig.outfit import Outfit
from regalia.simd.jit import kernel
from regalia.simd.lanes import dot, load_vec

#: Vertices are joined on a grid of this fraction of the surface's size, since skinning rounds their copies apart.
_WELD = 1e-5
#: A vertex is loose if more than this of its weight is on what a simulation moves.
_LOOSE = 0.02


class Span(NamedTuple):
    """One segment, and where its vertices and triangles are among all."""

    mesh: int
    segment: Segment
    material: Material | None
    vertices: slice
    triangles: slice


class Morph(NamedTuple):
    """The morph targets of one name, which are taken to be used together."""

    name: str
    #: The number of the target in each mesh that has it.
    targets: dict[int, int]


class DressedSurface:
    """The layers of an outfit at one level of detail, with the morphs that are on by default.

    Positions are in character space. Triangles wind anticlockwise there, even under a mirror.
    """

    def __init__(self, model: Model, outfit: Outfit, level: int = 0) -> None:
        self.model, self.outfit = model, outfit
        self.spans: list[Span] = []
        layers, vertices, triangles = [], slice(0, 0), slice(0, 0)
        for number, layer in enumerate(outfit.layers):
            for mesh in layer.meshes:
                node = model.nodes[mesh]
                assert node.geometry is not None
                for segment, material in node.painted(min(level, len(node.geometry.levels) - 1)):
                    vertices = slice(vertices.stop, vertices.stop + len(segment.positions))
                    triangles = slice(triangles.stop, triangles.stop + len(segment.triangles))
                    self.spans.append(Span(mesh, segment, material, vertices, triangles))
                    layers.append(number)
        counts = [len(span.segment.positions) for span in self.spans]
        #: For each vertex: the number of its layer, and its mesh's node.
        self.layer: Ints = np.repeat(layers, counts).astype(int)
        self.mesh: Ints = np.repeat([span.mesh for span in self.spans], counts).astype(int)
        self._bind()
        #: (vertices, 3), each in its mesh's own space.
        self.local: Floats = self.morphed()
        every = np.arange(len(self.layer))
        posed = [self.posed(model.rest_world, every, self.local, np.tile(axis, (len(every), 1))) for axis in np.eye(3)]
        self.positions: Floats = posed[0][0]
        #: (vertices, 3, 3): takes a displacement in each vertex's mesh to the bind pose.
        self.to_rest: Floats = np.stack([axes for _, axes in posed], 2)
        self.triangles: Ints = _joined([self._wound(span) for span in self.spans], 3, np.int32)

    def _bind(self) -> None:
        """One palette serves all meshes. A rigid mesh has one entry in it, which is its own node."""
        nodes, binds, firsts = list[int](), [], dict[int, int]()
        for mesh in dict.fromkeys(span.mesh for span in self.spans):
            skin, firsts[mesh] = self.model.nodes[mesh].skin, len(nodes)
            nodes += skin.joints if skin else [mesh]
            binds.append(skin.inverse_binds if skin else np.eye(4)[None])
        self._nodes, self._binds = np.array(nodes, int), np.concatenate([np.zeros((0, 4, 4)), *binds])
        width = max((span.segment.joints.shape[1] for span in self.spans if span.segment.joints is not None), default=1)
        self._entries = np.zeros((len(self.layer), width), np.int32)
        #: (vertices, influences), heaviest first.
        self.weights: Floats = np.zeros((len(self.layer), width), np.float32)
        for mesh, segment, _, rows, _ in self.spans:
            self._entries[rows], self.weights[rows, 0] = firsts[mesh], 1
            if self.model.nodes[mesh].skin and segment.joints is not None and segment.weights is not None:
                self._entries[rows, : segment.joints.shape[1]] += segment.joints
                self.weights[rows, : segment.joints.shape[1]] = segment.weights
        #: The node of each weight.
        self.joints: Ints = self._nodes[self._entries]

    def morphed(self, pose: Floats | None = None) -> Floats:
        """The vertices in their meshes' spaces, with the morph weights of a sampled pose, or else the default ones."""
        offsets, parts = morph_offsets(self.model), []
        for mesh, segment, *_ in self.spans:
            weights = self.model.nodes[mesh].morph_weights if pose is None else pose.ravel()[offsets[mesh] :]
            pairs = zip(segment.targets, weights, strict=False)
            parts.append(segment.positions + sum(weight * each.get("POSITION", 0) for each, weight in pairs if weight))
        return _joined(parts, 3, np.float32)

    def _wound(self, span: Span) -> Ints:
        triangles = span.segment.triangles.astype(np.int32) + span.vertices.start
        is_mirror = len(triangles) and np.linalg.det(self.to_rest[triangles[0, 0]].astype(float)) < 0
        return np.asarray(triangles[:, ::-1] if is_mirror else triangles)

    def posed(self, world: Floats, vertices: Ints, points: Floats, vectors: Floats) -> tuple[Floats, Floats]:
        """A point and a vector at some vertices, in a pose that is a matrix for each node. Both are float32.

        `points` and `vectors` have a row for every vertex of the surface, in its mesh's space.
        """
        palette = np.nan_to_num(world[self._nodes] @ self._binds).clip(-LARGEST, LARGEST)
        given = (np.ascontiguousarray(each, np.float32) for each in (palette, points, vectors))
        result = np.zeros((2, len(vertices), 3), np.float32)
        _skin(self._entries, self.weights, np.ascontiguousarray(vertices, np.int64), *given, result)  # type: ignore[call-arg]
        result.clip(-LARGEST / 10, LARGEST / 10, out=result)  # What a collision tree takes, with room for a ray.
        return result[0], result[1]

    @cached_property
    def from_rest(self) -> Floats:
        """(vertices, 3, 3): takes a displacement in the bind pose to each vertex's mesh."""
        linear = self.to_rest.astype(float)
        is_flat = ~(np.abs(np.linalg.det(linear)) > 1e-30)
        return np.asarray(np.linalg.inv(np.where(is_flat[:, None, None], np.eye(3), linear)))

    @cached_property
    def size(self) -> float:
        """What lengths are judged by: a standing figure's height."""
        return size_of([self.positions[self.triangles.ravel()]]) or 1.0

    @cached_property
    def same(self) -> Ints:
        """For each vertex, the first of its layer that is at the same place in every pose."""
        cells = np.rint(self.positions / (_WELD * self.size)).astype(np.int64)
        # Any number for each node tells blocks that merely touch from the copies of a vertex along a seam.
        signature = (self.weights * np.sin(self.joints * 12.9898)).sum(1)
        return first_equal(cells, self.layer, np.rint(signature * 20).astype(np.int64))

    @cached_property
    def welded(self) -> Ints:
        """The triangles, with each vertex as its `same`."""
        return self.same[self.triangles]

    @cached_property
    def sides(self) -> tuple[Ints, Ints]:
        """The two ends of each side of the welded triangles, in both directions."""
        starts, ends = self.welded.ravel(), np.roll(self.welded, 1, 1).ravel()
        return np.concatenate([starts, ends]), np.concatenate([ends, starts])

    @cached_property
    def pieces(self) -> Ints:
        """For each vertex, the number of its connected piece."""
        return numbered(components(len(self.same), self.welded[:, :2].ravel(), self.welded[:, 1:].ravel())[self.same])

    @cached_property
    def normals(self) -> Floats:
        """Smooth across seams and creases, so that moving along them opens none."""
        return smooth_normals(self.positions, self.triangles, self.same)

    @cached_property
    def areas(self) -> Floats:
        """For each triangle."""
        return transforms.length(area_vectors(self.positions, self.triangles))

    @cached_property
    def vertex_areas(self) -> Floats:
        """A third of the triangles round each vertex that is its own `same`; 0 for the others."""
        return np.asarray(np.bincount(self.welded.ravel(), self.areas.repeat(3) / 3, len(self.same)), float)

    def share_of_piece(self, chosen: Bools) -> Floats:
        """For each vertex, the share of its piece's area that some vertices have."""
        own, whole = (np.bincount(self.pieces, self.vertex_areas * each) for each in (chosen, 1))
        return np.asarray((own / whole.clip(1e-30))[self.pieces])

    @cached_property
    def opacity(self) -> Floats:
        """For each triangle, the share of it that cannot be seen through. A hidden mesh covers nothing."""
        hidden = self.model.hidden
        shares = (opaque_shares(span.segment, span.material) * (span.mesh not in hidden) for span in self.spans)
        return np.concatenate([np.zeros(0), *shares])

    def weight_on(self, nodes: Bools) -> Floats:
        """For each vertex, its weight on some nodes."""
        return np.asarray((self.weights * nodes[self.joints]).sum(1))

    @cached_property
    def is_loose(self) -> Bools:
        """For each vertex, whether a simulation moves it. Flesh that bounces, and takes its clothes along, is not."""
        swings = np.zeros(len(self.model.nodes), bool)
        swings[[below for node in self.outfit.simulated for below in self.model.subtree(node)]] = True
        is_cloth = np.zeros(len(self.layer), bool)
        for span in self.spans:
            is_cloth[span.vertices] = span.segment in self.outfit.cloth
        of_body, of_clothes = (
            self.joints[chosen & ~is_cloth][self.weights[chosen & ~is_cloth] > 0]
            for chosen in (self.layer == 0, self.layer > 0)
        )
        swings[np.intersect1d(of_body, of_clothes)] = False
        return self.weight_on(swings) > _LOOSE

    @cached_property
    def morphs(self) -> list[Morph]:
        found: dict[tuple[str, int], Morph] = {}
        for mesh in dict.fromkeys(span.mesh for span in self.spans):
            geometry = self.model.nodes[mesh].geometry
            for number, name in enumerate(geometry.target_names if geometry else ()):
                key = name, number if not name or (geometry and geometry.target_names.index(name) != number) else -1
                found.setdefault(key, Morph(name, {})).targets[mesh] = number
        return list(found.values())

    def displacements(self, morph: Morph) -> Floats:
        """(vertices, 3), in the meshes' own spaces: what a weight of 1 adds."""
        result = np.zeros_like(self.local)
        for mesh, segment, _, rows, _ in self.spans:
            if morph.targets.get(mesh, len(segment.targets)) < len(segment.targets):
                result[rows] = segment.targets[morph.targets[mesh]].get("POSITION", 0)
        return result

    def default_weights(self, morph: Morph) -> Floats:
        """For each vertex, the morph's weight in the bind pose; NaN in a mesh that lacks it."""
        weights = np.full(len(self.model.nodes), np.nan, np.float32)
        for mesh, number in morph.targets.items():
            weights[mesh] = self.model.nodes[mesh].morph_weights[number]
        return weights[self.mesh]

    def importance(self, vertices: Bools) -> Floats:
        """For each node, how much its bending matters to some vertices. A root's does not, since all follows it."""
        areas = np.zeros(len(self.model.nodes) + 1)
        np.add.at(areas, self.joints, self.weights * (self.vertex_areas * vertices)[:, None])
        # A rigid mesh bends where its parent does.
        rigid = [mesh for mesh in np.unique(self.mesh).tolist() if not self.model.nodes[mesh].skin]
        np.add.at(areas, self.model.parents[rigid], areas[rigid])
        is_drawn = areas > 0
        is_drawn[-1] = False
        hangs = np.zeros(len(areas), bool)
        for node, parent in enumerate(self.model.parents.tolist()):
            hangs[node] = hangs[parent] or is_drawn[parent]
        return np.asarray(np.sqrt(areas) * np.where(hangs, 1, 0.01))[:-1]

    def with_segments(self, changed: dict[tuple[int, Segment], Segment]) -> Model:
        """The model with some segments of some meshes replaced. Other nodes that shared them keep the old ones."""
        nodes = list(self.model.nodes)
        for mesh in {mesh for mesh, _ in changed}:
            geometry = nodes[mesh].geometry
            assert geometry is not None
            levels = tuple(
                dataclasses.replace(level, segments=tuple(changed.get((mesh, each), each) for each in level.segments))
                for level in geometry.levels
            )
            nodes[mesh] = dataclasses.replace(nodes[mesh], geometry=dataclasses.replace(geometry, levels=levels))
        return dataclasses.replace(self.model, nodes=tuple(nodes))


def _joined(arrays: list[Array], width: int, dtype: type) -> Array:
    return np.concatenate([np.zeros((0, width), dtype), *arrays], dtype=dtype, casting="unsafe")


def turned(matrices: Floats, vectors: Floats) -> Floats:
    """Vectors (n, 3), each through its own matrix (n, 3, 3)."""
    return np.asarray(np.einsum("ijk,ik->ij", matrices, vectors))


@kernel
def _skin(
    entries: Array, weights: Array, vertices: Array, palette: Array, points: Array, vectors: Array, result: Array
) -> None:
    for row in range(len(vertices)):
        vertex = vertices[row]
        point, vector = load_vec(points[vertex]), load_vec(vectors[vertex])
        for slot in range(weights.shape[1]):
            weight, matrix = weights[vertex, slot], palette[entries[vertex, slot]]
            if weight > 0:
                for axis in range(3):
                    result[0, row, axis] += weight * (dot(load_vec(matrix[axis]), point) + matrix[axis, 3])
                    result[1, row, axis] += weight * dot(load_vec(matrix[axis]), vector)


def area_vectors(positions: Floats, triangles: Ints) -> Floats:
    """Each triangle's normal, with its area as its length."""
    a, b, c = positions[triangles.T]
    return transforms.cross(b - a, c - a) / 2
