"""The lozenge kernels against brute force, on all eight shapes."""

import numpy as np
import pytest

from regalia.checking import penetration as measures
from regalia.kernels import lozenges
from regalia.simd.jit import kernel
from regalia.simd.lanes import from_bits, load, load_vec, splat, store

SHAPES = {
    "point": ((0, 0, 0), 0),
    "sphere": ((0, 0, 0), 0.15),
    "segment": ((0, 0.3, 0), 0),
    "capsule": ((0.3, 0, 0), 0.1),
    "upright capsule": ((0, 0.3, 0), 0.1),
    "rectangle": ((0.2, 0, 0.3), 0),
    "rounded rectangle": ((0, 0.2, 0.1), 0.08),
    "box": ((0.2, 0.1, 0.15), 0),
    "rounded box": ((0.1, 0.2, 0.15), 0.06),
}
shapes = pytest.mark.parametrize(("size", "rounding"), SHAPES.values(), ids=SHAPES)
COUNT = 96


@kernel
def _solve(starts, ways, hinges, reaches, radii, size, directed, out):
    for block in range(len(starts)):
        start, way, reach, radius = (
            load_vec(starts[block]),
            load_vec(ways[block]),
            load(reaches[block]),
            load(radii[block]),
        )
        box, every = load_vec(size), from_bits(-1)
        t, gap = lozenges.closest(start, way, splat(0.0), reach, box)
        store(out[0, block], gap)
        turned, _ = lozenges.rotate_out(
            start, way, t, gap, splat(0.0), reach, box, radius, every, load_vec(hinges[block]), from_bits(directed)
        )
        store(out[1, block], turned)
        store(out[2, block], lozenges.push_out(start, box, radius))
        store(out[3, block], way * -lozenges.back_out(start, way, reach, box, radius, every))


def solve(starts, ways, reaches, radii, size, hinges=None, directed=False):
    """Each capsule's gap to the box, its turned direction, its pivot's push, and its retreat."""

    def lanes(values):
        return np.ascontiguousarray(np.moveaxis(values.reshape(-1, 16, *values.shape[1:]), 1, -1), np.float32)

    out = np.zeros((4, len(starts) // 16, 3, 16), np.float32)
    hinges = np.zeros_like(ways) if hinges is None else hinges
    _solve(*map(lanes, (starts, ways, hinges, reaches, radii)), np.array(size, np.float32), -int(directed), out)
    return out.transpose(0, 1, 3, 2).reshape(4, -1, 3).astype(float)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def distance(points, size):
    return np.linalg.norm(points - np.clip(points, np.negative(size), size), axis=-1)


def clearance(start, ways, reach, size, samples=1000):
    """The least distance to the box of points along each segment."""
    return distance(start + ways[..., None, :] * np.linspace(0, reach, samples)[:, None], size).min(-1)


def aimed(size, rounding, seed):
    """Capsules with free pivots that point at the lozenge, or nearly."""
    random = np.random.default_rng(seed)
    radii = rounding + random.uniform(0.02, 0.05, 20 * COUNT)
    starts = random.uniform(-0.6, 0.6, (20 * COUNT, 3))
    free = np.flatnonzero(distance(starts, size) > radii + 0.01)[:COUNT]
    starts, radii = starts[free], radii[free]
    goals = (
        random.uniform(-1, 1, (COUNT, 3)) * size
        + unit(random.normal(size=(COUNT, 3))) * (radii * random.random(COUNT))[:, None]
    )
    return starts, unit(goals - starts), np.linalg.norm(goals - starts, axis=1) * random.uniform(0.9, 1.5, COUNT), radii


@shapes
def test_distance_from_a_segment(size, rounding):
    random = np.random.default_rng(1)
    starts, ways = random.uniform(-0.6, 0.6, (320, 3)), unit(random.normal(size=(320, 3)))
    reaches = random.uniform(0, 1, 320)
    # Along an axis, on a face's plane, through the centre, and of no length.
    ways[:60] = np.eye(3)[np.arange(60) % 3]
    starts[30:90, 1], starts[90:100], reaches[100:110] = size[1], -ways[90:100] / 2, 0
    expected = np.array([clearance(*case, size, 20001) for case in zip(starts, ways, reaches, strict=True)])
    np.testing.assert_allclose(
        np.linalg.norm(solve(starts, ways, reaches, reaches * 0, size)[0], axis=1), expected, atol=3e-5
    )
    measured = measures.segment_distance(starts, starts + ways * reaches[:, None], np.array(size))
    np.testing.assert_allclose(measured.clip(0), expected, atol=3e-5)


@shapes
def test_short_arc_is_the_smallest_turn_that_frees_the_capsule(size, rounding):
    starts, ways, reaches, radii = aimed(size, rounding, 2)
    turned = solve(starts, ways, reaches, radii, size)[1]
    around = np.linspace(0, 2 * np.pi, 120, endpoint=False)[:, None]
    moved = 0
    for start, way, reach, radius, result in zip(starts, ways, reaches, radii, turned, strict=True):
        assert clearance(start, result, reach, size) > radius - 5e-5
        angle = 2 * np.arcsin(np.linalg.norm(result - way) / 2)
        if clearance(start, way, reach, size) >= radius:
            assert angle < 1e-6
            continue
        # No direction on a circle 2% nearer is free.
        first = unit(np.cross(way, [0.3, 0.5, 0.8]))
        nearer = 0.98 * angle - 1e-4
        circle = way * np.cos(nearer) + (first * np.cos(around) + np.cross(way, first) * np.sin(around)) * np.sin(
            nearer
        )
        assert clearance(start, circle, reach, size).max() < radius + 1e-5
        moved += 1
    assert moved > COUNT / 2


@shapes
@pytest.mark.parametrize("directed", [False, True])
def test_a_hinge_turns_the_shorter_way_or_else_the_right_handed_one(size, rounding, directed):
    starts, ways, reaches, radii = aimed(size, rounding, 3)
    hinges = unit(np.cross(ways, np.random.default_rng(3).normal(size=ways.shape)))
    turned = solve(starts, ways, reaches, radii, size, hinges, directed)[1]
    turns = np.radians(np.arange(0 if directed else -130, 180, 0.5))
    for start, way, reach, radius, hinge, result in list(
        zip(starts, ways, reaches, radii, hinges, turned, strict=True)
    )[:32]:
        fan = way * np.cos(turns[:, None]) + np.cross(hinge, way) * np.sin(turns[:, None])
        best = np.abs(turns[clearance(start, fan, reach, size, 400) >= radius]).min()
        angle = np.arctan2(result @ np.cross(hinge, way), result @ way)
        assert abs(result @ hinge) < 1e-5
        assert (angle if directed else abs(angle)) == pytest.approx(best, abs=np.radians(0.55))
        assert clearance(start, result, reach, size) > radius - 5e-5


@shapes
def test_short_vector_and_directed_translations(size, rounding):
    random = np.random.default_rng(4)
    starts = random.uniform(-1, 1, (COUNT, 3)) * (np.array(size) + rounding + 0.03)
    starts[:4] = np.multiply([[0, 0, 0], [1, 1, 1], [1, 0, 0], [0, -1, 0]], size)
    ways, reaches, radii = (
        unit(random.normal(size=(COUNT, 3))),
        random.uniform(0, 0.2, COUNT),
        np.full(COUNT, rounding + 0.03),
    )
    _, _, pushes, retreats = solve(starts, ways, reaches, radii, size)
    everywhere = unit(random.normal(size=(4000, 3)))
    for start, way, reach, radius, push, retreat in zip(starts, ways, reaches, radii, pushes, retreats, strict=True):
        assert distance(start + push, size) > radius - 1e-6
        if distance(start, size) < radius:
            assert distance(start + everywhere * np.linalg.norm(push) * 0.999, size).max() < radius + 1e-7
        else:
            assert not push.any()
        backs = np.linspace(0, 1.2, 601)
        free = (
            distance((start - way * backs[:, None])[:, None] + way * np.linspace(0, reach, 60)[:, None], size).min(1)
            >= radius
        )
        np.testing.assert_allclose(retreat, -way * backs[free.argmax()], atol=2.1e-3)


@shapes
def test_dead_centre_and_bare_rods_get_a_fixed_answer_that_is_clear(size, rounding):
    ways = np.tile(np.vstack([np.eye(3), -np.eye(3), unit(np.array([[1.0, 1, 0], [1, 1, 1]]))]), (2, 1))
    radii = rounding + np.repeat([0.0, 0.02], 8)
    first, second = (solve(-0.7 * ways, ways, np.full(16, 0.8), radii, size) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    for way, radius, result in zip(ways, radii, first[1], strict=True):
        assert clearance(-0.7 * way, result, 0.8, size, 20001) > max(radius, 1e-4) - 5e-5
