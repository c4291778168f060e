"""The keys of a definition that the stages which build the model can see.

Simulation values are left out, so that tuning one rebuilds no mesh. A stage that needs another key gets a field of
that name here, and `narrowed` fills it in. Until then the stage cannot read the key, and mypy says so.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from regalia.definition import Attachment, Definition, FaceAttachment, JointAttachment, Location, MaterialOverride
from regalia.definition.attachments import Holder, Placed, Positioned

Table = TypeVar("Table")


@dataclass(frozen=True, kw_only=True)
class ModelInputs:
    """From the top of a `Definition`."""

    base: str | Path
    clips: Sequence[str | Path]
    hide: Sequence[str]
    scale: float
    material: str | Path | MaterialOverride | None
    roles: Mapping[str, str]
    clip_roles: Mapping[str, str]
    plant_feet: bool
    inherit: bool
    bind: Mapping[str, str | Path]
    values: Mapping[str, float | Sequence[float]]
    lenient: bool


@dataclass(frozen=True, kw_only=True)
class SocketInputs(Positioned, Holder):
    """From a `Socket`. Of its simulation, its nodes depend only on whether that drives the joint."""

    model: str | Path | None
    model_rotation: Sequence[float]
    pivot_offset: Sequence[float]
    drives_joint: bool


@dataclass(frozen=True, kw_only=True)
class JointSocketInputs(SocketInputs, Placed):
    """From a `JointAttachment`."""


@dataclass(frozen=True, kw_only=True)
class FaceSocketInputs(SocketInputs):
    """From a `FaceAttachment`."""

    mesh: str | None


def narrowed(table: object, kind: type[Table]) -> Table:
    """A dataclass of some kind, with each field taken from the attribute of that name in a larger table."""
    holder: Any = kind
    return kind(**{field.name: getattr(table, field.name) for field in dataclasses.fields(holder)})


def socket_inputs(socket: JointAttachment | FaceAttachment) -> JointSocketInputs | FaceSocketInputs:
    if isinstance(socket, JointAttachment):
        return narrowed(socket, JointSocketInputs)
    return narrowed(socket, FaceSocketInputs)


def located(definition: Definition) -> list[tuple[Attachment, Location]]:
    """Each attachment, and where it was written."""
    listed = Location(definition.source) / "attachment"
    return [(attachment, listed / index) for index, attachment in enumerate(definition.attachments)]
