"""Pictures of a character: a still, a contact sheet, a turntable or an animation."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from regalia.definition import Location
from regalia.definition.kinds import Number, Vector
from regalia.definition.paths import PathLike, as_path
from regalia.errors import RegaliaError, listing, suggest
from regalia.formats.pictures import ANIMATED, check_picture_target, write_animation, write_still
from regalia.maths.arrays import Array, Floats
from regalia.model import Model
from regalia.model.placements import check_placed_size
from regalia.offline.clips import key_times
from regalia.offline.presolving import Presolver
from regalia.offline.progress import Progress
from regalia.offline.recording import record
from regalia.raster.charts import contact_sheet
from regalia.rendering.shots import Shots
from regalia.runtime.character import Character, check_timing, choose_clips
from regalia.runtime.playback import LONGEST_SETTLE
from regalia.runtime.prototype import Prototype, prototype_of

#: Degrees round from the front toward the character's left, and above the level.
VIEWS = {
    "quarter": (35.0, 12.0),
    "front": (0.0, 6.0),
    "left": (90.0, 6.0),
    "back": (180.0, 6.0),
    "right": (-90.0, 6.0),
    "rear-quarter": (135.0, 12.0),
    "top": (0.0, 90.0),
    "turntable": (0.0, 12.0),
}
#: A turntable takes at least this many seconds to go round.
TURN = 4.0
#: The most pixels of all frames together.
_MOST_PIXELS = 1_500_000_000
_OPTIONS = Location(label="options")


def render(
    subject: Character | Model,
    path: PathLike | None = None,
    *,
    clip: str | None = None,
    time: float | None = None,
    view: str | tuple[float, float] = "quarter",
    size: int | tuple[int, int] = 512,
    sheet: int | None = None,
    fps: float = 30,
    debug: bool = False,
    depth: int | None = None,
    eye: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> Array:
    """Draw a character, with the motion that a bake has. Returns the first picture, uint8 (height, width, 3).

    A `path` ending in .gif, .webp or .mp4 gets a looping animation; one in .png, or none, a still. With
    `sheet`, it is that many frames in a grid, each of `size` pixels. `time` picks one moment of the clip.

    With no `clip`, a still shows the bind pose and anything else plays the first clip. `view` is a name from
    `VIEWS`, or degrees (azimuth, elevation). `debug` adds joints, sockets, lozenges, capsules and limits,
    paints the triangles that clip red, and adds the boxes of collision trees down to `depth`. With `eye`, a wide
    camera stands there and `view` turns it.
    """
    prototype = prototype_of(subject)
    target = None if path is None else as_path(path)
    if target:
        check_picture_target(target, prototype.model.sources)
    check_timing(fps)
    check_placed_size(prototype.model, "draw")
    width, height = (
        Number(8, 4096, "pixels", whole=True).read(side, _OPTIONS / "size") for side in np.resize(size, 2).tolist()
    )
    if sheet is not None:
        sheet = Number(1, 400, "frames", whole=True).read(sheet, _OPTIONS / "sheet")
    depth = None if depth is None else Number(0, 64, whole=True).read(depth, _OPTIONS / "depth")
    eye = None if eye is None else Vector((3,), Number(-1e9, 1e9)).read(eye, _OPTIONS / "eye")
    animated = bool(target and target.suffix.lower() in ANIMATED and not sheet)
    fps = min(fps, 50) if target and target.suffix.lower() == ".gif" else fps  # Browsers slow a faster GIF down.
    azimuth, elevation = _angles(view)
    number = _clip(prototype.model, clip, time is not None or (view != "turntable" and bool(sheet or animated)))
    turning = view == "turntable" or (number < 0 and bool(sheet or animated))
    times, seconds = _moments(prototype, number, time, sheet, fps if animated else 0, turning)
    if len(times) * width * height > _MOST_PIXELS:
        raise RegaliaError(f"{len(times):,} frames of {width} by {height} are too many to hold. Lower --size or --fps.")
    every = np.union1d(times, key_times(prototype, number, fps))
    azimuths = azimuth + 360 * turning * np.arange(len(times)) / len(times)
    shots = [
        (frame, angle, elevation)
        for frame, angle in zip(np.searchsorted(every, times).tolist(), azimuths.tolist(), strict=True)
    ]
    presolver = Presolver(prototype, fps, None, LONGEST_SETTLE)
    solved = presolver.solve([number])
    recording = record(solved, number, every, ends=presolver.rod_joins(solved).ends(number))
    drawn = Shots(prototype, recording, shots, (width, height), debug, depth, eye)
    first = drawn.shot(0)

    def frames() -> Iterator[Array]:
        for done in range(len(shots)):
            if progress:
                progress(done, len(shots))
            yield drawn.shot(done) if done else first

    if target and animated:
        write_animation(target, frames(), len(shots) / seconds)
        return first
    labels = [f"{angle:.0f}°" if turning else f"{moment:.2f} s" for moment, angle in zip(times, azimuths, strict=True)]
    still = contact_sheet(list(frames()), labels) if sheet else first
    if target:
        write_still(target, still)
    return still


def _angles(view: str | tuple[float, float]) -> tuple[float, float]:
    if isinstance(view, str):
        if view not in VIEWS:
            raise RegaliaError(f"there is no view {view!r}. {suggest(view, VIEWS)} Or give degrees, such as 120,15.")
        return VIEWS[view]
    azimuth, elevation = Vector((2,), Number(-720, 720, "degrees")).read(view, _OPTIONS / "view")
    return azimuth, Number(-90, 90, "degrees").read(elevation, _OPTIONS / "elevation")


def _clip(model: Model, name: str | None, is_wanted: bool) -> int:
    if name is None:
        return 0 if is_wanted and model.clips else -1
    numbers = choose_clips(model, name)
    if len({model.clips[number].name for number in numbers}) > 1:
        raise RegaliaError(f"{name!r} matches {listing(model.clips[n].name for n in numbers)}. Choose one to draw.")
    return numbers[0]


def _moments(
    prototype: Prototype, clip: int, time: float | None, sheet: int | None, fps: float, turning: bool
) -> tuple[Floats, float]:
    """The clip's time in each picture, and the seconds that they take together. An `fps` of 0 is not animated."""
    start, end = (prototype.model.clips[clip].start, prototype.model.clips[clip].end) if clip >= 0 else (0.0, 0.0)
    period = prototype.loops.period(clip, None)
    if time is not None:
        time = Number(0, 1e6, "seconds").read(time, _OPTIONS / "time")
        if period and time > end:
            time = start + (time - start) % period
        elif time > end + 1e-3:
            raise RegaliaError(f"the time {time:g} s is past the end of the clip, at {end:g} s.")
        start, end, period = time, time, 0.0
    if not fps:
        return np.linspace(start, start + period if period else end, sheet or 1, endpoint=not period), 1.0
    count = max(round(period * fps), 1) if period else math.floor((end - start) * fps + 0.5) + 1
    times, seconds = (
        np.linspace(start, start + period if period else end, count, endpoint=not period),
        period or count / fps,
    )
    repeats = math.ceil(TURN / seconds - 1e-6) if turning else 1
    return np.tile(times, repeats), seconds * repeats
