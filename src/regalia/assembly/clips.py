"""Playing clips from another file on the character's skeleton."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from regalia.assembly.copying import Copying
from regalia.assembly.matching import Matching, match
from regalia.assembly.retargeting import Retargeting
from regalia.definition import Location
from regalia.errors import listing, warn
from regalia.model import Clip, Model, Track
from regalia.model.checksums import by_checksum, is_by_checksum
from regalia.model.humanoid import Humanoid, find_humanoid
from regalia.model.humanoid.reference_pose import find_reference

#: Clips must match more than this fraction of the smaller rig's joints. Unrelated rigs have a few names in common too.
_CHANCE = 0.2


class Borrowed(NamedTuple):
    clips: list[Clip]
    matching: Matching
    #: The names of the nodes that move in the source and have no match.
    lost: list[str]


def borrow(
    source: Model,
    character: Model,
    location: Location,
    their_roles: Mapping[str, int],
    our_roles: Mapping[str, int],
    *,
    plant_feet: bool,
) -> Borrowed:
    """The clips of `source`, on the nodes of `character`. Between humanoids they are retargeted, and else copied."""
    if not source.clips:
        raise location.error(f"{source.name!r} has no clips.")
    if is_by_checksum(source):
        own, unknown = by_checksum(source, character)
        if not own or _is_chance(len(source.nodes) - len(unknown), len(source.nodes), character):
            raise location.error(
                f"{source.name!r} fits no joint. It knows joints only by checksums of their names, so it needs its "
                "own skeleton."
            )
        return Borrowed(own, Matching(source, character, {}), unknown)
    animated = {track.node for clip in source.clips for track in clip.tracks}
    above = {ancestor for node in animated for ancestor in source.ancestors(node)}
    skeleton = source.joints or {node for node in above if source.nodes[node].parent >= 0}
    theirs = find_humanoid(source, their_roles)
    ours = find_humanoid(character, our_roles) if theirs else None
    if theirs and ours and not source.joints:
        skeleton |= set(source.subtree(theirs.spine[0]))
    matching = match(source, sorted(animated | skeleton), character, {}, location)
    if theirs and ours:
        references = find_reference(source, theirs), find_reference(character, ours)
        retargeting = Retargeting(matching, *references, plant_feet=plant_feet)
        if retargeting.copying or animated & retargeting.used:
            return _retargeted(retargeting, matching, theirs, ours, location)
    if _is_chance(len(animated & matching.pairs.keys()), len(animated), character):
        moved = listing(source.nodes[node].name for node in sorted(animated))
        joints = listing(character.nodes[node].name for node in sorted(character.joints) or range(len(character.nodes)))
        raise location.error(
            f"the clips of {source.name!r} fit no joint, or next to none. They move {moved}; the character has "
            f"{joints}. For humanoids, name the joints in `roles` and `clip_roles`."
        )
    if matching.axes_differ():
        warn(f"{location}: the bones of {source.name!r} run along other axes than the base's, so its clips will twist.")
    copying = Copying(matching)
    clips = [copy for copy in map(copying.clip, source.clips) if copy.tracks]
    return Borrowed(clips, matching, _lost(source, copying.takes))


def _retargeted(
    retargeting: Retargeting, matching: Matching, theirs: Humanoid, ours: Humanoid, location: Location
) -> Borrowed:
    source, copying, clips = matching.part, retargeting.copying, retargeting.clips()
    for doubt in retargeting.doubts:
        warn(f"{location}: the clips of {source.name!r} cannot look right: {doubt}.")
    roles = {theirs.roles[role]: node for role, node in ours.roles.items() if role in theirs.roles}
    # A humanoid without some role, such as a finger, has no use for its motion.
    spare = {below for node in theirs.roles.values() if node not in roles for below in source.subtree(node)}
    used = retargeting.used | spare
    lost = _lost(source, lambda track: track.node in used or bool(copying and copying.takes(track)))
    return Borrowed(clips, matching if copying else Matching(source, matching.base, roles), lost)


def _is_chance(shared: int, moved: int, character: Model) -> bool:
    """Whether so few joints agree that the rigs are unrelated, and merely both have a `root` or a `Head`."""
    return shared <= _CHANCE * min(moved, len(character.joints or character.nodes))


def _lost(source: Model, is_taken: Callable[[Track], bool]) -> list[str]:
    left = (track for clip in source.clips for track in clip.tracks if not is_taken(track))
    return list({source.nodes[track.node].name: None for track in left if track.moves})
