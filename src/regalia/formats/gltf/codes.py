"""glTF's numbers and names, shared by the reader and the writer."""

import numpy as np

JSON_CHUNK, BINARY_CHUNK = 0x4E4F534A, 0x004E4942
VERTEX_TARGET, INDEX_TARGET = 34962, 34963

COMPONENTS: dict[int, np.dtype[np.generic]] = {
    5120: np.dtype("i1"),
    5121: np.dtype("u1"),
    5122: np.dtype("<i2"),
    5123: np.dtype("<u2"),
    5125: np.dtype("<u4"),
    5126: np.dtype("<f4"),
}
WIDTHS = {"SCALAR": 1, "MAT2": 4, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT3": 9, "MAT4": 16}
POINTS, LINES, LINE_LOOP, LINE_STRIP, TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN = range(7)

LIGHTS = "KHR_lights_punctual"
VARIANTS = "KHR_materials_variants"
BASISU = "KHR_texture_basisu"
WEBP = "EXT_texture_webp"
DRACO = "KHR_draco_mesh_compression"
INSTANCING = "EXT_mesh_gpu_instancing"
LOD = "MSFT_lod"
POINTER = "KHR_animation_pointer"
VISIBILITY = "KHR_node_visibility"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")

#: The extension that each kind of image needs, if any.
NEEDED_BY_IMAGE = {"image/webp": WEBP, "image/ktx2": BASISU}

#: The key under a node's `extras` that marks it as a socket.
SOCKET = "regalia_socket"
#: The key under a mesh's `extras` that gives the mesh, which no node uses, of its collision triangles.
COLLISION = "regalia_collision"
#: The key under the `extras` of the asset that holds licence terms.
LICENCE = "regalia_licence"
#: The same for a list of the terms of its parts.
PART_LICENCES = "regalia_part_licences"

#: Each texture of a `Material`: whether glTF keeps it inside `pbrMetallicRoughness`, and under which key.
TEXTURE_KEYS = {
    "color_texture": (True, "baseColorTexture"),
    "metallic_roughness_texture": (True, "metallicRoughnessTexture"),
    "normal_texture": (False, "normalTexture"),
    "occlusion_texture": (False, "occlusionTexture"),
    "emissive_texture": (False, "emissiveTexture"),
}
