"""Skinned meshes that are moved by their own node too, as Maya allows.

In glTF the joints alone place a skinned mesh. So such a mesh gets a copy of its skeleton, below its node.
"""

import dataclasses
from collections.abc import Mapping

import numpy as np

from regalia.errors import MAX_JOINTS
from regalia.formats.fbx.document import Document
from regalia.maths.arrays import Floats
from regalia.model import Model, Node


def with_moving_skins(document: Document, model: Model, bound_at: Mapping[int, Floats]) -> Model:
    """`bound_at` gives each node with a skin its matrix in the model's space when it was bound."""
    if not document.is_by("Maya") or not bound_at:
        return model
    tracks = (track for clip in model.clips for track in clip.tracks if track.path != "weights")
    animated = {track.node for track in tracks if np.ptp(track.keys, axis=0).max() > 1e-6}
    geometries = [model.nodes[mesh].geometry for mesh in bound_at]
    for mesh, geometry in zip(bound_at, geometries, strict=True):
        skin, chain = model.nodes[mesh].skin, {mesh, *model.ancestors(mesh)}
        assert skin is not None
        is_instance = geometries.count(geometry) > 1 and not np.allclose(model.rest_world[mesh], bound_at[mesh])
        if not (is_instance or chain & animated) or np.linalg.cond(bound_at[mesh][:3, :3]) > 1e6:
            continue
        skeleton = sorted({node for joint in skin.joints for node in (joint, *model.ancestors(joint))})
        # A mesh that hangs with its skeleton is meant to move with that, and not twice as far.
        if chain.isdisjoint(skeleton):
            if len(model.nodes) + len(skeleton) > MAX_JOINTS:
                raise document.over_limit(document.root, "65,535 joints")
            model = _with_own_skeleton(model, mesh, skeleton, np.linalg.inv(bound_at[mesh]))
            document.report.repaired["skinned meshes that move by themselves, given a copy of their skeleton"] += 1
    return model


def _with_own_skeleton(model: Model, mesh: int, skeleton: list[int], from_world: Floats) -> Model:
    nodes, owner = list(model.nodes), model.nodes[mesh]
    copies = {node: number for number, node in enumerate([-1, *skeleton], len(nodes))}
    nodes.append(Node(f"{owner.name}_skeleton", mesh).placed(from_world))
    for node in (model.nodes[index] for index in skeleton):
        nodes.append(
            Node(f"{owner.name}_{node.name}", copies[node.parent], node.translation, node.rotation, node.scale)
        )
    assert owner.skin is not None
    skin = dataclasses.replace(owner.skin, joints=tuple(copies[joint] for joint in owner.skin.joints))
    nodes[mesh] = dataclasses.replace(owner, skin=skin)
    clips = []
    for clip in model.clips:
        copied = (track for track in clip.tracks if track.node in copies and track.path != "weights")
        tracks = (*clip.tracks, *(dataclasses.replace(track, node=copies[track.node]) for track in copied))
        clips.append(dataclasses.replace(clip, tracks=tracks))
    return dataclasses.replace(model, nodes=tuple(nodes), clips=tuple(clips))
