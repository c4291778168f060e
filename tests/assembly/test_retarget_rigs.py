"""Clips on rigs whose names say nothing, or whose joints do not hang from each other."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaError, RegaliaWarning
from regalia.maths import transforms
from regalia.model import Track
from regalia.pipeline.describe import describe

import disguises
import figures
import rigs
from humans import LIMBS, human, limb_names, saved, with_clip
from reference import Gltf

BEND = {"spine1": (30, 20, 0), "head": (0, 60, 0), "leftUpperArm": (0, 0, -60), "leftUpperLeg": (-45, 0, 0)}
ROLES, NAMES = [side + limb for side in ("left", "right") for limb in LIMBS], limb_names("unreal")


def moved_joints(model, source, names):
    """Where some joints are at the end of the source's clip, by their first names."""
    current = {disguises.first_name(node): node.name for node in model.nodes}
    regalia.write(regalia.load(saved(model, "base.glb"), clips=saved(source, "source.glb")).model, "out.glb")
    written = Gltf("out.glb")
    return written.worlds("Move", 1)[[written.names.index(current[name]) for name in names]]


def test_joints_that_hang_outside_the_body_move_as_if_they_were_in_it():
    source = with_clip(human(), BEND, travel=(0, 0, 0.5))
    whole, under_controls = (figures.built(figures.HUMANOIDS[name])[0] for name in ("rigify", "rigify_whole"))
    names = [node.name for node in whole.nodes if node.name.startswith("DEF-")]
    expected = moved_joints(whole, source, names)[..., 3]
    for model in (under_controls, disguises.flattened(whole)):
        assert_allclose(moved_joints(model, source, names)[..., 3], expected, atol=1e-5)


def test_arms_that_hang_from_the_hips_stay_on_the_chest():
    source, model = with_clip(human("cmu"), {"Chest1": (30, 20, 0), "Hips": (0, 40, 10)}), human(droop=30)
    names = [node.name for node in model.nodes]
    parents = np.where(["UpperArm" in name for name in names], 0, model.parents)
    loose = disguises.rebuilt(model, parents=parents)
    assert_allclose(moved_joints(loose, source, names[:-1]), moved_joints(model, source, names[:-1]), atol=1e-5)


def test_names_that_two_files_share_by_chance_mislead_nothing():
    model, roles = figures.built(figures.HUMANOIDS["mixamo"])
    source = with_clip(model, {"m:Spine1": (20, 0, 0), "m:LeftArm": (0, 0, -60), "m:RightLeg": (50, 0, 0)})
    renamed = disguises.numbered(disguises.shuffled(model, np.random.default_rng(0)))
    expected = moved_joints(model, source, roles.values())
    assert_allclose(moved_joints(renamed, disguises.numbered(source), roles.values()), expected, atol=1e-5)


def test_made_up_names_pair_a_beast_with_its_own_clips_but_not_with_another_s():
    deer, spider = (disguises.numbered(figures.built(figures.OTHERS[name])[0]) for name in ("deer", "spider"))
    source = with_clip(deer, {f"Object_{number}": (10, 0, 0) for number in range(12)})
    assert regalia.load(saved(deer, "deer.glb"), clips=saved(source, "walk.glb")).clips == ["Move"]
    with pytest.raises(RegaliaError, match="fit no joint"):
        regalia.load(saved(spider, "spider.glb"), clips="walk.glb")


def posed(model, seed):
    """With its nodes in some pose, and its clips as they were."""
    return dataclasses.replace(disguises.posed(model, np.random.default_rng(seed), 40), clips=model.clips)


@pytest.mark.parametrize("kind", ["mixamo", "unreal", "rigify", "vroid"])
def test_the_pose_in_which_a_base_is_saved_changes_nothing(kind):
    source, (model, roles) = with_clip(human(), BEND, travel=(0, 0, 0.5)), figures.built(figures.HUMANOIDS[kind])
    expected = moved_joints(model, source, roles.values())
    saved_posed = posed(model, 1)
    nodes = (model.nodes[0], *saved_posed.nodes[1:])
    assert_allclose(moved_joints(dataclasses.replace(model, nodes=nodes), source, roles.values()), expected, atol=1e-4)


def in_last_frame(source):
    last = {(track.node, track.path): tuple(track.keys[-1].tolist()) for track in source.clips[0].tracks}
    nodes = [
        dataclasses.replace(n, **{p: v for (i, p), v in last.items() if i == at}) for at, n in enumerate(source.nodes)
    ]
    return dataclasses.replace(source, nodes=tuple(nodes))


def without_skin(source):
    return dataclasses.replace(disguises.bare(source), clips=source.clips)


def with_tracks(source, tracks):
    return dataclasses.replace(source, clips=(dataclasses.replace(source.clips[0], tracks=tuple(tracks)),))


@pytest.mark.parametrize(
    "save",
    [
        in_last_frame,
        lambda source: without_skin(in_last_frame(source)),
        lambda source: with_tracks(without_skin(in_last_frame(source)), source.clips[0].tracks[:4]),
    ],
    ids=["with its skin", "with no skin", "with tracks left out"],
)
def test_a_rig_s_own_pose_is_kept_though_it_floats_and_slides_its_joints(save):
    model = figures.built(figures.HUMANOIDS["unreal"])[0]
    names = [node.name for node in model.nodes]
    source = with_clip(model, {"thigh_l": (-40, 0, 0), "calf_l": (70, 0, 0), "thigh_r": (20, 0, 0), "head": (0, 40, 0)})
    slides = {"pelvis": (0, 0.15, 0), "ik_foot_l": (0, 0.3, 0.2)}
    slides |= {} if save is in_last_frame else {"thigh_l": (0.03, 0.03, 0), "upperarm_r": (0, 0.05, 0)}
    tracks = [dataclasses.replace(t, values=t.values[[1, 1]]) for t in source.clips[0].tracks[:4]]
    for name, slide in slides.items():
        place = np.add(model.nodes[names.index(name)].translation, slide)
        tracks.append(Track(names.index(name), "translation", np.float32([0, 1]), np.float32([place, place])))
    source = with_tracks(source, tracks)
    saved_source = save(source)
    # An IK target that the clip does not move follows its limb.
    moved = {track.node for track in saved_source.clips[0].tracks}
    kept = [node for node, name in enumerate(names[:-1]) if node in moved or not name.startswith("ik_")]
    worlds = moved_joints(model, saved_source, [names[node] for node in kept])
    assert_allclose(worlds, in_last_frame(source).rest_world[kept], atol=1e-5)


def test_a_stepped_clip_holds_each_pose_until_the_next():
    source = with_clip(human(), BEND, travel=(0, 0, 0.5))
    source = with_tracks(source, (dataclasses.replace(t, interpolation="STEP") for t in source.clips[0].tracks))
    moved_joints(human("unreal", legs=0.3, axes=1), source, [])
    first, held, last = (Gltf("out.glb").worlds("Move", time) for time in (0, 0.99, 1))
    assert_allclose(held, first, atol=1e-6)
    assert np.abs(last - first).max() > 0.3


def test_a_mirrored_base_is_a_warning():
    model = figures.built(figures.HUMANOIDS["synty"])[0]
    root = dataclasses.replace(model.nodes[0], scale=(-1.0, 1.0, 1.0))
    with pytest.warns(RegaliaWarning, match="in the base, its toes point backwards"):
        moved_joints(dataclasses.replace(model, nodes=(root, *model.nodes[1:])), with_clip(human(), BEND), [])


def test_a_beast_s_clips_are_not_displaced_by_the_pose_of_their_file():
    deer = figures.built(figures.OTHERS["deer"])[0]
    source = with_clip(deer, {node.name: (10, 0, 0) for node in deer.nodes[:-1]}, travel=(0, 0, 2))
    source = without_skin(in_last_frame(source))
    assert_allclose(moved_joints(deer, source, ["rump"])[0, :3, 3], [0, 1, 1.6], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "shares"),
    [
        ("unreal", {"lowerarm_twist_01_l": 2 / 3, "upperarm_twist_01_r": 1 / 3}),
        ("rigify", {"DEF-forearm.L.001": 0.5, "DEF-forearm.L": 0}),
        ("character_creator", {"L_ForearmTwist02": 0.5, "L_ElbowShareBone": 0}),
    ],
)
def test_twist_joints_take_a_share_of_a_roll_by_where_they_lie(kind, shares):
    model, roles = figures.built(figures.HUMANOIDS[kind])
    names = [*shares, roles["leftHand"]]
    before, after = (
        moved_joints(model, with_clip(human(), {"leftHand": (roll, 0, 0), "rightUpperArm": (roll, 0, 0)}), names)
        for roll in (0, 90)
    )
    turns = transforms.rotation_angle(*(transforms.from_matrix(each[:, :3, :3]) for each in (before, after)))
    assert_allclose(np.degrees(turns), [90 * share for share in (*shares.values(), 1)], atol=2)
    assert_allclose(after[-1, :3, 3], before[-1, :3, 3], atol=1e-5)


def test_a_pole_stays_before_its_knee():
    model = figures.built(figures.HUMANOIDS["synty"] + ";!pole_{S} Root 10 46 50")[0]
    pole, thigh = moved_joints(model, with_clip(human(), BEND, travel=(0, 0, 1)), ["pole_L", "UpperLeg_L"])
    places = {node.name: matrix for node, matrix in zip(model.nodes, model.rest_world, strict=True)}
    assert_allclose(np.linalg.inv(thigh) @ pole, np.linalg.inv(places["UpperLeg_L"]) @ places["pole_L"], atol=1e-5)


def test_palms_that_rest_facing_forward_face_as_the_source_s_do():
    model, roles = figures.built(figures.HUMANOIDS["vroid"])
    world, hand = model.rest_world.copy(), [node.name for node in model.nodes].index(roles["leftHand"])
    roll = transforms.compose(world[hand, :3, 3], transforms.about((1, 0, 0), -90)) @ transforms.compose(
        -world[hand, :3, 3]
    )
    world[model.subtree(hand)] = roll @ world[model.subtree(hand)]
    source = with_clip(figures.built(figures.HUMANOIDS["mixamo"])[0], {"m:LeftArm": (0, 0, -60)})
    names = [roles["leftThumbDistal"], roles["leftLittleDistal"]]
    expected = moved_joints(model, source, names)[..., 3]
    assert_allclose(moved_joints(disguises.rebuilt(model, world=world), source, names)[..., 3], expected, atol=2e-3)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"leftUpperArm": "lowerarm_l", "leftLowerArm": "upperarm_l"}, "leftLowerArm 'upperarm_l' does not hang from"),
        (
            dict(zip(ROLES[:3] + ROLES[6:9], NAMES[6:9] + NAMES[:3], strict=True)),
            "left arm is on the side of its right leg",
        ),
    ],
)
def test_roles_that_cannot_be_right_are_a_warning(roles, message):
    base, source = saved(human("unreal"), "base.glb"), saved(with_clip(human(), BEND), "source.glb")
    with pytest.warns(RegaliaWarning) as warned:
        regalia.load(rigs.define(base, clips=[source], roles=roles))
    assert any(message in str(each.message) and "Correct `roles`" in str(each.message) for each in warned)


def test_a_character_that_lies_flat_where_the_source_stands_is_a_warning():
    model = human("unreal")
    flat = transforms.compose(rotation=transforms.about((1, 0, 0), 90)) @ model.rest_world
    nodes = disguises.rebuilt(model, world=flat).nodes
    with pytest.warns(RegaliaWarning, match="in 'Move', the character's back .* lies flat where that stands"):
        regalia.load(saved(regalia.Model(nodes), "base.glb"), clips=saved(with_clip(human(), BEND), "source.glb"))


def test_skin_that_stays_behind_is_a_warning_unless_it_is_on_the_floor():
    layout = figures.HUMANOIDS["synty"] + "; shadow - 0 0 5"
    source = saved(with_clip(human(), BEND), "source.glb")
    regalia.load(saved(figures.built(layout)[0], "base.glb"), clips=source)
    with pytest.warns(RegaliaWarning, match="the skin on 'halo' stays behind"):
        regalia.load(saved(figures.built(layout + "; halo - 0 230 -60")[0], "base.glb"), clips=source)


def test_inspect_says_why_each_role_was_chosen():
    described = describe(regalia.load(saved(posed(human("unreal"), 0), "base.glb")))
    assert described["role_reasons"].keys() == described["roles"].keys()
    assert described["role_reasons"]["leftLowerArm"] == "above 'hand_l'"
    assert described["reference_pose"] == "its bind matrices"
