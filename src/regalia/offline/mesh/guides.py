"""Where each particle is when nothing is simulated, and how far it may stray from there."""

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Array, Bools, Floats, Ints
from regalia.offline.mesh.body import Body
from regalia.offline.mesh.drawn import Palette
from regalia.offline.mesh.links import Links
from regalia.runtime.prototype import Prototype

# Lengths are fractions of the character's size.
#: A garment that follows limbs may stray this far from where they put it, unless it has a `reach`.
_LIMB_REACH = 0.08
#: One that was skinned to them may ride this far up from where its weights put it. There may be no skin under it.
_BACKSTOP = 0.003
#: One that hangs past the knees has to ride up when they part. It may, while it covers this much below its top,
#: which is two thirds of a thigh; and while it overlaps by this much any skin that ends under it.
_COVERED, _HEM = 0.17, 0.03
#: With more slack than this a leg could step out of it. So one whose hem is too far below the knees to clear them has
#: less, and at twice this none.
_MOST_SLACK = 0.1
#: Its joints stay this far off drawn skin.
_MARGIN = 0.015
#: The crease of the hip would fold it into the thigh. So it comes no nearer to drawn skin than its weights put it down
#: to the first of these distances below its top, and freely from the second.
_CREASE = (0.085, 0.17)
#: Weights are averaged over about this distance: those that the artist gave, and those of the limbs within a garment.
_OWN_BLUR, _LIMB_BLUR = 0.03, 0.04
#: A cloth with more than this fraction of its first weights off its anchor and those above was skinned to limbs.
_ON_LIMBS = 0.25
#: Weights are taken from at most this many points.
_MOST_POINTS = 4000


def set_guides(
    prototype: Prototype, links: Links, body: Body, encloses: Bools, particles: Array, palette: Palette, size: float
) -> None:
    """Fill in the particles' slots and guides, and narrow their reach where they follow limbs.

    A particle follows its own joint; in a `cloth`, the first weights around it. A garment that goes round limbs, and
    has no weights on them, is given theirs: left to itself it would ride up a raised thigh, and stay there. So is the
    part of a dress that hangs past the last joint that it has weights on, or the shins would bend through it.
    """
    model, count = prototype.model, len(particles)
    weights, on_limbs = np.zeros((count, len(model.nodes))), np.zeros(count, bool)
    weights[np.arange(count), links.particle_nodes], drops = 1, np.zeros(count)
    for cloth in prototype.rig.cloths:
        own = np.flatnonzero(np.isin(links.particle_nodes, cloth.grid))
        if len(own) and (cloth.first_joints[cloth.first_weights > 0] != cloth.anchor).any():
            first = cloth.rest_surface(model)[0], cloth.first_joints, cloth.first_weights
            weights[own] = _blurred(links.rest[own], *first, _OWN_BLUR * size, len(model.nodes))
            # A mesh that was rigid has all its weight on the node that held it.
            above = list({cloth.anchor, *model.ancestors(cloth.anchor), *model.parents[list(cloth.meshes)]} - {-1})
            on_limbs[own] = 1 - weights[own][:, above].sum(1).mean() > _ON_LIMBS
            drops[own] = links.rest[own, 1].max() - links.rest[own, 1]
    room, slack = _room(links.rest[on_limbs], drops[on_limbs], body, size), np.zeros(count)
    particles["backstop"][on_limbs] = np.maximum(room[:, None] * [1, 0], _BACKSTOP * size)
    for garment in np.flatnonzero(encloses.any(1)).tolist():
        own = np.union1d(links.pivots[links.garments == garment], links.tips[links.garments == garment])
        is_within, heights = encloses[garment, body.point_parts], links.rest[own, 1]
        nodes = body.nodes[body.point_parts[is_within], None]
        within = body.points[is_within], nodes, np.ones(nodes.shape)
        limbs = _blurred(links.rest[own], *within, _LIMB_BLUR * size, len(model.nodes))
        if on_limbs[own].any():
            joint_heights = model.rest_world[:, 1, 3]
            limbs *= (weights[own].max(0) < _ON_LIMBS) & (joint_heights > heights.min())
            if limbs.max() > _ON_LIMBS:
                knee = joint_heights[limbs.sum(0).argmax()]
                slack[own] = _slack(heights, knee, _top_of_skin(body, encloses[garment]), size)
                # What follows a shin has to come in over the knee as it rides up.
                particles["backstop"][own] += slack[own, None] * np.column_stack([limbs.sum(1), np.ones(len(own))])
        weights[own] = limbs + weights[own] * (1 - limbs.sum(1, keepdims=True)).clip(0)
        on_limbs[own] = True
    heaviest = np.argsort(-weights, axis=1, kind="stable")[:, np.arange(4) % len(model.nodes)]
    kept = np.take_along_axis(weights, heaviest, 1) * (np.arange(4) < len(model.nodes))
    particles["slot"] = palette.from_rest(links.particle_nodes)
    particles["guide_slots"] = palette.from_rest(np.where(kept > 0, heaviest, heaviest[:, :1]))
    particles["guide_weights"] = kept / kept.sum(1, keepdims=True)
    tips = links.tips[on_limbs[links.tips] & np.array([driver.reach is None for driver in links.drivers])]
    particles["reach"][tips] = np.minimum(particles["reach"][tips], _LIMB_REACH * size + slack[tips])


def _room(points: Floats, drops: Floats, body: Body, size: float) -> Floats:
    """How far particles may come in toward the limbs, to lie on a raised thigh. They are `drops` below their top.

    Where the limb is not drawn that is up to its core, so that a hand on the lap rests on the cloth.
    """
    is_solid = ~body.is_unseen[body.point_parts]
    if not is_solid.any():
        return np.zeros(len(points))
    distances = transforms.length(points[:, None] - body.points[is_solid])
    is_drawn = body.surface.parts["stands"][body.point_parts[is_solid][distances.argmin(1)]] > 0
    near_skin = (distances.min(1) - _MARGIN * size) * np.interp(drops / size, _CREASE, (0, 1))
    return np.asarray(np.where(is_drawn, near_skin, distances.min(1)))


def _slack(heights: Floats, knee: float, top_of_skin: float, size: float) -> Floats:
    """How far the particles of a dress, which are at these heights, may ride up."""
    highest = min(heights.max() - _COVERED * size, top_of_skin - _HEM * size)
    most = np.interp(knee - heights.min(), np.multiply([1, 2], _MOST_SLACK * size), [_MOST_SLACK * size, 0])
    return np.asarray((highest - heights).clip(0, most))


def _top_of_skin(body: Body, is_within: Bools) -> float:
    """The height above which some of these parts have only a stand-in."""
    is_drawn, tops = body.surface.parts["stands"] > 0, [np.inf]
    for part in np.flatnonzero(body.is_unseen & is_within).tolist():
        tops.append(body.boxes[is_drawn & (body.nodes == body.nodes[part]), 1, 1].max(initial=body.boxes[part, 0, 1]))
    return float(min(tops))


def _blurred(targets: Floats, points: Floats, nodes: Ints, weights: Floats, blur: float, count: int) -> Floats:
    """(targets, count): each node's weight among the points that are nearest to each target."""
    every = len(points) // _MOST_POINTS + 1
    table = np.zeros((len(points[::every]), count))
    np.add.at(table, (np.arange(len(table))[:, None], nodes[::every]), weights[::every])
    squares = ((targets[:, None] - points[::every]) ** 2).sum(2)
    blended = np.exp((squares.min(1, keepdims=True) - squares) / blur**2) @ table
    return np.asarray(blended / blended.sum(1, keepdims=True))
