"""A model's tree as engines want it in FBX.

- The skeleton has one top, and no gap: a node between joints is a bone too.
- A node is one thing: a bone, a socket, a mesh or a group of levels of detail.
- A skinned mesh is at the origin, outside the skeleton, since engines disagree on what its own transform means.
- Lengths are in centimetres, Unreal's unit, and no scale at the top of the skeleton makes up for some other unit.
"""

import dataclasses

import numpy as np

from regalia.formats.fbx.conversion import is_uniform, with_ancestors
from regalia.maths.arrays import Bools, Floats
from regalia.model import Model, Node, edit
from regalia.model.levels import levelled, with_mesh_children, with_morph_tracks

_CENTIMETRES = 100.0


class Layout:
    def __init__(self, model: Model) -> None:
        model = _with_meshes_apart(_with_one_top(model))
        #: The nodes whose children are the levels of one mesh.
        self.lod_groups = set(levelled(model))
        #: Still in metres.
        self.model = model = with_mesh_children(model, sorted(self.lod_groups), one_for_each_level=True)
        is_skeletal = with_ancestors(model.parents, model.joints)
        self.is_bone = _bones(model, is_skeletal)
        #: The centimetres in a unit of each node's space. The last entry, which index -1 finds, is the world's.
        self.units = _units(model, is_skeletal)

    def factor(self, node: int, path: str) -> float:
        """What the values of one of a node's properties are multiplied by in the file."""
        own, above = self.units[node], self.units[self.model.nodes[node].parent]
        return float({"translation": above, "scale": above / own, "weights": 100}.get(path, 1))

    def to_file(self, node: int) -> Floats:
        """4x4, from a node's space in the model to its space in the file."""
        return np.diag([*[self.units[node]] * 3, 1])


def _with_one_top(model: Model) -> Model:
    is_skeletal = with_ancestors(model.parents, model.joints)
    return edit.under(model, Node("root")) if is_skeletal[model.children[-1]].sum() > 1 else model


def _with_meshes_apart(model: Model) -> Model:
    is_skeletal = with_ancestors(model.parents, model.joints)
    nodes, takers, unplaced = list(model.nodes), {}, set()
    for index, node in enumerate(model.nodes):
        if not node.geometry:
            continue
        mesh = Node(node.name, geometry=node.geometry, materials=node.materials, skin=node.skin, weights=node.weights)
        must_be_leaf = node.skin or len(node.geometry.levels) > 1
        if is_skeletal[index] or node.socket or (must_be_leaf and model.children[index]):
            nodes[index], takers[index] = node.without_geometry(), [len(nodes)]
            nodes.append(dataclasses.replace(mesh, name=f"{node.name}_mesh", parent=-1 if node.skin else index))
        elif node.skin:
            nodes[index] = dataclasses.replace(mesh, extras=node.extras)
            unplaced.add(index)
    clips = tuple(
        dataclasses.replace(clip, tracks=tuple(t for t in clip.tracks if t.path == "weights" or t.node not in unplaced))
        for clip in model.clips
    )
    return with_morph_tracks(dataclasses.replace(model, nodes=tuple(nodes), clips=clips), takers)


def _bones(model: Model, is_skeletal: Bools) -> Bools:
    """All that has a joint at or below it, from the first joint or the first fork down."""
    forks = np.bincount(model.parents[is_skeletal & (model.parents >= 0)], minlength=len(model.nodes)) > 1
    is_bone = np.zeros(len(model.nodes), bool)
    for index in np.flatnonzero(is_skeletal).tolist():
        parent = model.nodes[index].parent
        is_bone[index] = index in model.joints or (parent >= 0 and (is_bone[parent] or forks[parent]))
    return is_bone


def _units(model: Model, is_skeletal: Bools) -> Floats:
    scales = model.rest[:, 7:]
    is_unit = is_skeletal & is_uniform(scales) & (scales[:, 0] > 1e-5)
    units, is_in_skeleton = [_CENTIMETRES] * (len(scales) + 1), [False] * (len(scales) + 1)
    for index, node in enumerate(model.nodes):
        is_in_skeleton[index] = is_in_skeleton[node.parent] or index in model.joints
        is_folded = is_unit[index] and not is_in_skeleton[node.parent]
        units[index] = units[node.parent] * (node.scale[0] if is_folded else 1)
    return np.array(units)
