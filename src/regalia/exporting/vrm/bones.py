"""A humanoid's roles, held to VRM's rules: which must be there, and which hangs from which."""

import dataclasses
import itertools
from collections.abc import Mapping

import numpy as np

from regalia.errors import RegaliaError, listing
from regalia.maths import transforms
from regalia.model import Clip, Model, Track, edit
from regalia.model.humanoid import ARM, FINGERS, LEG, SIDES, Humanoid, find_humanoid
from regalia.model.humanoid.roles import NEEDED_BY_VRM

#: A joint that gets a new parent is keyed this many times a second, besides when its old carriers were.
_FPS = 30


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
    if missing := [role for role in NEEDED_BY_VRM if role not in roles]:
        raise RegaliaError(f"{model.name!r} cannot be a VRM: no joint has the role {listing(missing)}. {remedy}")
    return dataclasses.replace(humanoid, roles=roles)


def with_roles(model: Model, roles: Mapping[str, int]) -> Model:
    by_node = {node: role for role, node in roles.items()}
    nodes = (dataclasses.replace(node, role=by_node.get(index, "")) for index, node in enumerate(model.nodes))
    return dataclasses.replace(model, nodes=tuple(nodes))


def roles_of(model: Model) -> dict[str, int]:
    return {node.role: index for index, node in enumerate(model.nodes) if node.role}


def linked(model: Model) -> Model:
    """The model with each role below its parent role, as a foot that hangs from the root for IK is not."""
    for role, parent in _PARENTS.items():
        roles = roles_of(model)
        while parent not in roles:
            parent = _PARENTS[parent]
        if role in roles and roles[parent] not in model.ancestors(roles[role]):
            if roles[role] in model.ancestors(roles[parent]):
                raise RegaliaError(
                    f"{model.name!r} cannot be a VRM: its {parent} hangs from its {role}, and must be above it. "
                    "Name other joints in the definition's `roles`."
                )
            model = _adopted(model, roles[role], roles[parent])
    return model


def _adopted(model: Model, node: int, parent: int) -> Model:
    """The model with a node under another parent, where it rests and moves as before."""
    own = model.nodes[node].placed(np.linalg.pinv(model.rest_world[parent]) @ model.rest_world[node])
    nodes = (*model.nodes[:node], dataclasses.replace(own, parent=parent), *model.nodes[node + 1 :])
    clips = tuple(_rekeyed(model, clip, node, parent) for clip in model.clips)
    model = dataclasses.replace(model, nodes=nodes, clips=clips)
    return edit.keeping(model, model.subtree(-1))


def _rekeyed(model: Model, clip: Clip, node: int, parent: int) -> Clip:
    from regalia.kernels.clips import pack_clips  # Only this needs compiled code.
    from regalia.kernels.sampling import sample_poses

    lines = [[each, *model.ancestors(each)] for each in (node, parent)]
    between = set(lines[0]) ^ set(lines[1])
    if not (keyed := [track.times for track in clip.tracks if track.node in between]):
        return clip
    times = np.unique(np.concatenate([*keyed, np.arange(clip.start, clip.end, 1 / _FPS)]).astype(np.float32))
    times = times[np.append(True, np.diff(times) > 1e-4)]
    poses = sample_poses(pack_clips(model, [clip]), 0, times)
    own, above = np.eye(4), np.eye(4)
    for each in sorted(between):
        local = transforms.compose(*np.split(poses[:, each, :10], [3, 7], axis=1))
        own, above = (own @ local, above) if each in lines[0] else (own, above @ local)
    translations, rotations, scales = transforms.decompose(np.linalg.pinv(above) @ own)
    values = {"translation": translations, "rotation": transforms.continuous(rotations), "scale": scales}
    kept = [track for track in clip.tracks if track.node != node or track.path == "weights"]
    added = [Track(node, path, times, keys.astype(np.float32)) for path, keys in values.items()]
    return dataclasses.replace(clip, tracks=(*kept, *added))
