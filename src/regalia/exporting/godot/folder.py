"""The files of a folder for Godot."""

import dataclasses
from importlib import resources

from regalia.exporting.godot import clips
from regalia.exporting.godot.scene import SCRIPT, scene
from regalia.exporting.godot.skeleton import laid_out
from regalia.exporting.springs.engines import GODOT
from regalia.exporting.springs.fitting import with_spring_bones
from regalia.exporting.unscaling import unscaled
from regalia.model import Model
from regalia.model.levels import finest
from regalia.model.spring_chains import with_tips
from regalia.runtime.character import Character, rig_of
from regalia.runtime.prototype import prototype_of


def files(character: Character, baked: Model, name: str) -> dict[str, bytes]:
    numbers = _clip_numbers(character.model, baked)
    model = with_spring_bones(finest(baked, "Godot"), rig_of(character), GODOT)
    model, twins = clips.with_unbaked_keys(model, [character.model.clips[number] for number in numbers])
    model = _with_loops(character, model, numbers)
    model = with_tips(unscaled(model)) if model.spring_bones else model
    layout = laid_out(model)
    shift = len(layout.model.nodes) - len(model.nodes)  # It may have gained a root.
    script = {SCRIPT: resources.files(__package__).joinpath(SCRIPT).read_bytes()} if layout.bones else {}
    return {
        f"{name}.glb": layout.encoded(),
        f"{name}.glb.import": clips.import_settings(layout.model),
        f"{name}.tscn": scene(layout, name, {node + shift: twin + shift for node, twin in twins.items()}),
        **script,
    }


def _clip_numbers(source: Model, baked: Model) -> list[int]:
    """Which of the character's clips the bake has. They are chosen by name, and keep their order."""
    names = {clip.name for clip in baked.clips}
    return [number for number, clip in enumerate(source.clips) if clip.name in names]


def _with_loops(character: Character, model: Model, numbers: list[int]) -> Model:
    """The model with clips that say whether they loop, and that last just one period if they do."""
    looped = []
    for clip, number in zip(model.clips, numbers, strict=True):
        loops = prototype_of(character).loops
        period = loops.period(number, None)
        whole = clips.from_zero(clips.closed(model, clip, period, loops.of(number).translation)) if period else clip
        looped.append(dataclasses.replace(whole, loops=bool(period)))
    return dataclasses.replace(model, clips=tuple(clip for clip in looped if clip.tracks))
