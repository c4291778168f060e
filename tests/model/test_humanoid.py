import dataclasses
import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regalia
from regalia.model import Model, Node
from regalia.model.humanoid import ROLES, find_humanoid

import disguises
import figures
import judges
from disguises import bare, cast, flattened, moved, numbered
from humans import human

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LAYOUTS = figures.HUMANOIDS | figures.OTHERS


@functools.cache
def built(name):
    return figures.built(LAYOUTS[name])


def roles(model, given=None):
    found = cast(model, given)
    return found and {role: name for role, name in found.items() if role in ROLES}


def disguised(model, seed, degrees):
    random = np.random.default_rng(seed)
    model = disguises.with_other_axes(disguises.shuffled(model, random), random)
    return disguises.posed(numbered(model, "Bone.{:03}"), random, degrees)


def without(layout, *names):
    return ";".join(row for row in layout.replace("\n", ";").split(";") if not any(name in row for name in names))


@pytest.mark.parametrize("name", figures.HUMANOIDS)
def test_each_tool_s_skeleton_has_its_roles_with_names_and_without(name):
    model, expected = built(name)
    assert roles(model) == expected
    assert roles(numbered(model)) == expected


@pytest.mark.parametrize("name", sorted(figures.HUMANOIDS.keys() - {"mmd"}))  # Only skin tells its two pairs of legs.
def test_a_skeleton_needs_no_mesh(name):
    model, expected = built(name)
    assert roles(bare(model)) == expected


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(sorted(figures.HUMANOIDS)), st.integers(0, 2**32))
def test_roles_survive_numbers_for_names_another_order_other_axes_and_a_pose(name, seed):
    model, expected = built(name)
    assert roles(disguised(model, seed, 60)) == expected


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from(["mixamo", "unreal", "rigify", "daz", "synty", "vroid"]), st.integers(0, 2**32))
def test_with_no_skin_to_undo_it_roles_survive_a_slight_pose(name, seed):
    model, expected = built(name)
    assert roles(disguised(bare(model), seed, 15)) == expected


@pytest.mark.parametrize("alter", [lambda model: model, numbered, bare])
def test_a_rig_with_no_hierarchy_is_put_together(alter):
    model, expected = built("rigify")
    assert roles(alter(flattened(model))) == expected


@pytest.mark.parametrize("name", figures.OTHERS)
def test_beasts_props_and_chains_are_no_humanoids(name):
    model, _ = built(name)
    assert [find_humanoid(each) for each in (model, bare(model), disguised(model, 1, 30))] == [None] * 3


@pytest.mark.parametrize(
    "garment", [figures.strands("Bip01_Pelvis", 8, 100), figures.strands("Bip01_Spine2", 5, 145, links=5)], ids=len
)
def test_strands_longer_than_limbs_are_not_taken_for_them(garment):
    model, expected = figures.built(f"{figures.HUMANOIDS['biped']};{garment}")
    assert roles(numbered(model)) == expected


def test_a_cape_that_stands_well_behind_the_legs_is_no_second_pair_of_them():
    cape = "cape1.{S} m:Spine2 20 130 -60; cape2.{S} ^ 20 85 -62; cape3.{S} ^ 20 45 -64; cape4.{S} ^ 20 5 -66"
    model, expected = figures.built(f"{figures.HUMANOIDS['mixamo']};{cape}")
    assert roles(numbered(model)) == expected


@pytest.mark.parametrize(
    ("missing", "knee", "evidence"),
    [((), 0, "the toes"), (("Toe",), 8, "the bend of the knees"), (("Toe",), 0, "the thumbs")],
)
def test_a_figure_that_faces_away_shows_its_left_side_somehow(missing, knee, evidence):
    model, expected = figures.built(without(figures.HUMANOIDS["mixamo"], *missing).replace("9 51 0", f"9 51 {knee}"))
    model = moved(numbered(model), facing=180, scale=100)
    assert roles(model) == expected
    assert find_humanoid(model).reasons["leftHand"].endswith(f"left by {evidence}")


def test_with_nothing_else_to_go_by_a_figure_faces_as_in_gltf_or_as_a_given_role_says():
    model = human("numbers", facing=180)
    assert roles(model)["leftHand"] == "fRR"
    hand = [node.name for node in model.nodes].index("fLL")
    assert roles(model, {"leftHand": hand}) == roles(human("numbers"))


def test_feet_under_the_root_are_found_at_the_ends_of_the_shins():
    layout = figures.HUMANOIDS["synty"].replace("Ankle_{S} ^", "Ankle_{S} Root")
    model, expected = figures.built(layout)
    humanoid = find_humanoid(numbered(model))
    assert roles(numbered(model)) == expected
    assert humanoid.loose[humanoid.roles["leftFoot"]] == humanoid.roles["leftLowerLeg"]


def test_each_role_has_its_reason():
    model, _ = built("rigify")
    humanoid = find_humanoid(model, {"jaw": 0})
    assert humanoid.reasons.keys() == humanoid.roles.keys()
    assert [humanoid.reasons[role] for role in ("jaw", "leftHand", "leftLowerArm", "head")] == [
        "given",
        "by its name",
        "above 'DEF-hand.L'",
        "carries the most above the shoulders",
    ]


@pytest.mark.parametrize("spoil", [np.zeros_like, lambda binds: np.tile(np.eye(4), (len(binds), 1, 1)), np.flipud])
def test_bind_matrices_that_describe_no_pose_are_ignored(spoil):
    model, expected = built("mixamo")
    *joints, mesh = numbered(model).nodes
    skin = dataclasses.replace(mesh.skin, inverse_binds=spoil(mesh.skin.inverse_binds))
    assert roles(Model((*joints, dataclasses.replace(mesh, skin=skin)))) == expected


@pytest.mark.parametrize("seed", range(12))
def test_any_tree_is_searched_without_an_error(seed):
    random, names = np.random.default_rng(seed), ["", "hand.L", "hand.R", "foot.L", "foot.R", "arm.L", "DEF-arm.R"]
    nodes = (
        Node(
            str(random.choice(names)),
            int(random.integers(max(-1, index - 4), index)),
            tuple(random.integers(-1, 2, 3) * float(seed % 3)),
            scale=(float(random.random() > 0.05),) * 3,
            is_joint=seed % 2 == 0,
        )
        for index in range(5 * seed)
    )
    humanoid = find_humanoid(Model(tuple(nodes)))
    assert not humanoid or humanoid.roles.keys() <= set(ROLES)


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize(
    ("path", "head", "knee"),
    [
        ("quaternius/modular_women/Formal.glb", "Head", "LowerLeg.L"),
        ("rigs/sophia.glb", "DEF-spine.006", "DEF-shin.L"),
        ("rigs/mannequiny.glb", "head", "calf.l"),
        ("khronos/CesiumMan/glTF-Binary/CesiumMan.glb", "Skeleton_neck_joint_2", "leg_joint_L_2"),
    ],
)
def test_real_characters_have_the_same_roles_in_disguise(path, head, knee):
    model = regalia.read(judges.corpus(f"gltf/{path}"))
    named = cast(model)
    assert (named["head"], named["leftLowerLeg"]) == (head, knee)
    assert cast(disguised(model, 1, 30)) == named


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize("path", ["mesh2motion/kaiju-animations.glb", "quaternius/animals_pack/Wolf.glb"])
def test_real_beasts_are_no_humanoids(path):
    model = regalia.read(judges.corpus(f"gltf/{path}"))
    assert [find_humanoid(each) for each in (model, numbered(model), bare(numbered(model)))] == [None] * 3
