"""Blending alone, against weighted sums in float64."""

import numpy as np
import pytest

from regalia.kernels.blending import blend_clips, blend_poses, blend_supplied
from regalia.kernels.scratch import new_scratch
from regalia.kernels.state import GIVEN, LAST, MAIN, NEXT, Inputs, new_inputs, new_states
from regalia.simd.jit import kernel
from regalia.simd.views import flat

from poses import compiled, random_pose, track, two_nodes
from reference import degrees_between


@kernel
def mix(pose, other, mask, weight, nodes):
    blend_poses(pose, other, mask, weight, nodes)


@kernel
def blend(rig, instance, inputs, scratch, time, alpha):
    loop = blend_clips(rig, instance, inputs, scratch, time)
    if len(flat(inputs.poses)):
        blend_supplied(rig, instance, inputs, scratch, alpha)
    return loop


def held(x, node=0):
    return track("translation", [0], [[x, 0, 0]], node=node)


class Player:
    """The buffers of one instance, with clip states that are set by hand."""

    def __init__(self, *clips):
        self.rig = compiled(two_nodes(*clips))
        self.state, self.inputs, self.scratch = new_states(self.rig, 1), new_inputs(self.rig, 1), new_scratch(self.rig)

    def put(self, slot, clip, weights=(1, 1), **fields):
        for name, value in {"clip": clip, "weights": weights, **fields}.items():
            self.state.clips[name][0, slot] = value

    def at(self, time, alpha=1.0):
        """Each node's x."""
        self.cycle, self.wrap = blend(self.rig, self.state, self.inputs, self.scratch, float(time), alpha)
        return self.scratch.pose[:, 0].tolist()


@pytest.mark.parametrize("weight", [0.0, 0.3, 1.0])
def test_entries_blend_by_weight_times_mask_and_rotations_take_the_short_way(weight):
    random, nodes = np.random.default_rng(0), 20
    pose, other = random_pose(random, nodes + 1), random_pose(random, nodes + 1)  # The last row is morph weights.
    mask = np.repeat(np.append([0, 1], random.uniform(size=nodes - 1))[:, None], 16, 1).astype(np.float32)
    alphas, a, b = mask.astype(float) * weight, pose.astype(float), other.astype(float)
    opposed = (a[:nodes, 3:7] * b[:nodes, 3:7]).sum(1) < 0
    assert 0 < opposed.sum() < nodes
    b[:nodes][opposed, 3:7] *= -1
    expected = a * (1 - alphas) + b * alphas

    mix(pose, other, mask, weight, nodes)
    assert degrees_between(pose[:nodes, 3:7], expected[:nodes, 3:7]).max() < 1e-4
    assert np.linalg.norm(pose[:nodes, 3:7], axis=1) == pytest.approx(1, abs=1e-6)
    pose[:nodes, 3:7] = expected[:nodes, 3:7] = 0
    assert pose == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("time", "weight"), [(0, 0), (1, 0), (1.5, 5 / 32), (2, 0.5), (2.5, 27 / 32), (3, 1), (9, 1)])
def test_a_fade_follows_a_smoothstep_and_what_the_new_clip_lacks_fades_to_rest(time, weight):
    player = Player([held(10), held(4, node=1)], [held(20)])
    player.put(MAIN - 1, 0)
    player.put(MAIN, 1, (0, 1), fade=(1, 3))
    assert player.at(time) == pytest.approx([10 + 10 * weight, 4 * (1 - weight)])


def test_overlapping_fades_blend_from_the_oldest_to_the_newest():
    player = Player([held(0)], [held(8)], [held(100)])
    player.put(MAIN - 2, 0)
    player.put(MAIN - 1, 1, (0.25, 0.25))
    player.put(MAIN, 2, (0.5, 0.5))
    assert player.at(0)[0] == pytest.approx((8 * 0.25 + 100) / 2)


def test_a_layer_changes_only_what_it_has_tracks_for_within_its_mask():
    player = Player([held(10), held(4, node=1)], [held(20)], [held(30), held(12, node=1)])
    player.put(MAIN, 0)
    player.put(MAIN + 1, 1, (0.5, 0.5))
    assert player.at(0) == pytest.approx([15, 4])
    masks = np.array([[1, 1], [0, 0.5]])[..., None].repeat(16, 2)
    player.inputs = Inputs.of(masks=masks, poses=player.inputs.poses)
    player.put(MAIN + 2, 2, (0.5, 0.5), mask=1)
    assert player.at(0) == pytest.approx([15, 6])


@pytest.mark.parametrize(
    ("period", "time", "x", "cycle", "wrap"),
    [(0, 0.5, 0.5, 0, 0), (0, 7, 1, 0, 0), (1, 3.25, 0.25, 3, 0), (1, 2, 0, 2, 0), (1.25, 2.3125, 0.75, 1, 0.25)],
    ids=["once", "once, and over", "a loop", "at a wrap", "in the frame that a loop lacks"],
)
def test_a_clips_time_follows_its_phase_speed_and_period(period, time, x, cycle, wrap):
    player = Player([track("translation", [0, 1], [[0, 0, 0], [1, 0, 0]])])
    player.put(MAIN, 0, began=5, phase=0.125, speed=2, end=1, period=period)
    assert player.at(5 + (time - 0.125) / 2)[0] == pytest.approx(x)
    assert (player.cycle, player.wrap) == pytest.approx((cycle, wrap))


def test_supplied_entries_replace_the_clips_and_move_evenly_through_the_callers_step():
    player = Player([held(10), held(4, node=1)])
    player.put(MAIN, 0)
    supplied = np.zeros((1, 3, 2, 16))
    supplied[0, [LAST, NEXT, GIVEN], 1, 0] = 20, 40, 1
    player.inputs = Inputs.of(masks=player.inputs.masks, poses=supplied)
    assert player.at(0, alpha=0.25) == pytest.approx([10, 25])
