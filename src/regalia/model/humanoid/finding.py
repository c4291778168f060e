"""The search for roles: which evidence is asked, and in which order."""

from collections.abc import Mapping

from regalia.model.humanoid.body import is_upright, shaped_limbs
from regalia.model.humanoid.extremities import extremities
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.named import named_limbs
from regalia.model.humanoid.roles import NEEDED, Choice, Choices, Humanoid
from regalia.model.humanoid.trunk import find_trunk
from regalia.model.scene import Model


def find_humanoid(model: Model, given: Mapping[str, int] | None = None) -> Humanoid | None:
    """A rig's roles: those `given`, then those that its file names, then those that can be told. None for a beast."""
    figure = Figure(model)
    in_file = {
        role: Choice(node, "in the file's own map")
        for node in reversed(figure.parents)
        if (role := model.nodes[node].role)
    }
    stated = in_file | {role: Choice(node, "given") for role, node in (given or {}).items()}
    if _has_limbs(in_file):
        return _with_trunk(figure, stated, is_named=True)
    return _search(figure, stated)


def _has_limbs(found: Choices) -> bool:
    return all(role in found for role in NEEDED)


def _search(figure: Figure, stated: Choices) -> Humanoid | None:
    limbs = named_limbs(figure) | stated
    if _has_limbs(limbs):
        if stated or is_upright(figure.model.rest_world[:, :3, 3], limbs) or is_upright(figure.places, limbs):
            return _with_trunk(figure, extremities(figure, limbs) | limbs, is_named=True)
        return None
    taken = {choice.node for choice in stated.values()}
    for shaped in shaped_limbs(figure, stated):
        limbs = {role: choice for role, choice in shaped.items() if choice.node not in taken} | stated
        if _has_limbs(limbs):
            humanoid = _with_trunk(figure, extremities(figure, limbs) | limbs, is_named=False)
            # Many things have four limbs. With no name to go by, it takes a head or thumbs to be a humanoid.
            if humanoid and humanoid.roles.keys() & {"head", "leftThumbProximal"}:
                return humanoid
    return None


def _with_trunk(figure: Figure, found: Choices, *, is_named: bool) -> Humanoid | None:
    trunk = find_trunk(figure, found, is_named=is_named)
    if not trunk:
        return None
    taken = {choice.node for choice in found.values()}
    found = {role: choice for role, choice in trunk.found.items() if choice.node not in taken} | found
    roles, reasons = {r: choice.node for r, choice in found.items()}, {r: choice.reason for r, choice in found.items()}
    return Humanoid(roles, trunk.spine, trunk.neck, reasons)
