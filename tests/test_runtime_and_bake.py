"""Instances, loops and baking, and that they show the same motion."""

import math
from pathlib import Path

import numpy as np
import pytest

import regalia
from regalia import RegaliaError, RegaliaWarning

import judges
from reference import degrees_between
from rigs import EXAMPLE, angles, baked, chain, character, clip, curve, links, socket, started, watch


def sway(seconds, start=0.0, name="Move"):
    keys = [
        [start + t, *value]
        for t, *value in curve(lambda t: (25 * math.sin(2 * math.pi * t), 0, 25 * math.cos(2 * math.pi * t)), seconds)
    ]
    return clip(name, rotation={"top": keys})


def tail(*clips, **top):
    return character(links("c", 3), chain("c0"), clips=clips, **top)


@pytest.mark.parametrize(("name", "cycles"), [("Jump", 0), ("Run", 20)])
def test_the_library_and_a_bake_show_the_same_motion(knight, name, cycles):
    file, hero = baked(knight, clips=name), started(knight, name)
    hero.step(cycles * 0.8)
    for frame in range(23):
        np.testing.assert_allclose(
            hero.vertices("cape"), file.vertices(name, frame / 30, "cape"), atol=1e-3 if cycles else 1e-5
        )
        np.testing.assert_allclose(hero.socket("sword"), file.world("sword", name, frame / 30), atol=1e-5)
        hero.step(1 / 30)


def test_blender_and_three_js_play_a_bake_to_the_same_vertices(knight):
    file, frames = baked(knight), [0, 20, 33, 50]
    poses = [started(knight, "Jump") for _ in frames]
    for hero, frame in zip(poses, frames, strict=True):
        hero.step(frame / 30)
    meshes = judges.blender_vertices("baked.glb", "Jump", frames)
    assert len(meshes) == 3
    for name, vertices in meshes.items():
        np.testing.assert_allclose(vertices, [hero.vertices(name) for hero in poses], atol=2e-5)
    np.testing.assert_allclose(
        judges.three_vertices("baked.glb", "Jump", 33 / 30), file.vertices("Jump", 33 / 30), atol=1e-5
    )


def test_the_same_input_gives_the_same_bytes():
    for name in ("a.glb", "b.glb"):
        baked(regalia.load(EXAMPLE / "knight.toml"), name)
    assert Path("a.glb").read_bytes() == Path("b.glb").read_bytes()


def test_untouched_tracks_keep_their_keys_and_clips_their_names():
    rig = tail(sway(1, name="Walk [fast]"), sway(1, name="Wave"), sway(1, name="Run"))
    assert baked(rig, clips=["Run", "Walk [fast]"]).clips == ["Walk [fast]", "Run"]
    model = regalia.bake(rig, clips="W*", fps=7)
    assert model.clips[1].tracks[0] is rig.model.clips[1].tracks[0]
    assert model.clips[1].tracks[1].times == pytest.approx(np.arange(8) / 7)
    with pytest.raises(RegaliaError, match=r"no clip 'run'. Did you mean 'Run'"):
        regalia.bake(rig, clips=["run"])


def test_an_empty_socket_carries_its_motion():
    tracks = baked(character([], socket(position=[1, 0, 0], spring={"stiffness": 30}), clips=[sway(1)])).named_tracks(
        "Move"
    )
    assert np.ptp(tracks["bob", "translation"][1], axis=0).max() > 0.05


def test_a_clip_starts_settled_unless_told_not_to():
    still = clip(offset={"root": [[0, 0, 0, 0], [1, 0, 0, 0]]})
    rig = character([], socket(pendulum={"axis": [0.5, 0, 0], "angle": 120, "damping": 0}), clips=[still])
    settled, raw = (
        baked(rig, loop=False, settle=settle).named_tracks("Move")["bob", "rotation"][1] for settle in (30, 0)
    )
    assert degrees_between(settled, [0, 0, 0, 1]) == pytest.approx([90] * 31, abs=0.05)
    assert degrees_between(raw[:2], [0, 0, 0, 1]) == pytest.approx([0, math.degrees(9.81 / 0.5 * 3 / 3600)], abs=0.01)


@pytest.mark.parametrize("start", [0, 1 / 30])
def test_a_loop_that_stops_a_frame_short_moves_as_the_whole_one_does_and_gains_no_key(start):
    whole, short = (
        baked(tail(sway(seconds, start)), fps=60).named_tracks("Move")["c2", "rotation"] for seconds in (1, 59 / 60)
    )
    assert short[0] == pytest.approx(whole[0][:-1])
    assert degrees_between(short[1], whole[1][:-1]).max() < 0.02


@pytest.mark.parametrize(
    ("seconds", "top", "option", "loops"),
    [
        (1, {}, None, True),
        (0.6, {}, None, False),
        (1, {"M*": False}, None, False),
        (1, {"M*": False}, True, True),
        (0.6, {"Move": True}, None, True),
        (1, {}, False, False),
    ],
)
def test_who_decides_whether_a_clip_loops(seconds, top, option, loops):
    rig = tail(sway(seconds), loop=top)
    turns = baked(rig, loop=option).named_tracks("Move")["c2", "rotation"][1]
    assert (degrees_between(turns[0], turns[-1]) < 0.01) == loops
    hero = started(rig, "Move", loop=option)
    hero.step(3)
    assert (np.ptp(watch(hero, lambda: hero.joint("top")[0, 1], 1)) > 0) == loops


def test_patterns_that_match_no_clip_and_a_bake_with_no_clips_are_warned_of():
    with pytest.warns(RegaliaWarning, match="no clip matches 'move'. Did you mean 'Move'"):
        tail(sway(1), loop={"move": True})
    with pytest.warns(RegaliaWarning, match="no clips, so nothing was simulated"):
        baked(tail())


def test_a_cut_to_another_clip_flings_nothing():
    here, there = (
        clip(name, offset={"top": [[0, x, 0, 0], [1, x, 0, 0]]}) for name, x in (("Here", 0), ("There", 0.3))
    )
    hero = started(tail(here, there), "Here")
    hero.step(0.51)
    hero.play("There")
    assert (hero.time, hero.joint("top")[0, 3]) == (0, pytest.approx(0.3))
    assert angles(watch(hero, lambda: hero.joint("c2")[:3, 1], 1), [0, 1, 0]).max() < 0.01


def test_a_crowd_has_a_leading_axis_and_moves_as_single_instances_do(knight):
    crowd, hero = knight.spawn(3), knight.spawn()
    crowd.move([[0, 0, 0], [10, 0, 0], [0, 0, 5]], [0, 90, 0])
    hero.move([10, 0, 0], [0, 90, 0])
    for each in (crowd, hero):
        each.play("Run")
        each.step(0.31)
    assert crowd.socket("sword").shape == (3, 4, 4)
    np.testing.assert_array_equal(crowd.vertices()[1], hero.vertices())
    np.testing.assert_allclose(
        crowd.joints()[2, :, :3, 3] - crowd.joints()[0, :, :3, 3], [[0, 0, 5]] * len(knight.joints), atol=1e-6
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda hero: hero.play("run"), "Did you mean 'Run'"),
        (lambda hero: hero.step(-1), "a step must be from 0"),
        (lambda hero: hero.step(math.nan), "not nan"),
        (lambda hero: hero.step(1e9), "a million ticks"),
        (lambda hero: hero.move([0, math.inf, 0]), "position must be 3 numbers"),
        (lambda hero: hero.teleport(rotation=[[0, 0, 0]] * 2), "rotation must be 3 or 4 numbers"),
        (lambda hero: hero.socket("swrod"), "Did you mean 'sword'"),
        (lambda hero: hero.joint("hed"), "Did you mean 'head'"),
        (lambda hero: hero.vertices("cap"), "Did you mean 'cape'"),
    ],
)
def test_bad_calls_say_what_is_wrong(knight, call, message):
    with pytest.raises(RegaliaError, match=message):
        call(knight.spawn())


def test_the_example_is_clear_of_its_lozenges_in_every_frame(knight):
    for fps in (30, 60, 97):
        report = regalia.check(knight, fps=fps)
        assert report.findings == ()
        assert max(entry.overlap_mm for entry in report.figures) < 1


def test_every_public_name_exists():
    assert all(getattr(regalia, name).__doc__ for name in regalia.__all__)
