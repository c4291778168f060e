"""Real files, by other people."""

import contextlib
import os
import warnings

import numpy as np
import pytest

import regalia
from regalia import RegaliaWarning

import judges
from reference import Gltf
from rigs import baked, chain, define, lozenge, skin, socket, started

#: The large ones are only for a sweep.
FILES = sorted(
    path.relative_to(judges.CORPUS).as_posix()
    for suffix in ("glb", "gltf")
    for path in judges.CORPUS.glob(f"gltf/**/*.{suffix}")
    if os.environ.get("REGALIA_SWEEP") or path.stat().st_size < 1 << 20
) or ["gltf"]
RANGER = ("Acc_Pauldrons", "Arms", "Body", "Feet", "Head_Hood", "Legs")


@contextlib.contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RegaliaWarning)
        yield


def fox():
    def placed(joint, name, position, **shape):
        return lozenge(joint, name, position=position, position_space="character", **shape)

    return define(
        judges.corpus("gltf/mesh2motion/fox-animations.glb"),
        placed("Hips", "rump", [0, 0.98, -0.34], size=[0, 0.17, 0], radius=0.23),
        placed("Head", "skull", [0, 1.3, 1.02], radius=0.2),
        *(
            lozenge(f"Back_Leg_Lower_{side}", side, position=[0, 0.22, 0], size=[0, 0.2, 0], radius=0.07)
            for side in "LR"
        ),
        chain("Tail_Base", "tail", angle=50, stiffness={"root": 60, "tip": 25}, damping=9, radius=0.09),
        chain("Ear_?", "ears", angle=35, stiffness=45, damping=9, length=0.2, radius=0.03, collide=["skull"]),
        path="fox.toml",
    )


def test_the_fox_swings_its_tail_and_ears_and_nothing_else():
    rig = regalia.load(fox())
    result, source = baked(rig), Gltf(judges.corpus("gltf/mesh2motion/fox-animations.glb"))
    assert (len(result.clips), result.clips) == (14, source.clips)
    order = [result.names.index(name) for name in source.names]
    swings = np.array([name.startswith(("Tail", "Ear")) for name in source.names])
    for name in source.clips:
        end = max(times[-1] for times, _, _ in source.tracks(name).values())
        moved = np.max(
            [np.abs(result.worlds(name, t)[order] - source.worlds(name, t)) for t in np.linspace(0, end, 7)], (0, 2, 3)
        )
        assert moved[~swings].max() < 1e-5
        assert moved[swings].min() > 1e-3
    report = regalia.check(rig)
    assert len(report.figures) == 28
    assert max(entry.overlap_mm for entry in report.figures) < 1
    # The rods are sound, but this definition gives them no floor, and lozenges for only a part of the legs.
    assert {finding.kind for finding in report.findings} == {"in-floor", "in-body", "leg-through"}
    meshed = regalia.check(regalia.load(fox(), solver="mesh"))
    assert not {finding.kind for finding in meshed.findings} & {"in-floor", "in-body"}


def test_the_knight_holds_a_sword_and_a_shield_and_his_spares_are_hidden():
    kit = judges.corpus("gltf/kaykit")
    hands = {"sword_1handed": "handslot.r", "shield_round": "handslot.l"}
    props = [
        socket(name.partition("_")[0], hand, model=str(kit / f"props/{name}.gltf")) for name, hand in hands.items()
    ]
    result = baked(regalia.load(define(kit / "Knight.glb", *props, hide=["*_Shield", "?H_Sword*"])))
    assert len(result.clips) == 76
    assert {result.names[node] for node in result.meshes() if not result.names[node].startswith("Knight")} == {*hands}
    for name, hand in hands.items():
        frame = Gltf(kit / "Knight.glb").world(hand, "Running_A", 0.3)
        expected = Gltf(kit / f"props/{name}.gltf").vertices() @ frame[:3, :3].T + frame[:3, 3]
        np.testing.assert_allclose(result.vertices("Running_A", 0.3, name), expected, atol=1e-5)


def test_eight_quaternius_files_make_one_character_that_runs_at_its_own_proportions():
    folder, moves = judges.corpus("gltf/quaternius"), judges.corpus("gltf/mesh2motion/human-addon-animations.glb")
    parts = [skin(folder / f"outfits/Female_Ranger_{name}.gltf", name) for name in RANGER]
    body = folder / "body/Superhero_Female_FullBody.gltf"
    with pytest.warns(RegaliaWarning) as caught:
        rig = regalia.load(define(body, skin(folder / "hair/Hair_Long.gltf"), *parts, clips=[str(moves)]))
    assert any("missing or unreadable" in str(warning.message) for warning in caught)
    assert len(rig.joints) == 65
    result, source, rest = baked(rig, clips="Run Anime"), Gltf(moves), Gltf(body)

    def forearm(file, *moment):
        return (file.world("hand_l", *moment) - file.world("lowerarm_l", *moment))[:3, 3]

    ours, theirs = forearm(result, "Run Anime", 0.2), forearm(source, "Run Anime", 0.2)
    assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(forearm(rest)), abs=1e-5)
    assert np.linalg.norm(theirs) > 1.05 * np.linalg.norm(ours)
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.999


@pytest.mark.parametrize("name", FILES)
def test_every_file_converts_with_its_posed_vertices_unchanged(name):
    path = judges.corpus(name)
    if "Draco" in name:
        judges.extra("DracoPy")
    if is_packed := b"EXT_meshopt_compression" in path.read_bytes():
        judges.extra("meshopt")
    with quietly():
        rig = regalia.load(path)
    regalia.write(rig.model, "out.glb")
    result, clips = Gltf("out.glb"), rig.model.clips
    for number in sorted({0, len(clips) // 2}) if clips else [None]:
        clip, time = (None, 0) if number is None else (clips[number].name, 0.37 * clips[number].end)
        ours = result.vertices(number, time)
        size = np.abs(ours).max(initial=1)
        np.testing.assert_allclose(started(rig, clip, loop=False, time=time).vertices(), ours, atol=2e-5 * size)
        if "Draco" in name:  # Draco reorders and rounds vertices, so each must be near one of its plain twin's.
            twin = Gltf(next(path.parent.parent.glob("glTF-Binary/*.glb"))).vertices(number, time)
            apart = np.linalg.norm(ours[:, None] - twin, axis=-1)
            assert max(apart.min(0).max(), apart.min(1).max()) < 5e-3 * size
        elif is_packed:
            np.testing.assert_allclose(ours, judges.three_vertices(path, clip or "", time), atol=2e-5 * size)
        else:
            with np.errstate(invalid="ignore"):
                theirs = Gltf(path).vertices(number, time)
            valid = np.isfinite(theirs).all(1)
            assert valid.all() or "Adventurer" in name
            np.testing.assert_allclose(ours[valid], theirs[valid], atol=1e-5 * size)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("asset-generator/Animation_Skin/Animation_Skin_03.gltf", "joints that were outside the scene"),
        ("quaternius/modular_women/Adventurer.glb", "WEIGHTS_0 values that were not finite"),
    ],
)
def test_invalid_files_are_repaired_by_cause(name, cause):
    path = judges.corpus(f"gltf/{name}")
    with pytest.warns(RegaliaWarning, match=f"repaired: .*{cause}"):
        regalia.write(regalia.read(path), "out.glb")
    assert np.isfinite(Gltf("out.glb").vertices()).all()
