"""A humanoid's drawn surface, part by part, and which way each part faces."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from regalia.autorig.props.frames import axes_with, nearest_axis
from regalia.autorig.props.shape import area_vectors, samples_of, triangles_of
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Model
from regalia.model.humanoid import SIDES, Humanoid
from regalia.model.influences import heaviest_joints

#: A spine that leans from one of its mesh's axes by fewer degrees than this was modelled upright.
_UPRIGHT = 20


class Body:
    """`ignored` are the mesh nodes that are no part of it. All results are in character space, in the bind pose."""

    def __init__(self, model: Model, humanoid: Humanoid, ignored: Collection[int]) -> None:
        self.model, self.roles, self.spine, self._ignored = model, humanoid.roles, humanoid.spine, ignored
        self.places = model.rest_world[:, :3, 3]

    @cached_property
    def _surface(self) -> tuple[Floats, Ints]:
        """Its triangles (triangles, 3, 3), and the node that moves each corner most. A rigid mesh moves itself."""
        corners: list[Floats] = [np.zeros((0, 3, 3))]
        owners: list[Ints] = [np.zeros((0, 3), int)]
        for index, node in enumerate(self.model.nodes):
            if node.geometry and index not in self._ignored:
                triangles = triangles_of(self.model, index)
                corners.append(self.model.rest_vertices(index)[triangles])
                moved = heaviest_joints(self.model, index)[triangles]
                owners.append(moved if node.skin else np.full_like(moved, index))
        return np.concatenate(corners), np.concatenate(owners)

    @cached_property
    def areas(self) -> Floats:
        """(nodes,): the area that each node moves most."""
        corners, owners = self._surface
        thirds = transforms.length(area_vectors(corners)).repeat(3) / 3
        return np.asarray(np.bincount(owners.ravel(), thirds, len(self.model.nodes)), float)

    def skin(self, nodes: Collection[int], count: int = 2000) -> Floats:
        """Points (count, 3) on the triangles that mostly follow some nodes; none if they enclose nothing."""
        corners, owners = self._surface
        own = corners[np.isin(owners, list(nodes)).sum(1) >= 2]
        return samples_of(own, count) if len(own) >= 4 else np.zeros((0, 3))

    def at(self, role: str) -> Floats:
        return np.asarray(self.places[self.roles[role]])

    def between(self, role: str) -> Floats:
        """The point between the left and the right joint of a role."""
        return (self.at("left" + role) + self.at("right" + role)) / 2

    @cached_property
    def arms(self) -> set[int]:
        return {node for side in SIDES for node in self.model.subtree(self.roles[side + "UpperArm"])}

    @cached_property
    def head(self) -> int:
        """The head, or with no such role the joint above the shoulders that moves most skin, or -1."""
        if "head" in self.roles:
            return self.roles["head"]
        chest, model = self.spine[-1], self.model
        branches = [model.subtree(child) for child in model.children[chest]]
        above = [n for branch in branches if self.arms.isdisjoint(branch) for n in branch if self.areas[n] > 0]
        up = self.axes(chest)[:, 1]
        above = [n for n in above if (self.places[n] - self.between("UpperArm")) @ up > 0]
        return max(above, key=lambda n: self.areas[n], default=-1)

    @property
    def is_mirrored(self) -> bool:
        """Whether a negative scale has put its left on its right."""
        return bool(np.linalg.det(self._stance[1][self.spine[-1]]) < 0)

    @cached_property
    def _stance(self) -> tuple[Floats, Floats]:
        """Each node's place as the body was modelled, and the 3x3 matrix that has turned it since.

        A file may be saved in any pose, but its skin's inverse binds still hold the one in which it stood straight.
        """
        world = self.model.rest_world
        needed = {self.roles[side + role] for side in SIDES for role in ("UpperArm", "UpperLeg")} | {self.spine[-1]}
        skin = next((node.skin for node in self.model.nodes if node.skin and needed <= {*node.skin.joints}), None)
        if not skin:
            mirror = np.diag([-1.0 if np.linalg.det(world[self.spine[-1]]) < 0 else 1.0, 1, 1])
            return self.places @ mirror, np.broadcast_to(mirror, (len(world), 3, 3))
        joints, places = list(skin.joints), np.zeros((len(world), 3))
        palette = (world[joints] @ skin.inverse_binds)[:, :3, :3]
        turns = np.tile(palette[joints.index(self.spine[-1])], (len(world), 1, 1))
        places[joints], turns[joints] = np.linalg.pinv(skin.inverse_binds)[:, :3, 3], palette
        return places, turns

    def axes(self, node: int) -> Floats:
        """The axes of a joint of the trunk or the head, whatever its own are: +Y is up, and +Z is its front."""
        places, turns = self._stance
        arms, legs = (places[[self.roles[side + role] for side in SIDES]] for role in ("UpperArm", "UpperLeg"))
        up = nearest_axis(transforms.unit(arms.mean(0) - legs.mean(0)), np.eye(3), _UPRIGHT)
        _, up, front = (turns[node] @ axes_with(up, x=arms[0] - arms[1])).T
        return axes_with(up, z=transforms.unit(front))

    def outward(self, side: str) -> Floats:
        """The direction from the spine to one shoulder."""
        return transforms.unit(self.at(side + "UpperArm") - self.between("UpperArm"))
