"""Root motion: taking the hips' travel out of the pose, and finding how solver space moves through the world.

The simulation feels that motion as a velocity. A teleport, or the wrap of a loop that travels, adds none.
"""

import math

from regalia.kernels.state import LAST, NEXT, TICKED, InstanceState
from regalia.maths.arrays import Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, dot, load_vec, store, vec
from regalia.simd.vectors import (
    Quat,
    child_transform,
    conjugate,
    length,
    load_quat,
    multiply,
    nlerp,
    normalised,
    rotate,
    store_matrix,
    store_quat,
    unpack_trs,
)

#: No body changes its velocity by this much (m/s), or rotates by this much (as the cosine of half the angle), within
#: one tick. So a tick in which the hips do is taken for a teleport.
JUMP_SPEED, JUMP_ROTATION = 30.0, math.cos(math.radians(90) / 2)
#: What still looks like a teleport after this many seconds is the character's real speed, as in a fast vehicle.
JUMP_TIME = 0.25


@inline
def pose_trunk(trunk: Array, pose: Array, matrices: Array) -> tuple[Vec, Quat]:
    """Fill in the matrices from the character down to the hips. Returns the hips' position and rotation.

    This is done in float64, so that the float32 matrices never hold how far the hips have travelled.
    """
    hips, heading = vec(0.0, 0.0, 0.0), (vec(0.0, 0.0, 0.0), 1.0)
    for link in range(len(trunk) - 1, -1, -1):
        translation, rotation, scale = unpack_trs(pose[trunk[link]])
        hips, heading = translation + rotate(rotation, hips * scale), multiply(rotation, heading)
    transform = vec(1.0, 0.0, 0.0), vec(0.0, 1.0, 0.0), vec(0.0, 0.0, 1.0), -hips
    store_matrix(matrices[len(matrices) - 1], transform)
    for node in trunk:
        translation, rotation, scale = unpack_trs(pose[node])
        transform = child_transform(transform, translation, rotation, scale)
        store_matrix(matrices[node], transform)
    return hips, heading


@inline
def stand_still(root: Record, hips: Vec, heading: Quat, cycle: int) -> None:
    """Take the character to have always stood where it is."""
    for row in (LAST, TICKED):
        store(root.position[row], load_vec(root.position[NEXT]))
        store_quat(root.rotation[row], load_quat(root.rotation[NEXT]))
    store(root.velocity, vec(0.0, 0.0, 0.0))
    store(root.hips, hips)
    store_quat(root.heading, heading)
    root.cycle, root.was_teleported, root.jump_time = cycle, 0, 0.0


@inline
def begin_step(root: Record, seconds: float) -> None:
    """Find the velocity at which the caller moves the character. After a teleport it keeps the one that it had."""
    if root.was_teleported:
        for row in (LAST, TICKED):
            store(root.position[row], load_vec(root.position[row]) - load_vec(root.step_velocity) * seconds)
    store(root.step_velocity, (load_vec(root.position[NEXT]) - load_vec(root.position[LAST])) / seconds)


@inline
def end_step(root: Record) -> None:
    store(root.position[LAST], load_vec(root.position[NEXT]))
    store_quat(root.rotation[LAST], load_quat(root.rotation[NEXT]))
    root.was_teleported = 0


@inline
def store_origin(root: Record, hips: Vec, origin: Array) -> None:
    """Write the matrix from solver space to the world."""
    rotation = load_quat(root.rotation[NEXT])
    moved = vec(1.0, 0.0, 0.0), vec(0.0, 1.0, 0.0), vec(0.0, 0.0, 1.0), load_vec(root.position[NEXT])
    store_matrix(origin, child_transform(moved, rotate(rotation, hips), rotation, vec(1.0, 1.0, 1.0)))


@routine
def follow(instance: InstanceState, tick: float, alpha: float, hips: Vec, heading: Quat, cycle: int) -> None:
    """Find the hips' velocity in this tick, and bring the simulation's state into the character's new axes.

    The caller's placement is taken `alpha` through its step. A loop that wraps with a seam sets `clock.is_cut`.
    """
    root, clock = instance.root, instance.clock
    rotation = nlerp(load_quat(root.rotation[LAST]), load_quat(root.rotation[NEXT]), alpha)
    last_position = load_vec(root.position[LAST])
    position = last_position + (load_vec(root.position[NEXT]) - last_position) * alpha

    # `old_to_new` takes vectors of the last tick into this one's axes, in which the hips were at `old_hips`.
    old_to_new = multiply(conjugate(rotation), load_quat(root.rotation[TICKED]))
    old_position = rotate(conjugate(rotation), load_vec(root.position[TICKED]) - position)
    old_hips = rotate(old_to_new, load_vec(root.hips)) + old_position
    if not clock.is_cut and cycle != root.cycle:
        loop_origin, unyaw = load_vec(root.loop_origin), conjugate(load_quat(root.loop_yaw))
        for _ in range(cycle - root.cycle):
            old_hips = loop_origin + rotate(unyaw, old_hips - loop_origin - load_vec(root.loop_translation))
            old_to_new = multiply(unyaw, old_to_new)
        clock.is_cut = not root.is_seamless
    velocity = (hips - old_hips) / tick

    hips_rotation = multiply(heading, conjugate(load_quat(root.heading)))
    is_jump = length(velocity - rotate(old_to_new, load_vec(root.velocity))) > JUMP_SPEED
    is_jump |= abs(multiply(hips_rotation, conjugate(old_to_new))[1]) < JUMP_ROTATION
    root.jump_time = root.jump_time + tick if is_jump else 0.0
    is_teleport = 0 < root.jump_time <= JUMP_TIME
    if is_teleport:  # Only the yaw is carried over: what hangs must go on hanging.
        old_to_new = normalised((vec(0.0, hips_rotation[0].y, 0.0), hips_rotation[1]))
    if is_teleport or clock.is_cut:
        velocity = rotate(old_to_new, load_vec(root.velocity))
    if dot(old_to_new[0], old_to_new[0]) > 1e-24:
        _rotate_state(instance, old_to_new)

    store(root.velocity, velocity)
    store(root.position[TICKED], position)
    store_quat(root.rotation[TICKED], rotation)
    store(root.hips, hips)
    store_quat(root.heading, heading)
    root.cycle = cycle


@routine
def _rotate_state(instance: InstanceState, rotation: Quat) -> None:
    for state in instance.blocks:
        for vectors in (
            state.value,
            state.velocity,
            state.pivot,
            state.pivot_velocity,
            state.axis,
            state.normal,
            state.target,
        ):
            store(vectors, rotate(rotation, load_vec(vectors)))
    for sweep in instance.sweeps:
        for row in range(4):
            store(sweep.end[row], rotate(rotation, load_vec(sweep.end[row])))
