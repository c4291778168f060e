"""Small rigs, each with one trait of real downloads.

In `gesture.glb`, over 1 s, the head turns 60 degrees, the left arm drops 60, its fingers curl 70, the right wrist
rolls 90, the left thigh lifts 45, and the hips travel 0.5 m.
"""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia.definition import ChainAttachment

import rigs
from reference import Gltf

RIGS = Path(__file__).parent / "rigs"


class Played:
    def __init__(self, base, clip="gesture.glb"):
        self.character = regalia.load(RIGS / base, clips=[RIGS / clip])
        regalia.write(self.character.model, "out.glb")
        self.file, self.clip = Gltf("out.glb"), self.character.clips[-1]

    def at(self, joint, time):
        return self.file.world(joint, self.clip, time)

    def place(self, joint, time):
        return self.at(joint, time)[:3, 3]

    def turn(self, joint):
        change = self.at(joint, 1)[:3, :3] @ np.linalg.inv(self.at(joint, 0)[:3, :3])
        return np.degrees(np.arccos(np.clip((change.trace() - 1) / 2, -1, 1)))


def test_the_nodes_of_a_clip_file_may_hold_its_last_frame():
    played = Played("clip_file_posed/body.glb", "clip_file_posed/walk.glb")
    assert_allclose([played.place("Hips", time) for time in (0, 1)], [[0, 0.95, 0], [0, 0.95, 1.2]], atol=1e-5)


@pytest.mark.parametrize("base", ["crouched.glb", "jumping.glb"])
def test_the_nodes_of_a_base_may_hold_a_pose(base):
    played = Played(f"base_posed/{base}", "base_posed/walk.glb")
    prefix = played.character.joints[0].removesuffix("Hips")
    assert rigs.angles(played.place(prefix + "Neck", 0) - played.place(prefix + "Hips", 0), [0, 1, 0]) < 0.1
    assert played.place(prefix + "LeftFoot", 0)[1] == pytest.approx(0.08, abs=1e-3)


def test_a_socket_in_character_space_stays_where_it_is_on_a_posed_base():
    base = RIGS / "base_posed/crouched.glb"
    socket = rigs.socket("lamp", "c:Head", position=[0.1, 1.5, 0.2], position_space="character")
    hero = regalia.load(rigs.define(base, socket), clips=[RIGS / "base_posed/walk.glb"]).spawn()
    assert_allclose(hero.socket("lamp")[:3, 3], [0.1, 1.5, 0.2], atol=1e-5)


def test_a_capture_may_have_its_bones_along_x():
    played = Played("bvh_along_x/body.glb", "bvh_along_x/stand.bvh")
    assert_allclose(played.place("rig:Head", 0), [0, 1.56, 0], atol=2e-3)


@pytest.mark.parametrize(
    ("base", "clip", "turns"),
    [
        ("rigify_controls/body.glb", "gesture.glb", {"DEF-upper_arm.L": 60, "DEF-thigh.L": 45}),
        ("rigify_head/body.glb", "gesture.glb", {"DEF-spine.006": 60}),
        ("finger_mid/cc.glb", "gesture.glb", {"CC_Base_L_Mid1": 130}),
        ("finger_mid/cc.glb", "finger_mid/toes.glb", {"CC_Base_L_ToeBase": 40}),
        ("mmd_names/body.glb", "gesture.glb", {"左腕": 60, "左足": 45, "頭": 60}),
        ("unreal_helpers/body.glb", "gesture.glb", {"lowerarm_twist_01_r": 45, "hand_r": 90}),
    ],
)
def test_joints_turn_as_the_source_s_do(base, clip, turns):
    played = Played(base, clip)
    assert {joint: played.turn(joint) for joint in turns} == pytest.approx(turns, abs=0.1)


def test_limbs_that_hang_from_controls_stay_on_the_body():
    played = Played("rigify_controls/body.glb")
    for joint in ("DEF-spine", "DEF-upper_arm.L", "DEF-thigh.R"):
        assert_allclose(played.place(joint, 1) - played.place(joint, 0), [0, 0, 0.5], atol=1e-4)


def test_ik_joints_follow_what_they_stand_for_and_the_root_takes_the_travel():
    played = Played("unreal_helpers/body.glb")
    for helper, joint in {"ik_hand_gun": "hand_r", "ik_hand_l": "hand_l", "ik_foot_l": "foot_l"}.items():
        assert_allclose(played.at(helper, 1), played.at(joint, 1), atol=1e-4)
    assert_allclose(played.place("root", 1), [0, 0, 0.5], atol=1e-4)


def test_a_shirt_whose_joints_end_in_other_numbers_is_on_the_body():
    played = Played("sketchfab_numbers/shirt.toml")
    assert len(played.character.joints) == 53
    shirt, body = (played.file.vertices(played.clip, 1, name) for name in ("shirt_mesh", "body_mesh"))
    assert np.linalg.norm(shirt[:, None] - body, axis=2).min(1).max() < 1e-4


def test_a_walk_loops_though_ik_targets_stand_beside_the_hips():
    character = regalia.load(RIGS / "travel_below_trunk/raised.toml", roots=[RIGS])
    rigs.baked(character)
    first, last = (Gltf("baked.glb").world("hair_3", "move", time) for time in (0, 1))
    assert_allclose(first[:3, :3], last[:3, :3], atol=1e-4)


def test_init_is_not_misled_by_a_placeholder_mesh_or_by_twist_joints():
    assert regalia.init(RIGS / "init_placeholder_mesh/skeleton.glb").definition.scale == 1
    attachments = regalia.init(RIGS / "init_twist_tail/body.glb").definition.attachments
    assert not any(isinstance(attachment, ChainAttachment) for attachment in attachments)
