"""The tables of a cuboid model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from regalia.definition import Place
from regalia.definition.attachments import UNIT
from regalia.definition.kinds import (
    Choice,
    Color,
    Flag,
    Lookup,
    Many,
    Number,
    Rotation,
    Table,
    Text,
    TextOr,
    Vector,
    value,
)

_COORDINATE = Number(-1e6, 1e6)
_POINT = Vector((3,), _COORDINATE)
_KEYS = Lookup(Many(Vector((4,), _COORDINATE)))
_COLOR_HELP = 'A name from `colors`, or a code such as "#b03030".'
_GREY = "#b0b0b0"


@dataclass(frozen=True, kw_only=True)
class Paint:
    color: str = value(Color(), "The colour.")
    metallic: float = value(Number(0, 1), "0 for cloth, wood or skin; 1 for metal.", 0.0)
    roughness: float = value(Number(0, 1), "0 is a mirror; 1 is matt.", 0.8)


@dataclass(frozen=True, kw_only=True)
class Cuboid:
    low: Sequence[float] = value(_POINT, "One corner, in its component's coordinates.", key="from")
    high: Sequence[float] = value(_POINT, "The opposite corner.", key="to")
    color: str = value(Text(), _COLOR_HELP, _GREY)

    def check(self, place: Place) -> None:
        if flat := [axis for axis, low, high in zip("XYZ", self.low, self.high, strict=True) if low == high]:
            raise place.error(f"this cuboid has no thickness along {' or '.join(flat)}. Move `from` and `to` apart.")


@dataclass(frozen=True, kw_only=True)
class Component:
    name: str = value(Text(), "The name of the joint that it becomes.")
    parent: str | None = value(Text(), "An earlier component.", None)
    offset: Sequence[float] = value(_POINT, "Its origin, in its parent's coordinates.", (0.0, 0.0, 0.0))
    rotation: Sequence[float] = value(Rotation(), "Degrees about X, Y, Z; or a quaternion.", (0.0, 0.0, 0.0))
    cuboids: Sequence[Cuboid] = value(Many(Table(Cuboid)), "The boxes that move with it.", ())


@dataclass(frozen=True, kw_only=True)
class Sheet:
    name: str = value(Text(), "The tag of its joints, which are named `name_xNN_yNN`.")
    parent: str = value(Text(), "The component that it hangs from.")
    top: Sequence[Sequence[float]] = value(Many(_POINT), "Where each column starts, in the parent's coordinates.")
    bottom: Sequence[Sequence[float]] = value(Many(_POINT), "Where each column ends.")
    rows: int = value(Number(1, 98, whole=True), "How many joints each column has.")
    closed: bool = value(Flag(), "Joins the last column to the first.", False)
    color: str = value(Text(), _COLOR_HELP, _GREY)
    hem: str | None = value(Text(), "Another colour for the lower edge.", None)

    def check(self, place: Place) -> None:
        if not 2 + self.closed <= len(self.top) <= 100:
            raise (place / "top").error(f"`top` needs from {2 + self.closed} to 100 points, not {len(self.top)}.")
        if len(self.bottom) != len(self.top):
            raise (place / "bottom").error(f"`bottom` needs {len(self.top)} points, as `top` has.")
        if any(top == bottom for top, bottom in zip(self.top, self.bottom, strict=True)):
            raise (place / "bottom").error("a column ends where it starts. Move `top` and `bottom` apart.")


@dataclass(frozen=True, kw_only=True)
class Keyframes:
    name: str = value(Text(), "The name of the clip.")
    interpolation: str = value(Choice(("smooth", "linear", "step")), "How values pass between keys.", "smooth")
    rotation: Mapping[str, Sequence[Sequence[float]]] = value(
        _KEYS, "Keys [time, x, y, z] for each component: degrees, on top of its own rotation.", {}
    )
    offset: Mapping[str, Sequence[Sequence[float]]] = value(
        _KEYS, "Keys [time, x, y, z] for each component: added to its own offset.", {}
    )


@dataclass(frozen=True, kw_only=True)
class CuboidModel:
    version: int = value(Number(1, 1, whole=True), "The version of this format.", 1)
    unit: float = value(UNIT, "The length that 1 stands for.", 1.0)
    colors: Mapping[str, str | Paint] = value(Lookup(TextOr(Color(), Table(Paint))), "Named colours.", {})
    components: Sequence[Component] = value(Many(Table(Component)), "The parts, parents first.", key="component")
    sheets: Sequence[Sheet] = value(Many(Table(Sheet)), "Cloth on a grid of joints.", (), key="sheet")
    clips: Sequence[Keyframes] = value(Many(Table(Keyframes)), "Animations.", (), key="clip")
