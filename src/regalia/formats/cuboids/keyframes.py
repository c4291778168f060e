"""The clips of a cuboid model."""

from collections.abc import Mapping, Sequence

import numpy as np

from regalia.definition import Place
from regalia.errors import suggest
from regalia.formats.cuboids.tables import Keyframes
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Clip, Node, Track

#: Curves are stored as this many keys a second, because glTF cannot interpolate angles.
RATE = 60
LONGEST = 3600.0


def compile_clip(
    keyframes: Keyframes, place: Place, nodes: Sequence[Node], indices: Mapping[str, int], unit: float
) -> Clip:
    """The tracks of one `[[clip]]` table."""
    tracks = []
    for path, key, curves in (
        ("rotation", "rotation", keyframes.rotation),
        ("translation", "offset", keyframes.offset),
    ):
        for name, written in curves.items():
            if name not in indices:
                raise (place / key / name).error(f"there is no component {name!r}. {suggest(name, indices)}")
            keys = np.array(written).reshape(-1, 4)
            times = keys[:, 0].astype(np.float32)
            if not len(keys) or times[0] < 0 or times[-1] > LONGEST or (np.diff(times) <= 0).any():
                raise (place / key / name).error(f"give keys whose times rise, from 0 to {LONGEST:g} seconds.")
            node, values = nodes[indices[name]], keys[:, 1:]
            if keyframes.interpolation == "smooth" or (keyframes.interpolation == "linear" and key == "rotation"):
                times, values = _resampled(keys[:, 0], values, keyframes.interpolation == "smooth")
            if key == "rotation":
                values = transforms.continuous(transforms.multiply(node.rotation, transforms.from_euler(values)))
            else:
                values = np.add(node.translation, values * unit)
            interpolation = "STEP" if keyframes.interpolation == "step" else "LINEAR"
            tracks.append(
                Track(indices[name], path, times.astype(np.float32), values.astype(np.float32), interpolation)
            )
    if not tracks:
        raise place.error("this clip has no keys. Give it a `rotation` or an `offset` table.")
    return Clip(keyframes.name, tuple(tracks))


def _resampled(times: Floats, values: Floats, smooth: bool) -> tuple[Floats, Floats]:
    """A curve through the keys, at RATE samples a second and at the keys themselves."""
    if len(times) == 1:
        return times, values
    regular = np.arange(np.ceil(times[0] * RATE), times[-1] * RATE) / RATE
    after = np.searchsorted(times, regular).clip(1, len(times) - 1)
    apart = np.minimum(regular - times[after - 1], times[after] - regular) > 0.1 / RATE
    samples = np.sort(np.concatenate([times, regular[apart]]))
    span = np.searchsorted(times, samples, "right").clip(1, len(times) - 1) - 1
    widths = np.diff(times)[:, None]
    t = (samples - times[span])[:, None] / widths[span]
    straight = values[span] + (values[span + 1] - values[span]) * t
    if not smooth:
        return samples, straight
    slopes = np.diff(values, axis=0) / widths
    tangents = _tangents(slopes, cyclic=bool((values[0] == values[-1]).all()))
    bend = (tangents[span] - slopes[span]) * (1 - t) - (tangents[span + 1] - slopes[span]) * t
    return samples, straight + widths[span] * t * (1 - t) * bend


def _tangents(slopes: Floats, cyclic: bool) -> Floats:
    """Hermite tangents that never overshoot a key: the harmonic mean of the slopes on either side.

    A curve that ends as it starts is smooth across its ends; any other keeps its end slopes.
    """
    before = np.concatenate([slopes[-1:] if cyclic else slopes[:1], slopes])
    after = np.concatenate([slopes, slopes[:1] if cyclic else slopes[-1:]])
    agree = before * after > 0
    return np.where(agree, 2 * before * after / np.where(agree, before + after, 1), 0.0)
