"""An FBX mesh to a `Geometry`: corners that are alike become one vertex, and each material gets a segment."""

import dataclasses

import numpy as np

from regalia.errors import MAX_TRIANGLES
from regalia.formats.fbx.colors import linear_from_srgb
from regalia.formats.fbx.document import Document, Object
from regalia.formats.fbx.morphs import Channel, read_channels, target_weights
from regalia.formats.fbx.polygons import Polygons
from regalia.formats.fbx.records import Record
from regalia.formats.fbx.welding import welded
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Geometry, Level, Segment

#: glTF's readers here take no more sets of texture coordinates or of colours.
_MOST_SETS = 16


class Mesh:
    """A mesh in the file's own space, before it is known where its instances want it."""

    def __init__(self, document: Document, source: Object) -> None:
        self._document, self.source = document, source
        self._polygons = polygons = Polygons(document, source.record)
        corners = polygons.triangles()
        self.point_count, self.triangle_count = len(polygons.positions), len(corners)
        if self.triangle_count > MAX_TRIANGLES:
            raise document.over_limit(source.record, "50 million triangles")
        #: The name of each set of texture coordinates.
        self.uv_sets: list[str] = []
        self.channels: list[Channel] = read_channels(document, source, self.point_count) if len(corners) else []
        by_corner = self._corner_attributes(corners) if len(corners) else {}
        firsts, vertices = welded(polygons.points, list(by_corner.values()))
        self._attributes = {name: values.take(firsts, 0) for name, values in by_corner.items()}
        self._triangles, self._slots = vertices.take(corners), self._material_slots(corners[:, 0])
        #: Each vertex's point.
        self.points = polygons.points[firsts]

    def _elements(self, kind: str) -> list[Record]:
        elements = self.source.record.all(f"LayerElement{kind}")
        return sorted(elements, key=lambda element: element.integer() if element.values else 0)[:_MOST_SETS]

    def _sets(
        self, kind: str, name: str, index_name: str, width: int, most: int = _MOST_SETS
    ) -> list[tuple[str, Floats]]:
        """The name of each layer element of a kind, with its value at each corner."""
        sets = []
        for element in self._elements(kind)[:most]:
            self._document.reserve(element, 4 * width * len(self._polygons.points))
            if found := self._polygons.values(element, name, index_name, width):
                sets.append((element.child("Name").text(), found[0].take(found[1], 0)))
        return sets

    def _corner_attributes(self, triangles: Ints) -> dict[str, Floats]:
        normals = self._sets("Normal", "Normals", "NormalsIndex", 3, 1)
        attributes = {"NORMAL": normals[0][1] if normals else self._polygons.smooth_normals(triangles)}
        if (is_missing := np.einsum("ij,ij->i", attributes["NORMAL"], attributes["NORMAL"]) < 1e-12).any():
            attributes["NORMAL"][is_missing] = self._polygons.smooth_normals(triangles)[is_missing]
        for number, (name, uvs) in enumerate(self._sets("UV", "UV", "UVIndex", 2)):
            uvs[:, 1] = 1 - uvs[:, 1]
            attributes[f"TEXCOORD_{number}"] = uvs
            self.uv_sets.append(name)
        # glTF multiplies a material by its vertices' colours, and FBX does not. Black is what no one has painted.
        sets = [colors for _, colors in self._sets("Color", "Colors", "ColorIndex", 4)]
        painted = [colors for colors in sets if colors[:, :3].any()]
        self._document.report.left_out["sets of vertex colours that are all black"] += len(sets) - len(painted)
        attributes |= {f"COLOR_{number}": colors for number, colors in enumerate(painted)}
        tangents = self._sets("Tangent", "Tangents", "TangentsIndex", 3, 1)
        if tangents and (binormals := self._sets("Binormal", "Binormals", "BinormalsIndex", 3, 1)):
            along, across = tangents[0][1], binormals[0][1]
            is_mirrored = transforms.dot(transforms.cross(attributes["NORMAL"], along), across) < 0
            attributes["TANGENT"] = np.column_stack([along, np.where(is_mirrored, -1, 1)]).astype(np.float32)
        return attributes

    def _material_slots(self, corners: Ints) -> Ints:
        for element in self._elements("Material")[:1]:
            slots, entries = element.child("Materials").integers(), self._polygons.mapping(element)
            if len(slots) and entries is not None:
                return slots.take(entries[corners], mode="clip").clip(0)
        return np.zeros(len(corners), np.int64)

    def geometry(self, name: str, placement: Floats, influences: tuple[Ints, Floats] | None, slots: int) -> Geometry:
        """Its vertices through a 4x4 matrix. `influences` are by point. All slots from `slots` on become that one."""
        linear = placement[:3, :3]
        is_mirror = bool(np.linalg.det(linear) < 0)
        for_normals = np.linalg.pinv(linear / max(np.abs(linear).max(), 1e-30))
        normals = self._attributes["NORMAL"] @ for_normals
        lengths = transforms.length(normals)
        normals /= np.maximum(lengths, 1e-20)[:, None]
        normals[lengths <= 1e-20] = 0, 1, 0
        attributes = {
            "POSITION": (self._polygons.positions @ linear.T + placement[:3, 3]).take(self.points, 0),
            **self._attributes,
            "NORMAL": normals,
        }
        self.source.record.check_range("its points, once placed,", attributes["POSITION"])
        for key, values in attributes.items():
            if key == "TANGENT":
                tangents = transforms.unit(values[:, :3] @ linear.T, (1, 0, 0))
                attributes[key] = np.hstack([tangents, -values[:, 3:] if is_mirror else values[:, 3:]])
            elif key.startswith("COLOR"):
                attributes[key] = np.hstack([linear_from_srgb(values[:, :3].clip(0, 1)), values[:, 3:].clip(0, 1)])
        whole = Segment(
            {key: values.astype(np.float32, copy=False) for key, values in attributes.items()},
            np.ascontiguousarray(self._triangles[:, ::-1] if is_mirror else self._triangles, np.uint32),
            influences[0].take(self.points, 0) if influences else None,
            influences[1].take(self.points, 0) if influences else None,
            self._targets({"POSITION": linear.T, "NORMAL": for_normals}, lengths),
        )
        chosen = self._slots.clip(0, slots)
        used = np.flatnonzero(np.bincount(chosen)).tolist()
        is_whole = len(used) == 1 and np.bincount(self._triangles.ravel(), minlength=len(self.points)).all()
        segments = (whole,) if is_whole else tuple(whole.part(chosen == slot) for slot in used)
        geometry = Geometry(name, (Level(segments, tuple(used)),))
        if names := [shape.name for channel in self.channels for shape in channel.shapes]:
            at_rest = tuple(target_weights(self.channels, {}, 1)[0].tolist())
            return dataclasses.replace(geometry, weights=at_rest, extras={"targetNames": names})
        return geometry

    def _targets(self, matrices: dict[str, Floats], normal_lengths: Floats) -> tuple[dict[str, Floats], ...]:
        """`matrices` multiply each attribute's offsets from the right."""
        shapes = [shape for channel in self.channels for shape in channel.shapes]
        self._document.reserve(self.source.record, 12 * len(self.points) * sum(len(each.offsets) for each in shapes))
        targets = []
        for shape in shapes:
            rows = np.full(self.point_count, -1)
            rows[shape.points] = np.arange(len(shape.points))
            target = {}
            for key, offsets in shape.offsets.items():
                moved = np.vstack([offsets @ matrices[key], (0, 0, 0)])
                self.source.record.check_range("its shapes, once placed,", moved)
                target[key] = moved.astype(np.float32).take(rows[self.points], 0)
            if "NORMAL" in target:
                target["NORMAL"] /= np.maximum(normal_lengths, 1e-6)[:, None].astype(np.float32)
            targets.append(target)
        return tuple(targets)
