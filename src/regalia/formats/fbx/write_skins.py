"""Skins as FBX's clusters, and the bind pose that goes with them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regalia.formats.fbx.builder import Builder, Id, columns
from regalia.formats.fbx.encode_binary import Element, leaves
from regalia.formats.fbx.layout import Layout
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Segment, Skin

#: Bind matrices that differ by less than this differ by rounding.
_ROUNDING = 1e-4


class Bound(NamedTuple):
    """A mesh that has been written, and awaits its skin."""

    skin: Skin
    mesh: Id
    name: str
    #: What `SkinWriter.placement` gave.
    placement: Floats
    #: (points, influences).
    joints: Ints
    weights: Floats


class SkinWriter:
    """glTF lets each skin bind in a space of its own, but Blender and Unreal keep one bind pose for a skeleton.

    So each mesh is moved to where its skin agrees with the skins before it, or else with the nodes at rest.
    """

    def __init__(self, builder: Builder, layout: Layout, nodes: Sequence[Id], names: Sequence[str]) -> None:
        self._builder, self._layout, self._nodes, self._names = builder, layout, nodes, names
        #: By joint with some weight, its matrix in the model's space when it was first bound.
        self._pose: dict[int, Floats] = {}
        self.meshes: list[Bound] = []

    def placement(self, skin: Skin, mesh: Segment) -> Floats:
        """4x4, from the space that a skin binds its mesh in to the file's world."""
        used = np.unique(np.asarray(mesh.joints)[np.asarray(mesh.weights) > 0])
        anchor = min(used.tolist(), key=lambda each: (skin.joints[each] not in self._pose, skin.joints[each]))
        joint = skin.joints[anchor]
        to_model = self._pose.get(joint, self._layout.model.rest_world[joint]) @ skin.inverse_binds[anchor]
        to_model = to_model if np.linalg.cond(to_model[:3, :3]) < 1e6 else np.eye(4)
        for position, matrix in zip(used.tolist(), to_model @ _inverse(skin.inverse_binds[used]), strict=True):
            self._pose.setdefault(skin.joints[position], matrix)
        return np.asarray(self._layout.to_file(-1) @ to_model)

    def finish(self) -> None:
        """Add the skins, and a bind pose of every node. Unreal rejects one that lacks an ancestor of a bone."""
        if not self.meshes:
            return
        layout, model = self._layout, self._layout.model
        matrices = transforms.compose(*np.split(model.rest, [3, 7], axis=1))
        parents, bound = model.parents.copy(), list(self._pose)
        matrices[bound], parents[bound] = list(self._pose.values()), -1
        worlds = layout.to_file(-1) @ transforms.accumulate(parents, matrices)
        worlds[:, :3, :3] /= layout.units[:-1, None, None]
        for mesh in self.meshes:
            self._add_skin(mesh, worlds)
        entries = [
            Element("PoseNode", (), leaves(Node=node, Matrix=columns(world)))
            for node, world in zip(self._nodes, worlds, strict=True)
        ]
        header = leaves(Type="BindPose", Version=100, NbPoseNodes=len(entries))
        self._builder.add("Pose", "BindPose", "BindPose", [*header, *entries])

    def _add_skin(self, mesh: Bound, worlds: Floats) -> None:
        """`worlds` is the bind pose in the file's space. A joint leaves it only if its weights would move otherwise."""
        builder, layout, joints = self._builder, self._layout, list(mesh.skin.joints)
        deformer = builder.add("Deformer", mesh.name, "Skin", leaves(Version=101, Link_DeformAcuracy=50.0))
        builder.connect(deformer, mesh.mesh)
        points, slots = np.nonzero(mesh.weights)
        order = np.argsort(mesh.joints[points, slots], kind="stable")
        points, slots = points[order], slots[order]
        starts = np.searchsorted(mesh.joints[points, slots], np.arange(len(joints) + 1))
        weights = mesh.weights[points, slots].astype("<f8")

        to_joints = np.array([layout.to_file(joint) for joint in joints]) @ mesh.skin.inverse_binds
        to_joints = to_joints @ np.linalg.inv(mesh.placement)
        strays = np.abs(worlds[joints] @ to_joints - np.eye(4)) / [1, 1, 1, layout.units[-1]] > _ROUNDING
        is_own = (strays.any((1, 2)) & (np.diff(starts) > 0))[:, None, None]
        to_worlds = np.where(is_own, _inverse(to_joints), worlds[joints])
        to_joints = np.where(is_own, to_joints, _inverse(to_worlds))
        # Blender makes an armature of the node above the bones, and looks here for that node's matrix.
        holder = next((node for node in layout.model.ancestors(joints[0]) if not layout.is_bone[node]), None)
        armature = columns(np.eye(4) if holder is None else worlds[holder])
        for position, joint in enumerate(joints):
            own = slice(starts[position], starts[position + 1])
            records = [
                *leaves(Version=100),
                Element("UserData", ("", "")),
                *(leaves(Indexes=points[own].astype("<i4"), Weights=weights[own]) if own.start < own.stop else ()),
                *leaves(Transform=columns(to_joints[position]), TransformLink=columns(to_worlds[position])),
                *leaves(TransformAssociateModel=armature),
            ]
            cluster = builder.add("Deformer", self._names[joint], "Cluster", records)
            builder.connect(cluster, deformer)
            builder.connect(self._nodes[joint], cluster)


def _inverse(matrices: Floats) -> Floats:
    """Of affine 4x4 matrices. One that flattens space has none, and gets the nearest thing."""
    inverses = np.broadcast_to(np.eye(4), matrices.shape).copy()
    inverses[..., :3, :3] = np.linalg.pinv(matrices[..., :3, :3].astype(float))
    inverses[..., :3, 3:] = -inverses[..., :3, :3] @ matrices[..., :3, 3:]
    return inverses
