"""The character's joints, turned as the source's are."""

from collections.abc import Mapping

import numpy as np

from regalia.assembly.retargeting.alignment import Leaders
from regalia.assembly.retargeting.frames import Frames, Rows, holders
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.humanoid import ARM, LEG, SIDES


class Following:
    def __init__(self, theirs: Rows, ours: Rows, leaders: Mapping[int, Leaders], fixed: Mapping[int, Floats]) -> None:
        self._ours, target = ours, ours.reference
        first, second, alphas = zip(*leaders.values(), strict=True)
        self._first, self._second, self._alphas = theirs.of(first), theirs.of(second), np.array(alphas)[:, None]
        self._fixed = np.array([fixed.get(node, transforms.IDENTITY) for node in leaders])[:, None]
        above = [holders(target, node) for node in ours.nodes]
        numbers = {node: number for number, node in enumerate(leaders)}
        #: For each row, the one of `leaders` that it moves with. -1, for a joint outside the body, is no change.
        self._carriers = [
            next((numbers[each] for each in (node, *line) if each in numbers), -1)
            for node, line in zip(ours.nodes, above, strict=True)
        ]
        self._holders = ours.of(line[0] if line else -1 for line in above)
        places = np.concatenate([target.places[ours.nodes], np.zeros((1, 3))])
        self._bones = (places[:-1] - places[self._holders])[:, None]

        roles, their_roles = target.humanoid.roles, theirs.reference.humanoid.roles
        ends = [(side + limb[i], side + limb[i + 1]) for side in SIDES for limb in (ARM, LEG) for i in (0, 1)]
        ends = [(start, end) for start, end in ends if end in roles and end in their_roles]
        self._limbs = [numbers[roles[start]] for start, _ in ends]
        self._limb_bones = np.array([target.places[roles[end]] - target.places[roles[start]] for start, end in ends])
        self._their_ends = [theirs.of(their_roles[role] for role in each) for each in zip(*ends, strict=True)]

    def frames(self, theirs: Frames) -> Frames:
        """With the hips where the reference pose has them."""
        first, second = theirs.changes[self._first], theirs.changes[self._second]
        toward_second = np.copysign(self._alphas, transforms.dot(first, second))
        blend = transforms.unit(first * (1 - self._alphas[..., None]) + second * toward_second[..., None])
        changes = transforms.multiply(blend, self._fixed)

        # A limb of the source may also bend between its joints, or end on a foot that is placed by itself.
        starts, ends = self._their_ends
        bones = transforms.unit(transforms.rotate(changes[self._limbs], self._limb_bones[:, None]))
        wanted = transforms.unit(theirs.places[ends] - theirs.places[starts], bones)
        changes[self._limbs] = transforms.multiply(transforms.arc(bones, wanted), changes[self._limbs])

        unchanged = np.broadcast_to(transforms.IDENTITY, (1, *changes.shape[1:]))
        changes = np.concatenate([changes, unchanged])[[*self._carriers, -1]]
        places = np.tensordot(self._ours.hangs_from, transforms.rotate(changes[self._holders], self._bones), 1)
        return Frames(self._ours, theirs.times, changes[:-1], places)
