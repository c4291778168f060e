"""FBX as a base, a skin, a prop and a file of clips, in the commands and the editor."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import regalia
from regalia.autorig.drafting import Drafter
from regalia.cli import main
from regalia.formats.reading import Reader
from regalia.model import Geometry, Level, edit

import rigs
import samples
from clouds import apart
from editors import Editor, example
from reference import Gltf


def test_a_character_made_of_fbx_files_is_the_same_character():
    example("parts")
    for name in ("body", "cape", "sword"):
        assert main(["convert", f"parts/{name}.toml", f"parts/{name}.fbx"]) == 0
    body = regalia.read("parts/body.toml")
    regalia.write(edit.without_meshes(body, range(len(body.nodes))), "parts/clips.fbx")
    results = []
    for suffix, clip in (("toml", "Run"), ("fbx", "clips/Run")):
        parts = rigs.skin(f"parts/cape.{suffix}"), rigs.socket("sword", "hips", model=f"parts/sword.{suffix}")
        assert main(["convert", rigs.define(f"parts/body.{suffix}", *parts, clips=["parts/clips.fbx"]), "out.glb"]) == 0
        results.append(Gltf("out.glb").vertices(clip, 0.2))
    assert apart(*results) < 1e-5


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize(
    ("line", "made"),
    [
        ("inspect scene.fbx", "scene.fbx"),
        ("check scene.fbx", "scene.fbx"),
        ("init scene.fbx -o scene.toml", "scene.toml"),
        ("bake scene.fbx -o baked.fbx", "baked.fbx"),
        ("convert scene.fbx big.fbx --scale 2 --tangents", "big.fbx"),
        ("render scene.fbx --size 32 -o scene.png", "scene.png"),
        ("batch scene.fbx --jobs 1 -o out", "out/scene.glb"),
    ],
)
def test_every_command_takes_it(line, made):
    samples.fbx_text()
    assert main(line.split()) == 0
    assert Path(made).stat().st_size


def test_init_takes_a_whole_figure_that_moves_for_its_clips_and_a_part_of_one_for_a_skin():
    example("parts")
    body = regalia.read("parts/body.toml")
    moving = dataclasses.replace(body, clips=tuple(clip for clip in body.clips if clip.name == "Run"))
    [whole] = {node.geometry for node in body.nodes if node.geometry}
    low = (each.part(each.positions[each.triangles, 1].max(1) < 0.6) for each in whole.segments)
    boots = Geometry("boots", (Level(tuple(each for each in low if len(each.triangles))),))
    regalia.write(moving, "runner.fbx")
    regalia.write(edit.with_geometry(moving, {whole: boots}), "boots.fbx")
    drafter = Drafter(Reader(), "parts/body.toml", [])
    for part in ("runner.fbx", "boots.fbx"):
        drafter.add_part(part)
    assert (drafter.definition.clips, [each.name for each in drafter.definition.attachments]) == (
        ("runner.fbx",),
        ["boots"],
    )


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_the_editor_lists_opens_and_plays_it():
    path, _ = samples.fbx_text()
    with Editor(path) as editor:
        assert path in [each["name"] for each in editor.request("api/files")[1]["files"]]
        start, later = (editor.worlds(clip="Move", time=time) for time in (0, 0.4))
        assert np.abs(start - later).max() > 0.1
