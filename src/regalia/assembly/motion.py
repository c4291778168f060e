"""Simulated attachments to `Driver`s: which nodes they move, about which axes, with which numbers."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regalia.assembly.skeleton import Hierarchy, NodeTransforms, Skeleton
from regalia.definition import ChainAttachment, Location, Pendulum, Projection, RowAttachment, Spring
from regalia.definition.attachments import Hanging, Simulated, Socket
from regalia.definition.fabric import with_preset
from regalia.definition.kinds import Ramp, along
from regalia.definition.motion import SOCKET_ROD
from regalia.errors import suggest, warn
from regalia.maths import transforms
from regalia.maths.arrays import Floats
from regalia.model.names import is_pattern, matches
from regalia.rig.setup import Driver, Row

#: Short, loose links resonate and flail, so chains and rows are stiffer and more damped than sockets.
SOCKET_DEFAULTS = {"damping": 1.0, "stiffness": 0.0}
CHAIN_DEFAULTS = {"damping": 4.0, "stiffness": 10.0}
#: The rod that sets a link's period, in metres. It is a socket's default too; a short bone's own would swing too fast.
CHAIN_ROD = 0.5
#: A pendulum cannot move its own pivot out of a lozenge, so the link above must keep it out. That link's capsule is
#: OVERLAP times its bone, and each link's radius is THINNING times the last, down to THINNEST times the root's.
OVERLAP, THINNING, THINNEST = 1.25, 0.97, 0.7
#: The bone length, in metres, of a joint that has neither a child nor a parent to take one from.
LONE_BONE = 0.07

_GRID = re.compile(r"(.*_x)(\d+)(_.*)")


class Collider(NamedTuple):
    """What drivers need to know of a lozenge, which leaves out its shape."""

    name: str
    #: The nodes that move it: its joint, and all above that.
    carriers: frozenset[int]


def not_moved_by(nodes: Sequence[int], lozenges: Sequence[int], colliders: Sequence[Collider]) -> tuple[int, ...]:
    """Those of some lozenges, given as indices into `colliders`, that none of the nodes carries."""
    return tuple(index for index in lozenges if colliders[index].carriers.isdisjoint(nodes))


def make_drivers(
    attachment: Simulated,
    location: Location,
    socket: tuple[int, int] | None,
    hierarchy: Hierarchy,
    world: NodeTransforms,
    rest_world: NodeTransforms,
    colliders: Sequence[Collider],
    *,
    lenient: bool,
) -> tuple[list[Driver], list[Row]]:
    """The drivers of one attachment, and its rows, whose members count from the first of those drivers.

    `socket` is the joint and the node of an attachment that is a socket. `world` is the `Tree`'s bind pose and
    `rest_world` the `Model`'s; they differ only by rounding.
    """
    motions, rows = _Motions(hierarchy, world, rest_world, colliders, lenient=lenient), list[Row]()
    if isinstance(attachment, Socket) and socket:
        drivers = motions.socket(attachment, *socket, location)
    elif isinstance(attachment, ChainAttachment):
        drivers = _with_fabric(motions.chain(attachment, location), attachment, "hair")
    elif isinstance(attachment, RowAttachment):
        drivers, rows = motions.rows(attachment, location)
        drivers = _with_fabric(drivers, attachment, "cotton")
    else:  # A lenient definition has gone on without its joint.
        return [], []
    if attachment.pendulum and (name := attachment.pendulum.centre):
        centre = Skeleton(hierarchy, world).find(name, location / "pendulum" / "centre")
        drivers = [
            dataclasses.replace(each, centre=centre, air=0.0, turbulence=0.0) if each.kind == "pendulum" else each
            for each in drivers
        ]
    return drivers, rows


def _with_fabric(drivers: list[Driver], attachment: Hanging, usual: str) -> list[Driver]:
    """The drivers of a chain or of rows, with what the mesh solver needs. Projections are for the rods alone."""
    fabric, reach = with_preset(attachment.fabric, usual), attachment.reach
    return [
        dataclasses.replace(
            driver,
            solver=attachment.solver,
            fabric=fabric,
            reach=None if reach is None else along(reach, driver.fraction),
        )
        if driver.kind == "pendulum"
        else driver
        for driver in drivers
    ]


class _Motions:
    def __init__(
        self,
        hierarchy: Hierarchy,
        world: NodeTransforms,
        rest_world: NodeTransforms,
        colliders: Sequence[Collider],
        *,
        lenient: bool,
    ) -> None:
        self._hierarchy, self._skeleton, self._rest_world = hierarchy, Skeleton(hierarchy, world), rest_world
        self._colliders, self._lenient = colliders, lenient

    def _position(self, nodes: int | list[int]) -> Floats:
        """Where nodes are in character space, in the bind pose."""
        return self._rest_world[nodes][..., :3, 3]

    def socket(self, attachment: Socket, joint: int, socket: int, location: Location) -> list[Driver]:
        table = attachment.simulation
        if table is None:
            return []
        location /= type(table).__name__.lower()
        node = joint if attachment.drives_joint else socket
        socket_to_node = self._skeleton.inverse_transform(node, location) @ self._skeleton.world[socket]
        linear = socket_to_node[:3, :3]
        values = self._common_values(table, 0.0, SOCKET_DEFAULTS, self._collisions(table, [node], location))
        values |= {"attachment": attachment.name, "node": node, "pivot": socket_to_node[:3, 3]}
        if node == joint:
            values["translation"] = linear @ attachment.pivot_offset
        if isinstance(table, Spring):
            x, z = table.range_rotation
            axis = transforms.rotate(transforms.from_euler([x, 0, z]), [0, 0, 1])
            volume = (table.range, table.range * table.range_scale[0], table.range * table.range_scale[1])
            return [Driver(kind="spring", axis=linear @ axis, target=linear @ table.target, volume=volume, **values)]
        if isinstance(table, Projection):
            return [self._projection(table, 0.0, linear, values, location)]
        rod = table.axis or SOCKET_ROD
        size, axis = math.hypot(*rod), transforms.unit(rod)
        values |= _swings(table, [0.0], linear, axis[None], axis[None], transforms.perpendicular(axis[None]))[0]
        capsule = size if table.capsule is None else along(table.capsule, 0)
        driver = Driver(length=size, bone=size, capsule=capsule, **values)
        rotation = transforms.from_matrix(transforms.orientation(socket_to_node))
        if node == socket or rotation[3] > 1 - 1e-12:
            return [driver]
        # The joint takes on the socket's orientation, so the socket must undo that rotation.
        back = Driver(
            attachment=attachment.name, node=socket, kind="projection", rotation=transforms.conjugate(rotation)
        )
        return [dataclasses.replace(driver, rotation=rotation), back]

    def chain(self, attachment: ChainAttachment, location: Location) -> list[Driver]:
        if attachment.path:
            return self._path(attachment, location)
        depths: dict[int, int] = {}
        for start in self._skeleton.find_all(attachment.joint, location / "joint"):
            pending = [] if start in depths else [(start, 0)]
            while pending:
                node, depth = pending.pop()
                depths[node] = depth
                pending += [(child, depth + 1) for child in reversed(self._links_below(node))]
        below: dict[int, int] = {}
        for node in reversed(depths):
            below[node] = max((below[child] + 1 for child in self._links_below(node)), default=0)
        lozenges = self._collisions(attachment.pendulum, list(depths), location / "pendulum")
        fractions = [depth / max(depth + below[node], 1) for node, depth in depths.items()]
        bones = np.array([self._bone(node) for node in depths])
        return self._chain_links(attachment, depths, bones, fractions, lozenges, location)

    def _path(self, attachment: ChainAttachment, location: Location) -> list[Driver]:
        nodes = [self._skeleton.find(attachment.joint, location / "joint")]
        for position, name in enumerate(attachment.path):
            nodes.append(self._skeleton.find(name, location / "path" / position))
            if nodes[-2] not in self._hierarchy.ancestors(nodes[-1]):
                raise (location / "path" / position).error(f"{name!r} does not hang from the joint before it.")
            if transforms.length(self._position(nodes[-1]) - self._position(nodes[-2])) < 1e-5:
                raise (location / "path" / position).error(f"{name!r} is where the joint before it is. Leave one out.")
        lozenges = self._collisions(attachment.pendulum, nodes[:-1], location / "pendulum")
        depths = {node: depth for depth, node in enumerate(nodes[:-1])}
        fractions = [depth / max(len(nodes) - 2, 1) for depth in depths.values()]
        return self._chain_links(
            attachment, depths, np.diff(self._position(nodes), axis=0), fractions, lozenges, location
        )

    def _chain_links(
        self,
        chain: ChainAttachment,
        depths: dict[int, int],
        bones: Floats,
        fractions: list[float],
        lozenges: tuple[int, ...],
        location: Location,
    ) -> list[Driver]:
        axes, rods = self._local_axes(list(depths), bones, location)
        swings = _swings(chain.pendulum, fractions, axes, rods, rods, transforms.perpendicular(rods))
        return [
            Driver(attachment=chain.name, **swing, **self._link(chain.pendulum, fraction, depth, node, bone, lozenges))
            for (node, depth), bone, fraction, swing in zip(depths.items(), bones, fractions, swings, strict=True)
        ]

    def rows(self, attachment: RowAttachment, location: Location) -> tuple[list[Driver], list[Row]]:
        grid = self._grid(attachment.joint, location / "joint")
        table = attachment.projection or attachment.pendulum or Pendulum()
        location /= type(table).__name__.lower()
        lozenges = self._collisions(table, [node for row in grid for node in row], location)
        starts = {row[0] for row in grid}
        depths = [len(starts.intersection(self._hierarchy.ancestors(row[0]))) for row in grid]
        drivers: list[Driver] = []
        rows = []
        for nodes, depth in zip(grid, depths, strict=True):
            fraction = depth / max(*depths, 1)
            if isinstance(table, Projection):
                values = self._common_values(table, fraction, CHAIN_DEFAULTS, lozenges) | {
                    "attachment": attachment.name
                }
                for node, axes in zip(nodes, self._local_axes(nodes, np.ones(3), location)[0], strict=True):
                    drivers.append(self._projection(table, fraction, axes, values | {"node": node}, location))
                continue
            bones = np.array([self._bone(node, lone=(1, 0, 0)) for node in nodes])
            members = tuple(range(len(drivers), len(drivers) + len(nodes)))
            swings = self._row_swings(attachment, table, fraction, nodes, bones, location)
            for column, (node, bone, swing) in enumerate(zip(nodes, bones, swings, strict=True)):
                values = self._link(table, fraction, depth, node, bone, lozenges) | swing
                drivers.append(
                    Driver(
                        attachment=attachment.name,
                        max_speed=along(attachment.max_speed, fraction),
                        turbulence=attachment.turbulence[1],
                        phase=attachment.turbulence[0] * (column - 2 * depth),
                        **values,
                    )
                )
            tips = self._position(nodes) + bones
            spans = transforms.length(np.roll(tips, -1, 0) - tips)[
                : None if attachment.cycle and len(nodes) > 2 else -1
            ]
            rows.append(
                Row(members, spans, along(attachment.stretch, fraction), round(along(attachment.relax, fraction)))
            )
        return drivers, rows

    def _grid(self, pattern: str, location: Location) -> list[list[int]]:
        """The rows that start at the matching joints, each running up to its first missing column."""
        tree, namesakes, grid = self._skeleton, self._skeleton.named, []
        for start in tree.find_all(pattern, location):
            name = tree.nodes[start].name
            if (parts := _GRID.fullmatch(name)) and int(parts[2]) == 0:
                # Where two parts bring the same grid, each row stays within its own.
                copy, row = namesakes[name].index(start), [start]
                while others := namesakes.get(f"{parts[1]}{len(row):0{len(parts[2])}}{parts[3]}"):
                    row.append(others[min(copy, len(others) - 1)])
                if any(set(row).intersection(self._hierarchy.ancestors(node)) for node in row):
                    raise location.error(
                        f"the joints of the row {name!r} hang from each other. The x counter must run sideways."
                    )
                grid.append(row)
        if not grid:
            firsts = [name for name in namesakes if re.search(r"_x0+_", name)]
            raise location.error(
                f"a row starts at a joint named like cape_x00_y01, and {pattern!r} is none. {suggest(pattern, firsts)}"
            )
        return grid

    def _row_swings(
        self,
        attachment: RowAttachment,
        table: Pendulum,
        fraction: float,
        nodes: list[int],
        bones: Floats,
        location: Location,
    ) -> list[dict[str, Any]]:
        """A row's cone has its joint's axes. If X does not run along the bone, they are first aligned with it."""
        axes, rods = self._local_axes(nodes, bones, location)
        roll, y, z = attachment.cone_rotation
        cones = transforms.arc([1, 0, 0], rods)
        for axis, degrees in (([0, 1, 0], y), ([0, 0, 1], z), ([1, 0, 0], roll)):
            cones = transforms.multiply(cones, transforms.about(axis, degrees)) if degrees else cones
        cone_axes, missed = transforms.to_matrix(cones), np.degrees(transforms.angle_between([1, 0, 0], rods)).tolist()
        swings = _swings(table, [fraction] * len(nodes), axes, rods, cone_axes[..., 0], cone_axes[..., 2])
        return [
            swing | {"misalignment": angle if self._next(node) >= 0 else 0.0}
            for node, swing, angle in zip(nodes, swings, missed, strict=True)
        ]

    def _links_below(self, node: int) -> list[int]:
        """The children that continue a chain: joints in a skeleton, and any node in a tree of rigid parts."""
        nodes = self._hierarchy.nodes
        children = [
            child for child in self._hierarchy.children[node] if not nodes[child].socket and not nodes[child].skin
        ]
        if node in self._hierarchy.skeletal:
            return [child for child in children if child in self._hierarchy.skeletal]
        return [child for child in children if child not in self._hierarchy.helpers]

    def _next(self, node: int) -> int:
        """The node that a joint's bone points at: that with the longest chain below, or an end marker; or -1."""
        nodes = self._hierarchy.nodes
        markers = [
            c
            for c in self._hierarchy.children[node]
            if not (nodes[c].socket or nodes[c].geometry or c in self._hierarchy.helpers)
        ]
        for child in sorted(
            self._links_below(node) or markers, key=lambda child: -self._hierarchy.chain_lengths[child]
        ):
            if math.dist(self._position(child).tolist(), self._position(node).tolist()) > 1e-5:
                return child
            if (further := self._next(child)) >= 0:
                return further
        return -1

    def _bone(self, node: int, lone: tuple[int, int, int] = (0, 1, 0)) -> Floats:
        """From a joint to its tip, in character space. A leaf continues the bone that leads to it."""
        if (child := self._next(node)) >= 0:
            return np.asarray(self._position(child) - self._position(node))
        parent = self._hierarchy.nodes[node].parent
        bone: Floats = self._position(node) - self._position(parent)
        in_grid = parent >= 0 and _GRID.fullmatch(self._hierarchy.nodes[parent].name)
        if parent < 0 or transforms.length(bone) < 1e-5 or (lone[0] and not in_grid):
            return transforms.orientation(self._skeleton.world[node]) @ np.multiply(lone, LONE_BONE)
        return bone

    def _local_axes(self, nodes: list[int], bones: Floats, location: Location) -> tuple[Floats, Floats]:
        """For each node: the matrix from metres along its axes to its own coordinates, and its bone's direction."""
        linear = self._rest_world[nodes][:, :3, :3].copy()
        self._skeleton.inverse_transform(
            nodes[np.abs(np.linalg.det(linear)).argmin()], location
        )  # Refuses a collapsed one.
        orientations = transforms.orientation(linear)
        return np.linalg.solve(linear, orientations), transforms.unit((bones[..., None, :] @ orientations)[:, 0])

    def _link(
        self, table: Pendulum, fraction: float, depth: int, node: int, bone: Floats, lozenges: tuple[int, ...]
    ) -> dict[str, Any]:
        values = self._common_values(table, fraction, CHAIN_DEFAULTS, lozenges)
        size = math.hypot(*bone.tolist())
        capsule = size if table.capsule is None else along(table.capsule, fraction)
        if table.capsule is None and table.contact == "capsule":
            capsule *= OVERLAP if self._links_below(node) else 1
            values["radius"] *= 1 if isinstance(table.radius, Ramp) else max(THINNING**depth, THINNEST)
        length = max(size, 0.001) if isinstance(table.length, str) else along(table.length or CHAIN_ROD, fraction)
        return values | {"node": node, "bone": size, "capsule": capsule, "length": length}

    @staticmethod
    def _common_values(
        table: Pendulum | Spring | Projection, fraction: float, defaults: dict[str, float], lozenges: tuple[int, ...]
    ) -> dict[str, Any]:
        values: dict[str, Any] = {"response": table.response, "lozenges": lozenges, "meets_all": "*" in table.collide}
        values["fraction"] = fraction
        for key in ("radius", "mass", "gravity", "damping", "stiffness", "air", "fps"):
            if hasattr(table, key):
                given = getattr(table, key)
                values[key] = defaults.get(key, 0.0) if given is None else along(given, fraction)
        return values

    def _projection(
        self, table: Projection, fraction: float, axes: Floats, values: dict[str, Any], location: Location
    ) -> Driver:
        toward = self._skeleton.find(table.toward, location / "toward") if table.toward else -1
        return Driver(
            kind="projection",
            axis=axes @ transforms.unit(table.axis or SOCKET_ROD),
            capsule=along(table.capsule, fraction),
            toward=-1 if toward == values["node"] else toward,
            **values,
        )

    def _collisions(
        self, table: Pendulum | Spring | Projection, nodes: list[int], location: Location
    ) -> tuple[int, ...]:
        """The lozenges that a `collide` list means, without those that the attachment itself moves."""
        names = [collider.name for collider in self._colliders]
        chosen: dict[int, None] = {}
        for position, pattern in enumerate(table.collide):
            found = [index for index, name in enumerate(names) if matches(name, pattern)]
            if not found and pattern != "*":
                cause = "no lozenge matches" if is_pattern(pattern) else "there is no lozenge"
                error = (location / "collide" / position).error(f"{cause} {pattern!r}. {suggest(pattern, names)}")
                if not self._lenient:
                    raise error
                warn(str(error))
            chosen.update(dict.fromkeys(found))
        return not_moved_by(nodes, list(chosen), self._colliders)


def _swings(
    table: Pendulum, fractions: list[float], axes: Floats, rods: Floats, centres: Floats, normals: Floats
) -> list[dict[str, Any]]:
    """The rods, limits and targets of some pendula. `axes` take the unit vectors into each node's coordinates."""
    planes, (tilt, azimuth), targets = (
        [along(table.plane_rotation, fraction) for fraction in fractions],
        table.target,
        centres,
    )
    if any(planes):
        normals = transforms.rotate(transforms.about(centres, planes), normals)
    if tilt:
        targets = transforms.rotate(
            transforms.about(centres, azimuth), transforms.rotate(transforms.about(normals, tilt), centres)
        )
    vectors = np.stack([rods, centres, normals, targets], 1) @ np.swapaxes(axes, -1, -2)
    common = {"kind": "pendulum", "limit": table.limit, "tip_only": table.contact == "tip"}
    return [
        common | {"angle": along(table.angle, fraction), "rod": rod, "axis": axis, "normal": normal, "target": target}
        for fraction, (rod, axis, normal, target) in zip(fractions, vectors, strict=True)
    ]
