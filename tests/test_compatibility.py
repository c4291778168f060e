"""What was written against version 1 keeps working, and the schema is true."""

import inspect
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import regalia
from regalia import geometry
from regalia.cli.commands import app
from regalia.definition.schema import definition_schema

import judges
import rigs


def test_every_public_name_exists():
    assert all(getattr(regalia, name).__doc__ for name in regalia.__all__)


FROZEN = Path(__file__).parent / "version_1"
#: The keys and names that came later.
ADDED = Path(__file__).parent / "after_version_1"


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_the_frozen_definition_bakes():
    rig = regalia.load(FROZEN / "definition.toml")
    assert (rig.clips, rig.sockets) == (["Walk", "Turn"], ["belt", "lantern", "nod", "clear", "badge", "medal"])
    assert {each.attachment for each in regalia.check(rig).figures} == {
        *("lantern", "nod", "clear", "medal", "tail", "locks", "skirt_clear", "skirt", "cape_cloth", "flag_cloth")
    }
    np.testing.assert_allclose(
        rigs.baked(rig).world("lantern")[:3], [[0, 0, 1, 0.2], [0, 1, 0, 0.95], [-1, 0, 0, 0]], atol=1e-6
    )


def keys_of(schema):
    """Each table's keys, by what the table is."""
    if "properties" in schema:
        yield from ((schema.get("description"), key) for key in schema["properties"])
    for inner in [
        *schema.get("properties", {}).values(),
        *schema.get("oneOf", []),
        *schema.get("anyOf", []),
        schema.get("items"),
    ]:
        yield from keys_of(inner) if inner else ()


def test_the_later_definition_bakes():
    file = rigs.baked(regalia.load(ADDED / "definition.toml"))
    assert {("tail1", "translation"), ("skirt_x00_y01", "rotation")} <= set(file.named_tracks("Walk"))


def test_the_frozen_definitions_have_every_key():
    def used(value):
        if isinstance(value, dict | list):
            yield from value if isinstance(value, dict) else ()
            for inner in value.values() if isinstance(value, dict) else value:
                yield from used(inner)

    documents = [tomllib.loads((folder / "definition.toml").read_text()) for folder in (FROZEN, ADDED)]
    attachments, schema = [each for document in documents for each in document["attachment"]], definition_schema()
    assert set().union(*documents) == set(schema["properties"])
    for table in schema["properties"]["attachment"]["items"]["oneOf"]:
        own = [each for each in attachments if each["type"] == table["properties"]["type"]["const"]]
        assert set().union(*own) == set(table["properties"])
    assert {key for _, key in keys_of(schema)} <= set(used(documents))


def test_the_frozen_programs_run():
    assert runpy.run_path(FROZEN / "program.py")["crowd"].time.tolist() == [0.1, 0.1, 0.1]
    assert [entry.attachment for entry in runpy.run_path(ADDED / "program.py")["report"].figures] == ["tail"]


def test_the_frozen_commands_are_understood_and_have_every_flag():
    commands = [shlex.split(text, comments=True) for text in (ADDED / "commands.txt").read_text().split("\n\n")[1:]]
    assert {name for name, *_ in commands} == {name for name in app if not name.startswith("-")}
    for name, *words in commands:
        assert app.parse_args([name, *words], exit_on_error=False)[0] is app[name].default_command
        arguments = app[name].assemble_argument_collection(parse_docstring=False)
        flags = {each.name for each in arguments if each.name.startswith("--") and not each.children}
        assert flags == {word for word in words if word.startswith("--")}


def exported():
    for module in (regalia, geometry):
        for name in module.__all__:
            yield name, (owner := getattr(module, name))
            members = vars(owner).items() if inspect.isclass(owner) else ()
            yield from (
                (key, member)
                for key, member in members
                if not key.startswith("_") and (inspect.isfunction(member) or hasattr(member, "__get__"))
            )


def test_every_exported_name_has_a_docstring_and_is_in_a_frozen_program():
    program = (FROZEN / "program.py").read_text() + (ADDED / "program.py").read_text()
    assert [name for name, member in exported() if not member.__doc__] == []
    assert [name for name, _ in exported() if not re.search(rf"\.{name}\b", program)] == []


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
@pytest.mark.parametrize(
    "path",
    [
        FROZEN / "definition.toml",
        ADDED / "definition.toml",
        rigs.EXAMPLE / "knight.toml",
        *sorted(judges.ROOT.glob("examples/*.toml")),
    ],
    ids=lambda path: path.stem,
)
def test_the_schema_accepts_what_regalia_does(path):
    jsonschema.validate(tomllib.loads(path.read_text()), definition_schema())
    assert regalia.load(path).joints


@pytest.mark.parametrize(
    "change",
    [
        {"rate": 5},
        {"bse": "a"},
        {"wind": [1, 2]},
        {"loop": {"Run": "yes"}},
        {"attachment": [{"name": "a", "type": "hat"}]},
        {"attachment": [{"name": "a", "type": "chain"}]},
        {"attachment": [rigs.chain("a", stiffness={"root": 1})]},
        {"material": {"color": "red"}},
    ],
)
def test_the_schema_refuses_what_regalia_does(change):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"base": "a.glb", **change}, definition_schema())
    with pytest.raises(regalia.RegaliaError):
        regalia.read_definition(rigs.define("a.glb", *change.pop("attachment", []), **change))
