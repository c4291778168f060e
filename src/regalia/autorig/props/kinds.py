"""What kind of thing a prop is, from its names or else its shape, and what unit it is in."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from regalia.autorig.props import hafts, hats, plates, vessels
from regalia.autorig.props.shape import Shape
from regalia.model import Model
from regalia.model.names import words


class Kind(NamedTuple):
    #: As a message calls it.
    label: str
    #: Where it goes, best first. "left" and "right" are the arms.
    places: tuple[str, ...]
    #: The most that it measures for a person, in metres, even in a cartoon.
    largest: float
    words: str = ""


_WEAPON, _SMALL = ("right", "left", "back"), ("right", "left", "hip")
KINDS = {
    "blade": Kind(
        "a blade",
        _WEAPON,
        6,
        "sword blade dagger knife katana sabre saber scimitar rapier cutlass machete claymore falchion cleaver kunai",
    ),
    "haft": Kind(
        "a hafted tool",
        _WEAPON,
        6,
        "axe ax battleaxe greataxe handaxe waraxe pickaxe pick hatchet tomahawk hammer mace club maul mallet bat flail "
        "morningstar torch sickle wrench sceptre scepter",
    ),
    "pole": Kind(
        "a pole", _WEAPON, 7, "staff stave spear lance pike halberd glaive trident scythe javelin polearm broom shovel"
    ),
    "wand": Kind("a wand", _SMALL, 3, "wand"),
    "long": Kind("a long thing with a grip", _WEAPON, 7),
    "bow": Kind("a bow", ("left", "right", "back"), 4, "bow longbow shortbow"),
    "crossbow": Kind("a crossbow", _WEAPON, 3, "crossbow"),
    "gun": Kind("a gun", _WEAPON, 3, "gun handgun shotgun pistol revolver rifle musket blaster smg"),
    "shield": Kind("a shield", ("left", "right", "back"), 3, "shield buckler targe"),
    "quiver": Kind("a quiver", ("back", "hip"), 3, "quiver"),
    "pack": Kind("a pack", ("back",), 3, "backpack rucksack knapsack jetpack pack bag"),
    "pouch": Kind("a pouch", ("hip",), 1, "pouch purse satchel holster"),
    "hat": Kind("a hat", ("head",), 4, "hat tophat cap crown circlet tiara beret bonnet turban fedora sombrero beanie"),
    "helmet": Kind("a helmet", ("head",), 4, "helmet helm hood"),
    "cup": Kind("a cup", _SMALL, 1, "mug cup teacup tankard stein jug"),
    "book": Kind("a book", ("left", "right", "hip"), 1.5, "book spellbook tome grimoire"),
    "small": Kind("a small thing", _SMALL, 1, "bomb smokebomb grenade bottle potion flask goblet orb ball apple"),
    # These have a place, but no rule here finds it. Their names keep a hollow one from being taken for a hat.
    "worn": Kind(
        "a thing to wear",
        _SMALL,
        3,
        "armor armour cuirass vest pauldron boot shoe glove gauntlet bracer belt cape cloak mask glasses ring necklace",
    ),
    "": Kind("a prop", _SMALL, 7),
}
_BY_WORD = {word: name for name, kind in KINDS.items() for word in kind.words.split()}
#: A person's height in metres, for which `Kind.largest` is given.
_PERSON = 1.75
#: What is longer than this fraction of a character's height is not carried in the palm.
_BULKY = 0.18


def _kind_of_word(word: str) -> str:
    """A long word may also end a compound, as in "broadsword". A short one may not, as in "elbow"."""
    forms = (word, word.removesuffix("s"))
    ends = (known for known in _BY_WORD if len(known) > 4 and word.endswith(known))
    return _BY_WORD.get(next(itertools.chain((form for form in forms if form in _BY_WORD), ends), ""), "")


def kind_in(name: str) -> str:
    """The kind that a name gives, or "". Its last noun counts, as in "bow_quiver", but not one after "of" or "with"."""
    plain = [word.rstrip("0123456789") for word in words(name)]
    plain = list(itertools.takewhile(lambda word: word not in ("of", "with"), plain))
    found = [
        (word != "pack", _BY_WORD.get(before + word) or _kind_of_word(word))  # A pack may be a pack of models.
        for before, word in itertools.pairwise(["", *plain])
    ]
    return max(((rank, n, kind) for n, (rank, kind) in enumerate(found) if kind), default=(0, 0, ""))[2]


def named_kind(stem: str, prop: Model) -> str:
    """From the file's name, or else from a node or a mesh that is the whole prop: a sword's "cap" is no hat."""
    meshes = {index for index, node in enumerate(prop.nodes) if node.geometry}
    first = min(meshes, default=-1)
    whole = [prop.nodes[n] for n in [first, *prop.ancestors(first)] if meshes <= {*prop.subtree(n)}] if meshes else []
    names = [stem, *(node.name for node in whole), *(node.geometry.name for node in whole if node.geometry)]
    return next(filter(None, map(kind_in, names)), "")


def unit_of(size: float, kind: str, height: float) -> float:
    """1 for a size that a kind can have beside a character of this height; else centimetres, millimetres and so on."""
    largest = KINDS[kind].largest * max(height / _PERSON, 1)
    smallest = KINDS[kind].largest * min(height / _PERSON, 1) / 100 if kind else 0.01 * height
    if size > largest:
        return 10.0 ** max(min(math.floor(math.log10(largest / size)), -2), -6)
    return 100.0 if 0 < size < smallest else 1.0


def shaped_kind(shape: Shape, height: float) -> str:
    """The kind that a shape in metres suggests, or ""."""
    own = shape.along(hafts.lengthwise(shape))
    width, length, thickness = own.size
    girths, is_bulky = hafts.girths(own), length > _BULKY * height
    narrow = np.quantile(girths, 0.25)
    if hafts.is_bow(shape):
        return "bow"
    # A tube is about as thick all along, and too thick for its length to be a haft.
    is_tube = length > 2 * width and narrow > max(0.55 * girths.max(), 0.09 * length) and thickness > 0.4 * width
    if is_tube and is_bulky and plates.open_end(shape, shape.axes[:, 0]):
        return "quiver"
    if thickness < 0.5 * length and hafts.is_crossbow(shape):
        return "crossbow"
    if narrow < 0.17 * length and thickness < 0.4 * length:
        return "long"
    if hats.has_brim(shape):
        return "hat"
    if thickness < 0.5 * width and width > 0.35 * length and own.relief.cover > 0.55 and is_bulky:
        depth = np.median(own.relief.front - own.relief.back)
        if depth < 0.25 * width:
            return "shield"
    if vessels.is_cup(shape):
        return "cup"
    if hats.is_hollow(shape):
        return "hat"
    return "pack" if is_bulky and own.relief.cover > 0.8 else ""
