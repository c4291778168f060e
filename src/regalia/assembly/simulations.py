"""The last step of assembly: lozenges and drivers. Each attachment is a stage of its own."""

import dataclasses

from regalia.assembly import sockets
from regalia.assembly.draft import Draft
from regalia.assembly.equip import Equipped
from regalia.assembly.inputs import located
from regalia.assembly.motion import Collider, make_drivers, not_moved_by
from regalia.assembly.stages import Runner, skipping_missing
from regalia.definition import ClothAttachment, Definition, LozengeAttachment, RowAttachment
from regalia.definition.attachments import Linked, Simulated
from regalia.definition.character import GROUND
from regalia.rig.setup import Driver, Lozenge, Setup


def make_setup(definition: Definition, equipped: Equipped, run: Runner) -> Setup:
    """The simulations that the base and the parts brought, followed by the definition's own."""
    draft, hierarchy = equipped.draft, equipped.hierarchy
    lozenges = [*draft.lozenges, *_own_lozenges(definition, equipped, run)]
    colliders = tuple(
        Collider(each.name, frozenset([each.node, *hierarchy.ancestors(each.node)] if each.node >= 0 else ()))
        for each in lozenges
    )
    drivers, rows = _inherited_drivers(draft, colliders), list(draft.rows)
    for attachment, location in located(definition):
        if isinstance(attachment, Simulated) and attachment.simulate:
            if isinstance(attachment, ClothAttachment) and attachment.name in draft.cloth_rows:
                attachment = _as_rows(attachment, *draft.cloth_rows[attachment.name])
            with skipping_missing(definition.lenient):
                own_drivers, own_rows = run(
                    attachment.name,
                    make_drivers,
                    attachment,
                    location,
                    draft.sockets.get(attachment.name),
                    hierarchy,
                    equipped.world,
                    equipped.rest_world,
                    colliders,
                    lenient=definition.lenient,
                )
                rows += [row.shifted(len(drivers)) for row in own_rows]
                weight = attachment.weight
                drivers += own_drivers if weight == 1 else [dataclasses.replace(d, weight=weight) for d in own_drivers]
    if definition.solver == "mesh":  # That still holds when another definition wears this one.
        drivers = [each if each.solver else dataclasses.replace(each, solver="mesh") for each in drivers]
    return Setup(tuple(drivers), tuple(rows), tuple(lozenges), tuple(draft.faces))


def _own_lozenges(definition: Definition, equipped: Equipped, run: Runner) -> list[Lozenge]:
    lozenges, hierarchy, world = [], equipped.hierarchy, equipped.world
    for attachment, location in located(definition):
        if isinstance(attachment, LozengeAttachment):
            with skipping_missing(definition.lenient):
                lozenges.append(run(attachment.name, sockets.make_lozenge, attachment, location, hierarchy, world))
    if definition.ground is not None:
        lozenges.append(sockets.make_ground(GROUND, definition.ground))
    return lozenges


def _inherited_drivers(draft: Draft, colliders: tuple[Collider, ...]) -> list[Driver]:
    """Those that collide with `*` gain the definition's own lozenges, and a part's gain the base's too."""
    drivers, own = list(draft.drivers), range(len(draft.lozenges), len(colliders))
    for index, driver in enumerate(drivers):
        if driver.meets_all:
            of_base = range(draft.base_lozenges if index >= draft.base_drivers else 0)
            gained = not_moved_by([driver.node], [*of_base, *own], colliders)
            drivers[index] = dataclasses.replace(driver, lozenges=driver.lozenges + gained)
    return drivers


def _as_rows(cloth: ClothAttachment, pattern: str, closed: bool) -> RowAttachment:
    """A cloth's grid swings as any other rows of joints do."""
    values = {field.name: getattr(cloth, field.name) for field in dataclasses.fields(Linked)}
    return RowAttachment(joint=pattern, cycle=closed, **values)
