"""A limb that stands 1.8 m tall on the Y axis and bends at 0.9 m, sleeves for it, and a judge of what can be seen."""

import dataclasses

import numpy as np

import regalia
from regalia.maths import transforms
from regalia.model import Clip, Geometry, Level, Material, Model, Node, Segment, Skin, Track

from humans import saved
from reference import Gltf
from shapes import quads

RADIUS = 0.15
JOINTS = (Node("lower"), Node("upper", 0, (0.0, 0.9, 0.0)))
SKIN = Skin((0, 1), np.linalg.inv(Model(JOINTS).rest_world))
BEND = Clip(
    "Bend",
    (Track(1, "rotation", np.float32([0, 1]), np.float32([transforms.IDENTITY, transforms.from_euler([0, 0, 50])])),),
)


def upper_weights(heights, knee=0.9):
    return np.clip((heights - knee) / 0.4 + 0.5, 0, 1)


def tube(radii, heights, *, sides=16, knee=0.9):
    """Its U goes round, and its V is half of the height."""
    radii, heights = (each[:, None] for each in np.broadcast_arrays(radii, heights))
    turns = np.linspace(0, 1, sides + 1)
    grid = np.stack(
        np.broadcast_arrays(radii * np.cos(2 * np.pi * turns), heights, radii * np.sin(2 * np.pi * turns)), -1
    )
    positions = grid.reshape(-1, 3).round(7).astype("f4")
    uvs = np.c_[np.tile(turns, len(heights)), positions[:, 1] / 2].astype("f4")
    upper = upper_weights(positions[:, 1], knee)
    joints = np.where(upper[:, None] > 0.5, [1, 0], [0, 1]).astype("u2")
    weights = np.take_along_axis(np.c_[1 - upper, upper], joints, 1).astype("f4")
    triangles = quads(np.arange(len(positions)).reshape(grid.shape[:2])).astype("u4")
    return Segment({"POSITION": positions, "TEXCOORD_0": uvs}, triangles, joints * (weights > 0), weights)


def rigged(name, *levels, material=None, morphs=(), clips=()):
    extras = {"targetNames": list(morphs)} if morphs else None
    geometry = Geometry(name, tuple(Level((each,)) for each in levels), (0.0,) * len(morphs), extras)
    return Model((*JOINTS, Node(name, geometry=geometry, materials=(material or Material(name),), skin=SKIN)), clips)


def limb_segment(rings=37, sides=16):
    return tube([0, *[RADIUS] * rings, 0], [0, *np.linspace(0, 1.8, rings), 1.8], sides=sides)


def limb(*, swells=False, levels=None):
    """With `swells`, the morph "Fat" makes it a fifth thicker, and the clip "Swell" turns that on."""
    segments = levels or [limb_segment()]
    if not swells:
        return saved(rigged("limb", *segments, clips=(BEND,)), "limb.glb")
    segments = [
        dataclasses.replace(s, targets=({"POSITION": s.positions * np.float32([0.2, 0, 0.2])},)) for s in segments
    ]
    swell = Clip("Swell", (Track(2, "weights", np.float32([0, 1]), np.float32([[0], [1]])),))
    return saved(rigged("limb", *segments, morphs=["Fat"], clips=(BEND, swell)), "limb.glb")


def sleeve(name="sleeve", radius=0.14, span=(0.42, 1.38), *, knee=0.9, material=None, rig=True, **keys):
    """A skin attachment. At its own radius, the limb is 1 cm outside it."""
    segment = tube(radius, np.linspace(*span, 17), sides=20, knee=knee)
    model = rigged(name, segment, material=material)
    if not rig:
        geometry = Geometry(name, (Level((dataclasses.replace(segment, joints=None, weights=None),)),))
        model = Model((Node(name, geometry=geometry),))
    return regalia.SkinAttachment(name=name, model=saved(model, f"{name}.glb"), **keys)


def wearing(base, *attachments):
    return regalia.load(regalia.Definition(base=base, attachments=attachments))


def played(character):
    return Gltf(saved(character.model, "played.glb"))


def corners(file, name, clip=None, time=0.0):
    """(triangles, 3, 3) of a mesh of one primitive."""
    (primitive,) = file.json["meshes"][file.nodes[file.names.index(name)]["mesh"]]["primitives"]
    return file.vertices(clip, time, name)[file.accessor(primitive["indices"]).astype(int).reshape(-1, 3)]


def seen(file, names, clip=None, time=0.0, view=(0, 0), count=40):
    """For a grid of parallel rays, by brute force: the mesh that each meets or "", whether from behind, and where."""
    axes = transforms.to_matrix(transforms.from_euler([view[1], view[0], 0]))
    meshes = [corners(file, name, clip, time) for name in names]
    owners, flat = np.repeat(names, list(map(len, meshes))), np.concatenate(meshes) @ axes
    low, high = flat.min((0, 1)), flat.max((0, 1))
    rays = low[:2] + (high - low)[:2] * (np.indices((count, count)).reshape(2, -1).T + 0.437) / count
    boxes = (flat[:, :, :2].min(1) <= rays[:, None]) & (rays[:, None] <= flat[:, :, :2].max(1))
    ray, triangle = np.nonzero(boxes.all(2))
    offsets = flat[triangle, :, :2] - rays[ray, None]
    ahead, behind = np.roll(offsets, -1, 1), np.roll(offsets, 1, 1)
    areas = ahead[..., 0] * behind[..., 1] - ahead[..., 1] * behind[..., 0]
    totals = areas.sum(1)
    met = (np.abs(totals) > 1e-12) & (areas * totals[:, None] >= 0).all(1)
    depths, is_back = np.full(boxes.shape[:2], -np.inf), np.zeros(len(flat), bool)
    depths[ray[met], triangle[met]] = (areas * flat[triangle, :, 2]).sum(1)[met] / totals[met]
    is_back[triangle] = totals < 0
    first, hit = depths.argmax(1), np.isfinite(depths).any(1)
    points = np.c_[rays, np.where(hit, depths.max(1), 0)] @ axes.T
    return np.where(hit, owners[first], ""), hit & is_back[first], points
