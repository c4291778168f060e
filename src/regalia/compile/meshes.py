"""A mesh as the arrays that skinning reads."""

import numpy as np

from regalia.geometry.mesh import normals_of
from regalia.kernels.skinning import SkinnedMesh
from regalia.maths.arrays import WIDTH, Array, padded
from regalia.model import Node


def _in_lanes(parts: list[Array]) -> Array:
    return padded(np.concatenate(parts)).reshape(-1, WIDTH, 3).swapaxes(1, 2)


def compile_mesh(node: Node, index: int, morphs: int) -> SkinnedMesh:
    """The arrays that `deform` needs for node number `index`, which must have geometry."""
    assert node.geometry is not None
    segments = node.geometry.segments
    count = sum(len(segment.positions) for segment in segments)

    def targets(name: str) -> Array:
        result = np.zeros((len(node.morph_weights), -(-count // WIDTH), 3, WIDTH), np.float32)
        for number, target in enumerate(result):
            parts = [segment.targets[number].get(name, np.zeros_like(segment.positions)) for segment in segments]
            target[:] = _in_lanes(parts)
        return result

    if node.skin:
        influences = [(s.joints, s.weights) for s in segments if s.joints is not None and s.weights is not None]
        width = -(-max(joints.shape[1] for joints, _ in influences) // 4) * 4
        joints, weights = (
            np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])
            for parts in zip(*influences, strict=True)
        )
        nodes, inverse_binds = node.skin.joints, node.skin.inverse_binds
    else:
        joints, weights = np.zeros((count, 4)), np.tile([1, 0, 0, 0], (count, 1))
        nodes, inverse_binds = (index,), np.eye(4)[None]
    joints, weights = (
        padded(values, kind).reshape(-1, values.shape[1] // 4, 4).swapaxes(0, 1)
        for values, kind in ((joints, "<u2"), (weights, "f4"))
    )
    mesh = SkinnedMesh.of(
        positions=_in_lanes([segment.positions for segment in segments]),
        normals=_in_lanes([normals_of(segment) for segment in segments]),
        position_targets=targets("POSITION"),
        normal_targets=targets("NORMAL"),
        joints=np.ascontiguousarray(joints).view("<i8")[..., 0],
        weights=weights,
        nodes=np.array(nodes),
        inverse_binds=np.reshape(inverse_binds, (-1, 16)),
    )
    mesh.constants["morphs"], mesh.constants["size"] = morphs, count
    return mesh
