"""Whether a clip loops, and how its end leads into its start."""

from dataclasses import dataclass, field

import numpy as np

from regalia.geometry.sampling import PackedClips, sample_poses
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model import Clip, Model

#: Poses this close are the same: radians, or shares of the skeleton's size.
_SAME = 2e-3


@dataclass(frozen=True, eq=False)
class Loop:
    """How a clip repeats if it is played as a loop."""

    #: Its span; a frame more if it stops one frame short of its first pose. 0 for a single pose.
    period: float = 0.0
    #: Whether its end does lead into its start, root travel aside.
    seamless: bool = False
    #: Where the hips start, and how far a period moves and turns them.
    home: Floats = field(default_factory=lambda: np.zeros(3))
    stride: Floats = field(default_factory=lambda: np.zeros(3))
    veer: Floats = field(default_factory=lambda: np.array(transforms.IDENTITY))


def frame_time(clip: Clip) -> float:
    """The usual time between two keys of the clip's densest track."""
    times = max((track.times for track in clip.tracks), key=len).astype(float)
    return float(times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else 0.0


def find_loop(model: Model, packed: PackedClips, number: int, trunk: list[int]) -> Loop:
    """Compare the poses about a clip's two ends.

    It is closed if its last pose is its first. It stops a frame short if the first pose is where the last two
    are heading, and the last is where the first two came from.
    """
    clip = model.clips[number]
    span, frame = clip.end - clip.start, frame_time(clip) if clip.tracks else 0.0
    if span <= 0 or frame <= 0:
        return Loop()
    frame = min(frame, span)
    times = np.array([clip.start, clip.start + frame, clip.end - frame, clip.end])
    poses = sample_poses(packed, number, times).astype(float)
    hips = np.tile(np.eye(4), (4, 1, 1))
    for node in trunk:
        hips = hips @ transforms.compose(*np.split(poses[:, node, :10], [3, 7], axis=1))
    places, headings = hips[:, :3, 3], transforms.from_matrix(transforms.orientation(hips))
    size = max(float(np.ptp(model.rest_world[:, :3, 3], axis=0).max()), 1e-6)
    veer = transforms.unit(transforms.multiply(headings[3], transforms.conjugate(headings[0])) * [0, 1, 0, 1], transforms.IDENTITY)
    stride = places[3] - places[0]

    def features(unturned: Floats) -> Floats:
        return _features(model, poses, trunk, size, unturned, places[:, 1])

    straightened = headings.copy()
    straightened[2:] = transforms.multiply(transforms.conjugate(veer), headings[2:])
    first, second, before_last, last = features(straightened)
    step = max(_distance(first, second), _distance(before_last, last))
    if _distance(first, last) <= max(0.2 * step if span > 1.5 * frame else 0, _SAME):
        return Loop(span, True, places[0], stride, veer)
    first, second, before_last, last = features(headings)
    gap = _distance(first, last)
    # The way across the gap must agree with the motion on both sides of it, taken together.
    heading_on = _distance(first - last, (second - first + last - before_last) / 2) < 0.75 * max(gap, step)
    if span > 2.5 * frame and gap <= 1.6 * step and heading_on:
        travels = transforms.length(stride) > 2 * transforms.length(places[[1, 3]] - places[[0, 2]]).max()
        return Loop(span + frame, True, places[0], stride * (span + frame) / span if travels else np.zeros(3))
    return Loop(span, False, places[0], stride)


def _features(model: Model, poses: Array, trunk: list[int], size: float, headings: Floats, heights: Floats) -> Floats:
    """A row of numbers for each pose, which leaves out where the character is."""
    below = (model.subtree(trunk[-1])[1:] if trunk else None) or [n for n in range(len(model.nodes)) if n not in trunk]
    nodes = poses[:, below]
    turns = np.concatenate([nodes[..., 3:7], headings[:, None]], 1)
    turns = 2 * turns * np.where(np.sum(turns * turns[:1], -1, keepdims=True) < 0, -1, 1)
    units = np.cbrt(np.abs(np.linalg.det(model.rest_world[model.parents[below].clip(0)])))
    scales = nodes[..., 7:10] / np.maximum(np.abs(model.rest[below, 7:]), 1e-6)
    parts = [turns, nodes[..., :3] * units[:, None] / size, scales, poses[:, len(model.nodes) :], heights / size]
    return np.concatenate([part.reshape(4, -1) for part in parts], 1)


def _distance(a: Floats, b: Floats) -> float:
    return float(np.linalg.norm(a - b))
