"""What `check` has to say: problems of the set-up, and metrics past their thresholds. Each comes with a remedy."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from regalia.checking.metrics import Metrics
from regalia.checking.penetration import CAUSES, STUCK, measure
from regalia.definition import Thresholds
from regalia.errors import listing
from regalia.maths.arrays import Floats
from regalia.model.units import LARGEST, SMALLEST, body_size, likely_unit, size_of
from regalia.offline.recording import Recording, record
from regalia.rig.setup import Driver
from regalia.runtime.prototype import Prototype

#: An attachment that gives less than this to a push of one g does not move: degrees, and metres.
STIFF_ANGLE, STIFF_SHIFT = 1.0, 0.001
#: The angle, in degrees, by which a row joint's X axis may miss its child.
MISALIGNED = 2.0

_PROJECT = "Put a `projection` on that joint ahead of it, or make the lozenge or the `radius` smaller."
_OVERLAP_REMEDIES = dict(
    zip(
        CAUSES,
        (
            _PROJECT,
            "Raise its `angle` (a spring's `range`), or make the lozenge or the `radius` smaller.",
            "It has no `response`, or lozenges close in on it from both sides. Leave it room between them.",
        ),
        strict=True,
    )
)


@dataclass(frozen=True)
class Finding:
    """Something that is wrong. An error fails the check; a warning does not."""

    kind: str
    severity: str
    message: str
    remedy: str
    attachment: str | None = None
    clip: str | None = None
    lozenge: str | None = None
    #: When in the clip, in seconds; and the joint, mesh or other attachment that it meets.
    time: float | None = None
    part: str | None = None
    #: How many times its threshold the measure is; 1 where there is no measure.
    excess: float = 1.0


def excess(measure: float, allowed: float, least: float = 1e-3) -> float:
    """For `Finding.excess`. A threshold of 0 counts as `least`."""
    return float(measure / max(allowed, least))


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (each.severity != "error", -each.excess))


def setup_findings(prototype: Prototype, not_rods: Collection[int] = ()) -> Iterator[Finding]:
    """Problems that show in the bind pose. The drivers in `not_rods` are spared those that only rods can have."""
    groups = prototype.setup.by_attachment()
    recording = record(prototype, -1, np.zeros(1), settle=0)
    yield from _units(recording)
    if not groups:
        return
    yield from _doubled(prototype.setup.drivers)
    motion, shows = measure(recording), _shown_nodes(prototype)
    for name, members in groups.items():
        drivers = [prototype.setup.drivers[member] for member in members]
        rods = [member for member in members if member not in not_rods]
        rod_drivers = [prototype.setup.drivers[member] for member in rods]

        def joints(chosen: list[Driver]) -> str:
            return listing((prototype.model.nodes[driver.node].name for driver in chosen), 4)

        buried = [member for member in rods if motion.buried[0, member] > STUCK]
        for number in dict.fromkeys(motion.buried_in[0, buried].tolist()):
            inside = [member for member in buried if motion.buried_in[0, member] == number]
            lozenge, depth = prototype.setup.lozenges[number].name, 1000 * motion.buried[0, inside].max()
            pivots = joints([prototype.setup.drivers[member] for member in inside])
            message = (
                f"{name!r} has its pivot at {pivots} {depth:.1f} mm inside the lozenge {lozenge!r} in the bind pose."
            )
            yield Finding("pivot-inside", "error", message, _PROJECT, name, lozenge=lozenge)
        nodes = {driver.node for driver in drivers}
        # The last joint of a chain often only marks where the chain ends.
        ends = {
            n
            for n in nodes
            if nodes.isdisjoint(prototype.model.children[n]) and prototype.model.nodes[n].parent in nodes
        }
        if idle := [driver for driver in drivers if not shows[driver.node] and driver.node not in ends]:
            remedy = "Choose a joint that the mesh is weighted to, or weight the mesh to this one."
            yield Finding(
                "moves-nothing", "warning", f"{name!r} simulates {joints(idle)}, which moves no vertex.", remedy, name
            )
        reasons = [_stillness(driver) for driver in rod_drivers if driver.kind != "projection"]
        if reasons and all(reasons):
            yield Finding("frozen", "warning", f"{name!r} cannot move: {reasons[0][0]}.", reasons[0][1], name)
        if crooked := [driver for driver in rod_drivers if driver.misalignment > MISALIGNED]:
            worst = max(driver.misalignment for driver in crooked)
            message = f"in the row {name!r}, the X axis of {joints(crooked)} misses its child by up to {worst:.0f}°."
            remedy = "Point each joint's X axis at its child. Until then its limit is turned onto the bone."
            yield Finding("misaligned", "warning", message, remedy, name)


def _doubled(drivers: Collection[Driver]) -> Iterator[Finding]:
    """Pendula on joints that a file's own springs swing already."""
    native = {driver.node: driver.attachment for driver in drivers if driver.is_native}
    own = [each for each in drivers if each.node in native and not each.is_native and each.fabric]
    for name, spring in {driver.attachment: native[driver.node] for driver in own}.items():
        message = f"{name!r} swings joints that the model's own spring {spring!r} swings too."
        yield Finding("doubled", "warning", message, "Give it `replace = true`.", name)


def _units(recording: Recording) -> Iterator[Finding]:
    """The body is judged apart from what its sockets hold, which may well be small."""
    prototype, meshes = recording.prototype, dict[str, list[Floats]]()
    for node, (attachment, _, _) in prototype.names.owners.items():
        holder = attachment if attachment in prototype.rig.sockets else ""
        meshes.setdefault(holder, []).append(recording.skinned(node, 0, recording.origins[0])[0])
    size = size_of(meshes.pop("", [prototype.model.rest_world[:, :3, 3]]))
    size = max(size, body_size(prototype.model)) if size < SMALLEST else size  # Its mesh may be only a placeholder.
    if (unit := likely_unit(size)) != 1:
        message = f"the character is {size:.3g} m across, so it is probably not in metres, and gravity will look wrong."
        unit *= prototype.rig.definition.scale
        remedy = f"Size any lozenges anew, after giving the base's unit, such as `scale = {unit:g}`."
        yield Finding("units", "warning", message, remedy)
        return
    for name, points in meshes.items():
        if (size := size_of(points)) > LARGEST:
            message = f"the model of {name!r} is {size:.3g} m across, so it is probably not in metres."
            yield Finding("units", "warning", message, "Give its unit as that attachment's `scale`.", name)


def _stillness(driver: Driver) -> tuple[str, ...]:
    """Why a driver cannot move and what to do, or nothing if it can."""
    give = 9.81 * driver.mass / driver.stiffness if driver.stiffness else math.inf
    if driver.kind == "pendulum" and driver.angle == 0:
        return "its `angle` is 0", "Raise the angle."
    if driver.kind == "spring" and not any(driver.volume):
        return "its `range` is 0", "Raise the range."
    if give < (STIFF_SHIFT if driver.kind == "spring" else math.radians(STIFF_ANGLE)):
        return (
            f"a stiffness of {driver.stiffness:g} holds a mass of {driver.mass:g} still",
            "Lower the stiffness, or raise the mass.",
        )
    return ()


def _shown_nodes(prototype: Prototype) -> list[bool]:
    """For each node, whether moving it moves a vertex, a socket, a light or a camera."""
    nodes = prototype.model.nodes
    shows = [bool((node.geometry and not node.skin) or node.socket or node.light or node.camera) for node in nodes]
    for node in nodes:
        for segment in node.geometry.segments if node.geometry else ():
            if node.skin and segment.joints is not None and segment.weights is not None:
                for joint in np.unique(segment.joints[segment.weights > 0]).tolist():
                    shows[node.skin.joints[joint]] = True
    for index in reversed(range(len(nodes))):
        if shows[index] and nodes[index].parent >= 0:
            shows[nodes[index].parent] = True
    return shows


def overlap(
    attachment: str, clip: str, time: float, joint: str | None, lozenge: str | None, depth_mm: float, cause: str
) -> Finding:
    message = (
        f"in {clip!r}, {attachment!r} is {depth_mm:.1f} mm inside {lozenge!r} at {time:.2f} s, at {joint!r}: {cause}."
    )
    return Finding("overlap", "error", message, _OVERLAP_REMEDIES[cause], attachment, clip, lozenge, time)


def motion_findings(metrics: Metrics, allowed: Thresholds) -> Iterator[Finding]:
    """The metrics that are past their thresholds. A spring's millimetres count as degrees do for a pendulum."""
    f = metrics

    measures = {
        "limit": excess(max(f.past_limit_degrees, f.past_limit_mm), allowed.limit),
        "pinned": excess(f.pinned, allowed.pinned),
        "jitter": excess(f.jitter_mm, allowed.jitter),
        "seam": excess(max(f.seam_degrees or 0, f.seam_mm or 0), allowed.seam),
        "seam-speed": excess(f.seam_speed or 0, allowed.seam_speed),
    }

    def finding(kind: str, what: str, remedy: str) -> Finding:
        message = f"in {f.clip!r}, {f.attachment!r} {what}."
        return Finding(kind, "error", message, remedy, f.attachment, f.clip, excess=measures[kind])

    if f.cause and f.overlap_mm > allowed.overlap:
        found = overlap(f.attachment, f.clip, f.overlap_time or 0, f.overlap_joint, f.lozenge, f.overlap_mm, f.cause)
        yield dataclasses.replace(found, excess=excess(f.overlap_mm, allowed.overlap))
    if max(f.past_limit_degrees, f.past_limit_mm) > allowed.limit:
        by = f"{f.past_limit_degrees:.2g}°" if f.past_limit_degrees >= f.past_limit_mm else f"{f.past_limit_mm:.2g} mm"
        yield finding("limit", f"passes its limit by {by}", "Look for a joint with a scale near zero, or allow more.")
    if f.pinned > allowed.pinned:
        yield finding(
            "pinned", f"is at its limit {f.pinned:.0%} of the time", "Raise its `stiffness`, or widen the limit."
        )
    if f.jitter_mm > allowed.jitter:
        remedy = "Raise its `damping`, or its fabric's; or leave it more room between what it meets and its limit."
        yield finding("jitter", f"still moves {f.jitter_mm:.2f} mm a tick at rest", remedy)
    if f.seam_degrees is not None and f.seam_mm is not None and max(f.seam_degrees, f.seam_mm) > allowed.seam:
        by = f"{f.seam_degrees:.2f}°" if f.seam_degrees >= f.seam_mm else f"{f.seam_mm:.2f} mm"
        yield finding(
            "seam", f"jumps {by} across the loop's seam", "If the clip is no loop, say so in the `loop` table."
        )
    if f.seam_speed is not None and f.seam_speed > allowed.seam_speed:
        what = f"changes speed {f.seam_speed:.1f} times as sharply at the loop's seam as anywhere else"
        yield finding(
            "seam-speed", what, "Raise its `damping`; or, if the clip is no loop, say so in the `loop` table."
        )
