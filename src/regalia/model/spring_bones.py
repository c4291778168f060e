"""Spring bones: the simple simulation that VRM and Godot share. `docs/spring-bones.md` has its step."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

#: Spring bones move differently at each frame rate. Their values are taken as tuned at this one.
RATE = 60

Vector: TypeAlias = tuple[float, ...]


@dataclass(frozen=True)
class Collider:
    """A capsule, a sphere or a plane. Its points are in its node's coordinates, and its radius in metres."""

    name: str
    node: int
    #: The ends of a capsule's axis. They are the same point for a sphere or a plane.
    start: Vector
    end: Vector
    radius: float = 0.0
    #: Whether it keeps tips inside itself.
    is_hollow: bool = False
    #: For a plane, the direction of the side that it keeps tips on.
    normal: Vector | None = None


@dataclass(frozen=True)
class Limit:
    """How far a bone may swing, as VRM's draft has it."""

    #: "cone", "hinge" or "spherical".
    kind: str
    #: In radians: one, or for a spherical limit its pitch and its yaw.
    angles: Vector
    rotation: Vector


@dataclass(frozen=True, kw_only=True)
class SpringBone:
    """One joint that swings. Only its tip has inertia, and only that collides."""

    #: The name of the chain that it is in.
    name: str
    node: int
    #: In the node's coordinates.
    tip: Vector
    #: How fast the tip is pushed along the bone's rest direction, and along `gravity_direction`, in m/s.
    stiffness: float
    gravity: float
    #: In the world.
    gravity_direction: Vector = (0.0, -1.0, 0.0)
    #: The fraction of its velocity that the tip loses in each frame.
    drag: float
    #: Of the tip, in metres.
    radius: float
    colliders: tuple[Collider, ...] = ()
    #: The node whose own motion the tip does not feel, or -1.
    centre: int = -1
    #: The one axis that it turns about, in the node's coordinates. VRM has none.
    hinge: Vector | None = None
    #: Only VRM has these.
    limit: Limit | None = None

    def scaled(self, factor: float) -> "SpringBone":
        """The same motion in a model of another size. Points need no change, since their nodes are scaled."""
        return dataclasses.replace(
            self,
            stiffness=self.stiffness * factor,
            gravity=self.gravity * factor,
            radius=self.radius * factor,
            colliders=tuple(dataclasses.replace(each, radius=each.radius * factor) for each in self.colliders),
        )


def renumbered_bones(bones: Iterable[SpringBone], numbers: Sequence[int]) -> tuple[SpringBone, ...]:
    """The same where node i is `numbers[i]`, less what is on a node whose number is -1."""
    return tuple(
        dataclasses.replace(
            bone,
            node=numbers[bone.node],
            centre=numbers[bone.centre] if bone.centre >= 0 else -1,
            colliders=tuple(
                dataclasses.replace(each, node=numbers[each.node]) for each in bone.colliders if numbers[each.node] >= 0
            ),
        )
        for bone in bones
        if numbers[bone.node] >= 0
    )


def colliders_of(bones: Iterable[SpringBone]) -> list[Collider]:
    """Each collider once, in the order in which the bones meet them."""
    return list(dict.fromkeys(collider for bone in bones for collider in bone.colliders))
