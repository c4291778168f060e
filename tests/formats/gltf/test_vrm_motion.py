"""All in a VRM that decides how it moves, beside three-vrm: centres, drag, limits and constraints."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaWarning
from regalia.maths import transforms

import avatars
import judges
import rigs

pytestmark = pytest.mark.filterwarnings("ignore:.*live constraints:regalia.errors.RegaliaWarning")

TIMES = np.arange(121) / 60
SWAY = 0.3 * np.sin(2 * np.pi * TIMES) * np.minimum(TIMES, 1)
ROOT, HIPS, HEAD, HAIR = range(4)


def braid(spring=(), extension="VRMC_springBone", *, nods=False, turns=False, travel=0.0, **joint):
    """Hair of two bones on a figure whose hips sway along X."""
    raw = rigs.Raw()
    places = (0, 0, 0), (0, 1, 0), (0, 0.5, 0), (0, 0.1, -0.1), (0, -0.15, 0), (0, -0.15, 0)
    for number, name in enumerate(("root", "hips", "head", "hair1", "hair2", "hair3")):
        raw.add("nodes", name=name, translation=places[number], **({"children": [number + 1]} if number < 5 else {}))
    raw.animate(HIPS, "translation", TIMES, np.c_[SWAY * (not travel), np.ones(121), travel * TIMES])
    if nods:
        raw.animate(HEAD, "rotation", TIMES, transforms.about((0.6, 0, 0.8), 100 * SWAY))
    if turns:
        raw.animate(HIPS, "rotation", TIMES, transforms.about((0, 0.8, 0.6), 200 * SWAY))
    joints = [{"node": node, "stiffness": 0.5, "dragForce": 0.4, **joint} for node in (3, 4, 5)]
    old = {"secondaryAnimation": {"boneGroups": [{"bones": [HAIR], **dict(spring)}], "colliderGroups": []}}
    new = {"specVersion": "1.0", "springs": [{"name": "hair", "joints": joints, **dict(spring)}]}
    raw.json |= {"extensions": {extension: old if extension == "VRM" else new}, "extensionsUsed": [extension]}
    return raw.save()


def bones(path, sway=0 * SWAY, loop=False, seconds=2):
    """(frames, 2, 3): the directions of the hair in the world."""
    hero, frames = rigs.started(regalia.load(path), "Move", loop=loop), []
    for frame in range(60 * seconds + 1):
        hero.move((sway[min(frame, 120)], 0, 0))
        hero.step(1 / 60 if frame else 0)
        frames.append([-hero.joint(name)[:3, 1] for name in ("hair1", "hair2")])
    return np.array(frames)


def swing(path, **how):
    return rigs.angles(bones(path, **how)[:, 0], (0, -1, 0)).max()


def test_a_centre_is_a_space_whose_own_motion_alone_is_not_felt():
    free = bones(braid())
    assert swing(braid()) > 50
    assert_allclose(bones(braid({"center": ROOT})), free, atol=1e-4)
    assert swing(braid({"center": HIPS})) < 0.01
    assert_allclose(bones(braid({"center": ROOT}), sway=3 * SWAY), free, atol=1e-4)
    assert swing(braid({"center": HAIR}, nods=True)) == pytest.approx(np.abs(100 * SWAY).max(), abs=0.01)


def test_a_loop_that_travels_through_its_centre_does_not_jolt_the_hair_where_it_wraps():
    trailing = rigs.angles(bones(braid({"center": ROOT}, travel=0.3), loop=True, seconds=5)[100:, 0], (0, -1, 0))
    assert trailing.min() > 10
    assert np.ptp(trailing) < 0.05


@pytest.mark.parametrize(
    ("spring", "keys"),
    [
        ({"center": ROOT}, {}),
        ({"center": HIPS}, {"nods": True, "turns": True, "gravityPower": 0.3}),
        ({"center": HEAD}, {"nods": True, "gravityPower": 1}),
        ({}, {"nods": True, "dragForce": 1, "stiffness": 2, "gravityPower": 1.5}),
        ({}, {"nods": True, "dragForce": 0.99, "stiffness": 4, "gravityPower": 8}),
        ({}, {"nods": True, "dragForce": 0.05}),
    ],
)
def test_springs_in_a_clip_follow_three_vrm(spring, keys):
    path = braid(spring, **keys)
    ours, job = bones(path), {"path": str(Path(path).resolve()), "sway": 0 * SWAY, "turn": 0, "plays": True}
    as_it_is, mended = (judges.run_node("vrm_springs.mjs", **job, refreshes=each)["frames"] for each in (False, True))
    assert rigs.angles(ours, as_it_is)[:, 0].max() < 0.01
    assert rigs.angles(ours, mended).max() < 0.01


def limited(**limit):
    return {"VRMC_springBone_limit": {"specVersion": "1.0-draft", "limit": limit}}


def test_a_cone_limits_the_swing():
    assert swing(braid(extensions=limited(cone={"angle": 0.1}))) == pytest.approx(np.degrees(0.1), abs=0.01)


@pytest.mark.parametrize(
    ("limit", "degrees"),
    [
        ({"hinge": {"angle": 0.2}}, 0),  # About X, along which the hips sway.
        ({"hinge": {"angle": 0.2, "rotation": [0, 0.7071068, 0, 0.7071068]}}, np.degrees(0.2)),
        ({"spherical": {"pitch": 0, "yaw": 0.3}}, np.degrees(0.3)),
        ({"spherical": {"phi": 0.3, "theta": 0}}, 0),
    ],
)
def test_a_hinge_swings_only_in_its_plane(limit, degrees):
    assert swing(braid(extensions=limited(**limit))) == pytest.approx(degrees, abs=0.01)


def test_a_limit_that_no_pendulum_has_is_counted_and_a_vrm_keeps_it():
    raw = json.loads(Path(avatars.new()).read_text())
    limit = limited(spherical={"pitch": 0.5, "yaw": 0.25, "rotation": [0, 0, 0, 1]})
    raw["extensions"]["VRMC_springBone"]["springs"][0]["joints"][1]["extensions"] = limit
    Path("ada.vrm").write_text(json.dumps(raw))
    with pytest.warns(RegaliaWarning, match=r"tilted or spherical spring limits, for which cones stand in \(1\)"):
        (spring,) = avatars.written("ada.vrm")["extensions"]["VRMC_springBone"]["springs"]
    assert [joint.get("extensions") for joint in spring["joints"]] == [None, limit, None, None]


@pytest.mark.parametrize(
    ("spring", "extension", "counted"),
    [
        ({"colliderGroups": [-1]}, "VRM", "collider groups of springs that are not there"),
        ({"colliderGroups": [3]}, "VRMC_springBone", "collider groups of springs that are not there"),
        ({"center": 99}, "VRMC_springBone", "centres of springs that are no node"),
        ({"joints": [{"node": 3}, {"node": 4}, {"node": 99}]}, "VRMC_springBone", "spring bones with values that"),
    ],
)
def test_a_reference_to_nothing_costs_only_itself(spring, extension, counted):
    with pytest.warns(RegaliaWarning, match=counted):
        assert swing(braid(spring, extension)) > 10


def sleeves(*constraints, interpolation="LINEAR", seed=None):
    """An arm that turns by 90° about Z, its hand, and a node for each constraint. A seed turns all at random."""
    raw, random = rigs.Raw(), np.random.default_rng(seed)

    def turned():
        return transforms.unit(random.normal(size=4)).tolist() if seed else [0, 0, 0, 1]

    raw.add("nodes", name="hips", rotation=turned(), children=[1, *range(3, 3 + len(constraints))])
    raw.add("nodes", name="arm", translation=[0.2, 1, 0], rotation=turned(), children=[2])
    raw.add("nodes", name="hand", translation=[0.3, 0, 0])
    for number, constraint in enumerate(constraints):
        extensions = {"VRMC_node_constraint": {"specVersion": "1.0", "constraint": constraint}}
        raw.add("nodes", name=f"sleeve{number}", translation=[0.2, 0.9, 0], rotation=turned(), extensions=extensions)
    rest = raw.json["nodes"][1]["rotation"]
    turn = transforms.about(transforms.unit(random.normal(size=3)) if seed else (0, 0, 1), [0, 90])
    raw.animate(1, "rotation", [0, 2], transforms.multiply(rest, turn), interpolation)
    raw.json["extensionsUsed"] = ["VRMC_node_constraint"]
    return raw.save()


def test_a_sleeve_turns_with_its_arm_in_a_bake_and_so_does_one_that_follows_the_sleeve():
    baked = rigs.baked(regalia.load(sleeves({"rotation": {"source": 4, "weight": 0.5}}, {"rotation": {"source": 1}})))
    for name, degrees in (("sleeve0", 45), ("sleeve1", 90)):
        turns = [rigs.angles(baked.worlds("Move", time)[baked.names.index(name), :3, 0], (1, 0, 0)) for time in (1, 2)]
        assert turns == pytest.approx([degrees / 2, degrees], abs=1e-3)


@pytest.mark.parametrize("seed", [1, 2])
def test_constraints_follow_three_vrm(seed):
    constraints = [
        {"rotation": {"source": 1, "weight": 0.7}},
        {"roll": {"source": 1, "rollAxis": "Y", "weight": 0.5}},
        {"aim": {"source": 2, "aimAxis": "NegativeZ"}},
        {"aim": {"source": 2, "aimAxis": "PositiveX", "weight": 0.3}},
    ]
    path, names = sleeves(*constraints, seed=seed), [f"sleeve{number}" for number in range(4)]
    job = {"path": str(Path(path).resolve()), "sway": 0 * SWAY, "turn": 0, "plays": True, "watched": names}
    theirs, baked = judges.run_node("vrm_springs.mjs", **job)["rotations"], rigs.baked(regalia.load(path))
    for frame in (0, 17, 60, 119):
        worlds = baked.worlds("Move", frame / 60)
        ours = np.linalg.inv(worlds[baked.names.index("hips")]) @ worlds[[baked.names.index(name) for name in names]]
        assert_allclose(ours[:, :3, :3], transforms.to_matrix(theirs[frame]), atol=1e-3)


def test_constraints_in_a_circle_cost_only_themselves():
    path = sleeves({"rotation": {"source": 4}}, {"rotation": {"source": 3}}, {"rotation": {"source": 1}})
    with pytest.warns(RegaliaWarning, match="'sleeve0', 'sleeve1', which depend on themselves"):
        assert set(rigs.baked(regalia.load(path)).named_tracks("Move")) == {
            ("arm", "rotation"),
            ("sleeve2", "rotation"),
        }
