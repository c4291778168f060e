"""Each vertex once, and triangles and vertices in the order that a GPU and a compressor like."""

import dataclasses

import numpy as np

from regalia.geometry.topology import first_equal, is_whole
from regalia.maths.arrays import Array, Ints
from regalia.model import Geometry, Model, Segment, edit
from regalia.simd.jit import kernel

#: How many transformed vertices a GPU is taken to keep.
_CACHE = 16


def ordered(model: Model) -> Model:
    """Triangles that are blended keep their order, since that decides how they look.

    A mesh with collision data stays as it is, since that refers to its triangles, and often shares its positions.
    """
    blended: dict[Geometry, set[int]] = {}
    for node in model.nodes:
        if node.geometry and not node.geometry.collision:
            slots = (slot for slot, each in enumerate(node.materials) if each and each.alpha_mode == "BLEND")
            blended.setdefault(node.geometry, set()).update(slots)
    return edit.with_geometry(model, {geometry: _geometry(geometry, slots) for geometry, slots in blended.items()})


def _geometry(geometry: Geometry, blended: set[int]) -> Geometry:
    """A level that has only vertices of a finer one uses that one's arrays, which a file then holds once."""
    finest: dict[int, Segment] = {}
    levels = []
    for level in geometry.levels:
        segments = []
        for segment, slot in zip(level.segments, level.slots, strict=True):
            segment = _segment(segment, slot in blended)
            segments.append(_sharing(segment, finest[slot]) if slot in finest else finest.setdefault(slot, segment))
        levels.append(dataclasses.replace(level, segments=tuple(segments)))
    return dataclasses.replace(geometry, levels=tuple(levels))


def _arrays(segment: Segment) -> dict[object, Array]:
    """All that tells its vertices apart."""
    named = enumerate((segment.attributes, *segment.targets))
    arrays = {(number, name): values for number, each in named for name, values in each.items()}
    skinning = {"joints": segment.joints, "weights": segment.weights}
    return {**arrays, **{name: values for name, values in skinning.items() if values is not None}}  # type: ignore[dict-item]


def _segment(segment: Segment, keeps_order: bool) -> Segment:
    indices = first_equal(*_arrays(segment).values())[segment.indices]
    if segment.kind == "triangles" and (drawn := is_whole(indices)).any():
        indices = indices[drawn] if keeps_order else cache_order(indices[drawn], len(segment.positions))
    vertices, firsts, inverse = np.unique(indices.ravel(), return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return segment.gathered(vertices[order], np.argsort(order)[inverse].reshape(indices.shape))


def _sharing(segment: Segment, finer: Segment) -> Segment:
    own, other = _arrays(segment), _arrays(finer)
    if {key: each.shape[1] for key, each in own.items()} != {key: each.shape[1] for key, each in other.items()}:
        return segment
    same = first_equal(*(np.concatenate([other[key], own[key]]) for key in own))[len(finer.positions) :]
    if (same >= len(finer.positions)).any():
        return segment
    shared = {name: getattr(finer, name) for name in ("attributes", "joints", "weights", "targets")}
    return dataclasses.replace(segment, indices=same[segment.indices].astype(np.uint32), **shared)


def cache_order(triangles: Ints, count: int) -> Ints:
    """Triangles of `count` vertices, as fans round vertices that are still in the cache.

    Sander, Nehab and Barczak, "Fast Triangle Reordering for Vertex Locality and Reduced Overdraw" (2007).
    """
    corners = triangles.astype(np.int64).ravel()
    live = np.bincount(corners, minlength=count)
    users, firsts = np.argsort(corners, kind="stable") // 3, np.append(0, np.cumsum(live))
    order, is_done = np.zeros(len(triangles), np.int64), np.zeros(len(triangles), bool)
    _fan_out(corners, users, firsts, live, np.zeros(count, np.int64), np.zeros_like(corners), is_done, order)
    return triangles[order]


@kernel
def _fan_out(
    corners: Array, users: Array, firsts: Array, live: Array, cached: Array, stack: Array, is_done: Array, order: Array
) -> None:
    """`live` counts each vertex's triangles that are still to come, and `cached` is when it entered the cache."""
    now, done, depth, cursor, centre = _CACHE + 1, 0, 0, 0, corners[0]
    while centre >= 0:
        bottom = depth
        for triangle in users[firsts[centre] : firsts[centre + 1]]:
            if not is_done[triangle]:
                is_done[triangle], order[done] = True, triangle
                done += 1
                for vertex in corners[3 * triangle : 3 * triangle + 3]:
                    stack[depth] = vertex
                    depth += 1
                    live[vertex] -= 1
                    if now - cached[vertex] > _CACHE:
                        cached[vertex] = now
                        now += 1
        # The next centre is the oldest of this fan's vertices that will stay cached during its own.
        centre, oldest = -1, -1
        for vertex in stack[bottom:depth]:
            age = now - cached[vertex] if now - cached[vertex] + 2 * live[vertex] <= _CACHE else 0
            if live[vertex] > 0 and age > oldest:
                centre, oldest = vertex, age
        while centre < 0 and depth > 0:
            depth -= 1
            centre = stack[depth] if live[stack[depth]] > 0 else -1
        while centre < 0 and cursor < len(live):
            centre = cursor if live[cursor] > 0 else -1
            cursor += 1
