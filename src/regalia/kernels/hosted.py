"""`update`: one step of an instance that a game animates and moves. It is the WebAssembly module's entry point.

The game writes its pose into `Inputs`, and all else into `Controls`. The result is left in `scratch.pose`.
"""

import numpy as np

from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.scratch import Scratch
from regalia.kernels.state import MAIN, NEXT, Inputs, InstanceState
from regalia.kernels.step import take_step
from regalia.simd.buffers import Buffer, record, section
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, load_vec, store
from regalia.simd.vectors import conjugate, load_quat, multiply, normalised, rotate, store_quat

#: All are float64, so that JavaScript can write them through one array.
CONTROLS = record(
    position=(np.float64, (3,)),  # m, in the world, at the end of the step.
    rotation=(np.float64, (4,)),  # Character to world.
    wind=(np.float64, (3,)),  # m/s, in the world.
    ground_rise=np.float64,  # As in `ROOT_MOTION`.
    clips=(np.float64, (MAIN + 1,)),  # Those that play, for the rig's `weights`; -1 for any other.
    blends=(np.float64, (MAIN + 1,)),  # The share of each, over those before it.
    # These hold for one step.
    is_teleported=np.float64,  # The position and the rotation are a jump.
    is_cut=np.float64,  # The pose is a jump.
    is_restarted=np.float64,  # The simulation starts afresh,
    settle=np.float64,  # and has at most this many seconds to come to rest.
)


class Controls(Buffer):
    VERSION = CompiledRig.VERSION

    values: Record = section(CONTROLS)


@routine
def update(
    rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch, controls: Controls, seconds: float
) -> None:
    given, clock, root = controls.values, instance.clock, instance.root
    if given.is_restarted:
        clock.needs_start, clock.settle, clock.time, clock.ticks, clock.cut_until = True, given.settle, 0.0, 0, 0.0
    elif given.is_cut:  # Supplied poses reach the simulation a tick late, and a tick looks back on the one before.
        clock.cut_until = clock.time + seconds + 2 * rig.constants.tick
    if given.is_teleported:
        _carry(root, given)
    store(root.position[NEXT], load_vec(given.position))
    store_quat(root.rotation[NEXT], load_quat(given.rotation))
    store(root.wind, load_vec(given.wind))
    root.ground_rise = given.ground_rise
    for slot in range(MAIN + 1):
        instance.clips[slot].clip, instance.clips[slot].weights[1] = int(given.clips[slot]), given.blends[slot]
    given.is_teleported = given.is_cut = given.is_restarted = 0.0
    take_step(rig, instance, inputs, scratch, seconds)


@inline
def _carry(root: Record, to: Record) -> None:
    """As `runtime.steering.carry`: the path that the instance remembers is moved along with it."""
    start, turn = (
        load_vec(root.position[NEXT]),
        multiply(load_quat(to.rotation), conjugate(load_quat(root.rotation[NEXT]))),
    )
    for row in range(len(root.position)):
        store(root.position[row], load_vec(to.position) + rotate(turn, load_vec(root.position[row]) - start))
        store_quat(root.rotation[row], normalised(multiply(turn, load_quat(root.rotation[row]))))
    store(root.step_velocity, rotate(turn, load_vec(root.step_velocity)))
    root.was_teleported = 1
