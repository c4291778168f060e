"""Changes to a document that need nothing but the document. Each works on a copy that it is handed."""

import copy
import glob
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from regalia.definition import Attachment
from regalia.definition.kinds import keyed_fields
from regalia.editor.history import Document
from regalia.editor.identity import MEMO, as_new, attachments, memo, put
from regalia.errors import RegaliaError, listing
from regalia.model.names import matches

TYPES = {holder.TYPE: holder for holder in get_args(Attachment)}
SIMULATIONS = ("pendulum", "spring", "projection")
#: The defaults are CryEngine's, whose spring has no stiffness. These sag by 2 cm, and bounce a few times.
_FIRST_VALUES = {"spring": {"stiffness": 500, "damping": 8, "range": 0.06}}


def free_name(document: Document, wanted: str) -> str:
    taken, name, number = [each.get("name") for each in attachments(document)], wanted, 1
    while name in taken:
        name, number = f"{wanted}_{number + 1}", number + 1
    return name


def set_value(document: Document, keys: Sequence[str | int], value: Any) -> None:
    """Set one value; None gives it its default. What cannot go with the new value gives way."""
    *above, key = keys
    if keys[0] == "attachment" and (len(keys) < 3 or keys[2] in ("type", MEMO)):
        raise RegaliaError("an attachment is changed one value at a time, and its type by a command of its own.")
    table: Any = document
    for step in above:
        table = table[step] if isinstance(step, int) else table.setdefault(step, {})
    if len(keys) == 3 and keys[0] == "attachment":
        value = _make_way(document, table, str(key), value)
    if list(keys) == ["scale"]:
        _scale_paint(document, 1 if value is None else value)
    if key == "response" and value == "short-vector":
        for needless in ("axis", "toward", "capsule"):
            table.pop(needless, None)
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


def _scale_paint(document: Document, scale: Any) -> None:
    """Strokes stay on their meshes. While the document's scale is no number, each cloth remembers the last that was."""
    for attachment in attachments(document):
        if "paint" not in attachment:
            continue
        before = memo(attachment).pop("painted at", document.get("scale", 1))
        if not isinstance(scale, int | float) or scale <= 0:
            memo(attachment)["painted at"] = before
            continue
        for stroke in attachment["paint"]:
            stroke["path"] = [[float(f"{part * scale / before:.6g}") for part in point] for point in stroke["path"]]
            stroke |= {key: float(f"{stroke[key] * scale / before:.4g}") for key in stroke.keys() & {"radius", "reach"}}


def _make_way(document: Document, attachment: Document, key: str, value: Any) -> Any:
    """Returns the value to set."""
    remembered = memo(attachment)
    if key == "name" and value != attachment.get("name"):
        remembered.setdefault("known as", attachment.get("name"))
        remembered["renamed"] = 1 + max(memo(each).get("renamed", 0) for each in attachments(document))
    if key not in SIMULATIONS:
        return value
    # The values of a kind of simulation come back when it is chosen again.
    for kind in attachment.keys() & set(SIMULATIONS):
        remembered[kind] = attachment.pop(kind), attachment.get("redirect")
    if value is None or key == "projection":
        attachment.pop("redirect", None)
    if value != {}:
        return value
    table, redirect = remembered.pop(key, (_FIRST_VALUES.get(key, {}), None))
    attachment |= {"redirect": True} if redirect else {}
    return copy.deepcopy(table)


def set_role(document: Document, role: str, joint: str | None) -> None:
    """A joint has one role. None leaves the role to be found."""
    roles = {key: name for key, name in document.get("roles", {}).items() if key != role and name != joint}
    set_value(document, ["roles"], roles | ({role: joint} if joint else {}) or None)


def known_name(attachment: Document) -> Any:
    return memo(attachment).get("known as", attachment.get("name"))


def follow_names(document: Document) -> None:
    """Mend what refers to renamed attachments. While a name is empty or taken, the one before it is still used."""
    listed = attachments(document)
    for attachment in listed:
        taken = [known_name(each) for each in listed if each is not attachment]
        if attachment["type"] == "lozenge" and attachment.get("replace"):  # No other name can be right.
            continue
        if "known as" in memo(attachment) and (name := attachment.get("name")) and name not in taken:
            _follow_name(document, attachment, str(name))
            del memo(attachment)["known as"]
            follow_names(document)  # Another may have been waiting for the name that this has given up.


def name_clash(document: Document, *, any_case: bool) -> tuple[int, str] | None:
    """The index of an attachment whose name another has, and a message. Of the two, it is the last renamed."""
    listed, seen = attachments(document), dict[str, int]()
    for index, attachment in enumerate(listed):
        name = str(attachment.get("name", index))
        if (other := seen.setdefault(name.casefold() if any_case else name, index)) != index:
            blamed = max(index, other, key=lambda each: memo(listed[each]).get("renamed", 0))
            reason = ", since a CDF ignores case" * (listed[other].get("name") != attachment.get("name"))
            return blamed, f"the name {listed[blamed]['name']!r} is taken{reason}. Give each attachment its own."
    return None


def _tables(document: Document) -> Iterator[Document]:
    for attachment in attachments(document):
        yield from (attachment[key] for key in SIMULATIONS if isinstance(attachment.get(key), dict))


def _follow_name(document: Document, attachment: Document, new: str | None) -> None:
    """Mend what names an attachment that is renamed, or deleted for None."""
    old = known_name(attachment)
    for table in _tables(document) if attachment["type"] == "lozenge" else ():
        patterns = [str(each) for each in table.get("collide", [])]
        if (
            new
            and old not in patterns
            and [any(matches(str(name), each) for each in patterns) for name in (old, new)] == [True, False]
        ):
            table["collide"] = [*table["collide"], new]
        elif old in patterns:
            table["collide"] = list(filter(None, (new if name == old else name for name in table["collide"])))
    for other in attachments(document) if attachment["type"] == "skin" and new else ():
        if other.get("mesh") == old:
            other["mesh"] = new
        elif isinstance(other.get("mesh"), list):
            other["mesh"] = [new if name == old else name for name in other["mesh"]]
    if attachment["type"] == "cloth":  # Its joints are named after it, and a row of projections may be on them.
        grid = f"{glob.escape(str(old))}_x00_y*"
        for other in attachments(document):
            other |= {"joint": f"{glob.escape(new)}_x00_y*"} if new and other.get("joint") == grid else {}
        put(document, [other for other in attachments(document) if new or other.get("joint") != grid])
    if old in document.get("bind", {}):
        file = document["bind"].pop(old)
        document["bind"] |= {new: file} if new else {}


def insert(document: Document, attachment: Document, index: int | None = None) -> int:
    listed = attachments(document)
    index = len(listed) if index is None else index
    put(
        document,
        [*listed[:index], as_new(attachment) | {"name": free_name(document, attachment["name"])}, *listed[index:]],
    )
    return index


def duplicate(document: Document, index: int) -> int:
    double = copy.deepcopy(attachments(document)[index])
    if double["type"] == "lozenge":  # It replaces by its name, which the copy does not have.
        double.pop("replace", None)
    return insert(document, double, index + 1)


def move(document: Document, index: int, to: int) -> int:
    listed = attachments(document)
    to = min(max(to, 0), len(listed) - 1)
    listed.insert(to, listed.pop(index))
    put(document, listed)
    return to


def delete(document: Document, index: int) -> int:
    listed = attachments(document)
    gone = listed.pop(index)
    put(document, listed)
    if not gone.get("replace"):  # Or else the base's own comes back under that name.
        _follow_name(document, gone, None)
    return min(index, len(attachments(document)) - 1)


def retyped(attachment: Document, to: str, joint: str) -> Document:
    """An attachment of another type, with the values that the two share. `joint` serves if it needs one."""
    if to not in TYPES:
        raise RegaliaError(f"there is no type {to!r}. Choose from {listing(TYPES)}.")
    fields = keyed_fields(TYPES[to])
    result = {"name": attachment["name"], "type": to} | {k: v for k, v in attachment.items() if k in (*fields, MEMO)}
    if "joint" in fields and to != "cloth":
        result.setdefault("joint", joint)
    if attachment["type"] == "face":
        result |= {key: "character" for key in ("position_space", "rotation_space") if key in fields}
    if to == "lozenge":
        result.setdefault("radius", 0.1)
    if isinstance(pendulum := result.get("pendulum"), dict):
        is_socket = to in ("joint", "face")
        kept = {key: value for key, value in pendulum.items() if key != ("length" if is_socket else "axis")}
        result["pendulum"] = {k: v["root"] if is_socket and isinstance(v, dict) else v for k, v in kept.items()}
    return result
