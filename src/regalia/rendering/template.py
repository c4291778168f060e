"""A picture of a model's UV layout, to paint a texture on."""

from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw

from regalia.errors import RegaliaError, shown
from regalia.formats.files import check_output
from regalia.formats.images import image_size
from regalia.formats.pictures import write_still
from regalia.geometry.mesh import Mesh
from regalia.model import Model

#: For the faces that look along +X, +Y, +Z, -X, -Y and -Z.
_COLORS = [(236, 120, 110), (190, 230, 170), (120, 170, 240), (180, 80, 75), (95, 150, 90), (70, 105, 180)]
#: Each texel is judged by a sample at its middle, in a picture this many times as large.
_FINER = 3


def write_template(model: Model, path: Path) -> None:
    """Write the layout of the model's first texture at that texture's size, each face coloured by the way it looks."""
    if path.exists():
        check_output(path, model.sources)
        raise RegaliaError(f"{shown(path)} is there already, and may hold your painting. Choose another name.")
    # A mesh that is placed many times has one layout.
    unique = {(node.geometry, node.materials): index for index, node in enumerate(model.nodes) if node.geometry}
    meshes = [Mesh(model, index) for index in unique.values()]
    images = [
        material.color_texture.image
        for mesh in meshes
        for material in mesh.materials
        if material and material.color_texture
    ]
    if not images:
        raise RegaliaError(f"{model.name!r} has no texture to make a template for. Give a cuboid model a `texture`.")
    size = np.array(image_size(images[0])).clip(1, 4096)
    canvas = PIL.Image.new("RGBA", tuple((size * _FINER).tolist()))
    pen = PIL.ImageDraw.Draw(canvas)
    for mesh in meshes:
        is_painted = [bool(m and m.color_texture and m.color_texture.image is images[0]) for m in mesh.materials]
        triangles = mesh.triangles[np.repeat(is_painted, mesh.segments[:, 1])]
        normals = mesh.normals[triangles].sum(1)
        corners = mesh.uvs[triangles].clip(-1, 2) * size * _FINER - 0.5
        for points, way in zip(
            corners.reshape(-1, 6).tolist(), np.hstack([normals, -normals]).argmax(1).tolist(), strict=True
        ):
            pen.polygon(points, _COLORS[way])
    write_still(path, np.asarray(canvas)[1::_FINER, 1::_FINER].copy())
