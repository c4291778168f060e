"""Skinning, against the sums of its definition in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia.maths import transforms
from regalia.model import Geometry, Level, Model, Node, Segment, Skin
from regalia.model.meshes import tidy_influences

JOINTS = 300


@pytest.mark.parametrize("unevenness", [0, 0.5])
@pytest.mark.parametrize(("count", "influences"), [(3, 1), (129, 4), (300, 7), (48, 12)])
def test_positions_and_normals_are_the_weighted_sums(count, influences, unevenness):
    random = np.random.default_rng(count)
    points, directions = random.normal(size=(2, count, 3)).astype(np.float32)
    directions = transforms.unit(directions).astype(np.float32)
    chosen = random.random((count, JOINTS)).argsort(1)[:, :influences]
    joints, weights = tidy_influences(chosen, random.uniform(0.1, 1, chosen.shape))
    places, angles, stretches = random.uniform(-1, 1, (3, JOINTS, 3))
    poses = places, transforms.from_euler(30 * angles), 1 + unevenness * stretches
    nodes = [Node(f"joint{i}", 0, *(tuple(each[i].tolist()) for each in poses)) for i in range(JOINTS)]
    triangles = np.arange(count, dtype=np.uint32).reshape(-1, 3)
    segment = Segment({"POSITION": points, "NORMAL": directions}, triangles, joints, weights)
    skin = Skin(tuple(range(1, JOINTS + 1)), np.tile(np.eye(4), (JOINTS, 1, 1)))
    mesh = Node("mesh", geometry=Geometry("mesh", (Level((segment,)),)), skin=skin)
    regalia.write(Model((Node("root"), *nodes, mesh)), "mesh.glb")

    positions, normals = regalia.load("mesh.glb").spawn().vertices(normals=True)
    matrices = transforms.compose(*poses)[joints]
    moved = np.einsum("vi,virc,vc->vr", weights, matrices[..., :3, :], np.c_[points, np.ones(count)])
    turned = np.einsum("vi,vicr,vc->vr", weights, np.linalg.inv(matrices[..., :3, :3]), directions)
    assert_allclose(positions, moved, atol=5e-6)
    assert_allclose(normals, transforms.unit(turned), atol=5e-6)
