"""`weights = "transfer"`, and how `init` knows a garment from a prop."""

import dataclasses

import numpy as np
import outfits
import pytest

import regalia
from regalia.maths import transforms
from regalia.model import Geometry, Level, Model, Node

import judges
import lofts
import tubes
from humans import human, saved, with_clip
from reference import Gltf
from tubes import limb, played, sleeve, wearing


def radii(points):
    return np.hypot(points[:, 0], points[:, 2])


def unrigged(model, path, matrix=None):
    """Its meshes as they are in the bind pose, with no joints and no names."""
    nodes = []
    for index, node in enumerate(model.nodes):
        if node.geometry:
            palette = (np.eye(4) if matrix is None else matrix) @ model.palette(index)
            placed = (each.transformed(each.blended(palette)) for each in node.geometry.segments)
            level = Level(tuple(dataclasses.replace(each, joints=None, weights=None) for each in placed))
            nodes.append(Node("mesh", geometry=Geometry("mesh", (level,))))
    return saved(Model(tuple(nodes)), path)


def test_a_sleeve_with_no_rig_bends_as_one_with_the_limbs_weights_does():
    own, given = (
        played(wearing(limb(), sleeve(radius=0.16, **keys))).vertices("Bend", 1.0, "sleeve")
        for keys in ({}, {"rig": False, "weights": "transfer"})
    )
    assert np.linalg.norm(given - own, axis=1).max() < 0.004


def test_a_garment_loses_the_weights_of_another_rig():
    own, given = (
        played(wearing(limb(), sleeve(radius=0.16, **keys))).vertices("Bend", 1.0, "sleeve")
        for keys in ({}, {"knee": 0.5, "weights": "transfer"})
    )
    assert np.linalg.norm(given - own, axis=1).max() < 0.004


def test_a_garment_is_placed_and_then_pushed_out_of_the_body():
    small = sleeve(radius=0.26, span=(-0.6, 0.6), rig=False, weights="transfer", scale=0.5, position=(0, 1.2, 0))
    points = played(wearing(limb(), small)).vertices(name="sleeve")
    np.testing.assert_allclose([points[:, 1].min(), points[:, 1].max()], [0.9, 1.5], atol=0.002)
    assert 0.147 < radii(points).min() < radii(points).max() < 0.162


def test_the_body_gives_way_to_a_garment_that_covers_it_where_it_was_modelled():
    file = played(wearing(limb(), sleeve(rig=False, weights="transfer", covers=True)))
    np.testing.assert_allclose(radii(file.vertices(name="sleeve")), 0.14, atol=1e-6)


def test_a_garment_follows_the_bodys_morph_in_clips_and_by_name():
    character = wearing(limb(swells=True), sleeve(radius=0.16, rig=False, weights="transfer"))
    np.testing.assert_allclose(radii(played(character).vertices("Swell", 1.0, "sleeve")), 0.19, atol=0.002)
    assert character.model.nodes[-1].geometry.target_names == ["Fat"]


def test_a_skirt_does_not_tear_between_the_legs():
    body = saved(
        with_clip(lofts.figure(*lofts.body()), {"leftUpperLeg": [-40, 0, 0], "rightUpperLeg": [40, 0, 0]}), "a.glb"
    )
    grid = lofts.rings(*lofts.between((1.0, 0.19, 0.13), (0.6, 0.18, 0.13), 9))
    skirt = unrigged(lofts.figure(lofts.Loft(grid, "hips")), "skirt.glb")
    file = played(wearing(body, regalia.SkinAttachment(name="skirt", model=skirt, weights="transfer")))
    hem = (file.vertices("Move", 1.0, "mesh") - file.vertices(name="mesh"))[-17:, 2]
    # Each side goes with its leg, and the nearest leg's weights alone would put all of that change into one edge.
    assert hem.max() > 0.2 > -0.2 > hem.min()
    assert np.abs(np.diff(hem)).max() < 0.35 * np.ptp(hem)


def test_what_cannot_be_worn_is_refused_or_warned_of():
    with pytest.raises(regalia.RegaliaError, match='give a garment `weights = "transfer"`'):
        wearing(limb(), sleeve(rig=False))
    with pytest.raises(regalia.RegaliaError, match="goes where its joints are"):
        wearing(limb(), sleeve(position=(0, 1, 0)))
    with pytest.raises(regalia.RegaliaError, match="no body to take weights from"):
        wearing(saved(Model(tubes.JOINTS), "bones.glb"), sleeve(rig=False, weights="transfer"))
    with pytest.warns(regalia.RegaliaWarning, match="is 2.7 m from the body"):
        wearing(limb(), sleeve(rig=False, weights="transfer", position=(3, 0, 0)))


def vest():
    """It has holes for the neck, the arms and the waist."""
    rows = [(1.56, 0.075, 0.07), (1.53, 0.18, 0.11), (1.42, 0.19, 0.115), (1.3, 0.185, 0.115), (1.1, 0.175, 0.12)]
    halves = [lofts.rings(*rows[1:3], turn=turn) for turn in ((-67.5, 67.5), (112.5, 247.5))]
    return lofts.figure(
        *(lofts.Loft(grid, "hips") for grid in (lofts.rings(*rows[:2]), *halves, lofts.rings(*rows[2:])))
    )


def test_init_wears_a_garment_that_is_in_place_and_one_at_a_size_of_its_own_but_holds_a_barrel():
    body, drawn = lofts.written(*lofts.body()), Gltf(unrigged(vest(), "thing.glb")).vertices()
    (worn,) = regalia.init(body, "thing.glb").definition.attachments
    assert (worn.weights, worn.covers, worn.scale, worn.position) == ("transfer", True, None, (0, 0, 0))
    unrigged(vest(), "vest.glb", transforms.compose([5, 0, 9], transforms.from_euler([90, 0, 0]), [30] * 3))
    file = played(regalia.load(regalia.init(body, "vest.glb").definition))
    np.testing.assert_allclose(file.vertices(name="mesh")[:, 1], drawn[:, 1], atol=0.04)
    barrel = saved(outfits.prop(outfits.lathe((0.2, 0), (0.25, 0.3), (0.2, 0.6))), "thing.glb")
    assert regalia.init(body, barrel).definition.attachments[0].TYPE == "joint"


def test_init_transfers_weights_to_a_garment_whose_rig_matches_nothing():
    model = vest()
    chain = tuple(Node(f"bone{n}", n - 1, (0.0, 0.1, 0.0)) for n in range(len(human().nodes) - 1))
    skin = dataclasses.replace(model.nodes[-1].skin, inverse_binds=np.linalg.inv(Model(chain).rest_world))
    foreign = saved(Model((*chain, dataclasses.replace(model.nodes[-1], skin=skin))), "thing.glb")
    (worn,) = regalia.init(lofts.written(*lofts.body()), foreign).definition.attachments
    assert worn.weights == "transfer"


@pytest.mark.filterwarnings("ignore:.*missing or unreadable:regalia.RegaliaWarning")
def test_the_rangers_trousers_get_their_weights_back_and_cover_her_legs():
    folder = judges.corpus("gltf/quaternius")
    body, legs = folder / "body/Superhero_Female_FullBody.gltf", folder / "outfits/Female_Ranger_Legs.gltf"
    stride = {"thigh_l": [-60, 0, 0], "calf_l": [80, 0, 0], "thigh_r": [30, 0, 0], "calf_r": [30, 0, 0]}
    model = regalia.read(body)
    bare = tuple(dataclasses.replace(node, materials=()) for node in model.nodes)
    body = saved(with_clip(dataclasses.replace(model, nodes=bare), stride), "body.glb")
    own = wearing(body, regalia.SkinAttachment(name="legs", model=legs))
    given = regalia.load(regalia.init(body, unrigged(regalia.read(legs), "legs.glb")).definition)
    assert [regalia.check(each).passed for each in (own, given)] == [False, True]
    before, after = played(own).vertices("Move", 1.0, "Female_Ranger_Legs"), played(given).vertices("Move", 1.0, "mesh")
    assert np.linalg.norm(after - before, axis=1).mean() < 0.01
