"""The polygons of a mesh: their corners, the values that FBX maps onto them, and their triangles."""

import numpy as np

from regalia.errors import MAX_TRIANGLES
from regalia.formats.fbx.document import Document
from regalia.formats.fbx.ragged import expanded
from regalia.formats.fbx.records import Record
from regalia.geometry.topology import components, smooth_normals
from regalia.maths.arrays import Array, Floats, Ints

#: Cutting a concave polygon takes time in the square of its corners.
_MOST_CORNERS = 65_535


class Polygons:
    """A *point* is a position, which skins and shapes refer to. A *corner* is one polygon's use of a point."""

    def __init__(self, document: Document, mesh: Record) -> None:
        self._document, self._mesh = document, mesh
        listed = mesh.child("PolygonVertexIndex")
        if listed.length > 3 * MAX_TRIANGLES:
            raise document.over_limit(listed, "50 million triangles")
        #: (points, 3).
        self.positions = mesh.child("Vertices").floats(3)
        written = listed.integers()
        is_last = written < 0  # A polygon's last corner has its bits inverted.
        #: Each corner's point.
        self.points = np.where(is_last, ~written, written)
        if self.points.max(initial=-1) >= len(self.positions):
            raise listed.damaged(f"a polygon uses point {self.points.max():,} of {len(self.positions):,}")
        is_last[-1:] = True
        ends = np.flatnonzero(is_last) + 1
        self._sizes = np.diff(ends, prepend=0)
        if self._sizes.max(initial=0) > _MOST_CORNERS:
            raise document.over_limit(listed, "65,535 corners in a polygon")
        self._starts = ends - self._sizes
        self._corners = np.arange(len(written))
        #: Each corner's polygon.
        self.owners = np.repeat(np.arange(len(ends)), self._sizes)
        #: The corner that follows each in its polygon.
        self._following = self._corners + 1
        self._following[ends - 1] = self._starts

    def mapping(self, element: Record) -> Ints | None:
        """For each corner, its entry in a layer element. None if the element is mapped in no way that suits corners."""
        match element.child("MappingInformationType").text():
            case "ByPolygonVertex":
                return self._corners
            case "ByVertice" | "ByVertex" | "ByControlPoint":
                return self.points
            case "ByPolygon":
                return self.owners
            case "AllSame":
                return np.zeros_like(self.points)
        return None

    def values(self, element: Record, name: str, index_name: str, width: int) -> tuple[Floats, Ints] | None:
        """A layer element's float32 rows, and each corner's row. A corner that has none gets zeros."""
        rows, entries = element.child(name).rows(width), self.mapping(element)
        if entries is None or not len(rows):
            return None
        if element.child("ReferenceInformationType").text() != "Direct" and (index := element.find(index_name)):
            listed = index.integers()
            is_in_order = entries is self._corners and len(listed) == len(entries)
            entries = listed if is_in_order else np.append(listed, len(rows)).take(entries, mode="clip")
        repaired = self._document.report.repaired
        repaired[f"corners beyond the end of {name}"] += int(np.count_nonzero(entries >= len(rows)))
        table = np.zeros((len(rows) + 1, width), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            table[:-1] = rows
        if not (fine := np.abs(table) < 1e18).all():
            repaired[f"{name} that were not finite"] += int(np.count_nonzero(~fine.all(1)))
            table[~fine] = 0
        return table, entries.clip(-1, len(rows))

    def triangles(self) -> Ints:
        """Corners (triangles, 3), in the order of their polygons."""
        self._document.report.left_out["polygons of under three corners"] += int(np.count_nonzero(self._sizes < 3))
        owners, steps = expanded(np.maximum(self._sizes - 2, 0))
        first = self._starts[owners]
        columns = first, first + steps + 1, first + steps + 2
        fans = np.stack(columns, 1)
        if self._sizes.max(initial=0) <= 3:
            return fans
        # A fan covers its polygon unless one of its triangles faces backward. These arrays have a row for each axis.
        by_axis = np.ascontiguousarray(self.positions.T)
        apexes, seconds, thirds = (by_axis.take(self.points.take(column), 1) for column in columns)
        seconds -= apexes
        thirds -= apexes
        facings = [seconds[axis - 2] * thirds[axis - 1] - seconds[axis - 1] * thirds[axis - 2] for axis in range(3)]
        normals = np.stack([np.bincount(owners, row, len(self._sizes)) for row in facings])
        is_folded = np.zeros(len(self._sizes), bool)
        is_folded[owners[sum(row * whole.take(owners) for row, whole in zip(facings, normals, strict=True)) < 0]] = True
        # A quadrilateral has only one other diagonal.
        quads = np.flatnonzero((is_folded & (self._sizes == 4))[owners])
        fans[quads] = first[quads, None] + (fans[quads] - first[quads, None] + 1) % 4
        is_concave = is_folded & (self._sizes > 4)
        if not is_concave.any():
            return fans
        cut = [self._cut(polygon, normals[:, polygon]) for polygon in np.flatnonzero(is_concave).tolist()]
        triangles = np.concatenate([fans[~is_concave[owners]], *cut])
        return triangles[np.argsort(self.owners[triangles[:, 0]], kind="stable")]

    def _cut(self, polygon: int, normal: Array) -> Ints:
        """One concave polygon, by clipping its ears in the plane of the two axes that show it best."""
        import mapbox_earcut

        start, size, axis = self._starts[polygon], self._sizes[polygon], int(np.abs(normal).argmax())
        flat = self.positions[self.points[start : start + size, None], [axis - 2, axis - 1]].astype(np.float64)
        ears = mapbox_earcut.triangulate_float64(flat, np.array([size], np.uint32)).reshape(-1, 3)
        # They come anticlockwise in that plane, whichever way the polygon runs.
        return np.asarray(start + (ears if normal[axis] > 0 else ears[:, ::-1]).astype(np.int64))

    def smooth_normals(self, triangles: Ints) -> Floats:
        """For each corner of a mesh that has none. Its smoothing, if it has that, says which edges are sharp."""
        element = self._mesh.child("LayerElementSmoothing")
        smoothing, corners = element.child("Smoothing").integers(), self._corners
        if not len(smoothing):
            return smooth_normals(self.positions[self.points], triangles, self.points)
        # A side runs from a corner to the next. Two polygons meet where one's side is the other's, reversed.
        ends = self.points[self._following]
        keys, reversed_keys = self.points << 32 | ends, ends << 32 | self.points
        order = np.argsort(keys)
        opposite = order.take(np.searchsorted(keys[order], reversed_keys), mode="clip")
        if element.child("MappingInformationType").text() == "ByEdge":
            edges = self._mesh.child("Edges").indices(len(corners))[: len(smoothing)]
            is_smooth = np.zeros(len(corners), bool)
            is_smooth[edges] = smoothing[: len(edges)] != 0
        else:
            groups = smoothing.take(self.owners, mode="clip")
            is_smooth = groups & groups[opposite] != 0
        sides = np.flatnonzero(is_smooth & (keys[opposite] == reversed_keys))
        here = np.concatenate([sides, self._following[sides]])
        there = np.concatenate([self._following[opposite[sides]], opposite[sides]])
        return smooth_normals(self.positions[self.points], triangles, components(len(corners), here, there))
