"""Removing the joints that move nothing."""

import dataclasses
from collections.abc import Collection

import numpy as np

from regalia.model import Model, Skin, edit
from regalia.model.slots import is_slot_name
from regalia.model.units import has_placeholder_skin
from regalia.optimizing.skins import renumbered, weighted_joints


def holders(model: Model) -> set[int]:
    """The nodes that matter although they draw nothing, since a game puts things on them or looks through them.

    In a file of clips, with no skin or only a placeholder, all joints do.
    """
    is_bare = has_placeholder_skin(model)
    return {
        index
        for index, node in enumerate(model.nodes)
        if node.socket
        or node.light
        or node.camera
        or (is_bare and index in model.joints)
        or (not node.geometry and is_slot_name(node.name))
    }


def markers(model: Model) -> set[int]:
    """The empty nodes at the ends of branches, other than joints. Someone put them there to mark a place."""
    return {
        index for index, node in enumerate(model.nodes) if not (node.geometry or model.children[index])
    } - model.joints


def pruned(model: Model, emptied: Collection[int]) -> Model:
    """Less the joints, and the `emptied` nodes, that have nothing that matters at or below them."""
    is_needed = np.zeros(len(model.nodes) + 1, bool)
    is_needed[list((holders(model) | markers(model)) - set(emptied))] = True
    for index in reversed(range(len(model.nodes))):
        node = model.nodes[index]
        if node.skin:
            is_needed[np.array(node.skin.joints)[weighted_joints(node)]] = True
        is_needed[index] |= bool(node.geometry or node.socket or node.light or node.camera or node.role)
        is_needed[index] |= bool(node.extras) and index not in emptied
    for index in reversed(range(len(model.nodes))):
        is_needed[model.nodes[index].parent] |= is_needed[index]
    nodes, skins = list(model.nodes), dict[Skin, Skin]()
    for index, node in enumerate(nodes):
        if node.skin and not (kept := is_needed[list(node.skin.joints)]).all():
            joints = tuple(np.array(node.skin.joints)[kept].tolist())
            skin = dataclasses.replace(node.skin, joints=joints, inverse_binds=node.skin.inverse_binds[kept])
            node = edit.with_segments(node, renumbered, np.cumsum(kept) - 1)
            nodes[index] = dataclasses.replace(node, skin=skins.setdefault(model.nodes[index].skin or skin, skin))
    return edit.keeping(dataclasses.replace(model, nodes=tuple(nodes)), np.flatnonzero(is_needed[:-1]).tolist())
