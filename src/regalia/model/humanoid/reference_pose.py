"""A humanoid's reference pose: standing straight on flat feet, with its arms anywhere from an A to a T.

A file's nodes may hold any pose, or none that a body can take. So they are only one kind of evidence.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import posture
from regalia.model.humanoid.bind_pose import bound_world
from regalia.model.humanoid.roles import ARM, LEG, Humanoid
from regalia.model.humanoid.standing import bind_pose_stood_up, is_turned_by_clips, where_clips_play
from regalia.model.humanoid.straightening import Straightening
from regalia.model.key_poses import pose_of, world_of
from regalia.model.scene import Model

NODES, BIND, ZERO, SHAPE = "its nodes", "its bind matrices", "zero rotations", "its shape and its clips"

#: Nodes hold a pose if a joint is turned by this much from how it was bound.
_POSED = math.radians(2)
#: A skeleton at rest is symmetric to within this angle. Where a skin was bound to it, more is believed.
_LOPSIDED, _LOPSIDED_SKIN = math.radians(6), math.radians(20)
#: With no skin, it must also be straight: the most that its back leans, its knees bend, and its elbows.
_LEAN, _KNEE, _ELBOW = math.radians(15), math.radians(25), math.radians(50)
#: Legs that rest further apart than this have their soles tilted, as those of CMU's captures do.
_SPLAYED = math.radians(25)


@dataclass(frozen=True, eq=False)
class Reference:
    model: Model
    humanoid: Humanoid
    #: (nodes, 10): each node's translation, rotation and scale.
    pose: Floats
    #: What it was taken from: NODES, BIND, ZERO or SHAPE.
    evidence: str
    #: (4, 4), from the model's space to the one in which all else here is given.
    space: Floats = field(default_factory=lambda: np.eye(4))

    @cached_property
    def world(self) -> Floats:
        """(nodes, 4, 4), node to space."""
        return np.asarray(self.space @ world_of(self.model, self.pose))

    @property
    def places(self) -> Floats:
        return self.world[:, :3, 3]

    @cached_property
    def rotations(self) -> Floats:
        """(nodes, 4), node to space."""
        return transforms.from_matrix(transforms.orientation(self.world))

    @cached_property
    def axes(self) -> Floats:
        """(3, 3), as columns: the figure's left, up and forward."""
        return posture.body_axes(self.humanoid, self.places)

    @property
    def up(self) -> Floats:
        return self.axes[:, 1]

    @cached_property
    def leg(self) -> float:
        """The length of a leg, by which all else is measured."""
        return posture.leg_length(self.humanoid, self.places)

    @cached_property
    def floor(self) -> float:
        """The height at which the figure stands: 0, unless its ankles cannot be so far from that."""
        ankle = float((posture.ankles(self.humanoid, self.places) @ self.up).min())
        is_on_zero = -posture.ANKLE < ankle / self.leg < posture.HIGHEST_ANKLE
        return 0.0 if is_on_zero else ankle - posture.ANKLE * self.leg

    @cached_property
    def spot(self) -> Floats:
        """The point of the floor beneath the middle of the thighs."""
        middle = posture.pair(self.humanoid, self.places, LEG[0]).mean(0)
        return np.asarray(middle + self.up * (self.floor - middle @ self.up))

    def in_place_of(self, other: "Reference", *, is_turned: bool) -> "Reference":
        """The same figure on another's spot and with legs as long; if `is_turned`, facing its way too."""
        matrix = np.eye(4)
        matrix[:3, :3] = (other.axes @ self.axes.T if is_turned else np.eye(3)) * other.leg / self.leg
        matrix[:3, 3] = other.spot - matrix[:3, :3] @ self.spot
        return replace(self, space=matrix @ self.space)

    @property
    def is_estimate(self) -> bool:
        """Whether the file shows no standing pose, so that this one was worked out."""
        return self.evidence in (ZERO, SHAPE)

    @cached_property
    def is_saved(self) -> bool:
        """Whether the file's nodes hold this pose."""
        return bool(np.array_equal(self.pose, self.model.rest))


def find_reference(model: Model, humanoid: Humanoid) -> Reference:
    has_skin = any(node.skin and humanoid.roles["leftUpperLeg"] in node.skin.joints for node in model.nodes)
    world, evidence = (_of_skin if has_skin else _of_skeleton)(model, humanoid)
    if evidence != BIND:
        world = where_clips_play(model, humanoid, world, is_grounded=evidence == NODES)
    return Reference(model, humanoid, model.rest if world is model.rest_world else pose_of(model, world), evidence)


def _of_skin(model: Model, humanoid: Humanoid) -> tuple[Floats, str]:
    bound, saved, joints = bound_world(model), model.rest_world, list(humanoid.roles.values())
    if posture.asymmetry(humanoid, bound[:, :3, 3]) > _LOPSIDED_SKIN:
        return Straightening(model, humanoid).whole(), SHAPE
    as_bound, as_saved = (transforms.from_matrix(transforms.orientation(each[joints])) for each in (bound, saved))
    if transforms.rotation_angle(as_bound, as_saved).max() < _POSED and _lean(humanoid, saved[:, :3, 3]) < _LEAN:
        return saved, NODES
    return bind_pose_stood_up(model, humanoid, bound), BIND


def _of_skeleton(model: Model, humanoid: Humanoid) -> tuple[Floats, str]:
    if _is_at_rest(humanoid, places := model.rest_world[:, :3, 3]) and not is_turned_by_clips(model, humanoid):
        legs = posture.ankles(humanoid, places) - posture.pair(humanoid, places, LEG[0])
        if transforms.angle_between(*legs) > _SPLAYED:
            return Straightening(model, humanoid).feet(model.rest_world), NODES
        return model.rest_world, NODES
    unturned = model.rest.copy()
    unturned[model.subtree(humanoid.spine[0]), 3:7] = transforms.IDENTITY
    if _is_at_rest(humanoid, (world := world_of(model, unturned))[:, :3, 3]):
        return world, ZERO
    return Straightening(model, humanoid).whole(), SHAPE


def _lean(humanoid: Humanoid, places: Floats) -> float:
    """The angle between the nearest axis and the line from the ankles to the shoulders."""
    line = (posture.pair(humanoid, places, ARM[0]) - posture.ankles(humanoid, places)).mean(0)
    return float(transforms.angle_between(line, posture.nearest_axis(line)))


def _is_at_rest(humanoid: Humanoid, places: Floats) -> bool:
    """Whether a skeleton stands straight and symmetric, with its hips level."""
    up = posture.body_axes(humanoid, places)[:, 1]
    legs = (posture.pair(humanoid, places, LEG[0]) - posture.ankles(humanoid, places)).mean(0)
    return bool(
        posture.asymmetry(humanoid, places) < _LOPSIDED
        and transforms.angle_between([posture.back(humanoid, places), legs], up).max() < _LEAN
        and posture.bend(humanoid, places, LEG) < _KNEE
        and posture.bend(humanoid, places, ARM) < _ELBOW
    )
