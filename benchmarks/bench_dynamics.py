"""`dynamics` and `dynamics_uneven`: one whole `step` of 283 pendula against 5 capsules, beside three-vrm."""

import json
from pathlib import Path

import numpy as np
import swinging_rig as rig
from harness import RUNS, best_of, node_peer, require

FRAMES = 600


def _clearance(points: np.ndarray) -> np.ndarray:
    """From the surface of a sphere of the chains' radius, at points in the body's frame, to the nearest capsule."""
    gaps = [
        np.linalg.norm((np.abs(points - centre) - size).clip(0), axis=-1) - radius
        for centre, size, radius in rig.CAPSULES
    ]
    return np.min(gaps, 0) - rig.RADIUS


def _tips(joints: np.ndarray) -> np.ndarray:
    bones = np.array([(*bone, 1) for _, bone, count in rig.chains() for _ in range(count)])
    return (np.linalg.inv(joints[0]) @ joints[1:] @ bones[..., None])[:, :3, 0]


def run(folder: Path) -> tuple[float, float, str]:
    return _run(folder, [1 / rig.RATE] * FRAMES)


def uneven(folder: Path) -> tuple[float, float, str]:
    """Steps of 14 to 19 ms that never land on a tick, as in a game. On average they are as long as the peer's."""
    steps = np.random.default_rng(0).uniform(0.014, 0.019, FRAMES)
    steps = (steps + 1 / rig.RATE - steps.mean() + 1e-6).clip(0.014, 0.019)
    ticks = np.cumsum(steps) * rig.RATE
    require(np.abs(ticks - ticks.round()).min() > 1e-5, "a step lands on a tick")
    return _run(folder, steps.tolist())


def _run(folder: Path, steps: list[float]) -> tuple[float, float, str]:
    hero = rig.load(folder, FRAMES + 1).spawn()

    def play() -> None:
        hero.play("Move")
        for seconds in steps:
            hero.step(seconds)

    at_rest = _tips(hero.joints())
    ours = best_of(play) / FRAMES
    hero.play("Move")
    moving = np.array([(hero.step(seconds), _tips(hero.joints()))[1] for seconds in steps])

    peer = run_peer(folder)
    return ours, peer["seconds"], f"{ours / len(at_rest) * 1e9:.1f} ns a joint; {agreement(at_rest, moving, peer)}"


def run_peer(folder: Path, **more: str) -> dict:
    job = {"chains": rig.chains(), "capsules": rig.CAPSULES, "radius": rig.RADIUS, "rate": rig.RATE, "runs": RUNS}
    (folder / "job.json").write_text(json.dumps(job | more | {"keys": rig.root_keys(FRAMES + 1)[1:].tolist()}))
    return node_peer("springbone", ["three", "@pixiv/three-vrm-springbone"], "springbone.mjs", folder / "job.json")


def agreement(at_rest: np.ndarray, moving: np.ndarray, peer: dict) -> str:
    """The solvers differ, but under the same forces they must hang alike and meet the capsules about as often."""
    apart = float(np.linalg.norm(at_rest - peer["rest"], axis=1).mean())
    contact = [float(np.mean(_clearance(np.array(tips)) < 0.005)) for tips in (moving, peer["moving"])]
    require(apart < 0.02, f"at rest, tips are {apart:.3f} m apart on average")
    require(_clearance(moving).min() > -0.01, f"our tips get {-_clearance(moving).min():.3f} m into a capsule")
    touching = f"tips in contact: {contact[0]:.0%}, and {contact[1]:.0%} in the peer"
    return f"{touching}; {apart * 1e3:.1f} mm apart at rest"
