"""The editor's server: edits, poses, saving, and who may use it."""

import contextlib
import re
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from websockets.exceptions import InvalidStatus

import regalia
from regalia import threejs
from regalia.maths import transforms

import judges
import rigs
from editors import Editor, example, unpacked
from garments import figure
from reference import Gltf


@pytest.fixture
def editor():
    with Editor(example()) as made:
        yield made


def text():
    return Path("assets/knight.toml").read_text()


def test_scrubbing_out_of_order_gives_the_baked_poses_of_the_rods(editor):
    baked, names = (
        rigs.baked(regalia.load("assets/knight.toml", solver="rods")),
        [node["name"] for node in editor.state["scene"]["nodes"]],
    )
    tips = [names.index(name) for name in names if name.startswith(("cape_x", "braid", "skirt_x"))]
    for clip, key in (("Run", 17), ("Jump", 50), ("Run", 3), ("Jump", 12), ("Run", 17), ("Idle", 0)):
        editor.frame(clip=clip, playing=True, seconds=0.3, position=[1, 0, 0])
        theirs = baked.worlds(clip, np.float32(key / 30))[[baked.names.index(names[tip]) for tip in tips]]
        assert_allclose(editor.worlds(clip=clip, time=key / 30)[tips], theirs, atol=2e-5)


def test_playing_is_the_librarys_motion_and_goes_on_through_a_change(editor):
    hero = rigs.started(regalia.load("assets/knight.toml"), "Run")
    tip = [node["name"] for node in editor.state["scene"]["nodes"]].index("cape_x03_y04")

    def apart():
        hero.step(1 / 30)
        return np.abs(editor.worlds(clip="Run", playing=True, seconds=1 / 30)[tip] - hero.joint("cape_x03_y04"))[
            :3, 3
        ].max()

    assert max(apart() for _ in range(20)) < 1e-4
    before = editor.state["scene"]["look"]
    assert editor.set("cape_rows", "pendulum", "stiffness", 200)["scene"]["look"] == before
    gaps = [apart() for _ in range(30)]
    assert gaps[0] < 0.05 < 0.1 < max(gaps)


def test_dragging_the_character_swings_its_cape(editor):
    still = editor.worlds(playing=True, seconds=0.1)
    for step in range(1, 8):
        moved = editor.worlds(playing=True, seconds=1 / 30, position=[0, 0, 0.1 * step])
    shifts = (moved - still)[:, 2, 3]
    assert shifts.max() == pytest.approx(0.7, abs=0.03)
    assert shifts.min() < 0.55


def test_a_bad_value_is_named_at_its_field_while_the_last_good_character_plays(editor):
    good = editor.state["scene"]["number"]
    for keys, value, words in (
        (["pendulum", "angle"], "wide", "from 0 to 179"),
        (["joint"], "brad_l_1", "Did you mean 'braid_l_1'"),
        (["pendulum", "collide"], ["trso"], "Did you mean 'torso'"),
    ):
        problem = editor.set("braids", *keys, value)["problem"]
        assert (problem["keys"][: 2 + len(keys)], words in problem["message"]) == (["attachment", 8, *keys], True)
        assert editor.frame(clip="Run", playing=True, seconds=0.1)["scene"] == good
        assert (editor.save()[0], editor.request("api/bake", {})[0]) == (400, 400)
        state = editor.do("undo")
        assert state["problem"] is None
        good = state["scene"]["number"]


def test_undo_and_redo_take_a_drag_as_one_step(editor):
    for radius in (0.05, 0.06, 0.07):
        editor.set("torso", "radius", radius, gesture="drag")
    editor.set("torso", "radius", 0.08)
    steps = [(editor.do(what), editor.attachment("torso")["radius"])[1] for what in ("undo", "undo", "undo", "redo")]
    assert steps == [0.07, 0.04, 0.04, 0.07]
    assert editor.do("undo")["isUnsaved"] is False


def test_saving_changes_only_what_was_edited_and_comments_move_with_their_attachment():
    path = example()
    original = text().replace('[[attachment]]\nname = "plume"', '# A feather.\n[[attachment]]\nname = "plume"')
    path.write_text(original)
    with Editor(path) as editor:
        editor.set("over_skirt", "radius", 0.2)
        assert editor.save()[0] == 200
        assert text() == original.replace("radius = 0.235", "radius = 0.2")
        editor.set("torso", "name", "chest")
        editor.do("move", index=editor.index("plume"), to=editor.index("cape_rows"))
        editor.do("delete", index=editor.index("shin_r"))
        editor.do("duplicate", index=editor.index("sword"))
        editor.do("set", keys=["rate"], value=90)
        editor.set("straps", "simulate", False)
        assert (editor.save()[0], editor.state["isUnsaved"]) == (200, False)
        document = editor.state["document"]
    assert '\n\n# A feather.\n[[attachment]]\nname = "plume"' in text()
    assert set(re.findall("#.*", text())) == set(re.findall("#.*", original))
    assert "\n\n\n" not in text()
    assert 'collide = ["chest"]' in text()
    with Editor(path) as again:
        assert again.state["document"] == document
        assert "straps" not in [capsule["attachment"] for capsule in again.state["scene"]["capsules"]]


def test_a_cdf_keeps_what_is_not_understood():
    example()
    Path("assets/a.cdf").write_text(
        '<CharacterDefinition>\n <Model File="body.toml" Odd="1"/>\n <AttachmentList>\n  <!-- mine -->\n'
        '  <Attachment Type="CA_BONE" AName="bob" BoneName="hips" PA_PendulumType="1" PA_Stiffness="2" Mood="calm"/>\n'
        " </AttachmentList>\n <Modifiers/>\n</CharacterDefinition>\n"
    )
    before = Path("assets/a.cdf").read_text()
    with Editor("assets/a.cdf") as editor:
        editor.set("bob", "pendulum", "stiffness", 7)
        editor.save()
        assert Path("assets/a.cdf").read_text() == before.replace('Stiffness="2"', 'Stiffness="7"')
        editor.save("copy.toml")
        assert regalia.read_definition("assets/copy.toml").attachments[0].pendulum.stiffness == 7
        editor.set("bob", "simulate", False)
        editor.save()
        assert 'PA_PendulumType="0" PA_Stiffness="7"' in Path("assets/a.cdf").read_text()


@pytest.mark.parametrize("name", ["new.toml", "new.cdf"])
def test_a_plain_model_starts_a_new_definition(name):
    example()
    model = Path("assets/body.toml").read_bytes()
    with Editor("assets/body.toml") as editor:
        assert (editor.state["isNew"], editor.state["file"]) == (True, "body-2.toml")
        editor.do("add", type="skin", target="cape.toml")
        editor.do("find")
        editor.do("fit")
        kinds = [each["type"] for each in editor.state["document"]["attachment"]]
        assert min(map(kinds.count, ("chain", "row", "lozenge"))) >= 2
        assert (editor.save("body.toml", overwrite=True)[0], editor.save("knight.toml")[0], editor.save(name)[0]) == (
            400,
            409,
            200,
        )
        assert editor.state["isNew"] == name.endswith("cdf")
    assert Path("assets/body.toml").read_bytes() == model
    assert "cape_x00_y01" in regalia.load(f"assets/{name}").joints


def test_fitting_puts_a_projection_ahead_of_its_chain_and_mends_a_list_of_lozenges():
    document = tomllib.loads(Path(figure()).read_text())
    parts = document["component"] + rigs.links("strap", 3, "hips", (0.08, -0.02, 0.16))
    strap = rigs.chain("strap0", "strap", angle=120, collide=["ground"])
    with Editor(rigs.define(rigs.cuboids("figure.toml", parts, document["clip"]), strap, ground=0)) as editor:
        editor.do("fit")
        assert editor.index("strap0_pivot") < editor.index("strap") < editor.index("left_upper_leg")
        fitted = editor.attachment("strap")["pendulum"]
        assert (fitted["angle"], fitted["collide"][-1]) == (120, "ground")
        editor.do("delete", index=editor.index("left_upper_leg"))
        count = len(editor.state["document"]["attachment"])
        assert len(editor.do("fit")["document"]["attachment"]) == count + 1
        assert "left_upper_leg" in editor.attachment("strap")["pendulum"]["collide"]
        assert "left_upper_leg" in editor.attachment("strap0_pivot")["projection"]["collide"]


def test_a_gizmo_puts_a_socket_where_it_was_dragged_in_any_space(editor):
    wanted = transforms.compose([0.1, 0.2, -0.05], transforms.from_euler([20, 30, 40]))
    for space in ("joint", "character"):
        for key in ("position", "rotation"):
            editor.set("sword", f"{key}_space", space)
            node = editor.state["scene"]["handles"]["sword"]["node"]
            state = editor.do("place", index=1, key=key, node=node, local=wanted.ravel().tolist())
        assert_allclose(state["scene"]["handles"]["sword"]["local"], wanted.ravel(), atol=2e-4)
    editor.do("resize", index=editor.index("torso"), factors=[2, 1, 1])
    editor.do("resize", index=1, factors=[1, 0.5, 1])
    assert (editor.attachment("torso")["size"], editor.attachment("sword")["scale"]) == ([0.36, 0.145, 0.085], 0.5)


@pytest.mark.parametrize("axis", [[0.3, -0.05, 0], [0.1, -0.3, 0.1]])
def test_a_mirrored_socket_sits_and_hangs_as_a_mirror_image(editor, axis):
    editor.set("sword", "rotation", [20, 30, 10])
    editor.set("sword", "position", [0.03, -0.05, 0.02])
    editor.set(
        "sword",
        "pendulum",
        {"limit": "hinge", "axis": axis, "plane_rotation": 25, "stiffness": 8, "target": [30, 0], "collide": []},
    )
    editor.set("sword", "name", "sword_r")
    for _ in range(2):  # The second time mends the first.
        nodes = editor.do("mirror", index=1)["scene"]["nodes"]
    assert [each["name"] for each in editor.state["document"]["attachment"][1:4]] == ["sword_r", "sword_l", "torso"]
    right, left = ([node["socket"] for node in nodes].index(name) for name in ("sword_r", "sword_l"))
    worlds, mirror = editor.worlds(playing=True, seconds=0.1), np.diag([-1, 1, 1, 1])
    assert_allclose(worlds[left], mirror @ worlds[right] @ mirror, atol=2e-3)


def test_a_socket_keeps_its_place_when_its_type_changes_and_a_face_socket_goes_where_the_skin_was_clicked(editor):
    def place(name):
        return editor.worlds()[[node["socket"] for node in editor.state["scene"]["nodes"]].index(name)]

    before = place("sword")
    for kind in ("face", "joint"):
        assert editor.do("retype", index=1, type=kind)["problem"] is None
        assert_allclose(place("sword"), before, atol=1e-5)
    (mesh,) = editor.state["scene"]["parts"]["cape"]
    editor.do("add", type="face", mesh=mesh, triangle=40, shares=[0.2, 0.3, 0.5])
    hero = rigs.started(regalia.load("assets/knight.toml"), settle=0)
    corners = hero.vertices("cape")[hero.triangles("cape")[40]]
    assert_allclose(place("badge")[:3, 3], np.array([0.2, 0.3, 0.5]) @ corners, atol=1e-3)
    frame = editor.frame(guides=["triangles"])
    assert_allclose(
        np.sort(frame["arrays"]["triangles"].reshape(6, 3)[::2] + frame["origin"], 0), np.sort(corners, 0), atol=2e-3
    )
    for kind in ("lozenge", "chain", "joint"):
        assert editor.do("retype", index=1, type=kind)["problem"] is None


def test_a_stuck_capsule_is_marked_with_checks_message(editor):
    assert editor.frame(clip="Idle")["stuck"] == []
    editor.set("torso", "radius", 0.12)
    frame = editor.frame(clip="Idle")
    (finding,) = (each for each in frame["stuck"] if each["attachment"] == "cape_rows")
    assert re.fullmatch(
        r"in 'Idle', 'cape_rows' is [\d.]+ mm inside 'torso' at 0.00 s, at .*: pivot inside\.", finding["message"]
    )
    assert 0 < frame["arrays"]["capsules"].reshape(-1, 7)[:, 6].mean() < 0.5
    assert "pivot-inside" in [each["kind"] for each in editor.request("api/findings")[1]]


def test_changes_on_disk_reload_and_are_never_overwritten_unasked(editor):
    def change(path, old, new):
        Path(path).write_text(Path(path).read_text().replace(old, new))
        editor.session.look_at_disk()
        return editor.state

    look = change("assets/knight.toml", "radius = 0.235", "radius = 0.21")["scene"]["look"]
    assert (editor.attachment("over_skirt")["radius"], editor.state["isUnsaved"]) == (0.21, False)
    assert change("assets/sword.toml", "\n", "\n\n")["scene"]["look"] > look
    editor.set("torso", "radius", 0.03)
    editor.set("over_skirt", "radius", 0.22)
    assert change("assets/knight.toml", "radius = 0.21", "radius = 0.2")["isInConflict"]
    assert (editor.attachment("torso")["radius"], editor.save()[0], "radius = 0.2\n" in text()) == (0.03, 409, True)
    assert (editor.do("reload")["isInConflict"], editor.attachment("over_skirt")["radius"]) == (False, 0.2)
    editor.do("undo")
    assert (
        "not valid TOML"
        in editor.request("api/do", {"do": "reload"} if change("assets/knight.toml", "[[", "[") else {})[1]["error"]
    )
    assert (editor.save()[0], editor.save(overwrite=True)[0]) == (409, 200)
    assert regalia.read_definition("assets/knight.toml").attachments[2].radius == 0.03


def test_a_definition_with_a_fault_opens_so_that_it_can_be_mended():
    path = example()
    path.write_text(text().replace('joint = "hand_r"', 'joint = "hnd_r"'))
    with Editor(path) as editor:
        assert editor.state["problem"]["keys"] == ["attachment", 1, "joint"]
        assert editor.set("sword", "joint", "hand_r")["problem"] is None


def test_the_download_is_the_commands_bake_of_the_unsaved_edits(editor):
    editor.set("plume", "pendulum", "angle", 10)
    status = editor.request("api/bake", {})[1]
    while not status["isReady"] and not status["error"]:
        time.sleep(0.02)
        status = editor.request("api/baking")[1]
    editor.save()
    rigs.baked(regalia.load("assets/knight.toml"))
    assert (status["done"], editor.request("api/baked")[1]) == (5, Path("baked.glb").read_bytes())
    Path("meshes.glb").write_bytes(editor.request(f"api/meshes?look={editor.state['scene']['look']}")[1])
    judges.assert_valid("meshes.glb")
    assert len(Gltf("meshes.glb").nodes) == len(editor.state["scene"]["nodes"]) + 1


def test_a_wrong_token_host_or_origin_is_refused(editor):
    home, token = editor.address.rstrip("/").rsplit("/", 1)
    assert home.startswith("http://127.0.0.1:")
    assert editor.request("api/state", Origin=home)[0] == 200
    bodies = {"GET": None, "POST": {"do": "delete", "index": 0, "job": "bake"}}
    routes = [(each.path[1:], method) for each in editor.server.routes for method in getattr(each, "methods", ())]
    assert {"api/paint", "api/check", "api/cancel", "api/baked"} < {path for path, _ in routes}
    for path, body in [("main.js", None), *((path, bodies[method]) for path, method in routes if method in bodies)]:
        refused = [
            editor.request(f"{home}/{wrong}{path}", body) for wrong in ("", f"{token[:-1]}/", f"{token}x/", "%C3%A9/")
        ]
        refused += [
            editor.request(path, body, Origin=origin) for origin in ("http://other.invalid", "null", home + "0")
        ]
        refused += [editor.request(path, body, Host="other.invalid")]
        assert {status for status, _ in refused} == {403}
    for options in ({"address": f"{home}/wrong/"}, {"origin": "http://other.invalid"}):
        with pytest.raises(InvalidStatus, match="403"):
            editor.connect(**options)
    assert not editor.state["canUndo"]
    assert [editor.request(f"api/{job}")[0] for job in ("baking", "checking")] == [400, 400]


def test_nothing_outside_the_roots_is_listed_read_or_written(editor):
    secret = example("private").parent.resolve()
    with contextlib.suppress(OSError):
        Path("assets/link").symlink_to(secret)
    listing = editor.request("api/files")[1]
    assert (listing["up"], listing["folders"], len(listing["files"])) == (None, [], 4)
    for folder in (secret, "assets/..", "assets/link" if Path("assets/link").exists() else secret, secret / "none"):
        assert editor.request(f"api/files?folder={folder}")[0] == 403
    for reference in ("../private/sword.toml", str(secret / "sword.toml"), "../private/swrd.toml"):
        message = editor.set("sword", "model", reference)["problem"]["message"]
        assert ("outside the asset roots" in message, "Did you mean" in message) == (True, False)
    editor.do("set", keys=["attachment", 1, "model"], value=None)
    assert "outside" in editor.do("set", keys=["material"], value={"texture": "../private/a.png"})["problem"]["message"]
    editor.do("undo")
    assert {editor.save(name)[0] for name in ("../a.toml", str(secret / "a.toml"), "a.py", "a\0.toml", "..")} == {400}
    assert editor.request("%2e%2e/session.py")[0] == 404
    assert sorted(path.name for path in Path().glob("**/a.*")) == []


@pytest.mark.parametrize(
    "body",
    [
        b"[]",
        b"{",
        b'{"do": "set", "keys": ["rate"], "value": NaN}',
        {"do": "fly"},
        {"do": "delete", "index": 99},
        {"do": "set", "keys": ["attachment"], "value": 1},
        {"do": "set", "keys": ["attachment", 0, "type"], "value": "hat"},
        {"do": "add", "type": "face", "mesh": 0, "triangle": 10**9, "shares": [1, 0, 0]},
    ],
)
def test_a_command_that_makes_no_sense_changes_nothing(editor, body):
    before = editor.state
    assert (editor.request("api/do", body)[0], editor.state) == (400, before)


def test_the_pages_types_name_what_the_server_sends(editor):
    editor.set("torso", "radius", 0.12)
    frame, declared = (
        editor.frame(clip="Idle"),
        (Path(regalia.editor.__file__).parent / "page" / "protocol.d.ts").read_text(),
    )
    for name, sent in {
        "State": editor.state,
        "SceneDescription": editor.state["scene"],
        "NodeDescription": editor.state["scene"]["nodes"][0],
        "Frame": frame,
        "Finding": frame["stuck"][0],
        "Listing": editor.request("api/files")[1],
        "Painted": unpacked(editor.request("api/paint")[1]),
        "Checked": editor.finished("check", "checking", "checked"),
        "JobStatus": editor.request("api/checking")[1],
    }.items():
        fields = re.search(rf"^interface {name} {{(.*?)^}}", declared, re.S | re.M)[1]
        assert set(re.findall(r"^  (\w+):", fields, re.M)) == set(sent)


def test_without_npm_the_page_names_a_cdn_with_hashes(editor, monkeypatch):
    monkeypatch.setattr(threejs, "has_three", lambda: False)
    page = editor.request("")[1].decode()
    assert len(re.findall(r'"https://cdn\.jsdelivr\.net/npm/three@[^"]+\.js": "sha384-', page)) == 8


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_the_command_prints_its_address_and_ends_on_ctrl_c(editor):
    command = [sys.executable, "-m", "regalia", "edit", "assets/knight.toml", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().split()[-1]
        status, port = editor.request(f"{address}api/state")[0], address.split(":")[2].split("/")[0]
        second = subprocess.run([*command, "--port", port], capture_output=True, text=True, timeout=60)
        process.send_signal(signal.SIGINT)
        assert (status, process.wait(20), "Traceback" in process.stderr.read()) == (200, 0, False)
    assert (second.returncode, f"the port {port} cannot be used" in second.stderr) == (2, True)


def test_a_comment_follows_a_rename_and_comes_back_with_an_undo(editor):
    original = text()
    editor.set("over_skirt", "name", "hip_guard")
    editor.do("move", index=editor.index("hip_guard"), to=3)
    editor.save()
    assert re.search('name = "hip_guard" +# keeps the cape', text())
    editor.do("delete", index=3)
    editor.save()
    for _ in range(3):
        editor.do("undo")
    assert (editor.save()[0], text()) == (200, original)


def test_a_row_of_a_cdf_that_is_switched_off_stays_one_row():
    example()
    Path("assets/a.cdf").write_text(
        '<CharacterDefinition><Model File="body.toml"/><AttachmentList>'
        '<Attachment Type="CA_BONE" AName="bob" BoneName="hips"/>'
        '<Attachment Type="CA_PROW" AName="row" rowJointName="skirt_x00_y01" '
        'ROW_ClampMode="0" ROW_Stretch="0.3" Mood="calm"/>'
        "</AttachmentList></CharacterDefinition>"
    )
    with Editor("assets/a.cdf") as editor:
        editor.set("row", "simulate", False)
        editor.set("row", "name", "hem")
        editor.do("delete", index=0)
        assert [editor.save()[0] for _ in range(2)] == [200, 200]
    (row,) = regalia.read_definition("assets/a.cdf").attachments
    assert (row.name, row.simulate, row.stretch) == ("hem", False, 0.3)
    assert Path("assets/a.cdf").read_text().count('Mood="calm"') == 1


def test_a_renamed_lozenge_still_collides_where_a_pattern_named_it(editor):
    editor.set("thigh_l", "name", "leg_l")
    editor.set("thigh_r", "name", "thigh_x")
    assert editor.attachment("skirt_rows")["pendulum"]["collide"] == ["thigh_?", "leg_l"]


def test_a_lozenge_that_becomes_a_face_socket_stays_where_it_is(editor):
    knee = regalia.load("assets/knight.toml").spawn().joint("shin_l")[:3, 3]
    editor.do("retype", index=editor.index("shin_l"), type="face")
    assert_allclose(editor.attachment("shin_l")["position"], knee - (0, 0.22, 0), atol=1e-3)


def test_an_edit_that_needs_the_character_waits_until_a_bad_value_is_mended(editor):
    editor.set("plume", "pendulum", "damping", -1)
    editor.set("sword", "position", [0.2, 0, 0])
    assert editor.request("api/do", {"do": "retype", "index": editor.index("sword"), "type": "face"})[0] == 400
    assert editor.attachment("sword")["position"] == [0.2, 0, 0]


def test_a_file_that_is_broken_on_disk_and_then_restored_leaves_no_trace(editor):
    original, seen = text(), []
    for content in (original.replace("radius = 0.04", "radius = -4"), original):
        Path("assets/knight.toml").write_text(content)
        editor.session.look_at_disk()
        seen.append((editor.state["isInConflict"], len(editor.state["warnings"])))
    assert seen == [(True, 1), (False, 0)]
