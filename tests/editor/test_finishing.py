"""What finishes a character in the editor: paint, the bake, the check, a VRM's springs, roles and downloads."""

import io
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regalia
from regalia.editor.jobs import Job
from regalia.model import Clip, Track

import avatars
import humans
import lofts
import rigs
from editors import Editor, example, unpacked
from reference import Gltf

pytestmark = pytest.mark.filterwarnings("ignore::regalia.errors.RegaliaWarning")

FILL = {"as": "cloth", "within": "material", "path": [[0, 0.55, 0.22]]}
BODY, OTHER, CLOTH, PINNED = range(4)


@pytest.fixture
def knight():
    with Editor(example()) as made:
        yield made


@pytest.fixture
def figure():
    model = lofts.figure(*lofts.body(), lofts.skirt(), lofts.ponytail())
    with Editor(humans.saved(humans.with_clip(model, {"leftUpperLeg": (-90, 0, 0)}), "figure.glb")) as made:
        yield made


def paint(editor, stroke, name=None):
    """Paint a stroke. Returns the middle and the state of each triangle."""
    named = {"id": editor.state["ids"][editor.index(name)]} if name else {}
    status, answer = editor.request("api/do", {"do": "paint", "stroke": stroke, **named})
    assert status == 200, answer
    arrays = unpacked(editor.request(f"api/paint?id={answer['state']['ids'][answer['select']]}")[1])["arrays"]
    return arrays["corners"].reshape(-1, 3, 3).mean(1), arrays["states"]


def test_a_new_cloth_gets_the_values_that_init_gives_and_keeps_those_that_the_user_sets(figure):
    paint(figure, FILL | {"radius": 0.2})
    figure.set("skirt", "fabric", "silk")
    middles, states = paint(figure, FILL, "skirt")
    assert lofts.distance_to(middles[states == CLOTH], lofts.skirt()) < 1e-5
    assert figure.save("figure.toml")[0] == 200
    ours, drafted = regalia.read_definition("figure.toml"), regalia.init("figure.glb").definition
    (cloth,), found = ours.attachments, next(each for each in drafted.attachments if each.name == "skirt")
    assert (cloth.joint, cloth.grid, cloth.pin, cloth.pendulum) == (found.joint, found.grid, found.pin, found.pendulum)
    assert (cloth.fabric, ours.solver, ours.ground, ours.joins) == ("silk", "mesh", 0, True)


def test_a_stroke_is_one_step_of_undo_and_one_that_changes_nothing_is_not_kept(figure):
    paint(figure, FILL)
    paint(figure, FILL | {"radius": 0.1}, "skirt")
    middles, states = paint(figure, FILL | {"as": "pinned", "radius": 0.1}, "skirt")
    assert [each["as"] for each in figure.attachment("skirt")["paint"]] == ["cloth", "pinned"]
    assert 0 < np.linalg.norm(middles[states == PINNED] - FILL["path"], axis=1).max() < 0.1
    figure.do("undo")
    assert "attachment" not in figure.do("undo")["document"]


def test_painting_one_cloth_over_another_takes_those_triangles(figure):
    paint(figure, FILL)
    states = paint(figure, FILL | {"radius": 0.25})[1]
    assert figure.state["problem"] is None
    assert {OTHER, CLOTH} < set(states.tolist())


def test_paint_that_assembly_refuses_is_still_shown_and_can_be_mended(figure):
    states = paint(figure, {"as": "cloth", "radius": 0.7, "path": FILL["path"]})[1]
    assert "would melt" in figure.state["problem"]["message"]
    name = figure.state["document"]["attachment"][0]["name"]
    mended = paint(figure, {"as": "body", "within": "material", "path": [[0.1, 0.3, 0.06]]}, name)[1]
    assert figure.state["problem"] is None
    assert 0 < (mended == CLOTH).sum() < (states == CLOTH).sum()


def test_a_stroke_on_another_mesh_adds_only_what_it_covers_to_a_cloth_of_a_whole_mesh():
    parts = [
        rigs.skin(humans.saved(lofts.figure(loft), f"{name}.glb"), name)
        for name, loft in (("dress", lofts.skirt()), ("cape", lofts.cape()))
    ]
    rigs.define(lofts.written(*lofts.body()), *parts, {"name": "hem", "type": "cloth", "mesh": "dress"})
    with Editor("rig.toml") as editor:
        middles, states = paint(editor, {"as": "cloth", "radius": 0.1, "path": [[0, 0.6, -0.3]]}, "hem")
        assert editor.state["problem"] is None
        cleared = editor.do("unpaint", index=2)
        assert (unpacked(editor.request(f"api/paint?id={cleared['ids'][2]}")[1])["arrays"]["states"] <= states).all()
    assert (states[(middles[:, 2] > 0.15) & (middles[:, 1] < 0.9)] == CLOTH).all()
    assert (states[middles[:, 1] > 1.1] == BODY).all()
    assert (states[middles[:, 2] < -0.26] == CLOTH).any()


def test_clearing_paint_never_makes_more_of_a_mesh_cloth(figure):
    paint(figure, FILL | {"radius": 0.2})
    assert "attachment" not in figure.do("unpaint", index=0)["document"]


def test_paint_stays_on_its_mesh_when_the_scale_changes_and_is_mirrored(figure):
    before = paint(figure, {"as": "cloth", "within": "material", "radius": 0.2, "path": [[0.28, 0.55, 0]]})[1]
    for scale in (1.3, "half", 0.5):
        state = figure.do("set", keys=["scale"], value=scale)
    assert (state["problem"], state["warnings"]) == (None, [])
    state = figure.do("mirror", index=0)
    own, mirrored = (unpacked(figure.request(f"api/paint?id={number}")[1])["arrays"] for number in state["ids"])
    np.testing.assert_array_equal(own["states"] == CLOTH, before == CLOTH)
    assert state["problem"] is None
    assert (mirrored["corners"].reshape(-1, 3, 3)[mirrored["states"] == CLOTH, :, 0] < 0).all()


def test_a_skin_that_has_cloth_can_be_hidden_and_saved():
    dress = rigs.skin(humans.saved(lofts.figure(lofts.skirt()), "dress.glb"), "dress")
    with Editor(
        rigs.define(lofts.written(*lofts.body()), dress, {"name": "hem", "type": "cloth", "mesh": "dress"})
    ) as editor:
        state = editor.set("dress", "hidden", True)
        assert (state["problem"], state["scene"]["parts"], editor.save()[0]) == (None, {"dress": []}, 200)
        assert editor.set("dress", "hidden", None)["scene"]["capsules"]


def baked_frame(editor, **wish):
    while (frame := editor.frame(baked=True, **wish))["isBaking"]:
        time.sleep(0.02)
    return frame


def test_the_bake_that_is_shown_is_the_mesh_solvers_and_live_motion_is_not(knight):
    baked, names = rigs.baked(regalia.load("assets/knight.toml")), [n["name"] for n in knight.state["scene"]["nodes"]]
    tips = [names.index(name) for name in names if name.startswith(("cape_x", "braid", "skirt_x"))]
    assert knight.frame(clip="Run", baked=True)["isBaking"]
    for clip, key in (("Run", 17), ("Jump", 50)):
        baked_frame(knight, clip=clip)
        theirs = baked.worlds(clip, np.float32(key / 30))[[baked.names.index(names[tip]) for tip in tips]]
        assert_allclose(knight.worlds(clip=clip, time=key / 30, baked=True)[tips], theirs, atol=2e-5)
        assert np.abs(knight.worlds(clip=clip, time=key / 30)[tips] - theirs)[:, :3, 3].max() > 0.01


def test_a_job_that_is_cancelled_stops_within_a_clip():
    slow = rigs.clip(offset={"top": [[0, 0, 0, 0], [3600, 1, 0, 0]]})
    hanging = rigs.character([], rigs.row(), sheets=[rigs.sheet([0, 0.1, 0.2, 0.3])], solver="mesh", clips=[slow])
    has_begun = threading.Event()
    job = Job(lambda _: regalia.bake(hanging, fps=1, progress=lambda *_: has_begun.set()))
    assert has_begun.wait(100)
    job.cancel()
    job.thread.join()
    assert (job.result, job.status["error"]) == (None, "it was cancelled.")


def test_the_check_is_the_commands_worst_first_and_its_triangles_are_those_in_the_leg(figure):
    paint(figure, FILL)
    figure.do("set", keys=["solver"], value="rods")
    figure.save("figure.toml")
    findings = figure.finished("check", "checking", "checked")["findings"]
    assert {each["message"] for each in findings} == {
        each.message for each in regalia.check(regalia.load("figure.toml")).findings
    }
    ranks = [(each["severity"] != "error", -each["excess"]) for each in findings]
    assert ranks == sorted(ranks)
    worst = next(each for each in findings if each["kind"] == "in-body")
    frame = baked_frame(figure, clip=worst["clip"], time=worst["time"])
    red = frame["arrays"]["clipped"].reshape(-1, 3, 3).mean(1) + frame["origin"]
    names, worlds = [n["name"] for n in figure.state["scene"]["nodes"]], figure.worlds(clip="Move", time=worst["time"])
    thigh = np.linspace(*worlds[[names.index("leftUpperLeg"), names.index("leftLowerLeg")], :3, 3], 50)
    assert len(red)
    assert np.linalg.norm(red[:, None] - thigh, axis=2).min(1).max() < 0.1
    assert not len(baked_frame(figure, clip="Move", time=0)["arrays"]["clipped"])


@pytest.mark.parametrize("baked", [False, True])
def test_one_clip_plays_into_another_from_where_it_ends(knight, baked):
    ends = {clip["name"]: clip["end"] for clip in knight.state["scene"]["clips"]}
    wish, hips = (
        {"clip": "Jump", "next": "Run", "baked": baked},
        [n["name"] for n in knight.state["scene"]["nodes"]].index("hips"),
    )
    if baked:
        baked_frame(knight, clip="Jump", next="Run")
    frames = [knight.frame(**wish, time=ends["Jump"] + late) for late in (0, 1 / 30)]
    assert_allclose([frame["time"] - ends["Jump"] for frame in frames], [0, 1 / 30], atol=1e-6)
    assert_allclose(frames[0]["origin"][::2], frames[1]["origin"][::2], atol=1e-4)
    played = [knight.frame(**wish, playing=True, time=ends["Jump"] - 0.1, seconds=0.1) for _ in range(4)][-1]
    assert played["time"] == pytest.approx(ends["Jump"] + 0.3 + 1 / 30)
    run = knight.frame(clip="Run", time=0.3)
    assert_allclose(*(each["arrays"]["nodes"].reshape(-1, 16)[hips + 1] for each in (played, run)), atol=1e-4)


def shaken(editor):
    editor.frame()
    end = [node["name"] for node in editor.state["scene"]["nodes"]].index("braid3")
    return [editor.worlds(playing=True, seconds=0.1, position=[x, 0, -x])[end] for x in (0, 0.2, 0.4, 0.1, -0.2)]


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_vrms_springs_and_colliders_are_listed_and_move_the_same_once_they_are_the_definitions(scale):
    ball = rigs.lozenge("head", "ball", radius=0.2 * scale, position=[0, -0.3 * scale, -0.1 * scale])
    with Editor(rigs.define(avatars.new(), ball, scale=scale)) as editor:
        listed, before = editor.state["inherited"], shaken(editor)
        assert [each["values"]["name"] for each in listed] == ["braid", "braid_2", "braid_3", "spine2_collider1"]
        for each in listed:
            state = editor.do("set", id=each["id"], keys=["attachment", 0, "name"], value=each["values"]["name"])
        assert (state["inherited"], state["ids"][1:]) == ([], [each["id"] for each in listed])
        assert_allclose(shaken(editor), before, atol=1e-4)
        assert editor.do("delete", id=listed[-1]["id"])["inherited"] == listed[-1:]
        assert_allclose(shaken(editor), before, atol=1e-4)


def test_a_drag_stiffens_a_whole_family_of_springs_in_one_step_and_the_vrm_has_it():
    with Editor(avatars.new()) as editor:
        first, before = editor.state["inherited"][0]["id"], shaken(editor)
        for value in (300, 600, 900):
            keys = ["attachment", 0, "pendulum", "stiffness"]
            state = editor.do("set", id=first, keys=keys, value=value, alike=True, gesture="drag")
        assert [each["pendulum"]["stiffness"] for each in state["document"]["attachment"]] == [900] * 3
        assert len(state["scene"]["capsules"]) == 3
        assert np.abs(np.subtract(shaken(editor), before)).max() > 0.01
        Path("stiff.vrm").write_bytes(editor.finished("bake", "baking", "baked", format="vrm"))
        assert len(editor.do("undo")["inherited"]) == 4
    assert [bone.stiffness for bone in regalia.read("stiff.vrm").spring_bones] == pytest.approx([900 / 71.33] * 3, 0.01)


def test_an_adopted_spring_meets_later_lozenges_and_outlives_the_renaming_of_its_collider():
    with Editor(avatars.new()) as editor:
        spring, *_, collider = (each["id"] for each in editor.state["inherited"])
        editor.do("set", id=spring, keys=["attachment", 0, "pendulum", "damping"], value=9)
        editor.do("add", type="lozenge", target="hips")
        editor.do("set", keys=["ground"], value=0)
        assert editor.attachment("braid")["pendulum"]["collide"] == ["spine2_collider1", "lozenge", "ground"]
        editor.do("set", keys=["ground"], value=None)
        assert (
            "no lozenge 'mine'"
            in editor.do("set", id=collider, keys=["attachment", 0, "name"], value="mine")["problem"]["message"]
        )
        assert editor.do("delete", id=collider)["problem"] is None


def test_a_chain_that_is_added_on_a_vrms_hair_replaces_its_springs():
    with Editor(avatars.new()) as editor:
        state = editor.do("add", type="chain", target="braid0")
    assert {each["attachment"] for each in state["scene"]["capsules"]} == {"chain"}
    assert [each["values"]["type"] for each in state["inherited"]] == ["lozenge"]


def test_a_role_that_is_corrected_moves_its_joint_in_a_borrowed_clip():
    source = humans.with_clip(humans.human("mixamo"), {humans.limb_names("mixamo")[0]: (0, 0, 0)})
    head = next(index for index, node in enumerate(source.nodes) if node.name.lower().endswith("head"))
    turn = Track(head, "rotation", np.float32([0, 1]), np.float32([[0, 0, 0, 1], [0, 0.6, 0, 0.8]]))
    humans.saved(regalia.Model(source.nodes, (Clip("Look", (*source.clips[0].tracks, turn)),)), "look.glb")
    with Editor(rigs.define(humans.saved(avatars.braided(humans.human()), "base.glb"), clips=["look.glb"])) as editor:
        names = [node["name"] for node in editor.state["scene"]["nodes"]]

        def turned():
            worlds = editor.worlds(clip="Look", time=1)
            return [name for name in ("head", "braid0") if abs(worlds[names.index(name), 0, 2]) > 0.9]

        assert turned() == ["head", "braid0"]
        state = editor.do("role", role="head", joint="braid0")
        assert {"role": "head", "node": names.index("braid0"), "reason": "given"} in state["scene"]["roles"]
        assert turned() == ["braid0"]
        assert editor.do("role", role="jaw", joint="braid0")["document"]["roles"] == {"jaw": "braid0"}
        assert "roles" not in editor.do("role", role="jaw", joint=None)["document"]


def test_each_format_is_downloaded_as_the_library_writes_it():
    model = humans.with_clip(avatars.braided(humans.human()), {"head": (0, 60, 0)})
    source = rigs.define(humans.saved(model, "rig.glb"), rigs.chain("braid0"))  # As an export names its own.
    character = regalia.load(source)
    with Editor(source) as editor:
        assert set(editor.request("api/formats")[1]) == {"glb", "gltf", "fbx", "vrm", "three", "godot"}
        for kind in ("glb", "gltf", "fbx"):
            regalia.write(regalia.bake(character), f"ours.{kind}")
            assert editor.finished("bake", "baking", "baked", format=kind) == Path(f"ours.{kind}").read_bytes()
        Path("ours.vrm").write_bytes(editor.finished("bake", "baking", "baked", format="vrm"))
        assert regalia.read("ours.vrm").spring_bones
        assert any("states no licence" in each for each in editor.request("api/baking")[1]["warnings"])
        Path("small.glb").write_bytes(editor.finished("bake", "baking", "baked", optimize=True))
        assert len(Gltf("small.glb").nodes) <= len(Gltf("ours.glb").nodes)
        assert Path("small.glb").stat().st_size < Path("ours.glb").stat().st_size
        for target in ("three", "godot"):
            archive = zipfile.ZipFile(io.BytesIO(editor.finished("bake", "baking", "baked", format=target)))
            written = {
                path.relative_to(target).as_posix(): path for path in regalia.export(character, target, target=target)
            }
            assert {name: archive.read(name) for name in archive.namelist()} == {
                n: p.read_bytes() for n, p in written.items()
            }
        assert "no format 'exe'" in editor.request("api/bake", {"format": "exe"})[1]["error"]
