"""Where a crowd's instances are in the world."""

from numpy.typing import ArrayLike

from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats, Ints
from regalia.runtime import arguments
from regalia.runtime.state import NEXT

#: Positions (instances, 3) and quaternions (instances, 4).
Placement = tuple[Floats, Floats]


def placement(
    players: Array, chosen: Ints, position: ArrayLike | None = None, rotation: ArrayLike | None = None
) -> Placement:
    """What a caller has given, checked; and for what is None, what these instances have."""
    here, facing = players["position"][chosen, NEXT], players["rotation"][chosen, NEXT]
    return (
        here if position is None else arguments.vectors("position", position, chosen.shape, 1e12),
        facing if rotation is None else arguments.turns("rotation", rotation, chosen.shape),
    )


def move(players: Array, chosen: Ints, to: Placement) -> None:
    players["position"][chosen, NEXT], players["rotation"][chosen, NEXT] = to
    players["coasting"][chosen], players["travel"][chosen], players["steered"][chosen] = 0, 0.0, 1


def carry(players: Array, chosen: Ints, start: Placement, end: Placement) -> None:
    """Apply the rigid motion from one placement to another to all that some instances remember of their way."""
    own, turn = players[chosen], transforms.multiply(end[1], transforms.conjugate(start[1]))
    own["position"] = end[0][:, None] + transforms.rotate(turn[:, None], own["position"] - start[0][:, None])
    own["rotation"] = transforms.unit(transforms.multiply(turn[:, None], own["rotation"]))
    own["step_velocity"], own["coasting"] = transforms.rotate(turn, own["step_velocity"]), 1
    players[chosen] = own
