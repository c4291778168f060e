"""The one compile step."""

from collections.abc import Sequence

import numpy as np

from regalia.compile.blocks import compile_blocks
from regalia.compile.frames import mark_needed
from regalia.compile.stages import compile_stages
from regalia.kernels.clips import clip_sections, morph_offsets
from regalia.kernels.compiled_rig import CONSTANTS, FACE, FACE_TERM, LOZENGE, PENDULA, CompiledRig
from regalia.maths.arrays import Array, Floats, Ints
from regalia.model.skeleton import trunk
from regalia.rig import Rig
from regalia.rig.setup import Setup


def compile_rig(rig: Rig) -> CompiledRig:
    """A rig's clips, skeleton and simulators as the one flat buffer that `step` reads."""
    model, setup = rig.model, rig.setup
    to_hips, morphs = trunk(model, {driver.node for driver in setup.drivers}), morph_offsets(model)
    parents = np.where(model.parents < 0, len(model.nodes), model.parents)
    own_centres = [None if each.centre is None else _unsimulated(rig, each.centre) for each in setup.drivers]
    centres = sorted({node for node in own_centres if node is not None})
    stages, order, members, lanes, seconds = compile_stages(rig, to_hips, len(centres))
    blocks, pairs = compile_blocks(model, setup, parents, members, lanes, seconds)
    numbers = {None: -1} | {node: len(setup.lozenges) + number for number, node in enumerate(centres)}
    blocks["centre"] = [numbers[own_centres[first]] for first in members[:, 0].tolist()]
    mark_needed(setup, parents, centres, stages, order, blocks)
    faces, face_terms = _faces(setup, morphs)
    first_simulated = np.argmax(np.append(stages["kind"] >= PENDULA, True))
    clips = clip_sections(model, model.clips)
    is_resting = np.isin(np.arange(len(clips["rest"])), blocks[0]["node"][blocks[0]["is_animated"] == 0])
    return CompiledRig.of(
        **clips,
        constants=np.array((1 / rig.definition.rate, first_simulated), CONSTANTS),
        parents=parents,
        trunk=np.array(to_hips, int),
        stages=stages,
        order=order,
        blocks=blocks,
        is_resting=is_resting,
        moving_rows=np.flatnonzero(~is_resting),
        weights=_weights(rig, members),
        pairs=pairs,
        lozenges=_lozenges(setup, centres),
        faces=faces,
        face_terms=face_terms,
        driver_lanes=lanes,
        morph_offsets=np.array(morphs),
    )


def _weights(rig: Rig, members: Ints) -> Floats:
    drivers = rig.setup.drivers
    if all(driver.weight == 1 for driver in drivers):
        return np.zeros((0, *members.shape))
    names = [*(clip.name for clip in rig.model.clips), None]
    return np.array([[driver.weight_in(name) for driver in drivers] for name in names])[:, members]


def _unsimulated(rig: Rig, node: int) -> int:
    """A centre's motion has to be known before any driver runs, so one that swings gives way to a node above it."""
    while node in rig.schedule.ready:
        node = rig.model.nodes[node].parent
    return node if node >= 0 else len(rig.model.nodes)


def _lozenges(setup: Setup, centres: list[int]) -> Array:
    shapes = np.zeros(len(setup.lozenges) + len(centres), LOZENGE)
    points = shapes[len(setup.lozenges) :]
    # Nothing meets these, and so nothing can pass through them.
    points["node"], points["transform"], points["thickness"] = centres, np.eye(4, 3), np.finfo(np.float32).max / 8
    for shape, lozenge in zip(shapes, setup.lozenges, strict=False):
        shape["node"], shape["transform"] = lozenge.node, lozenge.lozenge_to_node[:3].T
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
        faces.append((face.node, starts, face.barycentric, face.offset, face.rotation))
    return np.array(faces, FACE), np.array(terms, FACE_TERM)
