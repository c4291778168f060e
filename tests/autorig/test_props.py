"""Each prop's landmarks are known from how it was built, and so are the figure's. The tests see that they meet."""

import dataclasses

import numpy as np
import pytest
from outfits import BACK, CROWN, FOREARM, GRIP, PROPS, box, figure, holding, prop, rod

import regalia
from regalia.autorig.props import Props
from regalia.autorig.props.kinds import kind_in
from regalia.maths import transforms
from regalia.model import Model, Node, edit

import judges
from humans import saved

FIGURE = figure(axes=1)
#: Any rotation, and an origin outside the prop.
ASKEW = transforms.compose((0.3, -0.2, 0.5), transforms.from_euler([40, 200, -70]))
UPSIDE_DOWN = transforms.compose((0, 0.4, 0.1), transforms.from_euler([180, 90, 0]))
#: From a held prop's space to the character's: forward, with the edge along the right hand's fingers.
IN_THE_RIGHT = np.array([[-1, 0, 0, GRIP[0]], [0, 0, 1, GRIP[1]], [0, 1, 0, GRIP[2]], [0, 0, 0, 1]])


def index(model, name):
    return [node.name for node in model.nodes].index(name)


def put(thing, on=FIGURE, *, name=None, altered=None, unit=1, props=None, straight=None):
    """A placement, and the matrix from the prop as it was built to the character, or to a `straight` copy of it."""
    altered = np.eye(4) if altered is None else altered
    corners = transforms.transform_points(altered, PROPS[thing]) / unit
    placed = (props or Props(on)).place(thing, f"{name or thing}.glb", prop(corners))
    own, body = placed.attachment, straight or on
    scale = [(own.scale or 1) / unit] * 3
    local = transforms.compose(own.position, transforms.from_euler(own.rotation), scale)
    return placed, body.rest_world[index(body, own.joint)] @ local @ altered


def points(thing, matrix):
    return transforms.transform_points(matrix, PROPS[thing]).reshape(-1, 3)


def assert_gripped(matrix, within, axes=(0, 1), expected=IN_THE_RIGHT):
    assert np.linalg.norm(matrix[:3, 3] - expected[:3, 3]) < within
    for axis in axes:
        assert matrix[:3, axis] @ expected[:3, axis] > 0.99


@pytest.mark.parametrize(
    ("thing", "name", "has_edge"),
    [
        ("sword", "sword", False),
        ("sword", "Object01", False),
        ("rapier", "Object01", False),
        ("knife", "Object01", False),
        ("axe", "Object01", True),
        ("mace", "mace", False),
        ("spear", "Object01", False),
        ("pistol", "pistol", True),
    ],
)
def test_a_grip_lies_across_the_palm_whatever_the_props_axes_origin_and_unit(thing, name, has_edge):
    placed, matrix = put(thing, name=name, altered=ASKEW, unit=0.01)
    assert (placed.attachment.joint, placed.attachment.scale, placed.missing) == ("rightHand", 0.01, "")
    assert "0.01 m" in placed.found
    assert_gripped(matrix, 0.03, (0, 1) if has_edge else (1,))


def test_an_origin_inside_the_handle_is_kept_as_the_grip():
    placed, matrix = put("axe", altered=transforms.compose((0, -0.1, 0)))
    assert placed.attachment.scale is None
    np.testing.assert_allclose(matrix[:3, 3], GRIP - [0, 0, 0.1], atol=0.002)


@pytest.mark.parametrize(("hands", "roll"), [("fingers", 180), ("thumb", -90), ("mitten", 0), ("mitten", 180)])
def test_the_palm_is_found_in_any_pose_from_fingers_a_thumb_or_skin(hands, roll):
    pose = {"hips": (0, 130, 0), "rightUpperArm": (20, 0, 50), "rightLowerArm": (0, 70, 0), "rightHand": (0, 0, 15)}
    posed, straight = (figure(hands, axes=2, roll=roll, pose=each) for each in (pose, None))
    placed, matrix = put("axe", posed, straight=straight)
    rolled = transforms.compose((0, 1.4, 0), transforms.from_euler([roll, 0, 0])) @ transforms.compose((0, -1.4, 0))
    assert not placed.missing
    assert_gripped(matrix, 0.012, expected=rolled @ IN_THE_RIGHT)


def test_a_grip_goes_through_a_block_of_a_hand_and_the_guess_is_told():
    placed, matrix = put("sword", figure("block"))
    np.testing.assert_allclose(matrix[:3, [1, 3]].T, [(0, 0, 1), (-0.76, 1.4, 0)], atol=0.01)
    assert "which way the palm faces" in placed.missing


def test_a_bow_is_in_the_left_hand_with_its_string_toward_the_archer():
    placed, matrix = put("bow", name="Object01", altered=ASKEW)
    assert placed.attachment.joint == "leftHand"
    assert_gripped(matrix, 0.02, [0], np.diag([-1, 1, 1, 1]) @ IN_THE_RIGHT)


def test_a_mugs_handle_is_in_the_palm_and_its_mouth_by_the_thumb():
    _, matrix = put("mug", name="Object01", altered=ASKEW)
    np.testing.assert_allclose(matrix[:3, 1:].T, [(0, 0, 1), (0, -1, 0), (-0.81, 1.385, 0)], atol=0.01)


@pytest.mark.parametrize("thing", ["shield", "buckler"])
def test_a_shield_lies_on_the_outside_of_the_forearm_even_if_the_wrist_is_twisted(thing):
    posed = figure(axes=1, pose={"hips": (0, 200, 0), "leftLowerArm": (0, -80, 0), "leftHand": (70, 0, 0)})
    placed, matrix = put(thing, posed, name="Object01", altered=ASKEW, straight=FIGURE)
    assert (placed.attachment.joint, placed.missing) == ("leftLowerArm", "")
    assert matrix[1, 2] > 0.99
    assert 0.47 < matrix[0, 3] < 0.72
    assert FOREARM - 0.01 < matrix[1, 3] < FOREARM + 0.02
    assert thing == "buckler" or matrix[2, 1] > 0.99


@pytest.mark.parametrize(("thing", "altered"), [("quiver", ASKEW), ("backpack", transforms.compose((1, 2, 3)))])
def test_a_quiver_or_a_pack_stands_upright_against_the_back(thing, altered):
    posed = figure(axes=1, pose={"hips": (0, 75, 0), "chest": (30, 0, 0)})
    placed, matrix = put(thing, posed, name="Object01", altered=altered, straight=FIGURE)
    assert placed.attachment.joint == "chest"
    assert points(thing, matrix)[:, 2].max() == pytest.approx(BACK, abs=0.015)
    assert matrix[1, 1] > 0.85
    if thing == "quiver":
        assert matrix[0, 1] < 0  # Toward the right shoulder.
    else:
        assert matrix[2, 2] < -0.99
        assert "what kind of thing it is" in placed.missing


@pytest.mark.parametrize(("thing", "altered"), [("hat", ASKEW), ("cap", UPSIDE_DOWN), ("helmet", UPSIDE_DOWN)])
def test_a_hat_sits_on_a_head_that_is_turned(thing, altered):
    posed = figure(axes=1, pose={"hips": (0, 75, 0), "head": (25, 40, 0)})
    placed, matrix = put(thing, posed, name="Object01", altered=altered, straight=FIGURE)
    assert placed.attachment.joint == "head"
    assert matrix[1, 1] > 0.99
    assert thing == "hat" or matrix[2, 2] > 0.99
    # A helmet's dome, of 0.105 m, comes down on the crown. The others stop at the brow.
    np.testing.assert_allclose(matrix[:3, 3], (0, CROWN - (0.1 if thing == "helmet" else 0.065), 0), atol=0.01)
    assert points(thing, matrix)[:, 1].max() > CROWN


def test_only_a_hat_that_does_not_fit_is_scaled():
    assert put("hat")[0].attachment.scale is None
    placed, matrix = put("hat", figure(axes=1, head="Bone7"), unit=0.25)
    assert placed.attachment.joint == "Bone7"
    assert 0.09 < 0.095 * np.linalg.norm(matrix[:3, 0]) < 0.105
    assert "to fit the head" in placed.found


def test_no_two_props_take_one_place():
    props = Props(FIGURE)
    things = ["sword", "shield", "backpack", "quiver", "mug", "axe", "hat", "cap"]
    placed, matrices = zip(*(put(thing, props=props) for thing in things), strict=True)
    joints = ["rightHand", "leftLowerArm", "chest", "hips", "hips", "chest", "head", "hips"]
    assert [each.attachment.joint for each in placed] == joints
    assert [thing for thing, each in zip(things, placed, strict=True) if "a free" in each.missing] == [
        "quiver",
        "mug",
        "axe",
        "cap",
    ]
    drawn = [points(*pair) for pair in zip(things, matrices, strict=True)]
    low, high = np.array([each.min(0) for each in drawn]), np.array([each.max(0) for each in drawn])
    overlaps = (np.minimum(high, high[:, None]) - np.maximum(low, low[:, None])).min(2) > 0
    assert {(things[a], things[b]) for a, b in np.argwhere(np.triu(overlaps, 1))} <= {("backpack", "axe")}
    # The axe leans over the pack, so their boxes meet. Its haft stays outside the pack's own box.
    haft = transforms.transform_points(
        np.linalg.inv(matrices[2]) @ matrices[5], np.linspace((0, -0.13, 0), (0, 0.55, 0))
    )
    assert haft[np.abs(haft[:, 1]) < 0.21, 2].min() > 0.15


def test_what_cannot_be_told_is_said():
    lump, speck = prop(box((0, 0, 0), (0.1, 0.08, 0.07))), Model((Node("light"),))
    for model in (lump, speck):
        assert "what kind of thing x.glb is" in Props(FIGURE).place("x", "x.glb", model).missing
    assert "the end to hold" in Props(FIGURE).place("x", "club.glb", prop(rod(0, 0.6, 0.02))).missing
    assert "the front" in Props(FIGURE).place("x", "shield.glb", prop(rod(0, 0.6, 0.25, 0.01))).missing
    placed, matrix = put("sword", figure(None))
    assert placed.attachment.joint == "rightLowerArm"
    assert "a hand" in placed.missing
    assert -0.72 < matrix[0, 3] < -0.6
    statue = prop(box((-1, 0, -1), (1, 2, 1)), "statue")
    placed, matrix = put("sword", statue)
    assert placed.missing.startswith("a hand for sword.glb")
    assert points("sword", matrix)[:, 0].min() > 1


@pytest.mark.parametrize("name", ["sword", "bow", "crossbow", "gun", "shield", "quiver", "bag", "hat", "mug", "x"])
def test_a_single_triangle_gets_a_finite_place_under_any_name(name):
    own = Props(FIGURE).place(name, f"{name}.glb", prop([[(0, 0, 0), (0.3, 0, 0), (0, 0.2, 0)]])).attachment
    assert np.isfinite([*own.position, *own.rotation, own.scale or 1]).all()


def test_names_give_kinds():
    names = {"SM_GreatSword02": "blade", "bow_quiver": "quiver", "cross_bow": "crossbow", "elbow": "", "that": ""}
    names |= {"sword_pack": "blade", "Staff of the Crown": "pole", "Helmets": "helmet"}
    assert {name: kind_in(name) for name in names} == names
    placed = Props(FIGURE).place("x", "x.glb", prop(box((0, 0, 0), (0.1, 0.1, 0.1)), "Backpack"))
    assert placed.attachment.joint == "chest"


@pytest.mark.parametrize("on_a_child", [False, True])
def test_a_prop_lands_on_its_copy_in_a_slot_and_the_spares_are_known(on_a_child):
    where = {"translation": (0, 0.03, 0.01), "rotation": tuple(transforms.from_euler([0, 160, 5]))}
    model = figure(axes=3, slots=True)
    for joint, name, thing in (
        ("slot_right", "Axe", "axe"),
        ("slot_left", "Knife", "knife"),
        ("slot_left", "Shield", "shield"),
        ("head", "Helmet", "helmet"),
    ):
        model = holding(model, joint, name, PROPS[thing][::-1], on_a_child=on_a_child, **where)
    axe, knife, helmet = (index(model, name) + on_a_child for name in ("Axe", "Knife", "Helmet"))
    props = Props(model)
    assert props.spares() == [knife]
    np.testing.assert_allclose(put("axe", model, props=props)[1], model.rest_world[axe], atol=2e-3)
    put("hat", model, props=props)
    assert sorted(props.spares()) == [axe, knife, helmet]


def test_a_prop_with_no_copy_has_its_origin_at_the_slot():
    placed, matrix = put("axe", figure(axes=3, slots=True))
    assert (placed.attachment.joint, placed.attachment.position) == ("slot_right", (0, 0, 0))
    np.testing.assert_allclose(matrix, IN_THE_RIGHT, atol=1e-6)


def test_a_shield_with_no_copy_rests_where_the_slots_own_does():
    model = holding(
        figure(slots=True), "slot_left", "Shield", PROPS["shield"], translation=(0, 0, -0.2), rotation=(0, 1, 0, 0)
    )
    placed, matrix = put("buckler", model)
    assert placed.attachment.joint == "slot_left"
    assert points("buckler", matrix)[:, 1].min() == pytest.approx(GRIP[1] + 0.2, abs=0.01)


def test_init_writes_the_place_for_a_mirrored_character_in_centimetres():
    files = (
        saved(edit.under(FIGURE, Node("mirror", scale=(-100, 100, 100))), "body.glb"),
        saved(prop(PROPS["axe"]), "axe.glb"),
    )
    regalia.write(regalia.init(*files).definition, "hero.toml")
    drawn = regalia.load("hero.toml").model.rest_vertices(-1)
    expected = points("axe", IN_THE_RIGHT) * [-1, 1, 1]
    np.testing.assert_allclose([drawn.min(0), drawn.max(0)], [expected.min(0), expected.max(0)], atol=0.003)


def test_the_knights_props_land_where_he_holds_his_own():
    kit = judges.corpus("gltf/kaykit")
    knight = dataclasses.replace(regalia.read(kit / "Knight.glb"), clips=())
    props = Props(knight)
    for file, copy in (("sword_1handed", "1H_Sword"), ("shield_round", "Round_Shield")):
        own = props.place(file, f"{file}.gltf", regalia.read(kit / f"props/{file}.gltf")).attachment
        node = knight.nodes[index(knight, copy)]
        assert own.joint == knight.nodes[node.parent].name
        np.testing.assert_allclose(own.position, node.translation, atol=1e-4)
        assert transforms.rotation_angle(transforms.from_euler(own.rotation), node.rotation) < 1e-3
