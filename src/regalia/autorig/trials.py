"""Playing clips against a layout of lozenges, and mending what they show."""

from collections.abc import Iterator, Sequence

import numpy as np

from regalia.autorig.layout import Collider, Layout
from regalia.checking.penetration import LIMIT_TOO_TIGHT, STUCK, Motion, measure
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.offline.clips import key_times
from regalia.offline.recording import Recording, record
from regalia.runtime.prototype import Prototype

#: Frames a second: those of `check` where its verdict is at stake, and fewer to find a pivot that is swallowed.
_FPS, _SURVEY_FPS = 30, 10
#: A clip's first pose is held for so many seconds. Rods are near their rest by then, and a wedged one never gets there.
_SETTLE = 0.5
#: Rods are freed from this fraction of the overlap that `check` allows, since a loop's later cycles differ a little.
_CAUGHT = 0.8


def _played(prototype: Prototype, clips: Sequence[int], fps: float) -> Iterator[tuple[Recording, Motion]]:
    """Each clip once, without the many cycles that close a loop."""
    for clip in clips:
        recording = record(prototype, clip, key_times(prototype, clip, fps), loop=False, settle=_SETTLE)
        yield recording, measure(recording)


def project_pivots(layout: Layout, prototype: Prototype, clips: Sequence[int]) -> None:
    """Give a projection to each pivot that a new lozenge swallows in some clips, or in the bind pose for -1."""
    for _, motion in _played(prototype, clips, _SURVEY_FPS):
        _project(layout, prototype, motion)
        if not any(map(layout.could_project, prototype.setup.drivers)):
            break


def _project(layout: Layout, prototype: Prototype, motion: Motion) -> set[str]:
    """Returns the attachments that gained a projection."""
    setup = prototype.setup
    is_new = np.array([layout.collider_of(each.name) is not None for each in setup.lozenges] or [False])
    swallowed = np.flatnonzero(((motion.buried > STUCK) & is_new[motion.buried_in]).any(0))
    return {setup.drivers[number].attachment for number in swallowed if layout.project(setup.drivers[number])}


def free_caught_rods(layout: Layout, prototype: Prototype, clips: Sequence[int]) -> bool:
    """Mend the deepest overlap with each new lozenge: by a projection, or else by making room. True if any was.

    A rod that its own limit holds in a lozenge is left there. With a smaller lozenge it would lie deeper in the body.
    """
    setup, allowed = prototype.setup, _CAUGHT * prototype.rig.definition.thresholds.overlap / 1000
    projected, worst = set[str](), dict[Collider, tuple[float, str, int, Floats]]()
    colliders = {
        number: each for number, shape in enumerate(setup.lozenges) if (each := layout.collider_of(shape.name))
    }
    # What holds a pivot out is caught only if the pendulum behind it is too.
    counts = (setup.column("kind") != "projection")[None]
    for recording, motion in _played(prototype, clips, _FPS):
        projected |= _project(layout, prototype, motion)
        for number, collider in colliders.items():
            depths = motion.depth * (counts & (motion.lozenge == number) & (motion.cause != LIMIT_TOO_TIGHT))
            frame, driver = np.unravel_index(depths.argmax(), depths.shape)
            if depths.max() > (worst[collider][0] if collider in worst else allowed):
                joint = setup.lozenges[number].node
                capsule = np.linspace(motion.starts[frame, driver], motion.ends[frame, driver], 5)
                to_bind = prototype.model.rest_world[joint] @ np.linalg.pinv(
                    recording.node_to_solver([joint])[frame, 0]
                )
                points = transforms.transform_points(to_bind, capsule)
                point = points[collider.fit.gaps(collider.fit.on_first(joint, points)).argmin()]
                worst[collider] = float(depths.max()), setup.drivers[driver].attachment, joint, point
    caught = {collider: entry for collider, entry in worst.items() if entry[1] not in projected}
    # What an arm presses into the body is caught in both, and the body should not pay for that.
    by_arms = {attachment for collider, (_, attachment, _, _) in caught.items() if collider.is_arm}
    freed = [
        layout.make_room(collider, attachment, joint, point, depth)
        for collider, (depth, attachment, joint, point) in caught.items()
        if collider.is_arm or attachment not in by_arms
    ]
    return bool(projected) or any(freed)
