"""The moment that a page is shown: of one clip, of one played into another, or of the bind pose."""

from typing import NamedTuple

import numpy as np

from regalia.editor.baked import FPS
from regalia.editor.preview import Preview
from regalia.maths.arrays import Floats
from regalia.offline.clips import key_times
from regalia.offline.recording import Recording, record
from regalia.runtime.playback import LONGEST_SETTLE
from regalia.runtime.prototype import Prototype

#: How long a clip that plays once rests on its last pose before it starts again, in seconds.
_PAUSE = 0.7

#: The numbers of no clip, of one, or of two in a row.
Clips = tuple[int, ...]


class Moment(NamedTuple):
    recording: Recording
    #: On the timeline: in the first clip's own time, counting on through the second.
    time: float
    #: How far the clips have carried the character along the ground. The ground moves instead, as a treadmill does.
    travelled: Floats


class Player:
    """While it plays, moments come from a preview; while it is paused, from a recording of the whole clip."""

    def __init__(self) -> None:
        self._preview: Preview | None = None
        self._clips: Clips = ()
        #: Which of those the preview is in.
        self._turn = 0
        self._recorded: Recording | None = None

    def played(self, prototype: Prototype, clips: Clips, time: float, seconds: float, position: Floats) -> Moment:
        preview, numbers = self._preview, clips or (-1,)
        if preview is None or clips != self._clips:
            self._clips, (self._turn, time) = clips, _within(prototype, clips, time)
            preview = Preview(prototype, numbers[self._turn], time, position, None)
        elif preview.prototype is not prototype:
            preview = Preview(prototype, numbers[self._turn], preview.time, position, preview)
        start, end = _span(prototype, numbers[self._turn])
        period = prototype.loops.period(numbers[self._turn], None)
        if self._turn < len(clips) - 1 and (late := preview.time + seconds - end) > 0:
            preview.step(max(seconds - late, 0.0), position)
            self._turn, seconds = 1, min(late, seconds)
            preview.cut_to(clips[1])
            (start, end), period = _span(prototype, clips[1]), prototype.loops.period(clips[1], None)
        elif (not period and preview.time > end + _PAUSE) or (self._turn and period and preview.time > end):
            self._preview = None
            return self.played(prototype, clips, 0.0, seconds, position)
        self._preview, recording = preview, preview.step(seconds, position)
        time = start + max(preview.time - start, 0) % period if period else preview.time
        return _moment(recording, clips, self._turn, min(time, end) if clips else 0.0)

    def held(self, prototype: Prototype, clips: Clips, time: float) -> Moment:
        self._preview, (turn, time) = None, _within(prototype, clips, time)
        clip = clips[turn] if clips else -1
        if self._recorded is None or (self._recorded.prototype, self._recorded.clip) != (prototype, clip):
            settle = LONGEST_SETTLE if clips else 0
            self._recorded = record(prototype, clip, key_times(prototype, clip, FPS), settle=settle)
        key = int(np.abs(self._recorded.times - time).argmin())
        return _moment(self._recorded.frame(key), clips, turn, float(self._recorded.times[key]))


def _span(prototype: Prototype, clip: int) -> tuple[float, float]:
    return (prototype.model.clips[clip].start, prototype.model.clips[clip].end) if clip >= 0 else (0.0, np.inf)


def _within(prototype: Prototype, clips: Clips, time: float) -> tuple[int, float]:
    """Which of the clips a time of the timeline is in, and the time there.

    The second begins a frame after the first has ended, so that both sides of the join can be stepped to.
    """
    end = _span(prototype, clips[0] if clips else -1)[1]
    if len(clips) < 2 or time < end + 0.5 / FPS:
        return 0, min(time, end)
    start, last = _span(prototype, clips[1])
    return 1, min(start + max(time - end - 1 / FPS, 0), last)


def _moment(recording: Recording, clips: Clips, turn: int, time: float) -> Moment:
    prototype = recording.prototype
    travelled = _travelled(prototype, recording.clip, time)
    if not turn:
        return Moment(recording, time, travelled)
    # The second clip starts where the first has left the character, as it would in a game.
    end, start = _span(prototype, clips[0])[1], _span(prototype, clips[1])[0]
    left, begins = (
        record(prototype, clip, np.array([at]), settle=0).hips[0] for clip, at in zip(clips, (end, start), strict=True)
    )
    shift = (begins - left + _travelled(prototype, clips[0], end)) * [1, 0, 1]
    return Moment(recording, end + 1 / FPS + time - start, travelled + shift)


def _travelled(prototype: Prototype, clip: int, time: float) -> Floats:
    if clip < 0 or not (loop := prototype.loops.of(clip)).period:
        return np.zeros(3)
    return loop.translation * [1, 0, 1] * max(time - prototype.model.clips[clip].start, 0) / loop.period
