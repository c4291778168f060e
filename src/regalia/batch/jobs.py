"""One bake of a batch, as a worker does it."""

import dataclasses
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from regalia.assembly import assemble
from regalia.batch import stamps
from regalia.definition import Definition, SkinAttachment
from regalia.definition.character import checked_definition
from regalia.errors import RegaliaError, counted, listing, muted, shown, warn
from regalia.formats import writing
from regalia.formats.files import noting_misses
from regalia.formats.reading import Reader
from regalia.incremental import IncrementalAssembler
from regalia.model import Model
from regalia.model.names import matches
from regalia.pipeline.bake import bake
from regalia.pipeline.convert import finished
from regalia.pipeline.formats import for_format
from regalia.pipeline.load import definition_of, make_reader
from regalia.runtime.character import Character, rig_of

#: The name under which a part replaces a definition's base.
BASE = "base"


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


def earlier_outcome(job: Job) -> Outcome | None:
    """The result of the last run, if the job's output is up to date. A check that failed still fails."""
    if (kept := stamps.read(job.output, repr(job))) is None:
        return None
    return Outcome("failed" if kept["errors"] else "skipped", 0.0, **kept)


def do(job: Job) -> Outcome:
    """Bake one job. Its errors are reported and not raised, so that the batch goes on."""
    start, began = time.perf_counter(), time.time_ns()
    savings: dict[str, Any] = {}
    with muted() as warnings, noting_misses() as misses:
        try:
            character = _load(job)
            report = _bake(job, character, warnings, savings)
            findings = report["findings"] if report else []
            errors = [each["message"] for each in findings if each["severity"] == "error" or job.settings.strict]
            result = {"errors": errors, "warnings": warnings, "check": report, "savings": savings or None}
            stamps.write(job.output, repr(job), character.model.sources, misses, began, result)
        except Exception as error:
            errors, report = [str(error) if isinstance(error, RegaliaError) else repr(error)], None
    seconds = time.perf_counter() - start
    return Outcome("failed" if errors else "baked", seconds, errors, warnings, report, savings or None)


def _load(job: Job) -> Character:
    options = job.settings.loading
    reader = make_reader(options["roots"], options["values"], options["texture_size"], options["raw_brushes"])
    definition = original = definition_of(reader, job.source, options["bind"], options["meshes"], options["solver"])
    for name, path in job.parts.items():
        definition = _wearing(definition, name, path, reader)
    definition = _without_orphans(original, definition, reader)
    return Character(assemble(checked_definition(definition, definition.source), reader, options["clips"]))


def _wearing(definition: Definition, name: str, path: Path | None, reader: Reader) -> Definition:
    """The definition with a part instead of its base or of an attachment's model; else worn, or in a socket."""
    content = reader.read(path) if path else None
    attachments = list(definition.attachments)
    if own := next((each for each in attachments if each.name == name), None):
        if not hasattr(own, "model"):
            raise RegaliaError(f"--part {name}: that attachment is a {own.TYPE}, which holds no model.")
        at, changes = attachments.index(own), {"model": path}
        is_gone = isinstance(own, SkinAttachment) and not path
        attachments[at : at + 1] = [] if is_gone else [dataclasses.replace(own, **changes)]  # type: ignore[arg-type]
    elif path and name == BASE:
        return dataclasses.replace(definition, base=path)
    elif path and isinstance(content, Model) and not any(node.skin for node in content.nodes):
        return dataclasses.replace(definition, bind={**definition.bind, name: path})
    elif path:
        attachments.append(SkinAttachment(name=name, model=path))
    return dataclasses.replace(definition, attachments=tuple(attachments))


def _without_orphans(original: Definition, changed: Definition, reader: Reader) -> Definition:
    """The changed definition, less what was on the joints or meshes of a skin that it no longer has."""
    skins = [
        [each for each in version.attachments if isinstance(each, SkinAttachment)] for version in (original, changed)
    ]
    if all(skin in skins[1] for skin in skins[0]):
        return changed
    uncut = [[dataclasses.replace(skin, covers=False) for skin in worn] for worn in skins]  # Only names are needed.
    rigs = [
        IncrementalAssembler(reader).rig(dataclasses.replace(version, attachments=worn, clips=(), bind={}))
        for version, worn in zip((original, changed), uncut, strict=True)
    ]
    before, after = ({*rig.parts, *(node.name for node in rig.model.nodes)} for rig in rigs)

    def is_orphan(pattern: str | None) -> bool:
        found = [pattern is not None and any(matches(name, pattern) for name in names) for names in (before, after)]
        return found == [True, False]

    gone = [
        each for each in changed.attachments if any(is_orphan(getattr(each, key, None)) for key in ("joint", "mesh"))
    ]
    if gone:
        warn(f"left out {listing(each.name for each in gone)}, whose joints or mesh these parts do not have.")
    return dataclasses.replace(changed, attachments=tuple(each for each in changed.attachments if each not in gone))


def _bake(job: Job, character: Character, warnings: list[str], savings: dict[str, Any]) -> dict[str, Any] | None:
    """Returns the report of `check`, and fills in `savings`."""
    settings, report = job.settings, None
    writing.check_target("model", job.output, character.model.sources)
    baked = finished(bake(character, **settings.playing), **settings.finishing, report=savings.update)
    if settings.thresholds is not None:
        from regalia.pipeline.check import check

        thresholds = dataclasses.replace(character.definition.thresholds, **settings.thresholds)
        report = check(character, **settings.playing, thresholds=thresholds).as_dict()
    baked = for_format(baked, job.output, rig_of(character))
    if settings.strict and warnings:
        raise RegaliaError(f"--strict left {shown(job.output)} unwritten, after {counted(len(warnings), 'warning')}.")
    writing.write(baked, job.output, rig_of(character))
    return report
