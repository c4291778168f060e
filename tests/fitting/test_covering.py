"""`covers`: what a garment hides is cut away, with no skin through it and no hole beside it."""

import dataclasses
import io

import numpy as np
import PIL.Image
import pytest

import regalia
from regalia.cli import main
from regalia.geometry import Mesh
from regalia.model import Image, Material, Texture

import tubes
from reference import Gltf
from tubes import limb, played, seen, sleeve, wearing


def heights(character, name="limb"):
    return played(character).vertices(name=name)[:, 1]


def is_mid_sleeve(points):
    """Within 35 cm of the knee, which every pose leaves where it is."""
    return np.linalg.norm(points - [0, 0.9, 0], axis=1) < 0.35


@pytest.mark.parametrize(("radius", "knee"), [(0.14, 0.9), (0.153, 1.0), (0.175, 0.9)], ids=["tight", "stiff", "wide"])
def test_no_skin_shows_through_and_no_hole_shows_at_a_cuff(radius, knee):
    bare, file = (played(wearing(limb(), sleeve(radius=radius, knee=knee, covers=each))) for each in (False, True))
    names, _, points = seen(bare, ["limb", "sleeve"], "Bend", 1.0, (60, 0))
    assert ("limb" in names[is_mid_sleeve(points)]) == (radius < 0.17)
    for time, view in [(0.0, (10, 0)), (1.0, (60, 0)), (0.7, (200, 0)), (1.0, (90, 55)), (0.0, (0, -60))]:
        names, is_behind, points = seen(file, ["limb", "sleeve"], "Bend", time, view)
        assert "limb" not in names[is_mid_sleeve(points)]
        # The inside of a wide sleeve is in sight with the whole limb too.
        assert not is_behind[(names == "limb") | (is_mid_sleeve(points) & (radius < 0.17))].any()


def test_the_middle_is_cut_away_and_bare_skin_stays_as_it_was():
    whole, cut = (Mesh(wearing(limb(), sleeve(covers=each)).model, 2) for each in (False, True))
    assert not (np.abs(cut.positions[:, 1] - 0.9) < 0.25).any()
    bare = {tuple(row) for row in np.c_[whole.positions, whole.uvs][np.abs(whole.positions[:, 1] - 0.9) > 0.52]}
    assert bare <= {tuple(row) for row in np.c_[cut.positions, cut.uvs]}
    np.testing.assert_allclose(cut.uvs[:, 1], cut.positions[:, 1] / 2, atol=1e-5)


def half_clear():
    """Its alpha is 0 in the rows of the sleeve's upper half."""
    alphas, data = np.where(np.arange(64) < 29, 255, 0).astype("u1")[:, None].repeat(4, 1), io.BytesIO()
    PIL.Image.fromarray(np.dstack([alphas] * 4)).save(data, "PNG")
    return Material(alpha_mode="MASK", color_texture=Texture(Image(data.getvalue(), "image/png")))


def test_skin_stays_under_what_is_see_through():
    whole = heights(wearing(limb()))
    veil = Material(color=(1, 1, 1, 0.5), alpha_mode="BLEND")
    np.testing.assert_array_equal(heights(wearing(limb(), sleeve(material=veil, covers=True))), whole)
    left = heights(wearing(limb(), sleeve(material=half_clear(), covers=True)))
    assert not (np.abs(left - 0.67) < 0.05).any()
    assert set(whole[whole > 0.92]) <= set(left)


def test_skin_stays_under_a_hidden_mesh():
    whole, garment = heights(wearing(limb())), sleeve(covers=True)
    model = regalia.read(garment.model)
    nodes = tuple(dataclasses.replace(node, is_hidden=bool(node.geometry)) for node in model.nodes)
    regalia.write(dataclasses.replace(model, nodes=nodes), "hidden.glb")
    np.testing.assert_array_equal(heights(wearing(limb(), dataclasses.replace(garment, model="hidden.glb"))), whole)


def test_skin_stays_under_cloth_that_swings():
    skirt, swings = sleeve(radius=0.16, covers=True), regalia.ClothAttachment(name="swings", mesh="sleeve")
    whole, left = heights(wearing(limb())), heights(wearing(limb(), skirt, swings))
    assert set(whole[whole < 1.15]) <= set(left)


def test_a_morph_that_swells_the_body_stays_under_the_cloth_and_still_swells_the_rest():
    file = played(wearing(limb(swells=True), sleeve(radius=0.16, covers=True)))
    vertices = file.vertices("Swell", 1.0, "limb")
    radii, above = np.hypot(vertices[:, 0], vertices[:, 2]), np.abs(vertices[:, 1] - 0.9)
    assert radii[above < 0.47].max() < 0.16
    np.testing.assert_allclose(radii[(above > 0.52) & (above < 0.89)], 0.18, atol=1e-5)


def test_each_level_is_cut():
    base = limb(levels=[tubes.limb_segment(), tubes.limb_segment(19)])
    for level in wearing(base, sleeve(covers=True)).model.nodes[2].geometry.levels:
        (points,) = (segment.positions for segment in level.segments)
        assert not (np.abs(points[:, 1] - 0.9) < 0.15).any()
        assert np.hypot(*points[np.abs(points[:, 1] - 0.9) < 0.47][:, ::2].T).max() < 0.14
        assert np.ptp(points[:, 1]) == pytest.approx(1.8)


def test_a_later_garment_cuts_an_earlier_one_but_not_one_that_is_worn_over_it():
    cuffed = [0.152, *[0.17] * 15, 0.152]
    shirt, coat = sleeve("shirt", 0.153, (0.2, 1.6), covers=True), sleeve("coat", cuffed, covers=True)
    assert not (np.abs(heights(wearing(limb(), shirt, coat), "shirt") - 0.9) < 0.1).any()
    assert len(heights(wearing(limb(), coat, shirt), "coat")) == 17 * 21


def test_a_hidden_part_takes_its_cut_with_it():
    whole, cuff = wearing(limb()).spawn().vertices(), sleeve("cuff", span=(0.05, 0.3), covers=True)
    np.testing.assert_array_equal(wearing(limb(), sleeve(covers=True, hidden=True)).spawn().vertices(), whole)
    hero = wearing(limb(), sleeve(covers=True), cuff).spawn()
    dressed = hero.vertices("limb")
    hero.hide("sleeve")
    np.testing.assert_array_equal(hero.vertices(), wearing(limb(), cuff).spawn().vertices())
    hero.hide("cuff")
    np.testing.assert_array_equal(hero.vertices(), whole)
    assert hero.raycast([1, 0.9, 0], [-1, 0, 0]).distance == pytest.approx(0.85, abs=1e-4)
    hero.hide("sleeve", False), hero.hide("cuff", False)
    np.testing.assert_array_equal(hero.vertices("limb"), dressed)


def test_a_part_that_a_batch_swaps_takes_its_cut_with_it():
    regalia.write(regalia.Definition(base=limb(), attachments=[sleeve(covers=True)]), "hero.toml")
    parts = ["--part", f"sleeve={sleeve('short', span=(1.0, 1.7)).model}", "--part", "sleeve="]
    assert main(["batch", "hero.toml", "-o", "out", "--jobs", "1", *parts]) == 0
    short, none = (Gltf(f"out/hero-{name}.glb").vertices(name="limb")[:, 1] for name in ("short", "none"))
    assert len(none) == len(tubes.limb_segment().positions)
    assert set(none[none < 0.96]) <= set(short)
    assert not (np.abs(short - 1.35) < 0.1).any()


def test_the_cut_is_the_same_in_centimetres():
    metres = wearing(limb(), sleeve(covers=True))
    scaled = dataclasses.replace(metres.definition, scale=100)
    assert len(heights(regalia.load(scaled))) == pytest.approx(len(heights(metres)), rel=0.05)


def test_check_names_the_part_and_the_pose_in_which_skin_shows():
    (finding,) = regalia.check(wearing(limb(), sleeve())).findings
    assert (finding.kind, finding.severity, finding.attachment, finding.clip) == ("skin", "error", "sleeve", None)
    area = float(finding.message.split(" cm²")[0].split()[-1].replace(",", ""))
    assert area == pytest.approx(1e4 * 2 * np.pi * 0.15 * 0.96, rel=0.15)
    stiff = wearing(limb(), sleeve(radius=0.156, knee=1.05))
    (finding,) = regalia.check(stiff).findings
    assert finding.clip == "Bend"
    assert finding.time > 0.5
    assert regalia.check(stiff, thresholds=regalia.Thresholds(skin=5000)).passed
    (finding,) = regalia.check(wearing(limb(swells=True), sleeve(radius=0.17))).findings
    assert finding.clip == "Swell"


def test_check_passes_clothes_that_fit_cover_or_are_meant_to_be_seen_through():
    veil = Material(color=(1, 1, 1, 0.5), alpha_mode="BLEND")
    for keys in ({"radius": 0.16}, {"covers": True}, {"material": veil}, {"span": (0.3, 0.34)}):
        assert regalia.check(wearing(limb(), sleeve(**keys))).findings == ()
    assert regalia.check(wearing(limb(), sleeve(), sleeve("coat", 0.165, (0.2, 1.6)))).findings == ()
