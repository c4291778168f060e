"""How deep to tuck each covered vertex, so that it stays under its garments in every pose."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.fitting.layering import Layering, Samples
from regalia.fitting.poses import trial_poses
from regalia.fitting.sight import Sight
from regalia.fitting.surface import Morph, turned
from regalia.geometry.topology import components
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints

#: How many poses of the clips are tried.
_POSES = 64
#: What is tucked ends this far under the cloth, as a fraction of the figure's size. Skin goes twice as deep, so that
#: it stays under an earlier garment that is tucked too.
_MARGIN = 0.001
#: Motion may deepen a tuck by this fraction of the size, and by this share of the distance from skin that is on show.
#: More would waste a neck that a hood brushes, or a thigh that passes through a hem.
_MOST_FOR_MOTION, _SLOPE = 0.04, 0.4
#: Bare skin is on show if it is seen from more than this share of all directions, by so many rays.
_ON_SHOW, _RAYS = 0.3, 24


class Trial(NamedTuple):
    """One pose that the fit is tried in."""

    #: (nodes, 4, 4)
    world: Floats
    #: The number of the surface's morph that is fully on, or -1.
    morph: int = -1


class Tucking:
    """Depths are metres along `Layering.outward` in the bind pose. Only a vertex that is its own `same` has one."""

    def __init__(self, layering: Layering) -> None:
        self.layering, self.surface = layering, layering.surface
        surface = self.surface
        covering = [number for number, layer in enumerate(surface.outfit.layers) if layer.covers]
        self.samples: Samples = layering.samples(
            (surface.layer < covering[-1]) & ~surface.is_loose & ~layering.is_feature
        )
        self._garments = {layer: layering.garment(layer) for layer in covering}
        self._heights = {layer: layering.heights(self.samples, layer, each) for layer, each in self._garments.items()}
        #: For each sample, how far over it the innermost garment lies in the bind pose; infinite for none.
        self.heights: Floats = np.min(list(self._heights.values()), 0)
        #: For each vertex, whether a garment lies over it.
        self.is_covered: Bools = self._vertices_with(np.isfinite(self.heights))
        self.depths: Floats = np.zeros(len(surface.layer), np.float32)
        #: By morph: what it adds to them at a weight of 1.
        self.morph_depths: dict[int, Floats] = {}
        #: The way out, in each mesh's own space.
        self.local_outward: Floats = turned(surface.from_rest, layering.outward).astype(np.float32)

    @cached_property
    def trials(self) -> list[Trial]:
        """The bind pose, poses of the clips, and the morphs that move what covers or is covered."""
        surface, matters = self.surface, self.is_covered.copy()
        for garment in self._garments.values():
            matters[garment.vertices] = True
        poses = trial_poses(surface.model, surface.importance(self.is_covered), _POSES)
        morphs = [number for number, morph in enumerate(surface.morphs) if self._swelling(morph)[matters].any()]
        return [*map(Trial, poses), *(Trial(poses[0], number) for number in morphs)]

    @cached_property
    def sight(self) -> Sight:
        """Past what is sure to hide things: the skin, and the garments that cover."""
        surface = self.surface
        covers = np.array([layer.covers for layer in surface.outfit.layers])[surface.layer]
        return Sight(surface, (covers | self.layering.is_skin) & ~surface.is_loose, self.layering.is_skin)

    @cached_property
    def is_enclosed(self) -> Bools:
        """Vertices with no cloth straight over them, in a narrow island among covered ones: an armpit, or between toes.

        The inside of a mouth is no such island, since it is joined to the face.
        """
        surface, is_covered = self.surface, self.is_covered
        starts, ends = surface.sides
        is_bare = ~is_covered[starts] & ~is_covered[ends]
        islands = components(len(is_covered), starts[is_bare], ends[is_bare])
        has_shore = np.isin(islands, islands[starts[is_covered[ends]]]) & ~is_covered
        distances = self.layering.distances_from(is_covered, surface.positions[has_shore], self.layering.gap)
        wide = islands[has_shore][np.isinf(distances) | surface.is_loose[has_shore]]
        return np.asarray(has_shore & ~np.isin(islands, wide))

    @cached_property
    def _may_move(self) -> Bools:
        """The vertices that are covered, or enclosed and mostly out of sight."""
        self.sight.pose(*self.posed(self.trials[0], self.sight.vertices, tucked=False))
        chosen = self.is_enclosed[self.samples.corners[:, 0]] & (self.samples.triangle < 0)
        chosen[chosen] = self.sight.openness(self.samples.chosen(chosen), _RAYS) < _ON_SHOW
        return self.is_covered | self._vertices_with(chosen)

    @cached_property
    def _outside(self) -> Floats:
        """(trials, samples): how far each is outside the outermost garment, untucked; NaN with none near."""
        return np.full((len(self.trials), len(self.heights)), np.nan, np.float32)

    def _swelling(self, morph: Morph) -> Floats:
        """From the bind pose to the morph's weight of 1, in the meshes' own spaces."""
        return self.surface.displacements(morph) * np.nan_to_num(1 - self.surface.default_weights(morph))[:, None]

    def _depths_in(self, trial: Trial) -> Floats:
        return self.depths + self.morph_depths.get(trial.morph, np.float32(0))

    def _vertices_with(self, chosen: Bools) -> Bools:
        """The vertices that are among some samples."""
        own = self.samples.corners[chosen & (self.samples.triangle < 0), 0]
        return np.bincount(own, minlength=len(self.surface.layer)) > 0

    def triangles_with(self, chosen: Bools) -> Bools:
        """The triangles that have one of some samples, within them or as a corner."""
        triangles = np.asarray(self._vertices_with(chosen)[self.surface.welded].any(1))
        triangles[self.samples.triangle[chosen & (self.samples.triangle >= 0)]] = True
        return triangles

    def posed(self, trial: Trial, vertices: Ints, *, tucked: bool) -> tuple[Floats, Floats]:
        """The positions of some vertices, and where a metre outward in the bind pose leads from each."""
        surface = self.surface
        local = surface.local + self._swelling(surface.morphs[trial.morph]) if trial.morph >= 0 else surface.local
        positions, outward = surface.posed(trial.world, vertices, local, self.local_outward)
        return positions - outward * self._depths_in(trial)[vertices, None] if tucked else positions, outward

    def changed_by(self, trial: Trial) -> Bools:
        """The samples that may be seen in a trial although they are not in the bind pose."""
        if trial.morph >= 0:
            moves = np.asarray(self._swelling(self.surface.morphs[trial.morph]).any(1))
            if not any(moves[garment.vertices].any() for garment in self._garments.values()):
                return np.asarray(moves[self.samples.corners].any(1))
        return np.ones(len(self.heights), bool)

    def is_still_outside(self, number: int, samples: Ints) -> Bools:
        """Whether some samples are outside their garments in a trial although they are tucked."""
        depths = self.samples.chosen(samples).of(self._depths_in(self.trials[number]))
        return np.asarray(self._outside[number, samples] > depths)

    def tuck(self) -> None:
        """Work out the depths, from the outside in: a garment is tucked before what must stay under it is."""
        layers = self.surface.layer[self.samples.corners[:, 0]]
        for layer in reversed(range(len(self.surface.outfit.layers))):
            if len(own := np.flatnonzero((layers == layer) & self._may_move[self.samples.corners].all(1))):
                self._tuck_layer(own, self.surface.layer == layer)
            if layer in self._garments:
                self._measure_under(layer)

    def _measure_under(self, layer: int) -> None:
        surface, layering, garment = self.surface, self.layering, self._garments[layer]
        first = self.samples.corners[:, 0]
        # Skin at a seam between two garments slides from under one to under the other.
        may_slide = (
            self._may_move[self.samples.corners].all(1) & layering.is_skin[first] & (surface.layer[first] < layer)
        )
        may_slide[may_slide] = (
            garment.tree.closest(self.samples.chosen(may_slide).of(surface.positions), layering.gap).triangle >= 0
        )
        chosen = np.flatnonzero(np.isfinite(self._heights[layer]) | may_slide)
        samples = self.samples.chosen(chosen)
        homes, depths = samples.of(surface.positions), samples.of(layering.depths)
        vertices, corners = np.unique(samples.corners, return_inverse=True)
        samples = samples._replace(corners=corners.reshape(-1, 3))
        for number, trial in enumerate(self.trials if len(chosen) else ()):
            garment.pose(self.posed(trial, garment.vertices, tucked=True)[0])
            points, outward = map(samples.of, self.posed(trial, vertices, tucked=False))
            # Blending shortens the way out at a bent joint, and a morph may swell a limb to twice its thickness.
            scales = transforms.length(outward).clip(0.5, None)
            below = depths * scales * (1 + (trial.morph >= 0))
            heights = garment.over(points, transforms.unit(outward, (0, 1, 0)), below, layering.gap, homes).distance
            outside = np.where(np.isfinite(heights), -heights / scales, np.nan)
            # In the bind pose a vertex goes under all of its garments. In motion, any one of them will hide it.
            self._outside[number, chosen] = (np.fmin if number else np.fmax)(self._outside[number, chosen], outside)

    def _tuck_layer(self, chosen: Ints, vertices: Bools) -> None:
        surface, layering, samples = self.surface, self.layering, self.samples.chosen(chosen)
        margins = _MARGIN * surface.size * (1 + layering.is_skin[samples.corners[:, 0]])

        def wanted(number: int) -> Floats:
            """The depths that take every sample under. What keeps half of the margin by itself is left as it is."""
            outside, depths = self._outside[number, chosen], np.zeros(len(vertices))
            is_out = outside > -margins / 2
            np.maximum.at(depths, samples.corners[is_out].ravel(), (outside + margins)[is_out].repeat(3))
            return depths

        most, is_on_show = _MOST_FOR_MOTION * surface.size, vertices & ~self._may_move & ~layering.is_feature
        allowance = np.zeros(len(vertices))
        distances = layering.distances_from(is_on_show, surface.positions[vertices & self._may_move], most / _SLOPE)
        allowance[vertices & self._may_move] = np.minimum(_SLOPE * distances, most)
        at_rest = wanted(0)
        deepest = np.maximum(at_rest, np.minimum(at_rest + allowance, layering.depths))
        in_motion = np.max([wanted(number) for number, trial in enumerate(self.trials) if trial.morph < 0], 0)
        # Each vertex also sinks as far as its neighbours do on average, so that a tuck leaves no spike.
        starts, ends = surface.sides
        sums, counts = (
            np.bincount(starts, each, len(vertices)) for each in (np.minimum(in_motion, deepest)[ends], None)
        )
        self.depths += np.minimum(np.maximum(in_motion, sums / counts.clip(1)), deepest).astype(np.float32)
        for number, trial in enumerate(self.trials):
            if trial.morph >= 0:
                self._deepen_in_morph(trial.morph, wanted(number))

    def _deepen_in_morph(self, morph: int, wanted: Floats) -> None:
        """A mesh that has the morph is tucked by it, and so keeps its shape without. Any other is tucked for good."""
        has_it = ~np.isnan(self.surface.default_weights(self.surface.morphs[morph]))
        self.depths = np.maximum(self.depths, np.minimum(wanted, self.layering.depths) * ~has_it, dtype=np.float32)
        more = np.maximum(wanted * has_it - self.depths, self.morph_depths.get(morph, 0), dtype=np.float32)
        if more.any():
            self.morph_depths[morph] = more
