"""A node's segments as one FBX mesh, with its blend shapes."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from regalia.formats.fbx import colors
from regalia.formats.fbx.builder import NUMBER, Builder, Id, Names, setting, settings
from regalia.formats.fbx.encode_binary import Element, leaves
from regalia.formats.fbx.write_materials import uv_set_name
from regalia.geometry.topology import first_equal
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats, Ints
from regalia.model import Node, Segment


def merged(segments: Sequence[Segment]) -> Segment:
    """Segments of triangles as one. Each gets what any has: white for a missing colour, and otherwise zeros."""
    counts = [len(each.positions) for each in segments]

    def joined(arrays: Sequence[Array | None], filler: float = 0) -> Array:
        width = max(each.shape[1] for each in arrays if each is not None)
        whole = np.full((sum(counts), width), filler, np.float32)
        for start, each in zip(starts, arrays, strict=True):
            if each is not None:
                whole[start : start + len(each), : each.shape[1]] = each
        return whole

    def by_name(tables: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
        names = dict.fromkeys(name for table in tables for name in table)
        return {name: joined([each.get(name) for each in tables], name.startswith("COLOR")) for name in names}

    starts = np.cumsum([0, *counts[:-1]]).tolist()
    joints = [np.zeros((len(each.positions), 1)) if each.joints is None else each.joints for each in segments]
    weights = [np.ones((len(each.positions), 1)) if each.weights is None else each.weights for each in segments]
    return Segment(
        by_name([each.attributes for each in segments]),
        np.concatenate([each.indices + np.uint32(start) for each, start in zip(segments, starts, strict=True)]),
        joined(joints).astype(np.uint16),
        joined(weights),
        tuple(map(by_name, itertools.zip_longest(*(each.targets for each in segments), fillvalue={}))),
    )


class MeshWriter:
    """Vertices that differ only in normal, UV or colour become one point, so that an artist gets a whole surface."""

    def __init__(self, builder: Builder, mesh: Segment, placement: Floats) -> None:
        """`placement` takes the mesh to its node's space in the file."""
        lacking = {name: ~mesh.attributes[name].any(1) for name in mesh.attributes.keys() & {"NORMAL", "TANGENT"}}
        mesh = mesh.transformed(placement)
        for name, rows in lacking.items():
            mesh.attributes[name][rows] = 0
        assert mesh.joints is not None
        assert mesh.weights is not None
        self._builder, self._mesh, self._corners = builder, mesh, mesh.indices.ravel()
        offsets = (values for target in mesh.targets for values in target.values())
        firsts = first_equal(mesh.positions, mesh.joints, mesh.weights, *offsets)
        # Blender deletes a triangle that repeats a point, or has the points of another, as the back of a sheet would.
        welded = np.sort(firsts[mesh.indices], axis=1)
        is_spoilt = (first_equal(welded) != np.arange(len(welded))) | (welded[:, 1:] == welded[:, :-1]).any(1)
        firsts[mesh.indices[is_spoilt]] = mesh.indices[is_spoilt]
        #: Each point's vertex.
        self._vertices, points = np.unique(firsts[self._corners], return_inverse=True)
        self._polygons = points.astype("<i4")
        self._polygons[2::3] = ~self._polygons[2::3]
        #: (points, influences).
        self.joints, self.weights = mesh.joints[self._vertices], mesh.weights[self._vertices]

    def add(self, name: str, slots: Ints) -> Id:
        """`slots` gives each triangle's material."""
        elements = list(self._elements(slots))
        layers: dict[int, list[Element]] = {}
        for kind, (number,), _ in elements:
            layers.setdefault(number, []).append(Element("LayerElement", (), leaves(Type=kind, TypedIndex=number)))
        points = self._mesh.positions[self._vertices].astype("<f8")
        records = [
            *leaves(GeometryVersion=124, Vertices=points, PolygonVertexIndex=self._polygons),
            *elements,
            *(Element("Layer", (number,), [*leaves(Version=100), *listed]) for number, listed in layers.items()),
        ]
        return self._builder.add("Geometry", name, "Mesh", records)

    def _elements(self, slots: Ints) -> Iterator[Element]:
        attributes, corners = dict(self._mesh.attributes), self._corners
        normals = self._normals(attributes.pop("NORMAL", None))
        yield _element("Normal", Normals=normals)
        if (tangents := attributes.pop("TANGENT", None)) is not None and tangents[:, 3].all():
            along = tangents[corners, :3].astype("<f8")
            across = transforms.cross(normals, along) * tangents[corners, 3:]
            yield _element("Binormal", name=uv_set_name(0), Binormals=across)
            yield _element("Tangent", name=uv_set_name(0), Tangents=along)
        # The normals say where edges are sharp, but Unreal warns of a mesh with no smoothing groups.
        yield _element("Smoothing", mapping="ByPolygon", Smoothing=np.ones(len(slots), "<i4"))
        for number, name in enumerate(_numbered("COLOR", attributes)):
            given = attributes.pop(name)
            rgba = np.hstack([given, np.ones((len(given), 4 - given.shape[1]))])
            rgba[:, :3] = colors.srgb_from_linear(rgba[:, :3])
            yield _element("Color", number, f"Color{number}", Colors=rgba, ColorIndex=corners.astype("<i4"))
        for number, name in enumerate(_numbered("TEXCOORD", attributes)):
            uvs = attributes.pop(name).astype("<f8") * (1, -1) + (0, 1)
            yield _element("UV", number, uv_set_name(number), UV=uvs, UVIndex=corners.astype("<i4"))
        mapping, listed = ("ByPolygon", slots) if slots.any() else ("AllSame", slots[:1])
        yield _element("Material", mapping=mapping, Materials=listed.astype("<i4"))
        self._builder.left_out["custom attributes of vertices"] += len(attributes) - 1

    def _normals(self, given: Floats | None) -> Floats:
        """For each corner. A triangle with none is flat, as in glTF."""
        first, second, third = self._mesh.positions[self._mesh.indices.T].astype(float)
        flat = transforms.unit(transforms.cross(second - first, third - first), (0, 1, 0)).repeat(3, 0)
        return flat if given is None else transforms.unit(given[self._corners], flat)

    def add_shapes(self, geometry: Id, node: Node) -> list[Id]:
        """The blend channel of each morph target."""
        if not node.geometry or not node.morph_weights:
            return []
        builder, names, channels = self._builder, Names(), []
        deformer = builder.add("Deformer", node.name, "BlendShape", leaves(Version=100))
        builder.connect(deformer, geometry)
        labels = node.geometry.target_names
        for number, weight in enumerate(node.morph_weights):
            name = names.unique("".join(labels[number : number + 1]) or f"shape_{number}")
            percent = 100 * float(weight)
            records = [
                *leaves(Version=100),
                settings(setting("DeformPercent", NUMBER, percent)),
                *leaves(DeformPercent=percent, FullWeights=np.array([100.0])),
            ]
            channels.append(builder.add("Deformer", name, "BlendShapeChannel", records))
            builder.connect(channels[-1], deformer)
            builder.connect(builder.add("Geometry", name, "Shape", self._shape(number)), channels[-1])
        return channels

    def _shape(self, number: int) -> list[Element]:
        target = self._mesh.targets[number] if number < len(self._mesh.targets) else {}
        still = np.zeros_like(self._mesh.positions)
        offsets, normals = (target.get(name, still)[self._vertices] for name in ("POSITION", "NORMAL"))
        is_moved = np.asarray(offsets.any(1) | normals.any(1))
        is_moved[0] |= not is_moved.any()  # Some importers drop a shape with no points.
        return leaves(
            Version=100,
            Indexes=np.flatnonzero(is_moved).astype("<i4"),
            Vertices=offsets[is_moved].astype("<f8"),
            Normals=normals[is_moved].astype("<f8"),
        )


def _numbered(stem: str, attributes: Mapping[str, Array]) -> list[str]:
    """Those of `stem_0`, `stem_1` and so on that are there."""
    return list(itertools.takewhile(attributes.__contains__, (f"{stem}_{number}" for number in itertools.count())))


def _element(kind: str, number: int = 0, name: str = "", mapping: str = "ByPolygonVertex", **arrays: Array) -> Element:
    reference = "IndexToDirect" if len(arrays) > 1 or kind == "Material" else "Direct"
    version = 102 if kind == "Smoothing" else 101
    header = leaves(Version=version, Name=name, MappingInformationType=mapping, ReferenceInformationType=reference)
    return Element(f"LayerElement{kind}", (number,), [*header, *leaves(**arrays)])
