"""A first definition for a character: parts attached, loose things found, and lozenges fitted."""

import dataclasses
import glob
from pathlib import Path

from regalia.assembly.skins import Skins
from regalia.assembly.tree import Tree
from regalia.autorig.clip_files import is_file_of_clips
from regalia.autorig.detect import detect_loose
from regalia.autorig.kinds import Loose
from regalia.autorig.props import Props
from regalia.autorig.props.kinds import named_kind
from regalia.autorig.tuning import with_lozenges, with_travel
from regalia.autorig.wearing import Wardrobe, covering_skins, may_be_garment
from regalia.definition import Attachment, ChainAttachment, Definition, Location, RowAttachment, SkinAttachment
from regalia.errors import RegaliaError, counted, listing, muted
from regalia.formats.reading import Reader
from regalia.incremental import IncrementalAssembler
from regalia.model import Model
from regalia.model.influences import weighted_joints
from regalia.model.keyed import baked_clips, baked_joints
from regalia.model.mesh_names import mesh_reference
from regalia.model.units import body_size, floor_of, likely_unit
from regalia.rig import Rig

_ADVICE = (
    "A bake goes by its `fabric`. Live motion goes by the `pendulum`: more `stiffness` keeps its shape, more\n"
    "`damping` calms it, and more `air` makes it trail."
)


class Drafter:
    def __init__(self, reader: Reader, base: str, clips: list[Path]) -> None:
        if not isinstance(reader.read(base), Model):
            raise RegaliaError(f"{base} is a definition already. Give `init` the model itself.")
        for path in clips:
            reader.read(path)
        self.assembler, self.definition = (
            IncrementalAssembler(reader),
            Definition(base=base, clips=tuple(map(str, clips))),
        )
        self.notes: dict[str, str] = {}
        self.found: list[str] = []
        self.missing: list[str] = []
        self._base = self.assembler.rig(Definition(base=base)).model
        #: The name, path and model of each.
        self._props: list[tuple[str, str, Model]] = []
        if (unit := likely_unit(body_size(self._base))) != 1:
            self.definition = dataclasses.replace(self.definition, scale=unit)
            self.notes["scale"] = "The model is not in metres. This is a guess at its unit."
            self.found.append(f"a model that is not in metres, whose unit is taken as {unit:g} m")
        if self._base.attachments:
            self.found.append("the model's own spring bones and colliders, which are kept")

    def _add(self, attachment: Attachment, note: str = "") -> None:
        taken = {each.name for each in self.definition.attachments}
        while attachment.name in taken:
            attachment = dataclasses.replace(attachment, name=f"{attachment.name}_")
        self.definition = dataclasses.replace(self.definition, attachments=(*self.definition.attachments, attachment))
        self.notes[attachment.name] = note

    def add_part(self, path: str) -> None:
        content, name = self.assembler.reader.read(path), Path(path).stem.lower() or "part"
        part = content if isinstance(content, Model) else self.assembler.rig(content).model
        if is_file_of_clips(part):
            self.definition = dataclasses.replace(self.definition, clips=(*self.definition.clips, path))
            self.found.append(f"{counted(len(part.clips), 'clip')} in {path}")
        elif part.joints and self._is_worn(part):
            skin = SkinAttachment(name=name, model=path)
            if self._follows_body(skin, part) or not self._add_garment(name, path, part):
                self._add(skin)
                self.found.append(f"a skin in {path}, which is worn")
        elif not self._add_garment(name, path, part):
            self._props.append((name, path, part))

    def _follows_body(self, skin: SkinAttachment, part: Model) -> bool:
        """Whether any joint that moves it matches one of the base's, or hangs from one that does."""
        with muted():
            _, matching = Skins(Tree(self._base), 1.0, {}, ()).add(skin, part, Location.named(skin.model))
        moving = weighted_joints(part)
        return not moving or any(joint in matching.pairs or matching.matched_above(joint) >= 0 for joint in moving)

    def _add_garment(self, name: str, path: str, part: Model) -> bool:
        """Wear it with the body's weights, unless it is a prop."""
        if not may_be_garment(name, part):
            return False
        worn = Wardrobe(self.assembler.rig(dataclasses.replace(self.definition, clips=()))).worn(name, path, part)
        if worn:
            self._add(worn.attachment, "A garment, with weights from the body. Move it with `position` and `scale`.")
            self.found.append(f"a garment in {path}, {worn.found}")
        return worn is not None

    def add_covers(self) -> None:
        """This comes last, since only then is it known which parts hang loose."""
        attachments = self.definition.attachments
        if not any(isinstance(each, SkinAttachment) for each in attachments):
            return
        names = covering_skins(self.assembler.rig(self.definition))
        covers = [each for each in attachments if isinstance(each, SkinAttachment) and each.name in names]
        changed = {each.name: dataclasses.replace(each, covers=True) for each in covers}
        self.definition = dataclasses.replace(
            self.definition, attachments=tuple(changed.get(each.name, each) for each in attachments)
        )
        if covers:
            note = "With `covers`, what a skin hides of the body and of earlier skins is cut away."
            self.notes[covers[0].name] = f"{self.notes[covers[0].name]}\n{note}".strip()
            self.found.append(f"clothes that cover the body, which is cut away under {listing(changed)}")

    def _is_worn(self, part: Model) -> bool:
        names = {node.name.casefold() for node in self._base.nodes}
        return len(part.joints) > 8 or any(part.nodes[joint].name.casefold() in names for joint in part.joints)

    def add_props(self) -> None:
        """They come after all skins, since a hat sits on the hair and a pack on the armour."""
        dressed = self.assembler.rig(self.definition).model
        props = Props(dressed)
        # A shield needs the left arm more than a second weapon does, and a pack lies under a quiver.
        for name, path, prop in sorted(
            self._props, key=lambda each: named_kind(each[0], each[2]) not in ("shield", "pack")
        ):
            placed = props.place(name, path, prop)
            self._add(placed.attachment, placed.note)
            self.found += filter(None, [placed.found])
            self.missing += filter(None, [placed.missing])
        if spares := [mesh_reference(dressed.nodes, node) for node in props.spares()]:
            self.definition = dataclasses.replace(self.definition, hide=tuple(spares))
            self.notes["hide"] = "Spare things: a hand holds one, and the head has one hat."
            self.found.append(f"spare things, which are hidden: {listing(spares)}")

    def _add_solver(self, rig: Rig) -> None:
        self.definition = dataclasses.replace(self.definition, solver="mesh", joins=True, ground=floor_of(rig.model))
        self.notes["solver"] = "A bake simulates real cloth, which collides with the drawn body."
        self.notes["joins"] = "Where a clip ends on the pose that another starts on, the loose parts agree there too."
        self.notes["ground"] = "The height of the floor."

    def _loose(self, rig: Rig) -> list[Loose]:
        """In a file that was baked before, what has its keys already is simulated only in clips that have none."""
        joints, done = baked_joints(rig.model), baked_clips(rig.model)
        if not done:
            return detect_loose(rig)
        self.found.append(f"a file that Regalia has baked, whose keys in {counted(len(done), 'clip')} are kept")
        if len(done) == len(rig.model.clips):
            return detect_loose(rig, joints)
        weight = dict.fromkeys(map(glob.escape, done), 0.0)
        return [
            each._replace(attachment=dataclasses.replace(each.attachment, weight=weight))
            if isinstance(each.attachment, ChainAttachment | RowAttachment)
            else each
            for each in detect_loose(rig)
        ]

    def add_motion(self) -> None:
        rig: Rig = self.assembler.rig(self.definition, quietly=False)
        loose = self._loose(rig)
        for number, (attachment, kind, reason) in enumerate(loose):
            self._add(attachment, f"{kind.capitalize()}: {reason}." + ("" if number else f"\n{_ADVICE}"))
            self.found.append(f"{kind}: {reason}")
        self.missing.append(
            f"anything {'else ' * bool(loose or rig.setup.drivers)}that hangs. For what was missed, add a `chain` on "
            "its joints, or a `cloth` whose `select` leaves the body out"
        )
        if not rig.model.clips:
            self.missing.append("any clip. Add some with `clips`")
        if loose or any(driver.fabric for driver in rig.setup.drivers):
            self._add_solver(rig)
        if not loose:
            return
        self.definition = with_travel(self.assembler, self.definition)
        self.notes["travel"] = "These clips run in place. This is the speed that the air should see, from their feet."
        before = {each.name for each in self.definition.attachments}
        self.definition, problems = with_lozenges(self.assembler, self.definition)
        if fitted := [
            each for each in self.definition.attachments if each.name not in before and each.TYPE == "lozenge"
        ]:
            self.notes[fitted[0].name] = "Lozenges: rounded boxes that stand for the body in live motion."
            self.found.append(
                f"{counted(len(fitted), 'lozenge')} for the body: {listing(each.name for each in fitted)}"
            )
        if projections := [
            each.name for each in self.definition.attachments if each.name not in before and each.TYPE != "lozenge"
        ]:
            self.notes[projections[0]] = (
                "Projections keep the pivots of what follows out of the lozenges, in live motion."
            )
            self.found.append(f"pivots that need keeping out of the lozenges, by {listing(projections, 4)}")
        self.missing += [f"values that mend this: {problem.rstrip('.')}" for problem in problems]
