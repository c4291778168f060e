"""A glTF file to a `Model`: the node tree of its default scene, with skins, lights and cameras."""

import dataclasses
from typing import Any

import numpy as np

from regalia.errors import MAX_JOINTS, MAX_PLACED, listing
from regalia.formats.files import Files
from regalia.formats.gltf import codes, vrm
from regalia.formats.gltf.accessors import Accessors
from regalia.formats.gltf.document import Document
from regalia.formats.gltf.lods import gather_levels
from regalia.formats.gltf.proxies import with_proxy_sockets
from regalia.formats.gltf.read_cameras_and_lights import read_camera, read_light
from regalia.formats.gltf.read_clips import read_clips
from regalia.formats.gltf.read_materials import IMAGE_EXTENSIONS, Materials
from regalia.formats.gltf.read_meshes import Meshes
from regalia.formats.input_file import InputFile
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.model import Model, Node, Skin, edit

_UNDERSTOOD = {
    *(codes.LIGHTS, codes.VARIANTS, codes.DRACO, codes.INSTANCING, codes.LOD, *codes.MESHOPT, *IMAGE_EXTENSIONS),
    *(codes.POINTER, codes.VISIBILITY, "KHR_mesh_quantization", "KHR_texture_transform", *vrm.EXTENSIONS),
}
#: These add to a scene and change none of its meshes. Even if a file requires one, it is only counted as left out.
_DISPENSABLE = {
    *("KHR_xmp_json_ld", "KHR_interactivity", "KHR_node_hoverability", "KHR_node_selectability"),
    *("EXT_lights_image_based", "EXT_lights_ies", "EXT_mesh_manifold"),
}
_INSTANCE_WIDTHS = {"TRANSLATION": 3, "ROTATION": 4, "SCALE": 3}


def read_glb(file: InputFile) -> Model:
    return _read(Document.from_glb(file.path, file.data), file.files)


def read_gltf(file: InputFile) -> Model:
    return _read(Document(file.path, file.json.values), file.files)


def _read(document: Document, files: Files) -> Model:
    document.check_version()
    required = map(str, document.get("extensionsRequired", list, []))
    if unknown := [name for name in required if name not in _UNDERSTOOD | _DISPENSABLE and "_materials_" not in name]:
        raise document.error(f"it needs the extension {listing(unknown)}. Export it without that.")
    vrm.prepare(document)
    accessors = Accessors(document, files)
    materials = Materials(accessors)
    meshes = Meshes(accessors, materials)
    node_reader = _Nodes(accessors, meshes)
    nodes = node_reader.read()
    lod_nodes = gather_levels(document, nodes)
    scenes = document.table("scenes")
    scene = document.follow("scene", "scenes") if "scene" in document else next(iter(scenes), None)
    asset = document.child("asset")
    asset_extras, licence = asset.extras, {}
    if isinstance(asset_extras, dict) and isinstance(asset_extras.get(codes.LICENCE), dict):
        licence = {term: str(text) for term, text in asset_extras[codes.LICENCE].items()}
        asset_extras = {key: item for key, item in asset_extras.items() if key != codes.LICENCE} or None
    part_licences = []
    if isinstance(asset_extras, dict) and codes.PART_LICENCES in asset_extras:
        parts = asset.child("extras").children(codes.PART_LICENCES)
        part_licences = [{term: str(text) for term, text in part.values.items()} for part in parts]
        asset_extras = {key: item for key, item in asset_extras.items() if key != codes.PART_LICENCES} or None
    model = Model(
        tuple(nodes),
        read_clips(accessors, nodes, node_reader.instances),
        name=document.path.stem,
        copyright=asset.get("copyright", str, ""),
        extras=document.extras,
        asset_extras=asset_extras,
        licence=licence,
        part_licences=tuple(part_licences),
        scene_extras=scene.extras if scene else None,
        variants=meshes.variants,
    )
    model, order = _in_scene(document, model, scene, lod_nodes)
    numbers = {old: new for new, old in enumerate(order)}
    if vrm.is_used(document):
        in_file = range(len(document.table("nodes")))
        model = vrm.with_vrm(document, model, [numbers.get(old, -1) for old in in_file], materials)
    model = with_proxy_sockets(document, model)
    document.left_out["other scenes"] += max(len(scenes) - 1, 0)
    document.left_out["meshes that no node uses"] += len(document.table("meshes")) - len(
        {entry.values["mesh"] for entry in document.table("nodes") if "mesh" in entry} | meshes.collisions
    )
    for name in map(str, document.get("extensionsUsed", list, [])):
        if name not in _UNDERSTOOD | materials.carried and "_materials_" not in name:
            document.left_out[f"extension {name}"] = 1
    document.issue_warnings()
    return model


def _in_scene(document: Document, model: Model, scene: Entry | None, lod_nodes: set[int]) -> tuple[Model, list[int]]:
    """The nodes of one scene, and the joints that they need, with parents first; and their numbers in the file."""
    roots = scene.indices("nodes", document.table("nodes")) if scene else []
    order = _depth_first(document, model, roots)
    if len(order) < len(model.nodes):
        looped = min(set(range(len(model.nodes))) - set(order))
        raise document.table("nodes")[looped].error("it is its own ancestor, or lies below such a node.")
    if not roots:
        return edit.keeping(model, order), order
    visible = {node for root in set(roots) for node in model.subtree(root)}
    needed = {joint for skin in {model.nodes[node].skin for node in visible} if skin for joint in skin.joints}
    document.repaired["joints that were outside the scene"] += len(needed - visible)
    kept = visible | needed
    for node in reversed(order):
        if node in kept:
            kept.add(model.nodes[node].parent)
    document.left_out["nodes outside the scene"] += len(set(order) - kept - lod_nodes)
    nodes = tuple(node if index in visible else node.without_geometry() for index, node in enumerate(model.nodes))
    clips = []
    for clip in model.clips:
        tracks = [t for t in clip.tracks if t.node in (visible if t.path == "weights" else kept)]
        clips += [dataclasses.replace(clip, tracks=tuple(tracks))] if tracks else []
    document.left_out["clips of nodes outside the scene"] += len(model.clips) - len(clips)
    order = [node for node in order if node in kept]
    return edit.keeping(dataclasses.replace(model, nodes=nodes, clips=tuple(clips)), order), order


def _depth_first(document: Document, model: Model, roots: list[int]) -> list[int]:
    """The nodes that hang from a root, with siblings in the order in which the file lists them."""
    lists = [roots, *(entry.get("children", list, []) for entry in document.table("nodes"))]
    ranks = {child: rank for children in lists for rank, child in enumerate(children)}
    order, pending = [], [-1]
    while pending:
        order.append(pending.pop())
        pending += sorted(model.children[order[-1]], key=lambda child: -ranks.get(child, child + len(ranks)))
    return order[1:]


class _Nodes:
    """Reads nodes in the file's own order. Nodes that glTF only implies are added after them."""

    def __init__(self, accessors: Accessors, meshes: Meshes) -> None:
        self._accessors, self._meshes, self._document = accessors, meshes, accessors.document
        self._entries = self._document.table("nodes")
        self._lights = self._document.extension(codes.LIGHTS).children("lights")
        self._skins: dict[Entry, Skin] = {}
        self._implied: list[Node] = []
        #: For each node with instances, the children that stand for them.
        self.instances: dict[int, range] = {}

    def read(self) -> list[Node]:
        if len(self._entries) > MAX_PLACED:
            raise self._document.error("it is over the limit of a million nodes.")
        parents = [-1] * len(self._entries)
        for index, entry in enumerate(self._entries):
            for child in entry.indices("children", self._entries):
                if parents[child] not in (-1, index):
                    raise self._entries[child].error(f"it is a child of both node {parents[child]} and node {index}.")
                parents[child] = index
        return [self._node(index, parent) for index, parent in enumerate(parents)] + self._implied

    def _node(self, index: int, parent: int) -> Node:
        entry = self._entries[index]
        extras, socket = entry.extras, ""
        if isinstance(extras, dict) and isinstance(extras.get(codes.SOCKET), str):
            socket = extras[codes.SOCKET]
            extras = {key: item for key, item in extras.items() if key != codes.SOCKET} or None
        light = entry.extension(codes.LIGHTS)
        node = Node(
            entry.name,
            parent,
            entry.numbers("translation", (0, 0, 0)),
            entry.numbers("rotation", transforms.IDENTITY),
            entry.numbers("scale", (1, 1, 1)),
            socket=socket,
            light=read_light(self._lights[light.index("light", self._lights)]) if light.values else None,
            camera=read_camera(entry.follow("camera", "cameras")) if "camera" in entry else None,
            extras=extras,
            is_hidden=not entry.extension(codes.VISIBILITY).get("visible", bool, True),
        )
        if abs(sum(part * part for part in node.rotation) - 1) > 1e-6:
            node = dataclasses.replace(
                node, rotation=tuple(transforms.unit(node.rotation, transforms.IDENTITY).tolist())
            )
        if "matrix" in entry:
            matrix = np.reshape(entry.numbers("matrix", [0] * 16), (4, 4)).T
            node = node.placed(matrix)
            error = np.abs(transforms.compose(node.translation, node.rotation, node.scale) - matrix)[:3, :3]
            self._document.repaired["node matrices with shear"] += bool(error.max() > 1e-3 * max(map(abs, node.scale)))
        return self._with_mesh(index, node) if "mesh" in entry else node

    def _with_mesh(self, index: int, node: Node) -> Node:
        entry = self._entries[index]
        geometry, materials = self._meshes.read(entry.follow("mesh", "meshes"))
        if geometry is None:
            return node
        weights = entry.numbers("weights", ())
        weights = (*weights, *geometry.weights[len(weights) :])[: len(geometry.weights)] if weights else ()
        if (instances := entry.extension(codes.INSTANCING).child("attributes")).values:
            self._document.left_out["skins of instanced meshes"] += "skin" in entry
            self._add_instances(
                instances, Node(node.name, index, geometry=geometry, materials=materials, weights=weights)
            )
            return node
        skin = None
        weighted = [segment.joints for segment in geometry.segments if segment.joints is not None]
        if "skin" in entry and weighted:
            skin = self._skin(entry.follow("skin", "skins"))
            if len(weighted) < len(geometry.segments):
                raise entry.error("it has a skin, but only some of its primitives have weights. Export it again.")
            if (last := max(int(joints.max()) for joints in weighted)) >= len(skin.joints):
                raise entry.error(f"its mesh uses joint {last} of a skin of {len(skin.joints)}. Export it again.")
        elif "skin" in entry:
            self._document.left_out["skins of meshes that have no weights"] += 1
        return dataclasses.replace(node, geometry=geometry, materials=materials, skin=skin, weights=weights)

    def _add_instances(self, attributes: Entry, template: Node) -> None:
        columns = {
            name.lower(): self._accessors.floats(attributes.follow(name, "accessors"), (width,))
            for name, width in _INSTANCE_WIDTHS.items()
            if name in attributes
        }
        others = [name for name in attributes.values if name not in _INSTANCE_WIDTHS]
        self._document.left_out.update(f"attribute {name} of instances" for name in others)
        counts = {len(column) for column in columns.values()}
        counts = counts or {len(self._accessors.stored(attributes.follow(others[0], "accessors"))) if others else 0}
        if len(counts) != 1 or len(self._implied) + max(counts) > MAX_PLACED:
            raise attributes.error("its arrays must be of one length, within the limit of a million placed models.")
        if "rotation" in columns:
            columns["rotation"] = transforms.unit(columns["rotation"], transforms.IDENTITY)
        first = len(self._entries) + len(self._implied)
        self.instances[template.parent] = range(first, first + max(counts))
        for number in range(max(counts)):
            placement: dict[str, Any] = {key: tuple(column[number].tolist()) for key, column in columns.items()}
            self._implied.append(dataclasses.replace(template, name=f"{template.name}_{number}", **placement))

    def _skin(self, entry: Entry) -> Skin:
        if entry not in self._skins:
            joints = list(entry.indices("joints", self._entries))
            if len(joints) > MAX_JOINTS:
                raise entry.error("it is over the limit of 65,535 joints.")
            matrices = np.tile(np.eye(4, dtype=np.float32), (len(joints), 1, 1))
            if "inverseBindMatrices" in entry:
                stored = self._accessors.floats(entry.follow("inverseBindMatrices", "accessors"), (16,))
                if len(stored) < len(joints):
                    raise entry.error(f"it has {len(stored)} bind matrices for {len(joints)} joints. Export it again.")
                matrices[:, :3] = stored[: len(joints)].reshape(-1, 4, 4).transpose(0, 2, 1)[:, :3]
            seen: set[int] = set()
            for position, joint in enumerate(joints):
                if joint in seen:  # glTF forbids this. An identity child takes over the second bind matrix.
                    joints[position] = len(self._entries) + len(self._implied)
                    self._implied.append(Node(f"{self._entries[joint].name}_{position}", joint))
                    self._document.repaired["joints that a skin listed twice"] += 1
                seen.add(joint)
            self._skins[entry] = Skin(tuple(joints), matrices, entry.name, entry.extras)
        return self._skins[entry]
