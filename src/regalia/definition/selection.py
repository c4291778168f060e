"""The `select` table: which triangles of its meshes a cloth is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from regalia.definition.kinds import File, Many, Name, Number, OneOrMany, Table, Text, Vector, value
from regalia.definition.motion import OFFSET
from regalia.definition.source import Location

_CORNER = Vector((3,), OFFSET)


@dataclass(frozen=True, kw_only=True)
class Box:
    """A box along the axes of character space, in the bind pose."""

    low: Sequence[float] = value(_CORNER, "Its lowest corner.", (-1000.0, -1000.0, -1000.0), key="from")
    high: Sequence[float] = value(_CORNER, "Its highest corner.", (1000.0, 1000.0, 1000.0), key="to")

    def _check(self, location: Location) -> None:
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise (location / "to").error("each number of `to` must be greater than that of `from`.")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The triangles that meet all of the conditions that are given."""

    material: Sequence[str] = value(Many(Text()), "Those with one of these materials; patterns too.", ())
    joint: Sequence[str] = value(
        Many(Name("joint")), "Those with at least half of their weight on these joints; patterns too.", ()
    )
    box: Box | None = value(Table(Box), "Those whose middle is between the corners `from` and `to`.", None)
    mask: str | Path | None = value(File(), "Those whose middle is white in this image, by the mesh's UVs.", None)
    piece: int | Sequence[int] | None = value(
        OneOrMany(Number(1, 1e6, whole=True)),
        "Of what the other keys leave, these connected pieces, counted from 1 in the file's order.",
        None,
    )
