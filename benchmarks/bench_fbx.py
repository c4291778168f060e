"""`fbx`: reading a character and its takes, beside Blender's importer. Both files need the corpus.

`fbx` is KayKit's Knight with his 76 takes, as Blender exports him, and `fbx_mixamo` is one download from Mixamo. The
peer is the add-on that Blender has long had. Its newer importer in C++ is timed too, for the note. Times are
those of the processor, since a run of seconds is interrupted more than one of milliseconds.
"""

import time
import timeit
from pathlib import Path

import numpy as np
from harness import HERE, RUNS, one_core, python_peer, require

import regalia
from regalia.geometry import CollisionTree

CORPUS = HERE.parent.parent / "shared" / "corpus"
BLENDER = ["bpy==5.0.*", "numpy<2"]
FRAME = 10


def _compared(path: Path, take: str, folder: Path) -> tuple[float, float, str]:
    with one_core():
        ours = min(timeit.repeat(lambda: regalia.read(path), "gc.enable()", time.process_time, repeat=RUNS, number=1))
        peers = {
            importer: python_peer(
                "blender", BLENDER, "blender_fbx.py", path, importer, take, str(FRAME), folder / importer
            )
            for importer in ("add-on", "native")
        }
    character = regalia.load(path)
    hero = character.spawn()
    hero.play(next((name for name in character.clips if name.endswith(take)), path.stem), loop=False, time=FRAME / 30)
    points = hero.vertices()
    # A tree of triangles that are single points finds the nearest of our vertices to each of theirs.
    tree = CollisionTree(points, np.arange(len(points)).repeat(3).reshape(-1, 3))
    for importer in peers:
        apart = float(tree.closest(np.load(folder / f"{importer}.npy")).distance.max())
        require(apart < 1e-3, f"the {importer} importer's vertices are {apart:.2g} m from ours")
    require(peers["add-on"]["actions"] >= len(character.clips), "the peer read fewer takes")
    native = peers["native"]["seconds"]
    note = f"{path.stat().st_size / 1e6:.1f} MB; the native importer takes {native * 1e3:.0f} ms, {native / ours:.2f}×"
    return ours, peers["add-on"]["seconds"], note


def _corpus(name: str) -> Path:
    if not CORPUS.is_dir():
        raise SystemExit("This benchmark needs the corpus of real files in ../shared/corpus.")
    return CORPUS / name


def many_takes(folder: Path) -> tuple[float, float, str]:
    python_peer("blender", BLENDER, "blender_export.py", _corpus("gltf/kaykit/Knight.glb"), folder / "knight.fbx")
    return _compared(folder / "knight.fbx", "Running_A", folder)


def mixamo(folder: Path) -> tuple[float, float, str]:
    return _compared(_corpus("fbx/mixamo-original-rig.fbx"), "mixamo.com", folder)
