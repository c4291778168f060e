"""The types of attachment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeAlias

from regalia.definition.fabric import FABRIC, SOLVER, Fabric
from regalia.definition.kinds import (
    ByClip,
    Choice,
    Color,
    File,
    Flag,
    Lookup,
    Many,
    Name,
    Number,
    OneOrMany,
    Ramp,
    Ramped,
    Rotation,
    Table,
    Text,
    TextOr,
    Vector,
    value,
)
from regalia.definition.motion import ANGLE, OFFSET, SIZE, Pendulum, Projection, Spring
from regalia.definition.paint import Stroke
from regalia.definition.selection import Selection
from regalia.definition.source import Location

UNIT = Number(1e-6, 1e6, "m")
_SPACE = Choice(("joint", "character"))
_REPLACE_HELP = "On its joints, it takes the place of what the base or a part simulates, such as a VRM's springs."


@dataclass(frozen=True, kw_only=True)
class MaterialOverride:
    """Changes to a model's materials. What is not given stays as it is."""

    color: str | None = value(Color(), "The base colour, which tints a texture.", None)
    texture: str | Path | None = value(File(), "An image for the base colour.", None)
    metallic: float | None = value(Number(0, 1), "0 for cloth, wood or skin; 1 for metal.", None)
    roughness: float | None = value(Number(0, 1), "0 is a mirror; 1 is matt.", None)
    double_sided: bool | None = value(Flag(), "Whether the backs of triangles are drawn.", None)
    only: str = value(Text(), "The names of the materials to change, as a pattern.", "*")


MATERIAL = TextOr(File(), Table(MaterialOverride))
MATERIAL_HELP = "An image, a model whose materials replace these, or a table of changes."


@dataclass(frozen=True, kw_only=True)
class _Named:
    name: str = value(Text(), "A name that no other attachment has.")


@dataclass(frozen=True, kw_only=True)
class Simulated(_Named):
    """An attachment that can have a simulation."""

    simulate: bool = value(Flag(), "False switches its simulation off, and keeps its values.", True)
    weight: float | Mapping[str, float] = value(
        ByClip(Number(0, 1)), "The simulation's share beside the animation. A clip that a table leaves out has 1.", 1.0
    )


@dataclass(frozen=True, kw_only=True)
class Holder(_Named):
    """An attachment that brings a model."""

    scale: float | None = value(UNIT, "The model's unit.", None)
    material: str | Path | MaterialOverride | None = value(MATERIAL, MATERIAL_HELP, None)
    hidden: bool = value(Flag(), "Leaves the model's meshes out; its joints and socket stay.", False)
    rays: bool = value(Flag(), "Marks the model as one that rays hit.", False)
    collisions: bool = value(Flag(), "Marks the model as one that other objects collide with.", False)


@dataclass(frozen=True, kw_only=True)
class Positioned(_Named):
    """An attachment that has a position and a rotation."""

    position: Sequence[float] = value(Vector((3,), OFFSET), "Where it is.", (0.0, 0.0, 0.0))
    rotation: Sequence[float] = value(
        Rotation(), "Degrees about X, then Y, then Z; or a quaternion x, y, z, w.", (0.0, 0.0, 0.0)
    )


@dataclass(frozen=True, kw_only=True)
class _OnJoint(_Named):
    joint: str = value(Name("joint"), "The joint that it moves with.")


@dataclass(frozen=True, kw_only=True)
class Placed(Positioned, _OnJoint):
    """An attachment that has a transform relative to a joint."""

    position_space: str = value(_SPACE, "What `position` is relative to, in the bind pose.", "joint")
    rotation_space: str = value(_SPACE, "What `rotation` is relative to, in the bind pose.", "joint")


@dataclass(frozen=True, kw_only=True)
class SkinAttachment(Holder):
    """A mesh that the character's skeleton deforms. It adds the joints that the base lacks."""

    TYPE: ClassVar[str] = "skin"

    model: str | Path = value(File(), "The file that holds the mesh.")
    covers: bool = value(Flag(), "What it hides of the base and of earlier skins is cut away or tucked in.", False)
    weights: str = value(
        Choice(("own", "transfer")), 'With "transfer", it takes its weights and morphs from the body.', "own"
    )
    position: Sequence[float] = value(
        Vector((3,), OFFSET), "Moves a garment whose weights are transferred, in character space.", (0.0, 0.0, 0.0)
    )
    rotation: Sequence[float] = value(Rotation(), "Turns it about its origin, before it is moved.", (0.0, 0.0, 0.0))
    joints: Mapping[str, str] = value(
        Lookup(Name("joint")), "The part's joint names to the base's, where matching needs help.", {}
    )
    match: str = value(
        Choice(("loose", "name")),
        'With "name", joints match only by name in any case, and new ones keep their place in character space.',
        "loose",
    )

    def _check(self, location: Location) -> None:
        if (any(self.position) or any(self.rotation[:3])) and self.weights != "transfer":
            raise (location / ("position" if any(self.position) else "rotation")).error(
                'a skin with its own weights goes where its joints are. To place it, set `weights = "transfer"`.'
            )


@dataclass(frozen=True, kw_only=True)
class Socket(Simulated, Positioned, Holder):
    """What joint sockets and face sockets have in common."""

    model: str | Path | None = value(File(), "A model or another definition; none for an empty socket.", None)
    model_rotation: Sequence[float] = value(Rotation(), "Turns the model within the socket.", (0.0, 0.0, 0.0))
    pivot_offset: Sequence[float] = value(
        Vector((3,), OFFSET), "Shifts the model, or the redirected joint, in the socket's axes.", (0.0, 0.0, 0.0)
    )
    pendulum: Pendulum | None = value(Table(Pendulum), "Makes it swing.", None)
    spring: Spring | None = value(Table(Spring), "Makes it bounce.", None)

    @property
    def simulation(self) -> Pendulum | Spring | Projection | None:
        return self.pendulum or self.spring or getattr(self, "projection", None)

    @property
    def drives_joint(self) -> bool:
        return bool(getattr(self, "redirect", False) or getattr(self, "projection", None))

    def _check(self, location: Location) -> None:
        given = [key for key in ("pendulum", "spring", "projection") if getattr(self, key, None)]
        if len(given) > 1:
            raise (location / given[1]).error(
                f"a socket takes one simulation, not both `{given[0]}` and `{given[1]}`. "
                "Put a second attachment on the same joint."
            )
        if self.simulation and (ramps := self.simulation.ramps()):
            raise (location / given[0] / ramps[0]).error("only a chain or a row takes a ramp. Give one number.")
        if self.pendulum and self.pendulum.length is not None:
            raise (location / "pendulum" / "length").error("a socket's rod is its `axis`, such as [0, -0.3, 0].")
        if self.drives_joint and not given:
            raise (location / "redirect").error("`redirect` needs a `pendulum` or a `spring` to redirect.")


@dataclass(frozen=True, kw_only=True)
class JointAttachment(Socket, Placed):
    """A socket on a joint. It may hold a model, and it may swing, bounce or be projected."""

    TYPE: ClassVar[str] = "joint"

    redirect: bool = value(Flag(), "The simulation drives the joint and all below it.", False)
    projection: Projection | None = value(Table(Projection), "Moves the joint out of lozenges.", None)


@dataclass(frozen=True, kw_only=True)
class FaceAttachment(Socket):
    """A socket that follows the nearest triangle of the skin. It is placed in character space, in the bind pose."""

    TYPE: ClassVar[str] = "face"

    mesh: str | None = value(
        Name("mesh"), "The skin attachment or mesh to look in, or a pattern; all if not given.", None
    )


@dataclass(frozen=True, kw_only=True)
class LozengeAttachment(Placed):
    """A collision shape on a joint: every point within `radius` of a box."""

    TYPE: ClassVar[str] = "lozenge"

    size: Sequence[float] = value(Vector((3,), SIZE), "The half-extents of the box.", (0.0, 0.0, 0.0))
    radius: float = value(SIZE, "The rounding that is added all around the box.", 0.0)
    solver: str | None = value(SOLVER, "The one solver that meets it; both if not given.", None)
    replace: bool = value(Flag(), "It takes the place of the base's lozenge of the same name, such as a VRM's.", False)


@dataclass(frozen=True, kw_only=True)
class Hanging(Simulated):
    """What chains, rows and cloth have in common: either solver can move them."""

    solver: str | None = value(SOLVER, "What a bake simulates it with, in place of the definition's.", None)
    fabric: str | Fabric | None = value(FABRIC, "For the mesh solver: a preset, or a table of values.", None)
    reach: float | Ramp | None = value(
        Ramped(SIZE), "For the mesh solver: how far it may stray from where the animation puts it.", None
    )


def _refuse_axis(pendulum: Pendulum | None, location: Location) -> None:
    if pendulum and pendulum.axis is not None:
        raise (location / "pendulum" / "axis").error("here each rod follows its bone. Set the tempo with `length`.")


@dataclass(frozen=True, kw_only=True)
class ChainAttachment(Hanging):
    """A pendulum on each matching joint and on all joints below it."""

    TYPE: ClassVar[str] = "chain"

    joint: str = value(Name("joint"), "The first joint of the chain, or a pattern for many chains.")
    path: Sequence[str] = value(
        Many(Name("joint")),
        "The joints that follow the first, in place of all below it. The last only marks the tip.",
        (),
    )
    pendulum: Pendulum = value(Table(Pendulum), "How each link swings.", Pendulum())
    replace: bool = value(Flag(), _REPLACE_HELP, False)

    def _check(self, location: Location) -> None:
        _refuse_axis(self.pendulum, location)


@dataclass(frozen=True, kw_only=True)
class Linked(Hanging):
    """What rows and cloth have in common."""

    pendulum: Pendulum | None = value(Table(Pendulum), "How each joint swings.", None)
    projection: Projection | None = value(Table(Projection), "Moves each joint out of lozenges instead.", None)
    cone_rotation: Sequence[float] = value(
        Vector((3,), ANGLE), "Turns the limit: about its axis, and about the joint's Y and Z.", (0.0, 0.0, 0.0)
    )
    stretch: float | Ramp = value(
        Ramped(Number(0, 10)), "The fraction by which a sideways link may grow or shrink.", 0.1
    )
    relax: float | Ramp = value(
        Ramped(Number(0, 20, whole=True)), "Passes over the sideways links; 0 leaves their length free.", 3
    )
    turbulence: Sequence[float] = value(
        Vector((2,), Number(0, 100)),
        "Flutter at speed: radians of phase between neighbours, and a multiple of the damping.",
        (0.5, 0.0),
    )
    max_speed: float | Ramp = value(
        Ramped(Number(0.01, 1000, "m/s")), "The highest speed of a rod's end about its pivot.", 8.0
    )

    def _check(self, location: Location) -> None:
        _refuse_axis(self.pendulum, location)
        if self.pendulum and self.projection:
            raise (location / "projection").error(
                "a row takes a `pendulum` or a `projection`. For both, put the projection in an earlier row "
                "attachment on the same joints."
            )


@dataclass(frozen=True, kw_only=True)
class _OnGrid(_Named):
    joint: str = value(Name("joint"), "The first joint of a row, such as cape_x00_y01, or a pattern for many rows.")
    cycle: bool = value(Flag(), "Links the last joint to the first, as in a skirt.", False)


@dataclass(frozen=True, kw_only=True)
class RowAttachment(Linked, _OnGrid):
    """Rows of a joint grid named `name_xNN_yNN`, each joint linked to its neighbours."""

    TYPE: ClassVar[str] = "row"

    replace: bool = value(Flag(), _REPLACE_HELP, False)


@dataclass(frozen=True, kw_only=True)
class ClothShape(_Named):
    """The keys of a cloth that decide its grid and its weights, as against how it moves."""

    mesh: str | Sequence[str] = value(
        OneOrMany(Name("mesh")), "A mesh or a skin attachment; or a pattern or a list, for several that hang as one."
    )
    select: Selection | None = value(Table(Selection), "The part of those that is cloth; all if not given.", None)
    paint: Sequence[Stroke] = value(
        Many(Table(Stroke)), "Strokes that add to that or take from it, pin it, or give it a reach.", ()
    )
    joint: str | None = value(Name("joint"), "The joint that it hangs from; that of its top if not given.", None)
    grid: Sequence[int] | None = value(
        Vector((2,), Number(1, 32, whole=True)), "Columns and rows of joints; chosen by its shape if not given.", None
    )
    pin: float | None = value(
        Number(0, 0.9), "The share of its height that stays put; by its shape if not given.", None
    )
    cycle: bool | None = value(Flag(), "Whether it goes all round, as a skirt does; by its shape if not given.", None)
    double_sided: bool = value(Flag(), "Draws the backs of its triangles too, which show as it swings.", False)


@dataclass(frozen=True, kw_only=True)
class ClothAttachment(Linked, ClothShape):
    """A stiff mesh that hangs, such as a cape. It is given a joint grid and weights, and swings as rows."""

    TYPE: ClassVar[str] = "cloth"


Attachment: TypeAlias = (
    SkinAttachment
    | JointAttachment
    | FaceAttachment
    | LozengeAttachment
    | ChainAttachment
    | RowAttachment
    | ClothAttachment
)
