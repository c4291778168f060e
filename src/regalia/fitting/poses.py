"""Poses to judge a fit in: those of a model's clips, with no simulation."""

from collections.abc import Sequence

import numpy as np

from regalia.kernels.clips import pack_clips
from regalia.kernels.sampling import sample_poses
from regalia.maths import transforms
from regalia.maths.arrays import ROTATION, SCALE, TRANSLATION, Floats, Ints
from regalia.model import Clip, Model

#: Clips are looked through at this many frames a second, and at no more than so many frames each.
_RATE, _MOST_FRAMES = 15, 120
#: A model with no clips is judged with each joint rotated by up to so many degrees about each axis.
_BEND = 25.0


def frame_times(clip: Clip) -> Floats:
    """Evenly spaced times from a clip's first key to its last."""
    return np.linspace(clip.start, clip.end, int(min((clip.end - clip.start) * _RATE + 2, _MOST_FRAMES)))


def clip_poses(model: Model, clips: Sequence[Clip], times: Sequence[Floats]) -> list[Floats]:
    """The poses (times, rows, 16) of each clip at its own times: a row for each node, then rows of morph weights."""
    packed = pack_clips(model, clips)
    return [sample_poses(packed, number, own) for number, own in enumerate(times)]


def to_world(model: Model, poses: Floats) -> Floats:
    """Node-to-model matrices (poses, nodes, 4, 4), from poses (poses, rows, 10 or more)."""
    rows = poses[:, : len(model.nodes)].swapaxes(0, 1)
    local = transforms.compose(rows[..., TRANSLATION:ROTATION], rows[..., ROTATION:SCALE], rows[..., SCALE : SCALE + 3])
    return transforms.accumulate(model.parents, local).swapaxes(0, 1)


def most_varied(model: Model, poses: Floats, importance: Floats, count: int) -> Ints:
    """Up to `count` of some poses, chosen so that each joint is seen near every way in which it bends.

    `importance` has a weight for each node. This is farthest-point sampling from the bind pose, with a distance for
    each joint, so that a pose is chosen for a wrist's sake even if the rest of it is ordinary.
    """
    nodes = np.flatnonzero(importance)
    rows, weights = poses[:, nodes, : SCALE + 3].astype(float), importance[nodes]
    lengths = transforms.length(model.rest[nodes, TRANSLATION:ROTATION]).clip(1e-9)

    def squared_distances(other: Floats) -> Floats:
        turned = 1 - transforms.dot(rows[..., ROTATION:SCALE], other[:, ROTATION:SCALE]) ** 2
        shifted = transforms.length(rows[..., TRANSLATION:ROTATION] - other[:, TRANSLATION:ROTATION]) / lengths
        grown = transforms.length(rows[..., SCALE:] - other[:, SCALE:])
        return np.asarray(turned + 0.1 * np.minimum(shifted + grown, 1) ** 2)

    nearest, chosen = squared_distances(model.rest[nodes]), list[int]()
    while len(chosen) < count and (scores := nearest**2 @ weights).max(initial=0) > 1e-10 * weights.sum():
        chosen.append(int(scores.argmax()))
        nearest = np.minimum(nearest, squared_distances(rows[chosen[-1]]))
    return np.array(chosen, int)


def trial_poses(model: Model, importance: Floats, count: int) -> Floats:
    """Matrices (poses, nodes, 4, 4): the bind pose, then the most varied of the clips or, with none, made-up ones."""
    if model.clips:
        sampled = clip_poses(model, model.clips, [frame_times(clip) for clip in model.clips])
        poses = np.concatenate([each[:, : len(model.nodes), : SCALE + 3] for each in sampled])
        poses = poses[most_varied(model, poses, importance, count)]
    else:
        poses, joints = np.tile(model.rest, (count // 3, 1, 1)), sorted(model.joints)
        bends = transforms.from_euler(np.random.default_rng(0).uniform(-_BEND, _BEND, (len(poses), len(joints), 3)))
        poses[:, joints, ROTATION:SCALE] = transforms.multiply(poses[:, joints, ROTATION:SCALE], bends)
    return to_world(model, np.concatenate([model.rest[None], poses]))
