"""The last step of assembly: lozenges and drivers. Each attachment is a stage of its own."""

import dataclasses

from regalia.assembly import sockets
from regalia.assembly.cloth import ClothRows
from regalia.assembly.draft import Draft
from regalia.assembly.equip import Equipped
from regalia.assembly.inputs import located
from regalia.assembly.motion import Collider, make_drivers, not_moved_by
from regalia.assembly.replacing import place_of, replaced
from regalia.assembly.stages import Runner, skipping_missing
from regalia.definition import ChainAttachment, ClothAttachment, Definition, LozengeAttachment, RowAttachment
from regalia.definition.attachments import Linked, Simulated
from regalia.definition.character import GROUND
from regalia.rig.setup import Driver, Lozenge, Setup


def make_setup(definition: Definition, equipped: Equipped, run: Runner) -> Setup:
    """The simulations that the base and the parts brought, followed by the definition's own."""
    draft, hierarchy = equipped.draft, equipped.hierarchy
    lozenges = _lozenges(definition, equipped, run)
    colliders = tuple(
        Collider(each.name, frozenset([each.node, *hierarchy.ancestors(each.node)] if each.node >= 0 else ()))
        for each in lozenges
    )
    drivers, rows = _inherited_drivers(draft, colliders), list(draft.rows)
    shown, gone = {cloth.attachment for cloth in draft.cloths}, set[int]()
    for attachment, location in located(definition):
        replaces = isinstance(attachment, ChainAttachment | RowAttachment) and attachment.replace
        if isinstance(attachment, Simulated) and (attachment.simulate or replaces):
            grid = draft.cloth_rows.get(attachment.name)
            if isinstance(attachment, ClothAttachment) and grid and attachment.name in shown:
                attachment = _as_rows(attachment, grid)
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
                gone |= replaced(draft.drivers, own_drivers) if replaces else set()
                if attachment.simulate:
                    rows += [row.shifted(len(drivers)) for row in own_rows]
                    drivers += [_finished(driver, attachment, grid) for driver in own_drivers]
    if definition.solver == "mesh":  # That still holds when another definition wears this one.
        drivers = [each if each.solver else dataclasses.replace(each, solver="mesh") for each in drivers]
    setup = Setup(tuple(drivers), tuple(rows), tuple(lozenges), tuple(draft.faces))
    return setup.without(gone) if gone else setup


def _finished(driver: Driver, attachment: Simulated, grid: ClothRows | None) -> Driver:
    """A driver with its attachment's `weight`, and with what was painted on its joint."""
    if attachment.weight != 1:
        driver = dataclasses.replace(driver, weight=attachment.weight)
    if grid and driver.kind == "pendulum" and driver.node in grid.reaches:
        reach = grid.reaches[driver.node]
        return dataclasses.replace(driver, reach=reach, angle=driver.angle if reach else 0.0)
    return driver


def _lozenges(definition: Definition, equipped: Equipped, run: Runner) -> list[Lozenge]:
    inherited, hierarchy, world = equipped.draft.lozenges, equipped.hierarchy, equipped.world
    lozenges = list(inherited)
    for attachment, location in located(definition):
        if isinstance(attachment, LozengeAttachment):
            with skipping_missing(definition.lenient):
                made = run(attachment.name, sockets.make_lozenge, attachment, location, hierarchy, world)
                if attachment.replace:
                    lozenges[place_of(attachment.name, inherited, location)] = made
                else:
                    lozenges.append(made)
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


def _as_rows(cloth: ClothAttachment, grid: ClothRows) -> RowAttachment:
    """A cloth's grid swings as any other rows of joints do."""
    values = {field.name: getattr(cloth, field.name) for field in dataclasses.fields(Linked)}
    return RowAttachment(joint=grid.pattern, cycle=grid.closed, **values)
