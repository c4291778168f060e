"""Poses for one page. While it plays they come from a preview, and while it is paused from the rods' bake."""

import dataclasses
import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from regalia.checking.diagnostics import overlap
from regalia.checking.penetration import CAUSES, Motion, measure
from regalia.definition import Location
from regalia.definition.kinds import Flag, Many, Number, Table, Text, Vector, value
from regalia.editor.preview import Preview
from regalia.editor.scene import Scene
from regalia.maths.arrays import Array, Floats
from regalia.offline.clips import key_times
from regalia.offline.recording import Recording, record
from regalia.runtime.playback import LONGEST_SETTLE
from regalia.runtime.prototype import Prototype

#: The keys a second of a bake, which the timeline steps through.
FPS = 30
#: How long a clip that plays once rests on its last pose before it starts again, in seconds.
_PAUSE = 0.7


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """What the page asks for."""

    clip: str | None = value(Text(), "None for the bind pose.", None)
    playing: bool = value(Flag(), "Whether time passes.", False)
    time: float = value(Number(0, 1e6), "Where the clip is, if it is paused or only starts to play.", 0.0)
    seconds: float = value(Number(0, 1), "How far to play on.", 0.0)
    position: Any = value(Vector((3,), Number(-1e6, 1e6)), "Where the character has been dragged to.", (0, 0, 0))
    guides: Any = value(Many(Text()), "The sets of lines that are shown.", ())
    selected: str | None = value(Text(), "The attachment whose limits are shown in any case.", None)


class Stage:
    def __init__(self) -> None:
        self._preview: Preview | None = None
        self._baked: Recording | None = None

    def frame(self, scene: Scene, request: Mapping[str, Any], news: Mapping[str, Any]) -> bytes:
        """A count of bytes, that many of JSON, and then the float32 arrays whose lengths the JSON lists."""
        asked: Request = Table(Request).read(request, Location(label="the page"))
        prototype, names = scene.prototype, scene.character.clips
        clip, position = names.index(asked.clip) if asked.clip in names else -1, np.array(asked.position, float)
        recording, time = (
            self._played(prototype, clip, asked, position) if asked.playing else self._held(prototype, clip, asked.time)
        )
        travelled = _travelled(prototype, clip, time)
        motion = measure(recording) if prototype.setup.drivers else None
        arrays = {name: np.asarray(each, "<f4") for name, each in _arrays(scene, recording, motion, asked).items()}
        header = {
            **news,
            "scene": scene.number,
            "time": time,
            "loops": bool(recording.period),
            "origin": (recording.hips[0] - travelled + (0 if asked.playing else position)).tolist(),
            "travelled": travelled.tolist(),
            "stuck": _stuck(recording, motion, time) if motion else [],
            "arrays": {name: each.size for name, each in arrays.items()},
        }
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 4)
        return b"".join([struct.pack("<I", len(text)), text, *(each.tobytes() for each in arrays.values())])

    def _played(self, prototype: Prototype, clip: int, asked: Request, position: Floats) -> tuple[Recording, float]:
        start, end = (
            (prototype.model.clips[clip].start, prototype.model.clips[clip].end) if clip >= 0 else (0.0, np.inf)
        )
        preview, period = self._preview, prototype.loops.period(clip, None)
        if preview is None or preview.clip != clip:
            preview = Preview(prototype, clip, min(asked.time, end), position, None)
        elif not period and preview.time > end + _PAUSE:
            preview = Preview(prototype, clip, 0.0, position, None)
        elif preview.prototype is not prototype:
            preview = Preview(prototype, clip, preview.time, position, preview)
        self._preview, recording = preview, preview.step(asked.seconds, position)
        time = start + max(preview.time - start, 0) % period if period else preview.time
        return recording, min(time, end) if clip >= 0 else 0.0

    def _held(self, prototype: Prototype, clip: int, time: float) -> tuple[Recording, float]:
        self._preview = None
        if self._baked is None or (self._baked.prototype, self._baked.clip) != (prototype, clip):
            self._baked = record(
                prototype, clip, key_times(prototype, clip, FPS), settle=LONGEST_SETTLE if clip >= 0 else 0
            )
        key = int(np.abs(self._baked.times - time).argmin())
        return self._baked.frame(key), float(self._baked.times[key])


def _travelled(prototype: Prototype, clip: int, time: float) -> Floats:
    """How far the clip has carried the character along the ground. The ground moves instead, as a treadmill does."""
    if clip < 0 or not (loop := prototype.loops.of(clip)).period:
        return np.zeros(3)
    return loop.translation * [1, 0, 1] * max(time - prototype.model.clips[clip].start, 0) / loop.period


def _arrays(scene: Scene, recording: Recording, motion: Motion | None, asked: Request) -> dict[str, Array]:
    """All in solver space. Matrices go row by row, and lines are pairs of points."""
    nodes, guides, shown = len(scene.rig.model.nodes), scene.guides, set(asked.guides)
    arrays = {
        "nodes": recording.matrices[0, :nodes],
        "morphs": recording.poses[0, nodes:],
        "lozenges": recording.lozenges[0],
    }
    if "joints" in shown:
        arrays["joints"] = guides.bones(recording, 0)
    if "sockets" in shown:
        arrays["sockets"] = guides.socket_axes(recording, 0)
    if "triangles" in shown:
        arrays["triangles"] = guides.triangles(recording, 0)
    if motion:
        arrays["capsules"] = np.column_stack([motion.starts[0], motion.ends[0], _is_stuck(recording, motion)])
        if "links" in shown:
            arrays["links"] = guides.links(motion.tips[0])
        if "limits" in shown or asked.selected:
            arrays["limits"] = guides.limits(recording, 0, None if "limits" in shown else asked.selected)
    return arrays


def _is_stuck(recording: Recording, motion: Motion) -> Array:
    """For each driver, whether it is deeper in a lozenge than the definition lets `check` allow."""
    return np.asarray(1000 * motion.depth[0] > recording.prototype.rig.definition.thresholds.overlap)


def _stuck(recording: Recording, motion: Motion, time: float) -> list[dict[str, Any]]:
    """What `check` would say of each attachment's deepest overlap."""
    setup, model, found = recording.prototype.setup, recording.prototype.model, {}
    clip = model.clips[recording.clip].name if recording.clip >= 0 else "(bind pose)"
    for index in sorted(np.flatnonzero(_is_stuck(recording, motion)).tolist(), key=motion.depth[0].__getitem__):
        found[setup.drivers[index].attachment] = index
    return [
        dataclasses.asdict(
            overlap(
                name,
                clip,
                time,
                model.nodes[setup.drivers[index].node].name,
                setup.lozenges[motion.lozenge[0, index]].name,
                1000 * motion.depth[0, index],
                CAUSES[motion.cause[0, index]],
            )
        )
        for name, index in found.items()
    ]
