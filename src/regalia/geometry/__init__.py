"""The arrays that engines derive from a mesh, levels of detail, and a tree to query it with.

The functions take and return plain arrays: positions (vertices, 3), and triangles (triangles, 3) that wind
anticlockwise. `Mesh` applies them to one node of a model, and keeps the results.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regalia.geometry.levels import with_lods
    from regalia.geometry.mapping import planar_uvs
    from regalia.geometry.mesh import Mesh, with_tangents
    from regalia.geometry.planar import planes, silhouette
    from regalia.geometry.proxies import proxy_frames, proxy_triangles
    from regalia.geometry.simplifier import simplify
    from regalia.geometry.tangent_space import tangents
    from regalia.geometry.topology import edges, shared_index, smooth_normals, surface_index
    from regalia.geometry.tree import CollisionTree

__all__ = [
    "CollisionTree",
    "Mesh",
    "edges",
    "planar_uvs",
    "planes",
    "proxy_frames",
    "proxy_triangles",
    "shared_index",
    "silhouette",
    "simplify",
    "smooth_normals",
    "surface_index",
    "tangents",
    "with_lods",
    "with_tangents",
]

# A name is imported when it is first used, since some need Numba and most callers need few.
_MODULES = {
    "levels": ["with_lods"],
    "mapping": ["planar_uvs"],
    "mesh": ["Mesh", "with_tangents"],
    "planar": ["planes", "silhouette"],
    "proxies": ["proxy_frames", "proxy_triangles"],
    "simplifier": ["simplify"],
    "tangent_space": ["tangents"],
    "topology": ["edges", "shared_index", "smooth_normals", "surface_index"],
    "tree": ["CollisionTree"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
