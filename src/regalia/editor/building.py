"""A document as a character, again after each edit."""

import contextlib
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from regalia.definition import Definition, Location, Source
from regalia.definition.character import checked_definition, path_entries
from regalia.definition.kinds import plain
from regalia.editor.painting import Easel
from regalia.editor.scene import Scene
from regalia.editor.watching import Watch
from regalia.errors import RegaliaError, muted
from regalia.formats.files import noting_misses
from regalia.formats.reading import Reader
from regalia.incremental import IncrementalAssembler


class Problem(NamedTuple):
    message: str
    #: The value that is to blame.
    keys: list[Any]


def as_definition(values: dict[str, Any], source: Source) -> Definition:
    """The document's lines are no longer those of the file, so its source has none."""
    return checked_definition(values, dataclasses.replace(source, lines={}))


class Building:
    """Reads each file once. `scene` is the last version that could be assembled.

    What the `saved` definition names may be anywhere. After that, only what is under the roots can be read.
    """

    def __init__(self, reader: Reader, clips: Iterable[Path], saved: Definition, earlier: Scene | None) -> None:
        self.assembler, self.watch = IncrementalAssembler(reader, list(clips)), Watch()
        self.easel = Easel(reader)
        #: A file warns only when it is first read, so what each reference has said is kept.
        self._said: dict[str, list[str]] = {}
        self.warnings: list[str] = []
        self._read_files(saved)
        with muted() as self._said_at_first:
            try:
                rig = self.assembler.rig(saved, quietly=False)
            except RegaliaError:
                rig = earlier.rig if earlier else self.assembler.rig(Definition(base=saved.base, source=saved.source))
        reader.is_confined, self.scene = True, Scene(rig, earlier)
        with contextlib.suppress(RegaliaError), muted() as again:
            self.assembler.assemble(saved)
        #: From files that other files name.
        self._said_at_first[:] = [message for message in self._said_at_first if message not in again]

    def _read_files(self, definition: Definition) -> list[str]:
        """Returns the warnings of those that it names."""
        references = [str(holder[key]) for holder, key in path_entries(plain(definition))]
        for reference in references:
            with contextlib.suppress(RegaliaError), muted() as heard:
                self.assembler.reader.read_any(reference, Location(definition.source), definition.values)
            self._said.setdefault(reference, []).extend(heard)
        return [message for reference in references for message in self._said[reference]]

    def build(self, values: dict[str, Any], source: Source, keys: Iterable[str | int]) -> Problem | None:
        """An error that names no value of the document is blamed on the value at `keys`."""
        problem, said = None, []
        with muted() as heard, noting_misses() as misses:
            try:
                definition = as_definition(values, source)
                said = self._read_files(definition)
                self.scene = Scene(self.assembler.assemble(definition), self.scene)
            except RegaliaError as error:
                place = error.place
                is_ours = place is not None and place.source is not None and place.source.path == source.path
                problem = Problem(str(error), list(place.keys if place and is_ours else keys))
        if said or not problem:
            self.warnings = list(dict.fromkeys(self._said_at_first + said + heard))
        self.watch.add(set(self.assembler.reader.opened) - {source.path.resolve()}, misses)
        return problem
