"""One definition while it is being edited. It lives here, not in the page, so a reload of the page loses nothing."""

import copy
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from regalia.definition import Definition
from regalia.definition.kinds import plain
from regalia.editor import commands, edits, identity
from regalia.editor.building import Building, Problem, as_definition
from regalia.editor.history import Document, History
from regalia.editor.inherited import Inherited, follow_lozenges
from regalia.editor.merging import Collision, Judge, collisions, merged
from regalia.editor.saving import Conflict, DefinitionFile, Lossy, Version
from regalia.editor.scene import Scene
from regalia.editor.watching import Watch
from regalia.errors import RegaliaError, muted, shown, warn
from regalia.formats import files
from regalia.formats.reading import Reader
from regalia.model import Model


def _theirs(_: Collision) -> bool:
    return False


class Session:
    """`scene` is the last version that could be assembled, and `problem` says why the document is not that."""

    def __init__(
        self, source: Path, *, output: Path | None = None, roots: Iterable[Path] = (), clips: Iterable[Path] = ()
    ) -> None:
        self._lock, self._clips, reader = threading.RLock(), list(clips), Reader(roots)
        with muted() as heard:
            content = reader.read(source)
        if isinstance(content, Model):
            self.file = DefinitionFile.beside(source, output)
            references = [self.file.reference_to(path) for path in (source, *self._clips)]
            document, self._clips = plain(Definition(base=references[0], clips=tuple(references[1:]))), []
        elif output or not content.source:
            raise RegaliaError(f"{shown(source)} is a definition already, and is saved in place. Leave -o out.")
        else:
            self.file = DefinitionFile(content.source, document := plain(content))
        #: Changes whenever `state` does.
        self.version = 0
        self._inherited = Inherited()
        self._begin(document, reader, heard, None)

    def _begin(self, document: Document, reader: Reader, heard: list[str], earlier: Scene | None) -> None:
        reader.files.admit(self.file.path)
        self.history, self._own_warnings, self._watch = History(document), heard, Watch()
        #: The document that the file stands for.
        self._saved = document
        #: What is on disk, while the user has yet to say which of the edits that collide with it are kept.
        self._incoming: Version | None = None
        #: Why what is on disk cannot be read, if it cannot.
        self._disk_error = ""
        self._watch.add([self.file.path])
        self._open(reader, earlier)

    @property
    def scene(self) -> Scene:
        return self._building.scene

    @property
    def roots(self) -> list[Path]:
        return list(self._building.assembler.reader.files.roots)

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self._own_warnings + self._building.warnings))

    @property
    def is_unsaved(self) -> bool:
        return identity.values_of(self.history.document) != identity.values_of(self._saved) or self.file.is_gone

    def _checked(self, document: Document) -> Definition:
        return as_definition(identity.values_of(document), self.file.source)

    def _open(self, reader: Reader, earlier: Scene | None) -> None:
        """Read every file anew."""
        self._building = Building(reader, self._clips, self._checked(self._saved), earlier)
        self._build()

    def _build(self, keys: Iterable[str | int] = ()) -> None:
        document = self.history.document
        if clash := edits.name_clash(document, any_case=self.file.is_cdf):
            problem: Problem | None = Problem(clash[1], ["attachment", clash[0], "name"])
        else:
            problem = self._building.build(identity.values_of(document), self.file.source, keys)
        self.problem = problem and {"message": self._bare(problem.message), "keys": problem.keys}
        self.version += 1

    def _bare(self, message: str) -> str:
        return message.removeprefix(f"{shown(self.file.path)}: ")

    def state(self) -> dict[str, Any]:
        with self._lock:
            gone = f"{self.file.path.name} has been deleted. Save writes it again." * self.file.is_gone
            natives = self._inherited.listed(self.scene.natives, self.history.document)
            return {
                "version": self.version,
                "file": self.file.path.name,
                "isNew": self.file.is_new,
                "isUnsaved": self.is_unsaved,
                "isInConflict": bool(self._incoming or self._disk_error),
                "collisions": [each._asdict() for each in self._collisions()],
                "canUndo": bool(self.history.past),
                "canRedo": bool(self.history.future),
                "document": identity.values_of(self.history.document),
                "ids": identity.ids(self.history.document),
                "inherited": [{"id": number, "values": values} for number, values in natives.items()],
                "families": self._inherited.families(self.history.document),
                "problem": self.problem,
                "warnings": [self._bare(each) for each in (self._disk_error, gone, *self.warnings) if each],
                "scene": self.scene.description,
            }

    def paint(self, number: int | None) -> bytes:
        """The surface to paint on, with the paint of the cloth that has some identity."""
        with self._lock, muted():
            document = self.history.document
            named = dict(zip(identity.ids(document), identity.attachments(document), strict=True))
            name, definition = named.get(number or 0, {}).get("name"), self._checked(document)
            top = None if self.problem else self.scene.top_of(name)
            return self._building.easel.sitter(definition).picture(definition, name, top)

    def do(self, command: Mapping[str, Any]) -> dict[str, Any]:
        """Carry out a command of the page. Returns the new state, what to select, and what to tell the user."""
        with self._lock, muted() as notes:
            select, before = None, self.history.document
            match command:
                case {"do": "undo"}:
                    self.history.undo()
                case {"do": "redo"}:
                    self.history.redo()
                case {"do": "reload"}:
                    kept = command.get("keep", ())
                    self._merge_from_disk(lambda collision: collision.key in kept)
                case {"do": "save", "name": str(name), "overwrite": bool(overwrite)}:
                    self._save(name, overwrite, asks=bool(command.get("ask")), switches=bool(command.get("switch")))
                case {"do": "look"}:
                    self.look_at_disk()
                case {"do": "grant", "folder": str(folder)}:
                    self._grant(folder)
                case _:
                    select = self._edit(command)
            if self.history.document is not before:
                self._build(self._blamed(command, select))
            if self._incoming and not self._collisions():
                self._merge_from_disk(None)
            news = [self._bare(note) for note in notes if note not in self.warnings]
            return {"state": self.state(), "select": select, "notes": news}

    def _blamed(self, command: Mapping[str, Any], select: int | None) -> list[Any]:
        """The keys of what a command has changed."""
        keys, ids = (
            list(command.get("keys", () if select is None else ("attachment", select))),
            identity.ids(self.history.document),
        )
        return ["attachment", ids.index(command["id"]), *keys[2:]] if keys and command.get("id") in ids else keys

    def _edit(self, command: Mapping[str, Any]) -> int | None:
        document = copy.deepcopy(before := self.history.start_of(command.get("gesture")))
        families = self._inherited.families(document) if command.get("alike") else []
        family = next((each for each in families if command.get("id") in each), [])
        for own in [{**command, "id": number} for number in family] or [dict(command)]:
            self._inherited.adopt(document, own.get("id"))
            select = commands.apply(own, document, self._building, lambda: self._checked(document))
        edits.follow_names(document)
        follow_lozenges(before, document)
        self.history.record(document, command.get("gesture"))
        return select

    def _grant(self, folder: str) -> None:
        """Add an asset root, as `--root` does. It is named from the definition's folder, or in full."""
        found = None if files.is_network_path(folder) else files.locate(self.file.path.parent, folder.strip(' "'))
        if not found or not found.is_dir():
            raise RegaliaError(f"there is no folder {folder!r}. Give its whole path, or that from the definition.")
        if found.resolve() == Path(found.resolve().anchor):
            raise RegaliaError("that is a whole drive. Name the folder that has the files.")
        self._building.assembler.reader.files.roots.append(found.resolve())
        self._build()
        warn(f"the editor may now read {found.resolve()}.")

    # The file.

    def _save(self, name: str, overwrite: bool, *, asks: bool, switches: bool) -> None:
        """With `asks`, nothing is dropped. With `switches`, the editor goes on in the copy."""
        path = self.file.target(name, self._building.assembler.reader.opened)
        if path == self.file.path:
            self._catch_up(overwrite)
        elif path.exists() and not overwrite:
            raise Conflict(f"{path.name} is there already.")
        if self.problem:
            raise RegaliaError(f"mend this before saving: {self.problem['message']}")
        document, roots = self.history.document, self.roots
        data, losses = self.file.encoded(self._checked(document), document, path, roots)
        if losses and asks:
            raise Lossy(" ".join(message.removeprefix(f"{shown(path)}: ") for message in losses))
        files.write_bytes(path, data)
        for message in (*losses, f"saved {path.name}."):
            warn(message)
        self.file.note_saved(document, path, roots)
        self.version += 1
        if path == self.file.path:
            self._saved, self._disk_error = document, ""
            self._watch.add([path])
            if not self.file.is_new and (losses or identity.ids(self.file.seen.document) != identity.ids(document)):
                self._take_what_was_written()
        elif switches:
            self._switch_to(path)

    def _catch_up(self, overwrite: bool) -> None:
        """Before a save, take in what has changed on disk. With `overwrite`, our side of a collision wins."""
        if not self.file.has_changed:
            return
        try:
            if not self.file.is_new:
                self._merge_from_disk((lambda _: True) if overwrite else None)
        except RegaliaError as error:
            self._disk_error = str(error)
        if self.file.has_changed and not overwrite:
            raise Conflict(f"{self.file.path.name} has changed on disk.")

    def _take_what_was_written(self) -> None:
        """The file holds less than the document, or holds it in another way. Undo brings the document back."""
        self.file.take(self.file.seen)
        self._saved = self.file.seen.document
        self.history.record(self._saved)

    def _switch_to(self, path: Path) -> None:
        reader = Reader(self.roots)
        with muted() as heard:
            content = reader.read(path)
        assert isinstance(content, Definition)
        assert content.source is not None
        self.file = DefinitionFile(content.source, document := plain(content))
        self._begin(document, reader, heard, self.scene)

    def _with_their_edits(self, version: Version) -> Document:
        """The saved document with what has been changed on disk. A format may have rounded all else."""
        return merged(self.file.seen.document, self._saved, version.document, _theirs)

    def _collisions(self) -> list[Collision]:
        if not self._incoming:
            return []
        return collisions(self._saved, self.history.document, self._with_their_edits(self._incoming))

    def _merge_from_disk(self, keeps_ours: Judge | None) -> None:
        """With no judge, nothing is done while edits collide.

        Every step of the history gets the edits from disk too, so that undo takes back only the user's own.
        """
        with muted() as heard:
            self._incoming = version = self.file.read(self.roots)
        self._disk_error, self.version = "", self.version + 1
        if keeps_ours is None and self._collisions():
            return
        base, ours, theirs = self._saved, self.history.document, self._with_their_edits(version)
        self.history.rewrite(lambda document: merged(base, document, theirs, _theirs))
        self.history.record(merged(base, ours, theirs, lambda _: True))
        self.history.record(merged(base, ours, theirs, keeps_ours or _theirs))
        self.file.take(version)
        self._saved, self._incoming, self._own_warnings = theirs, None, heard
        self._open(Reader(self.roots), self.scene)

    def look_at_disk(self) -> None:
        """Follow changes to any file."""
        if not self._lock.acquire(blocking=False):
            return
        try:
            if self._building.watch.has_changed():
                self._open(Reader(self.roots), self.scene)
            if self._watch.has_changed():
                self._incoming, self._disk_error, self.version = None, "", self.version + 1
                if self.file.has_changed and not self.file.is_new:
                    self._merge_from_disk(None)
        except RegaliaError as error:
            self._disk_error, self.version = str(error), self.version + 1
        finally:
            self._lock.release()
