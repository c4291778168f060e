"""Pairs the attachments of an edited definition with those of its file, so that each keeps its comments and layout."""

from collections.abc import Mapping, Sequence
from typing import Any

from regalia.definition import Source

Table = Mapping[str, Any]
#: The text of a definition, and the index of an attachment in it.
Origin = tuple[str, int]


def origins_of(source: Source, before: Sequence[Table], wanted: Sequence[Table], name: str) -> list[Origin | None]:
    """Where each wanted table was written, or None if it is new. `before` are those of the source's text."""
    if source.origins is not None:
        return [source.origins.get(table[name]) for table in wanted]
    return [None if index is None else (source.text, index) for index in match_tables(before, wanted, name)]


def match_tables(
    before: Sequence[Table], wanted: Sequence[Table], name: str, *, by_place: bool = True
) -> list[int | None]:
    """For each wanted table its index in `before`, or None if it is new. `name` is the key of their names.

    Tables match by name. A renamed one matches the old table that has over half of its values or, `by_place`, that
    had its index.
    """
    positions = {table[name]: index for index, table in enumerate(before)}
    found = [positions.get(table[name]) for table in wanted]
    unmatched = set(range(len(before))) - set(found)
    guesses = [
        (_similarity(before[index], table, name), -abs(index - position), position, index)
        for position, table in enumerate(wanted)
        if found[position] is None
        for index in unmatched
    ]
    for similarity, closeness, position, index in sorted(guesses, reverse=True):
        if found[position] is None and index in unmatched and (similarity > 0.5 or (by_place and not closeness)):
            found[position] = index
            unmatched.remove(index)
    return found


def _similarity(old: Table, new: Table, name: str) -> float:
    keys = (old.keys() | new.keys()) - {name}
    return sum(old.get(key) == new.get(key) for key in keys) / max(len(keys), 1)
