"""Choices that some formats leave to whoever reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

#: A number, or a rotation as three angles or a quaternion.
Value: TypeAlias = float | Sequence[float]


@dataclass(frozen=True, kw_only=True)
class Options:
    #: For a cuboid model's controls, and for Molang's queries and variables.
    values: Mapping[str, Value] = field(default_factory=dict)
    #: The meshes of a package, or the geometry of a Bedrock file, by name or pattern. All, if there are none.
    meshes: tuple[str, ...] = ()
    #: The side of a T3D texture whose image is not found, in texels; None is 128, with a warning.
    texture_size: float | None = None
    #: Whether a map's brushes are kept as they are, rather than combined.
    raw_brushes: bool = False
