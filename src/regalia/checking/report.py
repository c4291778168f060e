"""Problems of the set-up, and the measured quality of the motion that a bake has."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regalia.checking.clipping import Clipping, measure_clipping
from regalia.checking.clipping_findings import clipping_findings, for_mesh_solver
from regalia.checking.diagnostics import Finding, motion_findings, setup_findings
from regalia.checking.inherited import Inherited
from regalia.checking.metrics import Metrics, metrics, with_clipping
from regalia.checking.penetration import Motion
from regalia.checking.pops import EndFrames, Pops, pop_finding
from regalia.checking.probes import Probes
from regalia.checking.skin import skin_findings
from regalia.checking.surface import Surface
from regalia.definition import Thresholds
from regalia.definition.paths import PathLike, as_path
from regalia.formats.pictures import check_picture_target, write_still
from regalia.kernels.sampling import sample_poses
from regalia.maths.arrays import Floats
from regalia.model import Clip, Track
from regalia.offline.clips import UNJOINED, key_times
from regalia.offline.joins import Joins
from regalia.offline.parallel import map_clips
from regalia.offline.presolving import Presolver
from regalia.offline.progress import Progress, one_of
from regalia.offline.recording import record
from regalia.raster.charts import Panel, chart
from regalia.runtime.prototype import Prototype


@dataclass(frozen=True)
class Report:
    """The result of `check`."""

    #: One entry for each clip and simulated attachment.
    figures: tuple[Metrics, ...]
    findings: tuple[Finding, ...]
    thresholds: Thresholds
    _panels: list[list[Panel]] = field(repr=False, compare=False)
    _sources: tuple[Path, ...] = field(repr=False, compare=False)

    @property
    def passed(self) -> bool:
        """Whether no finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    def as_dict(self) -> dict[str, Any]:
        """The report as plain values, ready for JSON."""
        return {
            "passed": self.passed,
            "thresholds": dataclasses.asdict(self.thresholds),
            "findings": [dataclasses.asdict(finding) for finding in self.findings],
            "figures": [dataclasses.asdict(entry) for entry in self.figures],
        }

    def plot(self, path: PathLike) -> None:
        """Draw each clip's overlap, swing, clipped area and stretch over time, as a PNG."""
        check_picture_target(as_path(path), self._sources, (".png",))
        write_still(as_path(path), chart(self._panels))


def check_clips(
    prototype: Prototype,
    numbers: list[int],
    allowed: Thresholds,
    *,
    fps: float = 30,
    loop: bool | None = None,
    settle: float = 30,
) -> Report:
    """Measure the rods alone, whatever the solver, in some clips or in the bind pose for -1. This is quick."""
    checker = _Checker(prototype, prototype, allowed, fps, loop, settle)
    return checker.report(setup_findings(prototype), map(checker.clip, numbers if prototype.setup.drivers else []))


def check_bake(
    prototype: Prototype,
    numbers: list[int],
    allowed: Thresholds,
    *,
    fps: float = 30,
    loop: bool | None = None,
    settle: float = 30,
    progress: Progress | None = None,
) -> Report:
    """Measure the joints and the drawn triangles, as a bake moves them. The arguments are not checked."""
    findings = list(setup_findings(prototype, prototype.rig.mesh_drivers))
    if any(layer.meshes for layer in prototype.rig.outfit.layers[1:]):
        findings += skin_findings(prototype.rig, numbers, allowed.skin)
    if not prototype.setup.drivers:
        return Report((), tuple(findings), allowed, [], prototype.model.sources)
    if numbers == [-1] and prototype.rig.mesh_drivers:
        prototype, numbers = _holding_bind_pose(prototype), [0]
    surface, presolver = Surface(prototype), Presolver(prototype, fps, loop, settle)
    passes = 2 if prototype.rig.mesh_drivers else 1
    solved = presolver.solve(numbers, one_of(progress, 0, passes))
    probes = Probes.by_area(surface) if len(surface.loose) else None
    pops = Pops(surface, presolver.junctions) if probes and len(numbers) > 1 else None
    inherited = Inherited(prototype, probes, allowed) if probes and prototype.rig.mesh_drivers else None
    joins = presolver.rod_joins(solved)
    checker = _Checker(prototype, solved, allowed, fps, loop, settle, probes, presolver, joins, pops, inherited)
    checked = dict(zip(numbers, map_clips(checker.clip, numbers, one_of(progress, passes - 1, passes)), strict=True))
    return checker.report(findings, checker.with_pops(checked))


def _holding_bind_pose(prototype: Prototype) -> Prototype:
    """The character with one clip that moves nothing, since the mesh solver gives its result as a clip's keys."""
    model = prototype.model
    still = Track(0, "translation", np.zeros(1, np.float32), model.rest[:1, :3].astype(np.float32))
    holding = dataclasses.replace(model, clips=(Clip("(bind pose)", (still,)),))
    return Prototype(dataclasses.replace(prototype.rig, model=holding))


class _Checked(NamedTuple):
    """What was found in one clip."""

    figures: list[Metrics]
    findings: list[Finding]
    panels: list[Panel]
    ends: EndFrames | None


@dataclass(frozen=True)
class _Checker:
    original: Prototype
    #: The character with only its rods left to simulate.
    solved: Prototype
    allowed: Thresholds
    fps: float
    loop: bool | None
    settle: float
    #: None to leave the drawn triangles unmeasured.
    probes: Probes | None = None
    presolver: Presolver | None = None
    joins: Joins | None = None
    pops: Pops | None = None
    inherited: Inherited | None = None

    def report(self, of_setup: Iterable[Finding], clips: Iterable[_Checked]) -> Report:
        figures, findings, panels = list[Metrics](), list(of_setup), []
        for checked in clips:
            figures += checked.figures
            findings += checked.findings
            panels += [checked.panels] if checked.panels else []
        return Report(tuple(figures), tuple(findings), self.allowed, panels, self.original.model.sources)

    def clip(self, number: int) -> _Checked:
        original, allowed = self.original, self.allowed
        times = shown = key_times(original, number, self.fps)
        last, joined = len(times) - 1, self.joins.ends(number) if self.joins else UNJOINED
        if (wrap := times[0] + original.loops.period(number, self.loop)) > times[-1] + 1e-6:
            # A loop that stops a frame short has its seam where it shows its first pose again.
            times, shown = np.append(times, wrap), np.append(times, times[0])
        recording = record(self.solved, number, times, loop=self.loop, settle=self.settle, ends=joined)
        source = sample_poses(original.compiled, number, shown) if recording.period else recording.poses
        entries, motion = metrics(original, recording, source)
        if self.presolver and (shivers := self.presolver.shiver(number)):
            entries = [
                dataclasses.replace(entry, jitter_mm=max(entry.jitter_mm, 1000 * shivers.get(entry.attachment, 0.0)))
                for entry in entries
            ]
        name = entries[0].clip
        findings = [finding for entry in entries for finding in motion_findings(entry, allowed)]
        panels = self._rod_panels(name, times, motion) if motion else []
        if self.probes:
            clipping = measure_clipping(self.probes, recording, allowed.depth)
            entries = [with_clipping(entry, clipping) for entry in entries]
            by_mesh = {original.setup.drivers[index].attachment for index in original.rig.mesh_drivers}
            drawn = [
                for_mesh_solver(each) if each.attachment in by_mesh else each
                for each in clipping_findings(name, clipping, allowed)
            ]
            findings = [
                *(self.inherited.marked(drawn, recording) if self.inherited else drawn),
                *map(self._as_drawn, findings),
            ]
            panels += self._surface_panels(name, clipping)
        return _Checked(entries, findings, panels, self.pops.ends(recording, last) if self.pops else None)

    def with_pops(self, clips: dict[int, _Checked]) -> Iterator[_Checked]:
        """The results of clips by their numbers, with the pops into each from the others."""
        worst = self.pops.worst({n: each.ends for n, each in clips.items() if each.ends}) if self.pops else {}
        definition, names = self.original.rig.definition, [clip.name for clip in self.original.model.clips]
        # A definition that asks for no joins, and has no threshold of its own, gets only a warning.
        is_error = bool(definition.joins or definition.follows or self.allowed.pop != Thresholds().pop)
        for number, checked in clips.items():
            entries = [
                dataclasses.replace(entry, pop=pop.size, pop_after=names[pop.after])
                if (pop := worst.get((number, entry.attachment)))
                else entry
                for entry in checked.figures
            ]
            found = [
                pop_finding(entry, self.allowed.pop, definition.joins, is_error)
                for entry in entries
                if entry.pop > self.allowed.pop
            ]
            yield checked._replace(figures=entries, findings=checked.findings + found)

    def _as_drawn(self, finding: Finding) -> Finding:
        """Where the triangles say whether an attachment clips, the overlap and the pinning of its rods are only hints.

        They stay errors for one who has set their thresholds, and in a definition that knows only the rods.
        """
        definition, kind = self.original.rig.definition, finding.kind
        if kind not in ("overlap", "pinned") or getattr(self.allowed, kind) != getattr(Thresholds(), kind):
            return finding
        names_solver = definition.solver == "mesh" or any(
            getattr(each, "solver", "") for each in definition.attachments
        )
        # A projection is drawn if the pendula on its joints are.
        drivers, names = self.original.setup.drivers, self.probes.surface.attachments if self.probes else []
        nodes = {driver.node for driver in drivers if driver.attachment == finding.attachment}
        owners = [names.index(driver.attachment) for driver in drivers if driver.node in nodes]
        is_drawn = self.probes and np.isin(owners, self.probes.owner).any()
        return dataclasses.replace(finding, severity="warning") if names_solver and is_drawn else finding

    def _rod_panels(self, clip: str, times: Floats, motion: Motion) -> list[Panel]:
        setup = self.solved.setup
        swings = setup.column("kind") == "pendulum"
        overlap, swing = (
            {name: values[:, members].max(1) for name, members in setup.by_attachment().items()}
            for values in (1000 * motion.depth, np.where(swings, motion.swing, 100 * motion.swing))
        )
        unit = "degrees" if swings.all() else "degrees, or cm for a spring or a projection"
        return [
            Panel(f"{clip}: overlap (mm)", times, overlap, self.allowed.overlap),
            Panel(f"{clip}: swing ({unit})", times, swing),
        ]

    def _surface_panels(self, clip: str, clipping: Clipping) -> list[Panel]:
        area, stretch = (
            dict(zip(clipping.attachments, 100 * values.T, strict=True))
            for values in (clipping.inside["body"].area + clipping.inside["floor"].area, clipping.stretch)
        )
        return [
            Panel(f"{clip}: area in the body or the floor (%)", clipping.times, area, 100 * self.allowed.area),
            Panel(f"{clip}: stretch (%)", clipping.times, stretch),
        ]
