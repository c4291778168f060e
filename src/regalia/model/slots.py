"""Joints that an artist made to hold things."""

from regalia.model.humanoid import vocabulary

_SLOTS = {"slot", "handslot", "socket", "weapon", "prop", "grip", "item"}


def is_slot_name(name: str) -> bool:
    return not _SLOTS.isdisjoint(vocabulary(name))
