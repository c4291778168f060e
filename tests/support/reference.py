"""A plain float64 glTF player, written from the specification. It shares no code with Regalia."""

import base64
import json
import struct
from pathlib import Path
from urllib.parse import unquote

import numpy as np

TYPES = {5120: "b", 5121: "B", 5122: "h", 5123: "H", 5125: "I", 5126: "f"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def rotation_matrix(quaternion):
    x, y, z, w = np.asarray(quaternion, float) / np.linalg.norm(quaternion)
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * skew + 2 * skew @ skew


def degrees_between(a, b):
    """The angles between quaternions."""
    a, b = (np.asarray(q, float) / np.linalg.norm(q, axis=-1, keepdims=True) for q in (a, b))
    chord = np.minimum(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return np.degrees(4 * np.arcsin(chord / 2))


def slerp(a, b, t):
    b = -b if a @ b < 0 else b
    angle = np.arccos(min(a @ b / np.linalg.norm(a) / np.linalg.norm(b), 1))
    return a + (b - a) * t if angle < 1e-6 else (np.sin(angle * (1 - t)) * a + np.sin(angle * t) * b) / np.sin(angle)


class Gltf:
    def __init__(self, path):
        data, binary = Path(path).read_bytes(), None
        if data[:4] == b"glTF":
            size = struct.unpack_from("<I", data, 12)[0]
            data, binary = data[20 : 20 + size], data[28 + size :]
        self.json = json.loads(data)
        self.buffers = []
        for uri in (buffer.get("uri") for buffer in self.json.get("buffers", [])):
            if uri is None or uri.startswith("data:"):
                self.buffers.append(base64.b64decode(uri.split(",")[1]) if uri else binary)
            else:
                self.buffers.append((Path(path).parent / unquote(uri)).read_bytes())
        self.nodes = self.json.get("nodes", [])
        self.names = [node.get("name", "") for node in self.nodes]
        self.clips = [clip.get("name", "") for clip in self.json.get("animations", [])]
        self.parents = {child: i for i, node in enumerate(self.nodes) for child in node.get("children", [])}
        self._arrays = {}

    def _elements(self, owner, code, count, width):
        view = self.json["bufferViews"][owner["bufferView"]]
        layout = struct.Struct(f"<{width}{TYPES[code]}")
        start, stride = view.get("byteOffset", 0) + owner.get("byteOffset", 0), view.get("byteStride", layout.size)
        return np.array(
            [layout.unpack_from(self.buffers[view["buffer"]], start + i * stride) for i in range(count)], float
        )

    def accessor(self, index):
        if index not in self._arrays:
            entry = self.json["accessors"][index]
            code, count, width = entry["componentType"], entry["count"], WIDTHS[entry["type"]]
            values = self._elements(entry, code, count, width) if "bufferView" in entry else np.zeros((count, width))
            if sparse := entry.get("sparse"):
                rows = self._elements(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
                values[rows[:, 0].astype(int)] = self._elements(sparse["values"], code, sparse["count"], width)
            self._arrays[index] = (
                np.maximum(values / np.iinfo(TYPES[code]).max, -1) if entry.get("normalized") else values
            )
        return self._arrays[index]

    def tracks(self, clip):
        """By node index and path: times, values and interpolation."""
        animation = self.json["animations"][self.clips.index(clip) if isinstance(clip, str) else clip]
        tracks = {}
        for channel in animation["channels"]:
            sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
            times, how = self.accessor(sampler["input"])[:, 0], sampler.get("interpolation", "LINEAR")
            values = self.accessor(sampler["output"]).reshape(len(times) * (3 if how == "CUBICSPLINE" else 1), -1)
            tracks[target["node"], target["path"]] = times, values, how
        return tracks

    def named_tracks(self, clip):
        return {(self.names[node], path): track for (node, path), track in self.tracks(clip).items()}

    def pose(self, clip=None, time=0.0):
        """Each node's properties at a time."""
        nodes = [dict(node) for node in self.nodes]
        for (node, path), (times, values, how) in (self.tracks(clip) if clip is not None else {}).items():
            key = int(np.clip(np.searchsorted(times, time, "right") - 1, 0, len(times) - 1))
            after = min(key + 1, len(times) - 1)
            span = times[after] - times[key]
            t = np.clip((time - times[key]) / span, 0, 1) if span and how != "STEP" else 0.0
            if how == "CUBICSPLINE":
                value = (2 * t**3 - 3 * t**2 + 1) * values[3 * key + 1] + (t**3 - 2 * t**2 + t) * span * values[
                    3 * key + 2
                ]
                value += (3 * t**2 - 2 * t**3) * values[3 * after + 1] + (t**3 - t**2) * span * values[3 * after]
            elif path == "rotation":
                value = slerp(values[key], values[after], t)
            else:
                value = values[key] * (1 - t) + values[after] * t
            nodes[node][path] = value
        return nodes

    def worlds(self, clip=None, time=0.0):
        """(nodes, 4, 4)."""
        nodes, worlds = self.pose(clip, time), np.zeros((len(self.nodes), 4, 4))
        for index in self.in_order([i for i in range(len(nodes)) if i not in self.parents]):
            node, local = nodes[index], np.eye(4)
            local[:3, :3] = rotation_matrix(node.get("rotation", [0, 0, 0, 1])) * node.get("scale", 1)
            local[:3, 3] = node.get("translation", 0)
            local = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else local
            worlds[index] = worlds[self.parents[index]] @ local if index in self.parents else local
        return worlds

    def world(self, name, clip=None, time=0.0):
        return self.worlds(clip, time)[self.names.index(name)]

    def in_order(self, roots):
        order, pending = [], list(reversed(roots))
        while pending:
            order.append(pending.pop())
            pending += reversed(self.nodes[order[-1]].get("children", []))
        return order

    def meshes(self):
        """The scene's mesh nodes, depth first."""
        scene = self.json["scenes"][self.json.get("scene", 0)]
        return [index for index in self.in_order(scene["nodes"]) if "mesh" in self.nodes[index]]

    def attribute(self, name, attribute):
        """As stored, of one mesh node."""
        primitives = self.json["meshes"][self.nodes[self.names.index(name)]["mesh"]]["primitives"]
        return np.concatenate([self.accessor(each["attributes"][attribute]) for each in primitives])

    def vertices(self, clip=None, time=0.0, name=None, attribute="POSITION"):
        """Positions or normals in the world, of one mesh node or of all."""
        nodes, worlds, parts = self.pose(clip, time), self.worlds(clip, time), [np.zeros((0, 3))]
        for index in self.meshes():
            node, mesh = nodes[index], self.json["meshes"][nodes[index]["mesh"]]
            for primitive in mesh["primitives"] if name in (None, self.names[index]) else []:
                attributes = primitive["attributes"]
                values = self.accessor(attributes[attribute]).copy()
                for target, weight in zip(
                    primitive.get("targets", []), node.get("weights", mesh.get("weights", [])), strict=False
                ):
                    values += weight * self.accessor(target[attribute]) if attribute in target else 0
                matrices, joints, weights = worlds[[index]], np.zeros((len(values), 1), int), np.ones((len(values), 1))
                if "skin" in node:
                    skin = self.json["skins"][node["skin"]]
                    matrices = worlds[skin["joints"]]
                    if "inverseBindMatrices" in skin:
                        matrices = matrices @ self.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(
                            0, 2, 1
                        )
                    sets = [key[6:] for key in attributes if key.startswith("JOINTS")]
                    joints = np.hstack([self.accessor(attributes["JOINTS" + key]) for key in sets]).astype(int)
                    weights = np.hstack([self.accessor(attributes["WEIGHTS" + key]) for key in sets])
                    weights = weights / weights.sum(1, keepdims=True)
                if attribute == "NORMAL":
                    turned = np.einsum("vk,vkji,vj->vi", weights, np.linalg.inv(matrices[:, :3, :3])[joints], values)
                    parts.append(turned / np.linalg.norm(turned, axis=1, keepdims=True))
                else:
                    parts.append(
                        np.einsum(
                            "vk,vkij,vj->vi", weights, matrices[joints][:, :, :3], np.c_[values, np.ones(len(values))]
                        )
                    )
        return np.concatenate(parts)
