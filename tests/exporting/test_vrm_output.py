import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaError, RegaliaWarning
from regalia.cli import main
from regalia.maths import transforms
from regalia.model import Node, edit

import avatars
import engines
import humans
import judges
import rigs

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")

MOVE = {"leftUpperLeg": (40, 0, 0), "leftLowerLeg": (-50, 0, 0), "head": (0, 30, 0)}


def places(model):
    return {node.role: model.rest_world[index, :3, 3] for index, node in enumerate(model.nodes) if node.role}


def at(source, time=0.7):
    hero = regalia.load(source).spawn()
    hero.play("Move", time=time, loop=False)
    return hero.vertices()


@pytest.mark.parametrize(("facing", "unit", "axes"), [(0, 1, None), (90, 0.01, 3), (180, 1, 4)])
def test_any_humanoid_rests_in_a_t_that_faces_z_and_keeps_its_clips(facing, unit, axes):
    model = humans.with_clip(humans.human(droop=50, facing=facing, unit=unit, axes=axes), MOVE)
    definition = rigs.define(humans.saved(model, "a.glb"), scale=unit)
    document = avatars.written(definition)
    found = places(regalia.read("out.vrm"))
    assert_allclose(found["leftHand"], [0.74, 1.48, 0], atol=1e-5)
    assert_allclose(found["rightLowerArm"], [-0.46, 1.48, 0], atol=1e-5)
    assert_allclose(found["leftFoot"], [0.1, 0.08, 0], atol=1e-5)
    assert_allclose([node.get("scale", [1, 1, 1]) for node in document["nodes"] if "mesh" not in node], 1, atol=1e-6)
    assert_allclose(at("out.vrm"), transforms.rotate(transforms.about((0, 1, 0), -facing), at(definition)), atol=1e-5)


def test_feet_that_hang_from_the_root_are_hung_from_the_legs():
    model = edit.under(humans.human(), Node("root"))
    nodes = [
        dataclasses.replace(node.placed(world), parent=0) if node.name.endswith("Foot") else node
        for node, world in zip(model.nodes, model.rest_world, strict=True)
    ]
    model = humans.with_clip(dataclasses.replace(model, nodes=tuple(nodes)), MOVE, (0, 0, 1))
    avatars.written(humans.saved(model, "a.glb"))
    result = regalia.read("out.vrm")
    assert {result.nodes[node.parent].role for node in result.nodes if node.role == "leftFoot"} == {"leftLowerLeg"}
    assert_allclose(at("out.vrm"), at("a.glb"), atol=2e-4)


def test_a_beast_is_refused_by_name_before_it_is_baked(capsys):
    rigs.character(rigs.links("tail", 3), rigs.chain("tail0"))
    assert main(["bake", "rig.toml", "-o", "beast.vrm"]) == 2
    assert "cannot be a VRM, which must be a humanoid" in " ".join(capsys.readouterr().err.split())
    assert not Path("beast.vrm").exists()


def by_name(value, nodes):
    """JSON with the names of nodes in place of their numbers."""
    if isinstance(value, dict):
        is_node = {"node", "source", "center"}.__contains__
        return {key: nodes[item]["name"] if is_node(key) else by_name(item, nodes) for key, item in value.items()}
    return [by_name(item, nodes) for item in value] if isinstance(value, list) else value


def test_an_avatar_comes_out_as_it_went_in_although_it_is_dressed():
    before = json.loads(Path(avatars.new(centre=True)).read_text())
    hat = rigs.cuboids("hat.toml", [rigs.part("hat")])
    worn = rigs.define("ada.vrm", rigs.socket("hat", "head", model=str(hat)), material={"double_sided": True})
    after = avatars.written(worn)
    old, new = (by_name(each["extensions"], each["nodes"]) for each in (before, after))
    assert new["VRMC_vrm"] == old["VRMC_vrm"]
    for each in (old, new):
        (spring,) = each["VRMC_springBone"]["springs"]
        spring["joints"][-1] = spring["joints"][-1]["node"]
        del each["VRMC_springBone"]["colliders"][1]["node"]
        each["VRMC_springBone"]["colliders"][1].pop("shape", None)  # It only stands in for the extended one.
    assert new["VRMC_springBone"] == old["VRMC_springBone"]
    old, new = (
        {node["name"]: by_name(node["extensions"], each["nodes"]) for node in each["nodes"] if "extensions" in node}
        for each in (before, after)
    )
    assert new == old != {}
    assert after["materials"][0]["extensions"] == before["materials"][0]["extensions"]


def test_what_a_hidden_mesh_or_another_format_loses_is_reported(capsys):
    with pytest.warns(RegaliaWarning, match="no longer has all that these expressions change: 'happy'"):
        avatars.written(rigs.define(avatars.new(), hide=["body"]))
    with pytest.warns(RegaliaWarning, match="VRM's expressions, gaze, first-person settings, live constraints"):
        regalia.write(regalia.read("ada.vrm"), "a.glb")
    with pytest.warns(RegaliaWarning, match="the expressions, gaze.* of the part 'part'"):
        regalia.load(rigs.define(humans.saved(humans.human(), "b.glb"), rigs.skin("ada.vrm")))
    assert main(["convert", avatars.old(), "b.gltf", "--strict"]) == 2
    assert not Path("b.gltf").exists()


def test_a_parts_morphs_follow_the_expressions_by_name():
    document = avatars.written(rigs.define(avatars.new(), rigs.skin(avatars.old())))
    binds = document["extensions"]["VRMC_vrm"]["expressions"]["preset"]["happy"]["morphTargetBinds"]
    meshes = [index for index, node in enumerate(document["nodes"]) if "mesh" in node]
    assert [(bind["node"], bind["index"]) for bind in binds] == [(meshes[0], 1), (meshes[1], 1)]


def test_an_avatar_is_not_optimized():
    with pytest.raises(RegaliaError, match="cannot be optimized as a VRM"):
        regalia.write(dataclasses.replace(regalia.read(avatars.new()), packing="packed"), "out.vrm")


def test_a_broken_expression_costs_only_itself():
    document = json.loads(Path(avatars.new()).read_text())
    document["extensions"]["VRMC_vrm"]["expressions"]["preset"]["sad"] = {"morphTargetBinds": [{"node": 999}]}
    Path("ada.vrm").write_text(json.dumps(document))
    with pytest.warns(RegaliaWarning, match=r"expressions with values that cannot be read \(1\)"):
        assert list(avatars.written("ada.vrm")["extensions"]["VRMC_vrm"]["expressions"]["preset"]) == ["happy"]


def assert_alike(before, after):
    """Two avatars in three-vrm."""
    assert after["warnings"] == []
    assert after["expressions"].keys() == before["expressions"].keys()
    for name, values in before["expressions"].items():
        assert_allclose(after["expressions"][name], values, atol=1e-6)
    assert_allclose(after["gaze"], before["gaze"], atol=1e-6)
    assert_allclose([after["bones"][role] for role in before["bones"]], list(before["bones"].values()), atol=1e-6)
    for old, new in zip(before["materials"], after["materials"], strict=True):
        assert new == {key: pytest.approx(value, abs=1e-6) for key, value in old.items()}


def test_version_0_looks_the_same_in_three_vrm():
    floats = {"_ShadeShift": -0.3, "_ShadeToony": 0.4, "_ZWrite": 1, "_CullMode": 0, "_UvAnimScrollY": 0.2}
    floats |= {"_OutlineWidthMode": 1, "_OutlineWidth": 0.3, "_OutlineColorMode": 1, "_OutlineLightingMix": 0.6}
    vectors = {"_Color": [0.5, 0.6, 0.7, 0.8], "_RimColor": [0.2, 0.3, 0.4, 1], "_MainTex": [0.1, 0.2, 2, 3]}
    toon = {"shader": "VRM/MToon", "keywordMap": {"_ALPHABLEND_ON": True}, "renderQueue": 2501}
    toon |= {"floatProperties": floats, "vectorProperties": vectors, "textureProperties": {"_MainTex": 0}}
    cutout = {"shader": "VRM/UnlitCutout", "floatProperties": {"_Cutoff": 0.3}, "textureProperties": {"_MainTex": 0}}
    paths = []
    for number, shading in enumerate((toon, cutout)):
        paths += [avatars.old(f"{number}.vrm", shading), f"{number}_out.vrm"]
        avatars.written(*paths[-2:])
    results = engines.in_three_vrm(*paths)
    assert_alike(*results[:2])
    assert_alike(*results[2:])
    assert results[1]["expressions"]["happy"] != results[1]["neutral"]


def test_godette_comes_back_with_her_springs_and_her_face():
    source = judges.corpus("vrm/Godette_vrm_v4.vrm")
    assert main(["convert", str(source), "out.vrm", "--strict"]) == 0
    joints, runs = regalia.load(source).joints, [engines.run(speed=2, turn=120)]
    before, after = engines.in_three_vrm(source, "out.vrm", runs=runs, watched=joints)
    assert_alike(before, after)
    assert sum(values != after["neutral"] for values in after["expressions"].values()) > 12
    assert sorted(after["springs"]) == sorted(before["springs"])
    old, new = (transforms.from_matrix(each["runs"][0, ..., :3, :3]) for each in (before, after))
    local = transforms.multiply(transforms.conjugate(old[:, :1]), old)
    swing, apart = (
        np.degrees(transforms.rotation_angle(local, local[0])),
        np.degrees(transforms.rotation_angle(old, new)),
    )
    print(f"{apart.mean():.4f} degrees apart on average, {apart.max():.2f} at most, in a swing of {swing.max():.0f}")
    assert swing.max() > 30
    assert apart.max() < 0.6, "as docs/formats.md says"


def terms(source, **top):
    meta = avatars.written(rigs.define(source, **top) if top else source)["extensions"]["VRMC_vrm"]["meta"]
    keys = ("avatarPermission", "commercialUsage", "modification", "allowRedistribution", "creditNotation")
    return tuple(meta[key] for key in keys), meta


CLOSED = ("onlyAuthor", "personalNonProfit", "prohibited", False, "required")
SHARED = "allowModificationRedistribution"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("CC0", ("personalProfit", SHARED, True, "unnecessary")),
        ("CC_BY_NC", ("personalNonProfit", SHARED, True, "required")),
        ("CC_BY_SA", ("personalProfit", "allowModification", True, "required")),
        ("CC_BY_ND", ("personalProfit", "prohibited", True, "required")),
        ("Redistribution_Prohibited", ("personalProfit", "prohibited", False, "required")),
        ("of the future", ("personalProfit", "prohibited", False, "required")),
    ],
)
def test_an_old_licence_is_not_widened(name, expected):
    given = {"allowedUserName": "ExplicitlyLicensedPerson", "commercialUssageName": "Allow"}
    found, meta = terms(avatars.old(licenseName=name, sexualUssageName="Disallow", violentUssageName="Allow", **given))
    assert found == ("onlySeparatelyLicensedPerson", *expected)
    assert (meta["allowExcessivelyViolentUsage"], meta["allowExcessivelySexualUsage"]) == (True, False)
    assert not meta["allowPoliticalOrReligiousUsage"]
    assert name in meta["thirdPartyLicenses"]


def test_a_part_narrows_the_licence_even_by_way_of_gltf():
    body = avatars.new(meta=avatars.OPEN | {"otherLicenseUrl": "https://example.org/anything-goes"})
    worn = rigs.define(body, rigs.skin(avatars.old(otherLicenseUrl="https://example.org/strict")))
    regalia.write(regalia.load(worn).model, "between.glb")
    for source in (worn, "between.glb"):
        with pytest.warns(RegaliaWarning, match="narrowed to that of 'Old' in: may be worn by, commercial use"):
            found, meta = terms(source)
        assert found == CLOSED
        assert meta["authors"][-1] == "C"
        assert "otherLicenseUrl" not in meta
        assert all(word in meta["thirdPartyLicenses"] for word in ("strict", "anything-goes"))
    assert terms(body, material="old.vrm")[0] == CLOSED


def test_a_definition_states_a_licence_but_cannot_widen_a_files():
    wide = {"title": "Mine", "authors": ["Me", "You"], "worn_by": "everyone", "redistribution": True}
    plain = humans.saved(humans.human(), "plain.glb")
    with pytest.warns(RegaliaWarning, match="states no licence"):
        assert terms(rigs.define(plain, rigs.skin(avatars.new())))[0] == CLOSED
    found, meta = terms(plain, licence=wide)
    assert found == ("everyone", "personalNonProfit", "prohibited", True, "required")
    assert (meta["name"], meta["authors"]) == ("Mine", ["Me", "You"])
    with pytest.warns(RegaliaWarning, match="permits less, and stands, in: may be worn by, redistribution"):
        assert terms(avatars.old(), licence=wide)[0] == CLOSED
    found, meta = terms("ada.vrm", licence={"commercial_use": "personalNonProfit", "authors": ["Me"]})
    assert found == ("everyone", "personalNonProfit", SHARED, True, "unnecessary")
    assert meta["authors"] == ["Me", "Maker, A.", "B"]
