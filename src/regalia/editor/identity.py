"""What tells one attachment from another through renaming, moving, undo and saving: a number that no file holds.

In the editor's documents each attachment has a *memo* under a key that no definition can have.
"""

import itertools
from typing import Any

from regalia.editor.history import Document
from regalia.formats.match_tables import match_tables

#: Its table has the attachment's `id`, and whatever else the editor remembers of it.
MEMO = "#"
_IDS = itertools.count(1)


def new_id() -> int:
    return next(_IDS)


def attachments(document: Document) -> list[Document]:
    return list(document.get("attachment", []))


def put(document: Document, listed: list[Document]) -> None:
    document["attachment"] = listed
    if not listed:
        del document["attachment"]


def memo(attachment: Document) -> dict[str, Any]:
    found: dict[str, Any] = attachment.setdefault(MEMO, {"id": next(_IDS)})
    return found


def ids(document: Document) -> list[int]:
    """Of each attachment. One that is new gets its own here."""
    return [memo(each)["id"] for each in attachments(document)]


def as_new(attachment: Document) -> Document:
    """The attachment's values, without its memo."""
    return {key: value for key, value in attachment.items() if key != MEMO}


def values_of(document: Document) -> Document:
    """The document as a file would hold it."""
    return document | {"attachment": list(map(as_new, attachments(document)))} if "attachment" in document else document


def recognised(document: Document, earlier: Document) -> Document:
    """A document that was read from a file, whose attachments have the identities of those in an earlier version."""
    known, listed = attachments(earlier), attachments(document)
    found = match_tables(list(map(as_new, known)), listed, "name", by_place=False)
    for attachment, index in zip(listed, found, strict=True):
        attachment[MEMO] = {"id": next(_IDS) if index is None else memo(known[index])["id"]}
    return document
