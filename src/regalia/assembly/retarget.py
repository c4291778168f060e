"""Clips from one humanoid on another, whatever their rest poses, bone axes, facing, units and proportions.

Everything is done with each joint's *change*: the rotation, in world space, from its rest pose to its animated one.
A joint of the character gets the change of the source's joint of the same role, after a fixed rotation that aligns
their bones at rest. So limbs point exactly where the source's do.
"""

import dataclasses
import itertools
import math

import numpy as np

from regalia.assembly.matching import Matching
from regalia.errors import MAX_TICKS, RegaliaError
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model import Clip, Model, Track
from regalia.model.humanoid import ARM, FINGERS, LEG, NEEDED, SIDES, Humanoid

#: Keys further apart than this many seconds get more between them, since interpolating retargeted keys is not the
#: same as retargeting the interpolated pose.
_SPARSE = 0.05
#: Frames are retargeted this many at a time, which bounds the memory that a long capture needs.
_CHUNK = 1024
#: Chains of roles in which each bone points at the next.
_CHAINS = [
    [side + role for role in chain]
    for side in SIDES
    for chain in (LEG, (*ARM, "MiddleProximal"), *([name + part for part in parts] for name, parts in FINGERS.items()))
]


def _rest_positions(model: Model, humanoid: Humanoid, role: str) -> Floats:
    """(2, 3): where the left and the right joint of a role rest."""
    return model.rest_world[[humanoid.roles[side + role] for side in SIDES], :3, 3]


def body_axes(model: Model, humanoid: Humanoid) -> Floats:
    """(3, 3), as columns: a humanoid's left, up and forward at rest. Up is one of the world's axes."""
    arms, legs = _rest_positions(model, humanoid, ARM[0]), _rest_positions(model, humanoid, LEG[0])
    spine = arms.mean(0) - legs.mean(0)
    up = np.eye(3)[np.abs(spine).argmax()] * np.copysign(1, spine[np.abs(spine).argmax()])
    forward = transforms.unit(np.cross(arms[0] - arms[1] + legs[0] - legs[1], up), transforms.perpendicular(up))
    # Bodies are seldom quite symmetric, but they are built facing along an axis.
    forward = forward.round() if np.abs(forward).max() > math.cos(math.radians(10)) else forward
    return np.stack([np.cross(up, forward), up, forward], 1)


def _leg_length(model: Model, humanoid: Humanoid) -> float:
    joints = [
        _rest_positions(model, humanoid, role) for role in LEG if all(side + role in humanoid.roles for side in SIDES)
    ]
    return max(float(transforms.length(np.diff(joints, axis=0)).mean()) * 2, 1e-9)


class Retargeting:
    """How the clips of one humanoid become those of another."""

    def __init__(self, source: Model, theirs: Humanoid, target: Model, ours: Humanoid) -> None:
        self._source, self._theirs, self._target, self._ours = source, theirs, target, ours
        self._axes = body_axes(target, ours)
        self._facing = self._axes @ body_axes(source, theirs).T
        #: For each joint of the target: two of the source, and how far from the first to the second it lies.
        self._follows = {
            node: (theirs.roles[r], theirs.roles[r], 0.0) for r, node in ours.roles.items() if r in theirs.roles
        }
        self._spread(ours.spine, theirs.spine)
        if "head" in ours.roles and "head" in theirs.roles:
            our_neck, their_neck = ([each.spine[-1], *each.neck, each.roles["head"]] for each in (ours, theirs))
            self._spread(our_neck, their_neck, skip=1)
        self._fixed = self._alignments()
        for node in ours.loose.keys() - self._follows.keys():  # With no role, it moves as one with what holds it.
            if holders := [above for above in self._holders(node) if above in self._follows]:
                self._follows[node] = self._follows[holders[0]]

    def _holders(self, node: int) -> list[int]:
        """What a joint of the target hangs from in the body, nearest first. Unless it is loose, its ancestors."""
        found = [node]
        while (node := self._ours.loose.get(node, self._target.nodes[node].parent)) not in (-1, *found):
            found.append(node)
        return found[1:]

    def _spread(self, ours: list[int], theirs: list[int], skip: int = 0) -> None:
        """Spread a chain's bend over another number of joints."""
        for node, index in list(zip(ours, np.linspace(0, len(theirs) - 1, len(ours)).tolist(), strict=True))[skip:]:
            self._follows[node] = theirs[math.floor(index)], theirs[math.ceil(index)], index % 1

    def _alignments(self) -> dict[int, Floats]:
        """For joints of the target, the rotation that aligns its rest pose with the source's."""
        ours, theirs, deltas = self._ours.roles, self._theirs.roles, dict[int, Floats]()
        here, there = self._target.rest_world[:, :3, 3], self._source.rest_world[:, :3, 3] @ self._facing.T
        for chain in _CHAINS:
            for role, following in itertools.zip_longest(chain, chain[1:]):
                if role not in ours or role not in theirs:
                    continue
                # A foot that is free of its leg rests flat, however that is splayed.
                holders = self._target.ancestors if role.endswith("Foot") else self._holders
                above = [deltas[node] for node in holders(ours[role]) if node in deltas]
                rotation = above[0] if above else np.array(transforms.IDENTITY)
                if following in ours and following in theirs:
                    bone = transforms.rotate(rotation, here[ours[following]] - here[ours[role]])
                    wanted = transforms.unit(there[theirs[following]] - there[theirs[role]])
                    if wanted.any() and bone.any():
                        rotation = transforms.multiply(transforms.arc(transforms.unit(bone), wanted), rotation)
                elif role.endswith("Foot"):  # Soles rest level, unless the whole leg is splayed.
                    forward = self._axes[:, 2]
                    rotation = transforms.unit([*forward * (rotation[:3] @ forward), rotation[3]], transforms.IDENTITY)
                deltas[ours[role]] = rotation
        for node in {*self._follows, *self._ours.loose, *self._ours.roles.values()} - deltas.keys():
            if above := [deltas[holder] for holder in self._holders(node) if holder in deltas]:
                deltas[node] = above[0]
        return deltas

    def is_needless(self, matching: Matching) -> bool:
        """Whether the two are the same kind of skeleton, so that each joint can take its namesake's own rotation."""
        ours, theirs = self._ours.roles, self._theirs.roles
        if any(matching.pairs.get(theirs[role]) != ours[role] for role in (*NEEDED, "hips")):
            return False
        if any((ours[role] in self._ours.loose) != (theirs[role] in self._theirs.loose) for role in NEEDED):
            return False
        if len(self._ours.spine) != len(self._theirs.spine) or matching.axes_differ() or self._facing.trace() < 2:
            return False
        for node in {
            *(theirs[role] for role in NEEDED),
            *self._source.ancestors(theirs[NEEDED[-1]]),
        } & matching.pairs.keys():
            fixed = transforms.to_matrix(self._fixed.get(matching.pairs[node], transforms.IDENTITY))
            own = fixed @ transforms.orientation(self._target.rest_world[matching.pairs[node]])
            rotation = transforms.from_matrix(own.T @ transforms.orientation(self._source.rest_world[node]))
            # Beyond this, as from a T-pose to an A-pose, copied rotations would visibly misplace a limb.
            if transforms.rotation_angle(rotation, transforms.IDENTITY) > math.radians(25):
                return False
        return True

    def used(self) -> set[int]:
        """The nodes of the source whose motion is carried over."""
        nodes = {node for first, second, _ in self._follows.values() for node in (first, second)}
        return nodes.union(*map(self._source.ancestors, nodes))

    def clips(self) -> list[Clip]:
        from regalia.kernels.clips import pack_clips  # Only this needs compiled code.
        from regalia.kernels.sampling import sample_poses

        packed, used, clips = pack_clips(self._source, self._source.clips), self.used(), []
        for number, clip in enumerate(self._source.clips):
            if keyed := [track.times for track in clip.tracks if track.node in used]:
                times = _key_times(clip, keyed)
                chunks = np.split(times, range(_CHUNK, len(times), _CHUNK))
                parts = [self._follow(sample_poses(packed, number, chunk)) for chunk in chunks]
                deltas, middles, ankles = (np.concatenate(arrays, 1) for arrays in zip(*parts, strict=True))
                clips.append(dataclasses.replace(clip, tracks=self._tracks(times, deltas, middles[0], ankles)))
        return clips

    def _follow(self, poses: Floats) -> tuple[Floats, Floats, Floats]:
        """The changes of the target's joints; and of the source, the middle of its thighs and its two ankles."""
        source = self._source
        local = transforms.compose(*np.split(poses[:, : len(source.nodes), :10].swapaxes(0, 1), [3, 7], axis=-1))
        world = transforms.accumulate(source.parents, local)
        first, second, alphas = (np.array(column) for column in zip(*self._follows.values(), strict=True))
        changes = transforms.orientation(world) @ transforms.orientation(source.rest_world).swapaxes(1, 2)[:, None]
        a, b = transforms.from_matrix(self._facing @ changes[[first, second]] @ self._facing.T)
        blend = a * (1 - alphas[:, None, None]) + b * np.copysign(alphas[:, None], transforms.dot(a, b))[..., None]
        fixed = np.array([self._fixed.get(node, transforms.IDENTITY) for node in self._follows])
        positions = world[..., :3, 3] @ self._facing.T
        thighs, ankles = (
            positions[[self._theirs.roles[side + role] for side in SIDES]] for role in (LEG[0], self._lowest)
        )
        return transforms.multiply(transforms.unit(blend), fixed[:, None]), thighs.mean(0, keepdims=True), ankles

    @property
    def _lowest(self) -> str:
        return LEG[1 + all(side + LEG[2] in each.roles for side in SIDES for each in (self._ours, self._theirs))]

    def _tracks(self, times: Floats, deltas: Floats, middle: Floats, ankles: Floats) -> tuple[Track, ...]:
        target, nodes, hips = self._target, list(self._follows), self._ours.spine[0]
        changes = np.concatenate([transforms.to_matrix(deltas), np.broadcast_to(np.eye(3), (1, len(times), 3, 3))])
        rows = {node: row for row, node in enumerate(nodes)}
        above = [next((rows[node] for node in target.ancestors(own) if node in rows), -1) for own in nodes]
        parents = np.concatenate([target.rest_world, np.eye(4)[None]])[target.parents[nodes]]
        left, _, right = np.linalg.svd(parents[:, :3, :3])
        axes = (left @ right)[:, None]  # Unlike `orientation`, this keeps a mirror.
        own = transforms.from_matrix(axes.swapaxes(2, 3) @ changes[above].swapaxes(2, 3) @ changes[:-1] @ axes)
        rotations = transforms.multiply(own, target.rest[nodes, None, 3:7]).swapaxes(0, 1)
        keys, values = times.astype(np.float32), transforms.continuous(rotations).astype(np.float32)
        by_node = {node: changes[row] for node, row in rows.items()}
        position = self._hips(by_node, middle, ankles)
        # A loose joint has to be carried along, less the motion of any joint that it does hang from.
        positions = {hips: position}
        for node in (node for node in self._ours.loose if node in rows and node != hips):
            positions[node] = position + self._from_hips(by_node, node)
            if (row := above[rows[node]]) >= 0:
                offset = positions[node] - position - self._from_hips(by_node, nodes[row])
                positions[node] = target.rest_world[nodes[row], :3, 3] + (offset[:, None] @ changes[row])[:, 0]
        into = {node: np.linalg.pinv(parents[rows[node]]) for node in positions}
        moves = (
            Track(n, "translation", keys, transforms.transform_points(into[n], positions[n]).astype(np.float32))
            for n in positions
        )
        tracks = (Track(node, "rotation", keys, np.ascontiguousarray(values[:, row])) for node, row in rows.items())
        return *moves, *tracks

    def _from_hips(self, changes: dict[int, Floats], node: int) -> Floats:
        """Where a joint of the target is in each frame, from the hips."""
        line = [node, *(above for above in self._holders(node) if above in changes)]
        rest = self._target.rest_world[:, :3, 3]
        return np.asarray(
            np.sum([changes[b] @ (rest[a] - rest[b]) for a, b in zip(line, line[1:] or line, strict=False)], 0)
        )

    def _hips(self, changes: dict[int, Floats], middle: Floats, ankles: Floats) -> Floats:
        """The hips' path: the source's in proportion to the legs, at a height where the feet meet the floor."""
        source, target, up = self._source, self._target, self._axes[:, 1]
        leg = _leg_length(source, self._theirs)
        ratio = _leg_length(target, self._ours) / leg

        def from_hips(role: str) -> Floats:
            return np.array([self._from_hips(changes, self._ours.roles[side + role]) for side in SIDES])

        floor = float((_rest_positions(source, self._theirs, self._lowest) @ self._facing.T @ up).mean())
        heights = ankles @ up
        if floor < -0.1 * leg:  # A capture's skeleton rests with its hips at the origin.
            floor = float(np.percentile(heights.min(0), 10))
        start = _rest_positions(source, self._theirs, LEG[0]).mean(0) @ self._facing.T
        position = (
            _rest_positions(target, self._ours, LEG[0]).mean(0) + (middle - start) * ratio - from_hips(LEG[0]).mean(0)
        )
        wanted = (_rest_positions(target, self._ours, self._lowest) @ up).mean() + (heights - floor) * ratio
        lift = _lower(wanted, leg * ratio) - _lower((position + from_hips(self._lowest)) @ up, leg * ratio)
        return np.asarray(position + lift[:, None] * up)


def _lower(heights: Floats, leg: float) -> Floats:
    """The height of the lower of two feet, as a soft minimum over 3% of a leg, so that the hips have no kink."""
    return np.asarray(np.average(heights, 0, np.exp((heights.min(0) - heights) / (0.03 * leg))))


def _key_times(clip: Clip, keyed: list[Floats]) -> Floats:
    times = np.unique(np.concatenate(keyed)).astype(float)
    times = times[np.append(True, np.diff(times) > 1e-4)]
    parts = np.ceil(np.diff(times) / _SPARSE - 1e-3)
    if parts.sum() > MAX_TICKS:
        raise RegaliaError(f"the clip {clip.name!r} ends at {clip.end:g} s, over the limit of a million ticks.")
    return np.asarray(np.interp(np.arange(parts.sum() + 1), np.append(0, np.cumsum(parts)), times))
