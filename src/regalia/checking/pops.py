"""Pops: how far the loose parts jump where one clip is followed by another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from regalia.checking.diagnostics import Finding, excess
from regalia.checking.metrics import Metrics
from regalia.checking.surface import Surface
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.offline.junctions import SAME_POSE, Junctions, turned_onto
from regalia.offline.recording import Recording

#: The body is compared at no more than so many vertices.
_BODY_POINTS = 500
#: Where the body itself jumps by more than this fraction of the height, twice the excess is not counted: what hangs
#: from it is carried further than it goes.
_SEAMLESS = SAME_POSE * 2 / 3


class EndFrames(NamedTuple):
    """Vertices (2, n, 3) in a clip's first frame and in its last, about the body's vertical axis."""

    body: Floats
    loose: Floats


class Pop(NamedTuple):
    #: As a fraction of the height, beyond any jump of the body's own that is too large to be overlooked.
    size: float
    #: The clip that comes before.
    after: int


class Pops:
    def __init__(self, surface: Surface, junctions: Junctions) -> None:
        self._surface, self._junctions = surface, junctions
        body = np.unique(surface.body.triangles)
        self._body = body[:: len(body) // _BODY_POINTS + 1]
        self._loose, firsts = np.unique(surface.cloth.triangles, return_index=True)
        self._owners = surface.owner[firsts // 3]

    def ends(self, recording: Recording, last: int) -> EndFrames:
        """`last` is the frame of the clip's last key."""
        points = self._surface.positions(recording, slice(0, last + 1, max(last, 1)))[[0, -1]].astype(float)
        points -= points[:, self._body].sum(1, keepdims=True) / max(len(self._body), 1) * [1, 0, 1]
        return EndFrames(points[:, self._body], points[:, self._loose])

    def worst(self, ends: Mapping[int, EndFrames]) -> dict[tuple[int, str], Pop]:
        """For each of some clips and each attachment, the largest pop into it from another of them."""
        leads = self._junctions.leads_into(by_pose=True)
        found: dict[tuple[int, str], Pop] = {}
        for before, after in np.argwhere(leads).tolist():
            if before == after or before not in ends or after not in ends:
                continue
            gap, jumps = self._jumps(ends[before], ends[after])
            gap = max(gap, self._junctions.gaps[before, after])  # That counts a tail which the clips key, too.
            for owner in np.unique(self._owners).tolist():
                size = max(float(jumps[self._owners == owner].max()) - 2 * max(gap - _SEAMLESS, 0), 0.0)
                key = after, self._surface.attachments[owner]
                found[key] = max(found.get(key, Pop(-1, -1)), Pop(size, before))
        return found

    def _jumps(self, before: EndFrames, after: EndFrames) -> tuple[float, Floats]:
        """How far the body jumps along an axis, and how far each loose vertex does. It may turn between the two."""
        turned, turns = turned_onto(before.body[1], after.body[:1])
        gaps = [float(np.abs(body - after.body[0]).max(initial=0)) for body in (before.body[1], turned[0])]
        loose = before.loose[1] if gaps[0] <= gaps[1] else transforms.rotate(turns[0], before.loose[1])
        return min(gaps) / self._surface.height, transforms.length(loose - after.loose[0]) / self._surface.height


def pop_finding(entry: Metrics, allowed: float, is_joined: bool, is_error: bool) -> Finding:
    message = (
        f"from {entry.pop_after!r} into {entry.clip!r}, {entry.attachment!r} jumps by {entry.pop:.1%} of the height."
    )
    remedy = (
        "Give both clips one `weight`. If the one is never played after the other, say which are, in `follows`."
        if is_joined
        else "Write `joins = true` at the top of the definition."
    )
    severity, by = "error" if is_error else "warning", excess(entry.pop, allowed)
    return Finding("pop", severity, message, remedy, entry.attachment, entry.clip, part=entry.pop_after, excess=by)
