"""Living copies of a character."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from regalia.errors import MAX_PLACED, RegaliaError, suggest
from regalia.kernels.state import CURRENT, LAYERS, MAIN, PREVIOUS
from regalia.maths.arrays import ROTATION, SCALE, TRANSLATION, WIDTH, Array, Floats, Ints
from regalia.model import Model
from regalia.runtime import arguments, steering
from regalia.runtime.arguments import Which
from regalia.runtime.attached import AttachedModel, AttachedModels, PosedMesh
from regalia.runtime.crowd import Crowd, Snapshot
from regalia.runtime.playback import Clips, Mask
from regalia.runtime.prototype import Assembled, Prototype, prototype_of

if TYPE_CHECKING:
    from regalia.runtime.queries import Contacts, Overlaps, Target


@dataclass(frozen=True, eq=False)
class State:
    """A moment of an instance, from `Instance.save`. It can be pickled, for the same release of Regalia to restore."""

    _fingerprint: str = field(repr=False)
    _crowd: Snapshot = field(repr=False)
    _attached: dict[str, tuple[Prototype, frozenset[str], Snapshot] | None] = field(repr=False)
    _hidden: frozenset[str] = field(repr=False)
    _controls: dict[str, Floats] = field(repr=False)


class Instance:
    """One copy of a character, or a crowd of them: the clips that play, the pose, and the simulation.

    Made by `Character.spawn`. In a crowd every result has a leading axis, and so may every numeric argument.
    `which` limits a method to some instances, and takes whatever indexes an array.
    """

    def __init__(self, character: Assembled | Prototype, count: int | None, threads: int | None) -> None:
        self._prototype = character if isinstance(character, Prototype) else prototype_of(character)
        self._names, self._is_crowd = self._prototype.names, count is not None
        self._count = 1 if count is None else arguments.whole("the count", count, 1, MAX_PLACED)
        self._threads = None if threads is None else arguments.whole("threads", threads, 1, 1024)
        self._crowd = Crowd(self._prototype, self._count, self._threads)
        self._playback, self._states, self._attached = (
            self._crowd.playback,
            self._crowd.states,
            AttachedModels(self._crowd),
        )
        self._targets: dict[str, Target] = {}
        self._controls: dict[str, Floats] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Instance, (self._prototype, self._count if self._is_crowd else None, self._threads), self.save()

    def __setstate__(self, state: State) -> None:
        self.restore(state)

    # Time and clips.

    @property
    def time(self) -> Any:
        """The time in the clip, in seconds, counting on through loops."""
        return self._result(self._playback.times())

    @property
    def speed(self) -> Any:
        """How fast the clip plays. It can be set at any moment; the simulation keeps to real time."""
        return self._snapshot(self._states.clips["speed"][:, MAIN])

    @speed.setter
    def speed(self, speed: ArrayLike) -> None:
        self._playback.set_speed(speed)

    def play(
        self,
        clip: Clips,
        *,
        fade: ArrayLike = 0.0,
        speed: ArrayLike = 1.0,
        loop: bool | None = None,
        time: ArrayLike = 0.0,
        settle: float | None = None,
        which: Which = None,
    ) -> None:
        """Change to a clip, or to the bind pose for None: at once, or by a cross-fade of `fade` seconds.

        `loop` overrides the definition and the guess. `time` is where in the clip to start, in seconds.

        The first clip starts with its loose parts at rest, as the bake of a clip that plays once does. The bake of a
        loop starts in full swing, which this comes to over its first cycles. After that the simulation carries on
        across a change. `settle` starts it afresh instead, and gives it at most that many seconds to come to rest.
        Three fades can overlap; a fourth ends the oldest.
        """
        self._playback.play(chosen := self._chosen(which), clip, loop, time, speed, fade, settle)
        self._crowd.changed(chosen, may_start=True)

    def layer(
        self,
        clip: Clips,
        *,
        mask: Mask = None,
        weight: ArrayLike = 1.0,
        fade: ArrayLike = 0.0,
        speed: ArrayLike = 1.0,
        loop: bool | None = None,
        time: ArrayLike = 0.0,
        number: int = 0,
        which: Which = None,
    ) -> None:
        """Play a clip over the main one, in layer `number` from 0 to 7; None stops that layer.

        It changes what it has tracks for, within `mask`: joints, each with all below it, as names or patterns
        or as a table of those to weights. Naming the clip that is playing changes only its weight and mask.
        Another clip takes its place at once, so a cross-fade between two needs two layers.
        """
        slot = MAIN + 1 + arguments.whole("a layer's number", number, 0, LAYERS - 1)
        self._playback.layer(chosen := self._chosen(which), slot, clip, mask, weight, loop, time, speed, fade)
        self._crowd.changed(chosen)

    def step(self, seconds: float) -> None:
        """Advance the clips and the simulation. The motion is the same however time is divided into steps."""
        if type(seconds) is not float or not 0.0 <= seconds <= self._playback.longest:
            seconds = float(self._playback.seconds("a step", seconds, (1,))[0])
        if not self._crowd.has_begun:
            self._crowd.begin()
            self._step_followers(0.0, None)
        if self._attached.by_socket:
            roots = self._states.root
            coasted = roots["step_velocity"] * roots["was_teleported"][:, None] * seconds
            self._crowd.step(seconds)
            self._step_followers(seconds, coasted)
        else:
            self._crowd.step(seconds)

    def _step_followers(self, seconds: float, coasted: Floats | None) -> None:
        for follower in self._attached.lead(coasted):
            if not follower.has_begun:
                follower.begin()
            follower.step(seconds)

    def reset(self, *, settle: float = 30.0, which: Which = None) -> None:
        """Start the simulation afresh from the present pose, with at most `settle` seconds to come to rest."""
        for crowd in (self._crowd, *self._attached.followers().values()):
            crowd.playback.restart(chosen := self._chosen(which), settle)
            crowd.changed(chosen, may_start=True)

    # Values from outside.

    def pose(
        self,
        translations: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        *,
        joints: str | Sequence[str] | None = None,
        which: Which = None,
    ) -> None:
        """Set joints, relative to their parents, for the end of the next step and until they are set again.

        Each array has a row for each of `joints`, which are those of `Character.joints` if not given. What is
        None is left to the clips, so `pose()` gives all of them back. The simulation runs on top, a tick behind.
        """
        chosen, nodes = self._chosen(which), np.array(sorted(self._prototype.model.joints), int)
        if joints is not None:
            nodes = np.array(list(map(self._names.node, arguments.names("joints", joints))), int)
        shape = len(chosen), len(nodes)
        parts = [
            (
                TRANSLATION,
                3,
                None if translations is None else arguments.vectors("translations", translations, shape, 1e9),
            ),
            (ROTATION, 4, None if rotations is None else arguments.rotations("rotations", rotations, shape)),
            (SCALE, 3, None if scales is None else arguments.vectors("scales", scales, shape, 1e6)),
        ]
        for column, width, values in parts:
            self._supply(chosen, nodes[:, None] * WIDTH + column + np.arange(width), values)
        self._states.clock["is_puppet"][chosen] = any(values is not None for _, _, values in parts)

    def morph(
        self, weights: Mapping[str | int, ArrayLike | None], mesh: str | None = None, *, which: Which = None
    ) -> None:
        """Set morph targets, by name or number, in one mesh or in all that have them. None leaves one to the clips."""
        if not isinstance(weights, Mapping):
            raise RegaliaError(
                f'morph takes a table of targets to weights, such as {{"smile": 1}}; not {weights!r:.80}.'
            )
        chosen = self._chosen(which)
        for target, weight in weights.items():
            offsets = self._prototype.compiled.morph_offsets
            entries = np.array([offsets[node] + number for node, number in self._names.morph_targets(target, mesh)])
            values = None if weight is None else arguments.spread("a morph's weight", weight, chosen.shape, -1e3, 1e3)
            self._supply(chosen, entries, None if values is None else values[:, None].repeat(len(entries), 1))

    def control(self, name: str, value: ArrayLike | None, *, which: Which = None) -> None:
        """Set a cuboid model's control, a number or a rotation, over whatever clips do. None leaves it to them."""
        known, chosen, key = self._prototype.model.controls, self._chosen(which), str(name).lower()
        if key not in known:
            raise RegaliaError(f"there is no control {name!r}. {suggest(key, known)}")
        control = known[key]
        held = self._controls.setdefault(key, np.full((self._count, len(control.value)), np.nan))
        if value is None or control.is_rotation:
            held[chosen] = np.nan if value is None else arguments.rotations(name, value, chosen.shape)
        else:
            held[chosen, 0] = arguments.spread(name, value, chosen.shape, control.low, control.high)
        self._playback.drive(chosen, key, {name: values[chosen] for name, values in self._controls.items()})
        self._crowd.changed(chosen)

    def _supply(self, chosen: Ints, entries: Ints, values: Floats | None) -> None:
        self._playback.supply(
            chosen, entries.ravel(), None if values is None else values.reshape(len(chosen), entries.size)
        )
        self._crowd.changed(chosen)

    # Position.

    @property
    def wind(self) -> Floats:
        """The velocity of the air in the world, in m/s. It starts as the definition's, and can be set."""
        return np.asarray(self._snapshot(self._states.root["wind"]))

    @wind.setter
    def wind(self, velocity: ArrayLike) -> None:
        self._states.root["wind"] = arguments.vectors("wind", velocity, (self._count,), 1e3)
        if not self._crowd.has_begun:  # Until then, the pose is settled in this wind.
            self._crowd.changed()

    def move(
        self, position: ArrayLike | None = None, rotation: ArrayLike | None = None, *, which: Which = None
    ) -> None:
        """Set where the character will be at the end of the next step. Hair and cloth feel it getting there.

        `position` is in metres. `rotation` is degrees about X, Y and Z, or a quaternion. From the first call
        on, the definition's `travel` no longer applies: the character now really travels.
        """
        roots, chosen = self._states.root, self._chosen(which)
        steering.move(roots, chosen, steering.placement(roots, chosen, position, rotation))
        self._crowd.changed(chosen)

    def teleport(
        self, position: ArrayLike | None = None, rotation: ArrayLike | None = None, *, which: Which = None
    ) -> None:
        """Put the character somewhere else at once. Hair and cloth go on as if nothing had happened."""
        roots, chosen = self._states.root, self._chosen(which)
        start, end = steering.placement(roots, chosen), steering.placement(roots, chosen, position, rotation)
        for crowd in (self._crowd, *self._attached.followers().values()):
            steering.carry(crowd.states.root, chosen, start, end)
            crowd.changed(chosen)

    # Sockets.

    def attach(
        self, socket: str, model: Model | Assembled, *, rays: bool | None = None, collisions: bool | None = None
    ) -> None:
        """Put a model into a socket, in place of what it holds. A character brings its own simulation along.

        `rays` and `collisions` say which queries meet it; None is as the socket's attachment has it.
        """
        self._names.socket(socket)
        own, given = self._prototype.rig.marks.get(socket, ()), {"rays": rays, "collisions": collisions}
        marks = frozenset(mark for mark, flag in given.items() if (mark in own if flag is None else flag))
        self._attached.by_socket[socket] = AttachedModel(Crowd(prototype_of(model), self._count, self._threads), marks)
        for follower in self._attached.lead() if self._crowd.is_posed else ():
            follower.pose()

    def detach(self, socket: str) -> None:
        """Leave a socket empty."""
        self._names.socket(socket)
        self._attached.by_socket[socket] = None

    def hide(self, name: str, hidden: bool = True) -> None:
        """Leave an attachment, a socket's model or a mesh out of vertices and queries; or show it again.

        What a hidden skin covered comes back. Working that out takes as long as it did in `load`, the first time.
        """
        self._attached.is_holder(name)
        (self._attached.hidden.add if hidden else self._attached.hidden.discard)(name)

    # Results.

    def socket(self, name: str) -> Floats:
        """A socket's 4x4 matrix, socket to world."""
        return np.asarray(self._result(self._posed().node_to_world([self._names.socket(name)])[:, 0]))

    def joint(self, name: str) -> Floats:
        """The 4x4 matrix of a joint or any other node, joint to world."""
        return np.asarray(self._result(self._posed().node_to_world([self._names.node(name)])[:, 0]))

    def joints(self) -> Floats:
        """The matrices (joints, 4, 4) of all joints, joint to world, in the order of `Character.joints`."""
        return np.asarray(self._result(self._posed().node_to_world(sorted(self._prototype.model.joints))))

    def views(self) -> tuple[Floats, Floats]:
        """The state's own memory, read-only, which each step updates: `origin @ nodes[i]` is node i to world.

        `origin` is float64 (4, 4), at the hips. `nodes` is float32 (nodes, 4, 4), in the order of `model.nodes`.
        """
        states = self._posed().states
        origin = states.origin[:, CURRENT].reshape(-1, 4, 4)
        nodes = states.matrices[:, CURRENT].reshape(self._count, -1, 4, 4)[:, :-1]
        origin.flags.writeable = nodes.flags.writeable = False
        return self._result(origin), self._result(nodes)

    @overload
    def vertices(self, name: str | None = None, *, normals: Literal[False] = False) -> Floats: ...

    @overload
    def vertices(self, name: str | None = None, *, normals: Literal[True]) -> tuple[Floats, Floats]: ...

    def vertices(self, name: str | None = None, *, normals: bool = False) -> Floats | tuple[Floats, Floats]:
        """Skinned and morphed positions in the world, float32 (vertices, 3); with `normals`, those too.

        `name` is an attachment, a socket or a mesh node; None is everything. Meshes and their primitives are in
        the order in which a bake holds them, and those from `attach` come last.
        """
        parts = [mesh.skinned(normals=normals) for mesh in self._meshes(name)]
        positions = self._joined([part[0] for part in parts], 3)
        return (positions, self._joined([part[1] for part in parts], 3)) if normals else positions

    def previous_vertices(self, name: str | None = None) -> Floats:
        """The positions of `vertices` one step ago, for motion blur and motion vectors."""
        return self._joined([mesh.skinned(normals=False)[0] for mesh in self._meshes(name, PREVIOUS)], 3)

    def triangles(self, name: str | None = None) -> Ints:
        """int32 (triangles, 3), into the result of `vertices` for the same name. A crowd shares them."""
        meshes = [mesh.prototype.meshes.unposed(mesh.node) for mesh in self._meshes(name)]
        firsts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes)], dtype=np.int32)
        parts = [mesh.triangles + first for mesh, first in zip(meshes, firsts, strict=False)]
        return np.concatenate([np.zeros((0, 3), np.int32), *parts])

    def tangents(self, name: str | None = None) -> Floats:
        """MikkTSpace tangents (triangles, 3, 4) for the corners of `triangles`, made anew for the present pose."""
        return self._joined(
            [mesh.prototype.meshes.tangents(mesh.node, *mesh.skinned(normals=True)) for mesh in self._meshes(name)],
            3,
            4,
        )

    # Queries. In a crowd, each is put to every instance.

    def raycast(self, origins: ArrayLike, directions: ArrayLike, reach: ArrayLike = np.inf) -> "Contacts":
        """The first hit of each ray on the body, or on an attachment that is marked `rays`."""
        target = self._target("rays")
        found = target.contacts(origins, lambda tree, starts: tree.raycast(starts, directions, reach))
        return type(found)(*map(self._result, found))

    def closest(self, points: ArrayLike, reach: ArrayLike = np.inf) -> "Contacts":
        """The nearest point to each on the body, or on an attachment that is marked `collisions`."""
        target = self._target("collisions")
        found = target.contacts(points, lambda tree, moved: tree.closest(moved, reach))
        return type(found)(*map(self._result, found))

    def overlap_spheres(self, centres: ArrayLike, radii: ArrayLike) -> "Overlaps":
        """The triangles that spheres touch, of the body and of the attachments that are marked `collisions`."""
        target = self._target("collisions")
        return target.overlaps(centres, lambda tree, moved: tree.overlap_spheres(moved, radii))

    def overlap_boxes(self, centres: ArrayLike, sizes: ArrayLike, rotations: ArrayLike = (0, 0, 0)) -> "Overlaps":
        """The same for boxes, with half-extents and rotations."""
        target = self._target("collisions")
        return target.overlaps(centres, lambda tree, moved: tree.overlap_boxes(moved, sizes, rotations))

    def _target(self, mark: str) -> "Target":
        from regalia.runtime.queries import Target

        meshes = [mesh for mesh in self._meshes(None) if mark in mesh.owners.marks]
        if mark not in self._targets or not self._targets[mark].is_over(meshes):
            self._targets[mark] = Target(meshes)
        hips = self._states.origin[:, CURRENT].reshape(-1, 4, 4)[:, :3, 3]
        return self._targets[mark].at(meshes, hips, self._crowd.version)

    # Saving.

    def save(self) -> State:
        """Everything that has changed since `spawn`, to go back to with `restore`."""
        attached = {
            socket: each and (each.crowd.prototype, each.marks, each.crowd.save())
            for socket, each in self._attached.by_socket.items()
        }
        hidden, controls = frozenset(self._attached.hidden), copy.deepcopy(self._controls)
        return State(self._crowd.fingerprint, self._crowd.save(), attached, hidden, controls)

    def restore(self, state: State) -> None:
        """Go back to a saved moment of this instance, or of another of the same character and count."""
        if not isinstance(state, State) or state._fingerprint != self._crowd.fingerprint:
            raise RegaliaError("this state was not saved from this character, or by this release of Regalia.")
        if (count := len(state._crowd.states.clock)) != self._count:
            raise RegaliaError(f"this state is of {count:,} instances, not of {self._count:,}.")
        self._crowd.restore(state._crowd)
        self._attached.by_socket = dict.fromkeys(state._attached)
        for socket, saved in state._attached.items():
            if saved:
                prototype, marks, snapshot = saved
                crowd = Crowd(prototype, self._count, self._threads)
                crowd.restore(snapshot)
                self._attached.by_socket[socket] = AttachedModel(crowd, marks)
        self._attached.hidden, self._controls = set(state._hidden), copy.deepcopy(state._controls)

    def _chosen(self, which: Which) -> Ints:
        return arguments.chosen(which, self._count)

    def _posed(self) -> Crowd:
        if not self._crowd.is_posed:
            self._crowd.pose()
            for follower in self._attached.lead():
                follower.pose()
        return self._crowd

    def _meshes(self, name: str | None, when: int = CURRENT) -> Sequence[PosedMesh]:
        self._posed()
        return self._attached.meshes(name, when)

    def _joined(self, arrays: list[Array], *ending: int) -> Floats:
        arrays = arrays or [np.zeros((self._count, 0, *ending), np.float32)]
        return np.asarray(self._result(arrays[0] if len(arrays) == 1 else np.concatenate(arrays, 1)))

    def _result(self, values: Array) -> Any:
        return values if self._is_crowd else values[0]

    def _snapshot(self, values: Array) -> Any:
        """A copy that refuses assignment to its entries, which would have no effect."""
        values = values.copy()
        values.flags.writeable = False
        return self._result(values)
