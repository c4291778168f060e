"""Each field of a `.bbmodel` that changes what is seen is honoured, or named in a warning."""

import io

import numpy as np
import PIL.Image
import pytest
from blocks import angles, armature, cube, duration, key, looping, project, texture, written
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaWarning


def mesh_of(path):
    node = regalia.read(path).nodes[-1]
    return node.materials, node.geometry.levels[0].segments


def test_an_armature_skins_its_mesh():
    gltf = written(armature())
    assert {"armature", "lower", "upper"} <= set(gltf.names)
    # The upper bone stands at (0, 8, 5). It takes a quarter of `b` to (8, 12), and all of `c`; `a` has no weight.
    assert_allclose(gltf.vertices("a", 1) * 16, [[0, 0, 5], [5, 3, 5], [-8, 8, 5]], atol=1e-4)


def test_a_looping_spline_wraps():
    keys = [key(time, x, interpolation="catmullrom") for time, x in ((0, 40), (0.5, -40), (1, 40))]
    gltf = written(project(animations=looping(*keys)))
    assert [angles(gltf, "body", time)[0] for time in (0.1, 0.25, 0.9)] == pytest.approx([31.68, 0, 31.68], abs=0.01)


def test_quaternion_interpolation_takes_the_short_arc_at_a_steady_speed():
    gltf = written(project(animations=looping(key(0, y=170), key(1, y=-170), quaternion_interpolation=True)))
    forward = np.array([gltf.world("body", "a", time)[:3, 2] for time in (0, 0.25, 0.5, 1)])
    assert_allclose(np.degrees(np.arctan2(forward[:, 0], forward[:, 2])) % 360, [170, 175, 180, 190], atol=0.01)


def test_a_bone_that_turns_in_global_space_stays_level():
    level = {"h": {"name": "head", "rotation_global": True}}
    gltf = written(project(animations=looping(key(0), key(0.33, 70, 20), key(1, z=50), others=level)))
    assert_allclose([angles(gltf, "head", time) for time in (0.33, 0.5, 1)], 0, atol=0.01)


@pytest.mark.parametrize(
    "placeholders",
    [
        {"animation_variable_placeholders": "v.amp = 30"},
        {"variable_placeholders": "variable.amp = v.half * 2;\r\n\r\nv.half=q.property('a:b')\nq.property('a:b') = 15"},
        {
            "variable_placeholders": "v.amp = slider('reach', 1, 0, 90)",
            "variable_placeholder_buttons": [{"type": "slider", "id": "reach", "value": 30}],
        },
    ],
)
def test_placeholders_give_values_unless_the_user_does(placeholders):
    path = project(animations=looping(key(0, "math.sin(q.anim_time * 360) * v.amp")), **placeholders)
    assert angles(written(path), "body", 0.25)[0] == pytest.approx(30, abs=0.01)
    assert angles(written(path, values={"v.amp": 10}), "body", 0.25)[0] == pytest.approx(10, abs=0.01)


def test_a_term_may_ease():
    gltf = written(project(animations=looping(key(0, "math.ease_in_out_sine(0,90,q.anim_time)", "20", "10"))))
    assert_allclose([angles(gltf, "body", t) for t in (0.25, 1)], [[13.18, 20, 10], [90, 20, 10]], atol=0.01)


def test_a_key_may_have_an_easing_of_geckolib():
    gltf = written(project("geckolib_model", animations=looping(key(0), key(1, 80, easing="easeInQuad"))))
    assert angles(gltf, "body", 0.5)[0] == pytest.approx(20, abs=0.01)


def test_a_script_of_the_timeline_takes_effect_at_its_time():
    script = {"channel": "timeline", "time": 0.5, "data_points": [{"script": "v.up = 60 * q.anim_time;"}]}
    effects = {"effects": {"type": "effect", "keyframes": [script]}}
    gltf = written(project(animations=looping(key(0, "v.up"), others=effects)))
    assert [angles(gltf, "body", time)[0] for time in (0.499, 0.5, 0.9)] == pytest.approx([0, 30, 30], abs=0.01)


def test_a_project_has_bedrocks_clock_and_weight():
    settings = {"anim_time_update": "q.anim_time + q.delta_time / 2", "blend_weight": "0.5", "loop_delay": ""}
    gltf = written(project(animations=[looping(key(0), key(1, 80))[0] | settings]))
    assert (duration(gltf), angles(gltf, "body", 1)[0]) == pytest.approx((2, 20), abs=0.01)


def test_a_setting_of_zero_is_no_setting():
    gltf = written(project(animations=[looping(key(0), key(1, 80))[0] | {"anim_time_update": 0, "blend_weight": 0}]))
    assert angles(gltf, "body", 0.5)[0] == pytest.approx(40, abs=0.01)


def test_a_fault_costs_only_its_term_key_or_animation():
    keys = key(0, "1 +", 20), key(0.5, 70, interpolation="wavy"), "junk", key(1, [], 40)
    path = project(animations=[{"name": "b", "animators": 3}, 7, *looping(*keys)])
    with pytest.warns(RegaliaWarning) as heard:
        gltf = written(path)
    assert_allclose(angles(gltf, "body", 0.5), [0, 30, 0], atol=0.01)
    for cause in ("'1 +'", "'wavy'", "'junk'", "[] is neither", "`animators` is 3", "animations[1]"):
        assert cause in str(heard[0].message)


def test_a_face_may_name_its_texture_by_id():
    elements = [cube("c", {"texture": "id-blue"}), cube("d", {"texture": "id-red"})]
    materials, _ = mesh_of(project(elements=elements, textures=[texture("red"), texture("blue")]))
    assert [material.color_texture.image.name for material in materials] == ["blue.png", "red.png"]


def test_the_default_texture_need_not_be_the_first():
    textures = [texture("red"), texture("blue", use_as_default=True)]
    materials, _ = mesh_of(project("bedrock", elements=[cube(), cube("d", {"texture": 0})], textures=textures))
    assert [material.name for material in materials] == ["blue"]


def test_only_faces_with_translucent_texels_are_blended():
    glass = texture("glass", [[(9, 9, 9, 255), (9, 9, 9, 100)], [(9, 9, 9, 0), (9, 9, 9, 255)]])
    box = cube(face={"texture": 0, "uv": [0, 0, 8, 16]})
    box["faces"]["up"]["uv"] = [16, 8, 8, 0]
    materials, segments = mesh_of(project(elements=[box], textures=[glass]))
    assert {m.alpha_mode: len(s.triangles) for m, s in zip(materials, segments, strict=True)} == {
        "MASK": 10,
        "BLEND": 2,
    }


def test_a_texture_may_glow_repeat_and_have_one_side():
    lamp = texture("lamp", [[(200, 100, 0, 51)]], render_mode="emissive", wrap_mode="repeat", render_sides="front")
    (material,), _ = mesh_of(project(elements=[cube(face={"texture": 0})], textures=[lamp]))
    assert PIL.Image.open(io.BytesIO(material.emissive_texture.image.data)).getpixel((0, 0)) == (160, 80, 0)
    assert (material.double_sided, material.color_texture.sampler["wrapS"]) == (False, 10497)


def test_an_animated_texture_shows_its_first_frame():
    path = project(elements=[cube(face={"texture": 0})], textures=[texture("fire", [[(9, 9, 9, 255)]] * 4)])
    with pytest.warns(RegaliaWarning, match="all but the first frame"):
        assert_allclose(mesh_of(path)[1][0].attributes["TEXCOORD_0"].max(0), [1, 0.25])


def test_a_cube_may_be_stretched_or_rescaled():
    stretched = written(project(elements=[cube(stretch=[2, 1, 1], inflate=1)])).vertices() * 16
    assert_allclose([stretched.min(0), stretched.max(0)], [[-3, -1, -1], [5, 9, 3]], atol=1e-4)
    # A plant's sheet, turned by 45°, reaches from one corner of its block to the other.
    sheet = cube(origin=[8, 8, 8], rotation=[0, 45, 0], rescale=True) | {"from": [0, 0, 8], "to": [16, 16, 8]}
    points = written(project("java_block", elements=[sheet])).vertices()
    assert_allclose([points.min(0), points.max(0)], [[0, 0, 0], [1, 1, 1]], atol=1e-5)


def test_a_smooth_mesh_shares_normals_along_a_ridge():
    vertices = {"a": [0, 1, 0], "b": [0, 1, 1], "l": [-1, 0, 0], "r": [1, 0, 0]}
    faces = {"left": {"vertices": ["a", "l", "b"]}, "right": {"vertices": ["a", "b", "r"]}}
    roof = {"uuid": "c", "type": "mesh", "shading": "smooth", "vertices": vertices, "faces": faces}
    attributes = mesh_of(project(elements=[roof]))[1][0].attributes
    assert_allclose(attributes["NORMAL"][attributes["POSITION"][:, 1] > 0], [[0, 1, 0]] * 4, atol=1e-6)


def test_a_billboard_is_drawn_standing_still():
    board = {"uuid": "c", "type": "billboard", "position": [0, 16, 0], "size": [32, 16], "offset": [16, 0]}
    with pytest.warns(RegaliaWarning, match="turning of billboards"):
        points = written(project(elements=[board])).vertices()
    assert_allclose([points.min(0), points.max(0)], [[0, 0.5, 0], [2, 1.5, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"elements": [cube(visibility=False)]}, "hiding of elements"),
        ({"elements": [cube(render_order="in_front")]}, "render order"),
        ({"elements": [cube(light_emission=7)]}, "light emission"),
        ({"elements": [cube(face={"tint": 0})]}, r"tint of faces \(6\)"),
        ({"elements": [cube(face={"texture": "gone"})]}, "a texture which the file lacks"),
        ({"elements": [cube(shade=False)], "kind": "java_block"}, "`shade` off"),
        ({"elements": [cube(), {"type": "null_object", "ik_target": "h"}]}, "inverse kinematics"),
        ({"elements": [cube(), {"type": "spline"}]}, "the type 'spline'"),
        ({"elements": [cube(), {"type": "locator", "ignore_inherited_scale": True}]}, "ignore_inherited_scale"),
        ({"groups": [{"uuid": "g", "name": "body", "bedrock_binding": "'head'"}]}, "binding of bones"),
        ({"textures": [texture("a", render_mode="additive")]}, "'additive'"),
        ({"textures": [texture("a", pbr_channel="normal")]}, "normal, height and MER"),
        ({"animation_controllers": [{}, {}]}, r"animation controllers \(2\)"),
        ({"animations": looping(key(0, channel="sound"))}, "keys of the channel 'sound'"),
        ({"display": {"gui": {}}}, "item is displayed"),
        ({"skin_model": "steve"}, "body of a skin"),
        ({"kind": "voxel_game"}, "plugin.*'voxel_game'"),
    ],
)
def test_what_is_lost_is_named(fields, message):
    with pytest.warns(RegaliaWarning, match=message):
        regalia.read(project(**fields))
