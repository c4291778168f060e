"""The top of a definition."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from regalia.definition.attachments import MATERIAL, MATERIAL_HELP, UNIT, Attachment, MaterialOverride
from regalia.definition.fabric import SOLVER
from regalia.definition.kinds import (
    File,
    Flag,
    ListOr,
    Lookup,
    Many,
    Name,
    Number,
    Rotation,
    Table,
    Typed,
    Vector,
    value,
)
from regalia.definition.licence import Licence
from regalia.definition.motion import OFFSET
from regalia.definition.source import Location, Source

VERSION = 1

#: The name of the lozenge that `ground` makes.
GROUND = "ground"

VELOCITY = Vector((3,), Number(-1000, 1000, "m/s"))
SETTING = ListOr(Rotation(), Number(-1e9, 1e9))


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """The figures past which `check` fails."""

    overlap: float = value(Number(0, 1e6, "mm"), "The deepest overlap with a lozenge.", 5.0)
    limit: float = value(Number(0, 180, "degrees"), "The largest angle past a limit.", 0.1)
    pinned: float = value(Number(0, 1), "The share of a clip that a link may spend at its limit.", 0.95)
    jitter: float = value(Number(0, 1e6, "mm"), "How far a tip may move in a tick, at rest.", 0.1)
    seam: float = value(Number(0, 180, "degrees"), "The jump in pose across a loop's seam.", 0.5)
    seam_speed: float = value(
        Number(0, 1e6), "The change of velocity across the seam, over the largest elsewhere.", 2.0
    )
    area: float = value(Number(0, 1), "The share of the loose area that may be in the body or the floor.", 0.01)
    depth: float = value(Number(0, 1), "How deep it may lie without counting, as a share of the height.", 0.005)
    pierced: float = value(Number(0, 1), "The share of a clip in which a limb may pass through an attachment.", 0.0)
    layers: float = value(Number(0, 1), "The share of the loose area that may cross another garment.", 0.05)
    props: float = value(Number(0, 1), "The share of the loose area that may be in props and rigid parts.", 0.05)
    stretch: float = value(Number(0, 1e6), "The fraction by which an attachment's edges may grow.", 1.0)
    pop: float = value(Number(0, 1e6), "How far it may jump from a clip into the next, as a share of the height.", 0.03)
    skin: float = value(Number(0, 1e6, "cm²"), "The skin that may show through clothes, on a figure 1.8 m tall.", 40.0)


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A base model and an ordered list of attachments.

    Paths are relative to the file that it was read from or, if it was built in code, to the working folder.
    """

    version: int = value(Number(1, VERSION, whole=True), "The version of this format.", VERSION)
    base: str | Path = value(File(), "The model that gives the skeleton, meshes and clips.")
    clips: Sequence[str | Path] = value(Many(File()), "Files with more clips.", ())
    hide: Sequence[str] = value(Many(Name("mesh")), "Meshes of the base to leave out; patterns too.", ())
    scale: float = value(UNIT, "The base's unit.", 1.0)
    material: str | Path | MaterialOverride | None = value(MATERIAL, MATERIAL_HELP, None)
    solver: str = value(SOLVER, "What a bake simulates chains, rows and cloth with. Live motion uses rods.", "rods")
    rate: float = value(Number(10, 1000, "ticks a second"), "The rate of the simulation's clock.", 60.0)
    loop: Mapping[str, bool] = value(Lookup(Flag(), Name("clip")), "Whether clips loop, by name or pattern.", {})
    travel: Mapping[str, Sequence[float]] = value(
        Lookup(VELOCITY, Name("clip")), "The velocity that in-place clips stand for, by name or pattern.", {}
    )
    joins: bool = value(
        Flag(), "Whether a bake makes the loose parts agree wherever a clip ends on the pose that one starts on.", False
    )
    follows: Mapping[str, Sequence[str]] = value(
        Lookup(Many(Name("clip")), Name("clip")), "For clips, by name or pattern, those that they are played after.", {}
    )
    roles: Mapping[str, str] = value(
        Lookup(Name("joint")), "Humanoid roles to the base's joints, where they are not found.", {}
    )
    clip_roles: Mapping[str, str] = value(
        Lookup(Name("joint")), "The same for the rigs of clip files that have these joints.", {}
    )
    plant_feet: bool = value(Flag(), "Whether feet that a retargeted clip plants stay put, and on the floor.", True)
    inherit: bool = value(Flag(), "Whether the simulations that the base brings apply, such as a VRM's.", True)
    bind: Mapping[str, str | Path] = value(
        Lookup(File(), Name("socket")), "Models for any sockets, by name or pattern, in place of their own.", {}
    )
    values: Mapping[str, float | Sequence[float]] = value(
        Lookup(SETTING), "Values for the controls of cuboid models, and for Molang's queries.", {}, key="set"
    )
    lenient: bool = value(
        Flag(), "Goes on, with a warning, without parts and joints that are missing, as games do.", False
    )
    wind: Sequence[float] = value(VELOCITY, "The velocity of the air.", (0.0, 0.0, 0.0))
    ground: float | None = value(OFFSET, "The height of a floor that attachments collide with.", None)
    licence: Licence | None = value(Table(Licence), "Its terms, for a VRM. They cannot widen a file's own.", None)
    thresholds: Thresholds = value(Table(Thresholds), "What `check` allows.", Thresholds(), key="check")
    attachments: Sequence[Attachment] = value(
        Many(Typed(get_args(Attachment))), "What the character wears, in order.", (), key="attachment"
    )
    source: Source | None = field(default=None, compare=False, repr=False)

    def _check(self, location: Location) -> None:
        taken = set() if self.ground is None else {GROUND}
        for index, attachment in enumerate(self.attachments):
            if attachment.name in taken:
                raise (location / "attachment" / index / "name").error(
                    f"the name {attachment.name!r} is taken. Give each attachment its own."
                )
            taken.add(attachment.name)


def checked_definition(document: Mapping[str, Any] | Definition, source: Source | None) -> Definition:
    """Check every value of a parsed document, or of a definition that was built in code."""
    if source and isinstance(document, Definition) and not _is_in_order(document, source):
        source = dataclasses.replace(source, lines={})
    location = Location(source)
    version = document.get("version") if isinstance(document, Mapping) else None
    if isinstance(version, int) and version > VERSION:
        raise (location / "version").error(f"version {version} is newer than this Regalia reads. Upgrade it.")
    checked: Definition = Table(Definition).read(document, location)
    if source and not isinstance(document, Definition):
        source = dataclasses.replace(source, names=tuple(each.name for each in checked.attachments))
    return dataclasses.replace(checked, source=source)


def _is_in_order(definition: Definition, source: Source) -> bool:
    """Whether the attachments still stand where the document has them, so that its line numbers hold."""
    listed = definition.attachments if isinstance(definition.attachments, Sequence) else ()
    return all(getattr(each, "name", None) == name for each, name in zip(listed, source.names, strict=False))


def path_entries(document: dict[str, Any]) -> Iterator[tuple[Any, str | int]]:
    """Each list or table of a plain document that names a file, with the key of that name."""
    yield from ((document["clips"], index) for index in range(len(document.get("clips", ()))))
    yield from ((document["bind"], socket) for socket in document.get("bind", ()))
    holders = [document, *document.get("attachment", [])]
    for table in holders + [table["material"] for table in holders if isinstance(table.get("material"), dict)]:
        yield from ((table, key) for key in ("base", "model", "material", "texture") if isinstance(table.get(key), str))
    yield from ((table["select"], "mask") for table in holders if "mask" in table.get("select", ()))
