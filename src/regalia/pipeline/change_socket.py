"""A joint socket as a face socket, or the other way round."""

import dataclasses

from regalia.definition import Definition, FaceAttachment, JointAttachment
from regalia.definition.attachments import Socket
from regalia.errors import RegaliaError, suggest
from regalia.maths import transforms
from regalia.runtime.character import Character, checked_character, rig_of


def change_socket(character: Character, name: str, to: str) -> Definition:
    """The character's definition with one socket made a "face" or a "joint" socket, in the very same place.

    A face socket goes onto the joint that moves its triangle most.
    """
    definition, model = checked_character(character).definition, character.model
    sockets = {item.name: item for item in definition.attachments if isinstance(item, JointAttachment | FaceAttachment)}
    if not isinstance(name, str) or name not in sockets:
        raise RegaliaError(f"the definition has no socket {name!r}. {suggest(name, sockets)}")
    if to not in ("face", "joint"):
        raise RegaliaError(f'a socket is of the type "face" or "joint", not {to!r}.')
    old = sockets[name]
    if to == old.TYPE:
        return definition
    if old.drives_joint:
        raise RegaliaError(
            f"{name!r} drives its joint, which a face socket cannot. Take `redirect` or `projection` off."
        )
    joint, node = rig_of(character).sockets[name]
    frame = model.rest_world[node]
    values = {item.name: getattr(old, item.name) for item in dataclasses.fields(Socket)}
    values["position"] = tuple((frame[:3, 3].round(7) + 0.0).tolist())
    values["rotation"] = tuple((transforms.to_euler(transforms.orientation(frame)).round(5) + 0.0).tolist())
    new: FaceAttachment | JointAttachment = FaceAttachment(**values)
    if to == "joint":
        new = JointAttachment(
            joint=model.unique_name(joint), position_space="character", rotation_space="character", **values
        )
    return dataclasses.replace(
        definition, attachments=tuple(new if item is old else item for item in definition.attachments)
    )
