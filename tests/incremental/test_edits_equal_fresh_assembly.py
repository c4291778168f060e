"""After any edit, the incremental assembler gives what a fresh assembly does, and it redoes little.

The keys and their values come from the definition's own declarations, so a key that is added is tried too.
"""

import copy
import dataclasses
import functools
import operator
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regalia import RegaliaError
from regalia.assembly import assemble
from regalia.definition import Attachment, Definition, Source, kinds
from regalia.definition.character import checked_definition
from regalia.errors import muted
from regalia.formats.reading import Reader
from regalia.incremental import IncrementalAssembler
from regalia.incremental.cache import StageCache

import rigs
from rigs import part

TYPES = {holder.TYPE: holder for holder in get_args(Attachment)}
FILES = ["body.toml", "tall.toml", "prop.toml", "lamp.toml", "cape.toml", "moves.toml", "absent.toml"]
NAMES = {
    "joint": ["top", "c0", "c1", "hand", "tassel0", "sheet_x00_y*", "absent"],
    "mesh": ["body", "flag", "cape", "absent"],
    "lozenge": ["*", "ball", "guard"],
    "clip": ["Move", "*", "Absent"],
    "socket": ["grip", "gr*", "lamp/hook"],
}
DOCUMENT = {
    "base": "body.toml",
    "attachment": [
        rigs.lozenge("top", "ball", radius=0.1),
        rigs.skin("cape.toml", "cape"),
        rigs.socket("grip", "hand", model="prop.toml"),
        rigs.socket("lamp", "c2", model="lamp.toml", pendulum={"angle": 20}),
        rigs.socket("bob", "hand", spring={"range": 0.1}),
        rigs.socket("push", "c1", projection={"response": "directed"}),
        {"name": "badge", "type": "face", "position": [0, 2, 0], "model": "glass.toml", "material": {"metallic": 1}},
        rigs.lozenge("tassel0", "guard", radius=0.02, position_space="character"),
        rigs.chain("tassel0", "tassel", angle=30),
        rigs.row(pendulum={"angle": 40}),
        {"name": "cloth", "type": "cloth", "mesh": "flag", "grid": [2, 2], "pendulum": {"angle": 50}},
        rigs.skin("flag.toml", "flag"),
    ],
}


@pytest.fixture(autouse=True)
def _models():
    flag = {"name": "flag", "parent": "top", "cuboids": [{"from": [-0.2, -0.5, 0.1], "to": [0.2, 0, 0.11]}]}
    for name, height in (("body", 2), ("tall", 3)):
        trunk = [part("root"), part("top", "root", (0, height, 0))]
        hand = part("hand", "top", (0.4, "reach", 0))
        controls = {"reach": 0}
        rigs.cuboids(f"{name}.toml", [*trunk, hand, *rigs.links("c", 3)], controls=controls)
    rigs.cuboids("flag.toml", [*trunk, flag])
    rigs.cuboids("cape.toml", trunk, sheet=[rigs.sheet([-0.2, 0.2], rows=2)])
    rigs.cuboids("moves.toml", trunk, [rigs.clip(length=1, rotation={"top": ["40 * time", 0, 0]})])
    rigs.cuboids("prop.toml", [part("hilt"), *rigs.links("tassel", 2, "hilt", (0, 0, 0.1))])
    rigs.cuboids("glass.toml", [part("frame"), *rigs.links("wick", 2, "frame")])
    rigs.define("glass.toml", rigs.socket("hook", "frame"), rigs.chain("wick0"), path="lamp.toml")


def values_of(kind, key):
    """A few values that a declaration accepts."""
    match kind:
        case kinds.Number(low, high, _, whole):
            return list(dict.fromkeys(min(max(number, low), high) for number in ((1, 3) if whole else (0.3, 2.0))))
        case kinds.Ramped(number):
            ends = values_of(number, key)
            return [*ends, {"root": ends[0], "tip": ends[-1]}]
        case kinds.Vector(sizes, number):
            return [[each] * sizes[0] for each in values_of(number, key)]
        case kinds.Rotation():
            return [[10, 20, 30], [0, 0, 90]]
        case kinds.Flag():
            return [True, False]
        case kinds.Name(of):
            return NAMES[of]
        case kinds.File():
            return FILES
        case kinds.Text():
            return {"roles": ["hips"], "clip_roles": ["hips", "tail"], "set": ["reach"]}.get(key, ["other", "hand"])
        case kinds.Color():
            return ["#ff0000", "#00ff0080"]
        case kinds.Choice(options):
            return list(options)
        case kinds.Many(item):
            return [[each] for each in values_of(item, key)]
        case kinds.OneOrMany(item):
            return [*values_of(item, key), values_of(item, key)[:2]]
        case kinds.ByClip(number):
            return [values_of(number, key)[0], {"Move": 0.5}]
        case kinds.Lookup(item, names):
            return [{name: each} for name in values_of(names, key) for each in values_of(item, key)[:3]]
        case kinds.Table():
            return [{}]
        case kinds.TextOr(first, second) | kinds.ListOr(first, second):
            return values_of(second, key) + values_of(first, key)
    raise TypeError(kind)


def edits_of(holder, path):
    """For each key of a table and of the tables in it: its path, and values for it. None removes the key."""
    for key, declared in kinds.keyed_fields(holder).items():
        kind = declared.metadata["kind"]
        if key != "attachment":
            yield (*path, key), [*values_of(kind, key), None]
        if isinstance(table := getattr(kind, "other", kind), kinds.Table):
            yield from edits_of(table.holder, (*path, key))


EDITS = dict(edits_of(Definition, ()))
for index, attachment in enumerate(DOCUMENT["attachment"]):
    EDITS |= edits_of(TYPES[attachment["type"]], ("attachment", index))


def edited(document, path, value):
    table = document = copy.deepcopy(document)
    for key in path[:-1]:
        if isinstance(table, dict) and not isinstance(table.get(key), dict | list):
            table[key] = {}
        table = table[key]
    table[path[-1]] = value
    return document


def checked(document):
    """As the editor has it: from a file, but with no line numbers."""
    return checked_definition(document, Source(Path("rig.toml"), "", {}))


def contents(item):
    """All that a rig holds, as plain values. `sources` lists every file that the reader has ever opened."""
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, np.ndarray):
        return item.dtype.str, item.shape, item.tobytes()
    if dataclasses.is_dataclass(item):
        return {f.name: contents(getattr(item, f.name)) for f in dataclasses.fields(item) if f.name != "sources"}
    if isinstance(item, Mapping):
        return [(key, contents(value)) for key, value in item.items()]
    if isinstance(item, tuple | list):
        return list(map(contents, item))
    return item


def outcome(build, definition):
    with muted() as warnings:
        try:
            return contents(build(definition)), warnings
        except RegaliaError as error:
            return str(error), error.place and error.place.keys, warnings


class Pair:
    """An incremental assembler, and its judge. They share a reader, so that files are parsed once."""

    def __init__(self):
        self.assembler = IncrementalAssembler(Reader())

    def builds(self, document):
        """Require the two to agree. Returns whether the document is a good one."""
        try:
            definition = checked(document)
        except RegaliaError:
            return False
        result = outcome(self.assembler.assemble, definition)
        assert result == outcome(functools.partial(assemble, reader=self.assembler.reader), definition)
        return isinstance(result[0], dict)


def test_the_document_has_every_type_of_attachment():
    assert {attachment["type"] for attachment in DOCUMENT["attachment"]} == set(TYPES)


@pytest.mark.parametrize("index", [None, *range(len(DOCUMENT["attachment"]))])
def test_an_edit_of_each_key_gives_what_a_fresh_assembly_does(index):
    pair, start = Pair(), checked(DOCUMENT)
    assert pair.builds(DOCUMENT)
    for path, values in EDITS.items():
        if (path[1] if path[0] == "attachment" else None) == index:
            for value in values:
                document = edited(DOCUMENT, path, value)
                pair.assembler.rig(start)
                if pair.builds(document) and checked(document) != start and path[0] == "attachment":
                    break


#: Half of the edits are of a table's own keys, which are far fewer than those of the simulations.
PATHS = st.sampled_from([path for path in EDITS if len(path) in (1, 3)]) | st.sampled_from(list(EDITS))
STEPS = st.tuples(
    PATHS.flatmap(lambda path: st.tuples(st.just(path), st.sampled_from(EDITS[path]))), st.integers(0, 40)
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.lists(STEPS, min_size=6, max_size=12))
def test_random_edits_moves_and_deletions_give_what_a_fresh_assembly_does(lenient, steps):
    pair, document = Pair(), DOCUMENT | {"lenient": lenient}
    assert pair.builds(document)
    for (path, value), index in steps:
        changed = edited(document, path, value)
        document = changed if pair.builds(changed) else document
        if index < len(listed := document["attachment"]):
            others = listed[:index] + listed[index + 1 :]
            pair.builds(document | {"attachment": [*others, listed[index]]})
            pair.builds(document | {"attachment": others})


def test_the_order_of_a_table_counts():
    pair, entries = Pair(), [("gr*", "prop.toml"), ("g*", "lamp.toml")]
    for bind in (dict(entries), dict(entries[::-1])):
        assert pair.builds({"base": "body.toml", "bind": bind, "attachment": [rigs.socket("grip", "hand")]})


def test_a_warning_names_the_attachments_new_index():
    assembler, lost = IncrementalAssembler(Reader()), rigs.skin("absent.toml")
    for index, listed in enumerate(([lost], [rigs.lozenge("top"), lost])):
        with muted() as warnings:
            assembler.assemble(checked_definition({"base": "body.toml", "lenient": True, "attachment": listed}, None))
        assert [warning.partition(":")[0] for warning in warnings] == [f"definition.attachment[{index}].model"]


def before_and_after(document):
    assembler = IncrementalAssembler(Reader())
    return assembler.rig(checked(DOCUMENT)), assembler.rig(checked(document))


@pytest.mark.parametrize(
    "document",
    [
        edited(DOCUMENT, ("rate",), 120),
        edited(DOCUMENT, ("attachment", 0, "radius"), 0.2),
        edited(DOCUMENT, ("attachment", 3, "pendulum", "angle"), 10),
        edited(DOCUMENT, ("attachment", 10, "stretch"), 0.5),
        DOCUMENT | {"attachment": DOCUMENT["attachment"][1:]},
    ],
)
def test_an_edit_of_the_simulation_leaves_the_model_as_it_is(document):
    before, after = before_and_after(document)
    assert after.model is before.model


def test_moving_a_socket_keeps_meshes_and_materials_and_remakes_only_what_it_carries():
    before, after = before_and_after(edited(DOCUMENT, ("attachment", 2, "position"), [0, 0.1, 0]))
    looks = operator.attrgetter("geometry", "materials")
    assert list(map(looks, after.model.nodes)) == list(map(looks, before.model.nodes))
    remade = {driver.attachment for driver in after.setup.drivers if driver not in before.setup.drivers}
    assert "tassel" in remade
    assert remade.isdisjoint({"rows", "cloth", "lamp", "bob"})
    assert [each.name for each in after.setup.lozenges if each not in before.setup.lozenges] == ["guard"]


def test_a_stage_with_inputs_besides_its_arguments_is_refused():
    hidden = []
    for stage in (lambda: hidden, hidden.copy, functools.partial(len, hidden)):
        with pytest.raises(TypeError, match="module-level function"):
            StageCache()("", stage)
