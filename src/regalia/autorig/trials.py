"""Playing clips against a layout of lozenges, and mending what they show."""

from collections.abc import Iterator, Sequence

import numpy as np

from regalia.autorig.layout import Collider, Layout
from regalia.checking.diagnostics import Finding, overlap
from regalia.checking.penetration import CAUSES, LIMIT_TOO_TIGHT, STUCK, Motion, measure
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.offline.clips import key_times
from regalia.offline.recording import Recording, record
from regalia.runtime.prototype import Prototype

#: Frames a second. A limb takes several of them to pass through a pivot.
_FPS = 15
#: A clip's first pose is held for so many seconds. Rods are near their rest by then, and a wedged one never gets there.
_SETTLE = 0.3
#: Rods are freed from this fraction of the overlap that `check` allows, since it sees other frames and later cycles.
_CAUGHT = 0.8

Trial = tuple[Recording, Motion]


def played(prototype: Prototype, clips: Sequence[int]) -> Iterator[Trial]:
    """Each clip once, without the many cycles that close a loop. Clip -1 is the bind pose."""
    for clip in clips if prototype.setup.drivers else ():
        recording = record(prototype, clip, key_times(prototype, clip, _FPS), loop=False, settle=_SETTLE)
        yield recording, measure(recording)


def project_pivots(layout: Layout, prototype: Prototype, clips: Sequence[int]) -> None:
    """Give a projection to each pivot that a new lozenge swallows in some clips."""
    for _, motion in played(prototype, clips):
        _project(layout, prototype, motion)
        if not any(map(layout.could_project, prototype.setup.drivers)):
            break


def _project(layout: Layout, prototype: Prototype, motion: Motion) -> set[str]:
    """Returns the attachments that gained a projection."""
    setup = prototype.setup
    is_new = np.array([layout.collider_of(each.name) is not None for each in setup.lozenges] or [False])
    swallowed = np.flatnonzero(((motion.buried > STUCK) & is_new[motion.buried_in]).any(0))
    return {setup.drivers[number].attachment for number in swallowed if layout.project(setup.drivers[number])}


def free_caught_rods(layout: Layout, prototype: Prototype, trials: Sequence[Trial]) -> bool:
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
    for recording, motion in trials:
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


def overlaps(prototype: Prototype, trials: Sequence[Trial]) -> Iterator[Finding]:
    """The deepest overlap of each attachment in some clips, if that is more than `check` allows."""
    model, setup = prototype.model, prototype.setup
    for name, members in setup.by_attachment().items() if trials else ():
        recording, motion = trials[int(np.argmax([each.depth[:, members].max() for _, each in trials]))]
        frame, column = np.unravel_index(motion.depth[:, members].argmax(), (len(recording.times), len(members)))
        at = frame, members[column]
        if (depth := 1000 * float(motion.depth[at])) > prototype.rig.definition.thresholds.overlap:
            joint, lozenge = model.nodes[setup.drivers[at[1]].node].name, setup.lozenges[motion.lozenge[at]].name
            clip, time = model.clips[recording.clip].name, float(recording.times[frame])
            yield overlap(name, clip, time, joint, lozenge, depth, CAUSES[motion.cause[at]])
