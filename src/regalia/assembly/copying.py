"""The tracks of one rig on the matched nodes of another of the same kind."""

import dataclasses
import math

import numpy as np

from regalia.assembly.matching import Matching
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Clip, Model, Track
from regalia.model.humanoid import ARM, LEG, SIDES, find_humanoid
from regalia.model.humanoid.reference_pose import BIND, Reference
from regalia.model.influences import weighted_joints
from regalia.model.key_poses import world_of
from regalia.model.skeleton import trunk

#: Two files of one rig hold different poses if some joint is turned by this much more in one.
_POSED = math.radians(2)
#: Two figures stand on different spots if those are this many leg lengths apart.
_APART = 0.2
#: Two exports of one rig agree on a bone to within the first fraction of it. A pose may stretch it by the second.
_EXACT, _STRETCH = 1e-3, 0.05


class Copying:
    """A rig of the same build gives its tracks as they are. Any other gives rotations and scales, and the travel of
    root and hips in proportion to the height of the hips, but no bone lengths.

    `references` are those of the source and the character, if they are humanoids.
    """

    def __init__(self, matching: Matching, references: tuple[Reference, Reference] | None = None) -> None:
        self._matching = matching
        source, base, pairs = matching.part, matching.base, matching.pairs
        self._poses = (references[0].pose, references[1].pose) if references else (source.rest, base.rest)
        self._worlds = world_of(source, self._poses[0]), world_of(base, self._poses[1])
        carriers = set(trunk(base))
        self._travelling = {node for node in pairs if pairs[node] in carriers or matching.matched_above(node) < 0}
        self._unit = matching.size_ratio() or 1.0
        # IK targets beside a body are wherever the saved pose has them, so they say nothing of its build.
        body = set(source.subtree(references[0].humanoid.spine[0])[1:] if references else pairs) - self._travelling
        if references and BIND in (each.evidence for each in references) and (weighted := weighted_joints(base)):
            body = {node for node in body if pairs.get(node) in weighted}  # Nor do controls inside it.
        is_estimate = bool(references and references[0].is_estimate)
        self.is_posed_copy = is_posed_copy(matching, self._poses[1])
        self.is_same_build = (
            self.is_posed_copy or _bones_agree(matching, body) or (is_estimate and _keys_agree(matching, body))
        )
        is_either_posed = not all(each.is_saved for each in references or ())
        #: Nodes whose saved places and scales may be those of a frame. No bind matrix corrects those of IK targets.
        self._posed = pairs.keys() - self._travelling if self.is_same_build and is_either_posed else set()
        self._travel_scale = self._unit
        hips = max((node for node in pairs if pairs[node] in carriers), key=pairs.__getitem__, default=-1)
        if hips >= 0 and not self.is_same_build:
            heights = float(self._worlds[0][hips, 1, 3]), float(self._worlds[1][pairs[hips], 1, 3])
            # A ratio beyond five either way means that one rig rests with its hips near the origin.
            if min(heights) > 0 and 0.2 < heights[1] / heights[0] / self._unit < 5:
                self._travel_scale = heights[1] / heights[0]
        self._parents = {node: self._parent_to_parent(node) for node in pairs}
        self._shift = self._shift_of_keys(references) if self.is_same_build else None

    def _shift_of_keys(self, references: tuple[Reference, Reference] | None) -> Floats | None:
        """What to add to the source's places, if its nodes do not show where it stands. None if they do.

        The nodes of a file of clips often hold one of its frames. Its keys are then right as they are.
        """
        source, base, pairs = self._matching.part, self._matching.base, self._matching.pairs
        limbs = [node for node in pairs if node not in self._travelling]
        turns = transforms.rotation_angle(source.rest[limbs, 3:7], base.rest[[pairs[node] for node in limbs], 3:7])
        is_posed = turns.max(initial=0) > _POSED
        if not references:
            return np.zeros(3) if is_posed else None
        theirs, ours = references
        is_as_bound = any(node.skin for node in source.nodes) and BIND not in (theirs.evidence, ours.evidence)
        if is_as_bound or (theirs.is_saved and not is_posed):
            return None
        shift = ours.spot - theirs.spot * self._unit
        return np.asarray(shift * (transforms.length(shift) > _APART * ours.leg))

    def _parent_to_parent(self, node: int) -> tuple[Floats, float]:
        """The rotation and the scale from the coordinates of a node's parent to those of its match's parent."""
        matching = self._matching
        above = matching.matched_above(node)

        def relative_to_ancestor(model: Model, world: Floats, child: int, ancestor: int) -> tuple[Floats, float]:
            here, there = (world[i] if i >= 0 else np.eye(4) for i in (model.nodes[child].parent, ancestor))
            scale = max(float(np.cbrt(abs(np.linalg.det(here)))), 1e-12)
            return transforms.orientation(there).T @ transforms.orientation(here), scale

        theirs, their_scale = relative_to_ancestor(matching.part, self._worlds[0], node, above)
        ours, our_scale = relative_to_ancestor(
            matching.base, self._worlds[1], matching.pairs[node], matching.pairs.get(above, -1)
        )
        return transforms.from_matrix(ours.T @ theirs), their_scale / our_scale

    def takes(self, track: Track) -> bool:
        target = self._matching.pairs.get(track.node, -1)
        if target >= 0 and track.path == "weights":
            return len(self._matching.base.nodes[target].morph_weights) == len(track.keys[0])
        return target >= 0

    def clip(self, clip: Clip) -> Clip:
        """It may be left with no tracks."""
        moved = (self._moved(track) for track in clip.tracks if self.takes(track))
        return dataclasses.replace(clip, tracks=tuple(track for track in moved if track))

    def _moved(self, track: Track) -> Track | None:
        """The track on the character; nothing for one that would only set a bone's length."""
        target = self._matching.pairs[track.node]
        if self.is_posed_copy:
            return dataclasses.replace(track, node=target)
        theirs, ours = self._matching.part.nodes[track.node], self._matching.base.nodes[target]
        rotation, scale = self._parents[track.node]
        values = track.values
        if track.path == "rotation" and rotation[3] < 1 - 1e-12:
            values = transforms.multiply(rotation, values)
        elif track.path == "scale" and track.node not in self._posed and min(map(abs, theirs.scale)) > 1e-9:
            if not np.allclose(ours.scale, theirs.scale, rtol=1e-4):
                values = values * np.divide(ours.scale, theirs.scale)
        elif track.path == "translation":
            if not self.is_same_build and track.node not in self._travelling:
                return None
            scale *= self._travel_scale
            offset = self._poses[1][target, :3] - transforms.rotate(rotation, self._home(track.node)) * scale
            if rotation[3] < 1 - 1e-12 or abs(scale - 1) > 1e-4 or np.abs(offset).max() > 1e-4 * np.abs(values).max():
                values = transforms.rotate(rotation, values) * scale
                (values[:, 1] if values.ndim == 3 else values)[...] += offset
        return dataclasses.replace(track, node=target, values=values.astype(np.float32, copy=False))

    def _home(self, node: int) -> Floats:
        """The translation of a node of the source that is to put its match where that stands."""
        matching, (their_world, our_world) = self._matching, self._worlds
        target, parent, above = matching.pairs[node], matching.part.nodes[node].parent, matching.matched_above(node)
        if self._shift is None and node not in self._posed:
            return np.asarray(self._poses[0][node, :3])
        place = (our_world[target, :3, 3] - (0 if self._shift is None else self._shift)) / self._unit
        if above >= 0:  # It is as far from that joint, along that joint's axes.
            ours = our_world[matching.pairs[above]]
            offset = (our_world[target, :3, 3] - ours[:3, 3]) @ transforms.orientation(ours) / self._unit
            place = their_world[above, :3, 3] + transforms.orientation(their_world[above]) @ offset
        return transforms.transform_points(np.linalg.pinv(their_world[parent]), place) if parent >= 0 else place


def is_posed_copy(matching: Matching, pose: Floats) -> bool:
    """Whether a source with no skin is the base's own skeleton, saved in another pose than `pose` (nodes, 10).

    Its keys are then right as they are. This is told from where each joint lies in its parent, which a pose leaves
    alone, so it holds too for a figure that never stands.
    """
    source, base, pairs = matching.part, matching.base, matching.pairs
    if not pairs or any(node.skin for node in source.nodes):
        return False
    worlds = [np.concatenate([world, [np.eye(4)]]) for world in (source.rest_world, world_of(base, pose))]
    for node, target in pairs.items():
        parent, our_parent = source.nodes[node].parent, base.nodes[target].parent
        if matching.matched_above(node) < 0:
            hangs_alike = _is_same_space(worlds[0][parent], worlds[1][our_parent])
        else:
            hangs_alike = pairs.get(parent) == our_parent
        if not hangs_alike:
            return False

    carriers, sizes = set(trunk(base)), transforms.length(pose[:, :3])
    nodes = [node for node in pairs if pairs[node] not in carriers and matching.matched_above(node) >= 0]
    shortest = _STRETCH * np.median(sizes[[pairs[node] for node in nodes]]) if nodes else 0
    nodes = [node for node in nodes if sizes[pairs[node]] > shortest]
    targets = [pairs[node] for node in nodes]
    differences = transforms.length(source.rest[nodes, :3] - pose[targets, :3]) / sizes[targets]
    if 2 * np.sum(differences < _EXACT) <= len(nodes):
        return False

    # Animators also slide joints: shoulders and hips, and those with no role, such as the ones that hold props.
    sliding = {pairs.get(t.node) for clip in source.clips for t in clip.tracks if t.path == "translation" and t.moves}
    if humanoid := find_humanoid(base):
        sliding |= set(targets).difference(humanoid.roles.values())
        sliding |= {humanoid.roles[side + limb[0]] for side in SIDES for limb in (ARM, LEG)}
    if not sliding.issuperset(np.compress(differences > _STRETCH, targets).tolist()):
        return False
    # Joints that are turned while their bones point the same way have other axes, and hold no other pose.
    theirs, ours = (
        world[each, :3, 3] - world[model.parents[each], :3, 3]
        for model, world, each in ((source, worlds[0], nodes), (base, worlds[1], targets))
    )
    return bool(transforms.angle_between(theirs, ours)[differences < _STRETCH].max() > _POSED)


def _is_same_space(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() < _EXACT * np.abs(second[:3, :3]).max())


def _bones_agree(matching: Matching, body: set[int]) -> bool:
    nodes, _, theirs, ours = matching.bones()
    chosen = [node in body for node in nodes]
    lengths = transforms.length(theirs[chosen]) * (matching.size_ratio() or 1.0)
    return bool(_are_within(transforms.length(ours[chosen]), lengths, lengths).all())


def _keys_agree(matching: Matching, body: set[int]) -> bool:
    """Whether nine bones in ten are at some time as long as the character's. The saved pose may be stretched."""
    source, nodes = matching.part, sorted(body & matching.pairs.keys())
    shortest = transforms.length(source.rest[:, :3])
    longest = shortest.copy()
    for track in (track for clip in source.clips for track in clip.tracks if track.path == "translation"):
        lengths = transforms.length(track.keys)
        shortest[track.node] = lengths.min(initial=shortest[track.node])
        longest[track.node] = lengths.max(initial=longest[track.node])
    ours = transforms.length(matching.base.rest[[matching.pairs[node] for node in nodes], :3])
    return bool(_are_within(ours, shortest[nodes], longest[nodes]).mean() > 0.9)


def _are_within(lengths: Floats, shortest: Floats, longest: Floats) -> Bools:
    """To 1%, plus 0.1% of the longest for the rounding of tiny ones."""
    slack = 0.01 * lengths + 1e-3 * lengths.max(initial=0)
    return np.asarray((shortest - slack <= lengths) & (lengths <= longest + slack))
