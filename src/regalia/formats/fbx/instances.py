"""Putting meshes on the model's nodes, with their materials and skins."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from regalia.errors import MAX_TRIANGLES, listing, shown, warn
from regalia.formats.fbx.conversion import Conversion
from regalia.formats.fbx.document import Document, Object
from regalia.formats.fbx.hierarchy import Hierarchy, geometric_transform
from regalia.formats.fbx.morphs import Channel
from regalia.formats.fbx.read_materials import Materials
from regalia.formats.fbx.read_meshes import Mesh
from regalia.formats.fbx.read_skins import Binding, read_binding
from regalia.maths.arrays import Floats
from regalia.model import Geometry, Node, Skin


class Instances:
    """Changes and adds to `nodes`. Nodes that share a mesh in the file share a geometry in the model."""

    def __init__(
        self, document: Document, hierarchy: Hierarchy, conversion: Conversion, materials: Materials, nodes: list[Node]
    ) -> None:
        self._document, self._hierarchy, self._conversion = document, hierarchy, conversion
        self._materials, self._nodes = materials, nodes
        self._triangles = 0
        #: By node of the model, the blend channels of its mesh.
        self.morphs: dict[int, Sequence[Channel]] = {}
        #: By node of the model with a skin, its matrix in the model's space when it was bound.
        self.bound_at: dict[int, Floats] = {}

    def add_all(self) -> None:
        users: dict[Object, list[int]] = {}
        coarse, hidden = self._coarse_levels(), []
        for index, node in enumerate(self._hierarchy.objects):
            for source in node.sources("Geometry")[:1]:
                if source.subkind != "Mesh":
                    self._document.report.left_out["lines, curves and NURBS surfaces"] += 1
                elif index in coarse:
                    self._document.report.left_out["meshes of coarser levels of detail"] += 1
                else:
                    users.setdefault(source, []).append(index)
                    hidden += [] if node.number("Visibility", 1) else [node.name]
        for source, indices in users.items():
            self._add(source, indices)
        if hidden:
            path = shown(self._document.path)
            warn(f"{path}: it hides {listing(hidden)}, but glTF cannot. A definition's `hide` leaves meshes out.")

    def _coarse_levels(self) -> set[int]:
        """The nodes in a group of levels of detail, but for its first child and what is below that."""
        coarse: set[int] = set()
        for index, parent in enumerate(self._hierarchy.parents.tolist()):
            if parent in coarse or (0 <= parent < index - 1 and self._hierarchy.objects[parent].subkind == "LodGroup"):
                coarse.add(index)
        return coarse

    def _add(self, source: Object, indices: list[int]) -> None:
        document, objects = self._document, [self._hierarchy.objects[index] for index in indices]
        mesh, name = Mesh(document, source), source.name or objects[0].name
        self._triangles += mesh.triangle_count
        if self._triangles > MAX_TRIANGLES:
            raise document.over_limit(source.record, "50 million triangles")
        if not mesh.triangle_count:
            return
        document.report.left_out["caches of vertices"] += len(source.sources("Deformer", "VertexCacheDeformer"))
        slots = max(len(each.sources("Material")) for each in objects)
        placements = np.array(
            [self._conversion.to_node(index) @ geometric_transform(self._hierarchy.objects[index]) for index in indices]
        )
        if binding := read_binding(document, self._hierarchy, mesh, objects[0].name):
            # The vertices go where they were bound, so that the bind matrices are free of the file's unit and axes.
            shared: Floats = self._conversion.to_world @ binding.to_world @ geometric_transform(objects[0])
            shared = shared if np.linalg.cond(shared[:3, :3]) < 1e6 else self._conversion.to_world
            geometry = mesh.geometry(name, shared, binding.influences, slots)
            for index in indices:
                self._place(index, mesh, geometry, self._skin(index, binding, np.linalg.inv(shared)))
            return
        is_alike = np.allclose(placements, placements[0], rtol=1e-9, atol=0)
        shared = placements[0] if is_alike else self._conversion.to_node(indices[0])
        geometry = mesh.geometry(name, shared, None, slots)
        for index, placement in zip(indices, placements, strict=True):
            is_in_place = is_alike or np.allclose(placement, shared, rtol=1e-9, atol=0)
            self._place(index, mesh, geometry, None, None if is_in_place else placement @ np.linalg.inv(shared))

    def _skin(self, index: int, binding: Binding, to_mesh: Floats) -> Skin:
        """`to_mesh` takes the geometry's vertices back to those of the file."""
        conversion, source = self._conversion, self._hierarchy.objects[index]
        joints = [int(conversion.numbers[joint]) for joint in binding.joints]
        to_joints = np.array([conversion.to_node(joint) for joint in binding.joints]) @ binding.to_joints
        number = int(conversion.numbers[index])
        if binding.has_loose_points:
            joints.append(len(self._nodes))
            self._nodes.append(Node(f"{source.name}_unweighted", number))
            to_joints = np.concatenate([to_joints, [conversion.to_node(index)]])
        self._document.reserve(source.record, to_joints.nbytes)
        inverse_binds = to_joints @ geometric_transform(source) @ to_mesh
        source.record.check_range("its bind matrices", inverse_binds)
        self.bound_at[number] = conversion.to_world @ binding.to_world @ np.linalg.inv(conversion.to_node(index))
        return Skin(tuple(joints), inverse_binds.astype(np.float32))

    def _place(
        self, index: int, mesh: Mesh, geometry: Geometry, skin: Skin | None, offset: Floats | None = None
    ) -> None:
        """With an offset, the mesh goes on a new child, since the node's other children must not move."""
        source, number = self._hierarchy.objects[index], int(self._conversion.numbers[index])
        if offset is not None:
            source.record.check_range("its geometric transform", offset)
            self._nodes.append(Node(f"{source.name}_mesh", number).placed(offset))
            number = len(self._nodes) - 1
        listed, used = source.sources("Material"), geometry.levels[0].slots
        materials = tuple(
            self._materials.read(listed[slot] if slot < len(listed) else None, mesh.uv_sets) if slot in used else None
            for slot in range(max(used) + 1)
        )
        self._nodes[number] = dataclasses.replace(
            self._nodes[number], geometry=geometry, materials=materials, skin=skin
        )
        if mesh.channels:
            self.morphs[number] = mesh.channels
