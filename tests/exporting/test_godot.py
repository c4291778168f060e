"""Those that run Godot skip without it, in CI too. Run them by hand, with GODOT naming the program."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaWarning
from regalia.cli import main
from regalia.maths import transforms
from regalia.model import Clip, Track

import avatars
import engines
import humans
import judges
import rigs

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")

#: It needs no fitting, and moves in Godot as it does in Regalia.
EXACT = {"response": "vrm", "contact": "tip", "length": "bone", "angle": 179, "radius": 0.02}
needs_godot = pytest.mark.skipif(not engines.GODOT, reason="needs Godot 4.6, on the PATH or named by GODOT")
ODD = 'a"]\n[node name="x" \\ 髪:/%'


def nod(model, name, times, degrees, node="head"):
    index = next(index for index, each in enumerate(model.nodes) if each.name == node)
    keys = transforms.multiply(model.nodes[index].rotation, transforms.about((1, 0, 0), degrees))
    return Clip(name, (Track(index, "rotation", np.float32(times), np.float32(keys)),))


def hero(*attachments, clips=None, unit=1, rename=None, **top):
    model = avatars.braided(humans.human(unit=unit, axes=2), unit)
    frames = np.arange(24) / 24
    usual = [("Nod", frames + 0.25, 30 * np.sin(2 * np.pi * frames)), ("Fall_loop", [0, 0.5], [0, 80])]
    model = dataclasses.replace(model, clips=tuple(nod(model, *each) for each in clips or usual))
    nodes = (dataclasses.replace(node, name=(rename or {}).get(node.name, node.name)) for node in model.nodes)
    base = humans.saved(dataclasses.replace(model, nodes=tuple(nodes)), "base.glb")
    return regalia.load(rigs.define(base, *attachments, path="hero.toml", scale=unit, **top))


def braid(joints=avatars.BRAID, **pendulum):
    return rigs.chain(joints[0], "braid", **pendulum or EXACT) | {"path": joints[1:]}


def odd_hero():
    joints = [ODD, "Skeleton3D", "b.c", "b:c"]
    rename = dict(zip(avatars.BRAID, joints, strict=True)) | {"body": "body-col"}
    clips = [(name, [0, 1], [0, 50]) for name in (ODD, "a.b", "a:b")]
    return hero(braid(joints), rigs.lozenge("spine2", ODD, radius=0.1), clips=clips, rename=rename)


def test_the_import_settings_loop_what_regalia_loops_and_fall_on_every_key():
    hero(braid())
    assert main(["export", "hero.toml", "--for", "godot", "-o", "out"]) == 0
    names = {path.name for path in Path("out").iterdir()}
    assert names == {"hero.glb", "hero.glb.import", "hero.tscn", "regalia_loose_parts.gd"}
    settings = Path("out/hero.glb.import").read_text()
    assert re.findall(r'"(\w+)": \{\n"settings/loop_mode": (\d)', settings) == [("Nod", "1"), ("Fall_loop", "0")]
    assert "animation/fps = 120\n" in settings
    assert regalia.read("out/hero.glb").clips[0].end == pytest.approx(1), "the loop starts at 0, and has its last frame"
    assert main(["export", "hero.toml", "--for", "godot", "-o", "out", "--loop", "no"]) == 0
    assert 'loop_mode": 1' not in Path("out/hero.glb.import").read_text()


def test_keys_that_no_rate_falls_on_are_reported():
    with pytest.warns(RegaliaWarning, match="rounds the corners of 'Odd'"):
        regalia.export(hero(clips=[("Odd", [0, 0.1237, 0.7771, 1], [0, 20, 0, 5])]), "out", target="godot")
    assert "SpringBone" not in Path("out/hero.tscn").read_text()


def test_names_stay_text():
    regalia.export(odd_hero(), "out", target="godot", name="it's [a] hero")
    script = Path(regalia.__file__).parent / "exporting" / "godot" / "regalia_loose_parts.gd"
    assert Path("out", script.name).read_bytes() == script.read_bytes()
    for name in ("it's [a] hero.tscn", "it's [a] hero.glb.import"):
        text = Path("out", name).read_text("utf-8")
        outside_strings = re.sub(r'"(\\.|[^"\\\n])*"', "", text)
        assert "髪" in text
        assert not re.search('髪|"', outside_strings)


@needs_godot
def test_godot_takes_odd_names():
    regalia.export(odd_hero(), "out", target="godot", name="it's [a] hero")
    bake = regalia.read("out/it's [a] hero.glb")
    result = engines.in_godot("out", "it's [a] hero", runs=[engines.run(speed=2)], watched=["b_c_2", "head"])
    assert sorted(result["loops"]) == sorted(clip.name for clip in bake.clips)
    assert "StaticBody3D" not in result["classes"]
    assert np.ptp(result["runs"][0, :, 0, 2, 3] - result["runs"][0, :, 1, 2, 3]) > 0.1


@pytest.mark.parametrize("fps", [60, 144])
@needs_godot
def test_godot_steps_as_regalia_does_at_any_unit_and_frame_rate_and_follows_keys(fps):
    clips = [("Wag", [0, 0.5, 1], [0, 60, 0], "braid1"), ("Nod", [0, 0.5, 1], [0, 30, 0])]
    ball = rigs.lozenge("spine2", size=[0.1, 0, 0], radius=0.17)
    character = hero(braid(**EXACT, stiffness={"root": 30, "tip": 5}), ball, clips=clips, unit=0.01, ground=1.16)
    regalia.export(character, "out", target="godot")
    runs = [engines.run(speed=2.5), engines.run("Wag"), engines.run("Nod")]
    result = engines.in_godot("out", "hero", runs=runs, watched=avatars.BRAID, fps=fps)
    ours = engines.in_regalia(character, runs, avatars.BRAID)
    moved, played = engines.apart_from_regalia(ours, result["runs"])[0], engines.apart(ours, result["runs"])[1:]
    assert max(moved.max(), played.max()) < 0.002


@needs_godot
def test_godot_keeps_a_hinge_in_its_plane():
    sign = rigs.socket("sign", "head", pendulum={"axis": [0, -0.3, 0], "limit": "hinge"}, rotation_space="character")
    regalia.export(hero(sign), "out", target="godot")
    runs = [engines.run(speed=2, turn=170)]
    head, tip = engines.in_godot("out", "hero", runs=runs, watched=["head", "sign_tip"])["runs"][0].swapaxes(0, 1)
    offsets = np.linalg.solve(head, tip)[:, :3, 3]
    spreads = np.linalg.svd(offsets, compute_uv=False)
    assert spreads[2] < 1e-4 < 0.1 < spreads[1]


@needs_godot
def test_godot_moves_an_avatar_as_three_vrm_does():
    regalia.export(regalia.load(avatars.new()), "out", target="godot", name="ada")
    regalia.write(regalia.load("ada.vrm"), "out.vrm")
    job = {"runs": [engines.run(speed=2, turn=120)], "watched": avatars.BRAID}
    apart = engines.apart(
        engines.in_godot("out", "ada", **job)["runs"], engines.in_three_vrm("out.vrm", **job)[0]["runs"]
    )
    assert apart.mean() < 0.003


@needs_godot
def test_the_knight_in_godot():
    judges.copy_with_clips("gltf/kaykit/Knight.glb", "Knight.glb", "Idle", "Running_A", "Death_A")
    knight = regalia.load(regalia.init("Knight.glb").definition)
    regalia.export(knight, "out", target="godot", name="knight")
    moments = [(clip, time) for clip in knight.clips for time in (0, 0.1234, 0.41, 0.777)]
    watched, runs = [*knight.joints, "cape_end04"], [engines.run("Idle"), engines.run("Idle", turn=180)]
    result = engines.in_godot("out", "knight", runs=runs, moments=moments, watched=watched)
    assert result["loops"] == {"Idle": True, "Running_A": True, "Death_A": False}
    regalia.write(regalia.bake(knight), "baked.glb")
    baked = regalia.load("baked.glb").spawn()
    for (clip, time), pose in zip(moments, result["poses"], strict=True):
        baked.play(clip, time=time, loop=False)
        assert_allclose(pose[:, :3, 3], [baked.joint(name)[:3, 3] for name in watched], atol=1e-5)
    still, turned = np.linalg.solve(result["runs"][:, :, watched.index("chest")], result["runs"][:, :, -1])
    swing = engines.apart(still, turned)
    print(f"a turn swings the hem by {swing.max():.2f} m, and it ends {1000 * swing[-1]:.0f} mm from where it hung")
    assert swing.max() > 0.2 > 0.02 > swing[-1]
