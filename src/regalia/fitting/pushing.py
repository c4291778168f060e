"""Pushing a garment out where the body is larger than it."""

import numpy as np

from regalia.fitting.layering import Garment, Layering
from regalia.fitting.sight import Sight
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints

#: The garment ends this far off the skin, as a fraction of the figure's size.
_CLEARANCE = 0.001
#: The width of the field in each round, in the same measure. Wide ones keep folds and buckles in shape, and narrow
#: ones part what wide ones cannot, such as two fingers.
_WIDTHS = np.geomspace(0.008, 0.003, 10)
#: A push that is deeper than its field is wide would crumple the cloth, so a field is widened to so many times that.
#: It is also no less than this share of the one before.
_GENTLY, _NARROWING = 1.2, 0.9
#: Only skin pushes that is seen from more than this share of all directions, by so many rays.
_OPEN, _RAYS = 0.2, 12
#: A field has no more sources than this, and is evaluated for so many points at once.
_MOST_SOURCES, _CHUNK = 600, 4096


def pushed_out(body: Layering, points: Floats, triangles: Ints) -> Floats:
    """Points (n, 3), moved so that their triangles clear the skin.

    Each round bends space itself, so a lining, the cloth over it and a buckle on that all move together.
    """
    surface, garment = body.surface, Garment(points, triangles)
    samples, clearance = body.samples(body.is_skin & ~body.is_feature), _CLEARANCE * surface.size
    # A body of overlapping blocks has skin within itself, which faces every way.
    sight = Sight(surface, body.is_skin, body.is_skin)
    sight.pose(surface.positions[sight.vertices], body.outward[sight.vertices])
    samples = samples.chosen(sight.openness(samples, _RAYS) > _OPEN)
    skin, outward = samples.of(surface.positions), transforms.unit(samples.of(body.outward), (0, 1, 0))
    depths = samples.of(body.depths)
    spread = 0.0
    for width in _WIDTHS * surface.size:
        garment.pose(points[garment.vertices])
        hits = garment.over(skin, outward, depths, clearance)
        is_out = hits.distance < clearance / 2
        if not is_out.any():
            break
        # Each corner is asked to move by the mean of what the skin under its triangles asks, the deepest counting most.
        needs, corners = clearance - hits.distance[is_out], garment.vertices[garment.triangles[hits.triangle[is_out]]]
        votes = hits.shares[is_out] * needs[:, None]
        totals, pushes = np.bincount(corners.ravel(), votes.ravel(), len(points)), np.zeros((len(points), 3))
        np.add.at(pushes, corners, votes[..., None] * (outward[is_out] * needs[:, None])[:, None])
        sources = np.flatnonzero(totals > 0)
        sources = sources[:: -(-len(sources) // _MOST_SOURCES)]
        spread = max(width, _GENTLY * float(np.quantile(needs, 0.75)), _NARROWING * spread)
        points = points + _field(points, points[sources], pushes[sources] / totals[sources, None], spread)
    return points


def _field(points: Floats, sources: Floats, pushes: Floats, width: float) -> Floats:
    """Shepard's interpolation with Gaussian weights, which fades to nothing away from the sources."""
    middle, moves = sources.mean(0), []
    sources = ((sources - middle) / width).astype(np.float32)
    for first in range(0, len(points), _CHUNK):
        own = ((points[first : first + _CHUNK] - middle) / width).astype(np.float32)
        squares = (own**2).sum(1)[:, None] + (sources**2).sum(1) - 2 * own @ sources.T
        weights = np.exp(-0.5 * squares.clip(0, 60))
        moves.append(weights @ pushes / np.maximum(weights.sum(1, keepdims=True), 1))
    return np.concatenate(moves)
