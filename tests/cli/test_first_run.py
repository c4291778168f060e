"""What a command does while its kernels are compiled."""

import io
import logging
import subprocess
import sys
from pathlib import Path

import regalia
from regalia.cli import ahead
from regalia.cli.progress import progress_bar, showing_compilation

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


def test_what_is_compiled_ahead_is_what_a_bake_calls():
    script = f"""
import numba, regalia
from regalia.cli import ahead
from regalia.simd.jit import is_cached
regalia.bake(regalia.load({str(rigs.EXAMPLE / "knight.toml")!r}), clips=["Run"])
for kernel, *arguments in ahead.calls("mesh"):
    print(tuple(map(numba.typeof, arguments)) in kernel.signatures, is_cached(kernel, *arguments), is_cached(kernel))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert set(done.stdout.splitlines()) == {"True True False"}


def test_a_helper_fills_an_empty_cache_and_is_not_started_again(monkeypatch):
    rods = regalia.load(rigs.EXAMPLE / "knight.toml", solver="rods")
    rods.spawn().step(0)
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *given, **more: started.append(given) or start(*given, **more))
    monkeypatch.setattr(ahead, "cores", lambda: 2)
    monkeypatch.setenv("REGALIA_CACHE", "cache")
    monkeypatch.setattr("regalia.simd.jit.is_cached", lambda *_: Path("cache").exists())
    ahead.compile_ahead(regalia.load(rigs.EXAMPLE / "body.toml"))
    assert started == []
    for _ in range(2):
        ahead.compile_ahead(rods)
    assert len(started) == 1
    assert {path.name.partition("-")[0] for path in Path("cache").rglob("*.nbc")} == {
        "recorder.record_steps",
        "sampling.sample_many",
    }
