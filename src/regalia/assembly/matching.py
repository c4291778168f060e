"""Which joints of a part, or of a clip's rig, are which joints of the base."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regalia.definition import Location
from regalia.errors import listing
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Model, names
from regalia.model.humanoid import NEEDED, Humanoid, find_humanoid
from regalia.model.humanoid.bind_pose import bound_world
from regalia.model.units import size_of, skeleton_size

#: Where in a name's words an affix can be.
_ENDS = (0, -1)
#: Rigs of one convention differ by less than this in a bone's local direction; another convention, by about 90.
_OTHER_AXES = math.radians(40)
#: A name that a tool made up, such as `Object_12` or `Bone.003`. Unrelated files have the same ones.
_SERIAL = re.compile(r"(object|obj|node|bone|joint|jnt|empty|null|dummy)?[\W_]*\d*", re.IGNORECASE)
_NUMBERED = re.compile(r"(.+)_(\d+)")


@dataclass(frozen=True)
class Matching:
    """The nodes that two rigs have in common."""

    part: Model
    base: Model
    #: A node of the part to its node in the base.
    pairs: Mapping[int, int]
    #: The nodes that were paired by where they lie, and the size of the part's unit in the base's space at which.
    by_place: frozenset[int] = frozenset()
    unit: float | None = None
    #: Whether those all lie at the base's joints, so that the part was modelled on this body in this pose.
    is_in_place: bool = False

    @property
    def worlds(self) -> tuple[Floats, Floats]:
        """Node to model (nodes, 4, 4) for the part and the base, in the poses in which their skins were bound."""
        return bound_world(self.part), bound_world(self.base)

    @cached_property
    def height(self) -> float:
        """The size of the base's skeleton."""
        return max(size_of([self.worlds[1][sorted(self.base.joints) or slice(None), :3, 3]]), 1e-9)

    @property
    def loose(self) -> dict[str, str]:
        """The pairs whose names differ."""
        both = ((self.part.nodes[a].name, self.base.nodes[b].name) for a, b in self.pairs.items())
        return {theirs: ours for theirs, ours in both if theirs != ours}

    def matched_above(self, node: int) -> int:
        """The nearest matched ancestor of a node of the part, or -1."""
        while (node := self.part.nodes[node].parent) >= 0 and node not in self.pairs:
            pass
        return node

    @cached_property
    def stray_roots(self) -> set[int]:
        """Topmost joints that one rig has at its origin, and the other does not. They say nothing of its shape."""

        def is_at_origin(model: Model, node: int) -> bool:
            distances = transforms.length(model.rest_world[:, :3, 3])
            return bool(distances[node] <= 1e-3 * distances.max())

        tops = (node for node in self.pairs if self.matched_above(node) < 0)
        return {node for node in tops if is_at_origin(self.part, node) != is_at_origin(self.base, self.pairs[node])}

    def bones(self) -> tuple[list[int], list[int], Floats, Floats]:
        """Matched nodes that lie away from a matched ancestor: both, and the vector between them in each rig."""
        ends = [(node, above) for node in self.pairs if (above := self.matched_above(node)) >= 0]
        ends = [(node, above) for node, above in ends if above not in self.stray_roots]
        nodes, aboves = [node for node, _ in ends], [above for _, above in ends]
        here, there = (world[:, :3, 3] for world in self.worlds)
        theirs = here[nodes] - here[aboves]
        ours = there[[self.pairs[n] for n in nodes]] - there[[self.pairs[n] for n in aboves]]
        real = np.flatnonzero(_significant(theirs) & _significant(ours))
        return [nodes[i] for i in real], [aboves[i] for i in real], theirs[real], ours[real]

    def adapters(self) -> dict[int, Floats]:
        """For matched nodes that need one, the 4x4 transform from their own coordinates to those of their match."""
        turns = self._corrections() if self.by_place or self.loose or self.axes_differ() else {}
        found = {node: transforms.compose(rotation=turn) for node, turn in turns.items()}
        if self.axes_differ() and not self.by_place:
            return found
        # Bones may run along the same axis, and still be rolled about it.
        starts, angles = self.bones()[1], {n: transforms.rotation_angle(turns[n], transforms.IDENTITY) for n in turns}
        renamed = (node for node in starts if self.part.nodes[node].name in self.loose and starts.count(node) == 1)
        if not self.axes_differ() and not any(angles[node] > _OTHER_AXES for node in renamed):
            found = {node: found[node] for node in self.by_place}
        for node in self.by_place if self.is_in_place else ():
            theirs, ours = transforms.rigid(self.worlds[0][node]), self.worlds[1][self.pairs[node]]
            theirs[:3, 3] *= self.unit or 1.0
            found[node] = transforms.rigid(np.linalg.pinv(ours) @ theirs)
        return {node: matrix for node, matrix in found.items() if not np.allclose(matrix, np.eye(4), atol=1e-4)}

    def _corrections(self) -> dict[int, Floats]:
        """For each matched node, the rotation from its match's axes to its own, once their bones are aligned."""
        _, aboves, theirs, ours = self.bones()
        rotations, result = {-1: np.array(transforms.IDENTITY)}, {}
        for node in sorted(self.pairs):
            rotation = rotations[self.matched_above(node)]
            # A joint that branches, such as the hips, has no one bone to align.
            if aboves.count(node) == 1:
                bone = transforms.rotate(rotation, transforms.unit(theirs[aboves.index(node)]))
                rotation = transforms.multiply(
                    transforms.arc(bone, transforms.unit(ours[aboves.index(node)])), rotation
                )
            rotations[node] = rotation
            own = transforms.to_matrix(rotation) @ transforms.orientation(self.worlds[0][node])
            result[node] = transforms.from_matrix(transforms.orientation(self.worlds[1][self.pairs[node]]).T @ own)
        return result

    def size_ratio(self) -> float | None:
        """How much longer the base's bones are than the part's, if they share any."""
        _, _, theirs, ours = self.bones()
        return float(np.median(transforms.length(ours) / transforms.length(theirs))) if len(ours) else None

    def axes_differ(self) -> bool:
        """Whether most bones run along other axes of their joints in one rig than in the other."""
        _, aboves, theirs, ours = self.bones()
        if not aboves:
            return self._is_tilted_in_place()
        in_part = transforms.orientation(self.worlds[0][aboves])
        in_base = transforms.orientation(self.worlds[1][[self.pairs[n] for n in aboves]])
        angles = transforms.angle_between((theirs[:, None] @ in_part)[:, 0], (ours[:, None] @ in_base)[:, 0])
        return bool(np.median(angles) > _OTHER_AXES)

    def _is_tilted_in_place(self) -> bool:
        """With no bone to go by: whether the joints lie where the base's do, but disagree on which axis is up."""
        nodes = [node for node in self.pairs if node not in self.stray_roots]
        theirs, ours = self.part.rest_world[nodes], self.base.rest_world[[self.pairs[node] for node in nodes]]
        near = 0.05 * skeleton_size(self.base)
        is_in_place = (transforms.length(theirs[:, :3, 3] - ours[:, :3, 3]) < near) & (ours[:, 1, 3] > 2 * near)
        tilts = transforms.angle_between(*(transforms.orientation(matrices)[:, 1] for matrices in (theirs, ours)))
        return bool(nodes) and bool((is_in_place & (tilts > _OTHER_AXES)).all())


def _significant(vectors: Floats) -> Bools:
    lengths = transforms.length(vectors)
    return lengths > 1e-3 * float(lengths.max(initial=1e-9))


def match(
    part: Model, nodes: Iterable[int], base: Model, given: Mapping[int, int], location: Location, *, loose: bool = True
) -> Matching:
    """Pair some nodes of a part with the base's: as `given`, by exact name, by ever looser names, then by role.

    The loose pairs are kept only if the two rigs agree roughly in shape. Without `loose`, only case is ignored.
    """
    nodes = list(nodes)
    pairs = dict(given)
    targets = [index for index, node in enumerate(base.nodes) if not node.socket]

    def pair_by(theirs: Callable[[str], str], ours: Callable[[str], str]) -> None:
        taken = set(pairs.values())
        left = _grouped(part, (node for node in nodes if node not in pairs), theirs)
        right = _grouped(base, (node for node in targets if node not in taken), ours)
        for key, group in left.items():
            if key and key in right:
                pairs.update(_pair_off(part, group, base, right[key], location))

    pair_by(str, str)
    if not loose:
        pair_by(str.casefold, str.casefold)
        return Matching(part, base, pairs)
    if chance := _alike_by_chance(Matching(part, base, pairs), given):
        pairs = {node: target for node, target in pairs.items() if node not in chance}
        targets = [target for target in targets if not _is_serial(base, target)]
    exact = dict(pairs)
    for normalize in (str.casefold, _joined):
        pair_by(normalize, normalize)
    part_core = _without_affixes(part, nodes)
    base_core = _without_affixes(base, sorted(base.joints) or targets)
    for theirs, ours in ((part_core, _joined), (_joined, base_core), (part_core, base_core)):
        pair_by(theirs, ours)
    pair_by(_without_serials(part, nodes), _without_serials(base, sorted(base.joints) or targets))
    if len(pairs) > len(exact) and not _agree(Matching(part, base, pairs), [n for n in pairs if n not in exact]):
        pairs = exact
    return Matching(part, base, _with_roles(part, nodes, base, pairs, given))


def _is_serial(model: Model, node: int) -> bool:
    return bool(_SERIAL.fullmatch(model.nodes[node].name))


def _alike_by_chance(matching: Matching, given: Mapping[int, int]) -> set[int]:
    """The pairs of made-up names, if they are chance: if they hang from other nodes and lie elsewhere in the base."""
    part, base, pairs = matching.part, matching.base, matching.pairs
    serial = [node for node in pairs if node not in given and _is_serial(part, node)]
    if not serial:
        return set()
    back = Matching(base, part, {target: node for node, target in pairs.items()})
    same = [pairs.get(matching.matched_above(node), -1) == back.matched_above(pairs[node]) for node in serial]
    here, there = part.rest_world[serial, :3, 3], base.rest_world[[pairs[node] for node in serial], :3, 3]
    in_place = transforms.length(here - there) <= 0.01 * skeleton_size(base)
    # One tree is the same rig in any pose, and so are joints at the same places in any tree. A few may be moved.
    is_same_rig = all(same) or in_place.mean() > 0.9 or (np.mean(same) > 0.9 and _agree(matching, serial))
    return set() if is_same_rig else set(serial)


def _with_roles(
    part: Model, nodes: list[int], base: Model, pairs: dict[int, int], given: Mapping[int, int]
) -> dict[int, int]:
    """Between two humanoids whose limbs have other names, roles overrule names: a `LeftShoulder` may be an arm."""
    if len(pairs) == len(nodes) or not (theirs := find_humanoid(part)) or not (ours := find_humanoid(base)):
        return pairs
    wanted = set(nodes) - given.keys()
    by_role = _unnamed_trunk(part, theirs, base, ours)
    by_role |= {node: ours.roles[role] for role, node in theirs.roles.items() if role in ours.roles}
    by_role = {node: target for node, target in by_role.items() if node in wanted and target not in given.values()}
    if all(pairs.get(node) == by_role.get(node) for node in (theirs.roles[role] for role in NEEDED)):
        return {node: target for node, target in by_role.items() if target not in pairs.values()} | pairs
    return {node: target for node, target in pairs.items() if target not in by_role.values()} | by_role


def _unnamed_trunk(part: Model, theirs: Humanoid, base: Model, ours: Humanoid) -> dict[int, int]:
    """Pairs for the joints of the trunk that have neither a role nor a real name: roots, and more of a long spine."""

    def roots(model: Model, humanoid: Humanoid) -> list[int]:
        return [node for node in model.ancestors(humanoid.spine[0]) if node in model.joints or not model.joints]

    pairs = dict(zip(roots(part, theirs), roots(base, ours), strict=False))
    for lines in ((theirs.spine, ours.spine), (theirs.neck, ours.neck)):
        pairs |= dict(zip(*lines, strict=True)) if len(lines[0]) == len(lines[1]) else {}
    return {a: b for a, b in pairs.items() if _is_serial(part, a) or _is_serial(base, b)}


def _grouped(model: Model, nodes: Iterable[int], normalize: Callable[[str], str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for node in nodes:
        groups.setdefault(normalize(model.nodes[node].name), []).append(node)
    return groups


def _pair_off(part: Model, theirs: list[int], base: Model, ours: list[int], location: Location) -> dict[int, int]:
    """Pair nodes of one normalized name. Of several, joints go with joints, and then parents' names decide."""
    if len(theirs) == len(ours) == 1:
        return {theirs[0]: ours[0]}
    for are_joints in (True, False):
        left = [node for node in theirs if (node in part.joints) == are_joints] if part.joints else theirs
        right = [node for node in ours if (node in base.joints) == are_joints]
        if left and right and (len(left), len(right)) != (len(theirs), len(ours)):
            rest = [node for node in theirs if node not in left], [node for node in ours if node not in right]
            others = _pair_off(part, rest[0], base, rest[1], location) if all(rest) else {}
            return _pair_off(part, left, base, right, location) | others

    def lineage(model: Model, node: int) -> tuple[str, str]:
        parent = model.nodes[node].parent
        return model.nodes[node].name, _joined(model.nodes[parent].name) if parent >= 0 else ""

    left_keys, right_keys = [lineage(part, n) for n in theirs], [lineage(base, n) for n in ours]
    if left_keys == right_keys:
        return dict(zip(theirs, ours, strict=True))
    shared = [key for key in left_keys if left_keys.count(key) == right_keys.count(key) == 1]
    if len(shared) < min(len(theirs), len(ours)):
        raise location.error(
            f"the joint {listing(key[0] for key in left_keys)} of {part.name!r} could be the base's "
            f"{' or '.join(f'{name!r} (under {parent!r})' for name, parent in right_keys[:8])}. "
            "Say which in the skin's `joints` table, or rename one."
        )
    return {theirs[left_keys.index(key)]: ours[right_keys.index(key)] for key in shared}


def _joined(name: str) -> str:
    return "".join(names.words(name))


def _without_serials(model: Model, nodes: Sequence[int]) -> Callable[[str], str]:
    """A normal form that drops the number which some exporters, such as Sketchfab's, add to every joint's name.

    Most nodes must have one. No two may have the same number, nor the same name without it, as a chain's would.
    """
    split = [found.groups() for node in nodes if (found := _NUMBERED.fullmatch(model.nodes[node].name))]
    is_serial = 2 * len(split) > len(nodes) and all(len(set(each)) == len(split) for each in zip(*split, strict=True))
    stems = {f"{stem}_{number}": stem for stem, number in split if is_serial}
    return lambda name: "" if _SERIAL.fullmatch(stem := stems.get(name, name)) else _joined(stem)


def _without_affixes(model: Model, nodes: Sequence[int]) -> Callable[[str], str]:
    """A normal form that drops the first and last words that a whole rig shares, such as `DEF` or `jnt`.

    Half of the nodes must have the word and hang from one that has it. A cape's `cape_` is thus no prefix,
    however many joints it has, and cannot be taken for a skirt's `skirt_`.
    """
    split = {node: names.words(model.nodes[node].name) for node in nodes}
    affixes: list[tuple[int, str]] = []
    for end in _ENDS * 2:
        counts = Counter(words[end] for words in split.values() if len(words) > 1)
        for word, _ in counts.most_common(1):
            tops: dict[int, int] = {}
            families: Counter[int] = Counter()
            for index, node in enumerate(model.nodes):
                has_it = len(split.get(index, ())) > 1 and split[index][end] == word
                if node.parent in tops or has_it:
                    tops[index] = tops.get(node.parent, index)
                    families[tops[index]] += has_it
            # A side is no suffix, however many joints of a one-armed part have it.
            if 2 * max(families.values()) >= len(nodes) and word not in ("l", "r", "left", "right"):
                affixes.append((end, word))
                split = {node: _stripped(words, [(end, word)]) for node, words in split.items()}

    def core(name: str) -> str:
        joined = "".join(_stripped(names.words(name), affixes))
        return "" if joined.isdigit() else joined

    return core


def _stripped(words: list[str], affixes: list[tuple[int, str]]) -> list[str]:
    for end, word in affixes:
        if len(words) > 1 and words[end] == word:
            words = words[1:] if end == 0 else words[:-1]
    return words


def _agree(matching: Matching, loose: list[int]) -> bool:
    """Whether most loose pairs lie in about the same position, or end a similar bone, in both rigs.

    Bones may differ by 60 degrees, which accepts an A-pose against a T-pose, but not a quadruped's level spine
    against an upright one. Lengths may differ twofold and positions by a fifth of the height, as builds do.
    """
    loose = [node for node in loose if node not in matching.stray_roots] or loose
    ours = matching.worlds[1][:, :3, 3]
    height = skeleton_size(matching.base)
    here, there = matching.worlds[0][loose, :3, 3], ours[[matching.pairs[node] for node in loose]]
    ratio = matching.size_ratio()
    # With no bone to compare, the part may still be in another decimal unit.
    ratios = [ratio, 1.0] if ratio else [1.0, 0.01, 100.0, 0.001, 1000.0]
    near = max((transforms.length(here * r - there) <= 0.2 * height + 1e-6 for r in ratios), key=np.sum)
    agreeing = {node for node, is_near in zip(loose, near, strict=True) if is_near}
    if ratio:
        nodes, aboves, theirs, bones = matching.bones()
        lengths = transforms.length(bones) / transforms.length(theirs) / ratio
        alike = (transforms.angle_between(theirs, bones) < math.radians(60)) & (np.abs(np.log2(lengths)) < 1)
        agreeing |= {node for node, is_alike in zip(nodes, alike, strict=True) if is_alike}
        if alike.mean() >= 0.75 and len(nodes) > 1:
            agreeing |= set(aboves)
        elif alike.mean() < 0.5 and len(nodes) > 1:
            return False
    return len(agreeing.intersection(loose)) >= 0.75 * len(loose)
