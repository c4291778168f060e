"""A source with the parts that one job has chosen."""

import dataclasses
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from regalia.assembly import assemble
from regalia.definition import Attachment, Definition, Location, SkinAttachment
from regalia.definition.character import checked_definition
from regalia.errors import RegaliaError, listing, shown, suggest, warn
from regalia.formats.options import Value
from regalia.formats.reading import Content, Reader
from regalia.incremental import IncrementalAssembler
from regalia.model import Model
from regalia.model.names import matches
from regalia.pipeline.load import definition_of, make_reader
from regalia.rig import Rig
from regalia.runtime.character import Character

#: The name under which a part replaces a definition's base.
BASE = "base"
#: What a socket is bound to, to stay empty. Only `bind` outranks a pattern, and a model that the base has put there.
_NOTHING = "<no part>"
_EMPTY = Model(())


class _Reader(Reader):
    def read_any(
        self,
        reference: str | os.PathLike[str],
        location: Location | None = None,
        values: Mapping[str, Value] | None = None,
    ) -> Content:
        return _EMPTY if reference == _NOTHING else super().read_any(reference, location, values)


class _TrialReader(_Reader):
    def check_settings(self, names: Iterable[str], location: Location) -> None:
        """A trial leaves out models, whose controls the definition may set."""


def load_with_parts(
    source: Path, parts: Mapping[str, Path | None], offered: Collection[str], options: Mapping[str, Any]
) -> Character:
    """`options` are those of `load`. A part in `offered` can be gone without even if the source has no such thing."""
    plain = make_reader(options["roots"], options["values"], options["texture_size"], options["raw_brushes"])
    reader = _Reader(plain.files.roots, plain.options)
    definition = original = definition_of(reader, source, options["bind"], options["meshes"], options["solver"])
    contents = {name: reader.read(path) for name, path in parts.items() if path}
    # A file gives its warnings when it is first read, so the trials, which are quiet, have a reader of their own.
    trials = IncrementalAssembler(_TrialReader(reader.files.roots, reader.options))

    undecided = {}
    for name, path in parts.items():
        if own := next((each for each in definition.attachments if each.name == name), None):
            definition = _replaced(definition, own, path)
        elif path and name == BASE:
            definition = dataclasses.replace(definition, base=path)
        elif name in definition.bind or _is_rigid(contents.get(name)):
            definition = _bound(definition, name, path)
        else:
            undecided[name] = path
    definition = _without_orphans(original, definition, trials)

    # Files come first, since they may bring the sockets that the others empty.
    for name, path in sorted(undecided.items(), key=lambda part: not part[1]):
        rig = _trial(definition, trials)
        sockets = _sockets(rig) if rig else []
        if any(matches(socket, name) for socket in sockets) or not (rig or path or name in offered):
            definition = _bound(definition, name, path)
        elif rig and name in rig.parts:
            raise RegaliaError(f"--part {name}: that skin is in a definition within {shown(source)}. Bake that one.")
        elif path:
            skin = SkinAttachment(name=name, model=path)
            definition = dataclasses.replace(definition, attachments=(*definition.attachments, skin))
        elif name not in offered:
            hint = suggest(name, [*(each.name for each in original.attachments if hasattr(each, "model")), *sockets])
            raise RegaliaError(f"--part {name}=: {shown(source)} has no attachment or socket {name!r}. {hint}")

    rig = assemble(checked_definition(definition, definition.source), reader, options["clips"])
    for name in (undecided.keys() & _sockets(rig)) - definition.bind.keys():
        raise RegaliaError(f"--part {name}: that socket comes with another part. Give that --part first.")
    return Character(rig)


def _is_rigid(content: Model | Definition | None) -> bool:
    return isinstance(content, Model) and not any(node.skin for node in content.nodes)


def _sockets(rig: Rig) -> list[str]:
    return [node.socket for node in rig.model.nodes if node.socket]


def _bound(definition: Definition, name: str, path: Path | None) -> Definition:
    """Of the patterns that fit a socket the last decides, so this entry goes to the end."""
    others = {key: file for key, file in definition.bind.items() if key != name}
    return dataclasses.replace(definition, bind={**others, name: path or _NOTHING})


def _replaced(definition: Definition, own: Attachment, path: Path | None) -> Definition:
    """The definition with another model, or none, in one of its attachments."""
    if not hasattr(own, "model"):
        raise RegaliaError(f"--part {own.name}: that attachment is a {own.TYPE}, which holds no model.")
    is_skin = isinstance(own, SkinAttachment)
    if not is_skin and any(matches(own.name, key) for key in definition.bind):
        return _bound(definition, own.name, path)
    attachments, changes = list(definition.attachments), {"model": path}
    at = attachments.index(own)
    attachments[at : at + 1] = [] if is_skin and not path else [dataclasses.replace(own, **changes)]  # type: ignore[arg-type]
    return dataclasses.replace(definition, attachments=tuple(attachments))


def _uncut(attachments: Iterable[Attachment]) -> tuple[Attachment, ...]:
    """A trial is only for names, so it skips the slow cut."""
    return tuple(
        dataclasses.replace(each, covers=False) if isinstance(each, SkinAttachment) else each for each in attachments
    )


def _trial(definition: Definition, trials: IncrementalAssembler) -> Rig | None:
    """The character so far. None if it is at fault, or needs a part still to come: the last assembly tells which."""
    try:
        return trials.rig(dataclasses.replace(definition, attachments=_uncut(definition.attachments), clips=()))
    except RegaliaError:
        return None


def _without_orphans(original: Definition, changed: Definition, trials: IncrementalAssembler) -> Definition:
    """The changed definition, less what was on the joints or meshes of a skin that it no longer has."""
    skins = [
        [each for each in version.attachments if isinstance(each, SkinAttachment)] for version in (original, changed)
    ]
    if all(skin in skins[1] for skin in skins[0]):
        return changed
    rigs = [
        trials.rig(dataclasses.replace(version, attachments=_uncut(worn), clips=(), bind={}))
        for version, worn in zip((original, changed), skins, strict=True)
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
