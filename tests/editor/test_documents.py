"""That the editor loses nothing: no comment, no edit of its own or of a text editor's, and no value unasked."""

import dataclasses
import itertools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaError
from regalia.editor import Session
from regalia.editor.browsing import Forbidden, listing
from regalia.editor.saving import Conflict, Lossy
from regalia.editor.stage import Stage

import rigs
import shapes

TOML = (Path(__file__).parent / "commented.toml").read_text()
CDF = """<CharacterDefinition>
 <Model File="base.toml"/>
 <AttachmentList>
  <!-- the sword -->
  <Attachment Type="CA_BONE" AName="sword" BoneName="rhand" RelPosition="0,0,0" Mood="keen"/>
  <Attachment Type="CA_BONE" AName="mug" BoneName="lhand" RelPosition="0,0,0" Mood="merry"/>
  <!-- the back -->
  <Attachment Type="CA_PROX" AName="back" BoneName="spine" RelPosition="0,0,0" ProxyParams="0,0,0,0.2"/>
  <!-- the hips -->
  <Attachment Type="CA_PROX" AName="hips" BoneName="hips" RelPosition="0,0,0" ProxyParams="0,0,0,0.15"/>
 </AttachmentList>
</CharacterDefinition>
"""


class Editing:
    """A session on a file, with commands that name their attachments as the page's do."""

    def __init__(self, text=TOML, name="hero.toml"):
        sided = [
            rigs.part(side + part, "hips", (x, y, 0))
            for side, x in (("l", 0.4), ("r", -0.4))
            for part, y in (("hand", 0), ("thigh", -0.5))
        ]
        body = [rigs.part("hips", None, (0, 1, 0)), rigs.part("spine", "hips", (0, 0.3, 0)), *sided]
        rigs.cuboids(
            "base.toml",
            [*body, *rigs.links("r", 2, "spine", (0, 0.2, -0.3))],
            [rigs.clip(rotation={"spine": [[0, 0, 0, 0], [1, 60, 40, 0]]})],
        )
        rigs.cuboids("prop.toml", [rigs.part("prop")])
        model = regalia.read("base.toml")
        spare = [
            dataclasses.replace(shapes.model_of(*shapes.field(1)).nodes[0], name=n)
            for n in ("axe", "shield", "lance", "bow")
        ]
        regalia.write(dataclasses.replace(model, nodes=(*model.nodes, *spare)), "base.glb")
        self.path = Path(name)
        self.path.write_text(text.replace('"base.toml"', '"base.glb"'))
        self.first, self.session = self.text, Session(self.path)

    @property
    def text(self):
        return self.path.read_text()

    @property
    def state(self):
        return self.session.state()

    def attachments(self, key="name"):
        return {each[key]: each for each in self.state["document"].get("attachment", [])}

    def id(self, name):
        return self.state["ids"][[each["name"] for each in self.state["document"]["attachment"]].index(name)]

    def do(self, what, name=None, **more):
        return self.session.do({"do": what, **more, **({"id": self.id(name)} if name else {})})

    def set(self, name, *keys_and_value):
        *keys, value = keys_and_value
        return self.do("set", name, keys=["attachment", -1, *keys] if name else keys, value=value)["state"]

    def save(self, name="", **more):
        self.session.do({"do": "save", "name": name, "overwrite": False, "ask": True, **more})
        return self.text

    def outside(self, old, new):
        assert old in self.text
        self.path.write_text(self.text.replace(old, new, 1))
        self.session.look_at_disk()


def replaced(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


HIPS = TOML[TOML.index("# the hips") : TOML.index("# the end")]
BACK = TOML[TOML.index("# the back") : TOML.index("# the hips")]


def test_each_comment_stays_with_what_it_describes_when_that_is_changed():
    editing = Editing()
    editing.set(None, "hide", ["axe", "shield", "lance", "bow"])
    editing.set("back", "name", "upper")
    editing.set("mug", "hidden", None)
    editing.set("hips", "name", "seat")
    for key, value in {"radius": 0.1, "joint": "lthigh"}.items():
        editing.set("seat", key, value)
    editing.do("move", "seat", by=-1)
    assert editing.save() == replaced(
        editing.first,
        *(BACK + HIPS, HIPS + "\n" + BACK[:-1], '"lance",\n', '"lance",\n  "bow",\n', '"back"', '"upper"'),
        *("hidden = true", "hidden = false", 'joint = "hips"', 'joint = "lthigh"', '"hips"', '"seat"', "0.15", "0.1"),
    )


def test_no_comment_lands_on_another_thing():
    editing = Editing()
    editing.set(None, "ground", 0)
    editing.do("move", "hips", to=0)
    editing.do("delete", "back")
    editing.do("add", type="lozenge", target="spine")
    new = '[[attachment]]\nname = "lozenge"\ntype = "lozenge"\njoint = "spine"\nradius = 0.1\n'
    assert editing.save() == replaced(
        editing.first,
        *(BACK + HIPS, new, "]\n\n# ---- props", f"]\nground = 0\n\n{HIPS}\n# ---- props"),
        *('  "back",  # keeps it off the armour\n', ""),
    )


def test_edits_here_and_in_a_text_editor_are_both_kept_and_undo_takes_back_only_one_s_own():
    editing = Editing()
    editing.set("back", "radius", 0.25)
    editing.set("sword", "name", "blade")
    editing.outside("radius = 0.15", "# thinner\nradius = 0.12")
    editing.outside("[0, 10, 0]", "[0, 20, 0]")
    theirs = editing.text
    assert not editing.state["isInConflict"]
    editing.do("undo")
    assert editing.save() == replaced(theirs, "radius = 0.2 ", "radius = 0.25 ")
    editing.outside("angle = 70", "angle = 50")
    editing.do("undo")
    assert editing.save() == replaced(theirs, "angle = 70", "angle = 50")
    assert not editing.state["canUndo"]


@pytest.mark.parametrize("keeps_ours", [True, False])
def test_edits_that_collide_are_a_question(keeps_ours):
    editing = Editing()
    editing.set("back", "radius", 0.25)
    editing.set("mug", "hidden", None)
    editing.do("delete", "sword")
    editing.outside("radius = 0.2 ", "radius = 0.3 ")
    editing.outside("[0, 10, 0]", "[0, 20, 0]")
    editing.outside("angle = 70", "angle = 50")
    collisions = editing.state["collisions"]
    assert [(each["label"], each["ours"]) for each in collisions] == [("sword", None), ("back radius", 0.25)]
    with pytest.raises(Conflict):
        editing.save()
    editing.do("reload", keep=[each["key"] for each in collisions if keeps_ours])
    text = editing.save()
    assert ("radius = 0.25" in text, "[0, 20, 0]  # chosen by eye" in text) == (keeps_ours, not keeps_ours)
    assert "hidden = false" in text
    assert "angle = 50" in text


JOINTS = st.sampled_from(["rhand", "lhand", "spine", "hips"])
STEPS = st.tuples(st.sampled_from(["rename", "place", "move", "delete", "undo", "save", "comment", "outside"]), JOINTS)


def blocks(text, is_cdf):
    """The text of each attachment with its comments, by its joint."""
    found = re.findall(r"(?: *<!--.*\n)*.*<Attachment .*", text) if is_cdf else text.split("\n\n")
    return {joint[1]: block for block in found if (joint := re.search(r'(?:joint = |BoneName=)"(\w+)"', block))}


@pytest.mark.parametrize(("text", "name"), [(TOML, "hero.toml"), (CDF, "hero.cdf")], ids=["TOML", "CDF"])
@settings(max_examples=12, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=6, max_size=14))
def test_no_comment_and_no_edit_is_ever_lost(text, name, steps):
    editing, is_cdf, numbers = Editing(text, name), name.endswith("cdf"), itertools.count(1)
    pattern = r'<!--.*?-->|Mood="\w+"' if is_cdf else "#(?! the end).*"
    comments = {joint: set(re.findall(pattern, block)) for joint, block in blocks(editing.text, is_cdf).items()}
    # Ours are names, positions and the order; theirs are rotations and comments.
    ours, theirs = [{joint: (each["name"], 0) for joint, each in editing.attachments("joint").items()}], {}
    for (what, joint), number in zip(steps, numbers, strict=False):
        now, on_disk = ours[-1], blocks(editing.text, is_cdf).get(joint)
        own = now.get(joint, (None,))[0]
        if what == "undo":
            editing.do("undo")
            ours = ours[:-1] or ours
        elif what == "save":
            editing.save()
        elif what == "comment" and on_disk:
            comments[joint].add(comment := f"<!-- note {number} -->" if is_cdf else f"# note {number}")
            editing.outside(on_disk, f"{comment}\n{on_disk}")
        elif what == "outside" and on_disk and own and joint not in theirs and joint != "rhand":
            theirs[joint] = (
                f' RelRotation="0,1,0,0" BoneName="{joint}"'
                if is_cdf
                else f'rotation = [{number}, 0, 0]\njoint = "{joint}"'
            )
            editing.outside(f' BoneName="{joint}"' if is_cdf else f'joint = "{joint}"', theirs[joint])
        elif what == "rename" and own:
            editing.set(own, "name", f"n{number}")
            ours.append(now | {joint: (f"n{number}", now[joint][1])})
        elif what == "place" and own:
            editing.set(own, "position", [number, 0, 0])
            ours.append(now | {joint: (own, number)})
        elif what == "move" and own and joint != next(iter(now)):
            editing.do("move", own, to=0)
            ours.append({joint: now[joint]} | now)
        elif what == "delete" and own and joint not in theirs:
            editing.do("delete", own)
            ours.append({key: each for key, each in now.items() if key != joint})
        assert editing.state["collisions"] == []
    saved, read = blocks(editing.save(), is_cdf), regalia.read_definition(name).attachments
    assert [(each.joint, (each.name, getattr(each, "position", [0])[0])) for each in read] == list(ours[-1].items())
    for joint in ours[-1].keys() - {"r0"}:
        assert set(re.findall(pattern, saved[joint])) == comments[joint]
        assert theirs.get(joint, "") in saved[joint]


def test_what_a_cdf_cannot_hold_is_not_dropped_until_the_user_agrees():
    editing = Editing(CDF, "hero.cdf")
    editing.set(None, "wind", [1, 0, 0])
    with pytest.raises(Lossy, match="'wind'"):
        editing.save()
    assert (editing.text, editing.state["isUnsaved"]) == (editing.first, True)
    editing.save(ask=False)
    assert ("wind" in editing.state["document"], editing.state["isUnsaved"]) == (False, False)
    editing.do("undo")
    editing.save("hero.toml", switch=True)
    assert (editing.state["file"], editing.state["isUnsaved"]) == ("hero.toml", False)
    assert regalia.read_definition("hero.toml").wind == (1, 0, 0)


def test_references_follow_their_own_attachment_through_a_name_that_is_taken():
    editing = Editing()
    back = editing.id("back")
    assert editing.set("back", "name", "hips")["problem"]["keys"] == ["attachment", 3, "name"]
    editing.session.do({"do": "set", "id": back, "keys": ["attachment", back, "name"], "value": "upper"})
    assert (editing.attachments()["cape"]["pendulum"]["collide"], editing.state["problem"]) == (["upper", "hips"], None)


def test_in_a_cdf_names_that_differ_only_by_case_are_refused_at_the_field():
    editing = Editing(CDF, "hero.cdf")
    problem = editing.set("sword", "name", "Hips")["problem"]
    assert (problem["keys"], "ignores case" in problem["message"]) == (["attachment", 0, "name"], True)
    with pytest.raises(RegaliaError, match="mend this"):
        editing.save()


def test_commands_that_wait_in_line_act_on_their_own_attachment():
    editing = Editing()
    sword, hips = editing.id("sword"), editing.id("hips")
    for command in [{"do": "move", "id": sword, "by": 1}] * 2 + [{"do": "delete", "id": hips}] * 2:
        editing.session.do(command)
    assert list(editing.attachments()) == ["mug", "cape", "sword", "back"]
    with pytest.raises(RegaliaError, match="no attachment number 4"):
        editing.do("delete", index=4)


def test_a_new_spring_holds_its_model_up_and_a_kind_of_simulation_keeps_its_values():
    editing = Editing()
    editing.set("sword", "pendulum", {"angle": 33})
    editing.set("sword", "spring", {})
    editing.save()
    assert regalia.load("hero.toml").spawn().socket("sword")[1, 3] == pytest.approx(1, abs=0.03)
    editing.set("sword", "pendulum", {})
    assert editing.attachments()["sword"]["pendulum"] == {"angle": 33}
    assert editing.state["scene"]["inForce"]["cape"]["stiffness"] == 10


def test_a_side_that_is_no_word_of_its_own_is_mirrored():
    sided = [rigs.lozenge(side + "thigh", side + "leg", radius=radius) for side, radius in (("l", 0.1), ("r", 0.2))]
    scope = rigs.socket("scope", "lthigh", pendulum={"collide": ["lleg"]})
    editing = Editing(Path(rigs.define("base.toml", *sided, scope)).read_text())
    for name in ("rleg", "scope"):
        editing.do("mirror", name)
    found = editing.attachments()
    assert (list(found), found["lleg"]["radius"]) == (["lleg", "rleg", "scope", "scope_mirror"], 0.2)
    assert (found["scope_mirror"]["joint"], found["scope_mirror"]["pendulum"]["collide"]) == ("rthigh", ["rleg"])


def test_a_face_socket_that_is_dragged_in_a_pose_ends_at_the_drop():
    shutil.copytree(rigs.EXAMPLE, "assets")
    Path("assets/a.toml").write_text(
        'base = "body.toml"\n[[attachment]]\nname = "badge"\ntype = "face"\nposition = [0, 1.3, 0.15]'
    )
    session = Session(Path("assets/a.toml"))

    def posed():
        return rigs.started(session.scene.character, "Run", time=0.15)

    before, at = posed(), np.eye(4)
    at[:3, 3] = before.joint("hand_l")[:3, 3] + [0.06, 0, 0]
    pose = np.matmul(*before.views())
    session.do({"do": "drop", "index": 0, "key": "position", "pose": pose.ravel().tolist(), "at": at.ravel().tolist()})
    assert_allclose(posed().socket("badge")[:3, 3], at[:3, 3], atol=2e-3)


def test_a_folder_can_be_added_and_nothing_outside_is_read_until_then(monkeypatch):
    Path("hero").mkdir()
    Path("hats").mkdir()
    rigs.cuboids("hats/hat.toml", [rigs.part("hat")])
    monkeypatch.chdir("hero")
    editing = Editing()
    assert "outside" in editing.set("sword", "model", "../hats/hat.toml")["problem"]["message"]
    for folder in ("../none", "/"):
        with pytest.raises(RegaliaError, match=r"no folder|whole drive"):
            editing.do("grant", folder=folder)
    assert editing.do("grant", folder="../hats")["state"]["problem"] is None
    assert [each["path"] for each in listing(editing.session, "../hats")["files"]] == ["../hats/hat.toml"]
    with pytest.raises(Forbidden):
        listing(editing.session, "..")


def test_files_that_go_and_come_back_are_noticed():
    editing, found = Editing(), []
    for old, new in [("prop.toml", "away"), ("away", "prop.toml")] * 2:
        Path(old).rename(new)
        editing.session.look_at_disk()
        found.append(editing.state["problem"] is None)
    assert found == [False, True, False, True]
    version = editing.state["version"]
    editing.path.unlink()
    editing.session.look_at_disk()
    assert (editing.state["version"] > version, editing.state["isUnsaved"]) == (True, True)
    assert "has been deleted" in editing.state["warnings"][0]
    assert editing.save() == editing.first


def test_a_part_s_warnings_stay_as_long_as_it_does():
    editing = Editing()
    for name, socket in (("a", "sword"), ("b", "mug")):
        regalia.write(regalia.read("prop.toml"), f"{name}.gltf")
        document = json.loads(Path(f"{name}.gltf").read_text())
        document |= {"images": [{"uri": f"{name}.png"}], "textures": [{"source": 0}]}
        document["materials"] = [{"emissiveTexture": {"index": 0}}]
        document["meshes"][0]["primitives"][0]["material"] = 0
        Path(f"{name}.gltf").write_text(json.dumps(document))
        editing.set(socket, "model", f"{name}.gltf")
    assert [name in " ".join(editing.state["warnings"]) for name in ("a.png", "b.png")] == [True, True]
    editing.do("delete", "sword")
    assert [name in " ".join(editing.state["warnings"]) for name in ("a.png", "b.png")] == [False, True]


def test_a_capsule_is_stuck_when_check_would_say_so():
    editing = Editing()
    editing.set("back", "radius", 0.42)

    def stuck():
        return b'"stuck": []' not in Stage().frame(editing.session.scene, {}, {})

    assert stuck()
    editing.set(None, "check", {"overlap": 500})
    assert not stuck()
