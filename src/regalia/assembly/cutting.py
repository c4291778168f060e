"""Cutting the triangles that cloths select out of their segments, so that each cloth has segments of its own."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from regalia.assembly.tree import Tree
from regalia.definition import Location
from regalia.geometry.rest_surface import RestSurface
from regalia.maths.arrays import Bools, Ints
from regalia.model import Level, Model, Node, Segment, Skin
from regalia.model.mesh_names import mesh_names


def cut_out(tree: Tree, selections: Sequence[tuple[RestSurface, Bools, Location]]) -> list[frozenset[Segment]]:
    """The segments, of every level, that each selection of triangles has become. Their meshes are now skinned."""
    model, owners = tree.model(), dict[int, Ints]()
    for number, (surface, chosen, location) in enumerate(selections):
        for mesh in np.unique(surface.meshes[chosen]).tolist():
            own = chosen[surface.meshes == mesh]
            if (owners.setdefault(mesh, np.full(len(own), -1))[own] >= 0).any():
                raise location.error(
                    f"an earlier cloth has some of these triangles of {mesh_names(model.nodes)[mesh]!r}. "
                    "Narrow the `select` or the `paint` of either."
                )
            owners[mesh][own] = number
    cuttings: list[set[Segment]] = [set() for _ in range(len(selections) + 1)]  # The last takes what is left.
    for mesh, finest in owners.items():
        node = _skinned(tree, mesh)
        assert node.geometry is not None
        levels: list[Level] = []
        for level in node.geometry.levels:
            parts = list(_split(level, _nearest(model, mesh, level, finest) if levels else finest))
            for owner, segment, _ in parts:
                cuttings[owner].add(segment)
            levels.append(Level(tuple(part[1] for part in parts), tuple(part[2] for part in parts), level.error))
        tree.nodes[mesh] = dataclasses.replace(node, geometry=dataclasses.replace(node.geometry, levels=tuple(levels)))
    return [frozenset(each) for each in cuttings[:-1]]


def _split(level: Level, owners: Ints) -> list[tuple[int, Segment, int]]:
    """Each part's owner, segment and slot. All are new objects, since another node may share the old ones."""
    ends, parts = np.cumsum([len(segment.triangles) for segment in level.segments]), []
    for segment, slot, own in zip(level.segments, level.slots, np.split(owners, ends[:-1]), strict=True):
        present = np.unique(own).tolist() or [-1]
        for owner in present:
            parts.append((owner, segment.part(own == owner) if present[1:] else dataclasses.replace(segment), slot))
    return parts


def _nearest(model: Model, mesh: int, level: Level, owners: Ints) -> Ints:
    """A coarser level's triangle goes with the nearest one of the finest."""
    from regalia.geometry.tree import CollisionTree

    finest, palette = RestSurface(model, [mesh]), model.palette(mesh)
    centres = np.concatenate([segment.skinned(palette)[segment.triangles].mean(1) for segment in level.segments])
    return np.asarray(owners[CollisionTree(finest.positions, finest.triangles).closest(centres).triangle])


def _skinned(tree: Tree, mesh: int) -> Node:
    """A rigid mesh is given a skin whose one joint is its parent."""
    node = tree.nodes[mesh]
    if node.skin or not node.geometry:
        return node
    joint = node.parent if node.parent >= 0 else tree.add(Node(f"{node.name}_pin"))
    tree.add_joints([joint])

    def on_joint(segment: Segment) -> Segment:
        shape = len(segment.positions), 1
        return dataclasses.replace(segment, joints=np.zeros(shape, np.uint16), weights=np.ones(shape, np.float32))

    levels = (dataclasses.replace(each, segments=tuple(map(on_joint, each.segments))) for each in node.geometry.levels)
    geometry = dataclasses.replace(node.geometry, levels=tuple(levels))
    inverse_bind = np.linalg.pinv(tree.world[joint]) @ tree.world[mesh]
    return dataclasses.replace(node, geometry=geometry, skin=Skin((joint,), inverse_bind[None], node.name))
