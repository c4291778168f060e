"""Which nodes of a baked model the solver reads and which it writes, and marks by which a game finds them.

In a bake, a loose joint's keys hold the simulation. The solver needs the animator's own keys instead, so a joint that
has any gets an empty *stand-in* beside it, which the game's mixer moves by those.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

from regalia.model import Model, Node, Track
from regalia.offline.rods import RodSolver
from regalia.runtime.prototype import Prototype

#: The key under a node's `extras`, and so under its object's `userData`.
MARK = "regalia_node"
_COLUMNS = {"translation": slice(0, 3), "rotation": slice(3, 7), "scale": slice(7, 10)}


@dataclass(frozen=True)
class Bindings:
    #: Each node whose transform the game supplies, with the node that has it: itself, or its stand-in.
    reads: list[tuple[int, int]]
    #: Each node that the solver moves, and whether that is by its translation too.
    writes: list[tuple[int, bool]]
    #: The morph targets that sockets follow, each as a mesh and a number.
    morphs: list[tuple[int, int]]
    #: The name of each socket, with its node.
    sockets: list[tuple[str, int]]


def find_bindings(prototype: Prototype, baked: Model) -> Bindings:
    model, setup = prototype.model, prototype.setup
    own = {track for clip in model.clips for track in clip.tracks}
    channels = set(RodSolver(prototype).channels)
    channels |= {(track.node, track.path) for clip in baked.clips for track in clip.tracks if track not in own}
    loose = {node for node, _ in channels}

    terms = [(face.mesh, term) for face in setup.faces for corner in face.corners for term in corner]
    used = loose | {term.node for _, term in terms} | {each.node for each in setup.lozenges}
    used |= {driver.toward for driver in setup.drivers} | set(prototype.compiled.trunk.tolist())
    needed = {above for node in used - {-1} for above in (node, *model.ancestors(node))}
    keyed = sorted({track.node for track in own if track.node in loose and _leaves_rest(model, track)})
    stand_ins = [(node, number) for number, node in enumerate(keyed, len(model.nodes))]
    return Bindings(
        [(node, node) for node in sorted(needed - loose)] + stand_ins,
        [(node, (node, "translation") in channels) for node in sorted(loose)],
        sorted({(mesh, term.target) for mesh, term in terms if term.target >= 0}),
        [(node.socket, index) for index, node in enumerate(model.nodes) if node.socket],
    )


def _leaves_rest(model: Model, track: Track) -> bool:
    if track.path not in _COLUMNS:
        return False
    rest = model.rest[track.node, _COLUMNS[track.path]]
    signs = np.copysign(1, track.keys @ rest)[:, None] if track.path == "rotation" else 1
    return not np.allclose(track.keys * signs, rest, rtol=1e-5, atol=1e-6)


def marked(baked: Model, unbaked: Model, bindings: Bindings, rig_id: str) -> Model:
    """A bake with its stand-ins, and with a mark on each node that is bound."""
    stand_ins = {node: other for node, other in bindings.reads if node != other}
    nodes = list(baked.nodes)
    for own in (nodes[node] for node in stand_ins):
        nodes.append(Node(f"{own.name}_keys", own.parent, own.translation, own.rotation, own.scale))
    bound = [node for _, node in bindings.reads + bindings.sockets] + [
        node for node, _ in bindings.writes + bindings.morphs
    ]
    for index in set(bound):
        extras = nodes[index].extras
        extras = extras if isinstance(extras, dict) else {} if extras is None else {"extras": extras}
        nodes[index] = dataclasses.replace(nodes[index], extras=extras | {MARK: [rig_id, index]})

    originals = {clip.name: clip for clip in unbaked.clips}
    clips = []
    for clip in baked.clips:
        tracks = (t for t in originals[clip.name].tracks if t.node in stand_ins and t.path in _COLUMNS)
        moved = (dataclasses.replace(track, node=stand_ins[track.node]) for track in tracks)
        clips.append(dataclasses.replace(clip, tracks=(*clip.tracks, *moved)))
    return dataclasses.replace(baked, nodes=tuple(nodes), clips=tuple(clips))
