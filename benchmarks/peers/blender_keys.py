"""The floor of the `bake` workload in Blender: set each frame, and key each chain joint's rotation."""

import json
import sys
import time

import bpy

bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.render.fps = 60
bpy.ops.import_scene.gltf(filepath=sys.argv[1], disable_bone_shape=True)
armature = next(item for item in scene.objects if item.type == "ARMATURE")
bones = [bone for bone in armature.pose.bones if bone.name.startswith("chain")]
keys = 0
start = time.perf_counter()
for frame in range(round(armature.animation_data.action.frame_range[1]) + 1):
    scene.frame_set(frame)
    for bone in bones:
        keys += bone.keyframe_insert("rotation_quaternion", frame=frame)
print(json.dumps({"seconds": time.perf_counter() - start, "keys": keys}), flush=True)
