"""Files as other programs and people save them give the same model, or a message that names the cause."""

import json
from pathlib import Path

import pytest

import regalia
from regalia.formats.gltf import encode_glb

import judges
import samples

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")

JSON = ["gltf", "vrm0", "vrm1", "bbmodel", "bedrock", "bedrock_clips"]
SAVED = {
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines at the end": lambda text: (text + "\n \n\n").encode(),
}


def before_and_after(name, change):
    if name == "t3d":
        judges.extra("manifold3d")
    target, path = map(Path, samples.ALL[name]())
    before = encode_glb(regalia.read(path))
    target.write_bytes(change(target.read_text("utf-8")))
    return before, encode_glb(regalia.read(path))


@pytest.mark.parametrize("name", ["definition", "cuboids", "cdf", "mtl", "model_cfg", "t3d", "bvh", "fbx_text", *JSON])
@pytest.mark.parametrize("how", SAVED)
def test_text_is_read_however_it_was_saved(name, how):
    before, after = before_and_after(name, SAVED[how])
    assert before == after


@pytest.mark.parametrize("name", JSON)
def test_a_whole_number_may_have_a_point(name):
    before, after = before_and_after(name, lambda text: json.dumps(json.loads(text, parse_int=float)).encode())
    size = int.from_bytes(before[12:16], "little"), int.from_bytes(after[12:16], "little")
    assert json.loads(before[20 : 20 + size[0]]) == json.loads(after[20 : 20 + size[1]])
    assert before[20 + size[0] :] == after[20 + size[1] :]


@pytest.mark.parametrize("name", ["bbmodel", "bedrock_clips"])
def test_an_unknown_interpolation_is_not_taken_as_linear(name):
    with pytest.warns(
        regalia.RegaliaWarning, match="left out: a key, .* is 'Smooth', but must be one of linear, catmullrom"
    ):
        before_and_after(name, lambda text: text.replace("catmullrom", "Smooth").encode())
