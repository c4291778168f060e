"""A take, which FBX calls an animation stack: its layers of curves, blended and sampled."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regalia.formats.fbx import codes, rotations
from regalia.formats.fbx.curves import Curves
from regalia.formats.fbx.document import Document, Object, Properties
from regalia.formats.fbx.hierarchy import PLACING, Hierarchy, Pose
from regalia.formats.fbx.keys import Keys
from regalia.formats.fbx.morphs import percent_at_rest
from regalia.maths import transforms
from regalia.maths.arrays import Bools, Floats, Ints

_PERCENT, _WEIGHT = codes.PERCENT, "Weight"
_AXES: Sequence[str] = ("d|X", "d|Y", "d|Z")
#: A layer's `BlendMode`.
_ADDITIVE, _OVERRIDE = 0, 1
#: Curves are evaluated for about this many values at once, which bounds the memory that it takes.
_BATCH = 1 << 19
#: No exporter lets takes share a layer. A small file that did could stand for any number of tracks.
_MOST_SHARED = 100_000


class Take(NamedTuple):
    name: str
    #: In the file's seconds.
    times: Floats
    #: The nodes that it keys, with those that their scale depends on or reaches, in rising order.
    nodes: Ints
    pose: Pose
    #: By property, which of those nodes it keys.
    is_keyed: dict[str, Bools]
    #: For each blend channel that it keys, the percentage at each time.
    percents: dict[Object, Floats]
    #: (times, nodes and then blend channels): which times each needs. Others may fall between its baked keys.
    is_needed: Bools
    #: What Regalia's writer noted of it.
    notes: Properties


class _Channel(NamedTuple):
    """One property of one object in one layer."""

    target: Object
    name: str
    #: For each component, the index of its curve or -1; and its value if it has none.
    curves: list[int]
    values: list[float]


def read_takes(document: Document, hierarchy: Hierarchy) -> list[Take]:
    """Those that key some node or blend shape."""
    rows = np.flatnonzero([kind == "AnimationCurve" for kind in document.kinds])
    has_keys = np.zeros(len(document.kinds), bool)
    has_keys[rows] = document.table.lengths(rows, "KeyTime") > 0
    takes, listed, stacks = [], has_keys.tolist(), document.all("AnimationStack")
    layers = [layer for stack in stacks for layer in stack.sources("AnimationLayer")]
    if sum(document.inputs.count(layer.row) for layer in layers) > len(document.kinds) + _MOST_SHARED:
        raise document.over_limit(stacks[-1].record, f"{_MOST_SHARED:,} tracks that takes share")
    for stack in stacks:
        sampler = _Sampler(document, hierarchy, stack, listed)
        sampler.count_losses()
        takes += [] if sampler.is_empty else [sampler.take()]
    return takes


class _Sampler:
    def __init__(self, document: Document, hierarchy: Hierarchy, stack: Object, has_keys: Sequence[bool]) -> None:
        """`has_keys` says which of the file's objects are curves with keys."""
        self._document, self._hierarchy, self._stack, self._has_keys = document, hierarchy, stack, has_keys
        #: The rows of the curves that are played; and of the others, each with its property.
        self._curves: list[int] = []
        self._unused: list[tuple[str, int]] = []
        layers = [each for each in dict.fromkeys(stack.sources("AnimationLayer")) if not each.number("Mute", 0)]
        if any(each.number("Solo", 0) for each in layers):
            layers = [layers[0], *(each for each in layers[1:] if each.number("Solo", 0))]
        self._layers = {layer: list(self._channels(layer)) for layer in layers}
        self._all = [channel for channels in self._layers.values() for channel in channels]
        self.is_empty = not any(max(channel.curves) >= 0 for channel in self._all if channel.name != _WEIGHT)

    def _channels(self, layer: Object) -> Iterator[_Channel]:
        """A *holder*, which FBX calls a curve node, joins up to three curves to a property."""
        document, kinds, has_keys = self._document, self._document.kinds, self._has_keys
        for holder in dict.fromkeys(
            row for row, _ in document.inputs.of(layer.row) if kinds[row] == "AnimationCurveNode"
        ):
            curves = {slot: row for row, slot in document.inputs.of(holder) if has_keys[row]}
            for row, name in document.outputs.of(holder):
                if not name:
                    continue
                target = document[row]
                if target.kind == "Model" and name in PLACING:
                    slots = _AXES
                elif (name, target.subkind) == (_PERCENT, "BlendShapeChannel") or (name, target) == (_WEIGHT, layer):
                    slots = (f"d|{name}",)
                else:
                    # Blender keys each blend shape twice: on its channel, and on its mesh.
                    self._unused += [(name, curve) for curve in curves.values() if target.kind != "Geometry"]
                    continue
                numbers, values = [self._add(curves.get(slot)) for slot in slots], [0.0] * len(slots)
                if -1 in numbers:
                    values = list(map(document[holder].number, slots, _at_rest(target, name)))
                yield _Channel(target, name, numbers, values)

    def _add(self, curve: int | None) -> int:
        if curve is None:
            return -1
        self._curves.append(curve)
        return len(self._curves) - 1

    def count_losses(self) -> None:
        """Curves of other properties, such as visibility, if they change."""
        if self._unused:
            names, rows = zip(*self._unused, strict=True)
            keys = Keys(self._document, np.array(rows))
            for curve in np.unique(keys.owners[keys.rises != 0]).tolist():
                self._document.report.left_out[f"curves of {names[curve]}"] += 1

    def take(self) -> Take:
        document, hierarchy = self._document, self._hierarchy
        curves = Curves(document, np.array(self._curves))
        keyed = {
            name: {hierarchy.numbers[each.target] for each in self._all if each.name == name}
            for name in {each.name for each in self._all} & PLACING.keys()
        }
        nodes = _with_inheritance(hierarchy, set().union(*keyed.values()), keyed.get("Lcl Scaling", ()))
        shapes = list(dict.fromkeys(each.target for each in self._all if each.name == _PERCENT))
        columns = {each: column for column, each in enumerate([*(hierarchy.objects[n] for n in nodes), *shapes])}

        start, end = self._span(curves)
        owners, needed = curves.sample_times(start, end)
        times = np.sort(np.concatenate([needed, [start, end]]), kind="stable")  # Which is quick on rising runs.
        times = times[np.diff(times, prepend=-np.inf) > 0]
        document.reserve(self._stack.record, len(times) * (len(columns) * 40 + len(self._curves)))
        is_needed = self._needs(nodes, columns, owners, np.searchsorted(times, needed), len(times))

        rest = {name: hierarchy.defaults[name][nodes] for name in keyed}
        rest[_PERCENT] = np.array([percent_at_rest(each) for each in shapes], float).reshape(-1, 1)
        batches = np.array_split(times, min(len(times) * len(self._curves) // _BATCH + 1, len(times)))
        blended = [self._blended(curves.at(batch), rest, columns, nodes) for batch in batches]
        values = {name: np.concatenate([batch[name] for batch in blended]) for name in rest}
        percents = dict(zip(shapes, values.pop(_PERCENT)[..., 0].T, strict=True))
        is_keyed = {name: np.isin(nodes, list(keyed.get(name, ()))) for name in codes.TRANSFORM.values()}
        pose = hierarchy.pose(nodes, values)
        return Take(self._stack.name, times, nodes, pose, is_keyed, percents, is_needed, self._stack)

    def _span(self, curves: Curves) -> tuple[float, float]:
        """The one that the file gives, unless that is empty or misses all the keys."""
        ticks = [self._stack.integer(name, 0) for name in ("LocalStart", "LocalStop")]
        for listed in self._document.root.child("Takes").all("Take") if ticks[1] <= ticks[0] else ():
            if listed.text() == self._stack.name and (span := listed.find("LocalTime")):
                ticks = [span.integer(0), span.integer(1)]
        start, end = (each / self._document.ticks for each in ticks)
        first, last = float(curves.times.min()), float(curves.times.max())
        has_keys = (start <= last and first <= end) or curves.is_endless.any()
        return (start, end) if start < end and has_keys else (first, last)

    def _needs(self, nodes: Ints, columns: dict[Object, int], curves: Ints, moments: Ints, count: int) -> Bools:
        """Which of some times each column needs, given pairs of a curve and a time that it needs."""
        of_curves = np.empty(len(self._curves) + 1, np.int64)
        of_curves[[curve for each in self._all for curve in each.curves]] = [
            columns.get(each.target, -1) for each in self._all for _ in each.curves
        ]
        is_needed = np.zeros((count, len(columns) + 1), bool)
        is_needed[moments, of_curves[curves]] = True
        is_needed[[0, -1]] = True
        is_needed |= is_needed[:, -1:]  # The last column is for the weights of layers, which matter to all.
        parents = np.searchsorted(nodes, self._hierarchy.parents[nodes])
        is_scaling = np.zeros(len(nodes), bool)
        varying = set(np.flatnonzero(np.bincount(curves)).tolist())
        for channel in self._all:
            if channel.name == "Lcl Scaling" and not varying.isdisjoint(channel.curves):
                is_scaling[columns[channel.target]] = True
        for column in (
            np.flatnonzero(self._hierarchy.inheritance[nodes] != codes.AS_A_MATRIX) if is_scaling.any() else ()
        ):
            if is_scaling[parents[column]]:
                is_scaling[column] = True
                is_needed[:, column] |= is_needed[:, parents[column]]
        return is_needed[:, :-1]

    def _blended(
        self, sampled: Floats, rest: dict[str, Floats], columns: dict[Object, int], nodes: Ints
    ) -> dict[str, Floats]:
        """By property, its values (times, objects, k) after all layers, given those of the curves (times, curves)."""
        result = {name: np.repeat(values[None], len(sampled), 0) for name, values in rest.items()}
        for number, (layer, channels) in enumerate(self._layers.items()):
            own: dict[str, Floats] = {}
            by_name = {name: [each for each in channels if each.name == name] for name in (*rest, _WEIGHT)}
            for name, chosen in by_name.items():
                if chosen:
                    curves = np.array([each.curves for each in chosen])
                    own[name] = np.where(curves >= 0, sampled[:, curves], [each.values for each in chosen])
            weight = np.clip(own.pop(_WEIGHT, np.full((1, 1, 1), layer.number(_WEIGHT, 100)))[:, :1] / 100, 0, 1)
            for name, values in own.items():
                targets = np.array([columns[each.target] for each in by_name[name]]) - len(nodes) * (name == _PERCENT)
                if number:
                    orders = self._hierarchy.orders[nodes[targets]] if name == "Lcl Rotation" else targets[:0]
                    values = _layered(layer, name, result[name][:, targets], values, weight, orders)
                result[name][:, targets] = values
        return result


def _at_rest(target: Object, name: str) -> Sequence[float]:
    if name in PLACING:
        return target.numbers(name, PLACING[name])
    return [percent_at_rest(target) if name == _PERCENT else target.number(name, 100)]


def _layered(layer: Object, name: str, below: Floats, own: Floats, weight: Floats, orders: Ints) -> Floats:
    """A property after one more layer. Rotations and scales may be composed as wholes, or number by number."""
    mode = layer.integer("BlendMode", _ADDITIVE)
    if mode == _OVERRIDE:
        return own
    kept = 1 if mode == _ADDITIVE else 1 - weight
    if name == "Lcl Scaling" and not layer.integer("ScaleAccumulationMode", 0):
        return np.asarray(_signed_power(below, kept) * _signed_power(own, weight)).clip(-1e30, 1e30)
    if name == "Lcl Rotation" and not layer.integer("RotationAccumulationMode", 0):
        start, turn = rotations.from_euler(below, orders), rotations.from_euler(own, orders)
        if mode != _ADDITIVE:
            turn = rotations.between(start, turn)
        return rotations.to_euler(transforms.multiply(start, rotations.part_of(turn, weight)), orders)
    return np.asarray(below * kept + own * weight)


def _signed_power(values: Floats, exponents: Floats | int) -> Floats:
    return np.where(np.equal(exponents, 0), 1, np.sign(values) * np.abs(values) ** exponents)


def _with_inheritance(hierarchy: Hierarchy, keyed: set[int], scaled: Collection[int]) -> Ints:
    """Some nodes, the nodes that undo the scale of those that are scaled, and the parents that any of them undoes."""
    undoing = np.flatnonzero(hierarchy.inheritance != codes.AS_A_MATRIX)
    links = list(zip(undoing.tolist(), hierarchy.parents[undoing].tolist(), strict=True))
    reached = set(scaled)
    for node, parent in links:
        if parent in reached:
            reached.add(node)
    reached |= keyed
    for node, parent in reversed(links):
        if node in reached:
            reached.add(parent)
    return np.array(sorted(reached), np.int64)
