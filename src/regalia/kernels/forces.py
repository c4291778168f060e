"""What acts on every particle from outside: gravity, and the drag of the air with its gusts."""

import math

from regalia.kernels.state import MAIN, TICKED, InstanceState
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, load, load_vec, store, vec
from regalia.simd.vectors import conjugate, length, load_quat, rotate

#: Turbulence is at its full strength from this speed through the air (m/s), which is a sprint.
GUST_SPEED = 6.0
#: About how many gusts there are in a second: slow enough for a cape of half a metre to follow.
GUST_RATE = 2.0
#: The amplitudes of that wave and of one at twice its rate, which keeps the flutter from looking like a sine.
_FIRST_WAVE, _SECOND_WAVE = 0.7, 0.3


@routine
def set_environment(instance: InstanceState, tick: Record, gustiness: float) -> None:
    """Fill in gravity's direction and the air for a tick of `tick.seconds`. `gustiness` is from 0 to 1."""
    root, main = instance.root, instance.clips[MAIN]
    world_to_character = conjugate(load_quat(root.rotation[TICKED]))
    velocity, travel = load_vec(root.velocity), load_vec(root.travel)
    wind = rotate(world_to_character, load_vec(root.wind))
    store(tick.down, rotate(world_to_character, vec(0.0, -1.0, 0.0)))
    store(tick.velocity, velocity)
    store(tick.travel, travel)
    store(tick.wind, wind)

    # A loop gets a whole number of gusts, so that they repeat with it.
    speed = main.speed or 1.0
    period = main.period / speed
    rate = max(round(GUST_RATE * period), 1) / period if period > 0 else GUST_RATE
    angle = 2 * math.pi * rate * (instance.clock.ticks * tick.seconds - main.began + main.phase / speed)
    cosine, sine = math.cos(angle), math.sin(angle)
    strength = gustiness * min(length(velocity + travel - wind) / GUST_SPEED, 1.0)
    first, second = _FIRST_WAVE * strength, _SECOND_WAVE * strength
    tick.gusts[0], tick.gusts[1] = first * cosine, first * sine
    tick.gusts[2], tick.gusts[3] = second * (cosine * cosine - sine * sine), second * 2 * sine * cosine


@inline
def external_force(block: Record, state: Record, tick: Record) -> Vec:
    """Gravity, and the drag that comes from the pivot's motion through the air, in m/s²."""
    air = load(block.air)
    flow = load_vec(tick.wind) - load_vec(tick.travel) * air + load_vec(tick.velocity) * (1.0 - air)
    flow -= load_vec(state.pivot_velocity)
    # sin(angle + phase) and sin(2 angle - 2 phase), by the formulas for sums of angles, so that no lane needs a sine.
    cosine, sine = load(block.phase_cos), load(block.phase_sin)
    gust = cosine * tick.gusts[1] + sine * tick.gusts[0]
    gust += (cosine * cosine - sine * sine) * tick.gusts[3] - (cosine + cosine) * sine * tick.gusts[2]
    drag = load(block.damping) * (1.0 + load(block.turbulence) * gust)
    return load_vec(tick.down) * load(block.gravity) + flow * drag
