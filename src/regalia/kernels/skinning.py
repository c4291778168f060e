"""Linear blend skinning with morph targets and any number of weights.

A 4x4 matrix is one vector, so a vertex's matrices blend in one instruction each. Sixteen blended matrices
are then transposed, and move their sixteen vertices together.
"""

from typing import NamedTuple

import numpy as np

from regalia.maths.arrays import WIDTH, Array, aligned
from regalia.simd.jit import inline, kernel, routine
from regalia.simd.lanes import Vec, cross, dot, load_row, load_splats, load_vec, splat, store, store_points, vec
from regalia.simd.vectors import (
    Transform,
    concatenate,
    load_columns,
    store_matrix,
    transform_direction,
    transform_point,
    unit,
    unpack_matrix,
)

_LANES = np.arange(WIDTH, dtype=np.int32)
#: Vertices go through each stage in runs of this many. Short loops let the CPU overlap their slow square roots.
_RUN = 128


class SkinnedMesh(NamedTuple):
    """One node's vertices, all segments in order, padded to a multiple of WIDTH. A rigid mesh has one joint."""

    positions: Array  #: float32 (vertices / WIDTH, 3, WIDTH)
    normals: Array
    position_targets: Array  #: float32 (targets, vertices / WIDTH, 3, WIDTH)
    normal_targets: Array
    joints: Array  #: int64 (vertices, influences / 4): sixteen bits for each
    weights: Array  #: float32 (vertices, influences)
    nodes: Array  #: int32 (joints,)
    inverse_binds: Array  #: float32 (joints, 16)
    #: Where its morph weights start among those of all meshes.
    morphs: int
    #: The number of vertices, without the padding.
    size: int


@inline
def _fill_palettes(mesh: SkinnedMesh, nodes: Array, origin: Transform, palettes: Array) -> bool:
    """Each joint's mesh-to-world matrix, and its inverse transpose. True if normals need the latter."""
    uneven, first = False, 0.0
    for joint in range(len(mesh.nodes)):
        transform = concatenate(
            origin, concatenate(unpack_matrix(nodes[mesh.nodes[joint]]), unpack_matrix(mesh.inverse_binds[joint]))
        )
        x, y, z, _ = transform
        size = dot(x, x)
        first = first if joint else size
        skew = abs(dot(y, y) - size) + abs(dot(z, z) - size) + abs(dot(x, y)) + abs(dot(y, z)) + abs(dot(z, x))
        uneven |= skew + abs(size - first) > 1e-4 * size
        volume = dot(x, cross(y, z))
        scale = 1.0 / volume if abs(volume) > 1e-30 else 0.0
        store_matrix(palettes[0, joint], transform)
        store_matrix(palettes[1, joint], (cross(y, z) * scale, cross(z, x) * scale, cross(x, y) * scale, x * 0.0))
    return uneven


@routine
def _blend(mesh: SkinnedMesh, first: int, end: int, palette: Array, blended: Array) -> None:
    joints, weights = mesh.joints[first:end], mesh.weights[first:end]
    if joints.shape[1] == 1:  # The usual count: one load brings all four joints.
        for vertex in range(len(joints)):
            four = joints[vertex, 0]
            a, b, c, d = load_splats(weights[vertex])
            matrix = load_row(palette, four & 0xFFFF) * a + load_row(palette, four >> 16 & 0xFFFF) * b
            matrix += load_row(palette, four >> 32 & 0xFFFF) * c
            matrix += load_row(palette, four >> 48 & 0xFFFF) * d
            store(blended[vertex], matrix)
        return
    for vertex in range(len(joints)):
        matrix = splat(0.0)
        for slot in range(weights.shape[1]):
            matrix += load_row(palette, joints[vertex, slot // 4] >> slot % 4 * 16 & 0xFFFF) * weights[vertex, slot]
        store(blended[vertex], matrix)


@inline
def _morphed(base: Array, targets: Array, weights: Array, group: int) -> Vec:
    points = load_vec(base[group])
    for target in range(len(targets)):
        if weights[target] != 0:
            points += load_vec(targets[target, group]) * weights[target]
    return points


@kernel
def deform(
    mesh: SkinnedMesh, morphs: Array, matrices: Array, origins: Array, scratch: Array, positions: Array, normals: Array
) -> None:
    """Skin a mesh for many instances, each with morph weights, its nodes' matrices, and a float64 matrix to the world.

    `positions` and `normals` are (instances, padded vertices, 3); one with no instances is not wanted.
    `scratch` comes from `make_scratch`.
    """
    blended, rotated = scratch[2], scratch[3]
    for instance in range(len(matrices)):
        uneven = _fill_palettes(mesh, matrices[instance], unpack_matrix(origins[instance]), scratch)
        weights = morphs[instance, mesh.morphs :]
        for start in range(0, len(mesh.joints), _RUN):
            end = min(start + _RUN, len(mesh.joints))
            for palette in range(1 + (uneven and len(normals) > 0)):
                _blend(mesh, start, end, scratch[palette], blended)
                for first in range(start, end, WIDTH):
                    transform = unpack_matrix(load_columns(blended[first - start :], _LANES))
                    if len(positions) and not palette:
                        point = _morphed(mesh.positions, mesh.position_targets, weights, first // WIDTH)
                        store_points(positions[instance], first, transform_point(transform, point))
                    if len(normals):
                        normal = _morphed(mesh.normals, mesh.normal_targets, weights, first // WIDTH)
                        store(rotated[(first - start) // 4 :], transform_direction(transform, normal))
            for first in range(start, end if len(normals) else 0, WIDTH):
                normal = load_vec(rotated[(first - start) // 4 :])
                store_points(normals[instance], first, unit(normal, splat(vec(0.0, 1.0, 0.0))))


def make_scratch(mesh: SkinnedMesh) -> Array:
    """Room for two palettes, a run's blended matrices, and its normals."""
    return aligned((4, max(len(mesh.nodes), _RUN), WIDTH), zeros=False)
