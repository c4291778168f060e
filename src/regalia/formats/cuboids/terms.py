"""Molang where the JSON of a Blockbench or Bedrock file has it."""

from collections.abc import Sequence
from typing import Any

from regalia.formats.cuboids.faults import dispensable
from regalia.formats.cuboids.variables import Script
from regalia.formats.json_text import Entry, JsonFile
from regalia.model.molang import Expression


def expression(owner: Entry, written: Any) -> Expression:
    if not (isinstance(written, str) or (isinstance(written, int | float) and abs(written) < 1e9)):
        raise owner.error(f"{written!r:.60} is neither Molang nor a number within a billion.")
    return Expression.of(written)


def read_terms(owner: Entry, channel: str, parts: Sequence[Any]) -> list[Expression]:
    """An expression for each part. One that cannot be read leaves its axis at rest."""
    terms = [Expression.of(int(channel == "scale"))] * len(parts)
    for index, part in enumerate(parts):
        with dispensable(owner.document, "a term"):
            terms[index] = expression(owner, part)
    return terms


def read_scripts(file: JsonFile, lines: Sequence[Any], once: float | None = None) -> list[Script]:
    """Lines of statements. A block may run over several."""
    scripts, pending = list[Script](), ""
    for index, line in enumerate(lines):
        pending += f"{line}\n"
        if pending.count("{") <= pending.count("}") or index + 1 == len(lines):
            with dispensable(file, "a script"):
                scripts.append(Script(Expression.of(pending.strip()), once))
            pending = ""
    return scripts


def read_timeline(file: JsonFile, time: float, lines: Sequence[Any]) -> list[Script]:
    """The scripts of one key of a timeline. Its other lines are commands and events for the game."""
    own = [line for line in lines if not str(line).lstrip().startswith(("/", "@"))]
    file.left_out["commands and events"] += len(lines) - len(own)
    return read_scripts(file, own, time)
