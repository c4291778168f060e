"""Reading the spring bones and the colliders of either version of VRM."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from regalia.formats.gltf.document import Document
from regalia.formats.gltf.vrm_attachments import Link, as_attachments
from regalia.formats.gltf.vrm_avatar import unless_broken
from regalia.formats.gltf.vrm_limits import read_limit
from regalia.formats.json_text import Entry, is_index
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model, Node
from regalia.model.spring_bones import Collider, SpringBone, Vector

SPRINGS, COLLIDERS = "VRMC_springBone", "VRMC_springBone_extended_collider"

#: The length that VRM 0.x gives the bone of a leaf joint, in metres.
_LEAF = 0.07

Item = TypeVar("Item")


def with_springs(document: Document, model: Model, numbers: Sequence[int]) -> Model:
    """The model with its spring bones, and with the attachments that those stand for."""
    springs = _Springs(document, model, numbers)
    if (top := document.extension(SPRINGS)).values:
        springs.read_new(top)
    else:
        springs.read_old(document.extension("VRM").child("secondaryAnimation"))
    bones = tuple(link.bone for link in springs.links)
    model = dataclasses.replace(model, nodes=tuple(springs.nodes), spring_bones=bones)
    return dataclasses.replace(model, attachments=as_attachments(model, springs.colliders, springs.links, document))


def _xyz(entry: Entry, key: str, default: Vector = (0, 0, 0)) -> Vector:
    """A vector of 0.x, whose Z is the opposite of the file's own."""
    x, y, z = (entry.child(key).number(axis, part) for axis, part in zip("xyz", default, strict=True))
    return x, y, 0 - z


class _Springs:
    def __init__(self, document: Document, model: Model, numbers: Sequence[int]) -> None:
        self._document, self._model, self._numbers = document, model, numbers
        self.nodes, self._positions = list(model.nodes), list(model.rest_world[:, :3, 3])
        self.colliders: list[Collider] = []
        self.links: list[Link] = []
        self._swinging: set[int] = set()

    def _node(self, entry: Entry) -> int:
        return self._numbers[entry.index("node", self._numbers)]

    def _centre(self, entry: Entry) -> int:
        centre = entry.values.get("center", -1)
        if is_index(centre, self._numbers):
            return self._numbers[int(centre)]
        self._document.left_out["centres of springs that are no node"] += centre not in (-1, None)
        return -1

    def _listed(self, entry: Entry, key: str, table: Sequence[Item], what: str) -> list[Item]:
        """What a list of indices means. Unity writes -1 for a slot that was left empty."""
        given = entry.get(key, list, [])
        found = [table[int(index)] for index in given if is_index(index, table)]
        self._document.left_out[f"{what} that are not there"] += len(given) - len(found)
        return found

    def read_new(self, top: Entry) -> None:
        shapes: list[list[Collider]] = [[] for _ in top.children("colliders")]
        for number, entry in enumerate(top.children("colliders")):
            with unless_broken(self._document, "colliders"):
                shapes[number].append(self._collider(entry, number))
        self.colliders = list(itertools.chain(*shapes))
        groups: list[list[Collider]] = [[] for _ in top.children("colliderGroups")]
        for members, group in zip(groups, top.children("colliderGroups"), strict=True):
            with unless_broken(self._document, "collider groups"):
                members += itertools.chain(*self._listed(group, "colliders", shapes, "colliders of springs"))
        for spring in top.children("springs"):
            with unless_broken(self._document, "springs"):
                self._read_spring(spring, self._shared(spring, groups))

    def _read_spring(self, spring: Entry, shared: dict[str, Any]) -> None:
        first = len(self.links)
        for a, b in itertools.pairwise(spring.children("joints")):
            with unless_broken(self._document, "spring bones"):
                values = self._values(a, "stiffness", a.numbers("gravityDir", (0, -1, 0)), shared)
                values = dataclasses.replace(values, name=spring.name, limit=read_limit(a))
                self._add(values, self._node(a), self._node(b), first)

    def read_old(self, top: Entry) -> None:
        groups: list[list[Collider]] = [[] for _ in top.children("colliderGroups")]
        for members, group in zip(groups, top.children("colliderGroups"), strict=True):
            with unless_broken(self._document, "collider groups"):
                balls = group.children("colliders") if group.get("node", int, -1) >= 0 else []
                members += [self._ball(self._node(group), ball) for ball in balls]
        for group in top.children("boneGroups"):
            with unless_broken(self._document, "springs"):
                self._read_bone_group(group, self._shared(group, groups))

    def _read_bone_group(self, group: Entry, shared: dict[str, Any]) -> None:
        x, y, z = _xyz(group, "gravityDir", (0, -1, 0))
        values = self._values(group, "stiffiness", (0 - x, y, 0 - z), shared)  # The model is turned round.
        pending = [root for root in reversed(self._listed(group, "bones", self._numbers, "spring bones")) if root >= 0]
        while pending:
            run, first = [pending.pop()], len(self.links)
            while children := self._model.children[run[-1]]:
                run.append(children[0])
                pending += children[1:]
            for joint, tip in itertools.pairwise([*run, self._tip(run[-1])]):
                self._add(values, joint, tip, first)

    def _tip(self, leaf: int) -> int:
        node = self.nodes[leaf]
        offset = transforms.unit(node.translation, (0, 1, 0)) * _LEAF
        self.nodes.append(Node(f"{node.name}_tip", leaf, tuple(offset.tolist())))
        self._positions.append(transforms.transform_points(self._model.rest_world[leaf], offset))
        return len(self.nodes) - 1

    def _shared(self, spring: Entry, groups: list[list[Collider]]) -> dict[str, Any]:
        """The values that all bones of a spring have."""
        met = itertools.chain(*self._listed(spring, "colliderGroups", groups, "collider groups of springs"))
        return {
            "colliders": tuple(each for each in dict.fromkeys(met) if each.node >= 0),
            "centre": self._centre(spring),
        }

    def _values(self, entry: Entry, stiffness: str, gravity_direction: Vector, shared: dict[str, Any]) -> SpringBone:
        """A bone that is on no node yet."""
        power = entry.number("gravityPower", 0)
        return SpringBone(
            name="",
            node=-1,
            tip=(),
            stiffness=max(entry.number(stiffness, 1), 0),
            gravity=abs(power),
            gravity_direction=tuple(0 - part if power < 0 else part for part in gravity_direction),
            drag=min(max(entry.number("dragForce", 0.5), 0), 1),
            radius=max(entry.number("hitRadius", 0), 0),
            **shared,
        )

    def _add(self, values: SpringBone, joint: int, tip: int, first: int) -> None:
        """`first` is how many links there were before this one's spring."""
        above = self._model.ancestors(tip) if tip < len(self._model.nodes) else [self.nodes[tip].parent]
        bone: Floats = self._positions[tip] - self._positions[joint]
        if joint not in above or joint in self._swinging or transforms.length(bone) < 1e-4:
            self._document.left_out["spring bones with no length, or that are listed twice"] += 1
            return
        offset = tuple((np.linalg.pinv(self._model.rest_world[joint, :3, :3]) @ bone).tolist())
        self.links.append(Link(dataclasses.replace(values, node=joint, tip=offset), tip, len(self.links) == first))
        self._swinging.add(joint)

    def _ball(self, node: int, entry: Entry) -> Collider:
        centre, radius = _xyz(entry, "offset"), max(entry.number("radius", 0), 0)
        self.colliders.append(Collider(self._name(node, len(self.colliders)), node, centre, centre, radius))
        return self.colliders[-1]

    def _name(self, node: int, number: int) -> str:
        return f"{self.nodes[node].name}_collider{number + 1}"

    def _collider(self, entry: Entry, number: int) -> Collider:
        """An extended shape overrides the plain one."""
        shape = entry.extension(COLLIDERS).child("shape")
        shape, node = shape if shape.values else entry.child("shape"), self._node(entry)
        body = shape.child(next((kind for kind in ("sphere", "capsule", "plane") if kind in shape), "sphere"))
        start = body.numbers("offset", (0, 0, 0))
        return Collider(
            self._name(node, number),
            node,
            start,
            body.numbers("tail", (0, 0, 0)) if "capsule" in shape else start,
            max(body.number("radius", 0), 0),
            body.get("inside", bool, False),
            body.numbers("normal", (0, 0, 1)) if "plane" in shape else None,
        )
