"""Images are kept as they came, and whatever looks at their pixels can read all that a viewer can."""

import base64
import io
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
from numpy.testing import assert_array_equal

import regalia
from regalia.fitting.opacity import opaque_shares
from regalia.formats.images import image_size, read_image

from rigs import Raw


def encoded(picture, kind="PNG", **options):
    picture.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def textured(data, extension=None):
    raw = Raw()
    source = {"source": raw.add("images", uri=f"data:;base64,{base64.b64encode(data).decode()}")}
    texture = raw.add("textures", **({"extensions": {extension: source}} if extension else source))
    material = raw.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": texture}}, alphaMode="MASK")
    raw.add("nodes", mesh=raw.mesh(attributes={"TEXCOORD_0": raw.accessor(np.eye(3)[:, :2])}, material=material))
    return regalia.read(raw.save())


def with_metadata(picture, kind):
    notes, long = PIL.PngImagePlugin.PngInfo(), "history " * 300_000
    if kind == "profile":
        return encoded(picture, icc_profile=long.encode())
    if kind == "bad checksum":
        notes.add_text("Comment", "before")
        return encoded(picture, pnginfo=notes).replace(b"before", b"edited")
    (notes.add_itxt if kind == "xmp" else notes.add_text)("XML:com.adobe.xmp", long, zip=True)
    return encoded(picture, pnginfo=notes)


@pytest.mark.parametrize("kind", ["xmp", "text", "profile", "bad checksum"])
def test_a_png_is_kept_and_drawn_whatever_its_metadata(kind):
    picture = PIL.Image.new("RGB", (4, 2), "red")
    model = textured(data := with_metadata(picture, kind))
    [(segment, material)] = model.nodes[0].painted()
    assert (material.color_texture.image.data, image_size(material.color_texture.image)) == (data, (4, 2))
    assert opaque_shares(segment, material).tolist() == [1]
    assert_array_equal(regalia.render(model, size=32), regalia.render(textured(encoded(picture)), size=32))
    regalia.write(model, "out.glb")
    assert data in Path("out.glb").read_bytes()


def test_webp_is_kept_and_does_not_grow():
    noise = np.random.default_rng(0).integers(0, 256, (256, 256, 3), "u1")
    data = encoded(PIL.Image.fromarray(noise), "WEBP")
    regalia.write(textured(data, "EXT_texture_webp"), "out.glb")
    assert data in (written := Path("out.glb").read_bytes())
    assert len(written) < len(data) + 2000


def test_sixteen_bit_greys_keep_their_brightness():
    deep, plain = (PIL.Image.fromarray(np.full((2, 2), *each)) for each in ((0x4040, "u2"), (0x40, "u1")))
    assert PIL.Image.open(io.BytesIO(read_image(encoded(deep, "TIFF")).data)).getpixel((0, 0)) == (64, 64, 64, 255)
    assert_array_equal(*(regalia.render(textured(encoded(each)), size=32) for each in (deep, plain)))
