"""A clip as the change and the place of each joint in each frame."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model.humanoid import SIDES
from regalia.model.humanoid.reference_pose import Reference


def holders(reference: Reference, node: int) -> list[int]:
    """What a joint hangs from in the body, nearest first. Unless it is loose, those are its ancestors."""
    loose, nodes, found = reference.humanoid.loose, reference.model.nodes, [node]
    hips = reference.humanoid.spine[0]
    while (node := nodes[node].parent if node == hips else loose.get(node, nodes[node].parent)) not in (-1, *found):
        found.append(node)
    return found[1:]


class Rows:
    """Some joints of a rig with all that they hang from, numbered so that they can be the rows of an array."""

    def __init__(self, reference: Reference, joints: Iterable[int]) -> None:
        self.reference = reference
        nodes, pending = set[int](), set(joints)
        while pending:
            nodes |= pending
            above = {reference.model.nodes[node].parent for node in pending}
            pending = (above | {reference.humanoid.loose.get(node, -1) for node in pending}) - nodes - {-1}
        self.nodes = sorted(nodes)
        self._rows = {node: row for row, node in enumerate(self.nodes)}
        #: (rows, rows): whether the first hangs from the second in the body, or is the second.
        self.hangs_from = np.eye(len(self.nodes), dtype=bool)
        for row, node in enumerate(self.nodes):
            self.hangs_from[row, self.of(holders(reference, node))] = True

    def __getitem__(self, node: int) -> int:
        return self._rows[node]

    def of(self, nodes: Iterable[int]) -> list[int]:
        """-1, which stands above the roots, stays as it is."""
        return [self._rows[node] if node >= 0 else -1 for node in nodes]

    def pair(self, role: str) -> list[int]:
        """The rows of the left and the right joint of a role such as `UpperLeg`."""
        return self.of(self.reference.humanoid.roles[side + role] for side in SIDES)

    def held(self, node: int, without: Collection[int] = ()) -> Ints:
        """The rows of a joint and all that it holds, less the joints `without` below it, and all that those hold."""
        is_held = self.hangs_from[:, self[node]]
        stops = [row for row in self.of(without) if is_held[row] and row != self[node]]
        return np.flatnonzero(is_held & ~self.hangs_from[:, stops].any(1))


@dataclass(frozen=True, eq=False)
class Frames:
    """Each step of retargeting changes the arrays in place."""

    rows: Rows
    #: (frames,), in seconds.
    times: Floats
    #: (rows, frames, 4): rotations from the reference pose, in the character's space.
    changes: Floats
    #: (rows, frames, 3), in the character's space.
    places: Floats

    @classmethod
    def of_matrices(cls, rows: Rows, times: Floats, world: Floats) -> "Frames":
        """`world` (rows, frames, 4, 4) is node to character."""
        rotations = transforms.from_matrix(transforms.orientation(world))
        undone = transforms.conjugate(rows.reference.rotations[rows.nodes, None])
        return cls(rows, times, transforms.multiply(rotations, undone), world[..., :3, 3].copy())

    def copy(self) -> "Frames":
        return Frames(self.rows, self.times, self.changes.copy(), self.places.copy())

    def change(self, node: int) -> Floats:
        return np.asarray(self.changes[self.rows[node]])

    def place(self, node: int) -> Floats:
        return np.asarray(self.places[self.rows[node]])

    def middle(self, role: str) -> Floats:
        """(frames, 3): the place between the left and the right joint of a role such as `UpperLeg`."""
        return np.asarray(self.places[self.rows.pair(role)].mean(0))

    def carried(self, nodes: Collection[int], points: Floats) -> Floats:
        """(points, frames, 3): where points of the reference pose go, each carried by its node."""
        rows, offsets = self.rows.of(nodes), points - self.rows.reference.places[list(nodes)]
        return self.places[rows] + transforms.rotate(self.changes[rows], offsets[:, None])

    def turn(self, held: Ints, about: int, rotation: Floats) -> None:
        """Rotate some rows as one about the place of a joint."""
        pivot = self.place(about).copy()
        self.places[held] = pivot + transforms.rotate(rotation, self.places[held] - pivot)
        self.changes[held] = transforms.multiply(rotation, self.changes[held])

    def put(self, held: Ints, node: int, change: Floats, place: Floats) -> None:
        """Move some rows as one, so that a joint among them gets a change and a place."""
        shift = place - self.place(node)
        self.turn(held, node, transforms.multiply(change, transforms.conjugate(self.change(node))))
        self.places[held] += shift
