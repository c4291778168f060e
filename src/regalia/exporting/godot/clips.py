"""Clips that Godot plays as Regalia does: which loop, at what rate they are imported, and what springs start from."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from regalia.errors import listing, warn
from regalia.exporting.godot.skeleton import PLAYER
from regalia.exporting.godot.text import joined, section
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Clip, Model, Node, Track
from regalia.model.skeleton import trunk

#: The importer samples every track at one rate. These are tried in turn, for one that falls on every key.
_RATES = range(30, 241)
#: The rate that is taken if none does, or if a clip has curves between its keys.
_FINE_RATE = 120
#: A key this many seconds from a sample is on it.
_ON_TIME = 2e-5
_REST = {"translation": slice(0, 3), "rotation": slice(3, 7)}
_NO_LOOP, _LOOP = 0, 1


def closed(model: Model, clip: Clip, period: float, travel: Floats) -> Clip:
    """A loop that is a frame short, with that frame. Godot ends a clip at its last key, and would skip it.

    `travel` is how far a period takes the hips, in the model's space.
    """
    if period < clip.end - clip.start + _ON_TIME:
        return clip
    carriers = [track for track in clip.tracks if track.path == "translation" and track.node in trunk(model)]
    carrier = max(carriers, key=lambda track: float(transforms.length(track.keys[-1] - track.keys[0])), default=None)

    def with_last_key(track: Track) -> Track:
        if track.times[-1] < clip.end - _ON_TIME:
            return track
        last = track.values[:1].copy()
        if track is carrier:
            parent = model.nodes[track.node].parent
            to_parent = np.linalg.pinv(model.rest_world[parent, :3, :3]) if parent >= 0 else np.eye(3)
            (last[:, 1] if last.ndim == 3 else last)[...] += to_parent @ travel
        times = np.append(track.times, np.float32(clip.start + period))
        return dataclasses.replace(track, times=times, values=np.concatenate([track.values, last]))

    return dataclasses.replace(clip, tracks=tuple(map(with_last_key, clip.tracks)))


def from_zero(clip: Clip) -> Clip:
    """A loop with its first key at 0. Godot would stand still until that key, in every period."""
    tracks = (dataclasses.replace(track, times=track.times - np.float32(clip.start)) for track in clip.tracks)
    return dataclasses.replace(clip, tracks=tuple(tracks)) if clip.start else clip


def with_unbaked_keys(model: Model, originals: Sequence[Clip]) -> tuple[Model, dict[int, int]]:
    """A bake with a twin beside each spring bone that the original clips move, to hold their keys; and those twins.

    Springs start from these keys, or else from the rest pose. On top of a bake's they would swing twice.
    """
    swinging = {bone.node for bone in model.spring_bones}

    def is_keyed(track: Track) -> bool:
        if track.node not in swinging or track.path not in _REST:
            return False
        return not np.allclose(track.keys, model.rest[track.node, _REST[track.path]], atol=1e-5)

    keyed = sorted({track.node for clip in originals for track in clip.tracks if is_keyed(track)})
    twins = {node: len(model.nodes) + number for number, node in enumerate(keyed)}
    added = [
        Node(f"{node.name}_unbaked", node.parent, node.translation, node.rotation, node.scale, is_joint=True)
        for node in (model.nodes[index] for index in keyed)
    ]
    clips = []
    for clip, original in zip(model.clips, originals, strict=True):
        own = (dataclasses.replace(track, node=twins[track.node]) for track in original.tracks if is_keyed(track))
        clips.append(dataclasses.replace(clip, tracks=(*clip.tracks, *own)))
    return dataclasses.replace(model, nodes=(*model.nodes, *added), clips=tuple(clips)), twins


def import_settings(model: Model) -> bytes:
    """The `.import` file of a model whose clips all say whether they loop. Godot fills in the rest."""
    loops = {clip.name: {"settings/loop_mode": _LOOP if clip.loops else _NO_LOOP} for clip in model.clips}
    settings = {
        # Else a mesh whose name ends in "-col" gains a collider, and a clip's "_loop" is cut off.
        "nodes/use_name_suffixes": False,
        "nodes/use_node_type_suffixes": False,
        "animation/fps": _import_rate(model),
        # Else a joint that a clip holds still keeps the pose of the clip before.
        "animation/remove_immutable_tracks": False,
        # The optimiser moves joints by as much as a centimetre.
        "_subresources": {"animations": loops, "nodes": {f"PATH:{PLAYER}": {"optimizer/enabled": False}}},
        "gltf/naming_version": 2,
    }
    return joined(section("remap", {}, {"importer": "scene", "importer_version": 1}), section("params", {}, settings))


def _import_rate(model: Model) -> int:
    moving = {clip: [track for track in clip.tracks if track.moves] for clip in model.clips}
    times = {clip: _inner_times(clip, tracks) for clip, tracks in moving.items()}
    curved = {clip for clip, tracks in moving.items() if any(t.interpolation == "CUBICSPLINE" for t in tracks)}

    def missed(rate: int) -> list[str]:
        off = {clip for clip, own in times.items() if (np.abs(own - np.rint(own * rate) / rate) > _ON_TIME).any()}
        return [clip.name for clip in model.clips if clip in off | curved]

    if exact := next((rate for rate in _RATES if not missed(rate)), None):
        return exact
    warn(
        f"{model.name!r}: Godot samples clips at one rate, and none falls on every key. At {_FINE_RATE} a second, "
        f"it rounds the corners of {listing(missed(_FINE_RATE), 4)}."
    )
    return _FINE_RATE


def _inner_times(clip: Clip, tracks: Sequence[Track]) -> Floats:
    """The times of some tracks' keys. The clip's end is always sampled, and is left out."""
    times = np.unique(np.concatenate([np.zeros(0), *(track.times for track in tracks)]))
    return np.asarray(times[times < clip.end - _ON_TIME])
