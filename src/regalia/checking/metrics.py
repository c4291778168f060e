"""The metrics of motion quality, for one attachment in one clip."""

from dataclasses import dataclass, field, replace

import numpy as np

from regalia.checking.clipping import Clipping, Intrusion, Piercing
from regalia.checking.penetration import CAUSES, Motion, measure
from regalia.maths import transforms
from regalia.maths.arrays import ROTATION, SCALE, TRANSLATION, Array, Floats
from regalia.offline.recording import Recording, record
from regalia.runtime.prototype import Prototype

#: Overlaps under a hundredth of a millimetre are rounding, and have no cause.
_ROUNDING = 1e-5
#: Changes of velocity below this, in rad/s or m/s, are too small to compare with each other.
_CALM = 0.05


@dataclass(frozen=True)
class Metrics:
    """How well one attachment moves in one clip.

    Overlaps, limits and pinning are those of its worst rod, and are zero under the mesh solver.
    """

    attachment: str
    clip: str
    overlap_mm: float = 0.0
    #: Of the deepest overlap; None if there is none.
    overlap_time: float | None = None
    overlap_joint: str | None = None
    lozenge: str | None = None
    cause: str | None = None
    past_limit_degrees: float = 0.0
    #: How far a spring gets outside its volume.
    past_limit_mm: float = 0.0
    #: The fraction of the clip spent at the limit.
    pinned: float = 0.0
    #: How far a tip moves in a tick, while the clip's opening pose is held.
    jitter_mm: float = 0.0
    #: The jump across a loop's seam, beyond the source's own. None if the clip does not loop.
    seam_degrees: float | None = None
    seam_mm: float | None = None
    #: The change of velocity across the seam over the largest elsewhere, and over the same ratio in the source.
    seam_speed: float | None = None
    #: The rest are of the drawn triangles that it moves. `props` are rigid parts too; `layers` are other garments.
    body: Intrusion = field(default_factory=Intrusion)
    floor: Intrusion = field(default_factory=Intrusion)
    props: Intrusion = field(default_factory=Intrusion)
    layers: Intrusion = field(default_factory=Intrusion)
    legs: Piercing = field(default_factory=Piercing)
    arms: Piercing = field(default_factory=Piercing)
    #: The fraction by which its edges grow in the worst frame, the worst twentieth of its area aside.
    stretch: float = 0.0
    stretch_time: float | None = None
    #: How far it jumps into this clip, as a fraction of the height, and after which of the clips that were checked.
    pop: float = 0.0
    pop_after: str | None = None


def jitter(prototype: Prototype, clip: int) -> Floats:
    """For each driver, the furthest that its tip moves in a tick, from half a second after it has settled."""
    tick = prototype.tick
    recording = record(prototype, clip, 0.5 + np.arange(max(round(0.5 / tick), 2)) * tick, is_frozen=True)
    pivots, _, _, values = recording.drivers
    arms = np.array([driver.bone if driver.kind == "pendulum" else 1 for driver in prototype.setup.drivers])
    return transforms.length(np.diff(pivots + values * arms[:, None], axis=0)).max(0)  # type: ignore[no-any-return]


def metrics(original: Prototype, recording: Recording, source: Array) -> tuple[list[Metrics], Motion | None]:
    """The metrics of the joints of each of a character's attachments, and the motion of the rods if there are any.

    The recording may be of the character with some attachments keyed already; those have only their seams measured.
    `source` has the unsimulated poses at the recording's times.
    """
    prototype = recording.prototype
    clip = prototype.model.clips[recording.clip].name if recording.clip >= 0 else "(bind pose)"
    results = {name: Metrics(name, clip) for name in original.setup.by_attachment()}
    motion = measure(recording) if prototype.setup.drivers else None
    if motion:
        jitters = jitter(prototype, recording.clip)
        for name, members in prototype.setup.by_attachment().items():
            results[name] = _with_rods(results[name], recording, motion, members, jitters)
    if recording.period and len(recording.times) > 3:
        seam = _Seam(recording, source)
        for name, members in original.setup.by_attachment().items():
            degrees, mm, speed = seam.of([original.setup.drivers[member].node for member in members])
            results[name] = replace(results[name], seam_degrees=degrees, seam_mm=mm, seam_speed=speed)
    return list(results.values()), motion


def _with_rods(entry: Metrics, recording: Recording, motion: Motion, members: list[int], jitters: Floats) -> Metrics:
    prototype, drivers = recording.prototype, recording.prototype.setup.drivers
    frame, column = np.unravel_index(motion.depth[:, members].argmax(), (len(recording.times), len(members)))
    worst = frame, members[column]
    if motion.depth[worst] > _ROUNDING:
        entry = replace(
            entry,
            overlap_mm=1000 * float(motion.depth[worst]),
            overlap_time=float(recording.times[frame]),
            overlap_joint=prototype.model.nodes[drivers[worst[1]].node].name,
            lozenge=prototype.setup.lozenges[motion.lozenge[worst]].name,
            cause=CAUSES[motion.cause[worst]],
        )
    pendula = [member for member in members if drivers[member].kind == "pendulum"]
    others = [member for member in members if drivers[member].kind != "pendulum"]
    return replace(
        entry,
        past_limit_degrees=float(motion.excess[:, pendula].max(initial=0)),
        past_limit_mm=1000 * float(motion.excess[:, others].max(initial=0)),
        pinned=float(motion.pinned[:, members].mean(0).max()),
        jitter_mm=1000 * float(jitters[members].max()),
    )


def with_clipping(entry: Metrics, clipping: Clipping) -> Metrics:
    """The metrics with those of the attachment's drawn surface."""
    number = clipping.attachments.index(entry.attachment)
    stretch = clipping.stretch[:, number]
    return replace(
        entry,
        body=clipping.intrusion("body", number),
        floor=clipping.intrusion("floor", number),
        props=clipping.intrusion("props", number),
        layers=clipping.intrusion("layers", number),
        legs=clipping.piercing("legs", number),
        arms=clipping.piercing("arms", number),
        stretch=float(stretch.max()),
        stretch_time=float(clipping.times[stretch.argmax()]) if stretch.any() else None,
    )


class _Seam:
    """The seam of a loop, in its simulated poses and in its source. The last pose is at the end of the period."""

    def __init__(self, recording: Recording, source: Array) -> None:
        model = recording.prototype.model
        self._spans = np.diff(recording.times)[:, None, None, None]
        self._metres = np.where(model.parents < 0, 1, np.cbrt(np.abs(np.linalg.det(model.rest_world[model.parents]))))
        self._metres[recording.prototype.compiled.trunk] = 0  # Root travel aside.
        self._ours, self._theirs = (
            self._steps(poses[:, : len(model.nodes)].astype(float)) for poses in (recording.poses, source)
        )
        self._their_speed = max(self._speed(self._theirs), 1.0)

    def _steps(self, poses: Floats) -> Floats:
        """(frames, nodes, 2, 3): the change in radians and in metres to the next frame, or to the first."""
        rotations, translations = poses[..., ROTATION:SCALE], poses[..., TRANSLATION:ROTATION] * self._metres[:, None]
        change = transforms.multiply(np.roll(rotations, -1, 0), transforms.conjugate(rotations))
        angles = np.copysign(transforms.rotation_angle(rotations, np.roll(rotations, -1, 0)), change[..., 3])
        return np.stack(
            [transforms.unit(change[..., :3]) * angles[..., None], np.roll(translations, -1, 0) - translations], -2
        )

    def _speed(self, steps: Floats) -> float:
        velocities = steps[:-1] / self._spans
        changes = transforms.length(velocities - np.roll(velocities, 1, 0)).max((1, 2))
        return float(changes[0] / max(changes[1:].max(), _CALM))

    def of(self, nodes: list[int]) -> tuple[float, float, float]:
        """The jump in degrees and in millimetres, and the ratio for velocity."""
        rotation, translation = (
            (transforms.length(self._ours[-1, nodes]) - transforms.length(self._theirs[-1, nodes])).clip(0).max(0)
        )
        return (
            float(np.degrees(rotation)),
            1000 * float(translation),
            self._speed(self._ours[:, nodes]) / self._their_speed,
        )
