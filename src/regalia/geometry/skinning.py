"""Linear blend skinning with morph targets and any number of weights.

A 4x4 matrix is one vector, so a vertex's matrices blend in one instruction each. Sixteen blended matrices
are then transposed, and move their sixteen vertices together.
"""

from typing import NamedTuple

import numpy as np

from regalia.geometry.mesh import normals_of
from regalia.maths.arrays import WIDTH, Array, aligned, padded
from regalia.maths.jit import inline, kernel
from regalia.maths.lanes import Vec, cross, dot, load_points, load_row, splat, store, store_points, vec
from regalia.maths.vectors import (
    Frame,
    direction_through,
    frame_of,
    frame_through,
    load_columns,
    point_through,
    store_matrix,
    unit,
)
from regalia.model import Node

_LANES = np.arange(WIDTH, dtype=np.int32)


class SkinnedMesh(NamedTuple):
    """One node's vertices, all segments in order, padded to a multiple of WIDTH. A rigid mesh has one joint."""

    positions: Array  #: float32 (vertices, 3)
    normals: Array
    position_targets: Array  #: float32 (targets, vertices, 3)
    normal_targets: Array
    joints: Array  #: uint16 (vertices, influences)
    weights: Array  #: float32 (vertices, influences)
    nodes: Array  #: int32 (joints,)
    inverse_binds: Array  #: float32 (joints, 16)
    #: Where its morph weights start among those of all meshes.
    morphs: int
    #: The number of vertices, without the padding.
    size: int


def prepare(node: Node, index: int, morphs: int) -> SkinnedMesh:
    """The arrays that `deform` needs for node number `index`, which must have geometry."""
    assert node.geometry is not None
    segments = node.geometry.segments
    count = sum(len(segment.positions) for segment in segments)

    def targets(name: str) -> Array:
        result = aligned((len(node.morph_weights), -(-count // WIDTH) * WIDTH, 3))
        for number, target in enumerate(result):
            parts = [segment.targets[number].get(name, np.zeros_like(segment.positions)) for segment in segments]
            target[:count] = np.concatenate(parts)
        return result

    if node.skin:
        influences = [(s.joints, s.weights) for s in segments if s.joints is not None and s.weights is not None]
        width = max(joints.shape[1] for joints, _ in influences)
        joints, weights = (
            np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])
            for parts in zip(*influences, strict=True)
        )
        nodes, inverse_binds = node.skin.joints, node.skin.inverse_binds
    else:
        joints, weights, nodes, inverse_binds = np.zeros((count, 1)), np.ones((count, 1)), (index,), np.eye(4)[None]
    return SkinnedMesh(
        padded(np.concatenate([segment.positions for segment in segments])),
        padded(np.concatenate([normals_of(segment) for segment in segments])),
        targets("POSITION"),
        targets("NORMAL"),
        padded(joints, np.uint16),
        padded(weights),
        np.array(nodes, np.int32),
        np.array(inverse_binds, np.float32).reshape(-1, 16),
        morphs,
        count,
    )


@inline
def _fill_palettes(mesh: SkinnedMesh, world: Array, place: Frame, palettes: Array) -> bool:
    """Each joint's mesh-to-world matrix, and its inverse transpose. True if normals need the latter."""
    uneven, first = False, 0.0
    for joint in range(len(mesh.nodes)):
        frame = frame_through(
            place, frame_through(frame_of(world[mesh.nodes[joint]]), frame_of(mesh.inverse_binds[joint]))
        )
        x, y, z, _ = frame
        size = dot(x, x)
        first = first if joint else size
        skew = abs(dot(y, y) - size) + abs(dot(z, z) - size) + abs(dot(x, y)) + abs(dot(y, z)) + abs(dot(z, x))
        uneven |= skew + abs(size - first) > 1e-4 * size
        volume = dot(x, cross(y, z))
        scale = 1.0 / volume if abs(volume) > 1e-30 else 0.0
        store_matrix(palettes[0, joint], frame)
        store_matrix(palettes[1, joint], (cross(y, z) * scale, cross(z, x) * scale, cross(x, y) * scale, x * 0.0))
    return uneven


@inline
def _blended(mesh: SkinnedMesh, palette: Array, first: int, scratch: Array) -> Frame:
    joints, weights = mesh.joints, mesh.weights
    for lane in range(WIDTH):
        vertex = np.uint64(first + lane)
        matrix = load_row(palette, joints[vertex, 0]) * weights[vertex, 0]
        if joints.shape[1] == 4:  # The usual count, unrolled.
            for slot in range(1, 4):
                matrix += load_row(palette, joints[vertex, slot]) * weights[vertex, slot]
        else:
            for slot in range(1, joints.shape[1]):
                matrix += load_row(palette, joints[vertex, slot]) * weights[vertex, slot]
        store(scratch[lane], matrix)
    return frame_of(load_columns(scratch, _LANES))


@inline
def _morphed(base: Array, targets: Array, weights: Array, first: int) -> Vec:
    points = load_points(base, first)
    for target in range(len(targets)):
        if weights[target] != 0:
            points += load_points(targets[target], first) * weights[target]
    return points


@kernel
def deform(
    mesh: SkinnedMesh, morphs: Array, worlds: Array, places: Array, scratch: Array, positions: Array, normals: Array
) -> None:
    """Skin a mesh for many instances, each with morph weights, world matrices and a float64 placement.

    `positions` and `normals` are (instances, padded vertices, 3); one with no instances is not wanted.
    `scratch` comes from `make_scratch`.
    """
    for instance in range(len(worlds)):
        uneven = _fill_palettes(mesh, worlds[instance], frame_of(places[instance]), scratch)
        weights = morphs[instance, mesh.morphs :]
        for first in range(0, len(mesh.positions), WIDTH):
            frame = _blended(mesh, scratch[0], first, scratch[2])
            if len(positions):
                point = _morphed(mesh.positions, mesh.position_targets, weights, first)
                store_points(positions[instance], first, point_through(frame, point))
            if len(normals):
                if uneven:
                    frame = _blended(mesh, scratch[1], first, scratch[2])
                normal = direction_through(frame, _morphed(mesh.normals, mesh.normal_targets, weights, first))
                store_points(normals[instance], first, unit(normal, splat(vec(0.0, 1.0, 0.0))))


def make_scratch(mesh: SkinnedMesh) -> Array:
    return aligned((3, max(len(mesh.nodes), WIDTH), WIDTH))
