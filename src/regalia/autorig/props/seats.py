"""Frames on the drawn surface: the outside of a forearm, the back, a hip and the crown."""

import math
from typing import NamedTuple

import numpy as np

from regalia.autorig.props.body import Body
from regalia.autorig.props.frames import X, Y, Z, axes_with, frame_of, square_to, turn
from regalia.autorig.props.hands import Hand
from regalia.autorig.props.shape import Shape
from regalia.maths import transforms
from regalia.maths.arrays import Floats

#: An elbow that is bent by more degrees than this shows its hinge.
_BENT = 30
#: How far from the elbow to the wrist the middle of a shield is.
_STRAPPED = 0.65
#: The degrees by which a thing may lean to follow the back or a cape, least first.
_LEANS = sorted(range(-20, 21, 2), key=abs)
#: The fraction of points that may stand above a seat, so that a stud or a lock of hair does not lift the prop.
_OUTLIERS = 0.005


class Seat(NamedTuple):
    joint: int
    #: (4, 4), in character space: +Z leaves the surface, and +Y is up.
    frame: Floats
    #: False if there was no surface, and a person's proportions stood in for it.
    is_drawn: bool = True


def on_forearm(body: Body, side: str, hand: Hand, reach: float, at_slot: bool) -> Seat:
    """For a shield that reaches so far along the arm each way. Its top is on the thumb's side.

    At a slot it is on the back of the hand, since the clips of such a rig aim it with the wrist.
    """
    shoulder, elbow = body.at(side + "UpperArm"), body.at(side + "LowerArm")
    wrist = body.at(side + "Hand") if side + "Hand" in body.roles else hand.palm
    along = transforms.unit(wrist - elbow, hand.along)
    handedness = 1 if (side == "left") != body.is_mirrored else -1
    joint = body.roles[side + "LowerArm"]
    middle: Floats = elbow + _STRAPPED * (wrist - elbow)
    if at_slot:
        joint, middle, along, out = hand.joint, hand.palm, hand.along, -hand.facing
    elif transforms.angle_between(elbow - shoulder, along) > math.radians(_BENT):
        # A posed wrist may be twisted any way, but the outside of the arm is always along the elbow's hinge.
        out = transforms.unit(transforms.cross(along, elbow - shoulder)) * handedness
    else:
        out = square_to(transforms.rotate(transforms.arc(hand.along, along), -hand.facing), along)
    axes = axes_with(transforms.cross(along, out) * handedness, z=out)
    arm = body.model.subtree(body.roles[side + "LowerArm"])
    fingers = {n for role, node in body.roles.items() if "Proximal" in role for n in body.model.subtree(node)}
    # A hand that is bent back in the bind pose will not stay so.
    is_straight = hand.along @ along > math.cos(math.radians(_BENT))
    loose = fingers if is_straight else {*body.model.subtree(body.roles.get(side + "Hand", hand.joint))}
    own = (body.skin({*arm} - loose) - middle) @ axes
    under = own[np.abs(own[:, 0]) < reach, 2]
    # A forearm's radius is about a sixth of its length.
    height = np.quantile(under, 1 - _OUTLIERS) if len(under) else transforms.length(wrist - elbow) / 6
    return Seat(joint, frame_of(axes, middle + out * height), bool(len(under)))


def _rested(joint: int, frame: Floats, points: Floats, prop: Shape, usual: float) -> Seat:
    """A frame inside the body, moved out along its Z until a prop clears some points, and leant to lie closest."""
    own = (points - frame[:3, 3]) @ frame[:3, :3]
    under = own[((own >= prop.low) & (own <= prop.high))[:, :2].all(1)]
    if not len(under):
        return Seat(joint, frame @ frame_of(np.eye(3), Z * usual), False)
    leans = np.array([turn(X, degrees) for degrees in _LEANS])
    heights = np.quantile(under @ leans[:, :, 2].T, 1 - _OUTLIERS, axis=0) / leans[:, 2, 2]
    best = int(heights.argmin())
    return Seat(joint, frame @ frame_of(leans[best], Z * heights[best]))


def _trunk(body: Body) -> set[int]:
    """All but the arms and what hangs from the head: a pack goes under long hair, and over a cape."""
    hair = body.model.subtree(body.head)[1:] if body.head >= 0 else []
    return {*range(len(body.model.nodes))} - body.arms - {n for n in hair if n in body.model.joints}


def on_back(body: Body, prop: Shape, slant: float, others: Floats) -> Seat:
    """For a prop in the frame of its `Hold`, with its top turned toward the right shoulder by `slant` degrees.

    It lies over `others`, the points (n, 3) of the props that are there already.
    """
    chest, shoulders = body.spine[-1], body.between("UpperArm")
    _, up, front = body.axes(chest).T
    trunk = float(transforms.length(shoulders - body.between("UpperLeg")))
    axes = axes_with(up, z=-front)
    axes = axes @ turn(Z, -slant * float(np.sign(axes[:, 0] @ body.outward("right"))))
    # Its middle is between the shoulder blades, or lower if its top would be far above the shoulders. What is too long
    # for that rises behind the head rather than trailing on the floor.
    top = float(prop.high[1] * (axes[:, 1] @ up))
    drop = np.clip(top - 0.3 * trunk, 0.3 * trunk, 0.7 * trunk)
    middle = shoulders + (body.between("UpperLeg") - shoulders) * drop / max(trunk, 1e-9)
    points = body.skin(_trunk(body), 20_000)
    # A trunk is about half as deep as it is long.
    return _rested(chest, frame_of(axes, middle), np.vstack([points, others]), prop, trunk / 4)


def on_hip(body: Body, side: str, prop: Shape) -> Seat:
    """For a prop in the frame of its `Hold`, which hangs from the belt."""
    # In some rigs, the joint from which the legs hang is a root that stays on the floor.
    hips, legs = next((n for n in body.spine if body.areas[n] > 0), body.spine[0]), body.between("UpperLeg")
    up = body.axes(hips)[:, 1]
    trunk = float(transforms.length(body.between("UpperArm") - legs))
    middle = legs + up * (0.25 * trunk - prop.high[1] / 2)
    frame = frame_of(axes_with(up, z=body.at(side + "UpperLeg") - legs), middle)
    return _rested(hips, frame, body.skin(_trunk(body), 20_000), prop, trunk / 3)


def on_crown(body: Body) -> tuple[Seat, Floats, float]:
    """A frame at the top of the head that faces its front, points (n, 3) of the head in that frame, and its radius."""
    joint = body.head
    axes = body.axes(joint)
    # Chains of joints carry plumes, braids and ears.
    skull = [joint, *(child for child in body.model.children[joint] if not body.model.children[child])]
    skull = (
        skull
        if body.areas[skull].sum() > 0.2 * body.areas[body.model.subtree(joint)].sum()
        else body.model.subtree(joint)
    )
    own = (body.skin(skull, 6000) - body.places[joint]) @ axes
    own = own[own[:, 1] > 0]
    if len(own) < 100:  # A head's radius is about a sixth of the trunk's length.
        radius = float(transforms.length(body.between("UpperArm") - body.between("UpperLeg"))) / 6
        crown = body.places[joint] + axes[:, 1] * 2 * radius
        return Seat(joint, frame_of(axes, crown), False), np.zeros((0, 3)), max(radius, 1e-6)
    # The skull is measured in its upper half, above the nose and the jaw. Medians over levels pass over ears and buns.
    aside = transforms.length((own - np.median(own, 0))[:, ::2])
    top = np.quantile(own[aside <= np.quantile(aside, 0.1), 1], 0.95)
    slabs = [own[np.abs(own[:, 1] / top - level) < 0.05] for level in (0.5, 0.6, 0.7, 0.8)]
    boxes = [np.quantile(slab, [0.03, 0.97], axis=0) for slab in slabs if len(slab)]
    low, high = np.median(boxes, 0) if boxes else (own.min(0), own.max(0))
    # A skull is at most a quarter longer than it is wide. More than that is hair or horns.
    narrow, wide = np.sort((high - low)[::2]) / 2
    middle, radius = (low + high) / 2 * [1, 0, 1], float(min(wide, 1.25 * narrow))
    crown = middle + Y * top
    own = own[own[:, 1] < top + 0.1 * radius]  # Ears and horns pass through a hat.
    return Seat(joint, frame_of(axes, body.places[joint] + axes @ crown)), own - crown, max(radius, 1e-6)
