"""A clip of every humanoid source in the corpus, on every humanoid in it."""

import dataclasses
import functools
import warnings

import numpy as np
import pytest

import regalia
from regalia.assembly.clips import borrow
from regalia.definition import Location
from regalia.model import Track
from regalia.model.humanoid import find_humanoid

import gaits
import judges

#: Each with a clip in which feet are planted, where it has one. "" is its first.
SOURCES = {
    "gltf/kaykit/Knight.glb": "PickUp",
    "gltf/kaykit/Mage.glb": "Idle",
    "gltf/kaykit/clips/Med_General.glb": "Rig_Medium|Interact",
    "gltf/khronos/CesiumMan/glTF-Binary/CesiumMan.glb": "",
    "gltf/khronos/RiggedFigure/glTF-Binary/RiggedFigure.glb": "",
    "gltf/mesh2motion/human-base-animations.glb": "Sitting_Enter",
    "gltf/mesh2motion/human-addon-animations.glb": "Angry",
    "gltf/quaternius/platformer_game_pack/Character.glb": "CharacterArmature|Punch",
    "gltf/rigs/boxman.glb": "run",
    "gltf/rigs/mannequin/scene.gltf": "Fist_Fight",
    "gltf/rigs/mannequiny.glb": "fight_kick",
    "gltf/rigs/sophia.glb": "Idle",
    "gltf/viverse/idle.glb": "",
    "bvh/01_01.bvh": "",
    "bvh/jesse_dance.bvh": "",
    "vrm/idle_loop.vrma": "",
    "cry/shooter/Objects/Characters/SampleCharacter/skelProxy.chr": "stepRotate_lft_180_3p",
}
#: Of files that share one skeleton, one stands for all.
BASES = [
    "gltf/kaykit/Knight.glb",
    "gltf/kaykit/mannequin_v2/manny_med_mod.gltf",
    "gltf/khronos/CesiumMan/glTF-Binary/CesiumMan.glb",
    "gltf/khronos/RiggedFigure/glTF-Binary/RiggedFigure.glb",
    "gltf/mesh2motion/human-male.glb",
    "gltf/mesh2motion/human-sintel.glb",
    "gltf/quaternius/body/Superhero_Female_FullBody.gltf",
    "gltf/quaternius/modular_women/Formal.glb",
    "gltf/quaternius/platformer_game_pack/Character.glb",
    "gltf/rigs/boxman.glb",
    "gltf/rigs/mannequin/scene.gltf",
    "gltf/rigs/mannequiny.glb",
    "gltf/rigs/sophia.glb",
    "gltf/rigs/vroid.glb",
    "gltf/viverse/mannequin.glb",
    "vrm/Godette_vrm_v4.vrm",
    "vrm/cool_loops.vrm",
    "cry/shooter/Objects/Characters/SampleCharacter/skelProxy.chr",
]
#: The most keys of a track that are played.
KEYS = 240


@functools.cache
def read(path):
    with warnings.catch_warnings(action="ignore"):
        return regalia.read(judges.corpus(path))


def with_one_clip(model, name):
    clip = next(clip for clip in model.clips if clip.name == name or not name)
    end = min(track.times[KEYS] if len(track.times) > KEYS else np.inf for track in clip.tracks)
    tracks = [
        Track(t.node, t.path, t.times[t.times <= end], t.values[t.times <= end], t.interpolation) for t in clip.tracks
    ]
    return dataclasses.replace(model, clips=(dataclasses.replace(clip, tracks=tuple(tracks)),))


@pytest.mark.parametrize("path", SOURCES)
def test_limbs_point_as_the_source_s_and_planted_feet_stay(path):
    source = with_one_clip(read(path), SOURCES[path])
    times = np.unique(np.concatenate([track.times for track in source.clips[0].tracks])).astype(float)
    theirs = gaits.places(source, find_humanoid(source).roles, source.clips[0], times)
    spans, faults = gaits.planted(theirs, times), {}
    for name in BASES:
        base = read(name)
        free, planted = (
            gaits.places(base, find_humanoid(base).roles, borrowed.clips[0], times)
            for borrowed in (borrow(source, base, Location(None), {}, {}, plant_feet=plant) for plant in (False, True))
        )
        arms = [angle for limb, angle in gaits.limb_errors(planted, theirs).items() if "Arm" in limb]
        angle = max(*gaits.limb_errors(free, theirs).values(), *arms)
        slide = max(gaits.slides(planted, spans), default=0)
        faults |= {name: (angle, slide)} if angle >= 5 or slide >= 0.01 else {}
    assert faults == {}


def test_a_foot_that_is_drawn_in_close_to_the_hips_stays_above_the_floor():
    source = with_one_clip(read("gltf/kaykit/Knight.glb"), "Sit_Floor_StandUp")
    base = read("gltf/quaternius/body/Superhero_Female_FullBody.gltf")
    clip = borrow(source, base, Location(None), {}, {}, plant_feet=True).clips[0]
    assert gaits.places(base, find_humanoid(base).roles, clip, np.arange(30) / 30)["leftToes"][:, 1].min() > 0
