"""The second stage of assembly: sockets and what they hold. That completes the model."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regalia.assembly import sockets
from regalia.assembly.draft import Draft
from regalia.assembly.faces import add_face_socket
from regalia.assembly.inputs import FaceSocketInputs, JointSocketInputs, ModelInputs, SocketInputs, socket_inputs
from regalia.assembly.outfit import covered
from regalia.assembly.parts import Parts
from regalia.assembly.skeleton import Hierarchy, NodeTransforms
from regalia.assembly.stages import Runner, run_directly, skipping_missing
from regalia.definition import JointAttachment, Location
from regalia.errors import MAX_PLACED, suggest
from regalia.model import Model
from regalia.model.names import matches


@dataclass(frozen=True, eq=False)
class Equipped:
    """A rig that lacks only the definition's own lozenges and simulations."""

    draft: Draft
    model: Model
    #: The model as those see it; see `Skeleton`.
    hierarchy: Hierarchy
    world: NodeTransforms
    rest_world: NodeTransforms


def equip(
    inputs: ModelInputs,
    location: Location,
    parts: Parts,
    dressed: Draft,
    attachments: Sequence[tuple[JointSocketInputs | FaceSocketInputs, Location]],
    run: Runner,
) -> Equipped:
    draft = dressed.copy()
    tree = draft.tree
    for attachment, at in attachments:
        with skipping_missing(inputs.lenient):
            socket = _add_socket(draft, attachment, at, run)
            if attachment.model is not None and not any(matches(attachment.name, key) for key in inputs.bind):
                _hold(draft, inputs, parts, socket, attachment, attachment.model, at)
    _bind(draft, inputs, location / "bind", parts, {attachment.name: attachment for attachment, _ in attachments})

    model = dataclasses.replace(tree.model(), clips=tuple(draft.clips), sources=parts.reader.opened)
    # A mesh that is hidden has no morph weights left to follow, and is no longer cloth.
    draft.faces = [face if model.nodes[face.mesh].geometry else face.unmorphed() for face in draft.faces]
    draft.cloths = [left for cloth in draft.cloths if (left := cloth.remaining_in(model))]
    world = NodeTransforms(np.array(tree.world))
    hierarchy = run("", _interned, Hierarchy.of(tree))
    return Equipped(draft, model, hierarchy, world, NodeTransforms(model.rest_world))


def _interned(hierarchy: Hierarchy) -> Hierarchy:
    """As a stage, this lets a runner return an earlier, equal hierarchy, which later stages then match by identity."""
    return hierarchy


def _add_socket(draft: Draft, attachment: JointSocketInputs | FaceSocketInputs, location: Location, run: Runner) -> int:
    tree = draft.tree
    if isinstance(attachment, JointSocketInputs):
        joint = tree.find(attachment.joint, location / "joint")
        character_to_joint = tree.inverse_transform(joint, location / "joint")
        nodes = run(attachment.name, sockets.socket_nodes, attachment, tree.world[joint], character_to_joint)
        socket = sockets.add_socket(tree, attachment, joint, nodes)
    else:
        with draft.showing(filter(None, [attachment.mesh])):
            meshes = draft.find_meshes(attachment.mesh, location / "mesh")
            joint, face = add_face_socket(tree, attachment, meshes, location)
        draft.faces.append(face)
        socket = face.node
    draft.sockets[attachment.name] = joint, socket
    return socket


def _hold(
    draft: Draft,
    inputs: ModelInputs,
    parts: Parts,
    socket: int,
    attachment: SocketInputs,
    reference: str | Path,
    location: Location,
) -> None:
    part, first = draft.read_part(inputs, parts, attachment, reference, location), len(draft.tree.nodes)
    if first + len(part.model.nodes) > MAX_PLACED:
        raise location.error("the character is over the limit of a million placed models.")
    part = covered(part, part.model, run_directly)  # A dressed figure in a socket is no part of the holder's outfit.
    draft.register_part(attachment, part, sockets.hold(draft.tree, socket, attachment, part.model), first)


def _bind(draft: Draft, inputs: ModelInputs, location: Location, parts: Parts, own: Mapping[str, SocketInputs]) -> None:
    """Fill the sockets in `bind`. `own` are the definition's sockets, by name.

    In a model that is itself bound, only an exact name reaches a socket, or `*` would fill sockets for ever.
    """
    bind, nodes = inputs.bind, draft.tree.nodes
    first_bound, used = len(nodes), set[str]()
    for index, node in enumerate(nodes):  # The list grows meanwhile.
        if not node.socket:
            continue
        keys = [key for key in bind if node.socket == key or (index < first_bound and matches(node.socket, key))]
        if keys:
            key = node.socket if node.socket in bind else keys[-1]
            holder = own.get(node.socket) or socket_inputs(JointAttachment(name=node.socket, joint="-"))
            with skipping_missing(inputs.lenient):
                _hold(
                    draft, inputs, parts, index, dataclasses.replace(holder, material=None), bind[key], location / key
                )
            used.update(keys)
    for key in bind:
        if key not in used:
            raise (location / key).error(f"no socket matches {key!r}. {suggest(key, (node.socket for node in nodes))}")
