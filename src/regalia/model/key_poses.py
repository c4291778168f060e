"""Some poses that a model's clips pass through, straight from their keys. They are evidence, and not playback."""

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.scene import Model

#: No more clips than this are looked at, spread over the list.
_MOST_CLIPS = 12


def key_poses(model: Model, count: int) -> Floats:
    """(nodes, clips, poses, 10): about `count` poses in all, from each clip's start to its end.

    A model with no clips has one: that of its nodes.
    """
    clips = model.clips[:: len(model.clips) // (_MOST_CLIPS + 1) + 1]
    if not clips:
        return model.rest[:, None, None]
    each = max(count // len(clips), 1)
    poses = np.tile(model.rest[:, None, None], (1, len(clips), each, 1))
    columns = {"translation": slice(0, 3), "rotation": slice(3, 7)}
    for number, clip in enumerate(clips):
        times = np.linspace(clip.start, clip.end, each)
        for track in clip.tracks:
            if track.path in columns:
                keys = np.searchsorted(track.times[1:], times, side="right")
                poses[track.node, number, :, columns[track.path]] = track.keys[keys]
    poses[..., 3:7] = transforms.unit(poses[..., 3:7], transforms.IDENTITY)
    return poses


def world_of(model: Model, poses: Floats) -> Floats:
    """(nodes, ..., 4, 4), node to model, for poses (nodes, ..., 10)."""
    return transforms.accumulate(model.parents, transforms.compose(*np.split(poses, [3, 7], axis=-1)))


def pose_of(model: Model, world: Floats) -> Floats:
    """(nodes, 10): the pose that puts nodes at these matrices. One that needs no change keeps its own values."""
    parents = np.concatenate([world, [np.eye(4)]])[model.parents]
    expected = parents @ transforms.compose(*np.split(model.rest, [3, 7], axis=1))
    # Columns are compared by their own sizes, since a rig may be scaled by a hundred on the way down.
    sizes = np.abs(world).max(1, keepdims=True)
    moved = np.flatnonzero((np.abs(expected - world) > 1e-4 * sizes).any((1, 2)))
    local = np.linalg.pinv(parents[moved]) @ world[moved]
    signs = np.copysign(1, model.rest[moved, 7:])
    pose = model.rest.copy()
    pose[moved, :3] = local[:, :3, 3]
    pose[moved, 3:7] = transforms.from_matrix(transforms.orientation(local[:, :3, :3] * signs[:, None]))
    pose[moved, 7:] = transforms.length(local[:, :3, :3].swapaxes(1, 2)) * signs
    return pose
