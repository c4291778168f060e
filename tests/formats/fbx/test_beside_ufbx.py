"""Real files beside their exporters' own vertices, and those and every kind of curve beside ufbx."""

import json

import numpy as np
import pytest

import regalia
from regalia.cli import main

import judges
from clouds import apart, nearest
from fbx_scenes import CONSTANT, CUBIC, LINEAR, Scene
from reference import Gltf

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")

#: Of these files, the exporter's vertices are not those of linear skinning. ufbx misses the first by as much.
INEXACT = {"maya_advanced_skinned_pivot.obj": 8e-4, "maya_dual_quaternion.obj": 0.2}
#: By how their names start, the unit of the exporters' vertices, and whether Z is up.
SPACES = {"max": (0.0254, True), "blender_340": (1, True), "blender440": (1, False), "": (0.01, False)}


def converted(path):
    model = regalia.read(path)
    regalia.write(model, "out.glb")
    return model, Gltf("out.glb")


def test_the_frames_are_those_that_the_exporters_saved():
    frames = [each for each in json.loads(judges.corpus("fbx/truth.json").read_text()) if "6100" not in each["fbx"]]
    assert len(frames) == 29
    for frame in frames:
        lines = judges.corpus(f"fbx/{frame['obj']}").read_text().splitlines()
        truth = np.array([line.split()[1:4] for line in lines if line.startswith("v ")], float)
        unit, is_z_up = next(space for start, space in SPACES.items() if frame["obj"].startswith(start))
        truth = unit * (truth[:, [0, 2, 1]] * [1, 1, -1] if is_z_up else truth)
        _, result = converted(judges.corpus(f"fbx/{frame['fbx']}"))
        ours = result.vertices() if frame["seconds"] is None else result.vertices(0, frame["seconds"])
        assert apart(ours, truth) < INEXACT.get(frame["obj"], 1e-5) * np.ptp(truth, axis=0).max(), frame


@pytest.mark.parametrize(
    ("name", "take"),
    [
        ("mixamo-original-rig", "mixamo.com"),
        ("blender_293_barbarian_7400_binary", "Armature|idle"),
        ("maya_slime_7500_binary", "Idle"),
        ("maya_anim_layers_7500_binary", "Take 001"),
        ("maya_anim_interpolation_7700_binary", "Take 001"),
        ("Superhero_Male_FullBody", None),
        ("Hair_Long", None),
    ],
)
def test_real_files_are_posed_as_in_ufbx(name, take):
    path, times = judges.corpus(f"fbx/{name}.fbx"), [1 / 6, 1 + 1 / 6, 2] if take else []
    (model, result), theirs = converted(path), judges.ufbx(path, None, *((take, time) for time in times))
    for moment, pose in zip([(), *((0, time) for time in times)], theirs["poses"], strict=True):
        points = np.concatenate([mesh["positions"] for mesh in pose["meshes"].values()])
        assert apart(result.vertices(*moment), points) < 1e-5 * np.ptp(points, axis=0).max()
    triangles = {node.name: node.geometry.levels[0].triangle_count for node in model.nodes if node.geometry}
    assert triangles == {name: mesh["triangles"] for name, mesh in theirs["poses"][0]["meshes"].items()}
    for name, mesh in theirs["poses"][0]["meshes"].items():
        if mesh["uvs"] is not None:
            ours = np.hstack([result.vertices(name=name), result.attribute(name, "TEXCOORD_0") * (1, -1) + (0, 1)])
            corners = np.hstack([mesh["positions"], mesh["uvs"]])
            assert np.abs(corners[nearest(ours, corners)] - ours).max() < 1e-4


def test_every_kind_of_key_and_layer_plays_as_in_ufbx():
    random, scene = np.random.default_rng(1), Scene()
    take, layer = scene.take(stop=3)

    def add_curve(name, flags, **more):
        times = np.sort(random.choice(np.arange(25.5, 65, 3), 6, replace=False)) / 30
        values = random.uniform(-100, 100, 5)[[0, 1, 2, 2, 3, 4]]
        numbers = random.uniform(-300, 300, (6, 4)).astype(np.float32)
        numbers[:, 2:3] = random.integers(500, 9000, (6, 2)).astype("<u2").view("<f4")
        if flags & 0x200:  # Tension, continuity and bias.
            numbers = random.uniform(-0.8, 0.8, (6, 4))
        scene.animate(layer, scene.node(name), "Lcl Translation", times, values, flags, numbers, **more)

    slopes = [0x400, 0xC00, 0x100, 0x2100, 0x1100, 0x6100, 0x4100, 0x200, 0x3000400, 0x1000400, 0x3006100]
    for flags in (CONSTANT, CONSTANT | 0x100, LINEAR, *(CUBIC | each for each in slopes)):
        add_curve(f"flags {flags:x}", flags)
    for mode in "MKA":
        for count in (-1, 1):
            beyond = {"Type": mode.encode(), "Repetition": count}
            add_curve(
                f"beyond {mode} {count}", CUBIC | 0x400, **{"Pre-Extrapolation": beyond, "Post-Extrapolation": beyond}
            )
    for order, (mode, by_channel) in enumerate(np.ndindex(3, 2)):
        node = scene.node(f"layer {mode} {by_channel}", RotationOrder=order)
        modes = {"BlendMode": mode, "RotationAccumulationMode": by_channel, "ScaleAccumulationMode": by_channel}
        for each in (layer, scene.layer(take, Weight=40, **modes)):
            for name, low, high in (("Translation", -80, 80), ("Rotation", -80, 80), ("Scaling", 0.5, 2)):
                scene.animate(each, node, f"Lcl {name}", [0, 3], random.uniform(low, high, (2, 3)))

    times = np.arange(0, 91, 2) / 30
    (_, result), theirs = converted(scene.save()), judges.ufbx("scene.fbx", *(("Move", time) for time in times))
    for time, pose in zip(times, theirs["poses"], strict=True):
        for name, world in zip(result.names, result.worlds(0, time), strict=True):
            np.testing.assert_allclose(world, pose["worlds"][name] * [100, 100, 100, 1], atol=2e-5, err_msg=name)


def test_a_man_s_hair_moves_to_a_download_from_mixamo():
    files = [
        judges.corpus(f"fbx/{name}.fbx") for name in ("Superhero_Male_FullBody", "Hair_Long", "mixamo-original-rig")
    ]
    assert main(["init", *map(str, files), "-o", "man.toml"]) == 0
    assert main(["bake", "man.toml", "-o", "man.glb"]) == 0
    man = Gltf("man.glb")
    assert man.clips == ["mixamo-original-rig"]
    assert len(man.meshes()) == 4

    def hair_on_head(time):
        head = man.world("Head", 0, time)
        return (man.vertices(0, time, "Hair_Long") - head[:3, 3]) @ head[:3, :3]

    # He stands, and then goes down on his hands.
    assert man.world("Head", 0, 0)[1, 3] > 1.5 > 0.7 > man.world("Head", 0, 3)[1, 3]
    assert 0.03 < np.linalg.norm(hair_on_head(3) - hair_on_head(0), axis=1).max() < 0.2
