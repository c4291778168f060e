import numpy as np
from numpy.testing import assert_allclose

from regalia.maths import transforms, two_bone

FORWARD = np.array([0.0, 0.0, 1.0])


def reached(start, middle, end, goal, pole=FORWARD):
    start, middle, end, goal = (np.asarray(point, float) for point in (start, middle, end, goal))
    first, second = two_bone.reach(start, middle, end, goal, pole)
    knee = start + transforms.rotate(first, middle - start)
    return knee, knee + transforms.rotate(transforms.multiply(second, first), end - middle)


def test_the_end_comes_to_any_goal_in_reach_and_points_at_any_other():
    start, middle, end, goal = np.random.default_rng(0).normal(size=(4, 500, 3))
    upper, lower = np.linalg.norm(middle - start, axis=1), np.linalg.norm(end - middle, axis=1)
    distances = np.linalg.norm(goal - start, axis=1)
    nearest = start + (goal - start) * (np.clip(distances, abs(upper - lower), upper + lower) / distances)[:, None]
    assert_allclose(reached(start, middle, end, goal)[1], nearest, atol=1e-6)


def test_a_limb_that_is_at_its_goal_does_not_move():
    start, middle, end = np.random.default_rng(1).normal(size=(3, 500, 3))
    assert_allclose(np.abs(two_bone.reach(start, middle, end, end, FORWARD))[..., 3], 1, atol=1e-9)


def test_a_straight_limb_bends_towards_the_pole_and_a_bent_one_as_it_did():
    assert_allclose(reached((0, 10, 0), (0, 5, -0.001), (0, 0, 0), (0, 2, 0))[0], [0, 6, 3], atol=1e-3)
    assert_allclose(reached((0, 8, 0), (3, 4, 0), (0, 0, 0), (0, 2, 0))[0], [4, 5, 0], atol=1e-9)
