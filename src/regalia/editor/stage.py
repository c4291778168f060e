"""Poses for one page: from the live rods, or from the bake."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from regalia.checking.diagnostics import overlap
from regalia.checking.penetration import CAUSES, Motion, measure
from regalia.definition import Location
from regalia.definition.kinds import Flag, Many, Number, Table, Text, Vector, value
from regalia.editor.baked import Bakery
from regalia.editor.packing import packed
from regalia.editor.player import Player
from regalia.editor.scene import Scene
from regalia.maths.arrays import Array
from regalia.offline.recording import Recording


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """What the page asks for."""

    clip: str | None = value(Text(), "None for the bind pose.", None)
    next: str | None = value(Text(), "A clip that takes over at its end, with no fade.", None)
    playing: bool = value(Flag(), "Whether time passes.", False)
    baked: bool = value(Flag(), "Whether to show the bake, once that is ready.", False)
    stiff: bool = value(Flag(), "Whether to show the meshes as they were modelled, as for painting.", False)
    time: float = value(Number(0, 1e6), "Where the clip is, if it is paused or only starts to play.", 0.0)
    seconds: float = value(Number(0, 1), "How far to play on.", 0.0)
    position: Any = value(Vector((3,), Number(-1e6, 1e6)), "Where the character has been dragged to.", (0, 0, 0))
    guides: Any = value(Many(Text()), "The sets of lines that are shown.", ())
    selected: str | None = value(Text(), "The attachment whose limits are shown in any case.", None)


class Stage:
    def __init__(self) -> None:
        self._player, self._bakery = Player(), Bakery()

    def close(self) -> None:
        self._bakery.cancel()

    def frame(self, scene: Scene, request: Mapping[str, Any], news: Mapping[str, Any]) -> bytes:
        asked: Request = Table(Request).read(request, Location(label="the page"))
        names, position = scene.character.clips, np.array(asked.position, float)
        clips = tuple(names.index(name) for name in (asked.clip, asked.next) if name in names)
        clips = clips if asked.clip in names and not asked.stiff else ()
        if not (wants_bake := asked.baked and bool(clips)):
            self._bakery.cancel()
        baked = self._bakery.ready(scene.baked, clips) if wants_bake else None
        prototype = scene.stiff if asked.stiff else baked or scene.prototype
        moment = (
            self._player.played(prototype, clips, asked.time, asked.seconds, position)
            if asked.playing
            else self._player.held(prototype, clips, asked.time)
        )
        recording = moment.recording
        motion = measure(recording) if prototype.setup.drivers else None
        arrays = _arrays(scene, recording, motion, asked)
        if baked:
            arrays["clipped"] = scene.clipped.corners(recording)
        header = {
            **news,
            "scene": scene.number,
            "time": moment.time,
            "loops": bool(recording.period) and len(clips) == 1,
            "origin": (recording.hips[0] - moment.travelled + (0 if asked.playing else position)).tolist(),
            "travelled": moment.travelled.tolist(),
            "isBaking": wants_bake and not baked,
            "stuck": _stuck(recording, motion, moment.time) if motion else [],
        }
        return packed(header, arrays)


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
