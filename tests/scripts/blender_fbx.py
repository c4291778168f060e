"""Saves all vertices, in metres and glTF's axes, as each of Blender's two FBX importers plays some takes.

Arguments: file, moments as JSON, result. A moment is a take's name and a time on a frame.
"""

import json
import sys

import bpy
import numpy as np

path, moments, result = sys.argv[1:]


def play(take):
    """An importer makes one action for a take, with a slot for each object, or else one for each object."""
    for owner in (*bpy.data.objects, *bpy.data.shape_keys):
        owner.animation_data_clear()
        for action in bpy.data.actions:
            parts = action.name.split("|")
            for slot in action.slots if take in parts else ():
                if slot.target_id_type == owner.id_type and owner.name in (slot.name_display, parts[0]):
                    data = owner.animation_data_create()
                    data.action, data.action_slot = action, slot
        for bone in owner.pose.bones if getattr(owner, "pose", None) else ():
            bone.matrix_basis.identity()


def in_world(item):
    points, matrix = np.empty((len(item.data.vertices), 3), np.float32), np.array(item.matrix_world)
    item.data.vertices.foreach_get("co", points.ravel())
    return points @ matrix[:3, :3].T + matrix[:3, 3]


poses = {}
for name, importer in (("add-on", bpy.ops.import_scene.fbx), ("native", bpy.ops.wm.fbx_import)):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    importer(filepath=path, anim_offset=0)
    scene, poses[name] = bpy.context.scene, []
    for armature in [item for item in scene.objects if item.type == "ARMATURE"]:
        # Blender connects a bone that starts at its parent's tip, and then ignores its translation.
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in armature.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")
    rest = {item: item.matrix_basis.copy() for item in scene.objects}
    for take, time in json.loads(moments):
        for item, matrix in rest.items():
            item.matrix_basis = matrix
        play(take)
        scene.frame_set(round(time * scene.render.fps))
        graph = bpy.context.evaluated_depsgraph_get()
        meshes = [item.evaluated_get(graph) for item in scene.objects if item.type == "MESH"]
        points = np.concatenate([in_world(item) for item in meshes])
        poses[name].append(points[:, [0, 2, 1]] * [1, 1, -1])
np.savez(result, **poses)
