"""All that happens in a clip under the real-time solver, frame by frame. Checking and drawing start from this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import WIDTH, Array, Floats, Ints
from regalia.offline.clips import UNJOINED, Ends, simulate
from regalia.offline.rods import RodSimulation
from regalia.runtime.playback import LONGEST_SETTLE
from regalia.runtime.prototype import Prototype


@dataclass(frozen=True, eq=False)
class Recording:
    """The frames of one clip. The arrays are those of `Frames`, with every row of the pose."""

    prototype: Prototype
    #: -1 for the bind pose.
    clip: int
    #: 0 if the clip plays once.
    period: float
    times: Floats  #: (frames,), in the clip's own time
    poses: Array
    matrices: Array
    origins: Array
    blocks: Array

    @property
    def hips(self) -> Floats:
        """(frames, 3): the origin of solver space, in the world."""
        return self.origins.reshape(-1, 4, 4)[:, :3, 3]

    def frame(self, number: int) -> "Recording":
        """One frame, as a recording of its own."""
        arrays = self.times, self.poses, self.matrices, self.origins, self.blocks
        return Recording(self.prototype, self.clip, self.period, *(array[number : number + 1] for array in arrays))

    def skinned(self, node: int, frame: int, origin: Floats) -> tuple[Floats, Floats]:
        """A mesh's positions and normals in one frame, through a matrix from solver space."""
        weights, matrices = self.poses[frame, None, len(self.prototype.model.nodes) :], self.matrices[frame, None]
        positions, normals = self.prototype.meshes.skinned(node, weights, matrices, origin.reshape(1, 16), normals=True)
        return positions[0], normals[0]

    def node_to_solver(self, nodes: Ints | list[int]) -> Floats:
        """(frames, nodes, 4, 4). Node -1 is the character itself."""
        return self.matrices[:, nodes].reshape(len(self.times), -1, 4, 4).astype(float)

    @cached_property
    def drivers(self) -> Floats:
        """(4, frames, drivers, 3), in solver space: each one's pivot, axis, normal, and direction or offset."""
        lanes = self.prototype.compiled.driver_lanes
        return np.transpose(self.blocks[:, lanes // WIDTH, :, :, lanes % WIDTH], (2, 1, 0, 3)).astype(float)

    @cached_property
    def lozenges(self) -> Floats:
        """(frames, lozenges, 4, 4): lozenge to solver."""
        lozenges = self.prototype.setup.lozenges
        own = np.reshape([lozenge.lozenge_to_node for lozenge in lozenges], (-1, 4, 4))
        matrices = transforms.rigid(self.node_to_solver([lozenge.node for lozenge in lozenges]) @ own)
        matrices[:, [lozenge.node < 0 for lozenge in lozenges], :3, 3] *= [0, 1, 0]
        return matrices


def record(
    prototype: Prototype,
    clip: int,
    times: Floats,
    *,
    loop: bool | None = None,
    settle: float = LONGEST_SETTLE,
    is_frozen: bool = False,
    ends: Ends = UNJOINED,
) -> Recording:
    """Simulate a clip and record it at rising times. With `is_frozen` it stays on its first pose, in still air."""
    period, rows = 0.0 if is_frozen else prototype.loops.period(clip, loop), np.arange(len(prototype.compiled.rest))
    simulation = RodSimulation(prototype, clip, period, rows, details=True, is_frozen=is_frozen)
    simulate(simulation, prototype, clip, period, times, settle, ends)
    frames = simulation.frames
    return Recording(prototype, clip, period, times, frames.poses, frames.matrices, frames.origins, frames.blocks)
