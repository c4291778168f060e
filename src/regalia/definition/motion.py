"""The tables that set up a simulation: `pendulum`, `spring` and `projection`."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from regalia.definition.kinds import Choice, Many, Name, Number, Ramp, Ramped, TextOr, Vector, value
from regalia.definition.source import Location

SIZE = Number(0, 100, "m")
OFFSET = Number(-1000, 1000, "m")
ANGLE = Number(-360, 360, "degrees")
#: A socket's rod where `axis` does not give one.
SOCKET_ROD = (0.0, 0.5, 0.0)
_AXIS = Vector((3,), Number(-100, 100, "m"), shortest=0.001)


@dataclass(frozen=True, kw_only=True)
class _Collider:
    radius: float | Ramp = value(Ramped(SIZE), "The radius of the capsule or sphere that collides.", 0.0)
    collide: Sequence[str] = value(
        Many(Name("lozenge")), "The lozenges to stay out of, in order; patterns too.", ("*",)
    )

    def ramps(self) -> list[str]:
        """The keys that hold a ramp."""
        return [item.name for item in dataclasses.fields(self) if isinstance(getattr(self, item.name), Ramp)]


@dataclass(frozen=True, kw_only=True)
class _Particle(_Collider):
    mass: float | Ramp = value(Ramped(Number(0.01, 1000, "kg")), "It only weakens the stiffness.", 1.0)
    gravity: float | Ramp = value(Ramped(Number(-1e5, 1e5, "m/s²")), "Positive is downward.", 9.81)
    damping: float | Ramp | None = value(
        Ramped(Number(0, 1000, "1/s")), "Drag for each unit of speed: 1 on a socket, 4 on a chain or row.", None
    )
    stiffness: float | Ramp | None = value(
        Ramped(Number(0, 999)),
        "The pull toward the target, in N for a pendulum and N/m for a spring: 0 on a socket, 10 on a chain or row.",
        None,
    )
    air: float | Ramp = value(
        Ramped(Number(0, 1)), "1 damps motion through the world; 0, motion relative to the character.", 1.0
    )
    fps: float | Ramp | None = value(
        Ramped(Number(1, 2000, "steps a second")), "Above the character's rate, it subdivides each tick.", None
    )


@dataclass(frozen=True, kw_only=True)
class Pendulum(_Particle):
    """A rod that swings about its pivot, within a limit."""

    limit: str = value(Choice(("cone", "half-cone", "hinge")), "The shape that the rod stays in.", "cone")
    angle: float | Ramp = value(
        Ramped(Number(0, 179, "degrees")), "The largest angle between the rod and its axis.", 45.0
    )
    plane_rotation: float | Ramp = value(Ramped(ANGLE), "Turns the plane of a hinge or half-cone about the axis.", 0.0)
    axis: Sequence[float] | None = value(_AXIS, "A socket's rod, in its own axes: [0, 0.5, 0].", None)
    length: float | Ramp | str | None = value(
        TextOr(Choice(("bone",)), Ramped(Number(0.001, 100, "m"))),
        "A chain's or row's rod, which sets the tempo: 0.5. \"bone\" is each bone's own length.",
        None,
    )
    target: Sequence[float] = value(
        Vector((2,), ANGLE),
        "Where stiffness pulls: the axis tilted about the plane's normal, then turned about the axis.",
        (0.0, 0.0),
    )
    capsule: float | Ramp | None = value(
        Ramped(SIZE), "The length that collides: a socket's rod, or a bone and a quarter.", None
    )
    contact: str = value(Choice(("capsule", "tip")), "Whether all of that collides, or its end.", "capsule")
    response: str = value(
        Choice(("short-arc", "directed", "vrm", "none")),
        'How the rod leaves a lozenge. "vrm" steps as VRM does.',
        "short-arc",
    )
    centre: str | None = value(
        Name("joint"), 'With the "vrm" response: a node whose own motion it does not feel. It replaces `air`.', None
    )

    def _check(self, location: Location) -> None:
        if self.response == "vrm" and (self.contact != "tip" or self.limit == "half-cone"):
            raise (location / "response").error('a "vrm" response needs `contact = "tip"`, and a cone or a hinge.')
        if self.centre is not None and self.response != "vrm":
            raise (location / "centre").error('`centre` needs `response = "vrm"`. Or else lower `air`.')
        if self.response == "directed" and self.limit != "hinge":
            raise (location / "response").error('a "directed" response needs `limit = "hinge"`.')


@dataclass(frozen=True, kw_only=True)
class Spring(_Particle):
    """A particle on an elastic tether, within two half-ellipsoids that share a disk."""

    range: float = value(SIZE, "The radius of the disk, which lies in the socket's XY plane.", 0.5)
    range_scale: Sequence[float] = value(
        Vector((2,), Number(0, 1000)), "The heights along +Z and -Z, as multiples of the radius.", (1.0, 1.0)
    )
    range_rotation: Sequence[float] = value(
        Vector((2,), ANGLE), "Turns the volume about the socket's X, then its Z.", (0.0, 0.0)
    )
    target: Sequence[float] = value(
        Vector((3,), OFFSET), "Where stiffness pulls, in the socket's axes.", (0.0, 0.0, 0.0)
    )
    response: str = value(Choice(("short-vector", "none")), "How it leaves a lozenge.", "short-vector")


@dataclass(frozen=True, kw_only=True)
class Projection(_Collider):
    """Moves a joint out of lozenges. It has no mass and no motion of its own."""

    response: str = value(
        Choice(("short-vector", "directed", "none")), "By the shortest way, or against the axis.", "short-vector"
    )
    axis: Sequence[float] | None = value(_AXIS, "The joint is pushed the opposite way: [0, 1, 0].", None)
    toward: str | None = value(Name("joint"), "A joint; the direction to it replaces the axis.", None)
    capsule: float | Ramp = value(Ramped(SIZE), "The length that collides, along the axis.", 0.0)

    def _check(self, location: Location) -> None:
        if self.axis is not None and self.toward is not None:
            raise (location / "toward").error("give `axis` or `toward`, not both.")
        if self.response == "short-vector":
            for key in ("axis", "toward", "capsule"):
                if getattr(self, key):
                    raise (location / key).error(f'`{key}` needs `response = "directed"`.')
