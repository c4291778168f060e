"""From a clip's tracks to frames."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from regalia.assembly.retargeting.frames import Frames, Rows
from regalia.errors import MAX_TICKS, RegaliaError
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Clip

#: Keys further apart than this many seconds get more between them, since interpolating retargeted keys is not the
#: same as retargeting the interpolated pose.
_SPARSE = 0.05
#: Frames are sampled this many at a time, which bounds the memory that a long capture needs.
_CHUNK = 1024


def is_stepped(clip: Clip, nodes: set[int]) -> bool:
    """Whether some nodes move, and only by jumps from each key to the next."""
    return {track.interpolation for track in clip.tracks if track.node in nodes and track.moves} == {"STEP"}


def key_times(clip: Clip, nodes: set[int]) -> Floats:
    """The times at which a clip keys any of some nodes, and more in the gaps unless it is stepped."""
    times = np.unique(np.concatenate([track.times for track in clip.tracks if track.node in nodes])).astype(float)
    times = times[np.append(True, np.diff(times) > 1e-4)]
    parts = np.ceil(np.diff(times) / _SPARSE - 1e-3)
    if parts.sum() > MAX_TICKS:
        raise RegaliaError(f"the clip {clip.name!r} ends at {clip.end:g} s, over the limit of a million ticks.")
    if is_stepped(clip, nodes):
        return np.asarray(times)
    return np.asarray(np.interp(np.arange(parts.sum() + 1), np.append(0, np.cumsum(parts)), times))


class Sampler:
    """Plays clips on some joints of the rig that they are for."""

    def __init__(self, rows: Rows, clips: Sequence[Clip]) -> None:
        from regalia.kernels.clips import pack_clips  # Only this needs compiled code.

        model = rows.reference.model
        self._rows, self._parents = rows, np.array(rows.of(model.parents[rows.nodes].tolist()))
        self._packed = pack_clips(model, [_at_one_size(clip) for clip in clips])

    def frames(self, number: int, times: Floats) -> Frames:
        chunks = [self._chunk(number, each) for each in np.split(times, range(_CHUNK, len(times), _CHUNK))]
        changes, places = np.concatenate([c.changes for c in chunks], 1), np.concatenate([c.places for c in chunks], 1)
        return Frames(self._rows, times, changes, places)

    def _chunk(self, number: int, times: Floats) -> Frames:
        from regalia.kernels.sampling import sample_poses

        poses = sample_poses(self._packed, number, times)[:, self._rows.nodes, :10].swapaxes(0, 1)
        local = transforms.compose(*np.split(poses, [3, 7], axis=-1))
        local[self._parents < 0] = self._rows.reference.space @ local[self._parents < 0]
        return Frames.of_matrices(self._rows, times, transforms.accumulate(self._parents, local))


def _at_one_size(clip: Clip) -> Clip:
    """Without the tracks that shrink a joint to less than half, as to make a figure appear. It has no shape then."""
    kept = [t for t in clip.tracks if t.path != "scale" or (2 * np.abs(t.keys).min(0) > np.abs(t.keys).max(0)).all()]
    return dataclasses.replace(clip, tracks=tuple(kept))
