"""Saving a definition as TOML. What has not changed stays exactly as it was written, comments included."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT

from regalia.definition import Definition, Place
from regalia.definition.character import VERSION
from regalia.definition.kinds import plain
from regalia.formats import toml_text

_CONTROL = re.compile("[\x00-\x1f\x7f]")


def dumps(definition: Definition, folder: Path) -> str:
    """The text of a definition that is to be saved in `folder`."""
    wanted = {"version": VERSION, **plain(Definition.from_document(definition, None))}
    _move_paths(wanted, Place(definition.source).folder, folder)
    source = None if Place(definition.source).is_foreign else definition.source
    document = tomlkit.parse(source.text if source else "")
    before = {"version": VERSION, **plain(Definition.from_document(document.unwrap(), source))} if source else {}
    old_attachments, new_attachments = before.pop("attachment", []), wanted.pop("attachment", [])
    _patch(document, before, wanted)
    if old_attachments != new_attachments:
        _patch_attachments(document, old_attachments, new_attachments)
    return tomlkit.dumps(document)


def commented(definition: Definition, header: str, notes: Mapping[str, str]) -> Definition:
    """A definition that was built in code, with a text that has comments above some keys and attachments."""

    def comment(note: str) -> str:
        return "".join(f"# {_CONTROL.sub('?', line)}\n" for line in note.splitlines())

    def line(key: str, value: Any) -> str:
        document = tomlkit.document()
        document[key] = _item(value)
        return tomlkit.dumps(document)

    values = {"version": VERSION, **plain(Definition.from_document(definition, None))}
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
    return Definition.from_document(*toml_text.parse(Path("new.toml"), text.encode()))


def _move_paths(document: dict[str, Any], old: Path, new: Path) -> None:
    """Rewrite relative paths so that they find the same files from another folder."""
    if old.resolve() == new.resolve():
        return

    def moved(reference: str) -> str:
        written = Path(reference.replace("\\", "/"))
        try:
            return (
                reference
                if written.is_absolute()
                else Path(os.path.relpath(old.resolve() / written, new.resolve())).as_posix()
            )
        except ValueError:  # Windows has no relative path between two drives.
            return (old.resolve() / written).as_posix()

    if "clips" in document:
        document["clips"] = [moved(reference) for reference in document["clips"]]
    if "bind" in document:
        document["bind"] = {socket: moved(reference) for socket, reference in document["bind"].items()}
    holders = [document, *document.get("attachment", [])]
    for table in holders + [table["material"] for table in holders if isinstance(table.get("material"), dict)]:
        for key in ("base", "model", "material", "texture"):
            if isinstance(table.get(key), str):
                table[key] = moved(table[key])


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(part) for key, part in value.items()})
        return table
    if isinstance(value, list):
        return [_item(part) for part in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _patch(table: Any, before: dict[str, Any], wanted: dict[str, Any]) -> None:
    for key in before.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            _patch(table[key], before[key], value)
        elif key not in before or value != before[key]:
            table[key] = _item(value)


def _patch_attachments(document: Any, before: list[dict[str, Any]], wanted: list[dict[str, Any]]) -> None:
    """Match attachments by name, or else by position, so that each keeps its comments when moved or renamed."""
    written = document.get("attachment")
    tables = list(written) if isinstance(written, AoT) else []
    positions = {attachment["name"]: index for index, attachment in enumerate(before[: len(tables)])}
    names = {attachment["name"] for attachment in wanted}
    result = []
    for position, attachment in enumerate(wanted):
        index = positions.get(attachment["name"])
        if index is None and position < len(tables) and before[position]["name"] not in names:
            index = position
        table = tomlkit.table() if index is None else tables[index]
        _patch(table, {} if index is None else before[index], attachment)
        if index is None:
            table.trivia.indent = "\n"
        result.append(table)
    if wanted:
        document["attachment"] = AoT(result, parsed=True)
    else:
        del document["attachment"]
