"""Timing, and running a peer in an environment of its own."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / ".tools"
RUNS = 7


def best_of(work: Callable[[], object], runs: int = RUNS) -> float:
    """The seconds that the quickest of some runs takes, after one to warm up."""
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keeps this thread, and the threads and processes that it starts, on one processor, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        print("This system cannot keep a process to one core, so either side may use more.", file=sys.stderr)
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def require(agrees: bool, what: str) -> None:
    if not agrees:
        raise SystemExit(f"The results disagree, so their times cannot be compared: {what}")


def _result(command: list[str | Path]) -> Any:
    one_thread = {"PXR_WORK_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | one_thread)
    return json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))


def python_peer(name: str, packages: list[str], script: str, *arguments: Path | str) -> Any:
    """What a script of `peers/` prints as JSON, run with these packages installed."""
    folder = TOOLS / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *packages], stdout=sys.stderr, check=True
    )
    return _result([python, HERE / "peers" / script, *arguments])


def node_peer(name: str, packages: list[str], script: str, *arguments: Path) -> Any:
    """The same for Node. The script is copied beside its packages, where its imports find them."""
    folder, npm = TOOLS / name, shutil.which("npm")
    if npm is None:
        raise SystemExit("This benchmark's peer needs Node.js and npm.")
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([npm, "install", "--silent", "--prefix", folder, *packages], stdout=sys.stderr, check=True)
    return _result(["node", shutil.copy(HERE / "peers" / script, folder), *arguments])
