"""One skin for the meshes of a skeleton, so that they can be merged. No vertex moves in any pose."""

import dataclasses
from collections.abc import Collection, Sequence

import numpy as np

from regalia.geometry.topology import components
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Model, Node, Segment, Skin
from regalia.model.edit import with_segments


def weighted_joints(node: Node) -> Ints:
    """The positions, in a mesh's skin, of the joints that move some vertex of some level."""
    used = [
        segment.joints[segment.weights > 0] if segment.joints is not None and segment.weights is not None else [0]
        for level in (node.geometry.levels if node.geometry else ())
        for segment in level.segments
    ]
    return np.unique(np.concatenate([np.zeros(0, int), *used]))


class _Palette:
    """The joints of a skin that is being put together.

    Two inverse binds agree if they place a mesh alike to within `slack`, as a fraction of its size.
    """

    def __init__(self, model: Model, slack: float) -> None:
        self._model, self._slack = model, slack
        #: A node and an inverse bind for each joint that has weights. A node that is bound in two ways is there twice.
        self.entries: list[tuple[int, Floats]] = []
        #: For each mesh: the matrix that takes its vertices to this skin's space, and the entry of each of its joints.
        self.meshes: dict[int, tuple[Floats, Ints]] = {}

    @property
    def repeats(self) -> int:
        return len(self.entries) - len({node for node, _ in self.entries})

    def with_meshes(self, meshes: Sequence[int]) -> "_Palette":
        """Each mesh keeps its space, or takes the skin's if more of its joints agree so, as after quantization."""
        palette = self
        for mesh in meshes:
            tried = [palette._with(mesh, matrix) for matrix in palette._spaces(mesh)]
            palette = min(tried, key=lambda each: each.repeats)
        return palette

    def _spaces(self, mesh: int) -> list[Floats]:
        node, known = self._model.nodes[mesh], dict(reversed(self.entries))
        assert node.skin is not None
        shared = [
            np.linalg.pinv(known[node.skin.joints[joint]]) @ node.skin.inverse_binds[joint]
            for joint in weighted_joints(node).tolist()
            if node.skin.joints[joint] in known
        ]
        return [np.eye(4), *(matrix for matrix in shared[:1] if np.linalg.det(matrix) > 1e-27)]

    def _with(self, mesh: int, matrix: Floats) -> "_Palette":
        node, other = self._model.nodes[mesh], _Palette(self._model, self._slack)
        assert node.skin is not None
        assert node.geometry is not None
        other.entries, numbers = list(self.entries), np.zeros(len(node.skin.joints), np.uint16)
        points = np.concatenate([segment.positions for segment in node.geometry.segments])
        extent = np.append(np.abs(transforms.transform_points(matrix, points)).max(0, initial=0), 1)
        binds, allowed = node.skin.inverse_binds @ np.linalg.inv(matrix), self._slack * extent[:3].max()
        for joint in weighted_joints(node).tolist():
            target, bind = node.skin.joints[joint], binds[joint]
            agreeing = (
                number
                for number, (each, known) in enumerate(other.entries)
                if each == target and (np.abs(np.linalg.pinv(known) @ (known - bind)) @ extent).max() <= allowed
            )
            numbers[joint] = next(agreeing, len(other.entries))
            other.entries += [(target, bind)] * int(numbers[joint] == len(other.entries))
        other.meshes = {**self.meshes, mesh: (matrix, numbers)}
        return other


def with_shared_skins(model: Model, meshes: Collection[int], slack: float) -> Model:
    """The model with as few skins as some skinned meshes can have, and the same one for all that share a material."""
    nodes = list(model.nodes)
    for skeleton in _grouped(meshes, [_top_joints(model, mesh) for mesh in meshes]):
        palettes: list[_Palette] = []
        for group in _grouped(skeleton, [set(model.nodes[mesh].materials or [None]) for mesh in skeleton]):
            joined = (palette.with_meshes(group) for palette in palettes)
            fit = next(((n, each) for n, each in enumerate(joined) if each.repeats == palettes[n].repeats), None)
            if fit:
                palettes[fit[0]] = fit[1]
            else:
                palettes.append(_Palette(model, slack).with_meshes(group))
        for palette in palettes:
            if len({model.nodes[mesh].skin for mesh in palette.meshes}) > 1:
                _rebind(nodes, palette)
    return dataclasses.replace(model, nodes=tuple(nodes))


def _top_joints(model: Model, mesh: int) -> set[object]:
    """The roots of the skeleton that a mesh is on."""
    skin = model.nodes[mesh].skin
    return {
        next(node for node in (*reversed(model.ancestors(joint)), joint) if node in model.joints)
        for joint in (skin.joints if skin else ())
    }


def _grouped(items: Collection[int], labels: Sequence[set[object]]) -> list[list[int]]:
    """Items that are connected by the labels that they share."""
    firsts: dict[object, int] = {}
    links = [(number, firsts.setdefault(label, number)) for number, own in enumerate(labels) for label in own]
    lowest = components(len(items), *np.array(links, int).reshape(-1, 2).T)
    return [np.array(list(items))[lowest == each].tolist() for each in np.unique(lowest)]


def _rebind(nodes: list[Node], palette: _Palette) -> None:
    """Joints with no weights stay in the skin, since engines make bones only of those. Pruning may yet remove them."""
    binds: dict[int, Floats] = {}
    for node, bind in palette.entries:
        if node in binds:  # glTF lets a skin name a node only once.
            nodes.append(Node(f"{nodes[node].name}_alias{len(nodes)}", node))
            node = len(nodes) - 1
        binds[node] = bind
    positions, skins = list(binds), [(nodes[mesh].skin, matrix) for mesh, (matrix, _) in palette.meshes.items()]
    for skin, matrix in skins:
        assert skin is not None
        binds = dict(zip(skin.joints, skin.inverse_binds @ np.linalg.inv(matrix), strict=True)) | binds
    joints = sorted(binds)
    first = skins[0][0]
    assert first is not None
    shared = Skin(tuple(joints), np.array([binds[joint] for joint in joints]), first.name, first.extras)
    for mesh, (matrix, entries) in palette.meshes.items():
        moved = (
            nodes[mesh]
            if np.array_equal(matrix, np.eye(4))
            else with_segments(nodes[mesh], Segment.transformed, matrix)
        )
        rebound = with_segments(moved, renumbered, np.searchsorted(joints, positions)[entries])
        nodes[mesh] = dataclasses.replace(rebound, skin=shared)


def renumbered(segment: Segment, numbers: Ints) -> Segment:
    """The segment for a skin that has each joint at another position."""
    joints, weights = segment.joints, segment.weights
    if joints is None or weights is None:
        joints, weights = np.zeros((len(segment.positions), 1), int), np.ones((len(segment.positions), 1), np.float32)
    return dataclasses.replace(
        segment, joints=np.where(weights > 0, numbers[joints], 0).astype(np.uint16), weights=weights
    )
