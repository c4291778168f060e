"""Clips whose feet are placed by a closed form, on figures of other builds."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia.maths import transforms
from regalia.model import Clip, Track
from regalia.model.humanoid import find_humanoid

import disguises
import figures
import gaits
import lofts
import rigs
from humans import human, saved
from reference import Gltf

TIMES = np.linspace(0, 2, 61)
WAVE = (1 - np.cos(np.pi * TIMES)) / 2
#: Long in the thigh and short in the shin, with legs 0.6 m long.
STOCKY = """!root - 0 0 0; pelvis ^ 0 72 0; spine ^ 0 85 0; chest ^ 0 100 0; head ^ 0 120 0
    upperarm_{s} chest 18 110 0; lowerarm_{s} ^ 40 110 0; hand_{s} ^ 60 110 0
    thigh_{s} pelvis 14 70 0; calf_{s} ^ 14 30 0; foot_{s} ^ 14 10 0; ball_{s} ^ 14 2 12"""


def stepping(hips, left, right, pitch=0 * TIMES, model=None):
    """A figure whose hips and ankles take these paths of (height, forward). Its thighs and shins are 0.45 m long."""
    model = model or human()
    names, times = [node.name for node in model.nodes], np.float32(TIMES)
    tracks = [Track(0, "translation", times, np.float32(np.c_[0 * TIMES, np.transpose(hips)]))]
    for side, ankle in (("left", left), ("right", right)):
        down, ahead = hips[0] - ankle[0], ankle[1] - hips[1]
        swing, bend = np.degrees(np.arctan2(ahead, down)), np.degrees(np.arccos(np.hypot(down, ahead) / 0.9))
        for role, angle in (("UpperLeg", -swing - bend), ("LowerLeg", 2 * bend), ("Foot", swing - bend + pitch)):
            tracks.append(
                Track(names.index(side + role), "rotation", times, np.float32(transforms.about((1, 0, 0), angle)))
            )
    return dataclasses.replace(model, clips=(Clip("Move", tuple(tracks)),))


def squat(floor=0.0):
    standing = np.array([0.08 + floor + 0 * TIMES, 0 * TIMES])
    return stepping(np.array([0.97 + floor - 0.4 * WAVE, -0.1 * WAVE]), standing, standing)


def walk(ground_speed):
    """Each foot is down for 0.6 of a second's stride of 0.8 m, and swings 0.1 m high."""

    def ankle(offset):
        strides, phase = np.divmod(TIMES + offset, 1)
        swing = np.clip((phase - 0.6) / 0.4, 0, 1)
        ahead = 0.8 * (strides + swing**2 * (3 - 2 * swing) - offset + 0.3)
        return np.array([0.08 + 0.1 * np.sin(np.pi * swing), ahead - ground_speed * TIMES])

    return stepping(np.array([0.9 + 0 * TIMES, (0.8 - ground_speed) * TIMES]), ankle(0.1), ankle(0.6))


def retargeted(source, base=None, **keys):
    base = base or figures.built(STOCKY)[0]
    return regalia.load(rigs.define(saved(base, "base.glb"), clips=[saved(source, "source.glb")], **keys)).model


def paths(model):
    return gaits.places(model, find_humanoid(model).roles, model.clips[0], TIMES)


def test_feet_stay_put_in_a_squat_and_slide_without_planting():
    for path in (paths(retargeted(squat()))[role] for role in ("leftFoot", "rightToes")):
        assert_allclose(path, path[[0] * len(TIMES)], atol=1e-4)
    assert paths(retargeted(squat()))["leftFoot"][0, 1] == pytest.approx(0.1, abs=1e-4)
    assert np.ptp(paths(retargeted(squat(), plant_feet=False))["leftFoot"][:, 2]) > 0.1


def test_feet_of_the_same_kind_of_skeleton_are_planted_and_its_other_tracks_are_copied():
    model = human()
    world = model.rest_world.copy()
    world[[n for n, node in enumerate(model.nodes) if "LowerLeg" in node.name], 1, 3] -= 0.15
    source = squat()
    nod = Track(3, "rotation", np.float32([0, 2]), np.float32([[0, 0, 0, 1], [0.6, 0, 0, 0.8]]), "STEP")
    source = dataclasses.replace(source, clips=(Clip("Move", (*source.clips[0].tracks, nod)),))
    result = retargeted(source, disguises.rebuilt(model, world=world))
    assert np.ptp(paths(result)["leftFoot"], axis=0).max() < 1e-4
    [copied] = (track for track in result.clips[0].tracks if track.node == 3)
    assert (copied.interpolation, copied.values.tolist()) == ("STEP", nod.values.tolist())


@pytest.mark.parametrize("ground_speed", [0, 0.8])
def test_a_planted_foot_goes_with_the_ground_and_nothing_jumps(ground_speed):
    ours = paths(retargeted(walk(ground_speed)))
    is_down = ((TIMES + 0.1) % 1 < 0.59)[:-1] & ((TIMES + 0.1) % 1 < 0.59)[1:]
    steps = np.diff(ours["leftFoot"], axis=0) * 30
    assert_allclose(steps[is_down], [[0, 0, -ground_speed * 0.6 / 0.9]] * is_down.sum(), atol=2e-3)
    assert ours["leftFoot"][:, 1].min() == pytest.approx(0.1, abs=1e-4)
    free = paths(retargeted(walk(ground_speed), plant_feet=False))
    for role in ("leftFoot", "leftLowerLeg", "leftUpperLeg"):
        assert np.abs(np.diff(ours[role] - free[role], axis=0)).max() < 0.02
        assert_allclose(ours[role][-1] - ours[role][0], [0, 0, (0.8 - ground_speed) * 2 * 0.6 / 0.9], atol=1e-4)


@pytest.mark.parametrize(("ground_speed", "travel"), [(0, 1.6 * 0.6 / 0.9), (0.8, 0)])
def test_the_root_takes_the_travel_of_a_clip_that_travels(ground_speed, travel):
    model = retargeted(walk(ground_speed))
    root = gaits.played(model, model.clips[0], TIMES, [0])[0][:, :3, 3]
    assert_allclose(root[:, :2], 0, atol=1e-5)
    assert root[-1, 2] - root[0, 2] == pytest.approx(travel, abs=1e-4)


def test_a_large_shoe_does_not_go_through_the_floor():
    shoes = [
        lofts.Loft(lofts.rings((0.1, 0.07, 0.25, 0.15), (0, 0.07, 0.25, 0.15), x=0.1 * x), side + "Foot")
        for side, x in lofts.SIDES
    ]
    ankle = np.array([0.08 + 0.1 * WAVE, 0 * TIMES])
    source = stepping(np.array([0.9 + 0.1 * WAVE, 0 * TIMES]), ankle, ankle, 40 * WAVE, human(legs=0.45, spines=3))
    lowest = {}
    for plant_feet in (False, True):
        regalia.write(retargeted(source, lofts.figure(*shoes), plant_feet=plant_feet), "out.glb")
        lowest[plant_feet] = min(Gltf("out.glb").vertices("Move", time)[:, 1].min() for time in TIMES[::6])
    assert lowest[False] < -0.1
    assert lowest[True] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("floor", [-0.9, 0.45])
def test_a_foot_that_is_held_far_from_the_floor_stays_there(floor):
    foot = paths(retargeted(squat(floor)))["leftFoot"]
    assert_allclose(foot, foot[[0] * len(TIMES)] * [1, 0, 1] + [0, 0.1 + floor * 0.6 / 0.9, 0], atol=1e-3)


def test_a_slim_figure_sits_on_the_floor_where_a_stout_one_does():
    stout = lofts.figure(lofts.Loft(lofts.rings((1.1, 0.4, 0.4), (0.9, 0.4, 0.4)), "hips"))
    ankle = np.array([0.08 + 0 * TIMES, 0.8 + 0 * TIMES])
    source = stepping(np.array([0.4 + 0 * TIMES, 0 * TIMES]), ankle, ankle, model=stout)
    ours = paths(retargeted(source, human("mixamo", spines=3)))
    assert ours["leftUpperLeg"][0, 1] == pytest.approx(0.12, abs=0.03)
    assert ours["leftFoot"][0, 1] == pytest.approx(0.08, abs=1e-3)
