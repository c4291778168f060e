"""How a node's matrix reaches what hangs from it within a tick.

Scattering a block's matrices to their nodes and gathering them again takes a fifth of a step. Down a set of chains
they can stay in their lanes instead, and a tick that is not shown need not find the matrices that only drawing reads.
"""

import numpy as np

from regalia.kernels.compiled_rig import NODES, SPARE_FRAME
from regalia.maths.arrays import WIDTH, Array, Ints
from regalia.rig.setup import Setup


def link_frames(blocks: Array) -> None:
    """Give one of `Scratch.frames` to each run of blocks in which each has the parents of the next, lane for lane."""
    blocks["parent_frame"] = blocks["own_frame"] = SPARE_FRAME
    unclaimed: dict[bytes, Array] = {}
    last = SPARE_FRAME
    for block in blocks:
        if (above := unclaimed.pop(block["parent"].tobytes(), None)) is not None:
            if above["parent_frame"] == SPARE_FRAME:
                above["own_frame"] = last = last + 1
            else:  # A block has read its parents' frames by the time that it writes its own.
                above["own_frame"] = above["parent_frame"]
            block["parent_frame"] = above["own_frame"]
        if not block["shares_node"]:
            unclaimed[block["node"].tobytes()] = block


def mark_needed(setup: Setup, parents: Ints, centres: list[int], stages: Array, order: Ints, blocks: Array) -> None:
    """Mark the nodes whose matrices the simulation itself reads, in their blocks and their stages."""
    is_needed = np.zeros(len(parents), bool)
    is_needed[list(_needed(setup, parents, centres, blocks[0]))] = True
    blocks["is_needed"] = is_needed[blocks["node"]] @ (1 << np.arange(WIDTH))
    for stage in stages:
        if stage["kind"] == NODES:
            nodes = order[stage["first"] : stage["end"]]
            stage["end_needed"] = stage["first"] + is_needed[nodes].sum()
            nodes[:] = nodes[np.argsort(~is_needed[nodes], kind="stable")]


def _needed(setup: Setup, parents: Ints, centres: list[int], blocks: Array) -> set[int]:
    gathered = blocks["parent"][(blocks["parent_frame"] == SPARE_FRAME) | (blocks["toward_below"] != 0)]
    pending: list[int] = [*np.unique(gathered).tolist(), *centres]
    pending += [driver.toward for driver in setup.drivers] + [lozenge.node for lozenge in setup.lozenges]
    for face in setup.faces:
        pending += [face.node, *(term.node for corner in face.corners for term in corner)]
    driven, needed = {driver.node for driver in setup.drivers} - {face.node for face in setup.faces}, set[int]()
    while pending:
        if 0 <= (node := pending.pop()) < len(parents) and node not in needed:
            needed.add(node)
            pending += [] if node in driven else [int(parents[node])]
    return needed
