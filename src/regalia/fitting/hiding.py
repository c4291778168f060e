"""Which triangles nobody can see, from any side, in any pose."""

import numpy as np

from regalia.fitting.tucking import Tucking
from regalia.geometry.topology import components, is_whole, opposite_sides
from regalia.geometry.tree import CollisionTree
from regalia.maths.arrays import Bools, Ints

#: Rays from each sample over all poses: everywhere, and then along the edge of what was seen, where the only view may
#: be down a narrow cuff. That edge is looked at again up to so many times, as it moves inward.
_RAYS, _RAYS_AT_EDGE, _ROUNDS = 64, 1024, 12
#: One ray that gets out keeps skin. Clothes need more than this share of them, or a slit would keep all of a shirt.
_SLIT = 0.005
#: A sample is at an opening within this fraction of the size. A piece smaller than a square of this one is a trimming.
_OPENING, _GARMENT = 0.02, 0.1
#: A patch of skin that is alone under the clothes is a scrap if it fits a square of this fraction of the size.
_SCRAP = 0.03


def hidden_triangles(tucking: Tucking) -> Bools:
    """For each triangle of the surface, whether it can be cut away with no hole in any of the trials."""
    views = _Views(tucking)
    views.look(~views.is_needed, _RAYS)
    looked = np.zeros(len(views.is_needed), bool)
    for _ in range(_ROUNDS):
        at_edge = views.near_kept() & ~looked & ~views.is_needed
        if not at_edge.any():
            break
        views.look(at_edge, _RAYS_AT_EDGE)
        looked |= at_edge
    views.widen_clothes()
    views.close_rims()
    return ~views.kept() | views.scraps()


class _Views:
    """What has been seen so far, by sample."""

    def __init__(self, tucking: Tucking) -> None:
        self._tucking, self._surface, self._samples = tucking, tucking.surface, tucking.samples
        self._may_go = tucking.is_covered | tucking.is_enclosed
        self.is_needed: Bools = np.asarray(~self._may_go[self._samples.corners].all(1))
        #: What shows only because it is outside its garment is not needed, since cutting it shows that garment.
        self._shows_through = np.zeros(len(self.is_needed), bool)
        #: Clothes brush each other in motion. Only those that are outside a later garment at rest are out of place.
        self._may_show_through = tucking.layering.is_skin[self._samples.corners[:, 0]] | (tucking.heights < 0)
        self._may_show_through &= ~self._is_at_opening()

    def _is_at_opening(self) -> Bools:
        """The samples near an open edge of a garment that covers. Cutting those could lay that opening bare."""
        surface = self._surface
        covers = np.array([layer.covers for layer in surface.outfit.layers])[surface.layer]
        triangles = surface.welded[covers[surface.welded[:, 0]] & is_whole(surface.welded)]
        sides = np.flatnonzero(opposite_sides(triangles) < 0)
        starts, ends = triangles.ravel()[sides], np.roll(triangles, -1, 1).ravel()[sides]
        is_large = (
            np.bincount(surface.pieces, surface.vertex_areas)[surface.pieces[starts]] > (_GARMENT * surface.size) ** 2
        )
        edges = CollisionTree(surface.positions, np.column_stack([starts, ends, ends])[is_large])
        return np.asarray(edges.closest(self._samples.of(surface.positions), _OPENING * surface.size).triangle >= 0)

    def look(self, among: Bools, rays: int) -> None:
        tucking, sight = self._tucking, self._tucking.sight
        is_skin = tucking.layering.is_skin[self._samples.corners[:, 0]]
        wanted = np.where(is_skin, 1, 2 + int(_SLIT * rays))
        rays = -(-rays // sum(trial.morph < 0 for trial in tucking.trials))
        for number, trial in enumerate(tucking.trials):
            if len(chosen := np.flatnonzero(among & ~self.is_needed & tucking.changed_by(trial))):
                sight.pose(*tucking.posed(trial, sight.vertices, tucked=True))
                glimpses = sight.glimpses(self._samples.chosen(chosen), rays)
                wanted[chosen] -= glimpses
                seen = chosen[(glimpses > 0) & (wanted[chosen] <= 0)]
                is_outside = tucking.is_still_outside(number, seen)
                is_outside[~is_outside] = sight.has_cloth_beneath(
                    self._samples.chosen(seen[~is_outside]), tucking.layering.gap
                )
                is_outside &= self._may_show_through[seen]
                self._shows_through[seen[is_outside]] = self.is_needed[seen[~is_outside]] = True

    def kept(self) -> Bools:
        """The triangles that are bare, or have a sample that is needed."""
        return self._tucking.triangles_with(self.is_needed) | ~self._may_go[self._surface.welded].all(1)

    def _corners(self, triangles: Bools) -> Bools:
        return np.bincount(self._surface.welded[triangles].ravel(), minlength=len(self._may_go)) > 0

    def near_kept(self) -> Bools:
        """The samples within a ring of triangles of what is kept."""
        ring = np.asarray(self._corners(self.kept())[self._surface.welded].any(1))
        return np.asarray(self._corners(ring)[self._samples.corners].any(1))

    def widen_clothes(self) -> None:
        """Rays miss some glimpses into folds and linings, so clothes keep a further ring of triangles."""
        first = self._samples.corners[:, 0]
        is_next = self._corners(self.kept())[first] & (self._samples.triangle < 0)
        self.is_needed |= is_next & ~self._tucking.layering.is_skin[first]

    def close_rims(self) -> None:
        """The rim of a cut must be out of sight, or one would look into the body there. So it moves on until it is."""
        shows = self._shows_through & (self._samples.triangle < 0)
        while (on_rim := shows & ~self.is_needed & self._corners(self.kept())[self._samples.corners[:, 0]]).any():
            self.is_needed |= on_rim

    def scraps(self) -> Bools:
        """The triangles of small patches that touch no bare skin and show through, as a knuckle through a glove."""
        surface, kept = self._surface, self.kept()
        corners = surface.welded[kept]
        patches = components(len(self._may_go), corners[:, :2].ravel(), corners[:, 1:].ravel())[surface.welded[:, 0]]

        def has(triangles: Bools) -> Ints:
            return patches[kept & triangles]

        is_small = np.bincount(patches, surface.areas * kept)[patches] < (_SCRAP * surface.size) ** 2
        is_joined = np.isin(patches, has(np.asarray(~self._may_go[surface.welded].all(1))))
        return np.asarray(
            is_small & ~is_joined & np.isin(patches, has(self._tucking.triangles_with(self._shows_through)))
        )
