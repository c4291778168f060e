"""The first stage of assembly: the base, skins and clips."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from regalia.assembly.base import Named, start_draft
from regalia.assembly.clips import borrow
from regalia.assembly.constraints import constrained
from regalia.assembly.draft import Draft
from regalia.assembly.inputs import ModelInputs
from regalia.assembly.parts import Parts, vacated
from regalia.assembly.skins import Skins
from regalia.assembly.stages import skipping_missing
from regalia.assembly.tree import Tree
from regalia.definition import Location, SkinAttachment
from regalia.errors import listing, suggest
from regalia.model.humanoid import ROLES
from regalia.model.morphs import with_following_tracks
from regalia.rig import Rig


def dress(
    inputs: ModelInputs,
    location: Location,
    parts: Parts,
    base: Rig | None,
    skins: Sequence[tuple[SkinAttachment, Location]],
    more_clips: Sequence[str | Path],
    named: Named,
    swinging: Collection[str],
) -> Draft:
    """A `base` that is given replaces `inputs.base`. `swinging` is as for `Skins`."""
    base = base or vacated(parts.read(inputs.base, location / "base", inputs.values), inputs.bind, "")
    draft = start_draft(inputs, location, parts, base, named)
    draft.roles = _find_roles(draft.tree, inputs.roles, location / "roles", all_needed=True)
    _add_skins(draft, inputs, parts, skins, swinging)
    _add_clips(draft, inputs, location, parts, more_clips)
    draft.clips = constrained(draft.tree.model(), draft.clips) if base.model.avatar else draft.clips
    if draft.morph_sources:
        draft.clips = [with_following_tracks(clip, draft.tree.nodes, draft.morph_sources) for clip in draft.clips]
    return draft


def _find_roles(tree: Tree, table: Mapping[str, str], location: Location, *, all_needed: bool) -> dict[str, int]:
    """The nodes of a table of roles. Without `all_needed`, an entry for a joint that the tree lacks is skipped."""
    for role in table.keys() - set(ROLES):
        raise (location / role).error(f"there is no humanoid role {role!r}. {suggest(role, ROLES)}")
    return {role: tree.find(name, location / role) for role, name in table.items() if all_needed or name in tree.named}


def _add_skins(
    draft: Draft,
    inputs: ModelInputs,
    parts: Parts,
    attachments: Sequence[tuple[SkinAttachment, Location]],
    swinging: Collection[str],
) -> None:
    skins = Skins(draft.tree, inputs.scale, draft.roles, swinging)
    for attachment, location in attachments:
        with skipping_missing(inputs.lenient):
            part, first = draft.read_part(inputs, parts, attachment, attachment.model, location), len(draft.tree.nodes)
            if attachment.weights == "transfer":
                from regalia.assembly.garments import add_garment  # Only this needs compiled code.

                add_garment(draft, attachment, part, inputs.scale, location)
                continue
            graft, matching = skins.add(attachment, part.model, location)
            draft.loose_matches[attachment.name] = matching.loose
            draft.register_part(attachment, part, graft, first)


def _add_clips(draft: Draft, inputs: ModelInputs, location: Location, parts: Parts, more: Sequence[str | Path]) -> None:
    """Add the clips of other files. One whose name is taken becomes `file/name`."""
    model = draft.tree.model()
    files = [(reference, location / "clips" / index) for index, reference in enumerate(inputs.clips)]
    files += [(reference, Location.named(reference)) for reference in more]
    for reference, at in files:
        source = parts.read(reference, at, inputs.values).model
        roles = _find_roles(Tree(source), inputs.clip_roles, location / "clip_roles", all_needed=False)
        borrowed = borrow(source, model, at, roles, draft.roles, plant_feet=inputs.plant_feet)
        draft.loose_matches[str(reference)] = borrowed.matching.loose
        if borrowed.lost:
            draft.left_out.append(f"the motion in {source.name!r} of unmatched {listing(borrowed.lost, 4)}")
        taken = {clip.name for clip in draft.clips}
        draft.clips += [
            dataclasses.replace(clip, name=f"{source.name}/{clip.name}") if clip.name in taken else clip
            for clip in borrowed.clips
        ]
