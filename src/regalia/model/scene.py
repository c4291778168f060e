"""The node tree, and the model that holds it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from regalia.definition import Attachment
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model.avatar import Avatar
from regalia.model.clips import Clip
from regalia.model.controls import Control, Drive
from regalia.model.materials import Material
from regalia.model.meshes import Geometry, Segment
from regalia.model.packing import Packing
from regalia.model.spring_bones import SpringBone


@dataclass(frozen=True, eq=False)
class Skin:
    """The joints that deform a mesh."""

    #: Node indices, no two the same.
    joints: tuple[int, ...]
    #: (joints, 4, 4), from the mesh's space to each joint's space.
    inverse_binds: Floats = field(repr=False)
    name: str = ""
    extras: Any = None


@dataclass(frozen=True, eq=False)
class Node:
    """A transform in the tree: a joint, a socket, or what holds a mesh, light or camera."""

    name: str = ""
    #: The index of a node that comes earlier, or -1.
    parent: int = -1
    translation: tuple[float, ...] = (0.0, 0.0, 0.0)
    rotation: tuple[float, ...] = transforms.IDENTITY
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    geometry: Geometry | None = None
    #: What the slots of the geometry's segments refer to; None is glTF's default material.
    materials: tuple[Material | None, ...] = ()
    #: With a skin, the joints alone place the geometry, and the node's own transform does not.
    skin: Skin | None = None
    #: Morph weights that replace the geometry's own.
    weights: tuple[float, ...] = ()
    #: Whether it is a joint even if no skin uses it, as in a skeleton that comes without a mesh.
    is_joint: bool = False
    #: The name of the socket that this node is, if it is one.
    socket: str = ""
    #: The file of a model that belongs below it, and has yet to be read.
    reference: str = ""
    #: How controls move it, if any do.
    drive: Drive | None = None
    #: Its humanoid role, where its file gives one.
    role: str = ""
    #: glTF's description of a punctual light.
    light: Mapping[str, Any] | None = None
    #: glTF's description of a camera.
    camera: Mapping[str, Any] | None = None
    extras: Any = None
    #: Whether its mesh and its light, and those of all nodes below it, are not drawn until a game shows them.
    is_hidden: bool = False

    @property
    def morph_weights(self) -> tuple[float, ...]:
        """The rest weight of each morph target."""
        return (self.weights or self.geometry.weights) if self.geometry else ()

    def painted(self, level: int = 0) -> list[tuple[Segment, Material | None]]:
        """The segments of one level, each with its material."""
        if not self.geometry:
            return []
        chosen = self.geometry.levels[level]
        materials = [self.materials[slot] if slot < len(self.materials) else None for slot in chosen.slots]
        return list(zip(chosen.segments, materials, strict=True))

    def with_palette(self, palette: Sequence[Material | None]) -> "Node":
        """The node with a game's list of materials, less the segments that they hide. One material serves all slots."""
        if not self.geometry:
            return self
        count = max(max(level.slots) for level in self.geometry.levels) + 1
        materials = (*(tuple(palette) * count if len(palette) == 1 else palette), *[None] * count)[:count]
        hidden = {slot for slot, material in enumerate(materials) if material and not material.is_drawn}
        levels = [kept for level in self.geometry.levels if (kept := level.without(hidden))]
        if not levels:
            return self.without_geometry()
        used = {slot for level in levels for slot in level.slots}
        geometry = dataclasses.replace(self.geometry, levels=tuple(levels)) if hidden else self.geometry
        materials = tuple(material if slot in used else None for slot, material in enumerate(materials))
        return dataclasses.replace(self, geometry=geometry, materials=materials)

    def placed(self, matrix: Floats) -> "Node":
        """The same node with its transform taken from a 4x4 node-to-parent matrix."""
        translation, rotation, scale = (tuple(part.tolist()) for part in transforms.decompose(matrix))
        return dataclasses.replace(self, translation=translation, rotation=rotation, scale=scale)

    def without_geometry(self) -> "Node":
        return dataclasses.replace(self, geometry=None, materials=(), skin=None, weights=())


@dataclass(frozen=True, eq=False)
class Model:
    """A node tree with its meshes, skins and clips. Parents come before their children."""

    nodes: tuple[Node, ...] = field(repr=False)
    clips: tuple[Clip, ...] = field(default=(), repr=False)
    name: str = ""
    copyright: str = ""
    extras: Any = None
    #: The `extras` of glTF's `asset` and of its scene.
    asset_extras: Any = field(default=None, repr=False)
    scene_extras: Any = field(default=None, repr=False)
    #: The terms under which it may be used, where its file gives them.
    licence: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: Those of the other files that it has parts of.
    part_licences: tuple[Mapping[str, str], ...] = field(default=(), repr=False)
    #: What it has as a VRM, if it was read from one.
    avatar: Avatar | None = field(default=None, repr=False)
    #: Its spring bones as a file holds them. Regalia itself plays the `attachments` that were made from them.
    spring_bones: tuple[SpringBone, ...] = field(default=(), repr=False)
    #: Simulations that its file describes, such as VRM's spring bones.
    attachments: tuple[Attachment, ...] = field(default=(), repr=False)
    #: The names of the controls and queries that could be given a value when it was read.
    settings: frozenset[str] = field(default=frozenset(), repr=False)
    #: Every file that it was made from. Writing refuses to replace one of them.
    sources: tuple[Path, ...] = field(default=(), repr=False)
    #: How a glTF file is to store it, which `optimize` sets.
    packing: Packing = field(default="plain", repr=False)
    #: The names of the variants of its materials, in order. Any others that its segments have come after these.
    variants: tuple[str, ...] = field(default=(), repr=False)

    @cached_property
    def parents(self) -> Ints:
        """int32 (nodes,)."""
        return np.array([node.parent for node in self.nodes], np.int32)

    @cached_property
    def children(self) -> list[list[int]]:
        """The children of each node. The last entry, which index -1 finds, lists the roots."""
        children: list[list[int]] = [[] for _ in range(len(self.nodes) + 1)]
        for index, node in enumerate(self.nodes):
            children[node.parent].append(index)
        return children

    @cached_property
    def rest(self) -> Floats:
        """(nodes, 10): each node's translation, rotation and scale."""
        return np.array([(*n.translation, *n.rotation, *n.scale) for n in self.nodes], float).reshape(-1, 10)

    @cached_property
    def rest_world(self) -> Floats:
        """(nodes, 4, 4), node to model, with no clip playing. Definitions call this the bind pose."""
        return transforms.accumulate(self.parents, transforms.compose(*np.split(self.rest, [3, 7], axis=1)))

    @cached_property
    def joints(self) -> frozenset[int]:
        """The nodes that some skin uses, or that their file calls joints."""
        used = {joint for skin in {node.skin for node in self.nodes} if skin for joint in skin.joints}
        return frozenset(used.union(index for index, node in enumerate(self.nodes) if node.is_joint))

    @cached_property
    def hidden(self) -> frozenset[int]:
        """The nodes that are hidden, or lie below one that is."""
        hidden: set[int] = set()
        for index, node in enumerate(self.nodes):
            if node.is_hidden or node.parent in hidden:
                hidden.add(index)
        return frozenset(hidden)

    @cached_property
    def controls(self) -> dict[str, Control]:
        """Those that move some node, with their values in the bind pose."""
        return {name: control for node in self.nodes if node.drive for name, control in node.drive.controls.items()}

    def palette(self, node: int) -> Floats:
        """(joints, 4, 4), from a mesh's space to the model's in the bind pose. A rigid mesh has one joint."""
        skin = self.nodes[node].skin
        return self.rest_world[list(skin.joints)] @ skin.inverse_binds if skin else self.rest_world[[node]]

    def rest_vertices(self, node: int) -> Floats:
        """A mesh's vertices (vertices, 3) in the model's space in the bind pose, without morphs."""
        palette = self.palette(node)
        return np.concatenate([segment.skinned(palette) for segment, _ in self.nodes[node].painted()])

    @cached_property
    def _namesakes(self) -> dict[str, list[int]]:
        namesakes: dict[str, list[int]] = {}
        for index, node in enumerate(self.nodes):
            namesakes.setdefault(node.name, []).append(index)
        return namesakes

    def unique_name(self, node: int) -> str:
        """The name by which a definition finds a node: `name#2` for the second of one name."""
        name = self.nodes[node].name
        namesakes = self._namesakes[name]
        return name if name and namesakes == [node] else f"{name}#{namesakes.index(node) + 1}"

    def ancestors(self, node: int) -> list[int]:
        """A node's parent, its parent in turn, and so on."""
        found = []
        while (node := self.nodes[node].parent) >= 0:
            found.append(node)
        return found

    def subtree(self, node: int) -> list[int]:
        """A node and all below it, depth first. Node -1 stands above the roots and is left out."""
        found, pending = [], [node]
        while pending:
            found.append(pending.pop())
            pending += reversed(self.children[found[-1]])
        return found if node >= 0 else found[1:]
