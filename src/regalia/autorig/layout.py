"""The lozenges of a draft while they are tried: their shapes, what meets each, and which pivots are projected."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regalia.autorig.body_parts import Part, body_parts
from regalia.autorig.colliders import Fit, fits_for, name_for
from regalia.autorig.projections import projections_for
from regalia.autorig.reach import Rods, arm_side
from regalia.definition import Attachment, Definition, Pendulum, Projection, Spring
from regalia.definition.attachments import Hanging, Linked
from regalia.definition.character import GROUND
from regalia.maths.arrays import Floats
from regalia.model.humanoid import find_humanoid
from regalia.rig import Rig
from regalia.rig.setup import Driver

#: An attachment that would leave a lozenge less than this fraction of its volume grows out of that part, as an ear
#: does from a head. It goes without the lozenge, which stays whole for the others.
_LEAST_AT_REST = 0.2
#: The clips may take a lozenge down to this fraction of its volume, or by about a fifth of each side.
_LEAST_IN_CLIPS = 0.5
#: The most shapes for a body that is no humanoid; a pair counts as one. Every link is tested against each of them.
_MOST = 8
#: So many points of a part are enough to choose between a few roundings.
_JUDGED = 1000


@dataclass(eq=False)
class Collider:
    """One lozenge, or a left and a right one."""

    fit: Fit
    is_arm: bool
    #: The attachments that can reach it and meet it, and those that must stay away from it.
    users: set[str] = field(default_factory=set)
    barred: set[str] = field(default_factory=set)
    #: The volume that it must keep.
    least: float = 0.0
    #: The name of the lozenge on each joint that has none yet.
    names: dict[int, str] = field(default_factory=dict)


class Layout:
    """It starts from a rig's bind pose, and `definition` gives it as it then stands."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._model = rig, rig.model
        self._humanoid = find_humanoid(rig.model, rig.roles)
        self._own = {each.name: each for each in rig.definition.attachments}
        #: The drivers of each attachment that can meet new lozenges. Those of a part do so only through `*`.
        self._drivers: dict[str, list[Driver]] = {}
        for driver in rig.setup.drivers:
            is_open = driver.attachment in self._own or driver.meets_all
            if is_open and driver.kind != "projection" and driver.response != "none":
                self._drivers.setdefault(driver.attachment, []).append(driver)
        self._rods = {name: Rods(rig.model, drivers) for name, drivers in self._drivers.items()}
        #: The joints that are to get a projection, and those that have one already.
        self._projected = set[int]()
        self._guarded = {
            each.node for each in rig.setup.drivers if each.kind == "projection" and each.response != "none"
        }
        self._colliders = self._fitted()

    def _fitted(self) -> list[Collider]:
        model, setup = self._model, self._rig.setup
        swinging = {
            below for driver in setup.drivers if driver.kind == "pendulum" for below in model.subtree(driver.node)
        }
        covered = {each.node for each in setup.lozenges}
        taken = {GROUND, *self._own, *(each.name for each in setup.lozenges)}
        parts = body_parts(model, self._humanoid, swinging)
        shapes = (self._best_for(part) for part in parts)
        found = [each for each in shapes if each and (each.users or not self._rods)]
        largest = sorted(found, key=lambda each: -each.fit.volume)[: None if self._humanoid else _MOST]
        colliders = [each for each in found if each in largest and not covered.issuperset(each.fit.joints)]
        for collider in colliders:
            for joint in collider.fit.joints:
                if joint not in covered:
                    collider.names[joint] = _free(name_for(model, self._humanoid, joint), taken)
        return colliders

    def _best_for(self, part: Part) -> Collider | None:
        """The rounding that serves the most attachments, and then fits best where they can touch the part."""
        fits, surface = fits_for(self._model, part), part.points[:: len(part.points) // _JUDGED + 1]
        is_touched = np.zeros(len(surface), bool)
        for rods in self._rods.values():
            is_touched |= rods.can_touch(fits[0], surface)
        surface = surface[is_touched] if is_touched.any() else surface
        colliders = filter(None, map(self._with_users, fits))
        return min(colliders, key=lambda each: (len(each.barred), each.fit.misfit(surface)), default=None)

    def _with_users(self, fit: Fit) -> Collider | None:
        """A shape with what meets it, shrunk so that it leaves their modelled form alone; None if it cannot be."""
        humanoid, least = self._humanoid, _LEAST_AT_REST * fit.volume
        collider = Collider(fit, bool(humanoid and arm_side(self._model, humanoid, fit.joints[0])))
        for name, rods in self._rods.items():
            is_own = name in self._own
            if is_own and humanoid and collider.is_arm and rods.hangs_from_the_waist(humanoid):
                collider.barred.add(name)
            elif not rods.can_reach(fit, humanoid):
                continue
            elif cleared := collider.fit.cleared(rods.points, self._room_for(name), least):
                collider.fit = cleared
                collider.users.add(name)
            elif is_own:
                collider.barred.add(name)
            else:  # A part's `collide` cannot be changed from here.
                return None
        collider.least = _LEAST_IN_CLIPS * collider.fit.volume
        return collider

    def _room_for(self, attachment: str) -> Floats:
        """How far a lozenge must stay from each point of its rods. A projection can provide the capsules' radius."""
        return self._rods[attachment].radii * (not self._is_hanging(attachment))

    def _is_hanging(self, attachment: str) -> bool:
        return isinstance(self._own.get(attachment), Hanging)

    def could_project(self, driver: Driver) -> bool:
        """Whether a driver can have a projection, and has none yet."""
        is_link = (
            driver.kind == "pendulum" and driver.attachment in self._drivers and self._is_hanging(driver.attachment)
        )
        return is_link and driver.node not in self._projected and driver.node not in self._guarded

    def project(self, driver: Driver) -> bool:
        """Keep a driver's pivot out of lozenges. False if that cannot be done, or is done already."""
        if not self.could_project(driver):
            return False
        is_grid = isinstance(self._own[driver.attachment], Linked)
        self._projected.update(each.node for each in (self._drivers[driver.attachment] if is_grid else [driver]))
        return True

    def collider_of(self, lozenge: str) -> Collider | None:
        """None for a lozenge that was there before."""
        return next((each for each in self._colliders if lozenge in each.names.values()), None)

    def make_room(self, collider: Collider, attachment: str, joint: int, point: Floats, depth: float) -> bool:
        """Free an attachment that is caught in a lozenge on a joint, at a point of the bind pose. False if it stays.

        It goes without an arm, which would only push it further into the body. Any other lozenge gives way.
        """
        if collider.is_arm and attachment in self._own:
            collider.users.discard(attachment)
            collider.barred.add(attachment)
            return True
        smaller = collider.fit.retreated(collider.fit.on_first(joint, point), depth)
        if smaller.volume < collider.least:
            return False
        collider.fit = smaller
        return True

    def definition(self) -> Definition:
        """The rig's definition with projections ahead of their pendula, and with the lozenges at its end."""
        colliders = [each for each in self._colliders if each.users or not self._rods]
        taken = {GROUND, *self._own, *(name for each in colliders for name in each.names.values())}
        attachments: list[Attachment] = []
        for name, attachment in self._own.items():
            if owner := self._owner_of(attachment):
                collide = self._collide(attachment, owner, colliders)
                ahead = projections_for(self._model, attachment, self._drivers.get(name, ()), self._projected, collide)
                attachments += [dataclasses.replace(each, name=_free(each.name, taken)) for each in ahead]
                attachment = _colliding(attachment, collide)
            attachments.append(attachment)
        lozenges = [lozenge for each in colliders for lozenge in each.fit.attachments(self._model, each.names)]
        return dataclasses.replace(self._rig.definition, attachments=(*attachments, *lozenges))

    def _owner_of(self, attachment: Attachment) -> str:
        """The attachment whose lozenges it shares: itself, or for a projection that of the pendula behind it."""
        if attachment.name in self._drivers:
            return attachment.name
        nodes = {driver.node for driver in self._rig.setup.drivers if driver.attachment == attachment.name}
        owners = (name for name, drivers in self._drivers.items() if any(each.node in nodes for each in drivers))
        return next(owners, "") if getattr(attachment, "projection", None) else ""

    def _collide(self, attachment: Attachment, owner: str, colliders: list[Collider]) -> Sequence[str]:
        """An attachment's list with the new lozenges. `*` stays unless it would take in one that is barred."""
        before = _table_of(attachment)[1].collide
        if "*" in before:
            if not any(owner in each.barred for each in colliders):
                return before
            before = [each.name for each in self._rig.setup.lozenges]
        added = [name for each in colliders if owner in each.users for name in each.names.values()]
        # The last lozenge has the last word, and nothing may go through the floor.
        return tuple(sorted([*before, *added], key=lambda name: name == GROUND))


def _table_of(attachment: Attachment) -> tuple[str, Pendulum | Spring | Projection]:
    """The key of an attachment's simulation, and its table. A row with none has a pendulum's defaults."""
    tables = ((key, getattr(attachment, key, None)) for key in ("pendulum", "spring", "projection"))
    return next(((key, table) for key, table in tables if table), ("pendulum", Pendulum()))


def _colliding(attachment: Attachment, collide: Sequence[str]) -> Attachment:
    key, table = _table_of(attachment)
    changes: dict[str, Any] = {key: dataclasses.replace(table, collide=collide)}
    return attachment if tuple(collide) == tuple(table.collide) else dataclasses.replace(attachment, **changes)


def _free(name: str, taken: set[str]) -> str:
    """The name, with a number if it is taken. It is taken from then on."""
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    free = next(each for each in itertools.chain([name], numbered) if each not in taken)
    taken.add(free)
    return free
