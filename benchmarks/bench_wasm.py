"""`wasm`: the `dynamics` workload in Node, until three.js's bones hold the pose, beside three-vrm in that process."""

from pathlib import Path

import bench_dynamics
import numpy as np
import swinging_rig as rig

import regalia


def run(folder: Path) -> tuple[float, float, str]:
    regalia.export(rig.load(folder, bench_dynamics.FRAMES + 1), folder / "out", target="three", name="rig")
    peer = bench_dynamics.run_peer(folder, exported=str(folder / "out"))
    ours = peer["regalia"]
    agreement = bench_dynamics.agreement(np.array(ours["rest"]), np.array(ours["moving"]), peer)
    return ours["seconds"], peer["seconds"], f"{ours['seconds'] / len(ours['rest']) * 1e9:.1f} ns a joint; {agreement}"
