"""What optimizing a model has saved."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from regalia.formats.gltf.writer import encode_glb
from regalia.model import Model


class Counts(NamedTuple):
    """What a model costs. Draw calls and vertices are those of the finest level, and bytes those of a `.glb` file."""

    bytes: int
    draw_calls: int
    vertices: int
    joints: int
    tracks: int
    keys: int


@dataclass(frozen=True)
class Savings:
    before: Counts
    after: Counts
    #: The millimetres by which keys and rounding were allowed to move a vertex.
    tolerance_mm: float
    #: The farthest that a vertex has moved, in any clip. It can be more, where vertices had over four weights.
    error_mm: float

    def as_dict(self) -> dict[str, Any]:
        """As plain values, ready for JSON."""
        return vars(self) | {"before": self.before._asdict(), "after": self.after._asdict()}


def counts_of(model: Model) -> Counts:
    segments = [segment for node in model.nodes if node.geometry for segment in node.geometry.segments]
    tracks = [track for clip in model.clips for track in clip.tracks]
    return Counts(
        len(encode_glb(model)),
        len(segments),
        sum(len(segment.positions) for segment in segments),
        len(model.joints),
        len(tracks),
        sum(len(track.times) for track in tracks),
    )
