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
#: One that was skinned to them may be this far inside where its weights put it, or above. There may be no skin there.
_BACKSTOP = 0.003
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
    has no weights on them, is given theirs: left to itself it would ride up a raised thigh, and stay there.
    """
    particles["slot"] = palette.from_rest(links.particle_nodes)
    particles["guide_slots"], particles["guide_weights"] = particles["slot"][:, None], (1, 0, 0, 0)
    model, on_limbs = prototype.model, np.zeros(len(particles), bool)
    for cloth in prototype.rig.cloths:
        own = np.flatnonzero(np.isin(links.particle_nodes, cloth.grid))
        if len(own) and (cloth.first_joints[cloth.first_weights > 0] != cloth.anchor).any():
            points = cloth.rest_surface(model)[0]
            nodes, weights = _blurred(
                links.rest[own], points, cloth.first_joints, cloth.first_weights, _OWN_BLUR * size
            )
            particles["guide_slots"][own], particles["guide_weights"][own] = palette.from_rest(nodes), weights
            hangs_from = [cloth.anchor, *model.ancestors(cloth.anchor)]
            on_limbs[own] = weights[~np.isin(nodes, hangs_from)].sum() > _ON_LIMBS * len(own)
    # It may come as near to the limbs as its gap allows, and so lies on a raised thigh.
    room = transforms.length(links.rest[on_limbs, None] - body.points).min(1, initial=np.inf if len(body.points) else 0)
    particles["backstop"][on_limbs] = np.column_stack([np.maximum(room, _BACKSTOP * size), 0 * room + _BACKSTOP * size])
    for garment in np.flatnonzero(encloses.any(1)).tolist():
        own = np.union1d(links.pivots[links.garments == garment], links.tips[links.garments == garment])
        if not on_limbs[own].any():
            is_within = encloses[garment, body.point_parts]
            nodes = body.nodes[body.point_parts[is_within], None]
            nodes, weights = _blurred(
                links.rest[own], body.points[is_within], nodes, np.ones(nodes.shape), _LIMB_BLUR * size
            )
            particles["guide_slots"][own], particles["guide_weights"][own] = palette.from_rest(nodes), weights
            on_limbs[own] = True
    tips = links.tips[on_limbs[links.tips] & np.array([driver.reach is None for driver in links.drivers])]
    particles["reach"][tips] = np.minimum(particles["reach"][tips], _LIMB_REACH * size)


def _blurred(targets: Floats, points: Floats, nodes: Ints, weights: Floats, blur: float) -> tuple[Ints, Floats]:
    """The four heaviest nodes (targets, 4) and their weights, among those of the points that are nearest to each."""
    every = len(points) // _MOST_POINTS + 1
    used, columns = np.unique(nodes[::every], return_inverse=True)
    table = np.zeros((len(points[::every]), max(len(used), 4)))
    np.add.at(table, (np.arange(len(table))[:, None], columns.reshape(len(table), -1)), weights[::every])
    squares = ((targets[:, None] - points[::every]) ** 2).sum(2)
    blended = np.exp((squares.min(1, keepdims=True) - squares) / blur**2) @ table
    heaviest = np.argsort(-blended, axis=1, kind="stable")[:, :4]
    blended = np.take_along_axis(blended, heaviest, 1)
    return used[heaviest % len(used)], blended / blended.sum(1, keepdims=True)
