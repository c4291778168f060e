"""Saves what ufbx makes of an FBX file, in metres and glTF's axes. Arguments: file, moments as JSON, result.

A moment is a take's name and a time, or null for the pose with no take. ufbx's binding crashes when a wrapper is freed,
so this keeps every one alive and leaves without cleaning up.
"""

import json
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import ufbx

alive = []


def kept(value):
    alive.append(value)
    return value


def listed(values):
    return kept([kept(each) for each in kept(values)])


def matrix(columns):
    return np.vstack([np.transpose(columns), (0, 0, 0, 1)])


def by_corner(attribute):
    return np.array(listed(attribute.values))[listed(attribute.indices)] if kept(attribute).exists else None


def posed(scene, to_gltf):
    """By node: its matrix; and for a mesh, the position and UV of each corner."""
    nodes = [node for node in listed(scene.nodes) if not node.is_root]
    result = {"worlds": {node.name: to_gltf @ matrix(node.node_to_world) for node in nodes}, "meshes": {}}
    for node in nodes:
        if (mesh := kept(node.mesh)) and mesh.num_triangles:
            to_world = to_gltf @ (matrix(node.geometry_to_world) if mesh.skinned_is_local else np.eye(4))
            result["meshes"][node.name] = {
                "positions": by_corner(mesh.skinned_position) @ to_world[:3, :3].T + to_world[:3, 3],
                "uvs": by_corner(mesh.vertex_uv),
                "triangles": mesh.num_triangles,
            }
    return result


def described(material):
    maps = kept(material.pbr)
    color, texture = kept(maps.base_color), kept(kept(maps.base_color).texture)
    return {
        "color": tuple(color.value_vec4),
        "image": texture and bytes(texture.content),
        "uv_transform": texture and matrix(texture.texture_to_uv),
    }


path, moments, target = sys.argv[1:]
scene = kept(ufbx.load_file(path, evaluate_skinning=True, use_blender_pbr_material=True))
settings = kept(scene.settings)
axes, to_gltf = kept(settings.axes), np.diag([0.0, 0, 0, 1])
for row, axis in enumerate(map(int, (axes.right, axes.up, axes.front))):
    to_gltf[row, axis // 2] = settings.unit_meters * (-1) ** axis
takes = {stack.name: stack for stack in listed(scene.anim_stacks)}
poses = []
for moment in json.loads(moments):
    evaluated = moment and kept(scene.evaluate(kept(takes[moment[0]].anim), moment[1], evaluate_skinning=True))
    poses.append(posed(evaluated or scene, to_gltf))
with Path(target).open("wb") as file:
    result = {
        "to_gltf": to_gltf,
        "fps": settings.frames_per_second,
        "takes": {name: (stack.time_begin, stack.time_end) for name, stack in takes.items()},
        "bones": [node.name for node in listed(scene.nodes) if kept(node.bone)],
        "materials": {material.name: described(material) for material in listed(scene.materials)},
        "warnings": [each.description for each in listed(kept(scene.metadata).warnings)],
        "poses": poses,
    }
    pickle.dump(result, file)
os._exit(0)
