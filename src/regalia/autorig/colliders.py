"""Lozenges that hug the parts of a body. A part's left and right are one shape, so they cannot come to differ."""

import dataclasses
import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from regalia.autorig.body_parts import Part
from regalia.autorig.symmetry import Mirror
from regalia.definition import LozengeAttachment
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model
from regalia.model.humanoid import Humanoid
from regalia.model.names import words

#: The fraction of its points that may lie beyond each side of a lozenge, so that a buckle or a spike does not widen it.
_OUTLIERS = 0.01
#: No side is shorter than this fraction of the longest, so that a flat part, such as a wing, has a volume too.
_THINNEST = 0.05
#: From a capsule to a box with soft edges. Rods catch on sharper ones.
_ROUNDNESSES = (1.0, 0.75, 0.5)
#: Body outside a lozenge shows through what hangs on it, while air inside one only makes that hover. So the first
#: counts this many times as much.
_SHOWING = 10
#: Words that say nothing of where a joint is.
_FILLER = {"bone", "joint", "node", "def", "l", "r", "left", "right"}


@dataclass(frozen=True, eq=False)
class Fit:
    """A rounded box between two corners, along axes of its own, in character space; and its image on a twin joint."""

    #: As for a `Part`. A box in the middle of the body has its first axis across the plane of symmetry.
    joints: tuple[int, ...]
    mirror: Mirror | None
    axes: Floats  #: (3, 3), as columns
    low: Floats
    high: Floats
    #: Its radius, as a fraction of its least half-extent.
    roundness: float = 1.0

    @property
    def radius(self) -> float:
        return float((self.high - self.low).min()) / 2 * self.roundness

    @property
    def volume(self) -> float:
        """That of the box, without its rounding."""
        return float(np.prod(self.high - self.low))

    def gaps(self, points: Floats) -> Floats:
        """The distance of points (..., 3) from its surface on the first joint; negative inside."""
        beyond = np.abs(points @ self.axes - (self.low + self.high) / 2) - (self.high - self.low) / 2 + self.radius
        return np.asarray(transforms.length(beyond.clip(0)) + np.minimum(beyond.max(-1), 0) - self.radius)

    def misfit(self, points: Floats) -> float:
        """How badly it stands for the points (n, 3) of a surface."""
        gaps = self.gaps(points)
        return float(np.maximum(_SHOWING * gaps, -gaps).mean())

    def on_first(self, joint: int, points: Floats) -> Floats:
        """Points (..., 3) near one of its joints, as they would lie near the first."""
        return self.mirror.back().points(points) if self.mirror and joint != self.joints[0] else points

    def retreated(self, point: Floats, by: float) -> "Fit":
        """With the sides that face a point moved in, and the others where they are."""
        offset, half = point @ self.axes - (self.low + self.high) / 2, (self.high - self.low) / 2
        outward = (np.abs(offset) - half + self.radius).clip(0)
        step = np.minimum(transforms.unit(outward, np.eye(3)[np.argmax(np.abs(offset) - half)]) * by, half / 2)
        both = np.array([self.mirror is not None and len(self.joints) == 1, False, False])
        return dataclasses.replace(
            self, low=self.low + step * (both | (offset <= 0)), high=self.high - step * (both | (offset > 0))
        )

    def cleared(self, points: Floats, radii: Floats, least: float) -> "Fit | None":
        """Shrunk until spheres (n, 3) lie outside it on each joint; None if that leaves less volume than `least`."""
        points = np.concatenate([self.on_first(joint, points) for joint in self.joints])
        fit, radii, thinnest = self, np.tile(radii, len(self.joints)), float((self.high - self.low).min())
        while fit.volume >= least:
            depths = radii - fit.gaps(points)
            if depths.max(initial=0) <= 0:
                return fit
            # Small steps let the deepest point change as it shrinks.
            fit = fit.retreated(points[depths.argmax()], min(float(depths.max()), 0.05 * thinnest) + 1e-3 * thinnest)
        return None

    def attachments(self, model: Model, names: Mapping[int, str]) -> list[LozengeAttachment]:
        """One for each of its joints that `names` has."""
        middle, half = self.axes @ (self.low + self.high) / 2, (self.high - self.low) / 2
        places: list[tuple[Floats, Floats]] = [(self.axes, middle)]
        if self.mirror and len(self.joints) > 1:
            places.append((self.mirror.matrix[:3, :3] @ self.axes, self.mirror.points(middle)))
        lozenges = []
        for joint, name in names.items():
            axes, centre = places[self.joints.index(joint)]
            world = model.rest_world[joint]
            own = transforms.orientation(world)
            position = (centre - world[:3, 3]) @ own * [np.sign(np.linalg.det(world)), 1, 1]
            rotation, order = _least_rotation(own.T @ axes)
            lozenge = LozengeAttachment(
                name=name,
                joint=model.unique_name(joint),
                position=_written(position, 3),
                rotation=_written(transforms.to_euler(rotation), 1),
                size=_written((half[order] - self.radius).clip(0), 3),
                radius=round(self.radius, 3),
                solver="rods",
            )
            lozenges.append(lozenge)
        return lozenges


def _written(values: Floats, digits: int) -> tuple[float, ...]:
    return tuple((values.round(digits) + 0.0).tolist())


def _least_rotation(axes: Floats) -> tuple[Floats, list[int]]:
    """A box's axes in the order and with the signs that are nearest to no rotation, and that order.

    The nearest are always right-handed, even for the image of a box in a mirror.
    """
    order = list(max(itertools.permutations(range(3)), key=lambda order: np.abs(axes[range(3), order]).sum()))
    return axes[:, order] * np.copysign(1, axes[range(3), order]), order


def fits_for(model: Model, part: Part) -> list[Fit]:
    """A box around a part, with each rounding.

    It has the joint's own axes, or the character's or the points' if those make it clearly smaller.
    """
    fits, main = [], np.linalg.eigh(np.cov(part.points.T))[1]
    for axes in (transforms.orientation(model.rest_world[part.joints[0]]), np.eye(3), main):
        if part.mirror and len(part.joints) == 1:
            axes = _across(part.mirror.normal, axes)
        low, high = np.quantile(part.points @ axes, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
        padding = (_THINNEST * (high - low).max() - (high - low)).clip(0) / 2
        fits.append(Fit(part.joints, part.mirror, axes, low - padding, high + padding))
    # The penalties favour axes whose `rotation` is easy to read and to edit.
    fit = fits[int(np.argmin(np.multiply([fit.volume for fit in fits], [1, 1.05, 1.25])))]
    return [dataclasses.replace(fit, roundness=roundness) for roundness in _ROUNDNESSES]


def _across(normal: Floats, axes: Floats) -> Floats:
    """Axes like these, of which the first is a normal."""
    within = axes[:, np.abs(normal @ axes).argmin()]
    within = transforms.unit(within - normal * (within @ normal))
    return np.stack([normal, within, np.cross(normal, within)], 1)


def name_for(model: Model, humanoid: Humanoid | None, joint: int) -> str:
    """A joint's name if that is one plain word and a side, such as `shin_l`; else its role, if it has one.

    It has no sign that a `collide` list would take for a pattern.
    """
    own = [word for word in words(model.nodes[joint].name) if word != "def"]
    telling = [word for word in own if word.rstrip("0123456789") not in {"", *_FILLER}]
    role = next((role for role, node in humanoid.roles.items() if node == joint), "") if humanoid else ""
    is_plain = len(telling) == 1 and len(telling[0]) > 2
    return "_".join(words(role) if role and not is_plain else own) or "body"
