"""A recording, seen through a camera that frames the character and follows it."""

from collections.abc import Sequence

import numpy as np

from regalia.checking.clipped import ClippedTriangles
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model.units import rest_meshes
from regalia.offline.recording import Recording
from regalia.raster.camera import framing, looking_from, standing
from regalia.raster.lines import Lines
from regalia.raster.picture import Ground, Posed, draw
from regalia.raster.scene import gather
from regalia.rendering.overlay import CLIPPED, Overlay, translucent
from regalia.runtime.prototype import Prototype

#: The most frames, and the most vertices of each, that the framing looks at.
_FRAMES, _POINTS = 90, 6000
#: The camera follows the hips through a window of this many seconds.
_SMOOTHING = 0.4


class Shots:
    """Draws frames of a recording. `shots` are what will be asked for: a frame, an azimuth and an elevation each.

    `prototype` has all of the character's drivers. The recording's own may have some of them as keys already.
    """

    def __init__(
        self,
        prototype: Prototype,
        recording: Recording,
        shots: list[tuple[int, float, float]],
        size: tuple[int, int],
        debug: bool,
        depth: int | None,
        eye: Sequence[float] | None,
    ) -> None:
        self._recording, self._shots = recording, shots
        nodes = [prototype.model.nodes[node] for node in prototype.meshes.nodes]
        self._segments = [painted for node in nodes for painted in node.painted()]
        self._surfaces = gather(self._segments)
        self._triangle_counts = [node.geometry.levels[0].triangle_count for node in nodes if node.geometry]
        self._followed = np.zeros_like(recording.hips)
        opening = self._points(0)
        self._size = max(float(np.ptp(opening, axis=0).max()), 1e-6) if len(opening) else 1.0
        self._followed = _follow(recording, self._size)
        self._overlay = Overlay(recording, self._size, depth) if debug or depth is not None or not nodes else None
        self._clipped = ClippedTriangles(prototype) if debug and prototype.setup.drivers else None
        frames = sorted({frame for frame, _, _ in shots})
        points = np.concatenate([self._extent(frame) for frame in frames[:: -(-len(frames) // _FRAMES)]])
        views = list(dict.fromkeys(shot[1:] for shot in shots))
        self._cameras = dict(zip(views, framing(points, [looking_from(*view) for view in views], *size), strict=True))
        if eye is not None:
            self._cameras = {
                view: standing(eye - self._followed[0], looking_from(*view), *size, self._size) for view in views
            }
        self._floor = prototype.rig.definition.ground
        if self._floor is None:
            lowest = (
                min(float(opening[:, 1].min()), float(self._points(frames[0])[:, 1].min())) if len(opening) else 0.0
            )
            if prototype.setup.drivers:  # Cloth that hangs through the floor does not move the floor.
                lowest = max(
                    lowest, min((float(mesh[:, 1].min()) for mesh in rest_meshes(prototype.model)), default=0.0)
                )
            self._floor = 0.0 if -0.1 * self._size < lowest < self._size else lowest

    def _offset(self, frame: int) -> Floats:
        return np.asarray(self._recording.hips[frame] - self._followed[frame])

    def _posed(self, frame: int) -> Posed:
        recording, prototype, origin = (
            self._recording,
            self._recording.prototype,
            transforms.compose(self._offset(frame)),
        )
        meshes = [recording.skinned(node, frame, origin) for node in prototype.meshes.nodes]
        positions, normals = (
            np.concatenate([np.zeros((0, 3), np.float32), *(mesh[i] for mesh in meshes)]) for i in (0, 1)
        )
        mirrored = []
        for node in prototype.meshes.nodes:
            skin, matrices = prototype.model.nodes[node].skin, recording.matrices[frame].reshape(-1, 4, 4)
            mirrored.append(
                np.linalg.det(matrices[skin.joints[0]] @ skin.inverse_binds[0] if skin else matrices[node]) < 0
            )
        return Posed(self._surfaces, positions, normals, np.repeat(np.array(mirrored, bool), self._triangle_counts))

    def _points(self, frame: int) -> Floats:
        """Some of a frame's vertices, with the outermost among them; or its nodes, if it has no mesh."""
        points = self._posed(frame).positions
        if not len(points):
            return self._recording.matrices[frame, :-1].reshape(-1, 4, 4)[:, :3, 3] + self._offset(frame)
        points = points[np.isfinite(points).all(1)]
        return np.concatenate(
            [points[:: len(points) // _POINTS + 1], points[points.argmin(0)], points[points.argmax(0)]]
        )

    def _extent(self, frame: int) -> Floats:
        points = self._points(frame)
        return np.concatenate([points, self._overlay.extent(frame, self._offset(frame))]) if self._overlay else points

    def shot(self, number: int) -> Array:
        """One picture, uint8 (height, width, 3)."""
        frame, recording = self._shots[number][0], self._recording
        subject, offset = self._posed(frame), self._offset(frame)
        lines, solids = self._loose_parts(subject.positions), []
        if self._overlay:
            lines, solids = lines + self._overlay.lines(frame, offset), self._overlay.solids(frame, offset)
        if self._clipped and len(triangles := self._clipped.at(recording, frame)):
            solids.insert(0, translucent(subject.positions, subject.normals, triangles, CLIPPED))
        # The ground slides under a clip that runs on the spot, by whole pairs of tiles in each loop.
        tile = 2.0 ** round(np.log2(self._size / 4))
        travel = np.multiply(recording.prototype.travel(recording.clip), [1, 0, 1])
        if (distance := float(np.abs(travel).max()) * recording.period) > tile:
            tile = distance / 2 / max(round(distance / tile / 2), 1)
        corner = np.array([0, self._floor, 0]) - self._followed[frame] - travel * recording.times[frame]
        return draw(
            self._cameras[self._shots[number][1:]], subject, Ground(corner, tile, 1.6 * self._size), solids, lines
        )

    def _loose_parts(self, positions: Floats) -> list[Lines]:
        """The segments that are lines or points."""
        lines, first = [], 0
        for segment, material in self._segments:
            if segment.kind != "triangles":
                color = material.color if material else (0.05, 0.05, 0.05, 1.0)
                lines.append(
                    Lines(positions[first + segment.indices[:, [0, -1]]], color, 3 if segment.kind == "points" else 1.3)
                )
            first += len(segment.positions)
        return lines


def _follow(recording: Recording, size: float) -> Floats:
    """The point (frames, 3) that the camera keeps still: level under the hips, without their sway."""
    path, times = recording.hips * [1, 0, 1], recording.times
    if np.ptp(path, axis=0).max() < 0.3 * size:
        return np.tile(path.mean(0), (len(path), 1))
    straight = path[0] + (path[-1] - path[0]) * ((times - times[0]) / (times[-1] - times[0]))[:, None]
    # A window that narrows toward the ends leaves them as they are, so a loop's two ends are seen alike.
    sums = np.concatenate([np.zeros((1, 3)), np.cumsum(path - straight, 0)])
    index = np.arange(len(path))
    reach = np.minimum(np.minimum(index, index[::-1]), round(_SMOOTHING / 2 * len(path) / (times[-1] - times[0])))
    smooth: Floats = straight + (sums[index + reach + 1] - sums[index - reach]) / (2 * reach + 1)[:, None]
    return np.where(transforms.length(smooth - path)[:, None] > size, path, smooth)
