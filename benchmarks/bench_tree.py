"""`rays`, `tree_build` and `closest`, on a bumpy ball of 100,000 triangles, beside Embree and libigl."""

from pathlib import Path

import numpy as np
from harness import best_of, python_peer, require

from regalia.geometry import CollisionTree
from regalia.maths import transforms

RAYS, POINTS = 200_000, 30_000


def _job(folder: Path) -> dict[str, np.ndarray]:
    """The mesh with its triangles shuffled, rays from random places in random directions, and points near it."""
    random = np.random.default_rng(1)
    polar, around = np.meshgrid(np.linspace(0.01, np.pi - 0.01, 201), np.linspace(0, 2 * np.pi, 251), indexing="ij")
    radius = 1 + 0.15 * np.sin(7 * polar) * np.cos(6 * around) + 0.03 * np.sin(31 * polar) * np.sin(23 * around)
    ball = np.stack([np.sin(polar) * np.cos(around), np.cos(polar), np.sin(polar) * np.sin(around)], -1)
    positions, grid = (ball * radius[..., None]).reshape(-1, 3), np.arange(polar.size).reshape(polar.shape)
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    floats = {
        "positions": positions,
        "origins": random.uniform(-1.3, 1.3, (RAYS, 3)),
        "directions": transforms.unit(random.normal(size=(RAYS, 3))),
        "points": positions[random.integers(len(positions), size=POINTS)] + random.normal(0, 0.02, (POINTS, 3)),
    }
    job = {name: values.astype(np.float32) for name, values in floats.items()}
    job["triangles"] = random.permutation(np.stack([a, c, b, a, d, c], -1).reshape(-1, 3)).astype(np.int32)
    np.savez(folder / "job.npz", **job)
    return job


def _peer(folder: Path, work: str) -> tuple[float, np.ndarray]:
    result = python_peer("trees", ["embreex", "libigl", "numpy"], "trees.py", Path(work), folder)
    return result["seconds"], np.load(folder / "result.npy")


def _agreement(tree: CollisionTree, job: dict[str, np.ndarray], theirs: np.ndarray) -> str:
    ours = tree.raycast(job["origins"], job["directions"]).triangle
    require(np.mean(ours == theirs) > 0.9999, f"{np.sum(ours != theirs)} rays hit other triangles")
    return f"{np.mean(ours >= 0):.0%} of rays hit; {np.sum(ours != theirs)} differ"


def rays(folder: Path) -> tuple[float, float, str]:
    job = _job(folder)
    tree = CollisionTree(job["positions"], job["triangles"])
    ours, (peer, theirs) = best_of(lambda: tree.raycast(job["origins"], job["directions"])), _peer(folder, "rays")
    return ours, peer, f"{ours / RAYS * 1e9:.0f} ns a ray; {_agreement(tree, job, theirs)}"


def tree_build(folder: Path) -> tuple[float, float, str]:
    job = _job(folder)
    ours, (peer, theirs) = best_of(lambda: CollisionTree(job["positions"], job["triangles"])), _peer(folder, "build")
    return ours, peer, _agreement(CollisionTree(job["positions"], job["triangles"]), job, theirs)


def closest(folder: Path) -> tuple[float, float, str]:
    job = _job(folder)
    tree = CollisionTree(job["positions"], job["triangles"])
    ours, (peer, theirs) = best_of(lambda: tree.points(tree.closest(job["points"]))), _peer(folder, "closest")
    apart = float(np.abs(tree.closest(job["points"]).distance - theirs).max())
    require(apart < 1e-5, f"distances differ by {apart:.2g}")
    return ours, peer, f"{ours / POINTS * 1e9:.0f} ns a point; distances within {apart:.1g}"
