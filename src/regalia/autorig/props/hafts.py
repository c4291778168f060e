"""How a fist holds a long thing: a blade, a hafted weapon, a pole, a bow or a gun."""

import numpy as np

from regalia.autorig.props.frames import Hold, X, Y, Z, axes_with, frame_of, nearest_axis, toward
from regalia.autorig.props.shape import SECTIONS, Shape
from regalia.maths import transforms
from regalia.maths.arrays import Floats

#: A section that is this many times as wide as it is thick is of a blade. An oval handle stays below it.
_FLAT = 1.8
#: Sizes that differ by less than this ratio tell nothing, as with the two ends of a carved pole.
_CLEAR = 1.15
#: Where a haft and a pole are held, as fractions of the length from the butt: least, usual and most.
_ON_A_HAFT, _ON_A_POLE = (0.04, 0.2, 0.45), (0.1, 0.42, 0.65)
#: How far a bent haft may stray from the axis along which it was modelled, in degrees.
_BENT = 12
#: A bow's grip stands at least this fraction of its length from the line between its tips.
_BRACE = 0.07
#: The sections in a third of the length.
_THIRD = SECTIONS // 3


def lengthwise(shape: Shape) -> Floats:
    """Axes with the length along Y, the width along X and the thickness along Z."""
    return axes_with(toward(shape.axes[:, 0], Y), x=shape.axes[:, 1])


def girths(shape: Shape) -> Floats:
    """(SECTIONS,): the greater side of each section."""
    return np.asarray(shape.sections[1].max(1))


def _along_the_haft(shape: Shape) -> Floats:
    """`lengthwise`, but along the thin part. A head that stands out to one side tilts the box."""
    axes = start = lengthwise(shape)
    for _ in range(2):
        own = shape.along(axes)
        widths = girths(own)
        is_thin = (widths > 0) & (widths <= 1.6 * np.quantile(widths, 0.3))
        runs = np.cumsum(~is_thin)  # The longest run is the haft. The corner of a blade is thin too.
        thin = own.sections[0][is_thin & (runs == np.bincount(runs).argmax())]
        if len(thin) < 2:
            break
        line = axes @ toward(np.linalg.eigh(np.cov(thin.T))[1][:, 2], Y)
        axes = axes_with(line, x=axes[:, 0])
    # If it lies flat in one of the file's planes, it was probably modelled along an axis.
    up = nearest_axis(axes[:, 1], np.eye(3), _BENT) if np.abs(start[:, 2]).max() > 0.9999 else axes[:, 1]
    return axes_with(up, z=start[:, 2])


def _flat_sections(own: Shape) -> Floats:
    """(SECTIONS,): 1 where a section is of a blade, and else 0."""
    sizes = own.sections[1]
    return np.asarray(sizes[:, 0] > _FLAT * sizes[:, 2], float)


def _guard(own: Shape) -> int:
    """The section of a guard, if there is one in the lower half: a short swelling above a handle. Else 0."""
    widths = girths(own)
    first, reach = SECTIONS // 12, SECTIONS // 8  # A pommel lies below the first.
    peak = first + int(widths[first : SECTIONS // 2].argmax())
    below, above = widths[first // 2 : peak].min(), widths[peak : peak + reach].min()
    return peak if widths[peak] > max(1.5 * below, _CLEAR * above) else 0


def _blade_score(own: Shape, is_named: bool) -> float:
    """Above 0 if it looks like a blade that points along +Y. The higher, the surer."""
    flat, guard, widths = _flat_sections(own), _guard(own), girths(own)
    handle = slice(1, guard or SECTIONS // 4)
    blade = flat[SECTIONS // 2 :].mean()
    # A blade is wider than its handle, or else dwindles to a point as a rapier's does. An axe's flat haft is neither.
    is_pointed = widths[-4:].mean() < 0.35 * widths[SECTIONS // 2]
    has_handle = is_named or is_pointed or np.quantile(widths[handle], 0.25) < np.median(widths[SECTIONS // 2 :])
    has_guard = bool(guard) and widths[guard] >= widths[SECTIONS // 2 :].max() and has_handle
    if is_named:
        return float(1 + blade - flat[handle].mean() + has_guard)
    is_slender = widths[SECTIONS // 2 :].max() < min(2 * np.median(widths[_THIRD:]), 0.3 * own.size[1])
    is_blade = blade > 0.7 or (has_guard and is_pointed)
    return float(blade + has_guard) if is_blade and has_handle and is_slender else 0.0


def _head_score(own: Shape, is_wand: bool) -> float:
    """How many times more its +Y end looks like the far end than the other does."""
    widths = girths(own) + 1e-9 * own.size[1]
    ratio = float(np.sqrt((widths[-_THIRD:] ** 2).mean() / (widths[:_THIRD] ** 2).mean()))
    thin_end = widths[:_THIRD] if ratio > 1 else widths[::-1][:_THIRD]
    has_head = widths.max() > 2.5 * np.median(widths)
    # With no head, what dwindles to a point is held by its thick end. A club's thin end is blunt.
    dwindles = not has_head and (is_wand or thin_end[1:4].mean() < 0.65 * thin_end[-4:].mean())
    return 1 / ratio if dwindles else ratio


def _handle(own: Shape, hand: float) -> tuple[float, float, float]:
    """Where a blade that points along +Y is held, as fractions of its length: least, usual and most."""
    widths = girths(own)
    end = _guard(own) or SECTIONS // 3
    is_thin = widths[:end] <= 1.4 * np.quantile(widths[1:end], 0.25)
    is_thin[0] = False
    thin = np.flatnonzero(is_thin)
    low, high = thin[0] / SECTIONS, (thin[-1] + 1) / SECTIONS
    # A long handle is for two hands, and the leading one is just below the guard.
    return low, max((low + high) / 2, high - hand / own.size[1]), high


def hold_long(shape: Shape, kind: str, hand: float, height: float) -> Hold:
    """`kind` is "blade", "haft", "pole", "wand", or "" if unknown. `hand` and `height` are the character's."""
    axes, over = lengthwise(shape), np.diag([1.0, -1, -1])
    scores = [_blade_score(shape.along(axes @ way), kind == "blade") for way in (np.eye(3), over)]
    if is_blade := kind in ("blade", "") and max(scores) > 0:
        lead = (scores[0] + 1e-9) / (scores[1] + 1e-9)
    else:
        axes = _along_the_haft(shape)
        lead = _head_score(shape.along(axes), kind == "wand")
    own = shape.along(axes)
    is_pole = kind == "pole" or (not kind and not is_blade and own.size[1] > 0.75 * height)
    is_clear = max(lead, 1 / lead) > _CLEAR
    # Where the ends are alike, the origin is more likely near the butt.
    if lead < 1 if is_clear else own.middle[1] < -0.05 * own.size[1]:
        axes = axes @ over
        own = shape.along(axes)
    grip, radius = _grip(own, _handle(own, hand) if is_blade else _ON_A_POLE if is_pole else _ON_A_HAFT)
    # An axe's head reaches out toward its edge. A curved blade's point sweeps away from it.
    reach = grip[0] - own.sections[0][-2, 0] if is_blade else own.middle[0] - grip[0]
    edge = axes[:, 0] * np.sign(reach) if abs(reach) > 0.01 * own.size[1] else toward(axes[:, 0], X + Z)
    guess = "" if is_clear or is_pole else "the end to hold"
    return Hold(frame_of(axes_with(axes[:, 1], x=edge), axes @ grip), radius, guess)


def _grip(own: Shape, span: tuple[float, float, float]) -> tuple[Floats, float]:
    """The grip and its radius. An origin that lies inside the handle was put there to be held."""
    middles, sizes = own.sections
    least, usual, most = span
    at = -own.low[1] / own.size[1]
    if least <= at <= most:
        section = min(int(at * SECTIONS), SECTIONS - 1)
        if (np.abs(middles[section]) <= sizes[section] / 2)[::2].all():
            return np.zeros(3), float(sizes[section, ::2].min()) / 2
    section = int(usual * SECTIONS)
    return middles[section], float(sizes[section, ::2].min()) / 2


def _brace(own: Shape) -> float:
    """How far the middle of a bow stands out along X from the line between its tips."""
    middles, sizes = own.sections
    sides = middles[SECTIONS // 2, 0] + np.array([-0.5, 0.5]) * sizes[SECTIONS // 2, 0] - middles[[0, -1], 0].mean()
    return float(sides.sum())


def is_bow(shape: Shape) -> bool:
    own = shape.along(lengthwise(shape))
    is_braced = abs(_brace(own)) > _BRACE * own.size[1] and own.size[2] < 0.15 * own.size[1]
    return bool(is_braced and own.relief.cover < 0.5 and own.asymmetry(Y) < 0.02)


def hold_bow(shape: Shape) -> Hold:
    """By the middle of the stave, with the string toward the archer."""
    axes = lengthwise(shape)
    brace = _brace(shape.along(axes))
    axes = axes_with(axes[:, 1], x=axes[:, 0] * (-1 if brace < 0 else 1))
    own = shape.along(axes)
    middle, size = (each[SECTIONS // 2] for each in own.sections)
    radius = float(min(size[0], size[2])) / 2
    grip = middle + X * (size[0] / 2 - radius)
    grip = grip if transforms.length(grip) > 2 * radius else np.zeros(3)
    return Hold(frame_of(axes, axes @ grip), radius, "" if abs(brace) > 0.01 * own.size[1] else "the front")


def is_crossbow(shape: Shape) -> bool:
    """A T with wide limbs. Unlike a pick or a double axe, it has a top and an underside."""
    axes = _along_the_stock(shape)
    own = shape.along(axes)
    middles, sizes = own.sections
    drop = abs(middles[:_THIRD, 2].mean() - middles[-_THIRD:, 2].mean())
    is_lopsided = drop > 0.02 * own.size[1] or own.asymmetry(Z) > 1.5 * own.asymmetry(X)
    is_a_t = own.size[0] > 0.5 * own.size[1] and np.quantile(sizes[:, 0], 0.3) < 0.2 * own.size[1]
    return bool(is_a_t and own.asymmetry(X) < 0.02 and is_lopsided)


def _along_the_stock(shape: Shape) -> Floats:
    """Axes with a crossbow's limbs along X and its stock along Y. Either may be the longer."""
    # The box of a T may be tightest along a diagonal, so the principal axes are tried too.
    tried = [shape.axes, np.linalg.eigh(shape.spread)[1][:, ::-1]]
    scores = [shape.asymmetry(axes[:, n]) * (1 + 0.2 * k) for k, axes in enumerate(tried) for n in (0, 1)]
    chosen, limbs = divmod(int(np.argmin(scores)), 2)
    return axes_with(tried[chosen][:, 1 - limbs], x=tried[chosen][:, limbs])


def hold_gun(shape: Shape, has_limbs: bool) -> Hold:
    """Aimed the way that the knuckles point, with its top by the thumb. With limbs, it is a crossbow."""
    axes = _along_the_stock(shape) if has_limbs else axes_with(shape.axes[:, 0], x=shape.axes[:, 2])
    # A crossbow is widest at the front. A gun is deepest at the back, where its grip or its stock is.
    sizes = shape.along(axes).sections[1]
    bulk = sizes[:, 0] if has_limbs else -sizes[:, 2]
    ahead = axes[:, 1] * (1 if bulk[SECTIONS // 2 :].mean() >= bulk[: SECTIONS // 2].mean() else -1)
    own = shape.along(axes_with(ahead, z=axes[:, 2]))
    # The grip hangs below the barrel.
    rise = own.sections[0][-_THIRD:, 2].mean() - own.sections[0][:_THIRD, 2].mean()
    is_clear = abs(rise) > 0.01 * own.size[1]
    top = axes[:, 2] * np.sign(rise) if is_clear else toward(axes[:, 2], Y)
    axes = axes_with(ahead, z=top)
    own = shape.along(axes)
    # A pistol is held at its back, and a longer weapon ahead of its butt.
    is_pistol = not has_limbs and own.size[1] < 2.5 * own.size[2]
    middle, size = (each[int(SECTIONS * (0.12 if is_pistol else 0.25))] for each in own.sections)
    at = -own.low / np.maximum(own.size, 1e-9)
    is_authored = 0.04 < at[1] < 0.45 and 0.4 < at[0] < 0.6 and 0.04 < at[2] < 0.96
    grip = np.zeros(3) if is_authored else middle - Z * max(size[2] - size[0], 0) / 4
    frame = frame_of(axes_with(top, x=ahead), axes @ grip)
    return Hold(frame, float(size[::2].min()) / 2, "" if is_clear else "the top")
