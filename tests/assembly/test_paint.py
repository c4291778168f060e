"""`paint`: strokes that say what is cloth, what is pinned, and how far it may reach."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pytest

import regalia
from regalia.assembly.painting import Canvas
from regalia.geometry.rest_surface import RestSurface

import lofts
import rigs
from humans import saved, with_clip
from reference import Gltf

SKIRT, TAIL = lofts.skirt(), lofts.ponytail()
ON_SKIRT, ON_TAIL = [0, 0.55, 0.22], [0, 1.42, -0.185]
FILL = {"as": "cloth", "within": "material", "path": [ON_SKIRT]}
#: Down the front of the skirt, from its waist to its hem.
FRONT = [[0, 0.98, 0.14], [0, 0.55, 0.22]]


def figure():
    return with_clip(lofts.figure(*lofts.body(), SKIRT, TAIL), {"hips": (0, 0, 50)}, travel=(1, 0, 0))


def painted(*strokes, model=None, **keys):
    cloth = {"name": "dress", "type": "cloth", "mesh": "all", "paint": list(strokes), **keys}
    return regalia.load(rigs.define(saved(model or figure(), "figure.glb"), cloth, solver="mesh"))


def test_a_brush_covers_what_brute_force_says():
    surface = RestSurface(model := figure(), [len(model.nodes) - 1])
    random = np.random.default_rng(1)
    for radius in (0.08, 0.15, 0.4):
        under = random.choice(np.flatnonzero(surface.areas > 1e-4), 3)
        path = surface.centres[under]
        along = np.concatenate([np.linspace(a, b, 3000) for a, b in itertools.pairwise(path)])
        distances = np.linalg.norm(surface.centres[:, None] - along, axis=2).min(1)
        covered = Canvas(surface).covered(regalia.Stroke(layer="cloth", radius=radius, path=tuple(map(tuple, path))))
        is_clear = np.abs(distances - radius) > 1e-3
        np.testing.assert_array_equal(covered[is_clear], (distances < radius)[is_clear])


def test_a_brush_that_is_smaller_than_a_triangle_still_paints_it():
    surface = RestSurface(model := figure(), [len(model.nodes) - 1])
    largest = surface.areas.argmax()
    point = [0.8, 0.1, 0.1] @ surface.positions[surface.triangles[largest]]
    covered = Canvas(surface).covered(regalia.Stroke(layer="cloth", radius=0.001, path=(tuple(point),)))
    assert np.flatnonzero(covered).tolist() == [largest]


@pytest.mark.parametrize(
    ("strokes", "keys", "loft"),
    [
        ([FILL], {}, SKIRT),
        ([{"as": "cloth", "within": "piece", "path": [ON_TAIL]}], {}, TAIL),
        ([FILL | {"radius": 0.7}], {}, SKIRT),  # It takes in both legs, but keeps to its material.
        ([FILL | {"as": "body"}], {"select": {"material": ["cloth", "hair"]}}, TAIL),
    ],
)
def test_only_what_is_painted_moves(strokes, keys, loft):
    moving = lofts.moving(painted(*strokes, **keys))
    assert lofts.distance_to(moving, loft) < 1e-5
    assert moving[:, 1].min() == pytest.approx(loft.grid[..., 1].min(), abs=1e-5)


def test_paint_holds_when_the_triangles_come_in_another_order():
    model, random = figure(), np.random.default_rng(0)
    geometry = model.nodes[-1].geometry
    mixed = tuple(dataclasses.replace(s, indices=random.permutation(s.indices)) for s in geometry.segments)
    geometry = dataclasses.replace(geometry, levels=(dataclasses.replace(geometry.levels[0], segments=mixed),))
    other = dataclasses.replace(
        model, nodes=(*model.nodes[:-1], dataclasses.replace(model.nodes[-1], geometry=geometry))
    )
    strokes = FILL, {"as": "body", "radius": 0.12, "path": FRONT}
    ours, theirs = (painted(*strokes, model=each).model for each in (model, other))
    areas = [RestSurface(each, [len(model.nodes) - 1]) for each in (ours, theirs)]
    cut = [np.bincount(each.segment_numbers, each.areas) for each in areas]
    assert len(cut[0]) == 4
    np.testing.assert_allclose(*cut, rtol=1e-4)


def strayed(character):
    """The bind-pose vertices, and the furthest that a bake takes each from where the clip alone puts it."""
    stiff, baked = Gltf(saved(character.model, "stiff.glb")), rigs.baked(character)
    gaps = [
        np.linalg.norm(baked.vertices("Move", t) - stiff.vertices("Move", t), axis=1) for t in np.linspace(0, 1, 11)
    ]
    return stiff.vertices(), np.max(gaps, 0)


def on_front_of_hem(points):
    return (np.abs(points[:, 0]) < 0.06) & (points[:, 2] > 0.19) & (points[:, 1] < 0.65)


def test_what_is_pinned_stays_where_the_animation_puts_it_and_a_later_stroke_frees_it():
    pin = {"as": "pinned", "within": "material", "radius": 0.12, "path": FRONT}
    points, gaps = strayed(painted(FILL, pin))
    assert gaps[on_front_of_hem(points)].max() < 1e-5
    assert gaps[points[:, 2] < -0.15].max() > 0.03
    points, gaps = strayed(painted(FILL, pin, FILL))
    assert gaps[on_front_of_hem(points)].min() > 0.03


def test_pins_along_the_top_lower_the_grid():
    ring = [[0.22 * np.sin(turn), 0.9, 0.16 * np.cos(turn)] for turn in np.linspace(0, 2 * np.pi, 17).tolist()]
    pin = {"as": "pinned", "within": "material", "radius": 0.15, "path": np.array(ring).tolist()}
    tops = [painted(*strokes).spawn().joint("dress_x00_y01")[1, 3] for strokes in ([FILL], [FILL, pin])]
    assert tops[0] > 0.9 > 0.85 > tops[1]


def test_a_painted_reach_holds_its_own_part_of_the_cloth():
    reach = {"as": "reach", "reach": 0.01, "within": "material", "radius": 0.16, "path": FRONT}
    points, gaps = strayed(painted(FILL, reach))
    assert gaps[on_front_of_hem(points)].max() < 0.02
    assert gaps[points[:, 2] < -0.15].max() > 0.03


def test_strokes_are_saved_one_to_a_line_and_read_back():
    definition = painted(FILL, {"as": "reach", "reach": 0.01, "radius": 0.1, "path": FRONT}).definition
    regalia.write(dataclasses.replace(definition, source=None), "again.toml")
    assert regalia.read_definition("again.toml").attachments == definition.attachments
    assert Path("again.toml").read_text().count("\n  {as = ") == 2


def test_a_stroke_that_misses_the_mesh_is_counted():
    with pytest.warns(regalia.RegaliaWarning, match="1 of the 2 strokes of `paint` touch no triangle"):
        painted(FILL, {"as": "pinned", "within": "piece", "path": [[0, 55, 22]]})


@pytest.mark.parametrize(
    ("strokes", "message"),
    [
        ([FILL, FILL | {"as": "body"}], "no triangle is painted as cloth"),
        ([FILL, FILL | {"as": "pinned"}], "all of this cloth is pinned"),
        ([{"as": "cloth", "radius": 0.7, "path": [ON_SKIRT]}], "takes in .* which would melt"),
        ([{"as": "cloth", "path": [ON_SKIRT]}], "needs a `radius`"),
        ([FILL | {"path": []}], "from 1 to 1000 points"),
        ([FILL | {"reach": 0.1}], '`reach` needs `as = "reach"`'),
    ],
)
def test_paint_that_makes_no_cloth_is_refused(strokes, message):
    with pytest.raises(regalia.RegaliaError, match=message):
        painted(*strokes)


@pytest.mark.parametrize("how", ["hidden", "hide"])
def test_a_mesh_can_be_hidden_under_its_cloth_and_face_socket(how):
    dress = saved(lofts.figure(SKIRT), "dress.glb")
    on_it = [
        {"name": "hem", "type": "cloth", "mesh": "dress" if how == "hidden" else "all"},
        {"name": "brooch", "type": "face", "mesh": "dress" if how == "hidden" else "all", "position": ON_SKIRT},
        rigs.row("hem_x00_y*", "pivots", projection={}),
    ]
    if how == "hidden":
        body = lofts.written(*lofts.body())
        character = regalia.load(rigs.define(body, rigs.skin(dress, "dress", hidden=True), *on_it, solver="mesh"))
    else:
        character = regalia.load(rigs.define(dress, *on_it, hide=["all"], solver="mesh", scale=1.01))
    assert sum(node.geometry is not None for node in character.model.nodes) == (how == "hidden")
    np.testing.assert_allclose(character.spawn().socket("brooch")[:3, 3], ON_SKIRT, atol=1e-4)
    assert "hem_x00_y01" in Gltf(saved(character.model, "hidden.glb")).names
