"""A `Model` as one self-contained glTF file."""

import base64
import json
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from regalia.errors import RegaliaError
from regalia.formats.gltf import codes
from regalia.formats.gltf.builder import Builder, pruned
from regalia.formats.gltf.lods import with_lod_nodes
from regalia.formats.gltf.packing import compressed, packed
from regalia.formats.gltf.write_materials import add_material, uv_sets_needed
from regalia.maths.arrays import Array
from regalia.model import Clip, Geometry, Material, Model, Node, Segment, Skin, edit
from regalia.rig import Rig

_MODES = {"points": codes.POINTS, "lines": codes.LINES, "triangles": None}
_REST = Node()
#: Adds to a file, given the model as it is written and its nodes' JSON. It returns the file's own extensions.
Extender: TypeAlias = Callable[[Builder, Model, list[dict[str, Any]]], dict[str, Any]]


def encode_glb(model: Model, rig: Rig | None = None, *, extend: Extender | None = None) -> bytes:
    """The bytes of a `.glb` file. glTF has no way to store a simulation, so the rig is not used."""
    document, binary = _document(model, extend)
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    text += b" " * (-len(text) % 4)
    size = 20 + len(text) + (8 + len(binary) if binary else 0)
    if size >= 2**32:
        raise RegaliaError("the model is over the 4 GiB that a .glb file can hold. Write fewer clips.")
    parts = [struct.pack("<4sIIII", b"glTF", 2, size, len(text), codes.JSON_CHUNK), text]
    return b"".join([*parts, struct.pack("<II", len(binary), codes.BINARY_CHUNK), binary] if binary else parts)


def encode_gltf(model: Model, rig: Rig | None = None) -> bytes:
    """The bytes of a `.gltf` file, with its data embedded."""
    document, binary = _document(model)
    if binary:
        document["buffers"][0]["uri"] = "data:application/octet-stream;base64," + base64.b64encode(binary).decode()
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


def _document(model: Model, extend: Extender | None = None) -> tuple[dict[str, Any], bytearray]:
    model, lod_nodes = with_lod_nodes(_with_common_roots(model))
    builder = Builder(is_packed=model.packing != "plain")
    for name in model.variants:  # A game may choose one by its number, so those that change nothing stay too.
        builder.add_equal("variants", {"name": name})
    nodes = [_node(builder, node, children) for node, children in zip(model.nodes, model.children, strict=False)]
    for index, others in lod_nodes.items():
        nodes[index].setdefault("extensions", {})[codes.LOD] = {"ids": others}
        builder.used.add(codes.LOD)
    in_scene = len(nodes) - sum(map(len, lod_nodes.values()))
    roots = [root for root in model.children[-1] if root < in_scene]
    animations = [_animation(builder, clip) for clip in model.clips if clip.tracks]
    extensions = extend(builder, model, nodes) if extend else {}
    builder.finish()
    extensions |= {
        name: {table: builder.tables.pop(table)}
        for name, table in ((codes.LIGHTS, "lights"), (codes.VARIANTS, "variants"))
        if table in builder.tables
    }
    asset_extras = model.asset_extras
    if model.licence and isinstance(asset_extras or {}, dict):
        asset_extras = {**(asset_extras or {}), codes.LICENCE: dict(model.licence)}
    if model.part_licences and isinstance(asset_extras or {}, dict):
        asset_extras = {**(asset_extras or {}), codes.PART_LICENCES: list(map(dict, model.part_licences))}
    document = pruned(
        asset=pruned(version="2.0", generator="Regalia", copyright=model.copyright, extras=asset_extras),
        extensionsUsed=sorted({*builder.used, *builder.required, *extensions}),
        extensionsRequired=sorted(builder.required),
        extensions=extensions,
        extras=model.extras,
        scene=0,
        scenes=[pruned(name=model.name, nodes=roots, extras=model.scene_extras)],
        nodes=nodes,
        animations=animations,
        **builder.tables,
        buffers=[{"byteLength": len(builder.binary)}] if builder.binary else None,
    )
    return document, compressed(document, builder.binary) if model.packing == "meshopt" else builder.binary


def _with_common_roots(model: Model) -> Model:
    """glTF wants the joints of each skin under one root."""
    tops: list[int] = []
    for index, node in enumerate(model.nodes):
        tops.append(index if node.parent < 0 else tops[node.parent])
    skins = {node.skin for node in model.nodes if node.skin}
    return edit.under(model, Node("root")) if any(len({tops[j] for j in skin.joints}) > 1 for skin in skins) else model


def _float32(values: Array) -> Array:
    return np.asarray(values, "<f4")


def _accessor(builder: Builder, name: str, values: Array, target: int | None = None, **options: bool) -> int:
    """Store the attribute or the track of some name. A morph's displacements are always floats."""
    smaller = packed(name, values) if builder.is_packed and not options.get("sparse") else values
    return builder.accessor(smaller, target, normalized=smaller is not values, **options)


def _node(builder: Builder, node: Node, children: list[int]) -> dict[str, Any]:
    entry = pruned(name=node.name, children=children, weights=node.weights, extras=node.extras)
    for key in ("translation", "rotation", "scale"):
        if getattr(node, key) != getattr(_REST, key):
            entry[key] = builder.numbers(np.clip(node.rotation, -1, 1) if key == "rotation" else getattr(node, key))
    if node.socket and isinstance(node.extras or {}, dict):
        entry["extras"] = {**(node.extras or {}), codes.SOCKET: node.socket}
    if (geometry := node.geometry) is not None:
        entry["mesh"] = builder.add(
            "meshes",
            (geometry.levels[0], geometry.name, geometry.weights, node.materials, node.skin is None),
            lambda: pruned(
                name=geometry.name,
                primitives=[
                    _primitive(builder, segment, material, skinned=node.skin is not None)
                    for segment, material in node.painted()
                ],
                weights=geometry.weights,
                extras=_mesh_extras(builder, geometry),
            ),
        )
    if node.skin:
        entry["skin"] = _skin(builder, node.skin)
    if node.camera:
        entry["camera"] = builder.add_equal("cameras", dict(node.camera))
    if node.light:
        entry["extensions"] = {codes.LIGHTS: {"light": builder.add_equal("lights", dict(node.light))}}
    if node.is_hidden:
        entry.setdefault("extensions", {})[codes.VISIBILITY] = {"visible": False}
        builder.used.add(codes.VISIBILITY)
    return entry


def _mesh_extras(builder: Builder, geometry: Geometry) -> Any:
    """Collision triangles travel in a mesh that no node uses, so that no viewer draws them."""
    if not (solid := geometry.collision) or not isinstance(geometry.extras or {}, dict):
        return geometry.extras
    segment = Segment({"POSITION": solid.positions}, solid.triangles)
    mesh = builder.add(
        "meshes",
        solid,
        lambda: {
            "name": f"{geometry.name}_collision",
            "primitives": [_primitive(builder, segment, None, skinned=False)],
        },
    )
    return {**(geometry.extras or {}), codes.COLLISION: mesh}


def _skin(builder: Builder, skin: Skin) -> int:
    columns = np.array(skin.inverse_binds.transpose(0, 2, 1), "<f4")
    columns[..., 3] = 0, 0, 0, 1  # The validator wants this row exact, and inverting leaves rounding in it.
    matrices = builder.accessor(columns.reshape(-1, 16))
    return builder.add_equal(
        "skins", pruned(name=skin.name, joints=skin.joints, inverseBindMatrices=matrices, extras=skin.extras)
    )


def _primitive(builder: Builder, segment: Segment, material: Material | None, *, skinned: bool) -> dict[str, Any]:
    count = len(segment.positions)
    arrays = {name: _float32(values) for name, values in segment.attributes.items()}
    for uv_set in range(max(map(uv_sets_needed, filter(None, (material, *segment.variants.values()))), default=0)):
        arrays.setdefault(f"TEXCOORD_{uv_set}", np.zeros((count, 2), "<f4"))
    if skinned and segment.joints is not None and segment.weights is not None:
        padding = ((0, 0), (0, -segment.joints.shape[1] % 4))
        joints = np.pad(segment.joints, padding).astype("u1" if segment.joints.max() < 256 else "<u2")
        weights = _float32(np.pad(segment.weights, padding))
        for number in range(joints.shape[1] // 4):
            arrays[f"JOINTS_{number}"] = joints[:, 4 * number : 4 * number + 4]
            arrays[f"WEIGHTS_{number}"] = weights[:, 4 * number : 4 * number + 4]

    def stored(named: dict[str, Array], sparse: bool) -> dict[str, int]:
        return {
            name: _accessor(builder, name, values, codes.VERTEX_TARGET, bounded=name == "POSITION", sparse=sparse)
            for name, values in named.items()
        }

    # An index of 65,535 would restart a strip, so it needs the wider type.
    indices = segment.indices.astype("<u2" if count <= 65535 else "<u4").reshape(-1, 1)
    still = {"POSITION": np.zeros((count, 3))} if segment.targets else {}
    mappings: dict[int, list[int]] = {}
    for name, variant in segment.variants.items():
        mappings.setdefault(add_material(builder, variant), []).append(builder.add_equal("variants", {"name": name}))
    variants = pruned(mappings=[{"material": index, "variants": names} for index, names in mappings.items()])
    return pruned(
        attributes=stored(arrays, sparse=False),
        indices=builder.accessor(indices, codes.INDEX_TARGET),
        mode=_MODES[segment.kind],
        material=add_material(builder, material) if material else None,
        targets=[
            stored({name: _float32(values) for name, values in (target or still).items()}, sparse=True)
            for target in segment.targets
        ],
        extensions=pruned(**{codes.VARIANTS: variants}),
        extras=segment.extras,
    )


def _animation(builder: Builder, clip: Clip) -> dict[str, Any]:
    channels: list[dict[str, Any]] = []
    samplers: list[dict[str, Any]] = []
    for track in clip.tracks:
        width = 1 if track.path == "weights" else track.values.shape[-1]
        times = builder.accessor(_float32(track.times).reshape(-1, 1), bounded=True)
        values = _accessor(builder, track.path, _float32(track.values).reshape(-1, width))
        channels.append({"sampler": len(samplers), "target": {"node": track.node, "path": track.path}})
        is_default = builder.is_packed and track.interpolation == "LINEAR"
        samplers.append(pruned(input=times, output=values, interpolation=None if is_default else track.interpolation))
    return pruned(name=clip.name, channels=channels, samplers=samplers, extras=clip.extras)
