"""Batches that cannot go on: Ctrl-C, a worker with other code, and a scheduler that dies."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import regalia
from regalia.cli import main

import judges
import rigs
from batches import running, wait_for
from processes import posix

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
#: Python runs this as it starts. It holds a worker up: as it starts, or in its job and deaf to signals, as in a kernel.
STALL = """
import os, signal, sys, time

def stall(*_):
    open(f"stalled-{os.getpid()}", "w").close()
    time.sleep(600)

def stall_on_reading(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".toml"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        stall()

if "--multiprocessing-fork" in sys.orig_argv:
    stall() if os.environ["STALL"] == "starting" else sys.addaudithook(stall_on_reading)
"""


def first_on_path(folder, **more):
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(folder).absolute()), os.environ["PYTHONPATH"]]),
        **more,
    }


def is_alive(process):
    with contextlib.suppress(ProcessLookupError):
        os.kill(process, 0)
        return True
    return False


@posix
@pytest.mark.parametrize("moment", ["starting", "working"])
def test_ctrl_c_ends_every_worker_with_no_traceback(moment):
    Path("sitecustomize.py").write_text(STALL)
    sources = [rigs.cuboids(f"{name}.toml", [rigs.part("root")]) for name in "ab"]
    options = {"env": first_on_path(".", STALL=moment), "stderr": subprocess.PIPE, "start_new_session": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    with running("regalia", "batch", *sources, "-o", "out", "--jobs", "2", **options) as run:
        try:
            wait_for(lambda: len(list(Path().glob("stalled-*"))) == 2)
            workers = [int(path.name.partition("-")[2]) for path in Path().glob("stalled-*")]
            # A terminal tells the workers too. They go first here, so that one which answers has the time to.
            for worker in workers:
                os.kill(worker, signal.SIGINT)
            with pytest.raises(subprocess.TimeoutExpired):
                run.wait(0.3)
            run.send_signal(signal.SIGINT)
            assert (run.communicate(timeout=60)[1], run.returncode) == (b"", 130)
            assert not any(map(is_alive, workers))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


@pytest.fixture
def cluster():
    """A scheduler's process and its address, and a client of it."""
    distributed = judges.extra("distributed")
    rigs.cuboids("hero.toml", [rigs.part("root")])
    file = Path("scheduler.json")
    with running("dask", "scheduler", *LOCAL, "--port", "0", "--scheduler-file", file) as scheduler:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            yield scheduler, address, client


def has_jobs(client):
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


@pytest.mark.parametrize("change", ["edited", "first release"])
def test_a_worker_with_other_code_is_refused_by_name_early_or_late(cluster, capsys, change):
    _, address, client = cluster
    shutil.copytree(Path(regalia.__file__).parent, "other/regalia", ignore=shutil.ignore_patterns("page", "files"))
    if change == "edited":
        with Path("other/regalia/errors.py").open("a") as file:
            file.write("MAX_JOINTS = 7\n")
    else:
        shutil.rmtree("other/regalia/batch")
    command = ["batch", "hero.toml", "-o", "out", "--scheduler", address]
    worker = ["dask", "worker", address, *LOCAL, "--no-nanny", "--nthreads", "1", "--name", "attic"]
    with running("regalia", *command, stderr=subprocess.PIPE, text=True) as early:
        wait_for(lambda: has_jobs(client))
        with running(*worker, env=first_on_path("other")):
            results = [(early.communicate(timeout=120)[1], early.returncode)]
            status = main(command)
            results.append((capsys.readouterr().err, status))
    for messages, status in results:
        assert status == 2
        assert "the Dask worker 'attic' at tcp://127.0.0.1" in messages.splitlines()[-1]
        assert "Traceback" not in messages
    assert not Path("out/hero.glb").exists()


def test_a_scheduler_that_dies_gives_one_message(cluster):
    scheduler, address, client = cluster
    command = ["batch", "hero.toml", "-o", "out", "--scheduler", address]
    with running("regalia", *command, stderr=subprocess.PIPE, text=True) as run:
        wait_for(lambda: has_jobs(client))
        client.close()
        scheduler.kill()
        waiting, message = run.communicate(timeout=120)[1].split("\n", 1)
    assert (run.returncode, "no workers yet" in waiting, message.count("\n")) == (2, True, 1), message
    assert f"the Dask scheduler at {address!r} has stopped or cannot be reached" in message
