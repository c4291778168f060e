"""Sampled takes to `Clip`s."""

import dataclasses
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
from regalia.maths.arrays import COLUMNS, Bools, Floats, Ints
from regalia.model import Clip, Model, Node, Track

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
    found, rest = [], Model(tuple(nodes)).rest
    for take in takes:
        # A take that starts on frame 0 or 1 keeps the times that its artist saw, as do Regalia's. Others start at 0.
        start = take.times[0]
        is_kept = 0 <= start <= 1.001 / document.frame_rate or (start > 0 and document.is_by(codes.CREATOR))
        times = take.times if is_kept else take.times - start
        tracks = [*_node_tracks(take, times, conversion, rest), *_morph_tracks(document, take, times, morphs)]
        notes = take.notes.notes
        found += [Clip(notes.name or take.name, tuple(tracks), notes.extras)] if tracks else []
    if not document.is_by(codes.CREATOR):
        # Beside a real take, one that has no name and only holds the rest pose is empty too.
        found = [each for each in found if not _is_unnamed(each.name, nodes) or _leaves_rest(each, nodes)] or found
        if len(found) == 1 and _is_unnamed(found[0].name, nodes):
            return (dataclasses.replace(found[0], name=document.path.stem),)
    return tuple(dataclasses.replace(clip, name=clip.name or f"clip_{number}") for number, clip in enumerate(found))


def _leaves_rest(clip: Clip, nodes: Sequence[Node]) -> bool:
    for track in clip.tracks:
        at_rest = getattr(nodes[track.node], "morph_weights" if track.path == "weights" else track.path)
        if np.abs(track.values - at_rest).max() > 1e-5:
            return True
    return False


def _is_unnamed(name: str, nodes: Sequence[Node]) -> bool:
    """Blender joins the names of an object, an action and a layer, as in `Armature|mixamo.com|Layer0`."""
    *owners, last = name.split("|")
    names = {"Armature", *(node.name for node in nodes)}
    return all(_UNNAMED.fullmatch(part) for part in (*(each for each in owners if each not in names), last))


def _node_tracks(take: Take, times: Floats, conversion: Conversion, rest: Floats) -> Iterator[Track]:
    """For what the take keys, even at its rest value, since another rig's may differ; and for what that moves."""
    numbers = conversion.numbers[take.nodes]
    for path, values in conversion.local(take.nodes, take.pose).items():
        at_rest = rest[numbers, COLUMNS[path] : COLUMNS[path] + values.shape[2]]
        is_moved = (np.abs(values - at_rest).max(0) > _STILL).any(1)
        columns = np.flatnonzero(take.is_keyed[codes.TRANSFORM[path]] | is_moved)
        yield from _tracks(numbers[columns], path, times, values[:, columns], take.is_needed[:, columns])
    undoing, scales = conversion.compensators(take.nodes, take.pose)
    yield from _tracks(numbers[undoing] - 1, "scale", times, scales, take.is_needed[:, undoing])


def _morph_tracks(
    document: Document, take: Take, times: Floats, morphs: Mapping[int, Sequence[Channel]]
) -> Iterator[Track]:
    columns = {channel: column for column, channel in enumerate(take.percents, len(take.nodes))}
    for node, channels in morphs.items():
        if keyed := [columns[channel.source] for channel in channels if channel.source in columns]:
            document.reserve(take.notes.record, 8 * len(times) * sum(len(channel.shapes) for channel in channels))
            weights = target_weights(channels, take.percents, len(times))
            is_needed = np.asarray(take.is_needed[:, keyed].any(1, keepdims=True))
            yield from _tracks(np.array([node]), "weights", times, weights[:, None], is_needed)


def _tracks(nodes: Ints, path: str, times: Floats, values: Floats, is_needed: Bools) -> Iterator[Track]:
    """`values` are (times, nodes, k), or have one row for all times. `is_needed` is (times, nodes)."""
    if not len(nodes):
        return
    values = transforms.continuous(values) if path == "rotation" else values
    is_still = (np.abs(values - values[0]).max(0) <= _STILL).all(1)
    is_key = is_needed & ~is_still
    is_key[[0, -1]] = True
    owners, moments = np.nonzero(is_key.T)
    keys = values.reshape(-1, values.shape[2]).take(np.where(is_still[owners], 0, moments) * len(nodes) + owners, 0)
    keys = keys.astype(np.float32)
    # Each of these is about the span from a key to the next.
    is_inner = np.diff(owners, append=-1) == 0
    changes = (np.diff(keys, axis=0, append=keys[-1:]) != 0) @ np.ones(keys.shape[1], bool) & is_inner
    is_sloped = changes & (np.diff(times[moments], append=0) > 1.5 * JUMP)
    is_stepped = ~is_still & (np.bincount(owners[is_sloped], minlength=len(nodes)) == 0)
    rounded = times.astype(np.float32)[moments]
    is_kept = (np.diff(rounded, append=0) > 0) | ~is_inner
    is_held = is_inner & np.roll(is_inner & is_kept & ~changes, 1)
    kept = np.flatnonzero(is_kept & ~(is_held & is_stepped[owners]))
    rounded, keys, starts = rounded[kept], keys.take(kept, 0), np.searchsorted(owners[kept], np.arange(len(nodes) + 1))
    for node, start, stop, steps in zip(
        *(each.tolist() for each in (nodes, starts[:-1], starts[1:], is_stepped)), strict=True
    ):
        yield Track(node, path, rounded[start:stop], keys[start:stop], "STEP" if steps else "LINEAR")
