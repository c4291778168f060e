"""The meshes of a `.bbmodel`, and the weights with which an armature's bones move them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from regalia.formats.cuboids.bones import Bone, Faces, vector
from regalia.formats.cuboids.surfaces import Surface
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints

#: Blockbench moves a vertex by this many bones at most.
_MOST_INFLUENCES = 4
#: The ways round a quadrilateral that keep the turn of its first three corners.
_ORDERS = np.array([(0, 1, 2, 3), (0, 1, 3, 2), (0, 3, 1, 2)])


class Armature:
    def __init__(self, bone: Bone) -> None:
        #: Its own node, which the vertices that have no weight follow.
        self.bone = bone
        #: Each bone, with its element.
        self.members: list[tuple[Bone, Entry]] = []

    def influences(self, mesh: Entry, keys: Sequence[str]) -> tuple[Ints, Floats]:
        """The nodes and the weights (vertices, influences) of a mesh's vertices."""
        # A weight's key starts with six letters of its mesh's id, except in the first files that had armatures.
        prefix, weights = f"{mesh.get('uuid', str, '')[:6]}:", np.zeros((len(keys), 1 + len(self.members)), np.float32)
        rows = {start + key: row for start in ("", prefix) for row, key in enumerate(keys)}
        for column, (_, element) in enumerate(self.members, 1):
            own = element.child("vertex_weights")
            written = {rows[key]: own.values[key] or 0 for key in sorted(own.values.keys() & rows.keys(), key=len)}
            weights[list(written), column] = _array(own, list(written.values()), (len(written),), "a weight").clip(0)
        weights[:, 0] = weights.max(1) < 1e-12
        heaviest = np.argsort(-weights, axis=1, kind="stable")[:, :_MOST_INFLUENCES]
        nodes = np.array([self.bone.node, *(bone.node for bone, _ in self.members)])
        return nodes[heaviest], np.take_along_axis(weights, heaviest, 1)


def mesh_faces(
    mesh: Entry, surface_of: Callable[[Entry], Surface | None], armature: Armature | None
) -> Iterator[tuple[Surface, Faces]]:
    """The faces of a mesh in the model's space, grouped by their surface and their number of corners."""
    vertices = mesh.child("vertices")
    # A mesh's Euler angles apply Z first; those of groups and cubes apply X first.
    rotation = transforms.conjugate(transforms.from_euler(-vector(mesh, "rotation")))
    points = _array(vertices, list(vertices.values.values()), (len(vertices.values), 3), "a vertex")
    points = transforms.rotate(rotation, points) + vector(mesh, "origin") + (armature.bone.pivot if armature else 0)
    groups = _grouped(mesh, points, surface_of)
    normals = np.zeros_like(points)
    for _, indices, _ in groups:
        corners = points[indices]
        facing = transforms.unit(np.cross(corners[:, 2] - corners[:, 0], corners[:, -1] - corners[:, 1]))
        np.add.at(normals, indices, facing[:, None])
    is_smooth = mesh.values.get("shading") == "smooth"
    influences = armature.influences(mesh, list(vertices.values)) if armature and groups else None
    for surface, indices, uvs in groups:
        joints, weights = (influences[0][indices], influences[1][indices]) if influences else (None, None)
        yield surface, Faces(points[indices], uvs, normals[indices] if is_smooth else None, joints, weights)


def _grouped(
    mesh: Entry, points: Floats, surface_of: Callable[[Entry], Surface | None]
) -> list[tuple[Surface, Ints, Floats]]:
    """For each group: its surface, its vertices (faces, corners) in order around each face, and their UVs."""
    index_of = {key: index for index, key in enumerate(mesh.child("vertices").values)}
    faces, written = mesh.child("faces"), dict[tuple[Surface, int], list[tuple[list[int], list[Any]]]]()
    for face in map(faces.child, faces.values):
        keys, texels = list(map(str, face.get("vertices", list, []))), face.child("uv").values
        if len(keys) not in (3, 4) or not index_of.keys() >= set(keys):
            mesh.document.left_out["faces of meshes that are lines, or lack a vertex"] += 1
        elif surface := surface_of(face):
            row = [index_of[key] for key in keys], [texels.get(key) or (0, 0) for key in keys]
            written.setdefault((surface, len(keys)), []).append(row)
    groups = []
    for (surface, sides), rows in written.items():
        indices = np.array([own for own, _ in rows])
        uvs = _array(faces, [own for _, own in rows], (len(rows), sides, 2), "a UV")
        if sides == 4:
            order = _perimeters(points[indices])
            indices, uvs = np.take_along_axis(indices, order, 1), np.take_along_axis(uvs, order[..., None], 1)
        groups.append((surface, indices, uvs))
    return groups


def _perimeters(quads: Floats) -> Ints:
    """(faces, 4): the order in which each quadrilateral does not cross itself, and faces as its first corners do."""
    facing, tried = np.cross(quads[:, 1] - quads[:, 0], quads[:, 2] - quads[:, 0]), quads[:, _ORDERS]
    areas = transforms.dot(np.cross(tried[:, :, 2] - tried[:, :, 0], tried[:, :, 3] - tried[:, :, 1]), facing[:, None])
    return np.asarray(_ORDERS[areas.argmax(1)])


def _array(owner: Entry, written: list[Any], shape: tuple[int, ...], what: str) -> Floats:
    try:
        values = np.array(written, float) if written else np.zeros(shape)
    except (ValueError, TypeError, OverflowError):
        values = np.array(np.nan)
    if values.shape != shape or not (np.abs(values) <= 1e6).all():
        wanted = f"{shape[-1]} numbers" if shape[1:] else "a number"
        raise owner.error(f"{what} is not {wanted} within a million. Export the file again.")
    return values
