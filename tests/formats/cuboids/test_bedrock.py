"""Bedrock's animations and resource packs. Its angles about X and Y are the opposite of the written file's."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from blocks import angles, bedrock, duration, geometry, pack, png, written
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaWarning

import judges
from writers import saved

RAMP = {"0.0": [0, 0, 0], "2.0": [0, 0, 90]}


def leg(rotation, **more):
    return {"bones": {"leg": {"rotation": rotation}}, **more}


def roll(gltf, *times, clip="a"):
    return [angles(gltf, "leg", time, clip)[2] for time in times]


def test_this_is_the_rotation_so_far():
    gltf = written(bedrock(leg(["90 - this", "-this", "this"]), rotation=[90, 30, 10]))
    assert_allclose(angles(gltf, "leg", 0), [-90, 0, 20], atol=1e-3)


def test_this_is_a_position_from_the_parent_or_from_24_units_up():
    moves = {"leg": {"position": [0, "-10 - this", 0], "scale": "this"}, "foot": {"position": ["4 - this", "-this", 0]}}
    gltf = written(bedrock({"bones": moves}))
    assert_allclose([gltf.world(name, "a")[:3, 3] * 16 for name in moves], [[0, 14, 0], [-4, 14, 3]], atol=1e-4)


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_a_real_animal_that_is_not_rearing_keeps_its_pose():
    """Its author wrote the body's height as `-9 - this`, for a pivot at 15."""
    gltf = written(next(judges.corpus("cuboid").rglob("biceson.geo.json")))
    assert_allclose(gltf.vertices("animation.biceson.move", 0), gltf.vertices(), atol=1e-6)


@pytest.mark.parametrize(
    ("update", "seconds", "quarter"),
    [
        ("query.anim_time + query.delta_time * 2", 1, 22.5),
        ("q.anim_time + q.delta_time / 50", 100, 22.5),
        ("q.anim_time - q.delta_time", 2, 67.5),
        ("q.life_time * 4 + 0.3", 0.5, 22.5),
        ("math.pow(q.life_time, 2) / 2", 2, 90 / 16),
        ("1 - math.cos(q.life_time * 120)", 3, 45),
    ],
)
def test_the_clock_follows_anim_time_update(update, seconds, quarter):
    gltf = written(bedrock(leg(RAMP, anim_time_update=update, animation_length=2)))
    assert (duration(gltf), *roll(gltf, seconds / 4)) == pytest.approx((seconds, quarter), abs=0.01)


def test_jumps_stay_sharp_on_a_fast_clock():
    keys = {"0": 0, "0.7": {"pre": 0, "post": [0, 0, 50]}, "1": [0, 0, 50]}
    gltf = written(bedrock(leg(keys, anim_time_update="q.anim_time + q.delta_time * 3")))
    assert roll(gltf, 0.7 / 3 - 2e-4, 0.7 / 3 + 1e-6) == pytest.approx([0, 50], abs=0.01)


def test_a_clock_that_waits_for_the_game_plays_in_seconds_until_it_is_set():
    path = bedrock(leg(RAMP, anim_time_update="v.charge"))
    with pytest.warns(RegaliaWarning) as heard:
        assert roll(written(path), 1) == pytest.approx([45], abs=0.01)
    assert ["'variable.charge'" in str(heard[0].message), "stood still" in str(heard[1].message)] == [True, True]
    assert roll(written(path, values={"v.charge": 0.5}), 0, 1) == pytest.approx([22.5, 22.5], abs=0.01)


def test_a_walk_is_one_whole_cycle():
    swing = [0, 0, "math.cos(query.anim_time * 40) * 60 * q.modified_move_speed"]
    path = bedrock(leg(swing, anim_time_update="query.modified_distance_moved"))
    with pytest.warns(RegaliaWarning, match="played 'a' as a walk"):
        gltf = written(path)
    assert (duration(gltf), *roll(gltf, 0, 9 / 16, 9 / 8)) == pytest.approx((9 / 8, 24, -24, 24), abs=0.03)
    assert duration(written(path, values={"q.modified_move_speed": 1})) == pytest.approx(9 / 20)


@pytest.mark.parametrize(
    ("term", "seconds"),
    [
        ("math.sin(q.life_time * 103.2) * 9", 360 / 103.2),
        ("math.sin(q.anim_time * 90) * 20 + math.cos(q.anim_time * 120) * 5", 12),
        ("q.anim_time * 50", 7.2),
        ("math.mod(q.anim_time, 1.5) * 10", 1.5),
        ("math.sin(math.sin(q.anim_time * 200) * 90) * 10", 1.8),
    ],
)
def test_expressions_with_no_length_last_until_they_repeat(term, seconds):
    assert duration(written(bedrock(leg([0, 0, term])))) == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("animation", "message"),
    [
        (leg([0, 0, "math.sqrt(q.anim_time)"]), "no whole cycle"),
        (leg([0, 0, "math.sin(q.life_time * 100) * 9"], animation_length=1), "only the first turn"),
        (leg(RAMP, anim_time_update="q.anim_time * q.anim_time * 9 + 1"), "cannot be followed"),
        (leg(RAMP, start_delay="0.5"), "delays before"),
        (leg(RAMP, sound_effects={"0.0": {}}, particle_effects={"1": {}}), r"sounds and particles \(2\)"),
        (leg(RAMP, timeline={"0": ["/say hello", "@s mob:go"]}), r"commands and events \(2\)"),
        ({"bones": {"leg": {"Rotation": RAMP}}}, "the channel 'Rotation'"),
        (leg(RAMP, blend_weight="1 +"), "`blend_weight`"),
    ],
)
def test_what_an_animation_loses_is_named(animation, message):
    with pytest.warns(RegaliaWarning, match=message):
        written(bedrock(animation))


def test_weight_and_loop_delay():
    animation = {"bones": {"leg": {"rotation": RAMP}, "foot": {"scale": 3}}, "blend_weight": 0.5, "loop_delay": "1"}
    gltf = written(bedrock(animation))
    assert (duration(gltf), *roll(gltf, 1, 2.5)) == pytest.approx((3, 22.5, 45), abs=0.01)
    assert np.linalg.det(gltf.world("foot", "a")) == pytest.approx(8)


def test_a_rotation_may_be_relative_to_the_entity():
    foot = {"relative_to": {"rotation": "Entity"}, "rotation": [0, 0, 5]}
    gltf = written(bedrock({"bones": {"foot": foot, "leg": {"rotation": RAMP}}}, rotation=[30, 0, 0]))
    assert_allclose(angles(gltf, "foot", 1.5), [0, 0, 5], atol=0.01)


def test_a_term_sees_what_an_earlier_one_assigned():
    moves = {"leg": {"rotation": ["v.a = 10; return 0;", 0, "v.a"]}, "foot": {"rotation": [0, 0, "v.a * 2"]}}
    assert_allclose(angles(written(bedrock({"bones": moves})), "foot", 0), [0, 0, 30], atol=1e-3)


def test_a_term_knows_how_far_it_is_between_its_keys():
    term = [0, 0, "q.key_frame_lerp_time * 40"]
    assert roll(written(bedrock(leg({"0": 0, "1": term, "3": term}))), 1.5) == pytest.approx([10], abs=0.01)


def test_a_query_may_ask_for_a_pivot():
    assert roll(written(bedrock(leg([0, 0, "q.get_default_bone_pivot('Leg', 1)"]))), 0) == pytest.approx([8])


def test_a_rotation_may_be_a_list_of_turns():
    assert angles(written(bedrock(leg([{"y": "40"}, {"y": 5}]))), "leg", 0) == pytest.approx([0, -45, 0], abs=1e-3)
    with pytest.warns(RegaliaWarning, match="first of a list of turns as the outermost"):
        gltf = written(bedrock(leg([{"y": "45"}, {"x": "10"}, {"y": "5"}])))
    lean = np.sin(np.radians(10)) / 2**0.5  # The last turn leaves the leg's own Y alone.
    assert_allclose(gltf.world("leg", "a")[:3, 1], [lean, np.cos(np.radians(10)), -lean], atol=1e-6)


@pytest.mark.parametrize(
    ("last", "share"),
    [
        ({"vector": [0, 0, 45]}, 0.5),
        ({"vector": [0, 0, 45], "easing": "easeInSine"}, 1 - 0.5**0.5),
        ({"post": {"vector": [0, 0, 45], "easing": "easeOutCubic"}}, 0.875),
        ({"vector": [0, 0, 45], "easing": "easeInBack", "easingArgs": [2]}, 0.125 - 0.25 * 1.70158),
        ({"vector": [0, 0, 45], "easing": "step", "easingArgs": [3]}, 1 / 3),
    ],
)
def test_geckolibs_vectors_and_easings(last, share):
    gltf = written(bedrock(leg({"0.0": {"vector": [0, 0, 0]}, "1.0": last})))
    assert roll(gltf, 0.5, 1) == pytest.approx([45 * share, 45], abs=0.01)


@pytest.mark.parametrize("value", [{"vector": [0, 0, 45]}, {"post": [0, 0, 45], "lerp_mode": "catmullrom"}])
def test_a_channel_may_be_one_key_with_no_time(value):
    assert roll(written(bedrock(leg(value))), 0) == pytest.approx([45])


def test_a_fault_costs_only_its_term_key_or_animation():
    keys = {"0": ["math.sinn(1)", 0, 10], "soon": 5, "0.5": [1, 2], "1": [0, None, 30]}
    moves = {"leg": {"rotation": keys, "scale": [1, "(", 1]}, "foot": 3}
    path = bedrock({"bones": moves}, {"b": [], "c": leg(RAMP, animation_length=1e6), "d": leg(RAMP)})
    with pytest.warns(RegaliaWarning) as heard:
        gltf = written(path)
    assert (list(gltf.clips), roll(gltf, 0.5)) == (["a", "d"], pytest.approx([20], abs=0.01))
    assert np.linalg.det(gltf.world("leg", "a")) == pytest.approx(1)
    for cause in ("Did you mean 'sin'", "'soon'", "[1, 2]", "None is neither", "`foot` is 3", "`b` is []", "3600"):
        assert cause in str(heard[0].message)


def test_a_broken_file_of_animations_does_not_cost_the_model():
    path = bedrock({})
    saved("a.animation.json", '{"animations": {')
    with pytest.warns(RegaliaWarning, match=r"a\.animation\.json: the JSON is cut off"):
        assert len(written(path).vertices()) == 24


def test_the_entity_gives_the_texture_the_animations_and_their_scripts():
    model, gltf, clip = regalia.read(pack()), written(pack()), "animation.shared.sway"
    assert (
        model.nodes[-1].materials[0].color_texture.image.data == Path("rp/textures/entity/mobs/skin.png").read_bytes()
    )
    assert (list(gltf.clips), duration(gltf, clip)) == ([clip], pytest.approx(2))
    assert roll(gltf, 0.5, 1.5, clip=clip) == pytest.approx([20, -20], abs=0.01)
    assert roll(written(pack(), values={"v.reach": 5}), 0.5, clip=clip) == pytest.approx([5], abs=0.01)
    assert {"mob.json", "shared.json", "skin.png"} <= {path.name for path in model.sources}


def test_an_entitys_scripts_serve_a_later_file_of_clips():
    more = saved("more.json", json.dumps({"animations": {"b": leg([0, 0, "v.reach"])}}))
    (track,) = regalia.load(pack(), clips=more).model.clips[-1].tracks
    assert track.values[0, 2] == pytest.approx(np.sin(np.radians(10)))


def test_a_geometry_takes_the_texture_of_its_own_key():
    saved("rp/textures/young.png", png([[(1, 2, 3, 255)]]))
    geometries = {"default": "geometry.adult", "baby": "Geometry.Walker"}
    path = pack(geometry=geometries, textures={"default": "textures/entity/mobs/skin", "baby": "textures/young"})
    with pytest.warns(RegaliaWarning, match=r"other textures \(1\)"):
        assert regalia.read(path).nodes[-1].materials[0].color_texture.image.name == "young"


@pytest.mark.parametrize(
    ("name", "modes", "glows"),
    [
        ("entity", {"OPAQUE"}, False),
        ("entity_alphatest", {"MASK"}, False),
        ("entity_alphablend", {"MASK", "BLEND"}, False),
        ("entity_emissive", {"OPAQUE"}, True),
        ("entity_emissive_alpha", {"MASK"}, True),
    ],
)
def test_the_entitys_material_says_what_alpha_means(name, modes, glows):
    path = pack(materials={"default": name})
    geometry(path, cubes=[{"origin": [0, 0, 0], "size": [4, 4, 4], "uv": [0, 0]}])
    materials = regalia.read(path).nodes[-1].materials
    assert ({each.alpha_mode for each in materials}, bool(materials[0].emissive_texture)) == (modes, glows)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"materials": {"default": "slime_outer"}}, "the material 'slime_outer'"),
        ({"render_controllers": ["controller.render.mob"]}, "render controllers"),
        ({"animations": {"a": "controller.animation.mob"}}, "animation controllers"),
        ({"animations": {"a": "animation.vanilla.look"}}, "missing or unreadable: 'animation.vanilla.look'"),
        ({"textures": {"default": "../outside"}}, r"missing or unreadable: '\.\./outside'"),
        ({"scripts": {"scale": "2", "initialize": "v.sway = 1; v.reach = 1;"}}, "the entity's scale"),
        (
            {"scripts": {"initialize": ["v.sway = 0; v.reach = 1;"], "pre_animation": ["v.sway = v.sway + 1;"]}},
            "did not carry 'variable.sway' over",
        ),
    ],
)
def test_what_an_entity_loses_is_named(fields, message):
    saved("outside.png", png([[(1, 2, 3, 255)]]))
    with pytest.warns(RegaliaWarning, match=message):
        regalia.read(pack(**fields))


def test_a_pack_may_be_an_asset_root():
    pack()
    model = regalia.read(geometry("loose/other.json"), roots=["rp"])
    assert (model.nodes[-1].materials[0].color_texture.image.name, len(model.clips)) == ("skin", 1)


def test_a_broken_neighbour_costs_only_itself():
    path = pack()
    saved("rp/entity/broken.json", '{"geometry.walker')
    with pytest.warns(RegaliaWarning, match=r"broken\.json"):
        assert regalia.read(path).nodes[-1].materials[0].color_texture


@pytest.mark.parametrize(("reset", "cubes"), [(False, 2), (True, 1)])
def test_an_inherited_bone_keeps_its_cubes_unless_it_is_reset(reset, cubes):
    pack()
    wool = {"name": "Leg", "reset": reset, "cubes": [{"origin": [0, 0, 0], "size": [3, 3, 3], "uv": [0, 0]}]}
    saved("rp/textures/wool.png", png([[(1, 2, 3, 255)]]))
    gltf = written(saved("rp/models/wool.json", json.dumps({"geometry.wool:geometry.walker": {"bones": [wool]}})))
    assert (len(gltf.vertices()), gltf.world("Leg")[1, 3], "foot" in gltf.names) == (24 * cubes, 0.5, True)


def test_a_texture_size_that_has_to_be_guessed_is_named():
    path = Path(bedrock({}))
    path.write_text(path.read_text().replace('"texture_width": 16,', ""))
    with pytest.warns(RegaliaWarning, match="texture size that is not given"):
        regalia.read(path)


def test_a_mesh_keeps_its_normals_unless_they_are_wrong():
    corners = {"positions": [[0, 0, 0], [1, 0, 0], [0, 1, 0]], "uvs": [[0, 0]], "normals": [[0.6, 0, -0.8]]}
    path = bedrock({}, cubes=[], poly_mesh={**corners, "polys": [[[0, 0, 0], [1, 0, 0], [2, 0, 0]]]})
    assert_allclose(written(path).vertices(attribute="NORMAL"), [[-0.6, 0, -0.8]] * 3, atol=1e-6)
    Path(path).write_text(Path(path).read_text().replace("[0.6, 0, -0.8]", "[0, 1, 0]"))
    with pytest.warns(RegaliaWarning, match="normals point elsewhere"):
        assert_allclose(written(path).vertices(attribute="NORMAL"), [[0, 0, -1]] * 3, atol=1e-6)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"binding": "'head'"}, "binding of bones"),
        ({"texture_meshes": [{}]}, "made from a texture"),
        ({"parent": "gone"}, "parent is missing"),
        ({"locators": {"a": {"ignore_inherited_scale": True}}}, "ignore_inherited_scale"),
        ({"cubes": [{"uv": {"up": {"material_instance": "top"}}}]}, "material instances"),
    ],
)
def test_what_a_geometry_loses_is_named(fields, message):
    with warnings.catch_warnings(record=True, action="always") as heard:
        regalia.read(bedrock({}, **fields))
    assert [message in str(each.message) for each in heard] == [True]
