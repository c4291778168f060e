"""Pairs for a part that has only some of a body, under other names: by where its joints lie and how they hang.

Lengths are fractions of the base's height.
"""

import dataclasses
import itertools
import math
import string
from collections.abc import Collection, Sequence

import numpy as np

from regalia.assembly.limb_skin import INSIDE, LimbSkin
from regalia.assembly.matching import Matching
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import names
from regalia.model.humanoid import ARM, LEG, SIDES, Humanoid
from regalia.model.humanoid.hints import hint
from regalia.model.humanoid.partial import partial_roles

#: Two rigs for one body put a joint within this of each other.
_NEAR = 0.045
#: A joint that its name gives away may be this far off, as a hand is between an A-pose and a T-pose.
_IN_REACH = 0.3
#: A limb is the same in another pose if it is turned by less than this, and as long to within this factor.
_TURNED, _LONGER = math.radians(60), 1.25
#: Words that all the joints of one branch of a body may have in common.
_OF_A_BODY = {"l", "r", "left", "right", "arm", "leg", "spine", "chest", "neck", ""}


def with_places(matching: Matching, humanoid: Humanoid, units: Sequence[float], swinging: Collection[int]) -> Matching:
    """More pairs, with the part in whichever of some units gives the most. The first wins a tie.

    `swinging` are joints of the part that the definition simulates, which are thus not the body's.
    """
    if matching.pairs.keys() >= matching.part.joints:
        return matching
    named = partial_roles(matching.part)
    search = max((_Search(matching, humanoid, named, unit) for unit in units), key=lambda each: each.score)
    if not (found := {node: target for node, target in search.believed().items() if node not in swinging}):
        return matching
    is_in_place = bool(search.distances(found).max() < _NEAR)
    return dataclasses.replace(
        matching,
        pairs=found | dict(matching.pairs),
        by_place=frozenset(found),
        unit=search.unit,
        is_in_place=is_in_place,
    )


class _Search:
    """Goes down the part's tree. Below each pair, it looks from where the base has that joint."""

    def __init__(self, matching: Matching, humanoid: Humanoid, named: dict[str, int], unit: float) -> None:
        self._matching, self._part, self._humanoid, self.unit = matching, matching.part, humanoid, unit
        self._theirs = matching.worlds[0][:, :3, 3] * unit / matching.height
        self._ours = matching.worlds[1][:, :3, 3] / matching.height
        self._roles = {node: role for role, node in humanoid.roles.items()}
        body = {*self._roles, *humanoid.spine, *humanoid.neck}
        # Any rig may have a root at its origin, which says nothing.
        self._body = {node for node in body if transforms.length(self._ours[node]) > INSIDE}
        self._pairs = dict(matching.pairs)
        self._things = self._find_things()
        self._named = self._by_name(named)
        self._pairs |= self._named
        self._descend(-1, -1, self._theirs)
        self._found = {node: target for node, target in self._pairs.items() if node not in matching.pairs}
        self.score = float(np.sum(1 - self.distances(self._found) / _IN_REACH))

    def distances(self, pairs: dict[int, int]) -> Floats:
        return transforms.length(self._theirs[list(pairs)] - self._ours[list(pairs.values())])

    def _find_things(self) -> set[int]:
        """The joints of wings, coat tails and the like, on a part that names some of the body as the base does.

        Such a branch has one word in all its names, as `wing_arm` and `wing_hand` do, that the part's body lacks.
        """
        part, base, pairs = self._part, self._matching.base, self._matching.pairs
        if self._body.isdisjoint(pairs.values()):
            return set()
        words = [{word.rstrip(string.digits) for word in names.words(node.name)} for node in part.nodes]
        # A pair that a definition gives, such as `wing_root` to the chest, does not show how the part names a body.
        alike = (node for node in pairs if words[node] & hint(base.nodes[pairs[node]].name).words)
        common, found = _OF_A_BODY.union(*(words[node] for node in alike)), set[int]()
        for top in (node for node in part.joints - pairs.keys() if part.nodes[node].parent in pairs):
            branch = part.joints.intersection(part.subtree(top))
            if len(branch) > 1 and set.intersection(*(words[node] for node in branch)) - common:
                found |= branch
        return found

    def _by_name(self, named: dict[str, int]) -> dict[int, int]:
        roles, taken, found = self._humanoid.roles, set(self._pairs.values()), {}
        for role, node in named.items():
            target, above = roles.get(role, -1), self._pairs.get(self._matching.matched_above(node), -1)
            # Below a limb's joint that shares its name with the base's, other names are things such as cuffs.
            is_on_limb = above in self._body and above not in self._humanoid.spine
            is_free = _is_finger(role) or not (is_on_limb or node in self._things)
            if target >= 0 and is_free and target not in taken and node not in self._pairs:
                found[node] = target
        return {n: t for (n, t), far in zip(found.items(), self.distances(found), strict=True) if far < _IN_REACH}

    def _descend(self, top: int, target: int, places: Floats) -> None:
        """Pair what is below a pair. `places` has the part's joints where they are if that pair coincides."""
        below = [node for node in self._part.subtree(top) if node != top and node in self._part.joints]
        is_limb = target in self._body and target not in self._humanoid.spine + self._humanoid.neck
        if top not in self._matching.pairs or not is_limb:
            places = self._aligned(top, target, places) if is_limb else places
            for node in below:  # Parents come first, so what is paired ends the search on its branch.
                if node not in self._pairs and self._above(node) == top:
                    self._pair_nearest(node, target, below, places)
        for node in below:
            if node in self._pairs and self._above(node) == top:
                self._descend(node, self._pairs[node], places + self._ours[self._pairs[node]] - places[node])

    def _above(self, node: int) -> int:
        return next((above for above in self._part.ancestors(node) if above in self._pairs), -1)

    def _below(self, target: int) -> set[int]:
        """The base's joints that hang from one in the body."""
        found = set(self._matching.base.subtree(target))
        for node, holder in self._humanoid.loose.items():
            found |= set(self._matching.base.subtree(node)) if holder in found else set()
        return found - {target}

    def _pair_nearest(self, node: int, above: int, rivals: list[int], places: Floats) -> None:
        """Pair a joint with the nearest that fits the tree, unless another of the part's is nearer to that."""
        free = (self._body & self._below(above)) - set(self._pairs.values())
        held = {self._pairs[each] for each in self._part.subtree(node) if each in self._pairs}
        fitting = [each for each in sorted(free) if not held or held <= self._below(each)]
        if not fitting:
            return
        distances = transforms.length(self._ours[fitting] - places[node])
        target, distance = fitting[distances.argmin()], distances.min()
        others = [each for each in rivals if each not in self._pairs]
        if distance < _NEAR and distance < transforms.length(places[others] - self._ours[target]).min() + 1e-4:
            self._pairs[node] = target

    def _aligned(self, top: int, target: int, places: Floats) -> Floats:
        """With a limb turned about its joint to lie along the base's, if a joint below is as far off as the next."""
        role = self._roles.get(target, "")
        following = {s + a: s + b for s in SIDES for limb in (ARM, LEG) for a, b in itertools.pairwise(limb)}
        if following.get(role) not in self._humanoid.roles:
            return places
        wanted = self._ours[self._humanoid.roles[following[role]]] - self._ours[target]
        bones = places[self._part.subtree(top)] - places[top]
        ratios = np.abs(np.log((transforms.length(bones) + 1e-12) / (transforms.length(wanted) + 1e-12)))
        ratios[transforms.angle_between(bones, wanted) > _TURNED] = np.inf
        if ratios.min() > math.log(_LONGER):
            return places
        turn = transforms.arc(transforms.unit(bones[ratios.argmin()]), transforms.unit(wanted))
        return np.asarray(places[top] + transforms.rotate(turn, places - places[top]))

    def believed(self) -> dict[int, int]:
        """Without the pairs that may be chance, such as of a skirt's joint that hangs near a knee."""
        if not self._found:
            return {}
        part, found, skin = self._part, self._found, LimbSkin(self._matching, self._humanoid, self.unit)
        inside = {node for node, distance in zip(found, self.distances(found), strict=True) if distance < INSIDE}
        inside -= self._things
        sure = set(self._named) | {node for node, target in found.items() if self._is_sleeve(skin, node, target)}
        for node in inside:
            if (above := self._above(node)) in inside and math.dist(self._theirs[node], self._theirs[above]) > INSIDE:
                sure |= {node, above}
        if self._body.isdisjoint(self._matching.pairs.values()):
            sure |= inside
        sure |= {above for node in sure for above in part.ancestors(node) if above in found}
        for node in sorted(found):  # Along a limb, what hangs from a sure joint is sure.
            if (above := self._above(node)) in sure and self._roles.get(found[above], "").startswith(SIDES):
                sure.add(node)
        return {node: found[node] for node in sorted(sure)}

    def _is_sleeve(self, skin: LimbSkin, node: int, target: int) -> bool:
        role = self._roles.get(target, "")
        limbs = ((side, limb) for side in SIDES for limb in (ARM, LEG) if role in (side + each for each in limb))
        return any(skin.surrounds(node, side, limb) for side, limb in limbs)


def _is_finger(role: str) -> bool:
    return role.endswith(("Metacarpal", "Proximal", "Intermediate", "Distal"))
