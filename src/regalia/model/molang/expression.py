"""A parsed expression, and its evaluation for many moments at once."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regalia.maths.arrays import Floats
from regalia.model.molang.functions import OPERATIONS, PURE_QUERIES
from regalia.model.molang.parser import MOST_TURNS, Parser, Tree

#: Results are clamped to this, so that products of them stay finite in float32.
_LARGEST = 1e9


@dataclass(frozen=True)
class Expression:
    text: str
    #: Unless one of them returns, the last gives the result.
    statements: tuple[Tree, ...] = field(repr=False)
    #: The names that it needs a value for.
    names: frozenset[str] = field(default=frozenset(), repr=False)
    #: Those, and the ones that it can do without.
    reads: frozenset[str] = field(default=frozenset(), repr=False)
    assigns: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def of(cls, written: float | str) -> "Expression":
        """Parse a text. The error does not say where the text came from."""
        if not isinstance(written, str):
            return cls(repr(written), (float(written),))
        parser = Parser(written)
        statements = parser.statements()
        return cls(written, statements, frozenset(parser.needed), frozenset(parser.read), frozenset(parser.assigned))

    def assigned_to(self, name: str) -> "Expression":
        """An expression that leaves this one's result under a name."""
        return Expression(self.text, (("=", name, ("result", self)),), self.names, self.reads, frozenset({name}))

    def __call__(self, values: Mapping[str, ArrayLike]) -> Floats:
        """The result, with the shape that the values broadcast to. A name that has no value is zero."""
        return self.run(dict(values))

    def run(self, known: dict[str, Any], phases: list[Floats] | None = None) -> Floats:
        """The same, but what it assigns is left in `known`.

        `phases` gets the operand of each function that repeats, counted in that function's periods.
        """
        run, last = _Run(known, phases), np.zeros(())
        with np.errstate(all="ignore"):
            for tree in self.statements:
                last = run.value(tree)
        return np.where(run.has_returned, run.result, last)


class _Run:
    """One evaluation. Moments may take different branches, so all are taken, under a mask of those that are live."""

    def __init__(self, known: dict[str, Any], phases: list[Floats] | None) -> None:
        self._known, self._phases = known, phases
        self._live: Any = np.True_
        #: The moments that have left the innermost loop by `break`, or its present turn by `continue`.
        self._left: dict[str, Any] = {}
        self.has_returned: Any = np.False_
        self.result: Any = 0.0

    def value(self, tree: Tree) -> Any:
        if not isinstance(tree, tuple):
            result = self._known.get(tree, 0.0) if isinstance(tree, str) else tree
        elif function := OPERATIONS.get(tree[0]) or PURE_QUERIES.get(tree[0]):
            operands = list(map(self.value, tree[1:]))
            if self._phases is not None and tree[0] in ("sin", "cos", "tan", "mod"):
                self._phases.append(operands[0] / (operands[1] if tree[0] == "mod" else 360))
            result = function[1](*operands)
        else:
            result = self._form(*tree)
        result = np.asarray(result, float)
        return np.where(np.isfinite(result), result, 0).clip(-_LARGEST, _LARGEST)

    def _form(self, kind: str, *parts: Any) -> Any:
        """What is no function of its operands' values."""
        match kind:
            case "'":  # Strings are only ever compared, so a number can stand for each.
                return zlib.crc32(parts[0][1:-1].encode(errors="replace")) % _LARGEST
            case "result":
                return parts[0].run(dict(self._known), self._phases)
            case "ask":
                return self.value(parts[0] if parts[0] in self._known else parts[1])
            case "??":
                return self.value(parts[0] if self._has_value(parts[0]) else parts[1])
            case "?":
                return self._choose(*parts)
            case "=":
                value = self.value(parts[1])
                if self._live.all():
                    self._known[parts[0]] = value
                elif self._live.any():
                    self._known[parts[0]] = np.where(self._live, value, self._known.get(parts[0], 0.0))
                return value
            case "{":
                for statement in parts:
                    self.value(statement)
            case "loop":
                self._loop(*parts)
            case "return":
                self.result = np.where(self._live, self.value(parts[0]), self.result)
                self.has_returned, self._live = self.has_returned | self._live, np.False_
            case _:
                self._left[kind], self._live = self._left[kind] | self._live, np.False_
        return 0.0

    def _has_value(self, tree: Tree) -> bool:
        if isinstance(tree, tuple):
            return tree[0] != "ask" or any(map(self._has_value, tree[1:]))
        return not isinstance(tree, str) or tree in self._known

    def _choose(self, condition: Tree, first: Tree, second: Tree) -> Any:
        holds = self.value(condition) != 0
        before, self._live = self._live, self._live & holds
        if_so = self.value(first)
        after_first, self._live = self._live, before & ~holds
        if_not = self.value(second)
        after = self._live | after_first
        self._live = before if (after == before).all() else after  # Then the condition's shape goes no further.
        return np.where(holds, if_so, if_not)

    def _loop(self, count: Tree, body: Tree) -> None:
        turns, outer = np.floor(self.value(count)), self._left
        self._left = {"break": np.False_}
        for turn in range(int(min(turns.max(), MOST_TURNS))):
            self._left = {"break": self._left["break"] | (self._live & (turn >= turns)), "continue": np.False_}
            self._live = self._live & (turn < turns)
            if not self._live.any():
                break
            self.value(body)
            self._live = self._live | self._left["continue"]
        self._live, self._left = self._live | self._left["break"], outer
