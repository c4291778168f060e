"""One bake of a batch, as a worker does it."""

import dataclasses
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from regalia.batch import stamps
from regalia.batch.parts import load_with_parts
from regalia.errors import RegaliaError, counted, muted, shown
from regalia.formats import writing
from regalia.formats.files import write_bytes
from regalia.formats.observations import observing
from regalia.pipeline.bake import bake
from regalia.pipeline.convert import finished
from regalia.pipeline.formats import check_format, for_format
from regalia.runtime.character import Character, rig_of


@dataclass(frozen=True)
class Settings:
    """What all jobs of a batch share: the arguments of `load`, `bake` and `finished`."""

    loading: Mapping[str, Any]
    playing: Mapping[str, Any]
    finishing: Mapping[str, Any]
    #: Changes to each definition's thresholds; None if nothing is checked.
    thresholds: Mapping[str, float] | None
    strict: bool


@dataclass(frozen=True)
class Job:
    """Every path is absolute, since a worker may have another working folder."""

    #: The output's path below the batch's folder.
    name: str
    source: Path
    #: By attachment or socket: its model, or None to go without.
    parts: Mapping[str, Path | None]
    output: Path
    settings: Settings
    #: The parts that other jobs of the batch have a file for. The source need not have those to go without them.
    offered: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    status: Literal["baked", "skipped", "failed"]
    seconds: float = 0.0
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The report of `check`, as plain values.
    check: dict[str, Any] | None = None
    #: What `optimize` saved, as plain values.
    savings: dict[str, Any] | None = None


def earlier_outcome(job: Job, present: stamps.Present) -> Outcome | None:
    """The result of the last run, if the job's output is up to date. A check that failed still fails."""
    if (kept := stamps.read(job.output, _recipe(job), present)) is None:
        return None
    return Outcome("failed" if kept["errors"] else "skipped", 0.0, **kept)


def _recipe(job: Job) -> str:
    """All of a job that can change its result. Further alternatives in the matrix leave the earlier jobs' alike."""
    return repr(dataclasses.replace(job, offered=tuple(name for name in job.offered if not job.parts[name])))


def do(job: Job) -> Outcome:
    """Bake one job. Its errors are reported and not raised, so that the batch goes on."""
    start = time.perf_counter()
    savings: dict[str, Any] = {}
    with muted() as warnings, observing() as observations:
        try:
            character = load_with_parts(job.source, job.parts, job.offered, job.settings.loading)
            data, report = _bake(job, character, warnings, savings)
            findings = report["findings"] if report else []
            errors = [each["message"] for each in findings if each["severity"] == "error" or job.settings.strict]
            result = {"errors": errors, "warnings": warnings, "check": report, "savings": savings or None}
            write_bytes(job.output, data)
            stamps.write(job.output, data, _recipe(job), observations, result)
        except Exception as error:
            errors, report = [str(error) if isinstance(error, RegaliaError) else repr(error)], None
    seconds = time.perf_counter() - start
    return Outcome("failed" if errors else "baked", seconds, errors, warnings, report, savings or None)


def _bake(
    job: Job, character: Character, warnings: list[str], savings: dict[str, Any]
) -> tuple[bytes, dict[str, Any] | None]:
    """Returns the output and the report of `check`, and fills in `savings`."""
    settings, report = job.settings, None
    check_format(rig_of(character), job.output)
    baked = finished(bake(character, **settings.playing), **settings.finishing, report=savings.update)
    if settings.thresholds is not None:
        from regalia.pipeline.check import check

        thresholds = dataclasses.replace(character.definition.thresholds, **settings.thresholds)
        report = check(character, **settings.playing, thresholds=thresholds).as_dict()
    # What the format cannot hold is a warning too, so --strict is applied after encoding.
    data = writing.encoded(for_format(baked, job.output, rig_of(character)), job.output, rig_of(character))
    if settings.strict and warnings:
        raise RegaliaError(f"--strict left {shown(job.output)} unwritten, after {counted(len(warnings), 'warning')}.")
    return data, report
