"""VRM's node constraints, as keys in each clip. The rules are those of VRMC_node_constraint 1.0."""

import dataclasses
import functools
import graphlib
from collections.abc import Sequence

import numpy as np

from regalia.assembly.retargeting.sampling import is_stepped, key_times
from regalia.errors import listing, warn
from regalia.maths import transforms
from regalia.maths.arrays import ROTATION, SCALE, Floats
from regalia.model import Clip, Model, Track
from regalia.model.avatar import AXES, Constraint


def constrained(model: Model, clips: Sequence[Clip]) -> list[Clip]:
    """The clips, with a track for each constrained node whose source they move."""
    if not (clips and model.avatar and model.avatar.constraints):
        return list(clips)
    from regalia.kernels.clips import pack_clips  # Only this needs compiled code.
    from regalia.kernels.sampling import sample_poses

    constraints, packed, result = _in_order(model, model.avatar.constraints), pack_clips(model, clips), []
    for number, clip in enumerate(clips):
        moved, active = {track.node for track in clip.tracks if track.path != "weights"}, []
        for each in constraints:
            if not moved.isdisjoint(_inputs(model, each)):
                moved.add(each.node)
                active.append(each)
        if not active:
            result.append(clip)
            continue
        read = set().union(*(_inputs(model, each) for each in active))
        times = key_times(clip, read)
        poses, tracks = sample_poses(packed, number, times).astype(float), []
        for each in active:
            poses[:, each.node, ROTATION:SCALE] = rotations = transforms.continuous(_rotations(model, each, poses))
            keys = times.astype(np.float32), rotations.astype(np.float32)
            tracks.append(Track(each.node, "rotation", *keys, "STEP" if is_stepped(clip, read) else "LINEAR"))
        driven = {(each.node, "rotation") for each in active}
        kept = [track for track in clip.tracks if (track.node, track.path) not in driven]
        result.append(dataclasses.replace(clip, tracks=(*kept, *tracks)))
    return result


def _inputs(model: Model, constraint: Constraint) -> set[int]:
    """The nodes whose transforms decide its rotation."""
    if constraint.kind != "aim":
        return {constraint.source}
    return {*model.ancestors(constraint.source), constraint.source, *model.ancestors(constraint.node)}


def _in_order(model: Model, constraints: Sequence[Constraint]) -> list[Constraint]:
    """Each after those that it depends on. Any that cannot be keyed is left out, with a warning."""
    by_node = {each.node: each for each in constraints}
    swinging = {bone.node for bone in model.spring_bones}
    if late := [node for node, each in by_node.items() if not swinging.isdisjoint(_inputs(model, each))]:
        names = listing(model.nodes[node].name for node in late)
        warn(f"{model.name!r}: the constraints of {names} follow the clips, but not the springs that they are on.")
    while True:
        needs = {node: _inputs(model, each) & by_node.keys() for node, each in by_node.items()}
        try:
            return [by_node[node] for node in graphlib.TopologicalSorter(needs).static_order()]
        except graphlib.CycleError as error:
            circle = dict.fromkeys(error.args[1])
            names = listing(model.nodes[node].name for node in circle)
            warn(f"{model.name!r}: left out the constraints of {names}, which depend on themselves.")
            by_node = {node: each for node, each in by_node.items() if node not in circle}


def _rotations(model: Model, constraint: Constraint, poses: Floats) -> Floats:
    """(frames, 4): the node's rotation in its parent, for poses (frames, rows, 16)."""
    rest, source_rest = model.rest[[constraint.node, constraint.source], ROTATION:SCALE]
    source, undo = poses[:, constraint.source, ROTATION:SCALE], transforms.conjugate
    if constraint.kind == "rotation":
        change = transforms.multiply(undo(source_rest), source)
    elif constraint.kind == "roll":
        in_parent, axis = transforms.multiply(source, undo(source_rest)), AXES[constraint.values["rollAxis"]]
        turn = transforms.multiply(undo(rest), transforms.multiply(in_parent, rest))
        change = transforms.multiply(undo(transforms.arc(axis, transforms.rotate(turn, axis))), turn)
    else:
        parent, target = (
            _world(model, poses, node) for node in (model.nodes[constraint.node].parent, constraint.source)
        )
        origin = transforms.transform_points(parent, poses[:, constraint.node, :ROTATION])
        at_rest, axis = (
            transforms.multiply(transforms.from_matrix(transforms.orientation(parent)), rest),
            AXES[constraint.values["aimAxis"]],
        )
        change = transforms.arc(
            axis, transforms.unit(transforms.rotate(undo(at_rest), target[:, :3, 3] - origin), axis)
        )
    return transforms.multiply(rest, _part_of(change, constraint.values["weight"]))


def _world(model: Model, poses: Floats, node: int) -> Floats:
    """(frames, 4, 4)."""
    path = sorted([node, *model.ancestors(node)]) if node >= 0 else []
    local = transforms.compose(*np.split(poses[:, path, :10].swapaxes(0, 1), [ROTATION, SCALE], axis=-1))
    return np.asarray(functools.reduce(np.matmul, local, np.tile(np.eye(4), (len(poses), 1, 1))))


def _part_of(rotations: Floats, weight: float) -> Floats:
    """Each about its own axis, by that share of the shorter way round."""
    vectors = rotations[:, :3] * np.copysign(1, rotations[:, 3:])
    degrees = 2 * np.degrees(np.arctan2(transforms.length(vectors), np.abs(rotations[:, 3])))
    return transforms.about(transforms.unit(vectors, (1, 0, 0)), weight * degrees)
