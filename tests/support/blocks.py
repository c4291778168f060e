"""Small Blockbench projects and Bedrock packs, and the angles of their bones in a written file."""

import base64
import io
import json

import numpy as np
import PIL.Image

import regalia

from reference import Gltf
from writers import saved

SIDES = ("north", "south", "east", "west", "up", "down")


def png(texels):
    """The bytes of an image, from rows of RGBA."""
    encoded = io.BytesIO()
    PIL.Image.fromarray(np.array(texels, np.uint8)).save(encoded, "PNG")
    return encoded.getvalue()


def texture(name, texels=(((255, 0, 0, 255),),), **more):
    source = "data:image/png;base64," + base64.b64encode(png(texels)).decode()
    return {"name": f"{name}.png", "uuid": f"id-{name}", "source": source, **more}


def cube(uuid="c", face=(), **more):
    faces = {side: {"uv": [0, 0, 16, 16], **dict(face)} for side in SIDES}
    return {"uuid": uuid, "from": [0, 0, 0], "to": [2, 8, 2], "faces": faces, **more}


def key(time, x=0, y=0, z=0, interpolation="linear", channel="rotation", **more):
    points = [{"x": x, "y": y, "z": z}]
    return {"channel": channel, "time": time, "interpolation": interpolation, "data_points": points, **more}


def looping(*keys, length=1, others=(), **of_animator):
    """The `animations` of a project: a clip "a" with keys for the body."""
    animators = {"g": {"name": "body", "type": "bone", "keyframes": keys, **of_animator}, **dict(others)}
    return [{"name": "a", "loop": "loop", "length": length, "animators": animators}]


def project(kind="free", **more):
    """A `.bbmodel` of version 5, with a body that holds a cube, and a head above it."""
    values = {
        "meta": {"format_version": "5.0", "model_format": kind},
        "elements": [cube()],
        "groups": [{"uuid": "g", "name": "body"}, {"uuid": "h", "name": "head", "origin": [0, 8, 0]}],
        "outliner": [{"uuid": "g", "children": ["c", {"uuid": "h", "children": []}]}],
    }
    return saved("a.bbmodel", json.dumps(values | more, indent=1))


def armature(**more):
    """A triangle on two bones, in a group off the origin. Its tip follows the upper, which turns 90° about Z."""
    vertices = {"a": [0, 0, 0], "b": [4, 0, 0], "c": [0, 16, 0]}
    face = {"vertices": list(vertices), "uv": {"a": [0, 0], "b": [1, 0], "c": [0, 1]}}
    lower = {"name": "lower", "origin": [0, 2, 0], "vertex_weights": {"mesh01:b": 3, "other1:c": 1}}
    upper = {"name": "upper", "origin": [0, 6, 0], "vertex_weights": {"c": 0.5, "mesh01:b": 1}}
    elements = [
        {"uuid": "arm", "type": "armature", "name": "armature"},
        {"uuid": "b1", "type": "armature_bone", **lower},
        {"uuid": "b2", "type": "armature_bone", **upper},
        {"uuid": "mesh01-ab", "type": "mesh", "shading": "smooth", "vertices": vertices, "faces": {"f": face}},
    ]
    bones = {"uuid": "b1", "children": [{"uuid": "b2", "children": []}]}
    turn = {"b2": {"name": "upper", "type": "armature_bone", "keyframes": [key(0), key(1, z=90)]}}
    values = {
        "elements": elements,
        "groups": [{"uuid": "g", "name": "body", "origin": [0, 0, 5]}],
        "outliner": [{"uuid": "g", "children": [{"uuid": "arm", "children": ["mesh01-ab", bones]}]}],
        "animations": looping(others=turn),
    }
    return project(**values | more)


def geometry(path="a.geo.json", **of_leg):
    """A leg, and a foot below it."""
    leg = {"name": "leg", "pivot": [0, 8, 0], "cubes": [{"origin": [0, 0, 0], "size": [2, 8, 2], "uv": [0, 0]}]}
    about = {"identifier": "geometry.walker", "texture_width": 16, "texture_height": 16}
    bones = [leg | of_leg, {"name": "foot", "parent": "leg", "pivot": [1, 2, 3]}]
    return saved(path, json.dumps({"minecraft:geometry": [{"description": about, "bones": bones}]}))


def bedrock(animation, others=(), **of_leg):
    """That geometry, with a texture and a looping clip "a" beside it."""
    saved("a.png", png([[(9, 9, 9, 255)]]))
    saved("a.animation.json", json.dumps({"animations": {"a": {"loop": True, **animation}, **dict(others)}}))
    return geometry(**of_leg)


def pack(**of_entity):
    """A resource pack in which no two files share a name, so only its entity ties them together."""
    description = {
        "geometry": {"default": "geometry.walker"},
        "textures": {"default": "textures/entity/mobs/skin"},
        "materials": {"default": "entity_alphatest"},
        "animations": {"sway": "animation.shared.sway"},
        "scripts": {
            "initialize": ["v.reach = 20;"],
            "pre_animation": ["v.unused = q.health;", "v.reach > 1 ? {", "v.sway = math.sin(q.life_time * 180);", "};"],
        },
    }
    sway = {"loop": True, "bones": {"leg": {"rotation": [0, 0, "v.sway * v.reach"]}}}
    saved("rp/entity/mob.json", json.dumps({"minecraft:client_entity": {"description": description | of_entity}}))
    saved("rp/textures/entity/mobs/skin.png", png([[(0, 255, 0, 255), (0, 0, 200, 51)]]))
    saved("rp/animations/shared.json", json.dumps({"animations": {"animation.shared.sway": sway, "unused": sway}}))
    return geometry("rp/models/entity/shape.geo.json")


def written(path, **options):
    regalia.write(regalia.read(path, **options), "written.glb")
    return Gltf("written.glb")


def angles(gltf, name, time, clip="a"):
    """A node's degrees about X, then Y, then Z, in the world."""
    matrix = gltf.world(name, clip, time)[:3, :3]
    x, z = np.arctan2(matrix[2, 1], matrix[2, 2]), np.arctan2(matrix[1, 0], matrix[0, 0])
    return np.degrees([x, -np.arcsin(matrix[2, 0].clip(-1, 1)), z])


def duration(gltf, clip="a"):
    return max(times[-1] for times, _, _ in gltf.tracks(clip).values())
