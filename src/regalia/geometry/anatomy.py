"""Which triangles are a character's own limbs and face, as against what is worn over them.

Seen from a bone, the first surface all round is the limb. Seen from within the head, the first one ahead is the face.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regalia.geometry.rest_surface import RestSurface
from regalia.geometry.sections import all_round, cross_section
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Model
from regalia.model.humanoid import ARM, LEG, SIDES, Humanoid
from regalia.model.humanoid.limb_bones import limb_bones

#: A bone is looked out from at these fractions of its length, clear of the joints at its ends, with so many rays each.
_ALONG, _RAYS = (0.4, 0.6, 0.8), 12
#: No limb is further than this fraction of its bone's length from that bone.
_THICKEST = 0.6
#: The face is looked for from these heights over the head's joint, in heights of that joint, and within this angle of
#: straight ahead.
_FACE_HEIGHTS, _FACE_ANGLE = (0.0, 0.015, 0.03, 0.045), np.radians(30)
#: Some triangles are a limb, or the face, if they stop this fraction of the rays that look for it. The top of a level
#: arm stays pinned, and a visor or a veil can stop some rays below a chin.
_MOST_OF_LIMB, _MOST_OF_FACE = 0.4, 0.6


class BodyPart(NamedTuple):
    #: For a message.
    name: str
    #: For each ray that looks for it, the triangle that stops it, or -1.
    seen: Ints
    most: float

    def is_among(self, triangles: Bools) -> bool:
        return bool(np.append(triangles, False)[self.seen].mean() >= self.most)


def body_parts(surface: RestSurface, humanoid: Humanoid | None) -> Iterator[BodyPart]:
    """The bones of a humanoid's limbs, and its face; or those of a beast's legs."""
    model = surface.model
    bones = limb_bones(humanoid.roles, LEG) + limb_bones(humanoid.roles, ARM) if humanoid else _leg_bones(model)
    lines = model.rest_world[np.array(bones, int).reshape(-1, 2), :3, 3]
    for number, (joint, _) in enumerate(bones):
        seen = _round_bone(surface, lines[number], np.delete(lines, number, 0))
        yield BodyPart(f"the limb of {model.nodes[joint].name!r}", seen, _MOST_OF_LIMB)
    if humanoid and "head" in humanoid.roles:
        yield face(surface, humanoid)


def facing(model: Model, humanoid: Humanoid) -> Floats:
    """The level unit vector that points ahead."""
    left, right = model.rest_world[[humanoid.roles[side + LEG[0]] for side in SIDES], :3, 3]
    return transforms.unit(np.cross(left - right, [0, 1, 0]), (0, 0, 1))


def face(surface: RestSurface, humanoid: Humanoid) -> BodyPart:
    head, ahead = surface.model.rest_world[humanoid.roles["head"], :3, 3], facing(surface.model, humanoid)
    offsets, angles = surface.positions - head, np.linspace(-_FACE_ANGLE, _FACE_ANGLE, 6)
    flat, stature = offsets @ np.stack([ahead, np.cross([0, 1, 0], ahead)], 1), -offsets[:, 1].min(initial=0)
    seen = [_first_met(surface, flat, offsets[:, 1] - rise * stature, angles)[0] for rise in _FACE_HEIGHTS]
    return BodyPart("the face", np.concatenate(seen), _MOST_OF_FACE)


def _leg_bones(model: Model) -> list[tuple[int, int]]:
    """The long bones that lead down to the lowest joints, in pairs or more. One alone may be a pole or a rope."""
    joints = [joint for joint in sorted(model.joints) if model.nodes[joint].parent in model.joints]
    if not joints:
        return []
    ends, starts = model.rest_world[joints, :3, 3], model.rest_world[model.parents[joints], :3, 3]
    floor, height = ends[:, 1].min(), np.ptp(ends[:, 1])
    is_leg = (starts[:, 1] - ends[:, 1] > 0.1 * height) & (ends[:, 1] < floor + 0.3 * height)
    bones = [(model.nodes[joint].parent, joint) for joint in np.array(joints)[is_leg].tolist()]
    return bones if any(a not in model.subtree(bones[0][0]) for a, _ in bones) else []


def _round_bone(surface: RestSurface, line: Floats, others: Floats) -> Ints:
    """What rays from a bone (2, 3) meet first, where that is a tube round it and round none of the `others`."""
    length = float(transforms.length(line[1] - line[0]))
    along = transforms.unit(line[1] - line[0], (0, 1, 0))
    axes = np.stack([first := transforms.perpendicular(along), np.cross(along, first)], 1)
    flat, heights = (surface.positions - line[0]) @ axes, (surface.positions - line[0]) @ along
    others_flat, others_heights = (others - line[0]) @ axes, (others - line[0]) @ along
    seen = []
    for level in np.multiply(_ALONG, length):
        is_cut = (others_heights[:, 0] > level) != (others_heights[:, 1] > level)
        neighbours = others_flat[is_cut].mean(1)
        angles = np.append(all_round(_RAYS), np.arctan2(neighbours[:, 1], neighbours[:, 0]))
        triangles, distances = _first_met(surface, flat, heights - level, angles)
        is_tube = (distances[_RAYS:] < transforms.length(neighbours)).all()
        is_near = distances[:_RAYS] < _THICKEST * length
        seen.append(np.where(is_tube & is_near, triangles[:_RAYS], -1))
    return np.concatenate(seen)


def _first_met(surface: RestSurface, flat: Floats, heights: Floats, angles: Floats) -> tuple[Ints, Floats]:
    """For rays from the origin of a plane: the triangle that each meets first, or -1, and how far away."""
    section = cross_section(flat, heights, surface.welded)
    distances = np.vstack([np.full(len(angles), np.inf), section.distances(np.zeros(2), angles)])
    return np.append(-1, section.triangles)[distances.argmin(0)], distances.min(0)
