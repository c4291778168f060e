"""Arma's textures, against blocks that are worked out by hand, another LZO implementation, and real files."""

import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from textures import DXT1, DXT2, DXT3, DXT4, DXT5, lzo_repeating, lzss, paa, true_color

import regalia
from regalia import RegaliaError, RegaliaWarning
from regalia.formats.arma.decompression import unpack_lzo, unpack_lzss
from regalia.formats.reading import Reader

import judges
from editors import Editor, example
from writers import lod, p3d, saved

RANDOM = np.random.default_rng(0)
#: Pure red and pure blue, and then the indices 0, 1, 2 and 3 along each row.
COLORS = struct.pack("<HH4B", 0xF800, 0x001F, *[0b11100100] * 4)
ROW = [[255, 0, 0], [0, 0, 255], [170, 0, 85], [85, 0, 170]]
#: Alphas of 255, 0, 85 and 170 along each row: as four bits each, and as indices between two ends.
EXPLICIT = struct.pack("<4H", *[0xA50F] * 4)
INTERPOLATED = bytes([255, 3]) + int("7210" * 4, 8).to_bytes(6, "little")


def pixels_of(image):
    return np.asarray(PIL.Image.open(io.BytesIO(image.data)).convert("RGBA")).astype(int)


def read(data):
    return pixels_of(Reader().read_any(saved("a.paa", data)))


def wall(texture, path="mod/wall.p3d"):
    return p3d(path, lod([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], texture=texture))


@pytest.mark.parametrize(
    ("kind", "block", "alphas"),
    [
        (DXT1, COLORS, [255] * 4),
        (DXT3, EXPLICIT + COLORS, [255, 0, 85, 170]),
        (DXT5, INTERPOLATED + COLORS, [255, 3, 219, 39]),
    ],
)
def test_blocks_plain_and_under_lzo_and_cut_to_any_size(kind, block, alphas):
    row = np.c_[ROW, alphas]
    assert_allclose(read(paa(kind, 4, 4, block)), np.tile(row, (4, 1, 1)), atol=1)
    assert_allclose(
        read(paa(kind, 62, 31, lzo_repeating(block, 128), lzo=True)), np.tile(row, (31, 16, 1))[:, :62], atol=1
    )


def test_dxt1_has_holes_where_its_colours_come_in_rising_order():
    assert read(paa(DXT1, 4, 4, COLORS[2:4] + COLORS[:2] + COLORS[4:]))[0, :, 3].tolist() == [255, 255, 255, 0]


@pytest.mark.parametrize(("kind", "alpha"), [(DXT2, b"\xaa" * 8), (DXT4, bytes([170, 170, *[0] * 6]))])
def test_premultiplied_colours_are_divided_by_their_alpha(kind, alpha):
    third_of_red = struct.pack("<HH4B", 0xF800, 0, *[0xFF] * 4)
    assert_allclose(read(paa(kind, 4, 4, alpha + third_of_red))[0, 0], [127.5, 0, 0, 170], atol=1)


@pytest.mark.parametrize(
    ("kind", "pixel", "expected"),
    [
        (0x4444, b"\x34\x12", [0x22, 0x33, 0x44, 0x11]),
        (0x1555, struct.pack("<H", 0b0_11111_10000_00001), [255, 132, 8, 0]),
        (0x8080, b"\x90\x20", [0x90, 0x90, 0x90, 0x20]),
        (0x8888, b"\x01\x02\xf3\x04", [0xF3, 2, 1, 4]),
    ],
)
def test_plain_kinds_under_each_compression(kind, pixel, expected):
    data = pixel * 60
    files = [paa(kind, 10, 6, each) for each in (lzss(data), lzss(data, "u1"), data)]
    for file in [*files, paa(kind, 10, 6, lzo_repeating(pixel * 2, 30), lzo=True)]:
        assert_array_equal(read(file), np.tile(expected, (6, 10, 1)))


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ((0, 1, 2, 3), [10, 20, 30, 40]),
        ((5, 4, 2, 3), [215, 20, 30, 245]),  # A normal map, whose red and alpha are inverted and exchanged.
        ((5, 8, 2, 8), [215, 20, 30, 255]),  # One that keeps no opacity.
        ((8, 8, 2, 9), [10, 20, 30, 40]),
        ((0, 2, 3, 1), [30, 10, 20, 40]),
    ],
)
def test_a_swizzle_is_undone(codes, expected):
    assert read(true_color([[[10, 20, 30, 40]]], swizzle=codes))[0, 0].tolist() == expected


def patchwork(size):
    """Bytes that repeat earlier ones at all distances and lengths, between runs of new ones."""
    data = bytearray(b"    start")
    while len(data) < size:
        start = max(len(data) - int(2 ** RANDOM.uniform(0, 16)), 0)
        data += data[start : start + int(2 ** RANDOM.uniform(1, 10))] + RANDOM.bytes(int(2 ** RANDOM.uniform(-1, 9)))
    return bytes(data[:size])


def test_lzo_agrees_with_another_implementation():
    compressor = judges.extra("lzallright").LZOCompressor()
    for data in (*map(patchwork, (1, 3, 4, 20, 300, 5000, 600_000)), bytes(100_000), RANDOM.bytes(3000)):
        packed = compressor.compress(data)
        assert unpack_lzo(packed, len(data)) == data
        assert unpack_lzo(packed, len(data) - 1) is unpack_lzo(packed, len(data) + 1) is None


def test_lzss_reaches_through_its_window_and_checks_its_sum():
    packed = lzss(data := patchwork(20_000))
    assert unpack_lzss(packed, len(data)) == data
    assert unpack_lzss(packed[:-4] + bytes(4), len(data)) is None


def test_no_cut_or_random_stream_unpacks():
    for unpack, packed in ((unpack_lzo, lzo_repeating(COLORS, 100)), (unpack_lzss, lzss(COLORS * 100))):
        assert unpack(packed, 800) == COLORS * 100
        assert not any(unpack(packed[:size], 800) for size in range(len(packed)))
        assert not any(unpack(RANDOM.bytes(200), 800) for _ in range(3000))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (paa(DXT1, 4, 4, COLORS)[:-10], "at byte 27: the file is cut off"),
        (paa(DXT1, 8, 4, COLORS), "8 bytes do not unpack to a picture of 8 by 4"),
        (paa(DXT5, 8192, 8192, lzo_repeating(COLORS, 99), lzo=True), "do not unpack to a picture of 8,192 by 8,192"),
        (paa(DXT1, 32767, 65535, COLORS), "32,767 by 65,535 pixels are over the limit"),
        (paa(DXT1, 0, 0, b""), "0 by 0 pixels"),
        (paa(DXT1, 4, 4, COLORS, swizzle=(1, 2, 3, 77)), r"swizzle is \[1, 2, 3, 77\]"),
        (b"\x01\xffGGATCGVA\xff\xff\xff\x7f", "no room for 2,147,483,647"),
        (b"GGATCGVA" + bytes(40), "it has a palette.*Save it as a PNG"),
        (b"something else", "is not an Arma texture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_cause(data, message):
    with pytest.raises(RegaliaError, match=rf"a\.paa.*{message}"):
        read(data)


@pytest.mark.parametrize(("alpha", "mode"), [(255, "OPAQUE"), (0, "MASK"), (100, "BLEND")])
@pytest.mark.parametrize("named", ["Brick_CO.paa", "brick_co.tga"])
def test_a_model_finds_its_texture_through_a_prefix_and_draws_its_alpha(named, alpha, mode):
    painted = [[[200, 30, 10, 255], [1, 2, 3, alpha]]]
    saved("mod/data/brick_co.paa", true_color(painted))
    regalia.write(regalia.read(wall(f"x\\prefix\\data\\{named}")), "wall.glb")
    [material] = regalia.read("wall.glb").nodes[0].materials
    assert (material.alpha_mode, pixels_of(material.color_texture.image).tolist()) == (mode, painted)


def test_a_damaged_texture_costs_only_itself_and_a_png_stands_in():
    saved("mod/a.paa", paa(DXT1, 8, 8, COLORS))
    with pytest.warns(RegaliaWarning, match="left out 1 texture, missing or unreadable: 'a.paa'"):
        assert regalia.read(wall("a.paa")).nodes[0].geometry
    PIL.Image.new("RGB", (1, 1), "red").save("mod/a.png")
    assert pixels_of(regalia.read(wall("a.paa")).nodes[0].materials[0].color_texture.image).tolist() == [
        [[255, 0, 0, 255]]
    ]


def test_the_editor_offers_one_and_a_definition_takes_it_as_a_material_but_not_as_a_model():
    source = example()
    saved("assets/paint.PAA", paa(DXT1, 4, 4, COLORS))
    with Editor(source) as editor:
        assert "paint.PAA" in [each["name"] for each in editor.request("api/files")[1]["files"]]
    saved("rig.toml", f'base = "{wall("")}"\nmaterial = "assets/paint.PAA"')
    [material] = regalia.load("rig.toml").model.nodes[0].materials
    assert_allclose(pixels_of(material.color_texture.image)[0, :, :3], ROW, atol=1)
    with pytest.raises(RegaliaError, match=r"is an image, not a model\. Regalia reads (?!.*paa)"):
        regalia.read("assets/paint.PAA")


def test_compressed_textures_need_no_extra():
    saved("mod/a.paa", paa(DXT1, 32, 32, lzo_repeating(COLORS, 64), lzo=True))
    script = f"import sys; sys.modules['lzallright'] = None; import regalia; regalia.read({wall('a.paa')!r})"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr.count(b"left out") == 0
    )


def test_a_real_texture_is_near_the_picture_that_it_was_made_from():
    folder = judges.corpus("p3d/BrettMayson+HEMTT/libs/paa/tests")
    source = np.asarray(PIL.Image.open(folder / "baer.png").convert("RGBA"))
    assert np.abs(read((folder / "baer_converted.paa").read_bytes()) - source).mean((0, 1)).max() < 7


@pytest.mark.parametrize(("name", "size"), [("argba5", (200, 196)), ("dxt1", (512, 512)), ("dxt5", (64, 64))])
def test_real_textures_have_the_mean_alpha_that_they_state(name, size):
    data = judges.corpus(f"p3d/BrettMayson+HEMTT/libs/paa/tests/{name}.paa").read_bytes()
    pixels = read(data)
    assert pixels.shape[:2] == size
    assert pixels[..., 3].mean() == pytest.approx(data[17], abs=1)


def test_a_real_wall_has_its_bricks():
    folder = judges.corpus("p3d/Brominum+Bro_ModularShoothouse/remastered")
    with pytest.warns(RegaliaWarning, match=r"left out: .*\.rvmat") as caught:
        [material] = next(n for n in regalia.read(folder / "Bro_MSWR_Plain.p3d").nodes if n.geometry).materials
    pixels, stated = pixels_of(material.color_texture.image), Path(folder, "ModShNew_BRICK_co.paa").read_bytes()[14:17]
    assert (len(caught), pixels.shape, material.alpha_mode) == (1, (2048, 2048, 4), "OPAQUE")
    assert_allclose(pixels.mean((0, 1))[:3], list(stated[::-1]), atol=3)
