"""What the strokes of a cloth's `paint` make of its triangles."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regalia.definition import Location, Stroke
from regalia.errors import warn
from regalia.geometry.rest_surface import RestSurface
from regalia.maths.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from regalia.geometry.tree import CollisionTree

#: A fill starts within this fraction of the surface's size of a triangle.
_NEAR = 0.02


class Paint(NamedTuple):
    """For each triangle. Only cloth is pinned or has a reach."""

    is_cloth: Bools
    is_pinned: Bools
    #: In metres; NaN where none was painted.
    reach: Floats


def changes_selection(strokes: Sequence[Stroke]) -> bool:
    return any(stroke.layer in ("cloth", "body") for stroke in strokes)


class Canvas:
    """A surface to paint on. It remembers what each stroke covers."""

    def __init__(self, surface: RestSurface) -> None:
        self.surface = surface
        self._covered: dict[Stroke, Bools] = {}

    @cached_property
    def _tree(self) -> "CollisionTree":
        from regalia.geometry.tree import CollisionTree  # Only this needs compiled code.

        return CollisionTree(self.surface.positions, self.surface.triangles)

    @cached_property
    def groups(self) -> dict[str, Ints]:
        """For each value of `within`, a label for each triangle. Copies of a material have its name."""
        surface = self.surface
        materials = [material and (material.name or id(material)) for _, _, material in surface.segments]
        return {
            "mesh": surface.meshes,
            "material": np.array([materials.index(each) for each in materials], int)[surface.segment_numbers],
            "piece": surface.pieces(np.ones(len(surface.triangles), bool)),
        }

    def covered(self, stroke: Stroke) -> Bools:
        """The triangles whose middles the brush passes over, and those under its points, however large they are."""
        if stroke not in self._covered:
            self._covered[stroke] = self._cover(stroke)
        return self._covered[stroke]

    def _cover(self, stroke: Stroke) -> Bools:
        from regalia.geometry.tree import CollisionTree

        path, covered = np.array(stroke.path), np.zeros(len(self.surface.triangles), bool)
        if not len(covered):
            return covered
        near = stroke.radius or _NEAR * float(np.ptp(self.surface.positions, axis=0).max())
        under = self._tree.closest(path, near).triangle
        if stroke.radius is None:
            covered[:] = True
        else:
            # Each leg of the path stands as a triangle with no area.
            starts = np.arange(len(path))
            legs = CollisionTree(path, np.column_stack([starts, starts, np.minimum(starts + 1, len(path) - 1)]))
            covered = np.asarray(legs.closest(self.surface.centres, stroke.radius).triangle >= 0)
            covered[under[under >= 0]] = True
        if stroke.within:
            groups = self.groups[stroke.within]
            covered &= (groups == groups[under[0]]) & (under[0] >= 0)
        return covered

    def painted(self, selected: Bools | None, strokes: Sequence[Stroke]) -> Paint:
        """`selected` is what `select` gives. With none, all is cloth at first, unless the first stroke adds cloth."""
        count, starts_bare = len(self.surface.triangles), bool(strokes) and strokes[0].layer == "cloth"
        is_cloth = np.full(count, not starts_bare) if selected is None else selected.copy()
        is_pinned, reach = np.zeros(count, bool), np.full(count, np.nan)
        for stroke in strokes:
            covered = self.covered(stroke)
            if stroke.layer == "reach":
                reach[covered] = np.nan if stroke.reach is None else stroke.reach
            else:
                is_pinned[covered] = stroke.layer == "pinned"
                is_cloth[covered] = is_cloth[covered] if stroke.layer == "pinned" else stroke.layer == "cloth"
        return Paint(is_cloth, is_pinned & is_cloth, np.where(is_cloth, reach, np.nan))

    def warn_of_misses(self, strokes: Sequence[Stroke], location: Location) -> None:
        if missed := [number for number, stroke in enumerate(strokes) if not self.covered(stroke).any()]:
            warn(
                f"{location / missed[0]}: {len(missed)} of the {len(strokes)} strokes of `paint` touch no triangle. "
                "If the mesh has been moved or scaled, paint it again."
            )
