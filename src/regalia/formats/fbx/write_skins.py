"""Skins as FBX's clusters, and the bind pose that goes with them."""

from collections.abc import Sequence

import numpy as np

from regalia.formats.fbx.builder import Builder, Id, columns
from regalia.formats.fbx.encode_binary import Element, leaves
from regalia.formats.fbx.layout import Layout
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Skin


class Skins:
    """glTF lets each skin bind in a space of its own, but Blender and Unreal keep one bind pose for a skeleton.

    So each mesh is moved to where its skin agrees with the skins before it, or else with the nodes at rest.
    """

    def __init__(self, builder: Builder, layout: Layout, nodes: Sequence[Id], names: Sequence[str]) -> None:
        self._builder, self._layout, self._nodes, self._names = builder, layout, nodes, names
        #: By joint, its matrix in the model's space when it was bound.
        self._bound: dict[int, Floats] = {}

    def placement(self, skin: Skin, used: Ints) -> Floats:
        """4x4, from the space of a skin's mesh to the file's world. `used` are the positions of joints with weights."""
        anchor = min(used.tolist(), key=lambda each: (skin.joints[each] not in self._bound, skin.joints[each]))
        joint = skin.joints[anchor]
        to_model = self._bound.get(joint, self._layout.model.rest_world[joint]) @ skin.inverse_binds[anchor]
        to_model = to_model if np.linalg.cond(to_model[:3, :3]) < 1e6 else np.eye(4)
        for position, matrix in zip(used.tolist(), to_model @ _inverse(skin.inverse_binds[used]), strict=True):
            self._bound.setdefault(skin.joints[position], matrix)
        return np.asarray(self._layout.to_file(-1) @ to_model)

    def add(self, skin: Skin, mesh: Id, name: str, placement: Floats, joints: Ints, weights: Floats) -> None:
        """`joints` and `weights` are (points, influences)."""
        builder = self._builder
        deformer = builder.add("Deformer", name, "Skin", leaves(Version=101, Link_DeformAcuracy=50.0))
        builder.connect(deformer, mesh)
        points, slots = np.nonzero(weights)
        order = np.argsort(joints[points, slots], kind="stable")
        points, slots = points[order], slots[order]
        groups = np.searchsorted(joints[points, slots], np.arange(1, len(skin.joints)))
        units = np.array([self._layout.to_file(joint) for joint in skin.joints])
        to_joints = units @ skin.inverse_binds @ np.linalg.inv(placement)
        for joint, to_joint, to_world, own_points, own_weights in zip(
            skin.joints,
            to_joints,
            _inverse(to_joints),
            np.split(points.astype("<i4"), groups),
            np.split(weights[points, slots].astype("<f8"), groups),
            strict=True,
        ):
            records = [
                *leaves(Version=100),
                Element("UserData", ("", "")),
                *(leaves(Indexes=own_points, Weights=own_weights) if len(own_points) else ()),
                *leaves(Transform=columns(to_joint), TransformLink=columns(to_world)),
            ]
            cluster = builder.add("Deformer", self._names[joint], "Cluster", records)
            builder.connect(cluster, deformer)
            builder.connect(self._nodes[joint], cluster)
            self._bound.setdefault(joint, _inverse(self._layout.to_file(-1)) @ to_world @ self._layout.to_file(joint))

    def add_bind_pose(self) -> None:
        """Of every node. Unreal takes a pose that lacks an ancestor of a bone or a mesh for none."""
        if not self._bound:
            return
        layout, model = self._layout, self._layout.model
        matrices = transforms.compose(*np.split(model.rest, [3, 7], axis=1))
        parents, bound = model.parents.copy(), list(self._bound)
        matrices[bound], parents[bound] = list(self._bound.values()), -1
        worlds = layout.to_file(-1) @ transforms.accumulate(parents, matrices)
        worlds[:, :3, :3] /= layout.units[:-1, None, None]
        entries = [
            Element("PoseNode", (), leaves(Node=node, Matrix=columns(world)))
            for node, world in zip(self._nodes, worlds, strict=True)
        ]
        header = leaves(Type="BindPose", Version=100, NbPoseNodes=len(entries))
        self._builder.add("Pose", "BindPose", "BindPose", [*header, *entries])


def _inverse(matrices: Floats) -> Floats:
    """Of affine 4x4 matrices. One that flattens space has none, and gets the nearest thing."""
    inverses = np.broadcast_to(np.eye(4), matrices.shape).copy()
    inverses[..., :3, :3] = np.linalg.pinv(matrices[..., :3, :3].astype(float))
    inverses[..., :3, 3:] = -inverses[..., :3, :3] @ matrices[..., :3, 3:]
    return inverses
