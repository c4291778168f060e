"""Where a prop goes on a character, and which of the things that it holds already are spare."""

from typing import NamedTuple

from regalia.definition import JointAttachment
from regalia.model import Model
from regalia.model.humanoid import find_humanoid, vocabulary
from regalia.model.units import likely_unit, rest_meshes, size_of

_IN_THE_LEFT = {"shield", "buckler", "bow", "book", "spellbook"}


class Placement(NamedTuple):
    attachment: JointAttachment
    #: The comment above it in the definition.
    note: str
    #: For the user: what was found, and what was not. Either may be empty.
    found: str
    missing: str


class Props:
    """`base` is the character in metres, with the skins that it wears."""

    def __init__(self, base: Model) -> None:
        self._base, self._humanoid = base, find_humanoid(base)
        self._filled: list[str] = []

    def place(self, name: str, path: str, prop: Model) -> Placement:
        sides = ["left", "right"] if vocabulary(name) & _IN_THE_LEFT else ["right", "left"]
        side = next((side for side in sides if side not in self._filled), sides[0])
        grip = self._grip(side)
        joint = self._base.unique_name(min(self._base.joints, default=0) if grip < 0 else grip)
        scale = unit if (unit := likely_unit(size_of(rest_meshes(prop)))) < 1 else None
        self._filled.append(side)
        attachment = JointAttachment(name=name, joint=joint, model=path, scale=scale)
        note = "Place it with `position` and `rotation`."
        if grip < 0:
            return Placement(attachment, note, "", f"a hand for {path}, so it is on {joint!r}")
        return Placement(attachment, note, f"a prop in {path}, which is on {joint!r}", "")

    def _grip(self, side: str) -> int:
        """A hand's joint for props, or else the hand, or -1."""
        hand = self._humanoid.roles.get(f"{side}Hand", -1) if self._humanoid else -1
        below = self._base.subtree(hand) if hand >= 0 else []
        words = {"slot", "handslot", "socket", "weapon", "prop", "grip", "item"}
        return next(
            (n for n in below if vocabulary(self._base.nodes[n].name) & words and not self._base.nodes[n].geometry),
            hand,
        )

    def spares(self) -> list[int]:
        """The mesh nodes to hide. Bought characters often hold every weapon of their pack at once."""
        nodes, spares = self._base.nodes, list[int]()
        for side in ("left", "right"):
            grip = self._grip(side)
            held = [n for n in self._base.children[grip] if grip >= 0 and nodes[n].geometry and not nodes[n].skin]
            held.sort(key=lambda n: (side == "left") != bool(vocabulary(nodes[n].name) & _IN_THE_LEFT))
            spares += held[side not in self._filled :]
        return spares
