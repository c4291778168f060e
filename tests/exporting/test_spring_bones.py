import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaWarning
from regalia.cli import main
from regalia.errors import muted
from regalia.exporting.springs import trials
from regalia.exporting.springs.colliders import as_colliders
from regalia.model import Model, Node
from regalia.rig.setup import Lozenge
from regalia.runtime.character import rig_of

import avatars
import engines
import humans
import judges
import rigs

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")

RUNS = [engines.run(speed=2.5, turn=120), engines.run(turn=-200)]
STRAIGHT = [engines.run(speed=2.5)]


def hero(*attachments, unit=1, **top):
    base = humans.saved(avatars.braided(humans.human(unit=unit, axes=2), unit), "hero.glb")
    return regalia.load(rigs.define(base, *attachments, scale=unit, **top))


def braid(**pendulum):
    return rigs.chain("braid0", "braid", **pendulum) | {"path": avatars.BRAID[1:]}


def stiff(character):
    return regalia.Character(trials.unsimulated(rig_of(character)))


@pytest.mark.parametrize("size", [(0, 0, 0), (0, 0.3, 0), (0.2, 0.05, 0.4), (0.3, 0.29, 0.28)])
def test_capsules_stay_within_a_lozenge_and_reach_its_faces(size):
    shapes = as_colliders(Lozenge("a", 0, np.eye(4), np.array(size), 0.1), Model((Node(),)), np.zeros(3), 0.03)
    ways = np.random.default_rng(0).normal(size=(500, 3))
    ways = np.vstack([np.eye(3), ways / np.linalg.norm(ways, axis=1, keepdims=True)])
    surface = np.vstack([end + ways * each.radius for each in shapes for end in (each.start, each.end)])
    assert np.linalg.norm(np.maximum(np.abs(surface) - size, 0), axis=1).max() < 0.1 + 1e-9
    assert_allclose(surface.max(0), np.add(size, 0.1), rtol=0.05)
    edge = np.where(np.arange(3) == np.argmax(size), 0, np.sqrt(0.5))
    assert (surface @ edge).max() > size @ edge + 0.1 - 0.04


def test_a_chain_that_steps_as_vrm_does_is_carried_over_exactly_at_any_unit():
    values = {"response": "vrm", "contact": "tip", "length": "bone", "angle": 179, "radius": 0.02, "stiffness": 20}
    ball = rigs.lozenge("spine2", radius=0.17)
    character = hero(braid(**values), ball, unit=0.01, wind=[1, 0, 0], licence={"title": "Hero"})
    with muted() as warnings:
        regalia.write(character, "out.vrm")
    assert warnings == []
    (result,) = engines.in_three_vrm("out.vrm", runs=STRAIGHT, watched=avatars.BRAID)
    ours = engines.in_regalia(character, STRAIGHT, avatars.BRAID)
    assert engines.apart(ours, engines.in_regalia(stiff(character), STRAIGHT, avatars.BRAID)).mean() > 0.05
    apart = engines.apart_from_regalia(ours, result["runs"])
    assert apart[..., 1].max() < 1e-4
    # Below a bone that swings, three-vrm measures each length to where the tip was a frame ago. Godot does not.
    assert apart.mean() < 0.003


def test_the_figure_that_is_reported_is_what_three_vrm_shows(monkeypatch):
    character = hero(
        braid(radius=0.02, air=0.6), rigs.lozenge("spine2", size=[0.1, 0.1, 0.05], radius=0.05), ground=1.2
    )
    as_trials = [trials.Trial(-1, each["path"][:, :3], np.degrees(each["path"][:, 3])) for each in RUNS]
    monkeypatch.setattr(trials, "plan", lambda rig: as_trials)
    with pytest.warns(RegaliaWarning, match="Lost: limits, collisions above the tip, the corners of boxes") as caught:
        regalia.write(character, "out.vrm")
    said = re.findall(r"(\d+) mm", next(str(each.message) for each in caught if " mm" in str(each.message)))
    tips = avatars.BRAID[1:]
    ours, theirs = engines.in_regalia(character, RUNS, tips), engines.in_three_vrm("out.vrm", runs=RUNS, watched=tips)
    others = theirs[0]["runs"], engines.in_regalia(stiff(character), RUNS, tips)
    assert list(map(int, said)) == pytest.approx([1000 * engines.apart(ours, each).mean() for each in others], abs=2)
    assert theirs[0]["runs"][..., 1, 3].min() > 1.2


def test_stiffness_stands_in_for_a_narrow_limit():
    character = hero(braid(angle=2, stiffness=0))
    regalia.write(character, "out.vrm")
    ours, theirs = (engines.in_regalia(each, RUNS, avatars.BRAID) for each in (character, regalia.load("out.vrm")))
    assert engines.apart(ours, theirs).mean() < 0.01


def test_a_socket_swings_and_what_cannot_is_named():
    lantern = rigs.socket("lantern", "leftHand", pendulum={"axis": [0, -0.3, 0]}, rotation_space="character")
    limp = rigs.socket("limp", "rightLowerArm", pendulum={}, redirect=True)
    character = hero(lantern, limp, rigs.socket("pouch", "hips", spring={"stiffness": 100}))
    with pytest.warns(RegaliaWarning, match=r"shift a part \('pouch'\); no pendula on the humanoid's .*\('limp'\)"):
        regalia.write(character, "out.vrm")
    (chain,) = regalia.read("out.vrm").attachments
    assert (chain.joint, chain.path) == ("lantern", ("lantern_tip",))


def test_another_size_moves_alike_and_a_bare_model_says_that_it_has_no_springs():
    avatars.new()
    assert main(["convert", "ada.vrm", "big.vrm", "--scale", "2"]) == 0
    for small, big in zip(*(regalia.read(path).spring_bones for path in ("ada.vrm", "big.vrm")), strict=True):
        assert_allclose(
            [big.stiffness, big.radius, *big.tip], 2 * np.array([small.stiffness, small.radius, *small.tip])
        )
        assert_allclose(big.colliders[0].end, np.multiply(2, small.colliders[0].end))
    humans.saved(humans.with_clip(avatars.braided(humans.human()), {"head": (0, 40, 0)}), "a.glb")
    with pytest.warns(RegaliaWarning, match="has no simulation.*Write the character instead"):
        regalia.write(regalia.bake(regalia.load(rigs.define("a.glb", braid()))), "bare.vrm")


def test_the_knights_cape_in_three_vrm():
    judges.copy_with_clips("gltf/kaykit/Knight.glb", "Knight.glb", "Idle", "Running_A", "Walking_A")
    knight = regalia.load(regalia.init("Knight.glb").definition)
    regalia.write(knight, "knight.vrm")
    runs = [engines.run("Idle"), engines.run("Running_A", speed=2.9, turn=120), engines.run("Idle", turn=180)]
    tips = [node.name for node in knight.model.nodes if re.fullmatch(r"cape_(x\d\d_y0[2-9]|end\d\d)", node.name)]
    (result,) = engines.in_three_vrm("knight.vrm", runs=runs, watched=tips)
    ours = engines.in_regalia(knight, runs, tips)
    errors, unswung = (
        engines.apart(ours, each).mean((1, 2))
        for each in (result["runs"], engines.in_regalia(stiff(knight), runs, tips))
    )
    print(f"mm from Regalia's cape: {(1000 * errors).round()}; stiff: {(1000 * unswung).round()}")
    assert (result["warnings"], len(result["springs"])) == ([], len(tips))
    assert (errors < 0.7 * unswung).all()
