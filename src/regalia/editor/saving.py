"""The file that a definition is edited in."""

import dataclasses
from pathlib import Path

from regalia.definition import Definition, Source
from regalia.definition.kinds import plain
from regalia.editor.history import Document
from regalia.editor.identity import attachments, ids, recognised
from regalia.errors import RegaliaError, muted, shown
from regalia.formats import files, writing
from regalia.formats.match_tables import Origin
from regalia.pipeline.read import read_definition
from regalia.pipeline.write import writable


class Conflict(RegaliaError):
    """Saving would replace something that the user has not seen."""


class Lossy(RegaliaError):
    """The format cannot hold all of the definition."""


@dataclasses.dataclass(frozen=True)
class Version:
    """What the file held at one time."""

    content: bytes | None
    source: Source
    document: Document


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


class DefinitionFile:
    """`source` is the latest text that the editor did not write itself. A new definition's has none.

    Each save patches that, so an undo across a save brings comments back too.
    """

    def __init__(self, source: Source, document: Document) -> None:
        self.path = source.path
        #: For each attachment's identity, the latest such text that has it.
        self._origins: dict[int, Origin] = {}
        self.take(Version(_content(self.path) if source.text else None, source, document))

    @classmethod
    def beside(cls, model: Path, output: Path | None) -> "DefinitionFile":
        """That of a new definition, under a name that no file has."""
        if output:
            writing.check_target("definition", output, [model])
            if output.exists():
                raise RegaliaError(f"{shown(output)} is there already. Edit that, or choose another name.")
        path, number = output or model.with_suffix(".toml"), 1
        while path.exists():
            path, number = model.with_name(f"{model.stem}-{number + 1}.toml"), number + 1
        return cls(Source(path.absolute(), "", {}), {})

    @property
    def is_new(self) -> bool:
        return not self.source.text

    @property
    def is_cdf(self) -> bool:
        return self.path.suffix.lower() == ".cdf"

    @property
    def has_changed(self) -> bool:
        """Whether the file has other content than it had when it was last read or saved."""
        return _content(self.path) not in (self.seen.content, None)

    @property
    def is_gone(self) -> bool:
        return not self.is_new and _content(self.path) is None

    def reference_to(self, path: Path) -> str:
        """How the definition names a file."""
        return files.reference_to(path.resolve(), self.source.root or self.path.parent)

    def read(self, roots: list[Path], like: Document | None = None) -> Version:
        """What is on disk now, with the identities of the version before or of another document."""
        content, definition = _content(self.path), read_definition(self.path, roots=roots)
        document = recognised(plain(definition), self.seen.document if like is None else like)
        return Version(content, definition.source or self.source, document)

    def take(self, version: Version) -> None:
        """Go on from a version whose edits the editor now has."""
        self.seen, self.source = version, version.source
        self._origins |= {number: (self.source.text, index) for index, number in enumerate(ids(version.document))}

    def target(self, name: str, inputs: tuple[Path, ...]) -> Path:
        """Its own path, or that of a copy in the same folder."""
        if name != Path(name).name or "\\" in name or not name.isprintable() or len(name.encode()) > 200:
            raise RegaliaError(f"{name!r} is not a plain file name. A copy is saved beside the definition.")
        path = self.path.with_name(name or self.path.name)
        others = [each for each in inputs if self.is_new or each != self.path.resolve()]
        writing.check_target("definition", path, others)
        if path != self.path and path.is_symlink():
            raise RegaliaError(f"{path.name} is a link. Choose another name.")
        return path

    def encoded(
        self, definition: Definition, document: Document, path: Path, roots: list[Path]
    ) -> tuple[bytes, list[str]]:
        """What a save would write, and a message for all that this leaves out."""
        named = zip(ids(document), attachments(document), strict=True)
        origins = {each["name"]: self._origins[number] for number, each in named if number in self._origins}
        definition = dataclasses.replace(definition, source=dataclasses.replace(self.source, origins=origins))
        with muted():  # Expanding chains assembles the character, whose warnings the editor shows anyway.
            content = writable(definition, path, roots)
        with muted() as losses:
            return writing.encoded(content, path), losses

    def note_saved(self, document: Document, path: Path, roots: list[Path]) -> None:
        """A new definition takes the name that it was first saved under."""
        if path != self.path and not (self.is_new and path.suffix.lower() == self.path.suffix.lower()):
            return
        was_new, self.path = self.is_new, path
        with muted():
            self.seen = self.read(roots, document)
        if was_new and self.seen.source.root == self.source.root:
            self.take(self.seen)
        elif was_new:  # A CDF's paths are from its asset root, and the document's are not.
            self.source = dataclasses.replace(self.source, path=path)
