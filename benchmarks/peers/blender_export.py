"""Has Blender write a glTF file as FBX, as an artist would. Arguments: the two files."""

import sys

import bpy

bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = 30
bpy.ops.import_scene.gltf(filepath=sys.argv[1], disable_bone_shape=True)
bpy.ops.export_scene.fbx(filepath=sys.argv[2], add_leaf_bones=False, path_mode="COPY", embed_textures=True)
print("{}", flush=True)
