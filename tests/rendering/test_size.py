"""A small file can place a mesh so often that no machine could draw it."""

import numpy as np
import pytest

import rigs
from processes import posix, run


@posix
@pytest.mark.parametrize(("noun", "vertices", "triangles"), [("triangles", 300, 100_000), ("vertices", 100_000, 1)])
def test_a_mesh_that_is_placed_too_often_is_refused_before_memory_is_spent(noun, vertices, triangles):
    random, raw = np.random.default_rng(0), rigs.Raw()
    corners = (random.integers(vertices - 2, size=(triangles, 1)) + np.arange(3)).ravel()
    mesh = raw.mesh(random.random((vertices, 3)), indices=raw.accessor(corners, "u4"))
    for place in range(600):
        raw.add("nodes", mesh=mesh, translation=[place, 0, 0])
    result = run(f"render {raw.save()} -o out.png", "resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))")
    assert result.returncode == 2
    assert f"has 60,000,000 {noun} to draw, in 600 placed meshes" in result.stderr
