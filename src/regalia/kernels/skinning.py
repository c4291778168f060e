"""Linear blend skinning with morph targets and any number of weights.

A 4x4 matrix is one vector, so a vertex's matrices blend in one instruction each. Sixteen blended matrices
are then transposed, and move their sixteen vertices together.
"""

import numpy as np

from regalia.maths.arrays import WIDTH, Array, aligned
from regalia.simd.buffers import Buffer, record, section
from regalia.simd.jit import inline, kernel, routine
from regalia.simd.lanes import (
    Lanes,
    Record,
    Vec,
    cross,
    dot,
    load_row,
    load_vec,
    splat,
    store,
    store_points,
    vec,
)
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
from regalia.simd.views import rows_of

_LANES = np.arange(WIDTH, dtype=np.int32)
#: Vertices go through each stage in runs of this many vectors. Short loops let the CPU overlap their slow roots.
_RUN = 8


class SkinnedMesh(Buffer):
    """One node's vertices, all segments in order, padded to a multiple of WIDTH. A rigid mesh has one joint."""

    #: Where its morph weights start among those of all meshes, and its number of vertices without the padding.
    constants: Record = section(record(morphs=np.int64, size=np.int64))
    #: (vertices / WIDTH, 3, WIDTH), and the same for each morph target.
    positions: Array = section(np.float32, None, 3, WIDTH)
    normals: Array = section(np.float32, None, 3, WIDTH)
    position_targets: Array = section(np.float32, None, None, 3, WIDTH)
    normal_targets: Array = section(np.float32, None, None, 3, WIDTH)
    #: (sets, vertices), for sets of four influences. Each joint has sixteen bits, so that one load brings all four.
    joints: Array = section(np.int64, None, None)
    weights: Array = section(np.float32, None, None, 4)
    #: For each joint.
    nodes: Array = section(np.int32, None)
    inverse_binds: Array = section(np.float32, None, 16)


@inline
def _fill_palette(mesh: SkinnedMesh, nodes: Array, origin: Transform, palette: Array) -> bool:
    """Each joint's mesh-to-world matrix. True if their scales are uneven, so that normals need others."""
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
        store_matrix(palette[joint], transform)
    return uneven


@inline
def _fill_inverse_transposes(palette: Array, for_normals: Array) -> None:
    for joint in range(len(palette)):
        x, y, z, _ = unpack_matrix(palette[joint])
        volume = dot(x, cross(y, z))
        scale = 1.0 / volume if abs(volume) > 1e-30 else 0.0
        store_matrix(for_normals[joint], (cross(y, z) * scale, cross(z, x) * scale, cross(x, y) * scale, x * 0.0))


@inline
def _weighted(palette: Array, four: int, weights: Array) -> Lanes:
    matrix = load_row(palette, four & 0xFFFF) * weights[0] + load_row(palette, four >> 16 & 0xFFFF) * weights[1]
    matrix += load_row(palette, four >> 32 & 0xFFFF) * weights[2]
    return matrix + load_row(palette, four >> 48 & 0xFFFF) * weights[3]


@routine
def _blend(mesh: SkinnedMesh, first: int, end: int, palette: Array, blended: Array) -> None:
    joints, weights = mesh.joints[0, first:end], mesh.weights[0, first:end]
    for start in range(0, len(joints), 4):
        for vertex in (start, start + 1, start + 2, start + 3):
            store(blended[vertex], _weighted(palette, joints[vertex], weights[vertex]))
    for more in range(1, len(mesh.joints)):
        joints, weights = mesh.joints[more, first:end], mesh.weights[more, first:end]
        for vertex in range(len(joints)):
            store(blended[vertex], load_row(blended, vertex) + _weighted(palette, joints[vertex], weights[vertex]))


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
    palettes, blended, rotated = (rows_of(scratch[0]), rows_of(scratch[1])), rows_of(scratch[2]), rows_of(scratch[3])
    groups = len(mesh.positions)
    for instance in range(len(matrices)):
        nodes, origin = rows_of(matrices[instance]), unpack_matrix(origins[instance])
        uneven = _fill_palette(mesh, nodes, origin, palettes[0]) and len(normals) > 0
        if uneven:
            _fill_inverse_transposes(palettes[0][: len(mesh.nodes)], palettes[1])
        weights = morphs[instance, mesh.constants.morphs :]
        for start in range(0, groups, _RUN):
            end = min(start + _RUN, groups)
            for palette in range(1 + uneven):
                _blend(mesh, start * WIDTH, end * WIDTH, palettes[palette], blended)
                for group in range(start, end):
                    transform = unpack_matrix(load_columns(blended[(group - start) * WIDTH :], _LANES))
                    if len(positions) and not palette:
                        point = _morphed(mesh.positions, mesh.position_targets, weights, group)
                        store_points(positions[instance], group * WIDTH, transform_point(transform, point))
                    if len(normals):
                        normal = _morphed(mesh.normals, mesh.normal_targets, weights, group)
                        store(rotated[(group - start) * 3 :], transform_direction(transform, normal))
            for group in range(start, end if len(normals) else 0):
                normal = load_vec(rotated[(group - start) * 3 :])
                store_points(normals[instance], group * WIDTH, unit(normal, splat(vec(0.0, 1.0, 0.0))))


def make_scratch(mesh: SkinnedMesh) -> Array:
    """Room for two palettes, a run's blended matrices, and its normals."""
    return aligned((4, max(len(mesh.nodes), _RUN * WIDTH), WIDTH), zeros=False)
