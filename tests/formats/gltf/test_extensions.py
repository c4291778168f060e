"""Each field of an extension is honoured, carried to the output, or counted in a warning."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regalia
from regalia import RegaliaError, RegaliaWarning

import judges
from reference import Gltf
from rigs import Raw, started

HIDDEN = {"KHR_node_visibility": {"visible": False}}
QUARTER = [[0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]]


def converted(raw):
    regalia.write(regalia.read(raw.save()), "out.glb")
    return Gltf("out.glb")


def requiring(*names):
    raw = Raw()
    raw.json["extensionsUsed"] = raw.json["extensionsRequired"] = list(names)
    return raw


def point(raw, pointer, times, values, interpolation="LINEAR"):
    raw.animate(0, "pointer", times, values, interpolation)
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
    raw.json["animations"][-1]["channels"][-1]["target"] = target


def morphed(raw, count=1, **primitive):
    """A triangle whose morph n moves it along axis n."""
    return raw.mesh(targets=[{"POSITION": raw.accessor([axis] * 3)} for axis in np.eye(3)[:count]], **primitive)


def with_material(**material):
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh(material=raw.add("materials", **material)))
    return raw


def shown_meshes(path):
    """The names of the mesh nodes that a viewer draws."""
    file = Gltf(path).json
    names, pending = [], list(file["scenes"][0]["nodes"])
    while pending:
        node = file["nodes"][pending.pop()]
        if node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible", True):
            names += [node["name"]] if "mesh" in node else []
            pending += node.get("children", [])
    return sorted(names)


def with_spares(is_skinned=False):
    """A body, and a helmet far from it below a hidden group."""
    raw = requiring("KHR_node_visibility")
    weighted = {"JOINTS_0": raw.accessor(np.zeros((3, 4)), "u1"), "WEIGHTS_0": raw.accessor([[1, 0, 0, 0]] * 3)}
    more = {"skin": raw.add("skins", joints=[0])} if is_skinned else {}
    raw.add("nodes", name="hips", children=[1, 2])
    raw.add("nodes", name="body", mesh=raw.mesh(attributes=weighted if more else None), **more)
    raw.add("nodes", name="spares", children=[3], extensions=HIDDEN)
    raw.add("nodes", name="helmet", mesh=raw.mesh(np.add(Raw.TRIANGLE, 2), weighted if more else None), **more)
    return raw


@pytest.mark.parametrize("is_skinned", [False, True])
def test_a_hidden_node_stays_hidden_when_baked_optimized_or_given_levels(is_skinned):
    character = regalia.load(with_spares(is_skinned).save())
    levelled = regalia.geometry.with_lods(character.model, [0.99])
    for model in (regalia.bake(character), regalia.optimize(character.model).model, levelled):
        regalia.write(model, "out.glb")
        assert shown_meshes("out.glb") == ["body"]
        assert any(node.name == "helmet" and node.geometry for node in regalia.read("out.glb").nodes)


@pytest.mark.parametrize("kind", ['type = "skin"', 'type = "joint"\njoint = "hips"'])
def test_a_parts_hidden_mesh_stays_hidden_when_it_is_worn(kind):
    with_spares(True).save("part.gltf")
    base = with_spares(True)
    del base.json["nodes"][3]["mesh"], base.json["nodes"][3]["skin"], base.json["meshes"][1]
    Path("rig.toml").write_text(f'base = "{base.save()}"\n[[attachment]]\nname = "a"\nmodel = "part.gltf"\n{kind}')
    regalia.write(regalia.load("rig.toml").model, "out.glb")
    assert (len(Gltf("out.glb").meshes()), shown_meshes("out.glb")) == (3, ["body", "body"])


def test_a_hidden_mesh_is_not_drawn_and_fbx_says_that_it_shows_it():
    model = regalia.read(with_spares().save())
    without = dataclasses.replace(model, nodes=model.nodes[:3])
    assert_array_equal(regalia.render(model, size=48), regalia.render(without, size=48))
    with pytest.warns(RegaliaWarning, match=r"hiding of meshes, which are shown \(1\)"):
        regalia.write(model, "out.fbx")


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("rotation", QUARTER),
        ("translation", [[0, 0, 0], [1, 2, 3]]),
        ("scale", [[1, 1, 1], [2, 3, 4]]),
        ("weights", [0, 1]),
    ],
)
def test_a_pointer_to_a_node_plays_as_a_plain_channel(path, values):
    plain, pointed = Raw(), requiring("KHR_animation_pointer")
    for raw in (plain, pointed):
        raw.add("nodes", name="a", mesh=morphed(raw))
    plain.animate(0, path, [0, 1], values)
    point(pointed, f"/nodes/0/{path}", [0, 1], values)
    assert_allclose(converted(pointed).vertices("Move", 0.7), Gltf(plain.save()).vertices("Move", 0.7), atol=1e-6)


@pytest.mark.parametrize("first", ["STEP", "LINEAR", "CUBICSPLINE"])
@pytest.mark.parametrize("second", ["STEP", "LINEAR", "CUBICSPLINE"])
def test_pointers_to_single_weights_each_keep_their_own_curve(first, second):
    raw, alone, dice = Raw(), [], np.random.default_rng(1)
    raw.add("nodes", mesh=morphed(raw, 3), weights=[0, 0.25, 0])
    for morph, how, times in ((0, first, [0, 0.4, 1]), (2, second, [0.25, 0.4, 0.5, 0.8])):
        values = dice.normal(size=len(times) * (3 if how == "CUBICSPLINE" else 1))
        point(raw, f"/nodes/0/weights/{morph}", times, values, how)
        single = Raw()
        single.add("nodes", mesh=morphed(single))
        single.animate(0, "weights", times, values, how)
        alone.append(Gltf(single.save("single.gltf")))
    result = converted(raw)
    for time in np.arange(0.013, 1.2, 0.03):
        x, z = (each.vertices("Move", time)[0, 0] for each in alone)
        assert_allclose(result.vertices("Move", time)[0], [x, 0.25, z], atol=1e-5)


def test_other_pointers_are_counted_by_what_they_key():
    raw = with_material()
    point(raw, "/nodes/0/rotation", [0, 1], QUARTER)
    for pointer in (
        "/materials/0/alphaCutoff",
        "/nodes/0/extensions/KHR_node_visibility/visible",
        "/cameras/0/perspective/yfov",
        "/extensions/KHR_lights_punctual/lights/0/intensity",
    ):
        point(raw, pointer, [0, 1], [0, 1])
    with pytest.warns(
        RegaliaWarning, match=r"of materials \(1\).*of visibility \(1\).*of cameras \(1\).*of lights \(1\)"
    ):
        assert len(converted(raw).json["animations"][0]["channels"]) == 1


def two_clips():
    raw = with_material()
    raw.animate(0, "scale", [0, 1], [[1, 1, 1], [2, 2, 2]])
    raw.animate(0, "rotation", [0, 1], QUARTER)
    raw.animate(0, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]], name="Other")
    return raw


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        (("samplers", 0, "interpolation"), "BEZIER", "`interpolation` is 'BEZIER'"),
        (("samplers", 0, "interpolation"), "CUBICSPLINE", "2 values do not suit 2 scale keys"),
        (("samplers", 0, "output"), 99, "`output` is 99"),
        (("samplers", 0, "input"), 0, "`type` is 'VEC3'"),
        (("samplers", 0), None, r"samplers\[0\]: it is None"),
        (("channels", 0, "sampler"), 7, "`sampler` is 7"),
        (("channels", 0, "target", "node"), 7, "`node` is 7"),
        (("channels", 0), 3, r"channels\[0\]: it is 3"),
        (
            ("channels", 0, "target"),
            {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/0/weights/2"}}},
            "points at '/nodes/0/weights/2', which is not there",
        ),
    ],
)
def test_a_track_that_cannot_be_read_costs_only_itself(keys, value, cause):
    raw = two_clips()
    holder = raw.json["animations"][0]
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    with pytest.warns(RegaliaWarning, match=rf"raw\.gltf: left out 1 track that cannot be read.*{cause}"):
        clips = regalia.read(raw.save()).clips
    assert [[track.path for track in clip.tracks] for clip in clips] == [["rotation"], ["translation"]]


@pytest.mark.parametrize("broken", ["walk", {"channels": 3}])
def test_an_animation_that_cannot_be_read_costs_only_itself(broken):
    raw = two_clips()
    raw.json["animations"][0] = broken
    with pytest.warns(RegaliaWarning, match=r"left out 1 animation that cannot be read, starting with animations\[0\]"):
        assert [clip.name for clip in regalia.read(raw.save()).clips] == ["Other"]


def test_a_key_that_is_not_finite_costs_only_itself():
    raw = with_material()
    raw.animate(0, "translation", [0, 1, np.nan, 2], [[0, 0, 0], [np.inf, 0, 0], [9, 9, 9], [4, 0, 0]])
    with pytest.warns(RegaliaWarning, match=r"left out: keys that are not finite \(2\)\.$"):
        assert converted(raw).vertices("Move", 1)[0].tolist() == [2, 0, 0]


def test_a_file_of_clips_none_of_which_can_be_read_is_refused():
    raw = Raw()
    raw.animate(raw.add("nodes"), "rotation", [0, 1], QUARTER)
    raw.json["buffers"] = [{"uri": "gone.bin", "byteLength": 40}]
    with pytest.raises(RegaliaError, match=r"no file 'gone\.bin'"):
        regalia.read(raw.save())


def instanced(raw, attributes, **node):
    raw.add(
        "nodes", name="a", mesh=morphed(raw), extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}}, **node
    )


def test_instances_follow_their_nodes_morphs():
    raw = Raw()
    instanced(raw, {"TRANSLATION": raw.accessor([[0, 0, 1], [0, 0, 5]])})
    raw.animate(0, "weights", [0, 1], [0, 1])
    assert converted(raw).vertices("Move", 0.5)[::3].tolist() == [[0.5, 0, 1], [0.5, 0, 5]]
    assert_allclose(started(regalia.load("raw.gltf"), "Move", time=0.5).vertices()[::3], [[0.5, 0, 1], [0.5, 0, 5]])


def test_what_instances_lose_is_counted():
    raw = Raw()
    instanced(raw, {"_COLOR_0": raw.accessor([[0, 0, 1], [1, 0, 0]])}, skin=raw.add("skins", joints=[0]))
    with pytest.warns(RegaliaWarning, match=r"skins of instanced meshes \(1\); attribute _COLOR_0 of instances \(1\)"):
        assert len(converted(raw).meshes()) == 2


def varied(names):
    raw = Raw()
    mappings = [{"material": raw.add("materials", name=name), "variants": [n]} for name, n in (("blue", 2), ("red", 1))]
    raw.add("nodes", name="cloak", mesh=raw.mesh(extensions={"KHR_materials_variants": {"mappings": mappings}}))
    raw.json["extensions"] = {"KHR_materials_variants": {"variants": [{"name": name} for name in names]}}
    return raw


def variants_in(file):
    """Each variant's name, with those of the materials that it gives."""
    primitives = [each for mesh in file["meshes"] for each in mesh["primitives"] if "extensions" in each]
    mappings = [
        each for primitive in primitives for each in primitive["extensions"]["KHR_materials_variants"]["mappings"]
    ]
    return [
        (variant["name"], *(file["materials"][each["material"]]["name"] for each in mappings if n in each["variants"]))
        for n, variant in enumerate(file["extensions"]["KHR_materials_variants"]["variants"])
    ]


def test_variants_keep_their_order_in_a_base_and_in_a_part():
    expected = [("Default",), ("Red", "red"), ("Blue", "blue")]
    assert variants_in(converted(varied(["Default", "Red", "Blue"])).json) == expected
    base = with_material()
    base.json["nodes"][0]["name"] = "top"
    part = '[[attachment]]\nname = "a"\ntype = "joint"\njoint = "top"\nmodel = "raw.gltf"'
    Path("rig.toml").write_text(f'base = "{base.save("base.gltf")}"\n{part}')
    regalia.write(regalia.optimize(regalia.bake(regalia.load("rig.toml"))).model, "out.glb")
    assert variants_in(Gltf("out.glb").json) == expected


def test_variants_of_one_name_stay_apart():
    with pytest.warns(RegaliaWarning, match=r"variants of materials that shared a name \(1\)"):
        assert variants_in(converted(varied(["A_2", "A", "A"])).json) == [("A_2",), ("A", "red"), ("A_3", "blue")]


@pytest.mark.parametrize(
    ("name", "values", "counted"),
    [
        ("MSFT_lod", {"ids": [2, 1]}, r"coarser levels of materials \(2\)"),
        ("ACME_shaders", {"shader": 0}, r"extension ACME_shaders \(1\)"),
        ("ACME_materials_decals", {"decals": [{"colorTexture": {"index": 0}}]}, r"ACME_materials_decals \(1\)"),
        ("KHR_texture_transform", {"rotation": 1}, r"extension KHR_texture_transform \(1\)"),
        ("ACME_dirt", {"map": {"index": 0}}, r"extension ACME_dirt \(1\)"),
    ],
)
def test_a_material_carries_no_dangling_index_and_no_misplaced_extension(name, values, counted):
    raw = with_material(name="high", extensions={name: values})
    raw.json |= {"extensionsUsed": [name], "extensions": {"ACME_shaders": {"shaders": [{}]}}}
    with pytest.warns(RegaliaWarning, match=counted):
        result = converted(raw).json
    assert (result["materials"], result.get("extensionsUsed")) == ([{"name": "high"}], None)


SURFACES = {
    "anisotropy": {"anisotropyStrength": 0.5, "anisotropyRotation": -7},
    "clearcoat": {"clearcoatFactor": 0.5, "clearcoatRoughnessFactor": 0.25},
    "diffuse_transmission": {"diffuseTransmissionFactor": 0.5, "diffuseTransmissionColorFactor": [1, 0.5, 0]},
    "dispersion": {"dispersion": 2.5},
    "emissive_strength": {"emissiveStrength": 40},
    "ior": {"ior": 0},
    "iridescence": {"iridescenceFactor": 1, "iridescenceIor": 1.8, "iridescenceThicknessMaximum": 900},
    "sheen": {"sheenColorFactor": [1, 0.5, 0], "sheenRoughnessFactor": 0.5},
    "specular": {"specularFactor": 0.5, "specularColorFactor": [9, 1, 0]},
    "transmission": {"transmissionFactor": 0.5},
    "volume": {"thicknessFactor": 30, "attenuationDistance": 4, "attenuationColor": [1, 0.5, 0]},
}


def test_the_values_of_khronos_materials_are_carried_as_they_are():
    extensions = {f"KHR_materials_{name}": values for name, values in SURFACES.items()}
    assert converted(with_material(extensions=extensions)).json["materials"] == [{"extensions": extensions}]


@pytest.mark.parametrize(
    ("name", "key", "given", "kept"),
    [("ior", "ior", 0.5, 1), ("emissive_strength", "emissiveStrength", -1, 0), ("sheen", "sheenRoughnessFactor", 2, 1)],
)
def test_a_value_outside_its_range_is_repaired_and_counted(name, key, given, kept):
    with pytest.warns(RegaliaWarning, match=f"repaired: values of {key} outside their range"):
        result = converted(with_material(extensions={f"KHR_materials_{name}": {key: given}})).json
    assert result["materials"][0]["extensions"][f"KHR_materials_{name}"] == {key: kept}


def test_specular_and_glossiness_get_a_fallback():
    old = {
        "KHR_materials_pbrSpecularGlossiness": {
            "diffuseFactor": [1, 0, 0, 1],
            "specularFactor": [0.5] * 3,
            "glossinessFactor": 0.75,
        }
    }
    fallback = {"baseColorFactor": [1, 0, 0, 1], "metallicFactor": 0, "roughnessFactor": 0.25}
    assert converted(with_material(extensions=old)).json["materials"] == [
        {"pbrMetallicRoughness": fallback, "extensions": old}
    ]


def test_optimizing_keeps_the_tangents_of_anisotropy_and_the_scale_of_a_volume():
    raw = Raw()
    brushed, thick = (
        raw.add("materials", extensions={f"KHR_materials_{n}": SURFACES[n]}) for n in ("anisotropy", "volume")
    )
    flat = {"NORMAL": raw.accessor([[0, 0, 1]] * 3), "TEXCOORD_0": raw.accessor(np.eye(3)[:, :2])}
    for more in ({}, {"TANGENT": raw.accessor([[0, 1, 0, 1]] * 3)}):
        raw.add("nodes", mesh=raw.mesh(attributes=flat | more, material=brushed))
        raw.add("nodes", name="glass", mesh=raw.mesh(material=thick), scale=[2 + len(more)] * 3)
    nodes = [node for node in regalia.optimize(regalia.read(raw.save())).model.nodes if node.geometry]
    assert any("TANGENT" in node.geometry.segments[0].attributes for node in nodes)
    assert [node.scale[0] for node in nodes if node.name == "glass"] == [2, 3]


@pytest.mark.parametrize(
    "name", ["KHR_xmp_json_ld", "KHR_interactivity", "KHR_node_selectability", "EXT_lights_image_based"]
)
def test_a_required_extension_that_changes_no_mesh_is_only_counted(name):
    raw = requiring(name)
    raw.add("nodes", mesh=raw.mesh())
    with pytest.warns(RegaliaWarning, match=f"left out: extension {name}"):
        assert len(converted(raw).meshes()) == 1


def test_the_names_of_morphs_are_taken_from_primitives():
    raw = Raw()
    raw.add("nodes", name="face", mesh=morphed(raw, 2, extras={"targetNames": ["Smile"], "id": 1}))
    primitives = raw.json["meshes"][0]["primitives"]
    primitives.append(primitives[0] | {"extras": {"targetNames": [None, "Frown", "Spare"]}})
    [mesh] = converted(raw).json["meshes"]
    assert mesh["extras"] == {"targetNames": ["Smile", "Frown"]}
    assert [primitive.get("extras") for primitive in mesh["primitives"]] == [{"id": 1}, None]
    raw.json["meshes"][0]["extras"] = {"targetNames": ["Grin", "Pout"]}
    assert regalia.read(raw.save()).nodes[0].geometry.target_names == ["Grin", "Pout"]


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_a_real_avatars_morphs_have_their_names():
    data = (path := judges.corpus("vrm/Godette_vrm_v4.vrm")).read_bytes()
    meshes = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])["meshes"]
    written = [name for mesh in meshes for name in mesh["primitives"][0].get("extras", {}).get("targetNames", [])]
    found = [name for node in regalia.read(path).nodes if node.geometry for name in node.geometry.target_names]
    assert (len(found), sorted(found)) == (15, sorted(written))
