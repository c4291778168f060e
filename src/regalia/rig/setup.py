"""A simulation's set-up with every name, default and ramp resolved."""

import dataclasses
import math
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.definition import Fabric
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model.names import look_up


def _zero() -> Floats:
    return np.zeros(3)


@dataclass(frozen=True, eq=False)
class Lozenge:
    """Every point within `radius` of a box. Its size is in metres, whatever scale its node has."""

    name: str
    #: The node that it moves with; -1 for the ground, which stays level under the character.
    node: int
    lozenge_to_node: Floats  #: (4, 4)
    size: Floats  #: (3,) half-extents
    radius: float
    #: The one solver that meets it, if not both do.
    solver: str | None = None
    #: Whether a model's own file declares it, as a VRM does, rather than a definition.
    is_native: bool = False

    def moved(self, node: int, node_scale: float, scale: float) -> "Lozenge":
        """The same on a node whose coordinates are `node_scale` times the old one's, `scale` times as large."""
        transform = transforms.compose(scale=[node_scale] * 3) @ self.lozenge_to_node
        size, radius = self.size * scale, self.radius * scale
        return dataclasses.replace(self, node=node, lozenge_to_node=transform, size=size, radius=radius)


@dataclass(frozen=True, eq=False, kw_only=True)
class Driver:
    """One pendulum, spring or projection, and the node that it moves.

    Vectors are in that node's coordinates as the animation leaves them. Other lengths are metres.
    """

    attachment: str
    node: int
    #: "pendulum", "spring" or "projection".
    kind: str
    #: The point that it swings about, or is tethered to.
    pivot: Floats = field(default_factory=_zero)
    #: The centre of a pendulum's limit, the normal of a spring's disk, or the direction of a projection.
    axis: Floats = field(default_factory=lambda: np.array([0.0, 1.0, 0.0]))
    #: The normal of a hinge's or half-cone's plane.
    normal: Floats = field(default_factory=lambda: np.array([0.0, 0.0, -1.0]))
    #: The direction that a pendulum is pulled in, or the offset that a spring is pulled to.
    target: Floats = field(default_factory=_zero)
    #: The direction that is rotated onto a pendulum's rod. It differs from the axis in a rotated cone.
    rod: Floats = field(default_factory=lambda: np.array([0.0, 1.0, 0.0]))
    #: A rotation and a translation that the node gets besides the simulated motion.
    rotation: Floats = field(default_factory=lambda: np.array(transforms.IDENTITY))
    translation: Floats = field(default_factory=_zero)

    mass: float = 1.0
    gravity: float = 0.0
    damping: float = 0.0
    stiffness: float = 0.0
    air: float = 1.0
    fps: float = 0.0
    #: The node whose own motion it does not feel; -1 for the character itself.
    centre: int | None = None

    limit: str = "cone"
    angle: float = 0.0  #: degrees
    length: float = 1.0  #: of the rod that sets the tempo
    bone: float = 0.0  #: from the pivot to the tip that is seen
    max_speed: float = math.inf
    #: The radius of a spring's disk, and the heights above and below it.
    volume: tuple[float, float, float] = (0.0, 0.0, 0.0)
    turbulence: float = 0.0
    phase: float = 0.0  #: of the turbulence, in radians

    response: str = "none"
    capsule: float = 0.0
    radius: float = 0.0
    tip_only: bool = False
    #: The node that a projection points at; -1 to use its axis.
    toward: int = -1
    #: Indices of lozenges, in the order that they are tested.
    lozenges: tuple[int, ...] = ()
    #: Whether it also meets the lozenges of a character that holds this one in a socket.
    meets_all: bool = False
    #: As for a `Lozenge`.
    is_native: bool = False
    #: The angle in degrees between a row joint's X axis and its bone.
    misalignment: float = 0.0
    #: How far it is from the root of its chain or grid to the tip, for ramps.
    fraction: float = 0.0
    #: The simulation's share beside the animation: one for all clips, or by their names and patterns.
    weight: float | Mapping[str, float] = 1.0

    #: What a bake simulates it with. None leaves that to the outermost definition.
    solver: str | None = "rods"
    #: For the mesh solver, on a link of a chain or a row: a fabric with all of its preset's values, and how far the
    #: tip may stray from its animated position.
    fabric: Fabric | None = None
    reach: float | None = None

    @property
    def contacts(self) -> tuple[int, ...]:
        """The lozenges that it responds to. With no response, its lozenges are only measured against."""
        return () if self.response == "none" else self.lozenges

    def weight_in(self, clip: str | None) -> float:
        """None is the bind pose."""
        if not isinstance(self.weight, Mapping):
            return self.weight
        found = None if clip is None else look_up(self.weight, clip)
        return 1.0 if found is None else found

    def moved(self, numbers: Sequence[int], node_scale: float, scale: float, first_lozenge: int) -> "Driver":
        """The same in a larger rig, where node i is `numbers[i]`. The scales are as for a `Lozenge`."""
        radius, above, below = self.volume
        return dataclasses.replace(
            self,
            node=numbers[self.node],
            toward=numbers[self.toward] if self.toward >= 0 else -1,
            centre=self.centre if self.centre in (None, -1) else numbers[self.centre or 0],
            lozenges=tuple(first_lozenge + index for index in self.lozenges),
            pivot=self.pivot * node_scale,
            target=self.target * node_scale,
            translation=self.translation * node_scale,
            volume=(radius * scale, above * scale, below * scale),
            length=self.length * scale,
            bone=self.bone * scale,
            capsule=self.capsule * scale,
            radius=self.radius * scale,
            reach=None if self.reach is None else self.reach * scale,
        )


@dataclass(frozen=True, eq=False)
class Row:
    """Pendula whose tips are linked sideways."""

    #: Indices of drivers, in order along the row.
    members: tuple[int, ...]
    #: The rest length of the link from each member to the next. A closed row has one for the last too.
    spans: Floats
    stretch: float
    relax: int

    def shifted(self, first: int, scale: float = 1.0) -> "Row":
        """The same where its drivers are numbered from `first`, and it is `scale` times as large."""
        return Row(tuple(first + member for member in self.members), self.spans * scale, self.stretch, self.relax)

    @property
    def links(self) -> list[tuple[int, int]]:
        """The drivers at the two ends of each link."""
        return list(zip(self.members, (*self.members[1:], self.members[0]), strict=True))[: len(self.spans)]


class Term(NamedTuple):
    """One part of the sum that skins and morphs a vertex."""

    node: int
    #: The morph target whose weight multiplies it, or -1.
    target: int
    #: (4,): homogeneous, in the node's coordinates, and multiplied by the node's weight.
    point: Floats


@dataclass(frozen=True, eq=False)
class Face:
    """A socket's node that follows one triangle of a mesh."""

    node: int
    mesh: int
    triangle: int
    corners: tuple[tuple[Term, ...], ...]
    #: The nearest point of the triangle as weights of its corners, and the socket's transform from there.
    barycentric: Floats
    offset: Floats
    rotation: Floats

    def unmorphed(self) -> "Face":
        corners = tuple(tuple(term for term in terms if term.target < 0) for terms in self.corners)
        return dataclasses.replace(self, corners=corners)

    def moved(self, numbers: Sequence[int], node_scales: Sequence[float], parent: int) -> "Face":
        """The same in a larger rig, as for a `Driver`. `parent` is the node's parent in the old one."""
        corners = tuple(
            tuple(Term(numbers[t.node], t.target, t.point * [*[node_scales[t.node]] * 3, 1]) for t in terms)
            for terms in self.corners
        )
        offset = self.offset * node_scales[parent]
        return dataclasses.replace(
            self, node=numbers[self.node], mesh=numbers[self.mesh], corners=corners, offset=offset
        )


@dataclass(frozen=True, eq=False)
class Setup:
    """All that is simulated on one character. Drivers of one node run in this order."""

    drivers: tuple[Driver, ...] = ()
    rows: tuple[Row, ...] = ()
    lozenges: tuple[Lozenge, ...] = ()
    faces: tuple[Face, ...] = ()

    def by_attachment(self) -> dict[str, list[int]]:
        """The indices of each attachment's drivers."""
        groups: dict[str, list[int]] = {}
        for index, driver in enumerate(self.drivers):
            groups.setdefault(driver.attachment, []).append(index)
        return groups

    def without(self, gone: Collection[int]) -> "Setup":
        """The same less some drivers, and less the rows that any of them is in."""
        kept = [index for index in range(len(self.drivers)) if index not in gone]
        numbers = {old: new for new, old in enumerate(kept)}
        rows = [
            dataclasses.replace(row, members=tuple(numbers[member] for member in row.members))
            for row in self.rows
            if all(member in numbers for member in row.members)
        ]
        return dataclasses.replace(self, drivers=tuple(self.drivers[index] for index in kept), rows=tuple(rows))

    @cached_property
    def _columns(self) -> dict[str, Array]:
        return {}

    def column(self, name: str) -> Array:
        """One value of each driver. It must not be changed."""
        if name not in self._columns:
            self._columns[name] = np.array(list(map(operator.attrgetter(name), self.drivers)))
        return self._columns[name]
