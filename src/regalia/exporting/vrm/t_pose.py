"""VRM's rest pose: a T that stands on the origin and faces +Z. Every VRM animation is relative to it."""

import dataclasses
import itertools
import math
from collections.abc import Mapping

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Clip, Model, Node, Track, edit
from regalia.model.humanoid import ARM, FINGERS, LEG, SIDES, Humanoid
from regalia.model.humanoid.reference_pose import find_reference
from regalia.model.key_poses import pose_of

#: A bone within this angle of where it should point is left as it was modelled.
_STRAIGHT = math.radians(2)
#: The same for the palm, whose knuckles are seldom quite level.
_LEVEL = math.radians(15)
_COLUMNS = {"translation": slice(0, 3), "rotation": slice(3, 7), "scale": slice(7, 10)}


def in_t_pose(model: Model, humanoid: Humanoid) -> Model:
    """The model with that pose in its nodes. Its skins are bound as before, and its clips play as before."""
    reference = find_reference(model, humanoid)
    space = np.eye(4)
    space[:3, :3] = reference.axes.T
    space[:3, 3] = -reference.axes.T @ reference.spot
    # Hips are seldom right above the origin, and a figure that stands about there need not move.
    space[:3, 3] *= np.abs(space[:3, 3]) > np.multiply((0.2, 1e-3, 0.2), reference.leg)
    figure = _Figure(model, humanoid, space @ reference.world)
    figure.straighten_legs()
    for side, outward in zip(SIDES, (1, -1), strict=True):
        figure.straighten_arm(side, np.array([outward, 0.0, 0.0]))
    model = _reposed(model, pose_of(model, np.linalg.inv(space) @ figure.world))
    return model if np.allclose(space, np.eye(4)) else edit.under(model, Node("VRM").placed(space))


class _Figure:
    def __init__(self, model: Model, humanoid: Humanoid, world: Floats) -> None:
        self._model, self._roles, self._loose, self.world = model, humanoid.roles, humanoid.loose, world

    def _place(self, role: str) -> Floats:
        return self.world[self._roles[role], :3, 3].copy()

    def _below(self, node: int) -> list[int]:
        """All that moves with a joint, what hangs elsewhere in the tree included."""
        nodes = set(self._model.subtree(node))
        while more := [loose for loose, holder in self._loose.items() if holder in nodes and loose not in nodes]:
            nodes.update(*map(self._model.subtree, more))
        return sorted(nodes)

    def _turn(self, role: str, rotation: Floats) -> None:
        pivot, nodes = self._place(role), self._below(self._roles[role])
        matrix = transforms.compose(pivot - transforms.rotate(rotation, pivot), rotation)
        self.world[nodes] = matrix @ self.world[nodes]

    def _aim(self, role: str, toward: str, direction: Floats) -> Floats:
        """Turn a joint until another lies in some direction from it. Returns the rotation."""
        bone = transforms.unit(self._place(toward) - self._place(role), direction)
        if transforms.angle_between(bone, direction) < _STRAIGHT:
            return np.array(transforms.IDENTITY)
        self._turn(role, rotation := transforms.arc(bone, direction))
        return rotation

    def straighten_legs(self) -> None:
        """Legs that stand apart are brought under the hips, with the soles level and as high as they were."""
        drops = []
        for side in SIDES:
            thigh, foot = side + LEG[0], side + LEG[2]
            ankle = self._place(foot)
            upright = transforms.unit((ankle - self._place(thigh)) * (0, 1, 1), (0, -1, 0))
            self._turn(foot, transforms.conjugate(self._aim(thigh, foot, upright)))
            drops.append(ankle[1] - self._place(foot)[1])
        self.world[self._below(self._roles["hips"]), 1, 3] += max(drops)

    def straighten_arm(self, side: str, outward: Floats) -> None:
        """The arm and the fingers are level along X, the palm is down, and the thumb points half forward."""
        fingers = {name: [side + name + part for part in parts] for name, parts in FINGERS.items()}
        knuckles = [line[0] for name, line in fingers.items() if name != "Thumb" and line[0] in self._roles]
        self._aim_along([*(side + role for role in ARM), f"{side}MiddleProximal"], outward)
        if len(knuckles) > 1:
            across = transforms.unit((self._place(knuckles[0]) - self._place(knuckles[-1])) * (0, 1, 1), (0, 0, 1))
            if abs(roll := math.atan2(across[1], across[2])) > _LEVEL:
                self._turn(side + ARM[1], transforms.about((1, 0, 0), math.degrees(roll)))
        for name, line in fingers.items():
            self._aim_along(line, transforms.unit(np.add(outward, (0, 0, name == "Thumb"))))

    def _aim_along(self, line: list[str], direction: Floats) -> None:
        for role, toward in itertools.pairwise(line):
            if role in self._roles and toward in self._roles:
                self._aim(role, toward, direction)


def _reposed(model: Model, pose: Floats) -> Model:
    """A clip leaves what it does not key at rest, so it gains a key wherever the rest changes."""
    is_changed = ~np.isclose(pose, model.rest, rtol=1e-6, atol=1e-9)
    changes = [
        (node, path)
        for path, columns in _COLUMNS.items()
        for node in np.flatnonzero(is_changed[:, columns].any(1)).tolist()
    ]
    nodes = list(model.nodes)
    for node, path in changes:
        value: Mapping[str, tuple[float, ...]] = {path: tuple(pose[node, _COLUMNS[path]].tolist())}
        nodes[node] = dataclasses.replace(nodes[node], **value)  # type: ignore[arg-type]

    def held(clip: Clip) -> Clip:
        keyed, start = {(track.node, track.path) for track in clip.tracks}, np.array([clip.start], np.float32)
        added = (
            Track(node, path, start, model.rest[[node], _COLUMNS[path]].astype(np.float32))
            for node, path in changes
            if (node, path) not in keyed
        )
        return dataclasses.replace(clip, tracks=(*clip.tracks, *added))

    return dataclasses.replace(model, nodes=tuple(nodes), clips=tuple(map(held, model.clips)))
