"""How the drawn surface fares in a clip: what passes through what, in which frame, and how far it stretches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regalia.checking.probes import Depths, Probes
from regalia.maths.arrays import Array, Bools, Floats, Ints
from regalia.offline.cancelling import in_runs
from regalia.offline.recording import Recording

#: Frames are measured in runs of about this many vertices, so that memory does not grow with a clip's length.
_RUN = 1_000_000
#: Stretch is that of the edge that this fraction of the area stays under, so that a few slivers do not decide it.
STRETCH_QUANTILE = 0.95
#: Layers that cross by less than this fraction of the allowed depth only touch, as where two are sewn together.
_TOUCH = 0.01


@dataclass(frozen=True)
class Intrusion:
    """How much of an attachment is inside something, in the frame in which that is most."""

    #: A fraction of the loose area of the whole character.
    area: float = 0.0
    #: The deepest point in that frame.
    depth_mm: float = 0.0
    time: float | None = None
    #: The joint of the body, the mesh of the prop or the other attachment. The floor has none.
    part: str | None = None


@dataclass(frozen=True)
class Piercing:
    """How often the bones of some limbs pass through an attachment."""

    #: The fraction of the clip's frames.
    frames: float = 0.0
    #: When one first does, and its joint.
    time: float | None = None
    part: str | None = None


class Inside(NamedTuple):
    """(frames, attachments): the fraction of the loose area in something, the greatest depth, and its node or -1."""

    area: Floats
    metres: Floats
    part: Ints


@dataclass(frozen=True)
class Clipping:
    """The measures of every frame of a clip. Attachments are numbered as in `Surface.attachments`."""

    times: Floats
    attachments: list[str]
    #: Those of the nodes.
    names: list[str]
    #: By "body", "floor", "props" and "layers". The part of a layer is an attachment.
    inside: dict[str, Inside]
    #: By "legs" and "arms", (frames, attachments): the joint of a bone that passes through, or -1.
    through: dict[str, Ints]
    stretch: Floats

    def intrusion(self, kind: str, attachment: int, frame: int | None = None) -> Intrusion:
        """In one frame, or else in the worst."""
        area, metres, part = (values[:, attachment] for values in self.inside[kind])
        frame = int(area.argmax()) if frame is None else frame
        if not area[frame]:
            return Intrusion()
        name = None if part[frame] < 0 else (self.attachments if kind == "layers" else self.names)[part[frame]]
        return Intrusion(float(area[frame]), 1000 * float(metres[frame]), float(self.times[frame]), name)

    def piercing(self, kind: str, attachment: int) -> Piercing:
        joints = self.through[kind][:, attachment]
        if not len(frames := np.flatnonzero(joints >= 0)):
            return Piercing()
        return Piercing(len(frames) / len(joints), float(self.times[frames[0]]), self.names[joints[frames[0]]])


def is_deep(kind: str, depths: Depths, shallow: float) -> Bools:
    """Which probes count. A crossing of two layers has no inside, so it counts at any depth but a touch."""
    return depths.metres > (_TOUCH * shallow if kind == "layers" else shallow)


def measure_clipping(probes: Probes, recording: Recording, depth: float) -> Clipping:
    """`depth` is the fraction of the character's height within which being inside something does not count."""
    surface, count = probes.surface, len(recording.times)
    step = max(_RUN // (len(surface.rest) + 8 * len(probes.triangles)), 1)
    runs = [_measure(probes, recording, run, depth) for run in in_runs(count, step)]
    inside, through, stretch = zip(*runs, strict=True)
    return Clipping(
        recording.times,
        surface.attachments,
        [node.name for node in recording.prototype.model.nodes],
        {kind: Inside(*map(np.concatenate, zip(*(run[kind] for run in inside), strict=True))) for kind in inside[0]},
        {kind: np.concatenate([run[kind] for run in through]) for kind in through[0]},
        np.concatenate(stretch),
    )


def _measure(
    probes: Probes, recording: Recording, frames: slice, depth: float
) -> tuple[dict[str, Inside], dict[str, Ints], Floats]:
    surface = probes.surface
    positions = surface.positions(recording, frames)
    shape, rows = (len(positions), len(surface.attachments)), np.arange(len(positions))
    members = {int(owner): np.flatnonzero(probes.owner == owner) for owner in np.unique(probes.owner)}
    inside = {}
    for kind, depths in probes.depths(positions).items():
        found = inside[kind] = Inside(np.zeros(shape), np.zeros(shape), np.full(shape, -1))
        counts = is_deep(kind, depths, depth * surface.height)
        for owner, own in members.items() if counts.any() else ():
            deepest = own[depths.metres[:, own].argmax(1)]
            part = depths.part[rows, deepest]
            found.area[:, owner] = counts[:, own].sum(1) * probes.weights[own[0]]
            found.metres[:, owner] = depths.metres[rows, deepest]
            found.part[:, owner] = surface.owner[part] if kind == "layers" else part
    through = {}
    for kind, bones in (("legs", surface.legs), ("arms", surface.arms)):
        hits = surface.pierced(positions, surface.bones(recording, frames, bones))
        when, which = np.nonzero(hits >= 0)
        through[kind] = np.full(shape, -1)
        through[kind][when, surface.owner[hits[when, which]]] = bones[which, 0]
    growth, stretch = probes.growth(positions, _scales(recording, frames)), np.zeros(shape)
    for owner, own in members.items():
        edges = growth[:, own].reshape(len(positions), -1)
        rank = int(STRETCH_QUANTILE * edges.shape[1])
        stretch[:, owner] = np.partition(edges, rank, 1)[:, rank].clip(0)
    return inside, through, stretch


def _scales(recording: Recording, frames: slice) -> Floats:
    """(frames, nodes + 1): each node's longest axis, over that in the bind pose."""

    def longest(matrices: Array) -> Floats:
        return np.asarray(np.sqrt(np.square(matrices[..., :3, :3], dtype=float).sum(-2).max(-1)))

    matrices = recording.matrices[frames]
    rest = np.append(longest(recording.prototype.model.rest_world), 1)
    return np.asarray(longest(matrices.reshape(*matrices.shape[:2], 4, 4)) / np.maximum(rest, 1e-30))
