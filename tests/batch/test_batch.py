"""Many bakes: the matrix, resuming, failures, and a cluster."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import PIL.Image
import pytest

import regalia
from regalia.batch import Settings, plan
from regalia.batch.workers import on_processes
from regalia.cli import main

import judges
import rigs
from batches import running, wait_for
from editors import example
from reference import Gltf

MOVE = rigs.clip(offset={"root": [[0, 0, 0, 0], [1, 1, 0, 0]]})


@pytest.fixture
def batch(capsys):
    def run(*arguments):
        status, (out, err) = main(["batch", *arguments, "--json"]), capsys.readouterr()
        return status, {job["name"]: job for job in json.loads(out)["jobs"]} if out else err

    Path("in").mkdir()
    rigs.cuboids("in/base.toml", [rigs.part("root"), *rigs.links("c", 3, "root")], [MOVE])
    for name, angle in (("a", 20), ("b", 60)):
        rigs.define("base.toml", rigs.chain("c0", angle=angle), path=f"in/{name}.def.toml")
    return run


def statuses(jobs):
    return [job["status"] for job in jobs.values()]


def test_a_batch_gives_the_bytes_of_single_bakes_and_skips_what_is_unchanged(batch):
    def again(*more):
        return statuses(batch("in/*.def.toml", "-o", "out", "--jobs", "1", *more)[1])

    assert again() == ["baked", "baked"]
    rigs.baked(regalia.load("in/b.def.toml"))
    assert Path("out/b.def.glb").read_bytes() == Path("baked.glb").read_bytes()
    assert json.loads(Path("out/regalia-batch.json").read_text())["baked"] == 2
    os.utime("in/base.toml")
    assert again() == ["skipped", "skipped"]
    Path("out/a.def.glb").write_bytes(b"cut")
    assert again() == ["baked", "skipped"]
    rigs.define("base.toml", rigs.chain("c0", angle=61), path="in/b.def.toml")
    assert again() == ["skipped", "baked"]
    assert again("--fps", "10") == again("--fps", "10", "--force") == ["baked", "baked"]


def test_a_texture_that_turns_up_makes_its_bake_due(batch):
    raw = rigs.Raw()
    raw.add("images", uri="skin.png")
    raw.add("textures", source=0)
    raw.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": 0}})
    raw.add("nodes", mesh=raw.mesh(material=0))
    raw.save("in/raw.gltf")
    runs = [batch("in/raw.gltf", "-o", "out")[1]["raw.glb"] for _ in range(2)]
    assert batch("in/raw.gltf", "-o", "strict", "--strict")[0] == 1
    PIL.Image.new("RGB", (2, 2)).save("in/skin.png")
    runs.append(batch("in/raw.gltf", "-o", "out")[1]["raw.glb"])
    assert [(run["status"], len(run["warnings"])) for run in runs] == [("baked", 1), ("skipped", 1), ("baked", 0)]
    assert not Path("strict/raw.glb").exists()


def test_a_matrix_bakes_every_combination(batch):
    example()
    rigs.cuboids("club.toml", [rigs.part("club")])
    parts = ["--part", "sword=assets/sword.toml", "--part", "sword=club.toml", "--part", "sword="]
    status, jobs = batch("assets/knight.toml", *parts, "--part", "base=assets/body.toml", "--clip", "Run", "-o", "out")
    assert (status, list(jobs)) == (0, [f"knight-{name}-body.glb" for name in ("sword", "club", "none")])
    sword, club, none = (Gltf(job["output"]) for job in jobs.values())
    assert len(sword.vertices()) > len(club.vertices()) == len(none.vertices()) + 24
    shutil.copy("assets/body.toml", "in/body.toml")
    status, jobs = batch("*/body.toml", "--part", "cape=assets/cape.toml", "--part", "cape=", "-o", "worn")
    assert list(jobs) == [f"{folder}/body-{cape}.glb" for folder in ("assets", "in") for cape in ("cape", "none")]
    assert ["cape_x00_y01" in Gltf(job["output"]).names for job in jobs.values()] == [True, False] * 2


def test_a_job_that_fails_or_fails_its_check_stops_no_other(batch):
    rigs.define("nowhere.glb", path="in/c.def.toml")
    rigs.define("base.toml", rigs.chain("c0", radius=0.01), rigs.lozenge("root", radius=0.2), path="in/d.def.toml")
    for first in (["baked", "baked"], ["skipped", "skipped"]):
        status, jobs = batch("in/*.def.toml", "-o", "out", "--check", "--max-pinned", "1", "--max-area", "1")
        assert (status, statuses(jobs)) == (1, [*first, "failed", "failed"])
        assert "there is no file" in jobs["c.def.glb"]["errors"][0]
        assert "inside the lozenge" in jobs["d.def.glb"]["errors"][0]
        assert (jobs["a.def.glb"]["check"]["passed"], Path("out/d.def.glb").exists()) == (True, True)


class Fatal:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (9,)


def test_a_job_that_kills_its_worker_stops_no_other(batch):
    loading = {
        "clips": (),
        "roots": (),
        "bind": {},
        "values": {},
        "meshes": (),
        "texture_size": None,
        "raw_brushes": False,
        "solver": None,
    }
    settings = Settings(
        loading, {"fps": 30, "settle": 1}, {"lods": [], "lod_nodes": False, "tangents": False}, None, False
    )
    jobs = plan(["in/*.toml"], (), Path("out"), settings)
    jobs[1].parts["bomb"] = Fatal()
    outcomes = dict(on_processes(dict(enumerate(jobs)), 1))
    assert [outcomes[number].status for number in range(3)] == ["baked", "failed", "baked"]
    assert "died with status 9" in outcomes[1].errors[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("in/none*.toml -o out", "no file matches"),
        ("in/bse.toml -o out", "Did you mean 'base.toml'"),
        ("in -o out", "is a folder"),
        ("in/base.toml -o in/base.toml", "is a file"),
        ("in/x.glb -o in", "is one of the inputs"),
        ("in/base.toml -o out --part hair", "takes NAME=FILE"),
        ("in/base.toml -o out --jobs 0", "from 1 to"),
        ("in/base.toml -o out --fps 0", "`fps` must be"),
        ("in/base.toml -o out --max-seam 1", "only with --check"),
        ("in/base.toml -o out --format obj", "Choose from 'glb', 'gltf', 'vrm', 'fbx'"),
        ("-o out", "name the files"),
    ],
)
def test_bad_usage_is_refused_before_any_job(batch, arguments, words):
    Path("in/x.glb").write_bytes(b"mine")
    status, message = batch(*arguments.split())
    assert (status, words in message, Path("out").exists()) == (2, True, False)


def knights(count):
    example()
    for number in range(count):
        text = Path("assets/knight.toml").read_text().replace("angle = 70", f"angle = {50 + number}")
        Path(f"assets/k{number:02}.toml").write_text(text.replace('solver = "mesh"', 'solver = "rods"'))
    return "assets/k[0-9]*.toml"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("k*.glb")}


def test_a_batch_that_is_killed_resumes(batch):
    pattern = knights(8)
    with running("regalia", "batch", pattern, "-o", "out", "--jobs", "1"):
        wait_for(lambda: len(list(Path("out/.regalia").glob("k*"))) >= 2)
    results = statuses(batch(pattern, "-o", "out")[1])
    assert (results[:2], results[-1], len(contents("out"))) == (["skipped"] * 2, "baked", 8)


def test_a_cluster_that_loses_a_worker_gives_the_bytes_of_a_local_run(batch):
    distributed, pattern = judges.extra("distributed"), knights(8)
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(running("dask", "scheduler", *quiet, "--port", "0", "--scheduler-file", "scheduler.json"))
        wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        workers = [
            stack.enter_context(
                running("dask", "worker", address, *quiet, "--no-nanny", "--nthreads", "1", "--name", name)
            )
            for name in "ab"
        ]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        run = stack.enter_context(running("regalia", "batch", pattern, "-o", "far", "--scheduler", address))
        wait_for(lambda: len(contents("far")) >= 1)
        assert all(client.processing().values())
        workers[0].kill()
        assert len(contents("far")) < 8
        assert run.wait(120) == 0
    assert batch(pattern, "-o", "near")[0] == 0
    assert len(set(contents("near").values())) == 8
    assert contents("far") == contents("near")


def test_a_part_that_is_swapped_or_left_out_takes_its_simulation_along(batch):
    for name, tag, count in (("long", "braid", 3), ("longer", "braid", 5), ("short", "tuft", 1)):
        rigs.cuboids(f"in/{name}.toml", [rigs.part("root"), *rigs.links(tag, count, "root")])
    rigs.define("base.toml", rigs.skin("long.toml", "hair"), rigs.chain("braid0", "braids"), path="in/hero.toml")
    parts = [word for part in ("in/longer.toml", "in/short.toml", "") for word in ("--part", f"hair={part}")]
    status, jobs = batch("in/hero.toml", "-o", "out", "--jobs", "1", *parts)
    assert (status, ["left out 'braids'" in str(job["warnings"]) for job in jobs.values()]) == (0, [False, True, True])
