"""Reading and writing glTF, on files that are put together by hand."""

import base64
import io
import json
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import regalia
from regalia import RegaliaError, RegaliaWarning

import judges
from reference import Gltf
from rigs import Raw, started

RANDOM = np.random.default_rng(0)


def converted(raw, path="out.glb"):
    regalia.write(regalia.read(raw.save()), path)
    return Gltf(path)


def image_bytes(kind="PNG", color="red"):
    PIL.Image.new("RGB", (4, 4), color).save(data := io.BytesIO(), kind)
    return data.getvalue()


def textured(uri, **material):
    raw = Raw()
    raw.add("images", uri=uri)
    raw.add("samplers", wrapS=33071, magFilter=9728)
    raw.add("textures", source=0, sampler=0)
    raw.add("materials", **({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}} | material))
    raw.add("nodes", mesh=raw.mesh(attributes={"TEXCOORD_0": raw.accessor(np.zeros((3, 2)))}, material=0))
    return raw


def everything():
    """Two skins with 12 weights, morphs, a plain node between joints, mirrors, and all three interpolations."""
    raw = Raw()
    raw.add("nodes", name="top", scale=[1.5, -1, 0.7], children=[1])
    raw.add(
        "nodes", name="between", matrix=[0, 2, 0, 0, 2, 0, 0, 0, 0, 0, 2, 0, 1, 2, 3, 1], children=list(range(2, 14))
    )
    for number in range(12):
        raw.add("nodes", name=f"joint{number}", translation=RANDOM.normal(size=3).tolist())
    weights = RANDOM.dirichlet(np.ones(12), 21)
    normals = RANDOM.normal(size=(21, 3))
    attributes = {"NORMAL": raw.accessor(normals / np.linalg.norm(normals, axis=1, keepdims=True))}
    for n in range(3):
        attributes[f"JOINTS_{n}"] = raw.accessor(np.tile(np.arange(4) + 4 * n, (21, 1)), "u1")
        attributes[f"WEIGHTS_{n}"] = raw.accessor(weights[:, 4 * n : 4 * n + 4])
    targets = [
        {name: raw.accessor(RANDOM.normal(size=(21, 3)) / 4) for name in names}
        for names in (["POSITION", "NORMAL"], ["POSITION"])
    ]
    mesh = raw.mesh(RANDOM.normal(size=(21, 3)), attributes, targets=targets)
    raw.json["meshes"][0] |= {"weights": [0.25, 0.5], "extras": {"targetNames": ["smile", "frown"]}}
    binds = np.tile(np.eye(4), (12, 1, 1))
    binds[:, 3, :3] = RANDOM.normal(size=(12, 3))
    raw.add(
        "nodes",
        name="first",
        mesh=mesh,
        skin=raw.add("skins", joints=list(range(2, 14)), inverseBindMatrices=raw.accessor(binds)),
    )
    raw.add(
        "nodes",
        name="second",
        mesh=mesh,
        skin=raw.add("skins", joints=[0, *range(13, 2, -1)]),
        weights=[1, 0],
        translation=[9, 9, 9],
    )
    turns = RANDOM.normal(size=(9, 4))
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    for node, how in enumerate(("STEP", "LINEAR", "CUBICSPLINE"), 2):
        count = 9 if how == "CUBICSPLINE" else 3
        raw.animate(node, "rotation", [0.25, 0.5, 1], turns[:count], how)
        raw.animate(node, "translation", [0, 0.75, 1], RANDOM.normal(size=(count, 3)), how)
        raw.animate(node, "scale", [0, 0.125, 0.5], RANDOM.uniform(0.8, 1.2, (count, 3)), how)
    raw.animate(14, "weights", [0, 1], RANDOM.random(12), "CUBICSPLINE")
    return raw


@pytest.mark.parametrize("path", ["out.glb", "out.gltf"])
def test_poses_survive_a_round_trip_and_the_runtime_agrees(path):
    result, source = converted(everything(), path), Gltf("raw.gltf")
    rig = regalia.load("raw.gltf")
    for time in (0, 0.1, 0.25, 0.4, 0.75, 0.9, 1, 2):
        np.testing.assert_allclose(result.vertices("Move", time), source.vertices("Move", time), atol=1e-5)
        hero = started(rig, "Move", loop=False, time=time)
        positions, normals = hero.vertices(normals=True)
        np.testing.assert_allclose(positions, source.vertices("Move", time), atol=2e-5)
        np.testing.assert_allclose(normals, source.vertices("Move", time, attribute="NORMAL"), atol=2e-5)
    assert result.json["meshes"][0]["extras"] == {"targetNames": ["smile", "frown"]}
    assert len(result.json["meshes"]) == 1


def test_strided_quantised_and_sparse_accessors():
    raw = Raw()
    vertices = [[32767, 0, 0x8000, 9, 0, 65535], [0, 32767, 0, 9, 65535, 0], [0, 0, 0, 9, 0, 0]]
    view = raw.view(np.array(vertices, "u2").tobytes(), byteStride=12)
    sparse = {
        "count": 1,
        "indices": {"bufferView": raw.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": raw.view(np.array([0, 0, 32767], "i2").tobytes())},
    }
    common = {"count": 3, "normalized": True}
    position = raw.add("accessors", bufferView=view, componentType=5122, type="VEC3", sparse=sparse, **common)
    uv = raw.add("accessors", bufferView=view, byteOffset=8, componentType=5123, type="VEC2", **common)
    target = raw.add("accessors", componentType=5122, type="VEC3", sparse=sparse, **common)
    raw.add(
        "nodes",
        mesh=raw.add(
            "meshes",
            primitives=[{"attributes": {"POSITION": position, "TEXCOORD_0": uv}, "targets": [{"POSITION": target}]}],
            weights=[2],
        ),
    )
    raw.json["extensionsRequired"] = raw.json["extensionsUsed"] = ["KHR_mesh_quantization"]
    result = converted(raw)
    assert result.vertices().tolist() == [[1, 0, -1], [0, 1, 0], [0, 0, 3]]
    assert result.accessor(result.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"]).tolist() == [
        [0, 1],
        [1, 0],
        [0, 0],
    ]
    assert "extensionsUsed" not in result.json


@pytest.mark.parametrize(
    ("mode", "written", "indices"),
    [
        (0, 0, [0, 1, 2, 3, 4]),
        (1, 1, [0, 1, 2, 3]),
        (2, 1, [0, 1, 1, 2, 2, 3, 3, 4, 4, 0]),
        (3, 1, [0, 1, 1, 2, 2, 3, 3, 4]),
        (4, 4, [0, 1, 2]),
        (5, 4, [0, 1, 2, 1, 3, 2, 2, 3, 4]),
        (6, 4, [1, 2, 0, 2, 3, 0, 3, 4, 0]),
    ],
)
def test_every_primitive_mode(mode, written, indices):
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh(RANDOM.random((5, 3)), mode=mode))
    result = converted(raw)
    primitive = result.json["meshes"][0]["primitives"][0]
    assert (primitive.get("mode", 4), result.accessor(primitive["indices"])[:, 0].tolist()) == (written, indices)


@pytest.mark.parametrize("count", [65535, 65536, 65538])
def test_there_is_no_16_bit_ceiling(count):
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh(RANDOM.random((count, 3)), indices=raw.accessor([0, 1, count - 1], "u4")))
    result = converted(raw)
    assert result.accessor(result.json["meshes"][0]["primitives"][0]["indices"]).max() == count - 1


def test_materials_lights_cameras_variants_and_extras_are_carried_through():
    moved = {"index": 0, "extensions": {"KHR_texture_transform": {"offset": [0.5, 0]}}}
    material = {
        "name": "varnish",
        "pbrMetallicRoughness": {
            "baseColorFactor": [0.5, 0.25, 1, 0.5],
            "metallicFactor": 0,
            "baseColorTexture": moved,
        },
        "normalTexture": {"index": 0, "scale": 0.5},
        "emissiveFactor": [1, 0, 0],
        **{"alphaMode": "MASK", "alphaCutoff": 0, "doubleSided": True, "extras": {"id": 7}},
        "extensions": {
            "KHR_materials_clearcoat": {"clearcoatFactor": 1, "clearcoatTexture": {"index": 0}},
            "ACME_glitter": {},
        },
    }
    raw = textured("data:image/png;base64," + base64.b64encode(image_bytes()).decode(), **material)
    light, camera = (
        {"type": "spot", "intensity": 3, "spot": {}},
        {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}},
    )
    raw.add(
        "nodes",
        extensions={"KHR_lights_punctual": {"light": 0}},
        camera=raw.add("cameras", **camera),
        extras={"a": [1, None]},
    )
    raw.json["meshes"][0]["primitives"][0]["extensions"] = {
        "KHR_materials_variants": {"mappings": [{"material": raw.add("materials", name="gilt"), "variants": [1]}]}
    }
    raw.json["extensions"] = {
        "KHR_lights_punctual": {"lights": [light]},
        "KHR_materials_variants": {"variants": [{"name": "x"}, {"name": "royal"}]},
    }
    raw.json |= {"extras": {"made": "by hand"}, "asset": {"version": "2.0", "copyright": "© Ünï"}}
    result = converted(raw).json
    primitive = result["meshes"][0]["primitives"][0]
    assert result["materials"][primitive["material"]] == material
    assert result["materials"][primitive["extensions"]["KHR_materials_variants"]["mappings"][0]["material"]] == {
        "name": "gilt"
    }
    assert result["extensions"] == {
        "KHR_lights_punctual": {"lights": [light]},
        "KHR_materials_variants": {"variants": [{"name": "x"}, {"name": "royal"}]},
    }
    assert (result["cameras"], result["samplers"], len(result["images"])) == ([camera], raw.json["samplers"], 1)
    assert (result["nodes"][1]["extras"], result["extras"], result["asset"]["copyright"]) == (
        {"a": [1, None]},
        {"made": "by hand"},
        "© Ünï",
    )
    assert "extensionsRequired" not in result


def test_instanced_meshes_become_nodes():
    raw = Raw()
    raw.add(
        "nodes",
        mesh=raw.mesh(),
        extensions={"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": raw.accessor([[0, 0, 1], [0, 0, 5]])}}},
    )
    assert converted(raw).vertices()[:, 2].tolist() == [1, 1, 1, 5, 5, 5]


@pytest.mark.parametrize(
    ("uri", "file"),
    [("Maps\\CAFÉ%20skin.PNG", "maps/café skin.png"), ("C:\\art\\skin.tga", "skin.tga"), ("100%25.jpg", "100%25.jpg")],
)
def test_textures_are_found_however_their_paths_are_spelt(uri, file):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_bytes(image_bytes(PIL.Image.registered_extensions()[Path(file).suffix]))
    assert converted(textured(uri)).json["images"][0]["mimeType"] == (
        "image/jpeg" if file.endswith("jpg") else "image/png"
    )


@pytest.mark.parametrize("uri", ["gone.png", "secret.txt", "cut.png", "."])
def test_a_texture_that_is_no_image_is_left_out_with_a_warning(uri):
    Path("secret.txt").write_text("secret")
    Path("cut.png").write_bytes(image_bytes()[:-20])
    with pytest.warns(RegaliaWarning, match="left out 1 texture"):
        result = converted(textured(uri, pbrMetallicRoughness={"metallicRoughnessTexture": {"index": 0}}))
    assert "images" not in result.json
    assert result.json["materials"] == [{"pbrMetallicRoughness": {"metallicFactor": 0}}]


def test_a_buffer_must_lie_under_a_root():
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh())
    Path("data.bin").write_bytes(raw.binary)
    Path("models").mkdir()
    raw.json["buffers"] = [{"uri": "../data.bin", "byteLength": len(raw.binary)}]
    with pytest.raises(RegaliaError, match=r"outside the asset roots.*--root"):
        regalia.read(raw.save("models/raw.gltf"))
    assert regalia.read("models/raw.gltf", roots=["."]).nodes[0].geometry


def test_faults_with_one_sensible_repair_get_it_and_are_counted():
    raw = Raw()
    attributes = {
        "NORMAL": raw.accessor([[0, 0, 2], [0, 0, 0], [np.nan, 0, 1]]),
        "JOINTS_0": raw.accessor([[1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 9, 0]], "u1"),
        "WEIGHTS_0": raw.accessor([[0.25, 0.25, 0.5, 0], [np.nan, 0, 0, 0], [1, 3, 0, 0]]),
    }
    raw.add("nodes", mesh=raw.mesh(attributes=attributes), skin=raw.add("skins", joints=[1, 2]))
    raw.add("nodes", rotation=[0, 0, 0, 2])
    raw.add("nodes", translation=[0, 0, 4])
    raw.animate(1, "translation", [1, 0, 1], [[5, 5, 5], [0, 0, 0], [0, 0, 0]])
    raw.json["scenes"] = [{"nodes": [0]}]
    with pytest.warns(RegaliaWarning, match="repaired") as caught:
        result = converted(raw)
    assert result.vertices("Move", 1)[:, 2].tolist() == [2, 4, 3]
    for cause in (
        "zero length (1)",
        "not finite (1)",
        "joint twice (1)",
        "no weight",
        "out of order",
        "outside the scene (2)",
    ):
        assert cause in str(caught[0].message)


def test_what_is_left_out_is_counted_in_one_warning():
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh())
    raw.add("nodes")
    raw.json |= {"scenes": [{"nodes": [0]}, {"nodes": [1]}], "extensionsUsed": ["ACME_physics"]}
    with pytest.warns(
        RegaliaWarning, match=r"nodes outside the scene \(1\); other scenes \(1\); extension ACME_physics"
    ) as caught:
        converted(raw)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (("accessors", 0, "count"), 10**9, "limit of 50 million triangles"),
        (("accessors", 0, "count"), 4, r"accessors\[0\]: its 4 elements end at byte 48 of a view of 36"),
        (("accessors", 0, "type"), "VEC2", "`type` is 'VEC2', but must be one of VEC3"),
        (("bufferViews", 0, "byteOffset"), 900, "ends at byte 936"),
        (("nodes", 0, "mesh"), 3, r"nodes\[0\]: `mesh` is 3, but must be an index below 1"),
        (("nodes", 0, "children"), [0], "its own ancestor"),
        (("nodes", 0, "scale"), [1, 2], "a list of 3 numbers"),
        (("extensionsRequired",), ["ACME_secret"], "needs the extension 'ACME_secret'"),
        (("asset", "version"), "1.0", "this is glTF 1.0"),
        (("buffers",), [{"uri": "gone.bin", "byteLength": 4}], "no file 'gone.bin'"),
        (("buffers",), [{"uri": "https://example.invalid/a.bin", "byteLength": 4}], "nothing is fetched"),
    ],
)
def test_other_faults_are_refused_by_cause(keys, value, message):
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh())
    holder = raw.json
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    with pytest.raises(RegaliaError, match=rf"raw\.gltf: .*{message}"):
        regalia.read(raw.save())


def test_indices_past_the_end_never_reach_a_kernel():
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh(indices=raw.accessor([0, 1, 3], "u1")))
    with pytest.raises(RegaliaError, match="uses vertex 3 of 3"):
        regalia.read(raw.save())
    raw = Raw()
    weighted = {"JOINTS_0": raw.accessor(np.ones((3, 4)), "u1"), "WEIGHTS_0": raw.accessor(np.eye(4)[:3])}
    raw.add("nodes", mesh=raw.mesh(attributes=weighted), skin=raw.add("skins", joints=[0]))
    with pytest.raises(RegaliaError, match="uses joint 1 of a skin of 1"):
        regalia.read(raw.save())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_text_in_other_encodings_and_content_before_extension(encoding):
    raw = Raw()
    raw.add("nodes", name="tête", mesh=raw.mesh())
    Path("model.dat").write_bytes(
        json.dumps(json.loads(Path(raw.save()).read_text()), ensure_ascii=False).encode(encoding)
    )
    assert regalia.read("model.dat").nodes[0].name == "tête"


def test_meshopt_streams_and_a_missing_extra(monkeypatch):
    raw = Raw()
    raw.add("nodes", mesh=raw.mesh())
    packed = {
        "buffer": 0,
        "byteOffset": len(raw.binary),
        "byteLength": 4,
        "byteStride": 12,
        "count": 3,
        "mode": "ATTRIBUTES",
    }
    raw.json["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": packed}
    raw.view(b"junk")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "meshopt", None)
        with pytest.raises(RegaliaError, match=r'pip install "\.\[meshopt\]"'):
            regalia.read(raw.save())
    meshopt = judges.extra("meshopt")
    with pytest.raises(RegaliaError, match="meshopt data is damaged"):
        regalia.read(raw.save())
    data = bytes(meshopt.encode_vertex_buffer(np.array([[1, 2, 3], [4, 5, 6], [7, 8, 10]], "f4")))
    packed |= {"byteOffset": len(raw.binary), "byteLength": len(data)}
    raw.view(data)
    assert converted(raw).vertices().tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 10]]


def test_draco_streams():
    draco = judges.extra("DracoPy")
    raw = Raw()
    view = raw.view(draco.encode(np.array(Raw.TRIANGLE, float), np.array([[0, 1, 2]]), preserve_order=True))
    raw.add(
        "nodes",
        mesh=raw.mesh(
            np.zeros((3, 3)),
            extensions={"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}},
        ),
    )
    np.testing.assert_allclose(converted(raw).vertices(), Raw.TRIANGLE, atol=1e-3)


def places(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from places(item, (*path, key))


WHOLE = everything()
WRONG = st.sampled_from(
    [None, -1, 0, 1, 2, 13, 10**12, 1e300, 0.5, "x", True, [], [0], {}, [{}], 5121, "VEC4", "STEP", "weights"]
)


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.sampled_from(list(places(WHOLE.json))[1:]), WRONG), min_size=1, max_size=2))
def test_a_damaged_file_gives_a_valid_result_or_a_clear_error(changes):
    raw = Raw()
    raw.json, raw.binary = json.loads(json.dumps(WHOLE.json)), WHOLE.binary
    whole = json.loads(Path(raw.save()).read_text())
    for path, value in sorted(changes, key=lambda change: -len(change[0])):
        holder = whole
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = value
    Path("raw.gltf").write_text(json.dumps(whole))
    try:
        rig = regalia.load("raw.gltf")
    except RegaliaError as error:
        assert str(error).startswith("raw.gltf")  # noqa: PT017
    else:
        regalia.write(rig.model, "out.glb")
        assert started(rig, next(iter(rig.clips), None), time=0.3).vertices().shape[1] == 3
