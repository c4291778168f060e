"""The springs and colliders of the base's own file, as attachments that can be edited.

One that is changed is *adopted*: the definition gets a copy of it with `replace = true`.
"""

import copy
import dataclasses
import glob
import re

from regalia.definition import ChainAttachment, LozengeAttachment
from regalia.definition.character import GROUND
from regalia.definition.kinds import plain
from regalia.editor import edits, identity
from regalia.editor.history import Document
from regalia.maths import transforms
from regalia.rig import Rig
from regalia.rig.setup import Driver, Lozenge

_SIDES = frozenset({"l", "r", "c", "left", "right", "center", "centre", "middle"})


def natives(rig: Rig) -> list[Document]:
    """Those that nothing has replaced, chains first. Each would move just as it does now."""
    drivers = {driver.attachment: driver for driver in rig.setup.drivers if driver.is_native}
    lozenges = {lozenge.name: lozenge for lozenge in rig.setup.lozenges if lozenge.is_native}
    chains = [each for each in rig.model.attachments if isinstance(each, ChainAttachment) and each.name in drivers]
    shapes = [each for each in rig.model.attachments if isinstance(each, LozengeAttachment) and each.name in lozenges]
    found = [plain(_chain(rig, each, drivers[each.name])) for each in chains]
    found += [plain(_lozenge(rig, each, lozenges[each.name])) for each in shapes]
    return [each | {"replace": True} for each in found]


def _chain(rig: Rig, chain: ChainAttachment, driver: Driver) -> ChainAttachment:
    """The driver has the definition's `scale` in it, and the lozenges that the definition has added."""
    met = tuple(glob.escape(rig.setup.lozenges[index].name) for index in driver.lozenges)
    return dataclasses.replace(chain, pendulum=dataclasses.replace(chain.pendulum, radius=driver.radius, collide=met))


def _lozenge(rig: Rig, attachment: LozengeAttachment, lozenge: Lozenge) -> LozengeAttachment:
    centre = transforms.transform_points(rig.model.rest_world[lozenge.node], lozenge.lozenge_to_node[:3, 3])
    position, size = (tuple((each.round(6) + 0.0).tolist()) for each in (centre, lozenge.size))
    return dataclasses.replace(attachment, position=position, size=size, radius=lozenge.radius)


def follow_lozenges(before: Document, document: Document) -> None:
    """A file's own springs meet every lozenge that the definition has. Those that were adopted go on doing so."""
    known, listed = set(identity.ids(before)), identity.attachments(document)
    new = [each for each in listed if each["type"] == "lozenge" and identity.memo(each)["id"] not in known]
    added = [glob.escape(each["name"]) for each in new if not each.get("replace")]
    added += [GROUND] if "ground" in document and "ground" not in before else []
    gone = [GROUND] if "ground" in before and "ground" not in document else []
    for table in [each.get("pendulum", {}) for each in listed if each.get("replace")] if added or gone else ():
        if table.get("response") == "vrm" and "*" not in (met := table.get("collide", ["*"])):
            table["collide"] = [name for name in dict.fromkeys([*met, *added]) if name not in gone]


def _family(attachment: Document) -> tuple[str, ...]:
    """Its name's words. Exporters number the strands of one head of hair, and letter the sides of a skirt."""
    words = re.findall(r"[A-Z]?[a-z]+|[^\W\d_]", str(attachment.get("name")))
    return tuple(word for word in map(str.lower, words) if word not in _SIDES)


class Inherited:
    """Gives each an identity, which it keeps when it is adopted."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        #: By identity. A drag goes on adopting one that the character no longer lists.
        self._values: dict[int, Document] = {}

    def listed(self, natives: list[Document], document: Document) -> dict[int, Document]:
        """By identity, those of some natives that a document has not adopted."""
        own = {identity.memo(each)["id"]: each for each in identity.attachments(document)}
        names, found = {each.get("name") for each in (*natives, *own.values())}, {}
        self._ids = {name: number for name, number in self._ids.items() if name in names or number in own}
        for native in natives:
            number = self._ids.setdefault(native["name"], identity.new_id())
            if number in own and own[number].get("replace") and own[number].get("joint") == native["joint"]:
                continue  # The character has yet to follow the document.
            if number in own:
                number = self._ids[native["name"]] = identity.new_id()
            found[number] = self._values[number] = native
        return found

    def adopt(self, document: Document, number: object) -> None:
        """Put one into a document, if it is one of these and is not there."""
        if isinstance(number, int) and number in self._values and number not in identity.ids(document):
            index = edits.insert(document, copy.deepcopy(self._values[number]))
            document["attachment"][index][identity.MEMO] = {"id": number}

    def families(self, document: Document) -> list[list[int]]:
        """The identities of springs that belong together, adopted or not, so that they can be tuned as one."""
        own = {identity.memo(each)["id"]: each for each in identity.attachments(document)}
        every = {number: self._values[number] for number in self._ids.values() if number in self._values} | own
        by_name = {each.get("name"): n for n, each in every.items() if each["type"] == "chain" and each.get("replace")}
        families: dict[tuple[str, ...], list[int]] = {}
        for number in by_name.values():
            families.setdefault(_family(every[number]), []).append(number)
        return [family for family in families.values() if family[1:]]
