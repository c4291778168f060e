"""The constants of drivers, laid out in the lanes of blocks."""

import functools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from regalia.compile.frames import link_frames
from regalia.kernels.compiled_rig import BLOCK, FINE_TICKS, PAIR
from regalia.kernels.rows import UNLINKED
from regalia.kernels.scratch import BLOCK_SCRATCH
from regalia.maths import transforms
from regalia.maths.arrays import WIDTH, Array, Floats, Ints
from regalia.model import Model
from regalia.rig.schedule import hangs_from
from regalia.rig.setup import Setup

#: Keeps a flat or thin bounding volume from dividing by zero, in metres.
_THINNEST_VOLUME = 1e-5
#: The sine of the largest swing in a substep. At 1 the rod would have no component along its old direction left.
_LARGEST_SWING = 0.95
_BITS = 1 << np.arange(WIDTH)


def compile_blocks(
    model: Model, setup: Setup, parents: Ints, members: Ints, lanes: Ints, seconds: Floats
) -> tuple[Array, Array]:
    """The `blocks` and the `pairs` of a compiled rig.

    `members` (blocks, WIDTH) are the drivers of each block. For each driver, `lanes` has its block times WIDTH plus
    its lane, and `seconds` the length of its substep.
    """
    both = np.zeros((2, len(members)), BLOCK)
    if not setup.drivers:
        return both, np.zeros(0, PAIR)
    blocks, fine_blocks = both
    values = _values(setup) | _links(setup, lanes)
    _fill(blocks, members, values)
    blocks["parent"], blocks["least_radius"] = parents[blocks["node"]], blocks["radius"].min(1)
    blocks["has_one_parent"] = np.ptp(blocks["parent"], axis=1) == 0
    for name, holds in _flags(model.parents.tolist(), setup, values).items():
        blocks[name] = np.array(holds)[members] @ _BITS
    _fill_rest(blocks, model, setup)
    link_frames(blocks)
    pairs = _fill_pairs(blocks, setup, members)
    fine_blocks[:] = blocks
    _fill(blocks, members, _timing(setup, seconds))
    _fill(fine_blocks, members, _timing(setup, seconds / FINE_TICKS))
    return both, pairs


def _flags(parents: Sequence[int], setup: Setup, values: dict[str, Array]) -> dict[str, Array | list[bool]]:
    drivers, counts = setup.drivers, Counter(driver.node for driver in setup.drivers)
    return {
        "hinges": setup.column("limit") == "hinge",
        "half_cones": setup.column("limit") == "half-cone",
        "directed": setup.column("response") == "directed",
        "shares_node": [counts[driver.node] > 1 for driver in drivers],
        "has_normal": setup.column("limit") != "cone",
        "has_pivot": values["pivot"].any(-1),
        "has_target": (values["target"] != values["axis"]).any(-1) | (setup.column("kind") != "pendulum"),
        "has_fixed_motion": values["rotation"].any(-1) | values["translation"].any(-1),
        "has_right": values["right_span"][:, 1] < UNLINKED,
        "toward_below": [d.toward >= 0 and hangs_from(parents, d.toward, d.node) for d in drivers],
    }


def _fill_pairs(blocks: Array, setup: Setup, members: Ints) -> Array:
    lists = [_merged([setup.drivers[member].contacts for member in own]) for own in members.tolist()]
    bounds, is_vrm = np.cumsum([0, *map(len, lists)]), setup.column("response")[members[:, 0]] == "vrm"
    firsts, ends = bounds[:-1], bounds[1:]
    blocks["first_pair"] = firsts
    blocks["end_pair"], blocks["end_vrm_pair"] = np.where(is_vrm, firsts, ends), np.where(is_vrm, ends, -1)
    return np.array([pair for own in lists for pair in own], PAIR)


def _fill_rest(blocks: Array, model: Model, setup: Setup) -> None:
    """Hair and cloth are seldom keyed, and then need not be read from the pose in each tick."""
    moved = {track.node for clip in model.clips for track in clip.tracks} | {face.node for face in setup.faces}
    rest = model.rest[blocks["node"]]
    blocks["rest"] = transforms.compose(rest[..., :3], rest[..., 3:7])[..., :3, :].transpose(0, 3, 2, 1)
    blocks["rest_rotation"], blocks["rest_rotation_w"] = rest[..., 3:6].swapaxes(1, 2), rest[..., 6]
    blocks["rest_scale"] = rest[..., 7:].swapaxes(1, 2)
    blocks["is_animated"] = np.isin(blocks["node"], list(moved)) @ _BITS | blocks["shares_node"]


def _fill(blocks: Array, members: Ints, values: dict[str, Array]) -> None:
    """Lay values, which have a row for each driver, out in lanes."""
    for name, rows in values.items():
        blocks[name] = np.moveaxis(rows[members], 1, -1)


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


def _links(setup: Setup, lanes: Ints) -> dict[str, Array]:
    count = len(lanes)
    neighbours = {side: np.arange(count) for side in ("left", "right")}
    values = {f"{side}_span": np.tile((0.0, UNLINKED), (count, 1)) for side in neighbours}
    values |= {"link_length": np.zeros(count), "relax": np.zeros(count)}
    for row in setup.rows:
        a, b = np.array(row.links, int).reshape(-1, 2).T
        neighbours["right"][a], neighbours["left"][b] = b, a
        values["right_span"][a] = values["left_span"][b] = np.outer(
            row.spans, [max(1 - row.stretch, 0), 1 + row.stretch]
        )
        values["link_length"][a] = values["right_span"][a, 1]
        values["relax"][a] = values["relax"][b] = row.relax
    for side, others in neighbours.items():
        values[side] = (lanes[others] // WIDTH - lanes // WIDTH) * (BLOCK_SCRATCH.itemsize // 4) + lanes[others] % WIDTH
    return values


def _values(setup: Setup) -> dict[str, Array]:
    """The values that do not depend on the clock."""
    same = "node pivot axis normal target rod translation toward radius bone gravity damping air turbulence"
    rotation, phase, angle, capsule = (setup.column(name) for name in ("rotation", "phase", "angle", "capsule"))
    is_spring = setup.column("kind") == "spring"
    return {name: setup.column(name) for name in same.split()} | {
        "rotation": rotation[:, :3],
        "rotation_w": rotation[:, 3],
        "phase_cos": np.cos(phase),
        "phase_sin": np.sin(phase),
        "stiffness": setup.column("stiffness") / setup.column("mass"),
        "inverse_length": 1 / setup.column("length"),
        "limit_cos": np.cos(np.radians(angle)),
        "limit_sin": np.sin(np.radians(angle)),
        "near": np.where(is_spring, 1.0, capsule * setup.column("tip_only")),
        "far": np.where(is_spring, 1.0, capsule),
        "volume": np.maximum(setup.column("volume"), _THINNEST_VOLUME),
    }


def _timing(setup: Setup, steps: Floats) -> dict[str, Array]:
    """The values for substeps of so many seconds."""
    damping, length = np.maximum(setup.column("damping"), 1e-9), setup.column("length")
    stiffness, springs = setup.column("stiffness") / setup.column("mass"), np.zeros((len(steps), 2, 4))
    for index in np.flatnonzero(setup.column("kind") == "spring").tolist():
        springs[index] = _spring_step(stiffness[index], setup.drivers[index].damping, steps[index])
    return {
        "spring_step": springs,
        "decay": np.exp(-damping * steps),
        "gain": -np.expm1(-damping * steps) / damping,
        "lead": np.minimum((stiffness + np.abs(setup.column("gravity"))) / length * steps**2, 1),
        "max_swing": np.minimum(setup.column("max_speed") / length * steps, _LARGEST_SWING),
    }


@functools.lru_cache(1024)
def _spring_step(stiffness: float, damping: float, step: float) -> Floats:
    """The exact solution over one substep of x'' = force - a - stiffness x - damping x', as a (2, 4) matrix.

    The pivot moves in straight lines, so its acceleration a is an impulse at the start. A spring that is too stiff for
    the clock would ring at that, and feels it spread over the substep instead. Past four substeps to a period
    its ringing could only show as noise, so there it is damped as well.
    """
    damping += max(math.sqrt(stiffness) - math.pi / 2 / step, 0)
    # The exponential by scaling and squaring, with time in substeps to keep the entries near 1.
    rates = np.array([[0, 1, 0], [-stiffness * step**2, -damping * step, 1], [0, 0, 0]]) / 2**16
    change = rates + rates @ rates / 2 + rates @ rates @ rates / 6
    for _ in range(16):
        change = 2 * change + change @ change
    exact = (np.eye(3) + change)[:2] * np.outer([1, 1 / step], [1, step, step**2])
    spread = min(stiffness * step**2, 1)
    return np.column_stack([exact, -(1 - spread) * exact[:, 1] * step - spread * exact[:, 2]])
