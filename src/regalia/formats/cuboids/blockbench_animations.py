"""The animations of a `.bbmodel`, and the placeholders that stand in for the game's state."""

import contextlib
import graphlib
import re
from collections.abc import Mapping

import numpy as np

from regalia.formats.cuboids.animator import Animator
from regalia.formats.cuboids.bones import Bone, Bones, vector
from regalia.formats.cuboids.channels import CHANNELS, INTERPOLATIONS, Channel, Key
from regalia.formats.cuboids.easings import read_easing
from regalia.formats.cuboids.faults import dispensable
from regalia.formats.cuboids.motion import Animation
from regalia.formats.cuboids.terms import read_terms, read_timeline
from regalia.formats.cuboids.variables import Script
from regalia.formats.json_text import Entry, JsonFile
from regalia.model import Clip
from regalia.model.molang import Expression

_BUTTON = re.compile(r"""(slider|toggle|impulse)\(\s*['"]?([^'",)]*)""")
#: The offsets in time of a key's left and right handle, where it gives none.
_HANDLE_TIMES = {"left": (-0.1,) * 3, "right": (0.1,) * 3}


def read_placeholders(file: JsonFile) -> list[Script]:
    """Lines of `name = value`. They may use each other in any order, so each is put after those that it reads."""
    defined: dict[str, Expression] = {}
    for key in ("variable_placeholders", "animation_variable_placeholders"):
        for line in str(file.values.get(key) or "").splitlines():
            with dispensable(file, "a placeholder"):
                if placeholder := _placeholder(file, line):
                    defined.setdefault(min(placeholder.assigns), placeholder)
    order = list(defined)
    with contextlib.suppress(graphlib.CycleError):  # The animator warns of a name that is read too early.
        reads = {name: sorted(each.reads & defined.keys()) for name, each in defined.items()}
        order = list(graphlib.TopologicalSorter(reads).static_order())
    return [Script(defined[name]) for name in order]


def _placeholder(file: JsonFile, line: str) -> Expression | None:
    name, _, value = (part.strip() for part in line.partition("="))
    if not value or name.startswith("//"):
        return None
    if match := _BUTTON.match(value):
        buttons = file.children("variable_placeholder_buttons")
        saved = next((each.values.get("value") for each in buttons if each.values.get("id") == match[2]), 0)
        if not saved or saved == "0":  # Nobody has chosen a value, so the name is still unknown.
            return None
        value = str(saved)
    # A query with operands has a longer name than the bare one, and only the parser knows how that is spelt.
    target = max(sorted(Expression.of(name).reads), key=len, default="")
    return Expression.of(value).assigned_to(target) if target else None


def read_clips(
    file: JsonFile, animator: Animator, bones: Bones, by_uuid: Mapping[str, Bone], has_old_signs: bool
) -> list[Clip]:
    """`by_uuid` has the groups and the bones of armatures."""
    clips = []
    for entry in _objects(file, "animations", "an animation"):
        with dispensable(file, "an animation"):
            channels, timeline = dict[tuple[Bone, str], Channel](), list[Script]()
            for uuid in (animators := entry.child("animators")).values:
                with dispensable(file, "the keys of a bone"):
                    own = animators.child(uuid)
                    is_bone = uuid != "effects" and own.values.get("type") not in ("effect", "null_object")
                    bone = (by_uuid.get(uuid) or bones.by_name.get(own.name.lower())) if is_bone else None
                    found = _channels(own, bone, timeline, has_old_signs)
                    channels |= {(each.bone, each.name): each for each in found}
            name, loops = entry.name or "animation", entry.values.get("loop") in ("loop", True)
            # To Blockbench a setting of 0 is one that was never made, and no clock or weight that stays at 0.
            made = Entry(file, {key: value for key, value in entry.values.items() if value}, entry.location)
            animation = Animation(made, name, entry.number("length", 0), loops, list(channels.values()), timeline)
            clips.append(animator.clip(animation))
    return list(filter(None, clips))


def _objects(owner: Entry, key: str, what: str) -> list[Entry]:
    """The objects of a list. Anything else in it is left out."""
    entries = []
    with dispensable(owner.document, f"`{key}`"):
        for index, item in enumerate(owner.get(key, list, [])):
            entry = Entry(owner.document, item, f"{owner.location}.{key}[{index}]".lstrip("."))
            with dispensable(owner.document, what):
                if not isinstance(item, dict):
                    raise entry.error(f"{item!r:.40} is not an object.")
                entries.append(entry)
    return entries


def _channels(animator: Entry, bone: Bone | None, timeline: list[Script], has_old_signs: bool) -> list[Channel]:
    """Those of one animator. Its scripts are added to the timeline."""
    file, keys = animator.document, dict[str, list[Key]]()
    for keyframe in _objects(animator, "keyframes", "a key"):
        with dispensable(file, "a key"):
            channel, time = keyframe.get("channel", str, ""), keyframe.number("time", 0)
            if not abs(time) < 1e9:
                raise keyframe.invalid("time", "within a billion")
            if channel == "timeline":
                for point in keyframe.children("data_points"):
                    timeline += read_timeline(file, time, point.get("script", str, "").splitlines())
            elif channel not in CHANNELS:
                file.left_out[f"keys of the channel {channel!r:.40}"] += 1
            elif bone is None:
                file.left_out["keys of null objects, and of bones that the model lacks"] += 1
            else:
                key = _key(keyframe, channel, time)
                keys.setdefault(channel, []).append(key)
    if bone is None:
        return []
    is_global, is_spherical = (bool(animator.values.get(k)) for k in ("rotation_global", "quaternion_interpolation"))
    if is_global:  # That holds the bone level even if it has no keys.
        zeros = [Expression.of(0)] * 3
        keys.setdefault("rotation", [Key(0, zeros, zeros)])
    return [
        Channel(
            bone,
            name,
            sorted(own, key=lambda key: key.time),
            has_old_signs,
            is_spherical=is_spherical and name == "rotation",
            is_global=is_global and name == "rotation",
        )
        for name, own in keys.items()
    ]


def _key(keyframe: Entry, channel: str, time: float) -> Key:
    points = [
        read_terms(keyframe, channel, [point.values[axis] if axis in point else channel == "scale" for axis in "xyz"])
        for point in keyframe.children("data_points") or [keyframe]
    ]
    handles = [
        [vector(keyframe, f"bezier_{side}_time", times), vector(keyframe, f"bezier_{side}_value")]
        for side, times in _HANDLE_TIMES.items()
    ]
    mode = keyframe.choice("interpolation", INTERPOLATIONS, "linear")
    return Key(time, points[0], points[-1], mode, np.array(handles), read_easing(keyframe))
