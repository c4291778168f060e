"""Which joints a model's clips move, by an animator's keys or by an earlier bake."""

import dataclasses
import math
import re
from collections.abc import Collection

import numpy as np

from regalia.maths import transforms
from regalia.model.scene import Model

#: A joint is animated if its keys differ by this angle. Exporters also write keys that hold a joint still.
_MOTION = math.radians(3)
#: The simulation takes an animated chain no further from its keys than this fraction of the character's height.
FOLLOW_THROUGH = 0.07
#: The key under the `extras` of the asset that lists the joints and clips that a bake has simulated, and its parts.
_BAKED = "regalia_baked"


def animated_nodes(model: Model, among: Collection[int]) -> set[int]:
    """Those of some nodes that are not rotated alike in every key of every clip."""
    keys: dict[int, list[np.ndarray]] = {}
    for clip in model.clips:
        for track in clip.tracks:
            if track.path == "rotation" and track.node in among:
                keys.setdefault(track.node, []).append(track.keys)
    rotations = {node: transforms.unit(np.concatenate(own).astype(float)) for node, own in keys.items()}
    return {node for node, own in rotations.items() if transforms.rotation_angle(own, own[0]).max() > _MOTION}


def marked_as_baked(model: Model, joints: Collection[int], parts: Collection[str] = ()) -> Model:
    """The model with a note that these joints have a simulation's keys in all of its clips, and that it has `parts`."""
    note = {}
    if joints and model.clips:
        names = {model.nodes[joint].name for joint in (*joints, *baked_joints(model))}
        note = {"joints": sorted(names), "clips": [clip.name for clip in model.clips]}
    if parts:
        note["parts"] = sorted({*parts, *baked_parts(model)})
    if not note or not isinstance(model.asset_extras or {}, dict):
        return model
    earlier = {key: sorted(listed) for key in ("joints", "clips", "parts") if (listed := _noted(model, key))}
    return dataclasses.replace(model, asset_extras={**(model.asset_extras or {}), _BAKED: earlier | note})


def _noted(model: Model, key: str) -> set[str]:
    note = model.asset_extras.get(_BAKED) if isinstance(model.asset_extras, dict) else None
    names = note.get(key) if isinstance(note, dict) else None
    return {name for name in names if isinstance(name, str)} if isinstance(names, list) else set()


def baked_parts(model: Model) -> set[str]:
    """The names of the attachments whose models a bake has made a part of it."""
    return _noted(model, "parts")


def baked_joints(model: Model) -> set[int]:
    """Where another program has dropped the note, the grids of cloths are still known by how their ends are named."""
    names = _noted(model, "joints")
    tags = {end[1] for node in model.nodes if (end := re.fullmatch(r"(.*)_end00", node.name))}
    grids = [
        index
        for index, node in enumerate(model.nodes)
        if tags and (parts := re.fullmatch(r"(.*)_x\d\d_y\d\d", node.name)) and parts[1] in tags
    ]
    found = set(grids) if grids and animated_nodes(model, set(grids)) else set()
    return found | {index for index, node in enumerate(model.nodes) if node.name in names and node.name}


def baked_clips(model: Model) -> list[str]:
    """The clips that have those joints' keys."""
    joints, names = baked_joints(model), _noted(model, "clips")
    return [
        clip.name
        for clip in model.clips
        if (clip.name in names or not names) and any(track.node in joints for track in clip.tracks)
    ]
