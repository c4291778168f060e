"""Reading, checking and saving definitions."""

import dataclasses
import tomllib
from pathlib import Path

import numpy as np
import pytest

import regalia
from regalia import RegaliaError
from regalia.definition.character import checked_definition
from regalia.formats import toml_text
from regalia.formats.toml_edits import TomlText

from rigs import EXAMPLE, cuboids, links, part

TEXT = """\
# A tail.
version = 1
base = "base.toml"   # the body
hide = []

[[attachment]]
name = "belly"       # soft
type = "lozenge"
joint = "top"
position = [0, 0,
            1]
radius = 0.10

[[attachment]]
name = "tail"
type = "chain"
joint = "c0"

[attachment.pendulum]
angle = 50           # wide
stiffness = { root = 20, tip = 5 }
collide = [
    "belly",
]
"""


@pytest.fixture(autouse=True)
def _base(_workspace):
    cuboids("base.toml", [part("top"), *links("c", 3)])
    Path("rig.toml").write_text(TEXT)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("radius = 0.10", "raduis = 0.1", "12: unknown key 'raduis'. Did you mean 'radius'"),
        ("radius = 0.10", "radius = -1", "12: `radius` must be a number from 0 to 100 m, not -1"),
        ("radius = 0.10", "radius = nan", "12: `radius` must be a number"),
        ("radius = 0.10", "radius = true", "12: `radius` must be a number from 0 to 100 m, not true"),
        ("radius = 0.10", "radius = 0,1", "12: this is not valid TOML"),
        ("radius = 0.10", "rotation = [0, 90, 0, 0]", "12: `rotation` must be three angles"),
        ("    1]", '    "1"]', "11: `position` must be a number"),
        ("angle = 50", "angle = 180", "20: `angle` must be a number from 0 to 179 degrees"),
        ("angle = 50", 'limit = "cones"', "20: `limit` must be one of 'cone', 'half-cone', 'hinge'"),
        ("angle = 50", "axis = [0, 1, 0]", "20: here each rod follows its bone"),
        ("angle = 50", 'response = "directed"', '20: a "directed" response needs'),
        ("tip = 5", "top = 5", "21: `stiffness` must be a number, or a ramp"),
        ('    "belly"', '    "bely"', "23: there is no lozenge 'bely'. Did you mean 'belly'"),
        ('joint = "c0"', 'joint = "C0"', "17: there is no joint 'C0'. Did you mean 'c0'"),
        ('joint = "c0"', 'joint = "tail*"', r"17: no joint matches 'tail\*'"),
        ('joint = "c0"', "", "14: `joint` is missing"),
        ('type = "chain"', 'type = "rope"', "16: `type` must be one of 'skin', 'joint'"),
        ('type = "chain"', 'type = "row"', "17: a row starts at a joint named like cape_x00_y01"),
        ('type = "chain"', 'type = "joint"', "21: only a chain or a row takes a ramp"),
        ('name = "tail"', 'name = "belly"', "15: the name 'belly' is taken"),
        ("hide = []", 'hide = ["helmet"]', "4: no mesh of the base matches 'helmet'"),
        ("hide = []", 'clips = ["base.toml"]', "4: 'base' has no clips"),
        ("version = 1", "version = 2", "2: version 2 is newer"),
        ('"base.toml"', '"bass.toml"', "3: there is no file 'bass.toml'. Did you mean 'base.toml'"),
        ('"base.toml"', '"rig.toml"', "3: a definition cannot hold itself: rig.toml > rig.toml"),
        ('"base.toml"', '"art\\my.glb"', "3: this is not valid TOML.*Write paths with /"),
    ],
)
def test_an_error_gives_the_line_the_value_and_a_way_out(old, new, message):
    Path("rig.toml").write_text(TEXT.replace(old, new))
    with pytest.raises(RegaliaError, match=rf"^rig\.toml:{message}"):
        regalia.load("rig.toml")


def test_lines_are_found_through_any_toml():
    text = 'a = """\n[x]\n""" # [[y]]\n"b.c".d = 1979-05-27 07:32:00\n'
    text += "[[t]]\n[[t.u]]\n[[t]]\n[[t.u]]\nv = [ # ]\n [1.5],\n { w = '#' }]\n"
    lines = toml_text.parse(Path("x.toml"), text.encode())[1].lines
    assert [
        lines[keys] for keys in (("b.c", "d"), ("t", 1), ("t", 1, "u", 0, "v", 0, 0), ("t", 1, "u", 0, "v", 1, "w"))
    ] == [4, 7, 10, 11]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_untidy_text_and_paths_are_read(encoding):
    Path("Pièces jointes").mkdir()
    Path("base.toml").rename("Pièces jointes/Base.toml")
    Path("rig.def").write_bytes(
        TEXT.replace('"base.toml"', "'pièces JOINTES\\base.toml'").replace("\n", "\r\n").encode(encoding)
    )
    assert regalia.load("rig.def").joints == ["top", "c0", "c1", "c2"]


def test_roots_are_searched():
    Path("assets").mkdir()
    Path("base.toml").rename("assets/base.toml")
    assert len(regalia.load("rig.toml", roots="assets").joints) == 4
    with pytest.raises(RegaliaError, match="asset root 'asets' is not a folder"):
        regalia.load("rig.toml", roots=["asets"])


def test_a_definition_built_in_code_is_checked_and_works_alike():
    pendulum = regalia.Pendulum(angle=np.float32(50), stiffness=regalia.Ramp(20, 5), collide=["belly"])
    belly = regalia.LozengeAttachment(name="belly", joint="top", position=np.array([0, 0, 1]), radius=0.1)
    built = regalia.Definition(
        base=Path("base.toml"), attachments=[belly, regalia.ChainAttachment(name="tail", joint="c0", pendulum=pendulum)]
    )
    assert regalia.load(built).definition == regalia.read_definition("rig.toml")
    regalia.write(built, "saved.toml")
    assert regalia.read_definition("saved.toml") == regalia.read_definition("rig.toml")
    with pytest.raises(RegaliaError, match=r"definition\.attachment\[0\]\.radius: `radius` must be"):
        regalia.load(dataclasses.replace(built, attachments=[dataclasses.replace(belly, radius=-1)]))


@pytest.mark.parametrize(
    "text", [TEXT, TEXT.replace("\n", "\r\n"), (EXAMPLE / "knight.toml").read_text()], ids=["LF", "CRLF", "knight"]
)
def test_saving_an_unchanged_definition_changes_no_byte(text):
    Path("rig.toml").write_bytes(text.encode())
    regalia.write(regalia.read_definition("rig.toml"), "saved.toml")
    assert Path("saved.toml").read_bytes() == text.encode()


def test_saving_keeps_comments_and_order():
    definition = regalia.read_definition("rig.toml")
    belly, tail = definition.attachments
    tail = dataclasses.replace(tail, pendulum=dataclasses.replace(tail.pendulum, angle=60))
    regalia.write(
        dataclasses.replace(definition, attachments=[dataclasses.replace(belly, name="tum"), tail]), "saved.toml"
    )
    assert Path("saved.toml").read_text() == TEXT.replace("angle = 50", "angle = 60").replace(
        'name = "belly"', 'name = "tum"'
    )

    changed = dataclasses.replace(
        definition, rate=90, attachments=[tail, regalia.JointAttachment(name="hook", joint="top"), belly]
    )
    regalia.write(changed, "rig.toml")
    assert regalia.read_definition("rig.toml") == checked_definition(changed, None)
    assert all(
        comment in Path("rig.toml").read_text() for comment in ("# A tail.", "# the body", "# soft", "# wide", "0.10")
    )


def test_saving_elsewhere_keeps_the_paths_working():
    regalia.write(regalia.read_definition("rig.toml"), "deep/er/saved.toml")
    assert tomllib.loads(Path("deep/er/saved.toml").read_text())["base"] == "../../base.toml"


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("a.b = 1  # x\nc = 2\n", ("a", "d"), 3, "a.b = 1  # x\nc = 2\na.d = 3\n"),
        ("a.b = 1\nc = 2\n", ("a", "b"), None, "c = 2\na = {}\n"),
        ("a = { b = 1, c = 2 }  # x\n", ("a", "c"), None, "a = { b = 1 }  # x\n"),
        ("a = { b = 1, c = 2 }\n", ("a", "b"), None, "a = { c = 2 }\n"),
        ("a = {}\n", ("a", "b c"), 'x"#', 'a = {"b c" = "x\\"#"}\n'),
        ("k = 1\n\n# x\n[a]\nb = 1\n\n[c]\n", ("a",), None, "k = 1\n\n[c]\n"),
        ("k = 1\n[a]\nb = 1\n", ("a",), 2, "k = 1\na = 2\n"),
        ("[a]\n  b = 1\n# x\n[c]\n", ("a", "d"), True, "[a]\n  b = 1\n  d = true\n# x\n[c]\n"),
        (
            "a = [  # x\n    'b', # y\n    'c'  # z\n]\n",
            ("a",),
            ["c", "b"],
            "a = [  # x\n    'c',  # z\n    'b', # y\n]\n",
        ),
        ("a = ['b',  # y\n     'c']\n", ("a",), ["b", "d"], "a = [\n     'b',  # y\n     \"d\",\n]\n"),
        ("a = [\n  1, 2,  # y\n  # z\n]\n", ("a",), [1, 3], "a = [\n  1,\n  3,  # y\n  # z\n]\n"),
    ],
)
def test_one_value_of_any_toml_is_changed_and_nothing_else(before, path, value, after):
    text = TomlText(before)
    text.remove(path) if value is None else text.set(path, value)
    assert text.text == after


def test_attachments_that_are_written_inline_can_be_changed():
    Path("inline.toml").write_text(
        'base = "base.toml"\nattachment = [{name = "a", type = "joint", joint = "top"}]\nrate = 90\n'
    )
    definition = regalia.read_definition("inline.toml")
    changed = dataclasses.replace(definition, attachments=[dataclasses.replace(definition.attachments[0], name="b")])
    regalia.write(changed, "inline.toml")
    assert regalia.read_definition("inline.toml") == checked_definition(changed, None)
