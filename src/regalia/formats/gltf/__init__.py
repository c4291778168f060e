"""glTF 2.0, as `.glb` and `.gltf`."""

from regalia.formats.gltf.reader import read_gltf
from regalia.formats.gltf.writer import encode_glb, encode_gltf

__all__ = ["encode_glb", "encode_gltf", "read_gltf"]
