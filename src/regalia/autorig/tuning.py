"""The parts of a draft that are found by playing its clips."""

import dataclasses
import glob

import numpy as np

from regalia.autorig.layout import Layout
from regalia.definition import Definition
from regalia.definition.character import GROUND
from regalia.incremental import IncrementalAssembler
from regalia.maths import transforms
from regalia.model import Model
from regalia.model.humanoid import LEG, SIDES, find_humanoid, vocabulary
from regalia.rig.rig import scheduled
from regalia.rig.setup import Setup
from regalia.runtime.character import choose_clips
from regalia.runtime.prototype import Prototype

_GAITS = {"walk", "walking", "run", "running", "jog", "jogging", "sprint", "sprinting", "trot"}
#: Lozenges are tried on this many everyday clips, for at most so many rounds.
_TRIALS, _ROUNDS = 6, 6
#: At most this many other clips, spread over the list, show which pivots need a projection.
_SURVEYED = 12
#: A clip of more seconds than this is a cutscene or a whole take, and too slow to try.
_LONGEST = 20


def with_travel(assembler: IncrementalAssembler, definition: Definition) -> Definition:
    """The definition with a `travel` for each gait that runs in place: the opposite of a planted foot's velocity."""
    from regalia.offline.clips import key_times
    from regalia.offline.recording import record

    # Assembling the definition without its attachments would empty the assembler's cache.
    rig = scheduled(dataclasses.replace(assembler.rig(definition), setup=Setup()))
    humanoid, travel = find_humanoid(rig.model, rig.roles), dict(definition.travel)
    if not humanoid or not all(side + LEG[2] in humanoid.roles for side in SIDES):
        return definition
    prototype = Prototype(rig)
    for number, clip in enumerate(rig.model.clips):
        if vocabulary(clip.name) & _GAITS and prototype.loops.period(number, None) > 0.2:
            recording = record(prototype, number, key_times(prototype, number, 60))
            ankles = recording.node_to_solver([humanoid.roles[side + LEG[2]] for side in SIDES])
            feet = ankles[..., :3, 3] + recording.hips[:, None]
            is_planted = feet[:-1, :, 1] <= np.quantile(feet[..., 1], 0.25)
            velocities = np.diff(feet, axis=0) / np.diff(recording.times)[:, None, None]
            velocity = -np.median(velocities[is_planted], 0) * [1, 0, 1]
            is_on_the_spot = transforms.length(prototype.loops.of(number).translation) < 0.05
            if is_on_the_spot and 0.2 < transforms.length(velocity) < 30:
                travel.setdefault(glob.escape(clip.name), tuple((velocity.round(1) + 0.0).tolist()))
    return dataclasses.replace(definition, travel=travel)


def _everyday(model: Model) -> list[str]:
    """Standing, walking and running, which every character must get right. The shortest names are the plainest."""
    clips = sorted((clip for clip in model.clips if clip.end < _LONGEST), key=lambda clip: len(clip.name))
    chosen = [[clip.name for clip in clips if vocabulary(clip.name) & words] for words in ({"idle"}, _GAITS)]
    return (chosen[0][:1] + chosen[1])[:_TRIALS] or [clip.name for clip in clips[:2]]


def with_lozenges(assembler: IncrementalAssembler, definition: Definition) -> tuple[Definition, list[str]]:
    """The definition with lozenges for the body, and the problems that remain in its everyday clips.

    Projections may be put in ahead of attachments, and `collide` lists changed. Nothing else of them is.
    """
    from regalia.autorig.trials import free_caught_rods, overlaps, played, project_pivots
    from regalia.checking.report import check_clips

    rig = assembler.rig(definition)
    layout = Layout(dataclasses.replace(rig, definition=definition))

    def trial() -> Prototype:
        return Prototype(assembler.rig(dataclasses.replace(layout.definition(), solver="rods")))

    everyday = choose_clips(rig.model, names) if (names := _everyday(rig.model)) else [-1]
    others = [number for number, clip in enumerate(rig.model.clips) if number not in everyday and clip.end < _LONGEST]
    project_pivots(layout, trial(), [-1, *everyday, *others[:: len(others) // _SURVEYED + 1]])
    for rounds_left in reversed(range(_ROUNDS)):
        prototype = trial()
        trials = list(played(prototype, everyday))
        if not rounds_left or not free_caught_rods(layout, prototype, trials):
            break
    # The whole check costs as much as all the trials, so it is given only the first clip.
    findings = list(check_clips(prototype, everyday[:1], definition.thresholds).findings)
    findings += overlaps(prototype, trials[1:])
    # A projection repeats the findings of its pendula, and the floor is no fault of the lozenges.
    swinging = {driver.attachment for driver in prototype.setup.drivers if driver.kind != "projection"}
    errors = [each for each in findings if each.severity == "error" and each.attachment in swinging]
    return layout.definition(), [each.message for each in errors if each.lozenge != GROUND]
