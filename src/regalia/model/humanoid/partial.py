"""Roles in a rig that has only some of a body, as a shirt's or a glove's has. Names alone can give them."""

import numpy as np

from regalia.model.humanoid.extremities import fingers
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.named import ENDS, first_called, named_limbs
from regalia.model.humanoid.roles import SIDES
from regalia.model.scene import Model


def partial_roles(model: Model) -> dict[str, int]:
    """They are guesses, to be checked against where a whole body has its joints."""
    figure = Figure(model)
    roles = {side + end: first_called(figure, -1, side, words) for side in SIDES for end, words in ENDS.items()}
    roles |= {role: choice.node for role, choice in named_limbs(figure).items()}
    roles["head"] = first_called(figure, -1, "", {"head"})
    for side in SIDES:
        if (hand := roles[side + "Hand"]) >= 0:
            found = fingers(figure, side, hand, np.array([0.0, 0.0, 1.0]))
            roles |= {role: choice.node for role, choice in found.items()}
    return {role: node for role, node in roles.items() if node in model.joints}
