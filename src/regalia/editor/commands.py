"""What the page can ask to have done to the document."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from regalia.autorig.detect import detect_loose
from regalia.autorig.tuning import with_lozenges, with_travel
from regalia.definition import Definition
from regalia.definition.kinds import plain
from regalia.editor import edits, identity, placing
from regalia.editor.building import Building
from regalia.editor.history import Document
from regalia.editor.painting import add_stroke, clear_strokes
from regalia.errors import RegaliaError, counted, listing, warn
from regalia.incremental import IncrementalAssembler
from regalia.model.units import floor_of
from regalia.pipeline.change_socket import change_socket
from regalia.rig import Rig
from regalia.runtime.character import Character


def apply(
    command: Mapping[str, Any],
    document: Document,
    building: Building,
    checked: Callable[[], Definition],
) -> int | None:
    """Change a document in place. Returns the index of the attachment to select, if that is to change.

    `checked` gives the document as a definition. News for the user is a warning.
    """
    rig, assembler = building.scene.rig, building.assembler
    if "id" in command:  # It names its attachment, wherever in the list that has come to be.
        if command["id"] not in (known := identity.ids(document)):
            return None
        index = known.index(command["id"])
        command = {"to": index + command.get("by", 0), **command, "index": index}
        command |= {"keys": ["attachment", index, *command["keys"][2:]]} if "keys" in command else {}
    if not 0 <= command.get("index", 0) < max(len(identity.ids(document)), "index" not in command):
        raise RegaliaError(f"there is no attachment number {command['index']}.")
    match command:
        case {"do": "set", "keys": [_, *_] as keys, "value": value}:
            edits.set_value(document, keys, value)
        case {"do": "add", "type": "face", "mesh": int(mesh), "triangle": int(triangle), "shares": barycentric}:
            attachment = placing.drafted(rig, "face", "")
            placing.move_to_surface(rig, attachment, mesh, triangle, _numbers(barycentric, 3))
            return edits.insert(document, attachment)
        case {"do": "add", "type": str(kind), "target": str(target)}:
            return edits.insert(document, placing.drafted(rig, kind, target))
        case {"do": "paint", "stroke": dict(stroke)}:
            count = len(identity.ids(document))
            index = add_stroke(building.easel.sitter(checked()), document, command.get("index"), stroke)
            _use_mesh_solver(rig, document, identity.attachments(document)[count:])
            return index
        case {"do": "unpaint", "index": int(index)}:
            return clear_strokes(document, index)
        case {"do": "role", "role": str(role), "joint": str() | None as joint}:
            edits.set_role(document, role, joint)
        case {"do": "duplicate", "index": int(index)}:
            return edits.duplicate(document, index)
        case {"do": "mirror", "index": int(index)}:
            checked()
            return placing.mirror(rig, document, index)
        case {"do": "move", "index": int(index), "to": int(to)}:
            return edits.move(document, index, to)
        case {"do": "delete", "index": int(index)}:
            return edits.delete(document, index)
        case {"do": "retype", "index": int(index), "type": str(kind)}:
            old = document["attachment"][index]
            document["attachment"][index] = _retyped(rig, old, kind, checked) | {identity.MEMO: identity.memo(old)}
        case {
            "do": "place",
            "index": int(index),
            "key": "position" | "rotation" as key,
            "node": int(node),
            "local": local,
        }:
            checked()
            placing.set_transform(rig, document["attachment"][index], key, node, _numbers(local, 16).reshape(4, 4))
        case {"do": "drop", "index": int(index), "key": "position" | "rotation" as key, "pose": pose, "at": at}:
            checked()
            matrices = _numbers(pose, 16 * len(rig.model.nodes)).reshape(-1, 4, 4)
            placing.move_in_pose(rig, document["attachment"][index], key, matrices, _numbers(at, 16).reshape(4, 4))
        case {"do": "resize", "index": int(index), "factors": factors}:
            checked()
            placing.resize(document["attachment"][index], _numbers(factors, 3))
        case {"do": "stick", "index": int(index), "mesh": int(mesh), "triangle": int(triangle), "shares": barycentric}:
            checked()
            placing.move_to_surface(rig, document["attachment"][index], mesh, triangle, _numbers(barycentric, 3))
        case {"do": "find"}:
            if any(each.node >= 0 for each in rig.setup.lozenges):
                warn("lozenges that were fitted earlier may bury what is found now. If so, delete them and fit again.")
            count = len(identity.ids(document))
            first = _extend(document, _with_loose(assembler, checked()), "nothing else that hangs loose was found")
            _use_mesh_solver(rig, document, identity.attachments(document)[count:])
            return first
        case {"do": "fit"}:
            fitted, problems = with_lozenges(assembler, checked())
            for problem in problems:
                warn(problem)
            return _extend(document, fitted, "every part of the body that anything can reach has a lozenge already")
        case _:
            raise RegaliaError(f"the editor has no such command: {dict(command)!r:.120}.")
    return None


def _numbers(given: Any, count: int) -> Any:
    values = np.array(given, float).reshape(count)
    if not np.isfinite(values).all():
        raise RegaliaError("that is too far: the result is not a finite number.")
    return values


def _retyped(rig: Rig, attachment: Document, kind: str, checked: Callable[[], Definition]) -> Document:
    """A socket or a lozenge stays where it is."""
    built = {each.name: each for each in rig.definition.attachments}
    if {attachment["type"], kind} == {"joint", "face"} and attachment["name"] in built:
        if built[attachment["name"]] not in checked().attachments:
            raise RegaliaError("the character does not have the latest edits yet. Mend its problem first.")
        changed = change_socket(Character(rig), attachment["name"], kind)
        return dict(next(plain(each) for each in changed.attachments if each.name == attachment["name"]))
    joint, local = placing.handles(rig).get(attachment["name"], (min(rig.model.joints, default=0), None))
    result = edits.retyped(attachment, kind, rig.model.unique_name(joint))
    for key in ("position", "rotation") if kind == "face" and local is not None else ():
        placing.set_transform(rig, result, key, joint, np.asarray(local))
    return result


def _use_mesh_solver(rig: Rig, document: Document, added: list[Document]) -> None:
    """Have new loose parts baked as `init` has them. Whatever swings already keeps its solver, and gets no floor.

    A CDF, whose source has an asset root, can name no solver.
    """
    if not added or document.get("solver") == "mesh" or (rig.definition.source and rig.definition.source.root):
        return
    if all(each.node < 0 for each in rig.setup.lozenges):
        warn("a bake keeps cloth out of the drawn body. For live motion to do so too, fit lozenges.")
    if not rig.setup.drivers:
        document |= {"solver": "mesh", "joins": True, "ground": document.get("ground", floor_of(rig.model))}
    else:
        for attachment in added:
            attachment.setdefault("solver", "mesh")


def _with_loose(assembler: IncrementalAssembler, definition: Definition) -> Definition:
    loose = [found.attachment for found in detect_loose(assembler.rig(definition))]
    definition = dataclasses.replace(definition, attachments=(*definition.attachments, *loose))
    return with_travel(assembler, definition) if loose else definition


def _extend(document: Document, definition: Definition, otherwise: str) -> int | None:
    """Take the attachments that a definition has beyond the document's, each at its place. Returns the first one's.

    The document's own stay as they were written, but for their `collide` lists.
    """
    own, values = {each["name"]: each for each in identity.attachments(document)}, plain(definition)
    wanted = identity.attachments(values)
    added = {index: each["name"] for index, each in enumerate(wanted) if each["name"] not in own}
    if not added:
        raise RegaliaError(f"{otherwise}.")
    for attachment, key in itertools.product(wanted, edits.SIMULATIONS):
        if attachment["name"] in own and "collide" in attachment.get(key, {}):
            own[attachment["name"]].setdefault(key, {})["collide"] = attachment[key]["collide"]
    document |= {"travel": values["travel"]} if "travel" in values else {}
    identity.put(document, [own.get(each["name"], each) for each in wanted])
    warn(f"added {counted(len(added), 'attachment')}: {listing(added.values())}.")
    return min(added)
