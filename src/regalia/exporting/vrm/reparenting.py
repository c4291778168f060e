"""Hanging a node from another parent."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from regalia.maths import transforms
from regalia.model import Clip, Model, Track, edit

#: The node is keyed this many times a second, besides whenever what carried it or now carries it is.
_FPS = 60


def reparented(model: Model, parents: Mapping[int, int]) -> Model:
    """The model with some nodes under other parents, where they rest and move as before. Nodes are renumbered."""
    pending = list(parents.items())
    while pending:
        model = _adopted(model, *pending.pop())
        numbers = {old: new for new, old in enumerate(model.subtree(-1))}
        model, pending = edit.keeping(model, list(numbers)), [(numbers[a], numbers[b]) for a, b in pending]
    return model


def _adopted(model: Model, node: int, parent: int) -> Model:
    """Its parent may then come after it."""
    own = model.nodes[node].placed(np.linalg.pinv(model.rest_world[parent]) @ model.rest_world[node])
    nodes = (*model.nodes[:node], dataclasses.replace(own, parent=parent), *model.nodes[node + 1 :])
    clips = tuple(_rekeyed(model, clip, node, parent) for clip in model.clips)
    return dataclasses.replace(model, nodes=nodes, clips=clips)


def _rekeyed(model: Model, clip: Clip, node: int, parent: int) -> Clip:
    from regalia.kernels.clips import pack_clips  # Only this needs compiled code.
    from regalia.kernels.sampling import sample_poses

    lines = [[each, *model.ancestors(each)] for each in (node, parent)]
    between = set(lines[0]) ^ set(lines[1])
    if not (keyed := [track.times for track in clip.tracks if track.node in between]):
        return clip
    times = np.unique(np.concatenate([*keyed, np.arange(clip.start, clip.end, 1 / _FPS)]).astype(np.float32))
    times = times[np.append(True, np.diff(times) > 1e-4)]
    poses = sample_poses(pack_clips(model, [clip]), 0, times)
    own, above = np.eye(4), np.eye(4)
    for each in sorted(between):
        local = transforms.compose(*np.split(poses[:, each, :10], [3, 7], axis=1))
        own, above = (own @ local, above) if each in lines[0] else (own, above @ local)
    translations, rotations, scales = transforms.decompose(np.linalg.pinv(above) @ own)
    values = {"translation": translations, "rotation": transforms.continuous(rotations), "scale": scales}
    kept = [track for track in clip.tracks if track.node != node or track.path == "weights"]
    added = [Track(node, path, times, keys.astype(np.float32)) for path, keys in values.items()]
    return dataclasses.replace(clip, tracks=(*kept, *added))
