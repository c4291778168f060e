"""How far a change to a clip moves vertices: a quick bound to search with, and the exact figure."""

import itertools
from collections.abc import Iterator

import numpy as np

from regalia.fitting.poses import clip_poses, to_world
from regalia.maths import transforms
from regalia.maths.arrays import ROTATION, SCALE, TRANSLATION, Array, Floats
from regalia.model import Clip, Model, Segment, Track
from regalia.optimizing.pruning import holders, markers
from regalia.simd.jit import inline, kernel
from regalia.simd.lanes import Vec, dot, load_vec, vec

#: What a game may put on a socket is taken to reach this fraction of the model's size along each axis, and a
#: marker this one.
_HELD, _MARKED = 0.125, 0.02
#: Clips are compared at their keys and halfway between them, but no more often than this in a second.
_MOST_RATE = 240
#: So many poses are held at once.
_CHUNK = 256
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


def influences(segment: Segment, is_skinned: bool) -> tuple[Array, Array]:
    """Its joints and weights. A rigid one has all of its weight on entry 0."""
    if is_skinned and segment.joints is not None and segment.weights is not None:
        return segment.joints, segment.weights
    return np.zeros((len(segment.positions), 1), np.uint16), np.ones((len(segment.positions), 1), np.float32)


def bound_to(model: Model, mesh: int) -> tuple[list[int], Floats]:
    """The nodes that move a mesh, and the matrix from its space to that of each."""
    skin = model.nodes[mesh].skin
    return (list(skin.joints), skin.inverse_binds) if skin else ([mesh], np.eye(4)[None])


def _world_poses(model: Model, clip: Clip, other: Clip) -> Iterator[tuple[Floats, Floats]]:
    """Matrices (poses, nodes, 4, 4) of two versions of a clip, at the times that the first needs, some at a time."""
    keys = np.unique(np.concatenate([np.zeros(1), *(track.times for track in clip.tracks)]))
    times = np.sort(np.concatenate([keys, (keys[1:] + keys[:-1]) / 2]))
    if len(times) > (most := int((keys[-1] - keys[0]) * _MOST_RATE) + 3):
        times = np.linspace(keys[0], keys[-1], most)
    for first in range(0, len(times), _CHUNK):
        before, after = clip_poses(model, [clip, other], [times[first : first + _CHUNK]] * 2)
        yield to_world(model, before), to_world(model, after)


class Reach:
    """What each node moves, as a box in its own space. A blended vertex strays no further than some box does."""

    def __init__(self, model: Model, size: float) -> None:
        self._model, self._size = model, size
        boxes = np.stack([np.full((len(model.nodes), 3), np.inf), np.full((len(model.nodes), 3), -np.inf)])
        for mesh, node in enumerate(model.nodes):
            for segment in (s for level in node.geometry.levels for s in level.segments) if node.geometry else ():
                self._enclose(boxes, mesh, segment)
        for held, fraction in ((list(holders(model)), _HELD), (list(markers(model)), _MARKED)):
            lengths = fraction * size / stretch_of(model.rest_world[held]).clip(1e-9)[:, None]
            boxes[0, held], boxes[1, held] = np.minimum(boxes[0, held], -lengths), np.maximum(boxes[1, held], lengths)
        self._nodes = np.flatnonzero(np.isfinite(boxes[0, :, 0]))
        corners = np.where(_CORNERS.T, *boxes[::-1, self._nodes, :, None])
        #: (nodes that move something, 4, 8), homogeneous.
        self._corners = np.concatenate([corners, np.ones((len(corners), 1, 8))], 1)
        self._levers = self._find_levers()

    def _enclose(self, boxes: Floats, mesh: int, segment: Segment) -> None:
        nodes, binds = bound_to(self._model, mesh)
        joints, weights = influences(segment, self._model.nodes[mesh].skin is not None)
        morphed = np.zeros(len(joints)) + sum(
            transforms.length(t["POSITION"]) for t in segment.targets if "POSITION" in t
        )
        vertices, joints = np.nonzero(weights)[0], joints[weights > 0]
        points = transforms.transform_points(binds[joints], segment.positions[vertices])
        margins = (morphed[vertices] * stretch_of(binds)[joints])[:, None]
        np.minimum.at(boxes[0], np.array(nodes)[joints], points - margins)
        np.maximum.at(boxes[1], np.array(nodes)[joints], points + margins)

    def _find_levers(self) -> dict[str, Floats]:
        """From the largest translation and scale that each node has in any clip."""
        model = self._model
        offsets = transforms.length(model.rest[:, TRANSLATION:ROTATION])
        scales = np.abs(model.rest[:, SCALE:]).max(1, initial=0)
        for track in (track for clip in model.clips for track in clip.tracks):
            if track.path == "translation":
                offsets[track.node] = max(offsets[track.node], transforms.length(track.keys).max())
            elif track.path == "scale":
                scales[track.node] = max(scales[track.node], np.abs(track.keys).max())
        radii, above = np.zeros(len(scales) + 1), np.ones(len(scales))
        radii[self._nodes] = transforms.length(self._corners[:, :3].swapaxes(1, 2)).max(1)
        for node, parent in reversed(list(enumerate(model.parents.tolist()))):
            radii[parent] = max(radii[parent], offsets[node] + scales[node] * radii[node])
        for node, parent in enumerate(model.parents.tolist()):
            above[node] = above[parent] * scales[parent] if parent >= 0 else 1
        # Two unit quaternions that are d apart differ by an angle of about 2d.
        return {"translation": above, "rotation": 2 * above * scales * radii[:-1], "scale": above * radii[:-1]}

    def lever(self, track: Track) -> float:
        """The most metres that a vertex moves when a track's value moves by 1. A morph may move it across the model."""
        if track.path == "weights":
            return float(self._size * np.sqrt(track.values.shape[-1]))
        return float(self._levers[track.path][track.node])

    def bounds(self, clip: Clip, other: Clip) -> Floats:
        """For each node, the most that a vertex at or below it differs in two versions of a clip, with any morph."""
        squares = np.zeros(len(self._model.nodes) + 1)
        for before, after in _world_poses(self._model, clip, other):
            gaps = (after - before)[:, self._nodes, :3] @ self._corners
            squares[self._nodes] = np.maximum(squares[self._nodes], (gaps**2).sum(2).max((0, 2)))
        for node, parent in reversed(list(enumerate(self._model.parents.tolist()))):
            squares[parent] = max(squares[parent], squares[node])
        return np.sqrt(squares[:-1])


def stretch_of(matrices: Floats) -> Floats:
    """The most by which each of some matrices (n, 4, 4) lengthens a vector."""
    return np.asarray(np.linalg.svd(matrices[:, :3, :3], compute_uv=False)[:, 0])


def largest_error(model: Model, other: Model) -> float:
    """The farthest that a vertex of the finest level is from itself in another version, at rest or in any clip.

    The two have the same nodes, skins, clips and vertices, in the same order. Morphs are off.
    """
    meshes = []
    for mesh, (node, changed) in enumerate(zip(model.nodes, other.nodes, strict=True)):
        for versions in zip(*(each.geometry.segments for each in (node, changed) if each.geometry), strict=True):
            before, after = (_for_kernel(each, node.skin is not None) for each in versions)
            meshes.append((bound_to(model, mesh), before, after))
    still, error = Clip("", ()), 0.0
    for clips in zip((still, *model.clips), (still, *other.clips), strict=True):
        for worlds in _world_poses(model, *clips):
            for (nodes, binds), before, after in meshes:
                palettes = np.stack([world[:, nodes] @ binds for world in worlds])[..., :3, :]
                palettes[..., 3] -= palettes[:1, :, :1, :, 3]  # float32 is precise only near the origin.
                first, second = np.ascontiguousarray(palettes, np.float32)
                error = max(error, _largest_gap(first, *before, second, *after))
    return error


def _for_kernel(segment: Segment, is_skinned: bool) -> tuple[Array, Array, Array]:
    points, joints, weights = (
        np.array(each, order="C") for each in (segment.positions, *influences(segment, is_skinned))
    )
    return points.astype(np.float32), joints.astype(np.uint16), weights.astype(np.float32)


@kernel
def _largest_gap(
    palettes: Array,
    points: Array,
    joints: Array,
    weights: Array,
    other_palettes: Array,
    other_points: Array,
    other_joints: Array,
    other_weights: Array,
) -> float:
    largest = np.float32(0)
    for pose in range(len(palettes)):
        for vertex in range(len(points)):
            before = _skinned(palettes[pose], load_vec(points[vertex]), joints[vertex], weights[vertex])
            after = _skinned(
                other_palettes[pose], load_vec(other_points[vertex]), other_joints[vertex], other_weights[vertex]
            )
            largest = max(largest, dot(after - before, after - before))
    return float(np.sqrt(largest))


@inline
def _skinned(palette: Array, point: Vec, joints: Array, weights: Array) -> Vec:
    result = point * 0.0
    for slot in range(len(weights)):
        if weights[slot] == 0:
            break
        matrix = palette[joints[slot]]
        turned = vec(dot(load_vec(matrix[0]), point), dot(load_vec(matrix[1]), point), dot(load_vec(matrix[2]), point))
        result += (turned + vec(matrix[0, 3], matrix[1, 3], matrix[2, 3])) * weights[slot]
    return result
