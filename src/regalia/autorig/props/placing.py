"""Choosing a free place for each prop, and which of the things that a character comes with are then spare."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regalia.autorig.props import hafts, plates, seats, vessels
from regalia.autorig.props.body import Body
from regalia.autorig.props.frames import Hold, X, Y, Z, frame_of, turn
from regalia.autorig.props.hands import Hand, find_hand
from regalia.autorig.props.hats import fit_hat
from regalia.autorig.props.held import Thing, as_its_copy, slot_in, things_on
from regalia.autorig.props.kinds import KINDS, named_kind, shaped_kind, unit_of
from regalia.autorig.props.shape import Shape, area_vectors, corners_of
from regalia.definition import JointAttachment
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Model
from regalia.model.humanoid import SIDES, find_humanoid
from regalia.model.units import rest_meshes, size_of

#: The degrees by which a quiver or a weapon slants across the back, so that the right hand can reach it.
_SLANT = 25
_IN_A_FIST = ("blade", "haft", "pole", "wand", "long", "bow", "crossbow", "gun")
_ADVICE = "Move it with `position` and `rotation`."


class Placement(NamedTuple):
    attachment: JointAttachment
    #: The comment above it in the definition.
    note: str
    #: For the user: what was found, and what was not. Either may be empty.
    found: str
    missing: str


@dataclass
class _Spot:
    joint: int
    #: (4, 4), rigid: from the prop's own space, once it is scaled, to character space.
    matrix: Floats
    #: As a message says it, such as "on the back".
    where: str
    guesses: list[str] = field(default_factory=list)
    #: By how much a hat was scaled to fit.
    fit: float = 1.0


class Props:
    """`base` is the character in metres, with the skins that it wears."""

    def __init__(self, base: Model) -> None:
        self._base, humanoid = base, find_humanoid(base)
        roles = humanoid.roles if humanoid else {}
        self._slots = {side: slot_in(base, roles[side + "Hand"]) if side + "Hand" in roles else -1 for side in SIDES}
        #: What the character comes with, by place.
        self._own = {side: self._held(side, roles.get(side + "Hand", -1)) for side in SIDES}
        on_head = things_on(base, roles["head"]) if "head" in roles else []
        self._own["head"] = [thing for thing in on_head if thing.kind in ("hat", "helmet")]
        ignored = {mesh for things in self._own.values() for thing in things for mesh in thing.meshes}
        self._body = Body(base, humanoid, ignored) if humanoid else None
        self._height = size_of(rest_meshes(base)) or size_of([base.rest_world[:, :3, 3]]) or 1.0
        self._filled: set[str] = set()
        #: Points of the props on the back, and how far along X the props that have no place reach.
        self._on_back, self._beside = np.zeros((0, 3)), 0.0

    def _held(self, side: str, hand: int) -> list[Thing]:
        if self._slots[side] >= 0:
            return things_on(self._base, self._slots[side])
        # Where no skin draws the hand, a rigid mesh on it is the hand itself, unless its name says otherwise.
        is_skinned = any(node.skin and hand in node.skin.joints for node in self._base.nodes)
        things = things_on(self._base, hand) if hand >= 0 else []
        return [thing for thing in things if thing.kind != "worn" and (thing.kind or is_skinned)]

    def spares(self) -> list[int]:
        """The mesh nodes to hide. Bought characters often hold every weapon of their pack at once.

        A hand that took no prop keeps one thing. The head keeps all that it has, unless it took a hat.
        """
        spare = list(self._own["head"]) if "head" in self._filled else []
        for side in SIDES:
            held = sorted(self._own[side], key=lambda thing: KINDS[thing.kind].places[0] != side)
            spare += held[side not in self._filled :]
        return [mesh for thing in spare for mesh in thing.meshes]

    def place(self, name: str, path: str, prop: Model) -> Placement:
        corners = corners_of(prop, [index for index, node in enumerate(prop.nodes) if node.geometry])
        is_drawn = transforms.length(area_vectors(corners)).sum() > 0
        if not is_drawn:  # A light or an empty node is placed as a speck at its origin.
            corners = np.eye(3)[None] * 1e-5
        named = named_kind(Path(path).stem, prop)
        size = float(np.ptp(corners, axis=(0, 1)).max())
        unit = unit_of(size, named, self._height) if is_drawn else 1.0
        corners = corners * unit
        shape = Shape.of(corners)
        kind = named or (shaped_kind(shape, self._height) if is_drawn else "")

        place = self._free_place(kind)
        if self._body and place:
            spot = self._spot(self._body, place, kind, shape, corners)
            self._filled.add(place)
        else:
            spot = self._set_aside(shape)
        scale = float(f"{unit * spot.fit:.3g}")
        attachment = self._attachment(name, path, spot, None if scale == 1 else scale)

        where = f"{spot.where}, on {attachment.joint!r}"
        remarks = [f"Its unit is taken as {unit:g} m"] * (unit != 1)
        remarks += [f"It is scaled by {spot.fit:g} to fit the head"] * (spot.fit != 1)
        if kind not in ("pole", "long", "bow") and (length := size * scale) > 0.9 * self._height and is_drawn:
            remarks.append(f"At {length:.2g} m it is large for this character, and may need a `scale`")
        label, how = KINDS[kind].label, "name" if named else "shape"
        note = "\n".join([f"{label.capitalize()}, {spot.where}. {_ADVICE}", *(f"{remark}." for remark in remarks)])
        if not place:
            wanted = {"left": "hand", "right": "hand"}.get(KINDS[kind].places[0], KINDS[kind].places[0])
            lack = f"a {'free ' * (KINDS[kind].places[0] in self._filled)}{wanted} for {path}, so it is {where}"
            return Placement(attachment, note, "", ". ".join([lack, *remarks]))
        if kind in ("", "worn"):
            lack = f"where {path} is worn" if kind else f"what kind of thing {path} is"
            return Placement(attachment, note, "", ". ".join([f"{lack}, so it is {where}", *remarks]))
        # Many things are boxes.
        guesses = ["what kind of thing it is"] * (kind == "pack" and not named) + list(filter(None, spot.guesses))
        found = ". ".join([f"{label} in {path}, by its {how}, which is {where}", *remarks])
        missing = f"for {path}: {'; '.join(guesses)}. Look at where it is" if guesses else ""
        return Placement(attachment, note, found, missing)

    def _free_place(self, kind: str) -> str:
        """The best place for a kind that is still free, or ""."""
        if not self._body:
            return ""
        places = [
            each
            for place in KINDS[kind].places
            for each in (("right hip", "left hip") if place == "hip" else (place,))
            if place != "head" or self._body.head >= 0
        ]
        # The back has room for a second thing over the first.
        places += ["over the back"] * ("back" in places)
        return next((place for place in places if place not in self._filled), "")

    def _set_aside(self, shape: Shape) -> _Spot:
        """In a row beside the character, where it is seen and in nothing's way."""
        edge = max((float(mesh[:, 0].max(initial=0)) for mesh in rest_meshes(self._base)), default=0.0)
        start = max(edge, self._beside) + 0.05 * self._height
        self._beside = start + float(shape.size[0])
        origin = np.array([start - shape.low[0], -shape.low[1], -shape.middle[2]])
        return _Spot(min(self._base.joints, default=0), frame_of(np.eye(3), origin), "beside the character")

    def _hold(self, kind: str, shape: Shape, hand: Hand) -> Hold:
        match kind:
            case "blade" | "haft" | "pole" | "wand" | "long":
                return hafts.hold_long(shape, "" if kind == "long" else kind, hand.width, self._height)
            case "bow":
                return hafts.hold_bow(shape)
            case "crossbow" | "gun":
                return hafts.hold_gun(shape, has_limbs=kind == "crossbow")
            case "shield":
                return plates.hold_shield(shape)
            case "quiver":
                return plates.hold_quiver(shape)
            case "pack" | "pouch":
                return plates.hold_pack(shape)
            case "cup":
                return vessels.hold_cup(shape)
        return vessels.hold_lump(shape)

    def _spot(self, body: Body, place: str, kind: str, shape: Shape, corners: Floats) -> _Spot:
        things = self._own.get(place, [])
        if (copy := as_its_copy(self._base, things, corners)) is not None:
            return _Spot(self._base.nodes[things[0].node].parent, copy, "where the character has its own copy")
        if place == "head":
            seat, skull, radius = seats.on_crown(body)
            fit = fit_hat(shape, skull, radius, is_helmet=kind == "helmet")
            return _Spot(seat.joint, seat.frame @ fit.matrix, "on the head", _guesses(fit.guess, seat), fit.scale)
        side = place if place in SIDES else "right"
        hand = find_hand(body, side, self._slots[side])
        hold = self._hold(kind, shape, hand)
        if place not in SIDES:
            return self._carried(body, place, kind, shape, hold)
        if kind == "shield":
            at_slot = self._slots[side] >= 0
            seat = seats.on_forearm(body, side, hand, float(shape.within(hold.frame).size[0]) / 2, at_slot)
            # Where the character has a shield of its own, that shows best how far out one belongs.
            own = corners_of(self._base, next((thing.meshes for thing in things if thing.kind == "shield"), []))
            if at_slot and area_vectors(own).any():
                rest = plates.hold_shield(Shape.of(own)).frame[:3, 3]
                seat = seat._replace(frame=frame_of(seat.frame[:3, :3], rest))
            where = f"on the {side} {'hand' if at_slot else 'forearm'}"
            return _Spot(seat.joint, seat.frame @ np.linalg.inv(hold.frame), where, _guesses(hold.guess, seat))
        frame = hand.around(hold.radius) if kind in _IN_A_FIST else hand.against(hold.radius)
        where = f"in the {side} hand" if side + "Hand" in body.roles else f"at the end of the {side} forearm"
        return _Spot(hand.joint, frame @ np.linalg.inv(hold.frame), where, [*_guesses(hold.guess), hand.guess])

    def _carried(self, body: Body, place: str, kind: str, shape: Shape, hold: Hold) -> _Spot:
        """On the back or at a hip."""
        frame = hold.frame
        if kind in _IN_A_FIST:  # It lies flat. A blade hangs from its hilt, and a gun from its butt.
            turns = {"blade": turn(Z, 180), "crossbow": turn(Y, -90) @ turn(X, -90), "gun": turn(Z, 90)}
            axes = frame[:3, :3] @ turns.get(kind, np.eye(3))
            flat = shape.along(axes)
            frame = frame_of(axes, axes @ np.append(flat.middle[:2], flat.low[2]))
        own = shape.within(frame)
        if place.endswith("hip"):
            seat = seats.on_hip(body, place.split()[0], own)
        else:
            seat = seats.on_back(body, own, 0 if kind in ("pack", "shield") else _SLANT, self._on_back)
            self._on_back = np.vstack([self._on_back, transforms.transform_points(seat.frame, own.points)])
        where = {"back": "on the back", "over the back": "over what is on the back"}.get(place, f"at the {place}")
        guesses = _guesses(hold.guess, seat)
        if place == "over the back" or place.split()[-1] not in KINDS[kind].places[: 1 if kind == "quiver" else 2]:
            guesses.append(f"a free {'back' if KINDS[kind].places[0] == 'back' else 'hand'}")
        return _Spot(seat.joint, seat.frame @ np.linalg.inv(frame), where, guesses)

    def _attachment(self, name: str, path: str, spot: _Spot, scale: float | None) -> JointAttachment:
        """The inverse of `assembly.sockets.placement`, to a tenth of a millimetre and of a degree."""
        world = self._base.rest_world[spot.joint]
        axes = transforms.orientation(world)
        position = (spot.matrix[:3, 3] - world[:3, 3]) @ axes * [np.sign(np.linalg.det(world)), 1, 1]
        # Rounding the matrix keeps noise from choosing among the angles that give one quarter turn about Y.
        rotation = transforms.to_euler((axes.T @ spot.matrix[:3, :3]).round(5) + 0.0)
        return JointAttachment(
            name=name,
            joint=self._base.unique_name(spot.joint),
            model=path,
            position=tuple((position.round(4) + 0.0).tolist()),
            rotation=tuple((rotation.round(1) + 0.0).tolist()),
            scale=scale,
        )


def _guesses(part: str, seat: seats.Seat | None = None) -> list[str]:
    """What to tell the user of a part of a prop that was guessed, and of a seat with no surface."""
    return [part] * bool(part) + ["a drawn surface to rest it on"] * bool(seat and not seat.is_drawn)
