"""The commands, as a user runs them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from regalia.cli import main

from reference import Gltf
from rigs import Raw, chain, character, clip, links, lozenge, socket

MOVE = clip(offset={"root": [[0, 0, 0, 0], [1, 1, 0, 0]]})


@pytest.fixture
def run(capsys):
    def command(line):
        return main(line.split()), *capsys.readouterr()

    character(links("c", 3), chain("c0", "tail"), socket("hook"), clips=[MOVE, MOVE | {"name": "Other"}])
    return command


def test_the_demo_writes_a_bake_and_a_gif_and_its_suggestions_work(run):
    status, out, _ = run("demo here")
    assert (status, Gltf("here/knight.glb").clips) == (0, ["Idle", "Run", "Jump", "Sit", "Fall"])
    with PIL.Image.open("here/knight.gif") as film:
        assert film.n_frames == 24
    suggestions = [line.removeprefix("  regalia ") for line in out.splitlines() if line.startswith("  regalia ")]
    suggestions.remove("edit here/knight.toml")
    assert [run(line + " --size 32" * line.startswith("render"))[0] for line in suggestions] == [0, 0, 0]


def test_the_demo_keeps_what_the_user_has_edited():
    from regalia.pipeline.demo import copy_example

    assert copy_example(Path("here")) == []
    Path("here/cape.toml").write_text("mine")
    assert (copy_example(Path("here")), Path("here/cape.toml").read_text()) == ([Path("here/cape.toml")], "mine")


def test_bake_takes_its_options(run):
    assert run("bake rig.toml -o out.glb --clip Ot* --fps 10 --loop no --settle 0")[:2] == (
        0,
        "Wrote out.glb: 5 joints, 1 mesh, 1 clip.\n",
    )
    assert len(Gltf("out.glb").named_tracks("Other")["c0", "rotation"][0]) == 11


def test_convert_scales_and_does_not_simulate(run):
    assert [run("convert rig.toml one.gltf")[0], run("convert one.gltf two.glb --scale 2")[0]] == [0, 0]
    np.testing.assert_allclose(Gltf("two.glb").vertices("Move", 0.5), 2 * Gltf("one.gltf").vertices("Move", 0.5))
    assert list(Gltf("two.glb").named_tracks("Move")) == [("root", "translation")]


def test_inspect(run):
    _, out, _ = run("inspect rig.toml")
    assert all(text in out for text in ("5 joints, 1 mesh, 2 clips", "\n      c0\n", "hook  (socket)", "moves 3 nodes"))
    contents = json.loads(run("inspect rig.toml --json")[1])
    assert contents["sockets"] == [{"name": "hook", "joint": "top", "holds": []}]
    assert contents["attachments"][0]["simulates"] == ["c0", "c1", "c2"]


def test_check_exits_1_past_a_threshold_that_a_flag_can_change(run):
    rod = {"axis": [0, -0.5, 0], "radius": 0.05, "response": "none"}
    character([], lozenge("top", position=[0.13, -0.4, 0], radius=0.1), socket(pendulum=rod))
    status, out, _ = run("check rig.toml --plot plot.png")
    assert (status, "20.0 mm inside 'lozenge'" in out, Path("plot.png").exists()) == (1, True, True)
    status, out, _ = run("check rig.toml --max-overlap 21 --json")
    assert (status, json.loads(out)["figures"][0]["overlap_mm"]) == (0, pytest.approx(20, abs=0.01))


def test_render_takes_its_options(run):
    assert run("render rig.toml -o out.png --clip Move --time 0.5 --view -30,20 --size 64x48 --debug")[0] == 0
    assert PIL.Image.open("out.png").size == (64, 48)


def cut_off():
    main(["convert", "base.toml", "whole.glb"])
    Path("rig.toml").write_text('base = "cut.glb"')
    Path("cut.glb").write_bytes(Path("whole.glb").read_bytes()[:-100])


def edit(old, new):
    return lambda: Path("rig.toml").write_text(Path("rig.toml").read_text().replace(old, new))


@pytest.mark.parametrize(
    "command", ["bake rig.toml -o out.glb", "convert rig.toml out.glb", "render rig.toml -o out.png"]
)
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: Path("rig.toml").unlink(), "there is no file 'rig.toml'"),
        (edit("base.toml", "bsae.toml"), "rig.toml:1: there is no file 'bsae.toml'. Did you mean 'base.toml'"),
        (edit('joint = "c0"', 'jiont = "c0"'), "rig.toml:6: unknown key 'jiont'. Did you mean 'joint'"),
        (edit('"c0"', '"C0"'), "rig.toml:6: there is no joint 'C0'. Did you mean 'c0'"),
        (cut_off, "cut.glb: the file is cut off at byte"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_the_output_whole(run, command, damage, message):
    damage()
    output = Path(command.split()[-1])
    output.write_text("earlier")
    before = sorted(Path().iterdir())
    status, _, err = run(command)
    assert (status, err.count("\n"), output.read_text(), sorted(Path().iterdir())) == (2, 1, "earlier", before)
    assert err.startswith(f"error: {message}")


@pytest.mark.parametrize(
    "line",
    [
        "bake rig.toml",
        "baek rig.toml",
        "bake rig.toml -o out.obj",
        "bake rig.toml -o out.glb --fps 0",
        "bake rig.toml -o out.glb --clip Nope",
        "bake rig.toml -o out.glb --root nowhere",
        "render rig.toml -o out.png --size big",
        "convert rig.toml rig.toml",
        "check rig.toml --max-pinned 2",
    ],
)
def test_bad_usage_exits_2(run, line):
    status, out, err = run(line)
    assert (status, out, err.count("\n"), err[:7]) == (2, "", 1, "error: ")


def test_warnings_go_to_standard_error_and_strict_makes_them_fail(run):
    edit("base =", "loop = { Nope = true }\nbase =")()
    status, _, err = run("bake rig.toml -o out.glb")
    assert (status, err[:34]) == (0, "warning: rig.toml:1: no clip match")
    assert (run("bake rig.toml -o strict.glb --strict")[0], Path("strict.glb").exists()) == (2, False)


def test_names_are_shown_as_text(run):
    raw = Raw()
    raw.add("nodes", name="[red]\x1b[2J\nx", mesh=raw.mesh())
    assert r"[red]\x1b[2J\nx" in run(f"inspect {raw.save()}")[1]


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize("line", ["--help", "inspect rig.toml", "convert rig.toml out.glb"])
def test_commands_that_move_nothing_do_not_import_numba(line):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "regalia", *line.split()], capture_output=True)
    assert (done.returncode, b" numba" in done.stderr) == (0, False)
