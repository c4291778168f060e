"""From links and their fabrics to a sheet's masses and constraints."""

from typing import NamedTuple

import numpy as np

from regalia.definition.fabric import KEEPS_SHAPE
from regalia.kernels.cloth.sheet import BEND, EDGE, GRAVITY, LINK, PARTICLE
from regalia.maths import transforms
from regalia.maths.arrays import Array, Bools, Floats, Ints
from regalia.offline.mesh.links import Links

#: kg/m³: half of the air's density times the drag coefficient of a flat plate.
_AIR = 0.5 * 1.2 * 1.2
#: No link is given less than this fraction of its garment's mean area. One pass over constraints cannot carry a heavy
#: particle on a much lighter one.
_LEAST_AREA = 0.4
#: A cell cannot wrinkle, so it is soft in the ways in which wrinkles would let it give: across the garment when it is
#: pushed together, and in shear. These are the lengths of cloth, in the garment's own, whose weight would halve a cell.
_GATHERING, _SHEARING = 0.25, 0.25
#: Cloth bends no more tightly than its joints can show: its bending length is at least this fraction of a cell.
_LEAST_BENDING = 0.4
#: A strand that keeps its shape has a bending length of at least so many times its radius, or it would crumple.
_THICK_BENDING = 5.0
#: The sharpest fold at a particle stretches the outside of what is drawn there by this fraction. It is kept within
#: these degrees: at a sharper one, skinning would pinch even a thin surface.
_FOLD_STRAIN, _SHARPEST = 0.3, (15.0, 70.0)
#: Contacts stretch cloth by at most this fraction more than its own weight does.
_MOST_STRAIN = 0.05
#: A sheet that keeps its shape is taken for hair, whose strands slide along each other. It is so many times as soft
#: in those two ways, and contacts may shear it by this fraction more.
_UNWOVEN_SOFTNESS, _UNWOVEN_STRAIN = 4.0, 0.1
#: With no `reach`, a particle may stray by this many times its distance from its root: a swing of 74°.
_USUAL_REACH = 1.2
#: In a garment that goes all round, a thigh must be able to lift it by 130°.
_CLOSED_REACH = 1.8
#: The pull to the modelled shape is gravity's on a pendulum, which is no shorter than this fraction of the garment.
_SHORTEST_PENDULUM = 0.15
#: A row's `turbulence` is a multiple of the rods' damping. Gusts of this fraction of the air's speed look as strong.
_FLUTTER = 0.12


class Weave(NamedTuple):
    particles: Array
    links: Array
    edges: Array
    bends: Array
    #: The triangles of rows, and the link that each lies beside.
    triangles: Ints
    triangle_links: Ints


def weave(links: Links, is_pinned: Bools, thicknesses: Floats) -> Weave:
    """`is_pinned` says which links' tips stay at their guides. The particles' slots are left to the caller."""
    own, lengths, tips = np.arange(len(links.nodes)), np.maximum(links.lengths, 1e-6), links.tips
    in_row, density = links.lefts != links.rights, links.fabric("density")
    middles = (links.rest[links.pivots] + links.rest[tips]) / 2
    spans = transforms.length(middles[links.rights] - middles)
    widths = np.where(in_row, (spans + transforms.length(middles[links.lefts] - middles)) / 2, _mean(links, lengths))
    widths = np.maximum(widths, 1e-6)
    areas = np.maximum(widths * lengths, _LEAST_AREA * _mean(links, widths * lengths))

    particles = np.zeros(len(links.rest), PARTICLE)
    particles["rest"], particles["carrier"], particles["root"] = links.rest, -1, np.arange(len(particles))
    is_free = np.isin(np.arange(len(particles)), tips[~is_pinned])
    masses = np.bincount(np.append(links.pivots, tips), np.tile(areas * density / 2, 2))
    particles["inverse_mass"] = is_free / masses
    starts_anew = ~np.isin(links.pivots, tips)
    particles["carrier"][links.pivots[starts_anew]] = links.parents[starts_anew]
    distances = np.zeros(len(own))
    for link in np.flatnonzero(~is_pinned).tolist():
        distances[link] = lengths[link] + (distances[links.parents[link]] if links.parents[link] >= 0 else 0)
        particles["root"][tips[link]] = particles["root"][links.pivots[link]]
    longest = np.zeros(links.garments.max() + 1)
    np.maximum.at(longest, links.garments, np.maximum(distances, lengths))
    longest = longest[links.garments]

    given = np.array([driver.reach for driver in links.drivers], float)
    usual = np.where(links.is_closed[links.garments], _CLOSED_REACH, _USUAL_REACH)
    hold, stretch = links.fabric("hold"), links.fabric("stretch")
    # What was modelled standing out is stiff enough to, or it would topple as soon as the head tilts.
    lift, rises = (
        np.minimum(hold / KEEPS_SHAPE, 1),
        transforms.unit(links.rest[tips] - links.rest[particles["root"][tips]])[:, 1],
    )
    for name, values in {
        "reach": np.where(np.isnan(given), usual * distances, given),
        "hold": (hold + lift * (1 + rises)) * GRAVITY / np.maximum(distances, _SHORTEST_PENDULUM * longest),
        "lift": lift,
        "gravity": 1,
        "drag": _AIR / density,
        "damping": links.fabric("damping"),
        "flutter": np.minimum([_FLUTTER * driver.turbulence for driver in links.drivers], 1),
        "phase": [driver.phase for driver in links.drivers],
    }.items():
        particles[name][tips] = values

    records = np.zeros(len(own), LINK)
    records["pivot"], records["tip"], records["parent"] = links.pivots, tips, links.parents
    records["node"], records["parent_node"], records["garment"] = links.nodes, links.parent_nodes, links.garments
    records["left"], records["right"], records["slack"] = links.lefts, links.rights, 1 + stretch * longest
    records["longest"] = 1 + _MOST_STRAIN

    # Stiffnesses are for each unit of width, as multiples of the weight of a square metre.
    # Constraints go from root to tip, and so that one seldom waits for the one before it: a row at a time, and
    # along a row first the even places.
    down = np.lexsort((links.columns % 2, links.depths))
    weight, left = density * GRAVITY, down[links.rights[down] != down]
    right, stiff = links.rights[left], stretch / weight
    soft = 0.5 / (weight * longest)
    along = records["slack"] + _MOST_STRAIN
    is_unwoven = hold[left] >= KEEPS_SHAPE
    across = along[left] + _UNWOVEN_STRAIN * is_unwoven
    gathering, shearing = (soft / _GATHERING * spans / lengths)[left], soft[left] / _SHEARING
    gathering, shearing = (each * np.where(is_unwoven, _UNWOVEN_SOFTNESS, 1) for each in (gathering, shearing))
    edges = [
        _edges(links.pivots, tips, stiff * lengths / widths, stiff * lengths / widths, along, is_along=True)[down],
        _edges(tips[left], tips[right], (stiff * spans / lengths)[left], gathering, across),
        _edges(links.pivots[left], tips[right], shearing, shearing, across),
        _edges(tips[left], links.pivots[right], shearing, shearing, across),
    ]

    # The bending length is the cube root of the rigidity over the weight (Peirce, 1930).
    thick = np.maximum(thicknesses, np.where(starts_anew, 0, thicknesses[links.parents])).clip(1e-9)
    least = np.maximum(_LEAST_BENDING * _mean(links, lengths), _THICK_BENDING * thick * (hold >= KEEPS_SHAPE) * ~in_row)
    rigidity = weight * np.maximum(links.fabric("bending"), least) ** 3
    above = np.where(starts_anew, -1, links.pivots[links.parents])
    between = (lengths + np.where(starts_anew, 0, lengths[links.parents])) / 2
    inner = own[(links.lefts != own) & (links.rights != own)]
    inner = inner[np.argsort(links.columns[inner] % 3, kind="stable")]
    bends = [
        _bends(above, links.pivots, tips, links.parents, between / (rigidity * widths), between / thick)[down],
        _bends(
            tips[links.lefts[inner]],
            tips[inner],
            tips[links.rights[inner]],
            inner,
            (widths / (rigidity * lengths))[inner],
            (widths / thick)[inner],
        ),
    ]
    quads = np.stack([links.pivots[left], tips[left], tips[right], links.pivots[right]], 1)
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    every_edge, every_bend = np.concatenate(edges), np.concatenate(bends)
    every_edge = every_edge[is_free[every_edge["a"]] | is_free[every_edge["b"]]]
    return Weave(particles, records, every_edge, every_bend, triangles, left.repeat(2))


def _mean(links: Links, values: Floats) -> Floats:
    """For each link, the mean over its garment."""
    return np.asarray((np.bincount(links.garments, values) / np.bincount(links.garments))[links.garments])


def _edges(
    a: Ints, b: Ints, stretching: Floats, compressing: Floats, longest: Floats, *, is_along: bool = False
) -> Array:
    columns = [a, b, stretching, compressing, longest, np.full(len(a), is_along)]
    return np.asarray(np.rec.fromarrays(columns, dtype=EDGE), EDGE)


def _bends(a: Ints, b: Ints, c: Ints, link: Ints, compliance: Floats, slenderness: Floats) -> Array:
    angles = (_FOLD_STRAIN * slenderness).clip(*np.radians(_SHARPEST))
    sharpest = np.where(a < 0, np.inf, 2 * np.sin(angles / 2))  # A root may swing any way.
    return np.asarray(np.rec.fromarrays([a, b, c, link, compliance, sharpest], dtype=BEND), BEND)
