"""Laying a rig's schedule out as stages, and its drivers as blocks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regalia.kernels.compiled_rig import FACES, LOZENGES, NODES, PENDULA, PROJECTIONS, SPRINGS, STAGE
from regalia.maths.arrays import WIDTH, Array, Floats, Ints
from regalia.rig import Rig
from regalia.rig.setup import Driver

_KINDS = {"pendulum": PENDULA, "spring": SPRINGS, "projection": PROJECTIONS}
#: More blocks in a stage would no longer fit in the fastest cache.
_MOST_JOINED = 4

#: The fields of `STAGE`.
_Stage = tuple[int, int, int, int, int, int, bool]


class Stages(NamedTuple):
    stages: Array
    order: Ints
    #: (blocks, WIDTH): the driver in each lane.
    members: Ints
    #: For each driver: its block times WIDTH plus its lane, and the seconds of its substep.
    lanes: Ints
    seconds: Floats


def compile_stages(rig: Rig, trunk: Sequence[int], centres: int) -> Stages:
    """Each wave first places the nodes, face sockets and lozenges that are final by then, and then runs its drivers."""
    setup, schedule, rate = rig.setup, rig.schedule, rig.definition.rate
    waves = [*schedule.waves, []]
    items: list[dict[int, list[int]]] = [{NODES: [], FACES: [], LOZENGES: []} for _ in waves]
    # Root motion poses the trunk, and a driver or a face socket its own node.
    posed = {node for node in trunk if node not in schedule.ready} | {each.node for each in setup.drivers + setup.faces}
    for node in range(len(rig.model.nodes)):
        if node not in posed:
            items[schedule.ready.get(node, 0)][NODES].append(node)
    for index, wave in enumerate(schedule.faces):
        items[wave][FACES].append(index)
    for index, lozenge in enumerate(setup.lozenges):
        items[schedule.ready.get(lozenge.node, 0)][LOZENGES].append(index)
    items[0][LOZENGES] += range(len(setup.lozenges), len(setup.lozenges) + centres)

    row_of = {row.members: row for row in setup.rows if len(row.members) > 1}
    stages, order, members = list[_Stage](), list[int](), list[list[int]]()
    lanes, seconds = np.zeros(len(setup.drivers), np.int64), np.zeros(len(setup.drivers))
    for placed, units in zip(items, waves, strict=True):
        for kind, own in placed.items():
            if own:
                stages.append((kind, len(order), len(order) + len(own), 0, 1, 0, False))
                order += own
        earlier = len(stages)
        for (kind, substeps), group in _groups(setup.drivers, units, rate):
            own, first = [member for unit in group for member in unit], len(members)
            lanes[own], seconds[own] = first * WIDTH + np.arange(len(own)), 1 / rate / substeps
            for start in range(0, len(own), WIDTH):
                members.append((own[start : start + WIDTH] + [own[start]] * WIDTH)[:WIDTH])
            passes = [row_of[unit].relax for unit in group if unit in row_of]
            stage = kind, first, len(members), 0, substeps, max(passes, default=0), bool(passes)
            if len(stages) > earlier and _can_join(stages[-1], stage):
                stage = (kind, stages.pop()[1], *stage[2:])
            stages.append(stage)
    table = np.array(members, int).reshape(-1, WIDTH)
    return Stages(np.array(stages, STAGE), np.array(order, np.int32), table, lanes, seconds)


def _can_join(stage: _Stage, following: _Stage) -> bool:
    """A block's work is one long chain of results that wait for each other. In one stage, a processor overlaps them."""
    is_alike = stage[0] == following[0] and stage[3:] == following[3:]
    return is_alike and not stage[-1] and following[2] - stage[1] <= _MOST_JOINED


def _groups(
    drivers: Sequence[Driver], units: list[tuple[int, ...]], rate: float
) -> list[tuple[tuple[int, int], list[tuple[int, ...]]]]:
    """Pack a wave's units into groups of one kind and substep count: a block each, or more for a long row."""
    groups: list[tuple[tuple[int, int], list[tuple[int, ...]]]] = []
    unfilled: dict[object, tuple[int, list[tuple[int, ...]]]] = {}
    for unit in units:
        first = drivers[unit[0]]
        substeps = max(math.ceil(first.fps / rate - 1e-9), 1)
        key = _KINDS[first.kind], substeps, len(unit) > 1, first.response == "vrm", first.centre
        room, group = unfilled.get(key, (0, []))
        if room < len(unit):
            room, group = -(-len(unit) // WIDTH) * WIDTH, []
            groups.append((key[:2], group))
        group.append(unit)
        unfilled[key] = room - len(unit), group
    return groups
