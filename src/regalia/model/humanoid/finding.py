"""The search for roles: which evidence is asked, and in which order."""

import math
from collections.abc import Mapping
from weakref import WeakKeyDictionary

from regalia.model.humanoid.body import is_upright, shaped_limbs
from regalia.model.humanoid.extremities import extremities
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.named import named_limbs
from regalia.model.humanoid.relinking import relinked
from regalia.model.humanoid.roles import (
    ARM,
    FINGERS,
    GIVEN,
    LEG,
    NEEDED,
    SIDES,
    Choice,
    Choices,
    Humanoid,
    both,
    choices,
)
from regalia.model.humanoid.trunk import find_trunk
from regalia.model.key_poses import key_poses, world_of
from regalia.model.scene import Model

#: The most poses of its clips in which a skeleton is searched.
_POSES_TRIED = 5
#: Someone who sits leans by less than this.
_SLUMP = math.radians(35)
#: A model never changes, and each stage of a load asks for its roles.
_FOUND: WeakKeyDictionary[Model, dict[tuple[tuple[str, int], ...], Humanoid | None]] = WeakKeyDictionary()


def find_humanoid(model: Model, given: Mapping[str, int] | None = None) -> Humanoid | None:
    """A rig's roles: those `given`, then those that its file names, then those that can be told. None for a beast."""
    found, key = _FOUND.setdefault(model, {}), tuple((given or {}).items())
    if key not in found:
        found[key] = _find(model, given or {})
    return found[key]


def _find(model: Model, given: Mapping[str, int]) -> Humanoid | None:
    figure = Figure(model)
    in_file = {
        role: Choice(node, "in the file's own map")
        for node in reversed(figure.parents)
        if (role := model.nodes[node].role)
    }
    stated = in_file | {role: Choice(node, GIVEN) for role, node in given.items()}
    if _has_limbs(in_file):
        return _with_trunk(figure, stated, is_named=True)
    humanoid = _in_one_pose(figure, stated)
    if (humanoid and _stands(figure, humanoid)) or not model.clips or any(node.skin for node in model.nodes):
        return humanoid
    # The nodes of a file of clips may hold any pose, or one with every bone along X. Its keys show the real shape.
    poses = world_of(model, key_poses(model, _POSES_TRIED).reshape(len(model.nodes), -1, 10)[:, :_POSES_TRIED])
    posed = [figure.in_pose(world) for world in poses.swapaxes(0, 1)]
    for each in posed:
        if (found := _in_one_pose(each, stated)) and _stands(each, found):
            return found
    return humanoid or _seated(posed[0])


def _stands(figure: Figure, humanoid: Humanoid) -> bool:
    return is_upright(figure.places, choices(humanoid.roles, humanoid.roles.values(), ""))


def _seated(figure: Figure) -> Humanoid | None:
    """A figure with named limbs that never stands. Unlike a beast, it holds its back upright or has five fingers."""
    if not _has_limbs(limbs := named_limbs(figure)):
        return None
    found = extremities(figure, limbs) | limbs
    back = figure.places[both(limbs, ARM[0])].mean(0) - figure.places[both(limbs, LEG[0])].mean(0)
    has_hands = all(f"left{finger}Proximal" in found for finger in FINGERS)
    is_seated = back[1] > math.cos(_SLUMP) * math.hypot(*back)
    return _with_trunk(figure, found, is_named=True) if has_hands or is_seated else None


def _in_one_pose(figure: Figure, stated: Choices) -> Humanoid | None:
    humanoid = _search(figure, stated)
    if humanoid and not _is_scaffold(figure, humanoid):
        return humanoid
    body = relinked(figure)
    if body and all(choice.node in body.parents for choice in stated.values()):
        return _search(body, stated) or humanoid
    return humanoid


def _is_scaffold(figure: Figure, humanoid: Humanoid) -> bool:
    """Whether the limbs hang from a bare root, or from controls, and the real spine is elsewhere."""
    hips, roles = humanoid.spine[0], humanoid.roles
    if figure.fork(roles[side + ARM[0]] for side in SIDES) == hips:
        thigh, knee = (figure.places[roles[SIDES[0] + role]] for role in LEG[:2])
        if math.dist(figure.places[hips], thigh) > math.dist(knee, thigh):
            return True
    # If every joint is on the way to the hips or below them, there is no other spine, and no need to read the skin.
    others = set(figure.model.joints or figure.parents).difference([hips], figure.ancestors(hips), figure.below(hips))
    return bool(others) and bool(figure.owned.any()) and not figure.owned[humanoid.spine].any()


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
            # Many things have four limbs. With no name to go by, a humanoid needs a spine, and a head or thumbs.
            if humanoid and len(humanoid.spine) > 1 and humanoid.roles.keys() & {"head", "leftThumbProximal"}:
                return humanoid
    return None


def _with_trunk(figure: Figure, found: Choices, *, is_named: bool) -> Humanoid | None:
    trunk = find_trunk(figure, found, is_named=is_named)
    if not trunk:
        return None
    taken = {choice.node for choice in found.values()}
    found = {role: choice for role, choice in trunk.found.items() if choice.node not in taken} | found
    roles, reasons = {r: choice.node for r, choice in found.items()}, {r: choice.reason for r, choice in found.items()}
    return Humanoid(roles, trunk.spine, trunk.neck, reasons, _loose(figure, roles, trunk.spine[-1]))


def _loose(figure: Figure, roles: Mapping[str, int], chest: int) -> dict[int, int]:
    model = figure.model
    holders = {node: parent for node, parent in figure.parents.items() if parent != model.nodes[node].parent}
    for side in SIDES:
        arm = roles.get(side + "Shoulder", roles[side + ARM[0]])
        for node, holder in ((arm, chest), (roles.get(side + LEG[2], -1), roles[side + LEG[1]])):
            if node >= 0 and holder not in figure.ancestors(node) and node not in (holder, *figure.ancestors(holder)):
                holders[node] = holder
    return {node: holder for node, holder in holders.items() if holder not in (-1, *model.ancestors(node))}
