"""The pose in which a model's skin was bound. A file may be saved in any pose, but is bound in a plain one."""

from weakref import WeakKeyDictionary

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model.scene import Model

#: A pose stretches most bones by less than this fraction. Bind matrices that differ more describe no pose at all.
_STRETCH = 0.1
_FOUND: WeakKeyDictionary[Model, Floats] = WeakKeyDictionary()


def bound_world(model: Model) -> Floats:
    """(nodes, 4, 4), node to model. The topmost joint stays where it is, and a node in no skin follows its parent."""
    if model not in _FOUND:
        _FOUND[model] = _bound_world(model)
    return _FOUND[model]


def _bound_world(model: Model) -> Floats:
    rest = model.rest_world
    inverse_binds, skins = np.zeros_like(rest), np.full(len(rest), -1)
    by_size = sorted(dict.fromkeys(node.skin for node in model.nodes if node.skin), key=lambda skin: len(skin.joints))
    for number, skin in enumerate(by_size):
        inverse_binds[list(skin.joints)], skins[list(skin.joints)] = skin.inverse_binds, number
    # Some exporters leave a joint that has no weights at the origin, which is no evidence.
    distances = transforms.length(inverse_binds[:, :3, 3])
    is_bound = (distances > 1e-4 * distances.max(initial=0)) & _has_volume(inverse_binds) & _has_volume(rest)
    if not is_bound.any():
        return rest

    # Each joint is placed from an anchor: the nearest bound joint above it. Those that have none, such as the feet of
    # a rig for IK, share the one with the most below it.
    anchors = model.parents.copy()
    while (climbing := (anchors >= 0) & ~is_bound[anchors]).any():
        anchors[climbing] = model.parents[anchors[climbing]]
    is_top = is_bound & (anchors < 0)
    tops = np.flatnonzero(is_top).tolist()
    anchors[is_top] = max(tops, key=lambda top: len(model.subtree(top))) if len(tops) > 1 else tops[0]
    joints = np.flatnonzero(is_bound & (skins == skins[anchors]))  # Each skin has a space of its own.
    anchors = anchors[joints]
    world = rest[anchors] @ inverse_binds[anchors] @ np.linalg.inv(inverse_binds[joints])

    as_bound, as_saved = (transforms.length((each - rest[anchors])[:, :3, 3]) for each in (world, rest[joints]))
    is_stretched = (np.abs(as_bound - as_saved) > _STRETCH * as_saved) & ~is_top[joints]
    if is_stretched.mean() > 0.5:
        return rest
    local = transforms.compose(*np.split(model.rest, [3, 7], axis=1))
    # A joint that sits on a parent of no weights, as on the bones that rigging tools add, is turned by that parent.
    parents = model.parents[joints]
    is_on_parent = transforms.length((rest[joints] - rest[parents])[:, :3, 3]) < 1e-4 * as_saved.max()
    is_carried = is_on_parent & ~is_bound[parents] & ~is_top[joints] & (np.bincount(parents + 1)[parents + 1] == 1)
    world[is_carried] = world[is_carried] @ np.linalg.inv(local[joints[is_carried]])
    joints = np.where(is_carried, parents, joints)
    local[joints] = np.linalg.solve(np.concatenate([rest, [np.eye(4)]])[model.parents[joints]], world)
    return transforms.accumulate(model.parents, local)


def _has_volume(matrices: Floats) -> Bools:
    """Which of some 4x4 transforms flatten nothing, to within rounding, and so can be undone."""
    x, y, z = transforms.unit(matrices[:, :3, :3]).swapaxes(0, 1)
    return np.abs(transforms.dot(transforms.cross(x, y), z)) > 1e-6
