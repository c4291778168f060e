"""`covers`: cutting away what garments hide, and tucking under them what is left at their edges."""

import dataclasses
from typing import NamedTuple

import numpy as np

from regalia.fitting.hiding import hidden_triangles
from regalia.fitting.layering import SPACING, Layering
from regalia.fitting.surface import DressedSurface, Span
from regalia.fitting.tucking import Tucking
from regalia.geometry.refinement import subdivided
from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Geometry, Level, Model, Segment
from regalia.rig.outfit import Outfit

#: While a segment is subdivided by its shape in the bind pose, this attribute holds its own positions.
_OWN = "_OWN_POSITION"


class Cuts(NamedTuple):
    #: The new geometry of each node that has changed.
    geometries: dict[int, Geometry]
    #: What each of the outfit's `cloth` segments has become, if it has changed. It has the same vertices.
    cloth: dict[Segment, Segment]


def cover(model: Model, outfit: Outfit) -> Cuts:
    """Each level of detail is fitted by itself, under the same level of the garments."""
    meshes = {
        mesh: geometry for layer in outfit.layers for mesh in layer.meshes if (geometry := model.nodes[mesh].geometry)
    }
    levels = {mesh: list(geometry.levels) for mesh, geometry in meshes.items()}
    cloth: dict[Segment, Segment] = {}
    for number in range(max(map(len, levels.values())) if outfit.has_covers else 0):
        tucking = Tucking(Layering(DressedSurface(model, outfit, number)))
        tucking = tucking if number else _refined(tucking)  # Coarse levels are meant to be coarse.
        if not tucking.is_covered.any():
            continue
        tucking.tuck()
        hidden = hidden_triangles(tucking)
        for mesh, own in levels.items():
            if number < len(own):
                spans = [span for span in tucking.surface.spans if span.mesh == mesh]
                segments = _fitted(tucking, spans, hidden)
                cloth |= {
                    span.segment: new
                    for span, new in zip(spans, segments, strict=True)
                    if span.segment in outfit.cloth and new
                }
                own[number] = _with_segments(own[number], segments)
    changed = {
        mesh: dataclasses.replace(geometry, levels=tuple(levels[mesh]))
        for mesh, geometry in meshes.items()
        if tuple(levels[mesh]) != geometry.levels
    }
    return Cuts(changed, cloth)


def _with_segments(level: Level, segments: list[Segment | None]) -> Level:
    if tuple(segments) == level.segments:
        return level
    left = [(segment, slot) for segment, slot in zip(segments, level.slots, strict=True) if segment]
    return Level(tuple(segment for segment, _ in left), tuple(slot for _, slot in left), level.error)


def _refined(tucking: Tucking) -> Tucking:
    """With finer triangles where large ones are part bare and part outside a garment, so that a tuck can end there."""
    surface, samples = tucking.surface, tucking.samples
    is_large = np.bincount(samples.triangle[samples.triangle >= 0], minlength=len(surface.welded)) > 0
    at_hem = is_large & tucking.triangles_with(np.isinf(tucking.heights)) & tucking.triangles_with(tucking.heights < 0)
    if not at_hem.any():
        return tucking
    changed = {}
    for layer in np.unique(surface.layer[surface.welded[at_hem, 0]]).tolist():
        hems = CollisionTree(surface.positions, surface.welded[at_hem & (surface.layer[surface.welded[:, 0]] == layer)])
        for span in surface.spans:
            if span.mesh in surface.outfit.layers[layer].meshes and span.segment not in surface.outfit.cloth:
                changed[span.mesh, span.segment] = _subdivided(surface, span, hems)
    return Tucking(Layering(DressedSurface(surface.with_segments(changed), surface.outfit)))


def _subdivided(surface: DressedSurface, span: Span, hems: CollisionTree) -> Segment:
    def is_too_long(starts: Floats, ends: Floats) -> Bools:
        is_on_hem = hems.closest((starts + ends) / 2, 1e-5 * surface.size).triangle >= 0
        return np.asarray(is_on_hem & (transforms.length(ends - starts) > SPACING * surface.size))

    segment = span.segment
    at_rest = {
        **segment.attributes,
        "POSITION": surface.positions[surface.same[span.vertices]],
        _OWN: segment.positions,
    }
    finer = subdivided(coarse := dataclasses.replace(segment, attributes=at_rest), is_too_long)
    if finer is coarse:
        return segment
    attributes = dict(finer.attributes)
    attributes["POSITION"] = attributes.pop(_OWN)
    return dataclasses.replace(finer, attributes=attributes)


def _fitted(tucking: Tucking, spans: list[Span], hidden: Bools) -> list[Segment | None]:
    """The segments of one level of a mesh; None for one that is all hidden."""
    kept = [~hidden[span.triangles] for span in spans]
    # A mesh or a cloth that is wholly hidden keeps one triangle, so that whatever names or animates it still works.
    is_gone = not any(own.any() or not len(own) for own in kept)
    segments: list[Segment | None] = []
    for span, own in zip(spans, kept, strict=True):
        is_cloth = span.segment in tucking.surface.outfit.cloth
        own[:1] |= not own.any() and (is_cloth or (is_gone and span is spans[0]))
        segment = _tucked(tucking, span)
        if own.all():
            segments.append(segment)
        elif is_cloth:
            segments.append(dataclasses.replace(segment, indices=segment.indices[own]))
        else:
            segments.append(segment.part(own) if own.any() else None)
    return segments


def _tucked(tucking: Tucking, span: Span) -> Segment:
    """Normals stay as they are, so that the shading of the skin does not show where it dips."""
    surface, segment = tucking.surface, span.segment
    same, outward = surface.same[span.vertices], tucking.local_outward[span.vertices]
    positions, targets = segment.positions - outward * tucking.depths[same, None], list(segment.targets)
    for number, depths in tucking.morph_depths.items():
        if depths[same].any() and (target := surface.morphs[number].targets.get(span.mesh)) is not None:
            default = surface.model.nodes[span.mesh].morph_weights[target]
            # The tuck is none at the morph's default weight, and whole at a weight of 1.
            inward = outward * depths[same, None] / np.float32(max(1 - default, 0.1))
            targets[target] = {**targets[target], "POSITION": targets[target].get("POSITION", 0) - inward}
            positions = positions + np.float32(default) * inward
    if not tucking.depths[same].any() and all(new is old for new, old in zip(targets, segment.targets, strict=True)):
        return segment
    return dataclasses.replace(
        segment, attributes={**segment.attributes, "POSITION": positions}, targets=tuple(targets)
    )
