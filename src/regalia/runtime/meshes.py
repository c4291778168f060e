"""A model's meshes, skinned in any pose."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from regalia.compile.meshes import compile_mesh
from regalia.geometry.mesh import Mesh
from regalia.kernels import skinning
from regalia.kernels.clips import morph_offsets
from regalia.maths.arrays import Array, Floats, aligned
from regalia.model import Model
from regalia.simd.calls import bound

if TYPE_CHECKING:
    from regalia.geometry.tangent_space import TangentGroups


@functools.cache
def _deform() -> Callable[..., None]:
    table, tables = np.zeros((0, 0), np.float32), np.zeros((0, 0, 0), np.float32)
    kinds = skinning.SkinnedMesh.zeros(), table, tables, np.zeros((0, 0)), tables, tables, tables
    return bound(skinning.deform, free=kinds)


class Meshes:
    """Meshes are known by their nodes. The arrays of each are made when it is first asked for."""

    def __init__(self, model: Model) -> None:
        self._model, self._morph_offsets = model, morph_offsets(model)
        self.nodes = [index for index, node in enumerate(model.nodes) if node.geometry]
        self._skinned: dict[int, skinning.SkinnedMesh] = {}
        self._unposed: dict[int, Mesh] = {}
        self._tangent_groups: dict[int, TangentGroups] = {}

    def unposed(self, node: int) -> Mesh:
        if node not in self._unposed:
            self._unposed[node] = Mesh(self._model, node)
        return self._unposed[node]

    def skinned(
        self, node: int, morph_weights: Array, matrices: Array, origins: Array, *, normals: bool
    ) -> tuple[Array, Array]:
        """A mesh's positions and normals (poses, vertices, 3) in the world. Unwanted normals have no entries.

        The arguments are the results of `step`, each with a leading axis of poses.
        """
        if node not in self._skinned:
            first_weight = self._morph_offsets[node] - self._morph_offsets[0]
            self._skinned[node] = compile_mesh(self._model.nodes[node], node, first_weight)
        mesh, count = self._skinned[node], len(matrices)
        size, both = int(mesh.constants["size"]), aligned((count * (1 + normals), mesh.joints.shape[1], 3), zeros=False)
        _deform()(
            mesh,
            np.ascontiguousarray(morph_weights.reshape(count, morph_weights.size // count), np.float32),
            np.ascontiguousarray(matrices, np.float32),
            np.ascontiguousarray(origins, np.float64),
            skinning.make_scratch(mesh),
            both[:count],
            both[count:],
        )
        return both[:count, :size], both[count:, :size]

    def tangents(self, node: int, positions: Floats, normals: Floats) -> Floats:
        """A skinned mesh's tangents (poses, triangles, 3, 4)."""
        from regalia.geometry.tangent_space import evaluate, group_corners

        if node not in self._tangent_groups:
            mesh = self.unposed(node)
            self._tangent_groups[node] = group_corners(mesh.positions, mesh.triangles, mesh.normals, mesh.uvs)
        return np.stack([evaluate(self._tangent_groups[node], *pose) for pose in zip(positions, normals, strict=True)])
