"""Running the mesh solver ahead of the rods, so that baking, checking and drawing all see the same motion."""

import dataclasses
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from regalia.model import Clip, Model
from regalia.offline.baking import bake_clips
from regalia.offline.joins import Joins
from regalia.offline.junctions import Junctions
from regalia.offline.progress import Progress
from regalia.offline.rods import RodSolver
from regalia.runtime.prototype import Prototype

if TYPE_CHECKING:
    from regalia.offline.mesh.solver import MeshSolver


class Presolver:
    """`fps`, `loop` and `settle` are a bake's."""

    def __init__(self, prototype: Prototype, fps: float, loop: bool | None, settle: float) -> None:
        self._prototype, self._chosen = prototype, prototype.rig.mesh_drivers
        self._fps, self._loop, self._settle = fps, loop, settle
        self.junctions = Junctions(prototype, loop)
        nodes = {prototype.setup.drivers[index].node for index in self._chosen}
        #: Every driver of a joint that the mesh solver moves. It works on top of the others, so they are in its keys.
        self._keyed = [index for index, driver in enumerate(prototype.setup.drivers) if driver.node in nodes]

    @cached_property
    def solver(self) -> "MeshSolver":
        """Only for a character that has garments of the mesh solver."""
        from regalia.offline.mesh.solver import MeshSolver

        # A projection keeps a rod's pivot out of lozenges, which a sheet has no need of.
        projections = [index for index in self._keyed if self._prototype.setup.drivers[index].kind == "projection"]
        rest = self._without(projections + self._chosen, self._prototype.model)
        return MeshSolver(self._prototype, self._chosen, rest)

    def solve(self, numbers: list[int], progress: Progress | None = None) -> Prototype:
        """The character with the mesh solver's motion keyed into some clips, and only the rods left to simulate.

        Its nodes, meshes, loops and the numbers of its clips stay the same.
        """
        if not self._chosen:
            return self._prototype
        model, numbers = self._prototype.model, [number for number in numbers if number >= 0]
        baked = self.bake(self.mesh_joins, numbers, progress) if numbers else []
        clips = dict(enumerate(model.clips)) | dict(zip(numbers, baked, strict=True))
        return self._without(self._keyed, dataclasses.replace(model, clips=tuple(clips.values())))

    def bake(self, joins: Joins, numbers: list[int], progress: Progress | None) -> list[Clip]:
        """Some clips with the keys of one solver."""
        return bake_clips(joins.solver, numbers, self._fps, self._loop, self._settle, progress, joins)

    def shiver(self, clip: int) -> dict[str, float]:
        """As `MeshSolver.shiver`, from where the clip starts in a bake. Empty if there is nothing for that solver."""
        return self.solver.shiver(clip, self.mesh_joins.ends(clip).start) if self._chosen and clip >= 0 else {}

    @cached_property
    def mesh_joins(self) -> Joins:
        return Joins(self.solver, self.junctions, self._fps, self._settle)

    def rod_joins(self, solved: Prototype) -> Joins:
        """What the rods of a character from `solve` start and end on in a bake."""
        return Joins(RodSolver(solved), self.junctions, self._fps, self._settle)

    def _without(self, drivers: Collection[int], model: Model) -> Prototype:
        return self._prototype.playing(model, self._prototype.setup.without(set(drivers)))
