"""`bake`: 283 pendula for 1,000 frames, from loaded character to written file, beside Blender.

The peer only sets each frame and inserts each joint's key, which is the floor for any Blender add-on.
"""

import time
from pathlib import Path

import swinging_rig as rig
from harness import RUNS, python_peer, require

import regalia

FRAMES = 1000


def run(folder: Path) -> tuple[float, float, str]:
    times = []
    for _ in range(RUNS):
        character = rig.load(folder, FRAMES)  # Loaded anew, so that no run finds work done by the one before.
        start = time.perf_counter()
        regalia.write(baked := regalia.bake(character, fps=rig.RATE), folder / "baked.glb")
        times.append(time.perf_counter() - start)
    regalia.write(character.model, folder / "source.glb")
    peer = python_peer("blender", ["bpy==5.0.*", "numpy<2"], "blender_keys.py", folder / "source.glb")
    keys = sum(len(track.times) for track in baked.clips[0].tracks if baked.nodes[track.node].name != "body")
    require(keys == peer["keys"] == 283 * FRAMES, f"we wrote {keys} keys, and the peer {peer['keys']}")
    return min(times), peer["seconds"], f"{keys:,} rotation keys each"
