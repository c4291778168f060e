"""Animation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from regalia.maths.arrays import Floats


@dataclass(frozen=True, eq=False)
class Track:
    """The keys of one property of one node."""

    node: int
    #: "translation", "rotation", "scale", or "weights" for those of the node's morph targets.
    path: str
    #: float32 (keys,), in seconds, strictly rising.
    times: Floats = field(repr=False)
    #: float32 (keys, k). A cubic spline has (keys, 3, k): tangent in, value, tangent out.
    values: Floats = field(repr=False)
    #: "LINEAR", "STEP" or "CUBICSPLINE".
    interpolation: str = "LINEAR"

    @property
    def keys(self) -> Floats:
        """The values (keys, k), without a spline's tangents."""
        return self.values[:, 1] if self.values.ndim == 3 else self.values

    @cached_property
    def moves(self) -> bool:
        """Whether its keys differ by more than rounding."""
        return bool(np.ptp(self.keys, axis=0).max(initial=0) > 1e-4)


@dataclass(frozen=True, eq=False)
class Clip:
    """Tracks that play together. A property with no track keeps its rest value."""

    name: str
    tracks: tuple[Track, ...] = field(repr=False)
    extras: Any = None
    #: Whether its file says that it loops; None if that says nothing.
    loops: bool | None = None

    @cached_property
    def start(self) -> float:
        """The time of the first key, in seconds."""
        return min((float(track.times[0]) for track in self.tracks), default=0.0)

    @cached_property
    def end(self) -> float:
        """The time of the last key, in seconds."""
        return max((float(track.times[-1]) for track in self.tracks), default=0.0)
