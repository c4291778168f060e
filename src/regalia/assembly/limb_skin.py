"""Whether the skin of a part lies on a limb of the base. Lengths are fractions of the base's height."""

from collections.abc import Collection

import numpy as np

from regalia.assembly.matching import Matching
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import ARM, LEG, SIDES, Humanoid
from regalia.model.influences import owned_vertices

#: A joint this near to a bone is inside the body, where no joint of a cape or a skirt can be.
INSIDE = 0.02
#: Skin this near to a bone lies on it. That which goes around it may be further.
_ON, _AROUND = 0.05, 0.1
#: Skin goes around a bone if it is in this many of eight directions from it.
_SECTORS = 6
#: The first part of an upper arm or a thigh is left out: shoulder pads and belts lie there.
_SHOULDER = 0.3


class LimbSkin:
    """`unit` is the size of the part's unit in the base's space."""

    def __init__(self, matching: Matching, humanoid: Humanoid, unit: float) -> None:
        self._matching, self._roles = matching, humanoid.roles
        part_world, base_world = matching.worlds
        self._theirs = part_world[:, :3, 3] * unit / matching.height
        self._ours = base_world[:, :3, 3] / matching.height
        vertices, self._owners = owned_vertices(matching.part, part_world, matching.part.joints)
        self._vertices = vertices * unit / matching.height

    def surrounds(self, node: int, side: str, limb: tuple[str, str, str]) -> bool:
        """Whether a joint's own skin goes around a limb, as a sleeve does, and not around its twin too, as a skirt."""
        vertices = self._vertices[self._owners == node]
        sides = [each for each in SIDES if any(_goes_around(vertices, *bone) for bone in self._bones(each, limb))]
        return sides == [side]

    def lies_on(self, node: int, side: str, limb: tuple[str, str, str]) -> bool:
        """Whether a joint is in a limb, with nearly all the skin that it and those below it move."""
        vertices = self._vertices[np.isin(self._owners, self._matching.part.subtree(node))]
        points = np.concatenate([self._theirs[[node]], vertices])
        distances = np.min([_distances(points, *bone) for bone in self._bones(side, limb, is_whole=True)], 0)
        return bool(len(vertices) and distances[0] < INSIDE and np.mean(distances[1:] < _ON) > 0.8)

    def strays(self, swinging: Collection[int]) -> dict[int, str]:
        """The part's joints that lie on a limb and will not move with it, each with a name for that limb."""
        matching, found = self._matching, {}
        unmatched = set(self._owners.tolist()) - {*matching.pairs, *swinging}
        for side in SIDES:
            for name, limb in (("arm", ARM), ("leg", LEG)):
                joints = [self._roles[side + role] for role in limb if side + role in self._roles]
                in_limb = {below for joint in joints for below in matching.base.subtree(joint)}
                for node in (n for n in unmatched if matching.pairs.get(matching.matched_above(n)) not in in_limb):
                    if self.lies_on(node, side, limb) or self.surrounds(node, side, limb):
                        found[node] = f"{side} {name}"
        return dict(sorted(found.items()))

    def _bones(self, side: str, limb: tuple[str, str, str], *, is_whole: bool = False) -> list[tuple[Floats, Floats]]:
        """The ends of a limb's bones. If it `is_whole`, the hand or the foot is one too."""
        upper, lower = (self._ours[self._roles[side + role]] for role in limb[:2])
        end = self._ours[self._roles[side + limb[2]]] if side + limb[2] in self._roles else 2 * lower - upper
        bones = [(upper + _SHOULDER * (lower - upper), lower), (lower, end)]
        toes = self._roles.get(side + "Toes", -1) if limb == LEG else -1
        tip = 1.5 * self._ours[toes] - 0.5 * end if toes >= 0 else end + 0.7 * (end - lower)
        return [*bones, (end, tip)] if is_whole or limb == ARM else bones


def _along(points: Floats, start: Floats, end: Floats) -> Floats:
    return np.asarray((points - start) @ (end - start) / max(float((end - start) @ (end - start)), 1e-30))


def _distances(points: Floats, start: Floats, end: Floats) -> Floats:
    return transforms.length(points - start - np.clip(_along(points, start, end), 0, 1)[:, None] * (end - start))


def _goes_around(vertices: Floats, start: Floats, end: Floats) -> bool:
    along = _along(vertices, start, end)
    offsets = vertices[(along >= 0) & (along <= 1) & (_distances(vertices, start, end) < _AROUND)] - start
    first = transforms.perpendicular(transforms.unit(end - start))
    angles = np.arctan2(offsets @ first, offsets @ np.cross(first, transforms.unit(end - start)))
    return len(np.unique(np.floor(angles * 4 / np.pi + 0.5) % 8)) >= _SECTORS
