"""From a set-up to the arrays that the solver runs."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regalia.dynamics import layout
from regalia.dynamics.drivers import Driver, Setup
from regalia.dynamics.layout import Plan
from regalia.dynamics.schedule import hangs_from, schedule
from regalia.maths import transforms
from regalia.maths.arrays import WIDTH, Array, Floats, Ints, aligned
from regalia.model import Model

_KINDS = {"pendulum": layout.PENDULA, "spring": layout.SPRINGS, "projection": layout.PROJECTIONS}
#: Keeps a flat or thin bounding volume from dividing by zero, in metres.
_THINNEST_VOLUME = 1e-5
_UNLINKED = (0.0, 1e9)


class Compiled(NamedTuple):
    plan: Plan
    #: The set-up as it is run.
    setup: Setup
    #: For each driver, its block times WIDTH plus its lane.
    slots: Ints
    #: The most blocks that one stage has.
    widest: int


def compile_plan(model: Model, setup: Setup, posed: Sequence[int], rate: float, morphs: Sequence[int]) -> Compiled:
    """Arrange a skeleton and its simulation in stages. The caller poses the `posed` nodes beforehand.

    `morphs` says where each node's morph weights start in a flattened pose.
    """
    parents = model.parents.tolist()
    setup, waves, ready, face_waves = schedule(parents, setup)
    driven = {driver.node for driver in setup.drivers} | {face.node for face in setup.faces}
    done = {node for node in posed if not ready[node]} | driven
    nodes_at: list[list[int]] = [[] for _ in range(len(waves) + 1)]
    lozenges_at: list[list[int]] = [[] for _ in range(len(waves) + 1)]
    for node in range(len(parents)):
        if node not in done:
            nodes_at[ready[node]].append(node)
    for index, lozenge in enumerate(setup.lozenges):
        lozenges_at[ready[lozenge.node]].append(index)
    row_of = {row.members: row for row in setup.rows}
    order: list[int] = []
    lanes: list[tuple[list[int], float]] = []
    stages, slots = [], np.zeros(len(setup.drivers), np.int64)
    for wave, (nodes, lozenges, units) in enumerate(zip(nodes_at, lozenges_at, [*waves, []], strict=True)):
        faces = [index for index, own in enumerate(face_waves) if own == wave]
        for kind, items in ((layout.POSE, nodes), (layout.FACES, faces), (layout.LOZENGES, lozenges)):
            if items:
                stages.append((kind, len(order), len(order) + len(items), 1, 0, 0))
                order += items
        for (kind, substeps), group in _groups(setup.drivers, units, rate):
            members = [member for unit in group for member in unit]
            rows = [row_of[unit] for unit in group if unit in row_of and len(unit) > 1]
            slots[members] = len(lanes) * WIDTH + np.arange(len(members))
            first = len(lanes)
            lanes += [(members[i : i + WIDTH], 1 / rate / substeps) for i in range(0, len(members), WIDTH)]
            stages.append((kind, first, len(lanes), substeps, max((row.relax for row in rows), default=0), bool(rows)))
    table = np.array([parent if parent >= 0 else len(parents) for parent in parents], np.int32)
    blocks, contacts = _blocks(parents, setup, lanes, slots)
    blocks["parent"] = table[blocks["node"]]
    _fill_rest(blocks, model, setup)
    fine_blocks = aligned(blocks.shape, layout.BLOCK)
    fine_blocks[:] = blocks
    for block, (members, step) in zip(fine_blocks, lanes, strict=True):
        _fill(block, [_timing(setup.drivers[member], step / layout.FINE_TICKS) for member in members])
    plan = Plan(
        np.array(stages, layout.STAGE),
        np.array(order, np.int32),
        table,
        blocks,
        fine_blocks,
        contacts,
        _shapes(setup),
        *_faces(setup, morphs),
    )
    widest = max((end - first for kind, first, end, *_ in stages if kind >= layout.PENDULA), default=0)
    return Compiled(plan, setup, slots, widest)


def _groups(
    drivers: Sequence[Driver], units: list[tuple[int, ...]], rate: float
) -> list[tuple[tuple[int, int], list[tuple[int, ...]]]]:
    """Pack a wave's units into groups of one kind and substep count: a block each, or more for a long row."""
    groups: list[tuple[tuple[int, int], list[tuple[int, ...]]]] = []
    unfilled: dict[tuple[int, int, bool, bool], tuple[int, list[tuple[int, ...]]]] = {}
    for unit in units:
        first = drivers[unit[0]]
        key = _KINDS[first.kind], max(math.ceil(first.fps / rate - 1e-9), 1), len(unit) > 1, first.response == "vrm"
        room, group = unfilled.get(key, (0, []))
        if room < len(unit):
            room, group = -(-len(unit) // WIDTH) * WIDTH, []
            groups.append((key[:2], group))
        group.append(unit)
        unfilled[key] = room - len(unit), group
    return groups


def _shapes(setup: Setup) -> Array:
    shapes = np.zeros(len(setup.lozenges), layout.SHAPE)
    for shape, lozenge in zip(shapes, setup.lozenges, strict=True):
        shape["node"], shape["frame"] = lozenge.node, lozenge.lozenge_to_node[:3].T
        shape["roll"] = np.argmax(lozenge.size) - 1 if np.count_nonzero(lozenge.size) == 1 else 0
        shape["size"], shape["radius"] = np.roll(lozenge.size, -shape["roll"]), lozenge.radius
        shape["thickness"] = lozenge.radius + lozenge.size.min()
    return shapes


def _faces(setup: Setup, morphs: Sequence[int]) -> tuple[Array, Array]:
    faces = []
    terms: list[tuple[int, int, Floats]] = []
    for face in setup.faces:
        starts = [len(terms)]
        for corner in face.corners:
            terms += [(t.node, morphs[face.mesh] + t.target if t.target >= 0 else -1, t.point) for t in corner]
            starts.append(len(terms))
        faces.append((face.node, starts, face.shares, face.offset, face.turn))
    return np.array(faces, layout.FACE), np.array(terms, layout.TERM)


def _blocks(
    parents: Sequence[int], setup: Setup, lanes: list[tuple[list[int], float]], slots: Ints
) -> tuple[Array, Array]:
    blocks = aligned((len(lanes),), layout.BLOCK)
    contacts: list[tuple[int, int]] = []
    links, counts = _links(setup, slots), Counter(driver.node for driver in setup.drivers)
    for block, (members, step) in zip(blocks, lanes, strict=True):
        _fill(block, [_lane(setup.drivers[i]) | _timing(setup.drivers[i], step) | links[i] for i in members])
        drivers = [setup.drivers[member] for member in members + members[:1] * (WIDTH - len(members))]
        for name, holds in (
            ("hinges", [driver.limit == "hinge" for driver in drivers]),
            ("half_cones", [driver.limit == "half-cone" for driver in drivers]),
            ("directed", [driver.response == "directed" for driver in drivers]),
            ("shares_node", [counts[driver.node] > 1 for driver in drivers]),
            ("has_normal", [driver.limit != "cone" for driver in drivers]),
            ("has_pivot", block["pivot"].any(0)),
            ("has_target", (block["target"] != block["axis"]).any(0) | (drivers[0].kind != "pendulum")),
            ("has_extra", block["turn"].any(0) | block["shift"].any(0)),
            ("has_right", block["right_span"][1] < _UNLINKED[1]),
            ("toward_below", [d.toward >= 0 and hangs_from(parents, d.toward, d.node) for d in drivers]),
        ):
            block[name] = sum(1 << lane for lane, held in enumerate(holds) if held)
        block["first_contact"] = len(contacts)
        contacts += _merged([driver.contacts for driver in drivers])
        block["end_contact"], block["thinnest"] = len(contacts), block["radius"].min()
        block["end_push"] = -1
        if drivers[0].response == "vrm":
            block["end_contact"], block["end_push"] = block["first_contact"], len(contacts)
    return blocks, np.array(contacts, layout.CONTACT)


def _fill_rest(blocks: Array, model: Model, setup: Setup) -> None:
    """Hair and cloth are seldom keyed, and then need not be read from the pose in each tick."""
    moved = {track.node for clip in model.clips for track in clip.tracks} | {face.node for face in setup.faces}
    rest = model.rest[blocks["node"]]
    blocks["rest"] = transforms.compose(rest[..., :3], rest[..., 3:7])[..., :3, :].transpose(0, 3, 2, 1)
    blocks["rest_scale"] = rest[..., 7:].swapaxes(1, 2)
    blocks["is_animated"] = np.isin(blocks["node"], list(moved)) @ (1 << np.arange(WIDTH)) | blocks["shares_node"]


def _fill(block: Array, lanes: list[dict[str, Any]]) -> None:
    lanes = lanes + lanes[:1] * (WIDTH - len(lanes))
    for name in lanes[0]:
        block[name] = np.moveaxis(np.array([lane[name] for lane in lanes]), 0, -1)


def _merged(lists: list[tuple[int, ...]]) -> list[tuple[int, int]]:
    """One list of (lozenge, lanes) that keeps the order of every lane's own list."""
    lozenges: list[int] = []
    masks: list[int] = []
    for lane, own in enumerate(lists):
        position = 0
        for lozenge in own:
            if lozenge in lozenges[position:]:
                position = lozenges.index(lozenge, position)
            else:
                lozenges.insert(position, lozenge)
                masks.insert(position, 0)
            masks[position] |= 1 << lane
            position += 1
    return list(zip(lozenges, masks, strict=True))


def _links(setup: Setup, slots: Ints) -> list[dict[str, Any]]:
    def offset(driver: int, other: int) -> int:
        blocks_apart = slots[other] // WIDTH - slots[driver] // WIDTH
        return int(blocks_apart * layout.WORK.itemsize // 4 + slots[other] % WIDTH)

    alone = {"left_span": _UNLINKED, "right_span": _UNLINKED, "link_reach": 0.0, "relax": 0}
    links: list[dict[str, Any]] = [alone | {"left": offset(i, i), "right": offset(i, i)} for i in range(len(slots))]
    for row in setup.rows:
        for (a, b), span in zip(row.links, row.spans.tolist(), strict=True):
            allowed = span * max(1 - row.stretch, 0), span * (1 + row.stretch)
            links[a] |= {"right": offset(a, b), "right_span": allowed, "link_reach": allowed[1], "relax": row.relax}
            links[b] |= {"left": offset(b, a), "left_span": allowed, "relax": row.relax}
    return links


def _lane(driver: Driver) -> dict[str, Any]:
    """The values of one lane that do not depend on the clock."""
    is_spring = driver.kind == "spring"
    same = ("node", "pivot", "axis", "normal", "target", "rod", "shift", "toward", "radius", "bone")
    return {name: getattr(driver, name) for name in (*same, "gravity", "damping", "air", "turbulence")} | {
        "turn": driver.turn[:3],
        "turn_w": driver.turn[3],
        "phase_cos": math.cos(driver.phase),
        "phase_sin": math.sin(driver.phase),
        "pull": driver.stiffness / driver.mass,
        "inverse_length": 1 / driver.length,
        "limit_cos": math.cos(math.radians(driver.angle)),
        "limit_sin": math.sin(math.radians(driver.angle)),
        "near": 1.0 if is_spring else driver.capsule * driver.tip_only,
        "reach": 1.0 if is_spring else driver.capsule,
        "volume": np.maximum(driver.volume, _THINNEST_VOLUME),
    }


def _timing(driver: Driver, step: float) -> dict[str, Any]:
    """The values of one lane for substeps of `step` seconds."""
    pull = driver.stiffness / driver.mass
    if driver.kind == "spring":
        return {"spring_step": _spring_step(pull, driver.damping, step)}
    return {
        "decay": math.exp(-driver.damping * step),
        "gain": -math.expm1(-driver.damping * step) / driver.damping if driver.damping > 1e-9 else step,
        "lead": min((pull + abs(driver.gravity)) / driver.length * step**2, 1),
        "max_turn": min(driver.max_speed / driver.length * step, 0.95),
    }


def _spring_step(pull: float, damping: float, step: float) -> Floats:
    """The exact solution over one substep of x'' = force - jolt - pull x - damping x', as a (2, 4) matrix.

    The pivot moves in straight lines, so its jolt is an impulse at the start. A spring that is too stiff for
    the clock would ring at that, and feels it spread over the substep instead. Past four substeps to a period
    its ringing could only show as noise, so there it is damped as well.
    """
    damping += max(math.sqrt(pull) - math.pi / 2 / step, 0)
    # The exponential by scaling and squaring, with time in substeps to keep the entries near 1.
    rates = np.array([[0, 1, 0], [-pull * step**2, -damping * step, 1], [0, 0, 0]]) / 2**16
    change = rates + rates @ rates / 2 + rates @ rates @ rates / 6
    for _ in range(16):
        change = 2 * change + change @ change
    exact = (np.eye(3) + change)[:2] * np.outer([1, 1 / step], [1, step, step**2])
    spread = min(pull * step**2, 1)
    return np.column_stack([exact, -(1 - spread) * exact[:, 1] * step - spread * exact[:, 2]])
