"""Living copies of a character."""

import numbers
from functools import cached_property
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from regalia.assembly.tree import Tree
from regalia.definition import Place
from regalia.dynamics import layout
from regalia.errors import MAX_PLACED, MAX_TICKS, RegaliaError, suggest
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.maths.jit import specialised
from regalia.runtime.clock import NEXT, Crowd, advance
from regalia.runtime.engine import BLANK_TAPE, PATIENCE, Engine


class Instance:
    """One copy of a character, or a crowd of them: the clip that plays, the pose, and the simulation.

    Made by `Character.spawn`. In a crowd every result has a leading axis, and so may every vector argument.
    """

    def __init__(self, engine: Engine, count: int | None) -> None:
        if count is not None and (not isinstance(count, numbers.Integral) or not 1 <= count <= MAX_PLACED):
            raise RegaliaError(f"the count must be a whole number from 1 to a million, not {count!r}.")
        self._engine, self._is_crowd = engine, count is not None
        self._crowd = engine.new_crowd(count or 1)
        self._players = self._crowd.players
        self._step = np.zeros(1)
        self._advance = specialised(advance, engine.machine, self._crowd, self._step, BLANK_TAPE)
        self._longest_step = MAX_TICKS * engine.machine.tick
        self._is_posed = self._is_steered = False

    @property
    def time(self) -> float:
        """The seconds for which the clip has played, counting on through loops."""
        return float(self._players["time"][0] - self._players["began"][0])

    @property
    def wind(self) -> Floats:
        """The velocity of the air in the world, in m/s. It starts as the definition's, and can be set."""
        return self._result(self._players["wind"].copy())

    @wind.setter
    def wind(self, velocity: ArrayLike) -> None:
        self._players["wind"] = self._vectors("wind", velocity, (3,), 1e3)

    def play(
        self, clip: str | None, *, loop: bool | None = None, time: float = 0.0, settle: float | None = None
    ) -> None:
        """Cut to a clip, or to the bind pose for None.

        `loop` overrides the definition and the guess. `time` is where in the clip to start, in seconds.

        The first clip starts settled, as in a bake; after that the simulation carries on across the cut.
        `settle` starts it afresh instead, and gives it at most that many seconds to come to rest.
        """
        engine, players = self._engine, self._players
        names = [each.name for each in engine.model.clips]
        if clip is not None and clip not in names:
            raise RegaliaError(f"{engine.model.name!r} has no clip {clip!r}. {suggest(str(clip), names)}")
        time = self._seconds("time", time)
        if settle is not None or not players["time"][0]:
            players["settle"] = PATIENCE if settle is None else self._seconds("settle", settle)
            players["mode"], players["time"], players["ticks"] = layout.START, 0.0, 0
        else:
            players["mode"] = layout.REJOIN
        number = -1 if clip is None else names.index(clip)
        engine.cue(players, number, engine.period(number, loop))
        players["began"] = players["time"] - time
        if self._is_steered:
            players["travel"] = 0.0
        self._is_posed = False

    def step(self, seconds: float) -> None:
        """Advance the clip and the simulation. The motion is the same however time is divided into steps."""
        if type(seconds) is not float or not 0 <= seconds <= self._longest_step:
            seconds = self._seconds("a step", seconds)
        self._step[0] = seconds
        self._advance(self._engine.machine, self._crowd, self._step, BLANK_TAPE)
        self._is_posed = True

    def move(self, position: ArrayLike | None = None, rotation: ArrayLike | None = None) -> None:
        """Set where the character will be at the end of the next step. Hair and cloth feel it getting there.

        `position` is in metres. `rotation` is degrees about X, Y and Z, or a quaternion. From the first call
        on, the definition's `travel` no longer applies: the character now really travels.
        """
        players = self._players
        players["position"][:, NEXT], players["rotation"][:, NEXT] = self._placement(position, rotation)
        players["coasting"], players["travel"] = 0, 0.0
        self._is_posed, self._is_steered = False, True

    def teleport(self, position: ArrayLike | None = None, rotation: ArrayLike | None = None) -> None:
        """Put the character somewhere else at once. Hair and cloth go on as if nothing had happened."""
        players = self._players
        position, rotation = self._placement(position, rotation)
        turn = transforms.multiply(rotation, transforms.conjugate(players["rotation"][:, NEXT]))
        behind = players["position"] - players["position"][:, NEXT, None]
        players["position"] = position[:, None] + transforms.rotate(turn[:, None], behind)
        players["rotation"] = transforms.unit(transforms.multiply(turn[:, None], players["rotation"]))
        players["step_velocity"] = transforms.rotate(turn, players["step_velocity"])
        players["coasting"] = 1
        self._is_posed = False

    def socket(self, name: str) -> Floats:
        """A socket's 4x4 matrix, socket to world."""
        if name not in self._sockets:
            raise RegaliaError(f"there is no socket {name!r}. {suggest(name, self._sockets)}")
        return self._matrices([self._sockets[name]])[..., 0, :, :]

    def joint(self, name: str) -> Floats:
        """The 4x4 matrix of a joint or any other node, joint to world."""
        return self._matrices([self._tree.find(name, Place.named(self._engine.model.name))])[..., 0, :, :]

    def joints(self) -> Floats:
        """The matrices (joints, 4, 4) of all joints, joint to world, in the order of `Character.joints`."""
        return self._matrices(sorted(self._engine.model.joints))

    @overload
    def vertices(self, name: str | None = None, *, normals: Literal[False] = False) -> Floats: ...

    @overload
    def vertices(self, name: str | None = None, *, normals: Literal[True]) -> tuple[Floats, Floats]: ...

    def vertices(self, name: str | None = None, *, normals: bool = False) -> Floats | tuple[Floats, Floats]:
        """Skinned and morphed positions in the world, float32 (vertices, 3); with `normals`, those too.

        `name` is an attachment or a mesh node; None is everything. Meshes and their primitives are in the
        order in which a bake holds them.
        """
        crowd = self._posed()
        parts = [
            self._engine.deform(node, crowd.poses, crowd.worlds, crowd.places, normals=normals)
            for node in self._meshes(name)
        ]

        def joined(which: int) -> Floats:
            arrays = [part[which] for part in parts] or [np.zeros((len(crowd.poses), 0, 3), np.float32)]
            return self._result(arrays[0] if len(arrays) == 1 else np.concatenate(arrays, 1))

        return (joined(0), joined(1)) if normals else joined(0)

    def _meshes(self, name: str | None) -> list[int]:
        engine = self._engine
        if name is None:
            return engine.mesh_nodes
        if name in engine.rig.parts:
            return list(engine.rig.parts[name])
        names = {node: engine.model.nodes[node].name for node in engine.mesh_nodes}
        if name not in names.values():
            hint = suggest(name, [*engine.rig.parts, *names.values()])
            raise RegaliaError(f"there is no attachment with a model, and no mesh, named {name!r}. {hint}")
        return [node for node, own in names.items() if own == name]

    @cached_property
    def _sockets(self) -> dict[str, int]:
        return {node.socket: index for index, node in enumerate(self._engine.model.nodes) if node.socket}

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._engine.model)

    def _posed(self) -> Crowd:
        if not self._is_posed:
            self.step(0.0)
        return self._crowd

    def _matrices(self, nodes: list[int]) -> Floats:
        crowd = self._posed()
        return self._result(
            crowd.places.reshape(-1, 1, 4, 4) @ crowd.worlds[:, nodes].reshape(len(crowd.worlds), -1, 4, 4)
        )

    def _result(self, values: Array) -> Array:
        return values if self._is_crowd else values[0]

    def _seconds(self, what: str, given: float) -> float:
        if not isinstance(given, numbers.Real) or not 0 <= given <= self._longest_step:
            raise RegaliaError(
                f"{what} must be from 0 to {self._longest_step:g} seconds (a million ticks), not {given!r}."
            )
        return float(given)

    def _vectors(self, what: str, given: ArrayLike, sizes: tuple[int, ...], largest: float) -> Floats:
        try:
            values = np.asarray(given, float)
            if values.shape[-1:] in [(size,) for size in sizes] and (np.abs(values) <= largest).all():
                return np.broadcast_to(values, (len(self._players), values.shape[-1]))
        except (TypeError, ValueError):
            pass
        each = ", or such a row for each instance" if self._is_crowd else ""
        raise RegaliaError(
            f"{what} must be {' or '.join(map(str, sizes))} numbers within ±{largest:g}{each}, not {given!r}."
        )

    def _placement(self, position: ArrayLike | None, rotation: ArrayLike | None) -> tuple[Floats, Floats]:
        players = self._players
        where = (
            players["position"][:, NEXT].copy() if position is None else self._vectors("position", position, (3,), 1e12)
        )
        turn = players["rotation"][:, NEXT] if rotation is None else self._vectors("rotation", rotation, (3, 4), 1e12)
        return where, transforms.from_euler(turn) if turn.shape[-1] == 3 else transforms.unit(turn, transforms.IDENTITY)
