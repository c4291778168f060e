"""Molang's text to trees, with the names that they read and assign."""

import re
from typing import Any, TypeAlias

import numpy as np

from regalia.errors import RegaliaError, suggest
from regalia.model.molang.functions import OPERATIONS, PURE_QUERIES

#: A number, a name, or a tuple of an operation and its operands.
Tree: TypeAlias = float | str | tuple[Any, ...]

#: Molang's own limit on a loop. Here it also holds for loops within loops, taken together.
MOST_TURNS = 1024
#: The most tokens and levels of nesting of a statement, which keep its evaluation within Python's recursion limit.
_LONGEST, _DEEPEST = 400, 40
_MOST_LETTERS = 40_000
_TOKEN = re.compile(
    r"([0-9]+\.?[0-9]*(?:e[+-]?[0-9]+)?|\.[0-9]+)f?|([^\W\d][\w.]*)|('[^']*'|&&|\|\||\?\?|->|[<>=!]=|\S)"
)
_SHORT = {"q": "query", "v": "variable", "t": "temp", "c": "context"}
_RANKS = {
    "??": 1,
    "?": 2,
    "||": 3,
    "&&": 4,
    "==": 5,
    "!=": 5,
    "<": 6,
    "<=": 6,
    ">": 6,
    ">=": 6,
    "+": 7,
    "-": 7,
    "*": 8,
    "/": 8,
}


def full_name(name: str) -> str:
    """A name in lower case, with `q.` expanded to `query.`, and so on."""
    prefix, dot, rest = name.lower().partition(".")
    return _SHORT.get(prefix, prefix) + dot + rest if dot else prefix


def _is_name(token: Tree) -> bool:
    return isinstance(token, str) and bool(re.match(r"[^\W\d]", token))


def _is_string(token: Tree) -> bool:
    return isinstance(token, str) and len(token) > 1 and token.startswith("'")


def _kind(tree: Tree) -> str:
    return str(tree[0]) if isinstance(tree, tuple) else ""


def _literal(tree: Tree) -> str:
    """A number or a string as it is written in a name; nothing for any other tree."""
    if isinstance(tree, tuple) and tree[0] == "'":
        return str(tree[1])
    return f"{tree:g}" if isinstance(tree, float) else ""


class Parser:
    """Reads one text. The three sets of names are complete once `statements` has returned."""

    def __init__(self, text: str) -> None:
        self._text = text
        #: Names that are read before they have been assigned; and those of them that have no `??` to fall back on.
        self.read, self.needed = set[str](), set[str]()
        self.assigned = set[str]()
        #: Names that have been assigned whichever way the conditions so far have gone.
        self._certain = set[str]()
        #: How often the loops around the present token can repeat it; 0 outside any.
        self._turns = 0
        if len(text) > _MOST_LETTERS:
            raise self._error(f"it is over the limit of {_MOST_LETTERS:,} letters.")
        self._tokens: list[Tree] = [
            float(number) if number else full_name(name) or sign
            for number, name, sign in reversed(_TOKEN.findall(text.lower()))
        ]
        self._start = len(self._tokens)

    def _error(self, message: str) -> RegaliaError:
        return RegaliaError(f"the expression {self._text[:80]!r} cannot be read: {message}")

    def _accept(self, token: str) -> bool:
        if self._tokens[-1:] != [token]:
            return False
        self._tokens.pop()
        return True

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._error(
                f"{token!r} is missing {f'before {self._tokens[-1]!r}' if self._tokens else 'at its end'}."
            )

    def statements(self) -> tuple[Tree, ...]:
        found: list[Tree] = []
        while self._tokens and not (found and _kind(found[-1]) == "return"):
            if not self._accept(";"):
                self._start = len(self._tokens)
                found.append(self._statement(0, 0))
                if self._tokens:
                    self._expect(";")
        return tuple(found)

    def _statement(self, rank: int, depth: int) -> Tree:
        if self._accept("return"):
            return "return", self._assignment(rank, depth)
        # A cuboid model may have controls of these names, so they are special only in a loop.
        for word in ("break", "continue"):
            if self._turns and self._accept(word):
                return (word,)
        return self._assignment(rank, depth)

    def _assignment(self, rank: int, depth: int) -> Tree:
        if self._tokens[-2:-1] != ["="] or not isinstance(self._tokens[-1], str):
            return self._binary(rank, depth)
        name, _ = str(self._tokens.pop()), self._tokens.pop()
        value = self._binary(rank, depth)
        self.assigned.add(name)
        self._certain.add(name)
        return "=", name, value

    def _binary(self, rank: int, depth: int) -> Tree:
        before, left = set(self.needed), self._operand(depth)
        while self._tokens and isinstance(sign := self._tokens[-1], str) and _RANKS.get(sign, 0) > rank:
            self._tokens.pop()
            if sign == "?":
                left = "?", left, *self._branches(depth + 1)
                continue
            if sign == "??" and (isinstance(left, str) or _kind(left) == "ask"):  # That name may be without a value.
                self.needed = before
            left = sign, left, self._binary(_RANKS[sign], depth + 1)
        return left

    def _branches(self, depth: int) -> tuple[Tree, Tree]:
        before = set(self._certain)
        first = self._statement(0, depth)
        after_first, self._certain = self._certain, before
        second = self._statement(1, depth) if self._accept(":") else 0.0
        self._certain &= after_first
        return first, second

    def _operand(self, depth: int) -> Tree:
        if depth > _DEEPEST or not self._tokens:
            raise self._error("it is nested too deeply." if self._tokens else "it ends where a value should come.")
        if self._start - len(self._tokens) > _LONGEST:
            raise self._error(f"a statement is over the limit of {_LONGEST} words and signs.")
        token = self._tokens.pop()
        if not isinstance(token, str):
            return token
        if token in ("-", "+", "!"):
            return "==" if token == "!" else token, 0.0, self._operand(depth + 1)
        if token == "(":
            inner = self._assignment(0, depth + 1)
            self._expect(")")
            return inner
        if token == "{":
            return self._block(depth + 1)
        if _is_string(token):
            return "'", token
        if not _is_name(token):
            raise self._error(f"{token!r} has no meaning here.")
        return self._word(token, depth)

    def _block(self, depth: int) -> Tree:
        inner = []
        while not self._accept("}"):
            if not self._accept(";"):
                inner.append(self._statement(0, depth))
                if self._tokens[-1:] != ["}"]:
                    self._expect(";" if self._tokens else "}")
        return "{", *inner

    def _word(self, word: str, depth: int) -> Tree:
        """A constant, a call or a name."""
        if (constant := {"pi": np.pi, "true": 1.0, "false": 0.0}.get(word.removeprefix("math."))) is not None:
            return constant
        last = word
        while self._accept("->"):  # What another entity knows is one more name that needs a value.
            if not self._tokens or not _is_name(last := str(self._tokens.pop())):
                raise self._error("a name is missing after '->'.")
            word += f"->{last}"
        if not self._accept("("):
            return self._name(word)
        if word == "loop":
            return self._loop(depth + 1)
        operands = self._operands(depth, takes_strings=last.startswith("query."))
        if word in PURE_QUERIES and len(operands) >= PURE_QUERIES[word][0]:
            return word, *operands
        if last.startswith("query."):
            return self._query(word, operands)
        name = word.removeprefix("math.")
        if name not in OPERATIONS:
            raise self._error(f"there is no function {word!r}. {suggest(name, filter(str.isidentifier, OPERATIONS))}")
        if len(operands) != OPERATIONS[name][0]:
            raise self._error(f"{name} takes {OPERATIONS[name][0]} values, not {len(operands)}.")
        return name, *operands

    def _name(self, name: str) -> str:
        if name not in self._certain:
            self.read.add(name)
            self.needed.add(name)
        return name

    def _query(self, name: str, operands: list[Tree]) -> Tree:
        """A query with plain operands has a name of its own, as `query.position(1)`, and falls back on the bare one."""
        written = list(map(_literal, operands))
        if not written or not all(written):
            return self._name(name)
        self.read.add(whole := f"{name}({','.join(written)})")
        return "ask", whole, self._name(name)

    def _loop(self, depth: int) -> Tree:
        count, outer, certain = self._binary(0, depth), self._turns, set(self._certain)
        self._turns = max(outer, 1) * int(min(max(count, 1), MOST_TURNS) if isinstance(count, float) else MOST_TURNS)
        if self._turns > MOST_TURNS:
            raise self._error(f"its loops can be over the limit of {MOST_TURNS:,} turns.")
        self._expect(",")
        body = self._statement(0, depth)
        self._expect(")")
        self._turns, self._certain = outer, certain
        return "loop", count, body

    def _operands(self, depth: int, *, takes_strings: bool) -> list[Tree]:
        operands: list[Tree] = []
        while not self._accept(")"):
            if operands:
                self._expect(",")
            operands.append(operand := self._binary(0, depth + 1))
            if isinstance(operand, tuple) and operand[0] == "'" and not takes_strings:
                raise self._error(f"the text {operand[1][:40]} has no meaning here.")
        return operands
