"""Reading the parts of a character."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from regalia.assembly import materials
from regalia.assembly.reader import Reader
from regalia.assembly.references import References
from regalia.assembly.stages import noting_warnings, skipping_missing
from regalia.definition import Definition, Location, MaterialOverride
from regalia.errors import MAX_NESTING, listing, shown, warn
from regalia.model import Model, edit
from regalia.model.names import matches
from regalia.rig import Rig
from regalia.rig.setup import Setup


class Parts:
    """Each part as a rig, made once however often it is used, so that the output holds its meshes once.

    `build` assembles a definition, on a base if one is given.
    """

    def __init__(self, reader: Reader, build: Callable[[Definition, "Parts", Rig | None], Rig]) -> None:
        self.reader, self._build, self._references = reader, build, References(reader)
        #: By the identity of a file's content, which the reader keeps alive: its rig, and the warnings of making it.
        self._rigs: dict[int, tuple[Rig, list[str]]] = {}
        self._overridden: dict[tuple[Model, object, Path], materials.Overridden] = {}
        #: The definitions that are being assembled, outermost first.
        self._open: list[Definition] = []

    def read(self, reference: str | Path, location: Location, values: Mapping[str, Any]) -> Rig:
        content = self.reader.read(reference, location, values)
        if id(content) in self._rigs:
            rig, warnings = self._rigs[id(content)]
            for message in warnings:
                warn(message)
            return rig
        with noting_warnings() as warnings:
            if isinstance(content, Model):
                rig = self._with_own_motion(self._references.resolved(content), Definition(base=reference))
            else:
                rig = self._nested(content, location)
        self._rigs[id(content)] = rig, warnings
        return rig

    def with_material(
        self, model: Model, material: str | Path | MaterialOverride | None, location: Location, *, lenient: bool
    ) -> Model:
        """A model with a `material` applied. The same change to the same model gives the same `Material` objects."""
        if material is None:
            return model
        with skipping_missing(lenient):
            key = model, material, location.folder
            if key not in self._overridden:
                self._overridden[key] = materials.override(model, material, self.reader, location)
            model, bare = self._overridden[key]
            if bare:
                warn(
                    f"{location}: the texture shows as one colour on {listing(bare)}, for lack of texture coordinates."
                )
        return model

    def _nested(self, definition: Definition, location: Location) -> Rig:
        if any(definition is other for other in self._open):
            loop = [shown(other.source.path) for other in (*self._open, definition) if other.source]
            raise location.error(f"a definition cannot hold itself: {' > '.join(loop)}.")
        if len(self._open) >= MAX_NESTING:
            raise location.error("this is over the limit of 32 nested models.")
        self._open.append(definition)
        try:
            return self._build(definition, self, None)
        finally:
            self._open.pop()

    def _with_own_motion(self, model: Model, definition: Definition) -> Rig:
        """A model with the simulations of its own file. These also meet the lozenges of whoever wears it."""
        if not model.attachments:
            return Rig(model, definition)
        rig = self._build(dataclasses.replace(definition, attachments=model.attachments), self, Rig(model, definition))
        drivers = tuple(dataclasses.replace(driver, meets_all=True, is_native=True) for driver in rig.setup.drivers)
        lozenges = tuple(dataclasses.replace(lozenge, is_native=True) for lozenge in rig.setup.lozenges)
        return dataclasses.replace(rig, setup=dataclasses.replace(rig.setup, drivers=drivers, lozenges=lozenges))


def vacated(rig: Rig, patterns: Collection[str], prefix: str) -> Rig:
    """The rig with nothing in the sockets that fit some pattern, once their names have the prefix."""
    model = rig.model
    tops = [
        i
        for i, node in enumerate(model.nodes)
        if node.socket and any(matches(prefix + node.socket, p) for p in patterns)
    ]
    gone = {below for top in tops for below in model.subtree(top)[1:]}
    if not gone:
        return rig
    nodes = tuple(
        dataclasses.replace(node.without_geometry(), socket="", light=None) if i in gone else node
        for i, node in enumerate(model.nodes)
    )
    clips = tuple(
        dataclasses.replace(clip, tracks=tuple(t for t in clip.tracks if t.node not in gone)) for clip in model.clips
    )
    model = dataclasses.replace(model, nodes=nodes, clips=clips)
    cloths = [left for cloth in rig.cloths if (left := cloth.remaining_in(model))]
    if not rig.parts and vars(rig.setup) == vars(Setup()) and gone.isdisjoint(model.joints):  # Nothing refers to them.
        kept = {old: new for new, old in enumerate(index for index in range(len(nodes)) if index not in gone)}
        model = edit.keeping(model, list(kept))
        cloths = [cloth.moved([kept.get(index, -1) for index in range(len(nodes))]) for cloth in cloths]
    return dataclasses.replace(rig, model=model, cloths=tuple(cloths))
