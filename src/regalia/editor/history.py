"""A document with its undo and redo."""

import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

#: A definition as plain values, as its TOML has them. It may hold bad ones. A stored one is never changed.
Document: TypeAlias = dict[str, Any]

#: Steps of undo. Each holds a whole document, so their number is bounded.
_MOST = 500


class History:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.past: list[Document] = []
        self.future: list[Document] = []
        self._gesture: object = None

    def start_of(self, gesture: object) -> Document:
        """What an edit applies to. All edits of one gesture, such as a drag, start from the same and are one step."""
        return self.past[-1] if gesture is not None and gesture == self._gesture else self.document

    def record(self, document: Document, gesture: object = None) -> None:
        if document == self.document:
            return
        if self.start_of(gesture) is self.document:
            self.past = [*self.past[-_MOST:], self.document]
        self.document, self.future, self._gesture = document, [], gesture

    def rewrite(self, change: Callable[[Document], Document]) -> None:
        """Change every step alike. One that then does nothing is dropped."""
        self.document, self._gesture = change(self.document), None
        for steps in (self.past, self.future):
            changed = [*map(change, steps), self.document]
            steps[:] = [step for step, following in itertools.pairwise(changed) if step != following]

    def undo(self) -> None:
        self._move(self.past, self.future)

    def redo(self) -> None:
        self._move(self.future, self.past)

    def _move(self, source: list[Document], target: list[Document]) -> None:
        if source:
            target.append(self.document)
            self.document, self._gesture = source.pop(), None
