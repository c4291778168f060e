"""Saves each mesh's vertices, in glTF's axes, as Blender evaluates a clip. Arguments: file, clip, frames, result."""

import json
import sys

import bpy
import numpy as np

path, clip, frames, result = sys.argv[1:]
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.render.fps = 30
bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True)
for item in scene.objects:
    if item.animation_data:
        item.animation_data.action = None
        for track in item.animation_data.nla_tracks:
            track.mute = True
            if track.name == clip:
                item.animation_data.action = track.strips[0].action
                item.animation_data.action_slot = track.strips[0].action_slot
meshes = {item.name: [] for item in scene.objects if item.type == "MESH"}
for frame in json.loads(frames):
    scene.frame_set(frame)
    for name, poses in meshes.items():
        item = scene.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
        points = np.array([item.matrix_world @ vertex.co for vertex in item.data.vertices])
        poses.append(points[:, [0, 2, 1]] * [1, 1, -1])
np.savez(result, **meshes)
