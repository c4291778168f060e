"""Wearing a garment that takes its weights and its morphs from the body."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from regalia.assembly.draft import Draft
from regalia.assembly.outfit import outfit_of
from regalia.assembly.skins import Graft, Skins
from regalia.definition import Location, SkinAttachment
from regalia.errors import counted, muted, warn
from regalia.fitting.layering import GAP, Layering
from regalia.fitting.pushing import pushed_out
from regalia.fitting.surface import DressedSurface, Morph
from regalia.fitting.transfer import Transferred, transferred
from regalia.geometry.topology import first_equal, smooth_normals
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Geometry, Model, Node, Segment, Skin
from regalia.model.morphs import MorphSource
from regalia.rig import Rig

#: Vertices are joined on a grid of this fraction of the figure's size.
_WELD = 1e-5
#: A garment nearly fits if little of it would be pushed out by more than this fraction of the size.
_SNUG = 0.015


def add_garment(draft: Draft, attachment: SkinAttachment, part: Rig, base_unit: float, location: Location) -> None:
    """Add the part's meshes, in character space and on the body's joints. Its own joints stay behind."""
    meshes = _placed(draft, attachment, part.model, base_unit, location)
    levels = [
        (mesh, number, level)
        for mesh, node in meshes.items()
        if node.geometry
        for number, level in enumerate(node.geometry.levels)
    ]
    segments = [segment for _, _, level in levels for segment in level.segments]
    if not any(len(segment.triangles) for segment in segments):
        raise (location / "model").error(f"{str(attachment.model)!r} has no triangles to wear.")
    body = Layering(DressedSurface(draft.tree.model(), outfit_of(draft, draft.drivers)))
    if not len(body.skin.triangles):
        raise (location / "weights").error("the character has no body to take weights from. Hide less of it.")
    counts = [len(segment.positions) for segment in segments]
    firsts = np.cumsum([0, *counts])
    numbers = np.repeat([number for _, number, level in levels for _ in level.segments], counts)
    modelled = np.concatenate([segment.positions for segment in segments]).astype(float)
    same = first_equal(np.rint(modelled / (_WELD * body.surface.size)).astype(np.int64), numbers)
    triangles = same[np.concatenate([s.triangles + first for s, first in zip(segments, firsts, strict=False)])]

    finest = triangles[numbers[triangles[:, 0]] == 0]
    points = pushed_out(body, modelled, finest)
    is_near_fit = np.quantile(transforms.length(points - modelled), 0.95) < _SNUG * body.surface.size
    # The body gives way to a garment that covers it and was made for one like it, so that an outfit's parts still meet.
    if attachment.covers and is_near_fit and _is_as_modelled(attachment, base_unit):
        points = modelled
    result = transferred(body, points, triangles)
    if result.distance > GAP * body.surface.size:
        warn(
            f"{location}: {attachment.name!r} is {result.distance:.2g} m from the body at its nearest, so it may bend "
            "badly. Give it a `position` and a `scale`."
        )
    fitted = _Fitted(body.surface, modelled, points, triangles, same, result)
    rows = {segment: slice(first, end) for segment, first, end in zip(segments, firsts, firsts[1:], strict=False)}
    tree, first_node = draft.tree, len(draft.tree.nodes)
    joints = tuple(result.nodes.tolist())
    skin = Skin(joints, np.linalg.pinv(np.array([tree.world[joint] for joint in joints])), attachment.name)
    tree.add_joints(joints)
    added = [-1] * len(part.model.nodes)
    for mesh, node in meshes.items():
        worn, sources = fitted.node(node, rows)
        added[mesh] = tree.add(dataclasses.replace(worn, skin=skin))
        draft.morph_sources[added[mesh]] = sources
    if lost := len(part.setup.drivers) + sum(bool(n.socket or n.light or n.camera) for n in part.model.nodes):
        draft.left_out.append(
            f"{counted(lost, 'simulated joint, socket, light or camera')} of the part {attachment.name!r}"
        )
    bare = Rig(part.model, part.definition, parts=part.parts, outfit=part.outfit)
    draft.register_part(attachment, bare, Graft(added, [1.0] * len(added), 1.0), first_node)


def _is_as_modelled(attachment: SkinAttachment, base_unit: float) -> bool:
    """A `scale` that is a power of ten is only a unit."""
    decades = math.log10(attachment.scale or 1)
    is_resized = attachment.scale != base_unit and abs(decades - round(decades)) > 1e-6
    return not (any(attachment.position) or any(attachment.rotation[:3]) or is_resized)


def _placed(
    draft: Draft, attachment: SkinAttachment, part: Model, base_unit: float, location: Location
) -> dict[int, Node]:
    """The part's mesh nodes, with their vertices in character space and no weights.

    A rig that mostly matches the body's first brings its garment to the body's pose and proportions.
    """
    meshes = [index for index, node in enumerate(part.nodes) if node.geometry]
    palettes: list[Floats] = [
        transforms.compose(scale=[attachment.scale or base_unit] * 3) @ part.palette(mesh) for mesh in meshes
    ]
    if part.joints:
        with muted():
            graft, matching = Skins(trial := draft.tree.copy(), base_unit, draft.roles, ()).add(
                attachment, part, location
            )
        if 2 * len(part.joints & matching.pairs.keys()) > min(len(part.joints), len(trial.base.joints)):
            model = trial.model()
            palettes = [model.palette(graft.mesh_node(mesh)) for mesh in meshes]
    placement = transforms.compose(attachment.position, transforms.from_written(attachment.rotation))
    nodes = {}
    for mesh, palette in zip(meshes, palettes, strict=True):
        node = part.nodes[mesh]
        assert node.geometry is not None
        levels = tuple(
            dataclasses.replace(
                level, segments=tuple(s.transformed(placement @ s.blended(palette)) for s in level.segments)
            )
            for level in node.geometry.levels
        )
        geometry = dataclasses.replace(node.geometry, levels=levels, weights=node.morph_weights, collision=None)
        nodes[mesh] = Node(
            node.name, geometry=geometry, materials=node.materials, extras=node.extras, is_hidden=mesh in part.hidden
        )
    return nodes


class _Fitted:
    """A garment's vertices, of all its meshes and levels in order, as they are on the body."""

    def __init__(
        self, body: DressedSurface, modelled: Floats, points: Floats, triangles: Ints, same: Ints, result: Transferred
    ) -> None:
        self._body, self._same, self._result = body, same, result
        self._pushes = (points - modelled)[same]
        before, normals = (smooth_normals(each, triangles, same) for each in (modelled, points))
        self._bends = normals - before
        #: Each morph's displacements of positions and of normals.
        self._morphs = [
            (morph, moves[same], smooth_normals(points + moves, triangles, same) - normals)
            for morph, moves in result.morphs
        ]

    def node(self, node: Node, rows: dict[Segment, slice]) -> tuple[Node, list[MorphSource | None]]:
        """One of its meshes; and for each target of that, the body's target that it follows."""
        geometry = node.geometry
        assert geometry is not None
        own = geometry.target_names
        # Where the garment has a target of the same name, that is the artist's own fit for it.
        namesakes = {morph.name: _source(morph) for morph in self._body.morphs if morph.name}
        morphs = [
            each
            for each in self._morphs
            if not (each[0].name and each[0].name in own) and any(each[1][rows[s]].any() for s in geometry.segments)
        ]
        sources = [_source(morph) for morph, _, _ in morphs]
        defaults = [self._body.model.nodes[mesh].morph_weights[target] for mesh, target in sources]
        levels = tuple(
            dataclasses.replace(
                level, segments=tuple(self._segment(s, rows[s], morphs, defaults) for s in level.segments)
            )
            for level in geometry.levels
        )
        extras = geometry.extras
        if morphs and isinstance(extras or {}, dict):
            extras = {**(extras or {}), "targetNames": [*own, *(morph.name for morph, _, _ in morphs)]}
        worn = Geometry(geometry.name, levels, (*geometry.weights, *defaults), extras)
        return dataclasses.replace(node, geometry=worn), [*map(namesakes.get, own), *sources]

    def _segment(
        self, segment: Segment, rows: slice, morphs: Sequence[tuple[Morph, Floats, Floats]], defaults: Sequence[float]
    ) -> Segment:
        """It was fitted to the body with the default morphs on, so those are taken off again."""
        attributes, result, same = dict(segment.attributes), self._result, self._same[rows]
        undone = sum(weight * moves[rows] for (_, moves, _), weight in zip(morphs, defaults, strict=True))
        attributes["POSITION"] = (segment.positions + self._pushes[rows] - undone).astype(np.float32)
        targets = [{"POSITION": moves[rows].astype(np.float32)} for _, moves, _ in morphs]
        if "NORMAL" in attributes:
            attributes["NORMAL"] = transforms.unit(attributes["NORMAL"] + self._bends[rows], (0, 1, 0)).astype(
                np.float32
            )
            targets = [{**target, "NORMAL": bends[rows]} for target, (_, _, bends) in zip(targets, morphs, strict=True)]
        return dataclasses.replace(
            segment,
            attributes=attributes,
            joints=result.joints[same],
            weights=result.weights[same],
            targets=(*segment.targets, *targets),
        )


def _source(morph: Morph) -> MorphSource:
    return MorphSource(*next(iter(morph.targets.items())))
