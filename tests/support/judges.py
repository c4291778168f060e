"""Other people's files and programs. Without one a test skips, except in CI, where it fails."""

import atexit
import dataclasses
import functools
import importlib.util
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import regalia

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared" / "corpus"
NODE = ROOT / ".tools" / "node"
BLENDER = ROOT / ".tools" / "blender" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SCRIPTS = ROOT / "tests" / "scripts"
IN_CI = os.environ.get("CI") == "true"
NODE_TOOLS = "Node.js and the packages that .ci/judges installs"
#: The files that `assert_valid` had no validator for.
unvalidated = []


def need(present, what):
    if not present:
        (pytest.fail if IN_CI else pytest.skip)(f"needs {what}")


def corpus(path):
    need(CORPUS.is_dir(), "the corpus of real files in ../shared/corpus")
    return CORPUS / path


def copy_with_clips(path, to, *clips):
    """A character of the corpus with only some of its clips, for tests that would else spend minutes on the rest."""
    model = regalia.read(corpus(path))
    regalia.write(dataclasses.replace(model, clips=tuple(clip for clip in model.clips if clip.name in clips)), to)


def extra(module):
    need(importlib.util.find_spec(module), f"{module}, from the `all` extra")
    return importlib.import_module(module)


def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    need(path and importlib.util.find_spec("playwright"), "Chromium on the PATH, and Playwright")
    return path


def has_node():
    return bool(shutil.which("node")) and (NODE / "node_modules" / "gltf-validator").is_dir()


def _node(script):
    need(has_node(), NODE_TOOLS)
    # A script finds only the packages beside it. Tests run in parallel, so it is put there in one step.
    return ["node", Path(shutil.copy(SCRIPTS / script, NODE / f"{os.getpid()}.tmp")).replace(NODE / script)]


@functools.cache
def _validator():
    process = subprocess.Popen(_node("validate.mjs"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.communicate)
    return process


def validator_errors(path):
    """What the Khronos validator calls errors."""
    print(json.dumps(str(Path(path).resolve())), file=_validator().stdin, flush=True)
    return json.loads(_validator().stdout.readline())


def assert_valid(*paths):
    """Without the validator a test goes on, except in CI, and pytest's summary counts the files that went unseen."""
    if not (has_node() or IN_CI):
        unvalidated.extend(paths)
        return
    invalid = [(Path(path).name, errors[:2]) for path in paths if (errors := validator_errors(path))]
    assert not invalid, f"the Khronos validator refuses {invalid}"


def three_vertices(path, clip, time):
    """Every mesh's vertices in the world, as three.js plays a clip."""
    command = [*_node("three_vertices.mjs"), path, clip, str(time)]
    return np.reshape(json.loads(subprocess.run(command, capture_output=True, check=True).stdout), (-1, 3))


def run_node(script, **job):
    """What a script prints as JSON, given a job as JSON."""
    text = json.dumps(job, default=lambda values: np.ravel(values).tolist())
    return json.loads(subprocess.run(_node(script), input=text, stdout=subprocess.PIPE, text=True, check=True).stdout)


def blender_vertices(path, clip, frames):
    """By mesh name, its vertices (frames, vertices, 3) in the world as Blender plays a clip at 30 a second."""
    need(BLENDER.exists(), "the Blender module that .ci/judges installs")
    result = Path(path).with_suffix(".npz")
    subprocess.run([BLENDER, SCRIPTS / "blender_vertices.py", path, clip, json.dumps(frames), result], check=True)
    return dict(np.load(result))


def blender_fbx(path, *moments):
    """By importer, all vertices (moments, vertices, 3) as Blender plays an FBX file. A moment is a take and a time."""
    need(BLENDER.exists(), "the Blender module that .ci/judges installs")
    subprocess.run([BLENDER, SCRIPTS / "blender_fbx.py", path, json.dumps(moments), "blender.npz"], check=True)
    return dict(np.load("blender.npz"))


def godot_fbx(path, *moments):
    """The same for Godot, with its key optimiser off. CI has no Godot, so this skips there too."""
    if not (godot := os.environ.get("GODOT") or shutil.which("godot")):
        pytest.skip("needs Godot 4.3 or later, on the PATH or named by GODOT")
    project = Path(tempfile.mkdtemp(dir="."))
    shutil.copy(path, project / "model.fbx")
    shutil.copy(SCRIPTS / "godot_fbx.gd", project)
    (project / "project.godot").write_text("config_version=5\n")
    (project / "moments.json").write_text(json.dumps(moments))
    options = '_subresources={"nodes": {"PATH:AnimationPlayer": {"optimizer/enabled": false}}}'
    (project / "model.fbx.import").write_text(f'[remap]\nimporter="scene"\n[params]\nfbx/importer=0\n{options}\n')
    for arguments in (["--import"], ["--script", "godot_fbx.gd", "--quit-after", str(10 + 3 * len(moments))]):
        subprocess.run([godot, "--headless", "--path", project, *arguments], check=True, timeout=300)
    return np.array(json.loads((project / "poses.json").read_text()))


def ufbx(path, *moments):
    """What ufbx makes of an FBX file. A moment is a take and a time, or None; see `ufbx_poses.py`."""
    need(importlib.util.find_spec("ufbx"), "the ufbx package, from the `dev` group")
    # Without the tests' own start-up code, which this process has no use for.
    command = [sys.executable, "-E", SCRIPTS / "ufbx_poses.py", path, json.dumps(moments), "ufbx.pickle"]
    subprocess.run(command, check=True)
    return pickle.loads(Path("ufbx.pickle").read_bytes())


def expected(*suffixes):
    """The corpus's own measurements of its files of some kinds."""
    files = json.loads(corpus("expected.json").read_text())["files"]
    return {CORPUS / name: values for name, values in files.items() if name.endswith(suffixes)}
