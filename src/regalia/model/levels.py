"""Levels of detail as nodes, for files and engines that have no other way to hold them."""

import dataclasses
from collections.abc import Collection

from regalia.errors import counted, warn
from regalia.model.meshes import Geometry
from regalia.model.scene import Model, Node


def at_level(node: Node, level: int) -> Node:
    """The node with one level of its geometry alone; the coarsest, if it has too few."""
    if not node.geometry or len(node.geometry.levels) == 1:
        return node
    chosen = node.geometry.levels[min(level, len(node.geometry.levels) - 1)]
    name = f"{node.geometry.name}_LOD{level}"
    geometry = Geometry(
        name,
        (chosen,),
        node.geometry.weights,
        {"targetNames": names} if any(names := node.geometry.target_names) else None,
    )
    return dataclasses.replace(
        node, geometry=geometry if level else dataclasses.replace(node.geometry, levels=(chosen,))
    )


def with_mesh_children(model: Model, nodes: Collection[int], *, one_for_each_level: bool) -> Model:
    """The model with the meshes of some nodes moved to new children, named `name_LOD0` and so on."""
    changed = list(model.nodes)
    children: dict[int, list[int]] = {}
    for index in nodes:
        node = changed[index]
        assert node.geometry is not None
        held = Node(
            parent=index, geometry=node.geometry, materials=node.materials, skin=node.skin, weights=node.weights
        )
        for level in range(len(node.geometry.levels) if one_for_each_level else 1):
            children.setdefault(index, []).append(len(changed))
            child = at_level(held, level) if one_for_each_level else held
            changed.append(dataclasses.replace(child, name=f"{node.name or node.geometry.name}_LOD{level}"))
        changed[index] = node.without_geometry()
    return with_morph_tracks(dataclasses.replace(model, nodes=tuple(changed)), children)


def with_morph_tracks(model: Model, takers: dict[int, list[int]]) -> Model:
    """The model with the morph tracks of some nodes given to others instead."""
    if not takers:
        return model
    clips = []
    for clip in model.clips:
        tracks = (
            dataclasses.replace(track, node=node)
            for track in clip.tracks
            for node in (takers.get(track.node, [track.node]) if track.path == "weights" else [track.node])
        )
        clips.append(dataclasses.replace(clip, tracks=tuple(tracks)))
    return dataclasses.replace(model, clips=tuple(clips))


def levelled(model: Model) -> list[int]:
    """The nodes whose geometry has more than one level."""
    return [index for index, node in enumerate(model.nodes) if node.geometry and len(node.geometry.levels) > 1]


def finest(model: Model, taker: str) -> Model:
    """The model without its coarser levels, for a format or an engine that takes none. A warning names that."""
    if nodes := levelled(model):
        warn(
            f"{model.name!r}: left out the coarser levels of {counted(len(nodes), 'mesh')}, which {taker} does not use."
        )
    return dataclasses.replace(model, nodes=tuple(at_level(node, 0) for node in model.nodes)) if nodes else model
