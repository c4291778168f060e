"""How the spring bones of one engine differ from another's."""

from typing import NamedTuple


class Engine(NamedTuple):
    name: str
    #: Whether a bone is pulled toward the pose that a clip gives it. Otherwise its rest pose replaces its keys.
    follows_keys: bool
    has_hinges: bool
    #: Whether it has all of VRM's own: limits, and a centre on any node. Otherwise a centre is the character itself.
    is_vrm: bool
    #: What becomes of a part that it cannot move, to follow the word "so".
    fallback: str


VRM = Engine("VRM", follows_keys=False, has_hinges=False, is_vrm=True, fallback="these stay still")
GODOT = Engine("Godot", follows_keys=True, has_hinges=True, is_vrm=False, fallback="these keep their baked motion")
