"""The long bones of a humanoid's arms and legs."""

from collections.abc import Mapping, Sequence

from regalia.model.humanoid import SIDES


def limb_bones(roles: Mapping[str, int], *limbs: Sequence[str]) -> list[tuple[int, int]]:
    """The joints at both ends of each bone of some limbs, such as ARM and LEG, that a rig has. The left come first."""
    names = [(side + limb[i], side + limb[i + 1]) for side in SIDES for limb in limbs for i in (0, 1)]
    return [(roles[upper], roles[lower]) for upper, lower in names if upper in roles and lower in roles]
