"""What `check` has to say about skin that shows through clothes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regalia.checking.diagnostics import Finding
from regalia.fitting.poses import clip_poses, frame_times, most_varied, to_world
from regalia.fitting.showing import Patch, Showing
from regalia.kernels.clips import morph_offsets
from regalia.maths.arrays import Floats
from regalia.model import Model
from regalia.rig import Rig

#: How many of the clips' poses are looked at, besides those in which a morph is furthest on.
_POSES = 48
#: The height in metres of the figure that the threshold is given for.
_HEIGHT = 1.8
#: In a pose that fails, a part is named if it has this share of the threshold.
_WORTH_NAMING = 0.25

_COVER = "Give it `covers = true`, which cuts away the skin under it."
_REFIT = (
    'It lies too deep in the body to cover it, or bends otherwise. Fit it with `weights = "transfer"`, `position` and '
    "`scale`, or allow more `skin` in the `check` table."
)


class _Moment(NamedTuple):
    #: None for the bind pose.
    clip: str | None
    time: float | None
    #: (rows, 16), as clips are sampled.
    pose: Floats | None


def skin_findings(rig: Rig, numbers: list[int], allowed: float) -> Iterator[Finding]:
    """One for each skin attachment that is at fault, in its worst pose. `allowed` is `Thresholds.skin`."""
    showing = Showing(rig.model, rig.uncut, rig.outfit)
    if not showing.is_clothed.any():
        return
    most = allowed * 1e-4 * (showing.surface.size / _HEIGHT) ** 2
    worst: dict[int, tuple[Patch, float, _Moment]] = {}
    for moment in _moments(rig.model, numbers, showing.surface.importance(showing.is_clothed)):
        world = rig.model.rest_world if moment.pose is None else to_world(rig.model, moment.pose[None])[0]
        patches = showing.patches(
            world, showing.surface.local if moment.pose is None else showing.surface.morphed(moment.pose)
        )
        total, largest = sum(patch.area for patch in patches), max((patch.area for patch in patches), default=0)
        for patch in patches if total > most else ():
            least = worst[patch.layer][0].area if patch.layer in worst else 0
            if patch.area >= min(_WORTH_NAMING * most, largest) and patch.area > 1.05 * least:
                worst[patch.layer] = patch, total, moment
    for number, (patch, total, moment) in sorted(worst.items()):
        layer, joint = rig.outfit.layers[number], rig.model.nodes[patch.joint].name
        when = "in the bind pose" if moment.clip is None else f"in {moment.clip!r} at {moment.time:.2f} s"
        rest = f"; with the rest, {1e4 * total:,.0f} cm²" if patch.area <= most else ""
        message = f"{when}, {1e4 * patch.area:,.0f} cm² of skin shows through {layer.name!r}, most at {joint!r}{rest}."
        remedy = _REFIT if layer.covers else _COVER
        yield Finding("skin", "error", message, remedy, layer.name, moment.clip, time=moment.time, part=joint)


def _moments(model: Model, numbers: list[int], importance: Floats) -> Iterator[_Moment]:
    yield _Moment(None, None, None)
    if not (clips := [model.clips[number] for number in numbers if number >= 0]):
        return
    times = [frame_times(clip) for clip in clips]
    labels = [(clip.name, time) for clip, own in zip(clips, times, strict=True) for time in own.tolist()]
    poses, offsets = np.concatenate(clip_poses(model, clips, times)), morph_offsets(model)
    defaults = [weight for node in model.nodes for weight in node.morph_weights]
    changes = np.abs(poses.reshape(len(poses), -1)[:, offsets[0] : offsets[-1]] - defaults)
    swollen = np.unique(changes.argmax(0)[changes.max(0) > 1e-3])[:_POSES]
    for frame in sorted({*most_varied(model, poses, importance, _POSES).tolist(), *swollen.tolist()}):
        name, time = labels[frame]
        yield _Moment(name, time, poses[frame])
