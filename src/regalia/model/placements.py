"""The size of a model once each of its meshes is counted wherever it is placed."""

from collections import Counter

from regalia.errors import MAX_TRIANGLES, RegaliaError, counted
from regalia.model.scene import Model


def check_placed_size(model: Model, verb: str) -> None:
    """Refuse a model that is too large to draw or to measure. A small file can place one mesh thousands of times."""
    places = Counter(node.geometry.levels[0] for node in model.nodes if node.geometry)
    segments = [(segment, count) for level, count in places.items() for segment in level.segments]
    totals = {
        "triangles": sum(len(segment.indices) * count for segment, count in segments),
        "vertices": sum(len(segment.positions) * count for segment, count in segments),
    }
    for noun, total in totals.items():
        if total > MAX_TRIANGLES:
            raise RegaliaError(
                f"{model.name!r} has {total:,} {noun} to {verb}, in {counted(places.total(), 'placed mesh')}. "
                "That is over the limit of 50 million. Take some of the meshes, with `regalia convert --mesh`."
            )
