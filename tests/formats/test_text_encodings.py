"""Text files give the same text in every encoding that an editor saves, however few accents they have."""

import json
from pathlib import Path

import pytest

import regalia
from regalia.formats.files import decode_text

from rigs import Raw

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS = [*UNICODE, "cp1252"]
ACCENTS = bytes(range(128, 256)).decode("cp1252", "ignore")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("form", ['base = "{}.glb"\n', '# {0}p{0}e\r\nbase = "a.glb"\r\n', 'base = "a.glb" # caf{}'])
def test_one_or_two_accents_in_a_short_definition(encoding, form):
    for text in map(form.format, ACCENTS):
        assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", UNICODE)
def test_other_scripts(encoding):
    text = '# 騎士のマント, рыцарь 😀\nbase = "騎士.glb"\n'
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_at_the_end_of_a_long_file(encoding):
    text = "# Nothing here.\n" * 100_000 + 'base = "épée.glb"\n'
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0" encoding="utf-8"?>'])
def test_a_cdf_whatever_it_declares(encoding, declaration):
    text = f'{declaration}<CharacterDefinition><Model File="señor.chr"/></CharacterDefinition>'
    Path("a.cdf").write_bytes(text.encode(encoding))
    assert regalia.read_definition("a.cdf").base == "señor.chr"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_name_in_gltf(encoding):
    raw = Raw()
    raw.add("nodes", name="tête", mesh=raw.mesh())
    text = json.dumps(json.loads(Path(raw.save()).read_text()), ensure_ascii=False)
    Path("a.gltf").write_bytes(text.encode(encoding))
    assert regalia.read("a.gltf").nodes[0].name == "tête"


def test_an_empty_file():
    assert decode_text(b"") == ""


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("плащ", "cp1251"),
        ("меч_1", "cp1251"),
        ("μανδύας", "cp1253"),
        ("マント", "cp932"),
        ("披风", "gbk"),
        ("망토", "cp949"),
    ],
)
@pytest.mark.parametrize(
    ("file", "form"),
    [("a.toml", '#\nbase = "{}.glb"'), ("a.cdf", '<CharacterDefinition>\n<Model File="{}"/></CharacterDefinition>')],
)
def test_a_name_in_another_code_page_is_warned_of(name, encoding, file, form):
    Path(file).write_bytes(form.format(name).encode(encoding))
    with pytest.warns(regalia.RegaliaWarning, match=f"{file}:2: its encoding is not Unicode.*save the file as UTF-8"):
        regalia.read_definition(file)


def test_a_name_in_gltf_in_another_code_page_is_warned_of():
    raw = Raw()
    raw.add("nodes", name="плащ", mesh=raw.mesh())
    text = json.dumps(json.loads(Path(raw.save()).read_text()), ensure_ascii=False)
    Path("a.gltf").write_bytes(text.encode("cp1251"))
    with pytest.warns(regalia.RegaliaWarning, match="its encoding is not Unicode"):
        regalia.read("a.gltf")


@pytest.mark.parametrize("name", ["épée", "Größe", "coração", "þjóð", "pää", "créée", "«é»", "“à”", "•••"])
def test_western_names_and_foreign_comments_need_no_warning(name):
    Path("a.toml").write_bytes("# плащ\r\n".encode("cp1251") + f'base = "{name}.glb"'.encode("cp1252"))
    assert regalia.read_definition("a.toml").base == f"{name}.glb"
