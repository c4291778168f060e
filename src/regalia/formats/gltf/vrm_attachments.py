"""Spring bones as chains, and their colliders as lozenges, which is how Regalia plays them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regalia.definition import Attachment, ChainAttachment, LozengeAttachment, Pendulum
from regalia.formats.gltf.vrm_limits import pendulum_limit
from regalia.formats.import_report import ImportReport
from regalia.maths import transforms
from regalia.model import Model
from regalia.model.spring_bones import RATE, Collider, SpringBone

#: A plane becomes a slab with these half-extents and this radius.
_SLAB, _SLAB_RADIUS = (50.0, 1.0, 50.0), 0.5
#: In m/s²: a pendulum's greatest `stiffness` over its least `mass`.
_STRONGEST = 99_900.0


class Link(NamedTuple):
    bone: SpringBone
    #: The node at its tip.
    end: int
    is_first: bool


def as_attachments(
    model: Model, colliders: Sequence[Collider], links: Sequence[Link], report: ImportReport
) -> tuple[Attachment, ...]:
    """The lozenges, and then a chain for each run of links that follow each other and have the same values."""
    attachments: dict[str, Attachment] = {}
    names: dict[Collider, str] = {}
    for collider in colliders:
        if lozenge := _lozenge(model, collider, len(names) + 1, report):
            attachments[lozenge.name], names[collider] = lozenge, lozenge.name

    runs: list[tuple[str, list[int], Pendulum]] = []
    for bone, end, is_first in links:
        pendulum = _pendulum(model, bone, names, report)
        if is_first or (runs[-1][1][-1], runs[-1][2]) != (bone.node, pendulum):
            runs.append((bone.name or model.nodes[bone.node].name or "spring", [bone.node], pendulum))
        runs[-1][1].append(end)
    for wanted, nodes, pendulum in runs:
        choices = itertools.chain([wanted], (f"{wanted}_{n}" for n in itertools.count(2)))
        name = next(free for free in choices if free not in attachments)
        first, *path = map(model.unique_name, nodes)
        attachments[name] = ChainAttachment(name=name, joint=first, path=tuple(path), pendulum=pendulum)
    return tuple(attachments.values())


def _pendulum(model: Model, bone: SpringBone, names: Mapping[Collider, str], report: ImportReport) -> Pendulum:
    """Convert VRM's per-step values to rates: a step keeps 1 - drag of the velocity, and adds forces undamped."""
    drag = min(bone.drag, 1 - 1e-7)
    damping = -math.log1p(-drag) * RATE
    force = damping / drag if drag > 1e-9 else RATE
    pull, gravity = bone.stiffness * force, -bone.gravity_direction[1] * bone.gravity * force
    report.left_out["forces of spring bones beyond 100 m/s"] += max(pull, abs(gravity)) > _STRONGEST
    pull = min(pull, _STRONGEST)
    is_sideways = bone.gravity and np.abs(bone.gravity_direction[::2]).max() > 1e-3
    report.left_out["sideways gravity of spring bones"] += bool(is_sideways)
    return Pendulum(
        **pendulum_limit(bone, report),
        length="bone",
        contact="tip",
        response="vrm",
        damping=damping,
        stiffness=min(pull, 999),
        mass=max(999 / max(pull, 999), 0.01),
        gravity=min(max(gravity, -_STRONGEST), _STRONGEST),
        centre=model.unique_name(bone.centre) if bone.centre >= 0 else None,
        radius=min(bone.radius, 100),
        collide=tuple(names[collider] for collider in bone.colliders if collider in names),
    )


def _lozenge(model: Model, collider: Collider, number: int, report: ImportReport) -> LozengeAttachment | None:
    if collider.is_hollow:
        report.left_out["colliders that keep springs inside them"] += 1
        return None
    world = model.rest_world[collider.node]
    start, end = transforms.transform_points(world, [collider.start, collider.end])
    if collider.normal:
        up = transforms.unit(np.array(collider.normal) @ np.linalg.pinv(world[:3, :3]), (0, 1, 0))
        centre, size, radius = start - up * (_SLAB[1] + _SLAB_RADIUS), _SLAB, _SLAB_RADIUS
    else:
        up, half = transforms.unit(end - start, (0, 1, 0)), float(transforms.length(end - start)) / 2
        centre, size, radius = (start + end) / 2, (0.0, half, 0.0), collider.radius
    if collider.node < 0 or max(*size, radius, np.abs(centre).max() / 10) > 100:
        report.left_out["colliders that are huge or far away"] += 1
        return None
    return LozengeAttachment(
        name=f"{model.nodes[collider.node].name}_collider{number}",
        joint=model.unique_name(collider.node),
        position=tuple(centre.tolist()),
        rotation=tuple(transforms.arc((0, 1, 0), up).tolist()),
        position_space="character",
        rotation_space="character",
        size=size,
        radius=radius,
    )
