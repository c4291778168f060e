"""Changes to a document that need the character's skeleton and skin."""

import copy
import re
from typing import Any

import numpy as np

from regalia.assembly.tree import Tree
from regalia.autorig.cloths import cloth_for
from regalia.autorig.kinds import kind_of, pendulum_for
from regalia.definition import Location
from regalia.definition.kinds import plain
from regalia.editor import edits
from regalia.editor.history import Document
from regalia.editor.identity import MEMO, attachments, memo
from regalia.errors import RegaliaError, warn
from regalia.geometry.mesh import Mesh
from regalia.geometry.proxies import is_degenerate
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.mesh_names import mesh_names
from regalia.model.names import matches, other_side
from regalia.rig import Rig

_MIRROR = np.diag([-1.0, 1, 1, 1])


def handles(rig: Rig) -> dict[str, tuple[int, Floats]]:
    """For each socket and lozenge, the node that carries it and its transform in that node's coordinates."""
    model = rig.model
    found = {each.name: (each.node, each.lozenge_to_node) for each in rig.setup.lozenges if each.node >= 0}
    for name, (joint, node) in rig.sockets.items():
        found[name] = joint, np.linalg.pinv(model.rest_world[joint]) @ model.rest_world[node]
    return found


def _handle(rig: Rig, attachment: Document) -> tuple[int, Floats]:
    if (handle := handles(rig).get(attachment["name"])) is None:
        raise RegaliaError(f"{attachment['name']!r} has no place on the character. Mend its values first.")
    return handle


def _rounded(values: Any, digits: int = 4) -> list[float]:
    return list(map(float, np.round(values, digits) + 0.0))


def _write_transform(
    attachment: Document, joint_to_character: Floats, to_character: Floats, keys: tuple[str, ...]
) -> None:
    """The reverse of `sockets.placement`: the values that give a transform in the bind pose."""
    axes, position, rotation = (
        transforms.orientation(joint_to_character),
        to_character[:3, 3],
        transforms.orientation(to_character),
    )
    if attachment["type"] != "face" and attachment.get("position_space") != "character":
        position = (position - joint_to_character[:3, 3]) @ axes * [np.sign(np.linalg.det(joint_to_character)), 1, 1]
    if attachment["type"] != "face" and attachment.get("rotation_space") != "character":
        rotation = axes.T @ rotation
    values = {"position": _rounded(position), "rotation": _rounded(transforms.to_euler(rotation), 2)}
    attachment.update({key: values[key] for key in keys})


def set_transform(rig: Rig, attachment: Document, key: str, node: int, local: Floats) -> None:
    """Set `position` or `rotation` from a transform in a node's coordinates."""
    to_character = rig.model.rest_world[node] @ local
    _write_transform(attachment, rig.model.rest_world[_handle(rig, attachment)[0]], to_character, (key,))


def resize(attachment: Document, factors: Floats) -> None:
    """Stretch a lozenge along its axes, or scale a socket's model by the factor that is furthest from 1."""
    factors = np.abs(factors).clip(1e-3, 1e3)
    if attachment["type"] != "lozenge":
        attachment["scale"] = float(f"{attachment.get('scale', 1) * factors[np.abs(np.log(factors)).argmax()]:.4g}")
        return
    radius = attachment.get("radius", 0)
    outer = (np.array(attachment.get("size", (0, 0, 0))) + radius) * factors
    radius = min(radius * factors[0] if np.ptp(factors) < 1e-6 else radius, outer.min())
    attachment |= {"size": _rounded(outer - radius), "radius": round(float(radius), 4)}


def move_to_surface(rig: Rig, attachment: Document, mesh: int, triangle: int, barycentric: Floats) -> None:
    """Put a face socket at a point of a triangle."""
    corners = rig.model.rest_vertices(mesh)[Mesh(rig.model, mesh).triangles[triangle]]
    attachment["position"] = _rounded(barycentric @ corners)
    attachment.pop("mesh", None)


def move_in_pose(rig: Rig, attachment: Document, key: str, pose: Floats, wanted: Floats) -> None:
    """Set a face socket's `position` or `rotation` so that it has that of a 4x4 transform in some pose.

    `pose` (nodes, 4, 4) is in the same space as that. The skin under the socket says where it is in the bind pose.
    """
    from regalia.geometry.tree import CollisionTree  # Only this needs compiled code.

    model, point, found = rig.model, wanted[:3, 3], []
    own = next(face.mesh for face in rig.setup.faces if face.node == rig.sockets[attachment["name"]][1])
    held = {node for index, each in enumerate(model.nodes) if each.socket for node in model.subtree(index)}
    meshes = (
        [own] if "mesh" in attachment else [n for n, each in enumerate(model.nodes) if each.geometry and n not in held]
    )
    for mesh in meshes:
        skin, triangles = model.nodes[mesh].skin, Mesh(model, mesh).triangles
        palette = pose[list(skin.joints)] @ skin.inverse_binds if skin else pose[[mesh]]
        posed = np.concatenate([segment.skinned(palette) for segment, _ in model.nodes[mesh].painted()])
        if len(triangles := triangles[~is_degenerate(posed[triangles])]):
            hit = CollisionTree(posed, triangles).closest(point)
            corners = triangles[hit.triangle]
            found.append((float(hit.distance), hit.shares, posed[corners], model.rest_vertices(mesh)[corners]))
    _, shares, posed, rest = min(found, key=lambda each: each[0])
    to_bind = _on_triangle(rest, shares) @ np.linalg.inv(_on_triangle(posed, shares))
    _write_transform(attachment, np.eye(4), to_bind @ wanted, (key,))


def _on_triangle(corners: Floats, shares: Floats) -> Floats:
    """The 4x4 transform at a point of a triangle, with X along its first side and Z along its normal."""
    a, b, c = corners
    x, z = transforms.unit(b - a), transforms.unit(np.cross(b - a, c - a))
    return np.vstack([np.stack([x, np.cross(z, x), z, shares @ corners], 1), [0, 0, 0, 1]])


def _flip(table: Document, key: str, signs: tuple[int, ...]) -> None:
    if key in table:
        table[key] = _rounded(np.multiply(table[key], signs[: len(table[key])]), 9)


def _mirrored_angle(angle: Any, about: float) -> Any:
    return (
        {end: _mirrored_angle(angle[end], about) for end in angle} if isinstance(angle, dict) else (about - angle) % 360
    )


def _other_sides(name: str) -> list[str]:
    """Names that its twin might have. Where a side is no word of its own, as in `rupperarm`, the twin must exist."""
    swaps = str.maketrans("lrLR", "rlRL")
    guesses = [other_side(name), name[:1].translate(swaps) + name[1:], name[:-1] + name[-1:].translate(swaps)]
    guesses += [re.sub(side, other, name) for side, other in (("left", "right"), ("right", "left"))]
    return [each for each in guesses if each != name]


def mirror(rig: Rig, document: Document, index: int) -> int:
    """Make or update an attachment's mirror image on the other side of the character. Returns its index."""
    listed = attachments(document)
    own, new = listed[index], copy.deepcopy(listed[index])
    if own["type"] == "lozenge":
        new.pop("replace", None)
    names = {node.name for node in rig.model.nodes} | {each["name"] for each in listed}

    def mirrored(name: str) -> str:
        return next((each for each in _other_sides(name) if any(matches(known, each) for known in names)), name)

    for key in own.keys() & {"joint", "mesh", "path"}:
        new[key] = mirrored(own[key]) if isinstance(own[key], str) else list(map(mirrored, own[key]))
    for key, table in [(key, new[key]) for key in edits.SIMULATIONS if key in new]:
        table |= {"collide": list(map(mirrored, table["collide"]))} if "collide" in table else {}
        table |= {"toward": mirrored(table["toward"])} if "toward" in table else {}
        if key == "pendulum" and own["type"] in ("joint", "face") and (table.get("limit") or table.get("target")):
            # For a rod along X, the plane's normal is one that a mirror reverses.
            about = 180 if abs(transforms.unit(table.get("axis", (0, 1, 0)))[0]) > 0.9 else 0
            table["plane_rotation"] = _mirrored_angle(table.get("plane_rotation", 0), about)
        _flip(table, "axis", (-1, 1, 1))
        _flip(table, "target", (-1, -1) if key == "pendulum" else (-1, 1, 1))
        _flip(table, "range_rotation", (1, -1))
    for stroke in new.get("paint", ()):
        stroke["path"] = [_rounded(np.multiply(point, (-1, 1, 1)), 9) for point in stroke["path"]]
    if box := new.get("select", {}).get("box"):
        low, high = (list(box.get(key, [edge] * 3)) for key, edge in (("from", -1000), ("to", 1000)))
        if low[0] != -high[0]:
            box |= {"from": [-high[0], *low[1:]], "to": [-low[0], *high[1:]]}
    if own["type"] in ("joint", "face", "lozenge"):
        node, local = _handle(rig, own)
        joint = Tree(rig.model, any_case=True).find(new["joint"], Location()) if "joint" in new else node
        to_character = _MIRROR @ rig.model.rest_world[node] @ local @ _MIRROR
        _write_transform(new, rig.model.rest_world[joint], to_character, ("position", "rotation"))
        _flip(new, "pivot_offset", (-1, 1, 1))
        _flip(new, "model_rotation", (1, -1, -1, 1))
    elif new == own:
        raise RegaliaError(f"{own['name']!r} names nothing that has a left and a right, so it has no mirror image.")
    twins = (each for each in _other_sides(own["name"]) for other in listed if other["name"] == each)
    new["name"] = next(twins, other_side(own["name"]))
    for number, other in enumerate(listed):
        if other is not own and (other["name"], other["type"]) == (new["name"], new["type"]):
            new |= {"replace": True} if other.get("replace") else {}
            document["attachment"][number] = new | {MEMO: memo(other)}
            warn(f"replaced {new['name']!r} with the mirror image of {own['name']!r}. Undo brings it back.")
            return number
    return edits.insert(
        document, new | ({"name": f"{own['name']}_mirror"} if new["name"] == own["name"] else {}), index + 1
    )


def drafted(rig: Rig, kind: str, target: str) -> Document:
    """A new attachment with values that suit its target: a file for a skin, a mesh for cloth, or else a joint."""
    model = rig.model
    if kind == "skin":
        return {"name": target.rpartition("/")[2].rpartition(".")[0].lower() or kind, "type": kind, "model": target}
    if kind == "face":
        return {"name": "badge", "type": kind}
    if kind == "cloth":
        mesh = next((index for index, name in mesh_names(model.nodes).items() if name == target), None)
        if mesh is None:
            raise RegaliaError(f"there is no mesh {target!r}.")
        sort = kind_of(target) or "cape"
        return dict(plain(cloth_for(rig, mesh, f"{sort}_cloth", sort)))
    attachment = edits.retyped({"name": "socket" if kind == "joint" else kind, "type": kind}, kind, target)
    if kind in ("chain", "row"):
        below = model.rest_world[model.subtree(Tree(model).find_all(target, Location())[0]), :3, 3]
        length = float(transforms.length(below - below[0]).max()) or 0.1
        attachment["pendulum"] = plain(pendulum_for(kind_of(target) or "strap", length))
        attachment |= {"replace": True} if any(driver.is_native for driver in rig.setup.drivers) else {}
    return attachment
