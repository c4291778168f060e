"""Blend shapes as morph targets. A channel is one slider, with a target for its shape and for each in-between."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regalia.formats.fbx import codes
from regalia.formats.fbx.document import Document, Object
from regalia.maths.arrays import Floats, Ints


class Shape(NamedTuple):
    name: str
    #: The channel's percentage at which it shows in full.
    percent: float
    #: The points of the mesh that it moves, and what it adds to their attributes (points, 3), by glTF's names.
    points: Ints
    offsets: dict[str, Floats]


class Channel(NamedTuple):
    source: Object
    #: By rising percentage.
    shapes: list[Shape]


def percent_at_rest(channel: Object) -> float:
    record = channel.record.find(codes.PERCENT)
    return record.numbers(0, 1)[0] if record and codes.PERCENT not in channel.own else channel.number(codes.PERCENT, 0)


def read_channels(document: Document, geometry: Object, point_count: int) -> list[Channel]:
    channels = []
    for deformer in dict.fromkeys(geometry.sources("Deformer", "BlendShape")):
        for channel in dict.fromkeys(deformer.sources("Deformer", "BlendShapeChannel")):
            name = (
                channel.name
                if document.is_by("Blender", codes.CREATOR)
                else channel.name.removeprefix(f"{deformer.name}.")
            )
            if shapes := _shapes(document, channel, name, point_count):
                channels.append(Channel(channel, shapes))
    return channels


def _shapes(document: Document, channel: Object, name: str, point_count: int) -> list[Shape]:
    sources = channel.sources("Geometry", "Shape")
    rows = np.array([each.row for each in (channel, *sources)])
    document.reserve_arrays(rows, "FullWeights", "Indexes", "Vertices", "Normals")
    percents, mask = channel.record.child("FullWeights").floats()[:, 0], None
    if len(sources) == 1 and (len(percents) > 1 or document.is_by("Blender")):
        percents, mask = percents[:0], percents / 100  # Blender has a weight for each point there.
    if len(percents) != len(sources):
        percents = 100 * np.arange(1, len(sources) + 1) / max(len(sources), 1)
    shapes: dict[float, Shape] = {}
    for source, percent in zip(sources, percents.tolist(), strict=True):
        if abs(percent) < 1e-3 or round(percent, 3) in shapes:
            document.report.left_out["in-betweens at zero, or at the weight of another"] += 1
            continue
        record = source.record
        points, offsets = record.child("Indexes").indices(point_count), {"POSITION": record.child("Vertices").floats(3)}
        if len(offsets["POSITION"]) != len(points):
            raise record.damaged(
                f"the shape {name!r} has {len(offsets['POSITION']):,} offsets for {len(points):,} points"
            )
        normals = record.child("Normals").rows(3)
        if len(normals) == len(points) and normals.any() and (np.abs(normals) <= 4).all():
            offsets["NORMAL"] = normals
        if mask is not None and len(mask) == len(points):
            offsets = {attribute: values * mask[:, None] for attribute, values in offsets.items()}
        label = name if percent == percents.max() else f"{name}_{percent:g}"
        shapes[round(percent, 3)] = Shape(label, percent, points, offsets)
    return [shapes[percent] for percent in sorted(shapes)]


def target_weights(channels: Sequence[Channel], percents: Mapping[Object, Floats], count: int) -> Floats:
    """(count, targets), given that many percentages for some of the channels. The others are at rest.

    A channel blends the two shapes on either side of its percentage, of which the mesh itself is the one at 0.
    Beyond its last, it goes on as between its last two.
    """
    columns = [np.zeros((count, 0))]
    for channel in channels:
        values = percents.get(channel.source, np.full(count, percent_at_rest(channel.source)))
        stops = np.sort([0.0, *(shape.percent for shape in channel.shapes)])
        lower = np.clip(np.searchsorted(stops, values, "right") - 1, 0, len(stops) - 2)
        fractions = (values - stops[lower]) / (stops[lower + 1] - stops[lower])
        weights, rows = np.zeros((count, len(stops))), np.arange(count)
        weights[rows, lower], weights[rows, lower + 1] = 1 - fractions, fractions
        columns.append(weights[:, stops != 0])
    return np.hstack(columns)
