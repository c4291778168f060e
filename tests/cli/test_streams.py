"""Commands whose output goes to a pipe that has closed, or to a full disk."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from regalia.cli import main

import rigs
from processes import posix

pytestmark = posix
full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
COMMANDS = {
    "--help": 0,
    "--version": 0,
    "inspect rig.toml": 0,
    "inspect rig.toml --json": 0,
    "check rig.toml": 1,
    "check rig.toml --json": 1,
    "convert rig.toml out.glb --optimize": 0,
    "convert rig.toml out.cdf": 0,
    "bake base.toml -o out.glb": 0,
    "export base.toml --for godot -o out": 0,
    "init base.toml -o out.toml": 0,
    "render base.toml --size 8 -o out.png": 0,
    "batch gone.toml -o out": 1,
}


@pytest.fixture(autouse=True)
def _a_character_that_fails_its_check():
    rigs.character(rigs.links("c", 2), rigs.chain("c0", radius=0.01), rigs.lozenge("top", radius=0.5))
    rigs.define("nowhere.glb", path="gone.toml")


def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return writing


def run_into(target, line, monkeypatch):
    """Each line is written at once, so the first fails while there is still work to do."""
    with open(target, "w", buffering=1) as stream, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stdout", stream)
        return main(line.split())


@pytest.mark.parametrize("line", COMMANDS)
def test_a_closed_pipe_changes_neither_the_status_nor_the_work(line, monkeypatch):
    assert run_into(closed_pipe(), line, monkeypatch) == COMMANDS[line]
    assert all(Path(word).exists() for word in line.split() if word.startswith("out"))


@full_disk
@pytest.mark.parametrize("line", COMMANDS)
def test_a_full_disk_is_one_message(line, monkeypatch, capsys):
    assert run_into("/dev/full", line, monkeypatch) == 2
    errors = [each for each in capsys.readouterr().err.splitlines() if each.startswith("error: standard output")]
    assert errors == ["error: standard output cannot be written: No space left on device. Send it somewhere else."]


def process(line, **streams):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run([sys.executable, "-m", "regalia", *line.split()], env=environment, timeout=300, **streams)


@pytest.mark.parametrize(("line", "status"), [("check rig.toml", 1), ("inspect gone.toml", 2)])
def test_the_status_of_a_process_with_both_streams_in_a_closed_pipe(line, status):
    with open(closed_pipe(), "wb") as pipe:  # noqa: PTH123
        assert process(line, stdout=pipe, stderr=pipe).returncode == status


@full_disk
def test_python_adds_nothing_as_it_exits_on_a_full_disk():
    with Path("/dev/full").open("wb") as full:
        result = process("inspect rig.toml --json", stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_streams_that_are_closed_from_the_start(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert [main(["check", "rig.toml"]), main(["inspect", "gone.toml"])] == [1, 2]
