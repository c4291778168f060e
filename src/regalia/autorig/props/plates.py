"""How a thing lies against the body: a shield, a pack or a quiver."""

import math

import numpy as np

from regalia.autorig.props.frames import Hold, Y, Z, axes_with, frame_of, nearest_axis, square_to, toward
from regalia.autorig.props.shape import Relief, Shape
from regalia.maths import transforms
from regalia.maths.arrays import Floats

#: Differences in depth below this fraction of a prop's width are engraving, and tell nothing.
_SHALLOW = 0.012


def _boss_or_strap(relief: Relief, heights: Floats, width: float, has_handle: bool) -> int:
    """What stands out from one face: 1 for a boss or a pocket, -1 for a pair of straps or a handle, or 0."""
    inner = np.abs(relief.at).max(1) < 0.7  # A raised rim is neither.
    if not inner.any():
        return 0
    rise = heights[inner] - np.quantile(heights[inner], 0.4)
    raised = relief.at[inner][rise > rise.max() / 2]
    if rise.max() < 2 * _SHALLOW * width or len(raised) < 3:
        return 0
    if not has_handle:  # A pocket may have any outline, but only straps leave the middle bare.
        return -1 if np.abs(raised[:, 0]).min() > 0.1 and np.ptp(np.sign(raised[:, 0])) else 1
    # A disc's area is 4 pi times its variance. A bar, or a pair of straps, has much less.
    area = 4 * relief.cover * len(raised) / len(relief.at)
    return 1 if area > 0.6 * 4 * math.pi * np.linalg.eigvalsh(np.cov(raised.T, bias=True))[1] else -1


def _facing(own: Shape, has_handle: bool) -> int:
    """1 if a plate or a pack faces +Z, -1 if it faces -Z, and 0 if its faces are alike."""
    relief, width = own.relief, float(own.size[:2].min())
    # How far each face's middle lies ahead of its edge. If both do, it is dished, and the hollow is behind.
    front, back = (relief.ring(z, 0.35, 0.55) - relief.ring(z, 0.65, 0.85) for z in (relief.front, relief.back))
    if front * back > 0 and min(abs(front), abs(back)) > _SHALLOW * width:
        return int(np.sign(front))
    ahead, behind = (_boss_or_strap(relief, z, width, has_handle) for z in (relief.front, -relief.back))
    if ahead != behind:
        return 1 if ahead > behind else -1
    return int(np.sign(front + back)) if abs(front + back) > _SHALLOW * width else 0


def _faced(shape: Shape, top: Floats, normal: Floats, has_handle: bool = False) -> tuple[Floats, bool]:
    """Axes with this top and the front along +Z, and whether the front could be told."""
    normal = toward(normal, Z)
    facing = _facing(shape.along(axes_with(top, z=normal)), has_handle)
    return axes_with(top, z=normal * (facing or 1)), facing != 0


def _shield_top(shape: Shape, normal: Floats) -> Floats:
    """Away from the point of a shield that has one; else along its length; else the file's own top."""
    widest = shape.widest_across(normal)
    for axes in (axes_with(square_to(shape.axes[:, 0], normal), z=normal), axes_with(widest, z=normal)):
        at = shape.along(axes).relief.at
        lean = at.mean(0) if len(at) else np.zeros(2)
        # The middle of the outline's area lies toward its broad end, and on its line of symmetry.
        if np.abs(lean).max() > max(0.04, 3 * np.abs(lean).min()):
            way = int(np.abs(lean).argmax())
            return np.asarray(axes[:, way] * np.sign(lean[way]))
    length, width, _ = shape.along(shape.axes).size
    return toward(shape.axes[:, 0], Y) if length > 1.15 * width else square_to(Y if abs(normal[1]) < 0.9 else Z, normal)


def hold_shield(shape: Shape) -> Hold:
    """The arm lies along X behind its middle. A handle may sink into the arm, but the plate and its rim may not."""
    # The tightest box of a dished plate is tilted, so its normal is the axis of least spread.
    normal = nearest_axis(np.linalg.eigh(shape.spread)[1][:, 0], np.eye(3), within=5)
    axes, is_told = _faced(shape, square_to(_shield_top(shape, normal), normal), normal, has_handle=True)
    own = shape.along(axes)
    across, up = np.abs(own.relief.at).T
    back = own.relief.back[(up < 0.15) & (across > 0.5)]
    seat = np.append(own.middle[:2], back.min() if len(back) else own.low[2])
    return Hold(frame_of(axes, axes @ seat), guess="" if is_told else "the front")


def _against(shape: Shape, axes: Floats, guess: str) -> Hold:
    """Seated on the bulk of its back, so that straps sink into the body."""
    own = shape.along(axes)
    depth = np.quantile(own.relief.back, 0.3) if len(own.relief.back) else own.low[2]
    return Hold(frame_of(axes, axes @ np.append(own.middle[:2], depth)), guess=guess)


def hold_pack(shape: Shape) -> Hold:
    """Its broad side lies against the body. Its shape does not show its top, so the file's is kept if it can be."""
    length, width, normal = shape.axes.T
    size = shape.along(shape.axes).size
    upright = int(np.abs(shape.axes[1]).argmax())
    if abs(shape.axes[1, upright]) > 0.99 and size[upright] > 0.7 * size[1]:
        axes, _ = _faced(shape, toward(shape.axes[:, upright], Y), width if upright == 2 else normal)
        return _against(shape, axes, "")
    return _against(shape, _faced(shape, toward(length, Y), normal)[0], "the top")


def open_end(shape: Shape, axis: Floats) -> int:
    """1 or -1 for the end along an axis into which one sees deeper, past a rim or arrows; 0 if they are alike."""
    own = shape.along(np.roll(axes_with(axis, x=shape.widest_across(axis)), 1, 1))
    relief = own.relief
    inner = transforms.length(relief.at) < 0.7
    if not inner.any():
        return 0
    lead = np.median(own.high[2] - relief.front[inner]) - np.median(relief.back[inner] - own.low[2])
    return int(np.sign(lead)) if abs(lead) > 0.04 * own.size[2] else 0


def hold_quiver(shape: Shape) -> Hold:
    """With its mouth at the top."""
    length = shape.axes[:, 0]
    end = open_end(shape, length)
    axes, _ = _faced(shape, length * end if end else toward(length, Y), shape.axes[:, 2])
    return _against(shape, axes, "" if end or abs(length[1]) > 0.99 else "the top")
