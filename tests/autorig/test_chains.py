"""Which branches of a skeleton `init` takes for loose."""

import dataclasses

import numpy as np
import pytest

import regalia
from regalia.autorig.detect import detect_loose
from regalia.runtime.character import rig_of

import judges
import lofts
import rigs
from humans import saved

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")


def chains(base):
    loose = detect_loose(rig_of(regalia.load(regalia.Definition(base=base))))
    return {each.attachment.joint: each.kind for each in loose if each.attachment.TYPE == "chain"}


def branch(parent, start, end, radius=0.015, tag="b"):
    """Three joints along a line, and a tube on them."""
    points, names = np.linspace(start, end, 3), [f"{tag}{number}" for number in range(3)]
    across = np.linalg.svd([np.subtract(end, start)])[2][1:]
    angles = np.arange(9) % 8 * np.pi / 4
    loft = lofts.Loft(points[:, None] + radius * np.c_[np.cos(angles), np.sin(angles)] @ across, names)
    return loft, list(zip(names, [parent, *names[:2]], points.tolist(), strict=True))


@pytest.mark.parametrize(
    ("kind", "parent", "start", "end", "radius"),
    [
        ("hair", "head", (0.05, 1.75, -0.1), (0.08, 1.4, -0.2), 0.015),
        ("bun", "head", (0.07, 1.77, -0.05), (0.16, 1.9, -0.12), 0.05),
        ("tail", "hips", (0, 0.98, -0.1), (0, 0.8, -0.6), 0.03),
        ("skirt", "hips", (0.1, 1, 0.12), (0.12, 0.6, 0.2), 0.015),
        ("strap", "spine2", (0.1, 1.4, -0.12), (0.1, 1.1, -0.15), 0.015),
        (None, "head", (0.01, 1.72, 0.1), (0.09, 1.72, 0.07), 0.005),  # A brow.
        (None, "head", (0, 1.66, -0.02), (0, 1.62, 0.05), 0.01),  # A tongue.
        (None, "leftLowerLeg", (0.1, 0.45, 0), (0.1, 0.15, 0), 0.065),  # Twist joints.
        (None, "leftHand", (0.76, 1.48, 0), (0.8, 1.3, 0), 0.01),  # A finger.
        (None, "spine2", (0, 1.45, -0.22), (0, 1.15, -0.22), 0.12),  # A pack.
    ],
)
def test_a_nameless_branch_is_judged_by_where_it_grows(kind, parent, start, end, radius):
    loft, joints = branch(parent, start, end, radius)
    assert chains(lofts.written(*lofts.body(), loft, more_joints=joints)) == ({"b0": kind} if kind else {})


def test_feathers_on_a_wing_are_no_ears_and_ears_need_no_name():
    parts = [rigs.part("a", None, (0, 1, 0)), *rigs.links("n", 4, "a", (0, 0.1, 0.2), (0, 0.1, 0.2))]
    for side, x in lofts.SIDES:
        parts += rigs.links(f"{side}_w", 2, "n0", (0.2 * x, 0, 0), (0.4 * x, 0, 0))
        parts += rigs.links(f"{side}_feather", 3, f"{side}_w1", (0.1 * x, 0, 0), (0, 0, -0.2))
        parts += rigs.links(f"{side}_e", 2, "n3", (0.05 * x, 0.05, 0), (0.01 * x, 0.08, 0))
    parts += rigs.links("tail_feather", 2, "a", (0, 0, -0.1), (0, 0, -0.2))
    assert chains(rigs.cuboids("bird.toml", parts)) == {"left_e0": "ears", "right_e0": "ears", "tail_feather0": "tail"}


def test_the_twist_joints_of_a_bent_leg_are_no_tail():
    assert chains(judges.corpus("gltf/rigs/mannequin/scene.gltf")) == {}


@pytest.mark.parametrize(("name", "kind", "count"), [("sophia", "bun", 4), ("vroid", "bust", 2)])
def test_real_chains_are_found_with_no_names(name, kind, count):
    model = regalia.read(judges.corpus(f"gltf/rigs/{name}.glb"))
    nodes = tuple(dataclasses.replace(node, name=f"Object_{index}") for index, node in enumerate(model.nodes))
    found = chains(saved(dataclasses.replace(model, nodes=nodes, clips=()), "nameless.glb"))
    originals = {model.nodes[int(joint[7:])].name for joint in found}
    assert len([each for each in originals if kind in each.lower()]) == count
    assert all(any(word in each.lower() for word in ("bun", "bust", "hair", "bang", "scarf")) for each in originals)
