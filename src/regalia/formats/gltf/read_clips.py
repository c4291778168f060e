"""glTF animations to `Clip`s."""

from collections.abc import Sequence

import numpy as np

from regalia.formats.gltf.accessors import Accessors
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Clip, Node, Track

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}


def read_clips(accessors: Accessors, nodes: Sequence[Node]) -> tuple[Clip, ...]:
    """Every animation that has a track. `nodes` are in the file's order. A nameless clip is "clip_N"."""
    document = accessors.document
    timelines: dict[Entry, tuple[Floats, bool]] = {}
    clips = []
    for number, animation in enumerate(document.table("animations")):
        samplers = animation.children("samplers")
        tracks: dict[tuple[int, str], Track] = {}
        for channel in animation.children("channels"):
            target = channel.child("target")
            path = target.get("path", str)
            if "node" not in target or path not in (*_WIDTHS, "weights"):
                document.left_out["tracks of things other than nodes"] += 1
                continue
            node = target.index("node", nodes)
            width = _WIDTHS.get(path) or len(nodes[node].morph_weights)
            sampler = samplers[channel.index("sampler", samplers)]
            if (timeline := sampler.follow("input", "accessors")) not in timelines:
                times = accessors.floats(timeline, (1,))[:, 0]
                timelines[timeline] = times, bool((times[:1] >= 0).all() and (times[1:] > times[:-1]).all())
            if not width or not len(timelines[timeline][0]) or (node, path) in tracks:
                document.left_out["tracks that are repeated or move nothing"] += 1
                continue
            tracks[node, path] = _track(accessors, sampler, node, path, width, *timelines[timeline])
        if tracks:
            clips.append(Clip(animation.name or f"clip_{number}", tuple(tracks.values()), animation.extras))
        else:
            document.left_out["clips with no track"] += 1
    return tuple(clips)


def _track(accessors: Accessors, sampler: Entry, node: int, path: str, width: int, times: Floats, rises: bool) -> Track:
    interpolation = sampler.choice("interpolation", ("LINEAR", "STEP", "CUBICSPLINE"), "LINEAR")
    values = accessors.floats(sampler.follow("output", "accessors"), (_WIDTHS.get(path, 1),))
    shape = (len(times), 3, width) if interpolation == "CUBICSPLINE" else (len(times), width)
    if values.size != len(times) * width * (len(shape) * 2 - 3):
        raise sampler.error(f"{len(values):,} values do not suit {len(times):,} {path} keys. Export it again.")
    values = values.reshape(shape)
    if not rises:
        # Of keys at one time the last counts, as it does in a player.
        order = np.argsort(times, kind="stable")
        ordered = np.maximum(times[order], 0)
        kept = np.append(ordered[1:] > ordered[:-1], True)
        times, values = ordered[kept], values[order][kept]
        accessors.document.repaired["tracks whose times were negative or out of order"] += 1
    if values.ndim == 3 and len(times) == 1:
        values, interpolation = values[:, 1], "STEP"
    track = Track(node, path, times, values, interpolation)
    if path == "rotation":
        loose = np.abs(np.einsum("ij,ij->i", track.keys, track.keys, dtype=float) - 1) > 1e-5
        if loose.any():
            track.keys[loose] = transforms.unit(track.keys[loose], transforms.IDENTITY)
    return track
