"""The same runs in Regalia, three-vrm and Godot. Each gives matrices (runs, frames, nodes, 4, 4), node to world."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

import judges

#: CI has none.
GODOT = os.environ.get("GODOT") or shutil.which("godot")
TIMES = np.arange(150) / 60


def run(clip=None, *, loops=True, speed=0.0, turn=0.0):
    """Go at a speed until 1.5 s, and turn by some degrees from 0.5 s on. No trial of the fit is the same."""
    headings = np.radians(turn) * np.clip((TIMES - 0.5) / 0.6, 0, 1)
    pace = speed * np.clip(np.minimum(TIMES, 1.5 - TIMES) / 0.15, 0, 1)
    places = np.cumsum(pace[:, None] * np.stack([np.sin(headings), 0 * headings, np.cos(headings)], 1), 0) / 60
    return {"clip": clip, "loops": loops, "path": np.column_stack([places, headings])}


def in_regalia(character, runs, watched):
    results = []
    for each in runs:
        hero, frames = character.spawn(), []
        hero.play(each["clip"], loop=each["loops"])
        for frame, (*place, heading) in enumerate(each["path"]):
            hero.move(place, (0, np.degrees(heading), 0))
            hero.step(1 / 60 if frame else 0)
            frames.append([hero.joint(name) for name in watched])
        results.append(frames)
    return np.array(results)


def in_three_vrm(*paths, runs=(), watched=()):
    """For each file, what `vrm_avatar.mjs` prints."""
    results = judges.run_node("vrm_avatar.mjs", paths=list(map(str, paths)), runs=list(runs), watched=list(watched))
    for result in results:
        result["runs"] = np.reshape(result["runs"], (len(runs), len(TIMES), len(watched), 4, 4)).swapaxes(-1, -2)
    return results


def in_godot(folder, name, *, runs=(), moments=(), watched=(), fps=60):
    """What `godot_scene.gd` writes, for a folder that is dropped into a new project."""
    project = Path("project")
    shutil.rmtree(project, ignore_errors=True)
    shutil.copytree(folder, project / "some where" / "hero")
    shutil.copy(judges.SCRIPTS / "godot_scene.gd", project)
    (project / "project.godot").write_text("config_version=5\n")
    job = {"scene": f"res://some where/hero/{name}.tscn", "runs": runs, "moments": moments, "watched": watched}
    (project / "job.json").write_text(json.dumps(job, default=lambda values: np.ravel(values).tolist()))
    for arguments in (["--import"], ["--script", "godot_scene.gd", "--fixed-fps", str(fps), "--quit-after", "100000"]):
        done = subprocess.run([GODOT, "--headless", "--path", project, *arguments], capture_output=True, timeout=900)
        said = (done.stdout + done.stderr).decode(errors="replace")
        assert (done.returncode, re.findall("ERROR|WARNING", said)) == (0, []), said[-3000:]
    result = json.loads((project / "result.json").read_text())
    for key, shape in (("runs", (len(runs), len(TIMES))), ("poses", (len(moments),))):
        columns = np.reshape(result[key], (*shape, len(watched), 4, 3)).swapaxes(-1, -2)
        result[key] = np.concatenate([columns, np.broadcast_to([0, 0, 0, 1], (*columns.shape[:-2], 1, 4))], -2)
    return result


def apart(first, second):
    """The distances between the nodes of two results."""
    return np.linalg.norm(first[..., :3, 3] - second[..., :3, 3], axis=-1)


def apart_from_regalia(ours, theirs):
    """The same, as seen from each one's first node, and allowing for Regalia's answering `move` a tick late."""
    ours, theirs = (each[..., :3, 3] - each[..., :1, :3, 3] for each in (ours, theirs))
    return np.linalg.norm(ours[:, 1:] - theirs[:, :-1], axis=-1)
