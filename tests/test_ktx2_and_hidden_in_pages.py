"""The editor's page and the page for three.js have no KTX2 decoder, and their loader knows no hidden nodes."""

import base64
import functools
import http.server
import threading
from pathlib import Path

import numpy as np
import pytest
from textures import KTX2

import regalia
from regalia import RegaliaWarning, threejs
from regalia.editor.scene import Scene
from regalia.runtime.character import rig_of

import judges
from reference import Gltf
from rigs import Raw


@pytest.fixture
def character():
    raw = Raw()
    source = raw.add("images", uri=f"data:image/ktx2;base64,{base64.b64encode(KTX2).decode()}")
    texture = {"index": raw.add("textures", extensions={"KHR_texture_basisu": {"source": source}})}
    material = raw.add(
        "materials",
        pbrMetallicRoughness={"baseColorTexture": texture, "metallicRoughnessTexture": texture},
        emissiveTexture=texture,
        emissiveFactor=[1, 1, 1],
        extensions={"KHR_materials_sheen": {"sheenColorTexture": texture}},
    )
    mesh = raw.mesh(attributes={"TEXCOORD_0": raw.accessor(np.zeros((3, 2)))}, material=material)
    raw.add("nodes", name="body", mesh=mesh)
    raw.add("nodes", name="helmet", mesh=mesh, extensions={"KHR_node_visibility": {"visible": False}})
    return regalia.load(raw.save())


def test_the_editor_shows_the_mesh_without_its_texture_and_not_the_hidden_one(character):
    Path("scene.glb").write_bytes(Scene(rig_of(character), None).meshes())
    judges.assert_valid("scene.glb")
    plain = {"pbrMetallicRoughness": {"metallicFactor": 0}, "extensions": {"KHR_materials_sheen": {}}}
    assert Gltf("scene.glb").json["materials"] == [plain]
    assert judges.three_vertices("scene.glb", "", 0).tolist() == list(map(list, Raw.TRIANGLE))


def test_the_page_for_three_does_the_same_and_the_file_keeps_both(browser, character):
    judges.need(threejs.has_three(), "three.js, which installing Regalia takes from npm")
    with pytest.warns(RegaliaWarning) as caught:
        regalia.export(character, "out", target="three", name="rig")
    assert any("without its KTX2 textures" in str(each.message) for each in caught)
    assert KTX2 in Path("out/rig.glb").read_bytes()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="out")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            shown = page.evaluate("""async () => {
                const game = await import("./page.js"), names = [];
                game.renderer.setAnimationLoop(null);
                game.draw();
                game.hero.model.traverseVisible((node) => node.isMesh && names.push(node.name));
                return names;
            }""")
        finally:
            server.shutdown()
    assert shown == ["body"]
