"""What the name of a joint says about it."""

import functools
import itertools
import re
import unicodedata
from typing import NamedTuple

from regalia.model.names import words

#: Words of joints that steer or correct a limb, and are no part of it.
_HELPERS = {"ik", "pole", "target", "control", "ctrl", "mch", "org", "slot", "socket"}
_HELPERS |= {"roll", "twist", "helper", "share"}
#: Words of nodes that mark a point, and bend nothing.
_MARKERS = {"end", "tip", "nub", "leaf", "heel", "headtop"}
#: MikuMikuDance's standard names. Where one begins with another, the longer comes first.
_JAPANESE = {
    "左": "left",
    "右": "right",
    "頭": "head",
    "手首": "wrist",
    "足首": "ankle",
    "首": "neck",
    "ひじ": "elbow",
    "肘": "elbow",
    "ひざ": "knee",
    "膝": "knee",
    "つま先": "toe",
    "足先": "toe",
    "親指": "thumb",
    "人差し指": "index",
    "人差指": "index",
    "人指": "index",
    "中指": "middle",
    "薬指": "ring",
    "小指": "little",
    "捩": "twist",
    "先": "tip",
}
_JAPANESE_WORD = re.compile("|".join(_JAPANESE))


class Hint(NamedTuple):
    words: frozenset[str]
    side: str
    is_helper: bool
    is_marker: bool


def side_of(name: str) -> str:
    """ "left", "right", or "" for a name that has neither."""
    return hint(name).side


def vocabulary(name: str) -> set[str]:
    """A name's words without their numbers, and each pair of neighbours as one word."""
    return set(hint(name).words)


@functools.lru_cache(maxsize=4096)  # The names of a few large rigs, which are read again on each edit.
def hint(name: str) -> Hint:
    if not name.isascii():
        name = _JAPANESE_WORD.sub(lambda word: f" {_JAPANESE[word[0]]} ", unicodedata.normalize("NFKC", name))
    plain = [word.rstrip("0123456789") for word in words(name)]
    side = "left" if {"l", "left"} & {*plain} else "right" if {"r", "right"} & {*plain} else ""
    found = frozenset((*plain, *(a + b for a, b in itertools.pairwise(plain))))
    return Hint(found, side, bool(found & _HELPERS), bool(found & _MARKERS))
