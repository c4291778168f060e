"""Reading VRM 0.x, VRM 1.0 and VRMA: roles and facing. The other `vrm_` modules have the rest."""

import dataclasses
from collections.abc import Sequence

from regalia.errors import shown, warn
from regalia.formats.gltf.document import Document
from regalia.formats.gltf.read_materials import Materials
from regalia.formats.gltf.vrm_avatar import CONSTRAINT, read_avatar, read_constraints, unless_broken
from regalia.formats.gltf.vrm_licence import read_terms
from regalia.formats.gltf.vrm_limits import LIMITS
from regalia.formats.gltf.vrm_old import upgrade_materials
from regalia.formats.gltf.vrm_springs import COLLIDERS, SPRINGS, with_springs
from regalia.formats.json_text import Entry
from regalia.model import Model, Node, edit
from regalia.model.avatar import Avatar
from regalia.model.humanoid import ROLES

OLD, NEW, ANIMATION = "VRM", "VRMC_vrm", "VRMC_vrm_animation"
EXTENSIONS = (OLD, NEW, ANIMATION, SPRINGS, COLLIDERS, LIMITS, CONSTRAINT)

#: In 0.x each joint of the thumb has the name that the next has in 1.0.
_OLD_THUMB = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}


def is_used(document: Document) -> bool:
    """Constraints are on nodes, and need nothing at the top of the file."""
    return any(document.extension(name).values for name in EXTENSIONS) or any(
        node.extension(CONSTRAINT).values for node in document.table("nodes")
    )


def prepare(document: Document) -> None:
    """Bring the materials of a 0.x file to the form of 1.0, before they are read."""
    if document.extension(OLD).values and not document.extension(NEW).values:
        with unless_broken(document, "toon shading"):
            upgrade_materials(document, document.extension(OLD))


def with_vrm(document: Document, model: Model, numbers: Sequence[int], materials: Materials) -> Model:
    """The model with what its VRM extension adds. The file's node i is its `numbers[i]`, or -1."""
    name = next((name for name in (NEW, OLD, ANIMATION) if document.extension(name).values), "")
    top = document.extension(name)
    roles: dict[int, str] = {}
    for role, bone in _bones(top, name == OLD):
        with unless_broken(document, "humanoid bones"):
            roles |= {numbers[bone.index("node", numbers)]: role} if role in ROLES and "node" in bone else {}
    model = dataclasses.replace(
        model, nodes=tuple(dataclasses.replace(node, role=roles.get(i, "")) for i, node in enumerate(model.nodes))
    )
    if name == ANIMATION:
        for key, what in (("expressions", "expressions"), ("lookAt", "gaze")):
            document.left_out[f"the keys of VRM's {what}"] += _has_content(top.values.get(key))
        return _only_bones(model)
    if name == OLD:  # It faces -Z.
        model, numbers = (
            edit.under(model, Node("VRM", rotation=(0.0, 1.0, 0.0, 0.0))),
            [n + (n >= 0) for n in numbers],
        )
    if name:
        avatar = read_avatar(document, top, name == OLD, model, numbers, materials)
        model = _licensed(document, dataclasses.replace(model, avatar=avatar), top.child("meta"), name == OLD)
    elif constraints := read_constraints(document, model, numbers, materials):  # Plain glTF may have them too.
        model = dataclasses.replace(model, avatar=Avatar(constraints=constraints))
    return with_springs(document, model, numbers)


def _has_content(value: object) -> bool:
    """Exporters also write tables that hold only empty tables."""
    return any(map(_has_content, value.values())) if isinstance(value, dict) else value is not None


def _bones(top: Entry, is_old: bool) -> list[tuple[str, Entry]]:
    humanoid = top.child("humanoid")
    if not is_old:
        bones = humanoid.child("humanBones")
        return [(role, bones.child(role)) for role in bones.values]
    renamed = {side + old: side + new for old, new in _OLD_THUMB.items() for side in ("left", "right")}
    named = [
        (bone.get("bone", str, ""), bone) for bone in humanoid.children("humanBones") if bone.get("node", int, -1) >= 0
    ]
    return [(renamed.get(role, role), bone) for role, bone in named]


def _only_bones(model: Model) -> Model:
    """VRMA allows rotation tracks on humanoid bones, and a translation track on the hips only."""
    clips = []
    for clip in model.clips:
        roles = [(track, model.nodes[track.node].role) for track in clip.tracks]
        tracks = tuple(
            t for t, role in roles if role and (t.path == "rotation" or (t.path, role) == ("translation", "hips"))
        )
        clips += [dataclasses.replace(clip, tracks=tracks)] if tracks else []
    if len(clips) == 1:  # Exporters give every clip the same name, so the file's name is used.
        clips[0] = dataclasses.replace(clips[0], name=model.name)
    return dataclasses.replace(model, clips=tuple(clips))


def _licensed(document: Document, model: Model, meta: Entry, is_old: bool) -> Model:
    terms = read_terms(meta, is_old)
    if terms.get("changes") == "prohibited" or terms.get("licence", "").endswith("_ND"):
        warn(
            f"{shown(document.path)}: its licence forbids changes, and a bake is one. `regalia inspect` shows the "
            "terms."
        )
    return dataclasses.replace(model, licence=terms, copyright=model.copyright or terms.get("authors", ""))
