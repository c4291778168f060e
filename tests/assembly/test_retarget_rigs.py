"""Clips on rigs whose names say nothing, or whose joints do not hang from each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaError

import disguises
import figures
from humans import human, saved, with_clip
from reference import Gltf

BEND = {"spine1": (30, 20, 0), "head": (0, 60, 0), "leftUpperArm": (0, 0, -60), "leftUpperLeg": (-45, 0, 0)}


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
