"""What one assembly leaves for the next version of its definition, so that a small edit costs little."""

from collections.abc import Callable
from typing import Any, TypeVar

from regalia.errors import muted, warn

Result = TypeVar("Result")


class Memo:
    """Each slot keeps its latest result, for as long as it is asked for with an equal key."""

    def __init__(self) -> None:
        self._slots: dict[object, tuple[object, Any, list[str]]] = {}

    def get(self, slot: object, key: object, make: Callable[[], Result]) -> Result:
        """The result gives its warnings every time."""
        if slot not in self._slots or self._slots[slot][0] != key:
            with muted() as heard:
                self._slots[slot] = key, make(), heard
        _, result, warnings = self._slots[slot]
        for message in warnings:
            warn(message)
        return result  # type: ignore[no-any-return]
