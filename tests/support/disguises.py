"""The same rig, altered in ways that should not change its roles. Each node remembers its first name in `extras`."""

import dataclasses

import numpy as np

from regalia.maths import transforms
from regalia.model import Model, Skin
from regalia.model.humanoid import find_humanoid


def first_name(node):
    return node.extras if isinstance(node.extras, str) else node.name


def cast(model, given=None):
    """Each role's joint by its first name, with the lists `spine[]` and `neck[]`; None for what is no humanoid."""
    if not (humanoid := find_humanoid(model, given)):
        return None
    names = [first_name(node) for node in model.nodes]
    lines = {"spine[]": [names[n] for n in humanoid.spine], "neck[]": [names[n] for n in humanoid.neck]}
    return {role: names[node] for role, node in humanoid.roles.items()} | lines


def numbered(model, form="Object_{}"):
    nodes = (
        dataclasses.replace(node, name=form.format(index), role="", extras=first_name(node))
        for index, node in enumerate(model.nodes)
    )
    return dataclasses.replace(model, nodes=tuple(nodes))


def rebuilt(model, *, order=None, parents=None, world=None, keep_skin=True):
    """With nodes in another order, under other parents, or with other world matrices. Clips are dropped."""
    order = range(len(model.nodes)) if order is None else order
    parents = model.parents if parents is None else parents
    world = model.rest_world if world is None else world
    new = {-1: -1} | {old: index for index, old in enumerate(order)}
    local = np.linalg.inv(np.concatenate([world, [np.eye(4)]])[parents]) @ world
    changes = np.linalg.inv(world) @ model.rest_world if keep_skin else np.tile(np.eye(4), (len(world), 1, 1))
    skins = {
        skin: Skin(tuple(new[joint] for joint in skin.joints), changes[list(skin.joints)] @ skin.inverse_binds)
        for skin in {node.skin for node in model.nodes if node.skin}
    }
    parts = [[tuple(row) for row in part.tolist()] for part in transforms.decompose(local)]
    nodes = (
        dataclasses.replace(
            model.nodes[old],
            parent=new[parents[old]],
            skin=skins.get(model.nodes[old].skin),
            **{key: part[old] for key, part in zip(("translation", "rotation", "scale"), parts, strict=True)},
        )
        for old in order
    )
    return Model(tuple(nodes))


def shuffled(model, random):
    order, ready = [], list(model.children[-1])
    while ready:
        order.append(ready.pop(random.integers(len(ready))))
        ready += model.children[order[-1]]
    return rebuilt(model, order=order)


def with_other_axes(model, random):
    turns = transforms.compose(rotation=transforms.unit(random.normal(size=(len(model.nodes), 4))))
    return rebuilt(model, world=model.rest_world @ turns)


def posed(model, random, degrees):
    """With every node turned by up to this much. The skin moves with it, and its bind matrices stay."""
    count = len(model.nodes)
    turns = transforms.about(transforms.unit(random.normal(size=(count, 3))), random.uniform(0, degrees, count))
    local = transforms.compose(*np.split(model.rest, [3, 7], axis=1)) @ transforms.compose(rotation=turns)
    return rebuilt(model, world=transforms.accumulate(model.parents, local), keep_skin=False)


def moved(model, *, facing=0, scale=1):
    whole = transforms.compose(rotation=transforms.from_euler([0, facing, 0]), scale=[scale] * 3)
    return rebuilt(model, world=whole @ model.rest_world, keep_skin=False)


def flattened(model, is_cut=lambda node: True):
    """With joints taken from their parents, and put at the top."""
    cut = [index in model.joints and is_cut(node) for index, node in enumerate(model.nodes)]
    return rebuilt(model, parents=np.where(cut, -1, model.parents))


def bare(model):
    """The skeleton alone, as in a file of motion."""
    nodes = (dataclasses.replace(n.without_geometry(), is_joint=i in model.joints) for i, n in enumerate(model.nodes))
    return Model(tuple(nodes))
