"""What `render --debug` draws over a character."""

import numpy as np

from regalia.geometry.tree import CollisionTree
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Material, Segment
from regalia.model.materials import linear_color
from regalia.raster import shapes
from regalia.raster.lines import Lines
from regalia.raster.picture import Posed
from regalia.raster.scene import gather
from regalia.runtime.engine import Engine
from regalia.runtime.measures import STUCK, measure
from regalia.runtime.takes import Take

LOZENGE, CAPSULE, STUCK_CAPSULE = "#7d7d7dc8", "#1f6fffd0", "#ff1010f8"
BONE, LIMIT, LINK = "#ffd21f", "#14b850", "#ff7a1a"
#: The boxes of a collision tree, by depth.
BOXES = ("#e02fd0", "#00b8d9", "#ff7a1a", "#14b850")
AXES = ("#ff3030", "#30d030", "#3060ff")


class Overlay:
    """Joints, socket axes, lozenges, capsules, limits and links, for any frame of a take."""

    def __init__(self, take: Take, size: float, depth: int | None) -> None:
        self._trees = {node: _boxes(take.engine, node, depth) for node in take.engine.mesh_nodes}
        self._take, self._size, self._setup = take, size, take.engine.setup
        model, drivers = take.engine.model, self._setup.drivers
        self._motion = measure(take) if drivers else None
        self._sockets = [index for index, node in enumerate(model.nodes) if node.socket]
        joints = {*model.joints, *(driver.node for driver in drivers)} or set(range(len(model.nodes)))
        self._joints = sorted(joints.difference(self._sockets))
        self._bones = [(model.nodes[j].parent, j) for j in self._joints if model.nodes[j].parent in joints]
        self._shapes = [index for index, lozenge in enumerate(self._setup.lozenges) if lozenge.node >= 0]
        self._links = np.array([link for row in self._setup.rows for link in row.links], int).reshape(-1, 2)
        self._radii = np.maximum([driver.radius for driver in drivers], 0.003 * size)
        in_rows = {member for row in self._setup.rows for member in row.members}
        outlines: list[Floats] = [np.zeros((0, 2, 3))]
        for index, driver in enumerate(drivers):
            if driver.kind == "pendulum":  # Smaller on a row, where they would hide each other.
                outlines.append(
                    shapes.limit_outline(driver.limit, driver.angle) * driver.bone * (0.3 if index in in_rows else 0.7)
                )
            elif driver.kind == "spring":
                outlines.append(shapes.volume_outline(*driver.volume))
            else:
                outlines.append(np.array([[[0, 0, 0], [0.05 * size * (driver.response == "directed"), 0, 0]]]))
        self._outlines = np.concatenate(outlines)
        self._owners = np.repeat(np.arange(len(drivers)), [len(outline) for outline in outlines[1:]])

    def solids(self, frame: int, offset: Floats) -> list[Posed]:
        """Capsules, and then lozenges, moved by `offset` from their place about the hips."""
        chosen = [self._setup.lozenges[index] for index in self._shapes]
        sizes = np.reshape([lozenge.size for lozenge in chosen], (-1, 3))
        radii = np.maximum([lozenge.radius for lozenge in chosen], 0.002 * self._size)
        parts = [(shapes.lozenges(self._take.lozenges[frame, self._shapes], sizes, radii), LOZENGE)]
        if motion := self._motion:
            stuck = motion.depth[frame] > STUCK
            for which, color in ((~stuck, CAPSULE), (stuck, STUCK_CAPSULE)):
                parts.insert(
                    0,
                    (
                        shapes.capsules(motion.starts[frame, which], motion.ends[frame, which], self._radii[which]),
                        color,
                    ),
                )
        return [
            _translucent(positions + offset, normals, triangles, color)
            for (positions, normals, triangles), color in parts
            if len(triangles)
        ]

    def lines(self, frame: int, offset: Floats) -> list[Lines]:
        matrices = self._take.worlds[frame].reshape(-1, 4, 4)
        origins = matrices[:, :3, 3] + offset
        lines = [
            Lines(origins[np.array(self._bones, int).reshape(-1, 2)], linear_color(BONE), 1.2),
            Lines(origins[self._joints, None].repeat(2, 1), linear_color(BONE), 3.5),
        ]
        if self._motion:
            pivots, axes, normals, _ = self._take.drivers[:, frame, self._owners]
            outlines = self._outlines @ np.stack([axes, np.cross(normals, axes), normals], 1) + pivots[:, None]
            lines.append(Lines(outlines + offset, linear_color(LIMIT), 1.0))
            lines.append(Lines(self._motion.tips[frame, self._links] + offset, linear_color(LINK), 1.6))
        for node, (edges, depths) in self._trees.items():
            ends = transforms.transform_points(matrices[node], edges) + offset
            lines += [
                Lines(ends[depths == depth], linear_color(BOXES[depth % len(BOXES)]), 1.0)
                for depth in np.unique(depths)
            ]
        turns = transforms.orientation(matrices[self._sockets])
        for axis, color in enumerate(AXES):
            ends = origins[self._sockets] + turns[..., axis] * 0.07 * self._size
            lines.append(Lines(np.stack([origins[self._sockets], ends], 1), linear_color(color), 2.2))
        return lines

    def extent(self, frame: int, offset: Floats) -> Floats:
        """Points (n, 3) that a picture of this frame must hold."""
        ends = [lines.ends.reshape(-1, 3) for lines in self.lines(frame, offset)]
        return np.concatenate([*(solid.positions[::7] for solid in self.solids(frame, offset)), *ends])


def _boxes(engine: Engine, node: int, depth: int | None) -> tuple[Floats, Ints]:
    """The edges of the boxes of a mesh's stored tree, or if a depth is asked for of one built
    here; and their depths.
    """
    geometry = engine.model.nodes[node].geometry
    boxes: Floats = np.zeros((0, 2, 3))
    depths: Ints = np.zeros(0, int)
    solid = geometry.collision if geometry else None
    if solid and solid.boxes is not None and solid.depths is not None:
        boxes, depths = solid.boxes.astype(float), solid.depths.astype(int)
    elif depth is not None and not engine.model.nodes[node].skin:
        boxes, depths = (CollisionTree(solid.positions, solid.triangles) if solid else engine.mesh(node).tree).boxes()
    shown = (depths >= 0) & (depths <= (2 if depth is None else depth))
    return shapes.box_edges(boxes[shown]), depths[shown].repeat(12)


def _translucent(positions: Floats, normals: Floats, triangles: Ints, color: str) -> Posed:
    material = Material("", linear_color(color), 0.0, 0.6, alpha_mode="BLEND")
    return Posed(
        gather([(Segment({"POSITION": positions}, triangles), material)]),
        positions,
        normals,
        np.zeros(len(triangles), bool),
    )
