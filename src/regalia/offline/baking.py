"""A clip with what a solver makes of it as plain keys."""

import dataclasses

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import ROTATION, SCALE, TRANSLATION
from regalia.model import Clip, Track
from regalia.offline.clips import UNJOINED, Ends, key_times, simulate
from regalia.offline.joins import Joins
from regalia.offline.parallel import map_clips
from regalia.offline.progress import Progress
from regalia.offline.solver import Solver


def bake_clips(
    solver: Solver,
    numbers: list[int],
    fps: float,
    loop: bool | None,
    settle: float,
    progress: Progress | None,
    joins: Joins | None = None,
) -> list[Clip]:
    def baked(number: int) -> Clip:
        return _baked(solver, number, fps, loop, settle, joins.ends(number) if joins else UNJOINED)

    return map_clips(baked, numbers, progress)


def _baked(solver: Solver, number: int, fps: float, loop: bool | None, settle: float, ends: Ends) -> Clip:
    """The tracks that the solver changes get `fps` keys a second. All others keep their own."""
    prototype, channels = solver.prototype, dict.fromkeys(solver.channels)
    clip = prototype.model.clips[number]
    rows = {node: row for row, node in enumerate(sorted({node for node, _ in channels}))}
    if not rows:
        return clip
    times, period = key_times(prototype, number, fps), prototype.loops.period(number, loop)
    poses = simulate(solver.begin(number, period, np.array(list(rows))), prototype, number, period, times, settle, ends)
    values = {
        "translation": np.ascontiguousarray(poses[..., TRANSLATION:ROTATION].swapaxes(0, 1)),
        "rotation": np.ascontiguousarray(transforms.continuous(poses[..., ROTATION:SCALE]).swapaxes(0, 1)),
    }
    keys = times.astype(np.float32)
    kept = [track for track in clip.tracks if (track.node, track.path) not in channels]
    return dataclasses.replace(
        clip, tracks=(*kept, *(Track(node, path, keys, values[path][rows[node]]) for node, path in channels))
    )
