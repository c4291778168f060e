"""Where in a model's space a reference pose stands, and which way it faces."""

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import posture
from regalia.model.humanoid.roles import ARM, LEG, Humanoid
from regalia.model.influences import owned_vertices
from regalia.model.key_poses import key_poses, world_of
from regalia.model.scene import Model

_UP = np.array([0.0, 1.0, 0.0])
#: Hips within this many leg lengths of the origin, as seen from above, stand on it.
_CENTRED = 0.2
#: Feet that never come lower than this many leg lengths are in the air.
_AIRBORNE = 0.25


def bind_pose_stood_up(model: Model, humanoid: Humanoid, bound: Floats) -> Floats:
    """(nodes, 4, 4): a pose from `bound_world`, which hangs wherever the saved hips are, upright on the floor."""
    hips, thigh = humanoid.spine[0], humanoid.roles["leftUpperLeg"]
    skins = [(index, node.skin) for index, node in enumerate(model.nodes) if node.skin and thigh in node.skin.joints]
    mesh, skin = max(skins, key=lambda each: len(each[1].joints))
    armature = next((model.rest_world[n] for n in model.ancestors(hips) if n not in model.joints), np.eye(4))
    # A figure is modelled along the axes of its mesh. Those are the model's own, or its armature's or its mesh node's.
    bound_to_mesh = np.linalg.inv(transforms.rigid(bound[thigh] @ skin.inverse_binds[skin.joints.index(thigh)]))
    left, up, _ = posture.body_axes(humanoid, (bound_to_mesh @ bound)[:, :3, 3]).T
    spaces = [np.eye(4), transforms.rigid(armature), transforms.rigid(model.rest_world[mesh])]
    upright = [space for space in spaces if space[1, :3] @ up > 0.99]
    saved_left = posture.across(humanoid, model.rest_world[:, :3, 3], ARM[0], LEG[0])
    raised = transforms.compose(rotation=transforms.arc(up, _UP))
    mesh_to_model = max(upright, key=lambda space: saved_left @ space[:3, :3] @ left, default=raised)
    stood = mesh_to_model @ bound_to_mesh @ bound

    # The origin of a mesh is under its feet, unless it was moved, as packing the vertices does.
    places = stood[:, :3, 3]
    leg = posture.leg_length(humanoid, places)
    aside = (posture.pair(humanoid, places, LEG[0]).mean(0) - armature[:3, 3]) * (1 - _UP)
    shift = -aside if transforms.length(aside) > _CENTRED * leg else np.zeros(3)
    if not 0 < posture.ankles(humanoid, places)[:, 1].min() / leg < posture.HIGHEST_ANKLE:
        vertices, _ = owned_vertices(model, stood, model.subtree(thigh))
        shift[1] = -vertices[:, 1].min(initial=posture.ankles(humanoid, places)[:, 1].min())
    stood[:, :3, 3] += shift

    world = model.rest_world.copy()
    for root in set(model.ancestors(hips)).intersection(skin.joints):
        if abs(world[root, 1, 3]) < posture.ANKLE * leg:  # It may have been saved at the end of a walk.
            world[model.subtree(root), :3, 3] += (armature[:3, 3] - world[root, :3, 3]) * (1 - _UP)
    body = _body(model, humanoid)
    world[body] = stood[body]
    return world


def _body(model: Model, humanoid: Humanoid) -> list[int]:
    return sorted({node for top in (humanoid.spine[0], *humanoid.loose) for node in model.subtree(top)})


def is_turned_by_clips(model: Model, humanoid: Humanoid) -> bool:
    """Whether its nodes face away from +Z though its clips start facing that way, as at the end of a turn."""

    def faces_ahead(places: Floats) -> bool:
        return bool(np.median(posture.across(humanoid, places, ARM[0], LEG[0])[..., 0]) > np.sqrt(0.5))

    if not model.clips or faces_ahead(model.rest_world[:, :3, 3]):
        return False
    return faces_ahead(world_of(model, key_poses(model, 1))[..., :3, 3])


def where_clips_play(model: Model, humanoid: Humanoid, world: Floats, *, is_grounded: bool) -> Floats:
    """A pose (nodes, 4, 4), moved to where the model's clips show that it stands. The same array if it is there.

    `is_grounded` says that its height can be believed, unless it is far under the floor.
    """
    places = world[:, :3, 3]
    leg, up = posture.leg_length(humanoid, places), posture.body_axes(humanoid, places)[:, 1]
    ankle = float((posture.ankles(humanoid, places) @ up).min())
    middle = posture.pair(humanoid, places, LEG[0]).mean(0)
    aside = middle - up * (middle @ up)
    is_sunk, is_aside = ankle < -posture.ANKLE * leg, transforms.length(aside) > _CENTRED * leg
    if is_grounded and not (model.clips and (is_sunk or is_aside)):
        return world

    played = world_of(model, key_poses(model, 200))[..., :3, 3]
    shift = np.zeros(3)
    start = np.median(posture.pair(humanoid, played, LEG[0]).mean(0)[:, 0], 0)
    if not is_grounded or (is_aside and (start - aside / 2) @ aside < 0):  # Nearer to the origin than to the nodes.
        shift -= aside
    if is_sunk or not is_grounded:
        lowest = float(np.percentile((posture.ankles(humanoid, played) @ up).min(0), 10))
        toes = posture.pair(humanoid, played, "Toes") @ up if posture.has_pair(humanoid, "Toes") else lowest
        is_airborne = min(lowest, np.min(toes)) > _AIRBORNE * leg and not is_grounded
        shift += up * ((posture.ANKLE * leg if is_airborne else lowest) - ankle)
    moved = world.copy()
    moved[_body(model, humanoid), :3, 3] += shift
    return moved if shift.any() else world
