"""Weights that let a mesh bend with the grid of a cloth."""

import dataclasses
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from regalia.assembly.drape import Drape
from regalia.assembly.tree import Tree
from regalia.geometry.refinement import subdivided
from regalia.geometry.topology import components, first_equal
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Level, Model, Node, Segment, Skin
from regalia.model.meshes import tidy_influences

#: The longest edge that may bend, in grid cells. Below 1, no edge can step over a cell and miss its bend.
_EDGE = 0.75
#: From a seam, the grid's weights fade in over this many cells, as they do from the top.
_FADE = 0.5


class Binding(NamedTuple):
    """What a cloth's meshes are bound to."""

    drape: Drape
    #: (rows, columns): the joints; and the one that they hang from.
    grid: Ints
    anchor: int
    #: A piece that does not reach below this height stays pinned.
    collar: float
    #: The distances of points (n, 3) from where the cloth is sewn to other triangles; None if it is not.
    from_seam: Callable[[Floats], Floats] | None

    def slack(self, points: Floats) -> Floats:
        """From 0 on a seam, which must not open, to 1 away from any. Points are (..., 3)."""
        if self.from_seam is None:
            return np.ones(points.shape[:-1])
        return np.asarray(self.from_seam(points) / (_FADE * self.drape.cell) - 0.01).clip(0, 1)

    def is_too_long(self, starts: Floats, ends: Floats) -> Bools:
        is_free = np.minimum(starts[..., 1], ends[..., 1]) < self.drape.top
        is_off_seam = np.maximum(self.slack(starts), self.slack(ends)) > 0.5
        return np.asarray(is_free & is_off_seam & (transforms.length(ends - starts) > _EDGE * self.drape.cell))


class Unbound(NamedTuple):
    """One segment as it now is, and the arrays of a `Cloth` for it."""

    segment: Segment
    pins: Floats
    joints: Ints
    weights: Floats


def hangs(positions: Floats, triangles: Ints, collar: float) -> Bools:
    """For each vertex, whether its piece of the mesh reaches below the collar."""
    same = first_equal(positions.astype(np.float32))
    pieces = components(len(positions), same[triangles[:, :2]].ravel(), same[triangles[:, 1:]].ravel())[same]
    return np.isin(pieces, pieces[positions[:, 1] < collar])


def bind_whole(tree: Tree, model: Model, mesh: int, binding: Binding) -> list[Unbound]:
    """Put a mesh's vertices in character space, under a new skin. Returns the segments of its finest level."""
    node, palette = model.nodes[mesh], model.palette(mesh)
    assert node.geometry is not None
    own = node.skin.joints if node.skin else (node.parent if node.parent >= 0 else tree.add(Node(f"{node.name}_pin")),)
    joints, levels, finest = (*own, *binding.grid.ravel().tolist()), list[Level](), list[Unbound]()
    for level in node.geometry.levels:
        segments = [segment.transformed(segment.blended(palette)) for segment in level.segments]
        segments = [s if node.skin else dataclasses.replace(s, joints=None, weights=None) for s in segments]
        bound = _bound(segments, binding, own, refines=not levels)
        levels.append(dataclasses.replace(level, segments=tuple(each.segment for each in bound)))
        finest = finest or bound
    tree.add_joints(joints)
    skin = Skin(joints, np.linalg.pinv(np.array([tree.world[joint] for joint in joints])), node.name)
    geometry = dataclasses.replace(node.geometry, levels=tuple(levels))
    tree.nodes[mesh] = dataclasses.replace(node, geometry=geometry, skin=skin)
    return finest


def bind_part(tree: Tree, model: Model, mesh: int, chosen: Collection[Segment], binding: Binding) -> list[Unbound]:
    """As `bind_whole`, for some segments of a skinned mesh. The others, and the skin's own joints, stay as they are."""
    node, palette, grid = model.nodes[mesh], model.palette(mesh), binding.grid.ravel().tolist()
    assert node.geometry is not None
    assert node.skin is not None
    own, levels, finest = node.skin.joints, list[Level](), list[Unbound]()
    # The grid takes the mesh into character space as the joint that moves most of the cloth does.
    heaviest = [each.joints[:, 0] for each in node.geometry.segments if each in chosen and each.joints is not None]
    to_character = palette[np.bincount(np.concatenate(heaviest)).argmax() if heaviest else 0]
    new_palette = np.concatenate([palette, np.tile(to_character, (len(grid), 1, 1))])
    for level in node.geometry.levels:
        old = [segment for segment in level.segments if segment in chosen]
        posed = [segment.transformed(segment.blended(palette)) for segment in old]
        bound = [
            each._replace(segment=each.segment.transformed(np.linalg.pinv(each.segment.blended(new_palette))))
            for each in (_bound(posed, binding, own, refines=not levels) if old else ())
        ]
        new = {segment: each.segment for segment, each in zip(old, bound, strict=True)}
        levels.append(dataclasses.replace(level, segments=tuple(new.get(each, each) for each in level.segments)))
        finest = finest or bound
    tree.add_joints(grid)
    binds = np.linalg.pinv(np.array([tree.world[joint] for joint in grid])) @ to_character
    skin = dataclasses.replace(
        node.skin, joints=(*own, *grid), inverse_binds=np.concatenate([node.skin.inverse_binds, binds])
    )
    geometry = dataclasses.replace(node.geometry, levels=tuple(levels))
    tree.nodes[mesh] = dataclasses.replace(node, geometry=geometry, skin=skin)
    return finest


def _bound(segments: list[Segment], binding: Binding, own: tuple[int, ...], *, refines: bool) -> list[Unbound]:
    """The segments of one level, which are in character space. `own` are the mesh's joints."""
    if refines:
        segments = [subdivided(segment, binding.is_too_long) for segment in segments]
    firsts = np.cumsum([0, *(len(segment.positions) for segment in segments)])
    triangles = np.concatenate([s.triangles + first for s, first in zip(segments, firsts, strict=False)])
    free = np.split(hangs(np.concatenate([s.positions for s in segments]), triangles, binding.collar), firsts[1:-1])
    return [_weighted(segment, binding, own, is_free) for segment, is_free in zip(segments, free, strict=True)]


def _weighted(segment: Segment, binding: Binding, own: tuple[int, ...], is_free: Bools) -> Unbound:
    """Weight each vertex bilinearly between two columns and the middles of two bones.

    Over the upper half of the first row, the grid's weights fade into those that the vertex had.
    """
    drape = binding.drape
    x, y = drape.coordinates(segment.positions.astype(float))
    y = np.where(is_free, y, -1).clip(None, drape.rows - 0.5)
    column, row = np.floor(x).astype(int), np.floor(np.maximum(y - 0.5, 0)).astype(int)
    sideways, down = x - column, np.maximum(y - 0.5, 0) - row
    free = np.minimum((y * 2).clip(0, 1), binding.slack(segment.positions))
    joints = [
        len(own) + np.minimum(row + j, drape.rows - 1) * drape.columns + (column + i) % drape.columns
        for j, i in np.ndindex(2, 2)
    ]
    weights = [free * (down if j else 1 - down) * (sideways if i else 1 - sideways) for j, i in np.ndindex(2, 2)]
    old_joints, old_weights = np.zeros((len(x), 1), int), np.ones((len(x), 1))
    if segment.joints is not None and segment.weights is not None:
        old_joints, old_weights = segment.joints.astype(int), segment.weights.astype(float)
    merged = tidy_influences(
        np.column_stack([old_joints, *joints]), np.column_stack([old_weights * (1 - free[:, None]), *weights])
    )
    # Most engines take four weights, so there are more only if a pinned vertex had more already.
    most = max(4, int(np.count_nonzero(old_weights[free == 0], axis=1).max(initial=0)))
    new_joints, new_weights = tidy_influences(merged[0][:, :most], merged[1][:, :most].copy())
    bound = dataclasses.replace(segment, joints=new_joints, weights=new_weights)
    return Unbound(bound, 1 - free, np.array(own)[old_joints], old_weights)
