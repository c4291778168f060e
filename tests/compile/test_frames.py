"""Frames handed on in their lanes, and matrices left out of unseen ticks, change no motion."""

import numpy as np
import pytest

from regalia.compile import blocks, compiler, frames
from regalia.kernels.compiled_rig import SPARE_FRAME
from regalia.runtime.character import rig_of

from motions import SHAKE
from rigs import chain, character, links, lozenge, part, row, sheet, socket, started, watch


def tangle(seed):
    """Chains and bobs that hang from one another through plain nodes, and lozenges that ride on any of them."""
    random = np.random.default_rng(seed)
    components, attachments, joints = [], [row(pendulum={"radius": 0.02})], ["top", "sheet_x01_y02"]
    for tag in "abcde":
        components.append(part(f"{tag}_mount", str(random.choice(joints[:1] + joints[2:])), (0.05, 0, 0.03)))
        components += links(tag, count := int(random.integers(2, 6)), f"{tag}_mount")
        attachments.append(chain(f"{tag}0", f"{tag}_chain", radius=0.02, angle=60))
        joints += [f"{tag}{link}" for link in range(count)]
    components.append(part("weight", "e1", (0, 0, 0.1)))
    attachments.append(socket(joint="weight", spring={}))
    attachments.append(lozenge("b_mount", radius=0.06, position=[0.08, -0.15, 0]))
    return components, attachments


def motion(seed, step):
    components, attachments = tangle(seed)
    rig = character(components, *attachments, clips=[SHAKE], sheets=[sheet([-0.1, 0, 0.1])])
    hero = started(rig, "Move")
    return compiler.compile_rig(rig_of(rig)), watch(hero, hero.joints, 1, step)


@pytest.mark.parametrize("step", [1 / 60, 1 / 47, 1 / 20])
@pytest.mark.parametrize("seed", range(4))
def test_the_motion_is_that_of_gathering_every_matrix_in_every_tick(seed, step, monkeypatch):
    compiled, lean = motion(seed, step)
    assert (compiled.blocks["parent_frame"] != SPARE_FRAME).any()
    assert not compiled.blocks["is_needed"].all()

    monkeypatch.setattr(blocks, "link_frames", lambda _: None)
    monkeypatch.setattr(frames, "_needed", lambda _, parents, *__: set(range(len(parents))))
    compiled, full = motion(seed, step)
    assert (compiled.blocks["parent_frame"] == SPARE_FRAME).all()
    assert compiled.blocks["is_needed"].all()
    np.testing.assert_array_equal(lean, full)
