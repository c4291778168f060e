"""The `fabric` table: what the mesh solver makes a garment of."""

import dataclasses
from dataclasses import dataclass

from regalia.definition.kinds import Choice, Number, Table, TextOr, value

SOLVER = Choice(("rods", "mesh"))

#: For each preset: density, bending, stretch, friction, damping and hold.
PRESETS = {
    "silk": (0.12, 0.02, 0.005, 0.15, 1.0, 0.0),
    "cotton": (0.6, 0.05, 0.005, 0.25, 1.5, 0.0),
    "wool": (1.0, 0.07, 0.01, 0.3, 2.0, 0.0),
    "leather": (1.6, 0.15, 0.001, 0.4, 4.0, 0.1),
    "mail": (6.0, 0.01, 0.0, 0.2, 2.0, 0.0),
    "rope": (3.0, 0.04, 0.001, 0.4, 2.0, 0.0),
    "hair": (2.0, 0.03, 0.0, 0.1, 2.0, 0.3),
    "tail": (10.0, 0.3, 0.0, 0.3, 8.0, 3.0),
}
#: From this `hold` on, a garment bears all of its own weight while it is upright.
KEEPS_SHAPE = 0.3
_IN_A_PRESET = ("density", "bending", "stretch", "friction", "damping", "hold")
_PRESET = Choice(tuple(PRESETS))


@dataclass(frozen=True, kw_only=True)
class Fabric:
    """How a garment moves under the mesh solver. What is not given comes from the preset."""

    preset: str | None = value(_PRESET, 'The values to start from: "hair" on a chain, and else "cotton".', None)
    density: float | None = value(Number(0.01, 1000, "kg/m²"), "The lighter it is, the more the air moves it.", None)
    bending: float | None = value(
        Number(0, 10, "m"), "Its bending length: a strip of twice this, held out level, droops by about 43°.", None
    )
    stretch: float | None = value(Number(0, 1), "The fraction by which the top of a hanging metre of it grows.", None)
    friction: float | None = value(Number(0, 10), "The tangent of the steepest slope that it stays on.", None)
    damping: float | None = value(Number(0, 100, "1/s"), "How quickly its motion on the character dies away.", None)
    hold: float | None = value(
        Number(0, 100), "The pull to its modelled shape, in gravities. From 0.3 on, it keeps that shape upright.", None
    )
    gap: float | None = value(
        Number(0, 1, "m"), "How far it stays off what it meets; 0.6% of the character's size if not given.", None
    )


FABRIC = TextOr(_PRESET, Table(Fabric))


def with_preset(given: str | Fabric | None, usual: str) -> Fabric:
    """A fabric with every value of a preset filled in. `usual` is the preset if none is named."""
    fabric = given if isinstance(given, Fabric) else Fabric(preset=given)
    preset = fabric.preset or usual
    missing = {
        key: each for key, each in zip(_IN_A_PRESET, PRESETS[preset], strict=True) if getattr(fabric, key) is None
    }
    return dataclasses.replace(fabric, preset=preset, **missing)
