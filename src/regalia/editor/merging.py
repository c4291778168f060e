"""Two sets of edits to one document as one: ours, made in the editor, and theirs, made on disk."""

from collections.abc import Callable
from typing import Any, NamedTuple

from regalia.editor.history import Document
from regalia.editor.identity import MEMO, as_new, attachments, ids, put


class Collision(NamedTuple):
    """A value that both have changed, each in its own way. None is the default, or a deletion."""

    #: The same for as long as the collision lasts.
    key: str
    #: For the user.
    label: str
    ours: Any
    theirs: Any


#: Whether our side of a collision is kept.
Judge = Callable[[Collision], bool]


def merged(base: Document, ours: Document, theirs: Document, keeps_ours: Judge) -> Document:
    tops = ({key: value for key, value in each.items() if key != "attachment"} for each in (base, ours, theirs))
    result: Document = _Merge("", "", keeps_ours).value(*tops)
    old, our, their = (dict(zip(ids(each), attachments(each), strict=True)) for each in (base, ours, theirs))
    kept = {}
    for number, either in (their | our).items():
        versions = (as_new(each[number]) if number in each else None for each in (old, our, their))
        if (values := _Merge(f"/{number}", str(either.get("name", "")), keeps_ours).attachment(*versions)) is not None:
            kept[number] = values | {MEMO: either[MEMO]}
    names = {number: each.get("name") for number, each in kept.items()}
    was, ours_is, theirs_is = ([number for number in each if number in kept] for each in (old, our, their))
    order = _Merge("order", "the order of attachments", keeps_ours).order(was, ours_is, theirs_is, names.get)
    put(result, [kept[number] for number in order])
    return result


def collisions(base: Document, ours: Document, theirs: Document) -> list[Collision]:
    found: list[Collision] = []

    def note(collision: Collision) -> bool:
        found.append(collision)
        return True

    merged(base, ours, theirs, note)
    return found


class _Merge(NamedTuple):
    """Of the value at one place."""

    key: str
    label: str
    keeps_ours: Judge

    def attachment(self, base: Any, ours: Any, theirs: Any) -> Any:
        """Values of different types, or of different simulations, cannot be mixed."""
        kinds = [each and (each["type"], *(key in each for key in _KINDS)) for each in (base, ours, theirs)]
        if (
            base not in (ours, theirs)
            and ours != theirs
            and kinds[1] != kinds[2]
            and not _is_switch(base, ours, theirs)
        ):
            return self._judged(ours, theirs)
        return self.value(base, ours, theirs)

    def value(self, base: Any, ours: Any, theirs: Any) -> Any:
        if theirs in (base, ours):
            return ours
        if ours == base:
            return theirs
        if isinstance(ours, dict) and isinstance(theirs, dict):
            old: Any = base if isinstance(base, dict) else {}
            parts = {key: self._at(key).value(old.get(key), ours.get(key), theirs.get(key)) for key in ours | theirs}
            return {key: value for key, value in parts.items() if value is not None}
        if all(map(_is_names, (base or [], ours, theirs))):
            gone = set(base or ()) - (set(ours) & set(theirs))
            old, ours, theirs = ([name for name in each if name not in gone] for each in (base or [], ours, theirs))
            return self.order(old, ours, theirs, str)
        return self._judged(ours, theirs)

    def order(self, base: list[Any], ours: list[Any], theirs: list[Any], shown: Callable[[Any], Any]) -> list[Any]:
        """The order of whichever has changed it. What only the other has goes after what it follows there."""
        old, our, their = (
            [x for x in each if x in base and x in ours and x in theirs] for each in (base, ours, theirs)
        )
        is_ours = their in (old, our)
        if not is_ours and our != old:
            is_ours = self.keeps_ours(Collision(self.key, self.label, list(map(shown, our)), list(map(shown, their))))
        result, other = (list(ours), theirs) if is_ours else (list(theirs), ours)
        for position, item in enumerate(other):
            if item not in result:
                result.insert(result.index(other[position - 1]) + 1 if position else 0, item)
        return result

    def _at(self, key: str) -> "_Merge":
        return _Merge(f"{self.key}/{key}", f"{self.label} {key}".lstrip(), self.keeps_ours)

    def _judged(self, ours: Any, theirs: Any) -> Any:
        return ours if self.keeps_ours(Collision(self.key, self.label, ours, theirs)) else theirs


_KINDS = ("pendulum", "spring", "projection")


def _is_switch(base: Any, ours: Any, theirs: Any) -> bool:
    """Whether only one has changed the simulation, and neither the type."""
    if not (base and ours and theirs and ours["type"] == theirs["type"]):
        return False
    old, our, their = ([each.get(key) for key in _KINDS] for each in (base, ours, theirs))
    return old in (our, their)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value) and len(set(value)) == len(value)
