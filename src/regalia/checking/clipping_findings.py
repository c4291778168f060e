"""What `check` has to say about the drawn triangles."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from regalia.checking.clipping import Clipping
from regalia.checking.diagnostics import Finding, excess
from regalia.definition import Thresholds

_MESH = 'Bake it with `solver = "mesh"`'
#: In place of the remedies that begin so, for what the mesh solver bakes already.
_WITH_MESH = {
    "in-body": "Raise its `reach` or its fabric's `gap`. Where a clip presses two limbs together, pin it.",
    "in-prop": "Give the prop `collisions = true`, or move it away.",
    "layers": "List the inner garment first, or raise the outer one's `gap`.",
    "leg-through": "Raise its `reach`, or give its `grid` more columns.",
    "arm-through": "Raise its `reach`, or give its `grid` more columns.",
}
#: For each thing to be inside: the finding's kind and severity, what is said, and the remedy.
_INSIDE = {
    "body": (
        "in-body",
        "error",
        "up to {depth:.0f} mm inside the body at {time:.2f} s, at {part!r}",
        f"{_MESH}, and raise its `reach` or its fabric's `gap`; or give the rods a lozenge there.",
    ),
    "floor": (
        "in-floor",
        "error",
        "up to {depth:.0f} mm under the floor at {time:.2f} s",
        "Give the definition a `ground`. If it has one, raise the attachment's `angle` or `reach`.",
    ),
    "props": (
        "in-prop",
        "warning",
        "up to {depth:.0f} mm inside {part!r} at {time:.2f} s",
        f"{_MESH}; or give the rods a lozenge for the prop.",
    ),
    "layers": (
        "layers",
        "error",
        "crossing {part!r}, by up to {depth:.0f} mm, at {time:.2f} s",
        f"{_MESH}, with the inner garment listed first; or give the outer one's rods a lozenge around the inner.",
    ),
}
_PIERCED = f"{_MESH}; or give the rods a lozenge on that limb, and a wider `angle`."
_STRETCHED = "Lower its `stretch`, or its fabric's; or link its chains as a `row`."


def clipping_findings(clip: str, clipping: Clipping, allowed: Thresholds) -> Iterator[Finding]:
    """The measures that are past their thresholds."""
    for kinds, most in ((("body", "floor"), allowed.area), (("props",), allowed.props), (("layers",), allowed.layers)):
        yield from _inside(clip, clipping, kinds, most)
    for number, name in enumerate(clipping.attachments):
        for limbs, kind, severity in (("legs", "leg-through", "error"), ("arms", "arm-through", "warning")):
            if (found := clipping.piercing(limbs, number)).frames > allowed.pierced:
                message = (
                    f"in {clip!r}, the bone {found.part!r} passes through {name!r} at {found.time:.2f} s;"
                    f" {limbs} do in {found.frames:.0%} of the frames."
                )
                by = excess(found.frames, allowed.pierced, least=1 / len(clipping.times))
                yield Finding(kind, severity, message, _PIERCED, name, clip, None, found.time, found.part, by)
        if (stretch := clipping.stretch[:, number]).max() > allowed.stretch:
            time = float(clipping.times[stretch.argmax()])
            message = f"in {clip!r}, {name!r} stretches by {stretch.max():.0%} at {time:.2f} s."
            by = excess(stretch.max(), allowed.stretch)
            yield Finding("stretch", "error", message, _STRETCHED, name, clip, time=time, excess=by)


def for_mesh_solver(finding: Finding) -> Finding:
    is_moot = finding.remedy.startswith(_MESH)
    return dataclasses.replace(finding, remedy=_WITH_MESH[finding.kind]) if is_moot else finding


def _inside(clip: str, clipping: Clipping, kinds: tuple[str, ...], most: float) -> Iterator[Finding]:
    """A frame fails by its sum over these kinds and all attachments. It is blamed on the largest term."""
    areas = np.stack([clipping.inside[kind].area for kind in kinds], 1)
    totals = areas.sum((1, 2)).clip(None, 1)
    blamed = areas.reshape(len(areas), -1).argmax(1)
    for term in np.unique(blamed[totals > most]).tolist():
        which, number = divmod(term, len(clipping.attachments))
        frame = int(np.where((blamed == term) & (totals > most), areas[:, which, number], 0).argmax())
        found, name = clipping.intrusion(kinds[which], number, frame), clipping.attachments[number]
        kind, severity, words, remedy = _INSIDE[kinds[which]]
        where = words.format(depth=found.depth_mm, time=found.time, part=found.part)
        rest = f"; with the rest, {totals[frame]:.1%}" if found.area <= most else ""
        message = f"in {clip!r}, {name!r} is {where}: {found.area:.1%} of the loose area{rest}."
        yield Finding(
            kind, severity, message, remedy, name, clip, None, found.time, found.part, excess(totals[frame], most)
        )
