"""Which branches of a skeleton are loose, and of what kind. A name is a hint; where a branch grows decides."""

import itertools
from collections.abc import Collection
from functools import cached_property

import numpy as np

from regalia.autorig.kinds import kind_of
from regalia.geometry.anatomy import facing
from regalia.geometry.rest_surface import RestSurface
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model.humanoid import ARM, LEG, SIDES, Humanoid
from regalia.model.humanoid.limb_bones import limb_bones
from regalia.model.skeleton import trunk
from regalia.model.units import size_of

#: A joint is on the middle line within this fraction of the skeleton's size.
_CENTRAL = 0.02
#: The square of the seam between a branch's skin and the rest, over that skin's area, is 13 on a flat patch such as a
#: brow, 6 on a dome such as a jaw, and under this on what is longer than it is thick.
_SEAM = 4.0
#: No smaller branch than this fraction of the skeleton is taken for loose by its shape.
_SMALLEST = 0.04
#: The cosines from which a branch leads mostly one way, at 55° from it, or partly, at 70°.
_MOSTLY, _PARTLY = 0.57, 0.34


class Branches:
    """`surface` is the character's own meshes, and `held` are the nodes in sockets."""

    def __init__(self, surface: RestSurface, humanoid: Humanoid | None, held: Collection[int]) -> None:
        self._surface, self._humanoid, self._model, model = surface, humanoid, surface.model, surface.model
        self._positions = model.rest_world[:, :3, 3]
        roles = list(humanoid.roles.values()) if humanoid else trunk(model)
        #: The nodes that must not swing, since the body is built on them.
        self.fixed = set(held).union(roles, *map(model.ancestors, roles))
        heaviest = surface.influences[0][:, 0]
        #: The nodes that move some vertex most. A rigid mesh counts for its parent.
        self.weighted = {
            model.nodes[node].parent if model.nodes[node].geometry else node for node in np.unique(heaviest).tolist()
        }
        self._skeleton = self._positions[sorted(self.weighted - {-1})]
        self._size = size_of([self._skeleton]) or 1.0
        #: The middle line runs through the hips, along this level unit vector. A beast is taken to face +Z.
        self._ahead = facing(model, humanoid) if humanoid else np.array([0.0, 0.0, 1.0])
        self._hips = self._positions[humanoid.spine[0] if humanoid else roles[-1]] if roles else np.zeros(3)

    def kind(self, node: int) -> tuple[str, str]:
        """The kind of the branch that starts at a node, or ""; and whether its "name" or its "shape" says so."""
        if node in self.fixed or self.weighted.isdisjoint(self._model.subtree(node)):
            return "", ""
        if named := kind_of(self._model.nodes[node].name):
            return ("" if named in ("tail", "ears") and self._is_on_limb(node) else named), "name"
        return self._by_shape(node), "shape"

    def length(self, node: int) -> float:
        below = [each for each in self._model.subtree(node) if not self._model.nodes[each].geometry]
        own = float(transforms.length(self._positions[below] - self._positions[node]).max(initial=0))
        # The last joint has a bone too, which is taken to be as long as the mean of the others.
        return own * len(below) / max(len(below) - 1, 1) or 0.1

    @cached_property
    def _sideways(self) -> Floats:
        """Each node's distance from the plane that the skeleton is symmetric about."""
        normals = [np.cross([0, 1, 0], self._ahead), self._ahead][: 1 if self._humanoid else 2]
        offsets = self._skeleton[:: len(self._skeleton) // 200 + 1] - self._hips

        def asymmetry(normal: Floats) -> float:
            mirrored = offsets - 2 * np.outer(offsets @ normal, normal)
            return float(transforms.length(offsets[:, None] - mirrored).min(1, initial=np.inf).sum())

        return np.asarray(np.abs((self._positions - self._hips) @ min(normals, key=asymmetry)))

    def _is_on_limb(self, node: int) -> bool:
        """Whether a node hangs from an arm, a leg or a wing."""
        above = self._model.ancestors(node)
        if self._humanoid:
            return any(self._humanoid.roles[side + limb[0]] in above for side in SIDES for limb in (ARM, LEG))
        # A limb leaves the middle line in its first bone. A neck that is merely bent does so little by little.
        steps = -np.diff(
            self._sideways[[each for each in above if each in self.weighted or each in self._model.joints]]
        )
        return bool((steps > _CENTRAL * self._size).any())

    def _by_shape(self, node: int) -> str:
        model, parent = self._model, self._model.nodes[node].parent
        chain = [each for each in model.subtree(node) if each in model.joints]
        if len(chain) < 2 or any(model.nodes[b].parent != a for a, b in itertools.pairwise(chain)):
            return ""
        is_first = parent in self.fixed or len(self.weighted.intersection(model.subtree(parent))) > len(chain)
        if not is_first or self.length(node) < _SMALLEST * self._size:
            return ""
        direction = transforms.unit(self._positions[chain[-1]] - self._positions[node])
        ahead, up = float(direction @ self._ahead), float(direction[1])
        if self._humanoid:
            return self._on_humanoid(self._humanoid, chain, ahead, up)
        return "tail" if self._is_tail(chain, ahead) else "ears" if self._is_ear(chain, up) else ""

    def _on_humanoid(self, humanoid: Humanoid, chain: list[int], ahead: float, up: float) -> str:
        """`ahead` and `up` are the parts of its direction."""
        node, roles = chain[0], humanoid.roles
        above, height = self._model.ancestors(node), self._positions[node, 1]
        shoulders = self._positions[roles["leftUpperArm"], 1]
        if above[0] in humanoid.spine[1:] and ahead > _MOSTLY and not self._is_central(chain) and self._has_twin(node):
            return "bust" if height < shoulders else ""
        ends = {roles.get(side + limb[2]) for side in SIDES for limb in (ARM, LEG)}
        if len(self.weighted.intersection(chain)) < 2 or not ends.isdisjoint(above) or not self._stands_out(chain):
            return ""
        if roles.get("head") in above:
            # What runs level across the face or out of it is a brow, a lip or a whisker.
            leads_back = ahead < -_PARTLY and (self._positions[node] - self._positions[roles["head"]]) @ self._ahead < 0
            kind = "bun" if up > _PARTLY else "hair" if up < -_PARTLY or leads_back else ""
            return "" if not kind or self._is_within_head(chain) else kind
        if self._is_tail(chain, ahead) and height < (self._hips[1] + shoulders) / 2:
            return "tail"
        if up > -_MOSTLY or self._is_limb(chain) or self._is_bulky(chain):
            return ""
        return "skirt" if height < self._hips[1] + 0.1 * self._size else "strap"

    def _is_central(self, chain: list[int]) -> bool:
        """Whether it starts on the middle line, and veers off by under a fifth of its length."""
        offsets = self._sideways[chain]
        return bool(offsets[0] < _CENTRAL * self._size and offsets.max() < 0.2 * self.length(chain[0]))

    def _is_tail(self, chain: list[int], ahead: float) -> bool:
        is_on_trunk = self._model.nodes[chain[0]].parent in self.fixed and not self._is_on_limb(chain[0])
        return len(chain) > 2 and is_on_trunk and ahead < -_PARTLY and self._is_central(chain)

    def _moved(self, chain: list[int]) -> Bools:
        return self._surface.weight_on(chain) > 0.5

    def _stands_out(self, chain: list[int]) -> bool:
        """Whether its skin is joined to the body's by a short seam or none, rather than being a patch of that."""
        surface, own = self._surface, self._moved(chain)
        corners = surface.welded[own]
        on_seam = np.isin(corners, surface.welded[~own & (surface.weight_on(self.fixed) > 0.5)])
        edges = surface.positions[np.roll(corners, 1, 1)] - surface.positions[corners]
        seam = transforms.length(edges)[on_seam & np.roll(on_seam, 1, 1)].sum()
        return bool(seam**2 < _SEAM * surface.areas[own].sum())

    def _is_within_head(self, chain: list[int]) -> bool:
        """Whether the head hides what it moves, as it does a tongue: there is other skin above, behind and beside."""
        from regalia.geometry.tree import CollisionTree

        surface, own = self._surface, self._moved(chain)
        middle = np.average(surface.centres[own], 0, surface.areas[own])
        side = np.cross([0, 1, 0], self._ahead)
        rays = np.array([side, -side, (0, 1, 0), -self._ahead])
        hits = CollisionTree(surface.positions, surface.triangles[~own]).raycast(middle, rays, 0.15 * self._size)
        return bool((hits.triangle >= 0).all() and (middle - self._positions[chain[0]]) @ self._ahead > 0)

    def _is_limb(self, chain: list[int]) -> bool:
        """Whether it lies along a bone of an arm or a leg, as twist joints do."""
        assert self._humanoid is not None
        points = self._positions[chain]
        starts, ends = self._positions[np.array(limb_bones(self._humanoid.roles, ARM, LEG)).T]
        bones, offsets = ends - starts, points[:, None] - starts
        along = (transforms.dot(offsets, bones) / transforms.dot(bones, bones).clip(1e-12)).clip(0, 1)
        return bool(transforms.length(offsets - along[..., None] * bones).min(1).max() < _CENTRAL * self._size)

    def _is_bulky(self, chain: list[int]) -> bool:
        """Whether what it moves is over a third as thick as it is long, as a pack or a pouch is."""
        own = self._moved(chain)
        spreads = np.linalg.eigvalsh(np.cov(self._surface.centres[own].T, aweights=self._surface.areas[own], ddof=0))
        return bool(spreads[0] > spreads[2] / 9)

    def _has_twin(self, node: int) -> bool:
        """Whether a sibling is its mirror image."""
        siblings = [each for each in self._model.children[self._model.nodes[node].parent] if each != node]
        side = np.cross([0, 1, 0], self._ahead)
        mirrored = self._positions[node] - 2 * ((self._positions[node] - self._hips) @ side) * side
        return bool((transforms.length(self._positions[siblings] - mirrored) < _CENTRAL * self._size).any())

    def _is_ear(self, chain: list[int], up: float) -> bool:
        """On a beast: one of a short pair that rises from the top of it. Wings and arms are longer, or lower."""
        node, heights = chain[0], self._skeleton[:, 1]
        is_high = self._positions[node, 1] > heights.max() - 0.2 * np.ptp(heights)
        is_short = self.length(node) < 0.2 * self._size
        return bool(is_high and is_short and up > _MOSTLY and self._has_twin(node) and not self._is_on_limb(node))
