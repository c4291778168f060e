"""Blender's import of an FBX file. Arguments: file, importer, take, frame, and where to save its vertices."""

import json
import sys
import time

import bpy
import numpy as np

path, importer, take, frame, result = sys.argv[1:]
times = []
while len(times) < 3 or (len(times) < 7 and sum(times) < 10):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    start = time.process_time()
    (bpy.ops.import_scene.fbx if importer == "add-on" else bpy.ops.wm.fbx_import)(filepath=path, anim_offset=0)
    times.append(time.process_time() - start)

scene = bpy.context.scene
armature = next(item for item in scene.objects if item.type == "ARMATURE")
action = next(each for each in bpy.data.actions if take in each.name.split("|"))
armature.animation_data.action, armature.animation_data.action_slot = action, action.slots[0]
scene.frame_set(int(frame))
meshes = [item.evaluated_get(bpy.context.evaluated_depsgraph_get()) for item in scene.objects if item.type == "MESH"]
points = np.array([item.matrix_world @ vertex.co for item in meshes for vertex in item.data.vertices])
np.save(result, points[:, [0, 2, 1]] * [1, 1, -1])
print(json.dumps({"seconds": min(times), "actions": len(bpy.data.actions)}), flush=True)
