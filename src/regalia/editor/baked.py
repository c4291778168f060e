"""The character as an engine would play its bake, clip by clip as the page asks for them."""

import dataclasses
import threading
from collections.abc import Sequence

from regalia.editor.jobs import Job
from regalia.errors import RegaliaError
from regalia.model import Clip, Model
from regalia.offline.presolving import Presolver
from regalia.offline.progress import Progress
from regalia.rig.setup import Setup
from regalia.runtime.playback import LONGEST_SETTLE
from regalia.runtime.prototype import Prototype

#: The keys a second of a bake, which the timeline steps through.
FPS = 30


class Baked:
    """Keeps each clip's bake for as long as the version of the character lasts."""

    def __init__(self, whole: Prototype) -> None:
        self._whole, self._presolver = whole, Presolver(whole, FPS, None, LONGEST_SETTLE)
        self._clips: dict[int, Clip] = {}
        self._lock = threading.Lock()

    def playing(self, numbers: Sequence[int], progress: Progress | None = None) -> Prototype:
        """The character with nothing left to simulate, and with these clips baked."""
        whole, presolver = self._whole, self._presolver
        with self._lock:
            if lacking := [number for number in dict.fromkeys(numbers) if number not in self._clips]:
                joins = presolver.rod_joins(presolver.solve(lacking, progress))
                self._clips |= zip(lacking, presolver.bake(joins, lacking, None), strict=True)
            clips = tuple(self._clips.get(number, clip) for number, clip in enumerate(whole.model.clips))
        return unsimulated(whole, dataclasses.replace(whole.model, clips=clips))


def unsimulated(whole: Prototype, model: Model) -> Prototype:
    """A character that only plays the clips of a model like its own. Its lozenges stay, to be drawn."""
    return whole.playing(model, Setup(lozenges=whole.setup.lozenges))


class Bakery:
    """For one page. It bakes in the background, and gives up what the page no longer asks for."""

    def __init__(self) -> None:
        self._wanted: tuple[Baked, tuple[int, ...]] | None = None
        self._job: Job[Prototype] | None = None

    def ready(self, baked: Baked, numbers: tuple[int, ...]) -> Prototype | None:
        """As `Baked.playing`, or None while that is under way."""
        if self._job is None or self._wanted != (baked, numbers):
            self.cancel()
            self._wanted, self._job = (baked, numbers), Job(lambda progress: baked.playing(numbers, progress))
        if error := self._job.status["error"]:
            self._job = None
            raise RegaliaError(f"the clip cannot be baked: {error}")
        return self._job.result

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None
