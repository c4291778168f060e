"""glTF animations to `Clip`s. A key, a channel or an animation that cannot be read costs only itself."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regalia.errors import MAX_PLACED, RegaliaError, counted, shown, warn
from regalia.formats.gltf import codes
from regalia.formats.gltf.accessors import Accessors, as_floats
from regalia.formats.gltf.morph_curves import joined_curves
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Clip, Node, Track

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}
#: The pointers to what a plain channel can key, and those to the weight of one morph target.
_NODE_POINTER = re.compile(r"/nodes/([0-9]{1,9})/(?:(translation|rotation|scale|weights)|weights/([0-9]{1,9}))")
#: What a warning calls the other pointers, by a part of each.
_OTHER_POINTERS = {
    codes.VISIBILITY: "visibility",
    "/materials/": "materials",
    "/cameras/": "cameras",
    "/lights/": "lights",
}


class _Target(NamedTuple):
    node: int
    path: str
    #: The morph target, if a channel keys the weight of only one.
    morph: int | None = None


def read_clips(accessors: Accessors, nodes: Sequence[Node], instances: Mapping[int, Sequence[int]]) -> tuple[Clip, ...]:
    """Every animation that has a track. A nameless clip is "clip_N".

    `nodes` are in the file's order, and `instances` lists those that have taken over the mesh of each instanced node.
    """
    document, reader = accessors.document, _Clips(accessors, nodes, instances)
    clips = []
    for number in range(len(document.get("animations", list, []))):
        with reader.unless_broken("animation"):
            animation = _item(document, "animations", number)
            name = animation.name or f"clip_{number}"
            if tracks := reader.tracks(animation):
                clips.append(Clip(name, tracks, animation.extras))
            document.left_out["clips with no track"] += not tracks
    for noun, errors in reader.errors.items():
        if not clips and not any(node.geometry for node in nodes):  # The clips were all that the file had to give.
            raise errors[0]
        cause = str(errors[0]).removeprefix(f"{shown(document.path)}: ")
        warn(
            f"{shown(document.path)}: left out {counted(len(errors), noun)} that cannot be read, starting with {cause}"
        )
    return tuple(clips)


def _item(owner: Entry, key: str, number: int) -> Entry:
    """One object of a list, whatever is wrong with the others."""
    values = owner.get(key, list)[number]
    entry = Entry(owner.document, values, f"{owner.location}.{key}[{number}]".lstrip("."))
    if not isinstance(values, dict):
        raise entry.error(f"it is {values!r:.40}, but must be an object. Export the file again.")
    return entry


class _Clips:
    def __init__(self, accessors: Accessors, nodes: Sequence[Node], instances: Mapping[int, Sequence[int]]) -> None:
        self._accessors, self._document, self._nodes, self._instances = accessors, accessors.document, nodes, instances
        #: The times in each accessor, and whether they are finite and rise from 0 or later.
        self._timelines: dict[Entry, tuple[Floats, bool]] = {}
        self._instance_tracks = 0
        #: Why each "track" and each "animation" was left out.
        self.errors: dict[str, list[RegaliaError]] = {}

    @contextlib.contextmanager
    def unless_broken(self, noun: str) -> Iterator[None]:
        try:
            yield
        except RegaliaError as error:
            self.errors.setdefault(noun, []).append(error)

    def tracks(self, animation: Entry) -> tuple[Track, ...]:
        found: dict[_Target, Track] = {}
        for number in range(len(animation.get("channels", list, []))):
            with self.unless_broken("track"):
                channel = _item(animation, "channels", number)
                if target := self._target(channel.child("target")):
                    sampler = _item(animation, "samplers", channel.index("sampler", animation.get("samplers", list)))
                    if target not in found and (track := self._track(sampler, target)):
                        found[target] = track
                    else:
                        self._document.left_out["tracks that are repeated or move nothing"] += 1
        tracks = [track for target, track in found.items() if target.morph is None]
        curves: dict[int, dict[int, Track]] = {}
        for (node, path, morph), track in found.items():
            if morph is not None and _Target(node, path) in found:
                self._document.left_out["tracks that are repeated or move nothing"] += 1
            elif morph is not None:
                curves.setdefault(node, {})[morph] = track
        for node, own in curves.items():
            with self.unless_broken("track"):
                tracks.append(joined_curves(animation, own, self._morph_weights(node)))
        return tuple(each for track in tracks for each in self._for_instances(animation, track))

    def _for_instances(self, animation: Entry, track: Track) -> list[Track]:
        """Instances share their node's morph weights, and its transform as its children."""
        if track.path != "weights" or track.node not in self._instances:
            return [track]
        self._instance_tracks += len(self._instances[track.node])
        if self._instance_tracks > MAX_PLACED:
            raise animation.error("the morphs of its instances are over the limit of a million tracks. Use fewer.")
        return [dataclasses.replace(track, node=node) for node in self._instances[track.node]]

    def _morph_weights(self, node: int) -> tuple[float, ...]:
        return self._nodes[next(iter(self._instances.get(node, ())), node)].morph_weights

    def _target(self, target: Entry) -> _Target | None:
        """What a channel keys; or None, once it is counted, if that is no transform or morph of a node."""
        path, in_file = target.get("path", str), self._document.table("nodes")
        if "node" in target and path in (*_WIDTHS, "weights"):
            return _Target(target.index("node", in_file), path)
        pointer = target.extension(codes.POINTER).get("pointer", str, "")
        if not (match := _NODE_POINTER.fullmatch(pointer)):
            what = next((what for part, what in _OTHER_POINTERS.items() if part in pointer), "things other than nodes")
            self._document.left_out[f"tracks of {what}"] += 1
            return None
        node, morph = int(match[1]), int(match[3]) if match[3] else None
        if node >= len(in_file) or (morph is not None and morph >= len(self._morph_weights(node))):
            raise target.error(f"it points at {pointer!r}, which is not there. Export the file again.")
        return _Target(node, match[2] or "weights", morph)

    def _floats(self, sampler: Entry, key: str, width: int) -> Floats:
        accessor = sampler.follow(key, "accessors")
        return as_floats(self._accessors.stored(accessor, (width,)), accessor.get("normalized", bool, False))

    def _times(self, sampler: Entry) -> tuple[Floats, bool]:
        if (timeline := sampler.follow("input", "accessors")) not in self._timelines:
            times = self._floats(sampler, "input", 1)[:, 0]
            is_tidy = np.isfinite(times).all() and (times[:1] >= 0).all() and (times[1:] > times[:-1]).all()
            self._timelines[timeline] = times, bool(is_tidy)
        return self._timelines[timeline]

    def _track(self, sampler: Entry, target: _Target) -> Track | None:
        node, path, morph = target
        width = _WIDTHS.get(path) or (len(self._morph_weights(node)) if morph is None else 1)
        times, is_tidy = self._times(sampler)
        if not width or not len(times):
            return None
        interpolation = sampler.choice("interpolation", ("LINEAR", "STEP", "CUBICSPLINE"), "LINEAR")
        values = self._floats(sampler, "output", _WIDTHS.get(path, 1))
        key_shape = (3, width) if interpolation == "CUBICSPLINE" else (width,)
        if values.size != len(times) * width * (3 if interpolation == "CUBICSPLINE" else 1):
            raise sampler.error(f"{len(values):,} values do not suit {len(times):,} {path} keys. Export it again.")
        values = values.reshape(len(times), *key_shape)
        if not (is_tidy and np.isfinite(values).all()):
            times, values = self._tidied(sampler, times, values)
        if values.ndim == 3 and len(times) == 1:
            values, interpolation = values[:, 1], "STEP"
        track = Track(node, path, times, values, interpolation)
        if path == "rotation":
            loose = np.abs(np.einsum("ij,ij->i", track.keys, track.keys, dtype=float) - 1) > 1e-5
            if loose.any():
                track.keys[loose] = transforms.unit(track.keys[loose], transforms.IDENTITY)
        return track

    def _tidied(self, sampler: Entry, times: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The keys that are finite, in order. Of keys at one time the last counts, as it does in a player."""
        is_finite = np.isfinite(times) & np.isfinite(values.reshape(len(times), -1)).all(1)
        if not is_finite.any():
            raise sampler.error(f"none of its {len(times):,} keys is finite. Export the file again.")
        self._document.left_out["keys that are not finite"] += int(np.sum(~is_finite))
        times, values = times[is_finite], values[is_finite]
        if times[0] < 0 or (times[1:] <= times[:-1]).any():
            self._document.repaired["tracks whose times were negative or out of order"] += 1
        order = np.argsort(times, kind="stable")
        ordered = np.maximum(times[order], 0)
        kept = np.append(ordered[1:] > ordered[:-1], True)
        return ordered[kept], values[order][kept]
