"""A job is skipped only if doing it again would read the same bytes, and miss the same files."""

import ast
import os
import shutil
import sys
from pathlib import Path

import PIL.Image
import pytest

import regalia
from regalia.batch import jobs
from regalia.formats.extras import load_extra

import judges
import rigs
import samples
import writers
from batches import batch
from processes import posix
from reference import Gltf

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 70\n"


def status(source):
    (job,) = batch(source).values()
    return job["status"]


def is_noticed(source, change):
    """Whether the job is baked after a change, and only then."""
    assert [status(source), status(source)] == ["baked", "skipped"]
    change()
    return [status(source), status(source)] == ["baked", "skipped"]


def textured(uri="skin.png"):
    raw = rigs.Raw()
    raw.add("images", uri=uri)
    raw.add("textures", source=0)
    raw.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": 0}})
    raw.add("nodes", mesh=raw.mesh(material=0, attributes={"TEXCOORD_0": raw.accessor([(0, 0)] * 3)}))
    return raw.save()


def paint(path, color="red"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", (2, 2), color).save(path)


def model(path, name):
    Path(path).parent.mkdir(exist_ok=True)
    return rigs.cuboids(path, [rigs.part(name)])


@pytest.mark.parametrize("content", [POINTER, b"", b"\x89PNG, cut short"], ids=["pointer", "empty", "damaged"])
def test_a_texture_that_could_not_be_read_is_mended(content):
    Path("skin.png").write_bytes(content)
    assert is_noticed(textured(), lambda: paint("skin.png"))
    assert len(Gltf("out/raw.glb").json["images"]) == 1


def test_a_texture_in_another_letter_case_is_outranked():
    paint("SKIN.png")
    if Path("skin.png").exists():
        pytest.skip("needs a file system that tells letter cases apart")
    assert is_noticed(textured(), lambda: paint("skin.png", "blue"))


@posix
@pytest.mark.parametrize(
    ("link", "source", "base"),
    [("hero.toml", "hero.toml", ""), ("body.toml", "rig.toml", "body.toml"), ("now", "rig.toml", "now/body.toml")],
    ids=["source", "base", "folder"],
)
def test_a_link_is_pointed_elsewhere(link, source, base):
    def point(folder):
        Path(link).unlink(missing_ok=True)
        Path(link).symlink_to(folder if link == "now" else f"{folder}/body.toml")

    for name in ("old", "new"):
        model(f"{name}/body.toml", name)
    rigs.define(base)
    point("old")
    assert is_noticed(source, lambda: point("new"))
    assert "new" in Gltf(f"out/{Path(source).stem}.glb").names


@pytest.mark.parametrize("victim", ["hero.toml", "out/hero.glb"])
def test_a_file_is_replaced_during_the_job_by_an_older_one(monkeypatch, victim):
    def then_replace(function):
        def wrapped(*arguments, **options):
            if victim.startswith("out"):
                Path("older").replace(victim)
                return function(*arguments, **options)
            result = function(*arguments, **options)
            Path("older").replace(victim)
            return result

        return wrapped

    model("hero.toml", "first")
    os.utime(model("older", "second"), (1e9, 1e9))
    with monkeypatch.context() as patch:
        owner, name = (jobs.stamps, "write") if victim.startswith("out") else (jobs, "bake")
        patch.setattr(owner, name, then_replace(getattr(owner, name)))
        assert status("hero.toml") == "baked"
    assert [status("hero.toml"), status("hero.toml")] == ["baked", "skipped"]


def test_a_file_that_was_read_in_two_versions_matches_neither(monkeypatch):
    def read_then_replace(path):
        data = read_bytes(path)
        if path.name == "skin.png":
            paint("skin.png", "blue")
        return data

    read_bytes = Path.read_bytes
    paint("skin.png")
    shutil.copy(textured(), "other.gltf")
    sockets = [rigs.socket(f"for_{name}", model=f"{name}.gltf") for name in ("raw", "other")]
    source = rigs.define(model("body.toml", "top"), *sockets)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", read_then_replace)
        assert status(source) == "baked"
    assert [status(source), status(source)] == ["baked", "skipped"]


def test_a_search_finds_another_file_first():
    source = samples.bedrock()[0]
    paint("pack/textures/z/pig.png")
    assert is_noticed(source, lambda: paint("pack/textures/a/pig.png", "blue"))


def test_a_clip_joins_those_that_a_wildcard_takes():
    source = writers.cry_game()
    assert is_noticed(source, lambda: shutil.copy("game/Animations/deep/walk.i_caf", "game/Animations/run.i_caf"))
    assert set(Gltf("out/hero.glb").clips) == {"walk", "run"}


def test_an_extra_that_was_missing_is_installed(monkeypatch):
    def bake_without(character, **options):
        with pytest.raises(regalia.RegaliaError):
            load_extra("meshopt", "meshopt", None, "a part needs it")
        return character.model

    judges.extra("meshopt")
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "bake", bake_without)
        patch.setitem(sys.modules, "meshopt", None)
        assert status(model("hero.toml", "root")) == "baked"
    assert status("hero.toml") == "baked"


def test_other_code_under_the_same_release_number_bakes_again(monkeypatch):
    assert is_noticed(model("hero.toml", "root"), lambda: monkeypatch.setattr(jobs.stamps, "version", lambda: "other"))


def test_a_run_that_is_cut_short_leaves_no_report_of_an_earlier_one(monkeypatch):
    def interrupted(*_, **__):
        raise SystemExit

    status(model("hero.toml", "first"))
    monkeypatch.setattr(jobs, "bake", interrupted)
    with pytest.raises(SystemExit):
        status(model("hero.toml", "second"))
    assert not Path("out/regalia-batch.json").exists()


def test_readers_list_and_read_files_only_through_the_functions_that_are_observed():
    formats = Path(regalia.__file__).parent / "formats"
    unobserved = {"walk", "listdir", "scandir", "iterdir", "glob", "rglob", "read_bytes", "read_text"}
    calls = [
        f"{path.relative_to(formats)}:{node.lineno}"
        for path in formats.rglob("*.py")
        if path.name != "files.py"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if node.func.attr in unobserved and ast.unparse(node.func) != "files.read_bytes"
    ]
    assert calls == [], "a batch would not notice a change there: use `files_below` or `read_bytes` of files.py"
