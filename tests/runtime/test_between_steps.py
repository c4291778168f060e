"""What looking at a crowd between its steps gives, and what it costs."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regalia
from regalia.runtime import starting

import rigs

CHANGES = {
    "move": lambda crowd: crowd.move((1, 0, 0), which=0),
    "teleport": lambda crowd: crowd.teleport((1, 0, 0), which=0),
    "play": lambda crowd: crowd.play("Jump", which=0),
    "pose": lambda crowd: crowd.pose(rotations=[(0, 40, 0)], joints="hips", which=0),
    "layer": lambda crowd: crowd.layer("Jump", which=0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_previous_vertices_are_those_of_a_step_ago_whatever_has_been_changed_since(knight, change):
    crowd = knight.spawn(2)
    crowd.play("Run")
    crowd.step(0.1)
    ago = crowd.vertices()
    crowd.step(0.1)
    last = crowd.vertices()
    CHANGES[change](crowd)
    assert_array_equal(crowd.vertices()[1], last[1])
    assert_array_equal(crowd.previous_vertices(), ago)
    assert_array_equal(pickle.loads(pickle.dumps(crowd)).previous_vertices(), ago)
    crowd.step(0.1)
    assert_array_equal(crowd.previous_vertices(), last)


def test_instances_that_are_placed_one_by_one_settle_once_and_move_as_each_would_alone(knight, monkeypatch):
    settled, rest_of = [], starting.Starter._rest_of
    monkeypatch.setattr(starting.Starter, "_rest_of", lambda self, index: settled.append(index) or rest_of(self, index))
    crowd, clips = knight.spawn(12), ["Idle"] * 10 + ["Run"] * 2
    places, rotations = np.arange(36.0).reshape(12, 3), [(0, 30 * n, 20 * (n == 5)) for n in range(12)]
    crowd.play(clips)
    for index in range(12):
        crowd.teleport(places[index], rotations[index], which=index)
        assert np.linalg.norm(crowd.socket("sword")[index, :3, 3] - places[index]) < 2
    crowd.step(0.2)
    assert settled == [0, 10, 5]  # The one that leans hangs otherwise.
    for index in (3, 5, 11):
        alone = rigs.started(knight, clips[index])
        alone.teleport(places[index], rotations[index])
        alone.step(0.2)
        assert_allclose(crowd.joints()[index], alone.joints(), atol=1e-5)


def test_a_loop_starts_at_rest_as_its_docstring_says():
    assert "loop starts in full swing" in regalia.Instance.play.__doc__
    rods = regalia.load(rigs.EXAMPLE / "knight.toml", solver="rods")
    hem, hero = [name for name in rods.joints if name.startswith("cape_x")][-1], rigs.started(rods, "Run")
    once, looped = (rigs.baked(rods, f"{loop}.glb", clips="Run", loop=loop) for loop in (False, True))
    once, looped = (each.worlds("Run", 0)[each.names.index(hem), :3, 3] for each in (once, looped))
    assert np.linalg.norm(once - looped) > 0.02
    assert_allclose(hero.joint(hem)[:3, 3], once, atol=1e-4)
