"""Twist joints: those along a limb's bone that spread its roll, so that the skin is not wrung at one end."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regalia.assembly.retargeting.frames import Frames, holders
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import ARM, LEG, SIDES
from regalia.model.humanoid.reference_pose import Reference
from regalia.model.influences import owned_vertices

#: In lengths of the bone: a twist joint is this near to it, and so is the middle of its skin.
_ON_BONE, _SKIN_ON_BONE = 0.08, 0.15
#: A roll of more than this is shared less and less, since at half a turn it has no direction.
_WRUNG = np.radians(130)


class Twist(NamedTuple):
    node: int
    #: The joints at the ends of the bone that it lies on.
    start: int
    end: int
    #: The joint towards whose roll it turns, and by what share: the hand for a forearm, the shoulder for an upper arm.
    other: int
    share: float


def find_twists(reference: Reference, driven: Collection[int]) -> list[Twist]:
    """Parents come first. `driven` are the joints that follow the source."""
    roles, model = reference.humanoid.roles, reference.model
    carried: dict[int, list[int]] = {}
    for node in sorted(model.joints.difference(driven, roles.values())):
        carrier = next((each for each in holders(reference, node) if each in driven or each in roles.values()), -1)
        carried.setdefault(carrier, []).append(node)

    found = {}
    for side in SIDES:
        for upper, lower, end in ([roles.get(side + role, -1) for role in limb] for limb in (ARM, LEG)):
            body = next(each for each in holders(reference, upper) if each in driven)
            # An upper bone's own pieces already lead to the elbow or knee. Its twist joints may hang beside it.
            beside = set(carried.get(upper, []) + carried.get(body, [])) - set(holders(reference, lower))
            for node, along in _along(reference, sorted(beside), upper, lower):
                found[node] = Twist(node, upper, lower, body, 1 - along)
            for node, along in _along(reference, carried.get(lower, []), lower, end) if end >= 0 else ():
                found[node] = Twist(node, lower, end, end, along)
    return [found[node] for node in sorted(found)]


def _along(reference: Reference, nodes: Sequence[int], start: int, end: int) -> Iterator[tuple[int, float]]:
    """Those of some joints that act on a bone part of the way along it, each with that fraction."""
    model, places = reference.model, reference.places
    bone = places[end] - places[start]

    def located(points: Floats) -> tuple[Floats, Floats]:
        along = (points - places[start]) @ bone / max(bone @ bone, 1e-30)
        aside = transforms.length(points - places[start] - along[..., None] * bone)
        return along, aside / max(float(transforms.length(bone)), 1e-15)

    for node in nodes:
        # What leads off the bone, such as a sleeve, is no twist joint.
        along, aside = located(places[[each for each in model.subtree(node) if each in nodes]])
        if aside.max() > _ON_BONE or not -_ON_BONE < along[0] < 1 - _ON_BONE or along.max() > 1 + _ON_BONE:
            continue
        if along[0] > _ON_BONE:
            yield node, float(along[0])
        elif len(skin := owned_vertices(model, reference.world, [node])[0]):  # At the bone's start, its skin says.
            along, aside = located((skin.min(0) + skin.max(0)) / 2)
            if aside < _SKIN_ON_BONE and along > _ON_BONE:
                yield node, min(float(along), 1.0)


def share_rolls(frames: Frames, twists: Sequence[Twist]) -> None:
    places = frames.rows.reference.places
    for node, start, end, other, share in twists:
        # It turns about its own line to the end, so that an end which hangs from it stays in place.
        axis = transforms.unit(places[end] - places[node])
        relative = transforms.multiply(transforms.conjugate(frames.change(start)), frames.change(other))
        sine, cosine = relative[:, :3] @ axis, relative[:, 3]
        roll = 2 * np.arctan2(sine * np.copysign(1, cosine), np.abs(cosine))
        roll *= np.minimum((np.pi - np.abs(roll)) / (np.pi - _WRUNG), 1)
        change = transforms.multiply(frames.change(start), transforms.about(axis, np.degrees(roll * share)))
        frames.put(frames.rows.held(node, without=[end]), node, change, frames.carried([start], places[[node]])[0])
