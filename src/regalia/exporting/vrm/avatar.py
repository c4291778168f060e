"""A model, and the rig that it came from, as a VRM avatar."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from regalia.definition import Definition
from regalia.errors import RegaliaError, warn
from regalia.exporting.springs.engines import VRM
from regalia.exporting.springs.fitting import matched, with_spring_bones
from regalia.exporting.unscaling import unscaled
from regalia.exporting.vrm import bones
from regalia.exporting.vrm.reparenting import reparented
from regalia.exporting.vrm.t_pose import in_t_pose
from regalia.formats.images import WEBP, with_plain_images
from regalia.maths import transforms
from regalia.model import Model
from regalia.model.avatar import Avatar
from regalia.model.humanoid import SIDES, Humanoid
from regalia.model.keyed import baked_joints
from regalia.model.levels import finest
from regalia.model.units import body_size, likely_unit
from regalia.rig import Rig

#: VRM's usual gaze: an eye turns by up to 10 degrees, for a target that is 90 degrees aside.
_RANGES = {
    f"rangeMap{way}": {"inputMaxValue": 90, "outputScale": 10}
    for way in ("HorizontalInner", "HorizontalOuter", "VerticalDown", "VerticalUp")
}


def as_avatar(model: Model, rig: Rig | None) -> Model:
    """The model in a T-pose, with its roles on its nodes and spring bones for the rig's pendula.

    With no rig, it keeps the spring bones that it was read with.
    """
    if model.packing != "plain":
        raise RegaliaError(
            f"{model.name!r} cannot be optimized as a VRM, which refers to the meshes and joints that this merges and "
            "removes. Leave out --optimize."
        )
    humanoid = humanoid_in(model, rig)
    if _has_webp(model):  # VRM programs read only PNG and JPEG.
        model = with_plain_images(model)
    if (unit := likely_unit(size := body_size(model))) != 1:
        warn(f"{model.name!r} is {size:.3g} m across, and a VRM is in metres. Set `scale = {unit:g}`, or use --scale.")
    if rig:
        own = {bone.node for bone in model.spring_bones}
        model = with_spring_bones(model, rig, VRM, set(humanoid.roles.values()) - own)
    elif not model.avatar or baked_joints(model) - {bone.node for bone in model.spring_bones}:
        warn(f"the model {model.name!r} has no simulation to make spring bones of. Write the character instead.")
    model, humanoid = bones.with_ends(finest(model, "VRM"), humanoid)
    model = bones.with_roles(model, humanoid.roles)
    if model.avatar:  # Its author has chosen its T-pose, and has tuned its springs and constraints to that.
        model = unscaled(model)
    else:
        model = unscaled(_standing(model, humanoid))
        model = dataclasses.replace(model, avatar=Avatar(gaze=_gaze(model)))
    return _credited(model, rig.definition) if rig else model


def _has_webp(model: Model) -> bool:
    materials = {material for node in model.nodes for material in node.materials if material}
    return any(texture.image.mime_type == WEBP for material in materials for texture in material.textures())


def _standing(model: Model, humanoid: Humanoid) -> Model:
    loose = bones.holders(model, humanoid)
    posed = in_t_pose(model, dataclasses.replace(humanoid, loose=loose))
    shift = len(posed.nodes) - len(model.nodes)  # It may have gained a root.
    return reparented(posed, {node + shift: holder + shift for node, holder in loose.items()})


def _credited(model: Model, definition: Definition) -> Model:
    """The avatar under its definition's name, with that one's authors kept apart."""
    avatar, authors = model.avatar or Avatar(), definition.licence.authors if definition.licence else ()
    avatar = dataclasses.replace(avatar, listed={**avatar.listed, ", ".join(authors): authors})
    name = definition.source.path.stem if definition.source else model.name
    return dataclasses.replace(model, name=name, avatar=avatar)


def humanoid_in(model: Model, rig: Rig | None) -> Humanoid:
    """Raises if the model cannot be a VRM."""
    numbers = matched(rig.model, model) if rig else []
    given = {role: numbers[node] for role, node in rig.roles.items() if numbers[node] >= 0} if rig else {}
    return bones.humanoid_of(model, given)


def _gaze(model: Model) -> Mapping[str, object]:
    """Eyes that have joints look from between themselves."""
    roles = bones.roles_of(model)
    if len(eyes := [roles[f"{side}Eye"] for side in SIDES if f"{side}Eye" in roles]) < 2:
        return {}
    between = model.rest_world[eyes, :3, 3].mean(0)
    offset = transforms.transform_points(np.linalg.pinv(model.rest_world[roles["head"]]), between)
    return {"type": "bone", "offsetFromHeadBone": tuple(offset.tolist()), **_RANGES}
