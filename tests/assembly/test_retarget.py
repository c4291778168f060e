import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaError
from regalia.model.humanoid import find_humanoid

import disguises
import judges
import rigs
from humans import LIMBS, NAMINGS, human, limb_names, saved, with_clip
from reference import Gltf

BEND = {
    "leftLowerArm": (0, -80, 0),
    "rightUpperArm": (20, 30, 40),
    "rightLowerArm": (0, 60, 0),
    "leftUpperLeg": (-50, 0, 0),
    "leftLowerLeg": (70, 0, 0),
    "spine1": (10, 20, 0),
}
ROLES = [side + limb for side in ("left", "right") for limb in LIMBS]


def limbs(path, names, time, clip="Move"):
    """The eight long bones, and the twelve joints."""
    written = Gltf(path)
    places = written.worlds(clip, time)[[written.names.index(name) for name in names], :3, 3]
    return np.diff(places.reshape(4, 3, 3), axis=1).reshape(8, 3), places


@pytest.fixture
def source():
    return saved(with_clip(human(), BEND, travel=(0, 0, 1.8)), "source.glb")


@pytest.mark.parametrize("naming", [name for name in NAMINGS if name != "numbers"])
@pytest.mark.parametrize(
    "build", [{"droop": 45}, {"axes": 1, "facing": 180, "unit": 0.01, "legs": 0.225, "spines": 4, "droop": 30}]
)
def test_t_pose_clips_bend_any_rig_the_right_way(source, naming, build):
    rig = regalia.load(
        rigs.define(saved(human(naming, **build), "base.glb"), clips=[source], scale=build.get("unit", 1))
    )
    regalia.write(rig.model, "out.glb")
    flip = [-1, 1, -1] if "facing" in build else 1
    for time in (0, 0.5, 1):
        bones, places = limbs("out.glb", limb_names(naming), time)
        assert rigs.angles(bones * flip, limbs(source, ROLES, time)[0]).max() < 0.001
        assert_allclose(places[-1] * flip, [-0.1, 0.08, 1.8 * time * build.get("legs", 0.45) / 0.45], atol=1e-5)


def test_roles_can_be_given_and_a_clip_that_fits_nothing_shows_both_sets_of_names(source):
    model = human("numbers", droop=40)  # With neither names, a head nor thumbs, nothing tells that it is a humanoid.
    sunken = model.rest_world.copy()
    sunken[[node.name for node in model.nodes].index("c"), 1, 3] -= 0.2
    base = saved(disguises.rebuilt(model, world=sunken), "base.glb")
    with pytest.raises(RegaliaError, match=r"fit no joint, .* They move 'hips', .*the character has 'a', .*`roles`"):
        regalia.load(base, clips=source)
    roles = dict(zip(ROLES, limb_names("numbers"), strict=True))
    regalia.write(regalia.load(rigs.define(base, clips=[source], roles=roles)).model, "out.glb")
    assert rigs.angles(limbs("out.glb", roles.values(), 1)[0], limbs(source, ROLES, 1)[0]).max() < 0.001
    regalia.write(
        regalia.load(rigs.define(saved(human("unreal"), "u.glb"), clips=["out.glb"], clip_roles=roles)).model,
        "back.glb",
    )
    assert rigs.angles(limbs("back.glb", limb_names("unreal"), 1)[0], limbs(source, ROLES, 1)[0]).max() < 0.001
    with pytest.raises(RegaliaError, match="Did you mean 'leftHand'"):
        regalia.load(rigs.define(base, roles={"leftHnad": "fLL"}))


def test_a_skin_of_another_rig_is_matched_by_role_and_does_not_twist(source):
    part = saved(human("cmu", axes=3), "suit.glb")
    hero = rigs.started(regalia.load(rigs.define(source, rigs.skin(part))), "Move", loop=False)
    hero.step(1)
    assert_allclose(*np.split(hero.vertices(), 2), atol=1e-5)


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize("clip", ["gltf/viverse/run.glb", "bvh/131_01.bvh", "vrm/idle_loop.vrma"])
@pytest.mark.parametrize(
    ("base", "names"),
    [
        ("gltf/kaykit/Knight.glb", "upperarm.? lowerarm.? wrist.? upperleg.? lowerleg.? foot.?"),
        ("gltf/quaternius/body/Superhero_Female_FullBody.gltf", "upperarm_? lowerarm_? hand_? thigh_? calf_? foot_?"),
        (
            "vrm/Godette_vrm_v4.vrm",
            " ".join(f"{n}.?_Armature" for n in ("upper_arm", "lowerarm", "hand", "thigh", "shin", "foot")),
        ),
    ],
)
def test_real_clips_on_real_characters_without_planting(base, names, clip):
    source = regalia.read(judges.corpus(clip))
    rig = regalia.load(rigs.define(judges.corpus(base), plant_feet=False), clips=judges.corpus(clip))
    regalia.write(source, "source.glb")
    name = rigs.baked(rig, clips=rig.clips[-1]).clips[0]
    ours, theirs = (
        [n.replace("?", side) for side in "lr" for n in names.split()],
        [source.nodes[find_humanoid(source).roles[r]].name for r in ROLES],
    )
    standing, gaps = limbs("baked.glb", ours, 0, None)[1], []
    for time in np.linspace(0, source.clips[0].end, 14):
        bones, places = limbs("baked.glb", ours, time, name)
        assert rigs.angles(bones, limbs("source.glb", theirs, time, name)[0]).max() < 0.05
        gaps.append((places[[5, 11], 1].min() - standing[5, 1]) / (standing[3, 1] - standing[5, 1]))
    assert abs(min(gaps)) < 0.02
    assert np.median(gaps) < 0.2


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_feet_that_hang_from_the_root_are_carried_along():
    rig = regalia.load(
        judges.corpus("gltf/quaternius/platformer_game_pack/Character.glb"), clips=judges.corpus("gltf/viverse/run.glb")
    )
    hero = rig.spawn()
    rest = np.linalg.inv(hero.joint("LowerLeg.L")) @ hero.joint("Foot.L")
    hero.play(rig.clips[-1])
    for matrix in rigs.watch(hero, lambda: np.linalg.inv(hero.joint("LowerLeg.L")) @ hero.joint("Foot.L"), 0.6, 1 / 30):
        assert_allclose(matrix[:3, 3], rest[:3, 3], atol=0.02 * np.linalg.norm(rest[:3, 3]))


def test_a_hand_is_found_whatever_it_is_called():
    model = human("unreal")
    nodes = tuple(dataclasses.replace(node, name=node.name.replace("hand", "mitt")) for node in model.nodes)
    assert find_humanoid(dataclasses.replace(model, nodes=nodes)).roles == find_humanoid(model).roles
