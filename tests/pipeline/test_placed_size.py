"""A small file can place a mesh so often that no machine could draw or measure it."""

import re

import numpy as np
import pytest

import rigs
from processes import posix, run


@posix
@pytest.mark.parametrize(
    ("command", "noun", "vertices", "triangles"),
    [
        ("render -o out.png", "triangles", 300, 100_000),
        ("render -o out.png", "vertices", 100_000, 1),
        ("check", "triangles", 30_000, 100_000),
        ("init -o out.toml", "triangles", 30_000, 100_000),
    ],
)
def test_a_mesh_that_is_placed_too_often_is_refused_before_memory_is_spent(command, noun, vertices, triangles):
    random, raw = np.random.default_rng(0), rigs.Raw()
    corners = (random.integers(vertices - 2, size=(triangles, 1)) + np.arange(3)).ravel()
    mesh = raw.mesh(random.random((vertices, 3)), indices=raw.accessor(corners, "u4"))
    for place in range(600):
        raw.add("nodes", mesh=mesh, translation=[place, 0, 0])
    result = run(f"{command} {raw.save()}", "resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))")
    assert result.returncode == 2
    assert re.search(rf"has 60,000,000 {noun} to \w+, in 600 placed meshes", result.stderr)
