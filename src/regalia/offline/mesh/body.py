"""What garments collide with: the drawn body, stand-ins for limbs that have no skin, and lozenges."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from regalia.geometry.refinement import surface_samples
from regalia.geometry.topology import first_equal
from regalia.kernels.cloth.simulate import measure_points
from regalia.kernels.cloth.surface import Surface
from regalia.maths import transforms
from regalia.maths.arrays import WIDTH, Bools, Floats, Ints, aligned
from regalia.model import Model
from regalia.model.humanoid import ARM, LEG, SIDES
from regalia.model.humanoid.limb_bones import limb_bones
from regalia.offline.mesh.drawn import Drawn, Palette
from regalia.offline.mesh.links import Links
from regalia.offline.mesh.samples import looseness
from regalia.offline.mesh.surfaces import Triangles, joined, make_surface
from regalia.raster import shapes
from regalia.runtime.prototype import Prototype

#: A joint with less than this fraction of the body's area, such as a finger's, is in its parent's part.
_SMALLEST_PART = 0.006
#: A triangle is hidden if the points this fraction of the character's size in front of it are within its own part.
_COVER = 0.002
#: A limb's stand-in is at most this fraction of its bone thick, from the bone, which is a thigh's proportion. It takes
#: up no more than this fraction of the room within the garment.
_LIMB_RADIUS, _LIMB_ROOM = 0.18, 0.85
#: Cloth that something drawn presses on sinks into a stand-in, down to a core of this fraction of its radius.
_CORE = 0.7
#: So many points on a body are about a fiftieth of its size apart.
_POINTS = 4000

#: From points (n, 3), each with a range of parts (n, 2), to the winding numbers of those parts about them.
Windings = Callable[[Floats, Ints], Floats]
#: A humanoid's nodes by their roles; none for any other character.
Roles = Mapping[str, int]


class Body(NamedTuple):
    surface: Surface
    #: For each part: the node that it mostly follows, and the lozenge that it is, or -1.
    nodes: Ints
    lozenges: Ints
    #: Whether each stands in for a limb that is not drawn.
    is_unseen: Bools
    #: (parts, 2, 3): the corners of a box around each, in the bind pose.
    boxes: Floats
    #: Points spread evenly over the parts in the bind pose, and the part of each.
    points: Floats
    point_parts: Ints


def _body_triangles(prototype: Prototype, drawn: Drawn, links: Links, roles: Roles) -> tuple[Bools, Bools]:
    """For each triangle: whether garments meet it, and whether it is the character's own rather than a prop's.

    A prop counts only if it is marked `collisions`, as all of the base is. Rigid things in its hands are props too.
    """
    model = prototype.model
    hands = {roles.get(side + ARM[2]) for side in SIDES} if model.joints else set()
    is_own, is_marked = np.zeros(len(model.nodes), bool), np.zeros(len(model.nodes), bool)
    for node, owners in prototype.names.owners.items():
        above = model.ancestors(node)
        in_socket = any(model.nodes[each].socket for each in above)
        is_own[node] = not in_socket and bool(model.nodes[node].skin or hands.isdisjoint(above))
        is_marked[node] = "collisions" in owners.marks
    meshes = drawn.meshes[drawn.triangles[:, 0]]
    is_fixed = (looseness(drawn, links)[drawn.triangles] == 0).all(1) & (drawn.areas > 0)
    return is_fixed & (is_own | is_marked)[meshes], is_fixed & is_own[meshes]


def make_body(
    prototype: Prototype, skin: Triangles, roles: Roles, palette: Palette, samples: Floats, size: float
) -> Body:
    """`samples` (n, 3) are points of the garments."""
    windings = _posed_at_rest(prototype, make_surface(skin), palette)
    pieces = [_without_hidden(skin, windings, size), _limbs(prototype.model, skin, roles, windings, palette, samples)]
    numbers = [index for index, each in enumerate(prototype.setup.lozenges) if each.node >= 0 and each.solver != "rods"]
    for lozenge in (prototype.setup.lozenges[index] for index in numbers):
        matrix = transforms.rigid(prototype.model.rest_world[lozenge.node] @ lozenge.lozenge_to_node)
        points, _, triangles = shapes.lozenges(matrix[None], lozenge.size[None], np.array([lozenge.radius]))
        pieces.append(_rigid(points, triangles, lozenge.node, palette))
    whole = joined(pieces)
    lozenges = np.concatenate([np.full(len(whole.nodes) - len(numbers), -1), numbers]).astype(int)
    corners, parts = whole.rest[whole.triangles].reshape(-1, 3), whole.parts.repeat(3)
    surface = make_surface(whole)
    _posed_at_rest(prototype, surface, palette)
    boxes = np.stack([surface.parts["low"], surface.parts["high"]], 1).astype(float)
    points, at = surface_samples(corners, np.arange(len(corners)).reshape(-1, 3), _POINTS)
    is_unseen = np.zeros(len(lozenges), bool)
    is_unseen[len(skin.nodes) : len(lozenges) - len(numbers) : 2] = True
    return Body(surface, whole.nodes, lozenges, is_unseen, np.nan_to_num(boxes, posinf=0, neginf=0), points, parts[at])


def skin_of(prototype: Prototype, drawn: Drawn, links: Links, roles: Roles) -> Triangles:
    """The drawn triangles that garments meet, in parts."""
    model = prototype.model
    meets, is_own = _body_triangles(prototype, drawn, links, roles)
    triangles, areas, is_own = drawn.triangles[meets], drawn.areas[meets], is_own[meets]
    # A triangle goes with the heaviest joint of its corners. A rigid mesh's goes with the joint that holds it.
    nodes = drawn.nodes[triangles[np.arange(len(triangles)), drawn.weights[triangles, 0].argmax(1)], 0]
    area, part_of = np.bincount(nodes, areas, len(model.nodes)), np.arange(len(model.nodes))
    for node in reversed(range(len(model.nodes))):
        if 0 < area[node] < _SMALLEST_PART * areas.sum() and (parent := model.nodes[node].parent) >= 0:
            area[parent] += area[node]
            part_of[part_of == node] = parent
    keys, parts = np.unique(part_of[nodes] * 2 + is_own, return_inverse=True)
    # Vertices that were split only for their normals or UVs are skinned once.
    same = first_equal(drawn.rest.astype(np.float32), drawn.slots.astype(np.int32))
    return Triangles(
        drawn.rest, drawn.unskinned, drawn.slots, drawn.weights, same[triangles], parts, keys // 2, keys % 2 > 0
    )


def _posed_at_rest(prototype: Prototype, surface: Surface, palette: Palette) -> Windings:
    """Put a surface in the bind pose."""
    matrices = aligned((len(palette.nodes), WIDTH))
    matrices[:] = (prototype.model.rest_world[palette.nodes] @ np.reshape(palette.binds, (-1, 4, 4))).reshape(-1, WIDTH)

    def windings(points: Floats, parts: Ints) -> Floats:
        found = np.zeros(len(points))
        measure_points(surface, matrices, np.ascontiguousarray(points), np.ascontiguousarray(parts), found)
        return found

    windings(np.zeros((0, 3)), np.zeros((0, 2), int))
    return windings


def _without_hidden(skin: Triangles, windings: Windings, size: float) -> Triangles:
    """Leave out what a part covers of itself, such as the skin under armour. Its closest point is then a way out."""
    corners = skin.rest[skin.triangles]
    normals = transforms.unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    lifted = corners.mean(1) + normals * _COVER * size
    ranges = np.column_stack([skin.parts, skin.parts + 1])
    maybe = np.flatnonzero(windings(lifted, ranges) > 0.5)
    near_corners = (lifted[maybe, None] + 0.9 * (corners[maybe] - corners[maybe].mean(1, keepdims=True))).reshape(-1, 3)
    around = windings(near_corners, ranges[maybe].repeat(3, 0)).reshape(-1, 3)
    is_shown = np.ones(len(corners), bool)
    is_shown[maybe[around.min(1, initial=1) > 0.5]] = False
    return skin._replace(triangles=skin.triangles[is_shown], parts=skin.parts[is_shown])


def _limbs(
    model: Model, skin: Triangles, roles: Roles, windings: Windings, palette: Palette, samples: Floats
) -> Triangles:
    """A capsule and its core for each bone of a limb that has no skin, as artists leave thighs under a dress."""
    pieces, roles = list[Triangles](), roles if len(skin.triangles) else {}
    bones = np.array(limb_bones(roles, ARM, LEG), int).reshape(-1, 2)
    starts, ends = model.rest_world[bones.T, :3, 3]
    probes = (starts[:, None] + (ends - starts)[:, None] * np.array([[0.35], [0.65]])).reshape(-1, 3)
    around = windings(probes, np.tile([0, len(skin.nodes)], (len(probes), 1)))
    for number in np.flatnonzero(around.reshape(-1, 2).min(1, initial=1) < 0.5).tolist():
        start, bone = starts[number], ends[number] - starts[number]
        along = ((samples - start) @ bone / max(bone @ bone, 1e-12)).clip(0, 1)
        distances, thickest = (
            transforms.length(samples - start - along[:, None] * bone),
            _LIMB_RADIUS * transforms.length(bone),
        )
        # It tapers: the radius at each end is that for which the room in its half allows.
        radii = [
            min(_LIMB_ROOM * distances[half].min(initial=np.inf), thickest) for half in (along < 0.5, along >= 0.5)
        ]
        points, _, triangles = shapes.capsules(start[None], ends[number, None], np.ones(1))
        on_bone = ((points - start) @ bone / max(bone @ bone, 1e-12)).clip(0, 1)[:, None]
        axis = start + on_bone * bone
        outward = (points - axis) * (radii[0] + (radii[1] - radii[0]) * on_bone)
        pieces += [_rigid(axis + outward * share, triangles, int(bones[number, 0]), palette) for share in (1, _CORE)]
    return joined(pieces)


def _rigid(points: Floats, triangles: Ints, node: int, palette: Palette) -> Triangles:
    a, b, c = points[triangles.T]
    triangles = triangles[transforms.length(np.cross(b - a, c - a)) > 1e-12]
    slots, weights = palette.from_rest(np.full((len(points), 4), node)), np.tile([1.0, 0, 0, 0], (len(points), 1))
    return Triangles(
        points, points, slots, weights, triangles, np.zeros(len(triangles), int), np.array([node]), np.zeros(1, bool)
    )
