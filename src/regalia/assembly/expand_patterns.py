"""Chains and row patterns, expanded into the one attachment for each joint or row that a CDF needs."""

import dataclasses
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from regalia.assembly.assemble import assemble
from regalia.assembly.reader import Reader
from regalia.definition import Attachment, ChainAttachment, Definition, JointAttachment, Pendulum, Ramp, RowAttachment
from regalia.definition.kinds import along
from regalia.errors import warn
from regalia.maths import transforms
from regalia.model.names import is_pattern
from regalia.rig import Rig
from regalia.rig.setup import Driver

Table = TypeVar("Table")


def needs_expanding(attachment: Attachment) -> bool:
    """Whether some of its values are known only once the character has been assembled."""
    if not isinstance(attachment, RowAttachment):
        return isinstance(attachment, ChainAttachment)
    table = attachment.projection or attachment.pendulum or Pendulum()
    values = [*vars(attachment).values(), *vars(table).values()]
    has_open_default = isinstance(table, Pendulum) and not all(
        isinstance(v, float) for v in (table.capsule, table.length, table.damping, table.stiffness)
    )
    return has_open_default or is_pattern(attachment.joint) or any(isinstance(value, Ramp) for value in values)


def expanded(definition: Definition, reader: Reader) -> Definition:
    """The definition with no chain, pattern, ramp or default that depends on the skeleton."""
    off = {
        each.name for each in definition.attachments if needs_expanding(each) and not getattr(each, "simulate", True)
    }
    on: list[Any] = list(definition.attachments)
    on = [dataclasses.replace(each, simulate=True) if each.name in off else each for each in on]
    rig = assemble(dataclasses.replace(definition, attachments=tuple(on)), reader)
    attachments: list[Attachment] = []
    taken = {attachment.name for attachment in rig.definition.attachments}
    for attachment in rig.definition.attachments:
        parts = list(_expand(rig, attachment)) if needs_expanding(attachment) else [attachment]
        if isinstance(attachment, ChainAttachment) and attachment.replace:
            warn(f"left out what a CDF cannot say: 'replace' of {attachment.name!r}.")
        for number, part in enumerate(parts, 1):
            part = _at_fraction(part, 0, simulate=False) if attachment.name in off else part
            name = f"{attachment.name}_{number:02}"
            while name in taken:
                name += "_"
            taken.add(name)
            attachments.append(dataclasses.replace(part, name=name) if parts[1:] else part)
    return dataclasses.replace(rig.definition, attachments=tuple(attachments))


def _at_fraction(table: Table, fraction: float, **changes: Any) -> Table:
    ramps = {key: along(value, fraction) for key, value in vars(table).items() if isinstance(value, Ramp)}
    return dataclasses.replace(table, **(ramps | changes))  # type: ignore[type-var]


def _pendulum(rig: Rig, table: Pendulum, driver: Driver, **changes: Any) -> Pendulum:
    own = {key: getattr(driver, key) for key in ("damping", "stiffness", "capsule", "radius", "length")}
    return _at_fraction(
        table, driver.fraction, collide=tuple(rig.setup.lozenges[n].name for n in driver.lozenges), **(own | changes)
    )


def _expand(rig: Rig, attachment: Attachment) -> Iterator[Attachment]:
    model, drivers = rig.model, [driver for driver in rig.setup.drivers if driver.attachment == attachment.name]
    if isinstance(attachment, ChainAttachment):
        for driver in drivers:
            world = model.rest_world[driver.node]
            axis = transforms.unit(world[:3, :3] @ driver.rod @ transforms.orientation(world)) * driver.length
            pendulum = _pendulum(
                rig, attachment.pendulum, driver, length=None, axis=tuple((axis.round(9) + 0.0).tolist())
            )
            yield JointAttachment(
                name=attachment.name,
                joint=model.unique_name(driver.node),
                redirect=True,
                pendulum=pendulum,
                weight=attachment.weight,
            )
    elif isinstance(attachment, RowAttachment):
        starts = [number for number, driver in enumerate(drivers) if "_x00_" in model.nodes[driver.node].name] or [0]
        for start, end in zip(starts, [*starts[1:], len(drivers)], strict=True) if drivers else ():
            first = drivers[start]
            row = _at_fraction(
                attachment,
                first.fraction,
                joint=model.nodes[first.node].name,
                relax=round(along(attachment.relax, first.fraction)),
            )
            if row.projection:
                yield dataclasses.replace(row, projection=_at_fraction(row.projection, first.fraction))
            else:  # A row has one capsule, where each of our joints has its own.
                capsule = float(np.mean([driver.capsule for driver in drivers[start:end]]))
                yield dataclasses.replace(
                    row, pendulum=_pendulum(rig, row.pendulum or Pendulum(), first, capsule=capsule)
                )
