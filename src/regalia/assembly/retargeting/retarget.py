"""The order of retargeting: limbs, hips, feet, root, and last the joints that follow from those."""

import dataclasses
from collections.abc import Iterable

from regalia.assembly.copying import Copying
from regalia.assembly.matching import Matching
from regalia.assembly.retargeting import doubts, kinship
from regalia.assembly.retargeting.alignment import alignments, find_leaders
from regalia.assembly.retargeting.following import Following
from regalia.assembly.retargeting.frames import Frames, Rows, holders
from regalia.assembly.retargeting.helpers import find_helpers, move_helpers
from regalia.assembly.retargeting.hips import place_hips
from regalia.assembly.retargeting.keys import Keying, held_pose
from regalia.assembly.retargeting.planting import Planting
from regalia.assembly.retargeting.root import find_root, move_root
from regalia.assembly.retargeting.sampling import Sampler, is_stepped, key_times
from regalia.assembly.retargeting.twist import find_twists, share_rolls
from regalia.errors import listing
from regalia.model import Clip, Track
from regalia.model.humanoid import LEG, SIDES
from regalia.model.humanoid.reference_pose import Reference


class Retargeting:
    """How the clips of one humanoid become those of another.

    Between skeletons of one kind, tracks are copied, and only those are replaced that must be.
    """

    def __init__(self, matching: Matching, source: Reference, target: Reference, *, plant_feet: bool) -> None:
        self._source, self._target = source, target
        #: What is wrong with the result, as far as can be told.
        self.doubts: list[str] = []
        #: None for skeletons of different kinds.
        self.copying = Copying(matching, (source, target)) if kinship.is_same_kind(matching, source, target) else None
        self._pairs = matching.pairs if self.copying else {}
        is_same_build = bool(self.copying and self.copying.is_same_build)
        # Without translations, copied tracks would leave a loose joint behind.
        self._copies_limbs = is_same_build or bool(
            self.copying and not target.humanoid.loose and kinship.limbs_aim_alike(matching, source, target)
        )
        self._plants = plant_feet and not is_same_build
        self._places_hips = self._plants or not self._copies_limbs

        self._leaders = find_leaders(source.humanoid, target.humanoid)
        matched = set(self._pairs.values())
        self._twists = [each for each in find_twists(target, self._leaders) if each.node not in matched]
        followed = {each.node for each in self._twists} | (matched if is_same_build else set())
        self._helpers = [each for each in find_helpers(target, self._leaders) if each.node not in followed]
        self._root, self._their_root = find_root(target), find_root(source)
        self._has_own_root = self._root >= 0 and self._root not in matched

        in_place = source.in_place_of(target, is_turned=not self._copies_limbs)
        leading = [node for first, second, _ in self._leaders.values() for node in (first, second)]
        self._theirs = Rows(in_place, [*leading, *source.humanoid.roles.values()])
        followers = [each.node for each in self._twists] + [each.node for each in self._helpers]
        self._ours = Rows(target, [*self._leaders, *target.humanoid.roles.values(), *target.humanoid.loose, *followers])
        #: The nodes of the source whose motion is carried over by role.
        self.used = set(Rows(source, leading).nodes)

    def clips(self) -> list[Clip]:
        """Those of the source that move anything of the character."""
        clips = list(self._source.model.clips)
        copies = [self._copied(clip) for clip in clips]
        if self._places_hips or self._twists or self._helpers or self._has_own_root:
            chosen = [n for n, clip in enumerate(clips) if any(track.node in self.used for track in clip.tracks)]
            made = self._retargeted([clips[n] for n in chosen], [copies[n] for n in chosen]) if chosen else []
            for number, clip in zip(chosen, made, strict=True):
                copies[number] = clip
        return [clip for clip in copies if clip.tracks]

    def _copied(self, clip: Clip) -> Clip:
        if not self.copying:
            return dataclasses.replace(clip, tracks=())
        is_posed = self.copying.is_posed_copy or not (self._source.is_saved and self._target.is_saved)
        if not is_posed or not self._moves_legs(clip):
            return self.copying.clip(clip)
        # One of the two is saved in a pose, so a joint with no track would rest differently in each.
        saved, theirs = self._target.model.rest, self._source.model.rest
        ours = saved[[self._pairs.get(node, 0) for node in range(len(theirs))]]  # Numbered as the source's nodes.
        held = held_pose(ours, theirs, self._pairs, clip.start)
        # Hips that are saved in a crouch must stay down too. Other bones keep the character's lengths.
        hips = self._source.humanoid.spine[0] if not self._source.is_saved else -1
        held = [track for track in held if track.path == "rotation" or track.node == hips or self.copying.is_posed_copy]
        copy = self.copying.clip(_over(held, clip, clip.tracks))
        others = set(range(len(saved))) - set(self._pairs.values())
        return _over(held_pose(saved, self._target.pose, others, clip.start), copy, copy.tracks)

    def _moves_legs(self, clip: Clip) -> bool:
        """Otherwise it is a layer, such as a wave of the hand, to be played over another clip."""
        roles = self._source.humanoid.roles
        legs = {roles["hips"], *(roles[side + role] for side in SIDES for role in LEG[:2])}
        return any(track.node in legs for track in clip.tracks)

    def _retargeted(self, clips: list[Clip], copies: list[Clip]) -> list[Clip]:
        source, target = self._theirs.reference, self._target
        sampler, keying = Sampler(self._theirs, clips), Keying(self._ours)
        copy_sampler = Sampler(self._ours, copies) if self._copies_limbs else None
        fixed = alignments(source, target, level_feet=self._plants)
        following = Following(self._theirs, self._ours, self._leaders, fixed)
        planting = Planting(source, target) if self._plants else None
        made, astray = [], []
        for number, (clip, copy) in enumerate(zip(clips, copies, strict=True)):
            theirs = sampler.frames(number, key_times(clip, self.used))
            ours = copy_sampler.frames(number, theirs.times) if copy_sampler else following.frames(theirs)
            before = ours.copy() if copy_sampler else None
            if copy_sampler and planting and self._moves_legs(clip) and not source.is_estimate:
                _take_feet(ours, following.frames(theirs))
            if not copy_sampler or self._moves_legs(clip):
                self._stand(ours, theirs, planting)
            share_rolls(ours, self._twists)
            move_helpers(ours, self._helpers)
            made.append(self._keyed(copy, keying, ours, before, "STEP" if is_stepped(clip, self.used) else "LINEAR"))
            astray += [clip.name] if doubts.is_astray(ours, theirs) else []
        self._doubt(astray)
        return made

    def _stand(self, ours: Frames, theirs: Frames, planting: Planting | None) -> None:
        if self._places_hips:
            place_hips(ours, theirs)
        if planting:
            planting.apply(ours, theirs)
        if self._has_own_root or (self._root >= 0 and self._places_hips):
            move_root(ours, self._root, theirs, self._their_root, may_take_from_hips=self._has_own_root)

    def _keyed(self, copy: Clip, keying: Keying, frames: Frames, before: Frames | None, interpolation: str) -> Clip:
        if before:
            return _over(copy.tracks, copy, keying.tracks(frames, before, (), interpolation))
        # A joint that follows the source always has a track, so that clips blend alike whatever they move.
        always = {(self._target.humanoid.spine[0], "translation"), *((node, "rotation") for node in self._leaders)}
        model, rows = self._target.model, set(self._ours.nodes)
        held = held_pose(model.rest, self._target.pose, set(range(len(model.nodes))) - rows, frames.times[0])
        kept = [track for track in copy.tracks if track.node not in rows or track.path == "weights"]
        return _over([*held, *kept], copy, keying.tracks(frames, None, always, interpolation))

    def _doubt(self, astray: list[str]) -> None:
        source, target = self._source, self._target
        self.doubts += [f"in the base, {doubt}" for doubt in doubts.doubts_of_roles(target, "roles")]
        self.doubts += [f"in the clips' rig, {doubt}" for doubt in doubts.doubts_of_roles(source, "clip_roles")]
        hips = target.humanoid.spine[0]
        copied = {node for node in self._pairs.values() if hips not in holders(target, node)} - {self._root}
        moved = {*self._leaders, *(each.node for each in self._helpers), *copied} - set(target.model.ancestors(hips))
        self.doubts += doubts.left_behind(target, moved)
        if astray:
            self.doubts.append(
                f"in {listing(astray, 4)}, the character's back is far from the source's, or lies flat where that "
                "stands. See that the base stands along +Y, and that `regalia inspect` gives both rigs the right roles"
            )


def _take_feet(copied: Frames, followed: Frames) -> None:
    """A copied rotation would tilt the sole of a foot whose bone slopes more than the source's."""
    roles = copied.rows.reference.humanoid.roles
    for joint in (roles[side + role] for side in SIDES for role in (LEG[2], "Toes") if side + role in roles):
        copied.put(copied.rows.held(joint), joint, followed.change(joint), copied.place(joint))


def _over(under: Iterable[Track], clip: Clip, tracks: Iterable[Track]) -> Clip:
    """A clip with some tracks, and with those of `under` that they do not replace."""
    return dataclasses.replace(clip, tracks=tuple({(t.node, t.path): t for t in (*under, *tracks)}.values()))
