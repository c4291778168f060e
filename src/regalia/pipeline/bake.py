"""Simulated motion as plain keys."""

import dataclasses
from collections.abc import Iterable

from regalia.errors import warn
from regalia.model import Model
from regalia.model.keyed import marked_as_baked
from regalia.offline.progress import Progress
from regalia.runtime.character import Character, check_timing, checked_character, choose_clips, rig_of
from regalia.runtime.prototype import prototype_of


def bake(
    character: Character,
    *,
    clips: str | Iterable[str] | None = None,
    fps: float = 30,
    loop: bool | None = None,
    settle: float = 30,
    progress: Progress | None = None,
) -> Model:
    """Simulate clips, and return the character as a model that plays them with no simulation.

    `clips` are names or patterns; None is all. Tracks that no simulation touches keep their own keys, and
    the others get `fps` a second. `loop` overrides the definition and the guess. A clip starts from rest,
    which it is given at most `settle` seconds to reach.
    """
    model, setup = checked_character(character).model, rig_of(character).setup
    numbers = choose_clips(model, clips)
    check_timing(fps, settle)
    if setup.drivers and not model.clips:
        warn(f"{model.name!r} has no clips, so nothing was simulated. Add some with `clips` or --clips.")
    parts = [name for name, meshes in rig_of(character).parts.items() if meshes]
    if not setup.drivers and not setup.faces:
        return marked_as_baked(dataclasses.replace(model, clips=tuple(model.clips[n] for n in numbers)), (), parts)
    from regalia.offline.presolving import Presolver  # Only a simulation needs compiled code.

    whole = prototype_of(character)
    presolver = Presolver(whole, fps, loop, settle)
    rest = presolver.solve(numbers, progress)
    # Beside the mesh solver the rods take no time, so only one of them reports progress.
    baked = presolver.bake(presolver.rod_joins(rest), numbers, progress if rest is whole else None)
    joints = {driver.node for driver in setup.drivers}
    return marked_as_baked(dataclasses.replace(model, clips=tuple(baked)), joints, parts)
