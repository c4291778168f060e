"""Writing a model or a definition with the row of the format table that the path's extension names."""

from collections.abc import Iterable
from pathlib import Path

from regalia.definition import Definition, Location
from regalia.definition.character import checked_definition, path_entries
from regalia.definition.kinds import plain
from regalia.errors import RegaliaError, shown
from regalia.formats import files, registry
from regalia.model import Model
from regalia.model.validate import checked_model
from regalia.rig import Rig


def write(content: Model | Definition, path: Path, rig: Rig | None = None) -> None:
    """Write a whole file, or leave the old one as it was.

    `rig` is the character that a model was made from, for formats that store the simulation. It is as assembled:
    the model may since have been baked, scaled or given levels of detail, so match their nodes by name.
    """
    files.write_bytes(path, encoded(content, path, rig))


def encoded(content: Model | Definition, path: Path, rig: Rig | None = None) -> bytes:
    """What `write` would put at a path."""
    if isinstance(content, Model):
        row = check_target("model", path, checked_model(content).sources)
        if content.packing == "meshopt" and row.name != "glTF":
            raise RegaliaError(f"{shown(path)}: only glTF can be compressed with meshopt. End the name with .glb.")
        data: bytes = registry.imported(row.writer)(content, rig)
        return data
    row = check_target("definition", path, _named_files(content))
    text: str = registry.imported(row.writer)(content, path)
    return text.encode(errors="replace")


def check_target(kind: registry.Kind, path: Path, inputs: Iterable[Path] = ()) -> registry.Format:
    """Refuse a path that a model or a definition cannot be written to, before any work is spent on it."""
    files.check_output(path, inputs)
    rows = registry.writers(kind)
    if path.suffix.lower() not in rows:
        names = " or ".join(dict.fromkeys(row.name for row in rows.values()))
        raise RegaliaError(f"{shown(path)}: a {kind} is written as {names}. End the name with {' or '.join(rows)}.")
    return rows[path.suffix.lower()]


def _named_files(definition: Definition) -> Iterable[Path]:
    """The files that a definition refers to, with or without a `#name` at the end."""
    folder, document = Location(definition.source).folder, plain(checked_definition(definition, definition.source))
    written = [holder[key] for holder, key in path_entries(document)]
    references = {reference for each in written for reference in (each, each.rpartition("#")[0]) if reference}
    return filter(None, (files.locate(folder, reference) for reference in references))
