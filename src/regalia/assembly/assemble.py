"""The order of assembly: `dress` (base, skins, clips), `tailor` (cloth), `equip` (sockets), then the simulations."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from regalia.assembly.base import Named
from regalia.assembly.dress import dress
from regalia.assembly.equip import equip
from regalia.assembly.inputs import ModelInputs, located, narrowed, socket_inputs
from regalia.assembly.outfit import covered, outfit_of
from regalia.assembly.parts import Parts
from regalia.assembly.reader import Reader
from regalia.assembly.simulations import make_setup
from regalia.assembly.stages import Runner, noting_warnings, run_directly
from regalia.assembly.tailor import mesh_patterns, tailor
from regalia.definition import (
    ChainAttachment,
    ClothAttachment,
    Definition,
    FaceAttachment,
    JointAttachment,
    Location,
    RowAttachment,
    SkinAttachment,
)
from regalia.definition.attachments import ClothShape, Simulated
from regalia.definition.licence import Licence
from regalia.errors import listing, suggest, warn
from regalia.model import Model
from regalia.model.keyed import baked_clips, baked_joints, baked_parts
from regalia.model.licences import restated, with_terms_of
from regalia.model.names import matches
from regalia.rig import Cloth, Rig
from regalia.rig.rig import scheduled
from regalia.rig.setup import Setup


def assemble(definition: Definition, reader: Reader, clips: Sequence[str | Path] = ()) -> Rig:
    """Put a character together. `clips` are more clip files, named by the user rather than by the definition."""
    return assemble_from(definition, parts_of(reader), clips, run_directly)


def parts_of(reader: Reader) -> Parts:
    """The files of a reader as parts, among which definitions are assembled too."""
    return Parts(reader, _build)


def assemble_from(definition: Definition, parts: Parts, clips: Sequence[str | Path], run: Runner) -> Rig:
    """As `assemble`, with each stage called through `run`."""
    with noting_warnings():
        rig = _build(definition, parts, None, clips, run, is_whole=True)
    parts.reader.check_settings(definition.values, Location(definition.source) / "set")
    # Scheduling finds attachments that wait for each other, which the user should hear of now.
    return scheduled(rig)


def _build(
    definition: Definition,
    parts: Parts,
    base: Rig | None,
    clips: Sequence[str | Path] = (),
    run: Runner = run_directly,
    *,
    is_whole: bool = False,
) -> Rig:
    """Only the whole character is cut, so that the skins of a base or a part are judged with all clips and parts."""
    location, attachments = Location(definition.source), located(definition)
    inputs = narrowed(definition, ModelInputs)
    skins = [(each, at) for each, at in attachments if isinstance(each, SkinAttachment)]
    cloths = [(narrowed(each, ClothShape), at) for each, at in attachments if isinstance(each, ClothAttachment)]
    sockets = [
        (socket_inputs(each), at) for each, at in attachments if isinstance(each, JointAttachment | FaceAttachment)
    ]
    swinging = frozenset(_simulated_joints(definition) if skins else ())

    dressed = run("", dress, inputs, location, parts, base, skins, clips, _named(definition), swinging)
    _warn_of_second_parts(definition, dressed.tree.base, location)
    if cloths:
        dressed = run("", tailor, parts.reader, dressed, cloths, lenient=definition.lenient)
    equipped = run("", equip, inputs, location, parts, dressed, sockets, run)
    setup = make_setup(definition, equipped, run)

    draft, model = equipped.draft, equipped.model
    if draft.licensed or definition.licence:
        model = run("", _licensed, model, definition.licence, location / "licence", draft.licensed)
    if draft.left_out:
        warn(f"{location if definition.source else model.name}: left out: {'; '.join(draft.left_out)}.")
    _warn_of_unknown_clips(definition, model, location)
    _warn_of_second_bake(model, setup, draft.cloths, location)
    rig = Rig(
        model,
        definition,
        setup,
        parts=draft.meshes,
        loose_matches={name: pairs for name, pairs in draft.loose_matches.items() if pairs},
        marks=draft.marks,
        roles=draft.roles,
        sockets=draft.sockets,
        cloths=tuple(draft.cloths),
        outfit=outfit_of(dressed, setup.drivers),
    )
    return covered(rig, dressed, run) if is_whole else rig


def _named(definition: Definition) -> Named:
    attachments = definition.attachments if definition.hide else ()
    meshes = (mesh_patterns(each.mesh) for each in attachments if isinstance(each, ClothAttachment | FaceAttachment))
    return Named(frozenset(getattr(each, "joint", "") for each in attachments), frozenset().union(*meshes))


def _licensed(model: Model, table: Licence | None, location: Location, parts: Sequence[Model]) -> Model:
    if table:
        model, refused = restated(model, table)
        if refused:
            warn(f"{location}: the base's own licence permits less, and stands, in: {', '.join(refused)}.")
    return with_terms_of(model, parts)


def _simulated_joints(definition: Definition) -> Iterator[str]:
    for each in definition.attachments:
        if isinstance(each, ChainAttachment | RowAttachment) or (
            isinstance(each, JointAttachment) and each.drives_joint
        ):
            yield each.joint


def _warn_of_second_parts(definition: Definition, base: Model, location: Location) -> None:
    has = baked_parts(base)
    if again := [each.name for each in definition.attachments if each.name in has and getattr(each, "model", None)]:
        warn(
            f"{location}: Regalia has baked {listing(again, 4)} into {base.name!r} already, so it would have those "
            "twice. Start from the file that was not baked, or give a part that is meant to be added another name."
        )


def _warn_of_second_bake(model: Model, setup: Setup, cloths: Sequence[Cloth], location: Location) -> None:
    if not setup.drivers or not (joints := baked_joints(model)):
        return
    rebound = {cloth.attachment for cloth in cloths if not joints.isdisjoint(cloth.first_joints.ravel().tolist())}
    clips = baked_clips(model)
    again = [
        driver.attachment
        for driver in setup.drivers
        if (driver.node in joints or driver.attachment in rebound) and any(map(driver.weight_in, clips))
    ]
    if again:
        warn(
            f"{location}: Regalia has baked {model.name!r} already, so {listing(dict.fromkeys(again), 4)} would be "
            "simulated twice. Start from the file that was not baked, or give those a `weight` of 0 in its clips."
        )


def _warn_of_unknown_clips(definition: Definition, model: Model, location: Location) -> None:
    named = [
        (pattern, location / key / pattern)
        for key in ("loop", "travel", "follows")
        for pattern in getattr(definition, key)
    ]
    named += [(pattern, location / "follows" / key) for key, listed in definition.follows.items() for pattern in listed]
    for attachment, at in located(definition):
        if isinstance(attachment, Simulated) and isinstance(attachment.weight, Mapping):
            named += [(pattern, at / "weight" / pattern) for pattern in attachment.weight]
    names = [clip.name for clip in model.clips]
    for pattern, at in named:
        if not any(matches(name, pattern) for name in names):
            warn(f"{at}: no clip matches {pattern!r}. {suggest(pattern, names)}")
