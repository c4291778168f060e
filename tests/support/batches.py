"""Batches whose jobs run in the test's own process, which saves starting Python for each."""

import contextlib
import io
import json
import subprocess
import sys
import time
from unittest import mock

import pytest

from regalia.batch import jobs, workers
from regalia.cli import main


def batch(*arguments):
    """The entries of the report, by the names of their outputs."""

    def here(due, count):
        return ((number, jobs.do(job)) for number, job in due.items())

    with mock.patch.object(workers, "on_processes", here), contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(["batch", *map(str, arguments), "-o", "out", "--json"]) in (0, 1)
    return {job["name"]: job for job in json.loads(out.getvalue())["jobs"]}


@contextlib.contextmanager
def running(*arguments, **options):
    """A module of Python's, in a process that ends with the block."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    with subprocess.Popen([sys.executable, "-m", *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")
