"""For each parser, a small valid file that uses as much of its format as it can.

Each function writes into the working folder, and returns the file to damage and the file to open.
"""

import base64
import dataclasses
import json
import shutil
import zlib
from pathlib import Path
from xml.etree import ElementTree

import blocks
import numpy as np
import PIL.Image
import textures

import regalia
from regalia import geometry
from regalia.model import Clip

import fbx_scenes
import rigs
import writers
from writers import saved

BVH = """HIERARCHY
ROOT Hips
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Arm {
    OFFSET 1 0 0
    CHANNELS 3 Yrotation Xrotation Zrotation
    End Site
    {
      OFFSET 0 2 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.5
0 0 0 0 0 0 0 0 0
5 6 7 90 90 0 0 0 90
"""


def _frozen():
    shutil.copytree(Path(__file__).parents[1] / "version_1", Path(), dirs_exist_ok=True)


def _alone(path):
    return path, path


def definition():
    _frozen()
    return _alone("definition.toml")


def cuboids():
    _frozen()
    return _alone("body.toml")


def _raw():
    """A skinned, morphed, textured mesh on three joints, with a sparse accessor and all three interpolations."""
    PIL.Image.new("RGB", (2, 2), "red").save("paint.png")
    raw = rigs.Raw()
    raw.add("images", uri="paint.png")
    raw.add("textures", source=0, sampler=raw.add("samplers", magFilter=9728, wrapS=33071))
    moved = {"index": 0, "texCoord": 0, "extensions": {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1}}}
    surface = {"baseColorTexture": moved, "baseColorFactor": [1, 1, 1, 0.5], "metallicFactor": 0}
    sheen = {"KHR_materials_sheen": {"sheenRoughnessFactor": 0.5, "sheenColorTexture": {"index": 0}}}
    raw.add(
        "materials", name="paint", pbrMetallicRoughness=surface, alphaMode="MASK", alphaCutoff=0.3, extensions=sheen
    )
    attributes = {
        "NORMAL": raw.accessor([[0, 0, 1]] * 3),
        "TANGENT": raw.accessor([[1, 0, 0, 1]] * 3),
        "TEXCOORD_0": raw.accessor([[0, 0], [65535, 0], [0, 65535]], "u2", normalized=True),
        "COLOR_0": raw.accessor([[255, 0, 0, 255]] * 3, "u1", normalized=True),
        "JOINTS_0": raw.accessor([[0, 1, 2, 0]] * 3, "u1"),
        "WEIGHTS_0": raw.accessor([[0.5, 0.25, 0.25, 0]] * 3),
    }
    rows = {"bufferView": raw.view(bytes([1])), "componentType": 5121}
    sparse = {"count": 1, "indices": rows, "values": {"bufferView": raw.view(writers.packed([0, 1, 0]))}}
    target = raw.add("accessors", componentType=5126, type="VEC3", count=3, sparse=sparse)
    mesh = raw.mesh(
        attributes=attributes, indices=raw.accessor([0, 1, 2], "u2"), mode=5, material=0, targets=[{"POSITION": target}]
    )
    raw.add(
        "nodes", name="head", translation=[0, 1.5, 0], children=[1], extensions={"KHR_lights_punctual": {"light": 0}}
    )
    raw.add("nodes", name="hair", matrix=np.eye(4).ravel().tolist(), children=[2], extras={"a": 1})
    raw.add("nodes", name="tip", translation=[0, -0.2, 0], rotation=[0, 0, 0, 1], scale=[1, 1, 1], camera=0)
    skin = raw.add("skins", joints=[0, 1, 2], inverseBindMatrices=raw.accessor(np.tile(np.eye(4).ravel(), (3, 1))))
    raw.add("nodes", name="mesh", mesh=mesh, skin=skin, weights=[0.5])
    raw.add("nodes", name="proxy:grip", mesh=raw.mesh([(0, 0, 0), (0, 2, 0), (0, 0, 1)]))
    raw.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1})
    raw.animate(0, "rotation", [0, 0.5], [[0, 0, 0, 1], [0, 0.6, 0, 0.8]])
    raw.animate(0, "translation", [0, 0.5], np.arange(18).reshape(6, 3) / 20, "CUBICSPLINE")
    raw.animate(3, "weights", [0, 0.5], [0, 1], "STEP")
    raw.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "spot", "spot": {}, "intensity": 2}]}}
    return raw


def gltf():
    return _alone(_raw().save("a.gltf"))


def gltf_extensions():
    """Pointers, a hidden node, instances with morphs, variants, and the values of materials."""
    raw = _raw()
    places = {"TRANSLATION": raw.accessor(np.eye(3)), "_ID": raw.accessor([0, 1, 2])}
    hidden = {"EXT_mesh_gpu_instancing": {"attributes": places}, "KHR_node_visibility": {"visible": False}}
    volume = {"thicknessFactor": 2, "attenuationDistance": 1, "attenuationColor": [1, 0, 0]}
    glass = {"KHR_materials_volume": volume, "KHR_materials_ior": {"ior": 1.4}, "MSFT_lod": {"ids": [0]}}
    old = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}, "specularFactor": [1, 1, 1]}}
    mappings = [
        {"material": raw.add("materials", extensions=each), "variants": [n]} for n, each in enumerate((glass, old))
    ]
    mesh = raw.mesh(
        targets=[{"POSITION": places["TRANSLATION"]}] * 2,
        extras={"targetNames": ["a", "b"]},
        extensions={"KHR_materials_variants": {"mappings": mappings}},
    )
    node = raw.add("nodes", mesh=mesh, extensions=hidden)
    raw.json["extensions"]["KHR_materials_variants"] = {"variants": [{"name": "a"}, {"name": "b"}]}
    for path, values, how in (
        ("weights/0", [0, 1], "STEP"),
        ("weights/1", [0.5] * 6, "CUBICSPLINE"),
        ("scale", np.ones((2, 3)), "LINEAR"),
    ):
        raw.animate(node, "pointer", [0, len(values) / 10], values, how)
        pointer = {"KHR_animation_pointer": {"pointer": f"/nodes/{node}/{path}"}}
        raw.json["animations"][0]["channels"][-1]["target"] = {"path": "pointer", "extensions": pointer}
    return _alone(raw.save("a.gltf"))


def glb():
    model = regalia.read(_raw().save("a.gltf"))
    regalia.write(geometry.with_lods(dataclasses.replace(model, copyright="me"), [0.99]), "a.glb")
    return _alone("a.glb")


def vrm1():
    raw, shapes = (
        _raw(),
        [{"sphere": {"offset": [0, 0, 0.2], "radius": 0.1}}, {"capsule": {"tail": [0, 1, 1], "radius": 0.01}}],
    )
    joints = [
        {"node": n, "hitRadius": 0.01, "stiffness": 1, "gravityPower": 1, "gravityDir": [0, -1, 0], "dragForce": 0.4}
        for n in (1, 2)
    ]
    raw.json["extensions"] |= {
        "VRMC_vrm": {
            "meta": {"name": "a", "authors": ["b"], "modification": "allowModification"},
            "humanoid": {"humanBones": {"head": {"node": 0}}},
        },
        "VRMC_springBone": {
            "colliders": [{"node": 0, "shape": shape} for shape in shapes],
            "colliderGroups": [{"colliders": [0, 1]}],
            "springs": [{"name": "lock", "joints": joints, "colliderGroups": [0]}],
        },
    }
    return _alone(raw.save("a.vrm"))


def vrm0():
    raw, down = _raw(), {"x": 0, "y": -1, "z": 0}
    group = {"stiffiness": 1, "gravityPower": 1, "gravityDir": down, "dragForce": 0.4, "hitRadius": 0.01, "center": -1}
    raw.json["extensions"]["VRM"] = {
        "meta": {"title": "a", "author": "b", "licenseName": "CC0"},
        "humanoid": {"humanBones": [{"bone": "head", "node": 0}]},
        "secondaryAnimation": {
            "boneGroups": [group | {"bones": [1], "colliderGroups": [0]}],
            "colliderGroups": [{"node": 0, "colliders": [{"offset": down, "radius": 0.1}]}],
        },
    }
    return _alone(raw.save("a.vrm"))


def fbx():
    model = regalia.read(_raw().save("a.gltf"))
    # Enough keys for their arrays to be compressed.
    times = np.linspace(0, 2, 61, dtype=np.float32)
    track = dataclasses.replace(model.clips[0].tracks[1], node=1, interpolation="LINEAR")
    long = dataclasses.replace(track, times=times, values=np.sin(times[:, None] * np.float32([1, 2, 3])))
    regalia.write(dataclasses.replace(model, clips=(*model.clips, Clip("Long", (long,)))), "a.fbx")
    return _alone("a.fbx")


def fbx_text():
    PIL.Image.new("RGBA", (2, 2), "red").save("paint.png")
    scene, element = fbx_scenes.Scene("Maya", UpAxis=2, FrontAxis=1, FrontAxisSign=-1), fbx_scenes.element
    hips = scene.node("hips", kind="LimbNode", move=(0, 0, 100), PreRotation=(0, 90, 0), RotationOrder=4)
    tail = scene.node("tail", hips, "LimbNode", (9, 0, 0), InheritType=2, RotationPivot=(1, 2, 3))
    body = scene.node("body", kind="Mesh", GeometricScaling=(1, 2, 3))
    points = [(0, 0, 0), (9, 0, 0), (9, 9, 0), (5, 2, 0), (0, 9, 0), (0, 0, 9)]
    mesh = scene.mesh(
        body,
        points,
        [(0, 1, 2, 3, 4), (0, 5, 1)],
        **element("Normal", "ByPolygon", Normals=[0, 0, 1, 0, 1, 0]),
        **element("UV", "ByVertice", name="map", UV=[0, 0, 1, 0.5], UVIndex=[0, 1, 0, 1, 0, 1]),
        **element("Color", "AllSame", Colors=[1, 0.5, 0, 1]),
        **element("Material", "ByPolygon", Materials=[0, 1]),
    )
    scene.skin(mesh, {hips: [1, 1, 0.5, 0, 0, 0], tail: [0, 0, 0.5, 1, 1, 0]}, dict.fromkeys((hips, tail), np.eye(4)))
    smile = scene.channel(mesh, "smile", {50: points, 100: points[::-1]})
    shared = scene.mesh(scene.node("a", tail, "Mesh"), **element("Smoothing", "ByPolygon", Smoothing=[1]))
    scene.connect(shared, scene.node("b", kind="Mesh", GeometricRotation=(0, 0, 45)))
    paint = scene.add("Material", "paint", "", body, properties={"DiffuseColor": (1, 0, 0), "Opacity": 0.5})
    scene.texture(paint, "DiffuseColor", "C:\\art\\paint.png", Scaling=(2, 2, 1), UVSet="map")
    scene.texture(paint, "TransparentColor", "clear.png", base64.b64encode(Path("paint.png").read_bytes()).decode())
    take, layer = scene.take(stop=0.5)
    again = {"Post-Extrapolation": {"Type": b"R", "Repetition": -1}}
    scene.animate(layer, hips, "Lcl Rotation", [0, 0.1, 0.2], [[0, 9], [45, 0], [0, 0]], [0x3000408, 0x208, 2], **again)
    scene.animate(layer, hips, "Lcl Scaling", [0, 0.5], [1, 2], 0x6108)
    scene.animate(layer, smile, "DeformPercent", [0, 0.5], [0, 120])
    scene.animate(layer, body, "Lcl Translation", [0, 0.5], [0, 5])
    scene.animate(scene.layer(take, Weight=50, BlendMode=2), hips, "Lcl Rotation", [0], [30])
    return _alone(scene.save())


def bvh():
    return _alone(saved("a.bvh", BVH))


def _cry(name):
    top = writers.cry_game()
    return name if "/" in name else f"game/Objects/Hero/{name}", top


def cdf():
    more = (
        '<Attachment Type="CA_FACE" AName="f" Position="0,0,2" SA_SpringType="4" SA_Radius="0.1" SA_ScaleZP="2"/>\n'
        '<Attachment Type="CA_BONE" AName="p" BoneName="lock" P_Projection="5" P_ProjectionType="2" '
        'P_CapsuleY="0.1"/>\n'
        '<Attachment Type="CA_PROW" AName="r" rowJointName="a_x00_y01" ROW_ClampMode="0" ROW_Turbulence="1,1"/>\n'
    )
    return _alone(saved(writers.cry_game(), writers.CDF.replace(" </AttachmentList>", f"{more} </AttachmentList>")))


def cryxml():
    return _alone(saved(writers.cry_game(), writers.binary_xml(ElementTree.fromstring(writers.CDF))))


def chunks():
    return _cry("hair.skin")


def cgf():
    return _alone(_cry("pole.cgf")[0])


def caf():
    return _cry("game/Animations/deep/walk.i_caf")


def mtl():
    path, top = _cry("paint.mtl")
    PIL.Image.new("RGB", (2, 2)).save("game/Objects/a.png")
    image = '<Textures><Texture Map="Diffuse" File="objects/a.png"/></Textures>'
    textured = f'<Material Diffuse="1,0,0" Opacity="0.5" AlphaTest="0.1">{image}</Material>'
    return saved(
        path,
        f'<Material MtlFlags="256">\n<SubMaterials>\n{textured}\n<Material '
        'Shader="NoDraw"/>\n</SubMaterials>\n</Material>',
    ), top


def chrparams():
    return _cry("base.chrparams")


def p3d():
    writers.holder("mod/pod.p3d")
    points = [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1), (3, 2, 5), (3, 0, 5), (3, 0, 6)]
    chosen = {"wing": {0: 1, 1: 128}, "proxy:pod.001": dict.fromkeys((4, 5, 6), 1)}
    seen = writers.lod(points, [(0, 1, 2, 3), (4, 5, 6)], chosen, texture="#(argb,8,8,3)color(1,0,0,1)", sharp=(0, 1))
    others = [writers.lod(points, [(0, 1, 2)], {"eye": {3: 1}}, resolution) for resolution in (2, 1e13, 1e15)]
    skeleton = (
        'class CfgSkeletons { class S { skeletonInherit = ""; skeletonBones[] = {"Wing", "", "tip", "Wing"}; }; };\n'
    )
    saved(
        "mod/model.cfg", skeleton + 'class CfgModels { class A { skeletonName = "s"; };\n class Jet: A {}; // note\n };'
    )
    return _alone(writers.p3d("mod/jet.p3d", seen, *others))


def _painted(texture):
    lod = writers.lod([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], texture="a.paa")
    return saved("a.paa", texture), writers.p3d("a.p3d", lod)


def paa_lzo():
    packed = textures.lzo_repeating(bytes(range(0, 256, 16)), 64)
    return _painted(textures.paa(textures.DXT5, 32, 32, packed, lzo=True, swizzle=(5, 4, 2, 3)))


def paa_lzss():
    return _painted(textures.true_color(np.arange(256).reshape(8, 8, 4) % 23))


def model_cfg():
    return "mod/model.cfg", p3d()[1]


def upk():
    return _alone(writers.package("a.upk", {"Rock": 1, "Tree": 3}, 536))


def packed_upk():
    return _alone(writers.package("a.upk", {"Rock": 1}, 868, (1, zlib.compress)))


def t3d():
    writers.package("Props.upk", {"Rock": 1})
    placed = "Location=(X=10)\nRotation=(Yaw=16384)\nPrePivot=(Z=1)\nMainScale=(Scale=(Y=-2),SheerRate=0)"
    rock = "Begin Actor Class=StaticMeshActor Name=R\nStaticMesh=StaticMesh'Props.Rock'\n"
    rock += "DrawScale=2\nDrawScale3D=(X=1)\nEnd Actor\n"
    room = writers.brush((0, 0, 0), (100, 100, 50), "Subtract")
    return _alone(writers.t3d("a.t3d", room, writers.brush((4, 0, 0), (6, 10, 5), more=placed), rock))


def bbmodel():
    faces = {"north": {"uv": [0, 0, 4, 6], "texture": 0, "rotation": 90}, "up": {"uv": [0, 0, 1, 1], "texture": None}}
    corners = {"a": [0, 0, 0], "b": [1, 0, 0], "c": [1, 1, 0], "d": [0, 1, 0]}
    quad = {"vertices": list(corners), "uv": {name: point[:2] for name, point in corners.items()}, "texture": 0}
    elements = [
        {
            "uuid": "c",
            "from": [0, 0, 0],
            "to": [4, 6, 2],
            "origin": [1, 1, 1],
            "rotation": [0, 22.5, 0],
            "inflate": 0.5,
            "faces": faces,
        },
        {"uuid": "b", "from": [0, 0, 0], "to": [4, 6, 2], "box_uv": True, "uv_offset": [1, 2], "mirror_uv": True},
        {"uuid": "m", "type": "mesh", "origin": [0, 0, 0], "vertices": corners, "faces": {"f": quad}},
        {"uuid": "l", "type": "locator", "name": "hand", "position": [16, 16, 0]},
    ]
    handles = {"bezier_right_time": [0.1] * 3, "bezier_right_value": [0, 4, 0], "bezier_left_time": [-0.1] * 3}
    keys = [
        {
            "channel": channel,
            "time": time / 4,
            "interpolation": how,
            "data_points": [{"x": 1, "y": y, "z": "1"}],
            **handles,
        }
        for channel in ("rotation", "scale")
        for time, (how, y) in enumerate(
            [("bezier", 2), ("catmullrom", "math.sin(q.anim_time * 90) ? 1 : 2"), ("step", 3)]
        )
    ]
    PIL.Image.new("RGB", (16, 16)).save("a.png")
    project = {
        "meta": {"format_version": "4.10", "box_uv": False},
        "resolution": {"width": 16, "height": 16},
        "textures": [{"name": "a.png", "relative_path": "a.png", "uv_width": 16, "uv_height": 16}],
        "elements": elements,
        "outliner": [
            {
                "uuid": "g",
                "name": "arm",
                "origin": [0, 16, 0],
                "children": ["c", "m", "l", {"uuid": "t", "name": "tip", "children": ["b"]}],
            }
        ],
        "animations": [{"name": "wave", "length": 0.5, "loop": "loop", "animators": {"g": {"keyframes": keys}}}],
    }
    return _alone(saved("a.bbmodel", json.dumps(project, indent=1)))


def bedrock():
    cubes = [
        {"origin": [1, 0, 0], "size": [2, 4, 6], "uv": {"north": {"uv": [0, 0], "uv_size": [2, 4]}}},
        {
            "origin": [0, 0, 0],
            "size": [1, 1, 0],
            "uv": [0, 0],
            "mirror": True,
            "inflate": 1,
            "pivot": [0, 0, 0],
            "rotation": [5, 0, 0],
        },
    ]
    leg = {
        "name": "leg",
        "parent": "body",
        "pivot": [1, 0, 0],
        "rotation": [0, 20, 0],
        "cubes": cubes,
        "locators": {"toe": [3, 0, 0]},
    }
    about = {"identifier": "geometry.pig", "texture_width": 16, "texture_height": 16}
    moves = {
        "rotation": {"0": [0, 0, 0], "0.5": {"pre": [0, 70, 0], "post": 0, "lerp_mode": "catmullrom"}},
        "scale": "v.a = 2; return v.a;",
    }
    saved(
        "pack/animations/pig.animation.json",
        json.dumps({"animations": {"turn": {"loop": True, "animation_length": 1, "bones": {"leg": moves}}}}),
    )
    model = {
        "format_version": "1.12.0",
        "minecraft:geometry": [{"description": about, "bones": [{"name": "body"}, leg]}],
    }
    return _alone(saved("pack/models/entity/pig.geo.json", json.dumps(model)))


def bedrock_clips():
    return "pack/animations/pig.animation.json", bedrock()[1]


def bbmodel_rig():
    """What Blockbench 5 and its plugins add."""
    script = {"channel": "timeline", "time": 0.25, "data_points": [{"script": "v.b = v.a * 2;"}]}
    keys = [blocks.key(0, "v.a", "v.b"), blocks.key(0.5, 170, easing="easeOutBounce", easingArgs=[0.5])]
    others = {
        "effects": {"type": "effect", "keyframes": [script]},
        "b2": {"rotation_global": True, "keyframes": [blocks.key(0, "this + 5", interpolation="catmullrom")]},
    }
    (animation,) = blocks.looping(*keys, length=0.5, others=others, quaternion_interpolation=True)
    animation |= {"anim_time_update": "q.anim_time + q.delta_time * 2", "blend_weight": "0.5", "loop_delay": "0.1"}
    glass = blocks.texture("glass", [[(9, 9, 9, 99)], [(9, 9, 9, 255)]], render_mode="default", wrap_mode="repeat")
    values = json.loads(Path(blocks.armature()).read_text())
    values["elements"] += [
        blocks.cube(face={"texture": "id-glass"}, rescale=True, rotation=[0, 45, 0], stretch=[1, 2, 1]),
        {"type": "billboard", "position": [0, 1, 0], "size": [2, 2], "faces": {"front": {"texture": 1}}},
    ]
    values |= {
        "textures": [glass, blocks.texture("lamp", render_mode="emissive", uv_width=8, uv_height=8)],
        "variable_placeholders": "v.a = v.c + time\nv.c = slider('c')",
        "variable_placeholder_buttons": [{"id": "c", "value": 3}],
        "animations": [animation],
    }
    return _alone(blocks.project(**values))


def bedrock_entity():
    return "rp/entity/mob.json", blocks.pack()


def bedrock_molang():
    """Clocks, loops, lists of turns and GeckoLib's keys."""
    loop = "t.a = 0; loop(3, {t.a = t.a + this; t.a > 4 ? break;}); return t.a * math.sin(q.anim_time * 90);"
    walk = {
        "anim_time_update": "q.modified_distance_moved",
        "bones": {"leg": {"rotation": [{"y": loop}, {"x": 10}]}, "foot": {"position": {"vector": [0, "-this", 0]}}},
    }
    keys = {"0": {"vector": [0, 0, 0]}, "0.5": {"post": {"vector": [9, "v.a", 0]}, "easing": "step", "easingArgs": [3]}}
    foot = {"relative_to": {"rotation": "entity"}, "rotation": keys}
    nod = {"blend_weight": "q.is('a') ?? 1", "start_delay": 0, "timeline": {"0.1": "v.a = 2;"}, "bones": {"foot": foot}}
    return "a.animation.json", blocks.bedrock(walk, {"nod": nod})


ALL = {
    sample.__name__: sample
    for sample in (
        *(definition, cuboids, gltf, glb, vrm1, vrm0, fbx, fbx_text, bvh, cdf, cryxml, chunks, cgf, caf, mtl),
        *(chrparams, p3d, model_cfg, upk, packed_upk, t3d, bbmodel, bedrock, bedrock_clips),
        *(gltf_extensions, paa_lzo, paa_lzss),
        *(bbmodel_rig, bedrock_entity, bedrock_molang),
    )
}
