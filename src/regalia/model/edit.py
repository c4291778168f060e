"""New models from old: nodes renumbered, left out, or put under others. What is shared stays shared."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping, Sequence

from regalia.model.clips import Track
from regalia.model.materials import Material
from regalia.model.meshes import Geometry, Segment
from regalia.model.scene import Model, Node
from regalia.model.spring_bones import renumbered_bones


def renumbered(model: Model, numbers: Sequence[int]) -> Model:
    """The same nodes and clips with every node index i replaced by `numbers[i]`.

    Tracks of a node whose number is -1 are left out. The caller rearranges the nodes to suit.
    """
    skins = {
        skin: dataclasses.replace(skin, joints=tuple(numbers[joint] for joint in skin.joints))
        for skin in {node.skin for node in model.nodes if node.skin}
    }
    nodes = tuple(
        dataclasses.replace(
            node,
            parent=numbers[node.parent] if node.parent >= 0 else -1,
            skin=skins[node.skin] if node.skin else None,
        )
        for node in model.nodes
    )
    clips = []
    for clip in model.clips:
        tracks = (
            Track(numbers[track.node], track.path, track.times, track.values, track.interpolation)
            for track in clip.tracks
            if numbers[track.node] >= 0
        )
        clips.append(dataclasses.replace(clip, tracks=tuple(tracks)))
    avatar, bones = model.avatar and model.avatar.renumbered(numbers), renumbered_bones(model.spring_bones, numbers)
    return dataclasses.replace(model, nodes=nodes, clips=tuple(clips), avatar=avatar, spring_bones=bones)


def keeping(model: Model, order: Sequence[int]) -> Model:
    """A model of these nodes alone, in this order. Their parents and joints must be among them."""
    numbers = [-1] * len(model.nodes)
    for new, old in enumerate(order):
        numbers[old] = new
    model = renumbered(model, numbers)
    return dataclasses.replace(model, nodes=tuple(model.nodes[old] for old in order))


def without_meshes(model: Model, indices: Collection[int]) -> Model:
    """The model with these nodes emptied, and without the tracks of their morphs."""
    nodes = tuple(node.without_geometry() if index in indices else node for index, node in enumerate(model.nodes))
    clips = tuple(
        dataclasses.replace(clip, tracks=tuple(t for t in clip.tracks if t.path != "weights" or t.node not in indices))
        for clip in model.clips
    )
    return dataclasses.replace(model, nodes=nodes, clips=clips) if indices else model


def with_geometry(model: Model, changed: Mapping[Geometry, Geometry]) -> Model:
    """The model with some of its geometry exchanged for other. What was shared stays shared."""
    nodes = (
        dataclasses.replace(node, geometry=changed[node.geometry])
        if node.geometry and node.geometry in changed
        else node
        for node in model.nodes
    )
    return dataclasses.replace(model, nodes=tuple(nodes))


def with_geometry_at(model: Model, changed: Mapping[int, Geometry]) -> Model:
    """The model with other geometry in some nodes."""
    nodes = (
        dataclasses.replace(node, geometry=changed[index]) if index in changed else node
        for index, node in enumerate(model.nodes)
    )
    return dataclasses.replace(model, nodes=tuple(nodes))


def with_segments(node: Node, change: Callable[..., Segment], *arguments: object) -> Node:
    """The node with `change(segment, *arguments)` in place of each segment of each level."""
    if not node.geometry:
        return node
    levels = tuple(
        dataclasses.replace(level, segments=tuple(change(segment, *arguments) for segment in level.segments))
        for level in node.geometry.levels
    )
    return dataclasses.replace(node, geometry=dataclasses.replace(node.geometry, levels=levels))


def with_materials(model: Model, change: Callable[[Material], Material]) -> Model:
    """The model with each material changed once, those of variants too."""
    changed = functools.cache(change)

    def with_variants(segment: Segment) -> Segment:
        return dataclasses.replace(segment, variants={name: changed(each) for name, each in segment.variants.items()})

    varied = {
        node.geometry: with_segments(node, with_variants).geometry or node.geometry
        for node in model.nodes
        if node.geometry and any(segment.variants for level in node.geometry.levels for segment in level.segments)
    }
    nodes = (
        dataclasses.replace(node, materials=tuple(each and changed(each) for each in node.materials))
        for node in with_geometry(model, varied).nodes
    )
    return dataclasses.replace(model, nodes=tuple(nodes))


def nodes_below(model: Model, parent: int, first: int, holder: str) -> list[Node]:
    """Its nodes as a larger model has them: numbered from `first`, below `parent`, with sockets `holder/name`."""
    nodes = renumbered(dataclasses.replace(model, clips=()), range(first, first + len(model.nodes))).nodes
    return [
        dataclasses.replace(
            node,
            parent=parent if node.parent < 0 else node.parent,
            socket=node.socket and f"{holder}/{node.socket}",
        )
        for node in nodes
    ]


def under(model: Model, root: Node) -> Model:
    """The model with one new root above its own, which becomes the first node."""
    model = renumbered(model, range(1, len(model.nodes) + 1))
    nodes = (node if node.parent >= 0 else dataclasses.replace(node, parent=0) for node in model.nodes)
    return dataclasses.replace(model, nodes=(root, *nodes))


def scaled(model: Model, factor: float) -> Model:
    """The model at another size, under a new root; or itself, for a factor of 1."""
    if factor == 1:
        return model
    bones = tuple(bone.scaled(factor) for bone in model.spring_bones)
    return under(dataclasses.replace(model, spring_bones=bones), Node("scale", scale=(factor,) * 3))
