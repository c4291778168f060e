"""Morph targets that follow those of other meshes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regalia.model.clips import Clip, Track
from regalia.model.scene import Node


class MorphSource(NamedTuple):
    """One morph target of one node."""

    mesh: int
    target: int


def with_following_tracks(
    clip: Clip, nodes: Sequence[Node], sources: Mapping[int, Sequence[MorphSource | None]]
) -> Clip:
    """The clip with a track for each node whose targets follow some that it keys. One with no source stays put."""
    keyed = {track.node: track for track in clip.tracks if track.path == "weights"}
    added = [
        _following(node, nodes[node].morph_weights, own, keyed)
        for node, own in sources.items()
        if nodes[node].geometry and node not in keyed and any(source and source.mesh in keyed for source in own)
    ]
    return dataclasses.replace(clip, tracks=(*clip.tracks, *added)) if added else clip


def _following(
    node: int, defaults: Sequence[float], sources: Sequence[MorphSource | None], keyed: Mapping[int, Track]
) -> Track:
    """Tracks with the same times are copied exactly. Others become straight lines between all of their keys."""
    columns = {
        number: (keyed[each.mesh], each.target) for number, each in enumerate(sources) if each and each.mesh in keyed
    }
    first, *others = (track for track, _ in columns.values())
    if all(each.interpolation == first.interpolation and np.array_equal(each.times, first.times) for each in others):
        values = np.zeros((*first.values.shape[:-1], len(defaults)), np.float32)
        (values[:, 1] if values.ndim == 3 else values)[...] = defaults
        for number, (track, target) in columns.items():
            values[..., number] = track.values[..., target]
        return Track(node, "weights", first.times, values, first.interpolation)
    times = np.unique(np.concatenate([track.times for track, _ in columns.values()]))
    values = np.tile(np.array(defaults, np.float32), (len(times), 1))
    for number, (track, target) in columns.items():
        values[:, number] = np.interp(times, track.times, track.keys[:, target])
    return Track(node, "weights", times, values)
