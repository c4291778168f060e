"""Giving stiff meshes, or a part of them, a grid of joints to hang by."""

import dataclasses
import glob
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from regalia.assembly.binding import Binding, Unbound, bind_part, bind_whole, hangs
from regalia.assembly.drape import Drape, resting_share
from regalia.assembly.painting import Canvas, changes_selection
from regalia.assembly.selection import refuse_body_parts
from regalia.assembly.tree import Tree
from regalia.definition import Location
from regalia.definition.attachments import ClothShape
from regalia.geometry.refinement import surface_samples
from regalia.geometry.rest_surface import RestSurface
from regalia.maths import transforms
from regalia.maths.arrays import Array, Bools, Floats, Ints
from regalia.model import Material, Node, Segment
from regalia.model.influences import anchor_of, hanging_joint
from regalia.rig import Cloth

#: A separate piece of the mesh that lies wholly in this top fraction of the height is a collar or a clasp. It stays
#: pinned, since bending would tear it from the body.
_COLLAR = 0.3
#: Points sampled on the surface, so that the grid follows its area and not its vertices: 10 for each of 24 x 24 bands.
_SAMPLES = 6000
#: As for `pin`.
_MOST_PINNED = 0.9


class ClothRows(NamedTuple):
    """What the simulation needs to know of a cloth's grid."""

    #: Finds the first joint of each row.
    pattern: str
    closed: bool
    #: The joints that paint has given a reach, in metres. One that is pinned has 0.
    reaches: Mapping[int, float]


def rig_cloth(
    tree: Tree,
    attachment: ClothShape,
    meshes: list[int],
    cutting: frozenset[Segment] | None,
    roles: Mapping[str, int],
    location: Location,
) -> tuple[Cloth, ClothRows]:
    """Add the grid's joints and bind the meshes to them.

    `cutting` has the segments that the cloth selects; None for all.
    """
    model = tree.model()
    surface = RestSurface(model, meshes)
    is_own = np.array([cutting is None or segment in cutting for _, segment, _ in surface.segments])
    chosen = is_own[surface.segment_numbers]
    positions, triangles = surface.positions, surface.triangles[chosen]
    paint = Canvas(surface).painted(np.ones(len(chosen), bool), attachment.paint)
    pinned = paint.is_pinned & chosen
    if pinned.any() and pinned[chosen].all():
        raise (location / "paint").error("all of this cloth is pinned. Paint some of it as cloth.")
    vertices = np.arange(len(positions)) if cutting is None else np.unique(triangles)
    heights = positions[vertices, 1]
    if attachment.joint is not None:
        anchor = tree.find(attachment.joint, location / "joint")
    elif cutting is None:
        anchor = anchor_of(model, meshes[0])
    else:
        anchor = hanging_joint(model, heights, surface.influences[0][vertices, 0])
    points, collar = hanging_points(positions, triangles, heights, _SAMPLES)
    # What is fifty times as wide as it is tall lies flat.
    if not len(points) or np.ptp(points[:, 1]) < 0.02 * np.ptp(points, axis=0).max():
        raise (location / "mesh").error(f"{attachment.mesh!r} has no surface that hangs down, so it cannot be cloth.")
    axis, pin = tree.world[anchor][:3, 3], attachment.pin
    if pinned.any():  # The grid starts no higher than the highest cloth that is free.
        highest = positions[surface.triangles[chosen & ~pinned], 1].max()
        painted = min((points[:, 1].max() - highest) / np.ptp(points[:, 1]), _MOST_PINNED)
        pin = max(painted, resting_share(points, axis) if pin is None else pin)
    drape = Drape(points, axis, pin, attachment.grid, attachment.cycle)
    moves = chosen & ~pinned & (surface.centres[:, 1] < drape.top)
    refuse_body_parts(surface, moves, roles, location / _chosen_by(attachment))
    tag = tree.free_prefix(attachment.name, "_x00_y01")
    grid = _add_joints(tree, tag, anchor, drape, location)
    binding = Binding(drape, grid, anchor, collar, _seam(surface, chosen, pinned))
    reaches = _painted_reaches(surface, chosen, np.where(pinned, 0.0, paint.reach), binding) if attachment.paint else {}
    unbound = {
        mesh: bind_whole(tree, model, mesh, binding)
        if cutting is None
        else bind_part(tree, model, mesh, cutting, binding)
        for mesh in meshes
        if cutting is None or chosen[surface.meshes == mesh].any()
    }
    if attachment.double_sided:
        for mesh in unbound:
            tree.nodes[mesh] = _double_sided(tree.nodes[mesh], model.nodes[mesh], cutting)
    cloth = _cloth(attachment.name, binding, unbound)
    return cloth, ClothRows(f"{glob.escape(tag)}_x00_y*", cloth.closed, reaches)


def _chosen_by(attachment: ClothShape) -> str:
    return "paint" if changes_selection(attachment.paint) else "select" if attachment.select else "mesh"


def _painted_reaches(surface: RestSurface, chosen: Bools, reach: Floats, binding: Binding) -> dict[int, float]:
    """Each joint takes the reach (triangles,) of the cloth that is nearest to its tip, where that has one."""
    from regalia.geometry.tree import CollisionTree

    nearest = CollisionTree(surface.positions, surface.triangles[chosen]).closest(binding.drape.nodes[1:]).triangle
    at_tips = reach[chosen][nearest]
    return dict(zip(binding.grid[at_tips >= 0].tolist(), at_tips[at_tips >= 0].tolist(), strict=True))


def hanging_points(positions: Floats, triangles: Ints, heights: Floats, count: int) -> tuple[Floats, float]:
    """Points spread over the pieces that hang, and the height above which a piece is a collar."""
    collar = float(heights.max() - _COLLAR * np.ptp(heights))
    return surface_samples(positions, triangles[hangs(positions, triangles, collar)[triangles[:, 0]]], count)[0], collar


def _double_sided(node: Node, unbound: Node, cutting: frozenset[Segment] | None) -> Node:
    """A bound mesh whose cloth has double-sided copies of its materials. `unbound` is the same before it was bound."""
    assert node.geometry is not None
    assert unbound.geometry is not None
    count = max(max(level.slots) for level in node.geometry.levels) + 1
    materials, copies, levels = [*node.materials, *[None] * count][:count], dict[int, int](), []
    for level, before in zip(node.geometry.levels, unbound.geometry.levels, strict=True):
        slots = list(level.slots)
        for number, (segment, slot) in enumerate(zip(before.segments, level.slots, strict=True)):
            if cutting is None or segment in cutting:
                slots[number] = slot if cutting is None else copies.setdefault(slot, count + len(copies))
        levels.append(dataclasses.replace(level, slots=tuple(slots)))
    both = [dataclasses.replace(material or Material(), double_sided=True) for material in materials]
    materials = list(both) if cutting is None else [*materials, *(both[slot] for slot in copies)]
    geometry = dataclasses.replace(node.geometry, levels=tuple(levels))
    return dataclasses.replace(node, geometry=geometry, materials=tuple(materials))


def _seam(surface: RestSurface, chosen: Bools, pinned: Bools) -> Callable[[Floats], Floats] | None:
    """The distance from where the chosen triangles are pinned or joined to the others, if they are anywhere."""
    corners = surface.welded[chosen]
    is_shared = np.isin(corners, surface.welded[~chosen])
    if not is_shared.any() and not pinned.any():
        return None
    from regalia.geometry.tree import CollisionTree

    # Each shared corner stands as a triangle with no area: its edge to the next if that is shared too, or else a point.
    ends = np.where(np.roll(is_shared, -1, 1), np.roll(corners, -1, 1), corners)[is_shared]
    edges = np.column_stack([corners[is_shared], ends, ends])
    seam = CollisionTree(surface.positions, np.concatenate([edges, surface.triangles[pinned]]))
    return lambda points: seam.closest(points).distance


def _cloth(name: str, binding: Binding, unbound: dict[int, list[Unbound]]) -> Cloth:
    every = [each for own in unbound.values() for each in own]
    width = max(each.joints.shape[1] for each in every)

    def widened(influences: Array, mode: Literal["edge", "constant"]) -> Array:
        return np.pad(influences, ((0, 0), (0, width - influences.shape[1])), mode)

    return Cloth(
        attachment=name,
        anchor=binding.anchor,
        grid=binding.grid.astype(np.int32),
        closed=bool(binding.drape.closed),
        meshes=tuple(unbound),
        segments=tuple(tuple(each.segment for each in own) for own in unbound.values()),
        pins=np.concatenate([each.pins for each in every], dtype=np.float32),
        first_joints=np.concatenate([widened(each.joints, "edge") for each in every], dtype=np.int32),
        first_weights=np.concatenate([widened(each.weights, "constant") for each in every], dtype=np.float32),
    )


def _add_joints(tree: Tree, tag: str, anchor: int, drape: Drape, location: Location) -> Ints:
    """(rows, columns). Each joint's X points down its bone, and its Z out of the cloth."""
    nodes = drape.nodes
    x = transforms.unit(np.diff(nodes, axis=0))
    around = np.pad(nodes, ((0, 0), (1, 1), (0, 0)), "wrap" if drape.closed else "edge")
    sideways = around[:, 2:] - around[:, :-2]
    z = transforms.unit(np.cross(x, sideways[:-1]), transforms.perpendicular(x))
    to_character = transforms.compose(nodes)
    to_character[:-1, :, :3, :3] = np.stack([x, np.cross(z, x), z], -1)
    grid = np.zeros(nodes.shape[:2], int)
    for column, row in np.ndindex(grid.T.shape):
        parent = int(grid[row - 1, column]) if row else anchor
        name = f"{tag}_x{column:02}_y{row + 1:02}" if row < drape.rows else f"{tag}_end{column:02}"
        grid[row, column] = tree.add(
            Node(name, parent).placed(tree.inverse_transform(parent, location) @ to_character[row, column])
        )
    return grid[:-1]
