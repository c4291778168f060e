"""`select`: cloth that is a part of a mesh."""

import dataclasses
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import textures

import regalia
from regalia.geometry import Mesh
from regalia.model import Level

import lofts
import rigs
from humans import saved, with_clip
from reference import Gltf

SKIRT, TAIL = lofts.skirt(), lofts.ponytail()


def cloth(name="cloth", mesh="all", **keys):
    return {"name": name, "type": "cloth", "mesh": mesh, **keys}


def loaded(*cloths, base=None):
    return regalia.load(rigs.define(base or lofts.written(*lofts.body(), SKIRT, TAIL), *cloths))


@pytest.mark.parametrize(
    ("select", "loft"),
    [
        ({"material": "cl*"}, SKIRT),
        ({"material": ["hair"]}, TAIL),
        ({"piece": 6}, TAIL),  # The head, trunk and skirt are one; then come four limbs.
        ({"box": {"from": [-1, 1.4, -1], "to": [1, 2, -0.11]}}, TAIL),
        ({"joint": "hips", "box": {"to": [1, 0.88, 1]}}, SKIRT),
        ({"box": {"to": [1, 0.95, 1]}, "piece": 4}, SKIRT),  # Below the waist it is joined to nothing.
    ],
)
def test_only_what_is_selected_moves(select, loft):
    moving = lofts.moving(loaded(cloth(select=select)))
    assert lofts.distance_to(moving, loft) < 1e-5
    assert moving[:, 1].min() == pytest.approx(loft.grid[..., 1].min(), abs=1e-5)


def test_a_mask_selects_by_texture_coordinates_and_is_found_from_a_moved_definition():
    pixels = np.zeros((100, 4), "u1")
    pixels[58:] = 255  # Below a height of 0.84.
    PIL.Image.fromarray(pixels).save("mask.png")
    regalia.write(loaded(cloth(select={"mask": "mask.png", "material": "cloth"})).definition, "deep/er/rig.toml")
    moving = lofts.moving(regalia.load("deep/er/rig.toml"))
    assert lofts.distance_to(moving, SKIRT) < 1e-5
    assert 0.7 < moving[:, 1].max() < 0.84


def test_a_mask_may_be_an_arma_texture():
    pixels = np.zeros((100, 4, 4), "u1")
    pixels[58:] = 255
    Path("mask.paa").write_bytes(textures.true_color(pixels))
    assert 0.7 < lofts.moving(loaded(cloth(select={"mask": "mask.paa", "material": "cloth"})))[:, 1].max() < 0.84


def test_two_cloths_share_a_mesh_and_leave_the_rest_as_it_was_in_any_pose():
    # Saved in a pose, which a new bind would distort at the joints.
    model = with_clip(lofts.figure(*lofts.body(), SKIRT, TAIL), {"leftLowerArm": (0, 60, 0), "spine2": (20, 0, 0)})
    nodes = [dataclasses.replace(n, rotation=(0, 0.6, 0, 0.8)) if n.name == "spine2" else n for n in model.nodes]
    base = saved(dataclasses.replace(model, nodes=tuple(nodes)), "posed.glb")
    character = loaded(cloth("a", select={"material": "cloth"}), cloth("b", select={"piece": 6}), base=base)
    before, after = Gltf(base), Gltf(saved(character.model, "after.glb"))
    count = len(model.nodes[-1].geometry.segments[0].positions)
    np.testing.assert_array_equal(after.vertices("Move", 1)[:count], before.vertices("Move", 1)[:count])
    gaps = np.linalg.norm(before.vertices()[:, None] - after.vertices(), axis=2).min(1)
    assert gaps.max() < 1e-5
    assert lofts.moving(character)[:, 1].max() > 1.6 > 0.6 > lofts.moving(character)[:, 1].min()


def test_a_seam_down_the_side_of_a_selection_stays_shut():
    character = loaded(cloth(select={"material": "cloth", "box": {"to": [1, 2, 0]}}))
    moving = lofts.moving(character)
    assert moving[:, 2].min() < -0.2
    assert moving[:, 2].max() < -1e-3


def test_a_list_of_meshes_rigid_ones_and_coarser_levels_are_selected_from():
    model = lofts.figure(*lofts.body(), SKIRT)
    whole = model.nodes[-1]
    skin, dress = (dataclasses.replace(s, joints=None, weights=None) for s in whole.geometry.segments)
    coarse = Level((skin, dress.part(np.arange(len(dress.indices)) % 2 == 0)), error=0.01)
    geometry = dataclasses.replace(whole.geometry, levels=(Level((skin, dress)), coarse))
    rigid = dataclasses.replace(whole, parent=0, translation=(0, -0.98, 0), skin=None, geometry=geometry)
    base = saved(dataclasses.replace(model, nodes=(*model.nodes[:-1], rigid)), "rigid.glb")
    character = loaded(cloth(mesh=["all"], select={"material": "cloth"}), base=base)
    assert lofts.distance_to(lofts.moving(character), SKIRT) < 1e-5
    (node,) = (node for node in character.model.nodes if node.geometry)
    assert [[bool(s.joints.any()) for s in level.segments] for level in node.geometry.levels] == [[False, True]] * 2


def test_double_sided_changes_only_the_cloth():
    base = lofts.written(*lofts.body(), lofts.ponytail("skin"))
    model = loaded(cloth(select={"piece": 6}, double_sided=True), base=base).model
    assert [(each.name, each.double_sided) for each in Mesh(model, "all").materials] == [
        ("skin", False),
        ("skin", True),
    ]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, r"takes in the limb of 'leftUpperLeg'.*select = \{ material = \"cloth\" \}.*'cloth', 'hair'"),
        ({"select": {"joint": "head"}, "pin": 0}, "takes in the face"),
        ({"select": {"material": "silk"}}, "no material of these meshes matches 'silk'"),
        ({"select": {"piece": [2, 7]}}, "choose among 6 pieces"),
        ({"select": {"piece": []}}, "a list of one or more"),
        ({"select": {"joint": "hip"}}, "Did you mean 'hips'"),
        ({"select": {"box": {"from": [0, 5, 0]}}}, r"no triangle is left once `box` is applied. The meshes reach from"),
        ({"select": {"box": {"from": [0, 1, 0], "to": [1, 1, 1]}}}, "greater than"),
        ({"select": {"mask": "figure.glb"}}, "a mask is an image"),
    ],
)
def test_a_wrong_selection_is_refused_with_its_cause(keys, words):
    with pytest.raises(regalia.RegaliaError, match=words):
        loaded(cloth(**keys))


def test_a_tight_dress_over_no_thighs_is_no_limb():
    dress = lofts.Loft(lofts.rings(*lofts.between((1.05, 0.17, 0.08), (0.5, 0.17, 0.08))), "leftUpperLeg", "cloth")
    assert len(lofts.moving(loaded(cloth(select={"material": "cloth"}), base=lofts.written(*lofts.body(0.55), dress))))


def test_two_cloths_cannot_have_one_triangle():
    with pytest.raises(regalia.RegaliaError, match="an earlier cloth has some of these triangles"):
        loaded(cloth("a", select={"material": "hair"}), cloth("b", select={"piece": 6}))
