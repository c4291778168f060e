"""Putting a skinned part on the character's skeleton, and extending that with the part's own joints."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from regalia.assembly.limb_skin import LimbSkin
from regalia.assembly.match_by_place import with_places
from regalia.assembly.matching import Matching, match
from regalia.assembly.tree import Tree
from regalia.definition import Location, SkinAttachment
from regalia.errors import listing, warn
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model, Node, Skin
from regalia.model.humanoid import Humanoid, find_humanoid
from regalia.model.names import matches
from regalia.model.skeleton import trunk


class Graft(NamedTuple):
    """Where a part's nodes went."""

    #: For each node of the part, its node in the character, or -1.
    numbers: list[int]
    #: For each node of the part, the size of its unit in that node's coordinates.
    node_scales: list[float]
    #: The part's unit in metres.
    scale: float
    #: The new nodes that hold the part's meshes, where those are not the nodes in `numbers`.
    carriers: dict[int, int] | None = None

    def mesh_node(self, node: int) -> int:
        """The node of the character that has the mesh of a node of the part."""
        return (self.carriers or {}).get(node, self.numbers[node])


def _scale_of(matrices: Floats) -> Floats:
    return np.asarray(np.cbrt(np.abs(np.linalg.det(matrices))))


class Skins:
    """Adds skins to a tree. Two share a joint that both add only if its name, parent and transform agree."""

    def __init__(self, tree: Tree, base_unit: float, roles: Mapping[str, int], swinging: Collection[str]) -> None:
        """`swinging` are the names or patterns of the joints that the definition simulates."""
        self._swinging = swinging
        self._tree, self._base_unit, self._roles = tree, base_unit, roles
        self._added: dict[tuple[str, int], list[int]] = {}
        self._first_new = 0

    def add(self, attachment: SkinAttachment, part: Model, location: Location) -> tuple[Graft, Matching]:
        if not part.joints:
            raise (location / "model").error(
                f'{str(attachment.model)!r} has no skinned mesh. Put it in a socket instead, with `type = "joint"`; '
                'or give a garment `weights = "transfer"`.'
            )
        matching = self._match(attachment, part, location)
        by_name = attachment.match == "name"
        given = attachment.scale or matching.unit
        unit, joint_scale = (self._base_unit, 1.0) if by_name and not given else self._units(matching, given)
        self._warn_of_strays(attachment.name, matching, unit, location)
        self._first_new, in_metres = len(self._tree.nodes), transforms.compose(scale=[unit] * 3)
        numbers = [-1] * len(part.nodes)
        carriers: dict[int, int] = {}
        adapters = {} if by_name else matching.adapters()
        for index, node in enumerate(part.nodes):
            bare = node.without_geometry()
            if index in matching.pairs:
                numbers[index] = matching.pairs[index]
                self._tree.aliases.setdefault(node.name, numbers[index])
                if index in adapters:  # It has other axes than the base's joint, so it maps to a child of that.
                    adapter = Node(f"{node.name}_{attachment.name}")
                    numbers[index] = self._extend(adapter, numbers[index], adapters[index], shared=False)
                if node.geometry or node.light or node.camera:
                    held = Node(
                        node.name, numbers[index], scale=(joint_scale,) * 3, light=node.light, camera=node.camera
                    )
                    carriers[index] = self._tree.add(dataclasses.replace(held, is_hidden=index in part.hidden))
            elif node.skin and not part.children[index] and index not in part.joints:
                numbers[index] = carriers[index] = self._tree.add(Node(node.name, extras=node.extras))
            elif node.parent >= 0 and numbers[node.parent] >= 0:
                if self._is_needed(part, index) or not all(
                    c in matching.pairs for c in part.children[index] or [index]
                ):
                    scale = joint_scale if node.parent in matching.pairs else 1.0
                    local = transforms.compose(
                        np.multiply(node.translation, scale), node.rotation, np.multiply(node.scale, scale)
                    )
                    if by_name and node.parent in matching.pairs:
                        local = (
                            self._tree.inverse_transform(numbers[node.parent], location)
                            @ in_metres
                            @ part.rest_world[index]
                        )
                    numbers[index] = self._extend(bare, numbers[node.parent], local, shared=not node.geometry)
            elif self._is_needed(part, index):
                root = self._root()
                local = self._tree.inverse_transform(root, location) @ in_metres @ part.rest_world[index]
                numbers[index] = self._extend(bare, root, local, shared=not node.geometry)
        scales = [joint_scale if index in matching.pairs else 1.0 for index in range(len(part.nodes))]
        graft = Graft(numbers, scales, unit, carriers)
        self._add_meshes(part, graft)
        return graft, matching

    def _match(self, attachment: SkinAttachment, part: Model, location: Location) -> Matching:
        theirs, ours = Tree(part), Tree(self._tree.base)
        given = {
            theirs.find(name, location / "joints" / name): ours.find(target, location / "joints" / name)
            for name, target in attachment.joints.items()
        }
        matching = match(
            part, sorted(part.joints), self._tree.base, given, location / "model", loose=attachment.match == "loose"
        )
        if attachment.match == "loose" and (humanoid := self._humanoid(matching)):
            units = [self._base_unit * 10.0**power for power in (0, -2, 2, -3, 3)] + [1.0, 0.01]
            if attachment.scale or matching.size_ratio():
                units = [self._units(matching, attachment.scale)[0]]
            matching = with_places(matching, humanoid, list(dict.fromkeys(units)), self._simulated(part))
        if not matching.pairs and attachment.match == "loose":
            names = listing((part.nodes[joint].name for joint in sorted(part.joints)), 4)
            warn(
                f"{location}: {attachment.name!r} has no joint in common with the base ({names}), so it becomes a "
                'branch of the root. If names agree and only its shape differs, set `match = "name"`; else pair its '
                "joints in a `joints` table."
            )
        return matching

    def _simulated(self, part: Model) -> set[int]:
        tops = (top for top in part.joints if any(matches(part.nodes[top].name, each) for each in self._swinging))
        return {node for top in tops for node in part.subtree(top)}

    def _humanoid(self, matching: Matching) -> Humanoid | None:
        """The base's roles, unless the part has no joint left for which they could matter."""
        return None if matching.pairs.keys() >= matching.part.joints else find_humanoid(self._tree.base, self._roles)

    def _warn_of_strays(self, name: str, matching: Matching, unit: float, location: Location) -> None:
        humanoid = self._humanoid(matching) if matching.pairs else None
        if humanoid and (strays := LimbSkin(matching, humanoid, unit).strays(self._simulated(matching.part))):
            limbs = " and the ".join(dict.fromkeys(strays.values()))
            joints = listing((matching.part.nodes[node].name for node in strays), 4)
            warn(
                f"{location}: {name!r} lies on the {limbs}, but will not move with the body there, since nothing "
                f"matches {joints}. Pair them in a `joints` table."
            )

    def _units(self, matching: Matching, given: float | None) -> tuple[float, float]:
        """The part's unit in metres, and the size of its joints' coordinates in those of the base's joints.

        Unless the definition gives it, the unit is whichever brings the two rigs' bones closest in length:
        the one that leaves joint coordinates as they are, or the base's own times a power of ten.
        """
        if not matching.pairs:
            return given or self._base_unit, 1.0
        ours = _scale_of(matching.base.rest_world[list(matching.pairs.values())])
        theirs = _scale_of(matching.part.rest_world[list(matching.pairs)])
        as_joints = float(np.median(np.maximum(ours, 1e-12) / np.maximum(theirs, 1e-12)))
        unit = given or as_joints
        if not given and (ratio := matching.size_ratio()):
            decimal = self._base_unit * 10.0 ** round(math.log10(ratio / self._base_unit))
            # On a near tie, within 5%, the joints' own unit wins, since it needs no rescaling.
            if abs(math.log(decimal / ratio)) < abs(math.log(as_joints / ratio)) - 0.05:
                unit = decimal
        return unit, 1.0 if math.isclose(unit, as_joints, rel_tol=1e-4) else unit / as_joints

    def _root(self) -> int:
        base = self._tree.base
        path = trunk(base)
        return next((node for node in path if node in base.joints), path[0] if path else -1)

    @staticmethod
    def _is_needed(part: Model, index: int) -> bool:
        node = part.nodes[index]
        return bool(index in part.joints or node.geometry or node.light or node.camera or node.socket)

    def _extend(self, node: Node, parent: int, local: Floats, shared: bool) -> int:
        """Add a node under `parent`, or find the same one that an earlier skin added."""
        tree = self._tree
        world = tree.transform(parent) @ local
        others = self._added.setdefault((node.name, parent), []) if shared else []
        for other in others:
            gap = np.abs(tree.world[other] - world)
            # Two exports of one joint differ by rounding: allow a millimetre, and about 0.3 degrees.
            if other < self._first_new and gap[:3, 3].max() < 1e-3 and gap[:3, :3].max() < 5e-3 * _scale_of(world):
                return other
        others.append(tree.add(dataclasses.replace(node.placed(local), parent=parent)))
        return others[-1]

    def _add_meshes(self, part: Model, graft: Graft) -> None:
        """Give the new nodes their meshes, with skins that point at the character's joints."""
        tree = self._tree
        skins = {skin: self._rebound(skin, graft) for skin in dict.fromkeys(n.skin for n in part.nodes if n.skin)}
        for index, node in enumerate(part.nodes):
            if node.geometry:
                target = graft.mesh_node(index)
                tree.nodes[target] = dataclasses.replace(
                    tree.nodes[target],
                    geometry=node.geometry,
                    materials=node.materials,
                    weights=node.weights,
                    skin=skins[node.skin] if node.skin else None,
                    is_hidden=index in part.hidden,
                )

    def _rebound(self, skin: Skin, graft: Graft) -> Skin:
        joints: dict[int, None] = {}
        for joint in skin.joints:
            target = graft.numbers[joint]
            if target in joints:  # glTF lets a skin name a node only once.
                target = self._tree.add(Node(self._tree.free_name(self._tree.nodes[target].name, "_alias"), target))
            joints[target] = None
        inverse_binds = skin.inverse_binds.copy()
        inverse_binds[:, :3] *= np.array([graft.node_scales[joint] for joint in skin.joints])[:, None, None]
        self._tree.add_joints(joints)
        return dataclasses.replace(skin, joints=tuple(joints), inverse_binds=inverse_binds)
