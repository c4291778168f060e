"""A figure of boxes with hands of several kinds, and props whose landmarks are known.

The figure is built in a T pose with its palms down. It faces +Z, so its left is +X.
"""

import dataclasses

import numpy as np

from regalia.maths import transforms
from regalia.model import Geometry, Level, Model, Node, Segment, Skin

import shapes

#: Of the right hand, and of the left with X negated: the middle of a grip 3 cm thick that touches the palm.
GRIP = np.array([-0.81, 1.37, 0])
#: The top of the forearm, the back, and the crown.
FOREARM, BACK, CROWN = 1.44, -0.12, 1.76


def box(low, high):
    """Its corners, (12, 3, 3)."""
    positions, triangles, _ = shapes.cube()
    return (np.add(low, high) / 2 + positions * np.abs(np.subtract(high, low)) / 2)[triangles]


def rod(low, high, x, z=None, at=(0, 0)):
    """A box along Y, with these half-widths."""
    z = x if z is None else z
    return box((at[0] - x, low, at[1] - z), (at[0] + x, high, at[1] + z))


def lathe(*outline, sides=16):
    """The corners of an outline of (radius, height) that is turned about Y."""
    radii, heights = np.array(outline, float).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    points = np.stack([radii * np.cos(angles), heights + 0 * angles, radii * np.sin(angles)], -1)
    return points.reshape(-1, 3)[shapes.quads(np.arange(points[..., 0].size).reshape(points.shape[:2]))]


def geometry(corners, owners=None):
    positions = np.asarray(corners, "f4").reshape(-1, 3)
    skinning = () if owners is None else (np.asarray(owners, "u2")[:, None], np.ones((len(positions), 1), "f4"))
    segment = Segment({"POSITION": positions}, np.arange(len(positions), dtype="u4").reshape(-1, 3), *skinning)
    return Geometry("mesh", (Level((segment,)),))


def prop(corners, name="mesh"):
    return Model((Node(name, geometry=geometry(corners)),))


def _arm(side, hands, roll):
    """Rows of name, parent, place and drawn corners. `roll` turns the hand about the arm, in degrees."""
    name = {"left": "left{}", "right": "right{}"}[side].format
    rows = [
        (name("UpperArm"), "chest", (0.2, 1.4, 0), box((0.2, 1.35, -0.05), (0.47, 1.45, 0.05))),
        (name("LowerArm"), name("UpperArm"), (0.47, 1.4, 0), box((0.47, 1.36, -0.04), (0.72, FOREARM, 0.04))),
    ]
    palm, thumb = box((0.72, 1.385, -0.04), (0.82, 1.415, 0.04)), box((0.74, 1.39, 0.04), (0.79, 1.41, 0.08))
    mitten = np.r_[palm, box((0.82, 1.39, -0.04), (0.9, 1.41, 0.04))]
    drawn = {
        "fingers": palm,
        "thumb": mitten,
        "mitten": np.r_[mitten, thumb],
        "block": rod(1.36, 1.44, 0.04, at=(0.76, 0)),
    }
    hand = [(name("Hand"), name("LowerArm"), (0.72, 1.4, 0), drawn[hands])] if hands else []
    if hands in ("fingers", "thumb"):
        hand += [(name("Thumb1"), name("Hand"), (0.75, 1.4, 0.03), thumb)]
        hand += [(name("Thumb2"), name("Thumb1"), (0.77, 1.4, 0.06), None)]
    for finger, z in {"Index": 0.03, "Middle": 0, "Little": -0.03}.items() if hands == "fingers" else ():
        hand += [(name(finger + "1"), name("Hand"), (0.82, 1.4, z), rod(1.39, 1.41, 0.04, 0.01, (0.86, z)))]
        hand += [(name(finger + "2"), name(finger + "1"), (0.86, 1.4, z), None)]

    def moved(points, degrees):
        turned = transforms.rotate(transforms.from_euler([degrees, 0, 0]), np.subtract(points, (0, 1.4, 0)))
        return (turned + np.array([0, 1.4, 0])) * [1 if side == "left" else -1, 1, 1]

    return [
        (joint, parent, moved(place, degrees), None if corners is None else moved(corners, degrees))
        for part, degrees in ((rows, 0), (hand, roll))
        for joint, parent, place, corners in part
    ]


def figure(hands="fingers", *, axes=None, pose=None, roll=0, slots=False, head="head"):
    """`hands` is "fingers", "thumb", "mitten", "block" or None. `axes` seeds random joint axes.

    `pose` turns joints, by degrees about the axes of the T pose, after the skin is bound. With `slots`, each hand has
    a joint at `GRIP` whose Y is forward.
    """
    rows = [
        ("hips", "", (0, 0.9, 0), rod(0.82, 1.1, 0.16, 0.1)),
        ("chest", "hips", (0, 1.1, 0), rod(1.1, 1.48, 0.19, -BACK)),
        (head, "chest", (0, 1.52, 0), dome(0.09) + np.array([0, CROWN - 0.09, 0])),
    ]
    rows[2] = (*rows[2][:3], np.r_[rows[2][3], lathe((0, 1.53), (0.09, 1.53), (0.09, CROWN - 0.09))])
    for side, x in (("left", 0.09), ("right", -0.09)):
        rows += _arm(side, hands, roll)
        rows += [(f"slot_{side}", f"{side}Hand", GRIP * [-np.sign(x), 1, 1], None)] * slots
        rows += [(f"{side}UpperLeg", "hips", (x, 0.9, 0), rod(0.45, 0.82, 0.07, at=(x, 0)))]
        rows += [(f"{side}LowerLeg", f"{side}UpperLeg", (x, 0.45, 0), rod(0, 0.45, 0.05, at=(x, 0)))]
        rows += [(f"{side}Foot", f"{side}LowerLeg", (x, 0.05, 0), None)]
    names, random = [row[0] for row in rows], np.random.default_rng(axes)
    bound, world, nodes = [], [], []
    for name, parent, place, _ in rows:
        own = transforms.unit(random.normal(size=4)) if axes else transforms.IDENTITY
        bound.append(transforms.compose(place, transforms.from_euler([90, 0, 0]) if name[:4] == "slot" else own))
        above = names.index(parent) if parent else -1
        carried = world[above] @ np.linalg.inv(bound[above]) if parent else np.eye(4)
        bend = transforms.compose(place, transforms.from_euler((pose or {}).get(name, (0, 0, 0))))
        world.append(carried @ bend @ transforms.compose(np.negative(place)) @ bound[-1])
        nodes.append(Node(name, above).placed(np.linalg.inv(world[above]) @ world[-1] if parent else world[-1]))
    drawn = [(joint, row[3]) for joint, row in enumerate(rows) if row[3] is not None]
    owners = np.concatenate([np.full(3 * len(corners), joint) for joint, corners in drawn])
    skin = Skin(tuple(range(len(rows))), np.linalg.inv(bound))
    return Model((*nodes, Node("body", geometry=geometry(np.concatenate([c for _, c in drawn]), owners), skin=skin)))


def holding(model, joint, name, corners, *, on_a_child=False, **transform):
    """With a rigid mesh on a joint. An optimizer puts it on a child that has no name."""
    parent, mesh = [node.name for node in model.nodes].index(joint), geometry(corners)
    added = [Node(name, parent, geometry=None if on_a_child else mesh, **transform)]
    added += [Node("", len(model.nodes), geometry=mesh)] * on_a_child
    return dataclasses.replace(model, nodes=(*model.nodes, *added))


def dome(radius):
    angles = np.linspace(0, np.pi / 2, 6)
    return lathe(*zip(radius * np.cos(angles), radius * np.sin(angles), strict=True))


def _helmet():
    shell = np.r_[dome(0.105), lathe((0.105, -0.14), (0.105, -0.06), (0.105, 0))]
    _, y, z = shell.mean(1).T
    return shell[~((z > 0.06) & (y > -0.06) & (y < 0))]


def _stave():
    steps = np.linspace(-0.6, 0.6, 13)
    return [rod(y - 0.05, y + 0.05, 0.025, 0.012, (-0.4 * y * y, 0)) for y in steps]


def _heater():
    rows = [rod(0.3 - 0.1 * n - 0.1, 0.3 - 0.1 * n, half, 0.01, (0, 0.01)) for n, half in enumerate(_HEATER)]
    return [*rows, box((-0.09, -0.015, -0.03), (0.09, 0.015, 0))]


_HEATER = 0.25, 0.25, 0.25, 0.21, 0.15, 0.06
_TO_FACE_Z = transforms.to_matrix(transforms.from_euler([90, 0, 0])).T
#: What is held has its grip at the origin, +Y by the thumb, and its edge or muzzle toward +X. What is worn has +Y up,
#: and its outside or its front toward +Z.
PROPS = {
    name: np.concatenate(parts)
    for name, parts in {
        "sword": [
            rod(-0.09, -0.06, 0.025),
            rod(-0.06, 0.06, 0.015),
            rod(0.06, 0.085, 0.1, 0.015),
            rod(0.085, 0.8, 0.028, 0.004),
        ],
        "rapier": [lathe((0, -0.07), (0.015, -0.07), (0.015, 0.05), (0.06, 0.05), (0.05, 0.09), (0.007, 0.1), (0, 1))],
        "knife": [rod(-0.055, 0.055, 0.014, 0.011), rod(0.055, 0.22, 0.02, 0.002)],
        "axe": [rod(-0.13, 0.55, 0.015), box((-0.03, 0.38, -0.012), (0.19, 0.53, 0.012))],
        "mace": [rod(-0.11, 0.35, 0.015), rod(0.35, 0.47, 0.055)],
        "spear": [rod(-0.85, 0.95, 0.015), rod(0.95, 1.2, 0.04, 0.005)],
        "bow": [*_stave(), rod(-0.62, 0.62, 0.002, at=(-0.15, 0))],
        "pistol": [rod(-0.045, 0.04, 0.022, 0.013), box((-0.025, 0.04, -0.013), (0.19, 0.075, 0.013))],
        "shield": _heater(),
        "buckler": [lathe((0, 0.04), (0.12, 0.03), (0.24, 0), (0.24, 0.01), (0.12, 0.04), (0, 0.05)) @ _TO_FACE_Z],
        "quiver": [lathe((0, -0.3), (0.05, -0.3), (0.05, 0.3), (0.045, 0.3), (0.045, -0.29), (0, -0.29))],
        "backpack": [box((-0.15, -0.21, 0), (0.15, 0.21, 0.15)), box((-0.09, -0.15, 0.15), (0.09, 0, 0.19))],
        "mug": [
            lathe((0, -0.05), (0.04, -0.05), (0.04, 0.05), (0.035, 0.05), (0.035, -0.045), (0, -0.045))
            + np.array([0, 0, 0.075]),
            box((-0.007, -0.035, 0), (0.007, 0.035, 0.01)),
            *(box((-0.007, y, 0.01), (0.007, y + 0.01, 0.037)) for y in (-0.035, 0.025)),
        ],
        "hat": [lathe((0.17, 0), (0.095, 0), (0.095, 0.16), (0, 0.16))],
        "cap": [dome(0.097), box((-0.06, 0, 0.085), (0.06, 0.004, 0.17))],
        "helmet": [_helmet()],
    }.items()
}
