"""Saving a definition as a CDF. Of a document that it came from, only the attributes that have changed are touched."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from regalia.definition import (
    Attachment,
    Definition,
    FaceAttachment,
    JointAttachment,
    Location,
    LozengeAttachment,
    MaterialOverride,
    Pendulum,
    Projection,
    RowAttachment,
    SkinAttachment,
    Source,
    Spring,
)
from regalia.definition.character import path_entries
from regalia.definition.kinds import along, plain
from regalia.definition.motion import SOCKET_ROD
from regalia.errors import RegaliaError, listing, shown, warn
from regalia.formats.cry import axes, markup
from regalia.formats.cry.markup import Element
from regalia.formats.cry.read_cdf import (
    FLAGS,
    LIMITS,
    MOST_LOZENGES,
    ROTATING_RESPONSES,
    TRANSLATING_RESPONSES,
    TYPES,
    definition_and_elements,
)
from regalia.formats.files import absolute, locate
from regalia.formats.import_report import ImportReport
from regalia.formats.match_tables import Origin, origins_of
from regalia.maths import transforms
from regalia.model.names import matches

_EMPTY = '<CharacterDefinition>\n <Model File=""/>\n <AttachmentList>\n </AttachmentList>\n</CharacterDefinition>\n'
#: The folders that a game's paths begin with.
_ASSET_FOLDERS = ("objects", "animations", "materials")
#: For an attribute, another that overrides it or sets its unit. When the first changes, the second is written again
#: or removed, so that a stale value cannot win.
_OVERRIDDEN_BY = {
    "SA_DiskRotX": "SA_HRotation",
    "Rotation": "RelRotation",
    "Position": "RelPosition",
    "SA_Radius": "SA_SpringType",
}


def dumps(definition: Definition, path: Path) -> str:
    """The text of a definition whose chains and patterns have been expanded. What CDF cannot say is a warning."""
    source = definition.source if definition.source and definition.source.root else None
    root = markup.parse(path, source.text if source else _EMPTY)
    before, elements = definition_and_elements(source, root, ImportReport(path)) if source else (None, [])
    if source and before == definition and source.origins in (None, _own_origins(source.text, before)):
        return source.text
    writer, earlier = _Writer(definition, None if source else path), _Writer(before or definition, None)
    try:
        _patch(root.findall("Model")[0], earlier.model() if before else {}, writer.model())
        _patch_attachments(root, elements, earlier.of_attachments() if before else [], writer, source)
    except ValueError as error:
        raise RegaliaError(f"{shown(path)}: a name or a path has a character that XML cannot hold: {error}.") from None
    if writer.unsupported:
        warn(f"{shown(path)}: left out what a CDF cannot say: {'; '.join(writer.unsupported)}.")
    text = etree.tostring(root.getroottree(), encoding="unicode") + "\n"
    return str(text.replace("\n", "\r\n") if source and "\r\n" in source.text else text)


def _patch(element: Element, before: dict[str, str], wanted: dict[str, str]) -> None:
    as_written = {str(name).lower(): str(name) for name in element.attrib}
    changed = {name: value for name, value in wanted.items() if before.get(name) != value}
    overriding = {_OVERRIDDEN_BY[name] for name in changed if name in _OVERRIDDEN_BY}
    changed |= {name: wanted[name] for name in sorted(overriding & wanted.keys())}
    if "Flags" in changed and (written := element.get(as_written.get("flags", "Flags"), "").strip()).isdecimal():
        changed["Flags"] = str(int(written) & ~sum(FLAGS.values()) | int(changed["Flags"]))
    for name in (before.keys() | overriding) - wanted.keys():
        element.attrib.pop(as_written.get(name.lower(), name), "")
    for name, value in changed.items():
        element.set(as_written.get(name.lower(), name), value)


def _own_origins(text: str, definition: Definition) -> dict[str, Origin]:
    return {each.name: (text, index) for index, each in enumerate(definition.attachments)}


def _comments_above(element: Element) -> list[Element]:
    """Those that lead up to an element with no blank line between."""
    above = itertools.takewhile(_is_attached_comment, element.itersiblings(preceding=True))
    return list(above)[::-1]


def _is_attached_comment(node: Element) -> bool:
    return isinstance(node, etree._Comment) and (node.tail or "").count("\n") < 2


def _patch_attachments(
    root: Element, elements: list[Element], before: list[dict[str, str]], writer: "_Writer", source: Source | None
) -> None:
    """Each attachment keeps its element and its comments. What Regalia does not understand stays where it is."""
    wanted = list(filter(None, writer.of_attachments()))
    origins = origins_of(source, before, wanted, "AName") if source else [None] * len(wanted)
    if source and wanted == before and origins == [(source.text, index) for index in range(len(before))]:
        return
    versions = {source.text: (elements, before)} if source else {}
    for text in {origin[0] for origin in origins if origin} - versions.keys():
        assert source is not None
        older = dataclasses.replace(source, text=text)
        read, own = definition_and_elements(older, markup.parse(source.path, text), ImportReport(source.path))
        versions[text] = own, _Writer(read, None).of_attachments()
    holder = root.find("AttachmentList")
    holder = etree.SubElement(root, "AttachmentList") if holder is None else holder
    made = []
    for new, origin in zip(wanted, origins, strict=True):
        element = versions[origin[0]][0][origin[1]] if origin else etree.Element("Attachment")
        _patch(element, versions[origin[0]][1][origin[1]] if origin else {}, new)
        made.append([*_comments_above(element), element])
    known, remaining = set(elements), iter(made)
    comments = {comment for element in elements for comment in _comments_above(element)}
    groups = [next(remaining, []) if child in known else [child] for child in holder if child not in comments]
    inner, last = (
        (holder.text if len(holder) else None) or "\n  ",
        (holder[-1].tail if len(holder) else holder.text) or "\n ",
    )
    holder[:] = list(itertools.chain(*groups, *remaining))
    holder.text = inner if len(holder) else last
    for child in holder:
        child.tail = last if child is holder[-1] else child.tail if child.tail not in (None, last) else inner


def _in_game(path: Path) -> str:
    """The end of a path, from the last asset folder in it (such as `objects`); "" if there is none."""
    starts = [number for number, part in enumerate(path.parts[:-1]) if part.lower() in _ASSET_FOLDERS]
    return "/".join(path.parts[starts[-1] :]) if starts else ""


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ",".join(f"{float(part) + 0.0:.12g}" for part in np.ravel(value))


class _Writer:
    """The attributes that stand for a definition's values. With a `target`, paths start at its asset root."""

    def __init__(self, definition: Definition, target: Path | None) -> None:
        self.definition, self._target = definition, target
        self._lozenges = [item.name for item in definition.attachments if isinstance(item, LozengeAttachment)]
        self.unsupported: dict[str, None] = {}
        if keys := plain(definition).keys() - {"base", "material", "lenient", "attachment"}:
            self.unsupported[f"the keys {listing(sorted(keys))}"] = None

    def _path(self, reference: str | Path | None) -> str | None:
        if reference is None or self._target is None:
            return reference if reference is None else str(reference)
        path = self._found(str(reference))
        return _in_game(path) or (path.relative_to(self._root) if self._root else path).as_posix()

    def _found(self, reference: str) -> Path:
        folder, written = Location(self.definition.source).folder, reference.replace("\\", "/")
        return absolute(locate(folder, written) or folder / written)

    @cached_property
    def _root(self) -> Path | None:
        """The nearest folder above the target that holds every file. A reader never takes the topmost for a root."""
        files = [self._found(holder[key]) for holder, key in path_entries(plain(self.definition))]
        above = list(absolute(self._target or Path()).parents)[:-1]
        return next((top for top in above if all(_in_game(each) or each.is_relative_to(top) for each in files)), None)

    def _material(self, name: str, material: str | Path | MaterialOverride | None) -> str | None:
        if isinstance(material, MaterialOverride):
            self.unsupported[f"the material table of {name}"] = None
            return None
        return self._path(material)

    def model(self) -> dict[str, str]:
        values = {
            "File": self._path(self.definition.base),
            "Material": self._material("the base", self.definition.material),
        }
        return {name: value for name, value in values.items() if value}

    def of_attachments(self) -> list[dict[str, str]]:
        """Empty for each that a CDF cannot hold."""
        return [self.attributes(each) or {} for each in self.definition.attachments]

    def _note_unsupported(self, item: Attachment, **lost: object) -> None:
        if keys := [key for key, is_lost in lost.items() if is_lost]:
            self.unsupported[f"{listing(keys)} of {item.name!r}"] = None

    def attributes(self, item: Attachment) -> dict[str, str] | None:
        values: dict[str, Any] = {
            "Type": next((name for name, kind in TYPES.items() if kind == item.TYPE), None),
            "AName": item.name,
        }
        if values["Type"] is None:
            self.unsupported[f"the {item.TYPE} {item.name!r}"] = None
            return None
        self._note_unsupported(
            item,
            **{key: getattr(item, key, None) is not None for key in ("solver", "fabric", "reach")},
            weight=getattr(item, "weight", 1) != 1,
            replace=getattr(item, "replace", False),
        )
        if isinstance(item, JointAttachment | FaceAttachment | LozengeAttachment):
            values |= self._transform(item)
        if isinstance(item, SkinAttachment | JointAttachment | FaceAttachment):
            self._note_unsupported(
                item,
                scale=item.scale not in (None, 1),
                joints=getattr(item, "joints", None),
                mesh=getattr(item, "mesh", None),
                covers=getattr(item, "covers", False),
                weights=getattr(item, "weights", "own") != "own",
            )
            values |= {"Binding": self._path(item.model), "Material": self._material(repr(item.name), item.material)}
            values |= {} if isinstance(item, SkinAttachment) else self._socket(item)
            values["Flags"] = sum(bit for key, bit in FLAGS.items() if getattr(item, key))
        if isinstance(item, LozengeAttachment):
            values["ProxyParams"] = (*item.size, item.radius)
        if isinstance(item, RowAttachment):
            values |= self._row(item)
        return {name: _text(value) for name, value in values.items() if value is not None}

    def _transform(self, item: JointAttachment | FaceAttachment | LozengeAttachment) -> dict[str, Any]:
        rotation, (x, y, z) = transforms.from_written(item.rotation), item.position
        if len(item.rotation) == 4 and np.allclose(item.rotation, rotation, rtol=0, atol=1e-8):
            rotation = np.array(item.rotation)
        if not isinstance(item, LozengeAttachment) and item.model:
            # A CDF has no `model_rotation`. Any but the engine's own is folded into the socket's rotation,
            # unless the socket is simulated, where that would change the motion.
            residual = transforms.multiply(transforms.from_written(item.model_rotation), axes.ROTATION)
            if abs(residual[3]) < 1 - 1e-9:
                rotation = rotation if item.simulation else transforms.multiply(rotation, residual)
                self._note_unsupported(item, model_rotation=item.simulation)
        values: dict[str, Any] = {"BoneName": getattr(item, "joint", None)}
        if getattr(item, "rotation_space", "") == "joint":
            values["RelRotation"] = np.roll(rotation, 1)
        else:
            values["Rotation"] = np.roll(transforms.multiply(transforms.conjugate(axes.ROTATION), rotation), 1).round(
                12
            )
        return values | (
            {"RelPosition": (x, y, z)} if getattr(item, "position_space", "") == "joint" else {"Position": (-x, z, y)}
        )

    def _socket(self, item: JointAttachment | FaceAttachment) -> dict[str, Any]:
        table = item.simulation
        if table is None:
            self._note_unsupported(item, pivot_offset=any(item.pivot_offset))
            return {}
        if isinstance(table, Projection):
            prefix, values = "P_", {"Projection": 5, **self._projection(item, table)}
        elif isinstance(table, Spring):
            prefix, values = "SA_", {"SpringType": 4, **self._particle(item, table, "Stiffness")}
            values |= zip(
                ("ScaleZP", "ScaleZN", "DiskRotX", "DiskRotZ"),
                (*table.range_scale, *np.mod(table.range_rotation, 360)),
                strict=True,
            )
            values |= {
                "Radius": table.range,
                "StiffnessTarget": table.target,
                "ProjectionType": TRANSLATING_RESPONSES.index(table.response),
            }
        else:
            axis = table.axis or SOCKET_ROD
            prefix, values = (
                "PA_",
                {
                    "PendulumType": LIMITS.index(table.limit) + 1,
                    **self._pendulum(item, table, "Stiffness", math.hypot(*axis)),
                },
            )
            values |= {
                "SimulationAxis": axis,
                "MaxAngle": table.angle,
                "HRotation": along(table.plane_rotation, 0) % 360,
            }
            values["StiffnessTarget"] = (*np.radians(table.target) / 2, 0)
        if not item.simulate:  # The engine keeps the values of a simulation whose type is 0.
            values[next(iter(values))] = 0
        values |= {"PivotOffset": item.pivot_offset, "Redirect": 1 if getattr(item, "redirect", False) else None}
        return {prefix + name: value for name, value in values.items()}

    def _row(self, item: RowAttachment) -> dict[str, Any]:
        if item.projection:
            values = {"ClampMode": len(LIMITS), **self._projection(item, item.projection)}
        else:
            table, (roll, y, z) = item.pendulum or Pendulum(), item.cone_rotation
            values = {"ClampMode": LIMITS.index(table.limit), **self._pendulum(item, table, "JointSpring", 0)}
            values |= {
                "ConeAngle": table.angle,
                "ConeRotation": (roll + along(table.plane_rotation, 0), y, z),
                "RodLength": table.length,
            }
            values |= {"StiffnessTarget": table.target, "Turbulence": item.turbulence, "MaxVelocity": item.max_speed}
            values |= {"Cycle": item.cycle, "Stretch": item.stretch, "RelaxLoops": item.relax}
        if not item.simulate:  # The engine ignores a row with no mode; reading it back gives cones.
            self._note_unsupported(item, **{"the kind of simulation": values.pop("ClampMode")})
        return {"rowJointName": item.joint} | {f"ROW_{name}": value for name, value in values.items()}

    def _collide(self, item: Attachment, patterns: Sequence[str]) -> dict[str, Any]:
        names = list({name: None for pattern in patterns for name in self._lozenges if matches(name, pattern)})
        self._note_unsupported(item, **{f"collisions after the first {MOST_LOZENGES}": names[MOST_LOZENGES:]})
        return {f"Proxy{number:02}": name for number, name in enumerate(names[:MOST_LOZENGES])}

    def _particle(self, item: Attachment, table: Pendulum | Spring, stiffness: str) -> dict[str, Any]:
        self._note_unsupported(item, air=table.air != 1)
        values = {
            "FPS": table.fps and min(round(along(table.fps, 0)), 255),
            "Mass": table.mass,
            "Gravity": table.gravity,
        }
        values |= {"Damping": table.damping, stiffness: table.stiffness, "CapsuleY": table.radius}
        return values | self._collide(item, table.collide)

    def _pendulum(self, item: Attachment, table: Pendulum, stiffness: str, rod: float) -> dict[str, Any]:
        self._note_unsupported(item, contact=table.contact == "tip", centre=table.centre)
        capsule = rod if table.capsule is None else along(table.capsule, 0)
        response = ROTATING_RESPONSES.index(table.response) if table.response in ROTATING_RESPONSES else 1
        return self._particle(item, table, stiffness) | {"CapsuleX": capsule / 2, "ProjectionType": response}

    def _projection(self, item: Attachment, table: Projection) -> dict[str, Any]:
        values = {
            "ProjectionType": TRANSLATING_RESPONSES.index(table.response),
            "CapsuleX": along(table.capsule, 0) / 2,
            "CapsuleY": table.radius,
        }
        return (
            values
            | {"TranslationAxis": table.axis, "DirTransJointName": table.toward}
            | self._collide(item, table.collide)
        )
