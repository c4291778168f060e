"""A humanoid's roles, held to VRM's rules: which must be there, and which hangs from which."""

import dataclasses
import itertools
from collections.abc import Mapping

import numpy as np

from regalia.errors import RegaliaError, listing
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model, Node
from regalia.model.humanoid import ARM, FINGERS, LEG, SIDES, Humanoid, find_humanoid
from regalia.model.humanoid.bind_pose import bound_world
from regalia.model.humanoid.roles import NEEDED_BY_VRM
from regalia.model.influences import owned_vertices

#: In lengths of a limb's bone: how near to it a joint of that limb stands, and the middle of that joint's skin.
_ON_AXIS, _ON_LIMB = 0.05, 0.2


def _parent_roles() -> dict[str, str]:
    lines: list[tuple[str, ...]] = [("hips", "spine", "chest", "upperChest", "neck", "head", "jaw")]
    for side in SIDES:
        lines.append(("hips", *(side + role for role in (*LEG, "Toes"))))
        lines.append(("upperChest", *(side + role for role in ("Shoulder", *ARM))))
        lines.append(("head", f"{side}Eye"))
        lines += [(f"{side}Hand", *(side + name + part for part in parts)) for name, parts in FINGERS.items()]
    return {role: parent for line in lines for parent, role in itertools.pairwise(line)}


#: Parents come first. Where a role's parent is missing, that one's own parent stands in.
_PARENTS = _parent_roles()


def humanoid_of(model: Model, given: Mapping[str, int]) -> Humanoid:
    """With only the roles that VRM allows together. A model that lacks one that it needs is refused."""
    remedy = "If it has such joints, name them in the definition's `roles`; else write a .glb, or use `regalia export`."
    if not (humanoid := find_humanoid(model, given)):
        raise RegaliaError(f"{model.name!r} cannot be a VRM, which must be a humanoid with arms and legs. {remedy}")
    roles = dict(humanoid.roles)
    for upper, lower in (("upperChest", "chest"), ("chest", "spine"), ("upperChest", "chest")):
        if upper in roles and lower not in roles:
            roles[lower] = roles.pop(upper)
    for role, parent in _PARENTS.items():
        if any(finger in role for finger in FINGERS) and parent not in roles:
            roles.pop(role, None)
    # Hands and feet are not checked, since `with_ends` can add them.
    if missing := [role for role in NEEDED_BY_VRM if role not in roles and not role.endswith((ARM[2], LEG[2]))]:
        raise RegaliaError(f"{model.name!r} cannot be a VRM: no joint has the role {listing(missing)}. {remedy}")
    return dataclasses.replace(humanoid, roles=roles)


def with_ends(model: Model, humanoid: Humanoid) -> tuple[Model, Humanoid]:
    """With an empty joint for each missing hand or foot, where the limb would end if its two bones were alike."""
    nodes, roles, world = list(model.nodes), dict(humanoid.roles), bound_world(model)
    for side, (top, middle, end) in itertools.product(SIDES, (ARM, LEG)):
        if side + end not in roles:
            above, parent = world[roles[side + top]], world[roles[side + middle]]
            offset = np.linalg.pinv(parent[:3, :3]) @ (parent - above)[:3, 3]
            roles[side + end] = len(nodes)
            nodes.append(Node(side + end, roles[side + middle], tuple(offset.tolist())))
    return dataclasses.replace(model, nodes=tuple(nodes)), dataclasses.replace(humanoid, roles=roles)


def with_roles(model: Model, roles: Mapping[str, int]) -> Model:
    by_node = {node: role for role, node in roles.items()}
    nodes = (dataclasses.replace(node, role=by_node.get(index, "")) for index, node in enumerate(model.nodes))
    return dataclasses.replace(model, nodes=tuple(nodes))


def roles_of(model: Model) -> dict[str, int]:
    return {node.role: index for index, node in enumerate(model.nodes) if node.role}


def holders(model: Model, humanoid: Humanoid) -> dict[int, int]:
    """The joints that do not hang from the part of the body that they belong to, each with that part's joint.

    VRM's animations turn only the joints of roles, so these would stay behind: feet that hang from the root for IK,
    and twist joints beside their limbs.
    """
    roles, found = humanoid.roles, {**_beside_limbs(model, humanoid.roles), **humanoid.loose}
    for role, parent in _PARENTS.items():
        while parent not in roles:
            parent = _PARENTS[parent]
        if role in roles and roles[parent] not in model.ancestors(roles[role]):
            found[roles[role]] = roles[parent]
    for node, holder in found.items():
        if node in model.ancestors(holder):
            raise RegaliaError(
                f"{model.name!r} cannot be a VRM: {model.nodes[holder].name!r} hangs from {model.nodes[node].name!r}, "
                "and must be above it. Name other joints in the definition's `roles`."
            )
    return found


def _beside_limbs(model: Model, roles: Mapping[str, int]) -> dict[int, int]:
    """Joints that stand on the bone of a limb and move its skin, but hang from something else."""
    world, found = bound_world(model), {}
    places, taken = world[:, :3, 3], set(roles.values())
    free = [node for node in sorted(model.joints - taken) if taken.isdisjoint(model.subtree(node))]
    for side, limb in itertools.product(SIDES, (ARM, LEG)):
        for start, end in itertools.pairwise(roles[side + role] for role in limb if side + role in roles):
            bone = places[end] - places[start]
            for node in free:
                if start not in model.ancestors(node) and _is_along(places[node] - places[start], bone, _ON_AXIS, 0):
                    skin = owned_vertices(model, world, [node])[0]
                    if len(skin) and _is_along(skin.mean(0) - places[start], bone, _ON_LIMB, _ON_AXIS):
                        found[node] = start
    return {node: limb for node, limb in found.items() if found.keys().isdisjoint(model.ancestors(node))}


def _is_along(point: Floats, bone: Floats, width: float, margin: float) -> bool:
    """Whether a point is within `width` of a bone that starts at the origin, less `margin` at each end."""
    fraction = np.clip(point @ bone / max(float(bone @ bone), 1e-30), 0, 1)
    is_near = transforms.length(point - bone * fraction) < width * transforms.length(bone)
    return bool(is_near and margin <= fraction <= 1 - margin)
