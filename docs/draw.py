"""Draws the manual's pictures. Those of the editor and of the live page need Playwright and Chromium.

python docs/draw.py [sit] [examples] [live] [editor]
"""

import contextlib
import dataclasses
import functools
import http.server
import io
import re
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

import regalia
from regalia.cli import main as run
from regalia.editor import Server, Session
from regalia.formats.pictures import write_animation

DOCS = Path(__file__).resolve().parent
PICTURES = DOCS / "pictures"
EXAMPLE = Path(regalia.__file__).parent / "example"
#: Of the README's films: pixels a side, and frames a second.
_SIDE, _FPS = 270, 20


def sit() -> None:
    """The knight sits down with only her parts attached, beside the same with her cloth."""
    dressed = regalia.read_definition(EXAMPLE / "knight.toml")
    parts = [each for each in dressed.attachments if each.name in ("cape", "sword")]
    films = []
    for definition in (dataclasses.replace(dressed, attachments=parts), dressed):
        regalia.render(regalia.load(definition), "film.webp", clip="Sit", view=(115, 18), size=_SIDE, fps=_FPS)
        films.append(_frames(Path("film.webp")))
    write_animation(PICTURES / "sit.gif", (np.hstack(pair) for pair in zip(*films, strict=True)), _FPS)


def _frames(path: Path) -> list[Any]:
    """A file holds frames that are alike as one, with a longer time."""
    frames = []
    with Image.open(path) as film:
        for frame in ImageSequence.Iterator(film):
            frames += [np.asarray(frame.convert("RGB"))] * round(frame.info["duration"] * _FPS / 1000)
    return frames


def _run_commands(text: str) -> None:
    for command in re.findall(r"^#? *regalia ((?:render|convert) .*)", text, re.MULTILINE):
        if run(shlex.split(command)):
            raise SystemExit(f"This failed: regalia {command}")


def examples() -> None:
    for example in DOCS.parent.glob("examples/**/*.toml"):
        with contextlib.chdir(example.parent):
            _run_commands(example.read_text("utf-8"))
    page = (DOCS / "cuboids.md").read_text("utf-8")
    for name, text in re.findall(r"```toml\n# (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(text, "utf-8")
    _run_commands(page)
    for name in re.findall(r"\]\(pictures/(.*)\)", page):
        shutil.copy(name, PICTURES)


@contextlib.contextmanager
def _page(address: str, width: int, height: int) -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(120_000)
        page.goto(address)
        yield page


def live() -> None:
    """The exported page, in which the knight runs, turns about and stops."""
    regalia.export(regalia.load(EXAMPLE / "knight.toml"), "game", target="three")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="game")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with _page(f"http://127.0.0.1:{server.server_port}/", _SIDE, _SIDE) as page:
            page.evaluate("""async () => {
                window.game = await import("./page.js");
                game.renderer.setAnimationLoop(null);
                game.camera.position.multiplyScalar(0.78);
                document.querySelector("form").style.display = "none";
            }""")
            frames = []
            for key, seconds in (("KeyD", 1.1), ("KeyA", 1.2), ("Shift", 1.2)):
                page.keyboard.down(key)
                for _ in range(round(seconds * _FPS)):
                    page.evaluate(f"game.advance({1 / _FPS}), game.draw()")
                    frames.append(np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB")))
                page.keyboard.up(key)
        server.shutdown()
    write_animation(PICTURES / "live.gif", iter(frames), _FPS)


def editor() -> None:
    server = Server(Session(Path(shutil.copytree(EXAMPLE, "knight"), "knight.toml")))
    threading.Thread(target=server.run, daemon=True).start()
    with _page(server.address, 1360, 880) as page:
        page.get_by_text("cape_rows", exact=True).click()
        page.evaluate("import('./store.js').then((m) => m.update({ clip: 'Run', playing: false, time: 0.2 }))")
        page.get_by_role("button", name="Links").click()
        page.wait_for_timeout(5000)
        page.mouse.move(640, 120)
        page.mouse.down()
        page.mouse.move(500, 120, steps=4)
        page.mouse.up()
        page.wait_for_timeout(5000)
        page.screenshot(path=PICTURES / "editor.png")
    server.stop()


if __name__ == "__main__":
    for draw in (sit, examples, live, editor):
        if draw.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                draw()
