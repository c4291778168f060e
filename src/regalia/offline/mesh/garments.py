"""All that the mesh solver works out once for a character."""

from dataclasses import dataclass

import numpy as np

from regalia.definition.fabric import KEEPS_SHAPE
from regalia.kernels.cloth.sheet import (
    APART,
    FIRM,
    GARMENT,
    LIES_OVER,
    OUTER,
    SLOT,
    TOUCHES,
    UNSEEN,
    Sheet,
    SheetState,
    new_state,
)
from regalia.kernels.cloth.simulate import measure_rest
from regalia.kernels.cloth.surface import Surface
from regalia.maths import transforms
from regalia.maths.arrays import WIDTH, Array, Bools, Floats, aligned
from regalia.model.humanoid import find_humanoid
from regalia.offline.mesh.body import Body, make_body, skin_of
from regalia.offline.mesh.drawn import Palette, gather_drawn
from regalia.offline.mesh.following import Following
from regalia.offline.mesh.guides import set_guides
from regalia.offline.mesh.links import Links, make_links
from regalia.offline.mesh.samples import make_samples, thicknesses
from regalia.offline.mesh.surfaces import arranged
from regalia.offline.mesh.weaving import weave
from regalia.runtime.prototype import Prototype

# Lengths are fractions of the character's size.
#: The usual gap. It hides the body between two samples, and is too small to be seen as hovering.
_GAP = 0.006
#: What was modelled inside the body may sink this much deeper. It is hidden, and held exactly it would fight the rest.
_PLAY = 0.02
#: A lump may stray by this fraction of its own length: a swing of 11°.
_LUMP_REACH = 0.2
#: Hair this near to the head that it grows on lies on the scalp.
_SCALP = 0.02
#: Two garments within this of each other in the bind pose are layered as they were modelled, whatever their order.
_LAYERED = 0.1
#: From a root that is under the floor, a garment rises by at most this fraction of its length: a slope of 24°.
_RISE = 0.4
#: One sample in this many meets its own garment, whose folds are as large as a cell.
_SELF_SAMPLES = 3
#: An arc that turns by 15° within a cell stands off its chord by this fraction of the cell.
_BULGE = 0.033
#: A strand that hangs from within this fraction of a garment's height from its top lies over it.
_COLLAR = 0.25


@dataclass(frozen=True)
class Garments:
    links: Links
    sheet: Sheet
    #: These three are in the bind pose. Each simulation starts from copies.
    state: SheetState
    body: Body
    layers: Surface
    #: The height of the floor in character space; minus infinity if there is none.
    ground: float
    following: Following


def make_garments(prototype: Prototype, chosen: list[int]) -> Garments:
    """The garments of some of a rig's drivers."""
    model, links, palette = prototype.model, make_links(prototype.rig, chosen), Palette(prototype.model)
    drawn = gather_drawn(model, palette)
    roles = humanoid.roles if (humanoid := find_humanoid(model, prototype.rig.roles)) else {}
    skin = skin_of(prototype, drawn, links, roles)
    own = skin.rest[np.unique(skin.triangles[skin.stands[skin.parts]])]
    size = max(float(np.ptp(np.concatenate([own, links.rest]), axis=0).max()), 1e-3)
    samples = make_samples(drawn, links, palette, size)
    body = make_body(prototype, skin, roles, palette, samples["rest"], size)
    woven = weave(links, _on_scalp(links, body, size), thicknesses(samples, links))
    facings = _facings(prototype, links)
    meets = _meets(links, body)
    encloses = _enclosed(links, body, facings) & meets
    set_guides(prototype, links, body, encloses, woven.particles, palette, size)
    moves = (samples["factors"] * woven.particles["inverse_mass"][samples["particles"]]).any(1)
    samples = samples[moves]
    samples["root"] = woven.particles["root"][samples["particles"][:, 0]]
    loose = (samples["weights"] * (samples["links"] >= 0)).sum(1)
    samples["rise"] = _RISE * loose * transforms.length(samples["rest"] - links.rest[samples["root"]])

    garments = np.zeros(links.garments.max() + 1, GARMENT)
    garments["facing"] = facings
    garments["friction"][links.garments] = links.fabric("friction")
    garments["gap"][links.garments] = np.nan_to_num(links.fabric("gap"), nan=_GAP * size)
    sides = transforms.length(links.rest[woven.triangles] - links.rest[np.roll(woven.triangles, 1, 1)])
    np.maximum.at(garments["cell"], links.garments[woven.triangle_links], sides.max(1, initial=0))
    slots = np.zeros(len(palette.nodes), SLOT)
    slots["node"], slots["bind"] = palette.nodes, np.array(palette.binds)[:, :3].swapaxes(1, 2)
    sheet = Sheet.of(
        slots=slots,
        particles=woven.particles,
        links=woven.links,
        edges=woven.edges,
        bends=woven.bends,
        samples=samples,
        garments=garments,
        layering=np.zeros((len(garments), len(garments))),
        ranks=np.where(
            body.is_unseen, UNSEEN, np.where(encloses, FIRM, np.where(encloses.any(1, keepdims=True), OUTER, -1))
        ),
        body_gaps=np.where(meets, garments["gap"][:, None], np.nan)[samples["garment"]],
        layer_gaps=_layer_gaps(links, samples, garments),
    )
    sheet.constants["size"] = size
    is_inward = garments["facing"][links.garments[woven.triangle_links], None] < 0
    outward = np.where(is_inward, woven.triangles[:, ::-1], woven.triangles)
    layers = arranged(links.rest, outward, links.garments[woven.triangle_links], len(garments))

    state, heights = new_state(sheet), np.zeros(sheet.layer_gaps.shape)
    bind_pose = aligned((len(model.nodes), WIDTH))
    bind_pose[:] = model.rest_world.reshape(-1, WIDTH)
    measure_rest(sheet, state, body.surface, layers, bind_pose, heights)
    _hold_lumps(sheet, links)
    sheet.body_gaps[sheet.body_gaps < 0] -= _PLAY * size
    _layer(sheet, links.is_closed, heights * (np.abs(heights) < _LAYERED * size))
    following = Following(model, links, float(np.ptp(np.append(own[:, 1], samples["rest"][:, 1]))))
    return Garments(links, sheet, state, body, layers, _ground(prototype, own, samples["rest"], size), following)


def _ground(prototype: Prototype, own: Floats, samples: Floats, size: float) -> float:
    """The definition's; or else the level that the character stands on, unless its garments hang below that."""
    if (ground := prototype.rig.definition.ground) is not None:
        return ground
    lowest = float(own[:, 1].min(initial=np.inf))
    return lowest if samples[:, 1].min(initial=np.inf) > lowest - 0.05 * size else -np.inf


def _on_scalp(links: Links, body: Body, size: float) -> Bools:
    """The links that keep their shape and lie, from the root on, on the upper half of the part that they grow from."""
    is_pinned, anchors = np.zeros(len(links.nodes), bool), np.full(len(links.nodes), -1)
    for link in np.flatnonzero(links.fabric("hold") >= KEEPS_SHAPE).tolist():
        parent, tip = links.parents[link], links.rest[links.tips[link]]
        if parent < 0 or is_pinned[parent]:
            anchors[link] = links.parent_nodes[link] if parent < 0 else anchors[parent]
            head = body.points[((body.nodes == anchors[link]) & (body.lozenges < 0))[body.point_parts]]
            if len(head) and tip[1] > (head[:, 1].min() + head[:, 1].max()) / 2:
                is_pinned[link] = transforms.length(head - tip).min() < _SCALP * size
    return is_pinned


def _hold_lumps(sheet: Sheet, links: Links) -> None:
    """Narrow the reach of a rigid lump that is set into the body, such as a bun, which would roll round the skull."""
    tips = sheet.samples["tip"]
    is_drawn, is_buried = np.isin(links.tips, tips), np.isin(links.tips, tips[(sheet.body_gaps < 0).any(1)])
    is_lump = is_buried & (np.bincount(links.garments, is_drawn)[links.garments] == 1)
    is_lump &= (links.fabric("hold") >= KEEPS_SHAPE) & np.array([driver.reach is None for driver in links.drivers])
    sheet.particles["reach"][links.tips[is_lump]] = _LUMP_REACH * links.lengths[is_lump]


def _meets(links: Links, body: Body) -> Bools:
    """(garments, parts): whether they collide. A lozenge counts for the garments that have it in their `collide`."""
    meets = np.tile(body.lozenges < 0, (links.garments.max() + 1, 1))
    for garment, driver in zip(links.garments.tolist(), links.drivers, strict=True):
        meets[garment] |= np.isin(body.lozenges, driver.contacts)
    # One that a link carries has no part in that link's garment's motion.
    meets[:, links.owners[body.nodes] >= 0] = False
    return meets


def _layer_gaps(links: Links, samples: Array, garments: Array) -> Floats:
    """(samples, garments): a sample stays off a sheet by the thickness of what is drawn on that, and its own gap.

    Another garment's sheet also gets room for the way that its skin bulges between its particles.
    """
    on_sheet = np.einsum("ij,ijk->ik", samples["factors"], links.rest[samples["particles"]])
    is_free = np.abs(samples["factors"].sum(1) - 1) < 1e-6
    offsets = transforms.length(samples["rest"] - on_sheet)
    thickness = [
        np.quantile(own, 0.8) if len(own := offsets[is_free & (samples["garment"] == i)]) else 0
        for i in range(len(garments))
    ]
    gaps = garments["gap"][samples["garment"], None] + np.array(thickness)
    gaps += _BULGE * garments["cell"] * (samples["garment"][:, None] != np.arange(len(garments)))
    skipped = np.flatnonzero(np.arange(len(samples)) % _SELF_SAMPLES)
    gaps[skipped, samples["garment"][skipped]] = np.nan
    return np.asarray(gaps)


def _facings(prototype: Prototype, links: Links) -> Floats:
    """For each garment, whether its normals point away from the joint that it hangs from: 1 or -1; 0 for a strand."""
    anchors, is_top = np.zeros(links.garments.max() + 1, int), links.parents < 0
    anchors[links.garments[is_top]] = links.parent_nodes[is_top]
    outward = (links.rest[links.tips] - prototype.model.rest_world[anchors[links.garments], :3, 3]) * [1, 0, 1]
    sides = np.bincount(links.garments, transforms.dot(links.normals, outward))
    return np.where(np.bincount(links.garments, links.lefts != links.rights) > 0, np.copysign(1, sides), 0)


def _enclosed(links: Links, body: Body, facings: Floats) -> Bools:
    """(garments, parts): whether a closed row goes round the middle of a part that reaches into it."""
    encloses = np.zeros((len(facings), len(body.nodes)), bool)
    middles = body.boxes.mean(1)
    for garment in np.flatnonzero(links.is_closed).tolist():
        own = np.flatnonzero(links.garments == garment)
        tips, heights = links.rest[links.tips[own]], links.rest[np.append(links.pivots[own], links.tips[own]), 1]
        nearest = ((middles[:, None] - tips) ** 2).sum(2).argmin(1)
        is_behind = transforms.dot(middles - tips[nearest], links.normals[own][nearest]) * facings[garment] < 0
        encloses[garment] = is_behind & (body.boxes[:, 0, 1] < heights.max()) & (body.boxes[:, 1, 1] > heights.min())
    return encloses


def _layer(sheet: Sheet, is_closed: Bools, heights: Floats) -> None:
    """Decide which garment lies over which: as they were modelled, or else strands over open garments over closed
    ones, as hair lies over a cape over a skirt; and among the same kind, the later over the earlier. But a strand
    that hangs from well below an open garment's top lies under it, as a belt's straps or a tail do under a cape.

    `heights` (samples, garments) say how far each sample is over each sheet, where it is closely over or under it.
    """
    count, own = len(sheet.garments), sheet.samples["garment"]
    votes = np.zeros((count, count))
    np.add.at(votes, own, np.sign(heights))
    lead, has_sheet = votes - votes.T, sheet.garments["cell"] > 0
    ranks = np.arange(count) + count * np.where(has_sheet, ~is_closed, 2)
    is_mine, levels = own == np.arange(count)[:, None], sheet.samples["rest"][:, 1]
    tops, hems = np.where(is_mine, levels, -1e9).max(1), np.where(is_mine, levels, 1e9).min(1)
    is_covered = ~has_sheet[:, None] & has_sheet & ~is_closed & (tops[:, None] < tops - _COLLAR * (tops - hems))
    is_over = np.where(lead == 0, (ranks[:, None] > ranks) & ~is_covered, lead > 0) & ~np.eye(count, dtype=bool)
    sheet.layering[:] = np.where(has_sheet, np.where(is_over, LIES_OVER, TOUCHES), APART)
    # What was modelled through a garment that it lies over may stay there.
    sheet.layer_gaps[is_over[own] & (heights < 0)] = np.nan
