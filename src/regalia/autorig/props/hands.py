"""Where a hand's palm is and which way it faces, from its fingers, its thumb or its skin."""

from dataclasses import dataclass

import numpy as np

from regalia.autorig.props.body import Body
from regalia.autorig.props.frames import axes_with, frame_of, nearest_axis, square_to, toward, widest_across
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import FINGERS
from regalia.model.skeleton import common_ancestor

#: A hand's length as a fraction of its forearm's, for one with no skin to measure.
_LENGTH = 0.7
#: The knuckles lie this far along a hand, and a grip this far toward the knuckles.
_KNUCKLES, _GRIP = 0.55, 0.9
#: Fingers close round a grip whose radius is this fraction of the palm's length. A thicker one sinks into the palm.
_ROOM = 0.22
#: A hand that is thicker than this fraction of its width is a fist or a block, and a grip passes through it.
_FIST = 0.75


@dataclass(frozen=True, eq=False)
class Hand:
    """Its directions are unit vectors at right angles, in character space."""

    joint: int
    #: From the wrist to the knuckles, from the little finger to the thumb, and out of the palm.
    along: Floats
    across: Floats
    facing: Floats
    #: The point of the palm's skin that a grip crosses; in a fist, or at a slot, the middle of the grip.
    palm: Floats
    #: How far `palm` lies below the skin; 0 in an open hand.
    depth: float
    #: The radius of the thickest grip that the fingers close round; 0 for a fist or a slot.
    room: float
    width: float
    #: What had to be guessed, if anything.
    guess: str = ""

    def around(self, radius: float) -> Floats:
        """The frame of a grip in the fist."""
        return frame_of(axes_with(self.across, x=self.along), self.palm + self.facing * min(radius, self.room))

    def against(self, handle: float) -> Floats:
        """The frame of what lies against the palm. A fist closes round a handle, and has the cup at its knuckles."""
        out = self.along if handle and not self.room else self.facing
        return frame_of(axes_with(self.across, z=out), self.palm + out * max(self.depth - handle, 0))


def _knuckles(body: Body, side: str, wrist: Floats) -> Floats:
    """(fingers, 3), from the index outward. Some rigs start each finger inside the palm, near the wrist."""
    rows = [[body.roles.get(side + finger + part, -1) for part in FINGERS[finger]] for finger in list(FINGERS)[1:]]
    rows = [row for row in rows if min(row[:2]) >= 0]
    if not rows:
        return np.zeros((0, 3))
    first, second = (body.places[[row[n] for row in rows]] for n in (0, 1))
    starts_early = transforms.length(first.mean(0) - wrist) < transforms.length(second - first).mean()
    return np.asarray(second if starts_early else first)


def _usual_across(body: Body, side: str, along: Floats) -> Floats:
    """Where the thumb is if the arm came straight from a T pose with the palms down."""
    front = body.axes(body.spine[-1])[:, 2]
    return square_to(transforms.rotate(transforms.arc(body.outward(side), along), front), along)


def _across_the_skin(skin: Floats, along: Floats, usual: Floats, thumb: Floats | None) -> tuple[Floats, bool]:
    """The thumb's side of a hand with no fingers, and whether it could be told. Points are from the wrist."""
    fallback = (usual, False) if thumb is None else (square_to(thumb, along), True)
    if not len(skin):
        return fallback
    reach = skin @ along
    is_far = reach > 0.65 * reach.max()
    if is_far.all() or is_far.sum() < 3:
        return fallback
    # The far part is flat, without the thumb to tilt it. In a fist, the thumb is all that makes it wider one way.
    for part in (skin[is_far], skin):
        across = widest_across(part, along)
        if np.ptp(part @ transforms.cross(along, across)) < _FIST * np.ptp(part @ across):
            break
    else:
        return fallback
    if thumb is not None:
        return toward(across, thumb), True
    far, near = skin[is_far] @ across, skin[~is_far] @ across
    bulge = (near.max() - far.max()) - (far.min() - near.min())
    if abs(bulge) > 0.25 * np.ptp(far):
        return across * np.sign(bulge), True
    return toward(across, usual), bool(abs(across @ usual) > 0.7)


def find_hand(body: Body, side: str, slot: int) -> Hand:
    """With no joint for the hand, it is taken to be the far end of the forearm. `slot` is a node, or -1."""
    model, roles, elbow = body.model, body.roles, body.at(side + "LowerArm")
    top = roles.get(side + "Hand", roles[side + "LowerArm"])
    below, wrist = model.subtree(top), body.places[top]
    skin = body.skin(below)
    if side + "Hand" not in roles:
        wrist = elbow + 1.2 * (skin.mean(0) - elbow) if len(skin) else 2 * elbow - body.at(side + "UpperArm")
        skin = skin[(skin - wrist) @ (wrist - elbow) > 0]
    skin = skin - wrist
    digits = [node for role, node in roles.items() if node in below and any(finger in role for finger in FINGERS)]
    thumbs = [node for role, node in roles.items() if role.startswith(side + "Thumb")]
    thumb = body.places[thumbs].mean(0) - wrist if thumbs else None
    knuckles = _knuckles(body, side, wrist) - wrist

    forearm = transforms.unit(wrist - elbow, body.outward(side))
    if len(knuckles):
        along, length = transforms.unit(knuckles.mean(0), forearm), float(transforms.length(knuckles.mean(0)))
    elif len(skin) and (skin @ forearm).max() > 0:
        # The thumb would pull the mean of the whole hand aside, so only the far third counts.
        distances = transforms.length(skin)
        tips = skin[distances >= np.quantile(distances, 2 / 3)].mean(0)
        along = nearest_axis(transforms.unit(tips), forearm[:, None], within=10)
        along = along if along @ forearm > 0 else forearm
        length = _KNUCKLES * float((skin @ along).max())
    else:
        along, length = forearm, _KNUCKLES * _LENGTH * float(transforms.length(wrist - elbow))
    if len(knuckles) > 1:
        across, is_told = square_to(knuckles[0] - knuckles[-1], along), True
    else:
        across, is_told = _across_the_skin(skin, along, _usual_across(body, side, along), thumb)
    if slot >= 0:  # A slot's axes were set for props, but which is which differs between rigs.
        own = transforms.orientation(model.rest_world[slot])
        across = nearest_axis(across, own, 35)
        along = square_to(nearest_axis(along, own, 35), across)
    facing = transforms.cross(along, across) * (1 if (side == "left") != body.is_mirrored else -1)

    fingers = {node for digit in digits for node in model.subtree(digit)}
    if len(knuckles):  # Curled fingers are no part of the palm.
        skin = body.skin({*below} - fingers) - wrist
    palm, depth, width = _palm(skin, np.stack([along, across, facing], 1), length, has_fingers=bool(len(knuckles)))
    room = 0.0 if depth else _ROOM * length
    if slot >= 0:
        # Some slots lie at the wrist, and leave the rest to each prop.
        offset = body.places[slot] - wrist - palm
        if transforms.length(offset) < 0.75 * length:
            palm, depth, room = palm + offset, max(depth - float(offset @ facing), 0), 0.0
        return Hand(slot, along, across, facing, wrist + palm, depth, room, width)
    # A rig may have both a wrist and a hand, of which the hand carries the fingers or the skin.
    solid = [node for node in below if node == top or (node in model.joints and node not in fingers)]
    joint = max(solid, key=lambda node: body.areas[node])
    if len(knuckles) > 1 and (shared := common_ancestor(model, digits)) in solid:
        joint = shared
    elif any(len(model.children[node]) > 1 for node in model.ancestors(joint) if node in below):
        joint = top  # It is one of several fingers that have no roles.
    guess = "a hand" if side + "Hand" not in roles else "" if is_told else "which way the palm faces"
    return Hand(joint, along, across, facing, wrist + palm, depth, room, width, guess)


def _palm(skin: Floats, axes: Floats, length: float, has_fingers: bool) -> tuple[Floats, float, float]:
    """A hand's `palm`, from the wrist, `depth` and `width`. `axes` are its three; `length` is to its knuckles."""
    own = skin @ axes
    band = own[np.abs(own[:, 0] - _GRIP * length) < 0.25 * length]
    if has_fingers:
        # The bones run through the palm. What lies further from them is the ball of the thumb, or a wide cuff.
        band = band[(np.abs(band[:, 1:]) < [0.2 * length, 0.4 * length]).all(1)]
    if len(band) < 10:  # A palm is about as wide as it is long, and a third as thick.
        return axes @ [_GRIP * length, 0, length / 6], 0.0, length
    low, high = np.quantile(band, [0.03, 0.97], axis=0)
    if has_fingers:
        return axes @ [_GRIP * length, 0, high[2]], 0.0, length
    _, width, thickness = high - low
    _, across, middle = (low + high) / 2
    if thickness > _FIST * width:
        return axes @ [length, across, middle], float(thickness) / 2, float(width)
    beyond = own[own[:, 0] >= np.quantile(own[:, 0], 0.7), 1]  # The thumb does not reach so far.
    return axes @ [_GRIP * length, (beyond.min() + beyond.max()) / 2, high[2]], 0.0, float(width)
