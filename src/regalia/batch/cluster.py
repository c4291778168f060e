"""Jobs on a Dask cluster."""

import contextlib
import importlib.metadata
import logging
import pickle
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

from regalia.batch.jobs import Job, Outcome, do
from regalia.batch.version import version
from regalia.batch.workers import DIED
from regalia.errors import RegaliaError, warn
from regalia.formats.extras import load_extra

#: The seconds for which a scheduler that does not answer is tried.
_PATIENCE = 10


def on_cluster(jobs: Mapping[int, Job], address: str) -> Generator[tuple[int, Outcome], None, None]:
    """Yields every job's number with its outcome, as they finish.

    The scheduler gives the jobs of a lost worker to another, and gives up on one that ends several.
    """
    distributed = load_extra("distributed", "cluster", None, "--scheduler runs on Dask")
    with _without_dasks_log():
        try:
            client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise RegaliaError(
                f"no Dask scheduler answers at {address!r}: {error}. Start one with `dask scheduler`."
            ) from None
        with client:
            try:
                yield from _outcomes(distributed, client, jobs, address)
            except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
                # Dask reports a lost scheduler as the cancelling of every job.
                is_lost = client.status != "running" or "lost" in str(getattr(error, "reason", "lost"))
                cause = "has stopped or cannot be reached" if is_lost else "cancelled its jobs"
                raise RegaliaError(
                    f"the batch stopped, as the Dask scheduler at {address!r} {cause}. "
                    "Once it is running, the same command carries on from the jobs that are done."
                ) from None


def _outcomes(distributed: Any, client: Any, jobs: Mapping[int, Job], address: str) -> Iterator[tuple[int, Outcome]]:
    _check_workers(client)
    if not client.nthreads():
        warn(f"the cluster has no workers yet, so the jobs wait. Add one with `dask worker {address}`.")
    futures = client.map(pickle.loads, [pickle.dumps(_Sealed(job)) for job in jobs.values()], pure=False)
    numbers = dict(zip(futures, jobs, strict=True))
    for future in distributed.as_completed(numbers, loop=client.loop):
        try:
            outcome = future.result()
        except CancelledError:
            raise
        except distributed.KilledWorker:
            outcome = Outcome("failed", errors=[DIED.format(" each time that it was tried")])
        except Exception as error:
            _check_workers(client)  # One that joined late may be the cause.
            outcome = Outcome("failed", errors=[f"the cluster could not run it: {error!r}."])
        yield numbers[future], outcome


class _Sealed:
    """A job that is done by unpickling it, so that Dask itself handles only bytes.

    A worker that cannot import what a task names shuts down, and the task waits for ever. This way the task fails.
    """

    def __init__(self, job: Job) -> None:
        self._job = job

    def __reduce__(self) -> tuple[Any, ...]:
        return _do_if_alike, (self._job, version())


def _do_if_alike(job: Job, expected: str) -> Outcome:
    """A worker can join after the others have been checked."""
    if version() != expected:
        raise RegaliaError(f"its worker has Regalia {version()}, not {expected}")
    return do(job)


def _check_workers(client: Any) -> None:
    """Refuse workers with other code, whose outputs would differ from the rest with no sign."""
    answers = client.run(version, on_error="return")
    # A worker that cannot be reached is on its way out, and gets no job.
    others = {at: answer for at, answer in answers.items() if answer != version() and not isinstance(answer, OSError)}
    if not others:
        return
    # The first release has no `version` to call, but any Python can tell what is installed.
    releases = client.run(importlib.metadata.version, "regalia", workers=list(others), on_error="return")
    workers = client.scheduler_info(n_workers=-1)["workers"]
    described = []
    for at, answer in sorted(others.items()):
        found = next((f"Regalia {each}" for each in (answer, releases.get(at)) if isinstance(each, str)), "no Regalia")
        name = workers.get(at, {}).get("name", at)
        described.append(f"{at if name == at else f'{name!r} at {at}'} has {found}")
    more = f", and {len(described) - 4} more differ too" if len(described) > 4 else ""
    raise RegaliaError(
        f"this is Regalia {version()}, but the Dask worker {', '.join(described[:4])}{more}. "
        "Install this copy of Regalia there, and start the worker again."
    )


@contextlib.contextmanager
def _without_dasks_log() -> Iterator[None]:
    """Dask logs a traceback for each connection that breaks. What matters of that is said in one message."""
    levels = {log: log.level for log in map(logging.getLogger, ("distributed", "distributed.client"))}
    for log in levels:
        log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
