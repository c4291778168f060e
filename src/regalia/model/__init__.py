"""What every reader returns and the writer takes, as plain immutable data.

Objects refer to each other directly, and are shared by identity. Only nodes are referred to by index.
"""

from regalia.model.clips import Clip, Track
from regalia.model.materials import Image, Material, Texture
from regalia.model.meshes import Collision, Geometry, Level, Segment
from regalia.model.scene import Model, Node, Skin

__all__ = [
    "Clip",
    "Collision",
    "Geometry",
    "Image",
    "Level",
    "Material",
    "Model",
    "Node",
    "Segment",
    "Skin",
    "Texture",
    "Track",
]
