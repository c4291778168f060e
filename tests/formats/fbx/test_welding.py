"""Corners become one vertex just where a plain comparison finds them alike."""

import numpy as np
import pytest

from regalia.formats.fbx.welding import welded


@pytest.mark.parametrize("count", [0, 1, 40, 3000])
@pytest.mark.parametrize("choices", [1, 2, 5])
def test_vertices_are_the_distinct_corners(count, choices):
    random = np.random.default_rng(count + choices)
    points = random.integers(0, 60, count)
    attributes = [
        (random.integers(0, choices, (count, width)) * random.choice([-1.0, 1.0], (count, 1))).astype(np.float32)
        for width in (3, 2)
    ]
    rows = np.column_stack([points, *attributes])
    chosen, vertices = welded(points, attributes)
    np.testing.assert_array_equal(rows[chosen][vertices], rows)
    assert len(chosen) == len({tuple(row) for row in rows.tolist()}), "0 and -0 are alike"
    assert (np.diff(points[chosen]) >= 0).all()
