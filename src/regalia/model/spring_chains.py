"""Spring bones as engines take them: unbranched runs of joints, each ending in a node that only marks the tip."""

import dataclasses
import math
from typing import NamedTuple

from regalia.model.scene import Model, Node
from regalia.model.spring_bones import SpringBone

#: A node is at a bone's tip if it is within this fraction of the bone's length.
_AT_TIP = 1e-3


class Chain(NamedTuple):
    #: Each is on a child of the node before. They have the same colliders and the same centre.
    bones: tuple[SpringBone, ...]
    end: int


def _next_nodes(model: Model) -> dict[int, int]:
    """For each bone's node, the child that is at its tip and can be in its chain, or -1."""
    bones = {bone.node: bone for bone in model.spring_bones}

    def fits(bone: SpringBone, child: int) -> bool:
        below = bones.get(child, bone)
        is_at_tip = math.dist(model.nodes[child].translation, bone.tip) <= _AT_TIP * math.hypot(*bone.tip)
        is_alike = (below.colliders, below.centre) == (bone.colliders, bone.centre)
        return is_at_tip and is_alike and not model.nodes[child].geometry

    return {
        node: max((c for c in model.children[node] if fits(bone, c)), key=bones.__contains__, default=-1)
        for node, bone in bones.items()
    }


def with_tips(model: Model) -> Model:
    """The model with a new node at each tip that has none to end its chain on."""
    following = _next_nodes(model)
    tips = [
        Node(f"{model.nodes[bone.node].name}_tip", bone.node, bone.tip)
        for bone in model.spring_bones
        if following[bone.node] < 0
    ]
    return dataclasses.replace(model, nodes=(*model.nodes, *tips))


def chains_of(model: Model) -> list[Chain]:
    """Those of a model from `with_tips`. One that hangs from another comes after it."""
    bones, following = {bone.node: bone for bone in model.spring_bones}, _next_nodes(model)
    chains = []
    for first in sorted(bones.keys() - following.values()):
        nodes = [first]
        while nodes[-1] in bones:
            nodes.append(following[nodes[-1]])
        chains.append(Chain(tuple(bones[node] for node in nodes[:-1]), nodes[-1]))
    return chains
