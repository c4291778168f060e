"""Damaged and hostile files."""

import struct
import tracemalloc
import zlib
from pathlib import Path

import pytest

import regalia

import samples
from fbx_scenes import Scene

pytestmark = pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")


def binary(*records, version=7400):
    """A record is a name, its encoded values and its children."""

    def encoded(records, start):
        data = b""
        for name, values, children in records:
            inner = name + b"".join(values)
            inner += encoded(children, start + len(data) + 13 + len(inner)) if children else b""
            end = start + len(data) + 13 + len(inner)
            data += struct.pack("<IIIB", end, len(values), len(b"".join(values)), len(name)) + inner
        return data + bytes(13)

    return b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version) + encoded(records, 27)


def with_vertices(count, stored, is_packed=True):
    def text(value):
        return b"S" + struct.pack("<I", len(value)) + value

    node, mesh = (b"L" + struct.pack("<q", number) for number in (1, 2))
    vertices = b"Vertices", [b"d" + struct.pack("<III", count, is_packed, len(stored)) + stored], []
    objects = [
        (b"Model", [node, text(b"a"), text(b"Mesh")], []),
        (b"Geometry", [mesh, text(b""), text(b"Mesh")], [vertices]),
    ]
    return binary((b"Objects", [], objects), (b"Connections", [], [(b"C", [text(b"OO"), mesh, node], [])]))


def nested(depth):
    return b"A", [], [nested(depth - 1)] if depth else []


def refusal(data):
    """The message. Little memory may be spent on the way to it."""
    Path("a.fbx").write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(regalia.RegaliaError) as caught:
            regalia.read("a.fbx")
        assert tracemalloc.get_traced_memory()[1] < 30 << 20
    finally:
        tracemalloc.stop()
    return str(caught.value)


@pytest.mark.parametrize("sample", ["fbx", "fbx_text"])
def test_a_file_that_is_cut_anywhere_is_refused(sample):
    path = Path(samples.ALL[sample]()[0])
    whole = path.read_bytes()
    # What follows the last record of a binary file is only a signature.
    for size in range(80, len(whole) - (180 if sample == "fbx" else 2), len(whole) // 60):
        path.write_bytes(whole[:size])
        with pytest.raises(regalia.RegaliaError, match=r"(at byte [\d,]+|:\d+): .*cut off"):
            regalia.read(path)


def test_version_6_is_refused_with_a_remedy():
    for data in (binary(version=6100), b"; FBX 6.1.0 project file\nFBXHeaderExtension: {\nFBXVersion: 6100\n}"):
        assert "FBX version 6.1, and Regalia reads version 7. Export it as FBX 2011 or later" in refusal(data)


def test_deep_nesting_is_refused():
    for data in (binary(nested(100)), b"FBXHeaderExtension: {\n" + b"A: {" * 100_000):
        assert "limit of 32 nested records" in refusal(data)


def test_absurd_counts_are_refused():
    assert "no room for as many numbers" in refusal(with_vertices(2**32 - 1, bytes(24), is_packed=False))
    assert "no room for as many numbers" in refusal(with_vertices(2**31, zlib.compress(bytes(24))))
    many_values = bytearray(with_vertices(3, bytes(24), is_packed=False))
    many_values[31:35] = b"\xff" * 4
    assert "no room for as many values" in refusal(bytes(many_values))
    scene = Scene()
    scene.mesh(scene.node("a"))
    assert "no room for 9,000,000,000 numbers" in refusal(
        Path(scene.save()).read_bytes().replace(b"*9", b"*9000000000")
    )


def test_a_compressed_array_is_not_unpacked_past_its_size_or_the_limit():
    zeros = zlib.compress(bytes(96 << 20), 6)
    assert "does not unpack to its 24 bytes" in refusal(with_vertices(3, zeros))
    assert "unpack to over the limit" in refusal(with_vertices(12 << 20, zeros))


def test_a_few_keys_cannot_stand_for_endless_frames():
    scene = Scene()
    scene.animate(scene.take(stop=1e7)[1], scene.node("a"), "Lcl Rotation", [0, 1e7], [0, 90])
    assert "limit of a million frames" in refusal(Path(scene.save()).read_bytes())


def test_takes_cannot_share_a_layer_without_end():
    scene = Scene()
    _, layer = scene.take()
    for _ in range(350):
        scene.add("AnimationCurveNode", to=layer)
        scene.connect(layer, scene.add("AnimationStack"))
    assert "tracks that takes share" in refusal(Path(scene.save()).read_bytes())


def test_a_loop_of_nodes_and_a_wrong_index_are_named():
    scene = Scene()
    node = scene.node("a", None)
    scene.connect(node, scene.node("b", node))
    assert "'a' is its own ancestor" in refusal(Path(scene.save()).read_bytes())
    scene = Scene()
    scene.mesh(scene.node("a"), polygons=[(0, 1, 7)])
    assert "uses point 7 of 3" in refusal(Path(scene.save()).read_bytes())
