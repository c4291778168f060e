"""The kinds of loose thing, the words that name them, and values that suit each."""

from typing import NamedTuple

import numpy as np

from regalia.definition import ChainAttachment, ClothAttachment, Pendulum, Ramp, RowAttachment
from regalia.model.humanoid import vocabulary


class Kind(NamedTuple):
    """How one sort of loose thing moves."""

    #: The words in a name that identify it.
    words: str
    #: The preset that the mesh solver makes it of.
    fabric: str
    #: This and what follows are the keys of a `Pendulum`.
    angle: float
    #: At root and tip.
    stiffness: tuple[float, float]
    damping: float
    air: float
    #: Whether it keeps the shape that it was modelled in, rather than hanging.
    is_firm: bool = False


#: What grows from the body is stiff, well damped and little moved by air; cloth swings wider and trails. A skirt
#: has the widest limit, since a thigh must be able to lift it.
KINDS = {
    "hair": Kind(
        "hair hairs ponytail pigtail twintail twintails braid braids plait mane beard",
        "hair",
        35,
        (30, 14),
        9,
        0.3,
        True,
    ),
    "tail": Kind("tail tails", "tail", 40, (60, 25), 12, 0.1, True),
    "ears": Kind("ear ears antenna antennae plume feather", "tail", 25, (70, 40), 14, 0.1, True),
    "bun": Kind("bun buns", "tail", 12, (70, 40), 14, 0.1, True),
    "bust": Kind("", "tail", 6, (90, 90), 6, 0.0, True),
    "cape": Kind("cape cloak mantle coattail", "cotton", 70, (14, 5), 6, 0.6),
    "skirt": Kind("skirt dress robe kilt loincloth apron tabard", "wool", 80, (16, 8), 7, 0.1),
    "strap": Kind("strap ribbon scarf sash tassel rope pendant earring", "rope", 60, (10, 6), 5, 0.3),
}


class Loose(NamedTuple):
    """One thing that was found."""

    attachment: ChainAttachment | RowAttachment | ClothAttachment
    kind: str
    #: How it was recognised, for the user.
    reason: str


def kind_of(name: str) -> str:
    found = vocabulary(name)
    return next((kind for kind, values in KINDS.items() if found.intersection(values.words.split())), "")


def pendulum_for(kind: str, length: float) -> Pendulum:
    """The values for a thing of this kind and length. Smaller things swing faster, and are thinner."""
    values = KINDS[kind]
    # The square root keeps the periods of an earring and of a cloak within a narrower range than their lengths.
    return Pendulum(
        angle=values.angle,
        length=float(f"{np.clip(0.35 * length**0.5, 0.05, 2):.2g}"),
        stiffness=Ramp(*values.stiffness),
        damping=values.damping,
        gravity=2 if values.is_firm else 9.81,
        air=values.air,
        radius=round(float(np.clip(0.02 * length, 0.002, 0.1)), 3),
    )
