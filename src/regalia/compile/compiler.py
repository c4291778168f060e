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
    stages, order, members, lanes, seconds = compile_stages(rig, to_hips)
    blocks, pairs = compile_blocks(model, setup, parents, members, lanes, seconds)
    mark_needed(setup, parents, stages, order, blocks)
    faces, face_terms = _faces(setup, morphs)
    first_simulated = np.argmax(np.append(stages["kind"] >= PENDULA, True))
    clips = clip_sections(model, model.clips)
    resting = blocks[0]["node"][blocks[0]["is_animated"] == 0]
    return CompiledRig.of(
        **clips,
        constants=np.array((1 / rig.definition.rate, first_simulated), CONSTANTS),
        parents=parents,
        trunk=np.array(to_hips, int),
        stages=stages,
        order=order,
        blocks=blocks,
        is_resting=np.isin(np.arange(len(clips["rest"])), resting),
        weights=_weights(rig, members),
        pairs=pairs,
        lozenges=_lozenges(setup),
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


def _lozenges(setup: Setup) -> Array:
    shapes = np.zeros(len(setup.lozenges), LOZENGE)
    for shape, lozenge in zip(shapes, setup.lozenges, strict=True):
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
