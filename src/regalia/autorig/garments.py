"""Which free regions of a figure are skirts, capes and hair, and down to where each lies on the body.

Lengths are fractions of the figure's height. Everything here is judged by shape, never by name.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regalia.autorig.figure import Figure
from regalia.autorig.regions import Region, free_pieces, merged, tall_regions
from regalia.geometry.anatomy import face
from regalia.geometry.topology import components
from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Ints

#: Nothing shorter than a hand's length swings enough to be seen.
_SHORTEST = 0.1
#: Two things touch within this distance, which is about that between cloth and the body that it lies on.
_TOUCHING = 0.015
#: A skirt reaches down this fraction of the thigh. A crotch is at about a quarter of it.
_BELOW_CROTCH = 0.45
#: Cloth is at least so wide, unless it is one of at least so many strips; a scabbard or a quiver is neither.
_NARROWEST, _STRIPS = 0.05, 4
#: Cloth is thinner than this fraction of its width, and a lock of hair than that of its length. Packs and buns are not.
_THIN = 0.3
#: A robe's hem spans at least so many times the area that the legs under it do.
_OVERHANG = 1.6
#: Above the hips, what goes further round the body than this fraction of a turn is a coat; unless it stands this far
#: off, as a cloak does.
_COAT, _CLOAK = 0.6, 0.03
#: Hair that ends this far below the head's joint has left the scalp. So has a narrow lock that ends this far from it.
_BELOW_HEAD, _OFF_HEAD = 0.02, 0.03
#: Hair rests on the head at a height where this share of it has the head so closely beneath it.
_RESTING, _BENEATH = 0.4, 0.04


class Garment(NamedTuple):
    kind: str
    region: Region
    #: The height above which it lies on the body; None where the shape of the garment itself says that best.
    attached: float | None


def find_garments(figure: Figure, is_taken: Bools) -> list[Garment]:
    """`is_taken` marks the triangles that swing already."""
    is_body = figure.is_limb | figure.is_trunk | is_taken
    pieces = free_pieces(figure, is_body, np.ones(len(is_body), bool))
    regions = tall_regions(figure, pieces, _SHORTEST * figure.height)
    on_head = [region for region in regions if region.top > figure.head + _SHORTEST * figure.height / 2]
    below = [region for region in regions if region not in on_head and _hangs_from_trunk(region)]
    capes = [region for region in below if _is_cape(region)]
    skirts = _skirts([region for region in below if region not in capes]) or _skirts_sewn_to_legs(figure, is_body)
    found = [Garment("skirt", merged(skirts), figure.hips)] if skirts else []
    found += [Garment("cape", merged(group), None) for group in _touching(capes)]
    found += [Garment("hair", region, leaves_scalp(region)) for region in _hair(figure, on_head)]
    return list(_with_trimmings(found, pieces))


def _hangs_from_trunk(region: Region) -> bool:
    """Whether it starts on the trunk, and falls nearly straight to below the chest."""
    figure = region.figure
    if region.hem > (figure.hips + figure.shoulders) / 2 or region.top < figure.hips - 0.2 * (
        figure.hips - figure.knees
    ):
        return False
    upper, lower = (region.points[region.between(*span)] for span in ((0.7, 1), (0, 0.3)))
    return bool(len(upper) and len(lower)) and bool(
        transforms.length((upper.mean(0) - lower.mean(0))[::2]) < 0.6 * (region.top - region.hem)
    )


def _is_sheet(region: Region) -> bool:
    width, thickness = region.breadth
    return thickness < _THIN * width


def _is_cape(region: Region) -> bool:
    """A broad sheet from the shoulders. A shield on the back is nearest to the body in its middle, not at its top."""
    figure, chest = region.figure, (region.figure.hips + region.figure.shoulders) / 2
    if region.top < (chest + figure.shoulders) / 2 or not _is_sheet(region):
        return False
    at_chest = region.gaps[np.abs(region.points[:, 1] - chest) < _SHORTEST / 2 * figure.height]
    if region.wrap(chest) > _COAT and not (len(at_chest) and np.median(at_chest) > _CLOAK * figure.height):
        return False
    if region.hem > figure.hips and not _flares(region):
        return False
    at_top, in_middle = (region.gaps[region.between(*span)].min(initial=1e9) for span in ((0.85, 1), (0.35, 0.65)))
    return region.breadth[0] > 2 * _NARROWEST * figure.height and at_top <= in_middle + _TOUCHING * figure.height


def _flares(region: Region) -> bool:
    """Whether it is as thin as cloth, and leaves the body toward its hem. A short cape does; a back plate does not."""
    at_top, at_hem = (region.gaps[region.between(*span)].min(initial=np.inf) for span in ((0.85, 1), (0, 0.2)))
    return region.breadth[1] < _THIN / 3 * region.breadth[0] and at_hem > at_top + _TOUCHING * region.figure.height


def _is_long(region: Region) -> bool:
    figure = region.figure
    return figure.hips - region.hem >= max(_SHORTEST * figure.height, _BELOW_CROTCH * (figure.hips - figure.knees))


def _skirts(regions: list[Region]) -> list[Region]:
    """The sheets that hang round the legs. One that hugs a leg all the way down is strapped to it."""
    loose = [
        region
        for region in regions
        if _is_long(region)
        and (region.share(region.figure.is_round_legs) > 0.3 or (_is_sheet(region) and not _hugs(region)))
    ]
    broad = [region for region in loose if region.breadth[0] > _NARROWEST * region.figure.height]
    return loose if len(loose) >= _STRIPS else broad


def _hugs(region: Region) -> bool:
    lower = region.gaps[region.between(0, 0.3)]
    return bool(len(lower)) and bool(np.median(lower) < 0.8 * _TOUCHING * region.figure.height)


def _skirts_sewn_to_legs(figure: Figure, is_body: Bools) -> list[Region]:
    """A coarse model closes a robe at its hem, and has the legs come out of that. The seat of trousers has no hem."""
    regions = tall_regions(figure, free_pieces(figure, is_body, ~figure.is_limb), _SHORTEST * figure.height)
    return [
        region
        for region in regions
        if _is_long(region) and region.share(figure.is_round_legs) > 0.3 and _has_hem(region)
    ]


def _has_hem(region: Region) -> bool:
    """Whether the box around its outline is much larger than that around the legs just below it."""
    figure, step = region.figure, _TOUCHING * region.figure.height
    above, below = figure.section(region.hem + step, region.mask), figure.section(region.hem - step)
    low, high = region.corners[:, ::2]
    legs = below.ends[((low - step <= below.ends) & (below.ends <= high + step)).all((1, 2))]
    outline, inner = (np.prod(np.ptp(ends, axis=(0, 1))) if len(ends) else 0.0 for ends in (above.ends, legs))
    return bool(outline > _OVERHANG * inner)


def _hair(figure: Figure, regions: list[Region]) -> Iterator[Region]:
    """The locks that hang clear, each with those that it touches and that are nearly as long."""
    if not regions:
        return
    seen = face(figure.surface, figure.humanoid).seen
    locks = [
        region
        for region in regions
        if np.isin(seen, region.triangles).mean() < 0.25 and region.breadth[1] < _THIN * (region.top - region.hem)
    ]
    hanging = [lock for lock in locks if _hangs_from_head(lock)]
    lowest = max((lock.hem for lock in hanging), default=-np.inf) + 2 * _BELOW_HEAD * figure.height
    for group in _touching([lock for lock in locks if lock.hem <= lowest]):
        if any(lock in hanging for lock in group):
            yield merged(group)


def _hangs_from_head(region: Region) -> bool:
    """The brim of a hat hangs too, but is wider than it is long; and a plume is nearest to the head at its foot."""
    figure, length, width = region.figure, region.top - region.hem, region.breadth[0]
    if region.hem < figure.head - _BELOW_HEAD * figure.height:
        return width < 1.5 * length and not _hugs(region)
    at_top, at_hem = (region.gaps[region.between(*span)].min(initial=np.inf) for span in ((0.8, 1), (0, 0.3)))
    return width < 0.6 * length and at_hem > max(_OFF_HEAD * figure.height, at_top)


def leaves_scalp(region: Region) -> float:
    """The height down to which hair rests on the head. A ponytail does so only at its very top."""
    is_borne = region.figure.body.raycast(region.points, (0, -1, 0), _BENEATH * region.figure.height).triangle >= 0
    tenths = np.arange(9, 3, -1) / 10
    rests = [is_borne[own].sum() >= _RESTING * own.sum() for own in (region.between(t, t + 0.1) for t in tenths)]
    lowest = max(int(np.argmin([*rests, False])) - 1, 0)  # The last of the tenths that all rest, from the top down.
    return float(region.hem + (region.top - region.hem) * tenths[lowest])


def _tree(region: Region) -> CollisionTree:
    return CollisionTree(region.figure.surface.positions, region.figure.surface.triangles[region.triangles])


def _touching(regions: list[Region]) -> list[list[Region]]:
    """Regions in groups, where a tenth of the lower half of each lies beside another of its group."""
    if len(regions) < 2:
        return [regions] * len(regions)
    points, reach = np.stack([region.points for region in regions]), _TOUCHING * regions[0].figure.height
    is_low = np.stack([region.between(0, 0.5) for region in regions])
    near = np.stack([((_tree(region).closest(points, reach).triangle >= 0) & is_low).sum(1) for region in regions])
    groups = components(len(regions), *np.nonzero(near > 0.1 * is_low.sum(1)))
    return [[regions[number] for number in np.flatnonzero(groups == group)] for group in np.unique(groups)]


def _with_trimmings(garments: list[Garment], pieces: Ints) -> Iterator[Garment]:
    """Each with the separate pieces that lie on it rather than on the body, such as buttons, a border or a bow."""
    is_left = pieces >= 0
    for garment in garments:
        is_left &= ~garment.region.mask
    for garment in garments:
        figure, others = garment.region.figure, np.flatnonzero(is_left)
        centres, areas = figure.surface.centres[others], figure.surface.areas[others]
        distances = _tree(garment.region).closest(centres).distance
        is_on = distances < np.minimum(_TOUCHING * figure.height, figure.body.closest(centres).distance / 2)
        shares = np.bincount(pieces[others], areas * is_on) / np.bincount(pieces[others], areas).clip(1e-30)
        trimmings = others[shares[pieces[others]] > 0.7]
        is_left[trimmings] = False
        yield garment._replace(region=merged([garment.region, Region(figure, trimmings)]))
