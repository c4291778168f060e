"""A T-pose for a skeleton that has no skin to show one, from its bones and from how its clips move them.

A joint's rotation is fixed by two directions: that of its bone, and one across it. The second comes from whatever
shows it: the thighs for the hips, the way that an elbow or a knee bends, the knuckles for a hand. Failing that, the
joint is taken not to twist on average.
"""

import itertools
import math

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import posture
from regalia.model.humanoid.roles import ARM, FINGERS, LEG, SIDES, Humanoid
from regalia.model.key_poses import key_poses, world_of
from regalia.model.scene import Model

#: The figure's own axes.
_LEFT, _UP, _FORWARD = np.eye(3)
_KNUCKLES = ("Index", "Middle", "Little")
#: Most tools lay each bone along an axis of its joint, to within this angle. The other axes then mean something too.
_ALONG = math.radians(5)
#: So a direction that is only an average is taken for the nearest axis, and a measured one if it is this near.
_AVERAGED, _MEASURED = math.radians(44), math.radians(12)
#: Not twisting counts for as much as an elbow or a knee that is bent by 6 degrees throughout.
_NO_TWIST = 0.1
#: A foot is flat while its ankle is within about this many leg lengths of its lowest, and its shin this upright.
_LOW, _UPRIGHT = 0.01, math.radians(45)
#: A figure faces along an axis if its hips, chest and head all do so to within this angle.
_SQUARE = math.radians(25)


class Straightening:
    def __init__(self, model: Model, humanoid: Humanoid) -> None:
        self._model, self._humanoid, self._roles = model, humanoid, humanoid.roles
        poses = key_poses(model, 96)
        #: The number of poses from each clip.
        self._each = poses.shape[2]
        self._poses = poses.reshape(len(poses), -1, 10)
        world = world_of(model, self._poses)
        #: (nodes, poses, 3) and (nodes, poses, 4), in the model's space.
        self._places, self._rotations = world[..., :3, 3], transforms.from_matrix(transforms.orientation(world))
        self._leg = posture.leg_length(humanoid, self._places)
        #: For each straightened joint: its rotation (4,) in the T-pose, from its own axes to the figure's.
        self._straight: dict[int, Floats] = {}
        limbs = [[self._roles[side + role] for role in limb[:2]] for side in SIDES for limb in (ARM, LEG)]
        bones = [self._own(upper, self._bone(upper, lower)) for upper, lower in limbs]
        self._is_tidy = all(transforms.angle_between(bone, posture.nearest_axis(bone)) < _ALONG for bone in bones)

    def whole(self) -> Floats:
        """(nodes, 4, 4), node to model. It has yet to be put on the floor."""
        up = self._world_up()
        self._trunk(up)
        for side, outward in zip(SIDES, (_LEFT, -_LEFT), strict=True):
            self._arm(side, outward)
            self._leg_of(side)
            self._foot(side, up)
        mean = self._poses.mean(1)
        mean[:, 3:7] = transforms.unit(transforms.continuous(self._poses[..., 3:7].swapaxes(0, 1)).mean(0))
        roots = self._model.ancestors(self._humanoid.spine[0])
        mean[roots] = self._poses[roots, 0]
        mean[self._hinged_fingers(), 3:7] = transforms.IDENTITY
        return self._turned(world_of(self._model, mean), self._facing(up))

    def feet(self, world: Floats) -> Floats:
        """A standing pose (nodes, 4, 4), with its feet as flat as the clips put them."""
        axes = posture.body_axes(self._humanoid, world[:, :3, 3])
        for side in SIDES:
            shin = self._roles[side + LEG[1]]
            self._straight[shin] = transforms.from_matrix(axes.T @ transforms.orientation(world[shin]))
            self._foot(side, axes[:, 1])
        return self._turned(world, axes)

    def _bone(self, joint: int, end: int) -> Floats:
        return transforms.unit(self._places[end] - self._places[joint])

    def _own(self, joint: int, directions: Floats) -> Floats:
        """The mean of a direction (poses, 3), along a joint's own axes."""
        return transforms.unit(transforms.rotate(transforms.conjugate(self._rotations[joint]), directions).mean(0))

    def _change(self, joint: int) -> Floats:
        """(poses, 4): the rotation of a straightened joint from the T-pose, from the figure's axes to the model's."""
        return transforms.multiply(self._rotations[joint], transforms.conjugate(self._straight[joint]))

    def _fix(self, joint: int, along: Floats, along_to: Floats, over: Floats, over_to: Floats, angle: float) -> None:
        """Turn a joint so that its own direction `along` points `along_to`, and `over` as near `over_to` as it can."""
        over = transforms.unit(over - along * (over @ along), transforms.perpendicular(along))
        own, wanted = (
            np.stack([first, second, np.cross(first, second)], 1)
            for first, second in ((along, self._tidied(over, angle)), (along_to, over_to))
        )
        self._straight[joint] = transforms.from_matrix(transforms.orientation(wanted @ own.T))

    def _tidied(self, direction: Floats, angle: float) -> Floats:
        return posture.snapped(direction, angle) if self._is_tidy else direction

    def _link(self, joint: int, end: int, above: int, to: Floats, over_to: Floats, shown: Floats | None = None) -> None:
        """Point the bone from `joint` to `end`, or -1. `shown` is evidence (poses, 3) of what points `over_to`."""
        carried = self._change(above)
        bone = unbent = transforms.rotate(carried, to)
        along = self._tidied(self._own(joint, unbent), _AVERAGED)
        if end >= 0 and transforms.length(self._places[end] - self._places[joint]).mean() > 1e-3 * self._leg:
            bone = self._bone(joint, end)
            along = self._own(joint, bone)
        over = transforms.rotate(transforms.multiply(transforms.arc(unbent, bone), carried), over_to)
        if shown is not None:
            over = _NO_TWIST * over + shown - bone * transforms.dot(shown, bone)[:, None]
        self._fix(joint, along, to, self._own(joint, over), over_to, _AVERAGED)

    def _trunk(self, up: Floats) -> None:
        humanoid, places = self._humanoid, self._places
        hips, back = humanoid.spine[0], transforms.unit(posture.back(humanoid, places))
        left = self._own(hips, posture.across(humanoid, places, LEG[0]))
        self._fix(hips, self._tidied(left, _MEASURED), _LEFT, self._own(hips, back), _UP, _MEASURED)
        head = [self._roles["head"]] if "head" in self._roles else []
        line = [*humanoid.spine, *humanoid.neck, *head, -1]
        for above, joint, end in zip(line, line[1:], line[2:], strict=False):
            shoulders = posture.across(humanoid, places, ARM[0]) if joint == humanoid.spine[-1] else None
            self._link(joint, end, above, _UP, _LEFT, shoulders)

    def _arm(self, side: str, outward: Floats) -> None:
        upper, lower, hand = (self._roles.get(side + role, -1) for role in ARM)
        forearm = self._bone(lower, hand) if hand >= 0 else None
        self._link(upper, lower, self._humanoid.spine[-1], outward, _FORWARD, forearm)
        self._link(lower, hand, upper, outward, _FORWARD)
        if hand >= 0:
            index, middle, little = (self._roles.get(f"{side}{name}Proximal", -1) for name in _KNUCKLES)
            knuckles = self._bone(little, index) if min(index, little) >= 0 else None
            self._link(hand, middle, lower, outward, _FORWARD, knuckles)

    def _leg_of(self, side: str) -> None:
        thigh, shin, foot = (self._roles.get(side + role, -1) for role in LEG)
        bent = self._bone(shin, foot) if foot >= 0 else None
        self._link(thigh, shin, self._humanoid.spine[0], -_UP, -_FORWARD, bent)
        self._link(shin, foot, thigh, -_UP, -_FORWARD)

    def _foot(self, side: str, up: Floats) -> None:
        shin, foot, toes = (self._roles.get(side + role, -1) for role in (*LEG[1:], "Toes"))
        if foot < 0:
            return
        heights, rising = self._places[foot] @ up, self._bone(foot, shin)
        is_upright = transforms.angle_between(rising, up) < _UPRIGHT
        lowest = heights[is_upright].min(initial=np.inf)
        flatness = np.exp(-np.abs(heights - lowest) / (_LOW * self._leg)) * is_upright
        sole = self._own(foot, flatness[:, None] * up if is_upright.any() else rising)
        ahead = self._bone(foot, toes) if toes >= 0 else transforms.rotate(self._change(shin), _FORWARD)
        self._fix(foot, sole, _UP, self._own(foot, ahead), _FORWARD, 0.0)
        if toes >= 0 and is_upright.any():
            flattest = self._rotations[[foot, toes], flatness.argmax()]
            on_foot = transforms.multiply(transforms.conjugate(flattest[0]), flattest[1])
            self._straight[toes] = transforms.multiply(self._straight[foot], on_foot)

    def _hinged_fingers(self) -> list[int]:
        """The outer joints of fingers that are straight with no rotation, as their first two bones show."""
        found: list[int] = []
        for side, (finger, parts) in itertools.product(SIDES, FINGERS.items()):
            joints = [self._roles.get(side + finger + part, -1) for part in parts]
            if min(joints) >= 0 and transforms.angle_between(*self._poses[joints[1:], 0, :3]) < _ALONG:
                found += joints[1:] * self._is_tidy
        return found

    def _world_up(self) -> Floats:
        """+Y, unless the figure stands on the plane z = 0, as in a file from a tool with Z up."""
        ankle = np.median(posture.ankles(self._humanoid, self._places)[..., 2].min(0))
        back = transforms.unit(posture.back(self._humanoid, self._places)).mean(0)
        return _FORWARD if back[2] > math.cos(_SQUARE) and 0 < ankle < self._leg / 4 else _UP

    def _facing(self, up: Floats) -> Floats:
        """(3, 3): the figure's left, up and forward. Its left is +X, unless the clips start square to another axis."""
        parts = [self._humanoid.spine[0], self._humanoid.spine[-1], self._roles.get("head", self._humanoid.spine[-1])]
        lefts = np.array([transforms.rotate(self._change(part)[:: self._each], _LEFT).mean(0) for part in parts])
        left = posture.nearest_axis(lefts.mean(0))
        if left @ up or transforms.angle_between(lefts, left).max() > _SQUARE:
            left = _LEFT
        return np.stack([left, up, np.cross(left, up)], 1)

    def _turned(self, world: Floats, axes: Floats) -> Floats:
        """A pose with each straightened joint turned about its own place, and all that it holds with it."""
        world, loose = world.copy(), self._humanoid.loose
        for joint, straight in self._straight.items():  # Each was found after those that hold it.
            held = self._model.subtree(joint)
            for node in loose:
                held += self._model.subtree(node) if loose[node] in held and node not in held else []
            rotation = axes @ transforms.to_matrix(straight) @ transforms.orientation(world[joint]).T
            pivot, turn = world[joint, :3, 3], np.eye(4)
            turn[:3, :3], turn[:3, 3] = rotation, pivot - rotation @ pivot
            world[held] = turn @ world[held]
        return world
