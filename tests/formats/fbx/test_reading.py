"""Scenes put together by hand, with results that can be worked out."""

import base64
import io
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import regalia
from regalia import RegaliaWarning
from regalia.maths import transforms

from fbx_scenes import CONSTANT, TRIANGLE, Scene, element
from reference import Gltf


def converted(scene):
    regalia.write(regalia.read(scene.save()), "out.glb")
    return Gltf("out.glb")


def only_segment(scene):
    [node] = [node for node in regalia.read(scene.save()).nodes if node.geometry]
    [segment] = node.geometry.segments
    return segment


def moved(x, y, z):
    return transforms.compose((x, y, z))


def turned(degrees, order="XYZ"):
    matrix = np.eye(4)
    for axis in map("XYZ".index, order):
        matrix = transforms.compose(0, transforms.about(np.eye(3)[axis], degrees[axis])) @ matrix
    return matrix


def png(*pixels):
    data = io.BytesIO()
    PIL.Image.fromarray(np.array([pixels], np.uint8)).save(data, "PNG")
    return data.getvalue()


def pixels_of(texture):
    return np.asarray(PIL.Image.open(io.BytesIO(texture.image.data)))[0].tolist()


@pytest.mark.parametrize(("number", "order"), list(enumerate(["XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX"])))
def test_a_node_is_placed_by_its_pivots_offsets_and_three_rotations(number, order):
    names = "move RotationOffset RotationPivot PreRotation turn PostRotation ScalingOffset ScalingPivot"
    given = dict(zip(names.split(), np.random.default_rng(number).uniform(-80, 80, (8, 3)), strict=True))
    scene = Scene()
    node = scene.node("a", scale=(2, 3, 0.5), RotationOrder=number, GeometricTranslation=(0, 0, 7), **given)
    scene.mesh(node)
    scene.node("child", node)
    t, rotation_offset, rotation_pivot, before, turn, after, scale_offset, scale_pivot = given.values()
    matrix = moved(*(t + rotation_offset + rotation_pivot)) @ turned(before) @ turned(turn, order) @ turned(after).T
    matrix = matrix @ moved(*(scale_offset + scale_pivot - rotation_pivot)) @ np.diag([2, 3, 0.5, 1])
    matrix = matrix @ moved(*-scale_pivot)
    result = converted(scene)
    expected = transforms.transform_points(matrix @ moved(0, 0, 7), TRIANGLE) / 100
    np.testing.assert_allclose(result.vertices(), expected, atol=1e-6)
    np.testing.assert_allclose(result.world("child")[:3, 3], matrix[:3, 3] / 100, atol=1e-6)


@pytest.mark.parametrize(("mode", "reach"), [(0, (-3, 0)), (1, (-2, 0)), (2, (-1, 0))])
def test_a_parent_s_scale_is_inherited_in_three_ways(mode, reach):
    scene = Scene()
    child = scene.node(
        "child", scene.node("parent", scale=(2, 3, 1)), move=(100, 0, 0), turn=(0, 0, 90), InheritType=mode
    )
    scene.mesh(child)
    origin, _, along_y = converted(scene).vertices()
    np.testing.assert_allclose([origin[:2], (along_y - origin)[:2]], [(2, 0), reach], atol=1e-6)


@pytest.mark.parametrize("front_sign", [-1, 1], ids=["right-handed", "left-handed"])
def test_inches_with_z_up_arrive_as_metres_with_y_up(front_sign):
    scene = Scene(UnitScaleFactor=2.54, UpAxis=2, FrontAxis=1, FrontAxisSign=front_sign)
    scene.mesh(scene.node("floor", move=(0, 0, 100)), **element("Normal", "AllSame", Normals=[0, 0, 1]))
    result = converted(scene)
    expected = 2.54 * np.array([(0, 1, 0), (1, 1, 0), (0, 1, front_sign)])
    np.testing.assert_allclose(result.vertices(), expected, atol=1e-6)
    np.testing.assert_allclose(result.vertices(attribute="NORMAL"), [(0, 1, 0)] * 3, atol=1e-6)
    a, b, c = result.vertices()[only_segment(scene).triangles[0]]
    assert np.cross(b - a, c - a)[1] > 0


@pytest.mark.parametrize("armature", [1, 100, 0.01])
def test_a_skeleton_arrives_in_metres_with_no_scale(armature):
    scene = Scene()
    hips = scene.node("hips", scene.node("Armature", scale=[armature] * 3), "LimbNode", (0, 100 / armature, 0))
    bound = moved(0, 100, 0) @ np.diag([armature] * 3 + [1])
    scene.skin(scene.mesh(scene.node("body")), {hips: [1, 1, 1]}, {hips: bound})
    scene.animate(scene.take()[1], hips, "Lcl Translation", [0, 1], np.array([(0, 100, 0), (0, 150, 0)]) / armature)
    result = converted(scene)
    assert not any("scale" in node for node in result.nodes)
    np.testing.assert_allclose(result.world("hips"), moved(0, 1, 0), atol=1e-6)
    np.testing.assert_allclose(result.vertices(0, 1), np.add(TRIANGLE, (0, 50, 0)) / 100, atol=1e-6)


@pytest.mark.parametrize(
    ("outline", "area"),
    [([(0, 0), (4, 0), (1, 1), (0, 4)], 4), ([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)], 7)],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_concave_polygon_is_covered_once_from_whichever_corner(outline, area, direction):
    corners = [np.roll(np.arange(len(outline))[::direction], first).tolist() for first in range(len(outline))]
    scene = Scene(UnitScaleFactor=100)
    scene.mesh(scene.node("a"), [(x, 0, y) for x, y in outline], corners)
    segment = only_segment(scene)
    a, b, c = segment.positions[segment.triangles.T]
    areas = -direction * np.cross(b - a, c - a)[:, 1] / 2
    assert areas.min() >= 0
    assert areas.sum() == pytest.approx(area * len(corners))


def test_corners_keep_their_normals_uv_sets_colours_and_materials():
    scene = Scene()
    node = scene.node("a")
    for name in ("first", "second"):
        scene.add("Material", name, "", node)
    scene.mesh(
        node,
        [*TRIANGLE, (0, 0, 100)],
        [(0, 1, 2), (0, 2, 3)],
        **element("Normal", "ByPolygon", Normals=[(0, 0, 1), (1, 0, 0)]),
        **element("UV", "ByPolygonVertex", UV=[(0, 0), (1, 0.25)], UVIndex=[0, 0, 0, 1, 0, 1]),
        **element("UV", "ByVertice", 1, UV=[(0, 0), (0.1, 0), (0.2, 0), (0.3, 0)]),
        **element("Color", "AllSame", Colors=[1, 0.5, 0, 1]),
        **element("Material", "ByPolygon", Materials=[1, 0]),
    )
    [(segment, material), (_, other)] = regalia.read(scene.save()).nodes[0].painted()
    assert (material.name, other.name) == ("first", "second")
    expected = {
        "POSITION": [(0, 0, 0), (0, 1, 0), (0, 0, 1)],
        "NORMAL": [(1, 0, 0)] * 3,
        "TEXCOORD_0": [(1, 0.75), (0, 1), (1, 0.75)],
        "TEXCOORD_1": [(0, 1), (0.2, 1), (0.3, 1)],
        "COLOR_0": [(1, 0.21404, 0, 1)] * 3,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(segment.attributes[name][segment.triangles[0]], values, atol=1e-5)


@pytest.mark.parametrize(("groups", "count"), [([1, 3], 4), ([1, 2], 6)])
def test_smoothing_groups_stand_in_for_normals(groups, count):
    scene = Scene()
    smoothing = element("Smoothing", "ByPolygon", Smoothing=groups)
    scene.mesh(scene.node("a"), [*TRIANGLE, (0, 0, 100)], [(0, 1, 2), (0, 2, 3)], **smoothing)
    assert len(only_segment(scene).positions) == count


def test_instances_share_one_mesh_even_if_their_geometric_transforms_differ():
    scene = Scene()
    scene.connect(scene.mesh(scene.node("a")), scene.node("b", GeometricTranslation=(0, 0, 100)))
    result = converted(scene)
    assert len(result.json["meshes"]) == 1
    np.testing.assert_allclose(result.vertices()[:, 2], [0, 0, 0, 1, 1, 1], atol=1e-6)


@pytest.mark.parametrize(("percent", "offset"), [(-50, (0, -1)), (25, (0, 0.5)), (75, (0.5, 0.5)), (150, (2, -1))])
def test_a_blend_shape_goes_through_its_in_between(percent, offset):
    scene = Scene()
    channel = scene.channel(scene.mesh(scene.node("a")), "smile", {50: [(0, 100, 0)], 100: [(100, 0, 0)]})
    scene.animate(scene.take()[1], channel, "DeformPercent", [0, 1], [-150, 150])
    result = converted(scene)
    assert result.json["meshes"][0]["extras"]["targetNames"] == ["smile_50", "smile"]
    np.testing.assert_allclose(result.vertices(0, (percent + 150) / 300)[0, :2], offset, atol=1e-5)


def test_a_whole_turn_between_two_keys_is_sampled_at_the_file_s_frame_rate():
    scene = Scene(TimeMode=14, CustomFrameRate=12)
    scene.animate(scene.take(start=2, stop=3)[1], scene.node("a"), "Lcl Rotation", [2, 3], [0, 360])
    result = converted(scene)
    np.testing.assert_allclose(result.tracks(0)[0, "rotation"][0], np.arange(13) / 12, atol=1e-6)
    np.testing.assert_allclose(result.world("a", 0, 0.3), turned((108, 0, 0)), atol=1e-5)


def test_constant_keys_are_steps():
    scene = Scene()
    scene.animate(scene.take()[1], scene.node("a"), "Lcl Translation", [0, 0.5, 1], [0, 100, 300], CONSTANT)
    times, values, interpolation = converted(scene).tracks(0)[0, "translation"]
    assert (times.tolist(), values[:, 0].tolist(), interpolation) == ([0, 0.5, 1], [0, 1, 3], "STEP")


@pytest.mark.parametrize(
    ("takes", "clips"),
    [
        ({"Take 001": None, "mixamo.com": 9}, ["Sword Slash"]),
        ({"Take 001": 0, "mixamo.com": 9}, ["Sword Slash"]),
        ({"Armature|mixamo.com|Layer0": 9}, ["Sword Slash"]),
        ({"Unreal Take": 9}, ["Sword Slash"]),
        ({"Take 001": None, "Walk": 9}, ["Walk"]),
        ({"Rest": 0, "Take 001": 9}, ["Rest", "Take 001"]),
        ({"Take 001": None}, []),
    ],
)
def test_empty_takes_are_dropped_and_a_lone_unnamed_one_is_called_after_its_file(takes, clips):
    scene = Scene()
    hips = scene.node("hips", kind="LimbNode")
    for name, reach in takes.items():
        _, layer = scene.take(name)
        if reach is not None:
            scene.animate(layer, hips, "Lcl Translation", [0, 1], [0, reach])
    assert [clip.name for clip in regalia.read(scene.save("Sword Slash.fbx")).clips] == clips


def test_what_cannot_be_kept_is_counted():
    scene = Scene()
    hips, body = scene.node("hips", kind="LimbNode"), scene.node("body", Visibility=0)
    scene.skin(scene.mesh(body), {hips: [1, 1, 0]}, {hips: np.eye(4)}, SkinningType="DualQuaternion")
    scene.node("lamp", kind="Light")
    scene.animate(scene.take()[1], body, "Visibility", [0, 1], [0, 1])
    with pytest.warns(RegaliaWarning) as caught:
        regalia.read(scene.save())
    said = " ".join(str(warning.message) for warning in caught)
    for words in ("'body' is skinned with dual quaternions", "hides 'body'", "lights (1)", "curves of Visibility (1)"):
        assert words in said
    assert "points with no weight, which follow their mesh's node (1)" in said


def painted(textures=(), creator="FBX SDK", path="scene.fbx", roots=(), **properties):
    scene = Scene(creator)
    node = scene.node("a")
    scene.mesh(node, **element("UV", "AllSame", UV=[0, 0]))
    material = scene.add("Material", "paint", "", node, properties=properties)
    for slot, source in dict(textures).items():
        is_embedded = isinstance(source, bytes)
        scene.texture(material, slot, *((slot, base64.b64encode(source).decode()) if is_embedded else (source,)))
    model = regalia.read(scene.save(path), roots=roots)
    regalia.write(model, "out.glb")
    return model.nodes[0].materials[0]


def test_phong_and_physical_materials_become_metal_and_roughness():
    phong = painted(DiffuseColor=(1, 0.5, 0), DiffuseFactor=0.5, Shininess=25, Opacity=0.75, EmissiveColor=(0, 0, 1))
    assert (phong.color, phong.alpha_mode, phong.emissive) == ((0.5, 0.25, 0, 0.75), "BLEND", (0, 0, 1))
    assert (phong.metallic, phong.roughness) == (0, 0.5)
    physical = painted(**{"Maya|base_color": (0, 1, 0), "Maya|metallic": 1, "Maya|roughness": 0.25})
    assert (physical.color, physical.metallic, physical.roughness) == ((0, 1, 0, 1), 1, 0.25)


def test_separate_maps_are_packed_as_gltf_wants_them():
    maps = {"DiffuseColor": png((9, 8, 7), (1, 2, 3)), "TransparencyFactor": png(255, 0), "ShininessExponent": png(50)}
    material = painted(maps | {"ReflectionFactor": png(200), "Bump": png((128, 128, 255))}, "Blender")
    assert (pixels_of(material.color_texture), material.alpha_mode) == ([[9, 8, 7, 255], [1, 2, 3, 0]], "MASK")
    assert pixels_of(material.metallic_roughness_texture) == [[255, 50, 200]]
    assert material.normal_texture
    with pytest.warns(RegaliaWarning, match="maps of height"):
        assert painted({"Bump": png(10, 200)}).normal_texture is None


@pytest.mark.parametrize(
    "place",
    ["models/Skin.png", "models/maps/skin.PNG", "models/hero.fbm/skin.png", "art/deep/skin.png", "art/skin.tga"],
)
def test_a_texture_from_another_machine_is_found_by_its_name(place):
    for folder in (Path(place).parent, Path("art")):
        folder.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", (1, 1), (1, 2, 3)).save(place)
    material = painted({"DiffuseColor": r"D:\Users\ann\maps\skin.png"}, path="models/hero.fbx", roots="art")
    assert pixels_of(material.color_texture)[0][:3] == [1, 2, 3]


def test_a_missing_texture_is_named_and_the_colour_stays():
    with pytest.warns(RegaliaWarning, match="missing or unreadable: 'skin.png'"):
        assert painted({"DiffuseColor": "/home/ann/skin.png"}, DiffuseColor=(1, 0, 0)).color == (1, 0, 0, 1)
