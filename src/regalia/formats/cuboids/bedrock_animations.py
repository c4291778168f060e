"""Bedrock's `.animation.json`, with what GeckoLib adds to it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from regalia.formats.cuboids.animator import Animator
from regalia.formats.cuboids.bones import Bone, Bones
from regalia.formats.cuboids.channels import CHANNELS, INTERPOLATIONS, Channel, Key
from regalia.formats.cuboids.easings import read_easing
from regalia.formats.cuboids.faults import dispensable
from regalia.formats.cuboids.motion import Animation
from regalia.formats.cuboids.terms import read_terms, read_timeline
from regalia.formats.cuboids.variables import Script
from regalia.formats.json_text import Entry, JsonFile
from regalia.model import Clip
from regalia.model.molang import Expression

#: An object with one of these is one key. Any other holds keys by their times.
_VALUE_KEYS = frozenset({"pre", "post", "vector"})


def read_clips(file: JsonFile, names: Iterable[str], bones: Bones, animator: Animator) -> list[Clip]:
    """Some of a file's animations."""
    clips = []
    for name in names:
        with dispensable(file, "an animation"):
            clips.append(animator.clip(_animation(file.child("animations").child(name), name, bones)))
    return list(filter(None, clips))


def _animation(entry: Entry, name: str, bones: Bones) -> Animation:
    file, channels, timeline = entry.document, dict[tuple[Bone, str], Channel](), list[Script]()
    for bone_name in (moved := entry.child("bones")).values:
        if (bone := bones.by_name.get(bone_name.lower())) is None:
            file.left_out["the motion of bones that the model lacks"] += 1
            continue
        if isinstance(written := moved.values[bone_name], dict):
            file.left_out.update(f"the channel {k!r:.40}" for k in written if k not in (*CHANNELS, "relative_to"))
        for kind in CHANNELS:
            with dispensable(file, f"the {kind} of a bone"):
                if kind in (own := moved.child(bone_name)) and (channel := _channel(own, bone, kind)):
                    channels[bone, kind] = channel
    with dispensable(file, "a timeline"):
        for time, lines in entry.child("timeline").values.items():
            with dispensable(file, "a key"):
                timeline += read_timeline(file, _time(entry, time), lines if isinstance(lines, list) else [lines])
    for key in ("sound_effects", "particle_effects"):
        effects = entry.values.get(key)
        file.left_out["keys of sounds and particles"] += len(effects) if isinstance(effects, dict) else 0
    loops = entry.values.get("loop") in (True, "true", "loop")  # The two words are GeckoLib's.
    name = name.encode(errors="replace").decode()
    return Animation(entry, name, entry.number("animation_length", 0), loops, list(channels.values()), timeline)


def _time(owner: Entry, written: str) -> float:
    try:
        time = float(written)
    except ValueError:
        time = np.nan
    if not abs(time) < 1e9:
        raise owner.error(f"the time {written[:40]!r} of a key is not a number.")
    return time


def _channel(entry: Entry, bone: Bone, kind: str) -> Channel | None:
    written, file = entry.values[kind], entry.document
    is_global = kind == "rotation" and str(entry.child("relative_to").values.get("rotation")).lower() == "entity"
    if kind == "rotation" and isinstance(written, list) and any(isinstance(part, dict) for part in written):
        return _turns(entry, bone, is_global)
    is_timeline, keys = isinstance(written, dict) and not written.keys() & _VALUE_KEYS, []
    for time, value in (written if is_timeline else {"0": written}).items():
        with dispensable(file, "a key"):
            key = Entry(file, value if isinstance(value, dict) else {"post": value}, f"{entry.location}.{kind}")
            keys.append(_key(key, _time(key, time), kind))
    return Channel(bone, kind, sorted(keys, key=lambda key: key.time), is_global=is_global) if keys else None


def _turns(entry: Entry, bone: Bone, is_global: bool) -> Channel | None:
    """A rotation as a list of turns, such as `[{"y": 45}, {"x": 10}]`."""
    axes, parts = [], []
    for index, turn in enumerate(entry.values["rotation"]):
        for axis, part in (turn if isinstance(turn, dict) else {"xyz"[index : index + 1]: turn}).items():
            with dispensable(entry.document, "a term"):
                if axis.lower() not in ("x", "y", "z"):
                    raise entry.error(f"the turn {turn!r:.40} is not about x, y or z.")
                axes.append("xyz".index(axis.lower()))
                parts.append(part)
    terms = read_terms(entry, "rotation", parts)
    return Channel(bone, "rotation", [Key(0, terms, terms)], is_global=is_global, turns=tuple(axes)) if axes else None


def _key(key: Entry, time: float, kind: str) -> Key:
    written = [key.values[name] for name in ("pre", "vector", "post") if name in key]
    if not written:
        raise key.error(f"the key at {time:g} has no `pre`, `post` or `vector`.")
    before = _terms(key, written[0], kind)
    after = _terms(key, written[-1], kind) if written[1:] else before
    # GeckoLib puts an easing beside the vector, which may itself be under `pre` or `post`.
    inner = [Entry(key.document, each, key.location) for each in written if isinstance(each, dict)]
    eased = next((each for each in (key, *inner) if "easing" in each), key)
    usual = "catmullrom" if eased.values.get("easing") == "catmullrom" else "linear"
    return Key(time, before, after, key.choice("lerp_mode", INTERPOLATIONS, usual), easing=read_easing(eased))


def _terms(key: Entry, written: Any, kind: str) -> list[Expression]:
    """Three expressions, from a list of three or from one for all."""
    written = written.get("vector", written) if isinstance(written, dict) else written
    parts = written if isinstance(written, list) else [written]
    if len(parts) not in (1, 3) or isinstance(written, dict):
        raise key.error(f"{written!r:.60} is not a value for X, Y and Z.")
    return read_terms(key, kind, parts) * (3 // len(parts))
