"""From frames to tracks."""

from collections.abc import Collection

import numpy as np

from regalia.assembly.retargeting.frames import Frames, Rows
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Track

#: A joint needs a track if it turns by more radians than this, or moves by more leg lengths.
_UNCHANGED = 1e-4


class Keying:
    def __init__(self, rows: Rows) -> None:
        self._rows, reference = rows, rows.reference
        parents = reference.model.parents[rows.nodes]
        self._parents = rows.of(parents.tolist())
        world = np.concatenate([reference.world, [np.eye(4)]])[parents]
        left, scales, right = np.linalg.svd(world[:, :3, :3])
        axes = left @ right  # Unlike `orientation`, this keeps a mirror, which reverses a rotation.
        self._axes = axes * np.linalg.det(axes)[:, None, None]
        self._to_parent = np.linalg.pinv(world[:, :3, :3]).swapaxes(1, 2)
        #: (rows,): the length in the character's space of one of each parent's units.
        self._units = scales.max(1)

    def local(self, frames: Frames) -> tuple[Floats, Floats]:
        """Translations (rows, frames, 3) and rotations (rows, frames, 4), in each node's parent."""
        unchanged = np.broadcast_to(transforms.IDENTITY, frames.changes[:1].shape)
        undone = transforms.conjugate(np.concatenate([frames.changes, unchanged])[self._parents])
        offsets = frames.places - np.concatenate([frames.places, 0 * frames.places[:1]])[self._parents]
        relative = transforms.multiply(undone, frames.changes)
        relative[..., :3] = relative[..., :3] @ self._axes
        rotations = transforms.multiply(relative, self._rows.reference.pose[self._rows.nodes, None, 3:7])
        return transforms.rotate(undone, offsets) @ self._to_parent, rotations

    def tracks(
        self, frames: Frames, before: Frames | None, always: Collection[tuple[int, str]], interpolation: str
    ) -> list[Track]:
        """Those that `always` names, and those that differ from the frames `before`, or else from the saved pose."""
        reference, nodes = self._rows.reference, self._rows.nodes
        translations, rotations = self.local(frames)
        saved = reference.model.rest[nodes, None]
        old_translations, old_rotations = self.local(before) if before else (saved[..., :3], saved[..., 3:7])
        moved = transforms.length(translations - old_translations).max(1) * self._units / reference.leg
        turned = transforms.rotation_angle(rotations, old_rotations).max(1)
        rotations = transforms.continuous(rotations.swapaxes(0, 1)).swapaxes(0, 1)
        times = frames.times.astype(np.float32)
        return [
            Track(node, path, times, np.ascontiguousarray(values[row], np.float32), interpolation)
            for path, values, differences in (("translation", translations, moved), ("rotation", rotations, turned))
            for row, node in enumerate(nodes)
            if differences[row] > _UNCHANGED or (node, path) in always
        ]


def held_pose(saved: Floats, pose: Floats, nodes: Collection[int], time: float) -> list[Track]:
    """Tracks of one key that take some nodes from their saved pose (nodes, 10) to another, where it differs."""
    nodes, times = sorted(nodes), np.array([time], np.float32)
    moved = transforms.length(saved[nodes, :3] - pose[nodes, :3]) > _UNCHANGED * transforms.length(saved[nodes, :3])
    turned = transforms.rotation_angle(saved[nodes, 3:7], pose[nodes, 3:7]) > _UNCHANGED
    return [
        Track(node, path, times, pose[None, node, columns].astype(np.float32))
        for path, columns, differs in (("translation", slice(0, 3), moved), ("rotation", slice(3, 7), turned))
        for node in np.array(nodes, int)[differs].tolist()
    ]
