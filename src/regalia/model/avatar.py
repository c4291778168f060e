"""What a VRM file says of its face and its joints. Regalia keys its constraints, and carries the rest along."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regalia.model.materials import Image, Material

_ALONG = {"X": (1, 0, 0), "Y": (0, 1, 0), "Z": (0, 0, 1)}
#: The axes that a constraint can name: one to roll about, or one to aim.
AXES = _ALONG | {
    way + name: tuple(sign * part for part in axis)
    for way, sign in (("Positive", 1), ("Negative", -1))
    for name, axis in _ALONG.items()
}


class MorphBind(NamedTuple):
    """The weight that an expression gives one morph target."""

    #: -1 once the node is gone.
    node: int
    target: int
    #: The target's name, or "". It shows whether an edited mesh still has the target in that place.
    name: str
    weight: float


class MaterialBind(NamedTuple):
    """A colour or a texture transform that an expression gives one material."""

    material: Material
    #: VRM 1.0's other keys.
    values: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Expression:
    name: str
    #: Whether the name is one that VRM defines.
    is_preset: bool
    morphs: tuple[MorphBind, ...] = ()
    colors: tuple[MaterialBind, ...] = ()
    texture_transforms: tuple[MaterialBind, ...] = ()
    #: VRM 1.0's other keys, such as `isBinary`.
    options: Mapping[str, Any] = field(default_factory=dict)


class Constraint(NamedTuple):
    """A node that turns with another."""

    node: int
    source: int
    #: "roll", "aim" or "rotation".
    kind: str
    #: VRM 1.0's other keys: an axis and a weight.
    values: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Avatar:
    expressions: tuple[Expression, ...] = ()
    #: VRM 1.0's `lookAt`.
    gaze: Mapping[str, Any] = field(default_factory=dict)
    #: For mesh nodes, which of the wearer and the others see them, in VRM 1.0's words.
    visibility: Mapping[int, str] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    #: The nodes of the file's own meshes. A mesh that is added follows the expressions by the names of its targets.
    meshes: frozenset[int] = frozenset()
    thumbnail: Image | None = None
    #: The licence terms that the file had as lists, such as its authors, by the text that they were joined into.
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def features(self) -> list[str]:
        """What it has that another format would lose, for messages."""
        has = {
            "expressions": self.expressions,
            "gaze": self.gaze,
            "first-person settings": self.visibility,
            "live constraints": self.constraints,
        }
        return [name for name, items in has.items() if items]

    def renumbered(self, numbers: Sequence[int]) -> "Avatar":
        """The same where node i is `numbers[i]`, or is gone if that is -1."""

        def moved(expression: Expression) -> Expression:
            morphs = (bind._replace(node=numbers[bind.node]) if bind.node >= 0 else bind for bind in expression.morphs)
            return dataclasses.replace(expression, morphs=tuple(morphs))

        constraints = (each._replace(node=numbers[each.node], source=numbers[each.source]) for each in self.constraints)
        return dataclasses.replace(
            self,
            expressions=tuple(map(moved, self.expressions)),
            visibility={numbers[node]: seen for node, seen in self.visibility.items() if numbers[node] >= 0},
            meshes=frozenset(numbers[node] for node in self.meshes) - {-1},
            constraints=tuple(each for each in constraints if min(each.node, each.source) >= 0),
        )
