"""The strokes of a cloth's `paint`.

A stroke is a path in space, and names no triangle. So it holds when the mesh is exported again, in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from regalia.definition.kinds import Choice, Many, Number, Vector, value
from regalia.definition.motion import OFFSET, SIZE
from regalia.definition.source import Location

_MOST_POINTS = 1000


@dataclass(frozen=True, kw_only=True)
class Stroke:
    """One pass of a brush over a cloth's meshes, in the bind pose. Later strokes paint over earlier ones."""

    layer: str = value(
        Choice(("cloth", "body", "pinned", "reach")),
        "What it makes of triangles: free cloth, no cloth, cloth that stays put, or cloth with a `reach`.",
        key="as",
    )
    reach: float | None = value(SIZE, "How far that cloth may stray; as far as the rest if not given.", None)
    within: str | None = value(
        Choice(("material", "piece", "mesh")), "Keeps it to the material, piece or mesh under its first point.", None
    )
    radius: float | None = value(Number(0.0001, 100, "m"), "That of the brush. With none, it fills all of that.", None)
    path: Sequence[Sequence[float]] = value(Many(Vector((3,), OFFSET)), "Points of the surface, in character space.")

    def _check(self, location: Location) -> None:
        if not 0 < len(self.path) <= _MOST_POINTS:
            raise (location / "path").error(f"a stroke has from 1 to {_MOST_POINTS} points, not {len(self.path)}.")
        if self.radius is None and self.within is None:
            raise location.error("a stroke needs a `radius`, or a `within` to fill.")
        if self.reach is not None and self.layer != "reach":
            raise (location / "reach").error('`reach` needs `as = "reach"`.')
