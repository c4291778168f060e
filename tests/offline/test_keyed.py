"""`weight`, and chains that their clips key already."""

import numpy as np
import pytest

import regalia

import rigs
from rigs import clip, links, part

SHAKE = {"top": [[0, 0, 0, 0], [0.2, 0.6, 0, 0], [0.4, 0, 0, 0], [1, 0, 0, 0]]}
TIMES = np.arange(30) / 30


def hanging(solver, weight):
    clips = [clip(name, offset=SHAKE) for name in ("Walk", "Run")]
    return rigs.character(
        links("c", 2, bone=(0, -0.3, 0)), rigs.chain("c0") | {"weight": weight}, clips=clips, solver=solver
    )


def swings(file, name):
    """The sideways reach of the first bone."""
    return np.array([(file.world("c1", name, t) - file.world("c0", name, t))[0, 3] for t in TIMES])


@pytest.mark.parametrize("solver", ["rods", "mesh"])
def test_weight_is_the_share_of_the_swing_in_each_clip(solver):
    whole = swings(rigs.baked(hanging(solver, 1), loop=False), "Walk")
    file = rigs.baked(hanging(solver, {"R*": 0}), loop=False)
    assert np.abs(whole).max() > 0.05
    np.testing.assert_allclose(swings(file, "Walk"), whole, atol=1e-4)
    np.testing.assert_allclose(swings(file, "Run"), 0, atol=1e-6)
    half = swings(rigs.baked(hanging(solver, 0.5), loop=False), "Walk")
    assert np.abs(half).max() / np.abs(whole).max() == pytest.approx(0.5, abs=0.08)


def test_a_live_weight_fades_with_the_clips():
    def sag(weight, seconds):
        socket = rigs.socket(spring={"stiffness": 98.1, "damping": 20}, weight=weight)
        clips = [clip(name, offset={"root": [[0, 0, 0, 0], [5, 0, 0, 0]]}) for name in "AB"]
        hero = rigs.started(rigs.character([], socket, clips=clips), "A")
        hero.step(0.5)
        hero.play("B", fade=1)
        hero.step(seconds)
        return 2 - hero.socket("bob")[1, 3]

    assert [sag({"B": 0}, seconds) for seconds in (0, 0.5, 1)] == pytest.approx([0.1, 0.05, 0], abs=0.002)


def beast():
    """Its tail strikes through the floor and to the side."""
    parts = [part("hips", None, (0, 1, 0)), *links("neck", 6, "hips", (0, 0.1, 0.1), (0, 0.15, 0.1))]
    parts += [
        *links("tail", 5, "hips", (0, 0, -0.1), (0, 0, -0.4)),
        *links("leg", 2, "hips", (0, -0.5, 0), (0, -0.5, 0)),
    ]
    strike = [[0, 0, 0, 0], [0.3, 0, -25, 0], [0.45, -15, 25, 0], [1, 0, 0, 0]]
    return rigs.cuboids("beast.toml", parts, [clip("Strike", rotation={f"tail{n}": strike for n in range(5)})])


@pytest.mark.parametrize("solver", ["rods", "mesh"])
def test_init_adds_only_follow_through_to_a_keyed_tail(solver):
    character = regalia.load(regalia.init(beast()).definition, solver=solver)
    source, file = rigs.baked(regalia.load("beast.toml"), "source.glb"), rigs.baked(character)
    strays = [np.linalg.norm(file.vertices("Strike", t) - source.vertices("Strike", t), axis=1).max() for t in TIMES]
    assert 0.01 < max(strays) / np.ptp(source.vertices()[:, 1]) < 0.08


def test_a_bake_is_recognised_and_not_simulated_twice_in_silence():
    rigs.baked(regalia.load(regalia.init(beast()).definition, solver="rods"), "once.glb")
    draft = regalia.init("once.glb")
    assert not draft.definition.attachments
    assert "a file that Regalia has baked, whose keys in 1 clip are kept" in draft.found
    with pytest.warns(regalia.RegaliaWarning, match="'chain' would be simulated twice"):
        regalia.load(rigs.define("once.glb", rigs.chain("tail0")))
    # With further clips, only those are simulated.
    more = regalia.init("once.glb", clips="beast.toml").definition
    assert [each.weight for each in more.attachments if each.TYPE == "chain"] == [{"Strike": 0}]
    regalia.load(more)
