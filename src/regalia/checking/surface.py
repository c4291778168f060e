"""A character's drawn triangles, sorted into what is loose, the body and props."""

from typing import NamedTuple

import numpy as np

from regalia.geometry.moving_mesh import MovingMesh
from regalia.geometry.topology import components
from regalia.maths import transforms
from regalia.maths.arrays import Array, Bools, Floats, Ints
from regalia.model import Model
from regalia.model.humanoid import ARM, find_humanoid
from regalia.model.humanoid.limb_bones import limb_bones
from regalia.offline.recording import Recording
from regalia.runtime.prototype import Prototype

#: As fractions of the height: a vertex is loose if a swing of one radian would move it this far, and part of the body
#: if less than this. The seam between the two is neither.
_LOOSE, _STILL = 0.01, 1e-4
#: Skin that spans less than this fraction of the height is only clothing, on a body of rigid parts.
_SKINNED_BODY = 0.5
#: A leg's bone ends below this fraction of the height, and drops by more than this. So a beast's four legs count too.
_HIPS, _LEG_DROP = 0.4, 0.05
#: What hangs lower than the body by this fraction of the height shows that the body does not stand on the floor.
_HANGING = 0.05
#: Positions are clamped to this many metres, within which the queries' float32 products stay finite.
_FARTHEST = 1e6


class _Driven(NamedTuple):
    """What the simulation does to each node."""

    #: The nearest driver at or above it, or -1.
    driver: Ints
    #: The highest node at or above it that swings, or -1; and how far springs and projections can slide it.
    pivot: Ints
    slide: Floats


def _driven(prototype: Prototype) -> _Driven:
    count = len(prototype.model.nodes) + 1  # The last entry is the parent of the roots.
    driver, pivot, slide = np.full(count, -1), np.full(count, -1), np.zeros(count)
    for number, each in enumerate(prototype.setup.drivers):
        if each.kind != "projection" or driver[each.node] < 0:
            driver[each.node] = number
        if each.kind == "spring":
            slide[each.node] += max(each.volume)
        else:
            pivot[each.node] = each.node
    for node, parent in enumerate(prototype.model.parents.tolist()):
        driver[node] = driver[parent] if driver[node] < 0 else driver[node]
        pivot[node] = pivot[node] if pivot[parent] < 0 else pivot[parent]
        slide[node] += slide[parent]
    return _Driven(driver, pivot, slide)


def _influences(model: Model, meshes: list[int]) -> tuple[Ints, Floats]:
    """The nodes that move each vertex of some meshes, heaviest first, and their weights."""
    parts: list[tuple[Array, Array]] = [(np.zeros((0, 1), int), np.zeros((0, 1)))]
    for mesh in meshes:
        skin = model.nodes[mesh].skin
        for segment, _ in model.nodes[mesh].painted():
            if skin and segment.joints is not None and segment.weights is not None:
                parts.append((np.array(skin.joints)[segment.joints], segment.weights))
            else:
                parts.append((np.full((len(segment.positions), 1), mesh), np.ones((len(segment.positions), 1))))
    width = max(nodes.shape[1] for nodes, _ in parts)
    nodes, weights = (
        np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in side])
        for side in zip(*parts, strict=True)
    )
    return nodes, weights


class Surface:
    """Vertices and triangles are those of all meshes in order, as a picture has them.

    Positions are in solver space, but for their height, which is the character's own. So the floor stays where it is.
    """

    def __init__(self, prototype: Prototype) -> None:
        self._prototype, model = prototype, prototype.model
        meshes = prototype.meshes.nodes
        segments = [(mesh, segment) for mesh in meshes for segment, _ in model.nodes[mesh].painted()]
        counts = [len(segment.positions) for _, segment in segments]
        firsts = np.cumsum([0, *counts])
        own = (segment.triangles.astype(int) + first for (_, segment), first in zip(segments, firsts, strict=False))
        self.triangles: Ints = np.concatenate([np.zeros((0, 3), int), *own])
        #: For each vertex, its mesh's node.
        self.mesh: Ints = np.repeat([mesh for mesh, _ in segments], counts).astype(int)
        bind_pose = np.concatenate([model.rest_world, np.eye(4)[None]]).reshape(1, -1, 16).astype(np.float32)
        #: (vertices, 3): the bind pose, unsimulated.
        self.rest: Floats = self._skinned(prototype.compiled.rest[None], bind_pose)[0]
        nodes, weights = _influences(model, meshes)
        #: For each vertex, its heaviest joint; or its mesh's node, if that is rigid.
        self.joint: Ints = nodes[:, 0]

        owners = prototype.names.owners
        is_held = np.isin(self.mesh, [mesh for mesh in meshes if owners[mesh].attachment in prototype.rig.sockets])
        is_skinned = np.isin(self.mesh, [mesh for mesh in meshes if model.nodes[mesh].skin])
        is_own = ~is_held if not is_held.all() else is_held
        if self._span(is_own & is_skinned) > _SKINNED_BODY * self._span(is_own):
            is_own &= is_skinned
        #: What lengths are judged by. One that lies flat has a quarter of its length instead.
        self.height = max(self._span(is_own), self._span(is_own, 0) / 4, self._span(is_own, 2) / 4, 1e-6)

        driven = _driven(prototype)
        pivots = driven.pivot[nodes]
        levers = np.where(pivots < 0, 0, transforms.length(self.rest[:, None] - model.rest_world[:, :3, 3][pivots]))
        swings = weights * (levers + driven.slide[nodes])
        swing, is_solid = swings.sum(1), np.isin(self.mesh, [m for m in meshes if "collisions" in owners[m].marks])
        is_still = swing < _STILL * self.height
        #: The numbers of the loose triangles that have an area, and those areas.
        loose = np.flatnonzero((swing > _LOOSE * self.height)[self.triangles].all(1))
        a, b, c = self.rest[self.triangles[loose]].astype(float).swapaxes(0, 1)
        areas = transforms.length(np.cross(b - a, c - a)) / 2
        self.loose: Ints = loose[areas > 0]
        self.areas: Floats = areas[areas > 0]
        self.cloth = MovingMesh(self.rest, self.triangles[self.loose])
        self.body, self.props = (
            MovingMesh(self.rest, self.triangles[(is_still & which)[self.triangles].all(1)])
            for which in (is_own, ~is_own & is_solid)
        )
        self._body_vertices = np.unique(self.body.triangles)

        corner = self.cloth.triangles[np.arange(len(self.loose)), swing[self.cloth.triangles].argmax(1)]
        mover = nodes[corner, swings[corner].argmax(1)]
        #: The attachments that are simulated, and for each loose triangle the one that moves it most.
        self.attachments = list(prototype.setup.by_attachment())
        numbers = np.array([self.attachments.index(each.attachment) for each in prototype.setup.drivers], int)
        self.owner: Ints = numbers[driven.driver[mover]]
        #: For each loose triangle, the node that it hangs from, or -1.
        self.anchor: Ints = np.append(model.parents, -1)[np.where(driven.pivot[mover] < 0, mover, driven.pivot[mover])]
        #: For each loose triangle, a number for its garment: each grid of rows is one, and so is the rest of a mesh.
        sheet = self._sheets()[driven.driver[mover]]
        self.layer: Ints = np.where(sheet < 0, self.mesh[corner], len(model.nodes) + sheet)
        self._sole = float(self.rest[self._body_vertices, 1].min(initial=np.inf))
        self._ground = self._find_ground()
        #: (bones, 2): nodes. Those that pass through something loose as it was modelled are left out.
        self.legs, self.arms = self._clear(self._leg_bones()), self._clear(self._arm_bones())

    def _span(self, chosen: Bools, axis: int = 1) -> float:
        return float(np.ptp(self.rest[chosen, axis])) if chosen.any() else 0.0

    def _skinned(self, poses: Array, matrices: Array) -> Floats:
        meshes, origins = self._prototype.meshes, np.tile(np.eye(4).ravel(), (len(matrices), 1))
        origins[:, 7] = -matrices[:, -1, 7]
        weights = poses[:, len(self._prototype.model.nodes) :]
        parts = [meshes.skinned(node, weights, matrices, origins, normals=False)[0] for node in meshes.nodes]
        return _bounded(np.concatenate([np.zeros((len(matrices), 0, 3), np.float32), *parts], 1))

    def positions(self, recording: Recording, frames: slice) -> Floats:
        """float32 (frames, vertices, 3)."""
        return self._skinned(recording.poses[frames], recording.matrices[frames])

    def bones(self, recording: Recording, frames: slice, nodes: Ints) -> Floats:
        """The ends (frames, bones, 2, 3) of bones given as (bones, 2)."""
        origins = recording.matrices[frames, :, 3:12:4]
        return _bounded(origins[:, nodes] - origins[:, -1, None, None] * np.array([0, 1, 0], np.float32))

    def _sheets(self) -> Ints:
        """For each driver of a row, the lowest driver of its grid; -1 for all others."""
        setup, parents = self._prototype.setup, self._prototype.model.parents
        members = {setup.drivers[member].node: member for row in setup.rows for member in row.members}
        links = [link for row in setup.rows for link in row.links]
        links += [(member, members[parents[node]]) for node, member in members.items() if parents[node] in members]
        lowest = components(len(setup.drivers), *np.array(links, int).reshape(-1, 2).T)
        return np.where(np.isin(np.arange(len(lowest)), list(members.values())), lowest, -1)

    def _find_ground(self) -> float:
        """The definition's floor, or else what the character stands on; -inf for one that only hangs."""
        if (ground := self._prototype.rig.definition.ground) is not None:
            return ground
        hem = float(self.rest[self.cloth.triangles, 1].min(initial=np.inf)) + _HANGING * self.height
        return next((level for level in (self._sole, 0.0) if level < hem), -np.inf)

    def ground(self, positions: Floats) -> tuple[float, Floats]:
        """The floor's height; and that in each frame, where it gives way as far as a clip sinks the body into it."""
        if not len(self._body_vertices) or self._ground == -np.inf:
            return self._ground, np.full(len(positions), self._ground)
        sunk = min(self._ground, self._sole) - positions[:, self._body_vertices, 1].min(1)
        return self._ground, self._ground - sunk.clip(0)

    def _leg_bones(self) -> Ints:
        model = self._prototype.model
        joints = np.unique(self.joint[self._body_vertices])
        # A rigid part is often a node of its own, below its joint.
        joints = np.union1d(joints, model.parents[np.intersect1d(joints, self.mesh)])
        children = joints[joints >= 0]
        children = children[np.isin(model.parents[children], children)]
        bones = np.stack([model.parents[children], children], 1)
        tops, ends = model.rest_world[bones.T, 1, 3]
        return np.asarray(bones[(ends < self._sole + _HIPS * self.height) & (tops - ends > _LEG_DROP * self.height)])

    def _arm_bones(self) -> Ints:
        humanoid = find_humanoid(self._prototype.model, self._prototype.rig.roles)
        roles = humanoid.roles if humanoid else {}
        return np.array(limb_bones(roles, ARM), int).reshape(-1, 2)

    def _clear(self, bones: Ints) -> Ints:
        ends = self._prototype.model.rest_world[:, :3, 3][bones]
        return np.asarray(bones[self.pierced(self.rest[None], ends[None])[0] < 0])

    def pierced(self, positions: Floats, bones: Floats) -> Ints:
        """(frames, bones): a loose triangle that each bone passes through, as an index of `loose`; or -1."""
        return self.cloth.crossings(positions, bones, self.layer, np.full(bones.shape[1], -1))


def _bounded(points: Floats) -> Floats:
    """In place. A pose that is not finite, as under a scale of 1e30, then measures as nonsense but harms nothing."""
    if not -_FARTHEST <= points.min(initial=0) <= points.max(initial=0) <= _FARTHEST:
        np.nan_to_num(points, copy=False).clip(-_FARTHEST, _FARTHEST, out=points)
    return points
