"""Where clips meet: the poses on which some end and others start."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regalia.errors import warn
from regalia.geometry.rest_surface import RestSurface
from regalia.geometry.topology import components
from regalia.kernels.sampling import sample_poses
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model.keyed import animated_nodes
from regalia.model.names import look_up, matches
from regalia.runtime.prototype import Prototype

#: Two poses are the same if no point of the body is further apart along an axis than this fraction of its height. An
#: engine's crossfade hides that much.
SAME_POSE = 0.03
#: Poses are compared at about so many vertices of the body, and each clip is sampled at so many times.
_POINTS, _TIMES = 400, 7
#: A loop stands still if no point of the body goes further from where it starts than this fraction of the height.
_CALM = 0.1


class Junction(NamedTuple):
    """The clips that have an end at one pose."""

    starting: list[int]
    ending: list[int]


class Junctions:
    """`loop` is as for `Loops.period`. Where a character is, and which way it faces, are no part of a pose."""

    def __init__(self, prototype: Prototype, loop: bool | None) -> None:
        self._prototype, self._model, self._loop = prototype, prototype.model, loop
        definition = prototype.rig.definition
        #: Whether the definition asks for any clips to be joined.
        self.are_wanted = bool((definition.joins or definition.follows) and prototype.setup.drivers)

    def period(self, clip: int) -> float:
        return self._prototype.loops.period(clip, self._loop)

    def is_pose(self, clip: int) -> bool:
        return self._model.clips[clip].start == self._model.clips[clip].end

    @cached_property
    def _body(self) -> tuple[Floats, Ints, Floats]:
        """Points (n, 3) of the bind pose that only the clips move, or that they key, with their nodes and weights."""
        model = self._model
        moved = {below for driver in self._prototype.setup.drivers for below in model.subtree(driver.node)}
        moved -= {below for node in animated_nodes(model, moved) for below in model.subtree(node)}
        meshes = [mesh for mesh in self._prototype.meshes.nodes if model.nodes[mesh].skin]
        for surface in (RestSurface(model, meshes), RestSurface(model, self._prototype.meshes.nodes)):
            nodes, weights = surface.influences
            if len(still := np.flatnonzero(~(np.isin(nodes, list(moved)) & (weights > 0)).any(1))):
                still = still[:: len(still) // _POINTS + 1]
                return surface.positions[still], nodes[still], weights[still]
        still = np.setdiff1d(np.arange(len(model.nodes)), list(moved))
        return model.rest_world[still, :3, 3], still[:, None].repeat(4, 1), np.tile([1.0, 0, 0, 0], (len(still), 1))

    @cached_property
    def height(self) -> float:
        """That of the body. One that lies flat has a quarter of its length instead."""
        spans = np.ptp(self._body[0], axis=0) if len(self._body[0]) else np.ones(3)
        return max(float(spans[1]), float(spans.max()) / 4, 1e-6)

    @cached_property
    def _poses(self) -> Floats:
        """(clips, _TIMES, n, 3): the body's points from each clip's start to its end, about their vertical axis."""
        model, (points, nodes, weights) = self._model, self._body
        count, inverse_rest = len(model.nodes), np.linalg.pinv(model.rest_world)
        local_points = transforms.transform_points(inverse_rest[nodes], points[:, None])
        parents = np.where(model.parents < 0, -1, model.parents + count * np.arange(_TIMES)[:, None]).ravel()
        poses = np.zeros((len(model.clips), _TIMES, len(points), 3))
        for number, clip in enumerate(model.clips):
            own = sample_poses(self._prototype.compiled, number, np.linspace(clip.start, clip.end, _TIMES))
            local = transforms.compose(*np.split(own[:, :count, :10].reshape(-1, 10).astype(float), [3, 7], axis=1))
            worlds = transforms.accumulate(parents, local).reshape(_TIMES, count, 4, 4)
            poses[number] = (transforms.transform_points(worlds[:, nodes], local_points) * weights[..., None]).sum(2)
        return _centred(np.nan_to_num(poses))

    @cached_property
    def gaps(self) -> Floats:
        """(clips, clips): how far the body jumps from the end of one into the start of another, in its heights."""
        starts, ends = self._poses[:, 0], self._poses[:, -1]
        gaps = [np.minimum(_gaps(end, starts), _gaps(turned_onto(end, starts)[0], starts)) for end in ends]
        return np.asarray(np.reshape(gaps, (len(ends), len(starts))) / self.height)

    @cached_property
    def declared(self) -> tuple[Bools, Bools]:
        """From `follows`: whether each clip (clips,) has an entry, and which (clips, clips) lead into which."""
        names, table = [clip.name for clip in self._model.clips], self._prototype.rig.definition.follows
        entries = [look_up(table, name) for name in names]
        leads = [[any(matches(before, each) for each in entry or ()) for entry in entries] for before in names]
        return np.array([entry is not None for entry in entries], bool), np.reshape(leads, self.gaps.shape) > 0

    def leads_into(self, *, by_pose: bool) -> Bools:
        """(clips, clips): whether one is played before another. The definition's word comes before the poses'."""
        has_entry, leads = self.declared
        return np.asarray(np.where(has_entry, leads, by_pose & (self.gaps < SAME_POSE)))

    @cached_property
    def _numbers(self) -> Ints:
        """(2, clips): a number for the junction at each clip's start, and at its end."""
        count = len(self._model.clips)
        leads = self.leads_into(by_pose=self._prototype.rig.definition.joins)
        np.fill_diagonal(leads, [bool(self.period(clip)) or self.is_pose(clip) for clip in range(count)])
        self._warn_of_guessed_loops()
        before, after = np.nonzero(leads)
        return components(2 * count, count + before, after).reshape(2, count)

    def _warn_of_guessed_loops(self) -> None:
        """A loop ends as it starts. So an attack that follows a run, and passes for a loop, would end as a run does."""
        for clip in np.flatnonzero((self.declared[1] & (self.gaps >= SAME_POSE)).any(0)).tolist():
            name = self._model.clips[clip].name
            if self.period(clip) and self._loop is None and look_up(self._prototype.rig.definition.loop, name) is None:
                warn(
                    f"{name!r} is taken for a loop, so it ends with the loose parts as the clips that it follows leave "
                    "them. Say in `loop` whether it is one."
                )

    def at(self, clip: int, end: int) -> int | None:
        """The junction at a clip's start, for 0, or at its end, for 1; None if no other clip is there."""
        if not self.are_wanted or clip < 0:
            return None
        number = int(self._numbers[end, clip])
        return number if (self._numbers == number).any(0).sum() > 1 else None

    def members(self, junction: int) -> Junction:
        return Junction(*(np.flatnonzero(numbers == junction).tolist() for numbers in self._numbers))

    def unrest(self, clip: int) -> float:
        """How far a clip takes the body from its first pose, and through the air in a second, in heights."""
        excursion = transforms.length(self._poses[clip] - self._poses[clip, 0]).max(initial=0)
        return float(excursion + self.speed(clip)) / self.height

    def speed(self, clip: int) -> float:
        """In m/s: how fast a loop travels, or is taken to."""
        loop = self._prototype.loops.of(clip)
        own = transforms.length(loop.translation) / loop.period if self.period(clip) else 0.0
        return float(own + transforms.length(np.array(self._prototype.travel(clip), float)))

    def is_calm(self, clip: int) -> bool:
        return self.unrest(clip) < _CALM

    @cached_property
    def _from_bind_pose(self) -> Floats:
        """(2, clips): how far each start and end is from the bind pose."""
        ends = self._poses[:, [0, -1]].swapaxes(0, 1)
        rest = turned_onto(_centred(self._body[0]), ends.reshape(-1, *ends.shape[2:]))[0].reshape(ends.shape)
        return np.asarray(transforms.length(ends - rest).sum(2))

    def arrival(self, junction: int, among: Collection[int]) -> int | None:
        """Of some clips, the one that starts nearest to the bind pose, if that is nearer than the junction is.

        So following arrivals backward always ends, and a character lies down before it lies.
        """

        def distance(number: int) -> float:
            return float(self._from_bind_pose[self._numbers == number].min())

        best = min(among, key=lambda clip: distance(self._numbers[0, clip]), default=None)
        return best if best is not None and distance(self._numbers[0, best]) < distance(junction) else None


def _centred(points: Floats) -> Floats:
    return np.asarray(points - points.sum(-2, keepdims=True) / max(points.shape[-2], 1) * [1, 0, 1])


def _gaps(points: Floats, others: Floats) -> Floats:
    return np.asarray(np.abs(points - others).max((-1, -2), initial=0))


def turned_onto(points: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Points (n, 3) turned about Y to fit each set of targets (sets, n, 3); and each turn as a quaternion."""
    sines = targets[..., 0] @ points[:, 2] - targets[..., 2] @ points[:, 0]
    angles = np.arctan2(sines, targets[..., 0] @ points[:, 0] + targets[..., 2] @ points[:, 2])
    turns = transforms.about([0, 1, 0], np.degrees(angles))
    return points @ transforms.to_matrix(turns).swapaxes(1, 2), turns
