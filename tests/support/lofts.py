"""A humanoid of one mesh, lofted from rings, and things to sew on to it. Its hips are at 0.98, and its head at 1.58."""

import dataclasses
from typing import NamedTuple

import numpy as np

import regalia
from regalia.model import Geometry, Level, Material, Node, Segment, Skin

from humans import human, saved
from reference import Gltf
from shapes import point_distances

SIDES = (("left", 1), ("right", -1))


class Loft(NamedTuple):
    #: (rings, points, 3)
    grid: np.ndarray
    #: The joint of each ring, or one for all.
    joints: str | list[str]
    material: str = "skin"


def rings(*specs, turn=(0, 360), x=0.0):
    """Level rings of (height, half width, half depth) or with a z too, from straight ahead round to the left."""
    angles = np.radians(np.arange(turn[0], turn[1] + 1, 22.5))
    specs = [(*spec, 0)[:4] for spec in specs]
    return np.array(
        [np.c_[x + w * np.sin(angles), y + 0 * angles, z + d * np.cos(angles)] for y, w, d, z in specs]
    ).round(6)


def between(top, bottom, count=6):
    return [tuple(spec) for spec in np.linspace(top, bottom, count)]


def body(legs_from=0.98):
    head = rings((1.8, 0, 0), (1.77, 0.07, 0.07), (1.69, 0.1, 0.1), (1.6, 0.08, 0.08), (1.55, 0.05, 0.05))
    trunk = rings(
        (1.55, 0.05, 0.05), (1.48, 0.18, 0.1), (1.3, 0.17, 0.1), (1.05, 0.16, 0.11), (0.9, 0.18, 0.11), (0.88, 0, 0)
    )
    lofts = [Loft(head, "head"), Loft(trunk, ["head", "spine2", "spine2", "hips", "hips", "hips"])]
    for side, x in SIDES:
        heights = np.linspace(legs_from, 0, 9)
        leg = rings(*((y, 0.06, 0.06) for y in heights), x=0.1 * x)
        lofts.append(Loft(leg, [side + ("UpperLeg" if y > 0.53 else "LowerLeg") for y in heights]))
        arm = rings(*((x * along, 0.04, 0.04) for along in (0.74, 0.47, 0.45, 0.16)[::x]))[..., [1, 0, 2]]
        lofts.append(
            Loft(arm[:, ::-1] + [0, 1.48, 0], [side + ("LowerArm" if abs(r[0, 0]) > 0.46 else "UpperArm") for r in arm])
        )
    return lofts


def skirt(hem=0.55, material="cloth"):
    """Sewn to the trunk at the waist."""
    return Loft(rings((1.05, 0.16, 0.11), *between((0.98, 0.2, 0.14), (hem, 0.28, 0.22))), "hips", material)


def cape(material="cloth"):
    """Sewn to the trunk across the shoulders."""
    grid = rings((1.48, 0.18, 0.1), *between((1.42, 0.24, 0.16), (0.6, 0.36, 0.3), 8), turn=(112.5, 247.5))
    return Loft(grid, "spine2", material)


def ponytail(material="hair"):
    grid = rings((1.76, 0.01, 0.01, -0.08), *between((1.73, 0.025, 0.025, -0.14), (1.42, 0.015, 0.015, -0.17)))
    return Loft(grid, "head", material)


def tube(top, bottom, joint, x=0.0):
    """A closed solid, between two rings."""
    return Loft(rings((top[0], 0, 0, top[3]), *between(top, bottom, 4), (bottom[0], 0, 0, bottom[3]), x=x), joint)


def figure(*lofts, more_joints=(), skeleton=None):
    """A model with one segment for each material. `more_joints` are (name, parent, position)."""
    nodes = list((skeleton or human()).nodes[:-1])
    for name, parent, position in more_joints:
        above = [node.name for node in nodes].index(parent)
        world = regalia.Model(tuple(nodes)).rest_world[above]
        nodes.append(Node(name, above, tuple((np.linalg.inv(world) @ [*position, 1])[:3].tolist())))
    names, segments = [node.name for node in nodes], {}
    for material in dict.fromkeys(loft.material for loft in lofts):
        points, triangles, joints = [], [], []
        for grid, own, _ in (loft for loft in lofts if loft.material == material):
            index = np.arange(grid.size // 3).reshape(grid.shape[:2]) + len(joints)
            a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
            triangles.append(np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))
            points.append(grid.reshape(-1, 3))
            joints += np.repeat([names.index(n) for n in np.broadcast_to(own, len(grid))], grid.shape[1]).tolist()
        positions = np.concatenate(points).astype("f4")
        uvs = np.c_[positions[:, 0] / 2 + 0.5, 1 - positions[:, 1] / 2]
        influences = np.array(joints, "u2")[:, None], np.ones((len(joints), 1), "f4")
        attributes = {"POSITION": positions, "TEXCOORD_0": uvs}
        segments[Material(name=material)] = Segment(attributes, np.concatenate(triangles).astype("u4"), *influences)
    skin = Skin(tuple(range(len(nodes))), np.linalg.inv(regalia.Model(tuple(nodes)).rest_world))
    mesh = Node(
        "all", geometry=Geometry("all", (Level(tuple(segments.values())),)), materials=tuple(segments), skin=skin
    )
    return regalia.Model((*nodes, mesh))


def written(*lofts, **keys):
    return saved(figure(*lofts, **keys), "figure.glb")


def moving(character):
    """The bind-pose vertices that have weight on the grid of a cloth, by the reference reader."""
    model = character.model
    turned = [
        dataclasses.replace(node, translation=tuple(np.add(node.translation, 0.5)))
        if node.name.endswith("_y01")
        else node
        for node in model.nodes
    ]
    before, after = (
        Gltf(saved(each, "moving.glb")).vertices() for each in (model, dataclasses.replace(model, nodes=tuple(turned)))
    )
    return before[np.linalg.norm(after - before, axis=1) > 1e-4]


def distance_to(points, loft):
    """How far the furthest of some points is from a loft's surface."""
    a, b, c, d = loft.grid[:-1, :-1], loft.grid[1:, :-1], loft.grid[1:, 1:], loft.grid[:-1, 1:]
    return point_distances(np.stack([a, b, c, a, c, d], 2).reshape(-1, 3, 3), points[::5]).min(1).max()
