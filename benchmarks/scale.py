"""How Regalia's costs grow, and how long a user waits. These have targets of their own, and no peer.

    python benchmarks/scale.py [--json] [--only KEY]

`commands`, `solvers`, `editor` and `render` read real characters from the corpus in ../shared/corpus.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import runner
import swinging_rig as rig
from harness import HERE, best_of, require

import regalia
from regalia.editor import Session
from regalia.editor.stage import Stage
from regalia.model import Geometry, Level, Model, Node, Segment, Skin
from regalia.model.meshes import tidy_influences
from regalia.runtime.character import rig_of

CORPUS = HERE.parent.parent / "shared" / "corpus"
KNIGHT = CORPUS / "gltf/kaykit/Knight.glb"

#: What is measured, its value and its target.
Figure = tuple[str, float, str]


def crowd(folder: Path) -> Iterator[Figure]:
    character = rig.load(folder, 601)

    def cost(count: int, threads: int) -> float:
        many = character.spawn(count, threads=threads)
        many.play("Move", time=np.linspace(0, 4, count), settle=1)
        return best_of(lambda: [many.step(1 / rig.RATE) for _ in range(30)]) / 30 / count

    def first_frame(phases: int) -> None:
        many = character.spawn(10_000)
        many.play("Move", time=np.arange(10_000) % phases * 4 / phases)
        many.step(1 / rig.RATE)

    few, one, two = cost(100, 1), cost(1000, 1), cost(1000, 2)
    yield "µs an instance, of 1,000", one * 1e6, ""
    yield "cost an instance, 1,000 over 100", one / few, "at most 1.2"
    yield "two threads over one", one / two, "at least 1.7"
    for phases in (1, 120):
        seconds = best_of(lambda phases=phases: first_frame(phases), 2)
        yield f"seconds to the first frame of 10,000, at {phases} of the clip's times", seconds, "a few"
    yield "kB of state an instance", _peak(lambda: character.spawn(1000)) / 1000 / 1000, "under 100"


def _peak(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _character(folder: Path, joints: int, vertices: int, frames: int) -> regalia.Definition:
    """A moving root that wears a skin whose chains, of ten joints each, swing against a lozenge."""
    random, keys = np.random.default_rng(1), rig.root_keys(frames)[:, :4].tolist()
    base = f'[[component]]\nname = "body"\n[[clip]]\nname = "Move"\ninterpolation = "linear"\noffset.body = {keys}'
    (folder / "base.toml").write_text(base)
    regalia.write(regalia.read(folder / "base.toml"), folder / "base.glb")
    nodes = [Node("body")]
    for number in range(joints):
        angle = 2 * np.pi * number / joints
        offset = (0.0, -0.05, 0.0) if number % 10 else (0.25 * np.sin(angle), 0.2, 0.25 * np.cos(angle))
        nodes.append(Node(f"link{number // 10}_{number % 10}", number if number % 10 else 0, offset))
    influences = tidy_influences(random.integers(0, joints + 1, (vertices, 4)), random.uniform(0.1, 1, (vertices, 4)))
    points = {name: random.uniform(-1, 1, (vertices, 3)).astype(np.float32) for name in ("POSITION", "NORMAL")}
    triangles = np.arange(vertices - vertices % 3, dtype=np.uint32).reshape(-1, 3)
    geometry = Geometry("mesh", (Level((Segment(points, triangles, *influences),)),))
    skin = Skin(tuple(range(joints + 1)), np.linalg.inv(Model(tuple(nodes)).rest_world))
    regalia.write(Model((*nodes, Node("mesh", geometry=geometry, skin=skin))), folder / "part.glb")
    attachments = [
        regalia.SkinAttachment(name="part", model=folder / "part.glb"),
        regalia.LozengeAttachment(name="ball", joint="body", radius=0.22),
        regalia.ChainAttachment(name="chains", joint="link*_0"),
    ]
    return regalia.Definition(base=folder / "base.glb", loop={"Move": False}, attachments=attachments)


def _costs(folder: Path, sizes: dict[str, int]) -> dict[str, tuple[float, int]]:
    definition = _character(folder, **sizes)
    character = regalia.load(definition)
    hero = character.spawn()

    def play() -> None:
        hero.play("Move", settle=0)
        for _ in range(sizes["frames"]):
            hero.step(1 / 60)
        hero.vertices()

    def bake() -> None:
        anew = regalia.Character(rig_of(character))  # With nothing worked out yet.
        regalia.write(regalia.bake(anew, fps=60), folder / "baked.glb")

    works = {"assembly": lambda: regalia.load(definition), "baking": bake, "playing": play}
    return {name: (best_of(work, 5), _peak(work)) for name, work in works.items()}


def growth(folder: Path) -> Iterator[Figure]:
    sizes = {"joints": 300, "vertices": 50_000, "frames": 300}
    small = _costs(folder, sizes)
    for grown in sizes:
        large = _costs(folder, sizes | {grown: 10 * sizes[grown]})
        for number, what in enumerate(("time", "memory")):
            ratios = {name: large[name][number] / small[name][number] for name in small}
            worst = max(ratios, key=ratios.__getitem__)
            yield f"{what} for ten times the {grown}; most in {worst}", ratios[worst], "at most 12"


def _cape_costs(folder: Path, size: tuple[int, int]) -> tuple[float, int]:
    definition, times = runner.define(folder, size), []
    for _ in range(4):  # The first may compile.
        character = regalia.load(definition)  # Loaded anew, so that no run finds work done by the one before.
        start = time.perf_counter()
        regalia.bake(character, fps=runner.FPS, loop=False)
        times.append(time.perf_counter() - start)
    character = regalia.load(definition)
    return min(times), _peak(lambda: regalia.bake(character, fps=runner.FPS, loop=False))


def drawn(folder: Path) -> Iterator[Figure]:
    """The mesh solver's bake of the `cloth` workload, with a cape of 10,000 vertices in place of 1,000."""
    plain, dense = _cape_costs(folder, runner.CAPE), _cape_costs(folder, (125, 80))
    for what, small, large in zip(("time", "memory"), plain, dense, strict=True):
        yield f"{what} for ten times a cape's drawn vertices", large / small, "at most 10"


def _run(*arguments: object, **environment: str) -> None:
    """As on a user's machine, where Python keeps its bytecode."""
    usual = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, env=usual | environment)


def commands(folder: Path) -> Iterator[Figure]:
    regalia.write(regalia.init(KNIGHT).definition, folder / "knight.toml")
    bake = "-m", "regalia", "bake", folder / "knight.toml", "-o", folder / "knight.glb"
    for what, ours, module, target in (
        ("--help", ("-m", "regalia", "--help"), "numpy", 2),
        ("a warm bake of the Knight with the rods", (*bake, "--solver", "rods"), "numba", 4),
    ):
        seconds = best_of(lambda ours=ours: _run(*ours))
        yield f"seconds for {what}", seconds, ""
        yield (
            f"that over importing {module}",
            seconds / best_of(lambda m=module: _run("-c", f"import {m}")),
            f"at most {target}",
        )
    for what, arguments in (("bake", bake), ("demo", ("-m", "regalia", "demo", folder / "demo"))):
        start = time.perf_counter()
        _run(*arguments, REGALIA_CACHE=str(folder / f"cache-{what}"))
        yield f"seconds for a first {what}", time.perf_counter() - start, ""


def solvers(folder: Path) -> Iterator[Figure]:
    """Whole warm commands, on the definition that `init` writes."""
    regalia.write(regalia.init(KNIGHT).definition, folder / "knight.toml")
    bake, seconds = ("-m", "regalia", "bake", folder / "knight.toml", "-o", folder / "knight.glb"), {}
    for solver in ("rods", "mesh"):
        seconds[solver] = best_of(lambda solver=solver: _run(*bake, "--solver", solver), 3)
        yield f"seconds for the Knight's 76 clips with --solver {solver}", seconds[solver], ""
    yield "the mesh solver over the rods", seconds["mesh"] / seconds["rods"], "at most 10"


def editor(folder: Path) -> Iterator[Figure]:
    """From a changed value to the bytes of the next pose, with the JSON of the answer, on the largest tutorial."""
    source = next((CORPUS / "cry/gamesdk").glob("**/GridOfJoints_07*.cdf"))
    session, stage = Session(source, clips=[CORPUS / "gltf/viverse/run.glb"]), Stage()
    listed, clip = session.history.document["attachment"], session.scene.character.clips[0]
    row, lozenge, socket = (
        next(n for n, each in enumerate(listed) if key in each) for key in ("stretch", "radius", "redirect")
    )
    for what, keys, playing in (
        ("a row's stiffness", [row, "pendulum", "stiffness"], True),
        ("a lozenge's radius", [lozenge, "radius"], True),
        ("a socket's position", [socket, "position"], True),
        ("a row's stiffness while paused", [row, "pendulum", "stiffness"], False),
    ):
        times = []
        for number in range(22):
            value, start = 0.08 + number / 1000, time.perf_counter()
            value = [value, 0, 0] if keys[-1] == "position" else value
            json.dumps(session.do({"do": "set", "keys": ["attachment", *keys], "value": value}))
            stage.frame(session.scene, {"clip": clip, "playing": playing, "seconds": 1 / 60}, {})
            times.append(time.perf_counter() - start)
            require(session.problem is None, str(session.problem))
        yield f"ms from {what} to the pose", statistics.median(times[2:]) * 1e3, "under 50" * playing


def render(folder: Path) -> Iterator[Figure]:
    knight = regalia.load(KNIGHT)
    yield "ms for a 512-pixel still of the Knight", 1e3 * best_of(lambda: regalia.render(knight, folder / "a.png")), ""


BENCHMARKS = {function.__name__: function for function in (crowd, growth, drawn, commands, solvers, editor, render)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--only", choices=BENCHMARKS, action="append", help="run this benchmark alone")
    options, results = parser.parse_args(), {}
    warnings.simplefilter("ignore", regalia.RegaliaWarning)
    for key in options.only or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            for what, value, target in BENCHMARKS[key](Path(folder)):
                results.setdefault(key, {})[what] = value
                print(
                    f"{key:9} {value:8.2f}  {what}{f' ({target})' * bool(target)}",
                    file=sys.stderr if options.json else sys.stdout,
                )
    if options.json:
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
