"""Checking a character."""

from collections.abc import Iterable

from regalia.checking.report import Report, check_bake
from regalia.definition import Location, Thresholds
from regalia.definition.kinds import Table
from regalia.model.placements import check_placed_size
from regalia.offline.progress import Progress
from regalia.runtime.character import Character, check_timing, checked_character, choose_clips
from regalia.runtime.prototype import prototype_of


def check(
    character: Character,
    *,
    clips: str | Iterable[str] | None = None,
    fps: float = 30,
    loop: bool | None = None,
    settle: float = 30,
    thresholds: Thresholds | None = None,
    progress: Progress | None = None,
) -> Report:
    """Run clips as `bake` would with the same options, and measure the joints and the drawn triangles in every frame.

    `thresholds` replace those of the definition. A character with no clips is measured in its bind pose.
    """
    model = checked_character(character).model
    numbers = choose_clips(model, clips) if model.clips or clips else [-1]
    check_timing(fps, settle)
    check_placed_size(model, "measure")
    allowed: Thresholds = Table(Thresholds).read(
        thresholds or character.definition.thresholds, Location(label="thresholds")
    )
    return check_bake(prototype_of(character), numbers, allowed, fps=fps, loop=loop, settle=settle, progress=progress)
