"""Written files, as Regalia, ufbx, Blender and Godot read them."""

import io
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import regalia
from regalia import RegaliaWarning, geometry
from regalia.cli import main
from regalia.maths import transforms
from regalia.model import Clip, Geometry, Image, Level, Material, Model, Node, Segment, Skin, Texture, Track

import judges
import rigs
import samples
from clouds import apart
from reference import Gltf

POINTS = np.float32([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)])
FACES = np.uint32([(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])


def solid(name="solid", morphs=(), **more):
    segment = Segment({"POSITION": POINTS, **more.pop("attributes", {})}, FACES, **more)
    return Geometry(name, (Level((segment,)),), morphs, {"targetNames": ["smile"]} if morphs else None)


def track(node, path, times, values, interpolation="LINEAR"):
    return Track(node, path, np.float32(times), np.float32(values), interpolation)


def figure():
    """What FBX has no plain way to say: a rig in centimetres and in a pose, with a gap, and a mesh on a joint."""
    random = np.random.default_rng(3)
    turns = transforms.unit(random.normal(size=(9, 4)))
    weighted = {"joints": np.uint16([(0, 1), (1, 0), (2, 1), (2, 0)]), "weights": np.float32([(0.75, 0.25)] * 4)}
    body = solid("body", (0.25,), targets=({"POSITION": POINTS[::-1] / 2},), **weighted)
    binds = transforms.compose(random.uniform(-50, 50, (3, 3)), turns[:3], (100, 100, 100))
    nodes = (
        Node("Armature", scale=(0.01,) * 3, rotation=tuple(turns[3])),
        Node("hips", 0, (0, 90, 0), tuple(turns[4])),
        Node("gap", 1, (0, 20, 0)),
        Node("arm", 2, (30, 0, 0), scale=(20, 20, 20), geometry=solid("plate")),
        Node("Arm", 1, (-30, 0, 0), tuple(transforms.from_euler((0, 90, 0)))),
        Node("grip", 4, (0, 5, 0), socket="right/grip", extras={"kind": 'a "b"'}),
        Node("a::b", 5, scale=(-30, 30, 30), geometry=solid("sword")),
        Node("body", 0, (5, 5, 5), geometry=body, skin=Skin((1, 3, 4), binds)),
    )
    through_lock = transforms.from_euler([(10, 60, 0), (12, 90, 5), (0, 130, 9), (0, 270, 0), (0, 0, 90), (0, 0, 200)])
    spline = np.stack([random.normal(size=(3, 4)), turns[5:8], random.normal(size=(3, 4))], 1)
    swing = (
        track(1, "rotation", np.arange(9) / 30, turns),
        track(4, "rotation", np.arange(6) / 15, through_lock),
        track(1, "translation", [0, 0.3], [(0, 90, 0), (40, 70, 0)]),
        track(7, "weights", [0, 0.3], [[0], [1]]),
        track(7, "translation", [0, 0.3], [(0, 0, 0), (9, 9, 9)]),
    )
    other = (
        track(3, "rotation", [0.2, 0.5, 1], spline, "CUBICSPLINE"),
        track(1, "translation", [0.2, 1], random.uniform(-30, 30, (2, 3, 3)), "CUBICSPLINE"),
        track(0, "scale", [0.2, 0.6], [(0.01,) * 3, (0.02,) * 3], "STEP"),
    )
    pose = (track(4, "rotation", [0], turns[8:]),)
    clips = Clip("Swing", swing, {"loud": True}), Clip("swing", other), Clip("mixamo.com", pose)
    return Model(nodes, clips, copyright="© Ann")


def both(model, name="out"):
    """The model as glTF, and as glTF by way of FBX."""
    regalia.write(model, f"{name}.glb")
    regalia.write(model, f"{name}.fbx")
    regalia.write(regalia.read(f"{name}.fbx"), "back.glb")
    return Gltf(f"{name}.glb"), Gltf("back.glb")


def in_ufbx(pose):
    return np.concatenate([mesh["positions"] for mesh in pose["meshes"].values()])


#: On frames and between them.
MOMENTS = [*((0, time) for time in np.linspace(0, 0.33, 23)), *((1, time) for time in np.linspace(0.21, 1, 9)), (2, 0)]


def test_a_model_is_read_back_as_it_was():
    model = figure()
    source, back = both(model)
    # Splines come back as straight lines between their frames.
    for moment in [(), *(each for each in MOMENTS if each[0] != 1), *((1, frame / 30) for frame in range(7, 31, 2))]:
        assert apart(source.vertices(*moment), back.vertices(*moment)) < 1e-5
    again = regalia.read("out.fbx")
    assert [(clip.name, clip.extras) for clip in again.clips] == [(clip.name, clip.extras) for clip in model.clips]
    assert {node.name for node in again.nodes} == {*(node.name for node in model.nodes), "arm_mesh"}
    assert [(node.name, node.socket, node.extras) for node in again.nodes if node.socket] == [
        ("grip", "right/grip", {"kind": 'a "b"'})
    ]
    assert {again.nodes[joint].name for joint in again.joints} == {"hips", "arm", "Arm"}
    assert [node.geometry.target_names for node in again.nodes if node.skin] == [["smile"]]
    assert again.copyright == "© Ann"
    regalia.write(figure(), "twice.fbx")
    assert Path("twice.fbx").read_bytes() == Path("out.fbx").read_bytes()


def test_ufbx_plays_it_between_frames_too_and_finds_what_engines_expect():
    source, _ = both(figure())
    takes = ["Swing", "swing_2", "mixamo.com"]
    seen = judges.ufbx("out.fbx", None, *((takes[clip], time) for clip, time in MOMENTS))
    for moment, pose in zip([(), *MOMENTS], seen["poses"], strict=True):
        assert apart(source.vertices(*moment), in_ufbx(pose)) < 2e-4 * np.ptp(in_ufbx(pose), axis=0).max()
    assert (seen["warnings"], seen["fps"], list(seen["takes"])) == ([], 30, takes)
    np.testing.assert_allclose(list(seen["takes"].values()), [(0, 1 / 3), (0.2, 1), (0, 1 / 30)], atol=1e-9)
    np.testing.assert_allclose(seen["to_gltf"], np.diag([0.01, 0.01, 0.01, 1]))
    assert set(seen["bones"]) == {"hips", "gap", "arm", "Arm_2"}
    worlds = seen["poses"][0]["worlds"]
    np.testing.assert_allclose(np.linalg.norm(worlds["hips"][:3, :3], axis=0), 0.01)
    np.testing.assert_allclose(worlds["body"], seen["to_gltf"])
    np.testing.assert_allclose(worlds["SOCKET_right/grip"][:3, 3], source.world("grip")[:3, 3], atol=1e-6)


@pytest.mark.parametrize("rate", [24, 25, 60])
def test_the_file_has_the_frame_rate_of_the_keys(rate):
    keys = track(0, "translation", np.arange(rate + 1) / rate, np.arange(3 * rate + 3).reshape(-1, 3))
    regalia.write(Model((Node("a"),), (Clip("Move", (keys,)),)), "out.fbx")
    assert judges.ufbx("out.fbx")["fps"] == rate


def texture(*pixel, **more):
    data = io.BytesIO()
    PIL.Image.fromarray(np.uint8([[pixel]])).save(data, "PNG")
    return Texture(Image(data.getvalue(), "image/png", "../up"), **more)


def pixel_of(texture):
    return PIL.Image.open(io.BytesIO(texture.image.data)).getpixel((0, 0))


def test_a_webp_texture_is_written_as_png():
    data = io.BytesIO()
    PIL.Image.new("RGB", (1, 1), (10, 200, 30)).save(data, "WEBP", lossless=True)
    paint = Material("paint", color_texture=Texture(Image(data.getvalue(), "image/webp")))
    mesh = Node("mesh", geometry=solid(attributes={"TEXCOORD_0": POINTS[:, :2]}), materials=(paint,))
    regalia.write(Model((mesh,)), "a.fbx")
    (back,) = [material.color_texture for node in regalia.read("a.fbx").nodes for material in node.materials]
    assert (back.image.mime_type, pixel_of(back)[:3]) == ("image/png", (10, 200, 30))


def test_materials_textures_and_the_attributes_of_vertices_come_back():
    moved = {"offset": [0.25, 0.5], "rotation": 0.5, "scale": [2, 3]}
    cloth = Material(
        "cloth",
        (1, 0.5, 0, 1),
        roughness=0.5,
        alpha_mode="MASK",
        alpha_cutoff=0.25,
        color_texture=texture(255, 255, 255, 100, options={"extensions": {"KHR_texture_transform": moved}}),
        metallic_roughness_texture=texture(0, 200, 30),
        normal_texture=texture(128, 128, 255, uv_set=1, sampler={"wrapS": 33071}),
    )
    glass = Material("glass", (0.25, 0.5, 1, 0.5), 0.25, 0.75, (0, 1, 0), "BLEND", double_sided=True)
    normals = transforms.unit(POINTS - 0.25).astype(np.float32)
    attributes = {
        "NORMAL": normals,
        "TANGENT": np.float32(np.c_[transforms.perpendicular(normals), [1, -1, 1, -1]]),
        "TEXCOORD_0": POINTS[:, :2],
        "TEXCOORD_1": POINTS[:, 1:],
        "COLOR_0": np.float32(np.c_[POINTS / 2, [1, 1, 0.5, 0]]),
    }
    shared = solid(attributes=attributes)
    nodes = Node("a", geometry=shared, materials=(cloth,)), Node("b", geometry=shared, materials=(glass,))
    regalia.write(Model(nodes), "out.fbx")
    assert b"../" not in Path("out.fbx").read_bytes()

    a, b = regalia.read("out.fbx").nodes
    assert a.geometry is b.geometry
    for name, values in attributes.items():
        np.testing.assert_allclose(a.geometry.segments[0].attributes[name], values, atol=1e-6, err_msg=name)
    assert vars(b.materials[0]) == vars(glass)
    back = a.materials[0]
    assert (back.color, back.alpha_mode, back.alpha_cutoff, back.double_sided) == ((1, 1, 1, 1), "MASK", 0.25, False)
    assert (pixel_of(back.color_texture), pixel_of(back.metallic_roughness_texture)[1:]) == (
        (255, 188, 0, 100),
        (100, 30),
    )
    assert (back.normal_texture.uv_set, back.normal_texture.sampler) == (1, {"wrapS": 33071})
    assert back.normal_texture.image.data == cloth.normal_texture.image.data
    for key, value in moved.items():
        assert back.color_texture.transform[key] == pytest.approx(value)

    seen = judges.ufbx("out.fbx")["materials"]
    assert (seen["glass"]["color"][:3], seen["cloth"]["image"]) == ((0.25, 0.5, 1), back.color_texture.image.data)
    # Where glTF's (0.1, 0.2) falls in the image, by the extension's own formula. FBX's V is 1 less glTF's.
    cos, sin = np.cos(0.5), np.sin(0.5)
    u, v = np.array([(cos, sin), (-sin, cos)]) @ (0.2, 0.6) + (0.25, 0.5)
    np.testing.assert_allclose((seen["cloth"]["uv_transform"] @ (0.1, 0.8, 0, 1))[:2], (u, 1 - v))


def test_an_opaque_material_s_texture_has_no_holes():
    paint = Material(color_texture=texture(1, 2, 3, 0))
    regalia.write(Model((Node("a", geometry=solid(), materials=(paint,)),)), "out.fbx")
    assert pixel_of(regalia.read("out.fbx").nodes[0].materials[0].color_texture) == (1, 2, 3, 255)


def test_levels_of_detail_are_a_group_and_the_finest_is_read():
    model = geometry.with_lods(regalia.read(rigs.EXAMPLE / "sword.toml"), [0.5])
    regalia.write(model, "out.fbx")
    assert {name[-5:] for name in judges.ufbx("out.fbx", None)["poses"][0]["meshes"]} == {"_LOD0", "_LOD1"}
    with pytest.warns(RegaliaWarning, match="coarser levels"):
        assert {node.name[-5:] for node in regalia.read("out.fbx").nodes if node.geometry} == {"_LOD0"}


def test_what_fbx_cannot_hold_is_counted_and_strict_refuses_it(capsys):
    source, _ = samples.gltf()
    assert main(["convert", source, "out.fbx", "--strict"]) == 2
    assert not Path("out.fbx").exists()
    assert main(["convert", source, "out.fbx"]) == 0
    said = capsys.readouterr().err
    assert "cameras and lights (2)" in said
    assert "extensions of materials (1)" in said


@pytest.fixture(scope="module")
def knight(tmp_path_factory):
    """KayKit's, baked; its FBX file; and some moments on its frames."""
    folder, clips = tmp_path_factory.mktemp("knight"), ["Running_A", "Dodge_Forward", "2H_Melee_Attack_Spin"]
    cape = {"name": "cape", "type": "cloth", "mesh": "Knight_Cape", "joint": "chest"}
    sword = rigs.socket("sword", "handslot.r", model=str(judges.corpus("fbx/sword_1handed.fbx")))
    definition = rigs.define(judges.corpus("gltf/kaykit/Knight.glb"), cape, sword, path=folder / "knight.toml")
    baked = regalia.bake(regalia.load(definition), clips=clips)
    for suffix in ("glb", "fbx"):
        regalia.write(baked, folder / f"knight.{suffix}")
    return (
        Gltf(folder / "knight.glb"),
        folder / "knight.fbx",
        [(clip, frame / 30) for clip in clips for frame in (3, 10)],
    )


def test_the_knight_is_posed_within_a_millimetre_in_ufbx_and_when_read_back(knight):
    source, path, moments = knight
    moments = [(clip, time + 0.4 / 30) for clip, time in moments]
    regalia.write(regalia.read(path), "back.glb")
    back = Gltf("back.glb")
    for moment, pose in zip(moments, judges.ufbx(path, *moments)["poses"], strict=True):
        assert apart(source.vertices(*moment), in_ufbx(pose)) < 3e-4
        assert apart(source.vertices(*moment), back.vertices(*moment)) < 1e-5


def test_the_knight_plays_in_both_of_blender_s_importers(knight):
    source, path, moments = knight
    for poses in judges.blender_fbx(path, *moments).values():
        assert max(apart(source.vertices(*moment), pose) for moment, pose in zip(moments, poses, strict=True)) < 1e-4


def test_the_knight_plays_in_godot(knight):
    source, path, moments = knight
    poses = judges.godot_fbx(path, *moments)
    assert max(apart(source.vertices(*moment), pose) for moment, pose in zip(moments, poses, strict=True)) < 3e-4
