"""Levels of detail as nodes, for files and engines that have no other way to hold them."""

import dataclasses
import re
from collections.abc import Collection

from regalia.errors import counted, listing, warn
from regalia.model import edit
from regalia.model.meshes import Geometry
from regalia.model.scene import Model, Node

_LEVEL_NAME = re.compile(r"(.*)_LOD(\d+)", re.DOTALL)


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


def without_mesh_children(model: Model, *, coarser_too: bool) -> Model:
    """Undo `with_mesh_children`, so that a file which has been through it can go through it again.

    A mesh goes back to the parent of its `name_LOD0`. If it has coarser levels as nodes beside that, they are removed
    with `coarser_too`, for new ones to be made; without that, or if they are arranged otherwise, all stay as they are.
    """
    moving = {track.node for clip in model.clips for track in clip.tracks if track.path != "weights"}
    with_levels = set(levelled(model))
    groups: dict[tuple[int, str], dict[int, int]] = {}
    for index, node in enumerate(model.nodes):
        if node.geometry and (named := _LEVEL_NAME.fullmatch(node.name)):
            groups.setdefault((node.parent, named[1]), {})[index] = int(named[2])
    nodes, gone, takers, kept = list(model.nodes), set[int](), dict[int, list[int]](), []
    for (parent, name), levels in groups.items():
        first = min(levels, key=levels.__getitem__)
        if not coarser_too and (len(levels) > 1 or first not in with_levels):
            continue
        if (
            parent >= 0
            and nodes[parent].name in (name, "")
            and not nodes[parent].geometry
            and sorted(levels.values()) == list(range(len(levels)))
            and all(_only_holds_a_mesh(model, index) and index not in moving for index in levels)
        ):
            held = {key: getattr(nodes[first], key) for key in ("geometry", "materials", "skin", "weights")}
            nodes[parent] = dataclasses.replace(nodes[parent], **held)
            takers |= {index: [parent] if index == first else [] for index in levels}
            gone.update(levels)
        elif len(levels) > 1:
            kept += [nodes[index].name for index in levels]
    if kept:
        warn(
            f"{model.name!r}: {listing(kept, 4)} are named as levels of detail already, and each gets levels of its "
            "own. Leave out --lods, or take only the finest with --mesh."
        )
    if not gone:
        return model
    model = with_morph_tracks(dataclasses.replace(model, nodes=tuple(nodes)), takers)
    return edit.keeping(model, [index for index in range(len(nodes)) if index not in gone])


def _only_holds_a_mesh(model: Model, index: int) -> bool:
    node = model.nodes[index]
    is_bare = vars(dataclasses.replace(node.without_geometry(), name="", parent=-1)) == vars(Node())
    return is_bare and not model.children[index] and index not in model.joints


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
