"""Saving a definition as TOML. What has not changed stays exactly as it was written, comments included."""

import dataclasses
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regalia.definition import Definition, Location, Source
from regalia.definition.character import VERSION, checked_definition, path_entries
from regalia.definition.kinds import keyed_fields, plain
from regalia.definition.source import KeyPath
from regalia.formats import toml_text
from regalia.formats.files import reference_to
from regalia.formats.match_tables import origins_of
from regalia.formats.toml_blocks import Blocks
from regalia.formats.toml_edits import TomlText, line

_CONTROL = re.compile("[\x00-\x1f\x7f]")
_ATTACHMENT = ("attachment", 0)


def dumps(definition: Definition, path: Path) -> str:
    """The text of a definition that is to be saved at `path`."""
    checked = checked_definition(definition, None)
    wanted = {"version": VERSION, **plain(checked)}
    _move_paths(wanted, Location(definition.source).folder, path.parent)
    source = None if Location(definition.source).is_foreign else definition.source
    source = source or Source(path, "", {})
    before = _values(source.text) if source.text else {}
    old, new = before.pop("attachment", []), wanted.pop("attachment", [])

    text = TomlText(_with_attachments(source, old, new, checked))
    _patch(text, (), before, wanted, checked)
    if text.text == _plain_lines(source.text):
        return source.text
    return text.text.replace("\n", "\r\n" if "\r\n" in source.text else "\n").lstrip("\r\n" * (not source.text))


def _plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").removesuffix("\n") + "\n" if text else ""


def _values(text: str) -> dict[str, Any]:
    return {"version": VERSION, **plain(checked_definition(tomllib.loads(text), None))}


def _with_attachments(
    source: Source, before: list[dict[str, Any]], wanted: list[dict[str, Any]], definition: Definition
) -> str:
    """The source's text with other attachments. Each keeps its comments when it is moved, changed or renamed."""
    origins = origins_of(source, before, wanted, "name")
    if before == wanted and origins == [(source.text, index) for index in range(len(before))]:
        return _plain_lines(source.text)
    texts = {source.text, *(origin[0] for origin in origins if origin)}
    blocks = {text: Blocks(_plain_lines(text), "attachment") for text in texts}
    values = {text: _values(text).get("attachment", []) for text in texts if text}
    made = []
    for origin, attachment, holder in zip(origins, wanted, definition.attachments, strict=True):
        is_written = origin and blocks[origin[0]].texts
        text = TomlText(blocks[origin[0]].texts[origin[1]] if origin and is_written else "[[attachment]]\n")
        _patch(text, _ATTACHMENT, values[origin[0]][origin[1]] if origin and is_written else {}, attachment, holder)
        made.append((text.text, origin[1] if origin and is_written and origin[0] == source.text else None))
    return blocks[source.text].replaced(made)


def _patch(text: TomlText, path: KeyPath, before: Mapping[str, Any], wanted: Mapping[str, Any], holder: object) -> None:
    """Change one table. Neither set of values has defaults, which `holder`, the checked table, does have."""
    fields = keyed_fields(holder) if dataclasses.is_dataclass(holder) else {}
    for key in {**before, **wanted}:
        held = getattr(holder, fields[key].name) if key in fields else None
        own, old, new = (*path, key), before.get(key), wanted.get(key)
        if new is None and held is not None and text.has_comment(own):
            new = plain(held)  # The default is written out, so that the comment has something to describe.
        if new is None:
            text.remove(own)
        elif isinstance(new, dict) and isinstance(text.get(own), dict):
            _patch(text, own, old if isinstance(old, dict) else {}, new, held)
        elif new != old:
            text.set(own, new)


def commented(definition: Definition, header: str, notes: Mapping[str, str]) -> Definition:
    """A definition that was built in code, with a text that has comments above some keys and attachments."""

    def comment(note: str) -> str:
        return "".join(f"# {_CONTROL.sub('?', line)}\n" for line in note.splitlines())

    values = {"version": VERSION, **plain(checked_definition(definition, None))}
    attachments, text = values.pop("attachment", []), comment(header)
    for key, value in values.items():
        if isinstance(value, dict) and len(value) > 2:
            text += f"\n{comment(notes.get(key, ''))}[{key}]\n" + "".join(line(*item) for item in value.items())
        else:
            before, bracket, after = text.partition("\n\n")
            text = before + bracket[:1] + comment(notes.get(key, "")) + line(key, value) + bracket[1:] + after
    for attachment in attachments:
        text += f"\n{comment(notes.get(attachment['name'], ''))}[[attachment]]\n"
        text += "".join(line(*item) for item in attachment.items())
    return checked_definition(*toml_text.parse(Path("new.toml"), text.encode()))


def _move_paths(document: dict[str, Any], old: Path, new: Path) -> None:
    """Rewrite relative paths so that they find the same files from another folder."""
    for holder, key in path_entries(document) if old.resolve() != new.resolve() else ():
        if not (written := Path(holder[key].replace("\\", "/"))).is_absolute():
            holder[key] = reference_to(old.resolve() / written, new)
