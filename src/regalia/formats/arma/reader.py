"""An MLOD `.p3d` to a `Model`. Z is negated, which makes it right-handed and facing +Z."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from regalia.errors import RegaliaError, shown, suggest
from regalia.formats.arma.config import Skeleton, find_skeleton
from regalia.formats.arma.mlod import Lod, read_lods
from regalia.formats.files import Files
from regalia.formats.images import find_image
from regalia.formats.import_report import ImportReport
from regalia.formats.input_file import InputFile
from regalia.formats.meshes import make_level
from regalia.geometry.proxies import frames_and_ties, is_degenerate
from regalia.geometry.topology import components, opposite_sides, smooth_normals
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats, Ints
from regalia.model import Collision, Geometry, Image, Level, Material, Model, Node, Skin, Texture
from regalia.model.meshes import POINT
from regalia.model.names import matches
from regalia.model.pixels import decoded

_FLIP = np.diag([1.0, 1.0, -1.0, 1.0])
_TWO_SIDED = 0x20
_COLOR = re.compile(r"#\(.*?\)color\(([^)]*)\)", re.IGNORECASE)
#: Real points have up to four bones.
_INFLUENCES = 8
#: A model may name a texture or the picture that it is made from, whichever of them is there.
_IMAGES = (".paa", ".pac", ".png", ".tga")


def read_p3d(file: InputFile) -> Model:
    """Visual LODs are its levels, unless `Options.meshes` names others, such as "pilot view"."""
    path, files, kinds = file.path, file.files, file.options.meshes
    lods, report = sorted(read_lods(path, file.data), key=lambda lod: lod.resolution), ImportReport(path)
    drawn = [lod for lod in lods if any(matches(lod.kind, kind) for kind in kinds or ["visual"])]
    if kinds and not drawn:
        raise RegaliaError(f"{shown(path)} has no LOD {kinds[0]!r}. {suggest(kinds[0], (lod.kind for lod in lods))}")
    drawn = drawn or [lod for lod in lods if len(lod.faces)][:1]
    special = {kind: next((lod for lod in lods if lod.kind == kind), None) for kind in ("geometry", "memory")}
    for lod in lods:
        if len(lod.points) and not any(lod is used for used in (*drawn, *special.values())):
            report.left_out[f"the {lod.kind} LOD, which --mesh can pick"] += 1
    builder = _Builder(files, report, special["memory"])
    if drawn:
        builder.add_skeleton(find_skeleton(path, files), drawn[0])
        builder.add_mesh(drawn, special["geometry"])
        builder.add_proxies(drawn[0])
    builder.add_memory_points()
    report.issue_warnings()
    return Model(tuple(builder.nodes), name=path.stem)


def _corners(lod: Lod) -> tuple[Ints, Ints]:
    """The face and the slot of each corner of each triangle, without the proxies."""
    is_drawn = np.ones(len(lod.faces), bool)
    for proxy in lod.proxies.values():
        is_drawn[proxy.faces] = False
    faces, halves = np.nonzero(lod.used[:, 2:] & is_drawn[:, None])
    return faces.repeat(3), np.array([[0, 1, 2], [0, 2, 3]])[halves].ravel()


def _normals(lod: Lod, slots: Array, positions: Floats) -> Floats:
    """The stored normals; where there is none, one that is smooth across all edges but the sharp ones."""
    with np.errstate(invalid="ignore"):
        stored = np.nan_to_num(np.vstack([lod.normals, np.zeros(3)]), posinf=0, neginf=0)
    normals = stored[np.minimum(slots["normal"], len(lod.normals))] * [-1, -1, 1]
    if (known := normals.any(1, keepdims=True)).all():
        return np.asarray(normals)
    points, corners = slots["point"].astype(int), np.arange(len(slots))
    following, opposite = corners - corners % 3 + (corners + 1) % 3, opposite_sides(points.reshape(-1, 3))
    edges, sharp = (
        np.sort(pairs, 1) @ [2**31, 1] for pairs in (np.stack([points, points[following]], 1), lod.sharp_edges)
    )
    soft = (opposite >= 0) & ~np.isin(edges, sharp)
    groups = components(len(slots), corners[soft], following[opposite[soft]])
    return np.where(known, normals, smooth_normals(positions, corners.reshape(-1, 3), groups))


class _Builder:
    def __init__(self, files: Files, report: ImportReport, memory: Lod | None) -> None:
        self._files, self._report, self._memory = files, report, memory
        self.nodes: list[Node] = []
        #: By name, each bone's node. They come first, after one that holds whatever has no bone.
        self._bones: dict[str, int] = {}
        self._joint_positions: list[Floats] = []
        self._is_rigid = False
        self._slots: dict[tuple[str, str, bool], int] = {}
        self._sockets: set[str] = set()
        self._textures: dict[str, dict[str, Any]] = {}

    def add_skeleton(self, skeleton: Skeleton | None, lod: Lod) -> None:
        """No file stores where a joint is. It goes on its rotation axis, or else at the centroid of its points."""
        centres = _centres(lod)
        if not skeleton or centres.keys().isdisjoint(skeleton.parents):
            return
        pivots, self._is_rigid = _centres(self._memory) if self._memory else {}, skeleton.is_rigid
        self.nodes, self._joint_positions = [Node(f"{self._report.path.stem}_root")], [np.zeros(3)]
        for bone in skeleton.parents:
            lineage: dict[str, None] = {}
            while bone in skeleton.parents and bone not in self._bones and bone not in lineage:
                lineage[bone], bone = None, skeleton.parents[bone]
            for name in reversed(lineage):
                parent = self._bones.get(skeleton.parents[name], 0)
                self._joint_positions.append(
                    pivots.get(skeleton.axes.get(name, ""), centres.get(name, self._joint_positions[parent]))
                )
                self._bones[name] = len(self.nodes)
                self.nodes.append(
                    Node(name, parent, tuple((self._joint_positions[-1] - self._joint_positions[parent]).tolist()))
                )

    def _influences(self, lod: Lod) -> tuple[Ints, Floats]:
        joints, weights = np.zeros((len(lod.points), _INFLUENCES), int), np.zeros((len(lod.points), _INFLUENCES))
        for name, selection in lod.selections.items():
            if bone := self._bones.get(name.lower()):
                # Of a rigid skeleton's bones with equal weights, the deepest wins.
                biased, lightest = selection.weights + 1e-9 * bone, weights[selection.points].argmin(1)
                heavier = biased > weights[selection.points, lightest]
                at = selection.points[heavier], lightest[heavier]
                joints[at], weights[at] = bone, biased[heavier]
        return joints, weights * (weights == weights.max(1, keepdims=True)) if self._is_rigid else weights

    def add_mesh(self, lods: list[Lod], geometry_lod: Lod | None) -> None:
        selections = {name: each for name, each in lods[0].selections.items() if name not in lods[0].proxies}
        levels = list(filter(None, (self._level(lod, bool(selections) and lod is lods[0]) for lod in lods)))
        if not levels:
            return
        collision = None
        if geometry_lod and len(points := geometry_lod.faces["slots"]["point"][_corners(geometry_lod)]):
            collision = Collision((geometry_lod.points * [1, 1, -1]).astype(np.float32), points.reshape(-1, 3))
        extras = {
            "selections": {
                name: {"points": s.points.tolist(), "weights": s.weights.round(4).tolist()}
                for name, s in selections.items()
            },
            "properties": {**(geometry_lod.properties if geometry_lod else {}), **lods[0].properties},
            "mass": geometry_lod.mass if geometry_lod else 0,
        }
        rvmats = {rvmat for _, rvmat, _ in self._slots if rvmat.endswith(".rvmat")}
        self._report.left_out["the shine and the further textures of .rvmat files"] += len(rvmats)
        name = self._report.path.stem
        geometry = Geometry(
            name, tuple(levels), extras={k: v for k, v in extras.items() if v} or None, collision=collision
        )
        skin = (
            Skin(tuple(range(len(self._joint_positions))), transforms.compose(-np.array(self._joint_positions)))
            if self._bones
            else None
        )
        self.nodes.append(
            Node(name, geometry=geometry, materials=tuple(self._material(*key) for key in self._slots), skin=skin)
        )

    def _level(self, lod: Lod, has_selections: bool) -> Level | None:
        faces, corners = _corners(lod)
        slots = lod.faces["slots"][faces, corners]
        attributes = {"POSITION": lod.points[slots["point"]] * [1, 1, -1]}
        attributes["NORMAL"] = _normals(lod, slots, attributes["POSITION"])
        attributes |= {f"TEXCOORD_{number}": lod.uvs[key][faces, corners] for number, key in enumerate(sorted(lod.uvs))}
        attributes |= {POINT: slots["point"][:, None]} if has_selections else {}
        codes = 2 * lod.surface_of[faces[::3]] + (lod.faces["flags"][faces[::3]] & _TWO_SIDED > 0)
        used, which = np.unique(codes, return_inverse=True)
        keys = [
            (lod.surfaces[code // 2][0].lower(), lod.surfaces[code // 2][1].lower(), bool(code % 2)) for code in used
        ]
        own = np.array([self._slots.setdefault(key, len(self._slots)) for key in keys], int)
        joints, weights = self._influences(lod)
        return make_level(
            attributes, None, own[which], (joints[slots["point"]], weights[slots["point"]]) if self._bones else None
        )

    def _material(self, texture: str, rvmat: str, two_sided: bool) -> Material:
        names = [_stem(name) for name in (texture, rvmat) if name and name[0] not in "#-"]
        material = Material("+".join(dict.fromkeys(names)), (0.6, 0.6, 0.6, 1.0), 0.0, 0.8, double_sided=two_sided)
        if (written := _COLOR.match(texture)) and len(parts := re.findall(r"-?\d*\.?\d+", written[1])[:4]) == 4:
            *color, alpha = np.clip(np.array(parts, float), 0, 1).tolist()
            alpha_mode = "OPAQUE" if alpha == 1 else "BLEND"
            return dataclasses.replace(
                material, name=material.name or texture, color=(*color, alpha), alpha_mode=alpha_mode
            )
        if texture and not texture.startswith("-"):
            if texture not in self._textures:
                self._textures[texture] = self._find_texture(texture)
            return dataclasses.replace(material, **self._textures[texture])
        return material

    def _find_texture(self, reference: str) -> dict[str, Any]:
        """The fields that a texture gives a material; none if it is missing."""
        folder = self._report.path.parent
        found = (find_image(self._files, folder, name, _IMAGES) for name in _path_suffixes(reference))
        if image := next(filter(None, found), None):
            return {"color": (1.0,) * 4, "color_texture": Texture(image), "alpha_mode": _alpha_mode(image)}
        self._report.miss("texture", reference)
        return {}

    def _add_socket(self, name: str, socket_to_model: Floats, bone: int, reference: str = "") -> None:
        while name in self._sockets:
            name += "_"
        self._sockets.add(name)
        socket_to_model[:3, 3] -= self._joint_positions[bone] if self._bones else 0
        self.nodes.append(
            Node(name, bone if self._bones else -1, socket=name, reference=reference).placed(socket_to_model)
        )

    def _bone_of(self, influences: tuple[Ints, Floats], points: Ints) -> int:
        return int(np.bincount(influences[0][points].ravel(), influences[1][points].ravel()).argmax())

    def add_proxies(self, lod: Lod) -> None:
        influences = self._influences(lod)
        for name, proxy in lod.proxies.items():
            corners = lod.points[proxy.points]
            if len(corners) != 3 or is_degenerate(corners):
                raise RegaliaError(
                    f"{shown(self._report.path)}: {name!r} is not one triangle with an area, so it gives no frame."
                )
            frames, tied = frames_and_ties(corners[None])
            self._report.repaired["proxy triangles with two equal angles, which may be turned"] += int(tied[0])
            target, _, number = name[6:].rpartition(".") if "." in name else (name[6:], "", "")
            target = re.sub(r"\.p3d$", "", target, flags=re.IGNORECASE)
            found = (
                self._files.find_upward(self._report.path.parent, each) for each in _path_suffixes(f"{target}.p3d")
            )
            if (child := next(filter(None, found), None)) is None:
                self._report.miss("proxy model", target)
            socket = f"{_stem(f'{target}.p3d')}.{number}".strip(".") or "proxy"
            self._add_socket(
                socket,
                _FLIP @ frames[0] @ _FLIP,
                self._bone_of(influences, proxy.points),
                str(child.absolute()) if child else "",
            )

    def add_memory_points(self) -> None:
        """A socket at the centroid of each selection of the memory LOD, except bones and proxies."""
        if lod := self._memory:
            influences = self._influences(lod)
            for name, selection in lod.selections.items():
                if name and len(selection.points) and name.lower() not in self._bones and name not in lod.proxies:
                    socket_to_model = transforms.compose(lod.points[selection.points].mean(0) * [1, 1, -1])
                    self._add_socket(name, socket_to_model, self._bone_of(influences, selection.points))


def _alpha_mode(image: Image) -> str:
    """A model does not say which faces are glass or foliage. Their textures do, by their alpha."""
    try:
        counts = decoded(image).getchannel("A").histogram()
    except (OSError, ValueError):  # As KTX2.
        return "MASK"
    return "BLEND" if any(counts[1:255]) else "MASK" if counts[0] else "OPAQUE"


def _centres(lod: Lod) -> dict[str, Floats]:
    return {
        name.lower(): lod.points[s.points].mean(0) * [1, 1, -1]
        for name, s in lod.selections.items()
        if name and len(s.points)
    }


def _stem(reference: str) -> str:
    return Path(reference.replace("\\", "/")).stem


def _path_suffixes(reference: str) -> list[str]:
    """A path without its first 0, 1, 2, ... folders, since a mod's prefix need not be the name of any folder."""
    parts = [part for part in reference.replace("\\", "/").split("/") if part][-16:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
