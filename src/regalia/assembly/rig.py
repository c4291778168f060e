"""The result of assembly, and what assembly needs from its caller."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from regalia.definition import Definition, Place
from regalia.dynamics.drivers import Setup
from regalia.model import Image, Model

#: The keys that say which queries an attachment meets. The body meets all.
MARKS = frozenset({"rays", "collisions"})


class Reader(Protocol):
    """Follows a reference that was written at some place in a definition."""

    @property
    def opened(self) -> tuple[Path, ...]: ...

    def read(
        self, reference: str | Path, place: Place | None = None, values: Mapping[str, Any] | None = None
    ) -> Model | Definition: ...

    def check_settings(self, names: Iterable[str], place: Place) -> None: ...

    def read_any(self, reference: str | Path, place: Place | None = None) -> Model | Definition | Image: ...


@dataclass(frozen=True, eq=False)
class Rig:
    """One model that holds every part, and the simulations that act on its nodes."""

    model: Model
    definition: Definition
    setup: Setup = field(default_factory=Setup)
    #: The mesh nodes that each attachment brought.
    parts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    #: For each skin and clip file, its joints that matched one of another name: theirs to the base's.
    loose_matches: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: For each attachment with a model, which of `MARKS` it has.
    marks: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: The nodes of the definition's `roles`.
    roles: Mapping[str, int] = field(default_factory=dict)
    #: For each socket of the definition, its joint and its own node.
    sockets: Mapping[str, tuple[int, int]] = field(default_factory=dict)
