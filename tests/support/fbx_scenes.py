"""Text FBX files put together by hand. This shares no code with Regalia's writer."""

from pathlib import Path

import numpy as np

TICKS = 46_186_158_000
CONSTANT, LINEAR, CUBIC = 0x2, 0x4, 0x8
TRIANGLE = ((0, 0, 0), (100, 0, 0), (0, 100, 0))


def record(name, value):
    """A dictionary is a record's children, a list is an array, a tuple is several values, and bytes a bare word."""
    if isinstance(value, dict):
        return f"{name}{'' if ':' in name else ':'} {{\n{''.join(record(*item) for item in value.items())}}}\n"
    if isinstance(value, list | np.ndarray):
        numbers = np.ravel(value).tolist()
        return f"{name}: *{len(numbers)} {{\na: {','.join(map(repr, numbers))}\n}}\n"
    return f"{name}: {_values(value)}\n"


def _values(value):
    if isinstance(value, bytes):
        return value.decode()
    each = value if isinstance(value, tuple) else [value]
    return ", ".join(f'"{one}"' if isinstance(one, str) else repr(np.asarray(one).item()) for one in each)


def _properties(values):
    lines = (record("P", (name, "", "", "A", *np.ravel(value).tolist())) for name, value in values.items())
    return f"Properties70: {{\n{''.join(lines)}}}\n"


def element(kind, mapping, number=0, name="", **arrays):
    """A layer element, as a keyword for `Scene.mesh`."""
    reference = "IndexToDirect" if len(arrays) > 1 or kind == "Material" else "Direct"
    header = {"Name": name, "MappingInformationType": mapping, "ReferenceInformationType": reference}
    return {f"LayerElement{kind}: {number}": header | arrays}


class Scene:
    """In centimetres, with +Y up and 30 frames a second, unless its settings say otherwise."""

    def __init__(self, creator="FBX SDK", **settings):
        axes = {"CoordAxis": 0, "UpAxis": 1, "FrontAxis": 2, "CoordAxisSign": 1, "UpAxisSign": 1, "FrontAxisSign": 1}
        self.creator, self.settings = creator, {"TimeMode": 6, "UnitScaleFactor": 1} | axes | settings
        self.objects, self.connections = [], []

    def add(self, kind, name="", subkind="", to=None, slot=None, properties=None, **records):
        number = 100 + len(self.objects)
        body = _properties(properties or {}) + "".join(record(*item) for item in records.items())
        self.objects.append(f"{kind}: {_values((number, f'{kind}::{name}', subkind))} {{\n{body}}}\n")
        if to is not None:
            self.connect(number, to, slot)
        return number

    def connect(self, source, target, slot=None):
        self.connections.append(record("C", ("OP", source, target, slot) if slot else ("OO", source, target)))

    def node(self, name, parent=0, kind="Null", move=(0, 0, 0), turn=(0, 0, 0), scale=(1, 1, 1), **more):
        placing = {"Lcl Translation": move, "Lcl Rotation": turn, "Lcl Scaling": scale}
        properties = {"RotationActive": 1, "InheritType": 1} | placing | more
        return self.add("Model", name, kind, parent, properties=properties)

    def mesh(self, node, points=TRIANGLE, polygons=((0, 1, 2),), **elements):
        corners = [corner for *first, last in polygons for corner in (*first, ~last)]
        return self.add("Geometry", "", "Mesh", node, Vertices=list(points), PolygonVertexIndex=corners, **elements)

    def skin(self, mesh, weights, bound, **more):
        """By joint: a weight for each point, and its 4x4 matrix in the world when it was bound."""
        skin = self.add("Deformer", "", "Skin", mesh, **more)
        for joint, own in weights.items():
            matrices = {"Transform": np.linalg.inv(bound[joint]).T, "TransformLink": np.transpose(bound[joint])}
            points = np.flatnonzero(own)
            cluster = self.add(
                "Deformer", "", "Cluster", skin, Indexes=points, Weights=np.take(own, points), **matrices
            )
            self.connect(joint, cluster)

    def channel(self, mesh, name, shapes, percent=0):
        """`shapes` gives the offsets of all points, by the percentage at which they show in full."""
        deformer = self.add("Deformer", "shapes", "BlendShape", mesh)
        properties = {"DeformPercent": percent}
        channel = self.add("Deformer", name, "BlendShapeChannel", deformer, None, properties, FullWeights=[*shapes])
        for offsets in shapes.values():
            self.add("Geometry", name, "Shape", channel, Indexes=np.arange(len(offsets)), Vertices=list(offsets))
        return channel

    def texture(self, material, slot, path, content=None, **properties):
        texture = self.add("Texture", slot, "", material, slot, properties, FileName=path, RelativeFilename=path)
        self.add("Video", slot, "Clip", texture, Filename=path, **({"Content": content} if content else {}))

    def take(self, name="Move", start=0, stop=1):
        """Returns the take and its first layer."""
        span = {"LocalStart": round(start * TICKS), "LocalStop": round(stop * TICKS)}
        take = self.add("AnimationStack", name, properties=span)
        return take, self.layer(take)

    def layer(self, take, **properties):
        return self.add("AnimationLayer", "", "", take, properties=properties)

    def animate(self, layer, target, name, times, values, flags=LINEAR, numbers=(0, 0, 0, 0), **more):
        """`values` has a column for each curve. `flags` and their four `numbers` are for each key, or for all."""
        holder = self.add("AnimationCurveNode", "", "", layer)
        self.connect(holder, target, name)
        columns, count = np.reshape(values, (len(times), -1)).T, len(times)
        keys = {
            "KeyTime": [round(time * TICKS) for time in times],
            "KeyAttrFlags": np.broadcast_to(flags, count),
            "KeyAttrDataFloat": np.broadcast_to(np.asarray(numbers, np.float32), (count, 4)).copy().view(np.int32),
            "KeyAttrRefCount": [1] * count,
        }
        for slot, column in zip("XYZ" if name.startswith("Lcl") else [name], columns, strict=False):
            self.add("AnimationCurve", "", "", holder, f"d|{slot}", KeyValueFloat=column, **keys, **more)

    def save(self, path="scene.fbx"):
        header = record("FBXHeaderExtension", {"FBXVersion": 7500, "Creator": self.creator})
        parts = {
            "GlobalSettings": [_properties(self.settings)],
            "Objects": self.objects,
            "Connections": self.connections,
        }
        text = "".join(f"{name}: {{\n{''.join(lines)}}}\n" for name, lines in parts.items())
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(f"; FBX 7.5.0 project file\n{header}{text}", "utf-8")
        return path
