"""Finding files, and writing them: a full disk, Ctrl-C or a killed process leaves what was there whole."""

import errno
import os
import shutil
import signal
from pathlib import Path

import pytest

import regalia
from regalia.cli import main
from regalia.formats.files import Files

import rigs
import samples
from editors import example
from processes import posix, run

WRITERS = {
    "old.glb": "bake assets/knight.toml --clip Run -o old.glb",
    "old.gif": "render assets/knight.toml --clip Run --size 48 -o old.gif",
    "old.cdf": "convert assets/knight.toml old.cdf",
    "old.toml": "init assets/body.toml --force -o old.toml",
    "old.png": "check assets/knight.toml --clip Run --plot old.png",
}


def is_untouched(name):
    return Path(name).read_bytes() == b"old" and not list(Path().glob(".regalia-*"))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, None], ids=["full", "read-only", "Ctrl-C"])
def test_a_write_that_fails_leaves_the_old_file(name, code, monkeypatch, capsys):
    def fail(_):
        raise OSError(code, os.strerror(code)) if code else KeyboardInterrupt

    example()
    Path(name).write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    assert (main(WRITERS[name].split()), is_untouched(name)) == (2 if code else 130, True)
    assert not code or f"{name} cannot be written: {os.strerror(code)}" in capsys.readouterr().err


@posix
@pytest.mark.parametrize("name", ["old.glb", "old.gif"])
def test_a_real_limit_on_the_size_of_files(name):
    example()
    Path(name).write_bytes(b"old")
    done = run(WRITERS[name], "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))")
    assert (done.returncode, "File too large" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert is_untouched(name)


@posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", 0)])
def test_a_signal_in_the_middle_of_a_write(ending):
    example()
    Path("old.glb").write_bytes(b"old")
    done = run(
        WRITERS["old.glb"],
        "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"  # A background job ignores it.
        f"from regalia.cli import run\nsys.argv[1:] = {WRITERS['old.glb'].split()}\nos.fsync = lambda _: "
        f"os.kill(os.getpid(), {int(ending)})\nsys.exit(run())",
    )
    assert (done.returncode, done.stderr) == (-ending if ending == signal.SIGKILL else 130, "")
    assert is_untouched("old.glb") if ending != signal.SIGKILL else Path("old.glb").read_bytes() == b"old"


@posix
def test_a_folder_that_may_not_be_written_to():
    example()
    Path("old.glb").write_bytes(b"old")
    Path().chmod(0o555)
    # Root may write anywhere, so it gives that up once everything has been read.
    as_nobody = "from regalia.formats import files\nreplacing = files.replacing\n"
    as_nobody += "files.replacing = lambda path: (os.geteuid() or os.seteuid(65534), replacing(path))[1]"
    done = run(WRITERS["old.glb"], as_nobody)
    Path().chmod(0o755)
    assert (done.returncode, "Permission denied" in done.stderr, is_untouched("old.glb")) == (2, True, True)


@pytest.mark.parametrize(
    "line",
    [
        "bake a.glb -o a.glb",
        "bake rig.toml -o ./a.glb",
        "convert a.glb hard.glb",
        "convert rig.toml rig.toml",
        "convert a.gltf paint.png",
        "render a.gltf -o paint.png",
        "check a.gltf --plot paint.png",
        "init a.glb rig.toml --force -o rig.toml",
        "batch a.glb -o .",
    ],
)
def test_an_output_never_replaces_an_input(line, capsys):
    regalia.write(regalia.read(samples.gltf()[0]), "a.glb")
    os.link("a.glb", "hard.glb")
    rigs.define("a.glb")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(line.split()) == 2
    assert "is one of the inputs" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("target", ["body.toml", "cape.toml", "sword.toml"])
def test_a_definition_never_replaces_a_model_that_it_names(target, capsys):
    shutil.copytree(rigs.EXAMPLE, ".", dirs_exist_ok=True)
    assert main(["convert", "knight.toml", target]) == 2
    assert "is one of the inputs" in capsys.readouterr().err
    assert Path(target).read_bytes() == (rigs.EXAMPLE / target).read_bytes()


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize(
    ("sample", "name"), [("bbmodel", "a.png"), ("cdf", "objects"), ("definition", "prop.toml"), ("fbx_text", "C:")]
)
def test_a_reference_to_a_network_share_is_not_even_looked_for(sample, name, monkeypatch):
    path, asked, stat = Path(samples.ALL[sample]()[0]), [], os.stat
    assert f'"{name}' in path.read_text()
    path.write_text(path.read_text().replace(f'"{name}', f'"//share/art/{name}'))

    def watched(path, *arguments, **options):
        asked.append(str(path))
        return stat(path, *arguments, **options)

    monkeypatch.setattr(os, "stat", watched)
    main(["inspect", str(path)])
    assert asked
    assert [each for each in asked if each.startswith("//")] == []


def test_of_two_files_of_one_name_the_first_by_folder_is_found():
    for folder in "hdbfagce":
        Path(folder).mkdir()
        Path(folder, "wall.png").touch()
    assert Files(["."]).search(["wall.png"]) == Path("a/wall.png")
