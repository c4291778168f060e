"""How a hand holds a mug by its handle, and a thing that has no handle against its palm."""

import numpy as np

from regalia.autorig.props.frames import Hold, X, Y, Z, axes_with, frame_of, toward
from regalia.autorig.props.plates import open_end
from regalia.autorig.props.shape import SECTIONS, Shape, area_vectors
from regalia.maths import transforms
from regalia.maths.arrays import Floats

#: The sections at one side in which a handle is looked for: an eighth of the width, handle and all.
_OUTER = SECTIONS // 8
#: A handle is at most this fraction as thick as its cup. A round cup's own side is 0.66 there, and a hexagon's 0.5.
_THIN = 0.4


def handle_axes(shape: Shape) -> Floats | None:
    """Axes with a cup's own axis along Y, either way up, and its handle toward -Z; or None if it has no handle."""
    best, found = _THIN, None
    for axis in shape.axes.T:
        widest = shape.widest_across(axis)
        for out in (widest, -widest):
            own = shape.along(axes_with(out, z=axis))
            thick, _, tall = own.sections[1][-_OUTER:].max(0) / np.maximum(own.size, 1e-9)
            # A bottle's neck is thin both ways, and a wedge has no body behind it.
            has_body = np.median(own.sections[1][: SECTIONS // 2, 0]) > 0.6 * own.size[0]
            # A cap's peak is as thin, but stands out from the rim and not from the middle.
            is_central = abs(own.sections[0][-_OUTER, 0] - own.middle[0]) < 0.2 * own.size[0]
            if thick < best and tall > 1.5 * thick and has_body and is_central and own.size[0] > 0.4 * own.size[1]:
                best, found = thick, axes_with(axis, z=-out)
    return found


def is_cup(shape: Shape) -> bool:
    """Whether it has a handle with a hole for the fingers."""
    if (axes := handle_axes(shape)) is None:
        return False
    own = shape.along(axes)
    near = own.points[own.points[:, 2] <= np.quantile(own.points[:, 2], 0.02)].mean(0)
    depths = np.linspace(near[2], own.middle[2], SECTIONS)
    origins = np.c_[np.tile([own.low[0] - own.size[0], near[1]], (SECTIONS, 1)), depths]
    first, last = own.hits(origins, X)
    hole = np.isinf(first) & (np.cumsum(np.isfinite(first)) > 0)
    # Seen from the side, a helmet has a hole too, but what lies before that is broad.
    return bool(hole.any() and (last - first)[: hole.argmax()].max() < _THIN * own.size[0] and hole.mean() > 0.1)


def _top(shape: Shape, axis: Floats) -> Floats:
    """The open end of a cup. A full one stands on its flatter end."""
    vectors, heights = area_vectors(shape.corners), shape.corners.mean(1) @ axis
    flat = np.abs(vectors @ axis) * (np.abs(transforms.unit(vectors) @ axis) > 0.99)
    margin = 0.02 * np.ptp(heights)
    below, above = flat[heights <= heights.min() + margin].sum(), flat[heights >= heights.max() - margin].sum()
    end = open_end(shape, axis) or int(below > 1.15 * above) - int(above > 1.15 * below)
    return axis * end if end else toward(axis, Y)


def hold_cup(shape: Shape) -> Hold:
    """Upright by the thumb, with its handle in the palm."""
    axes = handle_axes(shape)
    if axes is None:
        return hold_lump(shape)
    axes = axes_with(_top(shape, axes[:, 1]), z=axes[:, 2])
    own = shape.along(axes)
    handle = own.points[own.points[:, 2] <= own.points[:, 2].min() + own.size[2] * _OUTER / SECTIONS]
    grip = np.append((handle.min(0) + handle.max(0))[:2] / 2, own.low[2])
    return Hold(frame_of(axes, axes @ grip), max(float(own.size[2] - own.size[0]), 0))  # The cup itself is round.


def hold_lump(shape: Shape) -> Hold:
    """With its broad side in the palm. The file's top stays up, unless it is long or lies flat."""
    size = shape.along(shape.axes).size
    upright = int(np.abs(shape.axes[1]).argmax())
    upright = upright if size[upright] > 0.7 * size[0] else 0
    axes = axes_with(toward(shape.axes[:, upright], Y), z=toward(shape.axes[:, 1 if upright == 2 else 2], Z))
    own = shape.along(axes)
    return Hold(frame_of(axes, axes @ np.append(own.middle[:2], own.low[2])))
