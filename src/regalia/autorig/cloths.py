"""The values of a `cloth` attachment that suit what it is made of."""

import dataclasses
import glob

import numpy as np

from regalia.assembly.cloth import hanging_points
from regalia.assembly.drape import resting_share
from regalia.autorig.figure import Figure
from regalia.autorig.garments import Garment, leaves_scalp
from regalia.autorig.kinds import KINDS, pendulum_for
from regalia.autorig.regions import Region
from regalia.autorig.selecting import Selected
from regalia.definition import ClothAttachment
from regalia.geometry.rest_surface import RestSurface
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Ints
from regalia.model import Model
from regalia.model.influences import anchor_of, hanging_joint
from regalia.model.mesh_names import mesh_names, mesh_reference
from regalia.rig import Rig

#: So many points on a cape say where it leaves the shoulders, whichever they are.
_POINTS = 200_000
#: The grid of hair that is under half as wide as it is long. It swings as one strand, since a sheet would wring it.
_LOCK = (1, 5)
#: A skirt has to fold round each leg and each knee, which takes cells of about a leg's radius, in the figure's heights.
_SKIRT_COLUMNS, _SKIRT_CELL = 16, 0.04
#: A garment that takes up this fraction of a turn goes round the body.
_ROUND = 0.6


def cloth_for(rig: Rig, mesh: int, name: str, kind: str) -> ClothAttachment:
    """A whole mesh as cloth of some kind."""
    surface = RestSurface(rig.model, [mesh])
    heights = surface.positions[:, 1]
    cloth = plain_cloth(rig, [mesh], name, kind, float(np.ptp(heights)))
    anchor = hanging_joint(rig.model, heights, surface.influences[0][:, 0])
    if anchor in (mesh, anchor_of(rig.model, mesh)):
        return cloth
    return dataclasses.replace(cloth, joint=rig.model.unique_name(anchor))


def plain_cloth(rig: Rig, meshes: list[int], name: str, kind: str, length: float) -> ClothAttachment:
    """Meshes that are all of a part go by the part's name, which outlasts a swap."""
    taken = set(mesh_names(rig.model.nodes).values())
    parts = [glob.escape(part) for part, own in rig.parts.items() if list(own) == meshes and part not in taken]
    references = parts[:1] or [mesh_reference(rig.model.nodes, mesh) for mesh in meshes]
    return ClothAttachment(
        name=name,
        mesh=tuple(references) if references[1:] else references[0],
        pendulum=pendulum_for(kind, length),
        fabric=KINDS[kind].fabric,
        stretch=0.25,
        turbulence=(0.5, 1.5 if kind == "cape" else 0.0),
    )


def _grid(garment: Garment) -> tuple[int, int] | None:
    """None leaves the grid to the cloth's own shape."""
    region = garment.region
    if garment.kind == "hair" and region.breadth[0] < 0.5 * (region.top - region.hem):
        return _LOCK
    if garment.kind == "skirt" and region.wrap((2 * region.top + region.hem) / 3) > _ROUND:
        rows = round((region.figure.hips - region.hem) / (_SKIRT_CELL * region.figure.height))
        return _SKIRT_COLUMNS, min(max(rows, 3), 10)
    return None


def _shows_holes(surface: RestSurface, triangles: Ints) -> bool:
    """Whether some triangles are one sheet, with no lining to face the other way, and are drawn from one side only."""
    segments = [surface.segments[number] for number in np.unique(surface.segment_numbers[triangles])]
    if all(material and material.double_sided for _, _, material in segments):
        return False
    a, b, c = surface.positions[surface.triangles[triangles].T]
    outward = transforms.unit((surface.centres[triangles] - surface.centres[triangles].mean(0)) * [1, 0, 1])
    normals = np.cross(b - a, c - a)
    # The normals of a sheet agree, either as they are or in facing away from its middle. Those of two sides cancel.
    agreement = max(transforms.length(normals.sum(0)), abs(transforms.dot(normals, outward).sum()))
    return bool(agreement > 0.6 * transforms.length(normals).sum())


def as_garment(figure: Figure, triangles: Bools) -> Garment:
    """What some triangles are, once someone has said that they are cloth."""
    region = Region(figure, np.flatnonzero(triangles))
    if region.top > (figure.head + figure.levels[-1]) / 2:
        return Garment("hair", region, leaves_scalp(region))
    starts_low = region.top < (figure.hips + figure.shoulders) / 2
    if region.hem < figure.hips and (starts_low or region.wrap((figure.hips + region.hem) / 2) > _ROUND):
        return Garment("skirt", region, figure.hips)
    return Garment("cape", region, None)


def cloth_of(rig: Rig, garment: Garment, selected: Selected, name: str) -> ClothAttachment:
    surface, humanoid, model = garment.region.figure.surface, garment.region.figure.humanoid, rig.model
    heights = surface.positions[surface.triangles[selected.triangles], 1]
    top, length = float(heights.max()), float(np.ptp(heights))
    pin = None if garment.attached is None else round(min(max((top - garment.attached) / length, 0.0), 0.9), 2)
    # Whatever its weights, a skirt hangs from the hips and hair from the head.
    joint = humanoid.roles.get({"skirt": "hips", "hair": "head"}.get(garment.kind, ""))
    if joint is None:
        vertices = np.unique(surface.triangles[selected.triangles])
        joint = hanging_joint(model, surface.positions[vertices, 1], surface.influences[0][vertices, 0])
        keyed = {track.node for clip in model.clips for track in clip.tracks}
        while joint >= 0 and stands_for_mesh(model, joint) and (joint not in keyed or model.nodes[joint].geometry):
            joint = model.nodes[joint].parent
    if pin is None:  # Assembly would find it from fewer points, and so by the order of the triangles.
        points = hanging_points(surface.positions, surface.triangles[selected.triangles], heights, _POINTS)[0]
        pin = round(resting_share(points, model.rest_world[joint, :3, 3]), 3)
    return dataclasses.replace(
        plain_cloth(rig, selected.meshes, name, garment.kind, length),
        select=selected.selection,
        pin=pin,
        joint=None if joint < 0 else model.unique_name(joint),
        grid=_grid(garment),
        double_sided=_shows_holes(surface, garment.region.triangles),
    )


def stands_for_mesh(model: Model, node: int) -> bool:
    """Whether a node has a mesh, or is no joint and holds nothing but meshes, as exporters wrap them."""
    is_wrapper = node not in model.joints and all(model.nodes[each].geometry for each in model.subtree(node)[1:])
    return bool(model.nodes[node].geometry) or (is_wrapper and bool(model.children[node]))
