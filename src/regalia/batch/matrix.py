"""From patterns and alternative parts to a list of jobs."""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from regalia.batch import stamps
from regalia.batch.jobs import Job, Settings
from regalia.batch.parts import BASE
from regalia.batch.patterns import fitting
from regalia.definition import Location, Thresholds
from regalia.definition.kinds import Table
from regalia.errors import MAX_PLACED, RegaliaError, listing, shown, suggest, warn
from regalia.formats.files import absolute, locate_named, not_found
from regalia.formats.registry import writers
from regalia.model.names import is_pattern
from regalia.pipeline.load import make_reader
from regalia.runtime.character import check_timing


def plan(
    sources: Iterable[str], parts: Iterable[str], folder: Path, settings: Settings, extension: str = "glb"
) -> list[Job]:
    """A job for each source with each choice of parts. A part is `NAME=FILE`, `NAME=PATTERN`, or `NAME=` for none.

    `extension` chooses the format of the outputs.
    """
    folder, settings, suffix = absolute(folder), _checked(settings), _suffix(extension, settings)
    if folder.exists() and not folder.is_dir():
        raise RegaliaError(f"{shown(folder)} is a file. Name a folder for the outputs.")
    bases = _names([path for source in sources for path in _expanded(source)], "/")
    if not bases:
        raise RegaliaError("name the files to bake, or patterns for them.")
    slots = _slots(parts)
    if len(bases) * math.prod(map(len, slots.values())) > MAX_PLACED:
        raise RegaliaError("these parts make more than a million combinations. Bake fewer at a time.")
    jobs, offered = [], tuple(name for name, slot in slots.items() if any(slot))
    combinations = itertools.product(*(slot.items() for slot in slots.values()))
    for (source, stem), choices in itertools.product(bases.items(), combinations):
        name = "-".join([stem, *(label for _, label in choices)]) + suffix
        chosen = dict(zip(slots, (path for path, _ in choices), strict=True))
        jobs.append(Job(name, source, chosen, folder / name, settings, offered))
    _check_outputs(jobs, [*bases, *(path for slot in slots.values() for path in slot if path)])
    return jobs


def _checked(settings: Settings) -> Settings:
    """Refuse once what every job would refuse."""
    loading = dict(settings.loading)
    make_reader(loading["roots"], loading["values"], loading["texture_size"])
    check_timing(settings.playing["fps"], settings.playing["settle"])
    Table(Thresholds).read(settings.thresholds or {}, Location(label="thresholds"))
    loading |= {key: list(map(absolute, loading[key])) for key in ("clips", "roots")}
    loading["bind"] = {socket: absolute(path) for socket, path in loading["bind"].items()}
    return dataclasses.replace(settings, loading=loading)


def _suffix(extension: str, settings: Settings) -> str:
    rows, suffix = writers("model"), "." + extension.lower().removeprefix(".")
    if suffix not in rows:
        raise RegaliaError(f"there is no --format {extension!r}. {suggest(extension, (each[1:] for each in rows))}")
    if (settings.finishing.get("optimizing") or {}).get("meshopt") and rows[suffix].name != "glTF":
        raise RegaliaError(f"only glTF can be compressed with meshopt. Leave out --meshopt, or --format {extension}.")
    return suffix


def _expanded(pattern: str) -> list[Path]:
    """The files that a name or a pattern means. A pattern passes over the outputs of earlier batches."""
    if path := locate_named(Path(), pattern):
        if path.is_dir():
            raise RegaliaError(f"{pattern} is a folder. Give a pattern, such as {(path / '*.toml').as_posix()!r}.")
        return [absolute(path)]
    if not is_pattern(pattern):
        raise RegaliaError(not_found(Path(pattern)))
    exact, loose = (
        [path for path in map(absolute, fitting(pattern, any_case=any_case)) if not stamps.path_for(path).exists()]
        for any_case in (False, True)
    )
    if not exact and not loose:
        raise RegaliaError(f"no file matches {pattern!r}.")
    # As with any path, the letter case that was written is taken if it is there.
    if exact and (others := sorted(set(loose) - set(exact))):
        names = listing(map(shown, others))
        warn(f"{pattern!r} passes over {names}, in another letter case. To bake those too, name them as well.")
    return exact or loose


def _names(paths: list[Path], separator: str) -> dict[Path, str]:
    """Each file's stem; with its folders and then its extension, where that is needed to tell it from the others."""
    names = {path: path.stem for path in paths}
    if len({name.casefold() for name in names.values()}) < len(names):
        levels = zip(*(path.parent.parts for path in paths), strict=False)
        shared = sum(1 for _ in itertools.takewhile(lambda same: len(set(same)) == 1, levels)) or 1
        names = {path: separator.join([*path.parent.parts[shared:], path.stem]) for path in paths}
    counts = Counter(name.casefold() for name in names.values())
    return {path: f"{name}_{path.suffix[1:]}" if counts[name.casefold()] > 1 else name for path, name in names.items()}


def _slots(parts: Iterable[str]) -> dict[str, dict[Path | None, str]]:
    files: dict[str, list[Path]] = {}
    optional = set()
    for part in parts:
        name, sign, pattern = part.partition("=")
        if not name or not sign or (name == BASE and not pattern):
            raise RegaliaError(f"--part takes NAME=FILE, such as hair=hair/*.glb, not {part!r}.")
        files.setdefault(name, []).extend(_expanded(pattern) if pattern else [])
        optional |= set() if pattern else {name}
    slots: dict[str, dict[Path | None, str]] = {name: dict(_names(paths, "_").items()) for name, paths in files.items()}
    for name in optional:
        slots[name][None] = "none"
    return slots


def _check_outputs(jobs: list[Job], inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    counts = Counter(job.name.casefold() for job in jobs)
    for job in jobs:
        if job.output.resolve() in taken:
            raise RegaliaError(f"{shown(job.output)} is one of the inputs. Choose another folder for the outputs.")
        if counts[job.name.casefold()] > 1:
            raise RegaliaError(f"two jobs would both write {shown(job.output)}. Rename one of their files.")
