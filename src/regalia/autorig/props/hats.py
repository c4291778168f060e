"""Which way up a hat is, how large a head it takes, and how far down it sits."""

import math
from typing import NamedTuple

import numpy as np

from regalia.autorig.props.frames import X, Y, Z, axes_with, frame_of, nearest_axis, square_to, toward
from regalia.autorig.props.shape import SECTIONS, Shape
from regalia.maths import transforms
from regalia.maths.arrays import Floats

#: The gap between a head and a hat that is scaled to it, as a ratio of their widths.
_EASE = 1.06
#: A hat whose width inside is between these ratios to the head's fits as it is. Hair gives way, and helmets are padded.
_FITS = 0.9, 1.3
#: A head is no ball, so a hat grows by these steps until no more than `_SHOWING` of what it covers shows through.
_GROWTHS, _SHOWING = (1.0, 1.1, 1.2, 1.3, 1.45), 0.04
#: The brow lies this many of the skull's radii below the crown. A hat that is no helmet stops there.
_BROW = 0.7
#: The outside of a hat stays this many of the skull's radii above the head.
_LINING = 0.08
#: Levels at which the inside is measured, and rays at each.
_LEVELS, _SPOKES = 24, 16


def _sphere(count: int) -> Floats:
    """Directions (count, 3) spread evenly, along Fibonacci's spiral."""
    heights, angles = 1 - 2 * (np.arange(count) + 0.5) / count, np.arange(count) * math.pi * (3 - math.sqrt(5))
    radii = np.sqrt(1 - heights**2)
    return np.stack([radii * np.cos(angles), heights, radii * np.sin(angles)], 1)


#: About ten degrees apart.
_WAYS = _sphere(400)


class Fit(NamedTuple):
    #: (4, 4), from the hat's own space, once it is scaled, to the head's frame.
    matrix: Floats
    scale: float
    guess: str


def _ways_out(shape: Shape, start: Floats) -> tuple[Floats, Floats]:
    """The directions in which one can see out from a point in a shape, and those in which one cannot."""
    is_open = np.isinf(shape.hits(start, _WAYS)[0])
    return _WAYS[is_open], _WAYS[~is_open]


def _above_the_brim(shape: Shape) -> Floats | None:
    """The way that a crown rises from a thin brim, if it has those."""
    for axis in [*shape.axes.T[::-1], *np.linalg.eigh(shape.spread)[1].T]:
        axes = np.roll(axes_with(axis, x=shape.widest_across(axis)), 1, 1)
        own = shape.along(axes)
        width = own.size[:2].max()
        if own.size[:2].min() < 0.7 * width or own.relief.cover < 0.6:  # A brim is roughly round.
            continue
        relief = own.relief
        is_thin = relief.ring(relief.front - relief.back, 0.8, 1) < 0.12 * width
        # The edge of a dome is thin too, but it falls more steeply than it widens.
        is_level = abs(relief.ring(relief.front, 0.7, 0.8) - relief.ring(relief.front, 0.85, 0.95)) < 0.075 * width
        front, back = (relief.ring(z, 0, 0.3) - relief.ring(z, 0.75, 1) for z in (relief.front, relief.back))
        # A crown rises by a fifth of the brim's width or more, and nothing hangs below. A shield's boss is lower.
        for sign, crown, below in ((1, front, -back), (-1, -back, front)):
            if is_thin and is_level and crown > 0.2 * width and below < 0.1 * width:
                # It may have been saved at a tilt, so a plane is fitted to the brim.
                brim = np.c_[relief.at * own.size[:2] / 2, relief.front][transforms.length(relief.at) > 0.75]
                normal = axes @ np.linalg.eigh(np.cov(brim.T))[1][:, 0] if len(brim) > 3 else axis
                return nearest_axis(toward(normal, axis * sign), np.eye(3), within=5)
    return None


def has_brim(shape: Shape) -> bool:
    return _above_the_brim(shape) is not None


def is_hollow(shape: Shape) -> bool:
    """Whether it closes round its own middle from most sides, but not all, with room for a head."""
    first = shape.hits(shape.centroid, _WAYS)[0]
    size = shape.along(shape.axes).size
    is_roomy = np.quantile(first[np.isfinite(first)], 0.3) > 0.3 * size[2] if np.isfinite(first).any() else False
    return bool(0.01 < np.isinf(first).mean() < 0.55 and is_roomy and size[2] > 0.4 * size[1])


def _top(shape: Shape) -> tuple[Floats, bool]:
    """Which way is up for a hat with no brim, and whether that could be told. A solid one keeps the file's."""
    outs, walls = _ways_out(shape, shape.centroid)
    if not len(outs) or not len(walls):
        return Y, len(outs) == 0
    ways = np.concatenate([shape.axes.T, -shape.axes.T, [Y, -Y]])
    # The angle of the widest cone that leaves in each direction. The hole for the neck is round, and one for the
    # face is a slit or is smaller.
    cones = np.arccos((ways @ walls.T).max(1).clip(-1, 1))
    is_open = (ways @ outs.T).max(1) > (ways @ walls.T).max(1)
    if is_open[-1] and cones[-1] > 0.5 * cones.max():
        return Y, True
    best = int((cones * is_open)[:6].argmax())
    if not is_open[best] or np.abs(ways[best]).max() < 0.999:  # A round thing's box says little of its axes.
        nearest = (outs @ walls.T).max(1)
        down = transforms.unit(outs[outs @ outs[nearest.argmin()] >= nearest.min()].mean(0), -Y)
        return -nearest_axis(down, shape.axes, within=10), False
    opposite = (best + 3) % 6
    if is_open[opposite]:  # A circlet is open at both ends.
        return toward(ways[best], Y), False
    return -ways[best], True


def _front(shape: Shape, up: Floats, is_brimmed: bool) -> tuple[Floats, bool]:
    """Toward the opening for the face, or a peak, or else the file's own front; and whether the face has one."""
    heights = shape.points @ up
    # A peak draws the centroid toward itself, so the view is from below the middle of the crown.
    aside = shape.points[heights >= np.median(heights)].mean(0) - shape.centroid
    outs, _ = _ways_out(shape, shape.centroid + aside - up * (aside @ up))
    level = outs[np.abs(outs @ up) < 0.5]
    side = level.sum(0) - up * (level @ up).sum()
    own_front = square_to(Z if abs(up[2]) < 0.9 else -Y * up[2], up)
    widest = shape.widest_across(up)
    ways = np.array([own_front, transforms.cross(up, own_front), widest, transforms.cross(up, widest)])
    # The front lies in the plane of symmetry. The file's own axes win a close call.
    errors = np.array([shape.asymmetry(transforms.cross(up, way)) for way in ways]) * [1, 1.2, 1.2, 1.2]
    line = toward(ways[errors.argmin()], own_front)
    if transforms.length(side) > 0.02 * len(_WAYS) and not is_brimmed:
        return toward(line if abs(line @ transforms.unit(side)) > 0.9 else transforms.unit(side), side), True
    reach = shape.points @ line
    low, high = reach[heights < np.quantile(heights, 0.3)], reach[heights > np.median(heights)]
    peak = (low.max() + low.min() - high.max() - high.min()) / np.ptp(reach) if len(low) and len(high) else 0
    return (line * np.sign(peak) if abs(peak) > 0.25 else line), False


def _band(own: Shape) -> tuple[Floats, float, float]:
    """The middle and the radius of the widest part that grips a head, and the level at which that wall starts.

    Rays from the axis meet the lining of a hollow hat, and the outside of a solid one. A brim is no wall: its radius
    changes faster than its height.
    """
    levels = own.low[1] + (np.arange(_LEVELS) + 0.5) / _LEVELS * own.size[1]
    angles = np.arange(_SPOKES) * 2 * math.pi / _SPOKES + 0.1  # Off the axes, where meshes have their seams.
    spokes = np.stack([np.cos(angles), 0 * angles, np.sin(angles)], 1)
    axis = np.median(own.sections[0][SECTIONS // 5 : -SECTIONS // 5], 0) * [1, 0, 1]
    origins = (axis + np.outer(levels, Y)).repeat(_SPOKES, 0)
    reach = own.hits(origins, np.tile(spokes, (_LEVELS, 1)))[0].reshape(_LEVELS, _SPOKES)
    radii = np.sort(reach, 1)[:, _SPOKES // 3]
    radii = np.where(np.isfinite(radii), radii, np.nan)
    span = _LEVELS // 6  # The edge of a brim is steep too, but less tall than this.
    is_wall = np.abs(radii[span:] - radii[:-span]) < levels[span] - levels[0]
    if not is_wall.any():
        return axis + Y * own.low[1], float(own.size[::2].min()) / 2, float(own.low[1])
    level = int(np.where(is_wall, radii[:-span], 0).argmax())
    start = level - int(np.append(is_wall[level::-1], False).argmin()) + 1
    return axis + Y * levels[level], float(radii[level]), float(levels[start] - own.size[1] / _LEVELS / 2)


def _lowest(own: Shape, head: Floats, inside: float, radius: float) -> float:
    """The height of a hat's origin above the crown when its ceiling meets the head; -inf if it has no ceiling."""
    top = head[(transforms.length(head[:, ::2]) < 0.95 * inside) & (head[:, 1] > -radius)]
    # It is measured from the outside, since a visor's edge or a strap within may pass through the head unseen.
    ceiling = own.hits(top * [1, 0, 1], Y)[1] - _LINING * radius
    needs = (top[:, 1] - ceiling)[np.isfinite(ceiling)]
    return float(np.quantile(needs, 0.97)) if len(needs) else -np.inf  # A stray lock of hair does not hold it up.


def _showing(own: Shape, head: Floats) -> float:
    """The fraction of a head's points that have passed through a hat, as seen from its origin."""
    if not len(head):
        return 0.0
    outside = own.hits(np.zeros(3), transforms.unit(head, Y))[1]
    return float((np.isfinite(outside) & (outside < transforms.length(head))).mean())


def fit_hat(shape: Shape, skull: Floats, radius: float, is_helmet: bool) -> Fit:
    """`skull` are points (n, 3) of a head of this radius, whose crown is at the origin and which faces +Z."""
    crown = _above_the_brim(shape)
    up, is_told = _top(shape) if crown is None else (crown, True)
    front, has_face = _front(shape, up, is_brimmed=crown is not None)
    axes = axes_with(up, z=front)
    own = shape.along(axes)
    middle, inside, start = _band(own)
    own = own.within(frame_of(np.eye(3), middle))
    is_deep = (is_helmet or has_face) and crown is None
    skull = np.vstack([skull[:: len(skull) // 500 + 1], 0 * X])
    fits = _FITS[0] <= inside / radius <= _FITS[1] or not inside > 0
    for growth in _GROWTHS:
        scale = float(f"{growth * (1 if fits else _EASE * radius / inside):.3g}")
        head, rim = skull / scale, start - middle[1]
        height = _lowest(own, head, inside, radius / scale)
        if not is_deep or np.isinf(height):
            height = max(height, -rim - _BROW * radius / scale)
        head = head - Y * height
        if _showing(own, head if is_deep else head[head[:, 1] > rim]) <= _SHOWING:
            break
    return Fit(frame_of(axes.T, (Y * height - middle) * scale), scale, "" if is_told else "the top")
