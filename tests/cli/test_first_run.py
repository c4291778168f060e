"""What a command does while its kernels are compiled."""

import io
import logging
import subprocess
import sys

import numba
import pytest

import regalia
from regalia.cli import ahead
from regalia.cli.progress import progress_bar, showing_compilation
from regalia.simd.jit import is_cached

import rigs

log = logging.getLogger("regalia.compile")


def test_a_log_gets_a_line_for_each_kernel_once(capsys):
    with showing_compilation():
        for message in ("compiling step", "compiled", "compiling deform", "compiling step", "compiled"):
            log.info(message)
    notice, *lines = capsys.readouterr().err.splitlines()
    assert "Later runs start at once" in notice
    assert lines == ["note: compiling step", "note: compiling deform"]


def test_a_terminal_shows_the_kernel_below_the_work_that_waits_for_it(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    with showing_compilation(), progress_bar("Baking") as progress:
        log.info("compiling [bold]step")
        waiting = terminal.getvalue()
        log.debug("compiled")
        progress(1, 2)
        with progress_bar("Drawing"):  # Adding a bar draws them all.
            later = terminal.getvalue().rpartition("Baking")[2]
    assert waiting.rindex("Baking") < waiting.rindex("Compiling [bold]step")
    assert ["50%" in later, "Compiling" in later] == [True, False]
    assert sys.stderr is terminal


@pytest.fixture
def knight():
    return regalia.load(rigs.EXAMPLE / "knight.toml")


def test_what_is_compiled_ahead_is_what_a_bake_calls(knight):
    regalia.bake(knight, clips=["Jump"])
    for kernel, *arguments in ahead.calls():
        assert kernel.signatures == [tuple(map(numba.typeof, arguments))]
        assert is_cached(kernel, *arguments)
        assert not is_cached(kernel, *arguments[:-1], 0.0)


def test_the_helper_starts_only_for_cloth_that_is_not_compiled_and_ends_with_the_work(knight, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **more: started.append(start(*given, **more)) or started[-1]
    )
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    for character, is_compiled in ((knight, True), (regalia.load(rigs.EXAMPLE / "body.toml"), False), (knight, False)):
        assert started == []
        monkeypatch.setattr(ahead, "is_cached", lambda *_, answer=is_compiled: answer)
        with ahead.compiling_ahead(character):
            pass
    assert [helper.returncode is None for helper in started] == [False]
