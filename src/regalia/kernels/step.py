"""`step`: one instance through some time. Playing, baking, checking, drawing and the editor all call it.

The simulation ticks at a fixed rate, up to one tick ahead of the caller. The pose at the caller's time is the
animation at that time, with the simulated offsets blended between the two ticks around it.
"""

import math

from regalia.kernels import blending, forces, root_motion, solver, tunnelling
from regalia.kernels.compiled_rig import FINE_TICKS, CompiledRig
from regalia.kernels.scratch import Scratch, set_shown
from regalia.kernels.state import CURRENT, LAST, NEXT, SAME_TIME, Inputs, InstanceState
from regalia.simd.calls import address_of
from regalia.simd.jit import inline, kernel, routine
from regalia.simd.lanes import Record, Vec, load_vec, vec
from regalia.simd.vectors import Quat, copy_rows, length
from regalia.simd.views import flat

#: While a pose is held, this much more damping (1/s) brings even an undamped rod to rest within a few seconds.
SETTLE_DAMPING = 5.0
#: All is at rest when no offset changes by this fraction in a second, which at 60 Hz is still some thirty
#: times float32's rounding in a tick,
REST_SPEED = 2e-4
#: and that has lasted this many seconds. Any swing stops for an instant where it reverses.
REST_TIME = 0.2
#: The cosine of half of 1.6°. A loop that yaws by more than that has no poses between its last and its first.
_NO_YAW = 0.9999
#: A loop that travels less than so many metres stays in place.
_NO_TRAVEL = 1e-4


@kernel
def step(rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch, seconds: float) -> None:
    """Advance an instance's clock by `seconds`, and leave its CURRENT results at the new time."""
    take_step(rig, instance, inputs, scratch, seconds)


@inline
def take_step(rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch, seconds: float) -> None:
    """`step`, for code that is compiled for another machine."""
    clock, tick = instance.clock, rig.constants.tick
    scratch.tick.is_supplied, scratch.tick.moves_resting = len(flat(inputs.poses)) > 0, False
    simulates = len(instance.blocks) > 0 and not clock.is_paused
    is_shown = False
    set_shown(scratch, is_shown)
    if simulates and clock.needs_start:
        _start(rig, instance, inputs, scratch)
    if simulates and clock.hold_ticks:
        _hold(rig, instance, inputs, scratch)
    if seconds > 0:
        root_motion.begin_step(instance.root, seconds)

    began, clock.time = clock.time, clock.time + seconds
    hips = vec(0.0, 0.0, 0.0)
    while simulates and clock.ticks * tick < clock.time - SAME_TIME:
        # A clip can be read ahead, but what the caller supplies cannot, so that lags by one tick.
        alpha = min(max((clock.ticks * tick - began) / seconds, 0.0), 1.0)
        clock.ticks += 1
        ends_step = abs(clock.ticks * tick - clock.time) < SAME_TIME
        is_shown = ends_step and not scratch.tick.is_supplied and len(rig.weights) == 0
        set_shown(scratch, is_shown)
        hips = _tick(rig, instance, inputs, scratch, alpha)
    if not is_shown:
        set_shown(scratch, not is_shown)
        hips, _, _ = _animate(rig, instance, inputs, scratch, clock.time, 1.0)
        solver.interpolate(rig, instance, scratch, tick_alpha(clock, tick))

    if seconds > 0:
        root_motion.end_step(instance.root)
        _keep_supplied(instance, inputs)
    root_motion.store_origin(instance.root, hips, instance.origin[CURRENT])
    copy_rows(scratch.pose[len(rig.parents) :], instance.morph_weights[CURRENT])
    clock.has_advanced = seconds > 0


def step_address() -> int:
    """For kernels that call `step` through `call_at`."""
    return address_of(step, CompiledRig, InstanceState, Inputs, Scratch, float)


@inline
def tick_alpha(clock: Record, tick: float) -> float:
    """Where the caller's time lies between the last two ticks, from 0 to 1."""
    alpha: float = min(max(1.0 - (clock.ticks * tick - clock.time) / tick, 0.0), 1.0)
    return alpha


@routine
def _animate(
    rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch, time: float, alpha: float
) -> tuple[Vec, Quat, int]:
    """The pose before any simulation. Returns the hips' position and rotation, and the cycle of the main clip's loop.

    What the caller supplies is taken `alpha` through its step.
    """
    cycle, wrap = blending.blend_clips(rig, instance, inputs, scratch, time)
    if scratch.tick.is_supplied:
        blending.blend_supplied(rig, instance, inputs, scratch, alpha)
    scratch.tick.moves_hips = wrap > 0
    hips, heading = root_motion.pose_trunk(rig.trunk, scratch.pose, instance.matrices[CURRENT])
    # While a loop blends back to its first key, the hips go on travelling rather than return with it.
    return hips + load_vec(instance.root.loop_translation) * wrap, heading, cycle


@inline
def _keep_supplied(instance: InstanceState, inputs: Inputs) -> None:
    supplied = inputs.poses[instance.clock.number]
    copy_rows(supplied[NEXT], supplied[LAST])


@inline
def _start(rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch) -> None:
    clock = instance.clock
    _keep_supplied(instance, inputs)
    hips, heading, cycle = _animate(rig, instance, inputs, scratch, clock.time, 1.0)
    root_motion.stand_still(instance.root, hips, heading, cycle)
    solver.start(rig, instance, scratch)
    clock.needs_start, clock.is_cut = False, False
    clock.hold_ticks, clock.rested = round(clock.settle / rig.constants.tick), 0.0


@inline
def _hold(rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch) -> None:
    """Run `clock.hold_ticks` ticks in which no time passes for the clips, or fewer if all comes to rest."""
    clock, tick = instance.clock, scratch.tick
    tick.seconds, tick.is_cut = rig.constants.tick, False
    tick.retention = math.exp(-SETTLE_DAMPING * tick.seconds)
    forces.set_environment(instance, tick, 0.0)
    for _ in range(clock.hold_ticks):
        _animate(rig, instance, inputs, scratch, clock.time, 1.0)
        solver.place_animated(rig, instance, scratch)
        solver.advance(rig, instance, scratch)
        is_at_rest = solver.largest_change(instance) < REST_SPEED * tick.seconds
        clock.rested = clock.rested + tick.seconds if is_at_rest else 0.0
        if clock.rested >= REST_TIME:
            break
    clock.hold_ticks = 0


@inline
def _tick(rig: CompiledRig, instance: InstanceState, inputs: Inputs, scratch: Scratch, alpha: float) -> Vec:
    """Simulate up to the time of `clock.ticks`. Returns the hips' position."""
    clock, root, tick = instance.clock, instance.root, scratch.tick
    tick.seconds, tick.retention = rig.constants.tick, 1.0
    time = clock.ticks * tick.seconds
    hips, heading, cycle = _animate(rig, instance, inputs, scratch, time, alpha)
    clock.is_cut |= time < clock.cut_until - SAME_TIME
    yaws_at_wrap = cycle != root.cycle and abs(root.loop_yaw[3]) <= _NO_YAW
    wraps = tick.moves_hips or cycle != root.cycle
    root_motion.follow(instance, tick.seconds, alpha, hips, heading, cycle)
    tick.is_cut, clock.is_cut = clock.is_cut, False
    travels = length(load_vec(root.loop_translation)) > _NO_TRAVEL
    tick.moves_hips = moves_hips = root.jump_time > 0 or yaws_at_wrap or (wraps and travels)
    forces.set_environment(instance, tick, 1.0)
    solver.place_animated(rig, instance, scratch)

    has_poses_between = not (tick.is_cut or root.jump_time > 0 or clock.is_puppet or yaws_at_wrap)
    if not (has_poses_between and tunnelling.needs_fine_ticks(rig, instance, tick)):
        solver.advance(rig, instance, scratch)
        return hips
    solver.undo_place_animated(rig, instance)
    tick.seconds, tick.is_fine = tick.seconds / FINE_TICKS, True
    for remaining in range(FINE_TICKS - 1, -1, -1):
        _animate(rig, instance, inputs, scratch, time - remaining * tick.seconds, alpha)
        tick.moves_hips = moves_hips
        solver.place_animated(rig, instance, scratch)
        solver.advance(rig, instance, scratch)
        tick.continues = True
    tick.is_fine, tick.continues = False, False
    return hips
