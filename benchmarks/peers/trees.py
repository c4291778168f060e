"""Times Embree's build or rays, or libigl's closest points on a tree that is already built."""

import json
import os
import sys
import timeit
from pathlib import Path

import numpy as np

if hasattr(os, "sched_setaffinity"):  # Embree's builder has no other switch for its threads.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ["IGL_NUM_THREADS"] = "1"

import igl
from embreex import mesh_construction, rtcore_scene

kind, folder = sys.argv[1], Path(sys.argv[2])
job = dict(np.load(folder / "job.npz"))


def build():
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, job["positions"], job["triangles"])
    scene.run(job["origins"][:1], job["directions"][:1])  # The first query builds the tree.
    return scene


def rays():
    return scene.run(job["origins"], job["directions"])


def closest():
    return np.sqrt(tree.squared_distance(positions, triangles, points)[0])


if kind == "closest":
    positions, triangles, points = (
        job["positions"].astype(float),
        job["triangles"].astype(int),
        job["points"].astype(float),
    )
    tree = igl.AABB()
    tree.init(positions, triangles)
scene = build()
np.save(folder / "result.npy", closest() if kind == "closest" else rays())
print(
    json.dumps(
        {"seconds": min(timeit.repeat({"build": build, "rays": rays, "closest": closest}[kind], number=1, repeat=7))}
    )
)
