"""One row in the table of formats is all that a new reader or writer needs."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest

import regalia
from regalia.batch import Settings, plan
from regalia.batch.jobs import do
from regalia.cli import main
from regalia.formats import registry
from regalia.model import Model, Node

import rigs

MOVE = rigs.clip(offset={"root": [[0, 0, 0, 0], [1, 1, 0, 0]]})


def read_names(file):
    return Model(tuple(Node(name) for name in json.loads(file.data[5:])["nodes"]))


def write_names(model, rig):
    attachments = rig and [attachment.name for attachment in rig.definition.attachments]
    return b"NAMES" + json.dumps({"nodes": [node.name for node in model.nodes], "attachments": attachments}).encode()


def attachments_in(path):
    return json.loads(Path(path).read_bytes()[5:])["attachments"]


def add_row(monkeypatch):
    row = registry.Format(
        "Names", (".names",), f"{__name__}:read_names", magic=(b"NAMES",), writer=f"{__name__}:write_names"
    )
    monkeypatch.setattr(registry, "FORMATS", (*registry.FORMATS, row))


@pytest.fixture
def character():
    return rigs.character(rigs.links("c", 3), rigs.chain("c0", "tail"), clips=[MOVE])


@pytest.mark.parametrize("command", ["bake rig.toml -o out.names", "convert rig.toml out.names"])
def test_a_writer_is_given_the_rig(command, character, monkeypatch):
    add_row(monkeypatch)
    assert main(command.split()) == 0
    assert attachments_in("out.names") == ["tail"]


def test_a_batch_job_gives_its_writer_the_rig(character, monkeypatch):
    add_row(monkeypatch)
    loading = {"roots": [], "clips": [], "bind": {}, "values": {}, "meshes": [], "texture_size": None}
    loading |= {"raw_brushes": False, "solver": None}
    finishing = {"lods": [], "lod_nodes": False, "tangents": False}
    [job] = plan(
        ["rig.toml"],
        (),
        Path(),
        Settings(loading, {"fps": 30, "settle": 1}, finishing, None, False),
    )
    # Here and not on a worker, whose table would lack the row.
    assert do(dataclasses.replace(job, output=Path("out.names"))).status == "baked"
    assert attachments_in("out.names") == ["tail"]


def test_a_bare_model_is_written_with_no_rig_and_read_back_by_its_content(character, monkeypatch):
    add_row(monkeypatch)
    regalia.write(character.model, "out.names")
    assert attachments_in("out.names") is None
    Path("out.names").rename("misnamed.bvh")
    assert [node.name for node in regalia.read("misnamed.bvh").nodes] == [node.name for node in character.model.nodes]


def test_messages_follow_the_table(character, monkeypatch):
    add_row(monkeypatch)
    Path("a.xyz").write_text("nothing")
    Path("a.names").write_text("nothing")
    with pytest.raises(regalia.RegaliaError, match=r"unknown format\. Regalia reads \.glb, .*, \.names\."):
        regalia.read("a.xyz")
    with pytest.raises(regalia.RegaliaError, match=r"a\.names is not Names"):
        regalia.read("a.names")
    with pytest.raises(
        regalia.RegaliaError, match=r"as glTF or VRM or FBX or Names\. End the name with \.glb or .* or \.names"
    ):
        regalia.write(character.model, "b.xyz")
    with pytest.raises(regalia.RegaliaError, match=r"as TOML or CDF\. End the name with \.toml or \.cdf"):
        regalia.write(character.definition, "b.xyz")


def test_every_row_names_functions_that_exist():
    for row in registry.FORMATS:
        assert all(callable(registry.imported(name)) for name in (row.reader, row.writer) if name)
        assert row.reader or not row.magic


def test_no_format_is_imported_until_a_file_needs_it():
    script = "import sys, regalia.formats.reading, regalia.formats.writing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    named = {name.partition(":")[0] for row in registry.FORMATS for name in (row.reader, row.writer)}
    assert not {*named, "chardet", "pyjson5", "lxml"} & set(loaded)
