"""The tree that a body would have, for a rig whose own tree is something else.

A rig such as Rigify's holds its deforming joints together with constraints, which no file keeps. They arrive in
pieces: under controls, under the root, or each on its own. Here each piece is hung from the bone that it touches.
"""

import math
import re

import numpy as np

from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints
from regalia.model.humanoid.figure import Figure
from regalia.model.humanoid.roles import NEEDED

#: With fewer pieces than a trunk and two limbs, a rig is whole, but for a prop or an IK target.
_FEWEST_PIECES = 3
#: The work grows as the square of the joints, and no body has more deforming ones than this.
_MOST_JOINTS = 600
#: Joints that share all of their skin count as this many times nearer, so that a tenth of it outweighs most distances.
_SHARED = 100
#: Joints nearer than this fraction of the figure's height are at one place. A collar bone starts at about 0.01.
_NEAR = 0.004
#: A bone points at a joint that is joined to it to within rounding, and roughly at an arm that is set off from it.
_AIMED, _ASIDE = math.radians(1), math.radians(35)
#: Knuckles are about this many times nearer to each other than to the wrist.
_BESIDE = 5
_NUMBER = re.compile(r"\d{1,9}")


def relinked(figure: Figure) -> Figure | None:
    """The same figure with only its deforming joints, in one tree from the hips. None if it is not in pieces."""
    parents = _pieces(figure)
    if list(parents.values()).count(-1) < _FEWEST_PIECES or not len(NEEDED) < len(parents) <= _MOST_JOINTS:
        return None
    nodes = list(parents)
    rows = {-1: -1} | {node: row for row, node in enumerate(nodes)}
    links, places = np.array([rows[parent] for parent in parents.values()]), figure.places[nodes]
    if not np.ptp(places[:, 1]) > 0:
        return None
    bones = _bones(figure, nodes, links)
    sides = _sides(figure, nodes, bones)
    is_middle = sides == 0
    if not is_middle.any():
        return None
    # The skin tells whether a joint hangs from the trunk, but from which part of it is a matter of height.
    shared = _shared_skin(figure, nodes)
    shared[np.ix_(is_middle, ~is_middle)] = shared[np.ix_(is_middle, ~is_middle)].sum(0)
    costs = _gaps(places, bones, is_middle) / (1 + _SHARED * shared)
    costs[(sides[:, None] != sides) & ~is_middle[:, None]] += np.ptp(places) * _SHARED  # A side holds only its own.

    # The hips are where a walk up from the lowest joint of a leg reaches the trunk.
    walk = [int(np.where(is_middle, np.inf, places[:, 1]).argmin())]
    while not is_middle[row := walk[-1]]:
        nearest = next(holder for holder in np.argsort(costs[:, row]) if holder not in walk)
        walk.append(links[row] if links[row] not in (-1, *walk) else nearest)
    grown = _grown(links, costs, _line(links, walk[-1])[-1])
    order = sorted(range(len(nodes)), key=lambda row: len(_line(grown, row)))
    return figure.with_parents({nodes[row]: nodes[grown[row]] if grown[row] >= 0 else -1 for row in order})


def _line(links: Ints, row: int) -> list[int]:
    """A row and all that it hangs from."""
    line = [int(row)]
    while links[line[-1]] >= 0:
        line.append(int(links[line[-1]]))
    return line


def _pieces(figure: Figure) -> dict[int, int]:
    """The deforming joints, each with the nearest one above it or -1. With no skin, all joints but helpers count."""
    joints = [node for node in figure.parents if node in figure.model.joints or not figure.model.joints]
    owners = [node for node in joints if figure.owned[node]]
    kept = set(owners or (node for node in joints if not figure.hints[node].is_helper))
    # A joint between two that own skin is part of the body, though every vertex follows one of those more.
    kept |= {above for node in owners if figure.parents.get(above := figure.parents[node]) in kept}
    if kept:  # A root stands on the floor at the origin, and is no part of the body.
        heights = figure.places[list(kept), 1]
        near = _NEAR * np.ptp(heights)
        kept -= set(np.flatnonzero(transforms.length(figure.places) <= near).tolist() if heights.min() > -near else ())
    nearest = {-1: -1}
    for node, parent in figure.parents.items():
        nearest[node] = parent if parent in kept else nearest[parent]
    return {node: nearest[node] for node in sorted(kept)}


def _sides(figure: Figure, nodes: list[int], bones: Floats) -> Ints:
    """0 for each joint in the middle of the body, and 1 or -1 for the others. Names tell that, or symmetry."""
    named = np.array([{"left": 1, "right": -1}.get(figure.hints[node].side, 0) for node in nodes])
    if np.count_nonzero(named) >= len(NEEDED):
        return named
    # The middle of a bone, since a collar bone may start on the spine.
    points = figure.places[nodes] + bones / 2
    # A body's mirror is square to one of its principal axes. It is not the thinnest, which is that of its depth.
    mirrors = []
    for axis in np.linalg.eigh(np.cov(points.T))[1].T[1:]:
        offsets = points @ axis - np.median(points @ axis)
        misses = transforms.length(points - (points - 2 * offsets[:, None] * axis)[:, None])
        is_own_image = misses.diagonal() <= misses.min(1) + _NEAR * np.ptp(points)
        mirrors.append((misses.min(1).mean(), np.where(is_own_image, 0, np.sign(offsets)).astype(int)))
    return min(mirrors, key=lambda mirror: mirror[0])[1]


def _bones(figure: Figure, nodes: list[int], links: Ints) -> Floats:
    """(joints, 3): from each joint to the far end of its bone, where a child, a name or its axis tells that."""
    places = figure.places[nodes]
    bones = _along_axes(places, transforms.unit(figure.bound[nodes, :3, 1]))
    for line in _series(figure, nodes):
        steps = np.diff(places[line], axis=0)
        if (transforms.dot(steps[1:], steps[:-1]) > 0).all():  # Numbers that wander about the body mean nothing.
            bones[line[:-1]] = np.where(bones[line[:-1]].any(1, keepdims=True), bones[line[:-1]], steps)
    only = np.flatnonzero((links >= 0) & (np.bincount(links + 1)[links + 1] == 1))
    bones[links[only]] = places[only] - places[links[only]]
    return bones


def _along_axes(places: Floats, axes: Floats) -> Floats:
    """Blender's bones run along their Y axes, each as far as the joint that it points at. Zeros for any other rig."""
    offsets = places - places[:, None]
    distances, along = transforms.length(offsets), np.einsum("ijk,ik->ij", offsets, axes)
    angles = np.arccos(np.clip(along / np.maximum(distances, _NEAR * np.ptp(places)), -1, 1))
    is_aimed = angles.min(1) < _AIMED
    if is_aimed.mean() < 1 / 3 or (axes[is_aimed, 1] > 0).all():  # Unturned joints all point up, even in a leg.
        return np.zeros_like(places)
    ends = np.where(angles < _ASIDE, distances * (_AIMED + angles), np.inf)
    return np.asarray(axes * (along[range(len(places)), ends.argmin(1)] * np.isfinite(ends.min(1)))[:, None])


def _series(figure: Figure, nodes: list[int]) -> list[list[int]]:
    """The rows of joints whose names differ only by numbers, such as `spine` and `spine.001`, in their order."""
    series: dict[str, list[tuple[list[int], int]]] = {}
    for row, node in enumerate(nodes):
        name = figure.model.nodes[node].name
        numbers = [int(number) for number in _NUMBER.findall(name)]
        series.setdefault("".join(filter(str.isalpha, name)), []).append((numbers, row))
    return [[row for _, row in sorted(members)] for members in series.values() if len(members) > 1]


def _gaps(places: Floats, bones: Floats, is_middle: Bools) -> Floats:
    """(joints, joints): how far each joint (column) is from where it could hang on each other one (row)."""
    offsets = places - places[:, None]
    # On the trunk, that is anywhere along a bone. It stops short of its end, which belongs to the joint there.
    along = np.einsum("ijk,ik->ij", offsets, bones) / np.maximum(transforms.dot(bones, bones), 1e-30)[:, None]
    on_trunk = transforms.length(offsets - along.clip(0, 0.99)[..., None] * bones[:, None])
    # In a limb, it is the end of a bone, or a joint that lies behind. So a finger takes the hand, not its neighbour.
    distances, ahead = transforms.length(offsets), np.einsum("ijk,jk->ij", offsets, transforms.unit(bones))
    from_joint = distances + _BESIDE * (distances - ahead) * bones.any(1)
    from_end = transforms.length(offsets - bones[:, None])
    from_end[(from_end > from_end.min(1, keepdims=True)) | ~bones.any(1, keepdims=True)] = (
        np.inf
    )  # An end holds one joint.
    gaps = np.where(is_middle[:, None], on_trunk, np.minimum(from_joint, from_end))
    # A joint right at the end of a bone hangs from nothing else. Of bones that end there, it takes the shortest.
    joined = np.where(from_end <= _AIMED * distances, distances, np.inf)
    return np.asarray(gaps + np.ptp(places) * _SHARED * (joined > joined.min(0)))


def _shared_skin(figure: Figure, nodes: list[int]) -> Floats:
    """(joints, joints): of the vertices that each joint (column) moves, the part that it shares with each other."""
    count = len(nodes) + 1
    rows, shared = np.full(len(figure.model.nodes), -1), np.zeros(count * count)
    rows[nodes] = range(len(nodes))
    for node in figure.model.nodes:
        for segment in node.geometry.segments if node.geometry and node.skin else ():
            if node.skin and segment.joints is not None and segment.weights is not None and segment.joints.shape[1] > 1:
                first, second = (rows[list(node.skin.joints)] % count)[segment.joints[:, :2].T]
                shared += np.bincount(first * count + second, segment.weights[:, 1], len(shared))
    pairs = shared.reshape(count, count)[:-1, :-1]
    pairs = pairs + pairs.T
    return np.asarray(pairs / np.maximum(pairs.sum(0), 1e-30))


def _grown(links: Ints, costs: Floats, root: int) -> Ints:
    """Prim's algorithm: from one piece, hang on whichever other costs least, until none is left."""
    tops = np.array([_line(links, row)[-1] for row in range(len(links))])
    grown, is_loose = links.copy(), links < 0
    cheapest, holders = np.full(len(links), np.inf), np.full(len(links), root)
    for _ in range(is_loose.sum() - 1):
        is_loose[root] = False
        piece = np.flatnonzero(tops == root)
        offers = costs[piece].min(0)
        holders = np.where(offers < cheapest, piece[costs[piece].argmin(0)], holders)
        cheapest = np.minimum(offers, cheapest)
        root = int(np.flatnonzero(is_loose)[cheapest[is_loose].argmin()])
        grown[root] = holders[root]
    return grown
