"""Telling a garment with no rig from a prop, and finding where on the body it goes. `docs/outfits.md` has the rules."""

import dataclasses
import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.autorig.kinds import kind_of
from regalia.autorig.props.body import Body
from regalia.autorig.props.kinds import named_kind
from regalia.autorig.props.shape import area_vectors, corners_of
from regalia.definition import SkinAttachment
from regalia.fitting.layering import Layering
from regalia.fitting.surface import DressedSurface
from regalia.geometry.refinement import surface_samples
from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Model
from regalia.model.humanoid import SIDES, Humanoid, find_humanoid, vocabulary
from regalia.rig import Rig

#: The parts of the body that a garment can be placed on, and the words that name such garments.
_WORDS = {
    "trunk": "armor armour cuirass breastplate chestplate vest shirt tshirt blouse tunic jacket coat sweater hoodie "
    "dress gown robe",
    "legs": "trousers pants jeans leggings shorts",
    "hips": "skirt kilt belt",
    "feet": "boots shoes",
}
_BY_SHAPE = ("trunk", "legs")
#: The ways in which it may have been modelled, likeliest first, as degrees: with +Y or +Z up, and facing any side.
_TURNS = [(pitch, yaw, 0) for pitch in (0, -90) for yaw in (0, 180, 90, -90)]
#: Any but the first must fit better by this much.
_DOUBT = 0.04
#: What it costs a fit for each side of a limb to pass through the cloth.
_BLOCKED = 0.05
#: A limb needs this fraction of the size above and below its bone.
_LIMB = 0.015
#: The heights that are tried first, as fractions of the figure's size.
_HEIGHTS = np.geomspace(0.03, 0.9, 30)
#: Cloth fits best this fraction of the size off the body.
_EASE = 0.004
#: The share of its part of the body that a garment must lie over, if its name says what it is, and if not.
_COVER_NAMED, _COVER_UNNAMED = 0.4, 0.6
_SAMPLES = 400


class Worn(NamedTuple):
    attachment: SkinAttachment
    #: For the user: how it was known, and where it went.
    found: str


class _Region(NamedTuple):
    """Points of one part of the dressed body, along the body's own axes."""

    name: str
    points: Floats
    outward: Floats
    #: How far under each point cloth is looked for.
    depths: Floats
    #: (bones, 2, 3): lines along the limbs that lead out of a garment there.
    bones: Floats


class _Fit(NamedTuple):
    """A point of the garment goes to `turn @ point * scale + offset`."""

    cost: float
    turn: Floats
    scale: float
    offset: Floats


class Wardrobe:
    """`rig` is the character in metres, with the skins that it wears so far."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._layering = rig, Layering(DressedSurface(rig.model, rig.outfit))
        self._surface = self._layering.surface

    @cached_property
    def _humanoid(self) -> Humanoid | None:
        return find_humanoid(self._rig.model, self._rig.roles)

    def worn(self, name: str, path: str, part: Model) -> Worn | None:
        """None for a prop."""
        corners = corners_of(part, [index for index, node in enumerate(part.nodes) if node.geometry])
        if not may_be_garment(name, part) or not area_vectors(corners).any() or not len(self._layering.skin.triangles):
            return None
        garment, kind = SkinAttachment(name=name, model=path, weights="transfer"), named_kind(name, part)
        is_hat, base_unit = kind in ("hat", "helmet"), self._rig.definition.scale
        for unit in dict.fromkeys((base_unit, 1.0, 0.01)):
            if self._is_in_place(corners * unit, is_hat=is_hat, is_likely=unit in (base_unit, 1)):
                scaled = dataclasses.replace(garment, scale=None if unit == base_unit else unit)
                return Worn(scaled, "which lies on the body as it is")
        meshes = [node.name for node in part.nodes if node.geometry]
        names = [name, *meshes] if len(meshes) == 1 else [name]  # One of several meshes may be a pack's belt.
        named = [region for each in names for region, own in _WORDS.items() if vocabulary(each) & set(own.split())]
        if not self._humanoid or is_hat or (kind and not named):
            return None
        return self._placed(garment, corners, self._humanoid, named[0] if named else "")

    def _placed(self, garment: SkinAttachment, corners: Floats, humanoid: Humanoid, named: str) -> Worn | None:
        """`named` is the part of the body that its name gives, if any."""
        points = corners.reshape(-1, 3)
        tree = CollisionTree(points, np.arange(len(points)).reshape(-1, 3))
        axes = Body(self._rig.model, humanoid, ()).axes(humanoid.spine[-1])
        for region in filter(None, (self._region(each, humanoid, axes) for each in ([named] if named else _BY_SHAPE))):
            fit = self._best_fit(tree, points, region)
            if self._is_garment(tree, region, fit, is_named=bool(named)):
                placed = dataclasses.replace(
                    garment,
                    scale=float(f"{fit.scale:.4g}"),
                    position=tuple(((axes @ fit.offset).round(4) + 0.0).tolist()),
                    rotation=tuple((transforms.to_euler((axes @ fit.turn).round(5) + 0.0).round(1) + 0.0).tolist()),
                )
                return Worn(placed, f"by its {'name' if named else 'shape'}, which is sized to fit the {region.name}")
        return None

    def _is_in_place(self, corners: Floats, *, is_hat: bool, is_likely: bool) -> bool:
        """Whether it was modelled on this body, or on one like it.

        A prop is modelled round its origin, which is between the feet. So what is there must follow the skin closely,
        and so must what is near the body only in a unit that is not likely.
        """
        layering, skin = self._layering, self._layering.skin
        points, at = surface_samples(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3), _SAMPLES)
        hits = skin.tree.closest(points)
        beneath = skin.vertices[skin.triangles[hits.triangle, hits.shares.argmax(1)]]
        if is_hat and self._humanoid and "head" in self._humanoid.roles:  # Only a hood that reaches the neck bends.
            on_head = self._surface.weight_on(self._below([self._humanoid.roles["head"]]))
            if (on_head[beneath] > 0.5).mean() > 0.9:
                return False
        low, high = points.min(0), points.max(0)
        if is_likely and (np.abs(low + high) / 2 > (high - low) / 2 + layering.gap).any():
            return bool((hits.distance < 1.5 * layering.gap).mean() > 0.6)
        facing = transforms.dot(transforms.unit(area_vectors(corners))[at // 3], layering.outward[beneath])
        wraps = np.linalg.svd(layering.outward[beneath], compute_uv=False)
        is_close = (hits.distance < layering.gap) & (np.abs(facing) > 0.8)
        return bool(is_close.mean() > 0.45 and wraps[1] > 0.6 * wraps[0])

    def _below(self, nodes: list[int]) -> Bools:
        chosen = np.zeros(len(self._rig.model.nodes), bool)
        chosen[[each for node in nodes for each in self._rig.model.subtree(node)]] = True
        return chosen

    def _region(self, name: str, humanoid: Humanoid, axes: Floats) -> _Region | None:
        surface, layering, roles, spine = self._surface, self._layering, humanoid.roles, humanoid.spine
        arms, thighs, shins, forearms = (
            [roles[side + role] for side in SIDES] for role in ("UpperArm", "UpperLeg", "LowerLeg", "LowerArm")
        )
        neck = [*humanoid.neck, *([roles["head"]] if "head" in roles else [])]
        upper = self._below(spine[1:2] or spine)
        nodes, bones = {
            "trunk": (
                upper & ~self._below(arms + neck + thighs),
                [*zip(arms, forearms, strict=True), (spine[0], [*spine, *neck][-1])],
            ),
            "legs": (
                (self._below(spine[:1] + thighs)) & ~upper & ~self._below(shins),
                [*zip(thighs, shins, strict=True)],
            ),
            "hips": (self._below(spine[:1]) & ~upper & ~self._below(thighs), []),
            "feet": (self._below(shins), []),
        }[name]
        is_within, skin = surface.weight_on(nodes) > 0.5, layering.triangles_of(layering.is_skin)
        points, at = surface_samples(surface.positions, skin[is_within[skin].any(1)], _SAMPLES)
        points, at = points[is_within[at]], at[is_within[at]]
        if not len(points):
            return None
        # It goes over what is worn already.
        outward, clothes = (
            layering.outward[at],
            CollisionTree(surface.positions, layering.triangles_of(~layering.is_skin)),
        )
        lifts = (layering.gap - clothes.raycast(points + outward * layering.gap, -outward, layering.gap).distance).clip(
            0
        )
        ends = self._rig.model.rest_world[np.array(bones, int).reshape(-1, 2), :3, 3] @ axes
        ends = np.concatenate([ends + np.array([0, side * _LIMB * surface.size, 0]) for side in (-1, 1)])
        return _Region(name, (points + outward * lifts[:, None]) @ axes, outward @ axes, layering.depths[at], ends)

    def _heights(self, tree: CollisionTree, region: _Region, fit: _Fit) -> Floats:
        """How far over each point the cloth is: negative where it is sunk, and infinite for none."""
        origins = (region.points - region.outward * region.depths[:, None] - fit.offset) @ fit.turn / fit.scale
        hits = tree.raycast(origins, region.outward @ fit.turn, (region.depths + self._layering.gap) / fit.scale)
        return np.asarray(hits.distance * fit.scale - region.depths)

    def _judged(self, tree: CollisionTree, region: _Region, turn: Floats, scale: float, offset: Floats) -> _Fit:
        """Bare skin costs 1, and cloth the more the looser it is. What is sunk costs double, since it is pushed out."""
        fit = _Fit(0, turn, scale, offset)
        off = (self._heights(tree, region, fit) - _EASE * self._surface.size) / self._layering.gap
        cost = float(np.maximum(0.7 * off, -1.4 * off).clip(0, 1).mean())
        return fit._replace(cost=cost + _BLOCKED * _blocked_bones(tree, region, fit))

    def _best_fit(self, tree: CollisionTree, points: Floats, region: _Region) -> _Fit:
        fits = [self._fit(tree, points, region, transforms.to_matrix(transforms.from_euler(turn))) for turn in _TURNS]
        return min(fits, key=lambda fit: fit.cost + _DOUBT * (fit is not fits[0]))

    def _fit(self, tree: CollisionTree, points: Floats, region: _Region, turn: Floats) -> _Fit:
        """Garments hang from their tops, and boots stand on their soles. The best size is then moved and resized."""
        size, turned = self._surface.size, points @ turn.T
        own, body = ((each.min(0), each.max(0)) for each in (turned, region.points))
        grip, seat = (
            np.array([(low + high)[0] / 2, (low if region.name == "feet" else high)[1], (low + high)[2] / 2])
            for low, high in (own, body)
        )

        def judged(state: Floats) -> _Fit:
            """The state is the logarithm of its height, and how far up and forward it is, in sizes of the figure."""
            scale = float(np.exp(state[0]) * size / max(own[1][1] - own[0][1], 1e-3 * np.ptp(turned)))
            return self._judged(tree, region, turn, scale, seat - grip * scale + np.array([0, *state[1:]]) * size)

        states = [np.array([np.log(height), 0, 0]) for height in _HEIGHTS]
        best, state = min(((judged(each), each) for each in states), key=lambda pair: pair[0].cost)
        for step in 0.02 / 2 ** np.arange(4):
            for move in itertools.chain(*[np.vstack([np.diag([4, 1, 1]), -np.diag([4, 1, 1])]) * step] * 3):
                if (tried := judged(state + move)).cost < best.cost:
                    best, state = tried, state + move
        return best

    def _is_garment(self, tree: CollisionTree, region: _Region, fit: _Fit, *, is_named: bool) -> bool:
        """With no name to go by, it must lie on the shoulders or under the crotch, and have holes for the limbs."""
        is_covered = np.isfinite(self._heights(tree, region, fit))
        if is_named:
            return bool(is_covered.mean() > _COVER_NAMED * (0.5 if region.name in ("hips", "feet") else 1))
        level = is_covered[region.outward[:, 1] * (1 if region.name == "trunk" else -1) > 0.7]
        is_open = not _blocked_bones(tree, region, fit)
        return bool(is_covered.mean() > _COVER_UNNAMED and level.sum() > 0.4 * len(level) and is_open)


def _blocked_bones(tree: CollisionTree, region: _Region, fit: _Fit) -> int:
    """How many of the region's bones run into the cloth, and not out through a hole."""
    starts, ends = ((region.bones - fit.offset) @ fit.turn / fit.scale).swapaxes(0, 1)
    lengths = transforms.length(ends - starts)
    hits = tree.raycast(starts[lengths > 0], (ends - starts)[lengths > 0], lengths[lengths > 0])
    return int((hits.triangle >= 0).sum())


def may_be_garment(name: str, part: Model) -> bool:
    """Not if it is named as something that is carried."""
    return named_kind(name, part) in ("", "worn", "hat", "helmet")


def covering_skins(rig: Rig) -> list[str]:
    """The skins that lie over the body or over an earlier skin. Loose cloth and see-through materials do not.

    Nor does hair, since ears are meant to show through it.
    """
    layering = Layering(DressedSurface(rig.model, rig.outfit))
    surface = layering.surface
    samples = layering.samples(~surface.is_loose & ~layering.is_feature)
    return [
        layer.name
        for number, layer in enumerate(rig.outfit.layers)
        if number
        and kind_of(layer.name) not in ("hair", "bun")
        and np.isfinite(layering.heights(samples, number, layering.garment(number))).any()
    ]
