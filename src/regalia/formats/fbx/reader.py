"""An FBX file to a `Model`."""

import dataclasses

from regalia.errors import MAX_JOINTS
from regalia.formats.encodings import file_text
from regalia.formats.fbx import codes
from regalia.formats.fbx.conversion import Conversion
from regalia.formats.fbx.document import Document, Object
from regalia.formats.fbx.hierarchy import Hierarchy
from regalia.formats.fbx.instances import Instances
from regalia.formats.fbx.moving_skins import with_moving_skins
from regalia.formats.fbx.parse_binary import parse_binary
from regalia.formats.fbx.parse_text import parse_text
from regalia.formats.fbx.read_clips import read_clips
from regalia.formats.fbx.read_materials import Materials
from regalia.formats.fbx.read_skins import clusters_of
from regalia.formats.fbx.takes import read_takes
from regalia.formats.input_file import InputFile
from regalia.model import Model, Node

_JOINTS = ("LimbNode", "Limb", "Root")


def read_fbx(file: InputFile) -> Model:
    is_binary = file.data.startswith(b"Kaydara")
    document = Document(
        parse_binary(file.path, file.data) if is_binary else parse_text(file.path, file_text(file.path, file.data))
    )
    hierarchy = Hierarchy(document)
    takes = read_takes(document, hierarchy)
    poses = [(take.nodes, take.pose) for take in takes]
    conversion = Conversion(document, hierarchy, _joints(document, hierarchy), poses)
    nodes = conversion.rest_nodes()
    for source, number in zip(hierarchy.objects, conversion.numbers.tolist(), strict=True):
        nodes[number] = _described(nodes[number], source)
    instances = Instances(document, hierarchy, conversion, Materials(document, file.files), nodes)
    instances.add_all()
    notes = document.about.notes
    model = Model(
        tuple(nodes),
        read_clips(document, takes, conversion, nodes, instances.morphs),
        name=file.path.stem,
        copyright=notes.get("copyright", str, ""),
        asset_extras=notes.extras,
        licence={term: str(text) for term, text in notes.get("licence", dict, {}).items()},
    )
    model = with_moving_skins(document, model, instances.bound_at)
    _count_losses(document, hierarchy)
    document.report.issue_warnings()
    return model


def _joints(document: Document, hierarchy: Hierarchy) -> set[int]:
    """The nodes that the file calls joints, and any others that a skin uses."""
    skins = [each for each in document.all("Deformer") if each.subkind == "Skin"]
    joints = {each for each in hierarchy.objects if each.subkind in _JOINTS}
    joints.update(joint for skin in skins for _, joint in clusters_of(skin))
    if len(joints) > MAX_JOINTS:
        raise document.over_limit(hierarchy.objects[-1].record, "65,535 joints")
    return {hierarchy.numbers[joint] for joint in joints}


def _described(node: Node, source: Object) -> Node:
    """The node with its socket, and as it was before Regalia's writer changed it for the engines' sake."""
    notes = source.notes
    is_socket = source.subkind == "Null" and source.name.startswith(codes.SOCKET)
    if not (notes.values or is_socket):
        return node
    socket = notes.get("socket", str, source.name.removeprefix(codes.SOCKET) if is_socket else "")
    name, is_joint = notes.name if "name" in notes else node.name, notes.get("joint", bool, node.is_joint)
    return dataclasses.replace(node, name=name, socket=socket, extras=notes.extras, is_joint=is_joint)


def _count_losses(document: Document, hierarchy: Hierarchy) -> None:
    left_out = document.report.left_out
    left_out["cameras and lights"] += sum(each.subkind in ("Camera", "Light") for each in hierarchy.objects)
    left_out["constraints, whose motion counts only if it is baked"] += len(document.all("Constraint"))
