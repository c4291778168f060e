"""Sampled takes to `Clip`s."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from regalia.formats.fbx import codes
from regalia.formats.fbx.conversion import Conversion
from regalia.formats.fbx.curves import JUMP
from regalia.formats.fbx.document import Document
from regalia.formats.fbx.morphs import Channel, target_weights
from regalia.formats.fbx.takes import Take
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Clip, Node, Track

#: What programs call a take, or a part of its name, when no one has named it.
_UNNAMED = re.compile(
    r"(mixamo\.com|(unreal|default)? ?take|(base)? ?layer|scene|(c4d)? ?anim(ation|stack)?|\w*(?-i:Action))?[\s._\d]*",
    re.IGNORECASE,
)
#: Keys that differ by less than this differ by rounding.
_STILL = 1e-7


def read_clips(
    document: Document,
    takes: Sequence[Take],
    conversion: Conversion,
    nodes: Sequence[Node],
    morphs: Mapping[int, Sequence[Channel]],
) -> tuple[Clip, ...]:
    """`nodes` are the model's, and `morphs` the blend channels of those that have any."""
    found = []
    for take in takes:
        # A take that starts on frame 0 or 1 keeps the times that its artist saw. Any other starts at 0.
        start = take.times[0]
        is_kept = 0 <= start <= 1.001 / document.frame_rate or (start > 0 and document.is_by(codes.CREATOR))
        times = take.times if is_kept else take.times - start
        tracks = [*_node_tracks(take, times, conversion, nodes), *_morph_tracks(document, take, times, morphs)]
        found += [(take, tuple(tracks))] if tracks else []
    clips = []
    for number, (take, kept) in enumerate(found):
        notes = take.notes.notes
        name = notes.name or take.name or f"clip_{number}"
        if len(found) == 1 and not document.is_by(codes.CREATOR) and _is_unnamed(take.name, nodes):
            name = document.path.stem
        clips.append(Clip(name, kept, notes.extras))
    return tuple(clips)


def _is_unnamed(name: str, nodes: Sequence[Node]) -> bool:
    """Blender joins the names of an object, an action and a layer, as in `Armature|mixamo.com|Layer0`."""
    *owners, last = name.split("|")
    names = {"Armature", *(node.name for node in nodes)}
    return all(_UNNAMED.fullmatch(part) for part in (*(each for each in owners if each not in names), last))


def _node_tracks(take: Take, times: Floats, conversion: Conversion, nodes: Sequence[Node]) -> Iterator[Track]:
    """A track for what the take keys, even at its rest value, since another rig's may differ; and for what that moves."""
    numbers = conversion.numbers[take.nodes].tolist()
    for path, values in conversion.local(take.nodes, take.pose).items():
        rest = np.reshape([getattr(nodes[number], path) for number in numbers], values.shape[1:])
        is_moved = (np.abs(values - rest) > _STILL).any((0, 2))
        for column in np.flatnonzero(take.is_keyed[codes.TRANSFORM[path]] | is_moved).tolist():
            yield _track(numbers[column], path, times, values[:, column], take.is_needed[:, column])
    columns, scales = conversion.compensators(take.nodes, take.pose)
    for column, values in zip(columns.tolist(), scales.swapaxes(0, 1), strict=True):
        yield _track(numbers[column] - 1, "scale", times, values, take.is_needed[:, column])


def _morph_tracks(
    document: Document, take: Take, times: Floats, morphs: Mapping[int, Sequence[Channel]]
) -> Iterator[Track]:
    columns = {channel: column for column, channel in enumerate(take.percents, len(take.nodes))}
    for node, channels in morphs.items():
        if keyed := [columns[channel.source] for channel in channels if channel.source in columns]:
            document.reserve(take.notes.record, 8 * len(times) * sum(len(channel.shapes) for channel in channels))
            weights = target_weights(channels, take.percents, len(times))
            yield _track(node, "weights", times, weights, take.is_needed[:, keyed].any(1))


def _track(node: int, path: str, times: Floats, values: Floats, is_needed: Bools) -> Track:
    """`values` has a row for each time, or one for all."""
    if np.abs(values - values[0]).max() <= _STILL:
        ends = np.unique(times[[0, -1]].astype(np.float32))
        return Track(node, path, ends, values[:1].repeat(len(ends), 0).astype(np.float32))
    times, values = times[is_needed], values[is_needed]
    if path == "rotation":
        values = transforms.continuous(values)
    changes = (values[1:] != values[:-1]).any(1)
    is_stepped = not (changes & (np.diff(times) > 1.5 * JUMP)).any()
    rounded = times.astype(np.float32)
    is_kept = np.append(rounded[1:] > rounded[:-1], True)
    if is_stepped:
        is_kept[1:-1] &= changes[:-1] | ~is_kept[:-2]
    return Track(node, path, rounded[is_kept], values[is_kept].astype(np.float32), "STEP" if is_stepped else "LINEAR")
