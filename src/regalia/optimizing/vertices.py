"""Vertices in fewer bytes: four weights, and values on grids that a writer can store as small integers."""

import dataclasses
import itertools

import numpy as np

from regalia.fitting.poses import trial_poses
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats, Ints
from regalia.model import Geometry, Model, Segment, edit
from regalia.model.packing import on_binary_grid, on_integer_grid
from regalia.optimizing.error import bound_to, stretch_of

#: The weights that a vertex keeps, and how many of its heaviest they are chosen among.
INFLUENCES, _CANDIDATES = 4, 7
#: The weights that are left to a vertex are fitted to its path in so many poses, for so many vertices at once.
_POSES, _CHUNK = 48, 2048
#: The step of normals and tangents that are to be compressed, which is about a tenth of a degree.
_DIRECTION_STEP = 2.0**-9
#: The step of texture coordinates that are to be compressed and lie outside 0 to 1.
_UV_STEP = 2.0**-16


def with_packed_vertices(model: Model, step: float | None) -> Model:
    """`step` is the metres to round positions to, for compression; with None, they and the normals stay as they are."""
    has_more = any(
        segment.weights is not None and segment.weights.shape[1] > INFLUENCES
        for node in model.nodes
        for level in (node.geometry.levels if node.geometry and node.skin else ())
        for segment in level.segments
    )
    poses = trial_poses(model, np.ones(len(model.nodes)), _POSES) if has_more else model.rest_world[None]
    stretches: dict[object, float] = {}
    for mesh, node in enumerate(model.nodes):
        if node.geometry:
            stretches[node.geometry] = max(stretches.get(node.geometry, 1e-9), stretch_of(model.palette(mesh)).max())
    nodes, made = list(model.nodes), dict[object, Geometry | None]()
    for mesh, node in enumerate(nodes):
        if node.geometry and (node.geometry, node.skin) not in made:
            joints, binds = bound_to(model, mesh)
            palettes, own = poses[:, joints] @ binds if node.skin else None, step and step / stretches[node.geometry]
            made[node.geometry, node.skin] = edit.with_segments(node, _packed, palettes, own).geometry
        nodes[mesh] = dataclasses.replace(node, geometry=made.get((node.geometry, node.skin)))
    return dataclasses.replace(model, nodes=tuple(nodes))


def _packed(segment: Segment, palettes: Floats | None, step: float | None) -> Segment:
    attributes = {name: _rounded(name, values, step) for name, values in segment.attributes.items()}
    # Many morphs may be on at once, and their errors add up.
    steps = {"POSITION": step / 4, "NORMAL": _DIRECTION_STEP, "TANGENT": _DIRECTION_STEP} if step else {}
    targets = tuple(
        {name: on_binary_grid(values, steps[name]) if name in steps else values for name, values in target.items()}
        for target in segment.targets
    )
    joints, weights = segment.joints, segment.weights
    if palettes is not None and joints is not None and weights is not None:
        weights = _whole(_fewer_weights(segment.positions, joints, weights, palettes))
        order = np.argsort(-weights, 1, kind="stable")[:, :INFLUENCES]
        joints, weights = np.take_along_axis(joints, order, 1), np.take_along_axis(weights, order, 1)
        joints = np.where(weights > 0, joints, 0)
    return dataclasses.replace(segment, attributes=attributes, targets=targets, joints=joints, weights=weights)


def _rounded(name: str, values: Array, step: float | None) -> Array:
    if name.startswith(("TEXCOORD_", "COLOR_")) and values.min(initial=0) >= 0 and values.max(initial=0) <= 1:
        return on_integer_grid(values, np.uint16)
    steps = {"POSITION": step, "NORMAL": _DIRECTION_STEP, "TANGENT": _DIRECTION_STEP, "TEXCOORD": _UV_STEP}
    own = step and steps.get(name.partition("_")[0])
    return on_binary_grid(values, own) if own else values


def _whole(weights: Floats) -> Floats:
    """Weights in 65,535ths that still sum to 1."""
    sums = np.rint(np.cumsum(weights, 1, float) / weights.sum(1, float, keepdims=True) * 65535)
    return on_integer_grid(np.diff(sums, prepend=0) / 65535, np.uint16)


def _fewer_weights(points: Floats, joints: Ints, weights: Floats, palettes: Floats) -> Floats:
    """The same columns, with no more than four weights in a row. `palettes` are (poses, joints, 4, 4).

    The lightest is not always the one to lose: a spine's joint can stand in for its neighbour, but not for a thigh.
    """
    result, crowded = weights.copy(), np.flatnonzero(weights[:, INFLUENCES:].any(1))
    choices = np.array(list(itertools.combinations(range(min(weights.shape[1], _CANDIDATES)), INFLUENCES)))
    for first in range(0, len(crowded), _CHUNK):
        rows = crowded[first : first + _CHUNK]
        paths = transforms.transform_points(palettes[:, joints[rows]], points[rows, None])
        # Where each joint alone would take the vertex, from where it should be.
        misses = paths - (paths * weights[rows, :, None]).sum(2, keepdims=True)
        gram = np.einsum("pvik,pvjk->vij", misses, misses)[:, choices[:, :, None], choices[:, None]]
        fits = _least_squares(gram, weights[rows][:, choices])
        errors = np.einsum("vci,vcij,vcj->vc", fits, gram, fits) + np.trace(gram, 0, 2, 3)[:, :1] * 1e-9 * choices.sum(
            1
        )
        best = np.where((weights[rows][:, choices] > 0).all(2), errors, np.inf).argmin(1)
        result[rows] = 0
        result[rows[:, None], choices[best]] = fits[np.arange(len(rows)), best]
    return result


def _least_squares(gram: Floats, guess: Floats) -> Floats:
    """The weights w (..., 4) that sum to 1 and make `w @ gram @ w` least. Any that comes out negative is 0."""
    # A slight pull toward the guess decides among joints that the poses do not tell apart.
    pull = 1e-5 * np.trace(gram, 0, -2, -1)[..., None, None] + 1e-30
    inverse = np.linalg.inv(gram + pull * np.eye(INFLUENCES))
    pulled, free = (inverse @ (pull * guess[..., None]))[..., 0], inverse.sum(-1)
    best = (pulled + free * (1 - pulled.sum(-1, keepdims=True)) / free.sum(-1, keepdims=True)).clip(0)
    return np.asarray(best / best.sum(-1, keepdims=True))
