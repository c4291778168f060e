"""What `init` finds in a character."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import regalia
from regalia.cli import main
from regalia.model import Level, Node, edit
from regalia.runtime.character import rig_of

import judges
import rigs
from garments import cape, distance_from, figure_in_a_dress
from humans import human, saved, with_clip
from reference import Gltf, degrees_between


@pytest.mark.parametrize(("name", "how"), [("Red_Cloak", "name"), ("Object012", "shape")])
def test_init_finds_a_cape_and_keeps_what_is_there(name, how, capsys):
    sword = rigs.cuboids("sword.toml", [rigs.part("blade")])
    command = ["init", cape(name), sword, "-o", "new/hero.toml"]
    assert main(command) == 0
    assert f"Found cape: the mesh {name!r}, by its {how}." in capsys.readouterr().out
    text, rig = Path("new/hero.toml").read_text(), regalia.load("new/hero.toml")
    assert "# Cape: the mesh" in text
    assert rig.definition.attachments[0].joint == "rightHand"
    assert regalia.check(rig).passed
    assert main(command) == 2
    assert Path("new/hero.toml").read_text() == text


def test_init_finds_the_chains_and_grids_of_the_example_and_hugs_its_body():
    draft = regalia.init(rigs.EXAMPLE / "body.toml", rigs.EXAMPLE / "cape.toml")
    rig = regalia.load(draft.definition)
    found = {item.joint: item for item in rig.definition.attachments if item.TYPE in ("chain", "row")}
    assert {"braid_l_1", "braid_r_1", "plume_1", "strap_l_1", "cape_x00_y*"} < found.keys()
    assert found["skirt_x00_y*"].cycle
    assert not found["cape_x00_y*"].cycle
    assert not [finding for finding in regalia.check(rig).findings if finding.kind == "pivot-inside"]
    (shin,) = (each for each in rig_of(rig).setup.lozenges if each.name == "shin_l")
    assert 0.03 < shin.radius < 0.1 < shin.radius + shin.size.max() < 0.3


def test_init_finds_a_tail_by_its_shape():
    base = rigs.cuboids(
        "beast.toml",
        [
            rigs.part("a", None, (0, 1, 0)),
            *rigs.links("b", 5, "a", (0, 0, 0.2), (0, 0, 0.2)),
            *rigs.links("c", 3, "a", (0, 0, -0.1), (0, 0, -0.2)),
        ],
    )
    assert [item.joint for item in regalia.init(base).definition.attachments if item.TYPE == "chain"] == ["c0"]


@pytest.mark.parametrize("name", ["Knight", "Mage"])
def test_two_commands_give_a_bought_character_a_cape(name):
    source, clips = (
        judges.corpus(f"gltf/kaykit/{name}.glb"),
        ["--clip", "Idle", "--clip", "Walking_A", "--clip", "Running_A"],
    )
    assert main(["init", str(source), "-o", "a.toml"]) == main(["check", "a.toml", *clips]) == 0
    assert main(["bake", "a.toml", "-o", "a.glb", *clips]) == 0
    assert distance_from(source, "a.glb", f"{name}_Cape") < 1e-5
    turns = Gltf("a.glb").named_tracks("Running_A")["cape_x02_y02", "rotation"][1]
    assert degrees_between(turns, turns[0]).max() > 5


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_init_on_the_fox_and_on_long_hair():
    gltf = judges.corpus("gltf")
    fox = regalia.init(gltf / "mesh2motion/fox-animations.glb").definition
    assert [item.joint for item in fox.attachments if item.TYPE == "chain"] == ["Ear_L", "Ear_R", "Tail_Base"]
    parts = "quaternius/body/Superhero_Female_FullBody.gltf", "quaternius/hair/Hair_Long.gltf", "viverse/run.glb"
    rig = regalia.load(regalia.init(*(gltf / part for part in parts)).definition)
    assert regalia.check(rig).passed
    hero = rigs.started(rig, rig.clips[0])
    on_head = rigs.watch(
        hero, lambda: (hero.vertices("hair_long") - hero.joint("Head")[:3, 3]) @ hero.joint("Head")[:3, :3], 0.6
    )
    assert np.ptp(on_head, axis=0).max() > 0.02
    assert not list(regalia.init(gltf / parts[0], gltf / "quaternius/hair/Hair_Buns.gltf").definition.attachments[1:])


def test_init_guesses_the_unit_of_a_model_in_centimetres():
    regalia.write(edit.scaled(regalia.read(rigs.EXAMPLE / "body.toml"), 100), "body.glb")
    regalia.write(edit.scaled(regalia.read(rigs.EXAMPLE / "sword.toml"), 100), "sword.glb")
    scaled, plain = (
        regalia.load(regalia.init(*files).definition)
        for files in (("body.glb", "sword.glb"), (rigs.EXAMPLE / "body.toml", rigs.EXAMPLE / "sword.toml"))
    )
    np.testing.assert_allclose(scaled.model.rest_world[-1, :3, 3], plain.model.rest_world[-1, :3, 3], atol=1e-4)
    assert np.ptp(scaled.spawn().vertices("sword")) == pytest.approx(np.ptp(plain.spawn().vertices("sword")), abs=1e-4)
    radii = [[each.radius for each in rig_of(rig).setup.lozenges] for rig in (scaled, plain)]
    np.testing.assert_allclose(*radii, atol=0.01)


def test_the_command_that_init_suggests_works(capsys):
    saved(with_clip(human(), {}), "hero.glb")
    assert main(["init", "hero.glb", "-o", "hero.toml"]) == 0
    assert main(capsys.readouterr().out.partition("Next: regalia ")[2].split()) == 0


@pytest.mark.parametrize("on_hips", [0.3, -1])
def test_a_dress_hangs_from_the_hips_even_if_the_thighs_move_all_of_it(on_hips):
    rig = rig_of(regalia.load(regalia.init(figure_in_a_dress(True, on_hips)).definition))
    assert [rig.model.nodes[cloth.anchor].name for cloth in rig.cloths] == ["hips"]


def test_meshes_on_nameless_children_give_the_same_definition():
    model = regalia.read(cape("Red_Cloak"))
    nodes, index = list(model.nodes), [node.name for node in model.nodes].index("Red_Cloak")
    geometry, nodes[index] = dataclasses.replace(nodes[index].geometry, name=""), nodes[index].without_geometry()
    packed = saved(dataclasses.replace(model, nodes=(*nodes, Node("", index, geometry=geometry))), "packed.glb")
    plain, found = (regalia.init(path).definition for path in ("base.glb", packed))
    assert [each.mesh for each in found.attachments if each.TYPE == "cloth"] == ["Red_Cloak"]
    assert found.attachments == plain.attachments
    assert len(regalia.load(found).spawn().vertices("Red_Cloak")) > 12
    shown = regalia.load(regalia.Definition(base=packed, hide=["Red_*"])).model.nodes
    assert [node.name for node in shown if node.geometry] == ["body"]


@pytest.mark.parametrize(("unit", "scale"), [(1, 1), (0.01, 0.01)])
def test_the_skeleton_gives_the_unit_where_the_mesh_is_a_placeholder(unit, scale):
    *joints, body = human(unit=unit).nodes
    level = Level((body.geometry.segments[0].part(np.arange(len(joints)) == 0),))
    speck = dataclasses.replace(body, geometry=dataclasses.replace(body.geometry, levels=(level,)))
    definition = regalia.init(saved(regalia.Model((*joints, speck)), "speck.glb")).definition
    assert definition.scale == scale
    assert not regalia.check(regalia.load(definition)).findings
