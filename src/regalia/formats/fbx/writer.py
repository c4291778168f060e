"""A `Model` as one binary FBX file, with its images embedded."""

import numpy as np

from regalia.errors import warn
from regalia.formats.fbx import codes, rotations
from regalia.formats.fbx.builder import (
    CHOICE,
    DOUBLE,
    FLAG,
    INTEGER,
    SCENE,
    TEXT,
    TIME,
    Builder,
    Id,
    Names,
    noted,
    qualified,
    setting,
    settings,
)
from regalia.formats.fbx.encode_binary import CREATED, FILE_ID, VERSION, Element, encode_binary, leaves
from regalia.formats.fbx.layout import Layout
from regalia.formats.fbx.write_clips import ClipWriter, rotation_orders
from regalia.formats.fbx.write_materials import MaterialWriter
from regalia.formats.fbx.write_meshes import MeshWriter, merged
from regalia.formats.fbx.write_skins import Bound, SkinWriter
from regalia.formats.images import with_plain_images
from regalia.maths import transforms
from regalia.maths.arrays import Ints
from regalia.model import Model, Node, Segment
from regalia.rig import Rig


def encode_fbx(model: Model, rig: Rig | None = None) -> bytes:
    """The bytes of an `.fbx` file. FBX has no way to store a simulation, so the rig is not used."""
    builder, layout = Builder(), Layout(with_plain_images(model))
    scene = _Scene(builder, layout)
    builder.left_out["the hiding of meshes, which are shown"] += sum(
        bool(model.nodes[n].geometry) for n in model.hidden
    )
    clips = ClipWriter(builder, layout, scene.orders, scene.ids, scene.channels)
    takes = [clips.add(clip) for clip in layout.model.clips if clip.tracks]
    if losses := [f"{what} ({count:,})" for what, count in builder.left_out.items() if count]:
        warn(f"left out of the FBX file: {'; '.join(losses)}.")
    active = takes[0].values[0] if takes else ""
    document = [
        settings(setting("SourceObject", ("object", "", "")), setting("ActiveAnimStackName", TEXT, active)),
        *leaves(RootNode=SCENE),
    ]
    return encode_binary(
        [
            _header(model),
            *leaves(FileId=FILE_ID, CreationTime=CREATED, Creator=codes.CREATOR),
            _global_settings(clips.time_mode, takes),
            Element(
                "Documents", (), [*leaves(Count=1), Element("Document", (builder.new_id(), "", "Scene"), document)]
            ),
            Element("References", (), []),
            *builder.sections(),
            Element("Takes", (), [*leaves(Current=active), *takes]),
        ]
    )


def _header(model: Model) -> Element:
    """The time is always the same, so that the same model gives the same bytes."""
    stamp = leaves(Version=1000, Year=1970, Month=1, Day=1, Hour=10, Minute=0, Second=0, Millisecond=0)
    notes = {"copyright": model.copyright or None, "licence": dict(model.licence) or None, "extras": model.asset_extras}
    about = [
        *leaves(Type="UserData", Version=100),
        Element(
            "MetaData", (), leaves(Version=100, Title="", Subject="", Author="", Keywords="", Revision="", Comment="")
        ),
        settings(
            setting("Original", ("Compound", "", "")),
            setting("Original|ApplicationName", TEXT, codes.CREATOR),
            *noted(notes),
        ),
    ]
    records = [
        *leaves(FBXHeaderVersion=1003, FBXVersion=VERSION, EncryptionType=0),
        Element("CreationTimeStamp", (), stamp),
        *leaves(Creator=codes.CREATOR),
        Element("SceneInfo", (qualified("GlobalInfo", "SceneInfo"), "UserData"), about),
    ]
    return Element("FBXHeaderExtension", (), records)


def _global_settings(time_mode: int, takes: list[Element]) -> Element:
    """glTF's axes, which are Maya's too, and centimetres."""
    axes = {"UpAxis": 1, "FrontAxis": 2, "CoordAxis": 0, "OriginalUpAxis": 1}
    start, stop = takes[0].children[-1].values if takes and takes[0].children else (np.int64(0), np.int64(codes.TICKS))
    properties = settings(
        *(setting(name, INTEGER, axis) for name, axis in axes.items()),
        *(setting(f"{name}Sign", INTEGER, 1) for name in axes),
        setting("UnitScaleFactor", DOUBLE, 1.0),
        setting("OriginalUnitScaleFactor", DOUBLE, 1.0),
        setting("TimeMode", CHOICE, time_mode),
        setting("TimeSpanStart", TIME, start),
        setting("TimeSpanStop", TIME, stop),
        setting("CustomFrameRate", DOUBLE, codes.FRAME_RATES[time_mode]),
    )
    return Element("GlobalSettings", (), [*leaves(Version=1000), properties])


class _Scene:
    """Adds the nodes, with all that is on them."""

    def __init__(self, builder: Builder, layout: Layout) -> None:
        self._builder, self._layout, model = builder, layout, layout.model
        self.orders = rotation_orders(model)
        self._angles = rotations.to_euler(transforms.unit(model.rest[:, 3:7], transforms.IDENTITY), self.orders)
        self._names = self._unique_names()
        self.ids = [self._add_node(index, node) for index, node in enumerate(model.nodes)]
        #: By node, the blend channel of each of its morph targets.
        self.channels: dict[int, list[Id]] = {}
        self._materials, self._skins = MaterialWriter(builder), SkinWriter(builder, layout, self.ids, self._names)
        self._shared: dict[object, Id] = {}
        for index, node in enumerate(model.nodes):
            builder.connect(self.ids[index], self.ids[node.parent] if node.parent >= 0 else SCENE)
            self._add_mesh(index, node)
            self._count_losses(node)
        self._skins.finish()

    def _unique_names(self) -> list[str]:
        """Joints have the first choice, since clips from elsewhere find them by name."""
        model, names, chosen = self._layout.model, Names(), {}
        for index in sorted(range(len(model.nodes)), key=lambda index: index not in model.joints):
            node = model.nodes[index]
            is_socket = node.socket and not self._layout.is_bone[index]
            chosen[index] = names.unique(codes.SOCKET + node.socket if is_socket else node.name or "node")
        return [chosen[index] for index in range(len(model.nodes))]

    def _add_node(self, index: int, node: Node) -> Id:
        layout, name = self._layout, self._names[index]
        kind = "Null"
        if layout.is_bone[index]:
            kind = "LimbNode"
        elif index in layout.lod_groups:
            kind = "LodGroup"
        elif any(len(segment.triangles) for segment, _ in node.painted()):
            kind = "Mesh"
        placing = {path: np.multiply(getattr(node, path), layout.factor(index, path)) for path in codes.TRANSFORM}
        placing["rotation"] = self._angles[index]
        notes = {
            "name": None if name == node.name else node.name,
            "socket": node.socket or ("" if name.startswith(codes.SOCKET) else None),
            "joint": False if kind == "LimbNode" and index not in layout.model.joints else None,
            "extras": node.extras,
        }
        properties = settings(
            setting("RotationActive", FLAG, 1),
            setting("RotationOrder", CHOICE, int(self.orders[index])),
            setting("InheritType", CHOICE, codes.AS_A_MATRIX),
            setting("DefaultAttributeIndex", INTEGER, 0),
            *(setting(key, (key, "", "A"), *placing[path].tolist()) for path, key in codes.TRANSFORM.items()),
            *noted(notes),
        )
        records = [*leaves(Version=232), properties, *leaves(Shading=True, Culling="CullingOff")]
        number = self._builder.add("Model", name, kind, records)
        if kind != "Mesh":
            flags = {"Null": leaves(TypeFlags="Null"), "LimbNode": leaves(TypeFlags="Skeleton")}.get(kind, [])
            self._builder.connect(self._builder.add("NodeAttribute", name, kind, flags), number)
        return number

    def _add_mesh(self, index: int, node: Node) -> None:
        if not (painted := [(segment, material) for segment, material in node.painted() if len(segment.triangles)]):
            return
        materials = list(dict.fromkeys(material for _, material in painted))
        for material in materials:
            self._builder.connect(self._materials.add(material), self.ids[index])
        segments = [segment for segment, _ in painted]
        slots = [materials.index(material) for _, material in painted]
        # A mesh holds its own skin and morph weights, so only one with neither can have instances.
        key = index if node.skin or node.morph_weights else (*segments, *slots, self._layout.units[index])
        if key not in self._shared:
            by_triangle = np.repeat(slots, [len(segment.triangles) for segment in segments])
            self._shared[key] = self._add_geometry(index, node, merged(segments), by_triangle)
        self._builder.connect(self._shared[key], self.ids[index])

    def _add_geometry(self, index: int, node: Node, whole: Segment, slots: Ints) -> Id:
        assert node.geometry is not None
        placement = self._layout.to_file(index)
        if node.skin:
            placement = self._skins.placement(node.skin, whole)
        mesh = MeshWriter(self._builder, whole, placement)
        number = mesh.add(node.geometry.name or self._names[index], slots)
        self.channels[index] = mesh.add_shapes(number, node)
        if node.skin:
            self._skins.meshes.append(
                Bound(node.skin, number, self._names[index], placement, mesh.joints, mesh.weights)
            )
        return number

    def _count_losses(self, node: Node) -> None:
        left_out, segments = self._builder.left_out, node.geometry.segments if node.geometry else ()
        left_out["cameras and lights"] += bool(node.camera) + bool(node.light)
        left_out["meshes of lines or points"] += sum(segment.kind != "triangles" for segment in segments)
        left_out["variants of materials"] += sum(len(segment.variants) for segment in segments)
        left_out["collision meshes"] += bool(node.geometry and node.geometry.collision)
