"""`skinning`: positions and normals of 50,000 vertices on 64 joints with 4 weights, beside UsdSkel."""

from pathlib import Path

import numpy as np
from harness import best_of, python_peer, require

import regalia
from regalia.maths import transforms
from regalia.model import Geometry, Level, Model, Node, Segment, Skin
from regalia.model.meshes import tidy_influences

VERTICES, JOINTS, CALLS = 50_000, 64, 20


def run(folder: Path) -> tuple[float, float, str]:
    random = np.random.default_rng(1)
    positions = random.uniform(-1, 1, (VERTICES, 3)).astype(np.float32)
    normals = transforms.unit(random.normal(size=(VERTICES, 3))).astype(np.float32)
    joints, weights = tidy_influences(
        random.random((VERTICES, JOINTS)).argsort(1)[:, :4], random.uniform(0.1, 1, (VERTICES, 4))
    )
    turns, places = transforms.from_euler(random.uniform(-40, 40, (JOINTS, 3))), random.uniform(-0.2, 0.2, (JOINTS, 3))
    nodes = [Node(f"joint{i}", 0, tuple(places[i].tolist()), tuple(turns[i].tolist())) for i in range(JOINTS)]
    triangles = np.arange(VERTICES - VERTICES % 3, dtype=np.uint32).reshape(-1, 3)
    geometry = Geometry(
        "mesh", (Level((Segment({"POSITION": positions, "NORMAL": normals}, triangles, joints, weights),)),)
    )
    skin = Skin(tuple(range(1, JOINTS + 1)), np.tile(np.eye(4), (JOINTS, 1, 1)))
    regalia.write(Model((Node("root"), *nodes, Node("mesh", geometry=geometry, skin=skin))), folder / "mesh.glb")
    hero = regalia.load(folder / "mesh.glb").spawn()

    def skin_often() -> None:
        for _ in range(CALLS):
            hero.vertices("mesh", normals=True)

    ours = best_of(skin_often) / CALLS
    np.savez(
        folder / "job.npz", positions=positions, normals=normals, joints=joints, weights=weights, matrices=hero.joints()
    )
    peer = python_peer("usd", ["usd-core", "numpy"], "usd_skinning.py", folder / "job.npz", folder / "result.npy")
    apart = float(np.abs(np.array(hero.vertices("mesh", normals=True)) - np.load(folder / "result.npy")).max())
    require(apart < 1e-5, f"vertices or normals differ by {apart:.2g}")
    return ours, peer["seconds"], f"{ours / VERTICES * 1e9:.2f} ns a vertex; results within {apart:.1g}"
