"""A rig in the form that the kernels take, and the state that goes with it."""

import numpy as np

from regalia.assembly import Rig
from regalia.dynamics import layout
from regalia.dynamics.plan import compile_plan
from regalia.geometry import skinning
from regalia.geometry.sampling import morph_offsets, pack_clips
from regalia.maths import transforms
from regalia.maths.arrays import WIDTH, Array, aligned
from regalia.model.names import look_up
from regalia.model.skeleton import trunk
from regalia.runtime.clock import PLAYER, Crowd, Machine, Tape
from regalia.runtime.loops import Loop, find_loop

#: The longest that a simulation is given to settle, or to repeat itself, in seconds.
PATIENCE = 30.0

BLANK_TAPE = Tape(
    offsets=np.zeros((0, 0, 3, WIDTH), np.float32),
    poses=np.zeros((0, 0, WIDTH), np.float32),
    rows=np.zeros(0, np.int32),
    worlds=np.zeros((0, 0, WIDTH), np.float32),
    places=np.zeros((0, 16)),
    frames=np.zeros((0, 0, 4, 3, WIDTH), np.float32),
    playing=False,
)


class Engine:
    """What all instances of a character share. Meshes and loops are worked out when first needed."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.model = rig, rig.model
        self.trunk = trunk(self.model, {driver.node for driver in rig.setup.drivers})
        rate = rig.definition.rate
        plan, self.setup, self.slots, self._widest = compile_plan(
            self.model.parents.tolist(), rig.setup, self.trunk, rate
        )
        self.machine = Machine(plan, pack_clips(self.model, self.model.clips), np.array(self.trunk, np.int32), 1 / rate)
        self.mesh_nodes = [index for index, node in enumerate(self.model.nodes) if node.geometry]
        self._morphs = morph_offsets(self.model)
        self._meshes: dict[int, skinning.SkinnedMesh] = {}
        self._loops: dict[int, Loop] = {}

    def loop(self, clip: int) -> Loop:
        if clip not in self._loops:
            self._loops[clip] = find_loop(self.model, self.machine.clips, clip, self.trunk)
        return self._loops[clip]

    def period(self, clip: int, loop: bool | None) -> float:
        """The period of a clip, or 0 if it plays once. None leaves that to the definition, or else to a guess."""
        if clip < 0:
            return 0.0
        if loop is None:
            loop = look_up(self.rig.definition.loop, self.model.clips[clip].name)
        if loop is None:
            loop = self.loop(clip).seamless
        return self.loop(clip).period if loop else 0.0

    def new_crowd(self, count: int, *, keep_work: bool = False) -> Crowd:
        """The state of instances that stand at the origin in the bind pose, and have yet to settle."""
        plan, rows = self.machine.plan, len(self.machine.clips.rest)
        players = np.zeros(count, PLAYER)
        players["rotation"], players["heading"] = transforms.IDENTITY, transforms.IDENTITY
        players["wind"], players["settle"] = self.rig.definition.wind, PATIENCE
        self.cue(players, -1, 0.0)
        poses = aligned((count, rows, WIDTH))
        return Crowd(
            players,
            poses,
            poses.reshape(count, rows * WIDTH),
            aligned((count, len(self.model.nodes) + 1, WIDTH)),
            np.zeros((count, 16)),
            aligned((count, len(plan.blocks)), layout.STATE),
            np.zeros((count, len(plan.shapes)), layout.PLACEMENT),
            aligned((len(plan.blocks) if keep_work else self._widest,), layout.WORK),
        )

    def cue(self, players: Array, clip: int, period: float) -> None:
        """Give players a clip, or the bind pose for -1."""
        loop = self.loop(clip) if period else Loop()
        players["clip"], players["period"], players["seamless"] = clip, period, loop.seamless
        players["home"], players["stride"], players["veer"] = loop.home, loop.stride, loop.veer
        players["travel"] = 0.0
        if clip >= 0:
            chosen = self.model.clips[clip]
            players["start"], players["end"] = chosen.start, chosen.end
            players["travel"] = look_up(self.rig.definition.travel, chosen.name) or 0.0

    def deform(self, node: int, poses: Array, worlds: Array, places: Array, *, normals: bool) -> tuple[Array, Array]:
        """A mesh's positions and normals (poses, vertices, 3) in the world. Unwanted normals have no entries."""
        if node not in self._meshes:
            self._meshes[node] = skinning.prepare(self.model.nodes[node], node, self._morphs[node])
        mesh = self._meshes[node]
        results = [np.empty((count, *mesh.positions.shape), np.float32) for count in (len(poses), len(poses) * normals)]
        skinning.deform(mesh, poses.reshape(len(poses), -1), worlds, places, skinning.make_scratch(mesh), *results)
        return results[0][:, : mesh.size], results[1][:, : mesh.size]
