"""Joining the segments that one draw call can draw."""

import dataclasses
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model import Geometry, Level, Material, Model, Node, Segment, Track, edit
from regalia.model.morphs import MorphSource, with_following_tracks
from regalia.optimizing.materials import content_of, with_shared_materials
from regalia.optimizing.skins import with_shared_skins

#: The ends of names by which engines know a level of detail or a collider.
_SUFFIX = re.compile(r"(_LOD\d+|[-_$](conv)?col(only)?)?$", re.IGNORECASE)


class _Member(NamedTuple):
    """One segment of one level of one mesh."""

    mesh: int
    level: int
    segment: Segment
    material: Material | None


def merged(model: Model, slack: float) -> tuple[Model, set[int]]:
    """The model with as few segments as it can have, and the nodes that have lost their meshes.

    A mesh that is made of several gets a new node, which is named after its material.
    """
    model = with_shared_materials(model)
    skinned = [mesh for mesh in _mergeable(model) if model.nodes[mesh].skin]
    merger = _Merger(with_shared_skins(model, skinned, slack))
    return merger.merged()


def _mergeable(model: Model) -> list[int]:
    """Props stay whole, for a game to show and hide: what is in a socket, and rigid things on a skin's joints.

    So do rigid meshes that are placed more than once, since copies would take more room; and meshes whose levels
    differ in their materials, since a level cannot be empty. So do hidden meshes; and those with a volume, whose
    thickness is measured in the mesh's own space.
    """
    bones = {joint for node in model.nodes if node.skin for joint in node.skin.joints}
    uses = Counter(node.geometry for node in model.nodes)
    in_socket, on_bone = np.zeros((2, len(model.nodes) + 1), bool)
    for index, node in enumerate(model.nodes):
        in_socket[index] = in_socket[node.parent] or bool(node.socket)
        on_bone[index] = on_bone[node.parent] or index in bones
    return [
        index
        for index, node in enumerate(model.nodes)
        if node.geometry and not node.geometry.collision and not in_socket[index] and _has_like_levels(node)
        if node.skin or not (on_bone[index] or uses[node.geometry] > 1)
        if index not in model.hidden
        if not any(material and "KHR_materials_volume" in material.extensions for material in node.materials)
    ]


def _has_like_levels(node: Node) -> bool:
    levels = range(len(node.geometry.levels) if node.geometry else 0)
    return len({frozenset(_segment_key(*each) for each in node.painted(level)) for level in levels}) == 1


class _Merger:
    def __init__(self, model: Model) -> None:
        self._model, self._mergeable = model, set(_mergeable(model))
        #: By mesh, and then by the number of a clip.
        self._morph_tracks: dict[int, dict[int, Track]] = {}
        moving = {index for index, node in enumerate(model.nodes) if node.drive}
        for number, clip in enumerate(model.clips):
            for track in clip.tracks:
                if track.path == "weights":
                    self._morph_tracks.setdefault(track.node, {})[number] = track
                else:
                    moving.add(track.node)
        #: For each node: the nearest that moves, of itself and those above it, or -1; and the matrix to that one.
        self._frames: list[tuple[int, Floats]] = []
        for index, local in enumerate(transforms.compose(*np.split(model.rest, [3, 7], axis=1))):
            parent = model.nodes[index].parent
            frame, matrix = self._frames[parent] if parent >= 0 else (-1, np.eye(4))
            self._frames.append((index, np.eye(4)) if index in moving else (frame, matrix @ local))

    def _mesh_key(self, mesh: int) -> Hashable:
        """Equal for meshes whose segments may be joined."""
        node = self._model.nodes[mesh]
        assert node.geometry is not None
        frame, matrix = self._frames[mesh]
        if mesh not in self._mergeable or not (node.skin or np.linalg.det(matrix)):
            return mesh
        is_mirror = np.linalg.det(self._model.rest_world[mesh]) < 0
        keyed = self._morph_tracks.get(mesh, {}).items()
        return (
            (node.skin, is_mirror) if node.skin else frame,
            len(node.geometry.levels),
            _suffix(node),
            content_of([node.extras or None, _other_extras(node.geometry)]),
            tuple((number, track.interpolation, track.times.tobytes()) for number, track in keyed),
        )

    def merged(self) -> tuple[Model, set[int]]:
        model, groups = self._model, dict[Hashable, list[_Member]]()
        # Collision data refers to the drawn triangles by their numbers.
        meshes = {
            n: each.geometry for n, each in enumerate(model.nodes) if each.geometry and not each.geometry.collision
        }
        for mesh, geometry in meshes.items():
            key = self._mesh_key(mesh)
            for level in range(len(geometry.levels)):
                for segment, material in model.nodes[mesh].painted(level):
                    member = _Member(mesh, level, segment, material)
                    groups.setdefault((key, _segment_key(segment, material)), []).append(member)
        own: dict[int, list[list[_Member]]] = {mesh: [] for mesh in meshes}
        shared: list[list[_Member]] = []
        for members in groups.values():
            (shared if members[0].mesh != members[-1].mesh else own[members[0].mesh]).append(members)
        nodes, made = list(model.nodes), dict[Hashable, Node]()
        for mesh, left in own.items():
            node = nodes[mesh]
            key = node.geometry, node.materials, tuple(each.segment for members in left for each in members)
            if left and key not in made:  # Nodes that shared a mesh still do.
                made[key] = _with_groups(node, left)
            if left:
                nodes[mesh] = dataclasses.replace(node, geometry=made[key].geometry, materials=made[key].materials)
        sources: dict[int, Sequence[MorphSource | None]] = {}
        for members in shared:
            node, sources[len(nodes)] = self._new_mesh(members, {each.name for each in nodes})
            nodes.append(node)
        clips = tuple(with_following_tracks(clip, nodes, sources) for clip in model.clips)
        emptied = {mesh for mesh, left in own.items() if not left}
        return edit.without_meshes(dataclasses.replace(model, nodes=tuple(nodes), clips=clips), emptied), emptied

    def _new_mesh(self, members: list[_Member], taken: set[str]) -> tuple[Node, list[MorphSource]]:
        """A node for the members of several meshes, and the target that each of its morph targets follows."""
        nodes, first = self._model.nodes, self._model.nodes[members[0].mesh]
        assert first.geometry is not None
        targets = {mesh: self._target_keys(mesh) for mesh in dict.fromkeys(member.mesh for member in members)}
        sources: dict[Hashable, MorphSource] = {}
        for mesh, keys in targets.items():
            sources |= {key: sources.get(key, MorphSource(mesh, number)) for number, key in enumerate(keys)}
        placed = []
        for member in members:
            segment = member.segment if first.skin else member.segment.transformed(self._frames[member.mesh][1])
            own = dict(zip(targets[member.mesh], segment.targets, strict=False))
            segment = dataclasses.replace(segment, targets=tuple(own.get(key, {}) for key in sources))
            placed.append(member._replace(segment=segment))
        stem = (members[0].material.name if members[0].material else "") or "mesh"
        names = (f"{stem}{f'_{number}' * (number > 1)}{_suffix(first)}" for number in range(1, len(taken) + 2))
        name = next(name for name in names if name not in taken)
        extras = _other_extras(first.geometry)
        target_names = [geometry.target_names[n] for mesh, n in sources.values() if (geometry := nodes[mesh].geometry)]
        if any(target_names):
            extras = {**(extras or {}), "targetNames": target_names}  # type: ignore[dict-item]
        weights = tuple(nodes[mesh].morph_weights[number] for mesh, number in sources.values())
        geometry = Geometry(name, first.geometry.levels, weights, extras)
        # A skinned mesh's node does not place it, but engines take from that whether it is a mirror image.
        holder = Node(name, self._frames[members[0].mesh][0])
        if first.skin:
            holder = Node(name, first.parent, first.translation, first.rotation, first.scale, skin=first.skin)
        errors = [
            [geometry.levels[level].error for mesh in targets if (geometry := nodes[mesh].geometry)]
            for level in range(len(geometry.levels))
        ]
        levels = tuple(Level((), error=None if None in own else max(filter(None, own), default=0.0)) for own in errors)
        holder = dataclasses.replace(holder, geometry=dataclasses.replace(geometry, levels=levels), extras=first.extras)
        return _with_groups(holder, [placed]), list(sources.values())

    def _target_keys(self, mesh: int) -> list[Hashable]:
        """Equal for morph targets that have one name, and one weight at all times. Those with no name stay apart."""
        node, tracks = self._model.nodes[mesh], self._morph_tracks.get(mesh, {}).values()
        names = node.geometry.target_names if node.geometry else []
        return [
            (name, weight, *(track.values[..., number].tobytes() for track in tracks))
            if name and names.count(name) == 1
            else (mesh, number)
            for number, (name, weight) in enumerate(zip(names, node.morph_weights, strict=True))
        ]


def _suffix(node: Node) -> str:
    found = _SUFFIX.search(node.name)
    return found[0] if found else ""


def _other_extras(geometry: Geometry) -> object:
    if not isinstance(geometry.extras, Mapping):
        return geometry.extras
    return {key: item for key, item in geometry.extras.items() if key != "targetNames"} or None


def _segment_key(segment: Segment, material: Material | None) -> Hashable:
    """Missing colours and texture coordinates can be filled in, and tangents are of use only to some materials."""
    has_use = any(map(_uses_tangents, filter(None, (material, *segment.variants.values()))))
    optional = ("COLOR_", "TEXCOORD_", *(() if has_use else ("TANGENT",)))
    needed = {(name, each.shape[1]) for name, each in segment.attributes.items() if not name.startswith(optional)}
    layout = segment.kind, segment.joints is None, frozenset(needed)
    return material, layout, frozenset(segment.variants.items()), content_of(segment.extras)


def _uses_tangents(material: Material) -> bool:
    coat = material.extensions.get("KHR_materials_clearcoat", {})
    return (
        bool(material.normal_texture)
        or "clearcoatNormalTexture" in coat
        or "KHR_materials_anisotropy" in material.extensions
    )


def _with_groups(node: Node, groups: list[list[_Member]]) -> Node:
    """The node with one segment for each group in each level."""
    assert node.geometry is not None
    levels = []
    for number, level in enumerate(node.geometry.levels):
        chosen = {slot: [each.segment for each in group if each.level == number] for slot, group in enumerate(groups)}
        segments = {slot: _joined(own) for slot, own in chosen.items() if own}
        levels.append(Level(tuple(segments.values()), tuple(segments), level.error))
    geometry = dataclasses.replace(node.geometry, levels=tuple(levels))
    return dataclasses.replace(node, geometry=geometry, materials=tuple(group[0].material for group in groups))


def _joined(segments: list[Segment]) -> Segment:
    first, counts = segments[0], [len(segment.positions) for segment in segments]
    if len(segments) == 1 and all(first.targets):
        return first

    def stacked(arrays: Sequence[Array | None], fill: float = 0) -> Array:
        given = [each for each in arrays if each is not None]
        result = np.full((sum(counts), max(each.shape[1] for each in given)), fill, given[0].dtype)
        for each, end, count in zip(arrays, np.cumsum(counts), counts, strict=True):
            if each is not None:
                result[end - count : end, : each.shape[1]] = each
        return result

    names = dict.fromkeys(name for segment in segments for name in segment.attributes)
    if not all("TANGENT" in segment.attributes for segment in segments):
        names.pop("TANGENT", None)
    targets = []
    for number in range(max(len(segment.targets) for segment in segments)):
        own = [segment.targets[number] if number < len(segment.targets) else {} for segment in segments]
        targets.append({n: stacked([each.get(n) for each in own]) for n in names if any(n in each for each in own)})
    is_skinned = all(segment.joints is not None for segment in segments)
    starts = np.cumsum([0, *counts[:-1]]).tolist()
    return dataclasses.replace(
        first,
        attributes={n: stacked([each.attributes.get(n) for each in segments], n.startswith("COLOR_")) for n in names},
        indices=np.concatenate([each.indices + start for each, start in zip(segments, starts, strict=True)]),
        joints=stacked([segment.joints for segment in segments]) if is_skinned else None,
        weights=stacked([segment.weights for segment in segments]) if is_skinned else None,
        targets=tuple(targets),
    )
