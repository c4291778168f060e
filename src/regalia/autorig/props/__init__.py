"""Where a prop goes on a character. `docs/props.md` has the rules.

A prop's own frame is found from its shape (`hafts`, `plates`, `vessels`, `hats`), and a frame on the character from its
joints and skin (`hands`, `seats`). `placing` chooses a free place and lays the one frame on the other.
"""

from regalia.autorig.props.placing import Placement, Props

__all__ = ["Placement", "Props"]
