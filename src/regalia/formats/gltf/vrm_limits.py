"""`VRMC_springBone_limit`, which is a draft: reading it, writing it, and the limit of a pendulum that stands for it.

A limit opens along its own +Y. Its axes are the joint's, turned from +Y onto the bone, and then by its `rotation`.
"""

import math
from typing import Any

from regalia.formats.import_report import ImportReport
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.model.spring_bones import Limit, SpringBone

LIMITS = "VRMC_springBone_limit"

#: The angles of each kind. Earlier drafts call pitch and yaw phi and theta.
_ANGLES: dict[str, list[tuple[str, ...]]] = {
    "cone": [("angle",)],
    "hinge": [("angle",)],
    "spherical": [("pitch", "phi"), ("yaw", "theta")],
}
#: An angle of under so many degrees counts as none.
_NONE = 0.1
_WIDEST = 179.0


def read_limit(joint: Entry) -> Limit | None:
    holder = joint.extension(LIMITS).child("limit")
    if not (kind := next((each for each in _ANGLES if each in holder), "")):
        return None
    body = holder.child(kind)
    keys = [next((key for key in names if key in body), names[0]) for names in _ANGLES[kind]]
    rotation = transforms.unit(body.numbers("rotation", transforms.IDENTITY), transforms.IDENTITY)
    return Limit(kind, tuple(max(body.number(key, math.pi), 0) for key in keys), tuple(rotation.tolist()))


def written_limit(limit: Limit) -> dict[str, Any]:
    body = {names[0]: angle for names, angle in zip(_ANGLES[limit.kind], limit.angles, strict=True)}
    return {LIMITS: {"specVersion": "1.0-draft", "limit": {limit.kind: {**body, "rotation": limit.rotation}}}}


def pendulum_limit(bone: SpringBone, report: ImportReport) -> dict[str, Any]:
    """The keys of a `Pendulum`. One is centred on its bone, so a limit that is not gets a cone that holds all of it."""
    if bone.limit is None:
        return {"angle": _WIDEST}
    kind, angles, rotation = bone.limit.kind, list(map(math.degrees, bone.limit.angles)), bone.limit.rotation
    axis, normal = transforms.rotate(rotation, (0, 1, 0)), transforms.rotate(rotation, (1, 0, 0))
    if kind == "spherical" and min(angles) < _NONE:
        kind, normal = "hinge", normal if angles[1] < _NONE else transforms.rotate(rotation, (0, 0, 1))
    tilt = math.degrees(transforms.angle_between(axis, (0, 1, 0)))
    is_tilted = tilt > _NONE
    report.left_out["the shapes of tilted or spherical spring limits, for which cones stand in"] += (
        is_tilted or kind == "spherical"
    )
    angle = min(max(angles) + tilt * is_tilted, _WIDEST)
    if kind != "hinge" or is_tilted:
        return {"angle": angle}
    rod = transforms.unit(bone.tip)
    usual, wanted = transforms.perpendicular(rod), transforms.rotate(transforms.arc((0, 1, 0), rod), normal)
    turn = math.atan2(transforms.dot(transforms.cross(usual, wanted), rod), transforms.dot(usual, wanted))
    return {"angle": angle, "limit": "hinge", "plane_rotation": math.degrees(turn)}
