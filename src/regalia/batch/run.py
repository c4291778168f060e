"""Running a batch, and its report."""

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Any

from regalia.batch import cluster, stamps, workers
from regalia.batch.jobs import Job, Outcome, earlier_outcome
from regalia.errors import RegaliaError, shown
from regalia.formats.files import write_bytes
from regalia.offline.progress import Progress
from regalia.runtime.processors import cores

REPORT = "regalia-batch.json"


def run_batch(
    jobs: list[Job],
    folder: Path,
    *,
    force: bool = False,
    processes: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Do the jobs that are not up to date, or all with `force`. The report is left in the folder too."""
    if processes is not None and (scheduler or not 1 <= processes <= 1024):
        raise RegaliaError("--jobs must be from 1 to 1,024, and is not for --scheduler, whose workers decide that.")
    present = stamps.Present()
    outcomes = {n: kept for n, job in enumerate(jobs) if not force and (kept := earlier_outcome(job, present))}
    due = {number: job for number, job in enumerate(jobs) if number not in outcomes}
    with contextlib.suppress(OSError):
        (folder / REPORT).unlink()  # If this run is cut short, the report of the last must not pass for its own.
    if progress:
        progress(len(outcomes), len(jobs))
    finishing = (
        cluster.on_cluster(due, scheduler) if scheduler and due else workers.on_processes(due, processes or cores())
    )
    with contextlib.closing(finishing):
        for number, outcome in finishing:
            outcomes[number] = outcome
            if progress:
                progress(len(outcomes), len(jobs))
    statuses = [outcome.status for outcome in outcomes.values()]
    report = {
        "passed": "failed" not in statuses,
        **{status: statuses.count(status) for status in ("baked", "skipped", "failed")},
        "report": shown(folder / REPORT),
        "jobs": [_entry(job, outcomes[number]) for number, job in enumerate(jobs)],
    }
    write_bytes(folder / REPORT, json.dumps(report, indent=2).encode() + b"\n")
    return report


def _entry(job: Job, outcome: Outcome) -> dict[str, Any]:
    parts = {name: path and shown(path) for name, path in job.parts.items()}
    files = {"name": job.name, "source": shown(job.source), "parts": parts, "output": shown(job.output)}
    return files | dataclasses.asdict(outcome)
