import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaWarning
from regalia.cli import main

import judges
import rigs

OPEN = {"modification": "allowModification", "authors": ["A. Maker"]}


def avatar(path, extensions, hair=True):
    """A head at a height of 1.5, with two joints of hair and a tip that hang 0.3 m from a point above it."""
    raw = rigs.Raw()
    raw.add("nodes", name="head", translation=[0, 1.5, 0], **({"children": [1]} if hair else {}))
    for number in range(3 * hair):
        raw.add(
            "nodes",
            name=f"hair{number}",
            translation=[0, -0.15, 0] if number else [0.05, 0.2, 0],
            **({"children": [number + 2]} if number < 2 else {}),
        )
    weights = {"JOINTS_0": raw.accessor([[hair, 0, 0, 0]] * 3, "u1"), "WEIGHTS_0": raw.accessor([[1, 0, 0, 0]] * 3)}
    raw.add(
        "nodes", name="mesh", mesh=raw.mesh(attributes=weights), skin=raw.add("skins", joints=list(range(1 + 2 * hair)))
    )
    raw.json |= {"extensions": extensions, "extensionsUsed": list(extensions)}
    return raw.save(path)


def springs(**joint):
    return [{"name": "lock", "joints": [{"node": node, "hitRadius": 0.01, **joint} for node in (1, 2, 3)]}]


def test_hair_with_springs_meets_the_colliders_of_a_body():
    ball = {"colliders": [{"node": 0, "shape": {"sphere": {"radius": 0.12}}}]}
    body = avatar("body.vrm", {"VRMC_vrm": {"meta": OPEN}, "VRMC_springBone": ball}, hair=False)
    hair = avatar(
        "hair.vrm", {"VRMC_vrm": {"meta": OPEN}, "VRMC_springBone": {"springs": springs(gravityPower=1, stiffness=0.2)}}
    )
    hero = regalia.load(rigs.define(body, rigs.skin(hair))).spawn()
    distances = [np.linalg.norm(hero.joint(name)[:3, 3] - [0, 1.5, 0]) for name in ("hair1", "hair2")]
    assert distances[0] == pytest.approx(0.13, abs=3e-4)
    assert distances[1] > 0.127
    assert regalia.load(rigs.define(hair, inherit=False)).spawn().joint("hair2")[0, 3] == pytest.approx(0.05)


def test_a_segment_rests_along_stiffness_plus_gravity():
    raw = json.loads(
        Path(avatar("a.vrm", {"VRMC_springBone": {"springs": springs(gravityPower=0.5, stiffness=1)}})).read_text()
    )
    raw["nodes"][2]["translation"] = [0.15, 0, 0]
    Path("a.vrm").write_text(json.dumps(raw))
    hero = regalia.load("a.vrm").spawn()
    assert rigs.angles((hero.joint("hair1") - hero.joint("hair0"))[:3, 3], [1, -0.5, 0]) < 0.001


def test_version_0_is_turned_round_and_its_colliders_are_left_handed():
    groups = {
        "boneGroups": [{"bones": [1], "center": -1, "colliderGroups": [0]}],
        "colliderGroups": [{"node": 0, "colliders": [{"offset": {"x": 0.5, "z": 0.25}, "radius": 0.1}]}],
    }
    model = regalia.read(avatar("old.vrm", {"VRM": {"secondaryAnimation": groups}}))
    ball, chain = model.attachments
    assert_allclose(ball.position, [-0.5, 1.5, 0.25], atol=1e-9)
    assert (chain.joint, chain.path, chain.pendulum.air) == ("hair0", ("hair1", "hair2", "hair2_tip"), 1)


def test_what_has_no_equivalent_is_reported_and_a_plane_is_a_slab():
    def extended(shape):
        return {
            "node": 0,
            "shape": {"sphere": {"radius": 9}},
            "extensions": {"VRMC_springBone_extended_collider": {"shape": shape}},
        }

    colliders = [
        extended({"sphere": {"radius": 1, "inside": True}}),
        extended({"plane": {"offset": [0.1, 0, 0], "normal": [1, 0, 0]}}),
    ]
    bones = {
        "colliders": colliders,
        "colliderGroups": [{"colliders": [0, 1]}],
        "springs": [springs(gravityPower=1)[0] | {"colliderGroups": [0]}],
    }
    with pytest.warns(RegaliaWarning, match="colliders that keep springs inside"):
        rig = regalia.load(
            avatar(
                "a.vrm",
                {"VRMC_vrm": {"meta": OPEN, "expressions": {"preset": {"happy": {}}}}, "VRMC_springBone": bones},
            )
        )
    assert rig.spawn().joint("hair1")[0, 3] == pytest.approx(0.11, abs=3e-3)


def test_the_licence_is_shown_kept_and_heeded(capsys):
    assert main(["convert", avatar("a.vrm", {"VRMC_vrm": {"meta": OPEN}}), "a.glb"]) == main(["inspect", "a.glb"]) == 0
    shown = capsys.readouterr()
    assert "allowModification" in shown.out
    assert "Copyright: A. Maker" in shown.out
    assert not shown.err
    for extension in ({"VRMC_vrm": {"meta": {"name": "Closed"}}}, {"VRM": {"meta": {"licenseName": "CC_BY_ND"}}}):
        with pytest.warns(RegaliaWarning, match="forbids changes"):
            regalia.read(avatar("closed.vrm", extension))


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize(
    "name",
    ["Godette_vrm_v4", *(f"conformance/springbone_collider_{shape}_x0p02_r0p05" for shape in ("sphere", "capsule"))],
)
def test_springs_follow_three_vrm(name):
    path, sway = judges.corpus(f"vrm/{name}.vrm"), 0.05 * (1 - np.cos(2 * np.pi * np.arange(181) / 60))
    peer = judges.run_node("vrm_springs.mjs", path=str(path), sway=sway, turn=np.pi * ("Godette" in name))
    hero, ours = regalia.load(path).spawn(), []
    for frame, x in enumerate([*sway, sway[-1]]):
        hero.move((x, 0, 0))
        hero.step(1 / 60 if frame else 0)
        ours.append(
            [hero.joint(joint)[:3, :3] @ bone for joint, bone in zip(peer["names"], peer["bones"], strict=True)]
        )
    apart, swing = (
        rigs.angles(np.array(ours[1:]), peer["frames"]),
        rigs.angles(np.array(peer["frames"]), peer["frames"][0]),
    )
    print(
        f"at rest {apart[0].max():.2f}; in motion {apart.mean():.2f} mean, {apart.max():.2f} most; of a swing of "
        f"{swing.mean():.2f}, {swing.max():.2f}"
    )
    assert apart[0].max() < 0.001
    assert apart.max() < 0.02, "as docs/formats.md says"


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_an_avatar_bakes_with_no_definition():
    vrm = judges.corpus("vrm")
    assert main(["bake", str(vrm / "Godette_vrm_v4.vrm"), "--clips", str(vrm / "idle-maid.vrma"), "-o", "a.glb"]) == 0
    assert ("HairBall_L", "rotation") in rigs.Gltf("a.glb").named_tracks("idle-maid")
    for path in vrm.glob("**/*.vrm"):
        assert not [f for f in regalia.check(regalia.load(path)).findings if f.kind == "pivot-inside"]
