"""A small humanoid with a braid and a face, as plain glTF or as a VRM of either version."""

import dataclasses
import io
import json
import struct
from pathlib import Path

import numpy as np
import PIL.Image

import regalia
from regalia.formats.gltf.writer import encode_gltf
from regalia.model import Image, Material, Node, Texture

import humans

BRAID = ["braid0", "braid1", "braid2", "braid3"]
OPEN = {
    "name": "Ada",
    "authors": ["Maker, A.", "B"],
    "licenseUrl": "https://vrm.dev/licenses/1.0/",
    "avatarPermission": "everyone",
    "commercialUsage": "corporation",
    "modification": "allowModificationRedistribution",
    "creditNotation": "unnecessary",
    "allowRedistribution": True,
    "allowExcessivelyViolentUsage": True,
    "allowExcessivelySexualUsage": True,
    "allowPoliticalOrReligiousUsage": True,
    "allowAntisocialOrHateUsage": True,
}


def braided(model, unit=1):
    """With a chain of three bones that hangs behind the head, and slants away from the back."""
    head = next(index for index, node in enumerate(model.nodes) if node.name.lower().endswith("head"))
    facing = np.linalg.inv(model.rest_world[head, :3, :3])
    left = model.rest_world[head + 1, :3, 3] - model.rest_world[head + 4 + 3, :3, 3]
    back = np.cross((0, 1, 0), left / np.linalg.norm(left))
    nodes = list(model.nodes)
    for number, name in enumerate(BRAID):
        offset = facing @ ((0.03 * back - (0, 0.15, 0) if number else 0.15 * back) / unit)
        nodes.append(Node(name, len(nodes) - 1 if number else head, tuple(offset.tolist()), is_joint=True))
    return dataclasses.replace(model, nodes=tuple(nodes))


def _with_face(model):
    png = io.BytesIO()
    PIL.Image.new("RGB", (2, 2), "red").save(png, "PNG")
    body = next(node for node in model.nodes if node.geometry)
    (segment,) = body.geometry.segments
    targets = tuple({"POSITION": np.full_like(segment.positions, size)} for size in (0.01, 0.02))
    level = dataclasses.replace(body.geometry.levels[0], segments=(dataclasses.replace(segment, targets=targets),))
    geometry = dataclasses.replace(body.geometry, levels=(level,), weights=(0, 0), extras={"targetNames": ["a", "b"]})
    skin = Material("Skin", color_texture=Texture(Image(png.getvalue(), "image/png")))
    faced = dataclasses.replace(body, geometry=geometry, materials=(skin,))
    return dataclasses.replace(model, nodes=tuple(faced if node is body else node for node in model.nodes))


def _saved(path, change, **shape):
    document = json.loads(encode_gltf(_with_face(braided(humans.human(**shape)))))
    numbers = {node["name"]: index for index, node in enumerate(document["nodes"])}
    roles = {name: name for name in ("hips", "head", *humans.limb_names("vrm"))} | {
        "spine": "spine1",
        "chest": "spine2",
    }
    document["extensionsUsed"] = change(document, numbers, {role: numbers[name] for role, name in roles.items()})
    Path(path).write_text(json.dumps(document))
    return path


def new(path="ada.vrm", meta=OPEN, *, centre=False):
    """VRM 1.0, with one of everything."""

    def change(document, numbers, roles):
        smile = {
            "isBinary": True,
            "overrideBlink": "block",
            "morphTargetBinds": [{"node": numbers["body"], "index": 1, "weight": 0.5}],
            "materialColorBinds": [{"material": 0, "type": "color", "targetValue": [1, 0, 0, 1]}],
            "textureTransformBinds": [{"material": 0, "scale": [2, 2], "offset": [0.5, 0]}],
        }
        hollow = {"specVersion": "1.0", "shape": {"sphere": {"offset": [0, 0, 0], "radius": 0.5, "inside": True}}}
        joint = {"hitRadius": 0.02, "gravityPower": 0.3, "gravityDir": [0.6, -0.8, 0], "dragForce": 0.3}
        spring = {"name": "braid", "colliderGroups": [0]} | ({"center": numbers["hips"]} if centre else {})
        spring["joints"] = [joint | {"node": numbers[name], "stiffness": 1 / (n + 1)} for n, name in enumerate(BRAID)]
        capsule = {"capsule": {"offset": [0, 0, 0], "tail": [0, -0.3, 0], "radius": 0.15}}
        document["extensions"] = {
            "VRMC_vrm": {
                "specVersion": "1.0",
                "meta": meta | {"thumbnailImage": 0},
                "humanoid": {"humanBones": {role: {"node": node} for role, node in roles.items()}},
                "expressions": {"preset": {"happy": smile}, "custom": {'odd "one"': {"isBinary": False}}},
                "lookAt": {"type": "expression", "offsetFromHeadBone": [0, 0.1, 0.05]},
                "firstPerson": {"meshAnnotations": [{"node": numbers["body"], "type": "thirdPersonOnly"}]},
            },
            "VRMC_springBone": {
                "specVersion": "1.0",
                "colliders": [
                    {"node": numbers["spine2"], "shape": capsule},
                    {"node": numbers["head"], "extensions": {"VRMC_springBone_extended_collider": hollow}},
                ],
                "colliderGroups": [{"colliders": [0, 1]}],
                "springs": [spring],
            },
        }
        roll = {"roll": {"source": numbers["rightHand"], "rollAxis": "X", "weight": 0.5}}
        document["nodes"][numbers["leftLowerArm"]]["extensions"] = {
            "VRMC_node_constraint": {"specVersion": "1.0", "constraint": roll}
        }
        toon = {"specVersion": "1.0", "shadeColorFactor": [0.5, 0.4, 0.3], "shadeMultiplyTexture": {"index": 0}}
        document["materials"][0]["extensions"] = {"VRMC_materials_mtoon": toon}
        return [*document["extensions"], "VRMC_node_constraint", "VRMC_materials_mtoon"]

    return _saved(path, change)


def old(path="old.vrm", shading=None, **meta):
    """VRM 0.x, which faces -Z."""

    def change(document, numbers, roles):
        values = [
            {"materialName": "Skin", "propertyName": "_Color", "targetValue": [0, 1, 0, 1]},
            {"materialName": "Skin", "propertyName": "_MainTex_ST", "targetValue": [2, 3, 0.1, 0.2]},
        ]
        joy = {"name": "Joy", "presetName": "joy", "binds": [{"mesh": 0, "index": 1, "weight": 40}]}
        look = {"name": "L", "presetName": "lookleft", "binds": [{"mesh": 0, "index": 0, "weight": 100}]}
        view = {"lookAtTypeName": "BlendShape", "firstPersonBoneOffset": {"x": 0.01, "y": 0.1, "z": 0.07}}
        document["extensions"] = {
            "VRM": {
                "meta": {"title": "Old", "author": "C", **meta},
                "humanoid": {"humanBones": [{"bone": role, "node": node} for role, node in roles.items()]},
                "blendShapeMaster": {"blendShapeGroups": [joy | {"materialValues": values}, look]},
                "firstPerson": view | {"lookAtHorizontalOuter": {"xRange": 50, "yRange": 2}},
                "materialProperties": [shading or {"shader": "VRM_USE_GLTFSHADER"}],
            }
        }
        return ["VRM"]

    return _saved(path, change, facing=180)


def document(path):
    """The JSON of a binary file."""
    data = Path(path).read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def written(source, path="out.vrm"):
    regalia.write(regalia.load(source), path)
    return document(path)
