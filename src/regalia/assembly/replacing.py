"""Attachments that take the place of what the base or a part brings, such as a VRM's springs and colliders."""

from collections.abc import Sequence

from regalia.definition import Location
from regalia.errors import suggest
from regalia.rig.setup import Driver, Lozenge


def place_of(name: str, inherited: Sequence[Lozenge], location: Location) -> int:
    """The index of the lozenge that one of this name replaces. Whatever met that meets the new one."""
    names = [lozenge.name for lozenge in inherited]
    if name not in names:
        raise (location / "name").error(
            f"the base has no lozenge {name!r} to replace. {suggest(name, names)} Or take `replace` off."
        )
    return names.index(name)


def replaced(inherited: Sequence[Driver], own: Sequence[Driver]) -> set[int]:
    """The indices of the inherited drivers that are on the joints of some others."""
    nodes = {driver.node for driver in own}
    return {index for index, driver in enumerate(inherited) if driver.node in nodes}
