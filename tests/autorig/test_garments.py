"""What `init` takes for cloth within one mesh, with no name to go by."""

import dataclasses

import numpy as np
import pytest

import regalia
from regalia.autorig.detect import detect_loose
from regalia.maths import transforms
from regalia.model import Node, edit
from regalia.runtime.character import rig_of

import judges
import lofts
from humans import saved
from lofts import Loft, between, rings, tube

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")


def detected(base):
    loose = detect_loose(rig_of(regalia.load(regalia.Definition(base=base))))
    definition = regalia.Definition(base=base, attachments=[each.attachment for each in loose])
    return [each.kind for each in loose], regalia.load(definition)


COAT = Loft(
    rings(
        *between((1.45, 0.2, 0.12), (1, 0.2, 0.14), 4), *between((0.9, 0.22, 0.16), (0.5, 0.3, 0.24)), turn=(45, 315)
    ),
    "hips",
)
LOINCLOTH = Loft(rings(*between((1.03, 0.2, 0.125), (0.6, 0.2, 0.16)), turn=(-22.5, 22.5)), "hips")
MANE = Loft(
    rings((1.79, 0.05, 0.05), (1.76, 0.09, 0.09), *between((1.69, 0.115, 0.115), (1.3, 0.2, 0.2)), turn=(112.5, 247.5)),
    "head",
)


@pytest.mark.parametrize(
    ("kind", "loft", "highest"),
    [
        ("skirt", lofts.skirt(material="skin"), 0.98),
        ("skirt", COAT, 0.99),
        ("skirt", LOINCLOTH, 0.99),
        ("cape", lofts.cape("skin"), 1.45),
        (
            "cape",
            Loft(
                rings((1.48, 0.18, 0.1), *between((1.42, 0.24, 0.16), (1.02, 0.3, 0.24)), turn=(112.5, 247.5)), "spine2"
            ),
            1.45,
        ),
        ("hair", lofts.ponytail("skin"), 1.74),
        ("hair", MANE, 1.75),
    ],
)
def test_what_hangs_is_found_in_a_mesh_of_one_material_and_nothing_else_moves(kind, loft, highest):
    kinds, character = detected(lofts.written(*lofts.body(), loft))
    moving = lofts.moving(character)
    assert kinds == [kind]
    assert lofts.distance_to(moving, loft) < 1e-5
    assert moving[:, 1].min() == pytest.approx(loft.grid[..., 1].min(), abs=1e-5)
    assert highest - 0.17 < moving[:, 1].max() < highest


def test_three_garments_are_found_on_a_figure_that_is_turned_and_scaled():
    model = lofts.figure(*lofts.body(), lofts.skirt(material="skin"), lofts.cape("skin"), lofts.ponytail("skin"))
    root = Node("root", translation=(3, 0, 1), rotation=tuple(transforms.from_euler([0, 130, 0])), scale=(3, 3, 3))
    assert detected(saved(edit.under(model, root), "turned.glb"))[0] == ["skirt", "cape", "hair"]


def test_a_robe_that_is_closed_round_the_legs_at_its_hem_is_found_and_the_legs_stay():
    robe = lofts.skirt(0.4, "skin")
    halves = [
        np.stack([robe.grid[-1], rings((0.4, 0.06, 0.06), x=0.1 * x)[0]])[:, part]
        for x, part in ((1, slice(9)), (-1, slice(8, None)))
    ]
    kinds, character = detected(lofts.written(*lofts.body(0.4), robe, *(Loft(half, "hips") for half in halves)))
    heights = lofts.moving(character)[:, 1]
    assert kinds == ["skirt"]
    assert 0.399 < heights.min() < 0.45


def test_the_low_seat_of_trousers_is_no_skirt():
    seat = Loft(rings((1.05, 0.16, 0.11), *between((0.98, 0.18, 0.11), (0.7, 0.165, 0.07))), "hips")
    halves = [
        np.stack([seat.grid[-1], rings((0.7, 0.06, 0.06), x=0.1 * x)[0]])[:, part]
        for x, part in ((1, slice(9)), (-1, slice(8, None)))
    ]
    assert detected(lofts.written(*lofts.body(0.7), seat, *(Loft(half, "hips") for half in halves)))[0] == []


def test_a_border_that_lies_on_a_skirt_goes_with_it():
    border = Loft(rings((0.6, 0.275, 0.215), (0.55, 0.285, 0.225)), "hips", "gold")
    _, character = detected(lofts.written(*lofts.body(), lofts.skirt(), border))
    assert character.definition.attachments[0].select.material == ("cloth", "gold")


@pytest.mark.parametrize(
    "worn",
    [
        [],
        [tube((1.5, 0.16, 0.1, -0.2), (0.9, 0.16, 0.1, -0.2), "spine2")],
        [tube((1.05, 0.01, 0.025, 0), (0.3, 0.01, 0.025, -0.1), "hips", x=0.22)],
        [Loft(rings((1.78, 0.09, 0.09), (1.7, 0.2, 0.2), (1.55, 0.4, 0.4), turn=(90, 270)), "head")],
        [Loft(rings(*between((1, 0.068, 0.068), (0.6, 0.068, 0.068)), turn=(0, 180), x=0.1), "leftUpperLeg")],
        [
            Loft(
                rings((1.79, 0.05, 0.05), (1.77, 0.08, 0.08), (1.69, 0.11, 0.11), (1.58, 0.1, 0.1), turn=(45, 315)),
                "head",
            )
        ],
        [tube((2.1, 0.01, 0.01, -0.2), (1.78, 0.02, 0.02, 0), "head")],
        [
            Loft(rings(*between((1, 0.075, 0.075), (0.1, 0.095, 0.095)), x=0.1 * x), f"{side}UpperLeg")
            for side, x in lofts.SIDES
        ],
    ],
    ids=["bare", "pack", "scabbard", "brim", "thigh plate", "bob", "horn", "wide trousers"],
)
def test_nothing_is_invented(worn):
    assert detected(lofts.written(*lofts.body(), *worn))[0] == []


def test_a_mesh_that_is_called_a_dress_but_has_the_legs_in_it_is_not_taken_whole():
    model = lofts.figure(*lofts.body())
    nodes = (*model.nodes[:-1], dataclasses.replace(model.nodes[-1], name="Dress"))
    assert detected(saved(dataclasses.replace(model, nodes=nodes), "named.glb"))[0] == []


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("quaternius/modular_women/Formal.glb", ["skirt", "hair"]),
        ("quaternius/modular_women/Witch.glb", ["skirt", "hair"]),
        ("quaternius/modular_women/Adventurer.glb", []),
        ("mesh2motion/human-sintel.glb", []),
    ],
)
def test_real_characters(name, kinds):
    assert detected(judges.corpus(f"gltf/{name}"))[0] == kinds
