"""Taking the scale out of a skeleton. Engines size spring bones and colliders as if every joint had a scale of 1."""

import dataclasses

import numpy as np

from regalia.maths.arrays import Floats
from regalia.model import Clip, Model, Node, Skin, Track
from regalia.model.avatar import Avatar
from regalia.model.spring_bones import SpringBone, Vector, colliders_of


def unscaled(model: Model) -> Model:
    """The same shape and motion, with every node's coordinates in metres, as far as its scale is even.

    Only the node of a rigid mesh keeps a scale. If such a node also carries others, its mesh moves to a new child.
    """
    units = np.cbrt(np.abs(np.linalg.det(model.rest_world)))
    units[(units < 1e-9) | (np.abs(units - 1) < 1e-4)] = 1
    carriers = {*model.joints, *model.parents.tolist(), *(bone.node for bone in model.spring_bones)}
    carriers |= {collider.node for collider in colliders_of(model.spring_bones)}
    is_rigid = [bool(node.geometry and not node.skin) for node in model.nodes]
    units[[rigid and index not in carriers for index, rigid in enumerate(is_rigid)]] = 1
    if (units == 1).all():
        return model
    units = np.append(units, 1.0)  # For the parent of a root.
    factors = {"translation": units[model.parents], "scale": units[model.parents] / units[:-1]}

    skins = {node.skin: _skin(node.skin, units) for node in model.nodes if node.skin}
    nodes = [
        dataclasses.replace(
            node,
            translation=_times(node.translation, factors["translation"][index]),
            scale=tuple(1.0 if abs(part - 1) < 1e-9 else part for part in _times(node.scale, factors["scale"][index])),
            skin=node.skin and skins[node.skin],
        )
        for index, node in enumerate(model.nodes)
    ]
    holders = list(range(len(nodes)))
    for index, node in enumerate(model.nodes):
        if is_rigid[index] and units[index] != 1:
            holders[index], nodes[index] = len(nodes), nodes[index].without_geometry()
            mesh = Node(f"{node.name}_mesh", index, geometry=node.geometry, materials=node.materials)
            nodes.append(dataclasses.replace(mesh, scale=_times((1, 1, 1), units[index]), weights=node.weights))
    return dataclasses.replace(
        model,
        nodes=tuple(nodes),
        clips=tuple(_clip(clip, factors, holders) for clip in model.clips),
        spring_bones=tuple(_bone(bone, units) for bone in model.spring_bones),
        avatar=model.avatar and _avatar(model, model.avatar, units, holders),
    )


def _times(vector: Vector, factor: float) -> Vector:
    return tuple(float(part * factor) for part in vector)


def _skin(skin: Skin, units: Floats) -> Skin:
    inverse_binds = skin.inverse_binds.copy()
    inverse_binds[:, :3] *= units[list(skin.joints), None, None]
    return dataclasses.replace(skin, inverse_binds=inverse_binds)


def _clip(clip: Clip, factors: dict[str, Floats], holders: list[int]) -> Clip:
    def converted(track: Track) -> Track:
        if track.path in factors:
            return dataclasses.replace(track, values=track.values * np.float32(factors[track.path][track.node]))
        return dataclasses.replace(track, node=holders[track.node]) if track.path == "weights" else track

    return dataclasses.replace(clip, tracks=tuple(map(converted, clip.tracks)))


def _bone(bone: SpringBone, units: Floats) -> SpringBone:
    colliders = (
        dataclasses.replace(each, start=_times(each.start, units[each.node]), end=_times(each.end, units[each.node]))
        for each in bone.colliders
    )
    return dataclasses.replace(bone, tip=_times(bone.tip, units[bone.node]), colliders=tuple(colliders))


def _avatar(model: Model, avatar: Avatar, units: Floats, holders: list[int]) -> Avatar:
    gaze, head = dict(avatar.gaze), next((i for i, node in enumerate(model.nodes) if node.role == "head"), -1)
    if gaze:
        gaze["offsetFromHeadBone"] = _times(gaze["offsetFromHeadBone"], units[head])
    return dataclasses.replace(avatar.renumbered(holders), gaze=gaze, constraints=avatar.constraints)
