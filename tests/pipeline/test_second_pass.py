"""An output that is used as an input gives the same result, or a warning."""

import dataclasses

import pytest

import regalia
from regalia.cli import main
from regalia.model import Node

import rigs
from reference import Gltf

SHAKE = rigs.clip(offset={"top": [[0, 0, 0, 0], [0.1, 0.3, 0, 0], [0.2, 0, 0, 0]]})
LODS = "--lods 0.5,0.25"


@pytest.mark.parametrize("extension", ["glb", "fbx"])
@pytest.mark.parametrize(
    "attachment",
    [
        rigs.chain("c0"),
        rigs.row(),
        rigs.socket(spring={"stiffness": 50}, model="bell.toml"),
        rigs.socket(spring={"stiffness": 50}, redirect=True, joint="c1"),
        rigs.socket(model="bell.toml"),
        rigs.skin("bell.toml"),
        {"type": "cloth", "mesh": "base", "select": {"joint": "sheet_*"}},
    ],
    ids=lambda attachment: attachment["type"],
)
def test_a_bake_as_the_base_of_its_own_definition(attachment, extension):
    rigs.cuboids("bell.toml", [rigs.part("root"), rigs.part("top", "root", (0, 2, 0))])
    attachment = attachment | {"name": "swing"}
    first = rigs.character(rigs.links("c", 2), attachment, clips=[SHAKE], sheets=[rigs.sheet([0, 0.3])])
    regalia.write(regalia.bake(first, settle=0), f"once.{extension}")
    with pytest.warns(regalia.RegaliaWarning, match="twice"):
        regalia.load(rigs.define(f"once.{extension}", attachment))


def test_init_on_a_bake_adds_no_motion(knight):
    regalia.write(regalia.bake(regalia.load(knight.definition, solver="rods"), clips="Run"), "once.glb")
    draft = regalia.init("once.glb")
    assert not draft.definition.attachments
    assert any("Regalia has baked" in line for line in draft.found)


def convert(source, output, flags):
    assert main(["convert", str(source), output, *flags.split()]) == 0
    file = Gltf(output)
    return sorted(file.names), len(file.json["meshes"])


@pytest.mark.parametrize("more", ["", "--optimize"])
def test_lod_nodes_twice_gives_the_same_nodes(more):
    once = convert(rigs.EXAMPLE / "knight.toml", "once.glb", f"{LODS} --lod-nodes {more}")
    assert {"body_LOD0", "body_LOD2"} <= set(once[0])
    assert convert("once.glb", "twice.glb", f"{LODS} --lod-nodes") == once
    assert convert("once.glb", "alone.glb", "--lod-nodes") == once


def morphing():
    """A mesh with a morph clip, on a node that moves: MSFT_lod needs a child for such a mesh."""
    raw = rigs.Raw()
    raw.add("nodes", name="face", mesh=raw.mesh(targets=[{"POSITION": raw.accessor(raw.TRIANGLE)}]))
    raw.animate(0, "weights", [0, 1], [0, 1])
    raw.animate(0, "translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    return raw.save()


@pytest.mark.parametrize(
    ("first", "second"),
    [(f"{LODS} --lod-nodes", "--lods 0.5 --lod-nodes"), (f"{LODS} --lod-nodes", "--lods 0.5"), (LODS, "--lod-nodes")],
)
def test_the_second_pass_decides_the_levels_and_morphs_follow(first, second):
    convert(morphing(), "once.glb", first)
    direct = second if "--lods" in second else f"{first} {second}"
    assert convert("once.glb", "twice.glb", second) == convert("raw.gltf", "direct.glb", direct)
    assert Gltf("twice.glb").named_tracks("Move").keys() == Gltf("direct.glb").named_tracks("Move").keys()


def test_levels_that_another_program_has_named_are_kept_with_a_warning(capsys):
    raw = rigs.Raw()
    raw.add("nodes", mesh=raw.mesh())
    model = regalia.read(raw.save())
    nodes = [dataclasses.replace(model.nodes[0], name=f"rock_LOD{level}", parent=0) for level in range(2)]
    regalia.write(dataclasses.replace(model, nodes=(Node("scene"), *nodes)), "rock.glb")
    assert {"rock_LOD0", "rock_LOD1"} <= set(convert("rock.glb", "out.glb", "--lods 0.5")[0])
    assert "'rock_LOD0', 'rock_LOD1' are named as levels of detail already" in capsys.readouterr().err
