"""Clips as takes of one layer each."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from regalia.errors import MAX_TICKS, RegaliaError
from regalia.formats.fbx import codes, rotations
from regalia.formats.fbx.builder import NUMBER, TIME, Builder, Id, Names, noted, setting, settings
from regalia.formats.fbx.encode_binary import Element, leaves
from regalia.formats.fbx.fitting import ON_FRAME, Fitted, fitted, snapped
from regalia.formats.fbx.layout import Layout
from regalia.maths.arrays import Floats, Ints
from regalia.model import Clip, Model, Track

#: The `TimeMode`s that a file may be given, with the likeliest first.
_TIME_MODES = (6, 11, 10, 3, 5, 4, 16, 15, 2, 1, 9, 13, 17)
#: A key's two handles, each a third of its span long, as FBX packs them into the bits of a float.
_PLAIN_HANDLES = np.array([3333, 3333], "<u2").view("<f4")[0]
#: A translation or a scale that is this near to its rest value in every clip needs no curves.
_STILL = 1e-6


def time_mode(model: Model) -> int:
    """The frame rate that the keys were made at. Engines sample a take at that, so it must not miss their detail."""
    times = np.concatenate([[0], *(np.unique(_times(clip)) for clip in model.clips if clip.tracks)])
    frames = times[:, None] * [codes.FRAME_RATES[mode] for mode in _TIME_MODES]
    shares = (np.abs(frames - frames.round()) < ON_FRAME).mean(0)
    return _TIME_MODES[int(np.argmax(shares >= 0.9 * shares.max())) if shares.max() > 0.5 else 0]


def _times(clip: Clip) -> Floats:
    return np.concatenate([track.times for track in clip.tracks])


def rotation_orders(model: Model) -> Ints:
    """Each node's `RotationOrder`."""
    keys: dict[int, list[Floats]] = {}
    for track in (track for clip in model.clips for track in clip.tracks):
        if track.path == "rotation" and (track.keys != track.keys[0]).any():
            keys.setdefault(track.node, []).append(track.keys)
    orders = np.zeros(len(model.nodes), np.int64)
    orders[list(keys)] = [rotations.safest_order(np.concatenate(own)) for own in keys.values()]
    return orders


class ClipWriter:
    def __init__(
        self, builder: Builder, layout: Layout, orders: Ints, nodes: Sequence[Id], channels: Mapping[int, Sequence[Id]]
    ) -> None:
        """`channels` are the blend channels of each node that has any."""
        self._builder, self._layout, self._orders, self._nodes, self._channels = (
            builder,
            layout,
            orders,
            nodes,
            channels,
        )
        model, self._names = layout.model, Names()
        self.time_mode = time_mode(model)
        self._rate = codes.FRAME_RATES[self.time_mode]
        self._moving = {
            (track.node, track.path)
            for clip in model.clips
            for track in clip.tracks
            if track.path in ("rotation", "weights")
            or track.values.ndim == 3
            or np.abs(track.values - getattr(model.nodes[track.node], track.path)).max() * self._size(track) > _STILL
        }

    def _size(self, track: Track) -> float:
        """The metres, or the scale, that one unit of a track stands for."""
        return self._layout.factor(track.node, track.path) / (100 if track.path == "translation" else 1)

    def add(self, clip: Clip) -> Element:
        """Returns the take's entry in the file's list of them."""
        if max(clip.end - clip.start, abs(clip.start)) * self._rate > MAX_TICKS:
            raise RegaliaError(f"the clip {clip.name!r} is over the limit of a million frames. Leave it out.")
        builder, name = self._builder, self._names.unique(clip.name or "clip")
        start, end = snapped(np.array([clip.start, clip.end]), self._rate).tolist()
        # Engines drop a take of no length, such as a single pose.
        span = [np.int64(round(time * codes.TICKS)) for time in (start, end if end > start else start + 1 / self._rate)]
        times = (
            setting(f"{kind}{side}", TIME, time)
            for kind in ("Local", "Reference")
            for side, time in zip(("Start", "Stop"), span, strict=True)
        )
        notes = noted({"name": None if name == clip.name else clip.name, "extras": clip.extras})
        stack = builder.add("AnimationStack", name, "", [settings(*times, *notes)])
        layer = builder.add("AnimationLayer", name, "", [])
        builder.connect(layer, stack)
        tracks = [track for track in clip.tracks if (track.node, track.path) in self._moving] or clip.tracks[:1]
        for path in (*codes.TRANSFORM, "weights"):
            if chosen := [part for track in tracks if track.path == path for part in self._parts(track)]:
                targets, parts = zip(*chosen, strict=True)
                orders = self._orders[[part.node for part in parts]]
                for target, keys in zip(targets, fitted(parts, self._rate, orders), strict=True):
                    self._add_curves(layer, target, path, keys)
        records = [*leaves(FileName=f"{name}.tak"), Element("LocalTime", span), Element("ReferenceTime", span)]
        return Element("Take", (name,), records)

    def _parts(self, track: Track) -> Iterator[tuple[Id, Track]]:
        """The objects that a track moves, each with its part of the track in the file's units."""
        values = track.values * np.float64(self._layout.factor(track.node, track.path))
        if track.path != "weights":
            yield self._nodes[track.node], dataclasses.replace(track, values=values)
            return
        for number, channel in enumerate(self._channels.get(track.node, ())):
            yield channel, dataclasses.replace(track, values=values[..., number : number + 1])

    def _add_curves(self, layer: Id, target: Id, path: str, keys: Fitted) -> None:
        builder, name = self._builder, codes.TRANSFORM.get(path, codes.PERCENT)
        label, slots = (name, [f"d|{name}"]) if path == "weights" else (path[0].upper(), ["d|X", "d|Y", "d|Z"])
        defaults = (setting(slot, NUMBER, value) for slot, value in zip(slots, keys.values[0].tolist(), strict=True))
        holder = builder.add("AnimationCurveNode", label, "", [settings(*defaults)])
        builder.connect(holder, layer)
        builder.connect(holder, target, name)
        for column, slot in enumerate(slots):
            records = _curve(keys.ticks, keys.values[:, column].astype("<f4"), keys.slopes[:, column], keys.flags)
            builder.connect(builder.add("AnimationCurve", "", "", records), holder, slot)


def _curve(ticks: Ints, values: Floats, slopes: Floats, flags: int) -> list[Element]:
    """Keys that have no slopes share one set of attributes."""
    if not (has_slopes := np.abs(slopes).max() > 1e-4) and (values == values[0]).all():
        ticks, flags = ticks[:: max(len(ticks) - 1, 1)], codes.LINEAR
        values = values[: len(ticks)]
    data = np.zeros((len(ticks) if has_slopes else 1, 4), "<f4")
    data[:, :2], data[:, 2] = slopes if has_slopes else 0, _PLAIN_HANDLES
    return leaves(
        Default=float(values[0]),
        KeyVer=4009,
        KeyTime=ticks,
        KeyValueFloat=values,
        KeyAttrFlags=np.full(len(data), flags, "<i4"),
        KeyAttrDataFloat=data,
        KeyAttrRefCount=np.full(len(data), len(ticks) // len(data), "<i4"),
    )
