"""Parts that have only some of a body, on a base that names its joints otherwise."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaWarning
from regalia.maths import transforms
from regalia.pipeline.describe import describe

import disguises
import figures
import lofts
import rigs
from humans import human, saved, with_clip
from reference import Gltf

BEND = {"m:Spine1": (20, 10, 0), "m:LeftArm": (0, 0, -50), "m:LeftForeArm": (0, -70, 0), "m:LeftUpLeg": (-40, 0, 0)}
BEND |= {"m:LeftLeg": (60, 0, 0), "m:LeftHandIndex1": (0, 0, -60), "m:LeftHandRing2": (0, 0, -40), "m:Head": (0, 50, 0)}
SHIRT = "a - 0 98 0; b ^ 0 120 0; c ^ 0 132 0; d{S} ^ 18 142 0; e{S} ^ 45 142 -1"
TROUSERS = "a - 0 98 0; b{S} ^ 9 92 0; c{S} ^ 9 51 0; d{S} ^ 9 9 -1"
GLOVES = "a{S} - 72 142 0;" + figures.fingers("*#{S}", "a{S}", "p q r s t")
PARTS = {"shirt": SHIRT, "trousers": TROUSERS, "gloves": GLOVES, "hat": "a - 0 157 1"}


def worn(part, *more, **keys):
    base = saved(with_clip(figures.built(figures.HUMANOIDS["mixamo"])[0], BEND), "base.glb")
    nodes = (*part.nodes[:-1], dataclasses.replace(part.nodes[-1], name="part"))
    return regalia.load(
        rigs.define(base, rigs.skin(saved(dataclasses.replace(part, nodes=nodes), "part.glb"), **keys), *more)
    )


def gaps(character, time):
    """From the middle of each of the part's triangles to the nearest of the body's. Both have one on each joint."""
    regalia.write(character.model, "out.glb")
    part, body = (Gltf("out.glb").vertices("Move", time, name).reshape(-1, 3, 3).mean(1) for name in ("part", "mesh"))
    return np.linalg.norm(part[:, None] - body, axis=2).min(1)


@pytest.mark.parametrize("layout", PARTS.values(), ids=PARTS)
@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_part_is_matched_by_place_whatever_its_names_axes_and_unit(layout, unit):
    part = disguises.with_other_axes(figures.built(layout)[0], np.random.default_rng(0))
    character = worn(disguises.moved(part, scale=1 / unit))
    assert gaps(character, 0).max() < 1e-4
    assert gaps(character, 1).max() < 0.006


def test_joints_that_are_a_little_off_leave_the_part_where_it_was_modelled():
    part = figures.built(SHIRT.replace("45 142 -1", "46 143.5 0").replace("0 120 0", "0 122 1"))[0]
    character = worn(part)
    assert gaps(character, 1).max() < 0.03
    assert_allclose(Gltf("out.glb").vertices(name="part"), part.rest_vertices(len(part.nodes) - 1), atol=1e-5)


@pytest.mark.parametrize("names", [("d{S}", "e{S}", "f{S}"), ("upperarm_{s}", "lowerarm_{s}", "hand_{s}")])
def test_sleeves_in_an_a_pose_go_on_arms_in_a_t_pose(names):
    layout = "a - 0 98 0; c ^ 0 132 0; {} ^ 18 142 0; {} ^ 37 123 -1; {} ^ 56 104 0".format(*names)
    assert gaps(worn(figures.built(layout)[0]), 1).max() < 0.01


def test_a_part_that_shares_its_trunk_s_names_still_has_its_sleeves_matched():
    layout = "m:Spine2 - 0 132 0; upperarm_{s} ^ 18 142 0; lowerarm_{s} ^ 37 123 -1; hand_{s} ^ 56 104 0"
    matches = describe(worn(figures.built(layout)[0]))["loose_matches"]["part"]
    assert (len(matches), matches["upperarm_l"], matches["hand_r"]) == (6, "m:LeftArm", "m:RightHand")


def test_the_gloves_of_a_shorter_body_are_matched_by_their_names():
    layout = "hand_{s} - 72 142 0;" + figures.fingers("*_0#_{s}", "hand_{s}", figures.FIVE.lower())
    character = worn(disguises.moved(figures.built(layout)[0], scale=0.9), scale=1)
    matches = describe(character)["loose_matches"]["part"]
    assert (matches["hand_r"], matches["ring_02_l"]) == ("m:RightHand", "m:LeftHandRing2")


def test_a_definition_may_still_name_a_joint_that_was_matched():
    hero = worn(figures.built(SHIRT)[0], rigs.socket("patch", "eL")).spawn()
    assert_allclose(hero.socket("patch"), hero.joint("m:LeftForeArm"), atol=1e-6)


@pytest.mark.parametrize(
    "layout",
    [
        "m:Hips - 0 98 0;" + figures.strands("m:Hips", 8, 94, step=21),
        "m:Hips - 0 98 0; a{S} ^ 9 92 6; b{S} ^ 9 51 7; c{S} ^ 9 12 7",
        "m:Spine2 - 0 132 0; a ^ 0 146 -6; b ^ 0 120 -12; c ^ 0 98 -14",
        "m:LeftForeArm - 45 142 -1; wrist_cuff_l ^ 70 141 0; b ^ 70 120 0",
        "m:Spine2 - 0 132 0; wing_arm_{S} ^ 8 140 -10; wing_forearm_{S} ^ 40 155 -20; wing_hand_{S} ^ 70 150 -20",
        "m:Hips - 0 98 0; skirt_thigh_{S} ^ 18 92 0; skirt_knee_{S} ^ 22 55 0; skirt_ankle_{S} ^ 25 15 0",
        "m:Hips - 0 98 0; coat0{S} ^ 10 93 -1; coat1{S} ^ 10 52 -1; coat2{S} ^ 10 25 -10",
        "m:Spine2 - 0 132 0; snake1 ^ 10 146 -6; snake_head ^ 20 160 0",
    ],
    ids=["skirt", "tight skirt", "cape", "cuff", "wings", "skirt with knees", "coat tails", "snake"],
)
def test_joints_of_cloth_near_the_body_are_left_alone(layout):
    assert describe(worn(figures.built(layout)[0]))["loose_matches"] == {}


def test_a_chain_that_starts_at_a_joint_of_the_body_does_not_swing_the_body():
    part = figures.built("hair_root - 0 157 1; a ^ 0 150 -12; b ^ 0 130 -14")[0]
    with pytest.warns(RegaliaWarning, match="no joint in common"):
        described = describe(worn(part, rigs.chain("hair_r*")))
    assert described["attachments"][1]["simulates"] == ["hair_root", "a", "b"]


def test_a_part_that_lies_on_a_limb_and_matches_nothing_there_is_not_silent():
    part = figures.built("m:Spine2 - 0 132 0; bracer ^ 58 142 0")[0]
    with pytest.warns(
        RegaliaWarning, match=r"lies on the left arm, but will not move .* 'bracer'. Pair them in a `joints`"
    ):
        worn(part)
    assert describe(worn(part, joints={"bracer": "m:LeftForeArm"}))["loose_matches"]


def test_nor_is_one_that_goes_around_a_limb_from_a_joint_elsewhere():
    greave = lofts.Loft(lofts.rings((0.4, 0.08, 0.08), (0.2, 0.08, 0.08), x=-0.1), "far")
    part = lofts.figure(greave, more_joints=[("far", "hips", (0.5, 0.5, 0.5))])
    with pytest.warns(RegaliaWarning, match="lies on the right leg"):
        regalia.load(rigs.define(saved(human(), "base.glb"), rigs.skin(saved(part, "part.glb"))))


def test_bones_along_the_same_axis_that_are_rolled_do_not_twist_the_part():
    model = figures.built(figures.HUMANOIDS["mixamo"])[0]
    rolled = disguises.rebuilt(
        model, world=model.rest_world @ transforms.compose(rotation=transforms.about((0, 1, 0), 90))
    )
    regalia.write(worn(disguises.numbered(rolled, "j{}x")).model, "out.glb")
    assert_allclose(*(Gltf("out.glb").vertices("Move", 1, name) for name in ("part", "mesh")), atol=1e-5)
