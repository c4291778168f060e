"""A body's surface, divided into the few parts that each get a lozenge."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from regalia.autorig.symmetry import Mirror, Symmetry, descent, has_image
from regalia.geometry.mesh import Mesh
from regalia.geometry.refinement import surface_samples
from regalia.geometry.topology import components, first_equal
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model import Model
from regalia.model.humanoid import ARM, LEG, SIDES, Humanoid
from regalia.model.influences import heaviest_joints

#: Points sampled on the body. The smallest part of a beast then has 500, which steadies its quantiles.
_SAMPLES = 20_000
#: Fewer points than this do not show a shape.
_FEWEST = 30
#: A beast's joint with less than this fraction of the surface, such as a toe, is merged into its parent.
_SMALLEST = 0.025
#: A piece of a mesh is a garment if more than this fraction of its area swings. A tail is less of its beast.
_GARMENT = 0.5
#: A part leaves out the garments on it if at least this fraction of it is something else. Where a garment covers a
#: whole part, the fraction is a half, or a third if the garment has a lining.
_BARE = 0.3
#: A leg with no surface is taken to be this fraction of its bone thick, from the bone: a thigh's proportion.
_LEG_RADIUS = 0.18


class Part(NamedTuple):
    """The surface that one joint moves, with that of the small joints below it. One part stands for left and right."""

    #: One joint, or two that mirror each other.
    joints: tuple[int, ...]
    #: (n, 3), in character space and the bind pose: the first joint's surface, and the image of its twin's.
    points: Floats
    #: From the first joint to the last, which for a part in the middle is onto itself. None if it has no symmetry.
    mirror: Mirror | None


def body_parts(model: Model, humanoid: Humanoid | None, swinging: Collection[int]) -> list[Part]:
    """The parts in the order of their joints. What the `swinging` nodes move most is not body."""
    points, joints, is_garment = _samples(model, humanoid, swinging)
    if not len(points):
        return []
    for joint, tube in _missing_legs(model, humanoid, points, joints) if humanoid else ():
        points, joints = np.concatenate([points, tube]), np.append(joints, np.full(len(tube), joint))
        is_garment = np.append(is_garment, np.zeros(len(tube), bool))
    symmetry = Symmetry(model, points, joints)
    twins = symmetry.twins
    owners = _human_owners(model, humanoid, joints) if humanoid else _beast_owners(model, joints, twins)
    surfaces = {}
    for joint in np.setdiff1d(owners[joints], -1).tolist():
        is_own = owners[joints] == joint
        # The pinned top of a cape lies over the body, but a bodice is often all the body that there is.
        is_bare = is_own & ~is_garment
        surfaces[joint] = points[is_bare if is_bare.sum() > _BARE * is_own.sum() else is_own]
    surfaces = {joint: own for joint, own in surfaces.items() if len(own) >= _FEWEST}
    parts, paired = [], set[int]()
    for joint, own in sorted(surfaces.items()):
        if joint in paired:
            continue
        twin = int(twins[joint])
        mirror = symmetry.mirror(joint, twin) if twin in surfaces else None
        if mirror and has_image(own, mirror, points) and has_image(surfaces[twin], mirror.back(), points):
            paired.add(twin)
            both = np.concatenate([own, mirror.back().points(surfaces[twin])])
            parts.append(Part(tuple(sorted({joint, twin})), both, mirror))
        else:
            parts.append(Part((joint,), own, None))
    return parts


def _samples(model: Model, humanoid: Humanoid | None, swinging: Collection[int]) -> tuple[Floats, Ints, Bools]:
    """Points on the triangles that do not swing; the joint that moves each most; and whether it is on a garment."""
    hands = {humanoid.roles.get(side + ARM[2]) for side in SIDES} if humanoid and model.joints else set()
    positions: list[Floats] = [np.zeros((0, 3))]
    triangles, joints, in_garment, first = [np.zeros((0, 3), int)], [np.zeros(0, int)], [np.zeros(0, bool)], 0
    for index, node in enumerate(model.nodes):
        above = model.ancestors(index) if node.geometry else []
        is_held = any(model.nodes[each].socket for each in above) or not (node.skin or hands.isdisjoint(above))
        if not node.geometry or is_held or (not node.skin and (node.parent < 0 or index in swinging)):
            continue
        vertices, own, heaviest = (
            model.rest_vertices(index),
            Mesh(model, index).triangles,
            heaviest_joints(model, index),
        )
        swings = np.asarray(np.isin(heaviest, list(swinging))[own].any(1))
        positions.append(vertices)
        triangles.append(own[~swings] + first)
        joints.append(heaviest)
        in_garment.append(_garment_vertices(vertices, own, swings))
        first += len(vertices)
    points, at = surface_samples(np.concatenate(positions), np.concatenate(triangles), _SAMPLES)
    return points, np.concatenate(joints)[at], np.concatenate(in_garment)[at]


def _garment_vertices(vertices: Floats, triangles: Ints, swings: Bools) -> Bools:
    """For each vertex, whether most of its connected piece swings. `swings` is given for each triangle."""
    if not swings.any():
        return np.zeros(len(vertices), bool)
    same = first_equal(vertices.astype(np.float32))
    pieces = components(len(vertices), same[triangles[:, :2]].ravel(), same[triangles[:, 1:]].ravel())[same]
    a, b, c = vertices[triangles.T]
    areas = transforms.length(np.cross(b - a, c - a))
    loose, whole = (np.bincount(pieces[triangles[:, 0]], each, len(vertices)) for each in (areas * swings, areas))
    return np.asarray((loose > _GARMENT * whole)[pieces])


def _human_owners(model: Model, humanoid: Humanoid, joints: Ints) -> Ints:
    """For each node, the joint whose part it is in: the nearest of the spine, the head or a limb. -1 above them all."""
    wanted = ["head", *(side + role for side in SIDES for role in (*ARM, *LEG))]
    own = {*humanoid.spine, *(humanoid.roles[role] for role in wanted if role in humanoid.roles)}
    if "head" not in humanoid.roles:  # Then it is what has the most surface above the chest, arms aside.
        arms = [node for side in SIDES for node in model.subtree(humanoid.roles[side + ARM[0]])]
        above = joints[np.isin(joints, model.subtree(humanoid.spine[-1])[1:]) & ~np.isin(joints, arms)]
        own |= {int(np.bincount(above).argmax())} if len(above) > _SMALLEST * len(joints) else set()
    owners = np.full(len(model.nodes), -1)
    for joint in sorted(own):  # Parents come first, so the nearest one has the last word.
        owners[model.subtree(joint)] = joint
    return owners


def _beast_owners(model: Model, joints: Ints, twins: Ints) -> Ints:
    """For each node, the nearest joint at or above it that has enough surface. Twins go by their mean."""
    counts, owners = np.bincount(joints, minlength=len(model.nodes)), np.arange(len(model.nodes))
    below, others = descent(model), np.where(twins < 0, owners, twins)
    # Above the highest joint with any surface there are only nodes such as the armature, which the body moves against.
    depths, can_merge = below.sum(0), below[counts > 0].sum(0) > (counts > 0)
    for depth in range(depths.max(), 1, -1):
        is_small = counts + counts[others] < 2 * _SMALLEST * len(joints)
        small = np.flatnonzero((depths == depth) & is_small & can_merge)
        np.add.at(counts, model.parents[small], counts[small])
        owners = np.where(np.isin(owners, small), model.parents[owners], owners)
    return owners


def _missing_legs(model: Model, humanoid: Humanoid, points: Floats, joints: Ints) -> Iterator[tuple[int, Floats]]:
    """A tube of points about each leg bone that is drawn along less than half of its length, as under a dress."""
    roles, owners = humanoid.roles, _human_owners(model, humanoid, joints)[joints]
    for upper, lower in ((side + a, side + b) for side in SIDES for a, b in (LEG[:2], LEG[1:])):
        if lower not in roles or roles[upper] not in model.ancestors(roles[lower]):
            continue
        start, end = model.rest_world[[roles[upper], roles[lower]], :3, 3]
        bone, drawn = end - start, points[owners == roles[upper]]
        if len(drawn) < _FEWEST or np.ptp(drawn @ bone) < 0.5 * bone @ bone:
            across = transforms.perpendicular(bone) * _LEG_RADIUS * transforms.length(bone)
            ring = transforms.rotate(transforms.about(transforms.unit(bone), np.arange(0, 360, 15)), across)
            yield roles[upper], (np.linspace(start, end, 24)[:, None] + ring).reshape(-1, 3)
