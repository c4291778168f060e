"""A pendulum as a spring bone, in closed form: one that rests as it does, and swings at its tempo."""

import math
from collections.abc import Sequence

import numpy as np

from regalia.maths import transforms
from regalia.model.spring_bones import RATE, Collider, SpringBone
from regalia.rig.setup import Driver


def steps_as_spring_bone(driver: Driver) -> bool:
    """Whether the estimate moves exactly as the driver does, as for the springs of a VRM that is worn as a part."""
    is_free = driver.angle >= 179 and driver.weight == 1 and np.allclose(driver.target, driver.rod)
    return driver.response == "vrm" and is_free and driver.air in (0, 1) and abs(driver.length - driver.bone) < 1e-3


def estimated(
    driver: Driver, wind: Sequence[float], colliders: tuple[Collider, ...], *, has_hinges: bool
) -> SpringBone:
    """A rod's tempo is set by its `length`, and a spring bone's by the bone's own, so forces are scaled by their ratio.

    A frame keeps 1 - drag of the velocity, and adds the forces undamped.
    """
    drag = -math.expm1(-driver.damping / RATE)
    per_force = (drag / driver.damping if drag > 1e-9 else 1 / RATE) * driver.bone / driver.length
    pull = np.multiply(wind, driver.damping) - (0, driver.gravity, 0)
    # A redirected joint takes on its socket's rotation, so that is undone to find what hangs along the rod.
    rod, normal = transforms.rotate(transforms.conjugate(driver.rotation), [driver.rod, driver.normal])
    return SpringBone(
        name=driver.attachment,
        node=driver.node,
        tip=tuple((rod * driver.bone).tolist()),
        stiffness=driver.stiffness / driver.mass * per_force,
        gravity=float(transforms.length(pull)) * per_force,
        gravity_direction=tuple((transforms.unit(pull, (0, -1, 0)) + 0.0).tolist()),
        drag=drag,
        radius=driver.radius,
        colliders=colliders,
        hinge=tuple(transforms.unit(normal).tolist()) if has_hinges and driver.limit == "hinge" else None,
    )
