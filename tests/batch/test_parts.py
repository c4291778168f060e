"""What `--part` and patterns choose."""

import unicodedata
from pathlib import Path

import pytest

import regalia
from regalia.cli import main

import judges
import rigs
from batches import batch
from processes import posix
from reference import Gltf

WEAPONS = ("sword", "axe", "bow")


@pytest.fixture(autouse=True)
def _armoury():
    rigs.cuboids("body.toml", [rigs.part("top"), rigs.part("hand", "top", (1, 0, 0))])
    rigs.cuboids("cape.toml", [rigs.part("top"), rigs.part("hem", "top", (0, -1, 0))])
    rigs.cuboids("bow.toml", [rigs.part("bow"), rigs.part("string", "bow")])
    for name in ("sword", "axe"):
        rigs.cuboids(f"{name}.toml", [rigs.part(name)])
    rigs.define("axe.toml", path="kit.toml")
    grips = [rigs.socket("grip", "hand"), rigs.socket("grip2", "top")]
    rigs.define("body.toml", *grips, path="bare.toml")
    rigs.define("body.toml", *grips, path="own.toml", bind={"grip": "sword.toml"})
    rigs.define("body.toml", *grips, path="own_pattern.toml", bind={"gri?": "sword.toml"})
    rigs.define("bare.toml", path="bound.toml", bind={"grip": "sword.toml"})
    rigs.define("bare.toml", path="pattern.toml", bind={"gri?": "sword.toml"})
    rigs.define("own.toml", path="nested.toml")


def weapons(job):
    assert (job["errors"], job["warnings"]) == ([], [])
    model = regalia.read(job["output"])
    (grip,) = (index for index, node in enumerate(model.nodes) if node.socket == "grip")
    meshes = {index: node.geometry.name for index, node in enumerate(model.nodes) if node.geometry}
    found = {index: name for index, name in meshes.items() if name in WEAPONS}
    assert set(found) <= set(model.subtree(grip))
    return list(found.values())


@pytest.mark.parametrize(
    "source",
    [
        *("own.toml", "own_pattern.toml", "bound.toml", "pattern.toml", "nested.toml", "armed.glb"),
        "bare.toml --bind grip=sword.toml",
    ],
)
def test_a_part_takes_the_place_of_whatever_fills_its_socket(source):
    regalia.write(regalia.read("own.toml"), "armed.glb")
    parts = [word for file in ("", "axe.toml", "bow.toml", "kit.toml") for word in ("--part", f"grip={file}")]
    assert list(map(weapons, batch(*source.split(), *parts).values())) == [["axe"], ["bow"], ["axe"], []]


def test_the_other_sockets_of_a_pattern_stay_filled():
    (job,) = batch(rigs.define("bare.toml", bind={"grip*": "sword.toml"}), "--part", "grip=").values()
    model = regalia.read(job["output"])
    assert {node.socket: len(model.children[i]) > 0 for i, node in enumerate(model.nodes) if node.socket} == {
        "grip": False,
        "grip2": True,
    }


@pytest.mark.parametrize("source", ["own.toml", "nested.toml"])
def test_an_unknown_name_is_refused(source):
    (job,) = batch(source, "--part", "girp=").values()
    assert job["status"] == "failed"
    assert "no attachment or socket 'girp'. Did you mean 'grip'" in job["errors"][0]
    assert not Path(job["output"]).exists()


def test_a_skin_of_the_base_is_neither_kept_nor_doubled_in_silence():
    source = rigs.define(rigs.define("body.toml", rigs.skin("cape.toml", "cape"), path="caped.toml"))
    jobs = batch(source, "--part", "cape=cape.toml", "--part", "cape=").values()
    assert ["is in a definition within rig.toml" in str(job["errors"]) for job in jobs] == [True, True]


def test_swapping_a_skin_loses_no_warning():
    rigs.cuboids("body.toml", [rigs.part("top")], texture="gone.png")
    (job,) = batch(rigs.define("body.toml", rigs.skin("cape.toml", "cape")), "--part", "cape=").values()
    assert (job["status"], "gone.png" in str(job["warnings"])) == ("baked", True)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "pattern",
    [
        "Épées [new]/*.toml",
        "Épées [new]\\*.toml",
        "épées [NEW]/*.TOML",
        "Épées [new]/Épée [v2]*",
        "É*/[ÉF]p?e*.toml",
        "**\\Épée*.toml",
        "Épées [new]/**",
        "{}/Épées [new]/*.toml",
    ],
)
def test_a_pattern_finds_files_as_other_paths_do(pattern, form):
    folder = Path(unicodedata.normalize(form, "Épées [new]"))
    folder.mkdir()
    for name in ("Épée [v2] a.toml", ".hidden.toml"):
        rigs.cuboids(folder / unicodedata.normalize(form, name), [rigs.part("blade")])
    (job,) = batch(pattern.format(Path.cwd())).values()
    assert (job["status"], unicodedata.normalize("NFC", job["name"])) == ("baked", "Épée [v2] a.glb")
    (job,) = batch("bare.toml", "--part", f"grip={pattern.format(Path.cwd())}").values()
    assert "blade" in Gltf(job["output"]).names


def test_files_that_fit_only_in_another_case_are_named(capsys):
    rigs.cuboids("SWORD2.TOML", [rigs.part("blade")])
    assert list(batch("sw*.toml")) == ["sword.glb"]
    assert "passes over 'SWORD2.TOML', in another letter case" in capsys.readouterr().err


@posix
def test_a_link_to_a_folder_above_does_not_repeat_files():
    Path("loop").symlink_to(".")
    assert list(batch("**/axe.toml")) == ["axe.glb"]


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize("extension", ["gltf", "fbx", "vrm"])
def test_each_format_has_the_bytes_of_a_single_bake(extension):
    source = rigs.EXAMPLE / "body.toml"
    arguments = [str(source), "--clip", "Idle"]
    assert [batch(*arguments, "--format", extension)[f"body.{extension}"]["status"] for _ in range(2)] == [
        "baked",
        "skipped",
    ]
    assert main(["bake", *arguments, "-o", f"body.{extension}"]) == 0
    assert Path(f"out/body.{extension}").read_bytes() == Path(f"body.{extension}").read_bytes()


def test_meshopt_is_refused_for_other_formats_before_any_job(capsys):
    judges.extra("meshopt")
    assert main(["batch", "body.toml", "-o", "out", "--format", "fbx", "--meshopt"]) == 2
    assert "only glTF can be compressed" in capsys.readouterr().err
