"""Which lozenges an attachment should meet: those that it can get to, that it has room beside, and that help it."""

from collections.abc import Sequence

import numpy as np

from regalia.autorig.colliders import Fit
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats
from regalia.model import Model
from regalia.model.humanoid import ARM, LEG, SIDES, Humanoid
from regalia.rig.setup import Driver

#: A chain's limits keep it from folding back on itself, so a tip strays by at most about this much of its length.
_STRAY = 0.8


class Rods:
    """The drivers of one attachment as they lie in the bind pose, in character space."""

    def __init__(self, model: Model, drivers: Sequence[Driver]) -> None:
        self._model, worlds = model, model.rest_world[[driver.node for driver in drivers]]
        self._nodes = {driver.node for driver in drivers}
        pivots = transforms.transform_points(worlds, [driver.pivot for driver in drivers])
        directions = transforms.unit((worlds[:, :3, :3] @ np.array([each.rod for each in drivers])[..., None])[..., 0])
        capsules = directions * np.array([driver.capsule for driver in drivers])[:, None]
        #: (3 × drivers, 3): the pivots, and the middles and ends of the capsules. Each has its capsule's radius.
        self.points: Floats = np.concatenate([pivots, pivots + capsules / 2, pivots + capsules])
        self.radii: Floats = np.tile([driver.radius for driver in drivers], 3)
        lengths = dict[int, float]()
        for driver in drivers:
            lengths[driver.node] = lengths.get(model.nodes[driver.node].parent, 0.0) + driver.bone + max(driver.volume)
        self._strays = _STRAY * np.tile([lengths[driver.node] for driver in drivers], 3)

    def can_reach(self, fit: Fit, humanoid: Humanoid | None) -> bool:
        """Whether it can swing as far as a lozenge, which moves by about its own radius. Arms are tried lowered too."""
        for joint in fit.joints:
            if not self._nodes.isdisjoint([joint, *self._model.ancestors(joint)]):
                continue  # An attachment ignores the lozenges that it moves.
            seen = [self.points]
            if humanoid and (side := arm_side(self._model, humanoid, joint)):
                shoulder, elbow = self._model.rest_world[[humanoid.roles[side + role] for role in ARM[:2]], :3, 3]
                raising = transforms.arc([0, -1, 0], transforms.unit(elbow - shoulder))
                seen.append(shoulder + transforms.rotate(raising, self.points - shoulder))
            if (fit.gaps(fit.on_first(joint, np.array(seen))) < self._strays + fit.radius).any():
                return True
        return False

    def can_touch(self, fit: Fit, surface: Floats) -> Bools:
        """Which points (n, 3) of the surface that a lozenge stands for it can swing as far as."""
        own = np.concatenate([fit.on_first(joint, self.points) for joint in fit.joints])
        return np.asarray((transforms.length(surface[:, None] - own) < np.tile(self._strays, len(fit.joints))).any(1))

    def hangs_from_the_waist(self, humanoid: Humanoid) -> bool:
        """Whether its top is nearer to the hips than to the shoulders.

        Arms then lie on the outside of it, and could only press it into the legs.
        """
        limbs = [humanoid.roles[side + limb[0]] for side in SIDES for limb in (ARM, LEG)]
        return bool(self.points[:, 1].max() < self._model.rest_world[limbs, 1, 3].mean())


def arm_side(model: Model, humanoid: Humanoid, joint: int) -> str:
    """The side of the arm that a joint is part of, or "" if it is of neither."""
    line = {joint, *model.ancestors(joint)}
    return next((side for side in SIDES if humanoid.roles[side + ARM[0]] in line), "")
