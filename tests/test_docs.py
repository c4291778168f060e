"""The manual's commands and code run, its links lead somewhere, and what is made from the code is current."""

import dataclasses
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import PIL.Image
import pytest

import regalia
from regalia.cli import main
from regalia.cli.commands import app
from regalia.definition.schema import definition_schema

import judges
import rigs
import samples

DOCS = judges.ROOT / "docs"
README = judges.ROOT / "README.md"
PAGES = [README, judges.ROOT / "examples" / "README.md", *sorted(DOCS.glob("*.md"))]

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def follow(page):
    """Do as a page says, in the working folder. Returns how many commands and programs that was."""
    names, done = {}, 0
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
            done += 1
        elif language == "toml" and (named := re.match(r"# (\S+\.toml)\n", text)):
            Path(named[1]).write_text(text, "utf-8")
        elif language == "toml":
            jsonschema.validate({"base": "a.glb", **tomllib.loads(text)}, definition_schema())
        for line in re.findall(r"^regalia (.*)", text, re.MULTILINE) if language == "sh" else ():
            arguments = shlex.split(line, comments=True)
            if arguments[0] == "edit" or "--scheduler" in arguments:  # These need servers, and have their own tests.
                app.parse_args(arguments, exit_on_error=False)
            else:
                assert main(arguments) == 0, line
            done += 1
    return done


@pytest.mark.parametrize(
    "name", ["definition", "motion", "commands", "library", "geometry", "cuboids", "editor", "batch", "shipping"]
)
def test_a_page_works_in_the_folder_of_the_demo(name):
    shutil.copytree(rigs.EXAMPLE, ".", dirs_exist_ok=True)
    assert follow(DOCS / f"{name}.md")


def test_the_page_of_fbx_works():
    body = regalia.read(rigs.EXAMPLE / "body.toml")
    regalia.write(dataclasses.replace(body, clips=()), "hero.fbx")
    regalia.write(dataclasses.replace(body, clips=body.clips[1:2]), "Dance.fbx")
    assert follow(DOCS / "fbx.md")


def test_the_page_of_formats_works():
    judges.extra("manifold3d")
    files = {
        "avatar.vrm": samples.vrm1,
        "jet.p3d": samples.p3d,
        "missile.p3d": lambda: ["mod/pod.p3d"],
        "props.upk": samples.upk,
        "level.t3d": samples.t3d,
        "mob.bbmodel": samples.bbmodel,
        "pig.geo.json": samples.bedrock,
        "dance.vrma": samples.vrm1,
        "hero.cdf": samples.cdf,
    }
    for name, sample in files.items():
        shutil.copy(sample()[0], name)
    for folder in Path("game").iterdir():
        shutil.copytree(folder, folder.name)
    assert follow(DOCS / "formats.md") == 9


def download():
    judges.copy_with_clips("gltf/kaykit/Knight.glb", "Knight.glb", "Idle", "Running_A", "Lie_Down", "Lie_Idle")
    for name in ("props/axe_1handed.gltf", "props/axe_1handed.bin", "props/barbarian_texture.png"):
        shutil.copy(judges.corpus("gltf/kaykit") / name, ".")
    shutil.copy(judges.corpus("vrm/idle_loop.vrma"), "dance.vrma")


def test_the_readme_works():
    download()
    assert follow(README) == 4


def test_the_tutorial_ends_with_a_knight_on_a_page(browser):
    download()
    shutil.copy(judges.corpus("gltf/quaternius/modular_women/Formal.glb"), ".")
    assert follow(DOCS / "tutorial.md") == 12
    (script,) = (text for language, text in blocks(DOCS / "tutorial.md") if language == "js")
    imports = '{"imports": {"three": "./three/build/three.module.js", "three/addons/": "./three/examples/jsm/"}}'
    Path("index.html").write_text(f'<script type="importmap">{imports}</script><script type="module">{script}</script>')
    judges.need(judges.has_node(), "the packages that .ci/judges installs")

    def answer(route):
        name = route.request.url.removeprefix("http://localhost/")
        route.fulfill(path=judges.NODE / "node_modules" / name if name.startswith("three/") else name)

    with browser.new_context(viewport={"width": 200, "height": 200}) as context:
        page = context.new_page()
        page.route("http://localhost/**", answer)
        page.goto("http://localhost/index.html")
        page.locator("canvas").screenshot(path="page.png", timeout=120_000)
    assert 0.05 < (np.array(PIL.Image.open("page.png").convert("L")) > 20).mean() < 0.5


def test_the_crowd_example_writes_vertices_and_their_motion():
    script = judges.ROOT / "examples" / "crowd.py"
    subprocess.run([sys.executable, script, rigs.EXAMPLE / "knight.toml", "crowd.npz"], check=True)
    with np.load("crowd.npz") as saved:
        vertices, motion = saved["vertices"], saved["motion"]
        assert vertices.shape == (30, 16, saved["triangles"].max() + 1, 3)
    assert 0.01 < np.abs(motion).max() < 1
    np.testing.assert_allclose(motion[1:], np.diff(vertices, axis=0), atol=1e-5)


def test_what_is_made_from_the_code_is_current():
    made = runpy.run_path(DOCS / "make.py")["texts"]()
    assert [path.name for path, text in made.items() if path.read_text("utf-8") != text] == [], "run docs/make.py"


def test_every_flag_and_method_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    commands = [name for name in app if not name.startswith("-")]
    flags = {flag for name in commands for each in app[name].assemble_argument_collection() for flag in each.names}
    methods = {name for name in vars(regalia.Instance) if not name.startswith("_")}
    assert len(flags) > 30
    assert sorted(flag for flag in flags if re.match(r"--(?!empty-|no-(?!browser))", flag) and flag not in manual) == []
    assert sorted(name for name in methods if not re.search(rf"[`.]{name}\b", manual)) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r'(?:\]\(|src=")([^)"#]*)#?([^)"]*)', page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.is_file()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
