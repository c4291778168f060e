"""What all instances, bakes and pictures of one character share."""

import dataclasses
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from regalia.assembly.outfit import covered
from regalia.assembly.stages import run_directly
from regalia.definition import Definition
from regalia.errors import RegaliaError
from regalia.model import Model
from regalia.model.names import look_up
from regalia.model.validate import checked_model
from regalia.rig import Rig
from regalia.rig.rig import scheduled
from regalia.rig.setup import Setup
from regalia.runtime.names import Names

if TYPE_CHECKING:
    from regalia.kernels.compiled_rig import CompiledRig
    from regalia.runtime.loops import Loops
    from regalia.runtime.meshes import Meshes


class Prototype:
    """A rig, and what is derived from it.

    Each part is made when it is first needed, since importing Numba takes longer than most commands do.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, self.model, self.setup, self.names = rig, rig.model, rig.setup, Names(rig)
        self._undressed: dict[frozenset[int], Prototype] = {}

    def __reduce__(self) -> tuple[type["Prototype"], tuple[Rig]]:
        return Prototype, (self.rig,)

    @cached_property
    def compiled(self) -> "CompiledRig":
        from regalia.compile.compiler import compile_rig

        return compile_rig(self.rig)

    @cached_property
    def loops(self) -> "Loops":
        from regalia.runtime.loops import Loops

        return Loops(self.rig, self.compiled)

    @cached_property
    def meshes(self) -> "Meshes":
        from regalia.runtime.meshes import Meshes

        return Meshes(self.model)

    def playing(self, model: Model, setup: Setup) -> "Prototype":
        """The same character with other keys in its clips, and with what is left to simulate on top of those."""
        other = Prototype(scheduled(dataclasses.replace(self.rig, model=model, setup=setup)))
        other.loops, other.meshes = self.loops, self.meshes
        return other

    def without(self, meshes: Collection[int]) -> "Prototype":
        """The one whose meshes show while some are hidden: a skin that covers takes its cut with it."""
        outfit = self.rig.outfit
        gone = frozenset(mesh for layer in outfit.layers if layer.covers for mesh in layer.meshes if mesh in meshes)
        if not gone or not self.rig.uncut:
            return self
        if gone not in self._undressed:
            whole = dataclasses.replace(self.rig, model=self.rig.uncut, outfit=outfit.without(gone), uncut=None)
            self._undressed[gone] = Prototype(covered(whole, whole.model, run_directly))
        return self._undressed[gone]

    @property
    def tick(self) -> float:
        """The seconds of one tick."""
        return 1 / self.rig.definition.rate

    def travel(self, clip: int) -> Sequence[float]:
        """The velocity that an in-place clip stands for, in character space. Clip -1 is the bind pose."""
        return (look_up(self.rig.definition.travel, self.model.clips[clip].name) if clip >= 0 else None) or (0, 0, 0)


class Assembled:
    """The base class of `Character`, which lets `instance` accept one without importing `character` in a circle."""

    _prototype: Prototype


def prototype_of(subject: Assembled | Model) -> Prototype:
    """That of a character, or of a model as a character with no attachments."""
    if isinstance(subject, Model):
        return Prototype(Rig(checked_model(subject), Definition(base=subject.name or "model")))
    if not isinstance(subject, Assembled):
        raise RegaliaError(f"a Model or a Character is needed, not {subject!r}. Make one with `read` or `load`.")
    return subject._prototype
