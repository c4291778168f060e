"""Helper joints: IK targets, poles and controls, which stand for a joint of the body and do not hang from it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from regalia.assembly.retargeting.frames import Frames, holders
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import ARM, LEG, SIDES
from regalia.model.humanoid.reference_pose import Reference
from regalia.model.influences import weighted_joints

#: In leg lengths: a helper is this near to its joint; a pole or a foot's control, to the line forward through it.
_ON_JOINT, _IN_LINE = 0.015, 0.15


class Helper(NamedTuple):
    node: int
    leader: int
    #: Its change, and its place in the reference pose, when its leader has no change.
    change: Floats
    place: Floats


def find_helpers(reference: Reference, driven: Collection[int]) -> list[Helper]:
    """Parents come first. `driven` are the joints that follow the source."""
    model, hips = reference.model, reference.humanoid.spine[0]
    weighted, leaders = weighted_joints(model), sorted(driven)
    found = []
    for node in sorted(model.joints.difference(driven, reference.humanoid.roles.values(), model.ancestors(hips))):
        above = holders(reference, node)
        if hips in above and not weighted.isdisjoint(model.subtree(node)):
            continue
        # A file that is saved in a pose has its helpers in that pose.
        for world in (reference.world, model.rest_world):
            distances = transforms.length(world[leaders, :3, 3] - world[node, :3, 3]) / reference.leg
            near = [leader for leader, distance in zip(leaders, distances, strict=True) if distance < _ON_JOINT]
            if near:
                break
        else:
            near = _in_line(reference, node, driven) if hips not in above and node not in weighted else []
            world = reference.world
        if near and set(near).isdisjoint(above):
            matrix = reference.world[near[0]] @ np.linalg.pinv(world[near[0]]) @ world[node]
            rotation = transforms.from_matrix(transforms.orientation(matrix))
            change = transforms.multiply(rotation, transforms.conjugate(reference.rotations[node]))
            found.append(Helper(node, near[0], change, matrix[:3, 3]))
    return found


def _in_line(reference: Reference, node: int, driven: Collection[int]) -> list[int]:
    """What a joint follows if it lies straight before or behind a knee, an elbow or a foot, as their controls do."""
    roles, left_and_up = reference.humanoid.roles, reference.axes[:, :2]
    leads = {ARM[1]: ARM[0], LEG[1]: LEG[0], LEG[2]: LEG[2], "Toes": LEG[2]}
    pairs = [(roles[s + a], roles[s + b]) for s in SIDES for a, b in leads.items() if roles.get(s + a) in driven]
    seen = (reference.places[[node, *(joint for joint, _ in pairs)]] - reference.places[roles["hips"]]) @ left_and_up
    distances = transforms.length(seen[1:] - seen[0])
    nearest = int(distances.argmin())
    is_on_its_side = seen[0, 0] * seen[nearest + 1, 0] > 0.5 * seen[nearest + 1, 0] ** 2
    return [pairs[nearest][1]] if distances[nearest] < _IN_LINE * reference.leg and is_on_its_side else []


def move_helpers(frames: Frames, helpers: Sequence[Helper]) -> None:
    for node, leader, change, place in helpers:
        held = frames.rows.held(node)
        change = transforms.multiply(frames.change(leader), change)
        frames.put(held, node, change, frames.carried([leader], place[None])[0])
