"""The lozenges and projections that `init` gives the rods."""

import dataclasses
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regalia
from regalia.autorig.tuning import with_lozenges
from regalia.checking.penetration import measure
from regalia.formats.reading import Reader
from regalia.incremental import IncrementalAssembler
from regalia.maths import transforms
from regalia.model import Geometry, Level, Node, Segment, Skin
from regalia.model.influences import heaviest_joints
from regalia.offline.clips import key_times
from regalia.offline.recording import record
from regalia.runtime.character import Character
from regalia.runtime.prototype import Prototype

import rigs
import shapes
from garments import figure
from humans import saved

SIDES = ("left", "right")
RING = np.array([[np.sin(turn), 0, np.cos(turn)] for turn in np.arange(0.5, 8) * np.pi / 4])
SKIRT = {
    "name": "skirt",
    "parent": "hips",
    "top": (RING * [0.21, 0, 0.15]).tolist(),
    "bottom": (RING * [0.33, 0, 0.3] - [0, 0.4, 0]).tolist(),
    "rows": 3,
    "closed": True,
}
LOOSE = {"angle": 100, "radius": 0.01, "damping": 10}
RAISING = rigs.clip(rotation={"leftUpperLeg": [[0, 0, 0, 0], [0.4, -90, 0, 0], [0.5, -90, 0, 0]]})
CAPE = {
    "name": "cape",
    "parent": "spine",
    "top": [[x, 0.38, -0.11] for x in (-0.24, -0.08, 0.08, 0.24)],
    "bottom": [[x, -0.3, -0.16] for x in (-0.3, -0.1, 0.1, 0.3)],
    "rows": 4,
}


class Fitted:
    """A definition with its lozenges. One assembler serves all versions of it, so that its model is read once."""

    def __init__(self, base, *attachments, **top):
        self._assembler = IncrementalAssembler(Reader(()))
        given = self._assembler.reader.read(rigs.define(base, *attachments, **top))
        self.definition, _ = with_lozenges(self._assembler, given)
        self.rig = self._assembler.rig(self.definition)

    def without(self, word):
        """The rig less the attachments that have a word in their names."""
        kept = tuple(each for each in self.definition.attachments if word not in each.name)
        assert len(kept) < len(self.definition.attachments)
        return self._assembler.rig(dataclasses.replace(self.definition, attachments=kept))


def edited(path, clips=(), more=(), **changes):
    """A cuboid model with other clips, more components, and other values in some."""
    document = tomllib.loads(Path(path).read_text())
    components = [each | changes.get(each["name"], {}) for each in document.pop("component")]
    del document["clip"]
    return rigs.cuboids(path, [*components, *more], clips, **document)


def boxes(rig):
    """By its joint, each lozenge's centre and the half-extents of its bounds, in character space."""
    found = {}
    for lozenge in (each for each in rig.setup.lozenges if each.node >= 0):
        matrix = transforms.rigid(rig.model.rest_world[lozenge.node] @ lozenge.lozenge_to_node)
        bounds = np.abs(matrix[:3, :3]) @ lozenge.size + lozenge.radius
        found[rig.model.nodes[lozenge.node].name] = np.array([matrix[:3, 3], bounds])
    return found


def assert_mirrored(left, right):
    assert_allclose(left, right * [[-1, 1, 1], [1, 1, 1]], atol=0.0015)  # They are written to the millimetre.


def met_by(rig, attachment):
    setup = rig.setup
    return {setup.lozenges[n].name for each in setup.drivers if each.attachment == attachment for n in each.lozenges}


def deepest_pivot(rig):
    """How many metres deep a pivot gets in a lozenge, in the first clip."""
    prototype = Prototype(rig)
    return measure(record(prototype, 0, key_times(prototype, 0, 30), settle=0.2)).buried.max()


def skinned(model, name, points, triangles, joints):
    """The model with a mesh, each of whose vertices follows one of its nodes."""
    used, own = np.unique(joints, return_inverse=True)
    weights = np.ones((len(points), 1), "f4")
    segment = Segment({"POSITION": points.astype("f4")}, triangles.astype("u4"), own[:, None].astype("u2"), weights)
    skin = Skin(tuple(used.tolist()), np.linalg.inv(model.rest_world[used]))
    node = Node(name, geometry=Geometry(name, (Level((segment,)),)), skin=skin)
    return dataclasses.replace(model, nodes=(*model.nodes, node))


def as_one_skin(path):
    """A cuboid model with all of its meshes in one."""
    model, points, triangles, joints = regalia.read(path), [], [], []
    for index in (index for index, node in enumerate(model.nodes) if node.geometry):
        triangles.append(regalia.geometry.Mesh(model, index).triangles + sum(map(len, points)))
        points.append(model.rest_vertices(index))
        joints.append(heaviest_joints(model, index))
    bare = dataclasses.replace(model, nodes=tuple(node.without_geometry() for node in model.nodes))
    return skinned(bare, "all", *map(np.concatenate, (points, triangles, joints)))


@pytest.mark.parametrize("has_thighs", [True, False])
def test_a_clip_that_raises_one_thigh_leaves_both_whole_and_a_skirt_ignores_the_arms(has_thighs):
    fitted = Fitted(
        edited(figure(has_thighs, sheet=[SKIRT]), [RAISING]),
        rigs.row("skirt_x00_y*", "skirt", cycle=True, pendulum=LOOSE),
    )
    found = boxes(fitted.rig)
    assert_mirrored(found["leftUpperLeg"], found["rightUpperLeg"])
    assert (found["leftUpperLeg"][1] > [0.055, 0.21, 0.055]).all()
    assert not [name for name in met_by(fitted.rig, "skirt") if "arm" in name]
    assert deepest_pivot(fitted.rig) < 0.001


def test_what_shrinks_one_side_shrinks_the_other():
    strap = rigs.links("strap", 3, "hips", (0.125, -0.2, 0))
    found = boxes(Fitted(edited(figure(), more=strap), rigs.chain("strap0")).rig)
    assert found["leftUpperLeg"][:, 0].sum() == pytest.approx(0.125, abs=0.003)
    assert_mirrored(found["leftUpperLeg"], found["rightUpperLeg"])


def test_a_limb_that_is_thicker_than_its_fellow_keeps_its_own_shape():
    thick = {"cuboids": [{"from": [0, -0.08, -0.08], "to": [0.28, 0.08, 0.08]}]}
    found = boxes(Fitted(edited(figure(), leftLowerArm=thick)).rig)
    assert_allclose([found[side + "LowerArm"][1, 1] for side in SIDES], [0.08, 0.04], atol=0.003)
    assert_mirrored(found["leftUpperArm"], found["rightUpperArm"])


def test_the_legs_of_a_beast_are_paired_by_their_place_whichever_way_it_faces():
    def box(name, parent, offset, half):
        return rigs.part(name, parent, offset, cuboids=[{"from": [-x for x in half], "to": half}])

    # It faces along X, and one hind leg is a little thicker.
    parts = [box("a", None, (0, 1, 0), [0.6, 0.2, 0.2]), box("b", "a", (0.8, 0.2, 0), [0.2, 0.15, 0.15])]
    legs = {"c": (0.4, 0.2, 0.07), "d": (-0.5, -0.2, 0.1), "e": (0.4, -0.2, 0.07), "f": (-0.5, 0.2, 0.108)}
    parts += [box(name, "a", (x, -0.6, z), [half, 0.4, half]) for name, (x, z, half) in legs.items()]
    found = boxes(Fitted(rigs.cuboids("beast.toml", parts)).rig)
    for left, right in ("ce", "df"):
        assert_mirrored(found[left][:, ::-1], found[right][:, ::-1])


def test_limbs_are_paired_in_a_file_that_holds_a_stance():
    thicker = {"cuboids": [{"from": [-0.064, -0.45, -0.064], "to": [0.064, 0, 0.064]}]}
    model = as_one_skin(edited(figure(), leftLowerLeg=thicker))
    forward = tuple(transforms.from_euler([-40, 0, 0]).tolist())
    nodes = [dataclasses.replace(n, rotation=forward) if n.name == "leftUpperLeg" else n for n in model.nodes]
    fitted = Fitted(saved(dataclasses.replace(model, nodes=tuple(nodes)), "stance.glb"))
    left, right = (
        next(each for each in fitted.definition.attachments if each.joint == side + "LowerLeg") for side in SIDES
    )
    assert (left.name, right.name) == ("left_lower_leg", "right_lower_leg")
    assert_allclose([left.radius, *left.size, *left.position], [right.radius, *right.size, *right.position], atol=0.001)


def test_a_garment_in_the_mesh_of_the_body_is_not_body():
    base = edited(figure(sheet=[SKIRT]))
    rows = rigs.row("skirt_x00_y*", "skirt", cycle=True, pendulum=LOOSE)
    joined = boxes(Fitted(saved(as_one_skin(base), "one.glb"), rows).rig)
    assert_allclose(joined["hips"][1], [0.15, 0.075, 0.09], atol=0.003)
    assert_allclose(joined["leftUpperLeg"][1], [0.06, 0.225, 0.06], atol=0.003)


def test_an_arm_that_swings_back_carries_a_cape_with_it():
    back = rigs.clip(rotation={"leftUpperArm": [[0, 0, 0, -90], [0.5, 0, 45, -90], [0.6, 0, 45, -90]]})
    fitted = Fitted(edited(figure(sheet=[CAPE]), [back]), rigs.row("cape_x00_y*", "cape", pendulum=LOOSE))
    assert {"left_upper_arm", "right_upper_arm", "left_lower_arm", "right_lower_arm"} <= met_by(fitted.rig, "cape")
    reports = [regalia.check(Character(rig)) for rig in (fitted.rig, fitted.without("arm"))]
    pierced = [max(each.arms.frames for each in report.figures) for report in reports]
    assert pierced[0] == 0 < pierced[1]


def test_a_chain_gets_a_projection_where_a_thigh_swallows_its_root_and_the_thigh_stays_whole():
    strap = rigs.links("strap", 3, "hips", (0.08, -0.02, 0.16))
    fitted = Fitted(edited(figure(), [RAISING], strap), rigs.chain("strap0", angle=120))
    assert [each.name for each in fitted.definition.attachments[:1]] == ["strap0_pivot"]
    assert_allclose(boxes(fitted.rig)["leftUpperLeg"][1], [0.06, 0.225, 0.06], atol=0.003)
    assert deepest_pivot(fitted.rig) < 0.001 < 0.005 < deepest_pivot(fitted.without("pivot"))


def test_what_grows_from_deep_in_a_part_goes_without_its_lozenge():
    ears = [*rigs.links("ear", 4, "head", (0, 0.02, 0), (0, 0.08, 0)), *rigs.links("braid", 3, "head", (0, 0.2, -0.13))]
    chains = rigs.chain("ear0", "ear"), rigs.chain("braid0", "braid")
    fitted = Fitted(edited(figure(), more=ears), *chains, ground=0)
    assert "head" in met_by(fitted.rig, "braid") - met_by(fitted.rig, "ear")
    assert "ground" in met_by(fitted.rig, "ear")
    assert_allclose(boxes(fitted.rig)["head"][1], [0.1, 0.11, 0.1], atol=0.003)


def test_the_projections_of_a_cloth_work_live_and_leave_a_bake_of_the_mesh_solver_alone():
    model, (flat, triangles) = regalia.read(edited(figure(), [RAISING])), shapes.field(4)
    apron = np.c_[0.3 * flat[:, 0] - 0.15, 0.6 + 0.42 * flat[:, 1], np.full(len(flat), 0.15)]
    base = saved(skinned(model, "apron", apron, triangles, np.zeros(len(flat), int)), "apron.glb")
    cloth = {"name": "apron", "type": "cloth", "mesh": "apron", "grid": [4, 3], "pendulum": LOOSE}
    fitted = Fitted(base, cloth, solver="mesh", ground=0)
    bare = fitted.without("pivots")
    assert deepest_pivot(fitted.rig) < 0.001 < 0.005 < deepest_pivot(bare)
    ours, theirs = (regalia.bake(Character(each), settle=0.1).clips[0].tracks for each in (fitted.rig, bare))
    for one, other in zip(ours, theirs, strict=True):
        assert_array_equal(one.values, other.values)


def test_a_flat_part_gets_a_lozenge_that_is_clear_of_what_hangs_on_it():
    parts = [rigs.part("wing", None, (0, 1, 0), cuboids=[{"from": [-0.5, -0.5, 0], "to": [0.5, 0.5, 1e-6]}])]
    parts += rigs.links("strap", 2, "wing", (0, 0.3, 0.02))
    centre, bounds = boxes(Fitted(rigs.cuboids("wing.toml", parts), rigs.chain("strap0")).rig)["wing"]
    assert bounds[0] > 0.45
    assert 0 < centre[2] + bounds[2] < 0.021
